from datetime import date

import numpy as np
import pytest
from scipy.signal import lfilter

from detectors.contract import Block, Kind
from detectors.detector import Auto
from detectors.episodes import EpisodeTracker
from detectors.settings import DAY, HOUR, WEEK, Settings
from exporter.config.signals import SignalConfig
from exporter.engine.calendar import Calendar
from tests.detectors.fitted import MONDAY, fresh_state
from tests.detectors.situations import outcome, score
from training.situations import FAULTS, QUIET
from training.world import COPIES, FAULT, World


@pytest.mark.parametrize("situation", QUIET.values(), ids=QUIET)
def test_stays_quiet(situation):
    assert outcome(situation)[1] <= 3


@pytest.mark.parametrize("situation", FAULTS.values(), ids=FAULTS)
def test_flags_the_fault_and_nothing_else(situation):
    caught, false_alerts = outcome(situation)
    assert caught >= COPIES - 1
    assert false_alerts <= 3


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        ("spike", Kind.SPIKE),
        ("dip", Kind.DIP),
        ("saturation", Kind.SHIFT_UP),
        ("leak", Kind.SHIFT_UP),
        ("outage", Kind.SHIFT_DOWN),
        ("flapping", Kind.NOISY),
        ("frozen", Kind.FLAT),
    ],
)
def test_the_episode_says_why(fault, kind):
    world, tracker = World(), EpisodeTracker(Settings(300))
    scores = score(FAULTS[fault].make(world))
    episodes = tracker.run(fresh_state(tracker, COPIES), MONDAY + world.t, scores.score, scores.kind)
    kinds = episodes.kind[:, world.during(FAULT, FAULTS[fault].length)]
    assert np.bincount(kinds[kinds > 0]).argmax() == kind


@pytest.mark.parametrize("hours", [1, 12])
def test_a_shift_is_held_back_until_adapt_after(hours):
    world = World()
    values = world.cycle() + 30 * (world.t >= FAULT)
    scores = score(values, adapt_after=hours * HOUR)
    held, after = world.during(FAULT, hours * HOUR), world.t > FAULT + hours * HOUR
    assert (scores.score[:, held] > 1).all()
    assert abs(scores.trusted - (values - 30))[:, held].max() < 6
    assert not (scores.score[:, after] > 1).any()
    assert (scores.trusted == values)[:, after].all()


def test_the_recovery_from_a_moderate_shift_is_no_second_anomaly():
    world = World(step=60)
    during = world.during(FAULT, 2 * HOUR)
    flagged = score(world.cycle() + 9 * during, step=60).score > 1
    assert flagged[:, during].mean() > 0.8
    assert not flagged[:, world.during(FAULT + 2 * HOUR + 120, 3 * HOUR)].any()


def test_a_burst_whose_first_step_was_followed_ends_with_its_cause():
    """On a first day the usual value lags far behind, so the way back must not lead there alone."""
    world = World(step=60, days=1)
    burst = np.convolve(world.during(22 * HOUR, 10 * 60), np.ones(5) / 5)[: len(world.t)]
    load = 60 - 50 * np.clip((world.t - 17 * HOUR) / (4 * HOUR), 0, 1)
    values = load * (1 + world.noise(0.06, 0.9)) + np.linspace(45, 90, COPIES)[:, None] * burst
    flagged = score(values, step=60).score > 1
    assert flagged[:, burst > 0].any(axis=1).all()
    assert not flagged[:, world.t > 22 * HOUR + 20 * 60].any()


def test_late_starts_on_one_weekday_do_not_excuse_a_job_that_did_not_run():
    world = World(days=25)
    late = world.during(3 * DAY, DAY, WEEK)
    job = world.job(6 * HOUR + 300 * late, 20 * 60, DAY) * (world.t < 24 * DAY)
    assert (score(10 + world.noise() + job).score[:, world.during(24 * DAY + 6 * HOUR, 1500)] > 1).any(axis=1).all()


def test_the_band_is_tight_and_does_not_lag():
    world = World()
    values, week = world.cycle(), world.t >= 2 * WEEK
    scores = score(values)
    assert np.median((scores.upper - scores.lower)[:, week]) < 14
    errors = (values - scores.expected)[:, week]
    assert errors.std() < 1.15
    assert abs(errors[:, np.gradient(world.wave)[week] > 0].mean()) < 0.1


def test_an_incident_leaves_no_mark_on_later_days():
    world = World()
    values = world.cycle()
    plain, marked = score(values), score(values + 40 * world.during(FAULT, 3 * HOUR))
    assert abs(plain.expected - marked.expected)[:, world.t > FAULT + 4 * HOUR].max() < 1


