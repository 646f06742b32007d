"""An episode in words, for the page and the report alike."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from detectors.contract import Kind, Measure, Reason
from detectors.summaries import Point, Summary
from exporter.pages.reasons import reason_text
from exporter.pages.wording import alike, figure

_RISES, _FALLS = (Kind.SPIKE, Kind.SHIFT_UP), (Kind.DIP, Kind.SHIFT_DOWN)
_OPENINGS = {  # above the prediction, and below it
    Kind.SHIFT_UP: ("Stayed high, reaching", "Fell to"),
    Kind.SHIFT_DOWN: ("Rose to", "Stayed low, reaching"),
    Kind.NOISY: ("Varied far more than usual, reaching",) * 2,
    Kind.FLAT: ("Stopped varying, at",) * 2,
}
_OF_GROUPS = {  # for one responsible member, and for several
    Kind.FLAT: (
        "A member that normally varies has stopped varying.",
        "{} members that normally vary have stopped varying.",
    ),
    Kind.MISSING: (
        "A member that reported steadily has gone missing.",
        "{} members that reported steadily have gone missing.",
    ),
    Kind.DIVERGED: ("A member has moved away from the others.", "{} members have moved away from the others."),
    Kind.CORRELATION: ("Members have changed which others they move with.",) * 2,
    Kind.WIDESPREAD: ("Many members are anomalous together.",) * 2,
}


@dataclass(frozen=True)
class Card:
    start: int
    end: int  # the last flagged step
    kind: str
    peak: float
    why: str
    evidence: str = ""
    members: Sequence[str] = ()  # of a group: the most responsible first
    unnamed: int = 0  # further responsible ones


def series_card(summary: Summary, reason: Reason, unit: str) -> Card:
    why = _approach(summary, unit) if summary.kind == Kind.RUNNING_OUT else _departure(summary, reason, unit)
    text = reason_text(reason)
    return Card(*_heading(summary), why, text and f"{text[0].upper()}{text[1:]}.")


def group_card(summary: Summary, members: Sequence[str], responsible: int) -> Card:
    one, several = _OF_GROUPS.get(summary.kind, ("The group behaved unusually.",) * 2)
    why = one if responsible <= 1 else several.format(responsible)
    if math.isfinite(summary.lowest.value + summary.highest.value):
        low, high = (figure(point.value, 0.01) for point in (summary.lowest, summary.highest))
        why += f" Entropy was {low} bits." if low == high else f" Entropy was between {low} and {high} bits."
    return Card(*_heading(summary), why, "", members, max(responsible - len(members), 0))


def _heading(summary: Summary) -> tuple[int, int, str, float]:
    return summary.start, summary.end, summary.kind.name.lower().replace("_", " "), round(summary.peak, 3)


def _amount(number: str, unit: str) -> str:
    return f"{number} {unit}" if unit and unit != "ratio" else number


def _approach(summary: Summary, unit: str) -> str:
    rising = math.isfinite(summary.highest.upper)
    point = summary.highest if rising else summary.lowest
    limit = point.upper if rising else point.lower
    if not math.isfinite(point.value + limit):
        return "Heading for its limit."
    value, edge = (_amount(text, unit) for text in alike([point.value, limit], abs(point.value - limit)))
    if point.value >= limit if rising else point.value <= limit:
        return f"Reached its limit of {edge}."
    return f"Heading for its limit of {edge}, reaching {value}."


def _departure(summary: Summary, reason: Reason, unit: str) -> str:
    point = _furthest(summary)
    if not math.isfinite(point.value + point.expected):
        return "It behaved unusually."
    error, beyond = point.value - point.expected, max(point.value - point.upper, point.lower - point.value)
    if not beyond > 0 and reason.measure == Measure.DRIFT:
        return f"Drifted to {_amount(figure(point.value), unit)}, slowly enough for the prediction to follow."
    value, expected, lower, upper = alike(point, min(abs(error), beyond) if beyond > 0 else abs(error))
    on_its_side = error > 0 if point is summary.highest else error < 0
    openings = _OPENINGS.get(summary.kind, ("Rose to", "Fell to"))
    opening = openings[error < 0] if on_its_side or summary.kind == Kind.FLAT else "Reached"
    told = f"{opening} {_amount(value, unit)} where {expected} was expected"
    if not beyond > 0:
        return f"{told}. That is inside the band, but the run of steps is unusual." if beyond <= 0 else f"{told}."
    if lower == upper or value in (lower, upper):
        return f"{told}."
    band = f"up to {upper}" if lower == "-" else f"{lower} or more" if upper == "-" else f"{lower} to {upper}"
    return f"{told} (normal: {band})."


def _furthest(summary: Summary) -> Point:
    """The end on the episode's own side, unless only the other one left the band."""
    highest, lowest = summary.highest, summary.lowest
    if (highest.value > highest.upper) != (lowest.value < lowest.lower):
        return highest if highest.value > highest.upper else lowest
    rose = summary.kind in _RISES or highest.value - highest.expected >= lowest.expected - lowest.value
    return highest if rose and summary.kind not in _FALLS else lowest
