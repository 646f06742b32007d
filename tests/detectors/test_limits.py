import numpy as np
import pytest

from benchmarks.fillings import EXHAUSTIONS, HARMLESS, generate
from benchmarks.running_out import false_alerts, is_in_time, ours
from detectors.settings import DAY, HOUR
from exporter.engine.gauges import snapshot_of
from tests.exporter.frames import feed, frame_of, gauge, in_blocks, noise, open_episodes, pipeline_of

MINUTES = np.arange(3 * 1440)
RIPPLE = (noise(len(MINUTES)) - 50) / 1000
START, FULL = 2000, 2840
DISK = np.interp(MINUTES, [START, FULL], [0.5, 1]) + RIPPLE * (MINUTES < FULL)


def watch(values, blocks=None, **options):
    """The seconds left, and the start of the open episode, at each step."""
    pipeline = pipeline_of(**{"limit": 1, "detectors": [], **options})
    frames = in_blocks(frame_of([({"disk": "a"}, values)]), blocks or len(values))
    outcomes = [outcome for frame in frames for outcome in pipeline.advance(frame)]
    return np.concatenate([(each.seconds_left[0], each.episodes["limit"].start[0]) for each in outcomes], axis=1)


def episodes(starts):
    return len(set(starts) - {0})


@pytest.mark.parametrize("name", EXHAUSTIONS)
def test_exhaustions_are_announced_in_time(name):
    assert sum(is_in_time(ours, *generate(EXHAUSTIONS[name], 7, number)) for number in range(10)) >= 9


@pytest.mark.parametrize("name", HARMLESS)
def test_what_only_looks_like_one_is_not(name):
    assert sum(false_alerts(ours, *generate(HARMLESS[name], 7, number)) for number in range(10)) <= 1


def test_a_ramp_is_one_episode_with_the_true_time_left():
    left, starts = watch(DISK)
    assert np.isnan(left[:START]).all() and episodes(starts) == 1
    announced = np.flatnonzero(starts)
    assert 5 * 60 < FULL - announced[0] < 6.5 * 60 and announced[-1] == MINUTES[-1]
    np.testing.assert_allclose(left[announced], 60 * np.maximum(FULL - announced, 0), rtol=0.1, atol=400)


@pytest.mark.parametrize(("afterwards", "within"), [(0.4, 30), (0.9, 3 * 60)], ids=["cleaned up", "stopped"])
def test_an_episode_ends_with_its_cause(afterwards, within):
    end = int(np.argmax(DISK > 0.9))
    _, starts = watch(np.where(end > MINUTES, DISK, afterwards + RIPPLE))
    assert episodes(starts) == 1 and end < np.flatnonzero(starts)[-1] < end + within


def test_growth_over_days_has_a_time_but_no_episode():
    days = np.arange(10 * 1440) / 1440
    left, starts = watch(0.5 + days / 100 + 0.02 * (days % 1))
    assert not starts.any() and left[-1] == pytest.approx(38 * DAY, rel=0.1)


def test_warn_before():
    assert FULL - np.flatnonzero(watch(DISK, warn_before="1h")[1])[0] == pytest.approx(60, abs=10)


@pytest.mark.parametrize("direction", ["both", "below"])
@pytest.mark.parametrize("limit", [0, 20])
def test_free_space_falls_to_a_floor(direction, limit):
    np.testing.assert_array_equal(watch(limit + 1e3 * (1 - DISK), limit=limit, direction=direction)[1], watch(DISK)[1])


@pytest.mark.parametrize("values", [np.ones(500), np.r_[[0.3] * 250, [0.95] * 250]], ids=["always full", "a jump"])
def test_no_climb_is_no_episode(values):
    assert not watch(values)[1].any()


def test_every_kill_of_a_leaking_container_is_announced():
    life = 400
    _, starts = watch(0.3 + 0.7 * (MINUTES % life) / life + RIPPLE)
    assert starts[life - 60 :: life].all() and not starts[life + 60 :: life].any()


def test_a_rotation_that_fails_is_announced():
    minutes = np.arange(12 * 1440)
    used = 0.3 + 0.55 * np.where(minutes < 10 * 1440, minutes % 1440, minutes - 9 * 1440) / 1440
    _, starts = watch(used[used <= 1])
    assert not starts[3 * 1440 : 10 * 1440].any() and starts[-2 * 60]


def test_a_nightly_job_learns_from_its_earlier_runs():
    pipeline, announced = pipeline_of(limit=1, detectors=[], inherit_by=["job"]), []
    for night, peak in enumerate([0.85] * 5 + [1.0]):
        run = np.r_[np.linspace(0.1, 0.1 + 0.75 * 1.25, 125), [np.nan] * 1315]
        run[run > peak] = np.nan
        outcomes = pipeline.advance(frame_of([({"job": "etl", "pod": str(night)}, run)], first=1440 * night))
        announced.append(any(outcome.episodes["limit"].start.any() for outcome in list(outcomes)))
    assert announced[2:] == [False, False, False, True]
    assert len(pipeline.population.index.rows) == 1


def test_blocks_and_gaps_change_nothing():
    gappy = np.where(MINUTES % 37 == 0, np.nan, DISK)
    np.testing.assert_array_equal(watch(gappy, blocks=11), watch(gappy))
    assert abs(watch(gappy)[1].max() - watch(DISK)[1].max()) < HOUR / 2


@pytest.mark.parametrize("detectors", [[], ["auto"]])
def test_the_gauges_and_the_card(detectors):
    pipeline = pipeline_of(limit=1, detectors=detectors, unit="ratio")
    feed(pipeline, frame_of([({"disk": "a"}, DISK[: FULL - 120]), ({"disk": "b"}, RIPPLE[: FULL - 120])]))
    assert gauge(pipeline, "anomaly_time_to_limit_seconds", "disk") == {"a": pytest.approx(2 * HOUR, rel=0.1)}
    assert gauge(pipeline, "anomaly_value", "disk").keys() == {"a", "b"}
    snapshot = snapshot_of(pipeline)
    ours = {column.gauge for column in snapshot.sheets[0].columns if column.labels.get("detector") == "limit"}
    assert ours == {"anomaly_active", "anomaly_episode_start_timestamp_seconds"} and snapshot.counts["scored"] == 2
    card = next(each["episode"] for each in open_episodes(snapshot) if each["detector"] == "limit")
    assert card.kind == "running out" and card.why.startswith("Heading for its limit of 1, reaching 0.9")
    assert card.evidence in ("As little as 1h50m left.", "As little as 2h left.")


def test_a_limit_is_added_to_what_was_learned_and_saved_with_it():
    first, second, third = in_blocks(frame_of([({"disk": "a"}, DISK[:2700])]), 900)
    pipelines = pipeline_of(), pipeline_of(limit=1), pipeline_of(limit=1)
    feed(pipelines[0], first)
    assert pipelines[1].restore(pipelines[0].export()) and not gauge(
        pipelines[1], "anomaly_time_to_limit_seconds", "disk"
    )
    feed(pipelines[1], second)
    assert pipelines[2].restore(pipelines[1].export())
    feed(pipelines[2], third)
    assert gauge(pipelines[2], "anomaly_time_to_limit_seconds", "disk")["a"] == pytest.approx(140 * 60, rel=0.1)
