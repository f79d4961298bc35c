"""State that outlives the sandbox, kept by a real server."""

from support import bwrap
from support.cli import OBEY, make_task
from support.store import ask, run_beside_store

pytestmark = bwrap.MARKS[1]


def test_no_epoch_passes_on_anothers_work(tmp_path):
    scripts = {"setup.sh": ask("open"), "teardown.sh": ask("drop"), "solution/solve.sh": ask("put")}
    agent = f"""
        case $INSPECT_COCO_EPOCH in
          1) {ask("put")};;
          3) {ask("put")}; sleep 600;;
          4) {ask("put")}; cd /var/tmp; rm -rf .inspect-coco; touch .inspect-coco; chmod 0 .;;
        esac
    """
    make_task(tmp_path / "table", agent, ask("has"), "[agent]\ntimeout_sec = 2", scripts)
    seen = run_beside_store("table", *OBEY, "--epochs", 4, cwd=tmp_path)

    epochs = seen["run"]["tasks"][0]["epochs"]
    assert [epoch["outcome"] for epoch in epochs] == ["pass", "fail", "pass", "fail"]
    assert epochs[3]["labels"] == ["sandbox_wrecked"]
    assert seen["left"] == []
    opened, dropped = (
        [n for a, n in seen["history"] if a == action] for action in ("open", "drop")
    )
    assert sorted(opened) == sorted(set(dropped))
    assert {epoch["id"] for epoch in epochs} <= set(opened)
    assert all(name.isidentifier() and name.isupper() for name in opened)
