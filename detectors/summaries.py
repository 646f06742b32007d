"""The figures by which an episode is told: its span, its peak score, and its highest and lowest flagged step."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from detectors.compiled import compiled
from detectors.contract import Floats, Ints, Kind, Kinds
from detectors.episodes import Episodes


class Point(NamedTuple):
    value: float
    expected: float
    lower: float
    upper: float


LINES = (*Point._fields, "score")
LATEST = np.dtype([(name, "f8") for name in LINES])  # a series' last step
# Its latest episode, which stays when it has closed. The kind is NONE while flags wait for `for`.
SUMMARY = np.dtype(
    [
        *((name, "f8", (len(Point._fields),)) for name in ("highest", "lowest")),
        *((name, "i8") for name in ("start", "end")),
        ("peak", "f4"),
        ("kind", "i1"),
        ("running", "?"),
    ],
    align=True,
)


class Summary(NamedTuple):
    start: int
    end: int  # the last flagged step
    kind: Kind
    peak: float
    highest: Point
    lowest: Point

    @classmethod
    def of(cls, record: np.void) -> Self:
        highest, lowest = (Point(*record[name].tolist()) for name in ("highest", "lowest"))
        start, end = int(record["start"]), int(record["end"])
        return cls(start, end, Kind(record["kind"]), float(record["peak"]), highest, lowest)


def follow(latest: NDArray[Any], summaries: NDArray[Any], times: Ints, episodes: Episodes, lines: list[Floats]) -> None:
    """The lines are those of LINES."""
    for name, line in zip(LINES, lines, strict=True):
        latest[name] = line[:, -1]
    _follow(summaries, times, episodes.start, episodes.kind, *map(np.ascontiguousarray, lines))


def summary_of(times: Ints, kind: Kind, lines: list[Floats]) -> Summary:
    """Of one episode's steps, from its first on."""
    summaries, shape = np.zeros(1, SUMMARY), (1, len(times))
    episodes = Episodes(np.full(shape, times[0]), np.full(shape, kind, np.int8))
    follow(np.zeros(1, LATEST), summaries, times, episodes, [line[None] for line in lines])
    return Summary.of(summaries[0])


@compiled
def _follow(
    rows: NDArray[Any],
    times: Ints,
    starts: Ints,
    kinds: Kinds,
    values: Floats,
    expected: Floats,
    lower: Floats,
    upper: Floats,
    scores: Floats,
) -> None:
    for row in range(len(scores)):
        kept = rows[row]
        for column in range(len(times)):
            score, start, value = scores[row, column], starts[row, column], values[row, column]
            if not score > 1:
                if score <= 1 and kept.running:
                    kept.running = False
                continue
            new = start != kept.start if start else kept.kind != 0 or not kept.running
            if new:
                kept.start, kept.peak = start or times[column], 0
            kept.end, kept.kind, kept.running = times[column], kinds[row, column], True
            kept.peak = max(kept.peak, score)
            for point, further in (kept.highest, value > kept.highest[0]), (kept.lowest, value < kept.lowest[0]):
                if new or further:
                    point[0], point[1] = value, expected[row, column]
                    point[2], point[3] = lower[row, column], upper[row, column]
