"""How fast, how soon and how clearly Piper's voices and Kokoro speak: in voxport, and in their usual packages."""

import subprocess
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

from bench.accuracy import word_error_percent
from bench.measure import (
    BenchError,
    Run,
    Word,
    in_turn,
    listen,
    median_seconds,
    peak_megabytes,
    run,
    time_ratio,
    timed_by,
)
from bench.results import Row
from bench.workspace import PEERS, Workspace, python_of

PIPER_VOICES = "en_US-ljspeech-medium", "en_GB-cori-high"
KOKORO_REPOSITORY = "onnx-community/Kokoro-82M-v1.0-ONNX"
# Without numbers, so that both programs say the same words.
PARAGRAPH = (
    "The old lighthouse stood at the edge of the cliff, watching over the bay. Every evening, the keeper climbed the "
    "narrow stairs and lit the great lamp. Sailors said that they could see it from twenty miles away. "
)
REPEATS = 5


@dataclass(frozen=True)
class Voice:
    name: str
    model: Word
    options: list[Word]  # For both programs.
    rate: int
    peer: str
    script: str
    published: dict[str, Path]  # The peer's graphs, by precision.

    def ours(self, space: Workspace, text: Path) -> list[Word]:
        options = *self.options, "--threads", space.threads
        return [space.program, "speak", "--file", text, "-m", self.model, "-o", "-", *options]

    def theirs(self, space: Workspace, text: Path, graph: Path) -> list[Word]:
        return [python_of("piper"), PEERS / self.script, graph, text, *self.options, "--threads", space.threads]


def piper_voice(space: Workspace, name: str) -> Voice:
    graph = Path(run(space.program, "models", "pull", f"piper/{name}").output.strip()) / f"{name}.onnx"
    return Voice(name, graph, [], 22050, "piper-tts", "run_piper.py", {"fp32": graph})


def kokoro_voice(space: Workspace) -> Voice:
    styles = space.speech.parent / "voices" / "af_heart.bin"
    if not styles.exists():
        raise BenchError(f"{styles} does not exist; it is in {KOKORO_REPOSITORY}")
    download = python_of("piper").with_name("hf"), "download", "--quiet", KOKORO_REPOSITORY
    files = {"fp32": "onnx/model.onnx", "int8": "onnx/model_quantized.onnx"}
    graphs = {precision: Path(run(*download, file).output.strip()) for precision, file in files.items()}
    return Voice("Kokoro", "kokoro", ["--voice", styles], 24000, "kokoro-onnx", "run_kokoro.py", graphs)


def text_file(space: Workspace, text: str) -> Path:
    path = space.scratch / "text.txt"
    path.write_text(text, encoding="utf-8")
    return path


def median_of(name: str, runs: list[Run]) -> float:
    return median_seconds(timed_by(name, runs))


def speed(space: Workspace, voice: Voice) -> None:
    """Our whole process, against the peer's time after it has loaded its fastest file."""
    text = text_file(space, PARAGRAPH * REPEATS)
    contenders = {"voxport": partial(listen, *voice.ours(space, text))}
    contenders["voxport"]()  # Makes the tuned build.
    for precision, graph in voice.published.items():
        contenders[f"{voice.peer}, {precision}"] = partial(listen, *voice.theirs(space, text, graph))
    results = in_turn(contenders, space.rounds)
    ours = results.pop("voxport")
    peer = min(results, key=lambda name: median_of("all, loaded", results[name]))
    theirs = timed_by("all, loaded", results[peer])
    space.record(
        "voices",
        {
            "Voice": voice.name,
            "Seconds": median_seconds(ours),
            "Peer": peer,
            "Peer's seconds": median_seconds(theirs),
            "Speed-up": time_ratio(theirs, ours),
            "First audio, s": median_of("first, loaded", ours),
            "Peer's first audio, s": median_of("first, loaded", theirs),
            "Peak MB": peak_megabytes(ours),
            "Peer's peak MB": peak_megabytes(theirs),
        },
    )


def piper(space: Workspace) -> None:
    for name in PIPER_VOICES:
        speed(space, piper_voice(space, name))


def kokoro(space: Workspace) -> None:
    speed(space, kokoro_voice(space))


def all_voices(space: Workspace) -> list[Voice]:
    return [*(piper_voice(space, name) for name in PIPER_VOICES), kokoro_voice(space)]


def heard(space: Workspace, command: list[Word], rate: int) -> str:
    samples = subprocess.run(list(map(str, command)), check=True, capture_output=True).stdout
    soundfile.write(space.scratch / "spoken.wav", np.frombuffer(samples, "<i2"), rate)
    return space.voxport("transcribe", space.scratch / "spoken.wav", "-m", "whisper-small", "-l", "en").output


def errors(space: Workspace) -> None:
    said = "\n\n".join(f"{clip.text.capitalize()}." for clip in space.english()[::2])
    text = text_file(space, said)
    for voice in all_voices(space):
        commands = voice.ours(space, text), voice.theirs(space, text, voice.published["fp32"])
        ours, theirs = (word_error_percent([said], [heard(space, command, voice.rate)]) for command in commands)
        row: Row = {"Voice": voice.name, "Words": len(said.split()), "WER %": ours, "Peer's WER %": theirs}
        space.record("voice-errors", row)


def exports(space: Workspace) -> None:
    """Our ONNX files and the published one, all in the peer."""
    text = text_file(space, PARAGRAPH)
    for voice in all_voices(space):
        folder = space.export(voice.model, "fp32,int8")[0]
        graphs = {
            "published": voice.published["fp32"],
            "fp32": folder / "model.onnx",
            "int8": folder / "model.int8.onnx",
        }
        contenders = {
            name: partial(listen, *voice.theirs(space, text, graph), "--warm") for name, graph in graphs.items()
        }
        results = {name: timed_by("all, loaded", runs) for name, runs in in_turn(contenders, space.rounds).items()}
        space.record(
            "voice-files",
            {
                "Voice": voice.name,
                **{f"{name}, MB": round(graphs[name].stat().st_size / 1e6) for name in ("fp32", "int8")},
                "Speed of fp32 against the published file": time_ratio(results["published"], results["fp32"]),
                "Speed of int8 against fp32": time_ratio(results["fp32"], results["int8"]),
            },
        )
