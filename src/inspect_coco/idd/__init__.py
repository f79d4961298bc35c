"""Score an instruction from its text alone: deterministic, offline and explainable."""

from inspect_coco.idd.result import Finding, IddScore
from inspect_coco.idd.rubric import score_instruction
from inspect_coco.idd.template import TEMPLATE

__all__ = ["TEMPLATE", "Finding", "IddScore", "score_instruction"]
