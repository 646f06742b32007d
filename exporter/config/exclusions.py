"""An entry of `exclude`: when series are neither learned nor flagged."""

import re
from datetime import datetime
from typing import Annotated, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from detectors.settings import DAY, HOUR, MINUTE
from exporter.config.fields import Section, one_or_many
from exporter.config.matchers import Matchers
from exporter.promql import check_not_own_output

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def with_dashes(text: object) -> object:
    """A bare number would be read as Unix time, which 20270503 is not meant to be."""
    if isinstance(text, str) and not re.match(r"[12][0-9]{3}-", text):
        raise ValueError(f"{text!r} is not a date like 2027-05-03, or a time like 2027-05-03T22:00:00Z")
    return text


def _time_of_day(text: object) -> int:
    time = re.fullmatch(r"([0-9]{1,2}):([0-5][0-9])", str(text))
    if not time or (seconds := int(time[1]) * HOUR + int(time[2]) * MINUTE) > DAY:
        raise ValueError(f"{text!r} is not a time of day like 22:30")
    return seconds


def _weekdays(text: object) -> list[int]:
    """`sat` or `saturday`, or a range like `monday:friday`."""
    names = re.split(r"\s*[:-]\s*", str(text).strip().lower())
    ends = [number for name in names for number, day in enumerate(_WEEKDAYS) if name in (day, day[:3])]
    if not len(names) == len(ends) <= 2:
        raise ValueError(f"{text!r} is not a day like saturday, or a range like monday:friday")
    return [(ends[0] + later) % 7 for later in range((ends[-1] - ends[0]) % 7 + 1)]


_Moment = Annotated[datetime, BeforeValidator(with_dashes)]
_TimeOfDay = Annotated[int, BeforeValidator(_time_of_day)]
_Days = tuple[Annotated[tuple[int, ...], BeforeValidator(_weekdays)], ...]


class Exclusion(Section):
    """All that it states must hold."""

    match: Matchers = ""
    start: _Moment | None = None
    end: _Moment | None = None
    weekdays: Annotated[_Days, BeforeValidator(one_or_many), Field(min_length=1)] = ()
    start_time: _TimeOfDay = 0
    end_time: _TimeOfDay = DAY
    when: Annotated[str, Field(min_length=1), AfterValidator(check_not_own_output)] = ""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if bool(self.start) != bool(self.end):
            raise ValueError("a period needs both start and end")
        if self.start_time == self.end_time:
            raise ValueError("start_time and end_time are the same")
        if not (self.match or self.start or self.weekly or self.when):
            raise ValueError("give start and end, weekdays, start_time and end_time, when, or match")
        return self

    def period(self, timezone: ZoneInfo) -> tuple[int, int] | None:
        """Unix times. A time without an offset is on the signal's clock."""
        if not (self.start and self.end):
            return None
        start, end = (int(time.replace(tzinfo=time.tzinfo or timezone).timestamp()) for time in (self.start, self.end))
        return start, end

    @property
    def weekly(self) -> list[tuple[int, int]]:
        """When each begins, in seconds from Monday 00:00, and how long it lasts. It may run into the next day."""
        days = {day for days in self.weekdays for day in days}
        length = (self.end_time - self.start_time) % DAY or DAY
        return [(day * DAY + self.start_time, length) for day in sorted(days) or range(7 * (length < DAY))]
