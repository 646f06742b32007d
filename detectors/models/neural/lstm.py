"""The options of `lstm`."""

from typing import Annotated

from pydantic import Field

from detectors.models.neural.options import Batch, Examples, NetworkOptions, Width
lazy from detectors.models.neural.networks import Lstm, Network


class Options(NetworkOptions):
    batch: Batch = 32
    weight_decay: Annotated[float, Field(ge=0, le=1)] = 0
    examples: Examples = 10_000
    sequence: Annotated[int, Field(ge=2, le=200)] = 64
    hidden: Width = 32
    layers: Annotated[int, Field(ge=1, le=4)] = 1

    def _network(self) -> Network:
        return Lstm(self.sequence, self.hidden, self.layers)
