"""OpenVINO IR: in OpenVINO's own Python package, and back in voxport."""

import filecmp
import functools
import json
import shutil

import numpy as np
import openvino as ov
import pytest

import graphs
from models import ALL, RANDOM, TRAINED, for_each
from paths import SAMPLE, fixture

PRECISIONS = ["fp32", "fp16", "int8", "int4"]
WHISPER = fixture("whisper") / "checkpoint"
EXACT = {"EXECUTION_MODE_HINT": "ACCURACY", "KV_CACHE_PRECISION": "f32"}


@pytest.fixture(scope="module")
def ir(voxport, tmp_path_factory):
    """Returns the folder of a model's verified export at these precisions. It is made once: do not change it."""
    exports = tmp_path_factory.mktemp("ir")

    @functools.cache
    def exported(source, precision="fp32"):
        folder = exports / str(exported.cache_info().misses)
        voxport("export", source, "--to", "openvino", "--precision", precision, "-o", folder)
        return folder

    yield exported
    shutil.rmtree(exports)


def transcribe(voxport, *model):
    return json.loads(voxport("transcribe", SAMPLE, "--no-vad", "-f", "json", "-m", *model).stdout)["text"]


def graph_files(folder):
    return sorted(path.name for path in folder.iterdir() if path.suffix in (".xml", ".bin"))


def same_graphs(first, second):
    names = graph_files(first)
    return names == graph_files(second) and filecmp.cmpfiles(first, second, names, shallow=False)[0] == names


def executed(compiled, kind):
    """The layers of this kind that are left after the CPU plugin's passes."""
    layers = compiled.get_runtime_model().get_ordered_ops()
    return [layer for layer in layers if layer.get_rt_info()["layerType"].astype(str) == kind]


@for_each(RANDOM)
def test_every_family_exports_and_transcribes(voxport, ir, model):
    folder = ir(model.source)
    model.check_text(transcribe(voxport, folder), exact=True)
    for file in folder.glob("*.xml"):
        types = {
            node.get_element_type() for node in ov.Core().read_model(file).get_ops() if node.get_output_size() == 1
        }
        assert types <= {ov.Type.f32, ov.Type.i64, ov.Type.i32, ov.Type.boolean}


@pytest.mark.parametrize("name", ["gigaam-v2", "gigaam-v3-e2e-rnnt", "parakeet-tdt", "haas"])
def test_conformers_give_the_text_that_onnx_runtime_does(voxport, ir, name):
    checkpoint = fixture(name) / "checkpoint"
    assert transcribe(voxport, ir(checkpoint)) == transcribe(voxport, checkpoint, "--precision", "fp32")


@for_each(TRAINED)
@pytest.mark.parametrize("precision", PRECISIONS)
def test_trained_models_hear_the_words_at_every_precision(voxport, ir, model, precision):
    model.check_text(transcribe(voxport, ir(model.source, ",".join(PRECISIONS)), "--precision", precision), exact=True)


@for_each([model for model in ALL if str(model) in ("whisper-tiny", "sensevoice")])
def test_the_engine_runs_checkpoints_and_onnx_files(voxport, export, model):
    model.check_text(transcribe(voxport, model.source, "--engine", "openvino"), exact=False)
    model.check_text(transcribe(voxport, export(model.source), "--engine", "openvino"), exact=True)


def test_speech_detection_gives_the_same_segments_on_both_engines(voxport, export):
    def segments(*options):
        result = voxport(
            "transcribe", SAMPLE, "-f", "tsv", "-m", export(fixture("sensevoice") / "checkpoint"), *options
        )
        return result.stdout

    assert segments("--device", "auto", "--engine-option", "PERFORMANCE_HINT=LATENCY") == segments()


def test_python_runs_the_stateful_decoder_as_transformers_does(ir):
    oracle = np.load(fixture("whisper") / "expected.npz")
    core, folder, mel = ov.Core(), ir(WHISPER), oracle["audio_features"]
    encoder = core.read_model(folder / "encoder.xml")
    assert encoder.get_rt_info("n_mels").astype(int) == mel.shape[1]
    heard = core.compile_model(encoder, "CPU", EXACT)(np.pad(mel, [(0, 0), (0, 0), (0, 3000 - mel.shape[2])], "edge"))
    audio = {port.any_name: value for port, value in heard.items() if port.any_name.startswith("audio.")}

    decoder = core.compile_model(folder / "decoder.xml", "CPU", EXACT)
    assert [port.any_name for port in decoder.inputs] == ["tokens", *audio, "beam_idx"]
    request = decoder.create_infer_request()
    assert len(request.query_state()) == 2 * len(audio)
    for _ in range(2):
        parts = np.split(oracle["tokens"], range(3, oracle["tokens"].shape[1]), axis=1)
        steps = [request.infer(audio | dict(tokens=part, beam_idx=np.int32([0])))["logits"] for part in parts]
        assert graphs.relative_difference(np.concatenate(steps, axis=1), oracle["logits"][:, 2:]) < 1e-4
        request.reset_state()


