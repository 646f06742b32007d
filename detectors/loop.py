"""One pass over a block: predict, draw the band, measure, score, and then learn.

They share a loop because each step's verdict decides what may be learned from it.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detectors.compiled import Record, compiled, inlined
from detectors.contract import Floats, Ints, Kind, Measure
from detectors.features.comparisons import COMPARISONS, TERMS, compare
from detectors.features.context import describe
from detectors.features.flatline import flatline_score
from detectors.features.floats import beyond, resolution
from detectors.features.lateness import count_missing
from detectors.features.outlook import OUTLOOK, REACH, look_ahead
from detectors.features.residuals import DOWN, LANES, UP, measure
from detectors.features.yardsticks import begin_yardsticks, forget_departures
from detectors.models.seasonal.clock_change import consider_change
from detectors.models.seasonal.model import begin, carried, level_at, profiles_at, to_other_clock, usual_at
from detectors.pace import Pace
from detectors.scoring.allowances import error_allowance, usual_allowance
from detectors.scoring.band import BAND_INPUTS, BAND_SUMS, band_width, fill_band_inputs
from detectors.scoring.learning import OBSERVATION, learn_step
from detectors.scoring.reasons import explain
from detectors.scoring.routines import routine_reach
from detectors.scoring.scorer import FIRST, INPUTS, attention, network_score
from detectors.scoring.strictness import Verdicts
from detectors.scoring.warmup import FIRST_VALUES, collect, median_and_spread
from detectors.settings import LEARNING, WEEK
from detectors.state import Components

# Room for one step's figures. Pairs are by side.
SCRATCH = np.dtype(
    [
        ("outlook", OUTLOOK),
        ("seen", OBSERVATION),
        ("heads", "i8"),  # see `network_score`
        ("explained_above", "f8"),  # the settings will not flag a lower score, so it needs no reason
        *((name, "f8", (2,)) for name in ("usual_allowance", "error_allowance", "routine", "width")),
        ("band_inputs", "f4", (2, BAND_INPUTS)),
        ("band_sums", "f4", (BAND_SUMS,)),
        ("sizes", "f4", (LANES,)),
        ("terms", TERMS),
        ("inputs", "f4", (INPUTS,)),
        ("hidden", "f4", (FIRST,)),
    ]
)
# What the scorer saw at a step, for training. The last two are in widths of the band, and the error is -1 where a
# routine excuses the value.
TRACE = np.dtype([("inputs", "f4", (INPUTS,)), ("band_inputs", "f4", (BAND_INPUTS,)), ("error", "f4")])
_UNDECIDED = 0.1  # usual errors; the score fades out where the side changes, so that it has no jump
_GARBAGE = 4  # reaches; before the first score, only a value this far off is kept from the model


class Ahead(NamedTuple):
    """Asks for the seasonal model's view of later times, as it stands at each step."""

    seconds: Ints  # by horizon
    clocks: Ints  # by horizon and step
    levels: Floats  # the answers, by horizon, series and step
    seasons: Floats

    @classmethod
    def asking(cls, seconds: Ints, clocks: Ints, rows: int) -> Ahead:
        return cls(seconds, clocks, *np.full((2, len(seconds), rows, clocks.shape[1]), np.nan))


@compiled
def run_block(
    state: Components,
    plans: NDArray[Any],
    pace: Pace,
    weights: NDArray[Any],
    times: Ints,
    clocks: Ints,
    clock_changes: Ints,
    values: Floats,
    verdicts: Verdicts,
    scratch: NDArray[Any],
    trace: NDArray[Any],
    ahead: Ahead,
) -> None:
    """`verdicts.expected` brings another model's predictions. Where it has none, the seasonal model's stand in."""
    work, outlook, fitted = scratch[0], scratch[0].outlook, weights[0]
    expected, above, below, scores, kinds, reasons = verdicts
    outlook.step = pace.step
    for row in range(len(values)):
        series = Components(
            state.warmup[row],
            state.seasonal[row],
            state.clock[row],
            state.averages[row],
            state.yardsticks[row],
            state.noise[row],
            state.schedule[row],
            state.extremes[row],
            state.lateness[row],
            state.flatline[row],
            state.incident[row],
        )
        for column in range(len(times)):
            value, outlook.time = values[row, column], times[column]
            if series.warmup.samples < FIRST_VALUES:
                if not np.isnan(value) and collect(series.warmup, outlook.time, value):
                    _begin(series, outlook.time)
                continue
            _predict(series, plans, pace, outlook, clocks[column], clock_changes[column], expected[row, column])
            for horizon, seconds in enumerate(ahead.seconds):
                clock = (ahead.clocks[horizon, column] + series.clock.offset) % WEEK
                ahead.levels[horizon, row, column] = level_at(series.seasonal, outlook.time + seconds)
                ahead.seasons[horizon, row, column] = profiles_at(series.seasonal, plans, clock)
            look_ahead(outlook, series)
            up, down = _draw_band(series, fitted, work)
            expected[row, column] = outlook.expected
            if outlook.samples >= LEARNING:
                above[row, column], below[row, column] = up, down
            if np.isnan(value):
                continue
            by_band = (value - outlook.expected) / (up if value > outlook.expected else -down)
            score, kind = _score(series, fitted, pace, work, value, by_band, reasons[row, column], len(trace) > 0)
            if outlook.samples >= LEARNING:
                scores[row, column], kinds[row, column] = score, kind
            if len(trace):
                _record(trace[row, column], work)
            learn_step(series, plans, pace, outlook, work.seen, work.sizes)


