"""GigaAM, Parakeet and Haas in every layout: in sherpa-onnx, in onnx-asr, and in voxport itself."""

import difflib
import json
import pickle
import re
import shutil
import struct
import subprocess
import tarfile
import zipfile

import numpy as np
import onnx
import onnx_asr
import onnxruntime
import pytest
import soundfile
from onnx_asr.models.gigaam import GigaamV2Rnnt

import graphs
import sherpa
from files import checkpoint, oracle_of
from graphs import graph_file, relative_difference
from paths import FIXTURES, OLD_PYTHON, SAMPLE

CTC = ["gigaam-v1", "gigaam-v2", "gigaam-v3-ctc", "parakeet-ctc"]
GIGAAM_RNNT = ["gigaam-v1-rnnt", "gigaam-v2-rnnt", "gigaam-v3-e2e-rnnt"]
TRANSDUCERS = [*GIGAAM_RNNT, "parakeet-tdt", "parakeet-rnnt", "parakeet-hybrid", "haas"]
ALL = CTC + TRANSDUCERS


def expected_text(name, key="audio_text"):
    return " ".join(oracle_of(name)[key].tobytes().decode().split())


def resembles(text, name, ratio):
    """A random transducer never recovers from one close call that goes the other way, so it only has to speak."""
    if name in TRANSDUCERS:
        return bool(text)
    return difflib.SequenceMatcher(None, text, expected_text(name), autojunk=False).ratio() > ratio


def metadata(path):
    return {entry.key: entry.value for entry in onnx.load(path).metadata_props}


def constants(path):
    return [tensor.raw_data for tensor in onnx.load(path).graph.initializer]


@pytest.fixture
def exported(export):
    return lambda name, layout="sherpa-onnx": export(checkpoint(name), "--layout", layout, "--precision", "fp32,int8")


@pytest.fixture
def transcribe(voxport):
    # The oracles heard the whole sample, silence included.
    return lambda *model: voxport("transcribe", SAMPLE, "--no-vad", "-m", *model).stdout.strip()


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize("layout", ["sherpa-onnx", "onnx-asr"])
def test_every_layout_is_valid_and_transcribes(exported, transcribe, name, layout):
    folder = exported(name, layout)
    for path in folder.glob("*.onnx"):
        onnx.checker.check_model(path, full_check=True)
    assert transcribe(folder, "--precision", "fp32") == expected_text(name)


@pytest.mark.parametrize("name", ["parakeet-band", "parakeet-global", "parakeet-port-tdt"])
@pytest.mark.parametrize("target", ["onnx", "openvino", "coreml"])
def test_limited_attention_and_transformers_form_reach_every_format(voxport, transcribe, tmp_path, name, target):
    voxport("export", checkpoint(name), "--to", target, "--precision", "fp32", "-o", tmp_path)
    assert transcribe(tmp_path, "--precision", "fp32") == expected_text(name)


@pytest.mark.parametrize("name", ALL)
def test_int8_encoder_is_near_the_makers(exported, name):
    values = oracle_of(name)
    graph, key = ("model", "audio_log_probs") if name in CTC else ("encoder", "audio_encoded")
    session = onnxruntime.InferenceSession(graph_file(exported(name), graph, "int8"))
    inputs = dict(audio_signal=values["audio_features"], length=values["audio_feature_length"].astype(np.int64))
    assert relative_difference(session.run(None, inputs)[0], values[key]) < 0.2


@pytest.mark.parametrize("name", CTC)
def test_a_loud_moment_does_not_coarsen_int8_for_the_rest_of_a_long_clip(exported, name):
    """The click stands for the huge frames of trained models, of which a long clip is sure to hold one."""
    exact, rounded = (onnxruntime.InferenceSession(graph_file(exported(name), "model", p)) for p in ("fp32", "int8"))

    def noise_in_first_half(features):
        inputs = dict(audio_signal=features, length=np.int64([features.shape[2]]))
        found, wanted = (np.array_split(session.run(None, inputs)[0][0], 2)[0] for session in (rounded, exact))
        return np.std(found - wanted) / np.std(wanted)

    features = np.tile(oracle_of(name)["audio_features"], 7)
    plain = noise_in_first_half(features)
    features[:, :, -50] *= 200
    assert noise_in_first_half(features) < 1.25 * plain


@pytest.mark.parametrize("name", ["gigaam-v2", "gigaam-v3-ctc", "parakeet-ctc"])
def test_onnxruntime_1_17_runs_int8(exported, name, tmp_path):
    command = [OLD_PYTHON, graphs.__file__, "conformer", exported(name), FIXTURES / name / "expected.npz", tmp_path]
    subprocess.run([*command, "int8"], check=True)
    assert (
        relative_difference(np.load(tmp_path / "int8.npz")["log-probabilities"], oracle_of(name)["audio_log_probs"])
        < 0.2
    )


@pytest.mark.parametrize("name", ALL)
def test_tuned_build_transcribes(transcribe, name):
    assert transcribe(checkpoint(name), "--precision", "fp32") == expected_text(name)
    assert transcribe(checkpoint(name))


