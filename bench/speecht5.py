"""Full-size SpeechT5 against optimum-intel. The length is forced, so the random weights do not matter."""

import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench.export import record_export
from bench.headline import Headline
from bench.limits import SPEECHT5_STEP
from bench.measure import BenchError, Contenders, Run, Word, in_turn, run, without_loading
from bench.results import ROOT
from bench.speed import start_seconds
from bench.workspace import KEPT, PACKAGE, Workspace, emptied, full_size, python_of

NAME = "SpeechT5, a sentence"
TEXT = "The quick brown fox jumps over the lazy dog, and then it runs back to the hill."
STEPS = 156
AUDIO_SECONDS = STEPS * 512 / 16000
# The tokens are the characters, a mark before them and the end.
RATIO = str((2 * STEPS + 1) / (len(TEXT) + 2))
THEIR_BUNDLE = KEPT / "speecht5-int8"


def client(action: str, bundle: Path, *arguments: Word) -> Run:
    script = ROOT / "tests" / "reference" / "speecht5_clients.py"
    return run(python_of("speecht5"), script, action, full_size("speecht5").parent, bundle, *arguments)


def their_export(precision: str, folder: Path) -> Run:
    partial_folder = emptied(folder.with_suffix(".partial"))
    result = client("export", partial_folder, "--precision", precision)
    partial_folder.rename(emptied(folder))
    return result


def our_export(space: Workspace, precision: str) -> Run:
    checkpoint = full_size("speecht5")
    options: list[Word] = ["--vocoder", checkpoint.with_name("vocoder"), "--precision", precision, "--no-verify"]
    return run(space.program, "export", checkpoint, "--to", "openvino", *options, "-o", emptied(space.scratch / "ours"))


def export(space: Workspace) -> None:
    our_export(space, "int8")  # Brings the checkpoint into the page cache.
    for precision, theirs in {"fp32": space.scratch / "theirs", "int8": THEIR_BUNDLE}.items():
        contenders = {
            "voxport": partial(our_export, space, precision),
            "optimum-intel": partial(their_export, precision, theirs),
        }
        record_export(space, f"SpeechT5 to OpenVINO, {precision}", in_turn(contenders, space.rounds))


def second_call(whole: Run) -> Run:
    seconds = json.loads(whole.output)["audio_seconds"]
    if abs(seconds - AUDIO_SECONDS) > 0.01:
        raise BenchError(f"expected {AUDIO_SECONDS} s of speech, found {seconds} s")
    return without_loading(whole)


def speaker(space: Workspace, text: str, *options: Word) -> Callable[[], Run]:
    """A whole process."""
    checkpoint = full_size("speecht5")
    vocoder, voice = checkpoint.with_name("vocoder"), checkpoint.with_name("speaker.npy")
    model: list[Word] = ["-m", checkpoint, "--vocoder", vocoder, "--voice", voice]
    return partial(space.voxport, "speak", text, *model, *options, "-o", space.scratch / "speech.wav")


def one_step(space: Workspace) -> Callable[[], Run]:
    """The tuned build is made now."""
    step = speaker(space, "a", "--max-length-ratio", "1")
    step()
    return step


def work(space: Workspace) -> Contenders:
    """For comparing builds. It is a whole process, since a build need not have its Python package."""
    one_step(space)
    return {NAME: speaker(space, TEXT, "--min-length-ratio", RATIO, "--max-length-ratio", RATIO)}


def speed(space: Workspace) -> None:
    checkpoint = full_size("speecht5")
    if not THEIR_BUNDLE.exists():
        their_export("int8", THEIR_BUNDLE)
    vocoder, voice = checkpoint.with_name("vocoder"), checkpoint.with_name("speaker.npy")
    options: list[Word] = ["--ratio", RATIO, "--threads", space.threads]

    def ours() -> Run:
        script = ROOT / "bench" / "speak_twice.py"
        return second_call(run(sys.executable, "-P", script, PACKAGE, checkpoint, vocoder, voice, TEXT, *options))

    def theirs() -> Run:
        return second_call(client("optimum-intel", THEIR_BUNDLE, TEXT, TEXT, *options))

    start, peer = one_step(space), "optimum-intel, int8"
    our_runs, their_runs = in_turn({"voxport": ours, peer: theirs}, space.rounds).values()
    least = SPEECHT5_STEP * STEPS
    Headline(NAME, peer, our_runs, their_runs, AUDIO_SECONDS, least, start_seconds(space, start)).record(space)
