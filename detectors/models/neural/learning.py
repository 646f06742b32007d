"""Training a network: Adam, a one-cycle learning rate, mean squared error, and validation on what came later."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from detectors.contract import Ints
from detectors.models.neural.networks import Network
from detectors.models.neural.scaling import Scaled
from detectors.trained.model import TRAINING_SHARE

_RISING_SHARE = 0.3
_OVERLAP = 8  # examples in which one value may be estimated


@dataclass(frozen=True)
class Recipe:
    epochs: int
    batch: int
    learning_rate: float  # at the peak
    weight_decay: float
    examples: int  # the most in an epoch
    seed: int


@dataclass(frozen=True)
class Examples:
    inputs: Tensor
    targets: Tensor
    counted: Tensor  # the targets on this side of the split


def split_examples(
    network: Network, scaled: Scaled, recipe: Recipe, share: float = TRAINING_SHARE
) -> tuple[Examples, Examples]:
    """A bounded sample to train on, and a later one to validate on."""
    random = np.random.default_rng(recipe.seed)
    splits = (share * scaled.counts).astype(int)
    varying = scaled.values.any(axis=1)
    useful = varying if varying.any() else ~varying  # constant series teach nothing, unless there are no others
    stride = max(1, network.outputs // _OVERLAP)

    def draw(starts: Ints, ends: Ints, most: int) -> Examples:
        sizes = np.maximum(-((np.maximum(starts, network.span) - ends) // stride), 0) * useful
        chosen = random.choice(sizes.sum(), min(sizes.sum(), most), replace=False)
        rows = np.searchsorted(sizes.cumsum(), chosen, side="right")
        lasts = ends[rows] - 1 - stride * (sizes.cumsum()[rows] - 1 - chosen)
        positions = lasts[:, None] + np.arange(-network.span, 1)
        values = torch.from_numpy(scaled.values[rows[:, None], positions])
        counted = torch.from_numpy(positions >= starts[rows, None])
        return Examples(values[:, :-1], values[:, -network.outputs :], counted[:, -network.outputs :])

    return draw(np.zeros_like(splits), splits, recipe.examples), draw(splits, scaled.counts, recipe.examples // 4 + 1)


def learn(network: Network, training: Examples, validation: Examples, recipe: Recipe) -> list[tuple[float, float]]:
    """Each epoch's training and validation loss."""
    count = len(training.inputs)
    batches = -(-count // recipe.batch)
    optimiser = torch.optim.Adam(network.parameters(), weight_decay=recipe.weight_decay, fused=True)
    cycle = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, recipe.learning_rate, total_steps=recipe.epochs * batches, pct_start=_RISING_SHARE
    )
    shuffler = torch.Generator().manual_seed(recipe.seed)
    losses = []
    for _ in range(recipe.epochs):
        network.train()
        total = 0.0
        for batch in torch.randperm(count, generator=shuffler).tensor_split(batches):
            loss = mse_loss(network.from_blank_memory(training.inputs[batch])[0], training.targets[batch])
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            optimiser.step()
            cycle.step()
            total += loss.item()
        losses.append((total / batches, loss_on(network, validation)))
    optimiser.zero_grad()
    return losses


@torch.no_grad()
def loss_on(network: Network, examples: Examples) -> float:
    network.eval()
    parts = torch.split(examples.inputs, max(1, network.estimates_at_once // network.outputs))
    estimates = torch.cat([network.from_blank_memory(part)[0] for part in parts])
    return mse_loss(estimates[examples.counted], examples.targets[examples.counted]).item()
