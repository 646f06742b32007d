"""What one training run came to."""

from dataclasses import dataclass

from detectors.trained.model import Fit


@dataclass(frozen=True, kw_only=True)
class Report(Fit):
    detector: str
    time: int  # the last step that it saw
    seconds: float
