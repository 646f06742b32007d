"""The scorer and the band of `detectors/scoring/`, in a form that has gradients. A test holds the two together."""

import re
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import hardshrink

from detectors.features.comparisons import COMPARISONS
from detectors.features.context import CONTEXT_NAMES
from detectors.scoring.band import BAND_INPUT_NAMES, BAND_INPUTS, BAND_SUMS
from detectors.scoring.scorer import CONVEX, FIRST, HEADS, INPUT_NAMES, INPUTS, SECOND, Head
from detectors.scoring.weights import WEIGHTS

_LEAST = 1e-3  # of the band in use; keeps logarithms finite
_MOST_OCTAVES = 6
_NEGLIGIBLE = 1e-6  # smaller weights ship as 0, because their products may be subnormal, and slow

# A family with few examples learns better from the few comparisons that bear on it. The other heads see them all.
_INPUTS_OF = {
    Head.SLOW: "^(drift|plateau|burst) / ",
    Head.LEAK: "^(drift|plateau) / (median|third|record|opposite|mean)|scheduled",
    Head.STEEP: "^(excursion|shortfall) / |(error|burst|roughness|level) / (third|record|noise)|departure / prom",
    Head.ABSENT: "missing|shortfall|(burst|drift) / (third|record)|departure / weekly|excursion / (median|mean)",
    Head.QUIET_HOUR: "^(error|burst) / |ever near|departure / prominence",
}


def plain_weights() -> NDArray[Any]:
    """To gather the first examples with: a band alone, of 7 usual errors, or wider where large ones are known."""
    weights = np.zeros(1, WEIGHTS)
    for pair, (name, weight) in enumerate({"noise": 7, "record": 2, "scheduled": 1.5, "granularity": 2}.items()):
        weights["band"][0, BAND_INPUT_NAMES.index(name), 2 * pair : 2 * pair + 2] = weight
    weights["last_bias"] = -_MOST_OCTAVES
    return weights


def _bent(totals: Tensor) -> Tensor:
    convex = totals.shape[-1] // CONVEX
    return torch.cat([totals[..., :convex].clamp(min=0), totals[..., convex:].clamp(max=0)], -1)


class Scorer(nn.Module):
    """Its methods take TRACE records as floats, by bag and step."""

    def __init__(self) -> None:
        super().__init__()
        seen = [
            [name in CONTEXT_NAMES or bool(re.search(_INPUTS_OF.get(head, ""), name)) for name in INPUT_NAMES]
            for head in Head
        ]
        self._seen = torch.tensor(seen)[:, None]
        # High powers of uniform numbers start each unit with a few inputs of its own.
        self.band = nn.Parameter(torch.rand(BAND_INPUTS, BAND_SUMS) ** 4 * 0.6)
        self.first = nn.Parameter(torch.rand(HEADS, FIRST, INPUTS) ** 8 * 0.15)
        self.first_bias = nn.Parameter(torch.randn(HEADS, FIRST) * 0.3 - 1.5)
        self.second = nn.Parameter(torch.rand(HEADS, SECOND, FIRST) ** 2 * 0.5)
        self.second_bias = nn.Parameter(torch.randn(HEADS, SECOND) * 0.3)
        self.last = nn.Parameter(torch.full((HEADS, SECOND), 0.3))
        self.last_bias = nn.Parameter(torch.full((HEADS,), 0.3))

    def heads(self, steps: Tensor) -> Tensor:
        """Each bag's highest score by each head, in octaves."""
        first = (steps[..., :INPUTS] @ self.first.flatten(0, 1).T).unflatten(-1, (HEADS, FIRST)) + self.first_bias
        second = (_bent(first).flatten(-2) @ torch.block_diag(*self.second).T).unflatten(-1, (HEADS, SECOND))
        return ((_bent(second + self.second_bias) * self.last).sum(-1) + self.last_bias).amax(-2)

    def width(self, steps: Tensor) -> Tensor:
        sums = steps[..., INPUTS:-1] @ self.band
        return torch.unflatten(sums, -1, (-1, 2)).amin(-1).amax(-1) + _LEAST

    def by_band(self, steps: Tensor) -> Tensor:
        """Each bag's highest error over the band, in octaves."""
        return torch.log2((steps[..., -1] + _LEAST) / self.width(steps)).clamp(max=_MOST_OCTAVES).amax(-1)

    @torch.no_grad()
    def keep_monotone(self) -> None:
        for weights in (self.band, self.first[..., :COMPARISONS], self.second, self.last):
            weights.clamp_(min=0)
        self.first.mul_(self._seen)
        self.band[BAND_INPUT_NAMES.index("noise"), :2].clamp_(min=1)

    def weights(self) -> NDArray[Any]:
        weights = np.zeros(1, WEIGHTS)
        for name, parameter in self.named_parameters():
            weights[name] = hardshrink(parameter.detach(), _NEGLIGIBLE).numpy()
        return weights
