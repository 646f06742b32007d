"""A signal: one query, and how its series are judged."""

import math
from collections.abc import Callable, Iterable, Mapping
from importlib.util import find_spec
from operator import attrgetter
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from detectors.settings import DAY, MINUTE, Settings
from exporter.config.fields import (
    AddedLabels,
    Duration,
    LabelName,
    Name,
    format_duration,
    whole_seconds,
)
from exporter.config.judging import Judging, Override
from exporter.errors import InputError
from exporter.promql import check_not_own_output

LIMIT = "limit"  # the `detector` of an episode of running out
Export = Literal["score", "value", "expected", "bounds"]
# What each word exports: lines of each detector, then of each forecast's horizon. The value has neither label.
_EXPORTS: dict[Export, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "score": (("score",), ()),
    "value": ((), ()),
    "expected": (("expected",), ()),
    "bounds": (("lower", "upper"), ("forecast_lower", "forecast_upper")),
}


class SignalOptions(Judging):
    step: Duration = MINUTE
    history: Duration = 14 * DAY
    missing: Literal["report", "ignore", "zero"] = "report"
    forecast: tuple[str, ...] = ()
    labels: AddedLabels = Field(default_factory=dict)
    unit: str = ""
    export: tuple[Export, ...] = ("score", "value", "expected", "bounds")
    lean: bool = False
    max_series: Annotated[int, Field(ge=1)] = 10_000
    shard_by: LabelName | None = None

    @field_validator("step")
    @classmethod
    def _supported_step(cls, step: int) -> int:
        if not 1 <= step <= DAY:
            raise ValueError(f"must be between 1s and 1d, not {format_duration(step)}")
        return step

    @field_validator("forecast")
    @classmethod
    def _distinct_horizons(cls, horizons: tuple[str, ...]) -> tuple[str, ...]:
        if len(set(map(whole_seconds, horizons))) < len(horizons):
            raise ValueError("names a horizon twice")
        return horizons

    @property
    def horizons(self) -> dict[str, int]:
        """In seconds, by how they were written."""
        return {horizon: whole_seconds(horizon) for horizon in self.forecast}

    @property
    def detector_lines(self) -> list[str]:
        """Each is exported as anomaly_<line>, as are `forecast_lines`."""
        return [line for word, (lines, _) in _EXPORTS.items() if word in self.export for line in lines]

    @property
    def forecast_lines(self) -> list[str]:
        return ["forecast", *(line for word, (_, lines) in _EXPORTS.items() if word in self.export for line in lines)]

    @property
    def gauges_a_series(self) -> int:
        """While it is calm."""
        own = len(self.detector_lines) * len(self.detectors) + ("value" in self.export)
        return own * (not self.lean) + len(self.forecast_lines) * len(self.forecast)

    @property
    def grace(self) -> int:
        return min(5 * self.step, 10 * MINUTE) if self.startup_grace is None else self.startup_grace

    @property
    def settings(self) -> Settings:
        lowest, highest = self.range
        return Settings(
            step=self.step,
            sensitivity=self.sensitivity,
            direction=self.direction,
            min_absolute=self.min_deviation.absolute,
            min_relative=self.min_deviation.relative,
            lowest=-math.inf if lowest is None else lowest,
            highest=math.inf if highest is None else highest,
            open_after=self.for_,
            close_after=self.keep_firing_for,
            adapt_after=self.adapt_after,
            threshold=self.threshold.build(),
            zoned=self.timezone != "UTC",
        )


class SignalConfig(SignalOptions):
    name: Name
    title: Annotated[str, Field(max_length=60)] = ""
    query: Annotated[str, Field(min_length=1), AfterValidator(check_not_own_output)]
    _overrides: tuple[Override, ...] = ()  # those with matchers

    @model_validator(mode="after")
    def _is_judged(self) -> Self:
        if not self.judges:
            raise ValueError("needs at least one detector, or a limit")
        return self

    @property
    def judges(self) -> list[str]:
        """All that open episodes, by their `detector` label."""
        return [*(detector.type for detector in self.detectors), *[LIMIT] * bool(self.limits)]

    @property
    def limits(self) -> set[float | str]:
        """Its own, and those of some series."""
        return {each.limit for each in (self, *self._overrides) if each.limit is not None}

    @property
    def conditions(self) -> set[str]:
        return {entry.when for each in (self, *self._overrides) for entry in each.exclude if entry.when}

    @property
    def for_some_series(self) -> list[Override]:
        """Its overrides, and one for each entry of `exclude` that has matchers."""
        overrides = list(self._overrides)
        for owner in Override.for_all({"exclude": self.exclude}), *self._overrides:
            for entry in filter(attrgetter("match"), owner.exclude):
                match = ",".join(filter(None, (owner.match, entry.match)))
                overrides.append(
                    Override.model_construct(match=match, exclude=(entry.model_copy(update={"match": ""}),))
                )
        return overrides

    @property
    def variants(self) -> list[Self]:
        """Itself, and itself under each override alone."""
        return [self, *map(self.with_override, self._overrides)]

    def with_override(self, override: Override) -> Self:
        return self.model_copy(update=override.options | {"exclude": self.exclude + override.exclude})

    def with_last_override(self, override: Override) -> Self:
        """As if it stood at the end of `overrides`."""
        return self.with_overrides([*self._overrides, override]) if override.match else self.with_override(override)

    def with_overrides(self, overrides: Iterable[Override]) -> Self:
        signal = self.model_copy()
        signal._overrides = tuple(overrides)
        return signal

    def changed(self, change: Callable[[Mapping[str, Any]], Mapping[str, Any]]) -> Self:
        """With new values for some options, worked out from the present ones: its own, and those of its overrides."""
        own = {key: getattr(self, key) for key in SignalOptions.model_fields}
        overrides = []
        for override in self._overrides:
            new = change(own | override.options)
            overrides.append(override.setting({key: new.get(key, old) for key, old in override.options.items()}))
        return self.model_copy(update=change(own)).with_overrides(overrides)

    def without_models(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """Of options for many signals. One that only watches a limit has many series, and is cheap for that reason."""
        return {key: value for key, value in options.items() if self.detectors or key not in ("detectors", "forecast")}


def check_installed(signals: Iterable[SignalConfig]) -> None:
    for signal in signals:
        for detector in signal.detectors:
            if detector.needs_torch and find_spec("torch") is None:
                raise InputError(
                    f"the signal {signal.name!r} uses the {detector.type} detector, which needs torch; "
                    "install it from the project's folder with: pip install '.[neural]'"
                )
