"""Hours of speech through a pipe: memory must not grow with the length, and time only in proportion."""

import os
import threading
from pathlib import Path

import soundfile

from bench.measure import Run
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
    """VOXPORT_BENCH_MINUTES and VOXPORT_BENCH_MODELS change the two lengths and the models."""
    few, many = map(float, os.environ.get("VOXPORT_BENCH_MINUTES", "10 180").split())
    speech = soundfile.read(space.chapter().path, dtype="int16")[0].astype("<i2").tobytes()
    for model in os.environ.get("VOXPORT_BENCH_MODELS", "whisper-base wav2vec2-base").split():
        # Makes the tuned build, which is not to be measured.
        space.voxport("transcribe", SAMPLE, "-m", model)
        short, long = (through_pipe(space, model, speech, minutes) for minutes in (few, many))
        space.record(
            "long-audio",
            {
                "Model": model,
                "Peak MB": long.peak_megabytes,
                "Memory, over the short run's": long.peak_megabytes / short.peak_megabytes,
                "Time for a minute, over the short run's": long.seconds / many / (short.seconds / few),
                "Words in a minute, over the short run's": len(long.output.split())
                / many
                / (len(short.output.split()) / few),
            },
        )
