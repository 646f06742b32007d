"""Makes verdicts on incidents and on a series' episodes, and writes them as a list of known incidents."""

import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime

import numpy as np

from detectors.contract import Kind
from detectors.patterns import Pattern
from detectors.summaries import Point, Summary
from exporter.backtest.outputs.cells import text_cell
from exporter.errors import InputError
from exporter.incidents.members import Member
from exporter.incidents.records import Record
from exporter.investigate.timeline import Timeline
from exporter.pages.wording import series_name
from exporter.series import labels_of
from exporter.verdicts import Judged, Verdict, Word


def on_incident(word: Word, incident: Record, now: int) -> Verdict:
    """What was real is the harm. What was normal is all of it, or the next run would alert by its other series."""
    members = [each for each in incident.members if word == "normal" or each.alarming] or incident.members
    series = [Judged(each.signal, labels_of(each.key), _of_member(each, now)) for each in members]
    return Verdict(word, incident.start, incident.end, series, now, incident.id)


def _of_member(member: Member, now: int) -> list[Pattern]:
    if member.nature != "anomaly":
        return []
    seconds, flat = member.last - member.onset + member.step, member.steps > 1 and member.highest == member.lowest
    return [Pattern.of(member.first_expected, member.highest, member.lowest, seconds, flat, now)]


def on_period(
    word: Word,
    signal: str,
    labels: Mapping[str, str],
    timeline: Timeline,
    episodes: Sequence[Summary],
    period: tuple[int, ...],
    now: int,
) -> Verdict:
    """On the episodes that touch the period. Something real may have had none."""
    (start, end), times, lines = period, timeline.times, timeline.lines
    touched = [each for each in episodes if each.start <= end and each.end >= start]
    if touched:
        start, end = touched[0].start, touched[-1].end
    elif word == "normal":
        raise InputError("the series has no episode in that period")
    elif len(steps := lines[(times >= start) & (times <= end) & np.isfinite(lines["value"])]):
        highest, lowest = (Point(*steps[at].item()[:4]) for at in (steps["value"].argmax(), steps["value"].argmin()))
        flagged = times[(times >= start) & (times <= end) & (lines["score"] >= 1)].tolist() or [start, end]
        touched = [Summary(flagged[0], flagged[-1], Kind.NONE, 0, highest, lowest)]
    patterns = [pattern for each in touched if (pattern := _of_episode(each, timeline, now))]
    return Verdict(word, start, end, [Judged(signal, dict(labels), patterns)], now)


def _of_episode(episode: Summary, timeline: Timeline, now: int) -> Pattern | None:
    first = [*timeline.lines["expected"][timeline.times == episode.start].tolist(), episode.highest.expected]
    usual, highest, lowest = next(filter(math.isfinite, first), math.nan), episode.highest.value, episode.lowest.value
    if episode.kind == Kind.RUNNING_OUT or not math.isfinite(usual + highest):
        return None
    flat = episode.kind == Kind.FLAT or (episode.end > episode.start and highest == lowest)
    return Pattern.of(usual, highest, lowest, episode.end - episode.start + timeline.steps.step, flat, now)


def as_csv(verdicts: Iterable[Verdict]) -> bytes:
    """As `backtest --incidents` reads it."""
    rows = [["id", "verdict", "start", "end", "signal", "series"]]
    for verdict in verdicts:
        times = [f"{datetime.fromtimestamp(time, UTC):%FT%TZ}" for time in (verdict.start, verdict.end)]
        rows += [
            [verdict.id, verdict.verdict, *times, each.signal, series_name(each.labels)] for each in verdict.series
        ]
    return b"".join(b",".join(map(text_cell, row)) + b"\n" for row in rows)
