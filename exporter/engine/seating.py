"""A frame's matrices, with each series in its row of the table. They are made for a block of steps at a time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.contract import Flags, Floats, Ints
from detectors.presence import Codes
from exporter.engine.population import Population
from exporter.series import Frame


class SeatedFrame:
    def __init__(self, frame: Frame, rows: Ints, population: Population) -> None:
        """`rows` are those of the frame's series, or -1."""
        self.frame, self._rows, self._size = frame, rows, population.table.size
        self._told = population.index.find(list(frame.fates))
        self._fates = np.array(list(frame.fates.values()), np.int8).reshape(-1, len(frame.times))
        self._counted = population.index.find(frame.coverage.keys if frame.coverage else [])

    def present(self, steps: slice) -> Flags:
        return self._seat(self._rows, self.frame.present[:, steps], False)

    def values(self, steps: slice) -> Floats:
        return self._seat(self._rows, self.frame.values[:, steps], np.nan)

    def fates(self, steps: slice) -> Codes:
        return self._seat(self._told, self._fates[:, steps], 0)

    def limits(self, steps: slice, limit: float | str | None) -> Floats:
        if isinstance(limit, str) and limit in self.frame.limits:
            return self._seat(self._rows, self.frame.limits[limit][:, steps], np.nan)
        return np.full((self._size, len(self.frame.times[steps])), limit if isinstance(limit, float) else np.nan)

    def samples(self, steps: slice) -> Floats | None:
        """See `Coverage`."""
        if self.frame.coverage is None:
            return None
        return np.stack([self._seat(self._counted, each[:, steps], np.nan) for each in self.frame.coverage.samples])

    def rows_present_from(self, step: int) -> Ints:
        return self._rows[self.frame.present[:, step:].any(axis=1)]

    def _seat(self, rows: Ints, matrix: NDArray[Any], blank: float) -> NDArray[Any]:
        seated = np.full((self._size + 1, matrix.shape[1]), blank, matrix.dtype)
        seated[rows] = matrix  # row -1 takes those that have none
        return seated[:-1]
