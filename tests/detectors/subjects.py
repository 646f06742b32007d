"""The detectors that the contract suite runs over.

A factory takes the settings and a block of history, and gives a detector with a state for the history's rows.
It may fit on the history, but runs none of it. Two calls with the same arguments give the same detector.
"""

from detectors.auto import Auto
from detectors.table import Table


def fresh_state(detector, rows):
    table = Table(detector.layout)
    table.grow(rows)
    return table.state()


def auto(settings, history):
    detector = Auto(settings)
    return detector, fresh_state(detector, len(history.values))


SUBJECTS = {"auto": auto}
