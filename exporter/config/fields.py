"""Building blocks of the configuration schema."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo

from exporter.names import OWN_LABELS

_UNITS = {"y": 365 * 86400, "w": 7 * 86400, "d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
_DURATION = re.compile("".join(f"(?:([0-9]{{1,9}}){unit})?" for unit in _UNITS))
_LONGEST = 100 * _UNITS["y"]


def parse_duration(text: object) -> float:
    """Seconds in a Prometheus duration such as 1h30m."""
    if str(text) == "0":
        return 0
    match = _DURATION.fullmatch(text) if isinstance(text, str) and text else None
    if not match:
        raise ValueError(f"{text!r} is not a duration; write it with a unit, like 30s, 5m, 1h30m or 14d")
    seconds = sum(int(count) * unit for count, unit in zip(match.groups(), _UNITS.values(), strict=True) if count)
    if seconds > _LONGEST:
        raise ValueError(f"{text} is longer than 100 years")
    return seconds


def whole_seconds(text: object) -> int:
    seconds = parse_duration(text)
    if seconds != int(seconds):
        raise ValueError(f"{text} is not a whole number of seconds")
    return int(seconds)


def format_duration(seconds: int) -> str:
    text = ""
    for unit in "dhms":
        count, seconds = divmod(seconds, int(_UNITS[unit]))
        text += f"{count}{unit}" if count else ""
    return text or "0s"


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    folder: Path = info.context["folder"] if info.context else Path()
    return folder / path


def shorthand_for(key: str) -> Callable[[object], object]:
    """Lets `word` stand for `{key: word}`."""
    return lambda entry: {key: entry} if isinstance(entry, str) else entry


def one_or_many(entries: object) -> object:
    """Lets `word` stand for `[word]`."""
    return [entries] if isinstance(entries, str) else entries


def _label_name(name: str) -> str:
    if not re.fullmatch(r"(?!__)[a-zA-Z_][a-zA-Z0-9_]*", name):
        raise ValueError(f"{name!r} is not a label name: use letters, digits and underscores, and no leading __")
    return name


def _not_our_labels(labels: dict[str, str]) -> dict[str, str]:
    if ours := labels.keys() & (OWN_LABELS | {"state", "unit", "query"}):
        raise ValueError(f"the exporter sets the label {min(ours)!r} itself")
    return labels


Duration = Annotated[int, BeforeValidator(whole_seconds)]
Timeout = Annotated[float, BeforeValidator(parse_duration), Field(gt=0, le=86400)]
# As in Prometheus, a relative path starts at the folder of the file that names it.
FilePath = Annotated[Path, AfterValidator(_beside_config)]
Name = Annotated[str, Field(min_length=1, max_length=200)]
LabelName = Annotated[str, AfterValidator(_label_name)]
AddedLabels = Annotated[dict[LabelName, str], AfterValidator(_not_our_labels)]


class Section(BaseModel):
    """A mapping in a configuration file."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True, defer_build=True
    )
