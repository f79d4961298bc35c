"""The false alarms and the power of `compare`: python benchmarks/false_alarms.py

Every comparison is simulated, and goes through the real gate and the real stopping rule.
"""

import argparse
import random
from functools import partial

from inspect_coco.stats.regression import compare
from inspect_coco.stats.sequential import StoppingRule

TARGET = StoppingRule(0.8)


def real_agents(tasks, rng):
    """True rates as fitted to the Terminal-Bench 2.0 leaderboard."""
    return [rng.betavariate(0.20, 0.35) for _ in range(tasks)]


def all_at(rate):
    return lambda tasks, rng: [rate] * tasks


def one_perfect(tasks, rng, others):
    return [1.0, *others(tasks - 1, rng)]


def unchanged(rates):
    return rates


def first_collapses(rates):
    return [0.0, *rates[1:]]


def all_lose(share):
    return lambda rates: [rate * (1 - share) for rate in rates]


def run(rate, epochs, rng):
    """`epochs` is a count, a range to draw the count from, or a rule that cuts the run short."""
    if isinstance(epochs, StoppingRule):
        epochs = epochs.cap
    elif isinstance(epochs, range):
        epochs = rng.choice(epochs)
    return [rng.random() < rate for _ in range(epochs)]


def comparisons(trials, tasks, draw_rates, old, new, change=unchanged):
    rng = random.Random(0)
    old_rule, new_rule = (side if isinstance(side, StoppingRule) else None for side in (old, new))
    for _ in range(trials):
        rates = draw_rates(tasks, rng)
        outcomes = [
            (run(before, old, rng), run(after, new, rng))
            for before, after in zip(rates, change(rates), strict=True)
        ]
        yield compare(outcomes, old_rule=old_rule, new_rule=new_rule)


def flagged(trials, *case):
    return sum(result.regressed for result in comparisons(trials, *case)) / trials


def describe(epochs):
    if isinstance(epochs, StoppingRule):
        return f"target {epochs.target}"
    return f"{epochs.start} to {epochs[-1]}" if isinstance(epochs, range) else str(epochs)


UNCHANGED = [
    ("all 70%", 1, all_at(0.7), 3, 3),
    ("all 70%", 1, all_at(0.7), 100, 100),
    ("all 70%", 50, all_at(0.7), 3, 3),
    ("all 70%", 50, all_at(0.7), 10, 10),
    ("all 50%", 10, all_at(0.5), 200, 200),
    ("all 97%", 50, all_at(0.97), 100, 2),
    ("real agents", 50, real_agents, 3, 3),
    ("real agents", 50, real_agents, 10, 10),
    ("real agents", 50, real_agents, range(1, 21), range(1, 21)),
    ("real agents", 500, real_agents, 5, 5),
    ("all 70%", 1, all_at(0.7), TARGET, TARGET),
    ("real agents", 50, real_agents, TARGET, TARGET),
    ("all 50%", 50, all_at(0.5), 10, TARGET),
    ("all 80%", 5, all_at(0.8), 100, TARGET),
    ("all 80%", 50, all_at(0.8), 100, TARGET),
    ("all 80%", 50, all_at(0.8), TARGET, 10),
    ("all 65%", 50, all_at(0.65), StoppingRule(0.5), TARGET),
    ("all 50%", 500, all_at(0.5), 10, TARGET),
]
PERFECT_AMONG_REAL = partial(one_perfect, others=real_agents)
CHANGED = [
    ("one 100% to 0%, rest real", 50, PERFECT_AMONG_REAL, 10, 10, first_collapses),
    ("one 100% to 0%, rest real", 50, PERFECT_AMONG_REAL, 5, 5, first_collapses),
    ("one 100% to 0%, rest real", 50, PERFECT_AMONG_REAL, TARGET, TARGET, first_collapses),
    ("all 70% to 60%", 50, all_at(0.7), 10, 10, all_lose(1 / 7)),
    ("all 100% to 95%", 50, all_at(1.0), 3, 3, all_lose(0.05)),
    ("real agents lose a fifth", 50, real_agents, 10, 10, all_lose(0.2)),
    ("real agents lose a fifth", 50, real_agents, TARGET, TARGET, all_lose(0.2)),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    trials = parser.parse_args().trials
    for title, cases in (("Unchanged", UNCHANGED), ("Changed", CHANGED)):
        print(f"\n{title:<28}tasks  old epochs  new epochs  flagged, of {trials:,}")
        for name, *case in cases:
            tasks, _, old, new = case[:4]
            share = flagged(trials, *case)
            print(f"{name:<28}{tasks:>5}{describe(old):>12}{describe(new):>12}{share:>9.1%}")


if __name__ == "__main__":
    main()
