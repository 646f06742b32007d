"""The detectors that a signal can name, and their options."""

from abc import abstractmethod
from collections.abc import Iterable
from importlib.util import find_spec
from itertools import product
from typing import TYPE_CHECKING, Annotated, Literal, Self, TypeVar

from pydantic import BeforeValidator, Field, model_validator

from detectors.settings import MINUTE, Settings
from exporter.config.fields import Duration, Section, Timeout, shorthand_for
from exporter.errors import InputError
from exporter.names import DETECTOR_NAMES

if TYPE_CHECKING:
    from detectors.neural.networks import Network
    from detectors.trained.detector import TrainedDetector
    from detectors.trained.model import Model
    from exporter.config.signals import SignalConfig


_RETRAIN_STEPS = 1440
_MOST_ORDERS, _LARGEST_STATE = 200, 100

Item = TypeVar("Item")
Several = Annotated[
    tuple[Item, ...],
    BeforeValidator(lambda entry: entry if isinstance(entry, list | tuple) else [entry]),
    Field(min_length=1, max_length=32),
]
Terms = Several[Annotated[int, Field(ge=0, le=8)]]
Differences = Several[Annotated[int, Field(ge=0, le=1)]]


class AutoConfig(Section):
    type: Literal["auto"] = "auto"


class TrainedConfig(Section):
    type: str
    training_steps: Annotated[int, Field(ge=500, le=100_000)] = 4032
    retrain_every: Annotated[Duration, Field(gt=0)] | None = None
    timeout: Timeout = 30 * MINUTE

    def build(self, settings: Settings) -> "TrainedDetector":
        from detectors.trained.detector import TrainedDetector

        retrain_every = self.retrain_every or _RETRAIN_STEPS * settings.step
        return TrainedDetector(self._model(settings.step), settings, self.training_steps, retrain_every)

    @abstractmethod
    def _model(self, step: int) -> "Model": ...


class SarimaxConfig(TrainedConfig):
    type: Literal["sarimax"] = "sarimax"
    p: Terms = (0, 1, 2)
    d: Differences = (1,)
    q: Terms = (0, 1, 2)
    season: Annotated[int, Field(ge=2)] | None = None
    seasonal_p: Terms = (0, 1)
    seasonal_d: Differences = (0,)
    seasonal_q: Terms = (0, 1)
    daily_harmonics: Annotated[int, Field(ge=0, le=48)] = 8
    weekly_harmonics: Annotated[int, Field(ge=0, le=48)] = 6
    fit: Literal["fast", "exact"] = "fast"

    @model_validator(mode="after")
    def _feasible(self) -> Self:
        if not self.season and (seasonal := {name for name in self.model_fields_set if name.startswith("seasonal_")}):
            raise ValueError(f"{min(seasonal)} needs a season: the number of steps after which the pattern repeats")
        if (count := len(self._orders)) > _MOST_ORDERS:
            raise ValueError(f"the grid has {count} orders; at most {_MOST_ORDERS} can be searched")
        if self.season:
            if max(self.p + self.q) >= self.season:
                raise ValueError("p and q must be shorter than the season")
            seasons = max(max(self.seasonal_p) + max(self.seasonal_d), *self.seasonal_q)
            if seasons * self.season > _LARGEST_STATE:
                raise ValueError(
                    f"the seasonal orders reach back {seasons * self.season} steps, and the limit is {_LARGEST_STATE}; "
                    "daily_harmonics and weekly_harmonics cover long seasons"
                )
        return self

    @property
    def _orders(self) -> list[tuple[int, ...]]:
        seasonal = [self.seasonal_p, self.seasonal_d, self.seasonal_q, [self.season]] if self.season else []
        return list(product(*(sorted(set(choices)) for choices in (self.p, self.d, self.q, *seasonal))))

    def _model(self, step: int) -> "Model":
        from detectors.sarimax.model import Sarimax
        from detectors.sarimax.orders import Order

        orders = [Order(*order) for order in self._orders]
        return Sarimax(step, orders, self.daily_harmonics, self.weekly_harmonics, self.fit == "exact")


Batch = Annotated[int, Field(ge=4, le=4096)]
Examples = Annotated[int, Field(ge=100, le=1_000_000)]
Width = Annotated[int, Field(ge=1, le=512)]


class NetworkConfig(TrainedConfig):
    epochs: Annotated[int, Field(ge=1, le=1000)] = 5
    batch: Batch = 128
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 0.01
    weight_decay: Annotated[float, Field(ge=0, le=1)] = 0.001
    examples: Examples = 50_000
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0

    def _model(self, step: int) -> "Model":
        from detectors.neural.learning import Recipe
        from detectors.neural.model import NeuralModel

        recipe = Recipe(self.epochs, self.batch, self.learning_rate, self.weight_decay, self.examples, self.seed)
        return NeuralModel(step, self._network, recipe)

    @abstractmethod
    def _network(self) -> "Network": ...


class CnnConfig(NetworkConfig):
    type: Literal["cnn"] = "cnn"
    window: Annotated[int, Field(ge=2, le=200)] = 10
    channels: Several[Width] = (8, 8)
    kernel: Literal[3, 5, 7] = 3

    def _network(self) -> "Network":
        from detectors.neural.networks import Cnn

        return Cnn(self.window, self.channels, self.kernel)


class LstmConfig(NetworkConfig):
    type: Literal["lstm"] = "lstm"
    batch: Batch = 32
    weight_decay: Annotated[float, Field(ge=0, le=1)] = 0
    examples: Examples = 10_000
    sequence: Annotated[int, Field(ge=2, le=200)] = 64
    hidden: Width = 32
    layers: Annotated[int, Field(ge=1, le=4)] = 1

    def _network(self) -> "Network":
        from detectors.neural.networks import Lstm

        return Lstm(self.sequence, self.hidden, self.layers)


def _known_type(entry: object) -> object:
    if isinstance(entry, dict) and entry.get("type") not in DETECTOR_NAMES:
        raise ValueError(f"must be one of {', '.join(DETECTOR_NAMES)}, or a mapping with that as its type")
    return entry


DetectorConfig = Annotated[
    AutoConfig | SarimaxConfig | CnnConfig | LstmConfig,
    Field(discriminator="type"),
    BeforeValidator(_known_type),
    BeforeValidator(shorthand_for("type")),
]


def check_installed(signals: Iterable["SignalConfig"]) -> None:
    for signal in signals:
        for detector in signal.detectors:
            if isinstance(detector, NetworkConfig) and find_spec("torch") is None:
                raise InputError(
                    f"the signal {signal.name!r} uses the {detector.type} detector, which needs torch; "
                    "install it from the project's folder with: pip install '.[neural]'"
                )
