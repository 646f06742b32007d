import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from exporter.backtest.inputs.grid import on_grid, usual_step
from exporter.backtest.inputs.samples import Samples

START = 1_710_460_800


def samples(offsets, values=None):
    times = START + np.array(offsets, float)
    return Samples(["a"], times, np.zeros(len(times), int), np.array([offsets if values is None else values], float))


@pytest.mark.parametrize(("step", "jitter"), [(1, 0.2), (15, 2), (60, 5), (300, 25), (3600, 20)])
def test_jitter_gives_the_steps_of_the_clean_file(step, jitter):
    clean = step * np.arange(500)
    shaken = samples(clean + np.random.default_rng(0).uniform(-jitter, jitter, 500), clean)
    assert usual_step(shaken) == step
    times, values = on_grid(shaken, step)
    assert (times - START).tolist() == values[0].tolist() == clean.tolist()


@pytest.mark.parametrize(("step", "phase"), [(300, 7), (70, 0), (86400, 3600)])
def test_exact_timestamps_are_kept(step, phase):
    offsets = phase + step * np.r_[0:40, 45:90]
    assert usual_step(samples(offsets)) == step
    times, values = on_grid(samples(offsets), step)
    assert (times[np.isfinite(values[0])] - START).tolist() == offsets.tolist()


def test_a_step_takes_its_latest_sample_and_a_timestamp_its_first():
    times, values = on_grid(samples([0, 60, 60, 100, 120, 180, 200], [1, 2, 3, 4, 5, 6, 7]), 60)
    assert (times - START).tolist() == [0, 60, 120, 180, 240]
    assert values.tolist() == [[1, 2, 5, 6, 7]]


@given(st.lists(st.integers(1, 2000), min_size=40, max_size=80), st.integers(31, 39))
def test_no_step_sees_the_future(gaps, cut):
    offsets = np.cumsum(gaps)
    times, values = on_grid(samples(offsets), 300)
    moved = (times - START - values[0])[np.isfinite(values[0])]
    assert moved.min() >= -30 and moved.max() < 300
    early_times, early_values = on_grid(samples(offsets[:cut]), 300)
    np.testing.assert_array_equal(early_times, times[: len(early_times)])
    np.testing.assert_array_equal(early_values[0, :-1], values[0, : len(early_times) - 1])
