"""Full-size SpeechT5 against optimum-intel. The length is forced, so the random weights do not matter."""

import json
import sys
from functools import partial
from pathlib import Path
from statistics import median

from bench.headline import Headline
from bench.limits import SPEECHT5_STEP
from bench.measure import BenchError, Run, Word, in_turn, print_comparison, run, without_loading
from bench.speed import start_seconds, times_real_time
from bench.workspace import KEPT, PACKAGE, ROOT, Workspace, emptied, full_size, python_of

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
        results = in_turn(contenders, space.rounds)
        print(f"Full-size SpeechT5 to OpenVINO, {precision}, not verified; whole processes, free to use every core.\n")
        print_comparison(results, {})


def second_call(whole: Run) -> Run:
    seconds = json.loads(whole.output)["audio_seconds"]
    if abs(seconds - AUDIO_SECONDS) > 0.01:
        raise BenchError(f"expected {AUDIO_SECONDS} s of speech, found {seconds} s")
    return without_loading(whole)


def speed(space: Workspace) -> None:
    checkpoint, audio = full_size("speecht5"), space.scratch / "speech.wav"
    if not THEIR_BUNDLE.exists():
        their_export("int8", THEIR_BUNDLE)
    vocoder, voice = checkpoint.with_name("vocoder"), checkpoint.with_name("speaker.npy")
    options: list[Word] = ["--ratio", RATIO, "--threads", space.threads]

    def ours() -> Run:
        script = ROOT / "bench" / "speak_twice.py"
        return second_call(run(sys.executable, "-P", script, PACKAGE, checkpoint, vocoder, voice, TEXT, *options))

    def theirs() -> Run:
        return second_call(client("optimum-intel", THEIR_BUNDLE, TEXT, TEXT, *options))

    model: list[Word] = ["-m", checkpoint, "--vocoder", vocoder, "--voice", voice]
    one_step = partial(space.voxport, "speak", "a", *model, "--max-length-ratio", "1", "-o", audio)
    one_step()  # Makes the tuned build.
    peer = "optimum-intel, int8"
    results = in_turn({"voxport": ours, peer: theirs}, space.rounds)
    print(f"Full-size SpeechT5, {AUDIO_SECONDS:.0f} s of speech, {space.threads} threads.")
    first = median(json.loads(each.output)["first_seconds"] for each in results["voxport"])
    print(f"Both are timed from Python, on their second call; voxport's first takes {first:.2f} s.\n")
    print_comparison(results, {"Times real time": times_real_time(AUDIO_SECONDS)})
    times = AUDIO_SECONDS, space.least_seconds(SPEECHT5_STEP * STEPS), start_seconds(space, one_step)
    space.headlines.append(Headline("SpeechT5, a sentence", peer, results["voxport"], results[peer], *times))
