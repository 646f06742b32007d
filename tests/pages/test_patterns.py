"""What "this was normal" hides, and what it must not."""

from contextlib import closing

import numpy as np
import pytest

from detectors.patterns import Pattern
from exporter.errors import RunError
from exporter.storage import Store
from exporter.verdicts import Judged, Verdict, Verdicts
from tests.exporter.frames import MONDAY, frame_of, in_blocks, noise, pipeline_of, scores_of

A, B, AT = {"host": "a"}, {"host": "b"}, 900
SPIKE, HALVED = Pattern.of(100, 150, 140, 300, False, MONDAY), Pattern.of(1000, 200, 200, 300, False, MONDAY)


def verdict(word, pattern, start=1):
    return Verdict(word, start, start, [Judged("test", A, [pattern])], MONDAY)


def flagged(pattern, change, labels=A, block=1000):
    """The steps from AT on."""
    values, pipeline = noise(1000, level=100), pipeline_of()
    values[AT : AT + len(change)] += change
    pipeline.normal = lambda: {b'{"host":"a"}': [pattern]}
    scores = scores_of(pipeline, in_blocks(frame_of([(labels, values)]), block), labels)
    return np.flatnonzero(scores[AT:] > 1).tolist()


@pytest.mark.parametrize("block", [1, 1000])
@pytest.mark.parametrize(
    ("pattern", "change", "first"),
    [
        (SPIKE, [50] * 5, None),
        (SPIKE, [65] * 8, None),
        (SPIKE, [20] * 2, None),
        (SPIKE, [100] * 5, 0),
        (SPIKE, [50, 50, 100, 50], 2),
        (SPIKE, [50] * 30, 11),
        (SPIKE, [-50] * 5, 0),
        (HALVED, [-78] * 5, None),
        (HALVED, [-99] * 5, 0),
        (Pattern.of(100, 150, 140, 300, False, MONDAY + 60 * 950), [50] * 5, 0),
    ],
    ids=["same", "a little more", "less", "twice", "grows", "lasts", "other side", "same share", "outage", "earlier"],
)
def test_the_same_again_is_silent_and_a_clearly_worse_one_is_not(pattern, change, first, block):
    assert next(iter(flagged(pattern, change, block=block)), None) == first


def test_other_series_alert_as_before():
    assert flagged(SPIKE, [50] * 5, B)[:5] == [0, 1, 2, 3, 4]


def test_calling_the_like_real_ends_a_pattern_and_undoing_that_brings_it_back(tmp_path):
    with closing(Store(tmp_path)) as store:
        verdicts = Verdicts(store)
        verdicts.add(verdict("normal", SPIKE))
        verdicts.add(verdict("real", Pattern.of(100, 400, 400, 300, False, 0), start=2))
        assert Verdicts(store).normal_for("test") == {b'{"host":"a"}': [SPIKE]}
        verdicts.add(real := verdict("real", SPIKE, start=3))
        assert Verdicts(store).normal_for("test") == {}
        assert verdicts.undo(real.id) and not verdicts.undo(real.id)
        assert Verdicts(store).normal_for("test") == {b'{"host":"a"}': [SPIKE]}


def test_a_verdict_that_cannot_be_saved_is_refused(tmp_path):
    with closing(Store(tmp_path / "state")) as store:
        verdicts = Verdicts(store)
        (tmp_path / "state").rename(tmp_path / "gone")
        with pytest.raises(RunError, match="nothing has changed"):
            verdicts.add(verdict("normal", SPIKE))
    assert verdicts.all == []
