"""The trained detectors: the cost of a step, of fitting SARIMAX, and of training for a whole signal."""

import time
import warnings

import numpy as np
from scipy.signal import lfilter
from statsmodels.tsa.statespace.sarimax import SARIMAX

from benchmarks.harness import Row, cpu_seconds, show
from detectors.contract import Floats
from detectors.models.sarimax.fourier import Fourier
from tests.detectors.fitted import block_of, build, clock_of, fresh_state, rmse

STEP_TARGETS = {"sarimax": "2 µs", "cnn": "10 µs", "lstm": "5 µs"}


def generate(series: int, steps: int) -> Floats:
    """At 5 minutes. Each has a daily cycle, a level that wanders, and ARMA noise of its own."""
    rng = np.random.default_rng(series)
    cycles = rng.uniform(0, 20, (series, 1)) * np.sin(2 * np.pi * (np.arange(steps) / 288 + rng.random((series, 1))))
    drift = rng.uniform(0, 0.3, (series, 1)) * rng.normal(size=(series, steps)).cumsum(axis=1)
    noise = [lfilter([1, rng.uniform(-0.5, 0.5)], [1, -rng.uniform(0, 0.9)], rng.normal(size=steps)) for _ in cycles]
    return np.asarray(100 + cycles + drift + noise)


def sarimax_fitting() -> tuple[list[Row], float]:
    """Also gives statsmodels' microseconds for one step of one series."""
    values, model = generate(4, 4032), build("sarimax").model
    past, state = block_of(values), fresh_state(model, 4)
    ours = cpu_seconds(lambda: model.fit(state, past)) / 4
    expected, split, regressors = model.predict(state, past), 4032 * 4 // 5, Fourier(300, 8, 6).at(past.clock).T
    ratios, theirs = [], 0.0
    for row, series in enumerate(values):
        started = time.process_time()
        with warnings.catch_warnings(action="ignore"):
            reference = SARIMAX(series[:split], regressors[:split], (2, 1, 2)).fit(disp=False)
        theirs += (time.process_time() - started) / 4
        forecasts = reference.extend(series[split:], regressors[split:]).fittedvalues
        ratios.append(rmse(expected[row, split:], series[split:]) / rmse(forecasts, series[split:]))
    long = block_of(generate(4, 40_320))
    rows = [
        Row("sarimax fit and search, 4,032 points", 1e3 * ours, "ms", 1e3 * theirs, "statsmodels, one order", "30 ms"),
        Row("sarimax fit and search, 40,320 points", 1e3 * cpu_seconds(lambda: model.fit(state, long), 1) / 4, "ms"),
        Row("sarimax held-out error, worst of 4", 100 * max(ratios), "% of statsmodels'", target="103%"),
    ]
    return rows, 1e6 * cpu_seconds(
        lambda: reference.extend(values[-1, split : split + 1], regressors[split : split + 1])
    )


def train_and_step(name: str, series: int, plain_step: float | None) -> list[Row]:
    """A step includes the history, the features and the scorer."""
    detector, values = build(name), generate(series, 4042)
    state = fresh_state(detector, series)
    for start in range(0, 4032, 96):
        detector.run(state, past := block_of(values[:, start : start + 96], start))
    started, now = time.process_time(), int(past.times[-1])
    while run := detector.prepare(state, now, clock_of):
        detector.install(state, run(), now, clock_of)
    training = time.process_time() - started

    def microseconds(rows: int) -> float:
        part = {key: array[:rows].copy() for key, array in state.items()}
        steps = iter([block_of(values[:rows, step : step + 1], step) for step in range(4032, 4042)])
        return 1e6 * cpu_seconds(lambda: detector.run(part, next(steps)), 10) / rows

    baseline = (plain_step, "statsmodels") if plain_step else (microseconds(1), "each series alone")
    size = f"{series:,} series"
    return [
        Row(f"{name} first training, {size}", training, "s", target="60 s" if series == 1000 else ""),
        Row(f"{name} step, a series, {size}", microseconds(series), "µs", *baseline, STEP_TARGETS[name]),
    ]


def measure() -> list[Row]:
    rows, statsmodels_step = sarimax_fitting()
    for name in STEP_TARGETS:
        for series in (1000, 10_000):
            rows += train_and_step(name, series, statsmodels_step if name == "sarimax" else None)
    return rows


if __name__ == "__main__":
    show(measure())
