"""Every sentence must agree with the numbers."""

import math
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from detectors.contract import Kind, Measure, Reason
from detectors.summaries import Point, Summary, summary_of
from exporter.engine.gauges import snapshot_of
from exporter.pages.cards import series_card
from tests.exporter.frames import feed, frame_of, in_blocks, noise, open_episodes, pipeline_of

NUMBER = r"(-?[\d,.]+(?:e[-+]\d+)?[nµkMGTP]?)"
SENTENCE = re.compile(rf"([A-Za-z ,]+) {NUMBER} where {NUMBER} was expected(?: \(normal: (.*)\))?\.(.*)")
POWERS = {"n": 1e-9, "µ": 1e-6, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15}


def number(text):
    return float(text.replace(",", "").rstrip("".join(POWERS))) * POWERS.get(text[-1], 1)


def check(sentence, values, expected, lower, upper):
    """Against the flagged steps."""
    opening, *told, band, rest = SENTENCE.fullmatch(sentence).groups()
    value, usual = map(number, told)
    at = min((values.argmax(), values.argmin()), key=lambda at: abs(values[at] - value) + abs(expected[at] - usual))
    size = max(abs(values[at]), abs(expected[at]))
    slack = min(abs(values[at] - expected[at]) or size, size / 10) / 15 + size / 1e12
    assert abs(value - values[at]) <= slack and abs(usual - expected[at]) <= slack
    if opening.startswith(("Rose", "Stayed high")):
        assert values[at] == values.max() and value >= usual and values[at] > expected[at]
    if opening.startswith(("Fell", "Stayed low")):
        assert values[at] == values.min() and value <= usual and values[at] < expected[at]
    assert ("inside the band" in rest) == (lower[at] <= values[at] <= upper[at])
    if band:
        edges = list(map(number, re.findall(NUMBER, band)))
        low, high = (-math.inf, *edges) if "up to" in band else (*edges, math.inf) if "more" in band else edges
        assert low < high and not low <= value <= high


STEP = st.tuples(st.floats(-30, 30), st.floats(-3, 3), st.sampled_from([0, 1e-13, 0.01, 1, 4, math.inf]))


@settings(max_examples=1000)
@given(
    st.lists(STEP, min_size=1, max_size=4),
    st.sampled_from([0, 0.5, 100, -7, 5e11]),
    st.sampled_from([1e-7, 0.01, 1, 3e6]),
    st.sampled_from(list(Kind)[1:7]),
)
def test_any_episodes_sentence_agrees_with_its_numbers(steps, level, scale, kind):
    moves, drifts, widths = np.array(steps).T
    expected = (level + drifts.round(6)) * scale
    lines = [
        expected + moves.round(6) * scale,
        expected,
        expected - widths * scale,
        expected + widths.clip(max=2) * scale,
    ]
    summary = summary_of(60 * np.arange(1, len(steps) + 1), kind, [*lines, np.full(len(steps), 2.0)])
    check(series_card(summary, Reason(), "").why, *lines)


@pytest.mark.parametrize("seed", range(12))
def test_a_live_sentence_covers_the_whole_episode_in_blocks_of_any_size(seed):
    random, values = np.random.default_rng(seed), noise(900, seed, level=100)
    values[700:] += random.choice([-1, 1]) * np.r_[random.uniform(20, 90, 50), random.uniform(15, 20, 150)]
    frame, pipeline = frame_of([({"pod": "a"}, values)]), pipeline_of()
    outcomes = [each for part in in_blocks(frame, [1, 7, 900][seed % 3]) for each in pipeline.advance(part)]
    lines = [
        np.hstack([vars(each.scores["auto"])[name][0] for each in outcomes]) for name in (*Point._fields[1:], "score")
    ]
    (card,) = (each["episode"] for each in open_episodes(snapshot_of(pipeline)))
    flagged = (lines[3] > 1) & (frame.times >= card.start)
    assert card.start <= frame.times[700] and card.peak == pytest.approx(lines[3][flagged].max(), abs=0.01)
    check(card.why, values[flagged], *(line[flagged] for line in lines[:3]))


def test_a_live_outage_ranks_above_a_worse_one_that_has_recovered():
    over, live, pipeline = noise(600), noise(600, 1), pipeline_of()
    over[592:595] += 500
    live[597:] -= 20
    feed(pipeline, frame_of([({"pod": "over"}, over), ({"pod": "live"}, live)]))
    assert [each["labels"]["pod"] for each in open_episodes(snapshot_of(pipeline))] == ["live", "over"]


@pytest.mark.parametrize(
    ("point", "sentence"),
    [
        ((0.9, 0.146, -1.24e-9, 0.292), "Rose to 0.9 s where 0.146 was expected (normal: 0 to 0.292)."),
        ((0.7, 0.5, 0.4999999999999, 0.5), "Rose to 0.7 s where 0.5 was expected."),
        ((90, 50, -math.inf, 55), "Rose to 90 s where 50 was expected (normal: up to 55)."),
        ((0.221, 0.241, 0, 0.3), "Reached 0.221 s where 0.241 was expected. That is inside the band, but the run"),
    ],
)
def test_wording(point, sentence):
    summary = Summary(60, 60, Kind.SPIKE, 2, Point(*point), Point(*point))
    assert series_card(summary, Reason(), "s").why.startswith(sentence)


@pytest.mark.parametrize(("kind", "end"), [(Kind.SHIFT_UP, 80), (Kind.SHIFT_DOWN, 20)])
def test_a_drift_inside_the_band_is_told_by_where_it_led(kind, end):
    values = np.linspace(50, end, 60)
    summary = summary_of(60 * np.arange(1, 61), kind, [values, values + 0.1, values - 10, values + 10, values])
    card = series_card(summary, Reason(measure=Measure.DRIFT, multiple=3.0), "GB")
    assert card.why == f"Drifted to {end} GB, slowly enough for the prediction to follow."
    assert card.evidence == "Moved by 3 times min_deviation in all."
