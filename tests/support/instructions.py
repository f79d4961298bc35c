"""Model-written instructions, one file for each kind, with `%%%` lines between them."""

from pathlib import Path

FOLDER = Path(__file__).parents[1] / "idd" / "instructions"


def instructions(*kinds):
    return [
        text
        for kind in kinds
        for text in (FOLDER / f"{kind}.txt").read_text(encoding="utf-8").strip().split("\n%%%\n")
    ]


def short_id(text):
    return "_".join(text.split()[:8])
