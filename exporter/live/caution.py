"""The settings of a stand-in that knows only the last two hours.

No threshold tells a nightly job from an incident then, so an episode must also last. docs/accuracy.md has the figures.
"""

from collections.abc import Mapping
from typing import Any

from detectors.settings import LEARNING, MINUTE
from exporter.config.detectors import CONFIGS
from exporter.config.groups import GroupConfig
from exporter.config.signals import SignalConfig

YOUNG_STEPS = 2 * LEARNING  # of history
_SENSITIVITY, _WARNING = 0.5, 0.25  # times the configured ones
_LASTING_STEPS = 15  # and at most as many minutes


def cautious_signal(signal: SignalConfig) -> SignalConfig:
    return signal.changed(_cautious_options)


def cautious_group(group: GroupConfig, step: int) -> GroupConfig:
    return group.model_copy(update=_judging(dict(group), step))


def _cautious_options(options: Mapping[str, Any]) -> dict[str, object]:
    return _judging(options, options["step"]) | {
        "detectors": (CONFIGS["auto"](),) if options["detectors"] else (),  # it needs no training
        "history": min(YOUNG_STEPS * options["step"], options["history"]),
        "warn_before": int(_WARNING * options["warn_before"]),
    }


def _judging(options: Mapping[str, Any], step: int) -> dict[str, object]:
    return {
        "sensitivity": _SENSITIVITY * options["sensitivity"],
        "for_": max(options["for_"], _LASTING_STEPS * min(step, MINUTE)),
    }
