"""How the time grows with ten times the segments or words, and how soon SIGTERM is obeyed.

The model is a tiny one, so that what surrounds it is most of the time.
"""

import json
import random
import signal
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

from bench.measure import BenchError, Run, Word, in_turn, median_seconds, run
from bench.results import ROOT, Row
from bench.workspace import RATE, SAMPLE, Workspace, emptied

MODEL = ROOT / "tests" / "fixtures" / "wav2vec2-layer" / "checkpoint"
MOST_GROWTH = 15
MOST_SECONDS_TO_STOP = 2
# When SIGTERM is sent, as parts of the whole run. Past its first seconds, a run only does more of the same.
STOPS = (0.01, 0.1, 0.5, 0.9)
LATEST_STOP_SECONDS = 5
WORDS_A_SECOND = 2.5

# Makes ready for one run, and returns its arguments.
Case = Callable[[], list[Word]]


def segments(space: Workspace, count: int, finished: bool) -> Case:
    """All of one recording, so that each output needs a number. `finished` finds what the other case wrote."""
    rows = ({"audio_filepath": str(SAMPLE), "offset": 1 + index / count, "duration": 0.1} for index in range(count))
    manifest = write_manifest(space.scratch / f"segments-{count}.jsonl", *rows)
    output = manifest.with_suffix("")
    arguments: list[Word] = ["transcribe", manifest, "--no-vad", "-o", output]

    def afresh() -> list[Word]:
        emptied(output)
        return arguments

    return (lambda: arguments) if finished else afresh


def words(space: Workspace, count: int) -> Case:
    """One recording of fitting length, whose transcript has no word of the reference: the worst case for scoring."""
    audio = space.scratch / f"words-{count}.wav"
    samples = soundfile.read(SAMPLE, dtype="int16")[0]
    soundfile.write(audio, np.resize(samples, int(count / WORDS_A_SECOND * RATE)), RATE)
    story = (ROOT / "tests" / "python" / "lighthouse.txt").read_text(encoding="utf-8").split()
    text = " ".join(random.Random(0).choices(story, k=count))
    manifest = write_manifest(audio.with_suffix(".jsonl"), {"audio_filepath": str(audio), "text": text})
    return lambda: ["eval", manifest, "--no-vad"]


def write_manifest(path: Path, *rows: dict[str, object]) -> Path:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def command(space: Workspace, arguments: list[Word]) -> list[str]:
    return [str(word) for word in (space.program, *arguments, "-m", MODEL, "--threads", space.threads)]


def timed(space: Workspace, case: Case) -> Run:
    return run(*command(space, case()))


def seconds_to_stop(space: Workspace, case: Case, after: float) -> float:
    with subprocess.Popen(command(space, case()), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        time.sleep(after)
        start = time.perf_counter()
        process.send_signal(signal.SIGTERM)
    return time.perf_counter() - start


def tenfold(space: Workspace) -> None:
    run(*command(space, ["transcribe", SAMPLE]))  # Makes the tuned build.
    jobs: dict[str, tuple[int, Callable[[int], Case]]] = {
        "`transcribe`, segments of one recording": (2000, partial(segments, space, finished=False)),
        "The same, all finished": (2000, partial(segments, space, finished=True)),
        "`eval`, words of one reference, all wrong": (1000, partial(words, space)),
    }
    measured = []
    for name, (size, make_case) in jobs.items():
        cases = {f"{name}: {count}": make_case(count) for count in (size, 10 * size)}
        results = in_turn({key: partial(timed, space, case) for key, case in cases.items()}, space.rounds)
        small, large = map(median_seconds, results.values())
        measured.append((name, size, small, large, [*cases.values()][1]))

    rows: list[Row] = []
    missed = []
    # Backwards, since stopping the first leaves its outputs unfinished.
    for name, size, small, large, case in reversed(measured):
        times = {min(part * large, LATEST_STOP_SECONDS) for part in STOPS}
        stop = max(seconds_to_stop(space, case, after) for after in times)
        row: Row = {"Job": name, "Size": size, "Seconds": small, "At ten times the size": large}
        rows.insert(0, row | {"Growth": large / small, "Most seconds to obey SIGTERM": stop})
        if large > MOST_GROWTH * small or stop > MOST_SECONDS_TO_STOP:
            missed.append(name)
    for row in rows:
        space.record("growth", row)
    if missed:
        raise BenchError(f"over {MOST_GROWTH} times the time, or {MOST_SECONDS_TO_STOP} s to stop: {'; '.join(missed)}")
