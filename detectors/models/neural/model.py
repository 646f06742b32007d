"""A network that predicts for all of a signal's series."""

import math
import threading
from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from detectors.contract import Arrays, Block, Flags, Floats, Ints, Layout, State
from detectors.models.neural.learning import Recipe, learn, loss_on, split_examples
from detectors.models.neural.networks import Network
from detectors.models.neural.scaling import SCALER, Scaled, scale
from detectors.trained.model import FEWEST_SAMPLES, Fit

_MOST_SAMPLED = 500  # series that examples are drawn from
_SEEDING = threading.Lock()  # layers draw their first weights from torch's one generator


class NeuralModel:
    shared = True
    rows_a_run = 2000

    def __init__(self, step: int, build: Callable[[], Network], recipe: Recipe) -> None:
        torch.set_num_threads(1)  # torch would take every core of the host, whatever the container's limit
        with _SEEDING, torch.random.fork_rng(devices=[]):
            torch.manual_seed(recipe.seed)
            self.network = build().eval()
        self._step, self.recipe = step, recipe
        self.version = 0  # counts the accepted fits
        self.identity = repr((self.network, self.network.span, recipe))
        self.fewest_samples = max(FEWEST_SAMPLES, 2 * self.network.span)

    @property
    def layout(self) -> Layout:
        context = [
            ("version", "i8"),  # of the network that made `estimate` and `memory`
            ("estimate", "f4"),  # of the next scaled value
            ("recent", "f4", (self.network.span,)),
            ("memory", "f4", (self.network.memory_size,)),
        ]
        return {"scaler": SCALER, "context": np.dtype(context)}

    def ready(self, state: State) -> Flags:
        return np.full(len(state["context"]), self.version > 0)

    def predict(self, state: State, block: Block) -> Floats:
        context, span = state["context"], self.network.span
        scaled = scale(state["scaler"], block.times // self._step, block.trusted)
        sequences = np.concatenate([context["recent"], scaled.values], axis=1)
        expected = np.full_like(block.trusted, np.nan)
        if self.version:
            self._refresh(context)
            estimates = np.take_along_axis(self._estimates(context, sequences, scaled), scaled.before, axis=1)
            expected = scaled.level + scaled.scale * estimates
        windows = np.lib.stride_tricks.sliding_window_view(sequences, span, axis=1)
        context["recent"] = windows[np.arange(len(context)), scaled.counts]
        return expected

    def fit(self, state: State, past: Block) -> Fit:
        values = past.values[:: math.ceil(len(past.values) / _MOST_SAMPLED)].copy()
        scaled = scale(np.zeros(len(values), SCALER), past.times // self._step, values)
        training, validation = split_examples(self.network, scaled, self.recipe)
        if len(training.inputs) < 2 or not len(validation.inputs):
            return Fit(failed=1)
        candidate = deepcopy(self.network)
        training_loss, validation_loss = zip(*learn(candidate, training, validation, self.recipe), strict=True)
        if not math.isfinite(validation_loss[-1]):
            return Fit(failed=1)
        if self.version and validation_loss[-1] > loss_on(self.network, validation):
            return Fit(training_loss, validation_loss, rejected=1)
        self.network, self.version = candidate, self.version + 1
        return Fit(training_loss, validation_loss, accepted=1)

    def export(self) -> Arrays:
        weights = {f"network/{name}": tensor.numpy() for name, tensor in self.network.state_dict().items()}
        return {**weights, "version": np.array(self.version)}

    def restore(self, saved: State) -> None:
        network = deepcopy(self.network)  # an export may still be using the old one's arrays
        network.load_state_dict({name: torch.tensor(saved[f"network/{name}"]) for name in network.state_dict()})
        self.network, self.version = network, int(saved["version"])

    @torch.no_grad()
    def _refresh(self, context: NDArray[Any]) -> None:
        """What another network remembered means nothing to this one, so it reads the recent values again."""
        for rows in self._batches(np.flatnonzero(context["version"] != self.version), self.network.outputs):
            estimates, memory = self.network.from_blank_memory(torch.from_numpy(context["recent"][rows]))
            context["estimate"][rows], context["memory"][rows] = estimates[:, -1].numpy(), memory.numpy()
            context["version"][rows] = self.version

    @torch.no_grad()
    def _estimates(self, context: NDArray[Any], sequences: NDArray[np.float32], scaled: Scaled) -> NDArray[np.float32]:
        """For each row, the estimate before its first new sample and after each one."""
        estimates = np.zeros((len(context), scaled.values.shape[1] + 1), np.float32)
        estimates[:, 0] = context["estimate"]
        for count in np.unique(scaled.counts[scaled.counts > 0]).tolist():
            for rows in self._batches(np.flatnonzero(scaled.counts == count), count):
                inputs = torch.from_numpy(sequences[rows, : self.network.span + count])
                outputs, memory = self.network(inputs, count, torch.from_numpy(context["memory"][rows]))
                estimates[rows, 1 : count + 1], context["memory"][rows] = outputs.numpy(), memory.numpy()
        context["estimate"] = estimates[np.arange(len(context)), scaled.counts]
        return estimates

    def _batches(self, rows: Ints, steps: int) -> list[Ints]:
        size = max(1, self.network.estimates_at_once // steps)
        return [rows[start : start + size] for start in range(0, len(rows), size)]
