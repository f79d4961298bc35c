"""Recognise Snowflake's refusals, and say what fixes each."""

from __future__ import annotations

import re

_TRIAL = re.compile(r"not\s+available\s+for\s+(subscription\s*/\s*)?trial\s+accounts", re.I)


def is_trial_refusal(text: str) -> bool:
    """Whether the Cortex CLI's error says that this kind of account may not run it headless."""
    return _TRIAL.search(text) is not None
