import pytest

from support.checks import codes, prove
from support.cli import make_task, write


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def trials(tmp_path, embedded, cache):
    return lambda **how: prove(tmp_path / "t", embedded, **how)["t"].untouched[1]


def test_a_task_is_checked_again_only_when_something_changed(tmp_path, trials):
    make_task(tmp_path / "t")
    write(tmp_path, {"skill/SKILL.md": "Be brief."})
    assert [trials(), trials()] == [2, 0]
    assert [trials(env=["A=1"]), trials(skills=[tmp_path / "skill"])] == [2, 2]
    write(tmp_path, {"t/starter/new.txt": ""})
    assert [trials(thorough=True), trials()] == [9, 0]


def test_warnings_are_remembered(tmp_path, embedded, cache):
    make_task(tmp_path / "t", "Save it.", "test -f ledger.csv")
    first, second = (prove(tmp_path / "t", embedded)["t"] for _ in range(2))
    assert (codes(second), second.untouched) == (["hidden_requirement"], (0, 0))
    assert first.causes == second.causes


def test_unsound_does_not_outlive_its_cause_and_asks_for_a_full_check(tmp_path, trials):
    make_task(tmp_path / "t", test='[ "$OUTAGE" ] && exit 0; exit 1')
    assert trials() == 2
    assert trials(env=["OUTAGE=1"]) == 9
    assert [trials(), trials()] == [9, 0]


def test_an_error_is_not_remembered(tmp_path, embedded, cache):
    make_task(tmp_path / "t", files={"setup.sh": "exit 1"})
    assert all(prove(tmp_path / "t", embedded)["t"].error for _ in range(2))


def test_a_corrupt_or_unwritable_cache_is_harmless(tmp_path, trials, cache, monkeypatch):
    make_task(tmp_path / "t")
    trials()
    (entry,) = cache.glob("*/checks/*.json")
    entry.write_bytes(b"\xff[{")
    assert trials() == 2
    monkeypatch.setenv("XDG_CACHE_HOME", str(entry))
    assert [trials(), trials()] == [2, 2]
