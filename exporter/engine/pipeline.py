"""One signal, from frames of samples to scores and episodes. The live exporter and backtests both run this."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import cache, partial

import numpy as np

from detectors.contract import Arrays, Block, Flags, Floats, Ints, Scores, State
from detectors.episodes import EPISODE_REASON, Episodes, EpisodeTracker, follow_reasons
from detectors.limits.detector import Exhaustion
from detectors.migrations import migrated, stamped
from detectors.patterns import Run
from detectors.presence import Standing, observe
from detectors.scoring.strictness import settings_layout
from detectors.scoring.thresholds import threshold_layout
from detectors.summaries import LATEST, SUMMARY, follow
from detectors.table import prefixed, with_room
from exporter.config.groups import PeersBy
from exporter.config.signals import LIMIT, SignalConfig
from exporter.engine.exclusions import Exclusions
from exporter.engine.gaps import GapWatch
from exporter.engine.population import Population
from exporter.engine.results import BASELINE, Outcome
from exporter.engine.scoring import FORECAST, Scoring
from exporter.engine.seating import SeatedFrame
from exporter.engine.silence import steps_before_a_newcomer
from exporter.engine.training import Training
from exporter.engine.variants import Rows, Variant, Variants
from exporter.series import Frame, Questions, pack_keys, unpack_keys
from exporter.verdicts import Patterns

EXCLUDED = "excluded"  # the array that says so of the last step
_CELLS_A_BLOCK = 100_000
_FEWEST_STEPS_A_BLOCK = 5  # every block pulls each series' state through the processor's cache again


def saved_detectors(saved: Arrays) -> set[str]:
    return {name.split("/")[1] for name in saved if name.startswith("shown/")}


def _for_some(auto: Scores, unwanted: Flags) -> dict[str, Scores]:
    """Groups still hear the series that an override has given other detectors."""
    if not unwanted.any():
        return {}
    lines = {
        name: np.where(unwanted[:, None], np.nan, getattr(auto, name))
        for name in ("expected", "lower", "upper", "score")
    }
    return {BASELINE: auto, "auto": replace(auto, **lines)}


class SignalPipeline:
    def __init__(
        self, signal: SignalConfig, training: Training | None = None, peers_by: PeersBy = None, trains: bool = True
    ) -> None:
        """Without `training`, models are fitted on the spot. Unless it `trains`, it keeps those that it has."""
        self.signal = signal
        self.position = 0  # the last step that was scored
        self.normal: Callable[[], Patterns] = dict  # by users' verdicts
        self._runs: dict[tuple[str, bytes], Run] = {}
        self.refused = 0  # series in the last frame that had no room
        self.variants = Variants(signal)
        self.scoring = Scoring(self.variants, training, trains)
        self.detectors = signal.judges
        self._exclusions = Exclusions(self.variants) if signal.exclude or signal.for_some_series else None
        self._exhaustion = cache(lambda variant: Exhaustion(variant.signal.settings, variant.signal.warn_before))
        self._episodes = cache(lambda variant: EpisodeTracker(variant.signal.settings))
        self._gaps = GapWatch(signal)
        learned, own = dict(self.scoring.layout), dict(self._gaps.layout)
        if LIMIT in self.detectors:
            learned |= prefixed(f"{LIMIT}/", self._exhaustion(self.variants.base).inherited)
            own |= prefixed(f"{LIMIT}/", self._exhaustion(self.variants.base).own)
        if self._exclusions:
            own[EXCLUDED] = np.dtype(bool)
        each = {**self._episodes(self.variants.base).layout, "reason": EPISODE_REASON, "latest": LATEST}
        each["summary"] = SUMMARY
        for name in self.detectors:
            own |= prefixed(f"shown/{name}/", each)
        self.population = Population(self.variants, peers_by, learned, own)

    def shown(self, detector: str) -> State:
        """A detector's `episode`, `reason`, `latest` and `summary` arrays."""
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
        rows = population.admit(frame.keys, first, hold_until=first)
        self.refused = int(np.count_nonzero(rows < 0)) + frame.overflow
        seated, start = SeatedFrame(frame, rows, population), 0
        sparse = signal.missing == "zero"
        heirs = population.has_heirs and not sparse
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
        scored = self.population.presence["samples"] > 0
        if bands := [self.shown(detector.type)["latest"]["upper"] for detector in self.signal.detectors]:
            scored &= ~np.isnan(bands).all(axis=0)
        calm = ~np.any([self.shown(name)["episode"]["start"] for name in self.detectors], axis=0)
        self.population.inherit(heirs, now, scored, calm)

    def _score(self, seated: SeatedFrame, steps: slice, present: Flags) -> Outcome:
        seen, sparse = self.population.presence, self.signal.missing == "zero"
        times, values, fates = seated.frame.times[steps], seated.values(steps), seated.fates(steps)
        withheld = self._gaps.withheld(self.population, seated, steps, values)
        if sparse:
            values[~present] = 0
        values[withheld] = np.nan
        dark = np.asarray(np.isnan(values).all(axis=0))
        last_seen = seen["last_seen"].copy()
        standing = observe(seen, times, self.signal.step, present, dark, fates, sparse)
        standing[withheld] = Standing.DARK  # to a group, a value that is withheld is not one that is missing
        if sparse:
            present = (seen["samples"] > 0)[:, None] & (times >= seen["first_seen"][:, None])
        table, roster = self.population.table, self.population.index.roster
        clock, excluded = self.variants.base.calendar.clock(times), np.zeros(len(times), bool)
        if self._exclusions:
            excluded = self._exclusions.at(roster, seated.frame, steps)
            table.state()[EXCLUDED][:] = excluded[:, -1]
        judged = np.where(excluded | (times < seen["grace_until"][:, None]), np.nan, values)
        block, seconds_left = Block(times, clock, judged, judged), None
        scores, forecasts = self.scoring.run(table, roster, block)
        self._tolerate(times, values, scores)
        if self.variants.has_overrides and "auto" in self.detectors:
            scores |= _for_some(scores["auto"], self.variants.rows_without(roster, "auto"))
        if LIMIT in self.detectors:
            scores[LIMIT], seconds_left = self._run_limits(block, seated, steps)
        if sparse:
            # Rows learn from zeros before their series exists, but have nothing to show for it.
            for matrix in (values, *(verdict.score for verdict in scores.values())):
                matrix[~present] = np.nan
        episodes, reasons = {}, {}
        for name in self.detectors:
            shown = self.shown(name)
            episodes[name] = self.variants.run(roster, shown, partial(self._track, times, scores[name]))
            reasons[name] = follow_reasons(shown["reason"], episodes[name], scores[name].score, scores[name].reason)
            lines = [values, scores[name].expected, scores[name].lower, scores[name].upper, scores[name].score]
            follow(shown["latest"], shown["summary"], times, episodes[name], lines)
        self.position = int(times[-1])
        return Outcome(
            roster,
            times,
            clock,
            values,
            standing,
            excluded,
            scores,
            episodes,
            reasons,
            seconds_left,
            forecasts,
            last_seen,
        )

    def _tolerate(self, times: Ints, values: Floats, scores: dict[str, Scores]) -> None:
        for key, patterns in self.normal().items():
            if (row := self.population.index.rows.get(key)) is not None:
                for name in (name for name in scores if (scores[name].score[row] > 1).any()):
                    settings = self.variants.of(key).signal.settings
                    run = self._runs.setdefault((name, key), Run())
                    run.tolerate(patterns, settings, times, values, scores[name], row)

    def _run_limits(self, block: Block, seated: SeatedFrame, steps: slice) -> tuple[Scores, Floats]:
        roster, limits = self.population.index.roster, seated.limits(steps, self.signal.limit)
        for variant, rows in self.variants.parts(roster):
            if variant.signal.limit != self.signal.limit:
                limits[rows] = seated.limits(steps, variant.signal.limit)[rows]
        if self.variants.has_overrides:  # a limit that was taken away must not linger
            unlimited = self.variants.rows_with(roster, lambda variant: variant.signal.limit is None)
            block = replace(block, values=np.where(unlimited[:, None], np.nan, block.values))
        return self.variants.run(
            roster,
            self.population.table.state(f"{LIMIT}/"),
            lambda variant, state, rows: self._exhaustion(variant).run(
                state, variant.part_of(block, rows), limits[rows]
            ),
        )

    def _track(self, times: Ints, scores: Scores, variant: Variant, state: State, rows: Rows) -> Episodes:
        return self._episodes(variant).run(state, times, scores.score[rows], scores.kind[rows])

    def continue_episodes(self, former: SignalPipeline) -> None:
        """Take over the open episodes of a pipeline that this one replaces, so that no alert is sent twice."""
        for name in set(self.detectors) & set(former.detectors):
            theirs, ours = former.shown(name), self.shown(name)
            sources = np.flatnonzero(theirs["episode"]["start"])
            rows = self.population.index.find(former.population.index.roster.keys[sources].tolist())
            for array in ("episode", "reason", "summary"):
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
        needs = self.variants.layout(
            lambda each: {**threshold_layout(each.settings.threshold), **settings_layout(each.settings)}
        )
        optional = tuple(f"/{name}" for name in needs)
        return {
            name: with_room(len(saved["presence"]), rows.dtype)
            for name, rows in self.population.table.state().items()
            if name.startswith((f"{LIMIT}/", f"shown/{LIMIT}/", FORECAST, "gaps", EXCLUDED)) or name.endswith(optional)
            if name not in saved or saved[name].dtype != rows.dtype
        }
