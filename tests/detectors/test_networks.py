import numpy as np
import pytest
import torch

from detectors.models.neural.learning import Recipe, split_examples
from detectors.models.neural.networks import Cnn, Lstm
from detectors.models.neural.scaling import Scaled
from tests.detectors.fitted import block_of, build, fitted, fresh_state, rmse

both = pytest.mark.parametrize("name", ["cnn", "lstm"])


def wave(steps, seed=0):
    return np.sin(2 * np.pi * np.arange(steps) / 12) + np.random.default_rng(seed).normal(0, 0.03, steps)


def test_the_cnn_is_the_articles_residual_network():
    network = Cnn(10, [8, 8, 16, 16, 32, 32, 64, 64], 3).eval()
    shortcuts = [getattr(block.shortcut, "kernel_size", None) for block in network.blocks]
    assert shortcuts == [(1,), None] * 4
    features = network.blocks(torch.randn(5, 1, 10, generator=torch.Generator().manual_seed(0)))
    assert features.shape == (5, 64, 10)
    assert features.min() < 0, "no ReLU follows the sum"
    assert network.head.in_features == 2 * 64


@both
def test_a_new_series_on_another_scale_needs_no_training(name):
    model, _, fit = fitted(name, [wave(1000), 5 * wave(1000, seed=1)])
    assert len(fit.training_loss) == len(fit.validation_loss) == 5
    assert fit.training_loss[-1] < fit.training_loss[0] / 3
    values = 5e11 + 1000 * wave(400, seed=2)
    expected = model.predict(fresh_state(model, 1), block_of(values))[0]
    assert rmse(expected[200:], values[200:]) < rmse(values[199:-1], values[200:]) / 3


@both
def test_an_anomaly_inside_the_normal_range_is_caught(name):
    """The value stays where it was. A network that copies its input, or the value before, would see nothing."""
    values = wave(4300)
    values[4285] = values[4284]
    detector = build(name)
    state = fresh_state(detector, 1)
    detector.model.fit(state, block_of(values[:4032]))
    score = detector.run(state, block_of(values)).score[0]
    assert values[:4032].min() + 0.4 < values[4285] < values[:4032].max() - 0.4
    assert score[4032:4285].max() < 1 < score[4285]


def test_the_lstm_carries_each_series_state_from_step_to_step():
    values = np.array([wave(300), -wave(300, seed=1)])
    values[1, 250:253] = np.nan
    model, state, _ = fitted("lstm", values, layers=2, hidden=8)
    whole = model.predict(fresh_state(model, 2), block_of(values))
    steps = [model.predict(state, block_of(values[:, step : step + 1], step)) for step in range(300)]
    np.testing.assert_allclose(np.hstack(steps), whole, atol=1e-5)
    forgetful = {name: array.copy() for name, array in state.items()}
    forgetful["context"]["memory"] = 0
    following = block_of(np.zeros((2, 2)), 300)
    assert (abs(model.predict(state, following) - model.predict(forgetful, following))[:, 1] > 1e-3).all()


@both
def test_the_seed_decides_the_result(name):
    first, again, other = (fitted(name, wave(300), seed=seed)[2] for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("network", [Cnn(10, [2], 3), Lstm(64, 2, 1)])
def test_validation_comes_later_than_training_and_both_are_bounded(network):
    positions = np.tile(np.arange(1000, dtype=np.float32), (50, 1))
    scaled = Scaled(positions, np.full(50, 1000), positions, positions, positions)
    training, validation = split_examples(network, scaled, Recipe(1, 8, 0.1, 0, examples=400, seed=0))
    assert (len(training.inputs), len(validation.inputs)) == (400, 101)
    assert training.targets.max() < 800 <= validation.targets[validation.counted].min()
    assert (training.targets[:, -1] == training.inputs[:, -1] + 1).all()


@both
def test_a_network_that_validates_worse_is_not_kept(name):
    model, state, _ = fitted(name, wave(1000))
    before = {key: array.copy() for key, array in model.export().items()}
    fit = model.fit(state, block_of(np.r_[np.random.default_rng(0).normal(0, 0.7, 800), wave(200)]))
    assert (fit.accepted, fit.rejected) == (0, 1)
    np.testing.assert_equal(model.export(), before)


@both
def test_a_constant_series_is_predicted_exactly(name):
    model, state, fit = fitted(name, np.full(300, 0.1))
    assert fit.accepted == 1
    assert (model.predict(state, block_of(np.full(300, 0.1)))[0, 20:] == 0.1).all()
