"""The scorers and the band of `detectors/`, in a form that has gradients. A test holds the two together."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import hardshrink

from detectors.features.comparisons import COMPARISONS
from detectors.scoring.band import BAND_INPUT_NAMES, BAND_INPUTS, BAND_SUMS
from detectors.scoring.scorer import CONVEX, FIRST, INPUT_NAMES, INPUTS, SECOND, Head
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


class Networks(nn.Module):
    """The heads of a scorer. Its methods take records that begin with the inputs, as floats, by bag and step."""

    def __init__(self, names: Sequence[str], comparisons: int, patterns: Sequence[str]) -> None:
        """Each head sees the inputs whose names match its pattern. The first `comparisons` never lower a score."""
        super().__init__()
        heads, self.inputs, self.comparisons = len(patterns), len(names), comparisons
        self._seen = torch.tensor([[bool(re.search(pattern, name)) for name in names] for pattern in patterns])[:, None]
        # High powers of uniform numbers start each unit with a few inputs of its own.
        self.first = nn.Parameter(torch.rand(heads, FIRST, self.inputs) ** 8 * 0.15)
        self.first_bias = nn.Parameter(torch.randn(heads, FIRST) * 0.3 - 1.5)
        self.second = nn.Parameter(torch.rand(heads, SECOND, FIRST) ** 2 * 0.5)
        self.second_bias = nn.Parameter(torch.randn(heads, SECOND) * 0.3)
        self.last = nn.Parameter(torch.full((heads, SECOND), 0.3))
        self.last_bias = nn.Parameter(torch.full((heads,), 0.3))

    def heads(self, steps: Tensor) -> Tensor:
        """Each bag's highest score by each head, in octaves."""
        first = (steps[..., : self.inputs] @ self.first.flatten(0, 1).T).unflatten(-1, (-1, FIRST)) + self.first_bias
        second = (_bent(first).flatten(-2) @ torch.block_diag(*self.second).T).unflatten(-1, (-1, SECOND))
        return ((_bent(second + self.second_bias) * self.last).sum(-1) + self.last_bias).amax(-2)

    @torch.no_grad()
    def keep_monotone(self) -> None:
        for weights in (self.first[..., : self.comparisons], self.second, self.last):
            weights.clamp_(min=0)
        self.first.mul_(self._seen)


class Band(nn.Module):
    """Its methods take a series' TRACE records as floats, by bag and step."""

    def __init__(self) -> None:
        super().__init__()
        self.band = nn.Parameter(torch.rand(BAND_INPUTS, BAND_SUMS) ** 4 * 0.6)

    def width(self, steps: Tensor) -> Tensor:
        sums = steps[..., INPUTS:-1] @ self.band
        return torch.unflatten(sums, -1, (-1, 2)).amin(-1).amax(-1) + _LEAST

    def octaves(self, steps: Tensor) -> Tensor:
        """Each bag's highest error over the band."""
        return torch.log2((steps[..., -1] + _LEAST) / self.width(steps)).clamp(max=_MOST_OCTAVES).amax(-1)

    @torch.no_grad()
    def keep_monotone(self) -> None:
        self.band.clamp_(min=0)
        self.band[BAND_INPUT_NAMES.index("noise"), :2].clamp_(min=1)


class Scorer(nn.Module):
    """A series has a band, and a group has none."""

    def __init__(self, band: Band | None, networks: Networks, record: np.dtype[Any]) -> None:
        super().__init__()
        self.band, self.networks, self._record = band, networks, record

    def by_band(self, steps: Tensor) -> Tensor:
        return self.band.octaves(steps) if self.band else torch.full((len(steps),), -float(_MOST_OCTAVES))

    def keep_monotone(self) -> None:
        self.networks.keep_monotone()
        if self.band:
            self.band.keep_monotone()

    def by_name(self) -> dict[str, nn.Parameter]:
        """As the fields of the record are named."""
        return {name.rpartition(".")[2]: parameter for name, parameter in self.named_parameters()}

    def weights(self) -> NDArray[Any]:
        weights = np.zeros(1, self._record)
        for name, parameter in self.by_name().items():
            weights[name] = hardshrink(parameter.detach(), _NEGLIGIBLE).numpy()
        return weights


def series_scorer() -> Scorer:
    # Only comparisons have a slash in their names.
    patterns = [f"^[^/]+$|{_INPUTS_OF.get(head, '')}" for head in Head]
    return Scorer(Band(), Networks(INPUT_NAMES, COMPARISONS, patterns), WEIGHTS)
