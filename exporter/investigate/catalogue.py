"""Searches the running exporter's series. It reads their last step where it is kept, and takes no lock."""

import heapq
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

import msgspec
import numpy as np

from detectors.contract import Flags, Floats, Ints, Reason
from detectors.summaries import Summary
from exporter.engine.results import Listing, Status
from exporter.names import OWN_LABELS
from exporter.series import labels_of

type Order = Literal["score", "name", "signal", "episode"]
ORDERS: tuple[Order, ...] = get_args(Order.__value__)
STATES = ("anomalous", "missing", "scored", "learning", "silent")  # the first that applies is a series' own
_TERM = re.compile(r'([^\s,{}="]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,}]*))|[^\s,{}]+')
_MOST_TERMS = 10


@dataclass(frozen=True)
class Entry:
    status: Status
    listing: Listing
    row: int

    @property
    def key(self) -> bytes:
        return bytes(self.listing.roster.keys[self.row])

    @property
    def state(self) -> str:
        return next((state for state in STATES if _in_state(self.listing, state, self.row)), "")

    @property
    def score(self) -> float:
        return float(_scores(self.listing, self.row))

    @property
    def value(self) -> float:
        return float(next(iter(self.listing.shown.values()))["latest"]["value"][self.row])

    def episode(self, judge: str) -> tuple[Summary, Reason]:
        """The latest one. Its kind is NONE if there has been none."""
        shown = self.listing.shown[judge]
        return Summary.of(shown["summary"][self.row]), Reason(*shown["reason"]["reason"][self.row].item())


def listings(statuses: Iterable[Status]) -> Iterator[tuple[Status, Listing]]:
    return ((each, each.snapshot.listing) for each in statuses if each.snapshot and each.snapshot.listing)


def search(statuses: Iterable[Status], text: str, state: str, order: Order, ranks: slice) -> tuple[int, list[Entry]]:
    """How many series match, and those of these ranks."""
    terms = list(_TERM.finditer(text.lower()))[:_MOST_TERMS]
    total, best = 0, list[tuple[Any, int, Entry]]()
    for number, (status, listing) in enumerate(listings(statuses)):
        rows = _matching(status.name.lower(), listing, terms, state)
        total += len(rows)
        best += [
            (rank, number, Entry(status, listing, row))
            for rank, row in _first(status, listing, rows, order, ranks.stop)
        ]
        best = heapq.nsmallest(ranks.stop, best, key=lambda each: each[:2]) if len(best) > 4 * ranks.stop else best
    return total, [entry for *_, entry in sorted(best, key=lambda each: each[:2])[ranks]]


def _matching(signal: str, listing: Listing, terms: list[re.Match[str]], state: str) -> Ints:
    """A word may be anywhere in the signal's name or the labels. `a=b` is a value's start, and `a="b"` all of it."""
    known = np.any([_in_state(listing, each, slice(None)) for each in ([state] if state else STATES[2:])], axis=0)
    rows = np.flatnonzero(known)
    for term in terms:
        if term[1] == "signal":
            rows = rows if signal == term[2] or (term[2] is None and signal.startswith(term[3])) else rows[:0]
        elif term[1] or term[0] not in signal:
            plain = msgspec.json.encode(term[0]).decode()[1:-1]
            needle = (
                plain if not term[1] else f'"{term[1]}":"{term[3]}' if term[2] is None else f'"{term[1]}":"{term[2]}"'
            )
            keys = listing.roster.keys[rows].tolist()
            rows = rows[np.array([needle in key.decode().lower() for key in keys], bool)]
    return rows


def _first(status: Status, listing: Listing, rows: Ints, order: Order, most: int) -> list[tuple[Any, int]]:
    if order in ("name", "signal"):
        first = heapq.nsmallest(most, zip(listing.roster.keys[rows].tolist(), rows.tolist(), strict=True))
        return [((key, status.name) if order == "name" else (status.name, key), row) for key, row in first]
    if order == "episode":
        ranks = -np.max([shown["summary"]["end"][rows] for shown in listing.shown.values()], axis=0)
    else:
        ranks = np.nan_to_num(-_scores(listing, rows), nan=1)
    at = np.argsort(ranks, kind="stable")[:most]
    return list(zip(ranks[at].tolist(), rows[at].tolist(), strict=True))


def _scores(listing: Listing, rows: Ints | int) -> Floats:
    return np.asarray(np.fmax.reduce([shown["latest"]["score"][rows] for shown in listing.shown.values()]))


def _in_state(listing: Listing, state: str, rows: slice | int) -> Flags:
    if state == "anomalous":
        return np.asarray(np.any([shown["episode"]["start"][rows] > 0 for shown in listing.shown.values()], axis=0))
    return np.asarray(
        listing.states[state][rows] if state in listing.states else listing.states["scored"][rows] & False
    )


def episodes(statuses: Iterable[Status], is_open: bool, most: int) -> list[tuple[Entry, str]]:
    """With their judges. Open ones rank by their present score, so that what has recovered comes last."""
    found = []
    for status, listing in listings(statuses):
        for judge, shown in listing.shown.items():
            chosen = (shown["summary"]["kind"] > 0) & ((shown["episode"]["start"] > 0) == is_open)
            rows = np.flatnonzero(chosen)
            rows = rows[listing.roster.keys[rows].astype(bool)]
            ranks = np.nan_to_num(shown["latest"]["score"][rows]) if is_open else shown["summary"]["end"][rows]
            found += [(ranks[at], Entry(status, listing, rows[at]), judge) for at in np.argsort(-ranks)[:most]]
    return [(entry, judge) for _, entry, judge in heapq.nlargest(most, found, key=lambda each: each[0])]


def entry_of(status: Status | None, key: bytes) -> Entry | None:
    for owner, listing in listings([status] if status else []):
        for row in np.flatnonzero(listing.roster.keys == np.array(key, object)).tolist():
            return Entry(owner, listing, row)
    return None


def source_labels(status: Status | None, exported: Mapping[str, str], added: Mapping[str, str]) -> dict[str, str]:
    """Of the series that an alert with these labels is about. An alert has more labels, and may have renamed some."""
    own = {name: text for name, text in exported.items() if name not in OWN_LABELS and name not in added}
    for _, listing in listings([status] if status else []):
        texts = set(exported.values())
        fitting = []
        for labels in map(labels_of, filter(None, listing.roster.keys)):
            if texts.issuperset(text for name, text in labels.items() if name != "__name__"):
                same = sum(own.get(name) == text for name, text in labels.items())
                fitting.append((len(labels), same, labels.get("__name__") in texts, labels))
        if fitting:
            return max(fitting, key=lambda each: each[:3])[3]
    return {name: text for name, text in own.items() if name != "severity"}