@pytest.mark.parametrize("name", CTC)
def test_tuned_int8_scores_are_near_fp32s(voxport, name):
    """Random weights make so many close calls that the text says little."""
    (precision,) = json.loads(voxport("verify", checkpoint(name), "--json").stdout)["precisions"]
    outputs = [output for graph in precision["graphs"] for output in graph["outputs"]]
    (scores,) = [output for output in outputs if output["name"] == "logprobs"]
    assert scores["max_difference"] < 0.2 * scores["largest_value"]


def in_sherpa(folder, precision):
    options = dict(tokens=folder / "tokens.txt")
    if (folder / "model.onnx").exists():
        model = graph_file(folder, "model", precision)
        return sherpa.recognise("from_nemo_ctc", model=model, **options)["text"].strip()
    options |= {graph: graph_file(folder, graph, precision) for graph in ("encoder", "decoder", "joiner")}
    return sherpa.recognise("from_transducer", model_type="nemo_transducer", **options)["text"].strip()


@pytest.mark.parametrize("name", ALL)
def test_sherpa_onnx_runs_every_export(exported, name):
    """Its features are not the makers'."""
    assert resembles(in_sherpa(exported(name), "int8"), name, 0.4)


def spelled(folder, tokens):
    pieces = [line.rpartition(b" ")[0] for line in (folder / "tokens.txt").read_bytes().splitlines()]
    text = b"".join(pieces[token] for token in tokens)
    return re.sub(rb"<0x(..)>", lambda match: bytes([int(match[1], 16)]), text).decode(errors="replace")


def letters(text):
    return re.sub(r"[\s\u2581\ufffd]", "", text)


@pytest.mark.parametrize("name", TRANSDUCERS)
def test_sherpa_onnx_decodes_the_makers_frames_as_they_do(exported, name, tmp_path):
    """The encoder keeps its signature and metadata, but gives the oracle's frames."""
    values, folder = oracle_of(name), shutil.copytree(exported(name), tmp_path / "model")
    frames, length = values["audio_token_frames"], values["audio_encoded_length"][0]
    if "duration_id" in values:
        # sherpa-onnx leaves a frame of a TDT after 5 tokens, and NeMo after 10.
        length = min([length, *np.flatnonzero(np.bincount(frames) >= 5)])
    encoder = onnx.load(folder / "encoder.onnx")
    encoder.graph.ClearField("node")
    encoder.graph.ClearField("initializer")
    for port, array in zip(
        encoder.graph.output, [values["audio_encoded"][..., :length], np.int64([length])], strict=True
    ):
        encoder.graph.node.append(
            onnx.helper.make_node("Constant", [], [port.name], value=onnx.numpy_helper.from_array(array))
        )
    onnx.save(encoder, folder / "encoder.onnx")
    tokens = values["audio_tokens"][frames < length]
    assert len(tokens) > 3
    assert letters(in_sherpa(folder, "fp32")) == letters(spelled(folder, tokens))


def test_sherpa_onnx_cannot_tell_gigaam_from_the_python_recipes(exported):
    ours, theirs = exported("gigaam-v1"), FIXTURES / "bundles" / "gigaam-v1"
    assert in_sherpa(ours, "fp32") == in_sherpa(theirs, "fp32") != ""
    assert (ours / "tokens.txt").read_bytes() == (theirs / "tokens.txt").read_bytes()
    assert metadata(ours / "model.int8.onnx").items() >= metadata(theirs / "model.onnx").items()


# onnx-asr has front ends for 80 and 128 mels only.
@pytest.mark.parametrize("name", [*CTC, *GIGAAM_RNNT, "parakeet-tdt"])
def test_onnx_asr_gives_the_makers_text(exported, monkeypatch, name):
    if name in GIGAAM_RNNT:
        monkeypatch.setattr(GigaamV2Rnnt, "PRED_HIDDEN", oracle_of(name)["h"].shape[2])
    folder = exported(name, "onnx-asr")
    kind = json.loads((folder / "config.json").read_text())["model_type"]
    text = onnx_asr.load_model(kind, folder).recognize(soundfile.read(SAMPLE, dtype="float32")[0])
    assert text.replace(" ", "") == expected_text(name).replace(" ", "")
    assert onnx_asr.load_model(kind, folder, quantization="int8").recognize(np.ones(8000, np.float32)) is not None


@pytest.mark.parametrize("layout", ["sherpa-onnx-ctc", "onnx-asr-ctc"])
def test_a_hybrid_exports_its_ctc_head(exported, transcribe, layout):
    folder = exported("parakeet-hybrid", layout)
    assert transcribe(folder, "--precision", "fp32") == expected_text("parakeet-hybrid", "audio_ctc_text")


def test_the_python_recipes_folder_transcribes(transcribe):
    assert transcribe(FIXTURES / "bundles" / "gigaam-v1", "--precision", "fp32") == expected_text("gigaam-v1")


