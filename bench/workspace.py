"""What the benchmarks work with: the program, speech, full-size checkpoints and the peers' files, made on demand."""

import json
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import soundfile

from bench.limits import Limits
from bench.measure import BenchError, Run, Word, run
from bench.results import ROOT, Row, rounded

PEERS = ROOT / "bench" / "peers"
PACKAGE = ROOT / "build" / "python"
KEPT = ROOT / ".cache" / "bench"
SAMPLE = ROOT / "samples" / "hello.flac"
RATE = 16000
RECIPES = {"sensevoice": "export_sensevoice.py", "gigaam-v1": "export_gigaam.py", "parakeet-tdt": "export_parakeet.py"}

Transcript = dict[str, Any]


@dataclass(frozen=True)
class Recording:
    path: Path
    seconds: float
    text: str

    @property
    def speaker(self) -> str:
        """LibriSpeech's number, with which a clip's name starts."""
        return self.path.name.split("-")[0]


@dataclass(frozen=True)
class Workspace:
    program: Path
    speech: Path
    scratch: Path
    rounds: int
    threads: int
    tables: dict[str, list[Row]] = field(default_factory=dict)

    def record(self, table: str, row: Row) -> None:
        self.tables.setdefault(table, []).append({heading: rounded(cell) for heading, cell in row.items()})

    def limits(self) -> Limits:
        """Measures the machine anew, as its speed drifts."""
        measured = json.loads(run(self.program.with_name("machine_limits"), self.threads).output)
        return Limits(measured["int8_operations_per_second"], measured["bytes_per_second"], measured["target"])

    def voxport(self, command: str, *arguments: Word) -> Run:
        """For the commands that run a model."""
        return run(self.program, command, *arguments, "--threads", self.threads)

    def transcripts(self, recordings: Sequence[Recording | Path], *options: Word) -> list[Transcript]:
        """From one process, in the order of the recordings."""
        paths = [each.path if isinstance(each, Recording) else each for each in recordings]
        lines = self.voxport("transcribe", *paths, "-f", "jsonl", *options).output.splitlines()
        by_path = {Path(result["file"]): result for result in map(json.loads, lines)}
        return [by_path[path] for path in paths]

    def texts(self, recordings: Sequence[Recording | Path], *options: Word) -> list[str]:
        return [each["text"] for each in self.transcripts(recordings, *options)]

    def export(self, model: Word, precisions: str) -> tuple[Path, Run]:
        folder = emptied(self.scratch / "export")
        options = ["--to", "onnx", "--precision", precisions, "--no-verify"]
        return folder, run(self.program, "export", model, *options, "-o", folder)

    def peer(self, script: str, *arguments: Word) -> Run:
        return run(sys.executable, PEERS / script, *arguments, "--threads", self.threads)

    def english(self) -> list[Recording]:
        return self.recordings("en.jsonl")

    def recordings(self, name: str) -> list[Recording]:
        """Those of a manifest that have a text."""
        manifest = self.speech / name
        if not manifest.exists():
            raise BenchError(f"{manifest} does not exist; name a folder of recordings with --speech")
        rows = map(json.loads, manifest.read_text(encoding="utf-8").splitlines())
        return [
            Recording(self.speech / row["audio_filepath"], row["duration"], row["text"]) for row in rows if row["text"]
        ]

    def chapter_clips(self) -> list[Recording]:
        parts = [clip for clip in self.english() if clip.path.name.startswith("1089-134686-")]
        if not parts:
            raise BenchError(f"{self.speech / 'en.jsonl'} has no clip of LibriSpeech chapter 1089-134686")
        return sorted(parts, key=lambda clip: clip.path.name)

    def chapter(self) -> Recording:
        """One LibriSpeech chapter of 4.6 minutes, joined into one file."""
        parts = self.chapter_clips()
        path = self.scratch / "chapter.wav"
        with soundfile.SoundFile(path, "w", RATE, 1) as file:
            for part in parts:
                file.write(soundfile.read(part.path, dtype="int16")[0])
        return Recording(path, soundfile.info(path).duration, " ".join(part.text for part in parts))

    def clips(self, count: int, seconds: int) -> list[Path]:
        """The chapter's beginning, cut into equal pieces."""
        paths = [self.scratch / f"clip{index}.wav" for index in range(count)]
        with soundfile.SoundFile(self.chapter().path) as file:
            for path in paths:
                soundfile.write(path, file.read(seconds * RATE, dtype="int16"), RATE)
        return paths


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.parent.mkdir(parents=True, exist_ok=True)
    return folder


def python_of(environment: str) -> Path:
    subprocess.run([ROOT / "dev", "venv", environment], check=True)
    return ROOT / ".venvs" / environment / "bin" / "python"


def full_size(name: str) -> Path:
    """Returns a checkpoint with the released model's layout and sizes, and random weights."""
    folder = ROOT / ".cache" / "oracles" / name
    if not (folder / "expected.npz").exists():
        run(python_of("asr"), ROOT / "tests" / "reference" / "make_all.py", folder.parent, "--full", "--only", name)
    return folder / "checkpoint"


def run_recipe(name: str) -> Run:
    """Exports a full-size checkpoint the usual way, in Python, and keeps the files."""
    partial = emptied(KEPT / f"{name}.partial")
    result = run(python_of("asr"), PEERS / RECIPES[name], full_size(name), partial)
    partial.rename(emptied(KEPT / name))
    return result


def recipe_files(name: str) -> Path:
    if not (KEPT / name).exists():
        run_recipe(name)
    return KEPT / name
