"""The settings, through `auto` and through a model that always predicts 50."""

import numpy as np
import pytest

from detectors.contract import Kind
from detectors.detector import ModelDetector
from detectors.settings import DAY, HOUR, Settings, Threshold
from tests.detectors.fitted import Given, block_of, fresh_state
from tests.detectors.situations import score
from training.world import World

SPIKE, DIP = 1500, 1700
VALUES = 50 + World(days=7).noise()
VALUES[:, SPIKE], VALUES[:, DIP] = 70, 30


def calibrate(values, expected=50.0, **settings):
    detector = ModelDetector(Given(expected), Settings(300, **settings))
    return detector.run(fresh_state(detector, len(values)), block_of(values))


@pytest.fixture(params=[score, calibrate], ids=["auto", "any model"])
def run(request):
    return lambda values=VALUES, **settings: request.param(values, **settings)


def flagged(scores):
    return [step for step in (SPIKE, DIP) if (scores.score[:, step] > 1).all()]


def test_flags_both_sides_and_names_them(run):
    scores = run()
    assert (scores.kind[:, [SPIKE, DIP]] == [Kind.SPIKE, Kind.DIP]).all()
    assert ((scores.kind != Kind.NONE) == (scores.score > 1)).all()
    assert (scores.trusted[:, SPIKE] == scores.expected[:, SPIKE]).all()
    assert (scores.trusted == VALUES)[~(scores.score > 1)].all()


def test_sensitivity_scales_band_and_score(run):
    plain, keen = run(), run(sensitivity=2)
    np.testing.assert_allclose(keen.upper - keen.lower, (plain.upper - plain.lower) / 2)
    np.testing.assert_allclose(keen.score, 2 * plain.score)


@pytest.mark.parametrize(("direction", "seen", "ignored"), [("above", SPIKE, DIP), ("below", DIP, SPIKE)])
def test_direction(run, direction, seen, ignored):
    scores = run(direction=direction)
    assert flagged(scores) == [seen]
    assert (scores.score[:, ignored] == 0).all()


@pytest.mark.parametrize(
    ("absolute", "relative", "expected"),
    [(15, 0, [SPIKE, DIP]), (25, 0, []), (0, 0.3, [SPIKE, DIP]), (0, 0.5, []), (15, 0.5, []), (25, 0.3, [])],
)
def test_a_departure_must_exceed_both_minimums(run, absolute, relative, expected):
    scores = run(min_absolute=absolute, min_relative=relative)
    assert flagged(scores) == expected
    assert np.nanmin(scores.upper - scores.expected) >= max(absolute, 45 * relative) - 1e-9


def test_range_limits_prediction_and_band(run):
    scores = run(VALUES.clip(0, 49.5), lowest=0, highest=49.5)
    assert np.nanmax(scores.upper) == 49.5
    assert np.nanmax(scores.expected) <= 49.5
    assert flagged(scores) == [DIP]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"sensitivity": 4},
        {"sensitivity": 4, "direction": "above"},
        {"sensitivity": 4, "direction": "below", "min_absolute": 2},
        {"sensitivity": 4, "lowest": 30, "highest": 70, "min_relative": 0.03},
        {"threshold": Threshold("static")},
        {"threshold": Threshold("rolling")},
    ],
    ids=str,
)
def test_outside_the_band_is_above_one(run, settings):
    scores = run(**settings)
    outside = (scores.lower > VALUES) | (scores.upper < VALUES)
    assert outside.any()
    assert (scores.score[outside] > 1).all()


@pytest.mark.parametrize(("method", "first"), [("static", 0), ("rolling", SPIKE - 40)])
def test_plain_thresholds_use_past_errors_only(run, method, first):
    scores = run(threshold=Threshold(method, sigmas=4))
    errors = abs(VALUES - scores.expected)
    width = np.nanmean(errors[:, first:SPIKE], axis=1) + 4 * np.nanstd(errors[:, first:SPIKE], axis=1)
    np.testing.assert_allclose(scores.score[:, SPIKE], errors[:, SPIKE] / width)


def test_strictness_does_not_change_what_is_learned():
    learned = []
    for settings in Settings(300), Settings(300, sensitivity=3, direction="above", min_absolute=9, lowest=49):
        detector = ModelDetector(Given(50), settings)
        state = fresh_state(detector, len(VALUES))
        detector.run(state, block_of(VALUES))
        learned.append([array.tobytes() for name, array in state.items() if name != "totals"])
    assert learned[0] == learned[1]


def test_scores_begin_with_the_predictions():
    scores = calibrate(VALUES, np.where(np.arange(VALUES.shape[1]) < 1000, np.nan, 50))
    assert np.isnan(scores.score[:, :1000]).all()
    assert (scores.score[:, 1000:SPIKE] <= 1).all()


@pytest.mark.parametrize("hours", [1, 4, 14, 40])
@pytest.mark.parametrize("direction", ["both", "above"])
@pytest.mark.parametrize("step", [60, 300])
def test_min_deviation_does_not_hide_a_drift_that_is_large_in_total(step, direction, hours):
    world, start = World(step, days=11), 8 * DAY + 5 * HOUR
    drift = np.minimum(world.since(start) / HOUR / hours, 1)

    def flags(total, **settings):
        values = 0.5 + 0.02 * world.wave + world.noise(0.002) + total * drift
        return score(values, step, direction=direction, **settings).score > 1

    assert not flags(0.06, min_absolute=0.1)[:, world.t > 2 * DAY].any()
    large = flags(0.4, min_absolute=0.1)
    assert not large[:, (world.t > 2 * DAY) & (drift < 0.2)].any()
    assert large[:, (drift > 0.2) & (drift < 0.45)].any(axis=1).all()
    assert not large[:, world.t > start + (hours + 13) * HOUR].any()


def wave_with_blips(minutes):
    blips = 0.035 * (minutes % 400 > 397) * (minutes < 1440)
    return (
        0.1 * np.sin(2 * np.pi * minutes / 1440) + blips + np.random.default_rng(0).normal(0, 0.001, (8, len(minutes)))
    )


def rotated_logs(minutes):
    written = np.cumsum(1 - 0.7 * np.cos(2 * np.pi * (minutes - 180) / 1440)) / 1440
    downloads = np.cumsum(np.random.default_rng(0).random((100, len(minutes))) < 1 / 500, axis=1)
    return 0.06 * (written - np.maximum.accumulate(written * (minutes % 1440 == 385))) + 0.004 * downloads


@pytest.mark.parametrize("cycle", [wave_with_blips, rotated_logs])
def test_min_deviation_adds_no_alerts_while_the_daily_cycle_is_new(cycle):
    values = 0.5 + cycle(np.arange(7 * 1440))
    plain, bounded = (score(values, 60, direction="above", min_absolute=least).score > 1 for least in (0, 0.05))
    assert not (bounded & ~plain).any()


@pytest.mark.parametrize(("swing", "heard"), [(15, True), (1, False)])
def test_min_deviation_does_not_hide_a_frozen_value_that_would_have_moved_far(swing, heard):
    world = World(days=9)
    values, start = 50 + swing * world.wave + world.noise(0.5), 8 * DAY // 300 + 14 * 12
    values[:, start:] = values[:, start, None]
    scores = score(values, min_absolute=10)
    assert ((scores.kind[:, start : start + 30] == Kind.FLAT).any(axis=1) == heard).all()
