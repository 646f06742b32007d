"""How fast things are learned at a given step."""

from typing import NamedTuple

from detectors.settings import DAY, HOUR, MINUTE, Settings


class Pace(NamedTuple):
    """Durations are in seconds. The floats are the shares by which moving averages move in one step."""

    step: int
    adapt_after: int
    level: float  # slower than a day, so that the daily cycle goes to the profile
    slow: float  # for the long-run mean and the noise
    weights: float  # for how much of a departure carries over

    @classmethod
    def of(cls, settings: Settings) -> Pace:
        step = settings.step
        return cls(
            step=step,
            adapt_after=max(settings.adapt_after, 3 * step),
            level=min(step / (32 * HOUR), 1 / 24),
            slow=min(step / (7 * DAY), 0.02),
            weights=0.01 * min(step / (5 * MINUTE), 1) ** 0.5,
        )
