"""Hours of speech through a pipe: memory must not grow with the length, and time only in proportion."""

import os
import threading
from pathlib import Path

import soundfile

from bench.measure import Run, print_table
from bench.workspace import RATE, SAMPLE, Workspace


def feed(pipe: Path, speech: bytes, size: int) -> None:
    with pipe.open("wb") as file:
        for start in range(0, size, len(speech)):
            file.write(speech[: size - start])


def through_pipe(space: Workspace, model: str, speech: bytes, minutes: float) -> Run:
    pipe = space.scratch / f"{model}-{minutes}"
    os.mkfifo(pipe)
    # A daemon, since it would wait for ever on a program that fails before opening the pipe.
    threading.Thread(target=feed, args=(pipe, speech, 2 * round(60 * minutes * RATE)), daemon=True).start()
    return space.voxport("transcribe", pipe, "--raw-rate", RATE, "-m", model)


def pipe(space: Workspace) -> None:
    """VOXPORT_BENCH_MINUTES and VOXPORT_BENCH_MODELS change the lengths and the models."""
    lengths = [float(word) for word in os.environ.get("VOXPORT_BENCH_MINUTES", "10 180").split()]
    speech = soundfile.read(space.chapter().path, dtype="int16")[0].astype("<i2").tobytes()
    rows = []
    for model in os.environ.get("VOXPORT_BENCH_MODELS", "whisper-base wav2vec2-base").split():
        # Makes the tuned build, which is not to be measured.
        space.voxport("transcribe", SAMPLE, "-m", model)
        runs = [through_pipe(space, model, speech, minutes) for minutes in lengths]
        for minutes, run in zip(lengths, runs, strict=True):
            pace = run.seconds / minutes / (runs[0].seconds / lengths[0])
            memory = run.peak_megabytes / runs[0].peak_megabytes
            words = len(run.output.split()) / minutes
            figures = [
                f"{run.seconds:.1f}",
                f"{pace:.2f}",
                f"{run.peak_megabytes:.0f}",
                f"{memory:.2f}",
                f"{words:.0f}",
            ]
            rows.append([model, f"{minutes:g}", *figures])
    header = ["Seconds", "Per minute, over the first's", "Peak MB", "Over the first's", "Words a minute"]
    print_table(["Model", "Minutes", *header], rows)
