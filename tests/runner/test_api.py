"""Our task and scorers under Inspect's own command and Python API."""

import subprocess
import sys

from inspect_ai.log import read_eval_log

from support import bwrap
from support.cli import SOLVE, coco, make_task, write

INSPECT = [sys.executable, "-m", "inspect_ai._cli.main"]


def inspect_eval(folder, *arguments):
    command = [*INSPECT, "eval", *arguments, "--display", "none"]
    subprocess.run(command, cwd=folder, check=True)
    (log,) = folder.glob("logs/*.eval")
    return read_eval_log(log)


def metrics(log):
    return {name: m.value for score in log.results.scores for name, m in score.metrics.items()}


def task_arguments(flags, **arguments):
    named = {flag[2:]: value for flag, value in zip(flags[::2], flags[1::2], strict=True)}
    return [word for item in (named | arguments).items() for word in ("-T", "=".join(item))]


def test_inspect_eval_runs_our_task_and_report_reads_its_log(embedded, tmp_path):
    make_task(tmp_path / "hello")
    agent = f"test $INSPECT_COCO_EPOCH = 2 || {SOLVE}"
    arguments = task_arguments(embedded, task_dir="hello", agent_cmd=agent)
    log = inspect_eval(tmp_path, "inspect_coco/coco_task", *arguments, "--epochs", "5")
    assert metrics(log).items() >= {"passed": 4, "total": 5}.items()
    reported = coco("report", "--format", "json", cwd=tmp_path).tasks["hello"]
    assert (reported["passed"], reported["total"], reported["missing"]) == (4, 5, 0)


def test_inspects_own_sandbox_and_solver_can_take_their_place(tmp_path, sandbox):
    make_task(tmp_path / "hello", toml="[metadata]\nepochs = 1")
    solver = f"""
        from inspect_ai.solver import solver
        from inspect_ai.util import sandbox

        @solver
        def mine():
            async def solve(state, generate):
                await sandbox().exec(["bash", "-c", "{SOLVE}"], cwd="/workspace")
                return state
            return solve
    """
    write(tmp_path, {"mine.py": solver})
    provider = "bwrap"
    if "docker" in sandbox:
        service = f"{{image: {sandbox[-1]}, command: sleep 600, init: true, x-local: true}}"
        write(tmp_path, {"stock.yaml": f"services: {{default: {service}}}"})
        provider = "docker:stock.yaml"
    arguments = task_arguments(sandbox, task_dir="hello", agent="nop")
    flags = ["--solver", "mine.py@mine", "--sandbox", provider]
    log = inspect_eval(tmp_path, "inspect_coco/coco_task", *arguments, *flags)
    assert metrics(log)["passed"] == 1


def test_the_scorers_work_in_a_task_of_the_users_own(tmp_path):
    bwrap.flags()
    program = """
        from inspect_ai import Task, task
        from inspect_ai.dataset import Sample
        from inspect_coco.agents import coco
        from inspect_coco.scorers import idd_quality, verification
        from inspect_coco.tasks import coco_task

        @task
        def own():
            samples = [Sample("Do it.", files={"out.txt": "hello"}), Sample("Do it.")]
            scorers = [verification(test_cmd="grep -q hello out.txt"), idd_quality()]
            return Task(dataset=samples, solver=[], scorer=scorers, sandbox="bwrap")
    """
    write(tmp_path, {"own.py": program})
    found = metrics(inspect_eval(tmp_path, "own.py@own", "--model", "mockllm/model"))
    assert (found["passed"], found["total"]) == (1, 2)
    assert found["idd_score"] < 0.4
