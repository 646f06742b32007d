"""Generated fleets: healthy ones that scale and skip scrapes, and the faults that are tried on them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.ndimage import uniform_filter1d

from detectors.contract import Floats
from detectors.groups.scorer import FIRST_SCORE, Head
from detectors.settings import DAY, MINUTE
from training.case import Incident
from training.timeline import Timeline

_STEPS = (15, 30, 60, 60, 60, 60, 120, 300, 300, 300, 900)
_MOST_CELLS, _YOUNG = 120_000, 0.25
_OLD, _MOST_CELLS_IF_OLD = 0.1, 1_200_000  # a few fleets are both large and old, which costs more to run
TRIAL = 100  # steps
_LASTING = 8  # steps; noise that averages out sooner cannot hide a member that stays apart
_HELD = 3  # steps, drawn from a fault that must stay flagged


@dataclass(frozen=True)
class Fleet:
    line: Timeline
    values: Floats  # by member and step; the last TRIAL steps are left for faults
    noise: Floats  # each member's standard deviation about what its own past predicts
    spread: Floats  # and of its lasting distance from what its peers do
    options: dict[str, Any]  # for a Watch
    fade: int  # steps for which its query looks back
    linked: float  # the usual correlation of two members' changes


def generate(seed: int, number: int) -> Fleet:
    rng = np.random.default_rng([seed, number])
    members = round(float(np.exp(rng.uniform(np.log(2), np.log(40 if rng.random() < 0.7 else 800)))))
    longest = min(max((_MOST_CELLS_IF_OLD if rng.random() < _OLD else _MOST_CELLS) // members, 700), 12_000)
    longest = 500 if rng.random() < _YOUNG else longest
    line = Timeline(rng, int(rng.choice(_STEPS)), int(rng.integers(FIRST_SCORE + TRIAL, longest)))
    shared, spread = _shared_load(line, members) if line.chance(0.55) else _own_loads(line, members)
    draw = line.noise if line.chance(0.5) else partial(line.gaussian, line.spread(0.2, 10))
    own = spread * np.array([draw() for _ in range(members)])
    values = shared + own
    changes, lasting = np.diff(values), uniform_filter1d(own, _LASTING)
    spread = np.hypot(lasting.std(axis=1), _unshared(shared))
    noise = np.maximum(changes.std(axis=1), own.std(axis=1))
    options: dict[str, Any] = {"step": line.step}
    if line.chance(0.15):
        options["signal"] = {"min_deviation": {"absolute": float(np.median(spread) * rng.uniform(1, 4))}}
    fade = 5 * MINUTE // line.step if line.step <= MINUTE and line.chance(0.25) else 0
    if fade:
        options["query"] = "rate(load[5m])"
    linked = float(np.median(np.corrcoef(changes[:8])[0, 1:]))
    return Fleet(line, values, noise, spread, options, fade, linked)


def _cycle(line: Timeline) -> Floats:
    return np.sin(2 * np.pi * (line.t / DAY + line.rng.random()))


def _shared_load(line: Timeline, members: int) -> tuple[Floats, Floats]:
    """What each member would be without noise of its own, and the size of that noise."""
    wander = line.spread(0.5, 5) * line.gaussian(line.spread(0.3, 60))
    load = 60 + line.rng.uniform(0, 30) * _cycle(line) + wander
    shares = load * line.rng.uniform(0.7, 1.3, (members, 1))
    return shares, shares * line.spread(0.003, 0.05)


def _own_loads(line: Timeline, members: int) -> tuple[Floats, Floats]:
    sizes, swing = line.rng.uniform(1, 3, (members, 1)), line.chance(0.5) * line.spread(1, 6)
    cycles = np.array([_cycle(line) for _ in range(members)])
    return line.rng.uniform(40, 90, (members, 1)) + swing * sizes * cycles, sizes


def _unshared(loads: Floats) -> Floats:
    """What a straight line through the mean of all leaves of each member's load."""
    design = np.c_[loads.mean(axis=0), np.ones(loads.shape[1])]
    return np.asarray((loads.T - design @ np.linalg.lstsq(design, loads.T)[0]).std(axis=0))


