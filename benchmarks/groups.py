"""CPU time of groups, for a live step and for warm-up, beside pandas and connected components."""

import time

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from benchmarks.fleets import balanced
from benchmarks.harness import Row, cpu_seconds, show
from detectors.contract import Floats
from exporter.series import key_of
from training.groups.watch import Watch

_WINDOW, _LEARNING, _LIVE_STEPS, _TWO_WEEKS = 50, 150, 10, 14 * 1440
_BASELINE = "pandas and connected components"


def pandas_entropy(window: Floats, min_correlation: float = 0.9) -> float:
    """The article's computation, on a window with a row for each member."""
    linked = pd.DataFrame(window.T).corr().fillna(1).abs() > min_correlation
    shares = np.bincount(connected_components(linked.to_numpy(), directed=False)[1]) / len(window)
    return float(-(shares * np.log2(shares)).sum())


def _seconds(watch: Watch, values: Floats, keys: list[bytes]) -> float:
    """The group's own time, up to its gauges. Its series are scored whether or not they are in a group."""
    total = 0.0
    for outcome in watch.series.advance(watch.frame(values, keys)):
        started = time.process_time()
        watch.group.advance({"load": outcome})
        watch.group.snapshot()
        total += time.process_time() - started
    return total


def _fleet(groups: int, members: int, steps: int) -> tuple[Watch, Floats, list[bytes], float]:
    """And the baseline's seconds for one step."""
    rng = np.random.default_rng(0)
    values = np.concatenate([balanced(rng, members, steps, 60) for _ in range(groups)])
    keys = [key_of({"job": str(row // members), "member": str(row)}) for row in range(len(values))]
    baseline = groups * cpu_seconds(lambda: pandas_entropy(values[:members, :_WINDOW]), 3 if members <= 1000 else 1)
    return Watch(by=["job"], max_members=members), values, keys, baseline


def _live(groups: int, members: int, target: str = "") -> list[Row]:
    watch, values, keys, baseline = _fleet(groups, members, _LEARNING + _LIVE_STEPS)
    watch.advance(values[:, :_LEARNING], keys)
    seconds = [_seconds(watch, values[:, step : step + 1], keys) for step in range(_LEARNING, values.shape[1])]
    work = f"{groups:,} x {members:,} members"
    return [
        Row(f"{work}, mean step", 1000 * float(np.mean(seconds)), "ms", 1000 * baseline, _BASELINE, target),
        Row(f"{work}, slowest step", 1000 * max(seconds), "ms", 1000 * baseline, _BASELINE),
    ]


def _warm_up(members: int) -> Row:
    watch, values, keys, baseline = _fleet(1, members, _TWO_WEEKS)
    work = f"1 x {members:,} members, warm-up over two weeks at 1m"
    return Row(work, _seconds(watch, values, keys), "s", baseline * _TWO_WEEKS, f"{_BASELINE}, from one step")


def measure() -> list[Row]:
    _live(1, 5)  # loads the compiled code
    sizes = [(1, 1000, "at most 2 ms"), (1000, 20, "at most 50 ms"), (1, 10_000, ""), (10_000, 20, "")]
    return [*(row for size in sizes for row in _live(*size)), _warm_up(20), _warm_up(1000)]


if __name__ == "__main__":
    show(measure())
