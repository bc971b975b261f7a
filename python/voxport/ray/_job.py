"""Transcribes what a folder of results still lacks."""

import hashlib
import logging
import os
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
import ray.data
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

import voxport
from voxport._tables import tables
from voxport.ray._batches import batches_of, find_recordings, table_of
from voxport.ray._cluster import connected, plan_pool
from voxport.ray._flags import affecting_result
from voxport.ray._output import Output, open_output
from voxport.ray._part import SCHEMA, Row
from voxport.ray._transcriber import with_adapter
from voxport.ray._worker import Attempts, Worker

REPORT_SECONDS = 10


@dataclass(frozen=True)
class Job:
    input: Path
    output: Path
    format: str
    overwrite: bool
    address: str | None
    actors: int | None
    threads: int | None
    options: dict[str, Any]  # A Transcriber's.


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def run(job: Job) -> int:
    """Returns how many recordings failed, and how many files were in the way."""
    listed = find_recordings(job.input)
    rows = {row["id"]: row for row in map(identified, listed)}
    if len(rows) < len(listed):
        note(f"{len(listed) - len(rows)} of {len(listed)} lines repeat an earlier one, and get no row of their own.")
    options, identity, identity_v1 = _pin_model(job.options)
    speaker_files = _pin_speaker_files(options)
    settings = affecting_result(options | {"model": identity} | speaker_files)

    with open_output(job.output, job.format) as output:
        output.claim(settings, job.overwrite, identity_v1)
        earlier = output.keep_finished({key: row["stamp"] for key, row in rows.items()})
        for message in [*earlier.notes, *(f"voxport: {error}" for error in earlier.errors)]:
            note(_printable(message))
        if count := len(earlier.finished):
            note(f"Skipping {count} of {len(rows)} recordings, finished earlier; --overwrite does them again.")
        wanted = {key: row for key, row in rows.items() if key not in earlier.finished and key not in earlier.blocked}
        if not wanted:
            return len(earlier.errors)
        with connected(job.address):
            return len(earlier.errors) + _collect(_transcribe(list(wanted.values()), options, job), set(wanted), output)


def identified(row: Row) -> Row:
    """`id` tells the recordings apart, and `stamp` changes when the file does."""
    key = repr([row["file"], row["offset"], row["duration"], row["language"]])
    try:
        status = Path(os.fsdecode(row["file"])).stat()
        stamp = f"{status.st_size}:{status.st_mtime_ns}"
    except (OSError, ValueError):
        stamp = None
    return row | {"id": hashlib.sha256(key.encode()).hexdigest()[:32], "stamp": stamp}


def _pin_model(given: dict[str, Any]) -> tuple[dict[str, Any], str, str]:
    """Returns options by which every node gets the same weights, and what identifies those, now and in version 1."""
    options = dict(given)
    for name in ("model", "base", "cache_dir"):
        if options.get(name) and (name == "cache_dir" or Path(options[name]).exists()):
            options[name] = str(Path(options[name]).absolute())
    source = {name: options[name] for name in tables()["source"] if name in options and name != "language"}
    location = voxport.locate(options["model"], **with_adapter(options["model"], options.get("language"), source))
    if location.task != "transcribe":
        raise voxport.UsageError(f"{given['model']} does not transcribe; its task is to {location.task}")
    if location.hub_id is not None:
        options["revision"] = location.revision
    if location.hub_id is None or options.get("base"):
        return options, location.identity, location.identity_v1
    # A commit is the same on any machine that may resume the job.
    identity = f"{voxport.__version__} {location.hub_id} {location.revision}"
    return options, identity, identity


def _pin_speaker_files(options: dict[str, Any]) -> dict[str, str]:
    """Makes their paths absolute, for other nodes, and returns the setting that changes when one of the files does."""
    paths = []
    if known := [given.partition("=") for given in options.get("known_speaker", [])]:
        options["known_speaker"] = [name + sign + (file and str(Path(file).absolute())) for name, sign, file in known]
        paths += [Path(file) for _, _, file in known]
    model = options.get("diarization_model", "")
    if model and Path(model).exists():
        options["diarization_model"] = str(Path(model).absolute())
        paths += sorted(Path(model).rglob("*"))
        model = ""
    digests = [hashlib.sha256(path.read_bytes()).hexdigest() for path in paths if path.is_file()]
    return {"speaker_files": hashlib.sha256(repr([model, digests]).encode()).hexdigest()} if model or paths else {}


def _transcribe(rows: list[Row], options: dict[str, Any], job: Job) -> Iterator[list[Row]]:
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    # Ray would give up after half an hour without a result, which one long recording can take.
    context.execution_no_progress_timeout_s = -1
    # An error is raised too, and logging it would bury its one line under tracebacks.
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)

    pool = plan_pool(job.actors, job.threads, options.get("device"))
    batches = list(batches_of(table_of(rows, "id", "stamp"), pool.actors))
    actors = min(pool.actors, len(batches))
    note(f"Recordings: {len(rows)}. Actors: {actors}. Threads in each: {pool.threads}.")
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    attempts = ray.remote(Attempts).options(num_cpus=0, max_restarts=-1, max_task_retries=-1, scheduling_strategy=here)
    results = ray.data.from_blocks(batches).map_batches(
        Worker,
        fn_constructor_kwargs={"attempts": attempts.remote(), **options},
        batch_format="pyarrow",
        compute=ray.data.ActorPoolStrategy(size=actors),
        num_cpus=pool.threads,
        num_gpus=pool.gpus,
    )
    for batch in results.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
        yield batch.select(SCHEMA.names).to_pylist()


def _printable(message: str) -> str:
    """A file's name could otherwise command the terminal."""
    return "".join(each if each.isprintable() else "?" for each in message)


def _collect(batches: Iterator[list[Row]], missing: set[str], output: Output) -> int:
    total = len(missing)
    failures = 0
    seconds = 0.0
    start = reported = time.monotonic()
    for batch in batches:
        rows = [row for row in batch if row["id"] in missing]
        for row in rows:
            missing.remove(row["id"])
            row["file"] = row["file"].decode(errors="backslashreplace")
            seconds += row["duration"] or 0
            if row["error"] is not None:
                failures += 1
                note(_printable(f"voxport: {row['error']}"))
            for warning in row["warnings"] or []:
                note(_printable(f"{row['file']}: {warning['message']}"))
        output.add(rows)
        now = time.monotonic()
        if now - reported >= REPORT_SECONDS or not missing:
            reported = now
            speed = seconds / (now - start)
            note(f"{total - len(missing)} of {total} done, {failures} failed, at {speed:.1f} times real time.")
    if missing:
        raise voxport.Error(f"Ray returned nothing for {len(missing)} recordings; run the same command again")
    return failures
