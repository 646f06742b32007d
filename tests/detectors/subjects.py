"""The detectors that the contract suite runs over.

A factory takes the settings and a block of history, and gives a detector with a state for the history's rows.
It may fit on the history, but runs none of it. Two calls with the same arguments give the same detector.
"""

from functools import partial

from detectors.auto.detector import Auto
from tests.detectors.fitted import build, fresh_state


def auto(settings, history):
    detector = Auto(settings)
    return detector, fresh_state(detector, len(history.values))


def trained(name, settings, history, **options):
    detector = build(name, settings, **options)
    state = fresh_state(detector, len(history.values))
    detector.model.fit(state, history)
    return detector, state


SUBJECTS = {
    "auto": auto,
    "sarimax": partial(trained, "sarimax"),
    "cnn": partial(trained, "cnn"),
    "lstm": partial(trained, "lstm"),
}
