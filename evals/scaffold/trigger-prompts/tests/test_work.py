import json
from pathlib import Path

import pytest


@pytest.fixture
def cases():
    cases = json.loads(Path("evals/refund-report/triggers.json").read_text("utf-8-sig"))
    assert isinstance(cases, list)
    assert all(isinstance(case["should_trigger"], bool) for case in cases)
    return [(case["query"].strip().lower(), case["should_trigger"]) for case in cases]


@pytest.mark.parametrize("side", [True, False])
def test_enough_on_each_side(cases, side):
    assert sum(wanted == side for _, wanted in cases) >= 6


def test_prompts_are_distinct_requests(cases):
    queries = [query for query, _ in cases]
    assert len(set(queries)) == len(queries)
    assert [query for query in queries if len(query.split()) < 5] == []
    assert [query for query in queries if "refund-report" in query] == []


def test_near_misses(cases):
    assert sum("refund" in query for query, wanted in cases if not wanted) >= 3
