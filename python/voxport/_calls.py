"""What surrounds a call of the library: progress, notes, Python's exit, and reading the JSON that it returns."""

import atexit
import dataclasses
import functools
import json
import logging
import os
import threading
import types
import typing
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

Result = TypeVar("Result")
LOG = logging.getLogger("voxport")


@dataclass(frozen=True, kw_only=True)
class Progress:
    """How far a task has come. It has ended when `done` reaches `total`."""

    task: str
    done: float
    total: float | None  # None while it is unknown.
    unit: str  # bytes, seconds or items.


OnProgress = Callable[[Progress], object] | None


class Calls:
    """Stops the calls of daemon threads at exit. Python would end those threads inside C++, which aborts."""

    # A callback may block for ever, and must not hold up the exit so long.
    PATIENCE_SECONDS = 10

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._changed = threading.Condition()
        self._running: set[object] = set()
        self._exiting_thread: int | None = None

    def check(self) -> None:
        if self._exiting_thread not in (None, threading.get_ident()):
            raise SystemExit

    @contextmanager
    def running(self) -> Iterator[None]:
        call = object()
        try:
            self._running.add(call)
            self.check()
            yield
        finally:
            self._running.discard(call)
            if self._exiting_thread is not None:
                with self._changed:
                    self._changed.notify_all()

    def stop(self) -> None:
        with self._changed:
            self._exiting_thread = threading.get_ident()
            self._changed.wait_for(lambda: not self._running, self.PATIENCE_SECONDS)


CALLS = Calls()
atexit.register(CALLS.stop)
os.register_at_fork(after_in_child=CALLS.reset)


@dataclass
class Listener:
    """What the extension calls, always on the caller's thread. An exception stops the call, which raises it."""

    progress: Callable[[str, float, float, str], object] | None = None
    segment: Callable[[int, Any], object] | None = None
    audio: Callable[[bytes], object] | None = None
    finished: Callable[[int, Any], object] | None = None

    def poll(self) -> None:
        CALLS.check()

    def note(self, message: str) -> None:
        LOG.warning("%s", message)


@contextmanager
def calling(on_progress: OnProgress = None) -> Iterator[Listener]:
    listener = Listener()
    if on_progress is not None:
        listener.progress = lambda task, done, total, unit: on_progress(
            Progress(task=task, done=done, total=total or None, unit=unit)
        )
    with CALLS.running():
        yield listener


def from_json(kind: type[Result], text: str) -> Result:
    """Takes dataclasses, tuples, paths and optional values. A key that `kind` lacks is passed over."""
    return _convert(kind, json.loads(text))


_field_types = functools.cache(typing.get_type_hints)


def _convert(kind: Any, value: Any) -> Any:
    if value is None:
        return None
    if dataclasses.is_dataclass(kind) and isinstance(kind, type):
        return kind(**{name: _convert(each, value[name]) for name, each in _field_types(kind).items() if name in value})
    if typing.get_origin(kind) is tuple:
        return tuple(_convert(typing.get_args(kind)[0], item) for item in value)
    if typing.get_origin(kind) is types.UnionType:
        return _convert(typing.get_args(kind)[0], value) if value != "" else None
    return Path(value) if kind is Path else value
