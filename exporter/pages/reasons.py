"""An episode's evidence as a sentence."""

import math

from detectors.contract import Measure, Reason
from detectors.settings import HOUR, MINUTE
from exporter.config.fields import format_duration
from exporter.pages.wording import figure

# With a multiple, and for a series whose usual size is 0.
_MEASURES = {
    Measure.ERROR: ("{} times the usual error at this hour", "off its prediction, normally met exactly"),
    Measure.DEPARTURE: (
        "{} times as far from its pattern as usual",
        "off its pattern, normally kept exactly",
    ),
    Measure.ROUGHNESS: ("changing {} times as much as usual from step to step", "changing, although normally steady"),
    Measure.DRIFT: ("moved by {} times min_deviation in all", "moved from 0"),
    Measure.THRESHOLD: ("an error of {} times the threshold", "an error where there had been none"),
}


def roughly(seconds: float) -> str:
    unit = next((unit for unit in (HOUR, 10 * MINUTE, MINUTE) if seconds >= 5 * unit), 1)
    return format_duration(max(round(seconds / unit), 1) * unit)


def reason_text(reason: Reason) -> str:
    """Such as "highest in 28 days; 9 times the usual error at this hour". Empty if nothing is known."""
    clauses = []
    if days := abs(reason.record_days):
        clauses.append(f"{'highest' if reason.record_days > 0 else 'lowest'} in {days} day{'s' * (days > 1)}")
    if reason.measure == Measure.FROZEN:
        clauses.append(f"unchanged for {format_duration(int(reason.multiple))}")
    elif reason.measure == Measure.TIME_LEFT:
        clauses.append(f"as little as {roughly(reason.multiple)} left" if reason.multiple else "reached its limit")
    elif reason.measure != Measure.NONE:
        measured, unprecedented = _MEASURES[Measure(reason.measure)]
        finite = math.isfinite(reason.multiple)
        clauses.append(measured.format(figure(reason.multiple, reason.multiple / 10)) if finite else unprecedented)
    return "; ".join(clauses)
