"""The detectors that the contract suite runs over: all that are registered.

A factory takes the settings and a block of history, and gives a detector with a state for the history's rows.
It may fit on the history, but runs none of it. Two calls with the same arguments give the same detector.
"""

from functools import partial

from detectors.detector import Auto, ModelDetector
from exporter.config.detectors import CONFIGS
from tests.detectors.fitted import fresh_state


def subject(name, settings, history):
    config = CONFIGS[name]()
    if not config.trained:
        detector = Auto(settings) if name == "auto" else ModelDetector(config.model(settings.step), settings)
        return detector, fresh_state(detector, len(history.values))
    detector = config.build(settings)
    state = fresh_state(detector, len(history.values))
    detector.model.fit(state, history)
    return detector, state


SUBJECTS = {name: partial(subject, name) for name in CONFIGS}
