"""Speaking with Qwen3-TTS from the command line: voices, cloning, sampling, streaming, and a model that never stops."""

import json
import shutil
import struct

import numpy as np
import pytest
import soundfile

import paths

BASE, CUSTOM, DESIGN = (paths.FIXTURES / f"qwen3-{kind}" / "checkpoint" for kind in ["base", "custom", "design"])
SAVED_VOICE = paths.FIXTURES / "qwen3-base" / "voice-v1.json"
RATE, FRAME, PAUSE = 24000, 1920, 7200
GREEDY = ["--temperature", 0, "--subtalker-temperature", 0]
SENTENCES = " ".join(f"This is the {word} one." for word in ["first", "second", "third", "fourth", "fifth", "last"])


def expected_of(checkpoint):
    arrays = np.load(checkpoint.with_name("expected.npz"))
    return {key: value.tobytes().decode() if value.dtype == np.uint8 else value for key, value in arrays.items()}


@pytest.fixture
def speak(voxport, tmp_path):
    """Returns the samples and what was said on stderr."""

    def run(model, text, *options):
        result = voxport("speak", text, "-m", model, "--threads", 1, *options, "-o", tmp_path / "speech.wav")
        samples, rate = soundfile.read(tmp_path / "speech.wav", dtype="int16")
        assert rate == RATE
        return samples, result.stderr

    return run


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    audio = expected_of(BASE)["reference.audio"]
    click = np.zeros(2 * RATE)
    click[500:600] = 0.9
    kinds = dict(reference=audio, short=audio[: RATE // 2], silent=click + 0.05, long=np.tile(audio, 31))
    for name, samples in kinds.items():
        soundfile.write(folder / f"{name}.wav", samples, RATE, subtype="FLOAT")
    return folder


def with_zeros(checkpoint, folder, weights, is_wanted):
    """A copy in which some tensors of one weights file are zero."""
    shutil.copytree(checkpoint, folder)
    data = bytearray((folder / weights).read_bytes())
    start = 8 + struct.unpack("<Q", data[:8])[0]
    chosen = [entry["data_offsets"] for name, entry in json.loads(data[8:start]).items() if is_wanted(name)]
    assert chosen
    for first, last in chosen:
        data[start + first : start + last] = bytes(last - first)
    (folder / weights).write_bytes(data)
    return folder


@pytest.mark.parametrize(
    ("form", "checkpoint", "run"),
    [
        *((form, BASE, run) for form in ["tuned", "onnx"] for run in ["generate", "generate_xvector"]),
        *((form, checkpoint, "generate") for form in ["tuned", "onnx"] for checkpoint in [CUSTOM, DESIGN]),
        ("openvino", BASE, "generate"),
    ],
)
def test_greedy_speech_is_the_makers(voxport, export, speak, clips, tmp_path, form, checkpoint, run):
    case = {key.split(".")[1]: value for key, value in expected_of(checkpoint).items() if key.startswith(f"{run}.")}
    model = export(checkpoint) if form == "onnx" else checkpoint
    if form == "openvino":
        voxport("export", checkpoint, "--to", "openvino", "-o", model := tmp_path / "ir")
    options = [*GREEDY, "--precision", "fp32", "--max-frames", len(case["codes"]), "-l", case["language"]]
    options += [] if case["non_streaming_mode"][0] else ["--streaming-text"]
    options += ["--voice", clips / "reference.wav"] if checkpoint == BASE else []
    for key, flag in dict(speaker="--voice", instruct="--instruct", ref_text="--voice-text").items():
        options += [flag, case[key]] if key in case else []
    samples, _ = speak(model, case["text"], *options)
    assert samples.shape == case["waveform"].shape
    assert np.abs(samples / 32768 - case["waveform"]).max() <= 1e-4 + 2**-15


@pytest.mark.parametrize("precision", ["fp16", "int8", "int4"])
def test_every_precision_speaks(export, speak, precision):
    for model in [CUSTOM, export(CUSTOM, "--precision", "fp16,int8,int4", "--no-verify")]:
        samples, _ = speak(model, "Hello. Good day.", "--precision", precision, "--frames", 3)
        assert len(samples) == 6 * FRAME + PAUSE
        assert samples.std() > 1000


def test_the_same_command_gives_the_same_samples_and_each_option_changes_them(speak):
    def said(*options):
        return speak(CUSTOM, "Hello.", "--frames", 12, *options)[0].tobytes()

    usual = said()
    assert said("--voice", "RYAN", "--seed", 0, "--temperature", 0.9, "--top-k", 50) == usual
    changes = [
        ["--seed", 1],
        ["--voice", "serena"],
        ["--instruct", "Whisper."],
        ["-l", "German"],
        ["--temperature", 5],
        ["--top-k", 2],
        ["--top-p", 0.3],
        ["--repetition-penalty", 0.1],
        ["--subtalker-temperature", 5],
        ["--subtalker-top-k", 2],
        ["--subtalker-top-p", 0.3],
        ["--streaming-text"],
    ]
    assert [change for change in changes if said(*change) == usual] == []


def test_a_pipe_gets_the_samples_of_the_file(voxport, speak):
    samples, _ = speak(CUSTOM, SENTENCES, "--frames", 9)
    assert len(samples) == 6 * 9 * FRAME + 5 * PAUSE
    piped = voxport("speak", SENTENCES, "-m", CUSTOM, "--frames", 9, "--threads", 1, "-o", "-", encoding=None)
    assert piped.stdout == samples.tobytes()


@pytest.mark.parametrize("text", [[], ["--voice-text", 'Hello, "this" is\na 测试']], ids=["alone", "in context"])
def test_a_saved_voice_speaks_as_its_recording(voxport, speak, clips, tmp_path, text):
    clone, saved = ["--voice", clips / "reference.wav", *text], tmp_path / "my voice"
    voxport("speak", "-m", BASE, *clone, "--save-voice", saved)
    samples, _ = speak(BASE, "Hello.", *clone, "--frames", 4, "--save-voice", tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == saved.read_bytes()
    saved.write_text(saved.read_text(encoding="utf-8"), encoding="utf-16", newline="\r\n")
    assert np.array_equal(speak(BASE, "Hello.", "--voice", saved, "--frames", 4)[0], samples)


def test_a_voice_of_version_1_holds_the_makers_values_and_still_speaks(speak):
    voice, expected = json.loads(SAVED_VOICE.read_text()), expected_of(BASE)
    assert voice["codes"] == expected["reference.codes"].tolist()
    assert np.allclose(voice["speaker_embedding"], expected["reference.speaker_embedding"], atol=1e-3)
    options = [*GREEDY, "--precision", "fp32", "-l", "en", "--streaming-text", "--voice", SAVED_VOICE]
    samples, _ = speak(BASE, expected["generate.text"], *options, "--frames", len(expected["generate.codes"]))
    assert np.abs(samples / 32768 - expected["generate.waveform"]).max() <= 1e-4 + 2**-15


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (dict(model="1.7B Base", speaker_embedding=[0.5] * 96), "saved from a 1.7B Base model"),
        (dict(format_version=2), "of version 2"),
        (dict(format="other"), "neither a recording nor a saved voice"),
        (dict(codes=[[9999] * 16]), "16 codes below 64"),
        (dict(codes=[]), "both text and codes"),
    ],
)
def test_a_saved_voice_that_does_not_fit_is_refused(voxport, tmp_path, change, message):
    (tmp_path / "voice.json").write_text(json.dumps(json.loads(SAVED_VOICE.read_text()) | change))
    result = voxport("speak", "Hi.", "-m", BASE, "--voice", tmp_path / "voice.json", "-o", tmp_path / "a.wav", status=1)
    assert message in result.stderr


@pytest.mark.parametrize(
    ("model", "options", "status", "message"),
    [
        (CUSTOM, ["--voice", "reference.wav"], 2, "has no speaker encoder"),
        (CUSTOM, ["--voice", "bob"], 2, "no voice 'bob'; choose from: aiden, dylan, eric"),
        (BASE, ["--voice", "ryan"], 2, "give a recording to clone"),
        (DESIGN, ["--voice", "ryan"], 2, "describe a voice with --instruct"),
        (CUSTOM, ["-l", "Dutch"], 2, "it has zh, en"),
        (BASE, ["--instruct", "Shout."], 2, "0.6B Base model cannot use --instruct"),
        (DESIGN, ["--instruct", "a" * 2001], 2, "the limit is 2000"),
        (BASE, ["--voice", "silent.wav"], 1, "it is silent"),
        (BASE, ["--voice", "short.wav"], 1, "it lasts 0.50 s"),
        (BASE, ["--voice", "long.wav", "--voice-text", "Hi."], 1, "60 s at most"),
        (BASE, ["--voice", "absent.wav"], 1, "absent.wav"),
        (BASE, ["--voice-text", "Hi."], 2, "give that recording as --voice-file"),
        (BASE, ["--voice", SAVED_VOICE, "--voice-text", "Hi."], 2, "leave out --voice-text"),
        (BASE, ["--voice", "reference.wav", "--save-voice", "reference.wav"], 2, "would replace"),
        (CUSTOM, ["--save-voice", "voice.json"], 2, "only a cloned voice can be saved"),
        (CUSTOM, ["--speed", 2], 2, "ask for a pace with --instruct"),
        (CUSTOM, ["--top-p", "nan"], 2, "--top-p"),
        (CUSTOM, ["--frames", 0], 2, "--frames must be from 1"),
        (
            paths.FIXTURES / "speecht5" / "checkpoint",
            ["--vocoder", paths.FIXTURES / "speecht5" / "vocoder", "--instruct", "Shout."],
            2,
            "cannot use --instruct",
        ),
    ],
)
def test_what_cannot_be_honoured_is_explained(voxport, clips, tmp_path, model, options, status, message):
    result = voxport("speak", "Hi.", "-m", model, *options, "-o", tmp_path / "a.wav", status=status, cwd=clips)
    assert message in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_the_small_custom_voice_says_that_it_ignores_instructions(voxport, tmp_path):
    config = shutil.copytree(CUSTOM, tmp_path / "small") / "config.json"
    config.write_text(config.read_text().replace('"1b7"', '"0b6"'))
    result = voxport("speak", "Hi.", "-m", config.parent, "--instruct", "Shout.", "-o", tmp_path / "a.wav", status=2)
    assert "0.6B CustomVoice model cannot use --instruct" in result.stderr


def test_a_model_that_never_stops_is_cut_off_by_the_length_of_the_text(speak):
    tokens = len(expected_of(CUSTOM)["generate.text_ids"])
    text = expected_of(CUSTOM)["generate.text"]
    samples, notes = speak(CUSTOM, text, "--top-k", 3, "--max-length-ratio", 1)
    assert len(samples) == (40 + tokens) * FRAME
    assert f"cut off when it reached its length limit, in: {text}" in notes


def test_a_second_try_can_save_a_sentence(speak):
    # Nearly uniform draws end about a third of the tries in time.
    text = " ".join(f"Line {index} here." for index in range(16))
    _, notes = speak(CUSTOM, text, "--temperature", 100, "--top-k", 0, "--max-frames", 25)
    assert "stopped at its second attempt; at the first it reached its length limit" in notes
    assert 0 < notes.count("was cut off") < 16


def test_a_loop_is_cut_off(speak, tmp_path):
    stuck = with_zeros(CUSTOM, tmp_path / "stuck", "model.safetensors", lambda name: "codec_head" in name)
    samples, notes = speak(stuck, "Round and round it goes.", "--temperature", 0)
    assert len(samples) == 40 * FRAME
    assert "cut off when it went round in a loop" in notes


def test_endless_silence_is_reported_and_not_written(voxport, tmp_path):
    weights = "speech_tokenizer/model.safetensors"
    mute = with_zeros(CUSTOM, tmp_path / "mute", weights, lambda name: name.startswith("decoder.decoder.6."))
    result = voxport("speak", "Say something.", "-m", mute, "--top-k", 3, "-o", "-", status=1)
    assert "it fell silent" in result.stderr
    assert result.stdout == ""


def test_an_unknown_script_gets_a_warning(speak):
    assert "not trained on this script" in speak(CUSTOM, "Hello नमस्ते", "--frames", 1)[1]
    assert "not trained" not in speak(CUSTOM, "Grüße, привет, 你好, ラーメン, 안녕, 5 µm", "--frames", 1)[1]
