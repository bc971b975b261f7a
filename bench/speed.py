"""How fast speech is recognised: by voxport, and by other runtimes from the files that voxport writes."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench.accuracy import word_error_percent
from bench.measure import Contenders, Run, in_turn, median_seconds, print_comparison, without_loading
from bench.workspace import SAMPLE, Workspace, faster_whisper_base, full_size, recipe_files

CLIP_COUNT = 6
CLIP_SECONDS = 10


def times_real_time(audio_seconds: float) -> Callable[[list[Run]], str]:
    return lambda runs: f"{audio_seconds / median_seconds(runs):.1f}"


def whisper(space: Workspace) -> None:
    chapter = space.chapter()
    peer = partial(space.peer, "run_faster_whisper.py", faster_whisper_base())
    programs: dict[str, Callable[[Path], Run]] = {
        "voxport": lambda audio: space.voxport("transcribe", audio, "-m", "whisper-base", "-l", "en"),
        "faster-whisper int8, batched": lambda audio: peer(audio, "--batched"),
        "faster-whisper int8, sequential": peer,
    }
    for program in programs.values():
        program(SAMPLE)  # Makes the tuned build, and brings every file into the page cache.
    results = in_turn({name: partial(program, chapter.path) for name, program in programs.items()}, space.rounds)

    def error_rate(runs: list[Run]) -> str:
        return f"{word_error_percent([chapter.text] * len(runs), [each.output for each in runs]):.2f}"

    print(f"whisper-base, greedy, on {chapter.seconds:.0f} s of speech; whole processes, {space.threads} threads.\n")
    print_comparison(results, {"Times real time": times_real_time(chapter.seconds), "WER %": error_rate})


def in_sherpa(space: Workspace, kind: str, model: Path, clips: list[Path], *options: str) -> Callable[[], Run]:
    return lambda: without_loading(space.peer("run_sherpa_onnx.py", kind, model, *clips, *options))


def compare_on_clips(space: Workspace, title: str, contenders: Contenders) -> None:
    results = in_turn(contenders, space.rounds)
    print(f"{title}; {CLIP_COUNT} clips of {CLIP_SECONDS} s, loading excluded, {space.threads} threads.\n")
    print_comparison(results, {"Times real time": times_real_time(CLIP_COUNT * CLIP_SECONDS)})


def sensevoice(space: Workspace) -> None:
    checkpoint, clips = full_size("sensevoice"), space.clips(CLIP_COUNT, CLIP_SECONDS)
    theirs = recipe_files("sensevoice") / "model.int8.onnx"
    ours = space.export(checkpoint, "int8")[0] / "model.int8.onnx"
    # The weights are random, so only the time means anything.
    rows = [{"audio_filepath": str(clip), "duration": CLIP_SECONDS, "text": "unused"} for clip in clips]
    manifest = space.scratch / "clips.jsonl"
    manifest.write_text("".join(json.dumps(row) + "\n" for row in rows))
    space.voxport("transcribe", SAMPLE, "-m", checkpoint)  # Makes the tuned build.

    def tuned() -> Run:
        return without_loading(space.voxport("eval", manifest, "-m", checkpoint, "--json", "--no-vad"))

    usual = in_sherpa(space, "sensevoice", theirs, clips)
    runtimes = {
        "voxport": tuned,
        "sherpa-onnx, the recipe's int8": usual,
        "the same, in one batch": in_sherpa(space, "sensevoice", theirs, clips, "--batched"),
    }
    compare_on_clips(space, "Full-size SenseVoice", runtimes)
    files = {"voxport's int8": in_sherpa(space, "sensevoice", ours, clips), "the recipe's int8": usual}
    compare_on_clips(space, "Full-size SenseVoice in sherpa-onnx", files)


def gigaam(space: Workspace) -> None:
    clips, theirs = space.clips(CLIP_COUNT, CLIP_SECONDS), recipe_files("gigaam-v1")
    files = {
        "voxport's int8": space.export(full_size("gigaam-v1"), "int8")[0] / "model.int8.onnx",
        "the recipe's int8": theirs / "model.int8.onnx",
        "the recipe's fp32": theirs / "model.onnx",
    }
    contenders = {name: in_sherpa(space, "ctc", model, clips) for name, model in files.items()}
    compare_on_clips(space, "Full-size GigaAM v1 in sherpa-onnx", contenders)
