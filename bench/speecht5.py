"""Full-size SpeechT5 against optimum-intel. The length is forced, so the random weights do not matter."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import soundfile

from bench.headline import Headline
from bench.limits import SPEECHT5_STEP
from bench.measure import BenchError, Run, Word, in_turn, print_comparison, run, without_loading
from bench.speed import start_seconds, times_real_time
from bench.voices import listen
from bench.workspace import KEPT, ROOT, Workspace, emptied, full_size, python_of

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


def check_length(seconds: float) -> None:
    if abs(seconds - AUDIO_SECONDS) > 0.01:
        raise BenchError(f"expected {AUDIO_SECONDS} s of speech, found {seconds} s")


def speed(space: Workspace) -> None:
    checkpoint, audio = full_size("speecht5"), space.scratch / "speech.wav"
    if not THEIR_BUNDLE.exists():
        their_export("int8", THEIR_BUNDLE)
    voice: list[Word] = ["--vocoder", checkpoint.with_name("vocoder"), "--voice", checkpoint.with_name("speaker.npy")]

    def speak(text: str, ratio: str) -> list[Word]:
        lengths = ["--min-length-ratio", ratio, "--max-length-ratio", ratio]
        return [space.program, "speak", text, "-m", checkpoint, *voice, *lengths, "--threads", space.threads]

    def ours() -> Run:
        whole = listen(*speak(TEXT, RATIO), "-o", "-")
        return replace(whole, seconds=json.loads(whole.output)["all, loaded"])

    def theirs() -> Run:
        result = client("optimum-intel", THEIR_BUNDLE, TEXT, TEXT, "--ratio", RATIO, "--threads", space.threads)
        check_length(json.loads(result.output)["audio_seconds"])
        return without_loading(result)

    run(*speak(TEXT, RATIO), "-o", audio)  # Makes the tuned build.
    check_length(soundfile.info(audio).duration)
    one_step = partial(run, *speak("a", "1"), "-o", audio)
    peer = "optimum-intel, int8"
    results = in_turn({"voxport": ours, peer: theirs}, space.rounds)
    print(f"Full-size SpeechT5, {AUDIO_SECONDS:.0f} s of speech, {space.threads} threads.")
    print("Neither time includes loading; voxport's is that of its first call, and the other's that of a second.\n")
    print_comparison(results, {"Times real time": times_real_time(AUDIO_SECONDS)})
    times = AUDIO_SECONDS, space.least_seconds(SPEECHT5_STEP * STEPS), start_seconds(space, one_step)
    space.headlines.append(Headline("SpeechT5, a sentence", peer, results["voxport"], results[peer], *times))
