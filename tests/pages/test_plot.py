import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from exporter.pages.plot import Span, time_plot
from exporter.pages.render import render_file
from exporter.pages.wording import figure
from tests.pages.plots import LINE, drawn

START = 1_710_460_800


def plot_of(values, spans=()):
    values = np.array(values, float)
    return time_plot(START + 60 * np.arange(len(values)), {"value": values, "upper": values + 1}, spans)


def test_thinning_keeps_a_single_spike_dip_and_mark():
    values = np.zeros(1_000_000)
    values[250_001], values[750_001] = 100, -100
    plot = plot_of(values, [mark := Span(START + 60 * 250_001, START + 60 * 250_001, "episode")])
    points = dict(zip(plot.times, plot.lines["value"], strict=True))
    assert len(points) <= 1000 and plot.spans == [mark] and plot.thinned
    assert (points[START + 60 * 250_001], points[START + 60 * 750_001]) == (100, -100)


@given(st.lists(st.floats(allow_infinity=False), min_size=1, max_size=5))
def test_any_values_are_kept_exactly(values):
    np.testing.assert_equal(plot_of(values).lines["value"], values)


def show(browser, tmp_path, plot):
    series = {"series": "x", "routine": False, "plot": plot}
    suspect = {"name": "x", "score": 1, "onset": START, "evidence": "", "series": [series]}
    findings = {"noticed": START, "series": 1, "suspects": [suspect], "skipped": []}
    (tmp_path / "page.html").write_bytes(render_file("explain-report.html", findings=findings))
    browser.goto((tmp_path / "page.html").as_uri())
    drawn(browser, LINE)


def test_a_gap_breaks_the_line_and_a_lone_sample_is_a_dot(browser, tmp_path):
    show(browser, tmp_path, plot_of([1, 2, np.nan, 3, np.nan, 2, 1]))
    assert browser.locator(".trace", has=browser.locator(LINE)).last.locator(LINE).count() == 3
    assert browser.locator("path.point").count() == 1


def test_ticks_differ_on_a_large_offset(browser, tmp_path):
    show(browser, tmp_path, plot_of(5e11 + np.arange(30)))
    labels = browser.locator(".ytick").all_text_contents()
    assert len(set(labels)) == len(labels) > 1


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
