"""How fast a Piper voice speaks, and how soon: in voxport, and in its makers' package."""

import json
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from statistics import median

from bench.measure import BenchError, Run, Word, in_turn, median_seconds, peak_megabytes, run, time_ratio
from bench.workspace import PEERS, Workspace, python_of

VOICE = "en_US-ljspeech-medium"
# Without numbers, so that both programs say the same words.
PARAGRAPH = (
    "The old lighthouse stood at the edge of the cliff, watching over the bay. Every evening, the keeper climbed the "
    "narrow stairs and lit the great lamp. Sailors said that they could see it from twenty miles away. "
)
REPEATS = 5


def listen(*command: Word) -> Run:
    """For a program that writes one line to stderr when it has loaded, and then audio to stdout."""
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert process.stdout and process.stderr
    notes = process.stderr.readline()
    loaded = time.perf_counter() - start
    process.stdout.read(1)
    first = time.perf_counter() - start
    process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise BenchError(f"{command[0]} failed:\n{(notes + process.stderr.read()).decode(errors='replace')[-2000:]}")
    times = {"first": first, "first, loaded": first - loaded, "all, loaded": seconds - loaded}
    return Run(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6, json.dumps(times))


def median_of(name: str, runs: list[Run]) -> float:
    return median(json.loads(each.output)[name] for each in runs)


def piper(space: Workspace) -> None:
    voice = Path(run(space.program, "models", "pull", f"piper/{VOICE}").output.strip()) / f"{VOICE}.onnx"
    text = space.scratch / "text.txt"
    text.write_text(PARAGRAPH * REPEATS)
    threads: list[Word] = ["--threads", space.threads]
    contenders = {
        "voxport": partial(listen, space.program, "speak", "--file", text, "-m", voice, "-o", "-", *threads),
        "piper-tts": partial(listen, python_of("piper"), PEERS / "run_piper.py", voice, text, *threads),
    }
    results = in_turn(contenders, space.rounds)
    for name, runs in results.items():
        space.record(
            "piper",
            {
                "Program": name,
                "Whole process, s": median_seconds(runs),
                "Times as long as voxport": None if name == "voxport" else time_ratio(runs, results["voxport"]),
                "First audio, s": median_of("first", runs),
                "First audio after loading, s": median_of("first, loaded", runs),
                "All audio after loading, s": median_of("all, loaded", runs),
                "Peak MB": peak_megabytes(runs),
            },
        )
