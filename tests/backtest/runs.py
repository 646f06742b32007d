"""Generated data, and backtests of it in this process."""

import numpy as np
import pandas as pd

from exporter.cli.main import main

START, STEP, STEPS = 1_710_460_800, 300, 1200
FAULT = 1000
HOSTILE = '<img src=x onerror="document.title=1"></svg></style><script>alert(1)</script>&amp; {{7*7}} \\ 界'


def time_of(step):
    return START + STEP * step


def fleet(*names, steps=STEPS):
    """Series around 50. The first leaps by 100 for three steps at FAULT."""
    values = np.random.default_rng(1).uniform(48, 52, (steps, len(names))).round(2)
    values[FAULT : FAULT + 3, 0] += 100
    return pd.DataFrame(values, pd.Index(time_of(np.arange(steps)), name="timestamp"), list(names))


def save(frame, path):
    frame.to_csv(path)
    return path


def backtest(*arguments):
    return main(["backtest", *map(str, arguments)])


def results(output, *arguments):
    """Runs a backtest that must succeed, and returns its CSV files by name."""
    assert backtest(*arguments, "--output", output) == 0
    return {path.name: pd.read_csv(path) for path in output.glob("*.csv")}
