"""What one training run came to."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Report:
    """Losses are mean squared errors of scaled values: one for each epoch, or a single one for `sarimax`."""

    detector: str
    time: int  # the last step that it saw
    seconds: float
    training_loss: tuple[float, ...]
    validation_loss: tuple[float, ...]
    # Counts of models: a signal has one network, but a SARIMAX model for each series.
    accepted: int
    rejected: int
    failed: int
