"""Brings saved arrays up to date. Each component has a version of its own, so a change touches only its arrays.

To change a component's record, raise its version, and add a function from the old one to MIGRATIONS.
"""

from collections.abc import Callable

import numpy as np

from detectors.contract import Arrays, State
from detectors.episodes import EPISODE_REASON
from detectors.format_1 import from_judge
from detectors.groups.format_1 import from_crowd, from_verdict
from detectors.presence import PRESENCE, ROLLOUT, Standing
from detectors.settings import HOUR
from detectors.summaries import LATEST, SUMMARY
from detectors.table import widened, with_room
from detectors.trained.detector import TICKET

# Any other component is at version 1. Format 1 named no versions, and all of its components were.
VERSIONS = {"episode": 2, "presence": 2}
_VERSIONS = np.dtype([("component", "U32"), ("version", "i4")])

# Takes the saved arrays, the prefix of the component's owner, and the step. Gives the owner's new arrays.
Migration = Callable[[State, str, int], Arrays]


def _with_reason(saved: State, owner: str, step: int) -> Arrays:
    episodes = saved[f"{owner}episode"]
    return {"episode": episodes, "reason": with_room(len(episodes), EPISODE_REASON)}


def _ticket_alone(saved: State, owner: str, step: int) -> Arrays:
    """No training run outlives a restart, so the tickets are blank."""
    return {"ticket": with_room(len(saved[f"{owner}progress"]), TICKET)}


def _with_standing(saved: State, owner: str, step: int) -> Arrays:
    """Silent series are judged again at the next step. Those that joined before them have had their turn."""
    old = saved[f"{owner}presence"]
    new = widened(old, PRESENCE)
    new["joined"], new["standing"] = old["first_seen"], np.where(old["samples"], Standing.PRESENT, Standing.UNKNOWN)
    new["used"] = old["first_seen"] < saved["position"] - HOUR - ROLLOUT
    return {"presence": new}


def _summarised(saved: State, owner: str, step: int) -> Arrays:
    """The ring of the last steps was for plots. An open episode is told by those of its steps that it held."""
    recent, episodes = saved[f"{owner}recent"], saved[f"{owner}episode"]
    summaries, rows = with_room(len(recent), SUMMARY), np.flatnonzero(episodes["start"])
    length = recent["ring"].shape[1]
    times = saved["position"] - (saved["position"] // step - np.arange(length)) % length * step
    for row in rows.tolist():
        episode, points = episodes[row], recent["ring"][row] + recent["origin"][row]
        points = points[(times >= max(episode["start"], recent["since"][row])) & (times <= episode["last_flagged"])]
        points = points[np.argsort(points[:, 0])[: np.isfinite(points[:, 0]).sum()]]
        extremes = points[[-1, 0]] if len(points) else np.full((2, 4), np.nan)
        summaries[row] = *extremes, *(episode[name] for name in ("start", "last_flagged", "peak", "kind", "running"))
    return {"latest": widened(recent, LATEST), "summary": summaries}


def _nothing(saved: State, owner: str, step: int) -> Arrays:
    """It was read with the `judge`."""
    return {}


MIGRATIONS: dict[tuple[str, int], Migration] = {
    ("progress", 1): _ticket_alone,
    ("episode", 1): _with_reason,
    ("presence", 1): _with_standing,
    ("recent", 1): _summarised,
    ("judge", 1): from_judge,
    ("baseline", 1): _nothing,
    ("verdict", 1): from_verdict,
    ("crowd", 1): from_crowd,
}


def stamped(arrays: State) -> Arrays:
    return {**arrays, "versions": np.array(list(VERSIONS.items()), _VERSIONS)}


def migrated(saved: State, step: int) -> Arrays:
    """Of a signal or a group, whose arrays are named OWNER/COMPONENT. Migrations run in their order, oldest first."""
    arrays, versions = dict(saved), dict(saved["versions"].tolist()) if "versions" in saved else {}
    for (component, version), migrate in MIGRATIONS.items():
        if versions.get(component, 1) <= version:
            before = dict(arrays)
            for owner in (name.removesuffix(component) for name in before if f"/{name}".endswith(f"/{component}")):
                del arrays[owner + component]
                arrays |= {owner + name: array for name, array in migrate(before, owner, step).items()}
    return arrays
