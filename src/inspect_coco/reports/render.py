from inspect_coco.results.summary import RunResult


def print_results(results: RunResult, output: str) -> None:
    for task in results.tasks:
        print(task.info.name, task.main.counts, task.diagnosis, task.main.epochs, task.main.details)
