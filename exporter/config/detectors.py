"""The detectors that a signal can name: each one's options from the registry, and those of training."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Union, cast

from pydantic import BeforeValidator, Field, create_model

from detectors.options import ModelOptions
from detectors.registry import DETECTORS, options_of
from detectors.settings import MINUTE, Settings
from exporter.config.fields import Duration, Section, Timeout, shorthand_for
lazy from detectors.trained.detector import TrainedDetector
lazy from detectors.trained.model import Model

_RETRAIN_STEPS = 1440


class NamedConfig(Section, ModelOptions):
    type: str


class TrainedConfig(NamedConfig):
    training_steps: Annotated[int, Field(ge=500, le=100_000)] = 4032
    retrain_every: Annotated[Duration, Field(gt=0)] | None = None
    timeout: Timeout = 30 * MINUTE

    def build(self, settings: Settings) -> TrainedDetector:
        model = cast(Model, self.model(settings.step))
        retrain_every = self.retrain_every or _RETRAIN_STEPS * settings.step
        return TrainedDetector(model, settings, self.training_steps, retrain_every)


def _config_of(name: str) -> Any:
    options: Any = options_of(name)
    bases = options, TrainedConfig if options.trained else NamedConfig
    tag: Any = Literal[name], name
    return create_model(f"{name.title()}Config", __base__=bases, __module__=__name__, type=tag)


CONFIGS = {name: _config_of(name) for name in DETECTORS}


def _known_type(entry: object) -> object:
    if isinstance(entry, dict) and entry.get("type") not in tuple(DETECTORS):
        raise ValueError(f"must be one of {', '.join(DETECTORS)}, or a mapping with that as its type")
    return entry


if TYPE_CHECKING:
    DetectorConfig = NamedConfig
else:
    DetectorConfig = Annotated[
        Union[*CONFIGS.values()],
        Field(discriminator="type"),
        BeforeValidator(_known_type),
        BeforeValidator(shorthand_for("type")),
    ]
