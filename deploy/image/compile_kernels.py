"""Runs the detectors over made-up series, so that numba's cache holds their kernels."""

from importlib.util import find_spec
from itertools import pairwise

import numpy as np

from detectors.registry import DETECTORS
from detectors.settings import HOUR, MINUTE
from detectors.trends import bucket_widths
from exporter.config.groups import GroupConfig
from exporter.config.signals import SignalConfig
from exporter.engine.gauges import snapshot_of
from exporter.engine.groups.pipeline import GroupPipeline
from exporter.engine.pipeline import SignalPipeline
from exporter.series import Frame, key_of

_SERIES, _STEPS, _LIVE_STEPS = 8, 2500, 10


def main() -> None:
    run(MINUTE, tuple(DETECTORS) if find_spec("torch") else ("auto", "sarimax"))
    # The records of forecasts and limits have a size that depends on the step, and numba compiles for each size.
    by_size = {len(bucket_widths(step)): step for step in range(1, 15 * MINUTE + 1)}
    for step in [*by_size.values(), 30 * MINUTE, HOUR]:
        run(step, ("auto",))


def run(step: int, detectors: tuple[str, ...]) -> None:
    # A range in the query and these options each bring in kernels of their own.
    options = {"name": "load", "query": "rate(load[5m])", "detectors": detectors, "forecast": ["1h"]}
    options |= {"step": f"{step}s", "limit": 1, "min_deviation": {"absolute": 1}}
    signal = SignalConfig.model_validate(options)
    pipeline = SignalPipeline(signal)
    group = GroupPipeline(GroupConfig(name="all", signals=(signal.name,)), {signal.name: signal})

    steps = np.arange(_STEPS)
    values = 50 + 10 * np.sin(steps / 20) + np.random.default_rng(0).normal(size=(_SERIES, _STEPS))
    values[0, -2 * _LIVE_STEPS :] *= 10  # some kernels run only in an incident
    keys = [key_of({"instance": str(row)}) for row in range(_SERIES)]
    # A block of history and a live step differ in their arrays' layout, and numba compiles for each.
    for start, end in pairwise([0, *range(_STEPS - _LIVE_STEPS, _STEPS + 1)]):
        times, block = (steps[start:end] + 30_000_000) * signal.step, values[:, start:end]
        for outcome in pipeline.advance(Frame(keys, times, block, np.isfinite(block))):
            group.advance({signal.name: outcome})
    snapshot_of(pipeline)
    group.snapshot()


if __name__ == "__main__":
    main()
