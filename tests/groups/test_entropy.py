import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numba import njit
from scipy.signal import lfilter

from benchmarks.groups import pandas_entropy
from detectors.groups.segments import segments
from detectors.ranks import quantile
from training.groups.watch import Watch

ALL_APART = np.log2(6)
compiled_quantile = njit(lambda numbers, count, share: quantile(numbers, count, share))


def six_series(seed):
    """The article's experiment: three Gaussian processes, two random walks and an ARMA process, with its faults."""
    noise = np.random.default_rng(seed).normal(size=(7, 1000))
    values = np.vstack([noise[:3], noise[3:5].cumsum(axis=1), lfilter([1, 0.4], [1, -0.6], noise[5])])
    values[1, 150:280] = 2 * values[0, 150:280] + 0.1 * noise[6, 150:280]
    values[2, 350:500] = np.nan
    values[3, 570:770] = values[3, 570]
    values[2, 840:860] = np.nan
    values[5, 930:950] = values[5, 930]
    return values


def by_pandas(values, window=50, min_correlation=0.9):
    ends = range(window, values.shape[1] + 1)
    return [np.nan] * (window - 1) + [pandas_entropy(values[:, end - window : end], min_correlation) for end in ends]


def test_the_articles_method_gives_the_articles_result():
    values = six_series(0)
    entropy = Watch(method="article").run(values).entropy
    np.testing.assert_allclose(entropy, by_pandas(values), atol=1e-12)
    assert np.median(entropy[50:150]) == pytest.approx(ALL_APART)
    assert entropy[200:280].max() < ALL_APART - 0.3
    assert not entropy[400:500].any() and not entropy[620:770].any()
    assert entropy[840:].min() > 2  # the two short faults go unseen


@settings(max_examples=15, deadline=None)
@given(seed=st.integers(0, 1000), members=st.integers(1, 30), window=st.integers(10, 23), limit=st.floats(0.3, 0.95))
def test_the_articles_method_equals_pandas(seed, members, window, limit):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(members, 70)).cumsum(axis=1) * rng.choice([1e-6, 1, 1e9], (members, 1))
    values[1:, 1:][rng.random((members - 1, 69)) < rng.choice([0, 0.05, 0.5])] = np.nan
    values[0, 30:55] = 3
    entropy = Watch(method="article", window=window, min_correlation=limit).run(values).entropy
    np.testing.assert_allclose(entropy, by_pandas(values, window, limit), atol=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_the_default_finds_every_fault_of_the_six_series(seed):
    result = Watch().run(six_series(seed))
    assert result.entropy[205:280].max() < ALL_APART - 0.3
    assert next(members for members in result.members[150:210] if members)[0] == 1
    for member, start, end in [(2, 350, 500), (3, 570, 770), (2, 840, 860), (5, 930, 950)]:
        assert not result.entropy[start + 9 : end].any()
        assert {members[0] for members in result.members[start + 9 : end]} == {member}
        assert result.entropy[end + 1] > 2


@pytest.mark.parametrize(
    ("sources", "bits"), [([0, 0, 0, 0], 0), ([0, 0, 1, 1], 1), ([0, 1, 2, 3], 2), ([0, 1] * 150, 1)]
)
def test_entropy_counts_clusters(sources, bits):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(4, 70))[sources] * rng.choice([-1e-9, 1, 1e12], (len(sources), 1))
    assert Watch().run(values).entropy[-1] == pytest.approx(bits)


def test_only_the_articles_method_is_fooled_by_idle_members_and_shared_trends():
    noise = np.random.default_rng(0).normal(size=(6, 400))
    idle = noise * np.array([0, 0, 1, 1, 1, 1])[:, None]
    idle[1, ::130] = 1
    for values in (idle, noise + np.arange(400)):
        assert not Watch(method="article").run(values).entropy[50:].any()
        assert Watch().run(values).entropy[50:] == pytest.approx(ALL_APART)


def test_segments_are_the_stretches_between_changes_of_level():
    levels = np.repeat([2.5, 2.0, 2.5, 0, 2.5], [3000, 200, 3000, 12, 1000])
    entropy = levels + np.random.default_rng(0).normal(0, 0.02, len(levels))
    entropy[:50] = np.nan
    found = segments(np.arange(len(levels)), entropy)
    assert [(one.start, one.end) for one in found] == [
        (50, 2999),
        (3000, 3199),
        (3200, 6199),
        (6200, 6211),
        (6212, 7211),
    ]
    assert [one.entropy for one in found] == pytest.approx([2.5, 2, 2.5, 0, 2.5], abs=0.02)


@given(st.lists(st.integers(-5, 5) | st.floats(-1e9, 1e9), min_size=1, max_size=30), st.floats(0, 1))
def test_quantile_equals_numpys(numbers, share):
    found = compiled_quantile(np.array([*numbers, 1e12]), len(numbers), share)
    assert found == pytest.approx(np.quantile(numbers, share), abs=1e-5)


def test_steady_entropy_is_one_segment_and_none_is_none():
    wandering = np.convolve(np.random.default_rng(0).normal(2, 1, 5049), np.ones(50) / 50, "valid")
    assert len(segments(np.arange(5000), wandering)) == 1
    wandering[2500:2512] = 0
    assert [one.start for one in segments(np.arange(5000), wandering)] == [0, 2500, 2512]
    assert len(segments(np.arange(3), np.ones(3))) == 1
    assert segments(np.arange(3), np.full(3, np.nan)) == []
