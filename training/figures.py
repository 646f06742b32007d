"""Holds scores against labelled incidents, and against a machine's own past. docs/accuracy.md defines the figures."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from detectors.contract import Flags, Floats, Ints
from detectors.settings import DAY, HOUR, MINUTE, WEEK

_FALSE_ALERT = 0.11  # its cost in NAB's standard profile, where a missed window costs 1
_MEMORY, _JUDGED_AFTER = 28 * DAY, 14 * DAY
_MATCHED, _FAMILIAR_DAYS, _NEW_BY = 0.9, 3, 10  # a share of the height; days; points of CPU


@dataclass(frozen=True)
class Labels:
    rows: Ints  # the labelled file's timestamps
    windows: Ints  # each a start and an end, in order
    judged_from: int = 0  # where the set says so


@dataclass(frozen=True)
class Scored:
    labels: Labels
    times: Ints  # of the scores
    scores: Floats

    def flagged(self, threshold: float) -> Ints:
        return np.asarray(self.times[(self.scores > threshold) & (self.times <= self.labels.rows.max())])


def count_alerts(flagged_times: Ints) -> int:
    """One that lasts counts again each hour."""
    alerts, quiet_until = 0, 0
    for time in flagged_times:
        if time >= quiet_until:
            alerts, quiet_until = alerts + 1, time + HOUR
    return alerts


def in_time(start: int, end: int, step: int) -> tuple[int, int]:
    """The first and the last moment at which a flag catches an incident."""
    return start - 2 * step, min(start + max(HOUR, 3 * step), end + max(10 * MINUTE, step))


def alert_figures(files: list[Scored], threshold: float = 1) -> tuple[float, float]:
    """F1, and false alerts a series-week."""
    incidents = caught = false = weeks = 0.0
    for file in files:
        rows = np.unique(file.labels.rows)
        step, judged_from = (
            np.median(np.diff(rows)),
            file.labels.judged_from or rows[0] + min((rows[-1] - rows[0]) / 5, WEEK),
        )
        flagged = rows[np.searchsorted(rows, file.flagged(threshold))]
        flagged = unexplained = flagged[flagged >= judged_from]
        for start, end in incidents_in(file.labels.windows):
            earliest, latest = in_time(start, end, step)
            unexplained = unexplained[(unexplained < earliest) | (unexplained > end + max(30 * MINUTE, 2 * step))]
            if start >= judged_from:
                incidents += 1
                caught += np.any((flagged >= earliest) & (flagged <= latest))
        false += count_alerts(unexplained)
        weeks += (rows[-1] - judged_from) / WEEK
    return 2 * caught / (caught + incidents + false), false / weeks


def nab_figures(files: list[Scored]) -> tuple[float, float]:
    """NAB's score at the shipped threshold, and at the best one."""
    windows = sum(len(file.labels.windows) for file in files)
    points = [sum(_nab_points(file, threshold) for file in files) for threshold in (1, *np.geomspace(0.3, 5, 80))]
    return 50 * (points[0] / windows + 1), 50 * (max(points) / windows + 1)


def incidents_in(windows: Ints) -> list[tuple[int, int]]:
    ends = np.maximum.accumulate(windows[:, 1])
    groups = np.split(windows, np.flatnonzero(windows[1:, 0] - ends[:-1] >= HOUR) + 1)
    return [(int(group[0, 0]), int(group[:, 1].max())) for group in groups if len(group)]


def _nab_points(file: Scored, threshold: float) -> float:
    """An alert earns more the earlier it opens in a window, and costs less just after one."""
    rows, flagged = np.maximum.accumulate(file.labels.rows), file.flagged(threshold)
    alerts = np.unique(np.searchsorted(rows, flagged[np.diff(flagged, prepend=-WEEK) > HOUR]))
    alerts = alerts[alerts >= min(int(0.15 * len(rows)), 750)]
    points, costs = 0.0, np.ones(len(alerts))
    for first, last in np.searchsorted(rows, file.labels.windows):
        inside = alerts[(alerts >= first) & (alerts <= last)]
        points += float(_worth((inside[0] - last - 1) / (last - first + 1)) / _worth(-1)) if len(inside) else -1
        later = alerts >= first
        costs[later] = -_worth(np.maximum(alerts[later] - last, 0) / (last - first))
    return float(points - _FALSE_ALERT * costs.sum())


def _worth(position: Floats | float) -> Floats:
    return np.asarray(2 * expit(-5 * position) - 1)


def is_repeat(values: Floats, step: int, start: int) -> bool:
    """Whether the machine spent as long as high as in the hour from `start`, on three of the 28 days before."""
    hour, day = values[start : start + HOUR // step], DAY // step
    level = _MATCHED * np.nanmax(hour, initial=0)
    days = values[max(start - _MEMORY // step, start % day) : start].reshape(-1, day)
    return bool(((days >= level).sum(axis=1) >= (hour >= level).sum()).sum() >= _FAMILIAR_DAYS)


def repeats(values: Floats, step: int) -> Flags:
    return np.array([is_repeat(values, step, start) for start in range(len(values))])


def new_highs(values: Floats, step: int) -> Ints:
    """The steps far above all of the 28 days before, one a day at most."""
    record = pd.Series(values).rolling(_MEMORY // step, min_periods=DAY // step).max().shift(HOUR // step)
    highs = np.flatnonzero(values > record + _NEW_BY)
    return highs[(np.diff(highs, prepend=-DAY) > DAY // step) & (highs >= _JUDGED_AFTER // step)]


def machine_figures(machines: list[tuple[int, Floats, Floats, Floats]]) -> tuple[float, float, float]:
    """Alerts and repeats a series-week, and the share of new highs caught.

    A machine is its step, values, predictions and scores.
    """
    alerts = repeated = weeks = 0.0
    caught = []
    for step, values, expected, scores in machines:
        hour, first = HOUR // step, _JUDGED_AFTER // step
        flagged = np.flatnonzero(scores > 1)
        openings = flagged[(np.diff(flagged, prepend=-DAY) > hour) & (flagged >= first)]
        alerts += len(openings)
        repeated += sum(is_repeat(values, step, start) for start in openings[(values > expected)[openings]])
        weeks += np.isfinite(values[first:]).sum() * step / WEEK
        caught += [(scores[high - hour : high + 3] > 1).any() for high in new_highs(values, step)]
    return alerts / weeks, repeated / weeks, float(np.mean(caught))
