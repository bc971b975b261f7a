"""Runs voxport and its peers in turn, and prints Markdown tables. Use a quiet machine."""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench import accuracy, export, speecht5, speed, voices
from bench.measure import BenchError
from bench.workspace import ROOT, Workspace

BENCHMARKS: dict[str, Callable[[Workspace], None]] = {
    "whisper": speed.whisper,
    "export-sensevoice": export.sensevoice,
    "sensevoice": speed.sensevoice,
    "export-gigaam": export.gigaam,
    "gigaam": speed.gigaam,
    "export-parakeet": export.parakeet,
    "export-coreml": export.coreml,
    "export-speecht5": speecht5.export,
    "speecht5": speecht5.speed,
    "piper": voices.piper,
    "accuracy": accuracy.precisions,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(BENCHMARKS)}; by default, all")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each program (default: %(default)s)")
    parser.add_argument("--threads", type=int, default=min(4, os.cpu_count() or 1), help="(default: %(default)s)")
    parser.add_argument(
        "--speech",
        type=Path,
        default=ROOT.parent / "shared" / "speech",
        metavar="DIR",
        help="a folder with en.jsonl and LibriSpeech chapter 1089-134686 in en/ (default: %(default)s)",
    )
    args = parser.parse_args()
    if unknown := [name for name in args.names if name not in BENCHMARKS]:
        parser.error(f"no benchmark is named {unknown[0]}; choose from {', '.join(BENCHMARKS)}")
    if min(args.rounds, args.threads) < 1:
        parser.error("--rounds and --threads must be at least 1")
    return args


def main() -> int:
    args = parse_arguments()
    program = Path(os.environ.get("VOXPORT") or ROOT / "build" / "bin" / "voxport").resolve()
    status = 0
    for name in args.names or BENCHMARKS:
        print(f"## {name}\n", flush=True)
        with tempfile.TemporaryDirectory(prefix="voxport-bench-") as scratch:
            os.environ["VOXPORT_CACHE"] = str(Path(scratch) / "cache")
            try:
                BENCHMARKS[name](Workspace(program, args.speech.resolve(), Path(scratch), args.rounds, args.threads))
            except BenchError as error:
                print(f"Failed: {error}\n", flush=True)
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
