"""`auto` has no options, and no model beyond the seasonal one that every detector has."""

from detectors.options import ModelOptions


class Options(ModelOptions):
    pass
