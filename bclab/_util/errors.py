"""The error that users are meant to read."""


class InputError(ValueError):
    """Something is wrong with what the user gave. Commands print it without a traceback."""

    __module__ = "bclab"  # its public name, for tracebacks
