"""Programs that were written for release 0.1.0's headers, linked with today's libvoxport. See tests/released."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import onnx
import pytest

import paths
from files import oracle_of, read_json
from piper_voices import runs_in
from released import (
    BLOCKS,
    RELEASE,
    SAMPLES,
    SENTENCE,
    heard,
    inputs,  # noqa: F401
    said_in,
    shell,
    sound_of,
    subtitle_text,
    working_folder,  # noqa: F401
)

LIBRARIES = paths.PROGRAM.parents[1] / "lib"
EVERY_STRUCT = RELEASE.parent / "every_struct.c"
# With the old headers a program stands for a binary that was built then, and with today's for its source built again.
with_both_headers = pytest.mark.parametrize("headers", [RELEASE, paths.ROOT], ids=["old headers", "today's headers"])


def build(source, headers):
    """Makes ./program."""
    compiler = ["cc", "-std=c99", "-D_DEFAULT_SOURCE"] if Path(source).suffix == ".c" else ["c++", "-std=c++17"]
    flags = ["-Wall", "-Werror", f"-I{headers}/include", f"-L{LIBRARIES}", f"-Wl,-rpath,{LIBRARIES}"]
    shell(shlex.join([*compiler, *flags, str(source), "-lvoxport", "-o", "program"]))


def example_in_header(name, include):
    """Makes a program of the indented lines of the comment that opens a header."""
    opening = (RELEASE / "include/voxport" / name).read_text().split("\n//\n")[1]
    return f"#include <{include}>\n#include <voxport/{name}>\nint main() {{\n{re.sub('(?m)^//', '', opening)}\n}}\n"


@with_both_headers
def test_the_c_examples(headers):
    build(RELEASE / "examples/subtitles.c", headers)
    assert subtitle_text(shell("./program whisper-base talk.mp4")) == SENTENCE
    Path("header.c").write_text(example_in_header("voxport.h", "stdio.h"))
    build("header.c", headers)
    assert heard(shell("./program")) == SENTENCE


@with_both_headers
def test_the_cpp_example(headers):
    build(RELEASE / "examples/transcribe_files.cpp", headers)
    lines = shell("./program whisper-base talk.wav absent.wav call.wav", status=1).splitlines()
    assert list(map(heard, lines)) == [SENTENCE, SENTENCE]


def test_the_cpp_of_the_manual_and_the_header_compiles_with_todays_headers():
    Path("manual.cpp").write_text(BLOCKS["library-1"])
    build("manual.cpp", paths.ROOT)
    assert subtitle_text(shell("./program")) == SENTENCE
    assert sound_of("hello.mp3") == ("MP3", 22050)
    Path("header.cpp").write_text(example_in_header("voxport.hpp", "iostream"))
    build("header.cpp", paths.ROOT)
    assert subtitle_text(shell("./program")) == SENTENCE


def test_every_struct_names_all_that_the_old_header_declares():
    header = re.sub("//.*", "", (RELEASE / "include/voxport/voxport.h").read_text())
    fields = re.findall(r"(?m)^  \w.*?(?:\(\*(\w+)\)\(.*|(\w+));", header)
    functions = re.findall(r"VOXPORT_API .*?(voxport_\w+)\(", header)
    assert (len(fields), len(functions)) == (129, 28)
    source = EVERY_STRUCT.read_text()
    assert {"".join(names) for names in fields} <= set(re.findall(r"(?:\.|->)(\w+)", source))
    assert set(functions) <= set(re.findall(r"(\w+)\(", source))


def test_every_struct_compiles_with_todays_header():
    build(EVERY_STRUCT, paths.ROOT)


def test_every_field_of_the_old_header_has_its_effect():
    np.stack([0 * SAMPLES, SAMPLES], axis=1).tofile("stereo.raw")
    (SAMPLES / 32768).astype(np.float32).tofile("talk.f32")
    tensors = oracle_of("sensevoice")
    np.savez("oracle.npz", **{name: tensors[name] for name in ("x", "x_length", "language", "text_norm", "logits")})
    shell("voxport export sensevoice --to onnx --no-verify -o sensevoice-onnx")
    build(EVERY_STRUCT, RELEASE)
    version, *lines = shell("./program").splitlines()
    assert version in shell("voxport --version")
    assert lines == [f"talk.wav|{SENTENCE}|en|4.2", "en|||0|11|this", "22050|Ada|Bo"]
    check_transcripts()
    check_formats()
    check_models()
    check_conversions()
    check_speech()


def check_transcripts():
    opened, raw, part = map(json.loads, Path("batch.jsonl").read_text().splitlines())
    assert (opened["file"], opened["text"], part["text"]) == ("open file", SENTENCE, SENTENCE)
    assert [(segment["channel"], segment["text"]) for segment in raw["segments"]] == [(2, SENTENCE)]
    assert part["duration"] == 5
    flags = "-m trained-whisper -l de --prompt 'hello this' --translate --no-vad"
    translated = read_json("translated.json")
    assert (translated["language"], translated["text"]) == ("de", shell(f"voxport transcribe talk.wav {flags}").strip())
    assert read_json("evaluated.json")["wer"] == 0
    assert [Path(row["path"]).name for row in read_json("recordings.json")] == ["talk.wav"]
    flags = "-m sensevoice --precision int4 --group-size 16 --engine openvino --itn"
    assert read_json("openvino.json")["text"] == shell(f"voxport transcribe talk.wav {flags}").strip() != ""
    assert list(Path("compiled").iterdir())


def check_formats():
    srt = Path("own.srt").read_text()
    assert srt.startswith("1\n00:00:01,000 --> 00:00:02,000\nHello\n\n2\n00:00:02,000 --> ")
    words = [dict(word="Hello", start=1, end=2, confidence=0.5), dict(word="there", start=2, end=3, confidence=0.25)]
    segment = dict(text="Hello there", start=1, end=3, words=words, emotion="happy", event="speech", channel=2)
    own = read_json("own.json")
    assert segment.items() <= own["segments"][0].items()
    assert dict(file="own", language="en", duration=4).items() <= own.items()


def check_models():
    located = read_json("located.json")
    assert (located["hub_id"], located["task"]) == ("maker/gated", "transcribe") and located["identity"]
    assert Path("pulled.txt").read_text().endswith(f"own-cache/models--maker--gated/snapshots/{located['revision']}")
    assert read_json("inspected.json")["family"] == "wav2vec2"
    assert "maker/gated" in Path("listed.json").read_text()


def check_conversions():
    (graph,) = read_json("calibrated.json")["graphs"]
    assert (graph["precision"], graph["group_size"], graph["verified"]) == ("int4", 16, True)
    assert read_json("calibrated/plan.int4.json")["max_drift"] == 0.5
    assert onnx.load("calibrated/model.int4.onnx").opset_import[0].version == 18
    assert Path("planned/model.int4.onnx").read_bytes() == Path("calibrated/model.int4.onnx").read_bytes()
    assert not read_json("planned/voxport.json")["graphs"][0]["verified"]
    assert read_json("packages/voxport.json")["format"] == "coreml"
    assert read_json("verified.json")["passed"] and "talk.wav" in Path("report.html").read_text()
    assert read_json("verified-speech.json")["passed"] and "Mine." in Path("verified-speech.json").read_text()


def check_speech():
    (run,) = runs_in(Path("piper.pcm").read_bytes())
    assert (run.phonemes, run.speaker, run.scales[1]) == ("use engine x .", 1, 60)
    for name in ("first", "second"):
        assert runs_in(Path(f"{name}.pcm").read_bytes())[0].phonemes.startswith(name)
    assert said_in("once.wav") == ["once."]
    assert read_json("voice.json")["text"] == "Hello."
    # The header says that fields mean what the flags of the same names mean.
    flags = {
        "speecht5.wav": "-m speecht5 --vocoder runs/my-hifigan --voice me.npy --threshold 0.9 --min-length-ratio 2"
        " --max-length-ratio 3",
        "clone.wav": "-m qwen3-tts-0.6b-base --voice me.wav --voice-text Hello. --streaming-text --max-frames 5",
        "sampled.wav": "-m qwen3-tts-1.7b --instruct Angry. --temperature 0.7 --top-k 20 --top-p 0.8 --max-frames 8"
        " --repetition-penalty 1.5 --subtalker-temperature 1.2 --subtalker-top-k 9 --subtalker-top-p 0.6",
    }
    for name, options in flags.items():
        shell(f"voxport speak 'Hello there.' {options} -o command.wav")
        assert sound_of(name) and Path(name).read_bytes() == Path("command.wav").read_bytes()
