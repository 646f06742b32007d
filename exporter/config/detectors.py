"""The detectors that a signal can name, and their options."""

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import BeforeValidator

from detectors.settings import Settings
from exporter.config.fields import Section, shorthand_for

if TYPE_CHECKING:
    from detectors.contract import Detector

DETECTOR_NAMES = ("auto",)


class AutoConfig(Section):
    type: Literal["auto"] = "auto"

    def build(self, settings: Settings) -> "Detector":
        from detectors.auto import Auto

        return Auto(settings)


DetectorConfig = Annotated[AutoConfig, BeforeValidator(shorthand_for("type"))]
