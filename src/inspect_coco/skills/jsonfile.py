"""Read the JSON files that come with skills: manifests, trigger cases and `evals.json`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from inspect_coco.errors import BadInput, Problem
from inspect_coco.text import read_text


def read_json(path: Path) -> Any:
    def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        table: dict[str, Any] = {}
        for key, value in pairs:
            if table.setdefault(key, value) != value:
                raise BadInput(Problem(path, f"the key {key!r} appears twice"))
        return table

    try:
        return json.loads(read_text(path), object_pairs_hook=unique_keys)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}"
        raise BadInput(Problem(path, f"is not valid JSON: {error.msg}", place)) from error
    except ValueError as error:
        raise BadInput(Problem(path, f"is not valid JSON: {error}")) from error
    except RecursionError as error:
        raise BadInput(Problem(path, "is nested too deeply")) from error
