"""What verifying costs, and whether quantized models keep their promises on real speech."""

import json
import math
from dataclasses import replace
from pathlib import Path

import jiwer
import numpy as np
import soundfile
from whisper_normalizer.english import EnglishTextNormalizer

from bench.accuracy import score
from bench.measure import BenchError, Run, Word, in_turn, median_seconds
from bench.results import Row
from bench.workspace import RATE, Recording, Workspace, emptied, full_size

TRAINED = "whisper-base", "wav2vec2-base"
PRECISIONS = {"onnx": "fp32,fp16,uint8,int8,int4", "openvino": "fp32,fp16,int8,int4", "coreml": "fp32,fp16,int8"}


def export(space: Workspace, model: Word, format_: str, *options: Word) -> tuple[Path, Run]:
    folder = emptied(space.scratch / "bundle")
    return folder, space.voxport("export", model, "--to", format_, "-o", folder, *options)


def megabytes(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.iterdir()) / 1e6


def split_by_speaker(clips: list[Recording]) -> tuple[list[Recording], list[Recording]]:
    """Twenty clips, taken in turn from every third speaker; and all the clips of the other speakers."""
    speakers = sorted({clip.speaker for clip in clips})[1::3]
    own = [[clip for clip in clips if clip.speaker == speaker] for speaker in speakers]
    taken = [each[turn] for turn in range(20) for each in own if turn < len(each)][:20]
    return taken, [clip for clip in clips if clip.speaker not in speakers]


def budget(space: Workspace) -> None:
    seen, unseen = split_by_speaker(space.english())
    for model in TRAINED:
        fp32 = score(space, unseen, model, "--precision", "fp32")
        space.record("budget", {"Model": model, "Precision": "fp32", "WER %": fp32})
        calibrated: list[Word] = ["int4", "--max-drift", "2%", "--calibrate", *(clip.path for clip in seen)]
        recipes: dict[str, list[Word]] = {"int8": ["int8"], "int4": ["int4"], "int4 within 2%": calibrated}
        for name, options in recipes.items():
            folder, run = export(space, model, "onnx", "--precision", *options)
            row: Row = {"Model": model, "Precision": name, "WER %": score(space, unseen, folder)}
            space.record("budget", row | {"MB": megabytes(folder), "Seconds to export": run.seconds})


def pieces(space: Workspace, seconds: int) -> list[Path]:
    """The chapter's first four minutes, cut without regard for words."""
    chapter = soundfile.read(space.chapter().path, dtype="float32")[0]
    paths = [space.scratch / f"{seconds} s {index}.wav" for index in range(math.ceil(240 / seconds))]
    for index, path in enumerate(paths):
        soundfile.write(path, chapter[index * seconds * RATE :][: seconds * RATE], RATE)
    return paths


def with_soft_ends(space: Workspace) -> list[Recording]:
    """Whole clips whose first and last 2 s are 25 dB lower."""
    clips = []
    for clip in [clip for clip in space.english() if clip.seconds > 6][::2]:
        sound = soundfile.read(clip.path, dtype="float32")[0]
        sound[np.r_[: 2 * RATE, -2 * RATE : 0]] *= 10 ** (-25 / 20)
        clips.append(replace(clip, path=space.scratch / f"soft {clip.path.stem}.wav"))
        soundfile.write(clips[-1].path, sound, RATE)
    return clips


def soft_and_long(space: Workspace) -> None:
    normalize = EnglishTextNormalizer()

    def texts(paths: list[Path], *model: Word) -> list[str]:
        return list(map(normalize, space.texts(paths, "-m", *model)))

    def kept(wanted: list[str], found: list[str]) -> float:
        pairs = [pair for pair in zip(wanted, found, strict=True) if pair[0]]
        words = jiwer.process_words([pair[0] for pair in pairs], [pair[1] for pair in pairs])
        return 100 * words.hits / (words.hits + words.substitutions + words.deletions)

    soft = with_soft_ends(space)
    files = {f"{seconds} s": pieces(space, seconds) for seconds in (5, 25, 60)}
    files["Soft ends"] = [clip.path for clip in soft]
    for model in TRAINED:
        bundle, _ = space.export(model, "int8")
        wanted = {kind: texts(paths, model, "--precision", "fp32") for kind, paths in files.items()}
        builds: dict[str, Word] = {"Tuned build": model, "Exported": bundle}
        for name, build in builds.items():
            shares = {f"{kind}, %": kept(wanted[kind], texts(paths, build)) for kind, paths in files.items()}
            space.record("words-kept", {"Model": model, "int8": name, **shares})
    raised, untouched = (score(space, soft, "whisper-base", *options) for options in ([], ["--no-vad"]))
    space.record("soft-ends", {"Model": "whisper-base", "WER %": raised, "With `--no-vad`": untouched})


def sound_bundles(space: Workspace) -> None:
    """Fails unless every one passes."""

    def add(model: str, kind: str, *arguments: Word) -> None:
        for each in json.loads(space.voxport("verify", *arguments, "--json").output)["precisions"]:
            ratios = [output["snr_db"] for graph in each["graphs"] for output in graph["outputs"]]
            if not ratios:
                raise BenchError(f"nothing of {model} was run")
            row: Row = {"Model": model, "Format": kind, "Precision": each["precision"]}
            space.record("sound-bundles", row | {"Lowest SNR, dB": min(ratios), "Drift, %": 100 * each["drift"]})

    for model in TRAINED:
        add(model, "tuned build", model)
        for format_, precisions in PRECISIONS.items():
            add(model, format_, export(space, model, format_, "--precision", precisions, "--no-verify")[0])


def check_cost(space: Workspace) -> None:
    checkpoint = full_size("sensevoice")
    for precisions in "fp32", "fp32,int8":

        def run(*options: Word, precisions: str = precisions) -> Run:
            return export(space, checkpoint, "onnx", "--precision", precisions, *options)[1]

        results = in_turn({"without": lambda: run("--no-verify"), "with": run}, space.rounds)
        without, checked = (median_seconds(runs) for runs in results.values())
        row: Row = {"Precisions": precisions, "Seconds that the check adds": checked - without}
        space.record("check-cost", row | {"Seconds with `--no-verify`": without})
