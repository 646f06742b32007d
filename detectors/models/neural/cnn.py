"""The options of `cnn`."""

from typing import Annotated, Literal

from pydantic import Field

from detectors.models.neural.options import NetworkOptions, Width
from detectors.options import Several
lazy from detectors.models.neural.networks import Cnn, Network


class Options(NetworkOptions):
    window: Annotated[int, Field(ge=2, le=200)] = 10
    channels: Several[Width] = (8, 8)
    kernel: Literal[3, 5, 7] = 3

    def _network(self) -> Network:
        return Cnn(self.window, self.channels, self.kernel)
