"""A file of series, as a frame for the engine."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from exporter.backtest.console import note
from exporter.backtest.inputs.grid import on_grid, usual_step
from exporter.backtest.inputs.samples import Samples
from exporter.backtest.inputs.series_csv import read_series
from exporter.backtest.inputs.text import TextFile
from exporter.backtest.request import Dialect
from exporter.errors import InputError
from exporter.pages.wording import series_name
from exporter.series import Frame, key_of, labels_of
from exporter.source.failures import SourceError
from exporter.source.replies import decode_samples

_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"\w+"\s*:|\s*\[\s*\]\s*$')
_LABEL = r'\s*+([^\s=,{}"]+)="((?:[^"\\]|\\.)*)"\s*+'
_SERIES = re.compile(rf"([^{{}}]*)\{{((?:{_LABEL},?)*)\}}")


@dataclass(frozen=True)
class SeriesFile:
    frame: Frame
    step: int
    names: dict[bytes, str]


def read_file(path: Path, dialect: Dialect, step: int | None = None) -> SeriesFile:
    text = TextFile(path, dialect.encoding)
    samples = (
        _reply(text) if _JSON.match(text.head) else read_series(text, dialect, lambda what: note(f"{path}: {what}"))
    )
    step = step or usual_step(samples)
    times, values = on_grid(samples, step)
    present = values == values
    for row in values:  # a mask for all at once would be another eighth of them
        row[np.isinf(row)] = np.nan
    names = _by_key(samples.names)
    return SeriesFile(Frame(list(names), times, values, present), step, names)


def _reply(text: TextFile) -> Samples:
    chunks: Iterable[bytes] = map(str.encode, text.chunks())
    if text.head.lstrip().startswith("["):  # promtool prints the result alone
        chunks = chain([b'{"status":"success","data":{"resultType":"matrix","result":'], chunks, [b"}}"])
    try:
        batches = list(decode_samples(chunks))
        names = [series_name(labels_of(key_of(labels_of(raw)))) for batch in batches for raw in batch.raw_labels]
    except (SourceError, ValueError) as error:
        raise InputError(f"not a whole query_range reply: {str(error).partition('; a login')[0]}") from None
    firsts = np.cumsum([0, *(len(batch.raw_labels) for batch in batches[:-1])])
    parts = np.concatenate([batch.series + first for batch, first in zip(batches, firsts, strict=True)])
    times, values = (np.concatenate([getattr(batch, field) for batch in batches]) for field in ("times", "values"))
    if not len(times):
        raise InputError("the reply holds no samples, or only native histograms")
    if not 0 <= times.min() <= times.max() < 1e10:
        raise InputError("the reply's timestamps are not Unix seconds")
    return Samples(names, times, parts, np.where(np.isnan(values), np.inf, values)[None])


def _by_key(names: list[str]) -> dict[bytes, str]:
    """A name like `up{job="a"}` gives the series those labels; any other is its `series` label. Repeats get numbers."""
    keys: dict[bytes, str] = {}
    taken, repeats = set(names), Counter[str]()
    for name in names:
        unique = name
        while (key := key_of(_labels(unique))) in keys or (unique != name and unique in taken):
            repeats[name] += 1
            unique = f"{name} ({repeats[name] + 1})"
        keys[key] = unique
    return keys


def _labels(name: str) -> dict[str, str]:
    if not (series := _SERIES.fullmatch(name)):
        return {"series": name}
    labels = {
        label: re.sub(r"\\(.)", lambda escape: "\n" if escape[1] == "n" else escape[1], value)
        for label, value in re.findall(_LABEL, series[2])
    }
    return {"__name__": series[1], **labels}
