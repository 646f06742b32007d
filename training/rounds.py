"""Gathers examples in rounds.

What a series learns depends on what is flagged, so the features depend on the weights. Each round therefore runs new
generated cases, and the real ones again, with weights fitted to the rounds before.
"""

from training.case import Case
from training.examples import Bags, collect
from training.faults import generate
from training.fit import fit
from training.labelled import with_faults
from training.network import plain_weights
from training.situations import situation_cases

ROUNDS, CASES_A_ROUND, UPDATES = 3, 3000, 7000
_FIRST_SHARE = 3  # the first round has this many times fewer cases
_TESTED_SEEDS = 1000  # lower seeds of the situations are left to the tests
_INTERIM_UPDATES = 2000  # for a fit between rounds


def gather(real: list[Case], seed: int) -> list[Bags]:
    """The first round, with a plain band, only gets the others going."""
    first = [generate(seed, number) for number in range(CASES_A_ROUND // _FIRST_SHARE)]
    bags, kept = collect(first + real, plain_weights(), seed), list[Bags]()
    for done in range(1, ROUNDS + 1):
        print(f"round {done} of {ROUNDS}")
        weights = fit(bags, _INTERIM_UPDATES, seed)
        made = [generate(seed, number) for number in range(done * CASES_A_ROUND, (done + 1) * CASES_A_ROUND)]
        made += situation_cases(ROUNDS * seed + done + _TESTED_SEEDS)
        kept += collect(made + real + [with_faults(case, seed + done) for case in real], weights, seed + done)
        bags = [bag.counted(1 / done) for bag in kept]
    return bags
