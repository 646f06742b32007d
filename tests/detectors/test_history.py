from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from detectors.trained.history import history_record, recall, record
from tests.detectors.fitted import block_of


@given(st.lists(st.tuples(st.integers(0, 25), st.lists(st.none() | st.integers(-999, 999), min_size=1)), min_size=1))
def test_the_last_steps_come_back_whatever_the_gaps(pieces):
    history, everything = np.zeros(1, history_record(10)), [np.nan] * 10
    for skipped, piece in pieces:
        values = 5e11 + np.array(piece, float)
        record(history, block_of(values, len(everything) + skipped), 300)
        everything += [np.nan] * skipped + values.tolist()
    np.testing.assert_equal(recall(history, block_of(everything).times[-10:], 300)[0], everything[-10:])


def test_incidents_are_left_out():
    history, block = np.zeros(1, history_record(10)), block_of([1, 90, 3])
    record(history, replace(block, trusted=np.array([[1.0, 2, 3]])), 300)
    np.testing.assert_equal(recall(history, block.times, 300), [[1, np.nan, 3]])


def test_precision_follows_a_level_that_moves_far():
    history, block = np.zeros(1, history_record(10)), block_of([0, *(5e11 + np.arange(25))])
    record(history, block, 300)
    np.testing.assert_equal(recall(history, block.times[-10:], 300), block.values[:, -10:])
