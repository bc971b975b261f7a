"""The library's record of the files that voxport wrote."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from voxport import _native
from voxport._calls import calling
from voxport._options import AnyPath


@dataclass(frozen=True, kw_only=True)
class FolderReport:
    """How a job that fills a folder went."""

    inputs: int
    skipped: int  # Finished by an earlier run.
    failed: tuple[Path, ...]
    errors: tuple[str, ...]


def listed(inputs: AnyPath | Iterable[AnyPath]) -> list[AnyPath]:
    return [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)


class OutputState(Enum):
    """The values are those of voxport.h."""

    ABSENT = 0
    UNCHANGED = 1
    EDITED = 2
    FOREIGN = 3


def output_state(path: Path) -> OutputState:
    with calling():
        return OutputState(_native.output_state(path))


def write_output(path: Path, content: bytes) -> None:
    """Writes a whole file, and records it. One that is foreign or edited stays, and is an Error."""
    with calling():
        _native.write_output(path, content)
