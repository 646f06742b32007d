"""The labels that a source series carries in the output."""

import re

import numpy as np

from detectors.contract import Ints
from exporter.engine.results import Sheet
from exporter.names import OWN_LABELS
from exporter.series import Roster

_NOT_LEGACY = re.compile(r"[^a-zA-Z0-9_]|^(?=[0-9])|^$")


class Labeller:
    """Renames one sheet's labels so that none clashes with ours or with another, and distinct series stay distinct."""

    def __init__(self, utf8: bool) -> None:
        self._utf8 = utf8
        self._roster = Roster.of([])
        self._added: dict[str, str] = {}
        self._source_names: set[str] = set()
        self._metrics: set[str | None] = set()
        self._renamed: dict[str, str] = {}

    @property
    def has_utf8_names(self) -> bool:
        return any(map(_NOT_LEGACY.search, self._source_names))

    def update(self, sheet: Sheet) -> Ints:
        """The rows whose labels are not what they were at the last call."""
        rows = sheet.roster.changed_since(self._roster)
        self._roster = sheet.roster
        for row in rows[sheet.roster.keys[rows].astype(bool)].tolist():
            labels = sheet.roster.labels(row)
            self._source_names.update(labels)
            if len(self._metrics) < 2:
                self._metrics.add(labels.get("__name__"))
        renamed = self._rename(sheet)
        # A name that is new can only be on a changed row, but __name__ may have been there unseen.
        same = self._renamed.items() <= renamed.items() and self._renamed.get("__name__") == renamed.get("__name__")
        unchanged = same and self._added == sheet.labels
        self._renamed, self._added = renamed, dict(sheet.labels)
        return rows if unchanged else np.arange(len(sheet.roster))

    def labels(self, row: int) -> dict[str, str]:
        source = self._roster.labels(row)
        labels = {self._renamed[name]: value for name, value in source.items() if name in self._renamed}
        return labels | {name: value for name, value in self._added.items() if value}

    def _rename(self, sheet: Sheet) -> dict[str, str]:
        ours = OWN_LABELS | sheet.reserved | sheet.labels.keys()
        wishes = {}
        for name in self._source_names:
            legal = name if self._utf8 and name else _NOT_LEGACY.sub("_", name)
            wishes[name] = f"source_{legal}" if legal in ours or legal.startswith("__") else legal
        if wishes.pop("__name__", None) and len(self._metrics) > 1:
            wishes["__name__"] = "source_metric"
        taken, renamed = set(ours), {}
        # Names that need no change choose first.
        for name in sorted(wishes, key=lambda name: (wishes[name] != name, name)):
            renamed[name] = wishes[name]
            while renamed[name] in taken:
                renamed[name] = f"source_{renamed[name]}"
            taken.add(renamed[name])
        return renamed
