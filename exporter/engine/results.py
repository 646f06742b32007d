"""What the engine hands on: outcomes of whole blocks, and finished snapshots of the last step."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from detectors.contract import Flags, Floats, Forecasts, Ints, Scores, State
from detectors.episodes import Episodes
from detectors.presence import Codes
from exporter.series import Roster

BASELINE = "baseline"  # the scores of `auto` for all series, where only some are judged by it


@dataclass(frozen=True)
class Outcome:
    """One signal's results for consecutive steps, a row for each of the roster's."""

    roster: Roster
    times: Ints
    clock: Ints  # see Block.clock
    values: Floats  # as observed, even where they were not judged
    standing: Codes  # a Standing
    excluded: Flags  # by `exclude`, or because it is off
    scores: Mapping[str, Scores]  # for each judge, and for `auto` if there is any detector
    episodes: Mapping[str, Episodes]
    reasons: Mapping[str, NDArray[Any]] = field(default_factory=dict)  # the open episode's REASON so far
    seconds_left: Floats | None = None  # until the limit
    forecasts: Mapping[str, Forecasts] = field(default_factory=dict)  # by horizon
    last_seen: Ints = field(default_factory=lambda: np.empty(0, np.int64))  # before these steps

    @property
    def baseline(self) -> Scores:
        return self.scores.get(BASELINE) or self.scores["auto"]

    def columns(self, steps: slice) -> Self:
        """The part that groups need, for some of the steps."""
        return replace(
            self,
            times=self.times[steps],
            clock=self.clock[steps],
            values=self.values[:, steps],
            standing=self.standing[:, steps],
            excluded=self.excluded[..., steps],
            scores={"auto": Scores(**{name: matrix[:, steps] for name, matrix in vars(self.baseline).items()})},
            episodes={},
            reasons={},
            seconds_left=None,
            forecasts={},
        )


@dataclass(frozen=True)
class Column:
    """One gauge's value for each row of a sheet; NaN leaves the sample out."""

    gauge: str  # a key of names.GAUGES
    values: Floats
    labels: Mapping[str, str] = field(default_factory=dict)  # such as detector, kind or horizon


@dataclass(frozen=True)
class Sheet:
    """Gauges over one roster. Outputs keep what they derive from its labels under `name`, from step to step."""

    name: str  # unique in the process, such as signal/api_cpu
    roster: Roster
    labels: Mapping[str, str]  # added to every sample
    columns: list[Column]
    reserved: frozenset[str] = frozenset()  # label names that columns use, beyond names.OWN_LABELS
    by: tuple[str, ...] | None = None  # where the rows are a group's members: the labels that are the group's


@dataclass(frozen=True)
class Listing:
    """Every series or group, for the page. `shown` is not copied, so it may be a step ahead of the rest."""

    roster: Roster
    states: Mapping[str, Flags]  # the rows in each
    shown: Mapping[str, State]  # by judge: the arrays `latest`, `episode` and `summary`, and for a signal `reason`
    # For a group's row: the most responsible members, and how many are responsible.
    blamed: Callable[[int], tuple[Sequence[tuple[str, Mapping[str, str]]], int]] = lambda row: ((), 0)


@dataclass(frozen=True)
class Snapshot:
    """A signal or a group after its last step."""

    time: int
    sheets: list[Sheet]
    counts: Mapping[str, int] = field(default_factory=dict)  # series, or groups, in each state
    open_episodes: int = 0
    listing: Listing | None = None


Phase = Literal["starting", "warming up", "live", "no data", "failing", "waiting"]


@dataclass(frozen=True)
class Status:
    """A signal or a group, as the page shows it."""

    name: str
    is_group: bool
    query: str  # for a group: its signals
    unit: str
    phase: Phase
    progress: float  # of the warm-up, from 0 to 1
    last_error: str  # empty once it has recovered
    snapshot: Snapshot | None
    note: str = ""  # on how it is being scored
    cause: str = ""  # of the error: a source's Reason, or `empty` for a query that should have data
