"""Gathers the examples for groups in rounds, as `training/rounds.py` does for series, and says how to fit them."""

import os
from functools import partial
from multiprocessing import get_context

import numpy as np

from detectors.groups.features import COMPARISONS, INPUT_NAMES
from detectors.groups.scorer import HEADS, WEIGHTS, Head
from training.case import Case
from training.examples import Bags
from training.fit import Costs, Recipe, fit
from training.groups.examples import fleet_bags, labelled_bags, plain_group_weights
from training.network import Networks, Scorer

SETS = ("asd", "services")
ROUNDS, FLEETS_A_ROUND, UPDATES = 2, 600, 2500
_INTERIM_UPDATES = 1000
# Labelled groups are older than generated ones. A head that saw the age would learn to doubt every old group.
_CONTEXT = "members|hardly any samples"
_INPUTS_OF = {
    # With 150 incidents to learn from, more inputs fit them better and carry over worse.
    # All labelled groups have 19 members. This head may doubt smaller ones, but must serve larger ones too.
    Head.LABELLED: "(second|mean) (score|onset|jump) / (one|mean|median|third)|few members|samples|first days",
    Head.CROWD: f"(second|median|mean) (score|onset) /|{_CONTEXT}",
    Head.ALONE: f"highest score /|{_CONTEXT}",
    Head.APART: f"highest distance /|usual|{_CONTEXT}",
    Head.LINKS: f"(regrouped|bonded) /|{_CONTEXT}",
}
_COSTS = {"generated": Costs(3, 10), "asd": Costs(70, 17), "services": Costs(60, 24)}
# Documented faults of peers must be found every time.
_WORTH = np.array([{Head.APART.value: 3, Head.LINKS.value: 2.5}.get(head, 1) for head in range(HEADS + 1)], float)


def group_scorer() -> Scorer:
    return Scorer(None, Networks(INPUT_NAMES, COMPARISONS, [_INPUTS_OF[head] for head in Head]), WEIGHTS)


GROUPS = Recipe(group_scorer, _COSTS, _WORTH, 5e-4)


def gather(real: list[Case], seed: int) -> list[Bags]:
    """The first round, with plain weights, only gets the others going."""
    weights, kept = plain_group_weights(), list[Bags]()
    fleet_bags(weights, seed, 0)  # compiles the detectors once, for all workers
    for done in range(ROUNDS + 1):
        print(f"groups: round {done} of {ROUNDS}")
        numbers = range(done * FLEETS_A_ROUND, (done + 1) * FLEETS_A_ROUND)[:: 1 if done else 3]
        with get_context("fork").Pool(os.cpu_count()) as pool:
            new = pool.map(partial(fleet_bags, weights, seed), numbers, 10)
            new += pool.map(partial(labelled_bags, weights, seed + done), real, 1)
        kept += new if done else []
        bags = [bag.counted(1 / done) for bag in kept] or new
        if done < ROUNDS:
            weights = fit(bags, _INTERIM_UPDATES, seed, GROUPS)
    return bags
