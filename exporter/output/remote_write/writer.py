"""Turns what the engine publishes into write requests, on a thread of its own."""

import logging
import math
import socket
import threading
import time
from dataclasses import dataclass, field

from prometheus_client import CollectorRegistry

from exporter.config.access import RemoteWriteConfig
from exporter.engine.results import Sheet
from exporter.output.remote_write import wire
from exporter.output.remote_write.samples import Samples, SheetEncoder, health_samples
from exporter.output.remote_write.sender import Batch, Sender

log = logging.getLogger(__name__)

HEALTH_SECONDS = 15
# Well inside the five minutes that queries look back, and long enough that a step of 1m is not repeated.
REPEAT_SECONDS = 90
FLUSH_SECONDS = 5
_FUTURE_MILLISECONDS = 600_000  # receivers refuse samples that are further ahead


@dataclass
class _Stream:
    """What was last sent for one source."""

    samples: Samples = field(default_factory=lambda: Samples.of({}))
    sent_at: float = -math.inf
    encoders: dict[str, SheetEncoder] = field(default_factory=dict)


class RemoteWriter:
    """Samples carry the time at which they are queued, as those of a scrape do."""

    def __init__(self, config: RemoteWriteConfig, registry: CollectorRegistry, instance: str = "") -> None:
        self._config = config
        self._registry = registry
        self._identity = {"job": "anomaly-exporter", "instance": instance or socket.gethostname(), **config.labels}
        self._sender = Sender(config)
        self._streams: dict[str, _Stream] = {}
        self._health = _Stream()
        self._last_stamp = 0
        self._published: dict[str, list[Sheet]] = {}
        self._stopping = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="remote write", daemon=True)

    def start(self) -> None:
        self._registry.register(self._sender)
        self._sender.start()
        self._thread.start()

    def publish(self, source: str, sheets: list[Sheet]) -> None:
        """Never waits. No sheets means that the source's outputs have vanished."""
        with self._changed:
            self._published[source] = sheets
            self._changed.notify()

    def stop(self) -> None:
        """Ends every series, and sends what it can within FLUSH_SECONDS."""
        end = time.monotonic() + FLUSH_SECONDS
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._thread.join(FLUSH_SECONDS)
        self._sender.stop(max(0, end - time.monotonic()))
        self._registry.unregister(self._sender)

    def _run(self) -> None:
        stopping = False
        while not stopping:
            with self._changed:
                self._changed.wait_for(lambda: self._published or self._stopping, timeout=1)
                published, self._published, stopping = self._published, {}, self._stopping
            try:
                for source, sheets in published.items():
                    self._encode(source, sheets)
                self._repeat()
            except Exception:
                log.exception("remote write could not encode a step")
        for stream in (*self._streams.values(), self._health):
            self._send(stream, Samples.of({}))

    def _encode(self, source: str, sheets: list[Sheet]) -> None:
        stream = self._streams.setdefault(source, _Stream())
        stream.encoders = {
            sheet.name: stream.encoders.get(sheet.name) or SheetEncoder(self._config.labels) for sheet in sheets
        }
        self._send(stream, Samples.join([stream.encoders[sheet.name].samples(sheet) for sheet in sheets]))
        if not sheets:
            del self._streams[source]

    def _repeat(self) -> None:
        now = time.monotonic()
        for stream in self._streams.values():
            if now - stream.sent_at >= REPEAT_SECONDS:
                self._send(stream, stream.samples)
        if now - self._health.sent_at >= HEALTH_SECONDS:
            self._send(self._health, health_samples(self._registry, self._identity))

    def _send(self, stream: _Stream, samples: Samples) -> None:
        outgoing = samples.ending(stream.samples)
        stream.samples, stream.sent_at = samples, time.monotonic()
        stamp, size = self._stamp(), self._config.max_samples_per_send
        for start in range(0, len(outgoing.heads), size):
            heads, values = outgoing.heads[start : start + size], outgoing.values[start : start + size]
            self._sender.put(Batch(wire.request(heads, values, stamp), len(heads)))

    def _stamp(self) -> int:
        """Rises even when the clock is set back, unless the clock was so wrong that nothing was accepted."""
        now = int(time.time() * 1000)
        self._last_stamp = self._last_stamp + 1 if 0 <= self._last_stamp - now < _FUTURE_MILLISECONDS else now
        return self._last_stamp
