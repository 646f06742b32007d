"""The labels that a source series carries in the output."""

import re
from hashlib import blake2b

import numpy as np

from detectors.contract import Ints
from exporter.engine.results import Sheet
from exporter.names import KEY_LABELS, OWN_LABELS
from exporter.series import Roster, key_of

_NOT_LEGACY = re.compile(r"[^a-zA-Z0-9_]|^(?=[0-9])|^$")
_UNSAFE = re.compile(r'["`\\\n\r\u2028\u2029]|\$__')
_READABLE = 150  # characters


def _key(owner: str, labels: dict[str, str]) -> str:
    """Enough of the labels to choose by, and a digest that tells them from all others."""
    pairs = (f"{name}={value}" for name, value in sorted(labels.items()) if name != "__name__")
    text = re.sub(r"[^\w =.:/-]", "_", " ".join(pairs))
    return f"{text[:_READABLE]} #{blake2b(owner.encode() + key_of(labels), digest_size=6).hexdigest()}"


class Labeller:
    """Renames one sheet's labels so that none clashes with ours or with another, and distinct series stay distinct."""

    def __init__(self, utf8: bool) -> None:
        self._utf8 = utf8
        self._roster = Roster.of([])
        self._added: dict[str, str] = {}
        self._source_names: set[str] = set()
        self._by: tuple[str, ...] | None = None
        self._quotes_names = False
        self._metrics: set[str | None] = set()
        self._renamed: dict[str, str] = {}

    @property
    def has_utf8_names(self) -> bool:
        return any(map(_NOT_LEGACY.search, self._source_names))

    def update(self, sheet: Sheet) -> Ints:
        """The rows whose labels are not what they were at the last call."""
        rows = sheet.roster.changed_since(self._roster)
        self._roster, self._by = sheet.roster, sheet.by
        for row in rows[sheet.roster.keys[rows].astype(bool)].tolist():
            labels = sheet.roster.labels(row)
            self._source_names.update(labels)
            if len(self._metrics) < 2:
                self._metrics.add(labels.get("__name__"))
        renamed = self._rename(sheet)
        self._quotes_names = self._utf8 and self.has_utf8_names
        # A name that is new can only be on a changed row, but __name__ may have been there unseen.
        same = self._renamed.items() <= renamed.items() and self._renamed.get("__name__") == renamed.get("__name__")
        unchanged = same and self._added == sheet.labels
        self._renamed, self._added = renamed, dict(sheet.labels)
        return rows if unchanged else np.arange(len(sheet.roster))

    def labels(self, row: int) -> dict[str, str]:
        source = self._roster.labels(row)
        labels = {self._renamed[name]: value for name, value in source.items() if name in self._renamed}
        added = {name: value for name, value in self._added.items() if value}
        if _UNSAFE.search("".join([*source.values(), *added.values()])) or self._quotes_names:
            added |= self._keys(source, added)
        return labels | added

    def _keys(self, source: dict[str, str], added: dict[str, str]) -> dict[str, str]:
        """A member of a group has the keys of both its series and its group."""
        keys = {}
        for owner in KEY_LABELS.keys() & added.keys():
            own = {
                name: text for name, text in source.items() if owner == "signal" or self._by is None or name in self._by
            }
            common = (text for name, text in added.items() if name == owner or name not in KEY_LABELS)
            quoted = self._utf8 and any(map(_NOT_LEGACY.search, own))
            if quoted or _UNSAFE.search("".join([*own.values(), *common])):
                keys[KEY_LABELS[owner]] = _key(added[owner], own)
        return keys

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
