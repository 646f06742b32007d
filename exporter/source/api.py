"""Requests to the Prometheus HTTP API, with every failure turned into a SourceError."""

import re
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress

import msgspec

from exporter.config.access import PrometheusConfig
from exporter.source.clock import ServerClock
from exporter.source.failures import Reason, SourceError
from exporter.source.replies import Envelope, unreadable
from exporter.transport import Reply, Transport, TransportError

# Thanos and VictoriaMetrics would otherwise send partial answers, and the latter would move the steps.
_WHOLE_ANSWERS = {"partial_response": "false", "deny_partial_response": "1", "nocache": "1"}
_TOO_LARGE = re.compile(r"too many (samples|points)|maximum resolution|exceed|cannot select more|timed? ?out", re.I)
_MAX_MESSAGE = 400
_MAX_LIST_BYTES = 64 << 20


class _Strings(Envelope):
    data: list[str] | None = None


class Api(threading.local):
    """Each thread has its own connection and its own `server_seconds`. They share a clock if they are given one."""

    def __init__(self, config: PrometheusConfig, clock: ServerClock | None = None) -> None:
        self.config = config
        self.clock = clock or ServerClock()
        self.server_seconds = 0.0  # how long the server has worked for us, in total
        self._transport = Transport(config)

    def close(self) -> None:
        self._transport.close()

    @contextmanager
    def query_range(self, query: str, start: int, end: int, step: int) -> Iterator[Iterable[bytes]]:
        """The reply's body, as it arrives."""
        timeout = f"{self.config.timeout:g}"
        form = {"query": query, "start": str(start), "end": str(end), "step": str(step), "timeout": timeout}
        with self._request("POST", "/api/v1/query_range", form) as reply:
            yield reply.chunks()

    def label_values(self, label: str, selector: str, start: int, end: int) -> list[str]:
        form = {"match[]": selector, "start": str(start), "end": str(end)}
        with self._request("GET", f"/api/v1/label/{label}/values", form) as reply:
            body = bytearray()
            for chunk in reply.chunks():
                body += chunk
                if len(body) > _MAX_LIST_BYTES:
                    raise SourceError("too_large", f"the values of the label {label} take more than 64 MiB")
            try:
                values = msgspec.json.decode(body, type=_Strings)
            except ValueError as error:
                raise unreadable(error) from None
            values.check()
            return values.data or []

    @contextmanager
    def _request(self, method: str, path: str, form: Mapping[str, str]) -> Iterator[Reply]:
        form = {**form, **_WHOLE_ANSWERS}
        params, data = (form, None) if method == "GET" else (None, form)
        started, answered = time.monotonic(), None
        try:
            with self._transport.request(method, path, params=params, data=data) as reply:
                answered = time.monotonic()
                if reply.status != 200:
                    raise _refusal(reply)
                yield reply
                self.clock.observe(reply.headers.get("Date", ""), answered)
        except TransportError as error:
            timed_out = time.monotonic() - started >= self.config.timeout
            raise SourceError("timeout" if timed_out else "connection", str(error)) from None
        except SourceError as error:
            message = self._transport.redact(str(error))[:_MAX_MESSAGE]
            raise SourceError(error.reason, message, error.retry_after) from None
        finally:
            self.server_seconds += (answered or time.monotonic()) - started


def _refusal(reply: Reply) -> SourceError:
    text = reply.excerpt()
    with suppress(ValueError):
        text = msgspec.json.decode(text, type=Envelope).error
    text = "" if text.lstrip().startswith("<") else " ".join(text.split())
    reason: Reason = "server"
    if reply.status in (401, 403):
        reason, text = "denied", f"access denied; check the credentials. {text}"
    elif reply.status == 404:
        text = "no Prometheus API here; check the URL and its path prefix"
    elif reply.status == 429:
        reason = "overloaded"
    elif reply.status == 413 or _TOO_LARGE.search(text):
        reason = "too_large"
    elif reply.status in (400, 422):
        reason = "query"
    return SourceError(reason, f"HTTP {reply.status}: {text}".rstrip(": "), reply.retry_after or 0)
