"""Words while they are spoken."""

from typing import Self

from voxport import _native
from voxport._calls import calling
from voxport._errors import UsageError
from voxport._recording import ArrayLike, mono_samples
from voxport._transcript import LiveEvent


class LiveSession:
    """From `SpeechToText.live`. Each call returns the events since the last. It takes one call at a time."""

    def __init__(self, handle: _native.LiveSession) -> None:
        self.__handle: _native.LiveSession | None = handle

    @property
    def _handle(self) -> _native.LiveSession:
        if (handle := self.__handle) is None:
            raise UsageError("the live session is closed")
        return handle

    def push(self, samples: ArrayLike | bytes | bytearray | memoryview) -> tuple[LiveEvent, ...]:
        """Takes [frames] or [frames, channels], or the bytes of mono int16. It waits only if the model lags far."""
        with calling() as listener:
            return self._handle.push(mono_samples(samples), listener)

    def wait(self, seconds: float) -> tuple[LiveEvent, ...]:
        """Waits up to that long for an event. It returns at once if the model has nothing to do."""
        with calling() as listener:
            return self._handle.wait(seconds, listener)

    def finish(self) -> tuple[LiveEvent, ...]:
        """Ends the utterance, and waits for its last words. More samples may follow."""
        with calling() as listener:
            return self._handle.finish(listener)

    def close(self) -> None:
        """Drops what has not been transcribed."""
        self.__handle = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
