"""One signal, from frames of samples to scores and episodes. The live exporter and backtests both run this."""

from collections.abc import Collection, Iterator

import numpy as np

from detectors.contract import Arrays, Block, Flags, Ints, State
from detectors.episodes import EPISODE_REASON, EpisodeTracker, follow_reasons
from detectors.limits.detector import Exhaustion
from detectors.migrations import migrated, stamped
from detectors.presence import Standing, observe
from detectors.scoring.strictness import settings_layout
from detectors.scoring.thresholds import threshold_layout
from detectors.table import prefixed, with_room
from exporter.config.groups import PeersBy
from exporter.config.signals import LIMIT, SignalConfig
from exporter.engine import recent
from exporter.engine.calendar import Calendar
from exporter.engine.gaps import GapWatch
from exporter.engine.population import Population
from exporter.engine.results import Outcome
from exporter.engine.scoring import FORECAST, Scoring
from exporter.engine.seating import SeatedFrame
from exporter.engine.silence import steps_before_a_newcomer
from exporter.engine.training import Training
from exporter.series import Frame, Questions, pack_keys, unpack_keys

_CELLS_A_BLOCK = 100_000
_FEWEST_STEPS_A_BLOCK = 5  # every block pulls each series' state through the processor's cache again


def saved_detectors(saved: Arrays) -> set[str]:
    return {name.split("/")[1] for name in saved if name.startswith("shown/")}


class SignalPipeline:
    def __init__(
        self, signal: SignalConfig, training: Training | None = None, peers_by: PeersBy = None, trains: bool = True
    ) -> None:
        """Without `training`, models are fitted on the spot. Unless it `trains`, it keeps those that it has."""
        self.signal = signal
        self.position = 0  # the last step that was scored
        self.refused = 0  # series in the last frame that had no room
        self.calendar = Calendar(signal)
        self.scoring = Scoring(signal, training, trains)
        self.detectors = signal.judges
        self._exhaustion = None if signal.limit is None else Exhaustion(signal.settings, signal.warn_before)
        self._episodes = EpisodeTracker(signal.settings)
        self._gaps = GapWatch(signal)
        learned, own = dict(self.scoring.layout), dict(self._gaps.layout)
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

    @property
    def known(self) -> Collection[bytes]:
        """The keys of the series that have a row."""
        return self.population.index.rows

    @property
    def awaits_model(self) -> bool:
        return self.scoring.awaits_model

    def reserve(self, frame: Frame) -> None:
        """Give rows to the series that are live now, before history brings dead ones."""
        self.scoring.live_from = int(frame.times[-1])
        self.population.admit(frame.keys, self.position, hold_until=self.scoring.live_from)

    def questions(self, frame: Frame, to_learn: bool = False) -> Questions:
        """About the next frame. An empty one is one condition, and not a fate of each series."""
        silent = self.population.silent_in(frame) if self.signal.missing == "report" and frame.keys else []
        harmless = to_learn and not self._gaps.distorts
        return Questions(silent, None if harmless else self._gaps.suspects(self.population, frame))

    def advance(self, frame: Frame) -> Iterator[Outcome]:
        """Score a frame that begins after `position`, as the outcomes are consumed."""
        signal, population = self.signal, self.population
        first, last = int(frame.times[0]), int(frame.times[-1])
        if first != self.position + signal.step:
            for name in self.detectors:
                self.shown(name)["recent"]["since"] = 0
        rows = population.admit(frame.keys, first, hold_until=first)
        self.refused = int(np.count_nonzero(rows < 0)) + frame.overflow
        seated, start = SeatedFrame(frame, rows, population), 0
        sparse = signal.missing == "zero"
        heirs = bool(signal.inherit_by) and not sparse
        while start < len(frame.times):
            end = start + max(_FEWEST_STEPS_A_BLOCK, _CELLS_A_BLOCK // max(population.table.size, 1))
            times, present = frame.times[start:end], seated.present(slice(start, end))
            if start:
                population.forget(int(times[0]) - signal.step, seated.rows_present_from(start))
            if heirs and len(new := np.flatnonzero(present[:, 0] & (population.presence["samples"] == 0))):
                self._inherit(new, int(times[0]))
            steps = steps_before_a_newcomer(population.presence, times, present, signal.step, sparse, heirs)
            yield self._score(seated, slice(start, start + steps), np.ascontiguousarray(present[:, :steps]))
            start += steps
        population.forget(last)

    def _inherit(self, heirs: Ints, now: int) -> None:
        shown = self.shown(self.detectors[0])
        scored = self.population.presence["samples"] > 0
        if self.signal.detectors:
            scored &= ~np.isnan(shown["recent"]["upper"])
        self.population.inherit(heirs, now, scored, calm=shown["episode"]["start"] == 0)

    def _score(self, seated: SeatedFrame, steps: slice, present: Flags) -> Outcome:
        seen, sparse = self.population.presence, self.signal.missing == "zero"
        times, values, fates = seated.frame.times[steps], seated.values(steps), seated.fates(steps)
        withheld = self._gaps.withheld(self.population, seated, steps, values)
        if sparse:
            values[~present] = 0
        values[withheld] = np.nan
        dark = np.asarray(np.isnan(values).all(axis=0))
        standing = observe(seen, times, self.signal.step, present, dark, fates, sparse)
        standing[withheld] = Standing.DARK  # to a group, a value that is withheld is not one that is missing
        if sparse:
            present = (seen["samples"] > 0)[:, None] & (times >= seen["first_seen"][:, None])
        clock, excluded = self.calendar.clock(times), self.calendar.excluded(times)
        judged = np.where(excluded | (times < seen["grace_until"][:, None]), np.nan, values)
        table, block, seconds_left = self.population.table, Block(times, clock, judged, judged), None
        scores, forecasts = self.scoring.run(table, block)
        if self._exhaustion:
            limits = seated.limits(steps, self.signal.limit)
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

    def continue_episodes(self, former: SignalPipeline) -> None:
        """Take over the open episodes of a pipeline that this one replaces, so that no alert is sent twice."""
        for name in set(self.detectors) & set(former.detectors):
            theirs, ours = former.shown(name), self.shown(name)
            sources = np.flatnonzero(theirs["episode"]["start"])
            rows = self.population.index.find(former.population.index.roster.keys[sources].tolist())
            for array in ("episode", "reason"):
                ours[array][rows[rows >= 0]] = theirs[array][sources[rows >= 0]]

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
            if name.startswith((f"{LIMIT}/", f"shown/{LIMIT}/", FORECAST, "gaps")) or name.endswith(optional)
            if name not in saved or saved[name].dtype != rows.dtype
        }
