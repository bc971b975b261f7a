"""How fast speech is recognised: by voxport, and by other runtimes from the files that voxport writes."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import soundfile

from bench import limits
from bench.headline import Headline
from bench.measure import Contenders, Run, Word, in_turn, median_seconds, time_ratio, without_loading
from bench.results import Row
from bench.workspace import RATE, SAMPLE, Workspace, full_size, recipe_files

CLIP_COUNT = 6
CLIP_SECONDS = 10
TITLES = {"sensevoice": "SenseVoice", "gigaam-v1": "GigaAM v1", "parakeet-tdt": "Parakeet TDT"}


def starter(space: Workspace, model: Word) -> Callable[[], Run]:
    """A whole process that loads the model and finds no speech. The tuned build is made now."""
    silence = space.scratch / "silence.wav"
    soundfile.write(silence, [0.0] * (RATE // 10), RATE)
    space.voxport("transcribe", SAMPLE, "-m", model)
    return partial(space.voxport, "transcribe", silence, "-m", model)


def start_seconds(space: Workspace, start: Callable[[], Run]) -> float:
    return median_seconds([start() for _ in range(space.rounds)])


def in_sherpa(space: Workspace, kind: str, model: Path, clips: list[Path], *options: str) -> Callable[[], Run]:
    return lambda: without_loading(space.peer("run_sherpa_onnx.py", kind, model, *clips, *options))


def on_clips(space: Workspace, count: int, model: Word, *options: Word) -> Callable[[], Run]:
    """Times the first clips of the chapter without loading. The tuned build is made now."""
    rows = [{"audio_filepath": str(clip), "text": "unused"} for clip in space.clips(count, CLIP_SECONDS)]
    manifest = space.scratch / "clips.jsonl"
    manifest.write_text("".join(json.dumps(row) + "\n" for row in rows))
    space.voxport("transcribe", SAMPLE, "-m", model, *options)
    return lambda: without_loading(space.voxport("eval", manifest, "-m", model, *options, "--json", "--no-vad"))


def clips_work(name: str, space: Workspace) -> Contenders:
    """The weights are random, so only the time means anything."""
    return {f"{TITLES[name]}, {CLIP_SECONDS} s clips": on_clips(space, CLIP_COUNT, full_size(name))}


def against_sherpa(space: Workspace, name: str, kind: str, files: dict[str, str], work: limits.Work) -> None:
    """The tuned build against sherpa-onnx on the fastest of the usual recipe's `files`."""
    clips, start = space.clips(CLIP_COUNT, CLIP_SECONDS), starter(space, full_size(name))
    peers = {
        f"sherpa-onnx, {precision}": in_sherpa(space, kind, recipe_files(name) / file, clips)
        for precision, file in files.items()
    }
    (title, ours), *others = in_turn({**clips_work(name, space), **peers}, space.rounds).items()
    peer, theirs = min(others, key=lambda other: median_seconds(other[1]))
    audio_seconds = CLIP_COUNT * CLIP_SECONDS
    Headline(title, peer, ours, theirs, audio_seconds, work * CLIP_COUNT, start_seconds(space, start)).record(space)


def sensevoice(space: Workspace) -> None:
    files = {"int8": "model.int8.onnx"}
    against_sherpa(space, "sensevoice", "sensevoice", files, limits.SENSEVOICE_10_SECONDS)


def gigaam(space: Workspace) -> None:
    files = {"int8": "model.int8.onnx", "fp32": "model.onnx"}
    against_sherpa(space, "gigaam-v1", "ctc", files, limits.GIGAAM_10_SECONDS)


def parakeet(space: Workspace) -> None:
    files = {"int8": "encoder.int8.onnx", "fp32": "encoder.onnx"}
    against_sherpa(space, "parakeet-tdt", "transducer", files, limits.PARAKEET_10_SECONDS)


def start_up(space: Workspace) -> None:
    model = recipe_files("sensevoice") / "model.int8.onnx"

    def sherpa() -> Run:
        whole = space.peer("run_sherpa_onnx.py", "sensevoice", model, SAMPLE)
        return replace(whole, seconds=json.loads(whole.output)["load_seconds"])

    for name, source in {"whisper-base": "whisper-base", "SenseVoice": full_size("sensevoice")}.items():
        ours, theirs = in_turn({name: starter(space, str(source)), "sherpa-onnx": sherpa}, space.rounds).values()
        space.record("start-up", {"voxport's model": name, "Speed-up": time_ratio(theirs, ours)})


def sherpa_files(space: Workspace) -> None:
    clips = space.clips(CLIP_COUNT, CLIP_SECONDS)
    for name, kind in {"sensevoice": "sensevoice", "gigaam-v1": "ctc"}.items():
        files = {
            "voxport's int8": space.export(full_size(name), "int8")[0] / "model.int8.onnx",
            "int8": recipe_files(name) / "model.int8.onnx",
            "fp32": recipe_files(name) / "model.onnx",
        }
        contenders = {label: in_sherpa(space, kind, model, clips) for label, model in files.items()}
        (_, ours), *others = in_turn(contenders, space.rounds).items()
        for precision, theirs in others:
            row: Row = {"Model": TITLES[name], "voxport's int8 file, s": median_seconds(ours)}
            row |= {"The recipe's file": precision, "Its time, s": median_seconds(theirs)}
            space.record("sherpa-files", row | {"Speed-up": time_ratio(theirs, ours)})


def openvino(space: Workspace) -> None:
    builds = [("onnxruntime", "int8"), *(("openvino", precision) for precision in ("fp32", "int8", "int4"))]
    contenders = {
        f"{engine} {precision}": on_clips(
            space, 3, "whisper-tiny", "-l", "en", "--engine", engine, "--precision", precision
        )
        for engine, precision in builds
    }
    results = list(in_turn(contenders, space.rounds).values())
    for (engine, precision), runs in zip(builds, results, strict=True):
        row: Row = {"Engine": engine, "Precision": precision, "Seconds": median_seconds(runs)}
        space.record("engines", row | {"Times as long as the first": time_ratio(runs, results[0])})
