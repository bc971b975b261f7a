"""SpeechT5 bundles between voxport, optimum-intel and OpenVINO GenAI. Only ./dev parity runs this: they are heavy.

Their dropout cannot be seeded, so waveforms are compared on the fixture in which it drops nothing.
"""

import json
import shutil
import subprocess

import numpy as np
import pytest

import paths
from graphs import relative_difference
from test_speecht5 import Oracle, spectrogram

STEADY = Oracle(paths.fixture("speecht5-steady"))
DROPOUT = Oracle(paths.fixture("speecht5"))


def client(action, oracle, bundle, *arguments):
    python = paths.ROOT / ".venvs" / "speecht5" / "bin" / "python"
    script = paths.ROOT / "tests" / "reference" / "speecht5_clients.py"
    subprocess.run([python, script, action, oracle.folder, bundle, *map(str, arguments)], check=True)


def spoken_by(name, oracle, bundle, texts, *options):
    client(name, oracle, bundle, *map(oracle.text, texts), "--out", bundle / "spoken.npz", *options)
    return list(np.load(bundle / "spoken.npz").values())


def check(actual, expected, what):
    assert actual.shape == expected.shape, what
    difference = relative_difference(actual, expected)
    print(f"{what}: {difference:.1e} of the largest value")
    assert difference <= 1e-4, what


@pytest.mark.parametrize("name", ["optimum-intel", "genai"])
def test_clients_match_transformers_on_our_bundle(voxport, tmp_path, name):
    voxport("export", *STEADY.model, "--to", "openvino", "-o", tmp_path)
    texts = ["long", "short", "long"]
    for text, waveform in zip(texts, spoken_by(name, STEADY, tmp_path, texts, "--fp32"), strict=True):
        check(waveform, STEADY.expected[f"{text}.waveform"][0], f"{name}, {text} text")


@pytest.mark.parametrize("name", ["optimum-intel", "genai"])
def test_clients_run_our_int8_bundle_and_its_dropout(voxport, tmp_path, name):
    voxport("export", *DROPOUT.model, "--to", "openvino", "--precision", "int8", "--no-verify", "-o", tmp_path)
    first, second = spoken_by(name, DROPOUT, tmp_path, ["short", "short"], "--ratio", 2)
    assert first.shape == second.shape == (512 * DROPOUT.expected["short.input_ids"].size,)
    assert 0.05 < first.std() < 0.9
    assert relative_difference(first, second) > 0.01


def test_we_match_transformers_on_their_bundle(voxport, tmp_path):
    client("export", STEADY, tmp_path / "theirs")
    for text in ["long", "short"]:
        frames = spectrogram(voxport, STEADY.text(text), tmp_path, "-m", tmp_path / "theirs", *STEADY.voice)
        check(frames, STEADY.expected[f"{text}.spectrogram"][0], f"their bundle, {text} text")
    STEADY.check_speech(voxport, tmp_path, "-m", tmp_path / "theirs")


def test_the_seed_decides_their_dropout(voxport, tmp_path):
    # optimum-intel exports only a model whose encoder and decoder have equally many heads.
    folder = shutil.copytree(DROPOUT.folder, tmp_path / "model")
    config = json.loads((folder / "checkpoint" / "config.json").read_text())
    config["decoder_attention_heads"] = config["encoder_attention_heads"]
    (folder / "checkpoint" / "config.json").write_text(json.dumps(config))
    client("export", Oracle(folder), tmp_path / "theirs", "--precision", "int8")
    options = ["-m", tmp_path / "theirs", *DROPOUT.voice, "--min-length-ratio", 2, "--max-length-ratio", 2]
    first, other, again = (spectrogram(voxport, "Hello.", tmp_path, *options, "--seed", seed) for seed in (1, 2, 1))
    assert np.array_equal(first, again)
    assert relative_difference(other, first) > 0.01
