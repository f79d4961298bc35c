"""A run long enough that its log is written in batches, and read ahead when it is resumed."""

from inspect_ai.log import read_eval_log

from inspect_coco.results.logs import epoch_detail
from support.cli import make_task, run

EPOCHS = 210


def test_each_epoch_keeps_its_own_conversation_and_test_output(tmp_path):
    toml = '[environment]\nnetwork_mode = "no-network"'
    task = make_task(tmp_path / "long", test="echo test $INSPECT_COCO_EPOCH", toml=toml)
    flags = ["--sandbox=bwrap", f"--epochs={EPOCHS}", "--no-check", "--resume"]
    flags += ["--agent-cmd", "echo agent $INSPECT_COCO_EPOCH"]
    for is_resumed in (False, True):
        result = run(task, *flags, cwd=tmp_path).tasks["long"]
        assert [epoch["reused"] for epoch in result["epochs"]] == [is_resumed] * EPOCHS
        log = read_eval_log(tmp_path / result["log"])
        assert log.results.scores[0].metrics["passed"].value == EPOCHS
        kept = [(s.messages[-1].text, epoch_detail(s).test_output) for s in log.samples]
        assert [tuple(map(str.strip, pair)) for pair in kept] == [
            (f"agent {number}", f"test {number}") for number in range(1, EPOCHS + 1)
        ]
