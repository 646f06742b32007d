"""The detectors by name, each with the module that holds its `Options`. docs/development.md shows how to add one."""

from importlib import import_module

DETECTORS = {
    "auto": "detectors.models.seasonal.options",
    "sarimax": "detectors.models.sarimax.options",
    "cnn": "detectors.models.neural.cnn",
    "lstm": "detectors.models.neural.lstm",
}


def options_of(name: str) -> type:
    """A subclass of `detectors.options.ModelOptions`."""
    options: type = import_module(DETECTORS[name]).Options
    return options
