"""What the two kinds of loaded model share."""

from typing import Generic, NoReturn, Self, TypeVar

from voxport import _native
from voxport._calls import calling
from voxport._errors import UsageError

Handle = TypeVar("Handle", _native.Transcriber, _native.Speaker)


class LoadedModel(Generic[Handle]):
    def __init__(self, handle: Handle) -> None:
        self.__handle: Handle | None = handle

    @property
    def _handle(self) -> Handle:
        handle = self.__handle
        if handle is None:
            raise UsageError("the model is closed")
        return handle

    def close(self) -> None:
        """Frees the model, as soon as the calls in progress have finished."""
        self.__handle = None

    def compile(self) -> None:
        """With OpenVINO, compiles the model for its device now, and not on its next use."""
        with calling():
            self._handle.compile()

    def release(self) -> None:
        """With OpenVINO, frees what was compiled until it is needed again."""
        with calling():
            self._handle.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a loaded model cannot be pickled or copied; load it in the process that uses it")
