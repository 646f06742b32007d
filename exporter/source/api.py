"""Requests to the Prometheus HTTP API, with every failure turned into a SourceError."""

import re
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

import msgspec
import numpy as np

from detectors.settings import MINUTE
from exporter.config.access import PrometheusConfig
from exporter.errors import RunError
from exporter.promql import without_native_histograms
from exporter.source.clock import ServerClock
from exporter.source.failures import TOO_LARGE, Reason, SourceError
from exporter.source.replies import Answer, Envelope, FrameBuilder, decode_samples, unreadable
from exporter.transport import Reply, Transport, TransportError

# Thanos and VictoriaMetrics would otherwise send partial answers, and the latter would move or withhold steps.
_WHOLE_ANSWERS = {"partial_response": "false", "deny_partial_response": "1", "nocache": "1", "latency_offset": "1ms"}
_UNKNOWN_PARAMETER = re.compile("|".join([*_WHOLE_ANSWERS, r"unknown (name|(\w+ )?parameter)"]), re.I)
_NO_NATIVE_HISTOGRAMS = re.compile(r"(unknown|unsupported) func\w*( with name)?\W+histogram_count", re.I)
_NO_SUCH_API = (400, 404, 405, 501)
_LONGEST_WITHHELD = 5 * MINUTE
# VictoriaMetrics quotes the query and its parts before it gives the cause.
_QUOTED_QUERY = re.compile(r'(query=|cannot \w+ (?:\w+ )?|in )"(?:[^"\\]|\\.){20,}+"')
_SHARDS = re.compile(rb"modulus: (\d{1,9})\\n\s+target_label: __tmp_hash\b")
_MAX_MESSAGE, _MAX_ERROR_BYTES = 400, 1 << 18
_MAX_LIST_BYTES = 64 << 20


class _Strings(Envelope):
    data: list[str] | None = None


class _Message(msgspec.Struct):
    message: str


class _Failure(msgspec.Struct):
    error: str | _Message  # the clouds' own form


@dataclass
class Quirks:
    """What replies have shown of the server."""

    strict: bool = False  # it refuses parameters that it does not know, as Google's service does
    lists_labels: bool = True  # Azure's does not
    native_histograms: bool = True  # it knows their functions
    victoria_metrics: bool = False
    withheld: float | None = None  # its newest seconds, at steps under a minute


