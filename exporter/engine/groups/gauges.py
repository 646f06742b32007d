"""What is kept of each group's last step, and the gauges made from it."""

import numpy as np
from numpy.typing import NDArray

from detectors.contract import Ints, Layout, State
from detectors.episodes import Episodes
from detectors.groups.contract import NAMED, GroupScores, Status
from detectors.summaries import LATEST, SUMMARY, follow
from exporter.config.groups import GroupConfig
from exporter.engine.episode_gauges import episode_columns
from exporter.engine.groups.membership import Membership
from exporter.engine.results import Column, Listing, Sheet, Snapshot

_LAST = np.dtype(
    [
        ("census", "i8", (len(Status),)),
        # Who was responsible at the last flagged step. The digest shows whether the row still holds that member.
        ("members", "i8", (NAMED,)),
        ("digests", "u8", (NAMED,)),
        ("shares", "f8", (NAMED,)),
    ]
)
LAYOUT: Layout = {"latest": LATEST, "summary": SUMMARY, "last": _LAST, "responsible": np.dtype([("count", "i8")])}


def record(shown: State, times: Ints, scores: GroupScores, episodes: Episodes, digests: NDArray[np.uint64]) -> None:
    nothing = np.full_like(scores.score, np.nan)
    follow(shown["latest"], shown["summary"], times, episodes, [scores.entropy, *[nothing] * 3, scores.score])
    last, flagged = shown["last"], scores.score > 1
    last["census"] = scores.census
    groups = np.flatnonzero(flagged.any(axis=1))
    columns = len(times) - 1 - flagged[groups, ::-1].argmax(axis=1)
    last["members"][groups], last["shares"][groups] = scores.members[groups, columns], scores.shares[groups, columns]
    shown["responsible"]["count"][groups] = scores.responsible[groups, columns]
    last["digests"][groups] = digests[scores.members[groups, columns]]


def sizes_of(shown: State) -> Ints:
    """Each group's members at the last step, without the missing ones."""
    return np.asarray(shown["last"]["census"][:, Status.LIVE : Status.MISSING].sum(axis=1))


def snapshot_of(group: GroupConfig, membership: Membership, now: int) -> Snapshot:
    shown, roster = membership.groups.state("groups/shown/"), membership.index.roster
    latest, episodes, last = shown["latest"], shown["episode"], shown["last"]
    sizes = sizes_of(shown)
    reporting, refused, scored = sizes > 0, sizes > group.max_members, np.isfinite(latest["score"])
    anomalous, counts = (episodes["start"] > 0) | (latest["score"] > 1), shown["responsible"]["count"]
    columns = [
        Column("anomaly_group_entropy", np.where(reporting, latest["value"], np.nan)),
        Column("anomaly_group_score", np.where(reporting, latest["score"], np.nan)),
        Column("anomaly_group_responsible_members", np.where(anomalous, counts, np.nan)),
        *episode_columns("anomaly_group", episodes, {}),
    ]
    for status in list(Status)[Status.LIVE :]:
        members = np.where(reporting, last["census"][:, status], np.nan)
        columns.append(Column("anomaly_group_members", members, {"state": status.name.lower()}))
    labels = {**group.labels, "group": group.name}
    sheets = [Sheet(f"group/{group.name}", roster, labels, columns, reserved=frozenset({"state"}))]

    still_there = membership.seats["digest"][last["members"]] == last["digests"]
    responsible = np.where(anomalous[:, None] & still_there, last["members"], -1)
    rows, shares, names = responsible[responsible >= 0], last["shares"][responsible >= 0], membership.names
    for position, (signal, series) in enumerate(zip(names.signals, names.rosters, strict=True)):
        ours, values = names.signal[rows] == position, np.full(len(series), np.nan)
        values[names.source_row[rows[ours]]] = shares[ours]
        column = Column("anomaly_group_contribution", values)
        sheets.append(
            Sheet(f"group/{group.name}/{signal}", series, {**labels, "signal": signal}, [column], by=group.by)
        )

    states = {
        "scored": reporting & scored,
        "learning": reporting & ~scored & ~refused,
        "silent": roster.keys.astype(bool) & ~reporting,
        "refused": refused,
    }
    totals = {state: int(groups.sum()) for state, groups in states.items()}
    listing = Listing(roster, states, {"entropy": shown}, lambda row: (names.of(responsible[row]), int(counts[row])))
    return Snapshot(now, sheets, totals, int(np.count_nonzero(episodes["start"])), listing)
