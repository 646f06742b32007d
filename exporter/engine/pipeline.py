"""One signal, from frames of samples to scores and episodes. The live exporter and backtests both run this."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from detectors.contract import Arrays, Block, Flags, Floats, Ints, State
from detectors.episodes import EPISODE_REASON, EpisodeTracker, follow_reasons
from detectors.limits.detector import Exhaustion
from detectors.migrations import migrated, stamped
from detectors.presence import Codes, observe
from detectors.scoring.strictness import settings_layout
from detectors.scoring.thresholds import threshold_layout
from detectors.table import prefixed, with_room
from exporter.config.groups import PeersBy
from exporter.config.signals import LIMIT, SignalConfig
from exporter.engine import recent
from exporter.engine.calendar import Calendar
from exporter.engine.population import Population
from exporter.engine.results import Outcome
from exporter.engine.scoring import FORECAST, Scoring
from exporter.engine.training import Training
from exporter.series import Frame, pack_keys, unpack_keys

_CELLS_A_BLOCK = 100_000
_FEWEST_STEPS_A_BLOCK = 5  # every block pulls each series' state through the processor's cache again


class SignalPipeline:
    def __init__(self, signal: SignalConfig, training: Training | None = None, peers_by: PeersBy = None) -> None:
        """Without `training`, models are fitted on the spot."""
        self.signal = signal
        self.position = 0  # the last step that was scored
        self.refused = 0  # series in the last frame that had no room
        self.calendar = Calendar(signal)
        self.scoring = Scoring(signal, training)
        self.detectors = signal.judges
        self._exhaustion = None if signal.limit is None else Exhaustion(signal.settings, signal.warn_before)
        self._episodes = EpisodeTracker(signal.settings)
        learned, own = dict(self.scoring.layout), dict[str, np.dtype]()
        if self._exhaustion:
            learned |= prefixed(f"{LIMIT}/", self._exhaustion.inherited)
            own |= prefixed(f"{LIMIT}/", self._exhaustion.own)
        each = {**self._episodes.layout, "reason": EPISODE_REASON, "recent": recent.RECENT}
        for name in self.detectors:
            own |= prefixed(f"shown/{name}/", each)
        self.population = Population(signal, peers_by, learned, own)

    def shown(self, detector: str) -> State:
        """A detector's `episode`, `reason` and `recent` arrays."""
        return self.population.table.state(f"shown/{detector}/")

    def reserve(self, frame: Frame) -> None:
        """Give rows to the series that are live now, before history brings dead ones."""
        self.population.admit(frame.keys, self.position, hold_until=int(frame.times[-1]))

    def silent_in(self, frame: Frame) -> list[bytes]:
        """The series whose fate the next frame should bring. An empty frame is one condition, and not theirs."""
        return self.population.silent_in(frame) if self.signal.missing == "report" and frame.keys else []

    def advance(self, frame: Frame) -> Iterator[Outcome]:
        """Score a frame that begins after `position`, as the outcomes are consumed."""
        first, last = int(frame.times[0]), int(frame.times[-1])
        if first != self.position + self.signal.step:
            for name in self.detectors:
                self.shown(name)["recent"]["since"] = 0
        rows = self.population.admit(frame.keys, first, hold_until=first)
        admitted = np.flatnonzero(rows >= 0)
        self.refused, rows = len(rows) - len(admitted), rows[admitted]
        size, steps = self.population.table.size, len(frame.times)
        arrivals = self._arrivals(frame, admitted, rows)
        told = self.population.index.find(list(frame.fates))
        told_fates = np.array(list(frame.fates.values()), np.int8).reshape(-1, steps)[told >= 0]
        stride = max(_FEWEST_STEPS_A_BLOCK, _CELLS_A_BLOCK // max(size, 1))
        for start, end in pairwise(sorted({*range(0, steps, stride), *arrivals, steps})):
            values, present = np.full((size, end - start), np.nan), np.zeros((size, end - start), bool)
            values[rows], present[rows] = frame.values[admitted, start:end], frame.present[admitted, start:end]
            fates = np.zeros(present.shape, np.int8)
            fates[told[told >= 0]] = told_fates[:, start:end]
            limits = None
            if self._exhaustion:
                limits = np.full(values.shape, self.signal.limit if isinstance(self.signal.limit, float) else np.nan)
                if frame.limits is not None:
                    limits[rows] = frame.limits[admitted, start:end]
            if start in arrivals:
                self._inherit(arrivals[start], int(frame.times[start]))
            yield self._score(frame.times[start:end], values, present, fates, limits)
        self.population.forget(last)

    def _arrivals(self, frame: Frame, admitted: Ints, rows: Ints) -> dict[int, Ints]:
        """The rows that may inherit, by the step of their first sample: a block must begin there."""
        if not self.signal.inherit_by or self.signal.missing == "zero":
            return {}
        new = self.population.presence["samples"][rows] == 0
        present = frame.present[admitted[new]]
        firsts = np.where(present.any(axis=1), present.argmax(axis=1), -1)
        return {first: rows[new][firsts == first] for first in np.unique(firsts[firsts >= 0]).tolist()}

    def _inherit(self, heirs: Ints, now: int) -> None:
        shown = self.shown(self.detectors[0])
        scored = self.population.presence["samples"] > 0
        if self.signal.detectors:
            scored &= ~np.isnan(shown["recent"]["upper"])
        self.population.inherit(heirs, now, scored, calm=shown["episode"]["start"] == 0)

    def _score(self, times: Ints, values: Floats, present: Flags, fates: Codes, limits: Floats | None) -> Outcome:
        seen, sparse = self.population.presence, self.signal.missing == "zero"
        if sparse:
            values[~present] = 0
        dark = np.asarray(np.isnan(values).all(axis=0))
        standing = observe(seen, times, self.signal.step, present, dark, fates, sparse)
        if sparse:
            present = (seen["samples"] > 0)[:, None] & (times >= seen["first_seen"][:, None])
        clock, excluded = self.calendar.clock(times), self.calendar.excluded(times)
        judged = np.where(excluded | (times < seen["grace_until"][:, None]), np.nan, values)
        table, block, seconds_left = self.population.table, Block(times, clock, judged, judged), None
        scores, forecasts = self.scoring.run(table, block)
        if self._exhaustion and limits is not None:
            scores[LIMIT], seconds_left = self._exhaustion.run(table.state(f"{LIMIT}/"), block, limits)
        if sparse:
            # Rows learn from zeros before their series exists, but have nothing to show for it.
            for matrix in (values, *(verdict.score for verdict in scores.values())):
                matrix[~present] = np.nan
        episodes, reasons = {}, {}
        for name in self.detectors:
            shown = self.shown(name)
            episodes[name] = self._episodes.run(shown, times, scores[name].score, scores[name].kind)
            reasons[name] = follow_reasons(shown["reason"], episodes[name], scores[name].score, scores[name].reason)
            recent.record(shown["recent"], times, self.signal.step, values, scores[name], self.scoring.live_from)
        self.position = int(times[-1])
        roster = self.population.index.roster
        return Outcome(
            roster, times, clock, values, standing, excluded, scores, episodes, reasons, seconds_left, forecasts
        )

    def export(self) -> Arrays:
        """Everything learned, as views: use them before the next frame."""
        keys = pack_keys(self.population.index.roster)
        learned = {**self.population.table.state(), **self.scoring.export()}
        return stamped({**learned, "keys": keys, "position": np.array(self.position)})

    def restore(self, saved: Arrays) -> bool:
        """Continue from an export, taking over its arrays. False if they are not this pipeline's kind."""
        saved = migrated(saved, self.signal.step)
        saved |= self._additions(saved)
        if not self.population.table.fits(saved):
            return False
        self.population.table.adopt(saved)
        self.population.restore(unpack_keys(saved["keys"]))
        self.scoring.restore(saved)
        self.position = int(saved["position"])
        return True

    def _additions(self, saved: Arrays) -> Arrays:
        """What only some settings need starts afresh when they are set, and costs nothing else that was learned."""
        settings = self.signal.settings
        optional = tuple(f"/{name}" for name in (*threshold_layout(settings.threshold), *settings_layout(settings)))
        return {
            name: with_room(len(saved["presence"]), rows.dtype)
            for name, rows in self.population.table.state().items()
            if name.startswith((f"{LIMIT}/", f"shown/{LIMIT}/", FORECAST)) or name.endswith(optional)
            if name not in saved or saved[name].dtype != rows.dtype
        }
