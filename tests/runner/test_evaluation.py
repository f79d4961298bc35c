import asyncio
from dataclasses import replace

from inspect_ai.log import read_eval_log

from inspect_coco.agents import make_agent, scripted
from inspect_coco.checks import checks_before_run
from inspect_coco.reports.progress import Progress
from inspect_coco.runner import feed
from inspect_coco.runner.options import RunOptions
from inspect_coco.runner.run import run_tasks
from inspect_coco.tasks.load import Selection, load_tasks
from support.agent_clis import options_from
from support.cli import SOLVE, make_task, write


def test_the_agents_time_leaves_out_installing_the_skill(embedded, tmp_path, monkeypatch):
    """Or --lift would charge it to the skill."""
    monkeypatch.setattr(scripted, "install_plainly", lambda *_: asyncio.sleep(1))
    monkeypatch.setenv("INSPECT_DISPLAY", "none")
    tasks = load_tasks(Selection([make_task(tmp_path / "task")], overrides={"epochs": 1}))
    where = replace(options_from(embedded), log_dir=str(tmp_path / "logs"))
    agent = make_agent("command", SOLVE)
    ended = asyncio.run(run_tasks(tasks, agent, where, RunOptions(), Progress(), None))
    (epoch,) = ended.results.tasks[0].main.epochs
    assert 0 < epoch.agent_seconds <= epoch.seconds - 1


def test_a_run_that_takes_several_evals_has_every_task_and_arm(embedded, tmp_path, monkeypatch):
    monkeypatch.setattr(feed, "MOST_IN_ONE_EVAL", 5)
    monkeypatch.setenv("INSPECT_DISPLAY", "none")
    for number in range(7):
        make_task(tmp_path / f"tasks/{number}", SOLVE if number % 2 else ":")
    skill = write(tmp_path / "skill", {"SKILL.md": "Be brief."})
    tasks = load_tasks(Selection([tmp_path / "tasks"], skills=[skill], overrides={"epochs": 2}))
    where = replace(options_from(embedded), jobs=2, log_dir=str(tmp_path / "logs"))
    agent, options = make_agent("command", 'eval "$(cat)"'), RunOptions(lift=True)

    ended = asyncio.run(run_tasks(tasks, agent, where, options, Progress(), checks_before_run))

    arms = [arm for task in ended.results.tasks for arm in task.arms.values()]
    assert [(arm.counts.passed, arm.counts.total) for arm in arms] == [
        (2 * (n // 2 % 2), 2) for n in range(14)
    ]
    assert len({read_eval_log(arm.log, header_only=True).eval.run_id for arm in arms}) == 3
    assert (ended.stopped, ended.results.whole, len(ended.results.run_ids)) == (None, True, 1)