class Api(threading.local):
    """Each thread has its own connection and its own `server_seconds`. They share what they are given."""

    def __init__(
        self, config: PrometheusConfig, clock: ServerClock | None = None, quirks: Quirks | None = None
    ) -> None:
        self.config = config
        self.quirks = quirks or Quirks()
        self.clock = clock or ServerClock()
        self.server_seconds = 0.0  # how long the server has worked for us, in total
        self._transport = Transport(config)

    def close(self) -> None:
        self._transport.close()

    @contextmanager
    def query_range(self, query: str, start: int, end: int, step: int) -> Iterator[Iterable[bytes]]:
        """The reply's body, as it arrives."""
        form = {"start": str(start), "end": str(end), "step": str(step), "timeout": f"{self.config.timeout:g}"}
        with ExitStack() as stack:

            def ask(text: str) -> Reply:
                return stack.enter_context(self._request("POST", "/api/v1/query_range", {"query": text, **form}))

            try:
                reply = ask(query if self.quirks.native_histograms else without_native_histograms(query))
            except SourceError as error:
                if not (self.quirks.native_histograms and _NO_NATIVE_HISTOGRAMS.search(str(error))):
                    raise
                self.quirks.native_histograms = False
                reply = ask(without_native_histograms(query))
            yield reply.chunks()

    def fetch(self, query: str, start: int, end: int, step: int, most: int, most_cells: int = sys.maxsize) -> Answer:
        """A single query's answer, with `most` series at most."""
        times = np.arange(start, end + 1, step)
        with self.query_range(query, start, end, step) as body:
            return FrameBuilder(most).build(decode_samples(body), times, step, (), most_cells)

    def server_time(self) -> float:
        """For a command's first request: a server that cannot be reached fails it at once."""
        try:
            self.fetch("vector(0)", 0, 0, 1, 1)
        except SourceError as error:
            raise RunError(f"cannot read {self.config.display_url}: {error}") from None
        return self.clock.now()

    def measure_withheld(self) -> None:
        """An older VictoriaMetrics knows no `latency_offset`, and repeats an earlier value in place of the newest."""
        if self.quirks.victoria_metrics and self.quirks.withheld is None:
            now = int(self.clock.now()) - 1
            with self.query_range("time()", now - _LONGEST_WITHHELD, now, 1) as body:
                newest = max(batch.values.max(initial=now - _LONGEST_WITHHELD) for batch in decode_samples(body))
            self.quirks.withheld = now - newest + 3 if newest < now else 0

    def label_values(self, label: str, selector: str, start: int, end: int) -> list[str]:
        """Empty, if the server has no way to tell."""
        try:
            return self._label_values(label, selector, start, end) if self.quirks.lists_labels else []
        except SourceError as error:
            if error.status not in _NO_SUCH_API:
                raise
            self.quirks.lists_labels = False
            return []

    def _label_values(self, label: str, selector: str, start: int, end: int) -> list[str]:
        form = ({"match[]": selector} if selector else {}) | {"start": str(start), "end": str(end)}
        with self._request("GET", f"/api/v1/label/{label}/values", form) as reply:
            try:
                values = msgspec.json.decode(_whole(reply, f"the values of the label {label}"), type=_Strings)
            except ValueError as error:
                raise unreadable(error) from None
            values.check()
            return values.data or []

    def sharding_warning(self) -> str:
        """If the server's configuration has the operator's rule that keeps a share of the targets."""
        with suppress(SourceError), self._request("GET", "/api/v1/status/config", {}) as reply:
            shards = max(map(int, _SHARDS.findall(_whole(reply, "the settings"))), default=1)
            if shards > 1:
                advice = "read from a server that sees them all, such as Thanos Query, or run a sidecar beside each"
                return f"this Prometheus is one of {shards} shards, and has only some of the targets; {advice}"
        return ""

    @contextmanager
    def _request(self, method: str, path: str, form: Mapping[str, str]) -> Iterator[Reply]:
        started, answered = time.monotonic(), None
        try:
            for extras in ({},) if self.quirks.strict else (_WHOLE_ANSWERS, {}):
                params, data = ({**form, **extras}, None) if method == "GET" else (None, {**form, **extras})
                with self._transport.request(method, path, params=params, data=data) as reply:
                    answered = time.monotonic()
                    if reply.status != 200:
                        refusal = _refusal(reply)
                        if extras and reply.status == 400 and _UNKNOWN_PARAMETER.search(str(refusal)):
                            continue
                        raise refusal
                    self.quirks.strict = not extras
                    self.quirks.victoria_metrics = "X-Server-Hostname" in reply.headers
                    yield reply
                    self.clock.observe(reply.headers.get("Date", ""), answered)
                    return
        except TransportError as error:
            timed_out = time.monotonic() - started >= self.config.timeout
            raise SourceError("timeout" if timed_out else "connection", str(error)) from None
        except SourceError as error:
            message, half = self._transport.redact(str(error)), _MAX_MESSAGE // 2
            if len(message) > _MAX_MESSAGE:  # the cause is often at the end
                message = f"{message[: half - 1]}…{message[-half:]}"
            raise SourceError(error.reason, message, error.retry_after, error.status) from None
        finally:
            self.server_seconds += (answered or time.monotonic()) - started


def _whole(reply: Reply, what: str) -> bytearray:
    body = bytearray()
    for chunk in reply.chunks():
        body += chunk
        if len(body) > _MAX_LIST_BYTES:
            raise SourceError("too_large", f"{what} take more than 64 MiB")
    return body


def _refusal(reply: Reply) -> SourceError:
    text = reply.excerpt(_MAX_ERROR_BYTES)
    with suppress(ValueError):
        error = msgspec.json.decode(text, type=_Failure).error
        text = error if isinstance(error, str) else error.message
    text = "" if text.lstrip().startswith("<") else " ".join(_QUOTED_QUERY.sub(r'\1"…"', text).split())
    reason: Reason = "server"
    if reply.status in (401, 403):
        reason, text = "denied", f"access denied; check the credentials. {text}"
    elif reply.status == 404:
        text = "no Prometheus API here; check the URL and its path prefix"
    elif reply.status == 429:
        reason = "overloaded"
    elif reply.status == 413 or TOO_LARGE.search(text):
        reason = "too_large"
    elif reply.status in (400, 422):
        reason = "query"
    return SourceError(reason, f"HTTP {reply.status}: {text}".rstrip(": "), reply.retry_after or 0, reply.status)
