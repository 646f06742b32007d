import numpy as np
import pytest

from detectors.forecasts.blend import WEIGHTS
from detectors.scoring.weights import FORECAST_WEIGHTS_FILE, shipped_weights
from detectors.settings import DAY, HOUR, MINUTE, WEEK
from tests.exporter.frames import feed, frame_of, gauge, in_blocks, noise, pipeline_of
from training.situations import QUIET
from training.world import World

HORIZONS = {"1h": HOUR, "4h": 4 * HOUR, "1d": DAY}


def frame(values, step=300):
    return frame_of([({"row": str(row)}, line) for row, line in enumerate(np.atleast_2d(values))], step=step)


def forecasts(values, horizon, step=300, blocks=None, **options):
    """The forecast, and its lower and upper bound."""
    pipeline, whole = pipeline_of(step=f"{step}s", forecast=[horizon], **options), frame(values, step)
    outcomes = (outcome for part in in_blocks(whole, blocks or len(whole.times)) for outcome in pipeline.advance(part))
    return np.concatenate([outcome.forecasts[horizon] for outcome in outcomes], axis=-1)


def office(opens, closes, noise):
    return lambda w: (20 + 50 * (w.workday & w.during(opens, closes - opens, DAY))) * (1 + w.noise(noise))


NAMES = ["daily cycle", "gentler weekends", "growth with a daily cycle", "filling disk", "wandering"]
SERIES = {name: QUIET[name].make for name in NAMES} | {
    "sharp office hours": office(9 * HOUR, 17 * HOUR, 0.04),
    "sharp office hours, off the quarter": office(8 * HOUR + 40 * MINUTE, 17 * HOUR + 20 * MINUTE, 0.04),
    "sharp office hours, with little noise": office(8 * HOUR + 20 * MINUTE, 18 * HOUR + 5 * MINUTE, 0.015),
}


@pytest.mark.parametrize("horizon", ["1h", "1d"])
@pytest.mark.parametrize("name", SERIES)
def test_it_beats_last_weeks_value_and_the_interval_holds_nine_in_ten(name, horizon):
    values, ahead, week = SERIES[name](World(days=28)), HORIZONS[horizon] // 300, WEEK // 300
    made = np.arange(2 * week, values.shape[1] - ahead)
    (forecast, lower, upper), outcomes = forecasts(values, horizon)[..., made], values[:, made + ahead]
    assert abs(forecast - outcomes).mean() < abs(values[:, made + ahead - week] - outcomes).mean()
    assert 0.85 < ((lower <= outcomes) & (outcomes <= upper)).mean() < 0.95


@pytest.mark.parametrize("step", [60, 300])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("logs", [0, 0.06])
def test_it_follows_a_ramp_that_began_recently(step, sign, logs):
    world = World(step, days=15)
    values = 0.55 + logs * (world.t % DAY / DAY) + world.noise(0.001) + sign * 0.03 * world.since(14 * DAY) / HOUR
    made = (14 * DAY + np.arange(5, 19) * HOUR) // step
    errors = forecasts(values, "4h", step)[0][:, made] - values[:, made + 4 * HOUR // step]
    assert abs(errors).max() < 0.25 * 4 * 0.03


def test_a_jump_is_not_continued_as_a_ramp():
    world = World(days=15)
    values = world.cycle() + 40 * (world.t > 14 * DAY)
    assert np.nanmax(forecasts(values, "4h")[0]) < values.max() + 5


def test_a_holiday_is_forecast_as_a_sunday():
    world = World(days=24)
    forecast = forecasts(world.office(), "1d", holidays=["2024-01-24"])[0]
    assert (forecast[:, (22 * DAY + 12 * HOUR) // 300] < 35).all()
    assert (forecast[:, (21 * DAY + 12 * HOUR) // 300] > 60).all()


def test_it_sees_only_the_past_in_blocks_of_any_size():
    values = World(days=3).cycle()[:2]
    values[0, 300:400] = np.nan
    whole = forecasts(values, "1h")
    np.testing.assert_array_equal(forecasts(values[:, :700], "1h", blocks=7), whole[..., :700])


@pytest.mark.parametrize(("unit", "offset"), [(1e200, 0), (1e-200, 0), (1, 1e12)])
def test_any_unit_and_level(unit, offset):
    values = World(days=5).cycle()
    plain, scaled = forecasts(values, "1h"), (forecasts(values * unit + offset, "1h") - offset) / unit
    assert abs(scaled - plain)[..., 600:].mean() < 0.2  # of a noise of 1


def test_an_absurd_value_leaves_no_trace_after_a_day():
    values = World(days=12).cycle()
    spoiled = np.where(np.arange(values.shape[1]) == 8 * 288, 1e15, values)
    (forecast, lower, upper), plain = (forecasts(each, "1h")[..., 9 * 288 + 50 :] for each in (spoiled, values))
    assert abs(forecast - plain[0]).max() < 5 and (upper - lower).max() < 15


def test_a_constant_is_forecast_exactly():
    np.testing.assert_allclose(forecasts(np.full(500, 7.0), "1h")[..., 100:], 7)


def test_it_waits_for_learning_keeps_the_range_and_changes_no_score():
    values = np.tile(np.arange(600.0), (2, 1))
    values[1, :-20] = np.nan
    with_it, without = (pipeline_of(step="5m", range=[0, 650], forecast=horizons) for horizons in (["1d"], []))
    (one,), (other,) = with_it.advance(frame(values)), without.advance(frame(values))
    assert gauge(with_it, "anomaly_forecast", "row") == gauge(with_it, "anomaly_forecast_upper", "row") == {"0": 650}
    np.testing.assert_array_equal(one.baseline.score, other.baseline.score)
    assert not [name for name in without.export() if "forecast" in name]


def test_a_new_horizon_needs_no_history():
    world = World(days=9)
    past, present = in_blocks(frame(world.cycle()), len(world.t) - 1)
    before, after = pipeline_of(step="5m"), pipeline_of(step="5m", forecast=["6h"])
    feed(before, past)
    assert after.restore(before.export()) and not gauge(after, "anomaly_forecast", "row")
    feed(after, present)
    assert list(gauge(after, "anomaly_forecast", "row").values()) == pytest.approx([42.5] * 10, abs=3)


def test_forecasts_go_on_through_an_excluded_period():
    pipeline = pipeline_of(forecast=["1h"], exclude=[{"start": "2024-01-01T03:00:00Z", "end": "2024-01-02T00:00:00Z"}])
    feed(pipeline, frame(np.r_[noise(180), np.zeros(100)], 60))
    assert gauge(pipeline, "anomaly_forecast", "row")["0"] == pytest.approx(50, abs=2)


def test_the_shipped_weights_fit_the_network():
    assert shipped_weights(FORECAST_WEIGHTS_FILE).dtype == WEIGHTS
