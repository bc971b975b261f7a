"""Runs voxport and its peers in turn, stores the figures in bench/results, and remakes the pages that show them.

Use a quiet machine.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from bench import (
    accuracy,
    alignment,
    builds,
    busy_exports,
    conversations,
    export,
    growth,
    live,
    long_audio,
    padding,
    pages,
    provenance,
    quantizing,
    qwen3,
    ray_data,
    results,
    serve,
    speakers,
    speecht5,
    speed,
    voices,
    whisper,
)
from bench.measure import BenchError, Contenders
from bench.results import ROOT
from bench.workspace import Workspace

HEADLINE_ROUNDS = 5


@dataclass(frozen=True)
class Benchmark:
    run: Callable[[Workspace], None]
    peers: tuple[str, ...] = ()  # The packages that it compares with.
    has_rounds: bool = True
    least_rounds: int = HEADLINE_ROUNDS  # Of a headline.
    # A headline benchmark's own side, for comparing two builds.
    work: Callable[[Workspace], Contenders] | None = None


SHERPA = ("sherpa-onnx",)
WHISPER_PEERS = "faster-whisper", "openvino-genai"
VOICE_PEERS = "piper-tts", "kokoro-onnx"
WHISPER_SIZES = "base", "small", "turbo"
BENCHMARKS = {
    **{
        f"whisper-{size}": Benchmark(
            partial(whisper.chapter, size),
            WHISPER_PEERS,
            least_rounds=3 if size == "turbo" else HEADLINE_ROUNDS,  # Its peers take minutes.
            work=partial(whisper.chapter_work, size),
        )
        for size in WHISPER_SIZES
    },
    **{f"short-{size}": Benchmark(partial(whisper.short_clips, size), WHISPER_PEERS) for size in WHISPER_SIZES},
    "export-sensevoice": Benchmark(export.sensevoice, ("funasr",)),
    "sensevoice": Benchmark(speed.sensevoice, SHERPA, work=partial(speed.clips_work, "sensevoice")),
    "export-gigaam": Benchmark(export.gigaam, ("nemo-toolkit",)),
    "gigaam": Benchmark(speed.gigaam, SHERPA, work=partial(speed.clips_work, "gigaam-v1")),
    "parakeet": Benchmark(speed.parakeet, SHERPA, work=partial(speed.clips_work, "parakeet-tdt")),
    "start-up": Benchmark(speed.start_up, SHERPA),
    "sherpa-files": Benchmark(speed.sherpa_files, SHERPA),
    "openvino": Benchmark(speed.openvino, ("openvino",)),
    "export-parakeet": Benchmark(export.parakeet, has_rounds=False),
    "export-ctranslate2": Benchmark(export.ctranslate2, ("ctranslate2",)),
    "export-coreml": Benchmark(export.coreml),
    "export-speecht5": Benchmark(speecht5.export, ("optimum-intel",)),
    "speecht5": Benchmark(speecht5.speed, ("optimum-intel",), work=speecht5.work),
    "qwen3": Benchmark(qwen3.speed, ("qwen-tts",), work=qwen3.work),
    "piper": Benchmark(voices.piper, ("piper-tts",)),
    "kokoro": Benchmark(voices.kokoro, ("kokoro-onnx",)),
    "voice-errors": Benchmark(voices.errors, VOICE_PEERS, has_rounds=False),
    "voice-files": Benchmark(voices.exports, VOICE_PEERS),
    "long-audio": Benchmark(long_audio.pipe, has_rounds=False),
    "growth": Benchmark(growth.tenfold),
    "serve": Benchmark(serve.throughput),
    "serve-memory": Benchmark(serve.memory, has_rounds=False),
    "ray": Benchmark(ray_data.throughput, ("ray",)),
    "accuracy": Benchmark(accuracy.precisions, has_rounds=False),
    "padding-base": Benchmark(partial(padding.compare, "base"), has_rounds=False),
    "padding-small": Benchmark(partial(padding.compare, "small"), has_rounds=False),
    "padding-turbo": Benchmark(partial(padding.compare, "turbo", is_sensitive=True), has_rounds=False),
    "word-times": Benchmark(accuracy.word_times, has_rounds=False),
    "conversations": Benchmark(conversations.compare, ("faster-whisper",), has_rounds=False),
    "speakers": Benchmark(speakers.speed, ("pyannote.audio", *SHERPA)),
    "speakers-meetings": Benchmark(speakers.meetings, ("pyannote.audio",), has_rounds=False),
    "speakers-readers": Benchmark(speakers.readers, has_rounds=False),
    "speakers-long": Benchmark(speakers.hours, has_rounds=False),
    "alignment": Benchmark(alignment.changed_text, has_rounds=False),
    "live": Benchmark(live.delay, ("faster-whisper",), has_rounds=False),
    "live-conversations": Benchmark(live.conversations, has_rounds=False),
    "live-memory": Benchmark(live.hour, has_rounds=False),
    "sound-bundles": Benchmark(quantizing.sound_bundles, has_rounds=False),
    "check-cost": Benchmark(quantizing.check_cost),
    "busy-exports": Benchmark(busy_exports.beside_hogs, has_rounds=False),
    "budget": Benchmark(quantizing.budget, has_rounds=False),
    "soft-and-long": Benchmark(quantizing.soft_and_long, has_rounds=False),
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(BENCHMARKS)}; by default, all")
    parser.add_argument(
        "--rounds", type=int, default=HEADLINE_ROUNDS, help="runs of each program (default: %(default)s)"
    )
    parser.add_argument("--threads", type=int, default=min(4, os.cpu_count() or 1), help="(default: %(default)s)")
    parser.add_argument(
        "--speech",
        type=Path,
        default=ROOT.parent / "shared" / "speech",
        metavar="DIR",
        help="a folder with en.jsonl and LibriSpeech chapter 1089-134686 in en/ (default: %(default)s)",
    )
    parser.add_argument(
        "--against", type=Path, metavar="PROGRAM", help="compare with another build on the headline work, without peers"
    )
    parser.add_argument("--commit", help="the commit of the program that VOXPORT names, so that its figures are stored")
    parser.add_argument("--no-store", action="store_true", help="only print the figures")
    args = parser.parse_args()
    known = [name for name, benchmark in BENCHMARKS.items() if benchmark.work or not args.against]
    if unknown := [name for name in args.names if name not in known]:
        parser.error(f"{unknown[0]} is not one of {', '.join(known)}")
    if min(args.rounds, args.threads) < 1:
        parser.error("--rounds and --threads must be at least 1")
    args.names = args.names or known
    return args


def reason_not_to_store(benchmark: Benchmark, args: argparse.Namespace) -> str | None:
    if args.no_store or args.against:
        return "--no-store or --against is given"
    if benchmark.work and args.rounds < benchmark.least_rounds:
        return f"this headline needs {benchmark.least_rounds} rounds"
    if any(name.startswith("VOXPORT_BENCH_") for name in os.environ):
        return "a VOXPORT_BENCH_ variable changes the work"
    if os.environ.get("VOXPORT") and not args.commit:
        return "VOXPORT names another program; give its --commit"
    return None


def run_benchmark(name: str, space: Workspace, args: argparse.Namespace) -> None:
    benchmark = BENCHMARKS[name]
    try:
        if args.against and benchmark.work:
            builds.compare(benchmark.work, space, args.against.resolve())
        else:
            benchmark.run(space)
    finally:
        for rows in space.tables.values():
            print(pages.markdown(rows), flush=True)
    if reason := reason_not_to_store(benchmark, args):
        print(f"Not stored, since {reason}.\n", flush=True)
        return
    measured = space if benchmark.has_rounds else replace(space, rounds=1)
    results.store(name, provenance.measurement(measured, benchmark.peers, args.commit))
    pages.write_pages()


def main() -> int:
    args = parse_arguments()
    program = Path(os.environ.get("VOXPORT") or ROOT / "build" / "bin" / "voxport").resolve()
    status = 0
    for name in args.names:
        print(f"## {name}\n", flush=True)
        with tempfile.TemporaryDirectory(prefix="voxport-bench-") as scratch:
            os.environ["VOXPORT_CACHE"] = str(Path(scratch) / "cache")
            try:
                run_benchmark(
                    name, Workspace(program, args.speech.resolve(), Path(scratch), args.rounds, args.threads), args
                )
            except BenchError as error:
                print(f"Failed: {error}\n", flush=True)
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
