"""What a trained detector asks of its model."""

from dataclasses import dataclass
from typing import Protocol

from detectors.contract import Arrays, Block, Flags, State
from detectors.detector import Predictor

FEWEST_SAMPLES = 120
TRAINING_SHARE = 0.8  # of a series' samples; the later ones validate


@dataclass(frozen=True)
class Fit:
    """Losses are mean squared errors of scaled values: one for each epoch, or a single one for `sarimax`."""

    training_loss: tuple[float, ...] = ()
    validation_loss: tuple[float, ...] = ()
    # Counts of models: a signal has one network, but a SARIMAX model for each series.
    accepted: int = 0
    rejected: int = 0
    failed: int = 0


class Model(Predictor, Protocol):
    shared: bool  # one model for all series, kept by `export`; otherwise one for each, kept in its state
    fewest_samples: int  # that a series needs to be fitted
    rows_a_run: int  # the most series that one training run takes

    @property
    def identity(self) -> str:
        """Differs between options whose fitted models must not be mixed."""

    def ready(self, state: State) -> Flags:
        """The rows that have a fitted model."""

    def fit(self, state: State, past: Block) -> Fit:
        """Fit, keep what validates no worse than the model in use, and rewind `state` to before `past`."""

    def export(self) -> Arrays: ...

    def restore(self, saved: State) -> None: ...
