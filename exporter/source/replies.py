"""Decoding a `query_range` reply as it streams in, a batch of series at a time, so that it is never held whole."""

import re
import struct
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import compress

import msgspec
import numpy as np

from detectors.contract import Floats, Ints
from exporter.series import Frame, key_of, labels_of
from exporter.source.failures import TOO_LARGE, SourceError

_BATCH_BYTES = 1 << 18
_MAX_UNDIVIDED_BYTES = 64 << 20
# A quote inside a JSON string is escaped, so neither pattern can match within a label.
_FIRST_SERIES = re.compile(rb'"result"\s*:\s*\[')
_BETWEEN_SERIES = re.compile(rb'\]\s*\}\s*(,)\s*\{\s*"metric"\s*:')
_REMARK = re.compile(r"PromQL |\d+ more (warning|info) annotations omitted$")
_NO_SAMPLES = msgspec.Raw(b"[]")
_ABSENT = -np.inf
_SHORTEST_SAMPLES = len('[[0,"0"]]')


class _Series(msgspec.Struct, gc=False):
    metric: msgspec.Raw
    values: msgspec.Raw = _NO_SAMPLES
    histograms: msgspec.Raw = _NO_SAMPLES


class _Data(msgspec.Struct, rename="camel"):
    result_type: str
    result: list[_Series] | None = None


class Envelope(msgspec.Struct, rename="camel"):
    """What every reply of the API has."""

    status: str
    error: str = ""
    warnings: list[str] | None = None
    is_partial: bool = False

    def check(self) -> None:
        if self.status != "success":
            raise SourceError(
                "too_large" if TOO_LARGE.search(self.error) else "query", f"the query failed: {self.error}"
            )
        # Remarks on the query itself come as warnings too. Any other warning may mean that data is missing.
        causes = [warning for warning in self.warnings or () if not _REMARK.match(warning)]
        if causes or self.is_partial:
            cause = causes[0] if causes else "isPartial is set"
            raise SourceError("too_large" if "violated" in cause else "partial", f"refused a partial reply: {cause}")


class _Matrix(Envelope):
    data: _Data | None = None


_decode_batch = msgspec.json.Decoder(list[_Series]).decode
_decode_matrix = msgspec.json.Decoder(_Matrix).decode
_decode_numbers = msgspec.json.Decoder(list[float], strict=False).decode


@dataclass(frozen=True)
class Samples:
    """A batch of series, with their samples in flat arrays."""

    raw_labels: list[bytes]
    series: Ints  # for each sample, its index in raw_labels
    times: Floats
    values: Floats
    histograms: int  # series left out because they hold native histograms


def decode_samples(chunks: Iterable[bytes]) -> Iterator[Samples]:
    """Whether the reply was whole is known only at its end: use nothing until this has finished without an error."""
    try:
        for batch in _batches(chunks):
            floats = [series for series in batch if len(series.values) >= _SHORTEST_SAMPLES]
            histograms = sum(series.histograms is not _NO_SAMPLES for series in batch)
            yield Samples([bytes(series.metric) for series in floats], *_numbers(floats), histograms)
    except (ValueError, RecursionError) as error:
        raise unreadable(error) from None


def decode_labels(raw: bytes) -> dict[str, str]:
    """One of `Samples.raw_labels`, which nothing has checked yet."""
    try:
        return labels_of(raw)
    except ValueError as error:
        raise unreadable(error) from None


def unreadable(error: Exception) -> SourceError:
    cause = re.sub(r" \(byte \d+\)| - at .*", "", str(error))
    return SourceError(
        "reply", f"the reply is not what the Prometheus API sends ({cause}); a login page, or a wrong URL?"
    )


def _batches(chunks: Iterable[bytes]) -> Iterator[list[_Series]]:
    head, pending = b"", bytearray()
    for chunk in chunks:
        pending += chunk
        if not head and (first := _FIRST_SERIES.search(pending, 0, 4096)):
            head = bytes(pending[: first.end()])
            del pending[: first.end()]
        while head and (boundary := _BETWEEN_SERIES.search(pending, max(_BATCH_BYTES, len(pending) - len(chunk) - 64))):
            yield _decode_batch(b"[" + pending[: boundary.start(1)] + b"]")
            del pending[: boundary.end(1)]
        if len(pending) > _MAX_UNDIVIDED_BYTES:
            raise SourceError("too_large", "the reply went on for 64 MiB without a complete series")
    reply = _decode_matrix(head + pending)
    reply.check()
    if reply.data is None or reply.data.result_type != "matrix":
        raise ValueError("expected a matrix")
    yield reply.data.result or []


