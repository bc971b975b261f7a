"""Recordings as the blocks of a dataset, sized so that the actors finish together."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

import voxport
from voxport._options import AnyPath

if TYPE_CHECKING:
    import ray.data

# A long batch keeps the model's own batches full. A short one loses little with its worker, and leaves no straggler.
MOST_SECONDS = 300
LEAST_SECONDS = 15
MOST_RECORDINGS = 64
# Where no duration is known, a file's size stands for it.
BYTES_PER_SECOND = 16_000
# An actor holds one batch and has the next waiting, so each is a small part of its share of what is left.
BATCHES_PER_SHARE = 3


def read_recordings(path: AnyPath) -> ray.data.Dataset:
    """Returns the recordings of a folder, a list or a manifest, in blocks that make good batches for a Transcriber.

    The columns are `file`, `offset`, `duration` and `language`. `file` is binary if a name is not UTF-8.
    """
    import ray.data

    if not ray.is_initialized():
        ray.init()
    table = table_of(find_recordings(path))
    with suppress(pa.ArrowInvalid):
        table = table.set_column(0, "file", table["file"].cast(pa.string()))
    return ray.data.from_blocks(list(batches_of(table, actors=int(ray.cluster_resources().get("CPU", 1)))))


def find_recordings(path: AnyPath) -> list[dict[str, Any]]:
    """Returns rows. Their paths are absolute, as each worker has a working folder of its own."""
    return [
        {
            "file": os.fsencode(Path(str(recording.audio)).absolute()),
            "offset": float(recording.offset),
            "duration": recording.duration,
            "language": recording.language,
        }
        for recording in voxport.list_recordings(path)
    ]


def table_of(rows: Sequence[dict[str, Any]], *more_columns: str) -> pa.Table:
    columns = {"file": pa.binary(), "offset": pa.float64(), "duration": pa.float64(), "language": pa.string()}
    return pa.Table.from_pylist(rows, pa.schema(columns | dict.fromkeys(more_columns, pa.string())))


def batches_of(table: pa.Table, actors: int) -> Iterator[pa.Table]:
    """The longest recordings go first, and the batches shrink towards the end."""
    seconds = list(map(_likely_seconds, table["file"].to_pylist(), table["duration"].to_pylist()))
    left = sum(seconds)
    batch: list[int] = []
    held = 0.0
    for index in sorted(range(len(seconds)), key=lambda index: -seconds[index]):
        batch.append(index)
        held += seconds[index]
        wanted = min(MOST_SECONDS, max(LEAST_SECONDS, left / (BATCHES_PER_SHARE * actors)))
        if held >= wanted or len(batch) == MOST_RECORDINGS:
            yield table.take(batch)
            batch, held, left = [], 0, left - held
    if batch:
        yield table.take(batch)


def _likely_seconds(file: str | bytes, duration: float | None) -> float:
    try:
        return duration or Path(os.fsdecode(file)).stat().st_size / BYTES_PER_SECOND
    except (OSError, ValueError):
        return LEAST_SECONDS  # It may be where only the workers see it.
