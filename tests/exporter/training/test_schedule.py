"""Trained detectors in a signal's pipeline: when they are fitted, and how a result is swapped in."""

import pickle
from concurrent.futures import Future
from datetime import UTC, datetime

import numpy as np
import pytest
from prometheus_client import CollectorRegistry

from detectors.trained.history import recall
from exporter.config.signals import SignalConfig
from exporter.engine.pipeline import SignalPipeline
from exporter.engine.training import Training
from tests.exporter.frames import MONDAY, feed, frame_of, gauge, in_blocks, noise, pipeline_of, scores_of

A, B = {"pod": "a"}, {"pod": "b"}
QUICK = {
    "sarimax": {"type": "sarimax", "training_steps": 500},
    "cnn": {"type": "cnn", "training_steps": 500, "channels": [4], "epochs": 3},
    "lstm": {"type": "lstm", "training_steps": 500, "batch": 8, "epochs": 8, "hidden": 8},
}
each = pytest.mark.parametrize("name", QUICK)


class HeldTraining(Training):
    """Holds each run until the test lets it finish."""

    def __init__(self):
        super().__init__(CollectorRegistry())
        self.runs = []

    def submit(self, signal, detector, function, timeout):
        self.runs.append((pickle.dumps(function), Future()))
        return self.runs[-1][1]

    def finish(self):
        function, future = self.runs[-1]
        future.set_result(pickle.loads(function)())


def live_pipeline(*detectors, live_from, **options):
    training = HeldTraining()
    signal = SignalConfig.model_validate({"name": "test", "query": "x", "detectors": detectors, **options})
    pipeline = SignalPipeline(signal, training)
    pipeline.scoring.live_from = MONDAY + 60 * live_from
    return pipeline, training


def wave(steps, seed=0):
    return noise(steps, seed) + 10 * np.sin(np.arange(steps) / 20)


def part(values, start, end):
    return frame_of([(A, values[start:end])], start)


