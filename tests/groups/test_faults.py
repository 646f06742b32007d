from copy import deepcopy

import numpy as np
import pytest

from benchmarks.fleets import FAULTS, FLEETS, balanced, with_fault
from detectors.contract import Kind
from tests.exporter.frames import open_episodes
from training.groups.watch import Watch


def noise(members, steps, seed=0):
    return np.random.default_rng(seed).normal(50, 1, (members, steps))


def kinds(outcomes):
    return {Kind(kind) for outcome in outcomes for kind in outcome.episodes.kind[0] if kind}


@pytest.mark.parametrize("fleet", FLEETS)
def test_a_large_group_still_finds_a_diverging_member_after_weeks(fleet):
    rng, watch = np.random.default_rng(2), Watch()
    values = FLEETS[fleet](rng, 100, 20_100, 60)
    watch.run(values[:, :20_000])
    for _ in range(5):
        member, faulty = with_fault(rng, fleet, FAULTS["diverges"], values, 20_000)
        assert deepcopy(watch).run(faulty).first_named == member


@pytest.mark.parametrize("members", [10, 100])
@pytest.mark.parametrize("fleet", FLEETS)
def test_a_healthy_fleet_is_quiet_and_each_fault_names_its_member(fleet, members):
    rng, watch = np.random.default_rng(1), Watch()
    values = FLEETS[fleet](rng, members, 3100, 60)
    healthy = watch.run(values[:, :3000])
    assert np.isnan(healthy.score[:100]).all() and (healthy.score[120:] <= 1).all()
    for name, fault in FAULTS.items():
        member, faulty = with_fault(rng, fleet, fault, values, 3000)
        assert deepcopy(watch).run(faulty).first_named == member, name


def test_a_peer_that_leaves_the_others_within_its_own_range():
    rng = np.random.default_rng(0)
    values = (50 + 10 * rng.normal(size=2100)) * rng.normal(1, 0.01, (8, 2100))
    values[3, 2000:] += 4
    watch = Watch()
    *_, outcome = watch.series.advance(watch.frame(values))
    assert outcome.baseline.score[3, -100:].max() < 1
    result = Watch().run(values)
    assert result.first_named == 3 and (result.score[:2000][120:] <= 1).all() and (result.score[2010:] > 1).all()


def test_many_members_anomalous_together():
    values = noise(40, 2060)
    values[:12, 2000:] += 12
    watch = Watch()
    watch.run(values[:, :2000])
    assert kinds(deepcopy(watch).advance(values[:, 2000:])) == {Kind.WIDESPREAD}
    result = watch.run(values[:, 2000:])
    assert (result.score > 1).all() and all(max(members) < 12 for members in result.members)


@pytest.mark.parametrize("members", [2, 3, 4, 10])
@pytest.mark.parametrize("size", [12, 100])
def test_one_odd_member_is_not_widespread(members, size):
    values = noise(members, 2060)
    values[1, 2000:] += size
    assert kinds(Watch().advance(values)) == {Kind.DIVERGED}
    assert Watch().run(values).first_named == 1


def test_members_that_freeze_one_after_another_are_all_counted():
    values, watch = noise(20, 600), Watch()
    for member in range(8):
        values[member, 500 + 10 * member :] = 50
    watch.run(values)
    (card,) = (each["episode"] for each in open_episodes(watch.group.snapshot()))
    assert (card.kind, len(card.members), card.unnamed) == ("flat", 5, 3)
    assert card.why.startswith("8 members that normally vary")


@pytest.mark.parametrize(
    ("signal", "ignored", "heard"),
    [
        ({"min_deviation": {"absolute": 15}}, 10, 20),
        ({"min_deviation": {"relative": 0.3}}, -10, -20),
        ({"direction": "above"}, -20, 20),
        ({"direction": "below"}, 20, -20),
    ],
)
@pytest.mark.parametrize("members", [slice(1), slice(None)], ids=["one", "all"])
def test_deviations_that_the_signal_ignores_do_not_count(signal, ignored, heard, members):
    for shift, flagged in (ignored, False), (heard, True):
        values = noise(8, 2060)
        values[members, 2000:] += shift
        assert Watch().run(values).score[2020] > 1
        assert (Watch(signal=signal).run(values).score[120:] > 1).any() == flagged


