"""What the user asked a backtest to do."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Dialect:
    """How files are written, where they cannot say so themselves."""

    encoding: str = "utf-8"
    timezone: str = "UTC"  # of times without an offset
    date_order: str | None = None  # dmy or mdy
    decimal: str | None = None  # point or comma
    time_column: str | None = None
    columns: tuple[str, ...] = ()  # of series; all that hold numbers, if none is given
    label_columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class Request:
    output: Path
    files: list[Path] = field(default_factory=list)
    config_file: Path | None = None
    prometheus_url: str | None = None
    signals: list[str] = field(default_factory=list)
    query: str | None = None
    start: str | None = None
    end: str | None = None
    options: dict[str, object] = field(default_factory=dict)  # replace the signals' own, written as in a config file
    dialect: Dialect = Dialect()
    group: bool = False
    incidents: Path | None = None
    report: bool = True
    openmetrics: bool = False
