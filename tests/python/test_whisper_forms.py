"""Whisper from OpenAI's .pt files, CTranslate2's folders and whisper.cpp's files."""

import filecmp
import json
import shutil
import struct
from pathlib import Path

import pytest
from gguf import GGMLQuantizationType
from huggingface_hub import hf_hub_download

import paths
from recordings import words_of
from whisper_tables import TYPE_OFFSET, Ggml

SAID = words_of(paths.SAMPLE.with_suffix(".txt").read_text())
TAUGHT = paths.fixture("whisper-taught") / "checkpoint"


@pytest.fixture
def folder(tmp_path):
    """For files too large to be kept."""
    yield tmp_path
    shutil.rmtree(tmp_path)


@pytest.fixture(scope="module")
def ggml(voxport, tmp_path_factory):
    """whisper-tiny in fp32, with nothing beside it."""
    folder = tmp_path_factory.mktemp("ggml")
    voxport("export", "whisper-tiny", "--to", "ggml", "--precision", "fp32", "-o", folder / "out")
    yield (folder / "out" / "ggml-tiny-f32.bin").rename(folder / "ggml-tiny.bin")
    shutil.rmtree(folder)


@pytest.fixture
def ctranslate2(voxport, tmp_path):
    """The tiny model, with only the files that CTranslate2's converter writes."""
    voxport("export", TAUGHT, "--to", "ctranslate2", "-o", tmp_path / "model")
    return as_its_converter_leaves_it(tmp_path / "model")


def as_its_converter_leaves_it(folder):
    for file in folder.iterdir():
        if file.name not in ("model.bin", "config.json", "vocabulary.json"):
            file.unlink()
    return folder


def converted(voxport, source, folder):
    voxport("export", source, "--to", "onnx", "--no-verify", "-o", folder)
    return folder


def assert_same_graphs(found, wanted):
    names = sorted(file.name for file in wanted.glob("*-*"))
    assert len(names) == 3
    assert filecmp.cmpfiles(found, wanted, names, shallow=False)[0] == names


def test_every_form_of_one_model_gives_the_same_bundle(voxport, ggml, folder):
    # Without the model card, whose list of languages becomes metadata.
    original = folder / "whisper-tiny"
    original.mkdir()
    for name in "config.json generation_config.json vocab.json added_tokens.json model.safetensors".split():
        (original / name).symlink_to(hf_hub_download("openai/whisper-tiny", name))
    wanted = converted(voxport, original, folder / "wanted")

    voxport("export", original, "--to", "ctranslate2", "-o", folder / "faster-whisper-tiny")
    ctranslate2 = as_its_converter_leaves_it(folder / "faster-whisper-tiny")
    for source in (ggml, ctranslate2, Ggml(ggml).save_as_openai(folder / "openai" / "tiny.pt")):
        assert_same_graphs(converted(voxport, source, folder / "found"), wanted)
        shutil.rmtree(folder / "found")


@pytest.mark.parametrize(
    ("name", "file_type"), [("Q8_0", 2007), ("Q5_0", 2008), ("Q5_1", 2009), ("Q4_0", 2002), ("Q4_1", 2003)]
)
def test_quantized_ggml_weights_are_what_ggml_decodes(voxport, ggml, folder, name, file_type):
    model = Ggml(ggml)
    model.quantize(GGMLQuantizationType[name], file_type)
    source = model.save(folder / "source" / "ggml-tiny.bin")
    voxport("export", source, "--to", "ggml", "--precision", "fp32", "-o", folder / "out")
    found = Ggml(folder / "out" / "ggml-tiny-f32.bin").tensors
    assert [key for key, tensor in model.tensors.items() if (found[key].values() != tensor.values()).any()] == []
    assert name.lower() in voxport("inspect", source).stdout


def test_transcribe_runs_a_quantized_ggml_file_and_an_openai_file(voxport, ggml, folder):
    model = Ggml(ggml)
    openai = model.save_as_openai(folder / "openai" / "tiny.pt")
    model.quantize(GGMLQuantizationType.Q5_1, 2009)
    for source in (openai, model.save(folder / "ggml" / "ggml-tiny-q5_1.bin")):
        assert words_of(voxport("transcribe", paths.SAMPLE, "-m", source).stdout) == SAID


