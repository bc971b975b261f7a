"""A job's folder of results, which only the driver writes.

transcripts-000001.jsonl, ...  or .parquet; each appears whole, and no two hold the same `id`
.voxport-job                   the format's version, and all that the results depend on
.voxport-finished              the library's record of outputs, which tells the files that nobody has changed
.voxport-lock                  held while a job runs
"""

import fcntl
import json
import math
import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import voxport
from voxport._outputs import OutputState, output_state, write_output
from voxport.ray._flags import affecting_result
from voxport.ray._part import Part, Row, encode, is_bare_failure

FORMAT_VERSION = 2
FORMATS = ("jsonl", "parquet")
PART = re.compile(r"transcripts-(\d{6,})\.(?:jsonl|parquet)")
PARTIAL = ".voxport-partial"
# A batch is written at once, but a large cluster must not leave a file for each: beyond a burst, batches share parts.
PART_SECONDS = 5
BURST_PARTS = 100


@dataclass
class Earlier:
    """What a folder holds of a job's recordings, by their ids."""

    finished: set[str] = field(default_factory=set)
    blocked: set[str] = field(default_factory=set)  # Their rows are out of date, in files that must stay as they are.
    notes: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


class Output:
    def __init__(self, folder: Path, format: str) -> None:
        self._folder = folder
        self._format = format
        self._record = folder / ".voxport-job"
        self._new_settings: dict[str, object] | None = None
        self._overwrite = False
        self._waiting: list[Row] = []
        self._next_write = -math.inf
        self._last_number = max((int(PART.split(part.name)[1]) for part in self._parts()), default=0)

    def claim(self, settings: Mapping[str, object], overwrite: bool, model_v1: str | None = None) -> None:
        """Refuses results that were made in another way. With `overwrite`, all go when the first new one is written:
        until then a worker may still refuse an option. `model_v1` is the `model` that version 1 would have recorded."""
        wanted = json.loads(json.dumps({"format_version": FORMAT_VERSION, "format": self._format, **settings}))
        self._overwrite = overwrite
        if overwrite or not any(Part(path).rows for path in self._parts()):
            self._new_settings = wanted
            return
        try:
            # Version 1 also wrote the options that were at their defaults.
            found = affecting_result(dict(json.loads(self._record.read_bytes())))
        except (OSError, TypeError, ValueError):
            problem = f"no readable {self._record.name} that says how they were made"
        else:
            same = wanted | {"format_version": 1, "model": model_v1} if found.get("format_version") == 1 else wanted
            changed = sorted(name for name in found | same if found.get(name) != same.get(name))
            if not changed:
                if found != wanted:
                    self._write_settings(wanted)
                return
            problem = "; ".join(f"{name} {found.get(name)!r}, not {same.get(name)!r}" for name in changed)
        raise voxport.UsageError(f"{self._folder} has results with {problem}; choose another -o, or give --overwrite")

    def keep_finished(self, stamps: Mapping[str, str | None]) -> Earlier:
        """Takes out the rows of these ids that failed or have another stamp, where that loses nobody's work."""
        earlier = Earlier()
        if self._overwrite:
            return earlier
        states = {path: output_state(path) for path in self._parts() if path.is_file()}
        # Of two rows with one id, that which may have been edited stays.
        for path in sorted(states, key=lambda path: states[path] is OutputState.UNCHANGED):
            self._keep_finished_rows(path, states[path], stamps, earlier)
        earlier.finished.intersection_update(stamps)
        earlier.blocked -= earlier.finished
        return earlier

    def _keep_finished_rows(
        self, path: Path, state: OutputState, stamps: Mapping[str, str | None], earlier: Earlier
    ) -> None:
        part = Part(path)
        is_own = state is OutputState.UNCHANGED
        dropped = set()
        blocked = []
        for position, row in part.rows.items():
            if not _is_stale(row, stamps) and not (is_own and row["id"] in earlier.finished):
                earlier.finished.add(row["id"])
            # Version 1 recorded no files, so nothing shows that the texts in its files were not corrected.
            elif is_own or (state is OutputState.FOREIGN and not part.problem and is_bare_failure(row)):
                dropped.add(position)
            else:
                earlier.blocked.add(row["id"])
                blocked.append(str(row.get("file")))

        if dropped and len(dropped) == len(part.rows):
            path.unlink()
        elif dropped:
            (write_output if is_own else self._replace)(path, part.without(dropped))
        if part.problem:
            earlier.errors.append(
                f"kept {path}, which holds more than results: {part.problem}; mend it or move it away"
            )
        if blocked:
            earlier.errors.append(
                f"kept {path}, which may have been edited; to do these again, delete their rows, or give --overwrite: "
                + ", ".join(blocked)
            )
        elif state is OutputState.EDITED and not part.problem:
            earlier.notes.append(f"Kept {path}, which was edited.")

    def add(self, rows: Sequence[Row]) -> None:
        self._waiting += rows
        if time.monotonic() >= self._next_write:
            self.flush()

    def flush(self) -> None:
        # Taken first: an interrupt may then lose rows, which a rerun makes again, but cannot write them twice.
        rows, self._waiting = self._waiting, []
        if rows:
            if self._new_settings is not None:
                self._start_afresh(self._new_settings)
            self._last_number += 1
            write_output(
                self._folder / f"transcripts-{self._last_number:06}.{self._format}", encode(rows, self._format)
            )
            self._next_write = max(self._next_write, time.monotonic() - BURST_PARTS * PART_SECONDS) + PART_SECONDS

    def _start_afresh(self, settings: Mapping[str, object]) -> None:
        for part in self._parts() if self._overwrite else []:
            part.unlink()
        self._write_settings(settings)
        self._new_settings = None

    def _write_settings(self, settings: Mapping[str, object]) -> None:
        self._replace(self._record, f"{json.dumps(settings, indent=2)}\n".encode())

    def _parts(self) -> list[Path]:
        return sorted(path for path in self._folder.iterdir() if PART.fullmatch(path.name))

    def _replace(self, path: Path, content: bytes) -> None:
        """Without recording it as voxport's own."""
        # One name will do under the lock, and what a kill leaves of it is removed by the next run.
        partial = self._folder / PARTIAL
        try:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def _is_stale(row: Row, stamps: Mapping[str, str | None]) -> bool:
    if row["id"] in stamps:
        return row["error"] is not None or row["stamp"] != stamps[row["id"]]
    # A subfolder that could not be read, and no longer stands in for its recordings.
    return row["error"] is not None and os.path.isdir(str(row.get("file")))  # noqa: PTH112, as Path.is_dir may raise.


@contextmanager
def open_output(folder: Path, format: str) -> Iterator[Output]:
    """Whatever was added is written at the end, after an error too."""
    if folder.exists() and not folder.is_dir():
        raise voxport.UsageError(f"-o names a folder for the results, and {folder} is a file")
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".voxport-lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise voxport.Error(f"another job is writing into {folder}") from None
        (folder / PARTIAL).unlink(missing_ok=True)
        output = Output(folder, format)
        try:
            yield output
        finally:
            output.flush()
