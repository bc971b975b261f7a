"""Full-size SpeechT5 against optimum-intel. The length is forced, so the random weights do not matter."""

import json
from functools import partial
from pathlib import Path

import soundfile

from bench.measure import BenchError, Run, Word, in_turn, print_comparison, run, without_loading
from bench.speed import times_real_time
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
    our_export(space, "int8")

    def ours(*model: Word) -> Run:
        options: list[Word] = ["--voice", checkpoint.with_name("speaker.npy"), "-o", audio]
        result = space.voxport(
            "speak", TEXT, *model, *options, "--min-length-ratio", RATIO, "--max-length-ratio", RATIO
        )
        check_length(soundfile.info(audio).duration)
        return result

    def theirs(name: str, bundle: Path) -> Run:
        result = client(name, bundle, TEXT, TEXT, "--ratio", RATIO, "--threads", space.threads)
        check_length(json.loads(result.output)["audio_seconds"])
        return without_loading(result)

    tuned = partial(ours, "-m", checkpoint, "--vocoder", checkpoint.with_name("vocoder"))
    tuned()  # Makes the tuned build.
    contenders = {
        "voxport": tuned,
        "optimum-intel, its int8": partial(theirs, "optimum-intel", THEIR_BUNDLE),
        "OpenVINO GenAI, the same files": partial(theirs, "genai", THEIR_BUNDLE),
        "OpenVINO GenAI, voxport's int8": partial(theirs, "genai", space.scratch / "ours"),
    }
    results = in_turn(contenders, space.rounds)
    print(f"Full-size SpeechT5, {AUDIO_SECONDS:.0f} s of speech, {space.threads} threads.")
    print("voxport's time is the whole process; the others' is that of a second call, without loading.\n")
    print_comparison(results, {"Times real time": times_real_time(AUDIO_SECONDS)})