@inlined
def _begin(series: Components, time: int) -> None:
    median, spread = median_and_spread(series.warmup)
    begin(series.seasonal, time, median)
    begin_yardsticks(series.yardsticks, spread)
    series.averages.previous = series.averages.mean = median
    series.noise.mean = spread


@inlined
def _predict(
    series: Components, plans: NDArray[Any], pace: Pace, outlook: Record, clock: int, change: int, predicted: float
) -> None:
    seasonal, incident, time, settled = series.seasonal, series.incident, outlook.time, series.seasonal.settled
    consider_change(series.clock, change)
    outlook.clock = (clock + series.clock.offset) % WEEK
    shifted = incident.accepted_at if incident.former else 0
    outlook.usual, outlook.edge[UP], outlook.edge[DOWN] = usual_at(seasonal, plans, pace, time, outlook.clock, shifted)
    if seasonal.settled != settled:
        forget_departures(series.yardsticks)
    outlook.season, outlook.fallback = outlook.usual - level_at(seasonal, time), outlook.usual + carried(seasonal)
    outlook.expected, outlook.other = outlook.fallback if np.isnan(predicted) else predicted, 0.0
    if series.clock.other:
        outlook.other = to_other_clock(seasonal, plans, outlook.clock, (outlook.clock + series.clock.other) % WEEK)


@inlined
def _draw_band(series: Components, weights: Record, work: Record) -> tuple[float, float]:
    """How far it reaches above and below the prediction."""
    for side in range(2):
        work.usual_allowance[side] = usual_allowance(series, work.outlook, side)
        work.error_allowance[side] = work.usual_allowance[side] + error_allowance(series, work.outlook, side)
        fill_band_inputs(work.band_inputs[side], series, work.outlook, side)
    for side in range(2):
        work.width[side] = band_width(weights, work.band_inputs[side], work.band_sums) + work.outlook.tiny
        work.routine[side] = routine_reach(series, work.outlook, side)
        if work.routine[side]:
            lead = (work.outlook.expected - work.outlook.usual) * (1 - 2 * side)
            work.width[side] = max(work.width[side], work.routine[side] - lead - work.error_allowance[side])
    return work.width[UP] + work.error_allowance[UP], work.width[DOWN] + work.error_allowance[DOWN]


@inlined
def _score(
    series: Components,
    weights: Record,
    pace: Pace,
    work: Record,
    value: float,
    by_band: float,
    reason: Record,
    tracing: bool,
) -> tuple[float, int]:
    """Gives the score and the kind, and fills in the observation and the reason."""
    outlook, seen, averages = work.outlook, work.seen, series.averages
    seen.value, seen.change = value, value - averages.previous
    seen.departure = beyond(value - outlook.usual, work.usual_allowance[UP], work.usual_allowance[DOWN])
    seen.error = beyond(value - outlook.expected, work.error_allowance[UP], work.error_allowance[DOWN])
    measure(averages, work.sizes, outlook, value, seen.departure, seen.error)
    surprise = REACH * series.noise.mean + outlook.granularity
    count_missing(series.lateness, outlook.season, seen.departure, surprise, outlook.in_incident > 0)
    lean = seen.error if by_band > 1 else seen.error + seen.departure - averages.local + averages.drift
    seen.side = UP if lean > 0 else DOWN
    seen.routine = abs(seen.departure) < work.routine[seen.side]

    # Outside the band, its allowances do not shrink the score. The two agree at its edge.
    score = abs(seen.error) / work.width[seen.side] if by_band > 1 else by_band
    share = attention(series.yardsticks, work.sizes, seen.side, outlook.floor)
    share *= min(abs(lean) / (_UNDECIDED * outlook.noise + outlook.tiny), 1.0)
    if share or tracing:
        compare(work.inputs, work.terms, series, outlook, work.sizes, seen.side, seen.departure)
        for at, context in enumerate(describe(series, outlook, seen.side, value)):
            work.inputs[COMPARISONS + at] = context
        routine = work.routine[seen.side]
        beyond_routine = abs(seen.departure) / routine if routine else np.inf
        score = max(score, min(share * network_score(weights, work.inputs, work.hidden, work.heads), beyond_routine))
    moved = abs(seen.change) > resolution(value)
    frozen = flatline_score(series.flatline, moved, series.noise.repeats, pace, outlook.samples)

    if outlook.samples < LEARNING:
        seen.flagged = seen.held = abs(seen.error) > _GARBAGE * max(outlook.reach, series.noise.quantum)
    else:
        seen.flagged, seen.held = max(score, frozen) > 1, by_band > 1 or (score > 1 and abs(seen.error) > outlook.reach)
    if frozen > score and by_band <= 1:
        reason.measure, reason.multiple = Measure.FROZEN.value, series.flatline.run * pace.step
        return frozen, Kind.FLAT.value
    score = max(score, frozen)
    if score < work.explained_above:
        return score, Kind.SPIKE.value if seen.side == UP else Kind.DIP.value
    return score, explain(reason, series, outlook, seen, work.sizes, by_band > 1)


@inlined
def _record(trace: Record, work: Record) -> None:
    side = UP if work.seen.value > work.outlook.expected else DOWN
    trace.error = -1 if work.seen.routine else abs(work.seen.error) / work.width[side]
    for at in range(INPUTS):
        trace.inputs[at] = work.inputs[at]
    for at in range(BAND_INPUTS):
        trace.band_inputs[at] = work.band_inputs[side, at] / work.width[side]
