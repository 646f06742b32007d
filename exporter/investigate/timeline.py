"""One series over a period: what it did, and what a detector made of it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from detectors.contract import REASON, Floats, Ints, Kind, Reason
from detectors.episodes import EPISODE_REASON, EpisodeTracker, follow_reasons, spans_of
from detectors.settings import Settings
from detectors.summaries import LINES, Summary, summary_of

_STEP = np.dtype([*((line, "f8") for line in LINES), ("kind", "i1"), ("reason", REASON)])


@dataclass
class Timeline:
    steps: range
    note: str = ""  # on where the band and the score are from
    forecasts: dict[str, Floats] = field(default_factory=dict)  # by horizon, at the step at which each was made

    def __post_init__(self) -> None:
        self.times: Ints = np.arange(self.steps.start, self.steps.stop, self.steps.step)
        self.lines = np.zeros(len(self.steps), _STEP)
        for line in LINES:
            self.lines[line] = np.nan

    def overlap(self, times: Ints) -> tuple[slice, slice]:
        """With these consecutive steps: among its own, and among them."""
        first = (int(times[0]) - self.steps.start) // self.steps.step
        start = max(first, 0)
        stop = max(min(first + len(times), len(self.steps)), start)
        return slice(start, stop), slice(start - first, stop - first)

    def forecast(self, horizon: str) -> Floats:
        return self.forecasts.setdefault(horizon, np.full(len(self.steps), np.nan))

    def episodes(self, settings: Settings) -> Iterator[tuple[Summary, Reason]]:
        tracker = EpisodeTracker(settings)
        score, kind, reason = (np.ascontiguousarray(self.lines[None][name]) for name in ("score", "kind", "reason"))
        state = {name: np.zeros(1, record) for name, record in tracker.layout.items()}
        episodes = tracker.run(state, self.times, score, kind)
        reasons = follow_reasons(np.zeros(1, EPISODE_REASON), episodes, score, reason)
        for _, first, _, last in zip(*spans_of(self.times, episodes.start, score), strict=True):
            steps = slice(first, last + 1)
            lines = [self.lines[line][steps] for line in LINES]
            yield summary_of(self.times[steps], Kind(episodes.kind[0, last]), lines), Reason(*reasons[0, last].item())
