"""Runs the forecaster over real and generated series, and draws examples from what its network saw."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.contract import Block, Floats, Forecasts, Ints
from detectors.detector import Auto
from detectors.forecasts.blend import VIEW, WEIGHTS
from detectors.forecasts.forecaster import Forecaster
from detectors.loop import Ahead
from detectors.settings import DAY, HOUR, LEARNING, MINUTE, WEEK, Settings
from training.backgrounds import draw_background
from training.case import Case
from training.forecasts.real import HORIZONS
from training.timeline import A_MONDAY, Timeline, log_uniform

# The outcome is in the terms of the offsets. The worth makes errors count in the series' own unit, as users count them.
EXAMPLE = np.dtype([("view", VIEW), ("outcome", "f4"), ("worth", "f4")])
_MOST_WORTH = 10.0
_GENERATED = 2000
_DRAWN = {"kpi": 5000, "cloud": 5000, "vms": 2000, "generated": 250}  # from each series; the sets come out about alike
_RAMPS, _UPGRADED = 0.35, 0.1  # of the generated series
_WEEKS, _WEEKS_STEPS = 0.5, (300, 300, 600, 900, 1800)  # some must be old enough to have a weekly pattern
_RAMP_EMPHASIS = 10  # a step on a ramp is drawn this much more often


def run(
    step: int, times: Ints, values: Floats, horizons: list[int], weights: NDArray[Any], first: int = 0
) -> tuple[list[Forecasts], NDArray[Any]]:
    """For one series. Forecasts begin at the step `first`, as when they are turned on for a signal that has learned."""
    auto, forecaster = Auto(Settings(step)), Forecaster(Settings(step), horizons, weights)
    states = [{name: np.zeros(1, record) for name, record in part.layout.items()} for part in (auto, forecaster)]
    clocks, values = (times + forecaster.seconds[:, None] - A_MONDAY) % WEEK, np.array(values, ndmin=2)
    block, trace = Block(times, clocks[0], values, values), np.zeros((len(horizons), *values.shape), VIEW)
    auto.run(states[0], block, ahead=(ahead := Ahead.asking(forecaster.seconds, clocks, 1)))
    ahead.levels[..., : max(first, LEARNING)] = np.nan
    return forecaster.run(states[1], block, ahead, trace), trace[:, 0]


def _examples(
    rng: np.random.Generator, step: int, times: Ints, values: Floats, horizons: list[int], odds: Floats, count: int
) -> NDArray[Any]:
    first = int(rng.integers(len(times) // 2)) * (rng.random() < _UPGRADED)
    drawn = []
    for horizon, views in zip(
        horizons, run(step, times, values, horizons, np.zeros(1, WEIGHTS), first)[1], strict=True
    ):
        errors = np.r_[values[horizon // step :], np.full(horizon // step, np.nan)][: len(values)] - views["base"]
        usable = odds * (views["scale"] > 0) * np.isfinite(errors + values)
        if not usable.any():
            continue
        steps = rng.choice(len(values), count // len(horizons), p=usable / usable.sum())
        examples, scales = np.zeros(len(steps), EXAMPLE), views["scale"][steps]
        examples["view"], examples["outcome"] = views[steps], (errors[steps] / scales).clip(-1e4, 1e4)
        examples["worth"] = np.minimum(scales / (abs(errors[steps]).mean() + scales.mean() / 10), _MOST_WORTH)
        drawn.append(examples)
    return np.concatenate([np.zeros(0, EXAMPLE), *drawn])


def _any_horizon(rng: np.random.Generator, step: int) -> int:
    return max(round(log_uniform(rng, 10 * MINUTE, 7 * DAY if rng.random() < 0.3 else DAY) / step), 1) * step


def real_examples(seed: int, case: Case) -> NDArray[Any]:
    rng = np.random.default_rng([seed, *case.name.encode()])
    horizons = [*HORIZONS.values(), _any_horizon(rng, case.step), _any_horizon(rng, case.step)]
    odds, count = np.ones(len(case.times)), _DRAWN[case.source]
    return _examples(rng, case.step, case.times, case.values, list(dict.fromkeys(horizons)), odds, count)


def generated_examples(seed: int, number: int) -> NDArray[Any]:
    """Some get a ramp, which begins without warning and ends in a plateau or a fall."""
    rng = np.random.default_rng([seed, number])
    step = int(rng.choice(_WEEKS_STEPS))
    line = Timeline(rng, step, int(rng.uniform(2, 5) * WEEK / step)) if rng.random() < _WEEKS else Timeline(rng)
    background, odds = draw_background(line)[1], np.ones(line.size)
    values = np.array(background.values, float)
    if line.chance(_RAMPS):
        start, steps = (
            int(rng.integers(line.size // 3, line.size)),
            int(line.spread(max(30, 2 * HOUR / line.step), line.size / 4)),
        )
        ramp = np.clip((np.arange(line.size) - start) / steps, 0, 1)
        ramp[start + steps :] *= line.chance(0.5)
        values += ramp * rng.choice([-1, 1]) * line.spread(3, 300) * (np.nanstd(values) or 1)
        odds[start : start + steps] = _RAMP_EMPHASIS
    horizons = list({_any_horizon(rng, line.step) for _ in range(2)})
    return _examples(rng, line.step, line.times, values, horizons, odds, _DRAWN["generated"])


def gather(real: list[Case], seed: int) -> dict[str, NDArray[Any]]:
    """By the case's name."""
    print("forecasts: gathering examples")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        examples = dict(zip((case.name for case in real), pool.map(partial(real_examples, seed), real), strict=True))
        made = pool.map(partial(generated_examples, seed), range(_GENERATED))
        return examples | {"generated": np.concatenate(list(made))}
