"""A signal: one query, and how its series are judged."""

import math
import re
from collections.abc import Iterable
from datetime import UTC, date, datetime
from importlib.util import find_spec
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, field_validator, model_validator

from detectors.settings import DAY, HOUR, MINUTE, Settings, Threshold
from exporter.config.detectors import CONFIGS, DetectorConfig
from exporter.config.fields import (
    AddedLabels,
    Duration,
    LabelName,
    Name,
    Section,
    format_duration,
    shorthand_for,
    whole_seconds,
)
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


class MinDeviation(Section):
    absolute: Annotated[float, Field(ge=0)] = 0
    relative: Annotated[float, Field(ge=0)] = 0


def _number_or_query(limit: object) -> float | str | None:
    if limit is None:
        return None
    if not isinstance(limit, str | int | float) or not str(limit).strip():
        raise ValueError("must be a number or a query; quote a query that starts with {")
    try:
        number = float(limit)
    except ValueError:
        if re.fullmatch(r"[-+0-9.,\s]+[a-zA-Z%]*", text := str(limit).strip()):
            raise ValueError(f"{text!r} is not a plain number in the unit of the query, like 0.9 or 2e9") from None
        return check_not_own_output(text)
    if not math.isfinite(number):
        raise ValueError("must be a finite number")
    return number


def _with_dashes(text: object) -> object:
    """A bare number would be read as Unix time, which 20270503 is not meant to be."""
    if isinstance(text, str) and not re.match(r"[12][0-9]{3}-", text):
        raise ValueError(f"{text!r} is not a date like 2027-05-03, or a time like 2027-05-03T22:00:00Z")
    return text


class Period(Section):
    start: Annotated[datetime, BeforeValidator(_with_dashes)]
    end: Annotated[datetime, BeforeValidator(_with_dashes)]

    def seconds(self, timezone: ZoneInfo) -> tuple[int, int]:
        """Unix times. A time without an offset is on the signal's clock."""
        start, end = (int(time.replace(tzinfo=time.tzinfo or timezone).timestamp()) for time in (self.start, self.end))
        return start, end


class ThresholdConfig(Section):
    type: Literal["auto", "static", "rolling"] = "auto"
    sigmas: Annotated[float, Field(gt=0)] | None = None
    window: Annotated[int, Field(ge=5, le=1000)] = 40

    def build(self) -> Threshold:
        return Threshold(self.type, self.sigmas or (5 if self.type == "rolling" else 3), self.window)


class SignalOptions(Section):
    step: Duration = MINUTE
    history: Duration = 14 * DAY
    detectors: tuple[DetectorConfig, ...] = (CONFIGS["auto"](),)
    threshold: Annotated[ThresholdConfig, BeforeValidator(shorthand_for("type"))] = ThresholdConfig()
    sensitivity: Annotated[float, Field(gt=0)] = 1
    direction: Literal["both", "above", "below"] = "both"
    min_deviation: MinDeviation = MinDeviation()
    range: tuple[float | None, float | None] = (None, None)
    for_: Duration = Field(default=0, alias="for")
    keep_firing_for: Duration = 10 * MINUTE
    adapt_after: Duration = 6 * HOUR
    missing: Literal["report", "ignore", "zero"] = "report"
    timezone: str = "UTC"
    holidays: tuple[Annotated[date, BeforeValidator(_with_dashes)], ...] = ()
    exclude: tuple[Period, ...] = ()
    inherit_by: tuple[Name, ...] = ()
    startup_grace: Duration | None = None
    forecast: tuple[str, ...] = ()
    limit: Annotated[float | str | None, PlainValidator(_number_or_query)] = None
    warn_before: Duration = 6 * HOUR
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

    @field_validator("detectors")
    @classmethod
    def _each_once(cls, detectors: tuple[DetectorConfig, ...]) -> tuple[DetectorConfig, ...]:
        if len({detector.type for detector in detectors}) < len(detectors):
            raise ValueError("names a detector twice")
        return detectors

    @field_validator("range")
    @classmethod
    def _ordered(cls, limits: tuple[float | None, float | None]) -> tuple[float | None, float | None]:
        if limits[0] is not None and limits[1] is not None and limits[0] >= limits[1]:
            raise ValueError("the lower limit must be below the upper one")
        return limits

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except KeyError, ValueError, OSError:
            raise ValueError(f"{name!r} is not a time zone; use a name like Europe/Berlin") from None
        return name

    @field_validator("forecast")
    @classmethod
    def _distinct_horizons(cls, horizons: tuple[str, ...]) -> tuple[str, ...]:
        if len(set(map(whole_seconds, horizons))) < len(horizons):
            raise ValueError("names a horizon twice")
        return horizons

    @model_validator(mode="after")
    def _periods_end_after_start(self) -> Self:
        for start, end in self.excluded_periods:
            if end <= start:
                raise ValueError(
                    f"the exclude period from {datetime.fromtimestamp(start, UTC)} must end after it starts"
                )
        return self

    @property
    def excluded_periods(self) -> list[tuple[int, int]]:
        return [period.seconds(ZoneInfo(self.timezone)) for period in self.exclude]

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
    query: Annotated[str, Field(min_length=1), AfterValidator(check_not_own_output)]

    @model_validator(mode="after")
    def _is_judged(self) -> Self:
        if not self.judges:
            raise ValueError("needs at least one detector, or a limit")
        return self

    @property
    def judges(self) -> list[str]:
        """All that open episodes, by their `detector` label."""
        return [*(detector.type for detector in self.detectors), *[LIMIT] * (self.limit is not None)]


def check_installed(signals: Iterable[SignalConfig]) -> None:
    for signal in signals:
        for detector in signal.detectors:
            if detector.needs_torch and find_spec("torch") is None:
                raise InputError(
                    f"the signal {signal.name!r} uses the {detector.type} detector, which needs torch; "
                    "install it from the project's folder with: pip install '.[neural]'"
                )
