"""What holds for every detector."""

from copy import deepcopy
from functools import cache

import numpy as np
import pytest

from detectors.settings import DAY, Settings
from detectors.table import Table
from tests.detectors.fitted import block_of
from tests.detectors.subjects import SUBJECTS
from training.world import World

FITTED, SPIKE = 3 * DAY // 300, 1300
VALUES = World(days=5).cycle()[:3]
VALUES[:, SPIKE] += 40
VALUES[1, 1000:1030] = VALUES[2, :40] = np.nan

pytestmark = pytest.mark.parametrize("name", SUBJECTS)


def make(name, values):
    return SUBJECTS[name](Settings(300), block_of(values[:, :FITTED]))


@cache
def _made(name):
    return make(name, VALUES)


def run(name, values=VALUES, cuts=(), made=None):
    """Every output, by name. The detector is a fresh copy of the one that was fitted on the start of VALUES."""
    detector, state = made or deepcopy(_made(name))
    blocks = zip((0, *cuts), np.split(values, cuts, axis=1), strict=True)
    parts = [vars(detector.run(state, block_of(part, first))) for first, part in blocks]
    return figures_of({field: np.hstack([part[field] for part in parts]) for field in parts[0]})


def figures_of(outputs):
    """A reason counts where its step is flagged."""
    reason = outputs.pop("reason")
    return outputs | {name: np.where(outputs["score"] > 1, reason[name], 0) for name in reason.dtype.names}


def assert_same(ours, theirs, steps=slice(None)):
    for field in ours:  # networks compute in float32, in an order that depends on the batch
        np.testing.assert_allclose(ours[field][:, steps], theirs[field][:, steps], 1e-4, 1e-4, err_msg=field)


def test_finds_a_spike_and_little_else(name):
    score = run(name)["score"]
    assert (score[:, SPIKE] > 1).all()
    assert (score[:, FITTED:SPIKE] > 1).sum() <= 2


def test_sees_only_the_past(name):
    changed = VALUES.copy()
    changed[:, 1100:] += 25
    ours, theirs = run(name), run(name, changed)
    assert_same(ours, theirs, slice(1100))
    assert_same({field: ours[field] for field in ("expected", "lower", "upper")}, theirs, slice(1101))


def test_block_size_changes_nothing(name):
    assert_same(run(name), run(name, cuts=(1, 2, 50, 1010, *range(SPIKE - 20, SPIKE + 20))))


def test_one_series_does_not_change_another(name):
    changed = VALUES.copy()
    changed[1:] = 1e6 * changed[1:, ::-1]
    np.testing.assert_allclose(run(name)["score"][0], run(name, changed)["score"][0], 1e-4, 1e-4)


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e6, 5e11)])
def test_scale_and_offset_change_nothing(name, scale, offset):
    moved = VALUES * scale + offset
    np.testing.assert_allclose(run(name, moved, made=make(name, moved))["score"], run(name)["score"], 0.05, 0.05)


def test_a_gap_has_a_band_but_no_score(name):
    outputs = run(name)
    assert np.isnan(outputs["score"][np.isnan(VALUES)]).all()
    assert np.isnan(outputs["trusted"][np.isnan(VALUES)]).all()
    assert outputs["lower"][1, 1000] < outputs["expected"][1, 1000] < outputs["upper"][1, 1000]
    assert (outputs["score"][1, 1045:1100] <= 1).all()


def test_learning_ends_within_120_samples(name):
    score = run(name)["score"][0]
    assert np.isnan(score[:10]).all()
    assert np.isfinite(score[120:]).all()


def test_a_constant_is_calm_until_it_moves(name):
    values = np.array([[0.0], [0.3], [np.nan]]).repeat(VALUES.shape[1], axis=1)
    values[:, SPIKE] += 1
    score = run(name, values, made=make(name, values))["score"]
    assert not (score[:, :SPIKE] > 1).any()
    assert np.isnan(score[2]).all()
    assert (score[:2, SPIKE] > 1).all()


def test_state_survives_saving(name, tmp_path):
    detector, state = deepcopy(_made(name))
    detector.run(state, block_of(VALUES[:, :1200]))
    np.savez(tmp_path / "state.npz", **state)
    table = Table(detector.layout)
    with np.load(tmp_path / "state.npz") as saved:
        assert table.fits(saved)
        table.adopt(saved)
    resumed = figures_of(vars(detector.run(table.state(), block_of(VALUES[:, 1200:], 1200))))
    assert_same(resumed, {field: output[:, 1200:] for field, output in run(name).items()})
