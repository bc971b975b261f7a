"""The released models' own configs, on sparse files of zeros that have their tensors' names and shapes.

`inspect` builds all of a model's graphs, so it fails on a setting that is refused or on a tensor that does not fit.
"""

import json
import math
import shutil
import struct

import pytest
import yaml

import paths

pytestmark = pytest.mark.skipif(not paths.RELEASED.is_dir(), reason=f"there are no configs in {paths.RELEASED}")

ITEM_BYTES = {"F32": 4, "F16": 2, "BF16": 2, "I64": 8}
QWEN3 = "Qwen3-TTS-12Hz-0.6B-CustomVoice"
FAMILIES = {
    "SenseVoiceSmall": "sensevoice",
    "speecht5_tts": "speecht5",
    "Haas-ja-v1.0": "haas",
    **{f"GigaAM-{name}": "gigaam" for name in ("v1-ctc", "v3-ctc", "v3-rnnt", "v3-e2e_ctc", "v3-e2e_rnnt")},
    **{f"parakeet-{name}": "parakeet" for name in ("tdt-0.6b-v3", "tdt-1.1b", "tdt_ctc-0.6b-ja", "unified-en-0.6b")},
    **{
        f"Qwen3-TTS-12Hz-{name}": "qwen3-tts"
        for name in ("0.6B-Base", "0.6B-CustomVoice", "1.7B-Base", "1.7B-VoiceDesign")
    },
}


def listed_tensors(name):
    rows = (line.split("|") for line in (paths.RELEASED / name / "tensors.txt").read_text().splitlines())
    return {tensor: (dtype, [int(size) for size in shape.split("x") if size]) for tensor, dtype, shape in rows}


def write_zeros(file, tensors):
    """As safetensors, whatever the file's name: voxport goes by the content."""
    header, end = {}, 0
    for name, (dtype, shape) in tensors.items():
        start, end = end, end + ITEM_BYTES[dtype] * math.prod(shape)
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [start, end]}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with file.open("wb") as out:
        out.write(struct.pack("<Q", len(text)) + text)
        out.truncate(8 + len(text) + end)


def write_pieces(file, pieces):
    """A SentencePiece model, in protobuf's wire format. The first piece is the unknown one."""
    unknown, normal = b"\x18\x02", b"\x18\x01"
    spelled = [str(piece).encode() for piece in pieces]
    entries = [bytes([10, len(piece)]) + piece + (normal if i else unknown) for i, piece in enumerate(spelled)]
    file.write_bytes(b"".join(bytes([10, len(entry)]) + entry for entry in entries))


def made_up_pieces(count):
    return [f"p{i}" for i in range(count)]


def gigaam_v1_tensors():
    """Its blocks are Parakeet's at other sizes."""
    sizes = {1024: 768, 2048: 1536, 4096: 3072, 9: 31, 8: 16, 128: 48, 1: 1}
    tensors = {
        name: (dtype, [sizes[size] for size in shape])
        for name, (dtype, shape) in listed_tensors("parakeet-tdt-1.1b").items()
        if name.startswith("encoder.layers.") and int(name.split(".")[2]) < 16
    }
    layers = {
        "encoder.pre_encode.conv.0": [768, 1, 3, 3],
        "encoder.pre_encode.conv.2": [768, 768, 3, 3],
        "encoder.pre_encode.out": [768, 12288],
        "decoder.decoder_layers.0": [34, 768, 1],
    }
    for name, shape in layers.items():
        tensors |= {f"{name}.weight": ("F32", shape), f"{name}.bias": ("F32", shape[:1])}
    return tensors


def write_gigaam_v3(folder):
    """Only one has a list of its tensors. The others differ in their heads."""
    head = json.loads((folder / "config.json").read_text())["cfg"]["model"]["cfg"]["head"]
    count = head.get("joint", head)["num_classes"]
    tensors = {
        name: (dtype, [count if size == 1025 else size for size in shape])
        for name, (dtype, shape) in listed_tensors("GigaAM-v3-e2e_rnnt").items()
        if "joint" in head or not name.startswith("model.head.")
    }
    if "joint" not in head:
        tensors["model.head.decoder_layers.0.weight"] = ("F32", [count, 768, 1])
        tensors["model.head.decoder_layers.0.bias"] = ("F32", [count])
    write_zeros(folder / "pytorch_model.bin", tensors)
    if "e2e" in folder.name:
        write_pieces(folder / "tokenizer.model", made_up_pieces(count - 1))


def write_nemo(folder):
    (file,) = folder.glob("model_config*.yaml")
    config = yaml.safe_load(file.rename(folder / "model_config.yaml").read_text())
    pieces = config["joint"].get("vocabulary") or made_up_pieces(config["joint"]["num_classes"])
    write_pieces(folder / config["tokenizer"]["model_path"].removeprefix("nemo:"), pieces)
    write_zeros(folder / "model_weights.ckpt", listed_tensors(folder.name))


def stand_in(name, parent):
    folder = parent / name
    if name.startswith("Qwen3"):
        # They share their tokenizer and their codec.
        shutil.copytree(paths.RELEASED / QWEN3, folder, copy_function=shutil.copyfile)
        write_zeros(folder / "speech_tokenizer/model.safetensors", listed_tensors(f"{QWEN3}/speech_tokenizer"))
    shutil.copytree(paths.RELEASED / name, folder, copy_function=shutil.copyfile, dirs_exist_ok=True)
    if name == "GigaAM-v1-ctc":
        write_zeros(folder / "ctc_model_weights.ckpt", gigaam_v1_tensors())
    elif name.startswith("GigaAM"):
        write_gigaam_v3(folder)
    elif FAMILIES.get(name) in ("parakeet", "haas"):
        write_nemo(folder)
    else:
        write_zeros(folder / ("model.pt" if name == "SenseVoiceSmall" else "model.safetensors"), listed_tensors(name))
    if name == "speecht5_tts":
        write_pieces(folder / "spm_char.model", made_up_pieces(79))
    return folder


def test_no_config_is_left_out():
    configs = {
        file.parent.name for pattern in ("*/*config*.yaml", "*/config.json") for file in paths.RELEASED.glob(pattern)
    }
    assert configs == {*FAMILIES, "speecht5_hifigan"}


@pytest.mark.parametrize("name", FAMILIES)
def test_each_opens_as_its_family(voxport, tmp_path, name):
    found = json.loads(voxport("inspect", stand_in(name, tmp_path), "--json").stdout)
    assert found["family"] == FAMILIES[name]


def test_speecht5_takes_its_vocoder(voxport, tmp_path):
    model, vocoder = stand_in("speecht5_tts", tmp_path), stand_in("speecht5_hifigan", tmp_path)
    # Its graphs are built before the folder is looked at, and a checkpoint's own is refused.
    command = ["export", model, "--vocoder", vocoder, "--to", "openvino", "-o", model]
    assert "checkpoint" in voxport(*command, status=2).stderr
    write_zeros(vocoder / "model.safetensors", listed_tensors(vocoder.name) | {"conv_pre.bias": ("F32", [3])})
    assert "conv_pre.bias" in voxport(*command, status=1).stderr
