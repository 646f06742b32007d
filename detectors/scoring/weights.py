"""All fitted numbers. `make weights` writes the files, which hold no code."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.scoring.band import BAND_INPUTS, BAND_SUMS
from detectors.scoring.scorer import FIRST, HEADS, INPUTS, SECOND

WEIGHTS_FILE = Path(__file__).with_name("weights.npy")
GROUP_WEIGHTS_FILE = Path(__file__).with_name("group_weights.npy")
FORECAST_WEIGHTS_FILE = Path(__file__).with_name("forecast_weights.npy")


def network_fields(heads: int, inputs: int) -> list[tuple[str, str, tuple[int, ...]]]:
    return [
        ("first", "f4", (heads, FIRST, inputs)),
        ("first_bias", "f4", (heads, FIRST)),
        ("second", "f4", (heads, SECOND, FIRST)),
        ("second_bias", "f4", (heads, SECOND)),
        ("last", "f4", (heads, SECOND)),
        ("last_bias", "f4", (heads,)),
    ]


WEIGHTS = np.dtype([("band", "f4", (BAND_INPUTS, BAND_SUMS)), *network_fields(HEADS, INPUTS)])


@cache
def shipped_weights(file: Path = WEIGHTS_FILE) -> NDArray[Any]:
    weights: NDArray[Any] = np.load(file, allow_pickle=False)
    return weights
