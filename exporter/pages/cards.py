"""An episode as both pages show it: a plot, and a sentence on why."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from detectors.contract import Kind, Measure
from detectors.limits.detector import limit_line
from exporter.engine.results import OpenEpisode
from exporter.pages.plot import Plot, time_plot
from exporter.pages.reasons import reason_text
from exporter.pages.wording import figure

_OF_SERIES = {
    "spike": "Rose to",
    "dip": "Fell to",
    "shift_up": "Stayed high, reaching",
    "shift_down": "Stayed low, reaching",
    "noisy": "Varied far more than usual, reaching",
    "flat": "Stopped varying at",
}
_OF_GROUPS = {  # for one responsible member, and for several
    "flat": (
        "A member that normally varies has stopped varying.",
        "{} members that normally vary have stopped varying.",
    ),
    "missing": (
        "A member that reported steadily has gone missing.",
        "{} members that reported steadily have gone missing.",
    ),
    "diverged": ("A member has moved away from the others.", "{} members have moved away from the others."),
    "correlation": ("Members have changed which others they move with.",) * 2,
    "widespread": ("Many members are anomalous together.",) * 2,
}


@dataclass(frozen=True)
class Card:
    episode: OpenEpisode
    end: float  # infinite while it is open
    why: str
    members: Sequence[str]
    plot: Plot | None

    @property
    def evidence(self) -> str:
        text = reason_text(self.episode.reason)
        return text and f"{text[0].upper()}{text[1:]}."

    @property
    def unnamed(self) -> int:
        return max(self.episode.responsible - len(self.members), 0)

    @property
    def kind(self) -> str:
        return self.episode.kind.name.lower().replace("_", " ")


def series_card(episode: OpenEpisode, unit: str, end: float = math.inf) -> Card:
    why = _approach if episode.kind == Kind.RUNNING_OUT else _departure
    return Card(episode, end, why(episode, unit, end), (), _plot(episode, end))


def group_card(episode: OpenEpisode, members: Sequence[str], end: float = math.inf) -> Card:
    one, several = _OF_GROUPS.get(episode.kind.name.lower(), ("The group behaves unusually.",) * 2)
    why = one if episode.responsible <= 1 else several.format(episode.responsible)
    known = np.isfinite(episode.values)
    before = episode.values[known & (episode.times < episode.start)]
    during = episode.values[known & (episode.times >= episode.start) & (episode.times <= end)]
    if len(before) and len(during):
        usual = float(np.median(before))
        was, became = figure(usual, 0.01), figure(during[abs(during - usual).argmax()], 0.01)
        why += f" Entropy stayed at {was} bits." if was == became else f" Entropy went from {was} to {became} bits."
    return Card(episode, end, why, members, _plot(episode, end))


def _plot(episode: OpenEpisode, end: float) -> Plot | None:
    if not np.isfinite(episode.values).any():
        return None
    marked = (episode.times >= episode.start) & (episode.times <= end)
    reference = limit_line(episode.lower, episode.upper) if episode.kind == Kind.RUNNING_OUT else episode.expected
    return time_plot(episode.times, episode.values, reference, episode.lower, episode.upper, marked)


def _approach(episode: OpenEpisode, unit: str, end: float) -> str:
    limits = limit_line(episode.lower, episode.upper)
    rooms = np.where(np.isfinite(episode.upper), limits - episode.values, episode.values - limits)
    rooms[(episode.times < episode.start) | (episode.times > end)] = np.nan
    if np.isnan(rooms).all():
        return "No sample has been scored in the last steps."
    at = int(np.nanargmin(rooms))
    value, limit = (f"{figure(float(line[at]))} {unit}".strip() for line in (episode.values, limits))
    return f"Heading for its limit of {limit}, reaching {value}."


def _departure(episode: OpenEpisode, unit: str, end: float) -> str:
    """From the step that was furthest from its prediction, of those outside the band if there are any."""
    during = (episode.times >= episode.start) & (episode.times <= end)
    errors = np.where(during, abs(episode.values - episode.expected), np.nan)
    if np.isnan(errors).all():
        return "No sample has been scored in the last steps."
    outside = during & ((episode.values < episode.lower) | (episode.values > episode.upper))
    if episode.reason.measure == Measure.DRIFT and not outside.any():
        furthest = (np.nanmax if episode.kind == Kind.SHIFT_UP else np.nanmin)(episode.values[during])
        return f"Drifted to {f'{figure(float(furthest))} {unit}'.strip()}, slowly enough for the prediction to follow."
    at = int(np.nanargmax(np.where(outside, errors, np.nan) if outside.any() else errors))
    lines = [float(line[at]) for line in (episode.values, episode.expected, episode.lower, episode.upper)]
    # A level far from zero needs more digits before its band shows.
    detail = min((gap for gap in (lines[3] - lines[2], float(errors[at])) if gap > 0), default=math.inf) / 10
    value, expected, lower, upper = (figure(n, max(min(detail, abs(n) / 100), abs(n) / 1e12)) for n in lines)
    band = f" (normal: {lower} to {upper})" if outside.any() else ". Each step is in the band, but their run is unusual"
    opening = _OF_SERIES.get(episode.kind.name.lower(), "Was")
    return f"{opening} {f'{value} {unit}'.strip()} where {expected} was expected{band}."
