"""A signal's gauges after its last step."""

from dataclasses import replace

import numpy as np

from detectors.contract import Flags, Reason
from exporter.config.fields import whole_seconds
from exporter.engine import recent, silence
from exporter.engine.pipeline import SignalPipeline
from exporter.engine.results import WORST_SHOWN, Column, OpenEpisode, Sheet, Snapshot

_PREDICTIONS = {"score": ["score"], "expected": ["expected"], "bounds": ["lower", "upper"]}


def snapshot_of(pipeline: SignalPipeline) -> Snapshot:
    signal, now = pipeline.signal, pipeline.position
    roster, seen = pipeline.population.index.roster, pipeline.population.presence
    known = seen["samples"] > 0
    live = known if signal.missing == "zero" else known & (seen["last_seen"] == now)
    columns = _forecasts(pipeline, live)
    if signal.missing == "report" and not pipeline.calendar.excluded(np.array([now]))[0]:
        columns.append(Column("anomaly_missing_seconds", silence.missing_seconds(seen, now, signal.step)))
    if "value" in signal.export:
        values = pipeline.shown(pipeline.detectors[0])["recent"]["value"]
        columns.append(Column("anomaly_value", np.where(live, values, np.nan)))

    scored = np.zeros_like(live)
    worst: list[OpenEpisode] = []
    open_episodes = 0
    for detector in pipeline.detectors:
        last, episodes = pipeline.shown(detector)["recent"], pipeline.shown(detector)["episode"]
        labels = {"detector": detector}
        for name in (name for export, names in _PREDICTIONS.items() if export in signal.export for name in names):
            columns.append(Column(f"anomaly_{name}", np.where(live, last[name], np.nan), labels))
        columns += recent.episode_columns("anomaly", episodes, labels)
        scored |= live & np.isfinite(last["score"])
        open_episodes += int(np.count_nonzero(episodes["start"]))
        reasons = pipeline.shown(detector)["reason"]["reason"]
        for row, episode in recent.worst_episodes(last, episodes, now, signal.step, detector, roster.labels).items():
            worst.append(replace(episode, reason=Reason(*reasons[row].item())))

    states = {"scored": scored, "learning": live & ~scored, "silent": known & ~live}
    counts = {state: int(rows.sum()) for state, rows in states.items()} | {"refused": pipeline.refused}
    sheet = Sheet(f"signal/{signal.name}", roster, {**signal.labels, "signal": signal.name}, columns)
    worst.sort(key=lambda episode: -episode.score)
    return Snapshot(now, [sheet], counts, open_episodes, worst[:WORST_SHOWN])


def _forecasts(pipeline: SignalPipeline, live: Flags) -> list[Column]:
    state, now = pipeline.population.table.state("auto/"), pipeline.position
    columns = []
    for horizon in pipeline.signal.forecast:
        time = now + whole_seconds(horizon)
        values = pipeline.scoring.auto.forecast(state, now, time, int(pipeline.calendar.clock(np.array([time]))[0]))
        labels = {"detector": "auto", "horizon": horizon}
        columns.append(Column("anomaly_forecast", np.where(live, values, np.nan), labels))
    return columns
