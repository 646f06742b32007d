"""How fast things are learned at a given step."""

from typing import NamedTuple

from detectors.settings import DAY, HOUR, MINUTE, WEEK, Settings

_T_BRIEF = 3.2
_T_LASTING = 19.3
_T_LOCAL = 45.0
_T_EXP = 0.187
_LEVEL_H = 25.5
_LEVEL_N = 22.6
_T_MEAN = 9.87
_MU = 0.0114


class Pace(NamedTuple):
    """Durations are in seconds. The rest are the shares by which moving averages move in one step."""

    step: int
    adapt_after: int
    brief: float
    lasting: float
    local: float
    level: float
    slow: float
    weights: float

    @classmethod
    def of(cls, settings: Settings) -> "Pace":
        step = settings.step
        # Finer steps average over more samples, but over less time.
        stretch = (5 * MINUTE / step) ** _T_EXP
        return cls(
            step=step,
            adapt_after=max(settings.adapt_after, 3 * step),
            brief=min(1 / (_T_BRIEF * stretch), 1.0),
            lasting=1 / (_T_LASTING * stretch),
            local=1 / (_T_LOCAL * stretch),
            level=min(step / (_LEVEL_H * HOUR), 1 / _LEVEL_N),
            slow=min(step / (_T_MEAN * DAY), 0.02),
            weights=_MU * min(step / (5 * MINUTE), 1) ** 0.5,
        )
