"""An entry of `presets`, and the ordinary signals and groups that it stands for."""

from functools import cache
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, field_validator

from exporter.config.fields import Name, Section
from exporter.config.groups import GroupConfig
from exporter.config.load import load_yaml
from exporter.config.signals import SignalConfig, SignalOptions
from exporter.promql import add_matchers, parse_matchers

AUTO = "auto"  # every preset that is not named
_FOLDER = Path(__file__).parent / "presets"
PRESETS = sorted(path.stem for path in _FOLDER.glob("*.yml"))


class Watched(Section):
    signals: tuple[SignalConfig, ...] = ()
    groups: tuple[GroupConfig, ...] = ()

    @field_validator("signals", "groups", mode="before")
    @classmethod
    def _blank_is_empty(cls, entries: object) -> object:
        return () if entries is None else entries


@cache
def shipped(name: str) -> Watched:
    """Its first signal has data wherever the preset applies."""
    return load_yaml(_FOLDER / f"{name}.yml", Watched)


class PresetConfig(SignalOptions):
    """A preset's name, with any signal options that are to replace its own."""

    name: str
    selector: Annotated[str, AfterValidator(parse_matchers)] = ""
    prefix: Name = ""

    @field_validator("name")
    @classmethod
    def _known(cls, name: str) -> str:
        if name not in (AUTO, *PRESETS):
            raise ValueError(f"must be {AUTO}, or one of {', '.join(PRESETS)}")
        return name

    def expand(self, name: str) -> Watched:
        preset, prefix = shipped(name), self.prefix
        options = {key: getattr(self, key) for key in self.model_fields_set - {"name", "selector", "prefix"}}
        signals = []
        for signal in preset.signals:
            own = {"name": prefix + signal.name, "query": add_matchers(signal.query, self.selector)}
            signals.append(signal.model_copy(update=signal.without_models(options) | own))
        groups = []
        for group in preset.groups:
            names = {"name": prefix + group.name, "signals": tuple(prefix + each for each in group.signals)}
            groups.append(group.model_copy(update={"labels": self.labels, **names}))
        return Watched.model_construct(signals=tuple(each for each in signals if each.judges), groups=tuple(groups))
