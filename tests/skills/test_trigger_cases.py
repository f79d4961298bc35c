import pytest

from inspect_coco.errors import BadInput
from inspect_coco.skills import TriggerCase, load_trigger_cases
from support.skill_files import write

YES = {"query": "Sum the refunds", "should_trigger": True}
NO = {"query": "Issue a refund", "should_trigger": False, "note": "a near miss"}


def load(tmp_path, content):
    return load_trigger_cases(write(tmp_path, {"triggers.json": content}) / "triggers.json")


def test_a_repeated_case_counts_once(tmp_path):
    expected = (TriggerCase("Sum the refunds", True), TriggerCase("Issue a refund", False))
    assert load(tmp_path, [YES, NO, YES]) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ([], "one or more cases"),
        (YES, "one or more cases"),
        ([YES, "text"], "case 2: must be an object"),
        ([YES | {"should_trigger": "false"}], "true or false, without quotes"),
        ([YES | {"query": " "}], "query must be text"),
        ([YES | {"query": "\ud83d"}], "half of a surrogate pair"),
        ([{"query": "a", "shouldTrigger": True}], "is 'shouldTrigger' a misspelling"),
        ([YES, YES | {"should_trigger": False}], "case 2: repeats an earlier query"),
        ('[{"query": "a", "should_trigger": true, "should_trigger": false}]', "appears twice"),
        ("[\n{,", "line 2: is not valid JSON"),
        ("[" * 500_000, "nested too deeply"),
    ],
    ids=range(11),
)
def test_bad_file(tmp_path, content, message):
    with pytest.raises(BadInput, match=message):
        load(tmp_path, content)
