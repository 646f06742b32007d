"""The network of `detectors/forecasts/blend.py`, fitted by absolute error, and its bounds by quantile loss."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import linear

from detectors.forecasts.blend import HIDDEN, INPUTS, MOST_WIDTH, OUTPUTS, RAMP_DOUBT, WEIGHTS
from detectors.forecasts.candidates import CANDIDATES, TREND
from detectors.forecasts.record import BEYOND

UPDATES = 20_000
_BATCH, _RATE, _DECAY = 1024, 0.006, 0.03


def fit_without(examples: Mapping[str, NDArray[Any]], held_out: list[set[str]], seed: int) -> list[NDArray[Any]]:
    """One set of weights for each set of names."""
    kept = ([part for name, part in examples.items() if name not in names] for names in held_out)
    return [fit(np.concatenate(parts), seed) for parts in kept]


def tensors(views: NDArray[Any]) -> list[Tensor]:
    """The arguments of `blended`."""
    return [torch.tensor(views[name].astype(np.float32)) for name in ("inputs", "offsets", "errors", "ramp")]


def blended(parameters: Sequence[Tensor], *view: Tensor) -> tuple[Tensor, Tensor]:
    """The forecasts, and the widths below and above them, in the terms of the offsets."""
    inputs, offsets, errors, ramp = view
    outputs = linear(linear(inputs, *parameters[:2]).relu(), *parameters[2:])
    shares = (outputs[:, :CANDIDATES] - inputs[:, :CANDIDATES]).softmax(1)
    shares = shares.lerp(torch.eye(CANDIDATES)[TREND], ramp[:, None])
    forecasts = (shares * offsets).sum(1)
    doubt = (shares * (errors + (offsets - forecasts[:, None]).abs())).sum(1)
    doubt = doubt + ramp * RAMP_DOUBT * offsets[:, TREND].abs()
    return forecasts, outputs[:, CANDIDATES:].clamp(max=MOST_WIDTH).exp() * doubt.detach()[:, None]


def fit(examples: NDArray[Any], seed: int, updates: int = UPDATES) -> NDArray[Any]:
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    data = [*tensors(examples["view"]), *(torch.tensor(examples[name].copy()) for name in ("outcome", "worth"))]
    first, last = nn.Linear(INPUTS, HIDDEN), nn.Linear(HIDDEN, OUTPUTS)
    parameters = [first.weight, first.bias, last.weight, last.bias]
    optimizer = torch.optim.AdamW(parameters, weight_decay=_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _RATE, total_steps=updates)
    for _ in range(updates):
        drawn = torch.randint(len(examples), (_BATCH,))
        *view, outcomes, worth = (column[drawn] for column in data)
        forecasts, widths = blended(parameters, *view)
        errors = outcomes - forecasts
        beyond = torch.stack([-errors, errors], 1).detach() - widths
        loss = (worth * errors.abs() + (BEYOND * widths + beyond.relu()).sum(1)).mean()
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(parameters, 1.0)
        optimizer.step()
        schedule.step()
    weights = np.zeros(1, WEIGHTS)
    for name, parameter in zip(WEIGHTS.names or (), parameters, strict=True):
        weights[name] = parameter.detach().numpy()
    return weights