def test_a_series_that_starts_late_learns_the_same():
    values = World(days=3).cycle()
    late = np.hstack([np.full((COPIES, WEEK // 300), np.nan), values])
    np.testing.assert_array_equal(score(late).score[:, WEEK // 300 :], score(values).score)


@pytest.mark.parametrize("step", [60, 300])
@pytest.mark.parametrize(
    ("draw", "shape"), [("normal", (50, 1)), ("lognormal", (0, 0.3)), ("poisson", (5,)), ("poisson", (30,))]
)
def test_no_first_values_leave_a_new_series_flagged(step, draw, shape):
    flags = score(getattr(np.random.default_rng(0), draw)(*shape, (1500, 300)) * 1.0, step).score > 1
    assert flags.sum(axis=1).max() <= 5
    assert flags.any(axis=1).mean() < 0.02


@pytest.mark.parametrize("chance", [0.003, 0.01, 0.05])
def test_a_new_count_of_rare_errors_is_neither_low_nor_frozen_at_zero(chance):
    values = np.random.default_rng(0).poisson(chance, (500, 800)) * 1.0
    assert ((score(values, 60).score > 1) & (values == 0)).any(axis=1).mean() < 0.02


def test_absurd_values_do_no_lasting_harm():
    world = World()
    values = world.cycle() + 25 * world.during(FAULT, 300)
    values[:, 2000], values[:, 2001] = 1e308, -1e308
    flags = score(values).score > 1
    assert flags[:, 2000].all()
    assert flags[:, world.t == FAULT].all()
    assert flags[:, 2010:].sum() < 2 * COPIES


@pytest.mark.parametrize("scale", [2.0**power for power in (-1000, -130, -90, 105, 1000)])
def test_values_of_any_magnitude_score_alike(scale):
    world = World(days=5)
    values = world.cycle() + 25 * world.during(4 * DAY, HOUR)
    plain, scaled = score(values), score(values * scale)
    np.testing.assert_allclose(scaled.score, plain.score, 0.05, 0.05)
    np.testing.assert_allclose(scaled.expected / scale, plain.expected, 1e-3)


def test_a_series_that_leaves_the_range_for_good_is_flagged_and_then_watched_as_before():
    world = World()
    values = (world.cycle() + 40 * world.during(FAULT, 300)) * np.where(world.t >= WEEK, 1e60, 1)
    flags = score(values).score > 1
    assert flags[:, world.during(WEEK, 5 * HOUR)].all()
    assert flags[:, world.t == FAULT].all()
    assert flags[:, world.t > 2 * WEEK].sum() < 2 * COPIES


@pytest.mark.parametrize("step", [10, 60, 300])
@pytest.mark.parametrize("size", [12, 30, 1000])
@pytest.mark.parametrize("window", [1, 5])
def test_flags_end_with_their_cause(step, size, window):
    """With a window, the burst comes and goes as a rate shows it."""
    world = World(step, days=8000 * step / DAY)
    start, steps = 7800, 28
    values = world.cycle() + size * world.during(start * step, steps * step)
    flags = score(lfilter(np.ones(window) / window, 1, values - 50), step).score > 1
    assert flags[:, start : start + window + 2].any(axis=1).all()
    assert not flags[:, start + steps + window :].any()


def test_the_band_is_narrower_than_seven_sigma_on_white_noise():
    scores = score(World().noise())
    assert np.median((scores.upper - scores.lower)[:, -2000:]) / 2 < 6.5


def test_state_fits_its_budget():
    assert sum(record.itemsize for record in Auto(Settings(1)).layout.values()) <= 5200


def _office_alerts(start, lived_by, **calendar):
    """Flagged steps in the last of four weeks, at an office that follows the calendar `lived_by`."""
    world = World(days=28)
    times = start + world.t
    lived, told = (Calendar(SignalConfig(name="a", query="a", **keys)).clock(times) for keys in (lived_by, calendar))
    world.t, world.workday = lived, lived < 5 * DAY
    values, detector = world.office(), Auto(SignalConfig(name="a", query="a", step="5m", **calendar).settings)
    scores = detector.run(fresh_state(detector, COPIES), Block(times, told, values, values))
    return (scores.score[:, -WEEK // 300 :] > 1).sum()


@pytest.mark.parametrize(
    ("start", "calendar"),
    [
        (MONDAY + 68 * DAY, {"timezone": "Europe/Berlin"}),
        (MONDAY + 278 * DAY, {"timezone": "Europe/Berlin"}),
        (MONDAY + 47 * DAY, {"timezone": "America/New_York"}),
        (MONDAY + 285 * DAY, {"timezone": "America/Los_Angeles"}),
        (MONDAY + 74 * DAY, {"timezone": "Australia/Sydney"}),
        (MONDAY, {"holidays": [date(2024, 1, 24)]}),
    ],
    ids=["spring", "autumn", "spring in New York", "autumn in Los Angeles", "autumn in Sydney", "holiday"],
)
def test_no_alert_at_a_clock_change_or_holiday(start, calendar):
    nine_weeks_earlier = _office_alerts(start - 9 * WEEK, calendar, **calendar)
    assert _office_alerts(start, calendar, **calendar) <= nine_weeks_earlier < COPIES / 2
    untold = _office_alerts(start, calendar)
    assert untold > 5 * COPIES if "holidays" in calendar else untold < COPIES / 2
