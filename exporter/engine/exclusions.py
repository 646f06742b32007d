"""Which steps of which series are neither learned nor flagged."""

import numpy as np

from detectors.contract import Flags, Ints
from exporter.engine.variants import EVERY_ROW, Rows, Variant, Variants
from exporter.series import Frame, Roster
from exporter.source.matching import matching_rows


class Exclusions:
    def __init__(self, variants: Variants) -> None:
        self._variants = variants
        self._pairs: dict[str, tuple[Roster, list[bytes], Ints]] = {}  # by condition, until either side changes

    def at(self, roster: Roster, frame: Frame, steps: slice) -> Flags:
        """By row and step."""
        times, variants = frame.times[steps], self._variants
        holding = {query: self._holds(query, roster, answer, steps) for query, answer in frame.conditions.items()}
        excluded = np.zeros((len(roster), len(times)), bool)
        parts: list[tuple[Variant, Rows]] = [(variants.base, EVERY_ROW), *variants.parts(roster)]
        for variant, rows in parts:
            excluded[rows] = variant.off
            for entry in variant.signal.exclude:
                if not entry.match and (not entry.when or entry.when in holding):
                    timely = variant.calendar.covered(entry, times)
                    excluded[rows] |= timely & holding[entry.when][rows] if entry.when else timely
        return excluded

    def _holds(self, query: str, roster: Roster, answer: Frame, steps: slice) -> Flags:
        """Silent series are matched too: a node in maintenance may well be down."""
        known = self._pairs.get(query)
        if not known or known[0] is not roster or known[1] != answer.keys:
            taken = np.flatnonzero(roster.keys.astype(bool))
            pairs = matching_rows(roster.keys[taken].tolist() if answer.keys else [], answer.keys, whole=True)
            pairs[0] = taken[pairs[0]]
            known = self._pairs[query] = roster, answer.keys, pairs
        present = answer.present[:, steps]
        holds, (rows, others) = np.zeros((len(roster), present.shape[1]), bool), known[2]
        np.logical_or.at(holds, rows, present[others])
        return holds
