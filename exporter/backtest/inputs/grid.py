"""Puts samples with any timestamps on regular steps, as a range query would."""

from datetime import UTC, datetime

import numpy as np

from detectors.contract import Floats, Ints
from detectors.settings import DAY, HOUR, MINUTE
from exporter.config.fields import format_duration
from exporter.errors import InputError

LONGEST_GAP = 730 * DAY
MOST_EMPTY_CELLS = 20_000_000  # or ten times the cells of the file, if that is more
_ROUND_STEPS = np.outer([1, MINUTE], [1, 2, 5, 10, 15, 20, 30]).ravel().tolist()
_ROUND_STEPS += [hours * HOUR for hours in (1, 2, 3, 4, 6, 8, 12, 24)]
_PHASE_SAMPLES = 30  # fewer than any detector learns from, so that later samples move no scored step


def usual_step(times: Floats) -> int:
    """The spacing that most samples have. Where jitter hides it, the round step nearest to the median."""
    spacings = np.diff(np.unique(times))
    if not len(spacings):
        raise InputError("there is only one timestamp, so there is no step")
    median = float(np.quantile(spacings, 0.5, method="lower"))
    nearest = min(_ROUND_STEPS, key=lambda step: abs(np.log(step / median)))
    exact = np.mean(spacings == median) > 0.5
    step = nearest if not exact and abs(nearest / median - 1) <= 0.2 else max(round(median), 1)
    if step > DAY:
        raise InputError(f"samples are usually {format_duration(step)} apart, and the longest step is 1d")
    return step


def on_grid(times: Floats, values: Floats, step: int) -> tuple[Ints, Floats]:
    """A step takes each series' latest sample since the step before; of samples with one timestamp, the first.

    `values` has a row for each series, and NaN where there is no sample.
    """
    order = np.lexsort((-np.arange(len(times)), times))
    times = times[order]
    numbers = _step_numbers(times, phase := _phase(np.unique(times)[:_PHASE_SAMPLES], step), step)
    columns, steps = numbers - numbers[0], int(numbers[-1] - numbers[0]) + 1
    _check_size(times, steps, len(values), step)
    grid = np.full((len(values), steps), np.nan)
    for source, target in zip(values, grid, strict=True):
        sampled = np.flatnonzero(~np.isnan(source[order]))
        latest = sampled[np.diff(columns[sampled], append=steps) > 0]
        target[columns[latest]] = source[order[latest]]
    return phase + step * (numbers[0] + np.arange(steps)), grid


def _jitter(step: int) -> float:
    """How late a sample may be and still count for its step. Any later one waits for the next."""
    return min(step / 4, 30)


def _step_numbers(times: Floats, phase: int, step: int) -> Ints:
    return np.ceil((times - phase - _jitter(step)) / step).astype(np.int64)


def _phase(times: Floats, step: int) -> int:
    """The offset from round times that moves the samples least. Jitter around round times is no offset."""

    def moves(phase: int) -> Floats:
        return np.abs(phase + step * _step_numbers(times, phase, step) - times)

    phases = (np.rint(times).astype(np.int64) % step).tolist()
    best: int = min(phases, key=lambda phase: moves(phase).sum())
    return 0 if np.mean(moves(best) == 0) < 0.8 and moves(0).max() <= _jitter(step) else best


def _check_size(times: Floats, steps: int, series: int, step: int) -> None:
    gaps = np.diff(times, append=times[-1])
    widest = int(gaps.argmax())
    if gaps[widest] > LONGEST_GAP or (steps - len(times)) * series > max(MOST_EMPTY_CELLS, 10 * len(times) * series):
        before, after = (f"{datetime.fromtimestamp(time, UTC):%F %T}" for time in times[widest : widest + 2])
        raise InputError(
            f"{len(times):,} timestamps would be spread over {steps:,} steps of {format_duration(step)}, with "
            f"nothing between {before} and {after} UTC; correct a stray timestamp, split the file, or set --step"
        )
