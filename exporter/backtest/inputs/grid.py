"""Puts samples with any timestamps on regular steps, as a range query would."""

import numpy as np

from detectors.contract import Floats, Ints
from detectors.settings import DAY, HOUR, MINUTE
from exporter.backtest.inputs.samples import Samples
from exporter.config.fields import format_duration
from exporter.errors import InputError
from exporter.pages.wording import moment

LONGEST_GAP = 730 * DAY
CELLS_ALLOWED = 10_000_000  # series by steps; more only if the file fills a twentieth of them
_ROUND_STEPS = np.outer([1, MINUTE], [1, 2, 5, 10, 15, 20, 30]).ravel().tolist()
_ROUND_STEPS += [hours * HOUR for hours in (1, 2, 3, 4, 6, 8, 12, 24)]
_PHASE_SAMPLES = 30  # fewer than any detector learns from, so that later samples move no scored step


def usual_step(samples: Samples) -> int:
    """The spacing that most samples have. Where jitter hides it, the round step nearest to the median."""
    order = np.lexsort((samples.times, samples.parts))
    spacings = np.diff(samples.times[order])[np.diff(samples.parts[order]) == 0]
    spacings = spacings[spacings > 0]
    if not len(spacings):
        raise InputError("no series has two timestamps, so there is nothing to learn from")
    median = float(np.quantile(spacings, 0.5, method="lower"))
    nearest = min(_ROUND_STEPS, key=lambda step: abs(np.log(step / median)))
    exact = np.mean(spacings == median) > 0.5
    step = nearest if not exact and abs(nearest / median - 1) <= 0.2 else max(round(median), 1)
    if step > DAY:
        raise InputError(f"samples are usually {format_duration(step)} apart, and the longest step is 1d")
    return step


def on_grid(samples: Samples, step: int) -> tuple[Ints, Floats]:
    """A step takes each series' latest sample since the step before; of samples with one timestamp, the first."""
    order = np.lexsort((-np.arange(len(samples.times)), samples.times))
    times, parts = samples.times[order], samples.parts[order]
    phase = _phase(np.unique(times)[:_PHASE_SAMPLES], step)
    numbers = _step_numbers(times, phase, step)
    positions, steps = numbers - numbers[0], int(numbers[-1] - numbers[0]) + 1
    _check_size(samples, times, steps, step)
    grid_times = phase + step * (numbers[0] + np.arange(steps))
    if len(samples.names) == len(samples.values) and steps == len(order) and (positions == order).all():
        return grid_times, np.ascontiguousarray(samples.values)
    grid = np.full((len(samples.names), steps), np.nan)
    for column, values in enumerate(samples.values):
        rows = np.flatnonzero(~np.isnan(values[order]))
        # Of assignments to one cell, the last holds.
        grid[parts[rows] * len(samples.values) + column, positions[rows]] = values[order[rows]]
    return grid_times, grid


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


def _check_size(samples: Samples, times: Floats, steps: int, step: int) -> None:
    gaps = np.diff(times, append=times[-1])
    widest = int(gaps.argmax())
    if gaps[widest] > LONGEST_GAP or steps * len(samples.names) > max(CELLS_ALLOWED, 20 * samples.values.size):
        before, after = moment(times[widest]), moment(times[widest] + gaps[widest])
        raise InputError(
            f"{len(times):,} rows would be spread over {steps:,} steps of {format_duration(step)}, with nothing "
            f"between {before} and {after} UTC; correct the stray timestamp, or split the file"
        )
