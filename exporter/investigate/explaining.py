"""`explain` for a period that was selected on a plot. It runs in a process of its own, at the lowest priority."""

from contextlib import closing
from functools import partial

from detectors.settings import MINUTE
from exporter.config.access import PrometheusConfig
from exporter.config.incidents import IncidentsConfig
from exporter.config.root import Config
from exporter.engine.training.worker import Worker, WorkerError
from exporter.errors import InputError, RunError
from exporter.explain.analysis import explain
from exporter.explain.from_prometheus import PrometheusSource
from exporter.explain.output import Findings, findings_of
from exporter.source.api import Api

_TIMEOUT = 15 * MINUTE
_MOST_STEPS = 40  # in the period; `explain` looks for the onset within 45 steps
_SHORT_STEP = 15


def explain_period(config: Config, start: int, noticed: int, end: int) -> Findings:
    step = (
        _SHORT_STEP if end - start <= _MOST_STEPS * _SHORT_STEP else -((start - end) // (_MOST_STEPS * MINUTE)) * MINUTE
    )
    try:
        with closing(Worker()) as worker:
            found = worker.call(partial(_explain, config.prometheus, config.incidents, noticed, end, step), _TIMEOUT)
    except WorkerError as error:
        raise RunError(f"explain gave no result ({error.reason}); the command can narrow it with --match") from error
    if isinstance(found, Findings):
        return found
    raise RunError(found)


def _explain(
    prometheus: PrometheusConfig, incidents: IncidentsConfig, noticed: int, end: int, step: int
) -> Findings | str:
    try:
        source = PrometheusSource(Api(prometheus), incidents, "", (noticed, end), step, lambda title, done: None)
        return findings_of(explain(source, None), source.skipped)
    except (InputError, RunError) as error:
        return str(error)
