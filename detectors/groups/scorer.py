"""The group score: five fitted networks of the kind that scores a series, over the inputs of `features.py`.

What a network has scored near this hour on two of the last seven days, or in both of the last two weeks, is a routine.
Its score is divided by that.
"""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detectors.compiled import Record, codes, compiled, inlined
from detectors.contract import Flags, Floats, Ints
from detectors.features.floats import SMALLEST
from detectors.features.outlook import ROOM
from detectors.features.residuals import LANES
from detectors.features.schedule import HABIT_NEAR, SCHEDULE, WEEKLY, note_departure, turn_hour
from detectors.features.yardsticks import MEAN, MEDIAN, YARDSTICKS, begin_yardsticks, count_step, note_peaks, note_sizes
from detectors.groups.contract import RESIZED, GroupBlock
from detectors.groups.features import (
    BANKS,
    INPUTS,
    LASTING,
    POOLED,
    REGROUPED,
    SIZES,
    STATISTICS,
    fill_inputs,
    pool,
    smooth,
)
from detectors.groups.options import GroupOptions
from detectors.pace import Pace
from detectors.scoring.scorer import FIRST, head_output
from detectors.scoring.weights import network_fields
from detectors.settings import HOUR, LEARNING, WEEK


class Head(IntEnum):
    LABELLED = 0  # what operators call an incident of a machine or a service
    CROWD = 1  # many members anomalous together
    ALONE = 2  # one member, far beyond what the members usually reach
    APART = 3  # a member away from its peers
    LINKS = 4  # members that move together differently


HEADS = len(Head)
WEIGHTS = np.dtype(network_fields(HEADS, INPUTS))
GROUP = np.dtype(
    [
        ("banks", YARDSTICKS, (BANKS,)),
        ("schedules", SCHEDULE, ((HEADS + 1) // 2,)),  # each has two sides, so it serves two heads
        ("averages", "f4", (LASTING,)),
        *((name, "i8") for name in ("steps", "size", "upset_until")),
    ],
    align=True,
)
_SCRATCH = np.dtype(
    [("sizes", "f4", (SIZES,)), ("learned", "f4", (LANES,)), ("inputs", "f4", (INPUTS,)), ("hidden", "f4", (FIRST,))]
)
TRACE = np.dtype([("inputs", "f4", (INPUTS,))])  # what the scorer saw at a step, for training
FIRST_SCORE = 2 * LEARNING  # steps; the members learn first, and then the group
_FIRST_YARDSTICK = 0.5
_, _SECOND_HIGHEST = codes(2)  # of the seven days
_FIRST_LINK = len(STATISTICS) * REGROUPED


class Census(NamedTuple):
    """By group and step."""

    judged: Flags
    news: Flags  # some value has changed
    size: Ints  # members that have not fallen silent


def score_heads(
    groups: NDArray[Any],
    weights: NDArray[Any],
    block: GroupBlock,
    evidence: Floats,
    census: Census,
    options: GroupOptions,
    trace: NDArray[Any],
) -> Floats:
    """A score for each head, group and step. NaN while learning."""
    scores, scratch = np.full((HEADS, *census.size.shape), np.nan), np.zeros(1, _SCRATCH)
    (rows, bounds), rules = block.seating, (Pace.of(options.settings), options.window, options.fade_steps > 0)
    _score(groups, weights, rows, bounds, block.clock, evidence, census, *rules, scratch, scores, trace)
    scores *= options.settings.sensitivity
    return scores


@compiled
def _score(
    groups: NDArray[Any],
    weights: NDArray[Any],
    rows: Ints,
    bounds: Ints,
    clocks: Ints,
    evidence: Floats,
    census: Census,
    pace: Pace,
    window: int,
    fades: bool,
    scratch: NDArray[Any],
    scores: Floats,
    trace: NDArray[Any],
) -> None:
    work, figures = scratch[0], np.empty(len(rows) + 1)
    for index, group in enumerate(groups):
        for column, clock in enumerate(clocks):
            size = census.size[index, column]
            if not census.judged[index, column]:
                if fades and group.steps:  # every member has sunk, and will rise again
                    group.upset_until = group.steps + 2 * window
                continue
            group.steps += 1
            if abs(size - group.size) >= RESIZED * group.size:
                group.upset_until, group.size = group.steps + 2 * window * (group.size > 0), size
            if group.steps <= LEARNING:
                for bank in range(BANKS):
                    begin_yardsticks(group.banks[bank], _FIRST_YARDSTICK)
                continue
            pool(work.sizes, evidence, rows[bounds[index, 0] : bounds[index, -1]], column, figures)
            for at in range(POOLED):
                # A change of size moves all members at once, which links them until it has left the window.
                if not census.news[index, column] or (at >= _FIRST_LINK and group.steps < group.upset_until):
                    work.sizes[at] = np.nan
            smooth(work.sizes, group.averages)
            _fill_gaps(work.sizes, group.banks)
            fill_inputs(work.inputs, work.sizes, group.banks, size, group.steps - LEARNING, pace.step)
            routine = flagged = False
            if group.steps >= FIRST_SCORE:
                _turn_hour(group, clock)
                for head in range(HEADS):
                    score = float(np.exp2(head_output(weights[0], head, work.inputs, work.hidden)))
                    allowed = _routine(group, head, score, pace.step)
                    scores[head, index, column] = score / allowed
                    routine, flagged = routine or allowed > ROOM, flagged or score > allowed
            if len(trace):
                for at in range(INPUTS):
                    trace[index, column].inputs[at] = work.inputs[at]
            if flagged or not routine:  # a nightly job must not blind the rest of the day
                _learn(group, work, pace, flagged)


@inlined
def _fill_gaps(sizes: Record, banks: Record) -> None:
    """Where there is no evidence, the step and its block count as ordinary ones."""
    for at in range(SIZES):
        if np.isnan(sizes[at]):
            yardsticks, lane = banks[at // LANES], at % LANES
            sizes[at] = yardsticks.sizes[MEAN, lane] + SMALLEST
            yardsticks.peak[lane] = max(yardsticks.peak[lane], yardsticks.sizes[MEDIAN, lane])


@inlined
def _turn_hour(group: Record, clock: int) -> None:
    for pair in range(len(group.schedules)):
        if clock // HOUR + 1 != group.schedules[pair].hour:
            turn_hour(group.schedules[pair], clock, _SECOND_HIGHEST)


@inlined
def _routine(group: Record, head: int, score: float, step: int) -> float:
    """Enter a head's score. Gives the score that a routine may reach now, or 1."""
    schedule, side = group.schedules[head // 2], head % 2
    note_departure(schedule, score * (1 - 2 * side))
    weekly = schedule.precedents[side, WEEKLY] * (group.steps * step > 2 * WEEK)
    return float(max(ROOM * max(schedule.precedents[side, HABIT_NEAR], weekly), 1.0))


@inlined
def _learn(group: Record, work: Record, pace: Pace, flagged: bool) -> None:
    samples = group.steps - LEARNING
    for bank in range(BANKS):
        for lane in range(LANES):
            work.learned[lane] = work.sizes[LANES * bank + lane]
        if flagged:
            note_peaks(group.banks[bank], work.learned)
        else:
            note_sizes(group.banks[bank], work.learned, max(pace.slow, 1 / samples))
        count_step(group.banks[bank], pace.step, samples)
