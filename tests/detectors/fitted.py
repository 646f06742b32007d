"""Models of the trained detectors, and data to fit them on."""

import numpy as np
from pydantic import TypeAdapter

from detectors.contract import Block
from detectors.settings import WEEK, Settings
from detectors.table import Table
from exporter.config.detectors import DetectorConfig

MONDAY = 1_704_067_200


def clock_of(times):
    return (times - MONDAY) % WEEK


def block_of(values, first=0, step=300):
    values = np.array(values, float, ndmin=2, order="C")
    times = MONDAY + step * (first + np.arange(values.shape[1]))
    return Block(times, clock_of(times), values, values)


def fresh_state(owner, rows):
    table = Table(owner.layout)
    table.grow(rows)
    return table.state()


class Given:
    """A model whose predictions are known in advance."""

    def __init__(self, expected):
        self.layout, self._expected = {}, expected

    def predict(self, state, block):
        return self._expected + np.zeros_like(block.values)


def build(name, settings=None, **options):
    return TypeAdapter(DetectorConfig).validate_python({"type": name, **options}).build(settings or Settings(300))


def fitted(name, values, step=300, **options):
    """A model, its state before the first step, and what the fit reported."""
    model, past = build(name, Settings(step), **options).model, block_of(values, step=step)
    state = fresh_state(model, len(past.values))
    return model, state, model.fit(state, past)


def rmse(expected, values):
    return np.sqrt(np.nanmean((expected - values) ** 2))
