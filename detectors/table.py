"""The learned state of a set of series: one row each, in named arrays."""

from collections.abc import Collection

import numpy as np

from detectors.contract import Arrays, Ints, Layout, State

# Rows that were never written cost address space, not memory, so a large reserve spares the copy that growing needs.
_RESERVE = 4


class Table:
    def __init__(self, layout: Layout) -> None:
        self.size = 0
        self._arrays: Arrays = {name: np.zeros(0, dtype) for name, dtype in layout.items()}

    def state(self, prefix: str = "") -> State:
        """Views of the rows in use, for the arrays whose names start with `prefix`. Growing outdates them."""
        return {
            name.removeprefix(prefix): array[: self.size]
            for name, array in self._arrays.items()
            if name.startswith(prefix)
        }

    def grow(self, size: int) -> None:
        for name, array in self._arrays.items():
            if size > len(array):
                self._arrays[name] = np.zeros(size * _RESERVE, array.dtype)
                self._arrays[name][: self.size] = array[: self.size]
        self.size = max(size, self.size)

    def reset(self, rows: Ints) -> None:
        for array in self._arrays.values():
            array[rows] = np.zeros((), array.dtype)

    def inherit(self, heirs: Ints, donors: Ints, names: Collection[str]) -> None:
        for name in names:
            self._arrays[name][heirs] = self._arrays[name][donors]

    def fits(self, saved: State) -> bool:
        return all(name in saved and saved[name].dtype == array.dtype for name, array in self._arrays.items())

    def adopt(self, saved: State) -> None:
        """Take over arrays that `fits` accepted, without copying them."""
        self._arrays = {name: saved[name].view(array.dtype) for name, array in self._arrays.items()}
        self.size = min(map(len, self._arrays.values()))


def prefixed(prefix: str, layout: Layout) -> Layout:
    return {prefix + name: dtype for name, dtype in layout.items()}
