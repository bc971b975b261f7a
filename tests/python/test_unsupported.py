"""A model that voxport cannot take is named for what it is."""

import json
import shutil
import struct
import tarfile

import pytest

import paths


def safetensors(name, dtype="F32"):
    header = json.dumps({name: {"dtype": dtype, "shape": [2], "data_offsets": [0, 8]}}).encode()
    return struct.pack("<Q", len(header)) + header + bytes(8)


def with_config(**config):
    return {"config.json": json.dumps(config).encode(), "model.safetensors": safetensors("a.qweight", "I32")}


def refusal(voxport, model):
    errors = voxport("transcribe", paths.SAMPLE, "-m", model, status=1).stderr
    assert not any(word in errors for word in ("corrupt", "truncated", "damaged", "belong together")), errors
    return errors


CASES = {
    "it is WavLM": with_config(model_type="wavlm"),
    "it is w2v-BERT": with_config(model_type="wav2vec2-bert"),
    "it is Moonshine": with_config(model_type="moonshine_streaming"),
    "'mamba_asr' (config.json: model_type), is unknown": with_config(model_type="mamba_asr"),
    "quantized with gptq": with_config(model_type="whisper", quantization_config={"quant_method": "gptq"}),
    "quantized with bitsandbytes": with_config(model_type="wav2vec2", quantization_config={"load_in_8bit": True}),
    "quantized with MLX": with_config(model_type="whisper", quantization={"bits": 4, "group_size": 64}),
    "converted for MLX": with_config(target="nemo.collections.asr.models.EncDecRNNTBPEModel"),
    "a fairseq checkpoint": {"best.pt": safetensors("w2v_encoder.proj.bias")},
    "an icefall checkpoint": {"pretrained.pt": safetensors("encoder_embed.out.bias")},
    "an ESPnet model": {"1epoch.pth": safetensors("a"), "config.yaml": b"token_list: [a]\nrequired: [token_list]"},
    "a SpeechBrain model": {"asr.ckpt": safetensors("0.w.bias"), "hyperparams.yaml": b"seed: !new:a.B"},
}


@pytest.mark.parametrize("name", CASES)
def test_another_kind_of_model(voxport, tmp_path, name):
    for file, content in CASES[name].items():
        (tmp_path / file).write_bytes(content)
    assert name in refusal(voxport, tmp_path)


@pytest.mark.parametrize(
    ("file", "start", "toolkit"),
    [("tf_model.h5", b"\x89HDF\r\n\x1a\n", "TensorFlow"), ("flax_model.msgpack", b"\x81\xa5model", "Flax")],
)
def test_another_toolkits_weights(voxport, tmp_path, file, start, toolkit):
    shutil.copy(paths.TINY_MODEL / "config.json", tmp_path)
    (tmp_path / file).write_bytes(start + bytes(range(200)))
    for model in (tmp_path, tmp_path / file):
        assert f"{file} holds {toolkit} weights" in refusal(voxport, model)


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        ("ctc_bpe_models.EncDecCTCModelBPE", "EncDecMultiTaskModel\ntransf_decoder: {num_layers: 4}", "it is Canary"),
        ("style: regular", "style: chunked_limited", "cache-aware streaming model"),
    ],
)
def test_another_nemo_model_with_parakeets_encoder(voxport, tmp_path, old, new, name):
    with tarfile.open(paths.FIXTURES / "parakeet-band/checkpoint/model.nemo") as archive:
        archive.extractall(tmp_path, filter="data")
    config = tmp_path / "model_config.yaml"
    config.write_text(config.read_text().replace(old, new))
    assert name in refusal(voxport, tmp_path)


def test_floats_are_taken_whatever_their_config_says_of_quantizing(voxport, tmp_path, words):
    config = shutil.copytree(paths.TINY_MODEL, tmp_path / "merged") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"quantization_config": {"load_in_8bit": True}}))
    assert voxport("transcribe", paths.SAMPLE, "-m", config.parent).stdout == words
