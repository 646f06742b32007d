"""A bounded queue of write requests, delivered in order."""

import logging
import random
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

from prometheus_client import Counter, Gauge
from prometheus_client.metrics_core import Metric

from exporter.config.access import RemoteWriteConfig
from exporter.transport import Transport, TransportError

log = logging.getLogger(__name__)

MIN_BACKOFF_SECONDS = 0.1
MAX_BACKOFF_SECONDS = 5
_QUIET_SECONDS = 900
_PREFIX = "anomaly_exporter_remote_write"
_HEADERS = {
    "Content-Encoding": "snappy",
    "Content-Type": "application/x-protobuf",
    "X-Prometheus-Remote-Write-Version": "0.1.0",
}


@dataclass(frozen=True)
class Batch:
    body: bytes
    samples: int


@dataclass(frozen=True)
class _Failure:
    cause: str
    detail: str = ""  # the receiver's words, which may differ each time
    retry_after: float | None = None  # None if the request must not be repeated


class Sender:
    def __init__(self, config: RemoteWriteConfig) -> None:
        self._config = config
        self._queue: deque[Batch] = deque()
        self._bytes = 0
        self._changed = threading.Condition()
        self._closing = False
        self._abandoned = threading.Event()
        self._logged: dict[str, float] = {}  # when each recent problem last occurred
        self._thread = threading.Thread(target=self._run, name="remote write sender", daemon=True)
        self._sent = Counter(f"{_PREFIX}_sent_samples", "Samples that the receiver accepted.", registry=None)
        self._dropped = Counter(f"{_PREFIX}_dropped_samples", "Samples given up.", ["reason"], registry=None)
        self._overflowed, self._rejected = self._dropped.labels("queue_full"), self._dropped.labels("rejected")
        self._retries = Counter(f"{_PREFIX}_retries", "Requests that failed and were repeated.", registry=None)
        self._queued = Gauge(f"{_PREFIX}_queue_bytes", "Compressed requests that wait to be sent.", registry=None)
        self._queued.set_function(lambda: self._bytes)
        self._success = Gauge(
            f"{_PREFIX}_last_success_timestamp_seconds", "When the receiver last accepted a request.", registry=None
        )

    def collect(self) -> Iterator[Metric]:
        for metric in (self._sent, self._dropped, self._retries, self._queued, self._success):
            yield from metric.collect()

    def start(self) -> None:
        self._thread.start()

    def put(self, batch: Batch) -> None:
        """Never waits: when the queue is full the oldest samples go, as alerts need the newest."""
        with self._changed:
            self._queue.append(batch)
            self._bytes += len(batch.body)
            while self._bytes > self._config.max_queue_bytes and len(self._queue) > 1:
                self._overflowed.inc(self._pop().samples)
                self._complain("the queue is full, so the oldest samples are dropped")
            self._changed.notify()

    def stop(self, seconds: float) -> None:
        """Sends what it can in the given time."""
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._thread.join(seconds)
        self._abandoned.set()
        if self._thread.is_alive():
            self._complain("stopping with samples unsent")

    def _pop(self) -> Batch:
        batch = self._queue.popleft()
        self._bytes -= len(batch.body)
        return batch

    def _run(self) -> None:
        with closing(Transport(self._config)) as transport:
            while not self._abandoned.is_set():
                with self._changed:
                    self._changed.wait_for(lambda: self._queue or self._closing)
                    if not self._queue:
                        return
                    batch = self._pop()
                self._deliver(transport, batch)

    def _deliver(self, transport: Transport, batch: Batch) -> None:
        backoff = MIN_BACKOFF_SECONDS
        while failure := _post(transport, batch.body):
            self._complain(failure.cause, failure.detail)
            if failure.retry_after is None:
                self._rejected.inc(batch.samples)
                return
            if self._abandoned.wait(max(failure.retry_after, backoff * random.uniform(0.5, 1))):
                return
            self._retries.inc()
            backoff = min(2 * backoff, MAX_BACKOFF_SECONDS)
        self._sent.inc(batch.samples)
        self._success.set_to_current_time()

    def _complain(self, cause: str, detail: str = "") -> None:
        """Logs a problem once, and again only when it returns after a quiet time."""
        with self._changed:
            now = time.monotonic()
            self._logged = {known: last for known, last in self._logged.items() if now - last < _QUIET_SECONDS}
            is_new = cause not in self._logged
            self._logged[cause] = now
        if is_new:
            log.warning("remote write to %s: %s", self._config.display_url, f"{cause}: {detail}" if detail else cause)


def _post(transport: Transport, body: bytes) -> _Failure | None:
    try:
        with transport.request("POST", "", data=body, headers=_HEADERS) as reply:
            detail = " ".join(reply.excerpt().split())[:300]
    except TransportError as error:
        return _Failure(str(error), retry_after=0)
    if reply.status == 429 or reply.status >= 500:
        return _Failure(f"HTTP {reply.status}", detail, reply.retry_after or 0)
    if not 200 <= reply.status < 300:
        return _Failure(f"samples were rejected with HTTP {reply.status}", detail)
    if detail and reply.headers.get("Content-Type", "").lower().startswith("text/html"):
        return _Failure("the reply is a web page, perhaps a login; check the URL and the credentials")
    return None