def test_an_openai_file_takes_no_tokenizer_but_its_own(voxport, ggml, folder):
    source = Ggml(ggml).save_as_openai(folder / "tiny.pt")
    run = voxport("transcribe", paths.SAMPLE, "-m", source, "--base", TAUGHT, status=1)
    assert "is not for its 51865 tokens" in run.stderr
    run = voxport("transcribe", paths.SAMPLE, "-m", source, "--offline", "--cache-dir", folder / "hub", status=1)
    assert "it has no tokenizer, and that of openai/whisper-tiny cannot be had (--base names another)" in run.stderr


def test_another_models_generation_config_beside_a_file_does_not_count(voxport, ggml, folder):
    (folder / ggml.name).symlink_to(ggml)
    base = Path(hf_hub_download("openai/whisper-base", "config.json"))
    shutil.copy(base, folder / "config.json")
    (folder / "generation_config.json").write_text('{"language": "german"}')
    options = "transcribe", paths.SAMPLE, "-m", folder / ggml.name, "-f", "json"
    assert json.loads(voxport(*options).stdout)["language"] == "en"
    shutil.copy(hf_hub_download("openai/whisper-tiny", "config.json"), folder / "config.json")
    assert json.loads(voxport(*options).stdout)["language"] == "de"


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_an_older_ctranslate2_folder_lists_its_tokens_in_lines(voxport, ctranslate2, tmp_path, ending):
    wanted = converted(voxport, ctranslate2, tmp_path / "wanted")
    tokens = json.loads((ctranslate2 / "vocabulary.json").read_text())
    (ctranslate2 / "vocabulary.json").unlink()
    assert "vocabulary.json is missing" in voxport("inspect", ctranslate2, status=1).stderr
    (ctranslate2 / "vocabulary.txt").write_text(ending.join([*tokens, ""]), newline="")
    assert_same_graphs(converted(voxport, ctranslate2, tmp_path / "found"), wanted)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda content: content[: len(content) // 2], "truncated"),
        (lambda content: content[:-3], "truncated"),
        (lambda content: b"\7" + content[1:], "CTranslate2 file of version 7"),
        (lambda content: content.replace(b"WhisperSpec\0\3", b"WhisperSpec\0\4"), "revision 4"),
        (lambda content: content.replace(b"WhisperSpec", b"AnotherSpec"), "AnotherSpec"),
    ],
)
def test_a_ctranslate2_file_that_cannot_be_read_says_why(voxport, ctranslate2, change, message):
    weights = ctranslate2 / "model.bin"
    weights.write_bytes(change(weights.read_bytes()))
    assert message in voxport("transcribe", paths.SAMPLE, "-m", ctranslate2, status=1).stderr


def test_a_wrong_setting_is_named_by_its_own_file(voxport, ctranslate2):
    (ctranslate2 / "config.json").write_text('{"alignment_heads": [["1", 0]]}')
    assert ": config.json: alignment_heads[0][0]" in voxport("inspect", ctranslate2, status=1).stderr


def with_type(number):
    return lambda content: content[:TYPE_OFFSET] + struct.pack("<i", number) + content[TYPE_OFFSET + 4 :]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda content: content[:30], "truncated"),
        (lambda content: content, "truncated"),
        (with_type(2012), "type q4_k"),
        (with_type(2), "q4_0 weights are in a layout that whisper.cpp gave up"),
        (lambda content: content[:4] + struct.pack("<i", 10) + b"silero-16k" + bytes(100), "some other model"),
    ],
)
def test_a_ggml_file_that_cannot_be_read_says_why(voxport, ggml, tmp_path, change, message):
    with ggml.open("rb") as file:
        (tmp_path / "model.bin").write_bytes(change(file.read(2_000_000)))
    assert message in voxport("transcribe", paths.SAMPLE, "-m", tmp_path / "model.bin", status=1).stderr