def fitted_at(pipeline):
    return [(report.time - MONDAY) // 60 for report in pipeline.scoring.reports]


def restarted(pipeline, **options):
    successor = pipeline_of(**options)
    assert successor.restore({name: np.array(array) for name, array in pipeline.export().items()})
    return successor


@each
def test_fits_come_as_history_doubles_and_then_on_schedule_whatever_the_blocks(name):
    options = {"detectors": [QUICK[name] | {"retrain_every": "7h"}]}
    frame = frame_of([(A, wave(1300)), (B, wave(1300, 1))])
    whole, pieces = pipeline_of(**options), pipeline_of(**options)
    scores = scores_of(whole, [frame], A, name)
    np.testing.assert_allclose(scores_of(pieces, in_blocks(frame, 37), A, name), scores, atol=1e-4)
    assert fitted_at(whole) == fitted_at(pieces) == ([180, 420, 840, 1260] if name == "lstm" else [120, 300, 720, 1140])
    first = fitted_at(whole)[0]
    assert np.isnan(scores[: first + 1]).all()
    assert np.isfinite(scores[first + 1 :]).all()


@each
def test_a_backtest_trains_on_the_past_only(name):
    values = wave(500)
    whole, short = (
        scores_of(pipeline_of(detectors=[QUICK[name]]), [part(values, 0, end)], A, name) for end in (500, 330)
    )
    np.testing.assert_allclose(short, whole[:330], atol=1e-4)


@each
def test_a_warm_up_needs_one_run_and_no_step_waits_for_it(name):
    values = wave(3000)
    values[2950] += 30
    pipeline, training = live_pipeline(QUICK[name], live_from=2800)
    assert np.isnan(scores_of(pipeline, in_blocks(part(values, 0, 2900), 700), A, name)).all()
    assert len(training.runs) == 1
    training.finish()
    scores = scores_of(pipeline, [part(values, 2900, 3000)], A, name)
    assert fitted_at(pipeline) == [2800]
    assert scores[:50].max() < 1 < scores[50]


@each
def test_the_first_scores_know_what_the_whole_warm_up_showed(name):
    """A nightly job, and a shift that was accepted: neither is in the short history that the model is fitted on."""
    values = noise(7200) + 30 * (np.arange(7200) % 1440 == 1000) + 200 * (np.arange(7200) > 2000)
    pipeline, training = live_pipeline(QUICK[name], live_from=6499)
    feed(pipeline, part(values, 0, 6500))
    training.finish()
    assert scores_of(pipeline, [part(values, 6500, 7200)], A, name).max() < 1


@each
def test_a_late_swap_raises_no_alert(name):
    values = np.array([noise(600, seed) + 100 * np.sin(np.arange(600) / 10 + seed) for seed in range(6)])
    frames = list(in_blocks(frame_of([({"pod": str(pod)}, row) for pod, row in enumerate(values)]), 10))
    pipeline, training = live_pipeline(QUICK[name], live_from=239)
    feed(pipeline, *frames[:24])
    training.finish()
    feed(pipeline, *frames[24:56])
    training.finish()
    scores = [outcome.scores[name].score for frame in frames[56:] for outcome in pipeline.advance(frame)]
    assert [report.accepted > 0 for report in pipeline.scoring.reports] == [True, True]
    assert np.max(scores) < 1


@pytest.mark.parametrize(("app", "scored"), [("same", {"a", "new"}), ("other", {"a"})])
def test_a_result_reaches_heirs_but_not_a_row_that_was_reused(app, scored):
    pipeline, training = live_pipeline("auto", QUICK["sarimax"], live_from=399, max_series=2, inherit_by=["app"])
    donor, successor = A | {"app": "same"}, {"pod": "new", "app": app}
    feed(pipeline, frame_of([(donor, noise(400)), (B, noise(400, 1))]), frame_of([(donor, noise(30, 2))], 400))
    feed(pipeline, frame_of([(donor, noise(10, 3)), (successor, noise(10, 4))], 430))
    training.finish()
    (outcome,) = pipeline.advance(frame_of([(donor, noise(5, 5)), (successor, noise(5, 6))], 440))
    predicted = np.flatnonzero(np.isfinite(outcome.scores["sarimax"].expected).all(axis=1))
    assert {outcome.roster.labels(row)["pod"] for row in predicted} == scored


@pytest.mark.parametrize("name", ["sarimax", "cnn"])
def test_more_series_than_one_run_takes_are_all_scored(name):
    pipeline = pipeline_of(detectors=[QUICK[name]])
    pipeline.scoring._trainers[name].detector.model.rows_a_run = 2
    pipeline.scoring.live_from = MONDAY + 60 * 399
    feed(pipeline, frame_of([({"pod": str(pod)}, noise(401, pod)) for pod in range(5)]))
    assert len(gauge(pipeline, "anomaly_score", "pod")) == 5
    assert [report.accepted for report in pipeline.scoring.reports] == ([2, 2, 1] if name == "sarimax" else [1])


def test_failed_runs_are_tried_again_ever_more_slowly():
    pipeline, training = live_pipeline(QUICK["sarimax"], live_from=199)
    tried = []
    for step, frame in enumerate([part(noise(200), 0, 200), *in_blocks(frame_of([(A, noise(20))], 200), 1)]):
        feed(pipeline, frame)
        if not training.runs[-1][1].done():
            training.runs[-1][1].set_exception(OSError())
            tried.append(step)
    assert tried == [0, 1, 3, 7, 15]


def test_excluded_periods_and_incidents_are_not_trained_on():
    values = noise(500)
    values[300:320] += 50
    values[440:480] = values[439]
    period = {key: datetime.fromtimestamp(MONDAY + 60 * step, UTC) for key, step in [("start", 200), ("end", 209)]}
    pipeline = pipeline_of(detectors=[QUICK["sarimax"]], exclude=[period])
    feed(pipeline, frame := part(values, 0, 500))
    (kept,) = recall(pipeline.export()["sarimax/history"], frame.times, 60)
    assert np.isnan(kept[200:210]).all()
    assert np.isnan(kept[300:320]).all()
    assert np.isnan(kept[460:480]).all()
    assert np.isfinite(kept).sum() > 420


@each
def test_an_outage_is_not_followed_and_its_recovery_is_not_flagged(name):
    values = noise(900)
    values[700:800] = 0
    scores = scores_of(pipeline_of(detectors=[QUICK[name]]), [part(values, 0, 900)], A, name)
    assert scores[700:800].min() > 1 > scores[802:].max()


@each
def test_a_shift_that_has_become_normal_is_followed_at_once_and_so_is_its_end(name):
    values = noise(1200)
    values[700:1000] += 200
    scores = scores_of(pipeline_of(detectors=[QUICK[name]], adapt_after="2h"), [part(values, 0, 1200)], A, name)
    assert scores[700:815].min() > 1 > np.nanmax(scores[830:])


@each
@pytest.mark.parametrize("scale", [1e-300, 1e-40, 1e35, 1e300])
def test_values_of_any_magnitude_are_trained_on_and_judged(name, scale):
    values = noise(500)
    values[450] += 30
    scores = scores_of(pipeline_of(detectors=[QUICK[name]]), [part(values * scale, 0, 500)], A, name)
    assert scores[200:450].max() < 1 < scores[450]


@each
def test_a_restart_continues_unchanged(name):
    values, pipeline = wave(500), pipeline_of(detectors=[QUICK[name]])
    feed(pipeline, part(values, 0, 250))
    successor = restarted(pipeline, detectors=[QUICK[name] | {"timeout": "1h"}])
    np.testing.assert_array_equal(
        *(scores_of(each, [part(values, 250, 500)], A, name) for each in (pipeline, successor))
    )
    assert fitted_at(successor) == fitted_at(pipeline)[1:]


@pytest.mark.parametrize(("name", "change"), [("sarimax", {"q": [2]}), ("cnn", {"channels": [3, 5]})])
def test_other_options_are_fitted_at_once_from_the_kept_history(name, change):
    values, pipeline = wave(260), pipeline_of(detectors=[QUICK[name]])
    feed(pipeline, part(values, 0, 250))
    successor = restarted(pipeline, detectors=[QUICK[name] | change])
    scores = scores_of(successor, [part(values, 250, 260)], A, name)
    assert fitted_at(successor) == [250]
    assert np.isnan(scores[0])
    assert (scores[1:] < 1).all()
