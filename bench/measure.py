"""Times whole processes, and takes turns between them."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

from bench.results import Ratio

Word = str | int | Path


class BenchError(Exception):
    pass


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_megabytes: float
    output: str


Contenders = Mapping[str, Callable[[], Run]]
Results = dict[str, list[Run]]


def wait_for(process: subprocess.Popen[bytes]) -> float:
    """Returns its peak resident megabytes, which are never below this process's own (about 100)."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def failure(words: list[str], status: int, errors: bytes) -> BenchError:
    message = errors.decode(errors="replace")[-2000:]
    return BenchError(f"{shlex.join(words)[:500]} ended with status {status}:\n{message}")


def run(*command: Word) -> Run:
    words = [str(word) for word in command]
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=output, stderr=errors)
        megabytes = wait_for(process)
        seconds = time.perf_counter() - start
        if process.returncode:
            errors.seek(0)
            raise failure(words, process.returncode, errors.read())
        output.seek(0)
        return Run(seconds, megabytes, output.read().decode())


def listen(*command: Word) -> Run:
    """For a program that writes one line to stderr when it has loaded, and then audio to stdout."""
    words = [str(word) for word in command]
    start = time.perf_counter()
    process = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert process.stdout and process.stderr
    notes = process.stderr.readline()
    loaded = time.perf_counter() - start
    process.stdout.read(1)
    first = time.perf_counter() - start
    process.stdout.read()
    megabytes = wait_for(process)
    seconds = time.perf_counter() - start
    if process.returncode:
        raise failure(words, process.returncode, notes + process.stderr.read())
    times = {"first": first, "first, loaded": first - loaded, "all, loaded": seconds - loaded}
    return Run(seconds, megabytes, json.dumps(times))


def timed_by(name: str, runs: list[Run], factor: int = 1) -> list[Run]:
    """The same runs, with one of the times in their JSON output."""
    return [replace(each, seconds=factor * json.loads(each.output)[name]) for each in runs]


def without_loading(whole: Run) -> Run:
    """Takes the time from the `compute_seconds` of the JSON that the process printed."""
    return replace(whole, seconds=json.loads(whole.output)["compute_seconds"])


def in_turn(contenders: Contenders, rounds: int) -> Results:
    """Every other round runs backwards, so that a drift in the machine's speed favours nobody."""
    results: Results = {name: [] for name in contenders}
    for index in range(rounds):
        for name in list(contenders)[:: -1 if index % 2 else 1]:
            results[name].append(contenders[name]())
            print(f"round {index + 1}: {name}: {results[name][-1].seconds:.2f} s", file=sys.stderr, flush=True)
    return results


def time_ratio(theirs: list[Run], ours: list[Run]) -> Ratio:
    """Of each round's own times, so that a drift between rounds cancels."""
    ratios = [their.seconds / our.seconds for their, our in zip(theirs, ours, strict=True)]
    return {"median": median(ratios), "min": min(ratios), "max": max(ratios)}


def peak_megabytes(runs: list[Run]) -> int:
    return round(max(each.peak_megabytes for each in runs))


def median_seconds(runs: list[Run]) -> float:
    return median(each.seconds for each in runs)
