"""A backtest from beginning to end."""

import sys
from collections.abc import Iterator
from functools import partial

from exporter.backtest import accuracy, forecasts, tuning
from exporter.backtest.console import note, progress
from exporter.backtest.findings import examine
from exporter.backtest.inputs.incidents import Incident, read_incidents
from exporter.backtest.inputs.text import blaming, folded
from exporter.backtest.outputs import tables
from exporter.backtest.outputs.folder import Folder, Output, output_folder
from exporter.backtest.outputs.openmetrics import OPENMETRICS, write_openmetrics
from exporter.backtest.outputs.report import REPORT, write_report
from exporter.backtest.plan import Job, plan
from exporter.backtest.request import Request
from exporter.backtest.results import AnyResult, GroupResult
from exporter.backtest.scoring import score
from exporter.backtest.tally import Tally
from exporter.config.fields import format_duration
from exporter.errors import InputError, RunError
from exporter.pages.wording import counted


def backtest(request: Request) -> None:
    """A bad file does not keep the others from being scored, but fails the run in the end."""
    jobs = plan(request)
    incidents = _incidents(request, jobs)
    outputs = [("the list of episodes", tables.EPISODES), ("the list of incidents", tables.INCIDENTS)]
    outputs += [(job.title, output) for job in jobs for output in _outputs(job)]
    outputs += [("the report", REPORT)] * request.report + [("the gauges", OPENMETRICS)] * request.openmetrics
    inputs = [*request.files, *filter(None, (request.incidents, request.config_file))]
    tally = Tally(incidents)
    failures = 0
    with output_folder(request.output, outputs, inputs) as folder, progress(len(jobs)) as show:
        for number, job in enumerate(jobs):
            try:
                results, raised = score(job, folder, partial(show, job.title, number))
            except InputError as error:
                if len(jobs) == 1:
                    raise
                print(f"error: {error}", file=sys.stderr)
                folder.discard(_outputs(job))
                failures += 1
                tally.left_out.append(str(error))
            else:
                tally.left_out += _without_data(job, results)
                tally.notifications += raised
                tally.findings += [examine(result, request.report, incidents) for result in results]
        if not tally.findings:
            raise InputError("none of the files could be used")
        show("writing the results", len(jobs), 0)
        tally.judge()
        _write(request, folder, tally)
    _summarise(tally)
    print(f"Results are in {request.output / REPORT.name if request.report else request.output}")
    if failures:
        raise InputError(f"{failures} of {len(jobs)} files could not be used")


def _write(request: Request, folder: Folder, tally: Tally) -> None:
    findings = tally.findings
    tables.write_incidents(folder, tally.notifications)
    tables.write_episodes(folder, findings)
    for found in findings:
        if isinstance(found.result, GroupResult):
            tables.write_segments(folder, found.result)
    if request.openmetrics:
        write_openmetrics(folder, [found.result for found in findings])
    if request.report:
        write_report(folder, tally)
    folder.publish()


def _outputs(job: Job) -> Iterator[Output]:
    for name, signal in job.signals.items():
        yield from (tables.series_file(name, signal, judge) for judge in signal.judges)
        yield from [tables.forecast_file(name)] * bool(signal.forecast)
    for name, group in job.groups.items():
        yield from (tables.group_file(name, group), tables.segments_file(name, group))


def _incidents(request: Request, jobs: list[Job]) -> list[Incident]:
    if not request.incidents:
        return []
    sources = {"", *(folded(name) for job in jobs for name in (*job.signals, *job.groups))}
    with blaming(request.incidents):
        incidents = read_incidents(request.incidents, jobs[0].dialect)
    if others := sorted({incident.source for incident in incidents} - sources):
        names = ", ".join(map(repr, others[:3])) + ", ..." * (len(others) > 3)
        note(f"{request.incidents}: left out the incidents of {names}: no file or signal of this run has that name")
    return incidents


def _without_data(job: Job, results: list[AnyResult]) -> Iterator[str]:
    if not results:
        raise RunError(f"{job.title} has no data for {', '.join(job.signals)} in that period")
    if empty := job.signals.keys() - job.optional - {result.source for result in results}:
        note(reason := f"no data in that period for {', '.join(sorted(empty))}")
        yield reason


def _print_table(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    print("", *("  ".join(map(str.rjust, row, widths, strict=True)) for row in rows), "", sep="\n")


def _summarise(tally: Tally) -> None:
    for found in tally.findings:
        result, recording = found.result, found.result.recording
        steps = (recording.end - recording.start) // recording.step + 1
        size = counted(
            len(recording.keys), *("group", "groups") if isinstance(result, GroupResult) else ("series",) * 2
        )
        outcome = counted(len(found.episodes), "episode") if found.weeks else "too few samples for a score"
        period = f"{steps:,} steps of {format_duration(recording.step)}"
        print(f"{result.source}: {size}, {period}, {result.detector}: {outcome}")
    for columns, entries in (
        (forecasts.COLUMNS, tally.forecasts),
        (accuracy.COLUMNS, tally.accuracies),
        (tuning.COLUMNS, tally.advice),
    ):
        if entries:
            _print_table([columns, *(entry.cells() for entry in entries)])
    if tally.incidents and not tally.advice:
        note(f"settings are recommended for a signal or file with {tuning.FEWEST_INCIDENTS} known incidents or more")
    listed = len(tally.incidents)
    if unjudged := listed - len({incident for entry in tally.accuracies for incident in entry.delays}):
        note(f"{unjudged:,} of {listed:,} incidents are not counted: this run has no scores for them")
    print(f"Incidents: {counted(len(tally.notifications), 'notification')}, listed in {tables.INCIDENTS.name}")
