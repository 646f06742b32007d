"""The gauges as the exporter would have shown them, in the form from which promtool makes blocks."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.contract import Floats, Ints, Kind
from detectors.summaries import LINES
from exporter.backtest.outputs.cells import number_cells
from exporter.backtest.outputs.folder import Folder, Output
from exporter.backtest.results import AnyResult, GroupResult, SignalResult
from exporter.config.signals import LIMIT
from exporter.engine.results import Sheet
from exporter.names import GAUGES, signal_info
from exporter.output.labels import Labeller
from exporter.output.text import header
from exporter.pages.wording import series_name
from exporter.series import Roster

OPENMETRICS = Output("history.om", header("anomaly_signal_info", "The signals that were backtested."))
_OF_EPISODES = ["active", "episode_start_timestamp_seconds"]
_SAMPLES_A_PIECE = 8192


def write_openmetrics(folder: Folder, results: list[AnyResult]) -> None:
    """The format wants each gauge in one piece, so the recordings are read once for each."""
    signals = [result for result in results if isinstance(result, SignalResult)]
    groups = [result for result in results if isinstance(result, GroupResult)]
    for result in filter(_is_first, signals):
        signal, recording = result.signal, result.recording
        times = np.arange(recording.start, recording.end + 1, recording.step)
        labels = signal.labels | signal_info(signal.name, signal.unit, signal.query)
        folder.append(OPENMETRICS, _samples("anomaly_signal_info", labels, times, np.ones(len(times))))
    for line in [*LINES, *_OF_EPISODES]:
        exporting = [result for result in signals if _exports(result, line)]
        folder.append(OPENMETRICS, _gauge(f"anomaly_{line}", line, exporting))
    for line in ["entropy", "score", *_OF_EPISODES]:
        folder.append(OPENMETRICS, _gauge(f"anomaly_group_{line}", line, groups))
    if groups:
        folder.append(OPENMETRICS, [header("anomaly_group_contribution", GAUGES["anomaly_group_contribution"])])
        folder.append(OPENMETRICS, (piece for result in groups for piece in _contributions(result)))
    folder.append(OPENMETRICS, [b"# EOF\n"])


def _is_first(result: SignalResult) -> bool:
    return result.detector == result.signal.judges[0]


def _exports(result: SignalResult, line: str) -> bool:
    if line == "value":
        return _is_first(result) and line in result.signal.export
    return line in _OF_EPISODES or (line in result.signal.detector_lines and result.detector != LIMIT)


def _gauge(gauge: str, line: str, results: Sequence[AnyResult]) -> Iterator[bytes]:
    if results:
        yield header(gauge, GAUGES[gauge])
    for result in results:
        if isinstance(result, GroupResult):
            labeller, own = _labeller(result.recording.keys, _group_labels(result), frozenset({"state"})), {}
        else:
            labeller = _labeller(result.recording.keys, {**result.signal.labels, "signal": result.signal.name})
            own = {} if line == "value" else {"detector": result.detector}
        for tracks in result.recording:
            for number, steps in zip(tracks.numbers, tracks.steps, strict=True):
                for labels, values in _lines(steps, line):
                    yield from _samples(gauge, labeller.labels(number) | own | labels, tracks.times, values)


def _lines(steps: NDArray[Any], line: str) -> Iterator[tuple[dict[str, str], Floats]]:
    open_ = steps["start"] > 0
    if line == "active":
        yield {}, np.where(open_, 1, np.nan)
    elif line == "episode_start_timestamp_seconds":
        for kind in np.unique(steps["kind"][open_]):
            yield {"kind": Kind(kind).name.lower()}, np.where(open_ & (steps["kind"] == kind), steps["start"], np.nan)
    elif line in ("expected", "lower", "upper"):
        yield {}, np.where(np.isnan(steps["value"]), np.nan, steps[line])
    else:
        yield {}, steps["value" if line == "entropy" else line]


def _contributions(result: GroupResult) -> Iterator[bytes]:
    for signal in result.group.signals:
        shares = defaultdict(list)
        for blames in result.blames.values():
            for blame in blames:
                if blame.signal == signal:
                    shares[blame.key].append((blame.time, blame.share))
        labeller = _labeller(
            list(shares), {**_group_labels(result), "signal": result.signals[signal].name}, by=result.group.by
        )
        for number, points in enumerate(shares.values()):
            times, values = map(np.array, zip(*points, strict=True))
            yield from _samples("anomaly_group_contribution", labeller.labels(number), times, values)


def _group_labels(result: GroupResult) -> dict[str, str]:
    return {**result.group.labels, "group": result.group.name}


def _labeller(
    keys: list[bytes],
    labels: Mapping[str, str],
    reserved: frozenset[str] = frozenset(),
    by: tuple[str, ...] | None = None,
) -> Labeller:
    labeller = Labeller(utf8=False)
    labeller.update(Sheet("", Roster.of(keys), labels, [], reserved, by))
    return labeller


def _samples(gauge: str, labels: Mapping[str, str], times: Ints, values: Floats) -> Iterator[bytes]:
    series = series_name({"__name__": gauge, **{name: value for name, value in labels.items() if value}}).encode()
    shown = np.flatnonzero(np.isfinite(values))
    for first in range(0, len(shown), _SAMPLES_A_PIECE):
        part = shown[first : first + _SAMPLES_A_PIECE]
        samples = b"\n".join(number_cells([values[part], times[part]])).replace(b",", b" ")
        yield series + b" " + samples.replace(b"\n", b"\n" + series + b" ") + b"\n"
