"""The package's exceptions. An argument of the wrong type is a plain TypeError."""


class Error(Exception):
    """A model, a file, the network or the system failed. The others derive from it."""

    __module__ = "voxport"


class UsageError(Error, ValueError):
    """An argument makes no sense, or the model cannot honour it."""

    __module__ = "voxport"


class InputError(Error):
    """One recording or text is missing, unreadable, empty or too long. Others may do."""

    __module__ = "voxport"


class MismatchError(Error):
    """A converted model does not match its source."""

    __module__ = "voxport"


class OutOfMemoryError(Error, MemoryError):
    """The library could not allocate what it needed."""

    __module__ = "voxport"


def error_for(status: int, message: str) -> Error:
    """Takes a voxport_status."""
    return {2: UsageError, 3: MismatchError, 5: InputError, 6: OutOfMemoryError}.get(status, Error)(message)
