"""Runs the detectors over made-up series, so that numba's cache holds their kernels."""

from importlib.util import find_spec

import numpy as np

from exporter.config.detectors import DETECTOR_NAMES
from exporter.config.groups import GroupConfig
from exporter.config.signals import SignalConfig
from exporter.engine.gauges import snapshot_of
from exporter.engine.groups.pipeline import GroupPipeline
from exporter.engine.pipeline import SignalPipeline
from exporter.series import Frame, key_of

_SERIES, _STEPS = 8, 2500


def main() -> None:
    detectors = DETECTOR_NAMES if find_spec("torch") else ("auto", "sarimax")
    # A range in the query and a forecast each bring in kernels of their own.
    options = {"name": "load", "query": "rate(load[5m])", "detectors": detectors, "forecast": ["1h"]}
    signal = SignalConfig.model_validate(options)
    pipeline = SignalPipeline(signal)
    group = GroupPipeline(GroupConfig(name="all", signals=(signal.name,)), {signal.name: signal})

    steps = np.arange(_STEPS)
    values = 50 + 10 * np.sin(steps / 20) + np.random.default_rng(0).normal(size=(_SERIES, _STEPS))
    values[0, -10:] *= 10  # some kernels run only in an incident
    keys = [key_of({"instance": str(row)}) for row in range(_SERIES)]
    for outcome in pipeline.advance(Frame(keys, (steps + 30_000_000) * signal.step, values, np.isfinite(values))):
        group.advance({signal.name: outcome})
    snapshot_of(pipeline)
    group.snapshot()


if __name__ == "__main__":
    main()
