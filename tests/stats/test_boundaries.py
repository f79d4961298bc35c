import numpy as np
import pytest

from inspect_coco.stats.boundaries import boundary
from inspect_coco.stats.sequential import MAX_CAP


def crossing_chance(needed, rate):
    """Exact, with nothing trimmed but what is below 1e-200."""
    chances, crossed = np.zeros(len(needed) + 1), 0.0
    chances[0] = 1
    for n in range(1, len(needed)):
        live = chances[: needed[n - 1] + 1]
        live[1:] = live[1:] * (1 - rate) + live[:-1] * rate
        live[0] *= 1 - rate
        crossed += live[needed[n] :].sum()
        live[needed[n] :] = 0
        live[live < 1e-200] = 0
    return crossed


# The boundary for failures is that for passes at 1 - target, and futility only removes paths,
# so this bounds both wrong calls for every cap, and for any series of caps.
@pytest.mark.parametrize("target", [0.001, 0.05, 0.2, 0.5, 0.8, 0.95, 0.999])
def test_luck_crosses_at_most_5_percent_of_the_time_up_to_the_largest_cap(target):
    line = boundary(target, MAX_CAP)
    chance = crossing_chance(line.needed, target)
    assert 0.03 < chance <= 0.05
    assert chance == pytest.approx(sum(line.spent))


def test_every_percentage_target_is_within_the_budget():
    for target in np.arange(1, 100) / 100:
        needed = boundary(target, 200).needed
        assert crossing_chance(needed, target * 0.98) <= crossing_chance(needed, target) <= 0.05


@pytest.mark.parametrize("target", [0.03, 0.5, 0.8])
def test_a_longer_boundary_extends_a_shorter_one(target):
    assert boundary(target, 1000).needed[:41] == boundary(target, 40).needed
