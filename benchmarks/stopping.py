"""How many runs `--target` needs, and how often it is wrong: python benchmarks/stopping.py

The serial figures are exact sums over every sequence of outcomes. The parallel ones are
simulated. Both go through the real StoppingRule.
"""

import argparse
import heapq
import random
from collections import Counter, defaultdict

from scipy.stats import betabinom, binom

from inspect_coco.stats.rates import ALPHA
from inspect_coco.stats.sequential import DEFAULT_CAP, PENDING, StoppingRule

# The fit to agents' true pass rates on the Terminal-Bench 2.0 leaderboard.
REAL_AGENTS = (0.20, 0.35)
FIXED_RUNS = 22
SLOTS = 8


def real_agent(passed, total):
    return (passed + REAL_AGENTS[0]) / (total + sum(REAL_AGENTS))


def endings(rule, next_pass):
    """Yield (decision, chance) for every way to stop. Orders with equal counts are merged."""
    going = {0: ([], 1.0)}
    while going:
        following = {}
        for passed, (outcomes, chance) in going.items():
            up = next_pass(passed, len(outcomes))
            for outcome, step in ((True, up), (False, 1 - up)):
                _, earlier = following.get(passed + outcome, (None, 0.0))
                following[passed + outcome] = [*outcomes, outcome], earlier + chance * step
        going = {}
        for passed, (outcomes, chance) in following.items():
            decision = rule.decide(outcomes)
            if decision.verdict:
                yield decision, chance
            else:
                going[passed] = outcomes, chance


def exact(rule, next_pass):
    """The chance of each verdict, and the mean number of runs."""
    verdicts, runs = defaultdict(float), 0.0
    for decision, chance in endings(rule, next_pass):
        verdicts[decision.verdict] += chance
        runs += chance * decision.used
    return verdicts, runs


def fixed_count(target, runs, passes):
    """The exact binomial test's chances of (reliable, unreliable), given how `passes` falls."""
    counts = range(runs + 1)
    return (
        sum(passes.pmf(k) for k in counts if binom.sf(k - 1, runs, target) <= ALPHA),
        sum(passes.pmf(k) for k in counts if binom.cdf(k, runs, target) <= ALPHA),
    )


def run_suite(rule, rates, rng, slots=SLOTS):
    """Share the slots among tasks; a failure takes a fifth of a pass's time.

    Returns the verdicts, the epochs started (none is cancelled) and the time taken, in passes.
    """
    outcomes = [[] for _ in rates]
    wants = [True] * len(rates)
    running, now = [], 0.0
    while True:
        while len(running) < slots and any(wants):
            task = wants.index(True)
            passed = rng.random() < rates[task]
            ends = now + rng.uniform(0.5, 1.5) * (1 if passed else 0.2)
            heapq.heappush(running, (ends, task, len(outcomes[task]), passed))
            outcomes[task].append(PENDING)
            wants[task] = rule.worth_starting(outcomes[task])
        if not running:
            return [rule.decide(task).verdict for task in outcomes], sum(map(len, outcomes)), now
        now, task, epoch, passed = heapq.heappop(running)
        outcomes[task][epoch] = passed
        wants[task] = rule.worth_starting(outcomes[task])


def parallel(rule, draw_rate, suites, size, rng):
    """The share of each verdict, and the mean number of epochs started per task."""
    verdicts, started = Counter(), 0
    for _ in range(suites):
        found, epochs, _ = run_suite(rule, [draw_rate() for _ in range(size)], rng)
        verdicts.update(found)
        started += epochs
    tasks = suites * size
    return defaultdict(float, {v: n / tasks for v, n in verdicts.items()}), started / tasks


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", type=float, default=0.8)
    parser.add_argument("--cap", type=int, default=DEFAULT_CAP)
    parser.add_argument("--suites", type=int, default=200, help="simulated suites of 50 tasks")
    args = parser.parse_args()
    target, rng = args.target, random.Random(0)
    rule = StoppingRule(target, args.cap)

    def row(name, real, runs, reliable, unreliable):
        print(f"{name:<30}{real:>8.1%}{runs:>11.2f}{reliable:>16.2%}{unreliable:>18.2%}")

    def rule_row(name, real, at_target):
        (verdicts, runs), (wrong, _) = real, at_target
        row(name, 1 - verdicts["undecided"], runs, wrong["reliable"], wrong["unreliable"])

    print(f"Target {target}, cap {args.cap}, true rates from Beta{REAL_AGENTS}.")
    print("Wrong calls are for a true rate equal to the target.\n")
    print(f"{'':<30} decided  mean runs  wrong reliable  wrong unreliable")
    rule_row("One at a time (exact)", exact(rule, real_agent), exact(rule, lambda *_: target))
    rule_row(
        f"{SLOTS} slots ({args.suites * 50:,} tasks)",
        parallel(rule, lambda: rng.betavariate(*REAL_AGENTS), args.suites, 50, rng),
        parallel(rule, lambda: target, args.suites, 50, rng),
    )
    row(
        "Fixed-count exact test",
        sum(fixed_count(target, FIXED_RUNS, betabinom(FIXED_RUNS, *REAL_AGENTS))),
        FIXED_RUNS,
        *fixed_count(target, FIXED_RUNS, binom(FIXED_RUNS, target)),
    )
    print()
    for name, rate in (("always", 1.0), ("never", 0.0)):
        (verdict,), started, time = run_suite(rule, [rate], rng)
        used = rule.decide([bool(rate)] * args.cap).used
        print(
            f"A lone task that {name} passes: {verdict} after {used} runs; "
            f"with {SLOTS} slots, {started} started in the time of {time:.1f} passes."
        )


if __name__ == "__main__":
    main()
