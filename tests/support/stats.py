"""The statistics benchmarks as modules, so that tests hold the same code to its goals."""

import runpy
from pathlib import Path
from types import SimpleNamespace

from hypothesis import settings
from hypothesis import strategies as st

from inspect_coco.stats.rates import Counts

seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)


def counts(most=60):
    return st.integers(1, most).flatmap(lambda n: st.builds(Counts, st.integers(0, n), st.just(n)))


def benchmark(name):
    path = Path(__file__).parents[2] / "benchmarks" / f"{name}.py"
    return SimpleNamespace(**runpy.run_path(str(path)))
