"""Measure the IDD rubric against people's labels, with length alone beside it.

    python benchmarks/idd_labels.py DATA_FOLDER

The folder holds `clarity.jsonl` (`instruction`, and `underspecified` from 0 to 3, as labelled for
SWE-bench Verified) and `vague-pairs.jsonl` (a `full` issue and a `vague` summary, from Ambig-SWE).
"""

from __future__ import annotations

import argparse
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import mannwhitneyu

from inspect_coco.idd import score_instruction

RESAMPLES = 2000
SCORERS = {"rubric": lambda text: score_instruction(text).score, "length": len}

Row = dict[str, Any]


def read_rows(path: Path) -> list[Row]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def auroc(scores: np.ndarray, is_clear: np.ndarray) -> float:
    clear, unclear = scores[is_clear], scores[~is_clear]
    statistic = mannwhitneyu(clear, unclear, method="asymptotic").statistic
    return float(statistic) / (len(clear) * len(unclear))


def with_interval(value: float, resampled: np.ndarray) -> str:
    low, high = np.percentile(resampled, [2.5, 97.5])
    return f"{value:.3f} ({low:.2f} to {high:.2f})"


def clarity_cells(rows: list[Row]) -> list[str]:
    """AUROC of each scorer, and their difference. Texts are resampled with all their labels."""
    is_clear = np.array([row["underspecified"] < 2 for row in rows])
    by_text = defaultdict(list)
    for index, row in enumerate(rows):
        by_text[row["instruction"]].append(index)
    groups = list(by_text.values())
    draws = np.random.default_rng(0).integers(len(groups), size=(RESAMPLES, len(groups)))
    samples = [np.concatenate([groups[group] for group in draw]) for draw in draws]
    samples = [sample for sample in samples if 0 < is_clear[sample].sum() < len(sample)]

    results = []
    for scorer in SCORERS.values():
        scores = np.array([scorer(row["instruction"]) for row in rows])
        resampled = np.array([auroc(scores[sample], is_clear[sample]) for sample in samples])
        results.append((auroc(scores, is_clear), resampled))
    (rubric, rubric_resampled), (length, length_resampled) = results
    results.append((rubric - length, rubric_resampled - length_resampled))
    return [with_interval(*result) for result in results]


def pair_cells(rows: list[Row]) -> list[str]:
    """How often the full text ranks above its vague summary. A tie counts half."""
    draws = np.random.default_rng(0).integers(len(rows), size=(RESAMPLES, len(rows)))
    rubric, length = (
        np.array([np.sign(scorer(row["full"]) - scorer(row["vague"])) + 1 for row in rows]) / 2
        for scorer in SCORERS.values()
    )
    wins = (rubric, length, rubric - length)
    return [with_interval(won.mean(), won[draws].mean(axis=1)) for won in wins]


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the IDD rubric against people's labels.")
    parser.add_argument("data", type=Path, help="folder with clarity.jsonl and vague-pairs.jsonl")
    folder = parser.parse_args().data
    try:
        labelled = read_rows(folder / "clarity.jsonl")
        pairs = read_rows(folder / "vague-pairs.jsonl")
    except OSError as error:
        parser.error(f"{error.filename}: {error.strerror}")

    print("| Measure (95% interval) | Rows | Rubric | Length | Rubric less length |")
    print("|---|---|---|---|---|")
    for name, rows, cells in (
        ("AUROC on clarity", labelled, clarity_cells),
        ("Full ranked above vague", pairs, pair_cells),
    ):
        if rows:
            print(f"| {name} | {len(rows)} | {' | '.join(cells(rows))} |")


if __name__ == "__main__":
    main()
