"""What other settings would have made of a series' or a signal's past."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import yaml
from pydantic import ValidationError

from detectors.contract import Reason
from detectors.summaries import Summary
from exporter.config.fields import format_duration
from exporter.config.judging import Override
from exporter.config.signals import SignalConfig
from exporter.errors import InputError
from exporter.investigate.errands import Errand
from exporter.investigate.excerpt import MOST_SAMPLES, Excerpt
from exporter.investigate.series import pipeline_for
from exporter.investigate.timeline import Timeline
from exporter.live.service import Service
from exporter.promql import quoted
from exporter.source.inputs import label_name

SETTINGS = ("sensitivity", "direction", "min_deviation.absolute", "min_deviation.relative", "for", "keep_firing_for")
_MOST_SERIES = 25

type Fate = Literal["stays", "goes", "comes"]


@dataclass(frozen=True)
class Trial:
    episodes: list[tuple[bytes, Fate, Summary, Reason]]
    series: int
    before: int  # episodes, under the present settings
    after: int
    first: Timeline  # of the first series, under the new ones


def entry_for(signal: SignalConfig, labels: Mapping[str, str] | None, settings: Mapping[str, str]) -> dict[str, Any]:
    """An entry of `overrides`, with those of SETTINGS that differ from the signal's."""
    pairs = (label_name(name) + "=" + quoted(text) for name, text in (labels or {}).items() if name != "__name__")
    entry: dict[str, Any] = {"signal": signal.name} | ({"match": match} if (match := ",".join(pairs)) else {})
    present = settings_of(signal)
    changed = {name: text for name, text in settings.items() if text and text != present[name]}
    if any("." in name for name in changed):  # it is replaced whole
        changed = {name: text for name, text in present.items() if "." in name and text != "0"} | changed
    for name in (name for name in SETTINGS if name in changed):
        section, _, key = name.rpartition(".")
        (entry.setdefault(section, {}) if section else entry)[key] = changed[name]
    return entry


def settings_of(signal: SignalConfig) -> dict[str, str]:
    least = signal.min_deviation
    numbers = (f"{number:.12g}" for number in (signal.sensitivity, least.absolute, least.relative))
    texts = next(numbers), signal.direction, *numbers, *map(format_duration, (signal.for_, signal.keep_firing_for))
    return dict(zip(SETTINGS, texts, strict=True))


def override_of(entry: Mapping[str, Any]) -> Override:
    try:
        return Override.model_validate(entry)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(
            f"{'.'.join(map(str, problem['loc']))}: {problem['msg'].removeprefix('Value error, ')}"
        ) from None


def as_yaml(entry: Mapping[str, Any]) -> str:
    """With numbers as numbers."""
    override, typed = override_of(entry), dict(entry)
    typed |= override.model_dump(include={"sensitivity", "min_deviation"}, exclude_unset=True)
    return yaml.safe_dump({"overrides": [typed]}, sort_keys=False, allow_unicode=True, width=10_000)


def most_series(signal: SignalConfig, steps: range) -> int:
    return min(max(MOST_SAMPLES // 2 // (len(steps) + signal.history // signal.step), 1), _MOST_SERIES)


def run_trial(
    service: Service,
    signal: SignalConfig,
    override: Override,
    keys: Sequence[bytes],
    steps: range,
    errand: Errand[Trial],
) -> Trial:
    pipelines = [pipeline_for(service, each, "auto") for each in (signal, signal.with_last_override(override))]
    timelines = Excerpt(service.fleet.api, service.pacer, signal, keys, steps).replay(pipelines, "auto", errand.report)
    episodes, counts = [], [0, 0]
    for place, key in enumerate(keys):
        before, after = (
            list(own[place].episodes(pipeline.variants.of(key).signal.settings))
            for pipeline, own in zip(pipelines, timelines, strict=True)
        )
        counts = [counts[0] + len(before), counts[1] + len(after)]
        episodes += [(key, *each) for each in _fates(before, after)]
    return Trial(episodes, len(keys), counts[0], counts[1], timelines[1][0])


type _Episodes = list[tuple[Summary, Reason]]


def _fates(before: _Episodes, after: _Episodes) -> Iterator[tuple[Fate, Summary, Reason]]:
    yield from (("stays" if _overlaps(summary, after) else "goes", summary, reason) for summary, reason in before)
    yield from (("comes", summary, reason) for summary, reason in after if not _overlaps(summary, before))


def _overlaps(summary: Summary, others: _Episodes) -> bool:
    at = bisect_left(others, summary.start, key=lambda other: other[0].end)
    return at < len(others) and others[at][0].start <= summary.end
