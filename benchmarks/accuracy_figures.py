"""Holds scores against labelled incidents. docs/accuracy.md defines the figures."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from benchmarks.fleets import count_alerts
from detectors.contract import Floats, Ints
from detectors.settings import HOUR, MINUTE, WEEK

_FALSE_ALERT = 0.11  # its cost in NAB's standard profile, where a missed window costs 1


@dataclass(frozen=True)
class Scored:
    rows: Ints  # the labelled file's timestamps
    windows: Ints  # each a start and an end, in order
    times: Ints  # of the scores
    scores: Floats

    def flagged(self, threshold: float) -> Ints:
        return self.times[(self.scores > threshold) & (self.times <= self.rows.max())]


def alert_figures(files: list[Scored]) -> tuple[float, float]:
    """F1, and false alerts a series-week."""
    incidents = caught = false = weeks = 0.0
    for file in files:
        rows = np.unique(file.rows)
        step, judged_from = np.median(np.diff(rows)), rows[0] + min((rows[-1] - rows[0]) / 5, WEEK)
        flagged = rows[np.searchsorted(rows, file.flagged(1))]
        flagged = unexplained = flagged[flagged >= judged_from]
        for start, end in _incidents(file.windows):
            earliest = start - 2 * step
            latest = min(start + max(HOUR, 3 * step), end + max(10 * MINUTE, step))
            unexplained = unexplained[(unexplained < earliest) | (unexplained > end + max(30 * MINUTE, 2 * step))]
            if start >= judged_from:
                incidents += 1
                caught += np.any((flagged >= earliest) & (flagged <= latest))
        false += count_alerts(unexplained)
        weeks += (rows[-1] - judged_from) / WEEK
    return 2 * caught / (caught + incidents + false), false / weeks


def nab_figures(files: list[Scored]) -> tuple[float, float]:
    """NAB's score at the shipped threshold, and at the best one."""
    windows = sum(len(file.windows) for file in files)
    points = [sum(_nab_points(file, threshold) for file in files) for threshold in (1, *np.geomspace(0.3, 5, 80))]
    return 50 * (points[0] / windows + 1), 50 * (max(points) / windows + 1)


def _incidents(windows: Ints) -> list[tuple[int, int]]:
    ends = np.maximum.accumulate(windows[:, 1])
    groups = np.split(windows, np.flatnonzero(windows[1:, 0] - ends[:-1] >= HOUR) + 1)
    return [(group[0, 0], group[:, 1].max()) for group in groups if len(group)]


def _nab_points(file: Scored, threshold: float) -> float:
    """An alert earns more the earlier it opens in a window, and costs less just after one."""
    rows, flagged = np.maximum.accumulate(file.rows), file.flagged(threshold)
    alerts = np.unique(np.searchsorted(rows, flagged[np.diff(flagged, prepend=-WEEK) > HOUR]))
    alerts = alerts[alerts >= min(int(0.15 * len(rows)), 750)]
    points, costs = 0.0, np.ones(len(alerts))
    for first, last in np.searchsorted(rows, file.windows):
        inside = alerts[(alerts >= first) & (alerts <= last)]
        points += _worth((inside[0] - last - 1) / (last - first + 1)) / _worth(-1) if len(inside) else -1
        later = alerts >= first
        costs[later] = -_worth(np.maximum(alerts[later] - last, 0) / (last - first))
    return float(points - _FALSE_ALERT * costs.sum())


def _worth(position: Floats | float) -> Floats:
    return np.asarray(2 * expit(-5 * position) - 1)
