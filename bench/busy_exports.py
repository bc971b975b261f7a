"""Export's check on a busy machine, where threads are held up at every point and races show."""

import os
import subprocess
import sys
from collections import Counter

from bench.measure import BenchError
from bench.results import ROOT
from bench.workspace import Workspace, emptied

EXPORTS = 200
MODELS = "wav2vec2-layer", "sensevoice", "parakeet-tdt", "whisper-taught"


def beside_hogs(space: Workspace) -> None:
    """Fails unless every one passes."""
    failures: Counter[str] = Counter()
    hogs = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(os.cpu_count() or 1)]
    try:
        for index in range(EXPORTS):
            checkpoint = ROOT / "tests" / "fixtures" / MODELS[index % len(MODELS)] / "checkpoint"
            try:
                space.voxport("export", checkpoint, "--to", "onnx", "-o", emptied(space.scratch / "bundle"))
            except BenchError as error:
                failures[str(error)] += 1
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()
    space.record("busy-exports", {"Checked exports": EXPORTS, "Busy loops": len(hogs), "Failures": failures.total()})
    if failures:
        raise BenchError("\n".join(f"{count} times: {message}" for message, count in failures.most_common()))
