"""A detector's last few steps for each row: the last one exactly, for the gauges, and the others for plots."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.contract import Floats, Ints, Kind, Scores
from exporter.engine.results import WORST_SHOWN, Column, OpenEpisode

_STEPS = 36
_LINES = ("value", "expected", "lower", "upper")
RECENT = np.dtype(
    [
        *((name, "f8") for name in (*_LINES, "score")),
        ("since", "i8"),  # the first step in the ring that belongs to this series
        ("origin", "f8"),  # the ring holds offsets from this, because float32 cannot follow a large level
        ("ring", "f4", (_STEPS, len(_LINES))),
    ]
)


def record(recent: NDArray[Any], times: Ints, step: int, values: Floats, scores: Scores, shown_at: int = 0) -> None:
    """Steps long before `shown_at` will have left the ring by then, so only the last of them is kept."""
    kept = 1 if times[-1] < shown_at - 2 * _STEPS * step else _STEPS
    lines = np.stack([matrix[:, -kept:] for matrix in (values, scores.expected, scores.lower, scores.upper)], axis=2)
    for position, name in enumerate(_LINES):
        recent[name] = lines[:, -1, position]
    recent["score"] = scores.score[:, -1]
    if len(fresh := np.flatnonzero(recent["since"] == 0)):
        first = np.fmax.reduce(lines[fresh, :, 0], axis=1)
        recent["origin"][fresh] = first
        recent["since"][fresh] = np.where(np.isnan(first), 0, times[0])
    with np.errstate(over="ignore"):
        recent["ring"][:, times[-kept:] // step % _STEPS] = lines - recent["origin"][:, None, None]


def episode_columns(prefix: str, episodes: NDArray[Any], labels: Mapping[str, str]) -> list[Column]:
    """The gauges `<prefix>_active` and `<prefix>_episode_start_timestamp_seconds`."""
    start = np.where(episodes["start"] > 0, episodes["start"], np.nan)
    columns = [Column(f"{prefix}_active", np.sign(start), labels)]
    for kind in np.unique(episodes["kind"][episodes["start"] > 0]):
        starts = np.where(episodes["kind"] == kind, start, np.nan)
        kind_labels = {**labels, "kind": Kind(kind).name.lower()}
        columns.append(Column(f"{prefix}_episode_start_timestamp_seconds", starts, kind_labels))
    return columns


def worst_episodes(
    recent: NDArray[Any],
    episodes: NDArray[Any],
    now: int,
    step: int,
    detector: str,
    labels: Callable[[int], Mapping[str, str]],
) -> dict[int, OpenEpisode]:
    """By row, the worst first."""
    rows = np.flatnonzero(episodes["start"] > 0)
    worst = {}
    for row in rows[np.argsort(-episodes["peak"][rows])[:WORST_SHOWN]].tolist():
        times = now - step * np.arange(_STEPS)[::-1]
        times = times[times >= recent["since"][row]]
        values, expected, lower, upper = recent["ring"][row, times // step % _STEPS].T + recent["origin"][row]
        episode = episodes[row]
        kind, start, peak = Kind(episode["kind"]), int(episode["start"]), float(episode["peak"])
        worst[row] = OpenEpisode(labels(row), detector, kind, start, peak, times, values, expected, lower, upper)
    return worst
