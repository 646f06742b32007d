"""An explanation as a table, as JSON, and as a page."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from exporter.backtest.outputs.folder import Output
from exporter.explain.analysis import Explanation
from exporter.incidents.ranking import Evidence, names_of
from exporter.incidents.wording import grounds
from exporter.pages.plot import Plot, Span, time_plot
from exporter.pages.render import render_file
from exporter.pages.wording import moment, printable

REPORT = Output("report.html", b"<!doctype html>\n<!-- anomaly-exporter explain -->\n")
_IN_A_TABLE, _IN_JSON = 10, 50  # suspects
_SERIES_EACH, _DRAWN_EACH = 10, 4
_NAME_WIDTH = 48


def as_table(found: Explanation) -> str:
    if not (suspects := found.suspects[:_IN_A_TABLE]):
        return f"None of {found.series:,} series moved."
    rows = [["suspect", "score", "since, UTC", "evidence"]]
    for name, suspect in zip(names_of(suspects), suspects, strict=True):
        rows.append([name, f"{suspect.score:.2f}", moment(suspect.onset)[11:], grounds(suspect, suspects)])
    rows = [list(map(printable, row)) for row in rows]
    width = min(max(len(row[0]) for row in rows), _NAME_WIDTH)
    lines = (f"{name:{width}}  {score:>6}  {since:10}  {evidence}" for name, score, since, evidence in rows)
    return "\n".join([*lines, "", f"Of {found.series:,} series around {moment(found.window.noticed)} UTC."])


def as_json(found: Explanation, skipped: Sequence[str]) -> str:
    chosen = found.suspects[:_IN_JSON]
    suspects = [
        {
            "name": name,
            "score": round(suspect.score, 4),
            "onset": suspect.onset,
            "series": [each.series for each in suspect.evidence[:_SERIES_EACH]],
            "evidence": grounds(suspect, chosen),
        }
        for name, suspect in zip(names_of(chosen), chosen, strict=True)
    ]
    return json.dumps({"suspects": suspects, "series": found.series, "skipped": skipped}, indent=2)


@dataclass(frozen=True)
class Drawn:
    series: str
    routine: bool  # much the same happened at this time on earlier days
    plot: Plot


@dataclass(frozen=True)
class Shown:
    name: str
    score: float
    onset: int
    evidence: str
    series: list[Drawn]


@dataclass(frozen=True)
class Findings:
    """For the report, and for the exporter's page."""

    noticed: int
    series: int
    suspects: list[Shown]
    skipped: Sequence[str]


def findings_of(found: Explanation, skipped: Sequence[str]) -> Findings:
    chosen, shown = found.suspects[:_IN_A_TABLE], []
    for name, suspect in zip(names_of(chosen), chosen, strict=True):
        drawn = [_drawn(found, each) for each in suspect.evidence[:_DRAWN_EACH]]
        shown.append(Shown(name, suspect.score, suspect.onset, grounds(suspect, chosen), drawn))
    return Findings(found.window.noticed, found.series, shown, skipped)


def as_page(found: Explanation, skipped: Sequence[str]) -> bytes:
    """Without REPORT's header."""
    return render_file("explain-report.html", findings=findings_of(found, skipped))


def _drawn(found: Explanation, evidence: Evidence) -> Drawn:
    line, times = found.lines[evidence.series], found.window.times
    lines = {"value": line.values, "expected": np.full(len(times), line.usual)}
    plot = time_plot(times, lines, [Span(evidence.onset, int(times[-1]), "episode")], names={"expected": "usual"})
    return Drawn(evidence.series, line.routine > 0.5, plot)