@pytest.mark.parametrize(("precision", "stored"), [("int8", ov.Type.u8), ("int4", ov.Type.u4)])
def test_the_cpu_plugin_fuses_caches_and_keeps_weights_compressed(ir, precision, stored):
    file = ir("openai/whisper-tiny", ",".join(PRECISIONS)) / f"decoder.{precision}.xml"
    decoder = ov.Core().compile_model(file, "CPU")
    # In each of four layers, one attention also gives its two caches, and none is left in pieces.
    assert (
        sorted(layer.get_output_size() for layer in executed(decoder, "ScaledDotProductAttention")) == [1] * 4 + [3] * 4
    )
    types = [layer.get_input_element_type(1) for layer in executed(decoder, "FullyConnected")]
    # The last layer shares its weights with the embedding, which stays int8.
    assert types == [stored] * 24 + [ov.Type.u8]


@pytest.mark.parametrize("options", [["fp16"], ["int8"], ["int4", "--group-size", "16"]], ids=" ".join)
def test_compressing_a_bundle_gives_what_exporting_does(voxport, ir, options, tmp_path):
    direct, saved = tmp_path / "direct", tmp_path / "saved"
    voxport("export", WHISPER, "--to", "openvino", "-o", direct, "--no-verify", "--precision", *options)
    voxport("export", ir(WHISPER), "--to", "openvino", "-o", saved, "--precision", *options)
    assert graph_files(direct) == ["decoder.bin", "decoder.xml", "encoder.bin", "encoder.xml"]
    assert same_graphs(direct, saved)
    assert (saved / "openvino_config.json").exists() == (options[0] != "fp16")
    assert transcribe(voxport, ir(WHISPER), "--precision", *options) == transcribe(voxport, saved)

    voxport("export", saved, "--to", "openvino", "-o", tmp_path / "again")
    assert same_graphs(saved, tmp_path / "again")
    assert "cannot be made" in voxport("transcribe", SAMPLE, "-m", saved, "--precision", "fp32", status=1).stderr


def test_files_that_openvino_saved_run_and_compress(voxport, ir, tmp_path):
    theirs = tmp_path / "theirs"
    for name in ["encoder", "decoder"]:
        ov.save_model(ov.Core().read_model(ir(WHISPER) / f"{name}.xml"), theirs / f"{name}.xml", compress_to_fp16=False)
    shutil.copy(ir(WHISPER) / "tokens.txt", theirs)
    assert transcribe(voxport, theirs) == transcribe(voxport, ir(WHISPER))
    voxport("export", theirs, "--to", "openvino", "--precision", "int8", "-o", tmp_path / "small")
    assert (tmp_path / "small" / "decoder.bin").stat().st_size < (theirs / "decoder.bin").stat().st_size * 0.6
    assert transcribe(voxport, tmp_path / "small")


@pytest.mark.parametrize("length", [None, 100])
def test_a_missing_or_short_bin_is_named(voxport, ir, length, tmp_path):
    weights = shutil.copytree(ir(WHISPER), tmp_path / "bundle") / "decoder.bin"
    weights.write_bytes(weights.read_bytes()[:length]) if length else weights.unlink()
    for command in [["transcribe", SAMPLE, "-m"], ["export", "--to", "openvino", "-o", tmp_path / "out"]]:
        error = voxport(*command, weights.parent, status=1).stderr
        assert "decoder.bin" in error
        assert ("truncated" if length else "is missing") in error
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--device GPU.9", "no device 'GPU.9' on this machine; choose from: CPU"),
        ("--engine onnxruntime", "OpenVINO IR"),
        ("--engine-option NUM_STREAMS", "KEY=VALUE"),
        ("--engine-option NO_SUCH_KEY=1", "does not take the option NO_SUCH_KEY=1"),
        ("--engine-option NUM_STREAMS=many", "does not take the option NUM_STREAMS=many"),
        ("--precision uint8", "has no uint8; choose from fp32, fp16, int8, int4"),
        ("--precision int4 --group-size 20", "multiple of 16"),
        ("--group-size 32", "int4"),
    ],
)
def test_options_that_cannot_work_are_usage_errors(voxport, ir, options, words):
    assert words in voxport("transcribe", SAMPLE, "-m", ir(WHISPER), *options.split(), status=2).stderr


def test_all_else_works_without_openvino(voxport, ir, tmp_path):
    env = {"VOXPORT_OPENVINO": tmp_path / "absent.so"}
    voxport("export", WHISPER, "--to", "openvino", "--no-verify", "-o", tmp_path / "bundle", env=env)
    assert same_graphs(tmp_path / "bundle", ir(WHISPER))
    voxport("transcribe", SAMPLE, "-m", WHISPER, env=env)
    assert "cannot open OpenVINO" in voxport("transcribe", SAMPLE, "-m", ir(WHISPER), env=env, status=1).stderr
