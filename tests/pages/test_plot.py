import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from exporter.pages.plot import time_plot
from exporter.pages.wording import figure


def plot_of(values, marked=None):
    values = np.array(values, float)
    marked = np.zeros(len(values), bool) if marked is None else marked
    return time_plot(1_710_460_800 + 60 * np.arange(len(values)), values, values, values - 1, values + 1, marked)


def points(path):
    return np.array(re.findall(r"[-\d.e]+", path.replace("h0", "")), float).reshape(-1, 2)


def test_thinning_keeps_a_single_spike_dip_and_mark():
    values = np.zeros(1_000_000)
    values[250_001], values[750_001] = 100, -100
    plot = plot_of(values, values > 0)
    x, y = points(plot.line).T
    assert len(x) <= 1000
    assert (x[y.argmin()], x[y.argmax()]) == (25, 75)
    assert y.min() < 10 and y.max() > 90
    assert plot.marks.startswith("M24.85 ")


def test_a_gap_breaks_the_line():
    assert plot_of([1, 2, np.nan, 3]).line.count("M") == 2


def test_ticks_differ_on_a_large_offset():
    labels = [text for _, text in plot_of(5e11 + np.arange(30)).y_ticks]
    assert labels == ["500,000,000,000", "500,000,000,010", "500,000,000,020", "500,000,000,030"]


@given(st.lists(st.floats(allow_infinity=False), min_size=1, max_size=5))
def test_any_values_stay_inside_the_plot(values):
    plot = plot_of(values)
    assert all(0 <= position <= 100 for position in [*points(plot.line).ravel(), *(y for y, _ in plot.y_ticks)])


@pytest.mark.parametrize(
    ("value", "resolution", "text"),
    [
        (0, None, "0"),
        (1.234, None, "1.23"),
        (-1234.6, None, "-1,235"),
        (0.00123, None, "0.00123"),
        (2.5e-6, None, "2.5µ"),
        (123_456_789, None, "123M"),
        (1e9 + 15.2, 1, "1,000,000,015"),
        (1e30, None, "1e+30"),
        (float("nan"), None, "-"),
    ],
)
def test_figures(value, resolution, text):
    assert figure(value, resolution) == text