@pytest.mark.parametrize("name", ["gigaam-v2-rnnt", "parakeet-tdt"])
def test_sherpa_onnxs_own_metadata_is_enough(exported, transcribe, name, tmp_path):
    folder = shutil.copytree(exported(name), tmp_path / "model", ignore=shutil.ignore_patterns("*.json", "*.int8.*"))
    known = "vocab_size subsampling_factor pred_rnn_layers pred_hidden normalize_type url model_type is_giga_am".split()
    encoder, entries = onnx.load(folder / "encoder.onnx"), metadata(folder / "encoder.onnx")
    onnx.helper.set_model_props(encoder, {key: value for key, value in entries.items() if key in known})
    onnx.save(encoder, folder / "encoder.onnx")
    assert transcribe(folder) == expected_text(name)


def test_no_table_limits_the_length(exported):
    """The fixture's own table has 1700 positions."""
    for name in "gigaam-v1", "gigaam-v2":
        features = np.tile(oracle_of(name)["audio_features"], 20)[:, :, :7001]
        session = onnxruntime.InferenceSession(exported(name) / "model.onnx")
        (log_probs,) = session.run(None, dict(audio_signal=features, length=np.int64([7001])))
        np.testing.assert_allclose(np.exp(log_probs).sum(-1), np.ones([1, 1751]), rtol=1e-4)


def test_only_the_first_gigaam_warns_of_its_licence(voxport, tmp_path):
    for name in "gigaam-v1", "gigaam-v2":
        result = voxport("export", checkpoint(name), "--to", "onnx", "--no-verify", "-o", tmp_path / name)
        terms = (tmp_path / name / "MODEL_LICENSE.txt").read_text()
        assert ("non-commercial" in result.stderr) == ("non-commercial" in terms) == (name == "gigaam-v1")


def test_an_unpacked_nemo_is_the_same_model(transcribe, tmp_path):
    with tarfile.open(checkpoint("haas") / "model.nemo") as archive:
        archive.extractall(tmp_path, filter="data")
    assert transcribe(tmp_path, "--precision", "fp32") == expected_text("haas")


def as_lightning(source, target, base):
    """Puts the state dict of one of the hub's files where Lightning does, without its prefix or a config."""
    start = pickle.dumps(dict(epoch=3, hyper_parameters=dict(model_name=base)), protocol=2).removesuffix(pickle.STOP)
    key = pickle.BINUNICODE + struct.pack("<I", len("state_dict")) + b"state_dict"
    target.parent.mkdir()
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            data = old.read(name)
            if name.endswith("data.pkl"):
                data = re.sub(rb"X(.)\0\0\0model\.", lambda match: b"X%c\0\0\0" % (match[1][0] - 6), data)
                data = start + key + data[2:-1] + pickle.SETITEM + pickle.STOP
            new.writestr(name, data)
    return target


@pytest.mark.parametrize(("name", "base"), [("gigaam-v3-ctc", "v3_ctc"), ("gigaam-v3-e2e-rnnt", "e2e_rnnt")])
def test_a_lightning_fine_tune_has_its_releases_settings(voxport, export, transcribe, name, base, tmp_path):
    tuned = as_lightning(checkpoint(name) / "pytorch_model.bin", tmp_path / "run" / "epoch=3.ckpt", base)
    assert transcribe(tuned, "--base", checkpoint(name), "--precision", "fp32") == expected_text(name)

    # Alone, it is the same weights with the two released settings that no tensor shows.
    released = shutil.copytree(checkpoint(name), tmp_path / "released")
    config = json.loads((released / "config.json").read_bytes())
    config["cfg"]["model"]["cfg"]["encoder"] |= dict(n_heads=16, pos_emb_max_len=5000)
    (released / "config.json").write_text(json.dumps(config))
    if "e2e" in base:
        assert "v3_e2e_rnnt_tokenizer.model" in voxport("inspect", tuned, status=1).stderr
        shutil.copy(released / "tokenizer.model", tuned.with_name("v3_e2e_rnnt_tokenizer.model"))
    for path in export(released).glob("*.onnx"):
        assert constants(export(tuned) / path.name) == constants(path)
        assert metadata(export(tuned) / path.name) == metadata(path)
    assert (export(tuned) / "tokens.txt").read_bytes() == (export(released) / "tokens.txt").read_bytes()
    reports = [json.loads(voxport("inspect", path, "--json").stdout) for path in (tuned, released)]
    assert reports[0]["config"] == reports[1]["config"]


@pytest.mark.parametrize(("base", "cause"), [("v4_ctc", "GigaAM v4"), ("large_ctc", "trained from 'large_ctc'")])
def test_a_fine_tune_of_an_unknown_release_is_refused(voxport, base, cause, tmp_path):
    tuned = as_lightning(checkpoint("gigaam-v3-ctc") / "pytorch_model.bin", tmp_path / "run" / "last.ckpt", base)
    assert cause in voxport("inspect", tuned, status=1).stderr
