"""The whole configuration, with presets expanded into ordinary signals and groups."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, field_validator, model_validator

from exporter.config.access import PrometheusConfig, RemoteWriteConfig
from exporter.config.fields import Section, shorthand_for
from exporter.config.groups import GroupConfig
from exporter.config.load import Location, load_yaml
from exporter.config.signals import SignalConfig, SignalOptions
from exporter.errors import InputError
from exporter.promql import add_matchers, parse_matchers

PresetName = Literal["node", "kubernetes", "http", "prometheus"]
MOST_SIGNALS = 5000  # each is a query to Prometheus at every step
_PRESETS = Path(__file__).parent / "presets"


class ProblemAt(ValueError):
    """A conflict between parts of a file, with the location that the message should point to."""

    def __init__(self, message: str, *location: str | int) -> None:
        super().__init__(message)
        self.location = location


class _Watched(Section):
    signals: tuple[SignalConfig, ...] = ()
    groups: tuple[GroupConfig, ...] = ()

    @field_validator("signals", "groups", mode="before")
    @classmethod
    def _blank_is_empty(cls, entries: object) -> object:
        return () if entries is None else entries


class PresetConfig(SignalOptions):
    """A preset's name, with any signal options that are to replace its own."""

    name: PresetName
    selector: Annotated[str, AfterValidator(parse_matchers)] = ""

    def expand(self) -> _Watched:
        preset = load_yaml(_PRESETS / f"{self.name}.yml", _Watched)
        options = {key: getattr(self, key) for key in self.model_fields_set - {"name", "selector"}}
        # A signal that only watches a limit has many series, and is cheap because it has no model.
        for_limits = {key: value for key, value in options.items() if key not in ("detectors", "forecast")}
        signals = []
        for signal in preset.signals:
            query = {"query": add_matchers(signal.query, self.selector)}
            signals.append(signal.model_copy(update=(options if signal.detectors else for_limits) | query))
        signals = [signal for signal in signals if signal.judges]
        groups = [group.model_copy(update={"labels": self.labels}) for group in preset.groups]
        return _Watched.model_construct(signals=tuple(signals), groups=tuple(groups))


class ConfigFile(_Watched):
    prometheus: PrometheusConfig = Field(default_factory=PrometheusConfig)
    presets: tuple[Annotated[PresetConfig, BeforeValidator(shorthand_for("name"))], ...] | None = None
    remote_write: RemoteWriteConfig | None = None

    @model_validator(mode="after")
    def _expand_presets(self) -> Self:
        presets = self.presets or ()
        if self.presets is None and not self.signals:
            presets = tuple(PresetConfig(name=name) for name in get_args(PresetName))
        parts: list[tuple[Location, _Watched]] = [
            (("presets", index), preset.expand()) for index, preset in enumerate(presets)
        ]
        parts.append(((), self))
        signals: dict[str, SignalConfig] = {}
        groups: dict[str, GroupConfig] = {}
        for origin, part in parts:
            for index, signal in enumerate(part.signals):
                if signal.name in signals:
                    raise ProblemAt(f"a second signal is named {signal.name!r}", *origin or ("signals", index))
                signals[signal.name] = signal
            for index, group in enumerate(part.groups):
                if problem := _group_problem(group, signals, groups):
                    raise ProblemAt(problem, *origin or ("groups", index))
                groups[group.name] = group
        if not signals:
            raise ValueError("nothing to watch: list presets or signals")
        if len(signals) > MOST_SIGNALS:
            raise ValueError(
                f"{len(signals):,} signals, and the limit is {MOST_SIGNALS:,}; one query can return many series"
            )
        self._expanded = signals, groups
        return self

    _expanded: tuple[dict[str, SignalConfig], dict[str, GroupConfig]]


def _group_problem(group: GroupConfig, signals: dict[str, SignalConfig], groups: dict[str, GroupConfig]) -> str:
    if group.name in groups:
        return f"a second group is named {group.name!r}"
    if unknown := [name for name in group.signals if name not in signals]:
        return f"no signal is named {unknown[0]!r}; there are: {', '.join(signals)}"
    if unscored := [name for name in group.signals if not signals[name].detectors]:
        return f"the signal {unscored[0]!r} has no detector, so it cannot be in a group"
    if len(set(group.signals)) < len(group.signals):
        return "names a signal twice"
    if len({signals[name].step for name in group.signals}) > 1:
        return "the signals of a group must share one step"
    return ""


@dataclass(frozen=True)
class Config:
    prometheus: PrometheusConfig
    signals: dict[str, SignalConfig]
    groups: dict[str, GroupConfig]
    remote_write: RemoteWriteConfig | None
    optional: frozenset[str]  # the presets' signals: it is no fault if some of them have no data


def load_config(path: Path | None, prometheus_url: str | None = None) -> Config:
    """The file's configuration, or the default one. A URL from the command line replaces the file's."""
    file = load_yaml(path, ConfigFile) if path else ConfigFile()
    prometheus = file.prometheus
    if prometheus_url is not None:
        try:
            url = PrometheusConfig(url=prometheus_url).url
        except ValidationError as error:
            raise InputError(f"--prometheus.url: {error.errors()[0]['msg'].removeprefix('Value error, ')}") from None
        prometheus = prometheus.model_copy(update={"url": url})
    signals, groups = file._expanded
    optional = frozenset(signals) - {signal.name for signal in file.signals}
    return Config(prometheus, signals, groups, file.remote_write, optional)