def _numbers(batch: list[_Series]) -> tuple[Ints, Floats, Floats]:
    """One parse for the whole batch: the brackets go, and a sample at time -inf marks where each series starts."""
    # Without its plus sign, +Inf is a number that the decoder knows.
    text = b',"-inf",0,'.join([b"", *(series.values for series in batch)]).translate(None, b"[]+")
    flat = _decode_numbers(b"".join([b"[", memoryview(text)[1:], b"]"]))
    packed = struct.pack(f"{len(flat)}d", *flat)  # twice as fast as numpy at reading a list
    times, values = np.frombuffer(packed).reshape(-1, 2).T
    is_sample = times != -np.inf
    series = np.cumsum(~is_sample) - 1
    if len(series) and series[-1] != len(batch) - 1:
        raise ValueError("a sample is not a pair of time and value")
    return series[is_sample], times[is_sample], values[is_sample]


def _on_grid(batch: Samples, start: int, step: int, steps: int) -> Floats:
    """By series and step: _ABSENT where there is no sample, and another value that is not finite for such a sample."""
    # A column at each end takes the samples that lie outside.
    grid = np.full((len(batch.raw_labels), steps + 2), _ABSENT)
    columns = np.fmin(np.fmax((batch.times - start) / step + 1.5, 0), steps + 1).astype(np.int64)
    grid.ravel()[batch.series * (steps + 2) + columns] = np.where(batch.values == _ABSENT, np.nan, batch.values)
    return grid[:, 1:-1]


@dataclass(frozen=True)
class Answer:
    frame: Frame
    histograms: int
    unexplained: str = ""  # why the fate of silent series could not be read
    unlimited: str = ""  # why series have no limit
    unexcluded: str = ""  # why a condition of `exclude` does not work
    uncounted: str = ""  # why the samples behind odd values could not be counted

    def remark(self, refused: int) -> str:
        """What is amiss with a query that works, or nothing."""
        if self.histograms:
            return "the query returns native histograms, which are left out; use histogram_quantile or histogram_count"
        if refused:
            return f"{refused} series beyond max_series are refused; narrow the query, or raise the limit"
        if self.unlimited or self.unexcluded:
            return self.unlimited or self.unexcluded
        if self.uncounted:
            return f"gaps in scraping may look like anomalies, since samples cannot be counted: {self.uncounted}"
        return self.unexplained and f"silent series count as missing, since `up` cannot be read: {self.unexplained}"


class FrameBuilder:
    """Puts one query's replies on the grid of steps, keeping about `limit` series and all the `known` ones."""

    def __init__(self, limit: int, wanted: Callable[[Mapping[str, str]], bool] = lambda labels: True) -> None:
        self._limit = limit
        self._wanted = wanted
        self.unwanted = 0  # series in the last reply
        self._keys: dict[bytes, bytes] = {}  # by the labels' bytes as sent; empty for an unwanted series

    def build(self, batches: Iterable[Samples], times: Ints, step: int, known: Container[bytes], cells: int) -> Answer:
        """A frame of more than `cells` series by steps is refused as too large."""
        keys: list[bytes] = []
        values, present = [], []
        overflow = histograms = self.unwanted = 0
        for batch in batches:
            found, left_out = self._identify(batch.raw_labels, self._limit - len(keys), known)
            keys += compress(found, found)
            if (len(keys) + found.count(b"")) * len(times) > cells:
                raise SourceError("too_large", "the reply holds too many samples")
            kept = np.fromiter(map(bool, found), bool, len(found))
            grid = _on_grid(batch, int(times[0]), step, len(times))[kept]
            present.append(grid != _ABSENT)
            values.append(np.where(np.isfinite(grid), grid, np.nan))
            overflow += left_out
            self.unwanted += found.count(b"") - left_out
            histograms += batch.histograms
        if len(self._keys) > 1.5 * len(keys) + 1000:
            current = set(keys)
            self._keys = {raw: key for raw, key in self._keys.items() if key in current}
        return Answer(
            Frame(keys, times, np.concatenate(values), np.concatenate(present), overflow=overflow), histograms
        )

    def _identify(self, raw_labels: list[bytes], room: int, known: Container[bytes]) -> tuple[list[bytes], int]:
        """Each series' key, empty for those left out, and how many were left out for want of room."""
        room, cached = max(room, 0), self._keys.get
        within = [cached(raw) or self._parse(raw) for raw in raw_labels[:room]]
        beyond = [key if (key := cached(raw, raw)) in known else b"" for raw in raw_labels[room:]]
        return within + beyond, beyond.count(b"")

    def _parse(self, raw: bytes) -> bytes:
        labels = decode_labels(raw)
        if not self._wanted(labels):
            return b""
        key = key_of(labels)
        # Prometheus sorts labels as key_of does, so one bytes object usually serves as both.
        self._keys[raw] = raw if key == raw else key
        return self._keys[raw]
