"""Where the line is between a member that has vanished and one that was removed on purpose."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.fleets import FLEETS
from detectors.presence import Fate
from training.groups.watch import Watch

STEPS, CHANGE = 3800, 3000
STEP = np.arange(STEPS)
# The first and the last step of each member.
FOUNDER = (0, STEPS)
PLANNED = {
    "scaling up": [FOUNDER] * 10 + [(CHANGE, STEPS)] * 10,
    "scaling down": [FOUNDER] * 5 + [(0, CHANGE)] * 5,
    "scaling down one by one": [FOUNDER] * 5 + [(0, CHANGE + 5 * turn) for turn in range(5)],
    "up, then slowly down": [FOUNDER] * 6 + [(CHANGE + 20 * turn, CHANGE + 400 - 60 * turn) for turn in range(4)],
    "rolling deployment, new first": [life for at in CHANGE + 3 * np.arange(10) for life in [(0, at + 2), (at, STEPS)]],
    "rolling deployment, old first": [life for at in CHANGE + 9 * np.arange(10) for life in [(0, at), (at + 6, STEPS)]],
    "rolling deployment, in place": [life for at in CHANGE + 20 * np.arange(10) for life in [(0, at), (at + 1, STEPS)]],
    "all replaced at once": [(0, CHANGE)] * 10 + [(CHANGE + 4, STEPS)] * 10,
}


def fleet_of(lives, fleet="balanced", seed=0):
    """Balanced members take over the load of those that leave."""
    alive = np.array([(first <= STEP) & (last >= STEP) for first, last in lives])
    values = FLEETS[fleet](np.random.default_rng(seed), len(lives), STEPS, 60)
    return np.where(alive, values * (10 / np.maximum(alive.sum(axis=0), 1) if fleet == "balanced" else 1), np.nan)


def as_rates(values):
    """What rate(x[5m]) shows: it rises for five minutes when a series begins, and sinks when it ends."""
    sums = pd.DataFrame(values.T).rolling(5, min_periods=1).sum().to_numpy().T
    return np.ascontiguousarray(sums / 5)


def told(lives, fate=Fate.REMOVED):
    """What Prometheus knows of each member once it has ended."""
    return np.array([fate * (last < STEP) for _, last in lives], np.int8)


def told_if_needed(change):
    """Only Prometheus can tell scaling down from a crash. The other changes explain themselves."""
    return told(PLANNED[change]) if change.startswith("scaling down") else None


@pytest.mark.parametrize("fleet", FLEETS)
@pytest.mark.parametrize("change", PLANNED)
def test_planned_changes_raise_no_alert(change, fleet):
    values, fates = fleet_of(PLANNED[change], fleet), told_if_needed(change)
    assert not any(Watch().run(values, fates=fates).members[CHANGE:])
    assert not any(Watch(query="rate(x[5m])").run(as_rates(values), fates=fates).members[CHANGE:])


@pytest.mark.parametrize("lost", [1, 2, 5])
def test_members_that_vanish_with_no_sign_of_intent_are_missing(lost):
    lives = [(0, CHANGE)] * lost + [FOUNDER] * (10 - lost)
    assert sorted(Watch().run(fleet_of(lives)).members[CHANGE + 8]) == list(range(lost))
    assert not any(Watch().run(fleet_of(lives), fates=told(lives)).members[CHANGE:])


def test_a_newcomer_does_not_hide_a_member_whose_target_is_down():
    lives = [(0, CHANGE), (CHANGE - 5, STEPS), *[FOUNDER] * 9]
    assert not any(Watch().run(fleet_of(lives)).members[CHANGE:])
    assert Watch().run(fleet_of(lives), fates=told(lives, Fate.FAILED)).members[CHANGE + 8] == [0]


@pytest.mark.parametrize("fleet", FLEETS)
def test_a_group_that_scales_all_day_is_quiet_and_still_hears_its_members(fleet):
    lives = [FOUNDER] * 10 + [(at, at + 100) for at in range(200, STEPS, 70)]
    values = fleet_of(lives, fleet)
    assert Watch().run(values).alerts(60) == 0
    values[:, CHANGE + 20 :] *= 2.5
    assert (Watch().run(values).score[CHANGE + 21 : CHANGE + 60] > 1).all()


@pytest.mark.parametrize("change", ["scaling down", "up, then slowly down", "rolling deployment, new first"])
def test_a_member_that_vanishes_afterwards_is_missing(change):
    lives = list(PLANNED[change])
    member = next(row for row, (_, last) in enumerate(lives) if last == STEPS)
    lives[member] = lives[member][0], 3600
    result = Watch().run(fleet_of(lives), fates=told_if_needed(change))
    assert result.first_named == member and result.score[3607] <= 1 < result.score[3608]


def test_a_late_replacement_ends_the_fault():
    result = Watch().run(fleet_of([(0, CHANGE), (CHANGE + 30, STEPS), *[FOUNDER] * 9]))
    assert np.flatnonzero(result.score > 1).tolist() == list(range(CHANGE + 8, CHANGE + 30))


def test_without_scaling_every_departure_is_a_fault():
    result = Watch(scales=False).run(fleet_of(PLANNED["scaling down"]), fates=told_if_needed("scaling down"))
    assert sorted(result.members[CHANGE + 8]) == [5, 6, 7, 8, 9]


def test_failed_scrapes_are_no_fault():
    values = fleet_of([FOUNDER] * 20)
    values[np.random.default_rng(0).random(values.shape) < 0.02] = np.nan
    values[3, CHANGE : CHANGE + 6] = np.nan
    assert Watch().run(values).alerts(60) == 0


@pytest.mark.parametrize("fleet", FLEETS)
def test_a_gap_in_all_members_is_no_fault(fleet):
    values = fleet_of([FOUNDER] * 10, fleet)
    values[:, CHANGE : CHANGE + 100] = np.nan
    values[:4, CHANGE + 100 : CHANGE + 102] = np.nan
    plain, rates = Watch(scales=False).run(values), Watch(query="rate(x[5m])", scales=False).run(as_rates(values))
    for result in (plain, rates):
        assert np.isnan(result.score[CHANGE + 5 : CHANGE + 100]).all() and not any(result.members[CHANGE:])


def test_the_samples_that_prometheus_repeats_before_a_gap_are_not_flat():
    values = fleet_of([FOUNDER] * 10)
    values[:, CHANGE : CHANGE + 20] = values[:, [CHANGE - 1]]
    frozen = values.copy()
    values[:, CHANGE + 20 : CHANGE + 100] = np.nan
    assert not any(Watch(step=15).run(values).members[CHANGE : CHANGE + 100])
    frozen[:, CHANGE:] = values[:, [CHANGE - 1]]
    assert Watch(step=15).run(frozen).score[CHANGE + 21] > 1
