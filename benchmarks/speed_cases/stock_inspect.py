"""Two bare commands an epoch on Inspect's own Docker provider. Prints how many epochs passed."""

import sys

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, mean, scorer
from inspect_ai.solver import solver
from inspect_ai.util import sandbox


@solver
def run(line):
    async def solve(state, generate):
        await sandbox().exec(["bash", "-c", line])
        return state

    return solve


@scorer(metrics=[mean()])
def exits_zero(line):
    async def score(state, target):
        return Score(value=int((await sandbox().exec(["bash", "-c", line])).success))

    return score


def count_passes(agent, test, *, model, epochs, compose, jobs):
    task = Task([Sample("Write hello to out.txt.")], solver=agent, scorer=exits_zero(test))
    limits = dict.fromkeys(("max_samples", "max_sandboxes", "max_subprocesses"), max(jobs, 4))
    (log,) = eval(
        task,
        model=model,
        epochs=epochs,
        sandbox=("docker", compose),
        display="none",
        log_realtime=False,
        ctl_server=False,
        **limits | {"max_samples": jobs},
    )
    if log.error:
        sys.exit(log.error.message)
    return sum(sample.scores["exits_zero"].value for sample in log.samples)


if __name__ == "__main__":
    epochs, compose, jobs, solve, test = sys.argv[1:]
    sizes = {"epochs": int(epochs), "jobs": int(jobs)}
    print(count_passes(run(solve), test, model="mockllm/model", compose=compose, **sizes))
