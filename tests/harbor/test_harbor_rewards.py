import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inspect_coco.errors import EpochError
from inspect_coco.scorers.rewards import overall, parse_rewards

FINITE = st.floats(allow_nan=False, allow_infinity=False)
quick = settings(derandomize=True, max_examples=100, deadline=None, database=None)


@quick
@given(FINITE, st.sampled_from(["", "\n", " \r\n"]))
def test_any_finite_number_is_a_reward(number, ending):
    assert parse_rewards("reward.txt", f"{number}{ending}") == {"reward": number}
    assert parse_rewards("reward.json", json.dumps({"a": number}) + ending) == {"a": number}


@pytest.mark.parametrize("text", ["", "1\n1", "inf", "nan", "true", "1,0", "1e999"])
def test_text_that_is_no_reward(text):
    with pytest.raises(EpochError, match="one finite number"):
        parse_rewards("reward.txt", text)


@pytest.mark.parametrize(
    "text", ["", "1", "{}", "[1]", '{"a": "1"}', '{"a": null}', '{"a": NaN}', "[" * 9999]
)
def test_json_that_is_no_reward(text):
    with pytest.raises(EpochError, match="an object of finite numbers"):
        parse_rewards("reward.json", text)


def test_without_a_key_called_reward_the_lowest_counts():
    assert overall({"reward": 1, "style": 0}) == 1
    assert overall({"right": 1, "style": 0.5}) == 0.5
