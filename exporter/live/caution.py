"""The settings of a stand-in that knows only the last two hours.

No threshold tells a nightly job from an incident then, so an episode must also last. docs/accuracy.md has the figures.
"""

from detectors.settings import LEARNING, MINUTE
from exporter.config.detectors import CONFIGS
from exporter.config.groups import GroupConfig
from exporter.config.signals import SignalConfig

YOUNG_STEPS = 2 * LEARNING  # of history
_SENSITIVITY, _WARNING = 0.5, 0.25  # times the configured ones
_LASTING_STEPS = 15  # and at most as many minutes


def cautious_signal(signal: SignalConfig) -> SignalConfig:
    changes = {
        "detectors": (CONFIGS["auto"](),) if signal.detectors else (),  # it needs no training
        "history": min(YOUNG_STEPS * signal.step, signal.history),
        "warn_before": int(_WARNING * signal.warn_before),
    }
    return signal.model_copy(update=changes | _judging(signal, signal.step))


def cautious_group(group: GroupConfig, step: int) -> GroupConfig:
    return group.model_copy(update=_judging(group, step))


def _judging(entry: SignalConfig | GroupConfig, step: int) -> dict[str, object]:
    return {
        "sensitivity": _SENSITIVITY * entry.sensitivity,
        "for_": max(entry.for_, _LASTING_STEPS * min(step, MINUTE)),
    }
