import tracemalloc

import numpy as np
import pytest

from exporter.engine.gauges import snapshot_of
from exporter.series import Frame
from tests.exporter.frames import (
    MONDAY,
    empty_frame,
    feed,
    frame_of,
    gauge,
    in_blocks,
    noise,
    open_episodes,
    pipeline_of,
    scores_of,
)

A, B, C = {"host": "a"}, {"host": "b"}, {"host": "c"}


def living(values, start, end):
    return np.where((start <= np.arange(len(values))) & (np.arange(len(values)) < end), values, np.nan)


def pod(name, app="shop"):
    return {"namespace": "prod", "app": app, "pod": name}


@pytest.mark.parametrize("options", [{}, {"inherit_by": ["app"]}, {"missing": "zero"}, {"timezone": "Asia/Kathmandu"}])
def test_scores_do_not_depend_on_how_steps_are_grouped(options):
    frame = frame_of([(pod("old"), living(noise(700), 0, 420)), (pod("new"), living(noise(700, 1), 403, 700))])
    whole = scores_of(pipeline_of(**options), [frame], pod("new"))
    assert np.isfinite(whole[-100:]).all()
    for steps in (1, 37):
        np.testing.assert_array_equal(scores_of(pipeline_of(**options), in_blocks(frame, steps), pod("new")), whole)


@pytest.mark.parametrize("options", [{}, {"inherit_by": ["app"]}, {"missing": "ignore", "limit": 100, "step": "5m"}])
@pytest.mark.parametrize("seed", range(3))
def test_nor_do_they_for_series_that_leave_and_return(options, seed):
    rng, step = np.random.default_rng(seed), 300 if "step" in options else 60
    # Each lives and pauses in turn, for up to four hours of minutes.
    pauses = (np.repeat(np.arange(40) % 2, rng.integers(1, 240, 40))[:1200] for _ in range(4))
    series = [(pod(f"p{n}"), np.where(pause, np.nan, noise(1200, n))) for n, pause in enumerate(pauses)]
    frame = frame_of(series, step=step)
    for labels, _ in series[:2]:
        whole = scores_of(pipeline_of(**options), [frame], labels)
        assert np.isfinite(whole).any()
        for steps in (1, 37):
            np.testing.assert_array_equal(scores_of(pipeline_of(**options), in_blocks(frame, steps), labels), whole)


def test_a_restored_pipeline_continues_with_the_same_scores():
    first, second = in_blocks(frame_of([(A, noise(800)), (B, noise(800, 1))]), 400)
    original, restored = pipeline_of(), pipeline_of()
    feed(original, first)
    assert restored.restore({name: array.copy() for name, array in original.export().items()})
    assert gauge(restored, "anomaly_score", "host") == gauge(original, "anomaly_score", "host") != {}
    np.testing.assert_array_equal(scores_of(restored, [second], B), scores_of(original, [second], B))


def test_another_threshold_keeps_the_predictions():
    first, second = in_blocks(frame_of([(A, noise(800))]), 400)
    original, changed = pipeline_of(), pipeline_of(threshold="rolling")
    feed(original, first)
    assert changed.restore({name: array.copy() for name, array in original.export().items()})
    feed(original, second)
    feed(changed, second)
    assert gauge(changed, "anomaly_expected", "host") == gauge(original, "anomaly_expected", "host")
    assert gauge(original, "anomaly_upper", "host") != gauge(changed, "anomaly_upper", "host") != {}


def test_a_lean_signal_exports_a_series_only_around_its_episodes():
    values = noise(700)
    values[600] += 40
    pipeline, shown = pipeline_of(lean=True), []
    for frame in in_blocks(frame_of([(A, values), (B, noise(700, 1))]), 1):
        feed(pipeline, frame)
        shown.append(
            {host for name in ("score", "value", "upper") for host in gauge(pipeline, f"anomaly_{name}", "host")}
        )
        assert set(gauge(pipeline, "anomaly_active", "host")) <= shown[-1]
    assert shown == [set()] * 600 + [{"a"}] * 41 + [set()] * 59
    assert snapshot_of(pipeline).counts["scored"] == 2


def test_a_learning_series_has_a_value_and_no_score():
    pipeline = pipeline_of()
    feed(pipeline, frame_of([(A, noise(300)), (B, living(noise(300), 295, 300))]))
    assert set(gauge(pipeline, "anomaly_score", "host")) == {"a"}
    assert set(gauge(pipeline, "anomaly_value", "host")) == {"a", "b"}
    assert snapshot_of(pipeline).counts == {"scored": 1, "learning": 1, "silent": 0, "refused": 0}


