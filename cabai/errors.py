"""The base exception."""


class CabaiError(Exception):
    """A fault that the operator can fix. The message is one line: what is wrong, where, and what to do."""