def with_mishaps(fleet: Fleet) -> tuple[Floats, slice]:
    """The steps before the trial, with things that are no fault, and maybe an earlier incident in the given steps."""
    line, rng, values = fleet.line, fleet.line.rng, fleet.values[:, :-TRIAL].copy()
    members, steps = values.shape
    if members > 4 and steps > 1000 and line.chance(0.25):  # some were there only for a while
        there = np.ones(values.shape, bool)
        for member in rng.permutation(members)[: rng.integers(1, members // 2)]:
            there[member, : rng.integers(steps - 700)] = False
        values = np.where(there, values * (members / there.sum(axis=0) if fleet.linked > 0.3 else 1), np.nan)
    if line.chance(0.15) and not fleet.fade:
        values[rng.random(values.shape) < line.spread(0.001, 0.02)] = np.nan
    if steps < 700 or line.chance(0.7):
        return values, slice(0)
    at, struck = int(rng.integers(200, steps - 400)), rng.random(members) < rng.random()
    values[struck, at : at + int(line.spread(1, 100))] += line.spread(5, 50) * fleet.noise[struck, None]
    return values, slice(at, at + 400)


def _lasting(fleet: Fleet, head: Head, within: int, held: bool = True) -> list[Incident]:
    within += fleet.fade
    steps = fleet.line.rng.integers(within, max(min(TRIAL, 6 * 3600 // fleet.line.step), within + 1), _HELD * held)
    return [Incident(slice(0, within), head), *(Incident(slice(at, at + 1), head, 1 / _HELD) for at in steps)]


def _size(fleet: Fleet, least: float) -> float:
    """Most faults are near the least, where there is something to learn."""
    return float(least * np.exp(fleet.line.rng.exponential(0.6)) * fleet.line.rng.choice([-1, 1]))


def _diverges(fleet: Fleet, values: Floats) -> list[Incident]:
    ramp = int(fleet.line.spread(1, 40))
    values[0] += _size(fleet, 6.5) * fleet.spread[0] * np.minimum(np.arange(1, TRIAL + 1) / ramp, 1)
    return _lasting(fleet, Head.APART, ramp + 12) if len(values) > 2 else []


def _far_off(fleet: Fleet, values: Floats) -> list[Incident]:
    values[0] += _size(fleet, 20) * fleet.noise[0]
    return _lasting(fleet, Head.ALONE, 5)


def _together(fleet: Fleet, values: Floats) -> list[Incident]:
    struck = max(round(len(values) * fleet.line.rng.choice([1, fleet.line.rng.uniform(0.25, 1)])), 2)
    values[:struck] += _size(fleet, 10) * fleet.noise[:struck, None]
    return _lasting(fleet, Head.CROWD, 1)


def _tracks_another(fleet: Fleet, values: Floats) -> list[Incident]:
    values[0] = values[1] + fleet.line.spread(0.02, 0.1) * (values[0] - values[0].mean())
    return _lasting(fleet, Head.LINKS, 60, held=False) if len(values) > 5 else []


def _regroups(fleet: Fleet, values: Floats) -> list[Incident]:
    """Members that were apart move as one, or the other way round. Each keeps its mean and its spread."""
    means, sizes = values.mean(axis=1, keepdims=True), values.std(axis=1, keepdims=True)
    forms = (values - means) / sizes
    if fleet.linked < 0.3:
        values[:] = means + sizes * (forms[0] + 0.1 * forms)
    else:
        values[:] = means + sizes * np.array([np.roll(form, 7 * shift) for shift, form in enumerate(forms)])
    return _lasting(fleet, Head.LINKS, 60, held=False) if len(values) > 3 and not 0.3 < fleet.linked < 0.95 else []


_FAULTS: tuple[Callable[[Fleet, Floats], list[Incident]], ...] = (
    _diverges,
    _diverges,
    _far_off,
    _together,
    _together,
    _tracks_another,
    _regroups,
)


def trials(fleet: Fleet) -> Iterator[tuple[Floats, list[Incident]]]:
    """The last steps with each fault, where it could be found."""
    for fault in _FAULTS:
        values = fleet.values[:, -TRIAL:].copy()
        if incidents := fault(fleet, values):
            yield values, incidents
