"""A job's folder of results, which only the driver writes.

transcripts-000001.jsonl, ...  or .parquet; each appears whole, and no two hold the same `id`
.voxport-job                   the format's version, and all that the results depend on
.voxport-lock                  held while a job runs
"""

import fcntl
import json
import math
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

import voxport
from voxport.ray._transcriber import RESULTS

FORMAT_VERSION = 1
FORMATS = ("jsonl", "parquet")
SCHEMA = pa.schema(
    [("file", pa.string()), ("offset", pa.float64()), *RESULTS, ("id", pa.string()), ("stamp", pa.string())]
)
PART = re.compile(r"transcripts-(\d+)\.(?:jsonl|parquet)")
# A batch is written at once, but a large cluster must not leave a file for each: beyond a burst, batches share parts.
PART_SECONDS = 5
BURST_PARTS = 100

Row = dict[str, Any]


class Output:
    def __init__(self, folder: Path, format: str) -> None:
        self._folder = folder
        self._format = format
        self._record = folder / ".voxport-job"
        self._new_settings: dict[str, object] | None = None
        self._waiting: list[Row] = []
        self._next_write = -math.inf
        self._last_number = max((int(PART.split(part.name)[1]) for part in self._parts()), default=0)

    def claim(self, settings: Mapping[str, object], overwrite: bool) -> None:
        """Refuses results that were made in another way. With `overwrite`, all go when the first new one is written:
        until then a worker may still refuse an option."""
        wanted = json.loads(json.dumps({"format_version": FORMAT_VERSION, "format": self._format, **settings}))
        if overwrite or not self._parts():
            self._new_settings = wanted
            return
        try:
            found = dict(json.loads(self._record.read_bytes()))
        except (OSError, TypeError, ValueError):
            problem = f"no readable {self._record.name} that says how they were made"
        else:
            changed = sorted(name for name in found | wanted if found.get(name) != wanted.get(name))
            if not changed:
                return
            problem = "; ".join(f"{name} {found.get(name)!r}, not {wanted.get(name)!r}" for name in changed)
        raise voxport.UsageError(f"{self._folder} has results with {problem}; choose another -o, or give --overwrite")

    def keep_finished(self, stamps: Mapping[str, str | None]) -> set[str]:
        """Returns which of these ids are done. The rows of those that failed or have another stamp are taken out."""
        if self._new_settings is not None:
            return set()
        seen: set[str] = set()
        for part in self._parts():
            rows = self._read(part)
            kept = []
            for row in rows:
                stale = row["id"] in stamps and (row["error"] is not None or row["stamp"] != stamps[row["id"]])
                if not stale and row["id"] not in seen:
                    seen.add(row["id"])
                    kept.append(row)
            if not kept:
                part.unlink()
            elif len(kept) < len(rows):
                self._write(part, kept)
        return seen & stamps.keys()

    def add(self, rows: Sequence[Row]) -> None:
        self._waiting += rows
        if time.monotonic() >= self._next_write:
            self.flush()

    def flush(self) -> None:
        # Taken first: an interrupt may then lose rows, which a rerun makes again, but cannot write them twice.
        rows, self._waiting = self._waiting, []
        if rows:
            if self._new_settings is not None:
                self._start_afresh()
            self._last_number += 1
            self._write(self._folder / f"transcripts-{self._last_number:06}.{self._format}", rows)
            self._next_write = max(self._next_write, time.monotonic() - BURST_PARTS * PART_SECONDS) + PART_SECONDS

    def _start_afresh(self) -> None:
        for part in self._parts():
            part.unlink()
        text = json.dumps(self._new_settings, indent=2) + "\n"
        self._replace(self._record, lambda path: path.write_text(text, encoding="utf-8"))
        self._new_settings = None

    def _parts(self) -> list[Path]:
        return sorted(path for path in self._folder.iterdir() if PART.fullmatch(path.name))

    def _read(self, part: Path) -> list[Row]:
        try:
            with part.open("rb") as file:
                if part.suffix == ".parquet":
                    rows = pq.read_table(file).to_pylist()
                else:
                    rows = [json.loads(line) for line in file if line.strip()]
            if all(isinstance(row, dict) and row.keys() >= {"id", "stamp", "error"} for row in rows):
                return rows
            problem = "a row lacks its id, stamp or error"
        except (OSError, ValueError) as error:
            problem = str(error)
        raise voxport.Error(f"cannot read {part}: {problem}; delete it, and its recordings are done again")

    def _write(self, part: Path, rows: Sequence[Row]) -> None:
        def write(path: Path) -> None:
            with path.open("wb") as file:
                if part.suffix == ".parquet":
                    pq.write_table(pa.Table.from_pylist(rows, SCHEMA), file)
                else:
                    file.writelines(f"{json.dumps(row, ensure_ascii=False)}\n".encode() for row in rows)

        self._replace(part, write)

    def _replace(self, path: Path, write: Callable[[Path], object]) -> None:
        # One name will do under the lock, and what a kill leaves of it is overwritten by the next run.
        partial = self._folder / ".voxport-partial"
        try:
            write(partial)
            with partial.open("rb") as file:
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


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
        output = Output(folder, format)
        try:
            yield output
        finally:
            output.flush()
