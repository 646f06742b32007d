"""What changed in a period, over all metrics."""

from detectors.settings import DAY
from exporter.errors import InputError
from exporter.investigate.errands import Errand
from exporter.web.parameters import Parameters
from exporter.web.views.desk import Desk, View, pending
lazy from exporter.explain.output import Findings
lazy from exporter.investigate.explaining import explain_period


def show(desk: Desk, parameters: Parameters) -> View:
    """A link alone starts nothing."""
    start, noticed, end = period = _period(desk, parameters)
    idle = {"start": start, "at": noticed, "end": end, "findings": None, "pending": None}
    return begin(desk, parameters) if desk.knows("explain", period) else idle


def begin(desk: Desk, parameters: Parameters) -> View:
    start, noticed, end = period = _period(desk, parameters)
    config = desk.service.fleet.whole
    errand: Errand[Findings] = desk.ask("explain", period, lambda _: explain_period(config, *period), parameters.wait)
    waiting = pending(errand, parameters, range(start, end + 1))
    return {"start": start, "at": noticed, "end": end, "findings": errand.result, "pending": waiting}


def _period(desk: Desk, parameters: Parameters) -> tuple[int, int, int]:
    end = min(parameters.time("end", now := desk.now()), now)
    start = parameters.time("start", end, "20m")
    if not 0 < end - start <= DAY:
        raise InputError("explain takes a period in the past, of up to a day")
    return start, min(max(parameters.time("at", (start + end) // 2), start), end), end
