"""The fitted numbers of the band and the scorer. `make weights` writes the file, which holds no code."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.scoring.band import BAND_INPUTS, BAND_SUMS
from detectors.scoring.scorer import FIRST, HEADS, INPUTS, SECOND

WEIGHTS = np.dtype(
    [
        ("band", "f4", (BAND_INPUTS, BAND_SUMS)),
        ("first", "f4", (HEADS, FIRST, INPUTS)),
        ("first_bias", "f4", (HEADS, FIRST)),
        ("second", "f4", (HEADS, SECOND, FIRST)),
        ("second_bias", "f4", (HEADS, SECOND)),
        ("last", "f4", (HEADS, SECOND)),
        ("last_bias", "f4", (HEADS,)),
    ]
)
WEIGHTS_FILE = Path(__file__).with_name("weights.npy")


@cache
def shipped_weights() -> NDArray[Any]:
    weights: NDArray[Any] = np.load(WEIGHTS_FILE, allow_pickle=False)
    return weights
