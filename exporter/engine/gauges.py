"""A signal's gauges after its last step."""

from collections.abc import Iterator

import numpy as np

from detectors.contract import Flags
from detectors.limits.detector import latest_seconds_left
from detectors.settings import MINUTE
from exporter.config.signals import LIMIT
from exporter.engine import silence
from exporter.engine.episode_gauges import episode_columns
from exporter.engine.pipeline import EXCLUDED, SignalPipeline
from exporter.engine.results import Column, Listing, Sheet, Snapshot

_AFTERMATH = 30 * MINUTE  # for which a lean signal goes on exporting a series after its episode


def snapshot_of(pipeline: SignalPipeline) -> Snapshot:
    signal, now = pipeline.signal, pipeline.position
    roster, seen = pipeline.population.index.roster, pipeline.population.presence
    known = (seen["samples"] > 0) & pipeline.variants.rows_with(roster, lambda variant: not variant.off)
    live = known if signal.missing == "zero" else known & (seen["last_seen"] == now)
    shown = live & _near_episodes(pipeline) if signal.lean else live
    columns, missing = list(_outlook(pipeline, live)), {}
    if signal.missing == "report" and (known & ~live).any():
        excused = pipeline.population.table.state().get(EXCLUDED, False)
        seconds = np.where(excused, np.nan, silence.missing_seconds(seen, now, signal.step))
        columns.append(Column("anomaly_missing_seconds", seconds))
        missing = {"missing": known & np.isfinite(seconds)}
    if "value" in signal.export:
        values = pipeline.shown(pipeline.detectors[0])["latest"]["value"]
        columns.append(Column("anomaly_value", np.where(shown, values, np.nan)))

    scored = np.zeros_like(live)
    open_episodes = 0
    for detector in pipeline.detectors:
        last, episodes = pipeline.shown(detector)["latest"], pipeline.shown(detector)["episode"]
        labels = {"detector": detector}
        for name in signal.detector_lines if detector != LIMIT else ():
            columns.append(Column(f"anomaly_{name}", np.where(shown, last[name], np.nan), labels))
        scored |= live & np.isfinite(last["score"])
        if not episodes["start"].any():
            continue
        columns += episode_columns("anomaly", episodes, labels)
        open_episodes += int(np.count_nonzero(episodes["start"]))

    states = {"scored": scored, "learning": live & ~scored, "silent": known & ~live}
    counts = {state: int(np.count_nonzero(rows)) for state, rows in states.items()} | {"refused": pipeline.refused}
    sheet = Sheet(f"signal/{signal.name}", roster, {**signal.labels, "signal": signal.name}, columns)
    listing = Listing(roster, states | missing, {detector: pipeline.shown(detector) for detector in pipeline.detectors})
    return Snapshot(now, [sheet], counts, open_episodes, listing)


def _near_episodes(pipeline: SignalPipeline) -> Flags:
    flagged = np.max([pipeline.shown(name)["episode"]["last_flagged"] for name in pipeline.detectors], axis=0)
    return np.asarray(pipeline.position - flagged <= pipeline.signal.keep_firing_for + _AFTERMATH)


def _outlook(pipeline: SignalPipeline, live: Flags) -> Iterator[Column]:
    table = pipeline.population.table
    for horizon, lines in pipeline.scoring.latest_forecasts(
        table, pipeline.population.index.roster, pipeline.position
    ).items():
        for name, line in zip(pipeline.signal.forecast_lines, lines, strict=False):
            yield Column(f"anomaly_{name}", np.where(live, line, np.nan), {"detector": "auto", "horizon": horizon})
    if LIMIT in pipeline.detectors:
        left = latest_seconds_left(table.state(f"{LIMIT}/"))
        yield Column("anomaly_time_to_limit_seconds", np.where(live, left.round(), np.nan))
