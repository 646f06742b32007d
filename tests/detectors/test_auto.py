from datetime import date

import numpy as np
import pytest

from detectors.auto.detector import Auto
from detectors.contract import Block, Kind
from detectors.episodes import EpisodeTracker
from detectors.settings import DAY, HOUR, WEEK, Settings
from exporter.config.signals import SignalConfig
from exporter.engine.calendar import Calendar
from tests.detectors.fitted import MONDAY, block_of, clock_of, fresh_state
from tests.detectors.situations import COPIES, FAULT, FAULTS, QUIET, World, score


@pytest.mark.parametrize("situation", QUIET.values(), ids=QUIET)
def test_stays_quiet(situation):
    assert situation.outcome()[1] <= 3


@pytest.mark.parametrize("situation", FAULTS.values(), ids=FAULTS)
def test_flags_the_fault_and_nothing_else(situation):
    caught, false_alerts = situation.outcome()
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


def test_absurd_values_do_no_lasting_harm():
    world = World()
    values = world.cycle() + 25 * world.during(FAULT, 300)
    values[:, 2000], values[:, 2001] = 1e308, -1e308
    flags = score(values).score > 1
    assert flags[:, 2000].all()
    assert flags[:, world.t == FAULT].all()
    assert flags[:, 2010:].sum() < 2 * COPIES


def test_state_fits_its_budget():
    assert sum(record.itemsize for record in Auto(Settings(1)).layout.values()) <= 5200


def _office_alerts(start, lived_by, **calendar):
    """Flagged steps in the last of four weeks, at an office that follows the calendar `lived_by`."""
    world = World(days=28)
    times = start + world.t
    lived, told = (Calendar(SignalConfig(name="a", query="a", **keys)).clock(times) for keys in (lived_by, calendar))
    world.t, world.workday = lived, lived < 5 * DAY
    values, detector = world.office(), Auto(Settings(300))
    scores = detector.run(fresh_state(detector, COPIES), Block(times, told, values, values))
    return (scores.score[:, -WEEK // 300 :] > 1).sum()


@pytest.mark.parametrize(
    ("start", "calendar"),
    [
        (MONDAY + 68 * DAY, {"timezone": "Europe/Berlin"}),
        (MONDAY + 278 * DAY, {"timezone": "Europe/Berlin"}),
        (MONDAY, {"holidays": [date(2024, 1, 24)]}),
    ],
    ids=["spring", "autumn", "holiday"],
)
def test_no_alert_at_a_clock_change_or_holiday(start, calendar):
    nine_weeks_earlier = _office_alerts(start - 9 * WEEK, calendar, **calendar)
    assert _office_alerts(start, calendar, **calendar) <= nine_weeks_earlier < COPIES / 2
    assert _office_alerts(start, calendar) > 5 * COPIES


@pytest.mark.parametrize("horizon", [HOUR, DAY])
@pytest.mark.parametrize(
    "name", ["daily cycle", "gentler weekends", "growth with a daily cycle", "filling disk", "wandering"]
)
def test_forecast_beats_the_same_time_last_week(name, horizon):
    world, detector = World(days=36), Auto(Settings(300))
    values, state = QUIET[name].make(world), fresh_state(detector, COPIES)
    ours, last_week, done = [], [], 0
    for end in range(4 * WEEK // 300, 5 * WEEK // 300, 41):
        detector.run(state, block_of(values[:, done:end], first=done))
        now, target, done = MONDAY + 300 * (end - 1), end - 1 + horizon // 300, end
        ours.append(detector.forecast(state, now, now + horizon, clock_of(now + horizon)) - values[:, target])
        last_week.append(values[:, target - WEEK // 300] - values[:, target])
    assert np.abs(ours).mean() < np.abs(last_week).mean()


def test_forecast_waits_for_learning_keeps_the_range_and_changes_nothing():
    detector = Auto(Settings(300, highest=650))
    state, values = fresh_state(detector, 2), np.tile(np.arange(600.0), (2, 1))
    values[1, :-20] = np.nan
    detector.run(state, block_of(values))
    before, now = {name: array.tobytes() for name, array in state.items()}, MONDAY + 599 * 300
    np.testing.assert_array_equal(detector.forecast(state, now, now + DAY, clock_of(now + DAY)), [650, np.nan])
    assert before == {name: array.tobytes() for name, array in state.items()}
