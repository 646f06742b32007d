import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from exporter.engine.feed import GroupFeed
from tests.exporter.frames import MONDAY, frame_of, in_blocks, pipeline_of


def outcomes(first, end, steps):
    pipeline = pipeline_of()
    frame = frame_of([({"host": "a"}, np.arange(first, end))], first)
    return [outcome for part in in_blocks(frame, steps) for outcome in pipeline.advance(part)]


@given(st.integers(0, 30), st.integers(1, 20), st.integers(1, 20), st.randoms(use_true_random=False))
def test_every_shared_step_is_handed_on_once_and_in_order(late_start, steps_a, steps_b, random):
    pending = {"a": outcomes(0, 60, steps_a), "b": outcomes(late_start, 60, steps_b)}
    feed, seen = GroupFeed(pending), []
    while names := [name for name, waiting in pending.items() if waiting]:
        name = random.choice(names)
        for part in feed.offer(name, pending[name].pop(0)):
            assert part["a"].values.tolist() == part["b"].values.tolist() == [list((part["a"].times - MONDAY) / 60)]
            seen += part["a"].values[0].tolist()
    assert seen == list(range(late_start, 60))


def test_little_waits_for_a_signal_that_stays_away():
    feed = GroupFeed(["a", "b"])
    for outcome in outcomes(0, 100_000, 1000):
        feed.trim("a")
        assert not list(feed.offer("a", outcome))
    handed_on = [part["a"].times for outcome in outcomes(0, 100_000, 100_000) for part in feed.offer("b", outcome)]
    assert 1000 <= sum(map(len, handed_on)) <= 30_000
    assert handed_on[-1][-1] == MONDAY + 60 * 99_999
