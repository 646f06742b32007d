"""Runs `auto` over generated series."""

import numpy as np

from detectors.detector import Auto
from detectors.settings import HOUR, MINUTE, Settings
from tests.detectors.fitted import block_of, fresh_state
from training.world import COPIES, World


def score(values, step=5 * MINUTE, **settings):
    detector, block = Auto(Settings(step, **settings)), block_of(values, step=step)
    return detector.run(fresh_state(detector, len(block.values)), block)


def outcome(situation, seed=0):
    """How many copies were caught, and the false alerts of all. One that lasts counts again each hour."""
    world = World(situation.step, situation.days, seed)
    flags = score(situation.make(world) + np.zeros(world.shape), situation.step).score > 1
    caught = COPIES
    if situation.length:
        in_time = flags[:, world.during(situation.start, situation.within + situation.step)].any(axis=1)
        held = world.during(situation.start, situation.held)
        caught = (in_time & (flags[:, held].sum(axis=1) >= 0.8 * held.sum())).sum()
    copies, steps = np.nonzero(flags & situation.quiet(world))
    return int(caught), len(set(zip(copies, world.t[steps] // HOUR, strict=True)))
