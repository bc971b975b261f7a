"""How fast speech is recognised: by voxport, and by other runtimes from the files that voxport writes."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import soundfile

from bench import limits
from bench.accuracy import word_error_percent
from bench.headline import Headline
from bench.measure import Contenders, Results, Run, Word, in_turn, median_seconds, print_comparison, without_loading
from bench.workspace import RATE, SAMPLE, Workspace, faster_whisper, full_size, recipe_files

CLIP_COUNT = 6
CLIP_SECONDS = 10
TOKENS_PER_WORD = 1.3


def times_real_time(audio_seconds: float) -> Callable[[list[Run]], str]:
    return lambda runs: f"{audio_seconds / median_seconds(runs):.3g}"


def starter(space: Workspace, model: Word) -> Callable[[], Run]:
    """A whole process that loads the model and finds no speech. The tuned build is made now."""
    silence = space.scratch / "silence.wav"
    soundfile.write(silence, [0.0] * (RATE // 10), RATE)
    space.voxport("transcribe", SAMPLE, "-m", model)
    return partial(space.voxport, "transcribe", silence, "-m", model)


def start_seconds(space: Workspace, start: Callable[[], Run]) -> float:
    return median_seconds([start() for _ in range(space.rounds)])


def whisper(size: str, space: Workspace) -> None:
    chapter, model = space.chapter(), f"whisper-{size}"
    start = starter(space, model)
    peer = partial(space.peer, "run_faster_whisper.py", faster_whisper(size))
    peer(SAMPLE, "--batched")  # Brings its files into the page cache.
    contenders = {
        "voxport": partial(space.voxport, "transcribe", chapter.path, "-m", model, "-l", "en"),
        "faster-whisper int8, batched": partial(peer, chapter.path, "--batched"),
    }
    results = in_turn(contenders, space.rounds)

    def error_rate(runs: list[Run]) -> float:
        return word_error_percent([chapter.text] * len(runs), [each.output for each in runs])

    print(f"{model}, greedy, on {chapter.seconds:.0f} s of speech; whole processes, {space.threads} threads.\n")
    columns = {"Times real time": times_real_time(chapter.seconds), "WER %": lambda runs: f"{error_rate(runs):.2f}"}
    print_comparison(results, columns)
    (_, ours), (name, theirs) = results.items()
    work = limits.whisper(size, chapter.seconds, round(TOKENS_PER_WORD * len(chapter.text.split())))
    times = chapter.seconds, space.least_seconds(work), start_seconds(space, start)
    rates = error_rate(ours), error_rate(theirs)
    space.headlines.append(Headline(f"{model}, a chapter", name, ours, theirs, *times, rates))


def in_sherpa(space: Workspace, kind: str, model: Path, clips: list[Path], *options: str) -> Callable[[], Run]:
    return lambda: without_loading(space.peer("run_sherpa_onnx.py", kind, model, *clips, *options))


def compare_on_clips(space: Workspace, title: str, contenders: Contenders) -> Results:
    results = in_turn(contenders, space.rounds)
    print(f"{title}; {CLIP_COUNT} clips of {CLIP_SECONDS} s, loading excluded, {space.threads} threads.\n")
    print_comparison(results, {"Times real time": times_real_time(CLIP_COUNT * CLIP_SECONDS)})
    return results


def against_sherpa(
    space: Workspace, title: str, name: str, kind: str, files: dict[str, str], work: limits.Work
) -> None:
    """The tuned build against sherpa-onnx on the fastest of the usual recipe's `files`."""
    checkpoint, clips = full_size(name), space.clips(CLIP_COUNT, CLIP_SECONDS)
    # The weights are random, so only the time means anything.
    rows = [{"audio_filepath": str(clip), "duration": CLIP_SECONDS, "text": "unused"} for clip in clips]
    manifest = space.scratch / "clips.jsonl"
    manifest.write_text("".join(json.dumps(row) + "\n" for row in rows))
    start = starter(space, checkpoint)

    def tuned() -> Run:
        return without_loading(space.voxport("eval", manifest, "-m", checkpoint, "--json", "--no-vad"))

    peers = {
        f"sherpa-onnx, {precision}": in_sherpa(space, kind, recipe_files(name) / file, clips)
        for precision, file in files.items()
    }
    results = compare_on_clips(space, f"Full-size {title}", {"voxport": tuned, **peers})
    best = min(peers, key=lambda peer: median_seconds(results[peer]))
    times = CLIP_COUNT * CLIP_SECONDS, space.least_seconds(work * CLIP_COUNT), start_seconds(space, start)
    space.headlines.append(Headline(f"{title}, 10 s clips", best, results["voxport"], results[best], *times))


def sensevoice(space: Workspace) -> None:
    files = {"int8": "model.int8.onnx"}
    against_sherpa(space, "SenseVoice", "sensevoice", "sensevoice", files, limits.SENSEVOICE_10_SECONDS)


def gigaam(space: Workspace) -> None:
    files = {"int8": "model.int8.onnx", "fp32": "model.onnx"}
    against_sherpa(space, "GigaAM v1", "gigaam-v1", "ctc", files, limits.GIGAAM_10_SECONDS)


def parakeet(space: Workspace) -> None:
    files = {"int8": "encoder.int8.onnx", "fp32": "encoder.onnx"}
    against_sherpa(space, "Parakeet TDT", "parakeet-tdt", "transducer", files, limits.PARAKEET_10_SECONDS)


def start_up(space: Workspace) -> None:
    model = recipe_files("sensevoice") / "model.int8.onnx"

    def sherpa() -> Run:
        whole = space.peer("run_sherpa_onnx.py", "sensevoice", model, SAMPLE)
        return replace(whole, seconds=json.loads(whole.output)["load_seconds"])

    for name, ours in {"whisper-base": "whisper-base", "SenseVoice": full_size("sensevoice")}.items():
        contenders = {f"voxport, {name}": starter(space, str(ours)), "sherpa-onnx, SenseVoice": sherpa}
        results = in_turn(contenders, space.rounds)
        print("voxport's whole process on 0.1 s of silence, against sherpa-onnx's call that loads a model.\n")
        print_comparison(results, {})


def sherpa_files(space: Workspace) -> None:
    clips = space.clips(CLIP_COUNT, CLIP_SECONDS)
    for name, kind in {"sensevoice": "sensevoice", "gigaam-v1": "ctc"}.items():
        files = {
            "voxport's int8": space.export(full_size(name), "int8")[0] / "model.int8.onnx",
            "the recipe's int8": recipe_files(name) / "model.int8.onnx",
            "the recipe's fp32": recipe_files(name) / "model.onnx",
        }
        contenders = {label: in_sherpa(space, kind, model, clips) for label, model in files.items()}
        compare_on_clips(space, f"Full-size {name} in sherpa-onnx", contenders)
