"""What export says at its end: whether the check passed, the words, and how to load the files."""

import json
import re
import shlex
import shutil
import struct
import subprocess
import sys

import numpy as np
import pytest

from files import checkpoint
from paths import FIXTURES, PROGRAM, SAMPLE

TAUGHT = FIXTURES / "whisper-taught"
SENTENCE = np.load(TAUGHT / "expected.npz")["audio_text"].tobytes().decode().strip()
SPEECHT5 = FIXTURES / "speecht5"


def hint(report, kind):
    return re.search(rf"^  {kind} +(.*)$", report, re.MULTILINE)[1]


def graphs_in(folder):
    return json.loads((folder / "voxport.json").read_text())["graphs"]


@pytest.mark.parametrize("format_", ["onnx", "openvino"])
def test_each_precision_hears_the_sentence(voxport, tmp_path, format_):
    options = ["--to", format_, "--precision", "fp32,int8", "-o", tmp_path]
    report = voxport("export", TAUGHT / "checkpoint", *options).stdout
    for precision in "fp32", "int8":
        assert f'{precision} transcribes "{SENTENCE}": the same words as the source' in report
    assert f"The check passed. The files are in {tmp_path}." in report
    assert {(graph["sample_text"], graph["word_differences"]) for graph in graphs_in(tmp_path)} == {(SENTENCE, 0)}


def test_an_export_that_loses_the_words_fails_though_its_numbers_pass(voxport, tmp_path):
    """One huge weight takes all of uint8's steps, and its score, which is never chosen, hides the others' noise.

    It is in an output layer of its own, as the same damage to the embeddings would show in the attention.
    """
    folder = shutil.copytree(TAUGHT / "checkpoint", tmp_path / "checkpoint")
    content = (folder / "model.safetensors").read_bytes()
    (size,) = struct.unpack_from("<Q", content)
    header, data = json.loads(content[8 : 8 + size]), content[8 + size :]
    table = header["model.decoder.embed_tokens.weight"]
    rows = np.frombuffer(data, np.float16, np.prod(table["shape"]), table["data_offsets"][0]).copy()
    rows.reshape(table["shape"])[-1, 0] = -4000
    header["proj_out.weight"] = table | {"data_offsets": [len(data), len(data) + rows.nbytes]}
    text = json.dumps(header).encode()
    (folder / "model.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + data + rows.tobytes())
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"tie_word_embeddings": False}))

    assert SENTENCE in voxport("export", folder, "--to", "onnx", "-o", tmp_path / "fp32").stdout
    result = voxport("export", folder, "--to", "onnx", "--precision", "uint8", "-o", tmp_path / "uint8", status=3)
    assert f'where the source transcribes "{SENTENCE}"' in result.stderr
    assert not (tmp_path / "uint8").exists()


def test_what_was_not_compared_is_said(voxport, tmp_path):
    arguments = ["export", checkpoint("gigaam-v2"), "--to", "onnx", "--precision", "fp32,int8", "-o"]
    report = voxport(*arguments, tmp_path / "checked").stdout
    assert re.search(r"^model\.onnx .* ok: exact but for rounding$", report, re.MULTILINE)
    found, needed = re.search(r"^model\.int8\.onnx .* ok: signal to noise (\d+) dB, where (\d+)", report, re.M).groups()
    assert int(found) == round(graphs_in(tmp_path / "checked")[1]["differences"][0]["snr_db"]) > int(needed)
    assert "No words were compared" in report
    assert "The check passed" in report

    report = voxport(*arguments, tmp_path / "unchecked", "--no-verify").stdout
    assert "Not checked" in report
    assert "passed" not in report


def test_a_model_that_speaks_is_run_alone(voxport, tmp_path):
    options = ["--vocoder", SPEECHT5 / "vocoder", "--to", "onnx", "-o", tmp_path]
    report = voxport("export", SPEECHT5 / "checkpoint", *options).stdout
    assert 'fp32 synthesizes "Hello, this is a test."' in report
    assert hint(report, "Command").startswith("voxport speak")


def test_part_of_a_model_is_not_offered_to_transcribe(voxport, tmp_path):
    report = voxport("export", TAUGHT / "checkpoint", "--to", "coreml", "-o", tmp_path).stdout
    assert "The check passed" in report
    assert "voxport transcribe" not in report


@pytest.mark.parametrize(
    ("name", "options", "client"),
    [
        ("whisper-taught", "--to onnx --precision int8,fp32", "sherpa_onnx"),
        ("sensevoice", "--to onnx", "sherpa_onnx"),
        ("gigaam-v2", "--to onnx --precision int8", "sherpa_onnx"),
        ("parakeet-tdt", "--to onnx", "sherpa_onnx"),
        ("gigaam-v3-ctc", "--to onnx --layout onnx-asr", "onnx_asr"),
        ("parakeet-tdt", "--to onnx --layout onnx-asr --precision int8", "onnx_asr"),
        ("wav2vec2-layer", "--to onnx", "onnxruntime"),
        ("wav2vec2-layer", "--to openvino", "openvino"),
    ],
)
def test_the_ways_to_load_it_work_as_printed(voxport, tmp_path, name, options, client):
    report = voxport(
        "export", checkpoint(name), *options.split(), "--no-verify", "-o", tmp_path / 'Ann\'s "big" one'
    ).stdout
    assert hint(report, "Python").startswith(client)
    subprocess.run([sys.executable, "-c", f"import {client}; {hint(report, 'Python')}"], check=True, timeout=300)
    program, *arguments = shlex.split(hint(report, "Command"))
    assert program == PROGRAM.name
    assert voxport(*(SAMPLE if word == "FILE" else word for word in arguments), "--no-vad").stdout.strip()
