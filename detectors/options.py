"""What a detector's options have in common. Every command imports them, so their other imports are lazy."""

from typing import Annotated, ClassVar

from pydantic import BaseModel, BeforeValidator, Field

lazy from detectors.detector import Predictor

type Several[Item] = Annotated[
    tuple[Item, ...],
    BeforeValidator(lambda entry: entry if isinstance(entry, list | tuple) else [entry]),
    Field(min_length=1, max_length=32),
]


class ModelOptions(BaseModel, defer_build=True):
    """Its fields are the keys that the detector takes in a configuration file."""

    trained: ClassVar[bool] = False  # whether the model is a `detectors.trained.model.Model`, which must be fitted
    needs_torch: ClassVar[bool] = False

    def model(self, step: int) -> Predictor:
        raise NotImplementedError
