import json
import math
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from exporter.series import key_of
from exporter.source import replies
from exporter.source.failures import SourceError

TIMES = 600 + 60 * np.arange(4)
SPELLINGS = {"nan": "NaN", "inf": "+Inf", "-inf": "-Inf"}
LABELS = st.dictionaries(st.text(min_size=1, max_size=4), st.text(min_size=1) | st.just(']},{"metric":'), max_size=3)
SERIES = st.lists(
    st.tuples(LABELS, st.dictionaries(st.sampled_from(TIMES.tolist()), st.floats())),
    unique_by=lambda series: key_of(series[0]),
    max_size=6,
)


def reply(series, indent=None, **fields):
    result = [
        {"metric": labels, "values": [[time, SPELLINGS.get(str(value), str(value))] for time, value in samples.items()]}
        for labels, samples in series
    ]
    body = {"status": "success", "data": {"resultType": "matrix", "result": result}, **fields}
    return json.dumps(body, indent=indent, separators=None if indent else (",", ":")).encode()


def read(body, chunk=1 << 20, limit=100, known=()):
    chunks = (body[start : start + chunk] for start in range(0, len(body), chunk))
    return replies.FrameBuilder(limit).build(replies.decode_samples(chunks), TIMES, 60, known, cells=10**6)


@pytest.fixture(autouse=True, scope="module")
def tiny_batches():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(replies, "_BATCH_BYTES", 30)
        yield


@given(SERIES, st.sampled_from([None, 2]), st.integers(1, 400))
def test_every_sample_lands_in_its_cell_however_the_reply_arrives(series, indent, chunk):
    frame = read(reply(series, indent), chunk).frame
    series = [(labels, samples) for labels, samples in series if samples]
    assert frame.keys == [key_of(labels) for labels, _ in series]
    assert frame.present.tolist() == [[time in samples for time in TIMES] for _, samples in series]
    finite = [
        [v if math.isfinite(v := samples.get(time, math.nan)) else math.nan for time in TIMES] for _, samples in series
    ]
    np.testing.assert_array_equal(frame.values, np.reshape(finite, (-1, len(TIMES))))


@given(SERIES, st.data())
def test_a_cut_off_reply_is_refused(series, data):
    body = reply(series)
    with pytest.raises(SourceError, match="not what the Prometheus API sends"):
        read(body[: data.draw(st.integers(0, len(body) - 1))], chunk=50)


@given(SERIES, st.data())
def test_a_damaged_reply_is_refused_or_read_but_never_crashes(series, data):
    body = bytearray(reply(series))
    body[data.draw(st.integers(0, len(body) - 1))] = data.draw(st.sampled_from(b'[]{}",:0e-\xff\0n'))
    with suppress(SourceError):
        frame = read(bytes(body), chunk=50).frame
        assert frame.values.shape == (len(frame.keys), len(TIMES))


@pytest.mark.parametrize("fields", [{"warnings": ["store 3 is unreachable"]}, {"isPartial": True}])
def test_a_partial_reply_is_refused(fields):
    with pytest.raises(SourceError, match="partial reply"):
        read(reply([({"a": "b"}, {600: 1})], **fields))


def test_remarks_on_the_query_are_not_a_partial_reply():
    hint = "PromQL info: metric might not be a counter"
    assert read(reply([({"a": "b"}, {600: 1})], warnings=[hint], infos=[hint])).frame.values[0, 0] == 1


def test_label_order_and_empty_labels_do_not_make_another_series():
    assert read(reply([({"b": "2", "c": "", "a": "1"}, {600: 1})])).frame.keys == [b'{"a":"1","b":"2"}']


def test_beyond_the_limit_only_known_series_are_kept():
    answer = read(reply([({"n": str(n)}, {600: n}) for n in range(50)]), limit=3, known={b'{"n":"40"}'})
    assert (answer.frame.values[:, 0].tolist(), answer.frame.overflow) == ([0, 1, 2, 40], 46)


def test_series_that_are_left_out_count_towards_the_size_of_a_batch():
    batches = replies.decode_samples([reply([({"n": "a"}, {600: 1})])])
    with pytest.raises(SourceError, match="too many samples"):
        replies.FrameBuilder(limit=0).build(batches, TIMES, 60, (), cells=len(TIMES) - 1)