@pytest.mark.parametrize("members", [slice(1), slice(4), slice(None)], ids=["one", "some", "all"])
@pytest.mark.parametrize("step", [60, 300])
def test_a_new_nightly_routine_is_accepted_on_its_third_night_and_blinds_no_other_hour(members, step):
    day = 86400 // step
    values, hours = noise(10, 12 * day), np.arange(12 * day) / day * 24
    values[members, (hours > 6 * 24) & (hours % 24 >= 2) & (hours % 24 < 3)] += 25
    values[members, hours >= 11 * 24 + 14] += 25
    flagged = (Watch(step).run(values).score > 1).reshape(12, day)
    assert np.flatnonzero(flagged.any(axis=1)).tolist() in ([6, 7, 11], [6, 11])
    assert not flagged[11, : day // 2].any()


def test_all_peers_anomalous_together():
    values = balanced(np.random.default_rng(0), 20, 3030, 60)
    values[:, 3000:] *= 2.5
    assert (Watch().run(values).score[3000:] > 1).all()


@pytest.mark.parametrize("before", [True, False])
def test_entropy_that_rises_or_falls_while_every_value_stays_normal(before):
    shared = noise(1, 1600, seed=1) + 0.1 * (noise(12, 1600, seed=2) - 50)
    values = np.where((np.arange(1600) < 1500) == before, shared, noise(12, 1600))
    result = Watch().run(values)
    assert result.entropy[[1499, -1]] == pytest.approx([0, np.log2(12)][:: 1 if before else -1])
    assert (result.score[120:1500] <= 1).all() and (result.score[1500:1560] > 1).any()


@pytest.mark.parametrize("members", [2, 3, 4, 6])
def test_a_small_group_whose_links_flicker_reports_no_change_of_correlation(members):
    values = noise(1, 6000, seed=1) + 0.36 * noise(members, 6000)  # correlations of about 0.89
    assert np.count_nonzero(np.diff(Watch().run(values).entropy[50:])) > 20
    assert Kind.CORRELATION not in kinds(Watch().advance(values))


def test_a_second_fault_of_the_same_member_is_found_too():
    values = noise(10, 1500)
    values[4, 500:700], values[4, 1400:] = 50, 50
    assert Watch().run(values).members[1409] == [4]


def test_a_member_that_idles_every_night_has_a_habit():
    values = noise(5, 6 * 288)
    values[0, np.arange(6 * 288) % 288 > 220] = 50
    assert Watch(step=300).run(values).score[2 * 288 :].max() <= 1


def test_a_member_that_goes_back_to_where_it_has_always_rested_is_idle():
    values = noise(5, 1400)
    values[0, :1000] = values[0, 1100:] = 0
    assert Watch().run(values).entropy[1100:].min() > 2


def test_a_coarse_gauge_may_lie_on_its_floor_for_longer():
    values = noise(5, 1200)
    values[0] = np.maximum(values[0], 48.7)
    values[0, 1000:1025] = 48.7
    values[0, 1100:1125] = 50
    assert np.flatnonzero(Watch().run(values).score > 1)[0] > 1100


def test_counts_that_often_repeat_are_not_flat():
    rng = np.random.default_rng(0)
    result = Watch().run(rng.poisson(np.geomspace(0.01, 30, 30)[:, None], (30, 5000)).astype(float))
    assert result.entropy[50:].min() > 4


def test_a_fault_becomes_normal_after_adapt_after():
    values = noise(5, 1000)
    values[0, 500:] = 50
    result = Watch(adapt_after="1h").run(values)
    assert (result.score[510:560] > 1).all() and (result.score[580:] <= 1).all() and result.entropy[-1] > 2


def test_sensitivity_and_for():
    values = noise(5, 520)
    values[0, 500:] = np.nan
    usual, keen = Watch().run(values), Watch(sensitivity=2).run(values)
    assert keen.score[120:500] == pytest.approx(2 * usual.score[120:500])
    assert kinds(Watch(**{"for": "5m"}).advance(values)) == {Kind.MISSING}
    assert kinds(Watch(**{"for": "15m"}).advance(values)) == set()


def test_extreme_values_leave_the_group_working():
    values = noise(6, 3000)
    values[0, 300], values[1, 400], values[2] = 1e300, -1e300, values[2] * 1e-200
    values[3, 2950:] += 10
    result = Watch().run(values)
    assert np.isfinite(result.score[120:]).all() and result.entropy[2900] == pytest.approx(np.log2(6))
    assert result.members[2900] == [] and result.members[-1] == [3]