def test_an_episode_shows_its_start_kind_and_size():
    values = noise(600, level=5e8)
    values[-1] += 40
    pipeline = pipeline_of()
    feed(pipeline, frame_of([(A, values), (B, noise(600))]))
    assert gauge(pipeline, "anomaly_active", "host") == {"a": 1}
    assert gauge(pipeline, "anomaly_episode_start_timestamp_seconds", "host") == {"a": MONDAY + 599 * 60}
    (shown,) = open_episodes(snapshot_of(pipeline))
    assert (shown["labels"], shown["episode"].kind) == (A, "spike")
    assert shown["episode"].why.startswith(f"Rose to {values[-1]:,.0f} where 500,000,000 was expected")


def test_export_and_forecast_choose_the_gauges():
    pipeline = pipeline_of(export=["score"], forecast=["1h"], missing="ignore")
    feed(pipeline, frame_of([(A, noise(600))]))
    assert gauge(pipeline, "anomaly_forecast", "host")["a"] == pytest.approx(50, abs=2)
    assert gauge(pipeline, "anomaly_score", "host")
    assert not any(gauge(pipeline, f"anomaly_{name}", "host") for name in ("value", "expected", "lower", "upper"))


def test_an_excluded_period_is_neither_flagged_nor_learned():
    period = {"start": "2024-01-01T08:00:00Z", "end": "2024-01-01T09:00:00Z"}
    calm, wild = noise(900), noise(900)
    wild[480:541] = 1e6
    scores = [scores_of(pipeline_of(exclude=[period]), [frame_of([(A, values)])], A) for values in (calm, wild)]
    assert np.isnan(scores[1][480:541]).all()
    assert np.isfinite(scores[1][541:]).all()
    np.testing.assert_array_equal(*scores)


class TestMissing:
    def silent(self, steps, **options):
        pipeline = pipeline_of(**options)
        feed(pipeline, frame_of([(A, noise(200 + steps)), (B, living(noise(200 + steps), 0, 200))]))
        return gauge(pipeline, "anomaly_missing_seconds", "host")

    @pytest.mark.parametrize(("steps", "expected"), [(1, {}), (2, {"b": 120}), (60, {"b": 3600}), (61, {})])
    def test_a_steady_series_is_reported_for_an_hour(self, steps, expected):
        assert self.silent(steps) == expected

    def test_ignore_reports_nothing(self):
        assert self.silent(5, missing="ignore") == {}

    def test_nan_is_not_silence(self):
        frame = frame_of([(A, noise(210)), (B, living(noise(210), 0, 200))])
        pipeline = pipeline_of()
        feed(pipeline, Frame(frame.keys, frame.times, frame.values, np.ones_like(frame.present)))
        assert gauge(pipeline, "anomaly_missing_seconds", "host") == {}
        assert set(gauge(pipeline, "anomaly_score", "host")) == {"a"}

    def test_a_sporadic_series_is_not_reported(self):
        sporadic = np.where(np.arange(310) % 20 < 5, 1, np.nan)
        pipeline = pipeline_of()
        feed(pipeline, frame_of([(A, noise(310)), (B, sporadic)]))
        assert gauge(pipeline, "anomaly_missing_seconds", "host") == {}

    def test_a_whole_signal_that_vanishes_and_returns_unevenly_is_not_reported(self):
        pipeline = pipeline_of()
        feed(pipeline, frame_of([(A, noise(200)), (B, noise(200))]), empty_frame(200, 10))
        assert gauge(pipeline, "anomaly_missing_seconds", "host") == {}
        assert snapshot_of(pipeline).counts["silent"] == 2
        feed(pipeline, frame_of([(A, noise(2))], 210))
        assert gauge(pipeline, "anomaly_missing_seconds", "host") == {}
        feed(pipeline, frame_of([(A, noise(8))], 212))
        assert gauge(pipeline, "anomaly_missing_seconds", "host") == {"b": 20 * 60}

    def test_zero_flags_the_first_errors_of_a_series_that_never_existed(self):
        pipeline = pipeline_of(missing="zero")
        feed(pipeline, empty_frame(0, 600), frame_of([(A, [5])], 600))
        assert gauge(pipeline, "anomaly_score", "host")["a"] > 1
        feed(pipeline, empty_frame(601, 30))
        assert gauge(pipeline, "anomaly_value", "host") == {"a": 0}

    @pytest.mark.parametrize("options", [{}, {"inherit_by": ["app"]}])
    def test_a_replaced_pod_is_not_missing_but_a_lost_one_is(self, options):
        pipeline = pipeline_of(**options)
        series = [
            (pod("shop-7d4b9c8f6d-x2x4z"), living(noise(220), 0, 200)),
            (pod("shop-5f6d7c9b8-q8w7r"), living(noise(220), 198, 220)),
            (pod("cart-7d4b9c8f6d-bbbbb", "cart"), living(noise(220), 0, 200)),
            (pod("cart-7d4b9c8f6d-ccccc", "cart"), noise(220)),
        ]
        feed(pipeline, frame_of(series))
        assert set(gauge(pipeline, "anomaly_missing_seconds", "pod")) == {"cart-7d4b9c8f6d-bbbbb"}

    def test_a_new_pod_of_another_workload_replaces_nothing(self):
        pipeline = pipeline_of()
        series = [
            (pod("shop-backend-x7k2p"), living(noise(220), 0, 200)),
            (pod("shop-frontend-b9z4q"), noise(220)),
            (pod("shop-frontend-q8w2z"), living(noise(220), 198, 220)),
        ]
        feed(pipeline, frame_of(series))
        assert set(gauge(pipeline, "anomaly_missing_seconds", "pod")) == {"shop-backend-x7k2p"}


