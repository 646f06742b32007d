"""Prometheus as the input of a backtest."""

from collections.abc import Iterator

from exporter.backtest.console import note
from exporter.backtest.inputs.text import blaming
from exporter.backtest.inputs.times import read_time
from exporter.backtest.request import Dialect, Request
from exporter.engine.pipeline import SignalPipeline
from exporter.errors import InputError
from exporter.history import History
from exporter.pages.wording import moment
from exporter.series import Frame
from exporter.source.api import Api


def period(request: Request, dialect: Dialect, api: Api, history: int) -> tuple[int, int]:
    """The first and last second to read. As durations, the end counts back from now and the start from the end."""
    now = int(api.server_time() - api.config.query_offset)
    with blaming("--end"):
        end = min(read_time(request.end or "now", now, dialect), now)
    with blaming("--start"):
        start = read_time(request.start, end, dialect) if request.start else end - history
        if start >= end:
            raise InputError(f"{moment(start)} is not before the end, {moment(end)} UTC")
    return max(start, 1), end


def frames_of(history: History, pipeline: SignalPipeline) -> Iterator[Frame]:
    yield from history.frames(pipeline)
    if history.remark:
        note(f"{pipeline.signal.name}: {history.remark}")
