"""Failures that the user can act on. They are shown as a message, never as a traceback."""


class InputError(Exception):
    """Bad usage, configuration or input: exit status 2."""


class RunError(Exception):
    """Something failed at run time: exit status 1."""
