"""Read the reward that a Harbor test wrote."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping

from inspect_coco.errors import EpochError
from inspect_coco.text import printable

REWARDS_DIR = "/logs/verifier"
REWARD_FILES = ("reward.json", "reward.txt")
MAX_REWARD_BYTES = 64 << 10


def parse_rewards(name: str, text: str) -> dict[str, float]:
    try:
        values = json.loads(text) if name.endswith(".json") else {"reward": float(text)}
        numbers = isinstance(values, dict) and all(
            isinstance(v, int | float) for v in values.values()
        )
        if numbers and values and all(map(math.isfinite, values.values())):
            return {printable(key): float(value) for key, value in values.items()}
    except (ValueError, OverflowError, RecursionError):
        pass
    wanted = "an object of finite numbers" if name.endswith(".json") else "one finite number"
    raise EpochError("bad_reward", f"{name} should hold {wanted}, not {text[:80]!r}")


def overall(rewards: Mapping[str, float]) -> float:
    """The one called `reward`; else the lowest, so that a pass needs them all."""
    return rewards.get("reward", min(rewards.values()))
