"""The detectors that a signal can name, and their options."""

from collections.abc import Iterable
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import BeforeValidator

from detectors.settings import Settings
from exporter.config.fields import Section, shorthand_for
from exporter.errors import InputError

if TYPE_CHECKING:
    from detectors.contract import Detector
    from exporter.config.signals import SignalConfig

DETECTOR_NAMES = ("auto",)


class AutoConfig(Section):
    type: Literal["auto"] = "auto"

    def build(self, settings: Settings) -> "Detector":
        from detectors.auto import Auto

        return Auto(settings)


DetectorConfig = Annotated[AutoConfig, BeforeValidator(shorthand_for("type"))]


def check_installed(signals: Iterable["SignalConfig"]) -> None:
    for signal in signals:
        for detector in signal.detectors:
            if detector.type in ("cnn", "lstm") and find_spec("torch") is None:
                raise InputError(
                    f"the signal {signal.name!r} uses the {detector.type} detector, which needs torch; "
                    "install it from the project's folder with: pip install '.[neural]'"
                )