class TestInheritance:
    def scores_of_newcomer(self, values, app="shop", **options):
        series = [
            (pod("other", "cart"), noise(900, 1, level=500)),
            (pod("old"), living(noise(900), 0, 800)),
            (pod("new", app), np.r_[np.full(800, np.nan), values]),
        ]
        return scores_of(pipeline_of(inherit_by=["app"], **options), [frame_of(series)], pod("new", app))[800:]

    @pytest.mark.parametrize(("direction", "fault"), [("both", 90), ("above", 90), ("below", 10)])
    def test_a_new_pod_is_scored_after_its_grace(self, direction, fault):
        values = noise(100, 2)
        values[:5], values[20] = 200, fault
        scores = self.scores_of_newcomer(values, direction=direction)
        assert np.isnan(scores[:5]).all()
        assert (scores[5:20] <= 1).all()
        assert scores[20] > 1

    def test_a_new_workload_inherits_nothing(self):
        assert np.isnan(self.scores_of_newcomer(noise(100, 2), app="search")[:10]).all()

    def test_a_month_of_daily_replacement_leaves_memory_flat_and_nothing_missing(self):
        pipeline, pods, day = pipeline_of(step="5m", inherit_by=["app"]), 24, 288
        rng, memory, missing, unscored = np.random.default_rng(0), [], 0, 0
        tracemalloc.start()
        for first in range(0, 30 * day, 12):
            # Each pod is replaced at its own hour.
            names = [pod(f"{index}-{(first + 12 * index) // day}", f"app{index % 3}") for index in range(pods)]
            feed(pipeline, frame_of([(labels, rng.normal(50, 1, 12)) for labels in names], first, step=300))
            counts = snapshot_of(pipeline).counts
            missing += len(gauge(pipeline, "anomaly_missing_seconds", "pod"))
            unscored += counts["learning"] if first > day else 0
            if first in (10 * day, 29 * day):
                memory.append((tracemalloc.get_traced_memory()[0], pipeline.population.table.size))
        tracemalloc.stop()
        assert (missing, unscored) == (0, 0)
        assert memory[1][1] == memory[0][1] <= 2.2 * pods
        assert memory[1][0] - memory[0][0] < 100_000


class TestMaxSeries:
    def test_new_series_are_refused_and_counted(self):
        pipeline = pipeline_of(max_series=2)
        feed(pipeline, frame_of([(B, noise(5)), (C, noise(5))]), frame_of([(A, [1]), (B, [1]), (C, [1])], 5))
        assert set(gauge(pipeline, "anomaly_value", "host")) == {"b", "c"}
        assert snapshot_of(pipeline).counts["refused"] == 1

    def test_a_silent_series_gives_way_and_leaves_nothing_behind(self):
        pipeline, fresh = pipeline_of(max_series=2), pipeline_of()
        feed(pipeline, frame_of([(A, noise(300)), (B, living(noise(300, level=9e3), 0, 290))]))
        later = frame_of([(A, noise(300)), (C, noise(300, 3))], 300)
        np.testing.assert_array_equal(scores_of(pipeline, [later], C), scores_of(fresh, [later], C))

    def test_series_that_are_live_now_keep_their_rows_while_history_brings_dead_ones(self):
        pipeline = pipeline_of(max_series=2)
        pipeline.reserve(frame_of([(A, [1]), (B, [1])], 1000))
        feed(pipeline, *in_blocks(frame_of([(C, noise(1000)), (A, living(noise(1000), 500, 1000))]), 100))
        assert set(gauge(pipeline, "anomaly_score", "host")) == {"a"}

    def test_a_lower_limit_applies_to_saved_state(self):
        original, restored = pipeline_of(), pipeline_of(max_series=1)
        feed(original, frame_of([(A, living(noise(300), 0, 290)), (B, noise(300))]))
        assert restored.restore(original.export())
        assert snapshot_of(restored).counts == {"scored": 1, "learning": 0, "silent": 0, "refused": 0}


def test_a_machine_that_is_off_for_a_weekend_keeps_what_it_learned():
    pipeline = pipeline_of(step="5m")
    feed(pipeline, frame_of([(A, noise(5 * 288))], step=300), empty_frame(5 * 288, 2 * 288, step=300))
    assert np.isfinite(scores_of(pipeline, [frame_of([(A, noise(3))], 7 * 288, step=300)], A)).all()
