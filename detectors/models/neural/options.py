"""The options of training that both networks take."""

from abc import abstractmethod
from typing import Annotated, ClassVar

from pydantic import Field

from detectors.options import ModelOptions
lazy from detectors.models.neural.learning import Recipe
lazy from detectors.models.neural.model import NeuralModel
lazy from detectors.models.neural.networks import Network

Batch = Annotated[int, Field(ge=4, le=4096)]
Examples = Annotated[int, Field(ge=100, le=1_000_000)]
Width = Annotated[int, Field(ge=1, le=512)]


class NetworkOptions(ModelOptions):
    trained: ClassVar[bool] = True
    needs_torch: ClassVar[bool] = True

    epochs: Annotated[int, Field(ge=1, le=1000)] = 5
    batch: Batch = 128
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 0.01
    weight_decay: Annotated[float, Field(ge=0, le=1)] = 0.001
    examples: Examples = 50_000
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0

    def model(self, step: int) -> NeuralModel:
        recipe = Recipe(self.epochs, self.batch, self.learning_rate, self.weight_decay, self.examples, self.seed)
        return NeuralModel(step, self._network, recipe)

    @abstractmethod
    def _network(self) -> Network: ...
