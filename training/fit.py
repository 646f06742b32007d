"""Fits a scorer to bags of steps."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import softplus

from detectors.contract import Floats
from detectors.scoring.scorer import Head
from training.case import MADE
from training.examples import Bags
from training.network import Scorer, series_scorer


class Costs(NamedTuple):
    missed: float  # an incident
    false: float  # an hour with a false alert


class Recipe(NamedTuple):
    scorer: Callable[[], Scorer]
    costs: Mapping[str, Costs]  # by source
    worth: Floats  # of an incident, by head, and last for one that is left to any
    decay: float


# Real incidents are few, and count for more. NAB's own profile makes a false alert cheap.
_COSTS = {
    "generated": Costs(1, 1.2),
    "situations": Costs(10, 10),
    "injected": Costs(0.5, 0),
    "kpi": Costs(28, 5),
    "cloud": Costs(12, 11),
    "nab": Costs(14, 0.3),
    "vms": Costs(20, 7),
}
# Faults of the rarer families count for more.
_RARITY: dict[Head | None, float] = {
    Head.SUDDEN: 1.4,
    Head.STEEP: 5,
    Head.SLOW: 2,
    Head.LEAK: 2,
    Head.FLAPPING: 7,
    Head.UNTIMELY: 7,
    Head.ABSENT: 6,
    Head.QUIET_HOUR: 12,
}
SERIES = Recipe(series_scorer, _COSTS, np.array([_RARITY.get(head, 1) for head in (*Head, None)]), 2.5e-4)


class _Trust(NamedTuple):
    """Real labels are often wrong, and too few to draw a sharp line with."""

    levelling: float  # a bag's loss levels off at the inverse of this
    jitter: float  # octaves of noise on the comparisons
    band: float  # the cost of an incident inside the band, as a share of missing it


_REAL, _MADE = _Trust(0.4, 0.45, 0.1), _Trust(0.15, 0.1, 0.4)
_CONTEXT_JITTER = 0.3  # of that on the comparisons
_BATCH, _RATE, _REFOCUS = 512, 0.01, 250
_COMPARISON_DECAY = 10  # times more: many small weights carry over better than a few large ones
_SHARPNESS = 5.0  # log odds for each doubling of the score
_OWN_HEAD = 0.8  # the share of an incident's loss that falls on its family's head, and not on the highest
_EACH_HEAD = 0.2  # the share of a false alert's loss that falls on every head, and on the band, alone
_NARROW = 0.22  # the cost of doubling the band
_NEARLY_WRONG = 0.3  # octaves; a bag this near the threshold is drawn as a hard one, since jitter can tip it
_EASY_HOUR, _EASY_INCIDENT = 0.003, 0.3  # the odds of drawing a bag that has no loss; nearly all hours have none


def _loss(octaves: Tensor, levelling: Tensor) -> Tensor:
    """`octaves` are on the wrong side of the threshold."""
    return -torch.expm1(-levelling * softplus(_SHARPNESS * octaves)) / levelling


class _Pool:
    """The incidents, or the quiet hours. Most are easy, so they are drawn by their loss and weighted back."""

    def __init__(self, bags: list[Bags], recipe: Recipe, quiet: bool) -> None:
        parts = [bag.quiet if quiet else bag.incidents for bag in bags]
        steps, sizes = np.concatenate(parts), [len(part) for part in parts]
        weights = [
            bag.hours * recipe.costs[bag.source].false
            if quiet
            else bag.worth * recipe.costs[bag.source].missed * recipe.worth[bag.heads]
            for bag in bags
        ]
        trusts = [_MADE if bag.source in MADE else _REAL for bag in bags]
        self.steps = torch.from_numpy(steps.view(np.float32).reshape(*steps.shape, -1)).clamp_(max=1e4)
        self.weight = torch.tensor(np.concatenate(weights), dtype=torch.float32)
        self._trust = torch.tensor(np.repeat(trusts, sizes, axis=0), dtype=torch.float32)
        self._heads = torch.tensor(np.concatenate([bag.heads for bag in bags]))
        self._quiet, self._odds = quiet, self.weight / self.weight.sum()
        self._cumulative = self._odds.double().cumsum(0)

    @torch.no_grad()
    def focus(self, scorer: Scorer) -> None:
        octaves = torch.cat(
            [
                torch.maximum(scorer.networks.heads(part).amax(-1), scorer.by_band(part))
                for part in self.steps.split(8192)
            ]
        )
        hardness = _loss((octaves if self._quiet else -octaves) + _NEARLY_WRONG, torch.tensor(1.0))
        odds = self.weight * (hardness + (_EASY_HOUR if self._quiet else _EASY_INCIDENT))
        self._odds = odds / odds.sum()
        self._cumulative = self._odds.double().cumsum(0)

    def loss(self, scorer: Scorer, count: int) -> Tensor:
        drawn = torch.searchsorted(self._cumulative, torch.rand(count, dtype=torch.float64) * self._cumulative[-1])
        steps, (levelling, jitter, band_share) = self.steps[drawn], self._trust[drawn].T
        networks = scorer.networks
        noise = torch.randn(count, 1, networks.inputs) * jitter[:, None, None]
        noise[..., networks.comparisons :] *= _CONTEXT_JITTER
        steps[..., : networks.inputs] += noise
        heads, band = networks.heads(steps), scorer.by_band(steps)
        if self._quiet:
            alone = _loss(heads, levelling[:, None]).sum(-1) + _loss(band, levelling)
            losses = _loss(torch.maximum(heads.amax(-1), band), levelling) + _EACH_HEAD * alone
        else:
            own = torch.cat([heads, heads.amax(-1, keepdim=True)], -1).gather(1, self._heads[drawn, None])[:, 0]
            losses = _OWN_HEAD * _loss(-own, levelling) + (1 - _OWN_HEAD) * _loss(-heads.amax(-1), levelling)
            losses = losses + band_share * _loss(-band, levelling)
        return (losses * self.weight[drawn] / self._odds[drawn]).mean()


def fit(bags: list[Bags], updates: int, seed: int, recipe: Recipe = SERIES) -> NDArray[Any]:
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # unused weights decay into subnormal numbers, which some processors are slow with
    incidents, quiet, scorer = _Pool(bags, recipe, quiet=False), _Pool(bags, recipe, quiet=True), recipe.scorer()
    networks = scorer.networks
    optimizer = torch.optim.Adam(scorer.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _RATE, total_steps=updates, pct_start=0.15)
    for update in range(updates):
        if update % _REFOCUS == 0 or update == _REFOCUS // 5:
            incidents.focus(scorer)
            quiet.focus(scorer)
        loss = (incidents.loss(scorer, _BATCH // 2) + quiet.loss(scorer, _BATCH)) / incidents.weight.sum()
        squares = sum(weights.square().sum() for weights in (networks.first, networks.second, networks.last))
        squares = squares + _COMPARISON_DECAY * networks.first[..., : networks.comparisons].square().sum()
        loss = loss + recipe.decay * squares
        if scorer.band:
            ordinary = quiet.steps[torch.randint(len(quiet.steps), (_BATCH // 4,)), -1]
            loss = loss + _NARROW * torch.log2(scorer.band.width(ordinary)).mean()
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(scorer.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        scorer.keep_monotone()
    torch.set_flush_denormal(False)
    return scorer.weights()
