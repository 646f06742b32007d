"""Frames and pipelines for tests that need no server."""

import numpy as np

from exporter.config.signals import SignalConfig
from exporter.engine.gauges import snapshot_of
from exporter.engine.pipeline import SignalPipeline
from exporter.engine.results import Status
from exporter.investigate import catalogue
from exporter.series import Frame, key_of
from exporter.web.views.overview import episode_view

MONDAY = 1_704_067_200


def pipeline_of(**options):
    return SignalPipeline(SignalConfig.model_validate({"name": "test", "query": "x", **options}))


def frame_of(series, first=0, step=60):
    """`series` is a list of (labels, values), where NaN is an absent sample; the frame begins at step `first`."""
    values = np.array([values for _, values in series], float)
    times = MONDAY + step * (first + np.arange(values.shape[1]))
    return Frame([key_of(labels) for labels, _ in series], times, values, ~np.isnan(values))


def empty_frame(first, steps=1, step=60):
    times = MONDAY + step * (first + np.arange(steps))
    return Frame([], times, np.empty((0, steps)), np.empty((0, steps), bool))


def in_blocks(frame, steps):
    """The frame as Prometheus would send it in pieces: without the series that have no sample in a piece."""
    for start in range(0, len(frame.times), steps):
        part = slice(start, start + steps)
        rows = np.flatnonzero(frame.present[:, part].any(axis=1))
        keys = [frame.keys[row] for row in rows]
        yield Frame(keys, frame.times[part], frame.values[rows, part], frame.present[rows, part])


def scores_of(pipeline, frames, labels, detector="auto"):
    """One series' score at every step of the frames."""
    scores = []
    for frame in frames:
        for outcome in pipeline.advance(frame):
            rows = np.flatnonzero(outcome.roster.keys == np.array(key_of(labels), object))
            scores.append(outcome.scores[detector].score[rows[0]] if len(rows) else outcome.times * np.nan)
    return np.concatenate(scores)


def feed(pipeline, *frames):
    for frame in frames:
        list(pipeline.advance(frame))


def gauge(pipeline, name, by):
    """The gauge's current samples, by the value of one label."""
    (sheet,) = snapshot_of(pipeline).sheets
    return {
        sheet.roster.labels(row)[by]: column.values[row]
        for column in sheet.columns
        if column.gauge == name
        for row in np.flatnonzero(np.isfinite(column.values))
    }


def open_episodes(snapshot):
    """As the page lists them."""
    status = Status("test", "entropy" in snapshot.listing.shown, "", "", "live", 1, "", snapshot)
    return [episode_view(*each) for each in catalogue.episodes([status], True, 20)]


def noise(steps, seed=0, level=50):
    return np.random.default_rng(seed).normal(level, 1, steps)
