"""The two networks of a diarization pipeline: exported to each format, and run by others' code."""

import json
import shutil
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import openvino
import pytest
import soundfile

import paths
from files import oracle_of
from graphs import relative_difference
from mil import Package, clashes_in_xcode

SAMPLES = soundfile.read(paths.SAMPLE, dtype="float32")[0]
WINDOW = np.tile(SAMPLES, 4)[None, None, :160000]
# As a fraction of the largest value.
BARS = {"fp32": 1e-4, "fp16": 1e-2, "int8": 0.1}
NETWORKS = {"segmentation": "pyannet", "embedding": "wespeaker"}
RUN_SHERPA = paths.ROOT / "bench" / "peers" / "run_sherpa_diarization.py"


@pytest.fixture(scope="module", params=["onnx", "openvino", "coreml"])
def pipeline(request, voxport, tmp_path_factory):
    """Its networks are bundles in every precision, and its name is their format."""
    folder = tmp_path_factory.mktemp("pipeline") / request.param
    shutil.copytree(paths.TINY_SPEAKERS, folder, ignore=shutil.ignore_patterns(*NETWORKS))
    precisions = {"onnx": ",uint8,int4", "openvino": ",int4", "coreml": ""}[request.param]
    for part in NETWORKS:
        options = "--to", request.param, "--precision", "fp32,fp16,int8" + precisions
        voxport("export", paths.TINY_SPEAKERS / part, "-o", folder / part, *options)
    return folder


def run_graph(pipeline, part, graph, precision, *inputs):
    stem = pipeline / part / (graph if precision == "fp32" else f"{graph}.{precision}")
    if pipeline.name == "onnx":
        onnx.checker.check_model(f"{stem}.onnx", full_check=True)
        session = onnxruntime.InferenceSession(stem.with_name(f"{stem.name}.onnx").read_bytes())
        return session.run(None, {port.name: x for port, x in zip(session.get_inputs(), inputs, strict=True)})
    if pipeline.name == "openvino":
        exact = {"INFERENCE_PRECISION_HINT": "f32"}
        return openvino.Core().compile_model(f"{stem}.xml", "CPU", exact)(inputs).to_tuple()
    name = stem.name.replace("model", "speech_model")
    package = Package(stem.with_name(f"{name}.mlpackage"))
    assert clashes_in_xcode(name, package) == set()
    shapes = map(package.input_shape, range(len(inputs)))
    padded = [
        np.pad(x, [(0, to) for to in np.subtract(shape, x.shape)]) for x, shape in zip(inputs, shapes, strict=True)
    ]
    return package(*padded)


@pytest.mark.parametrize("precision", BARS)
def test_each_runtime_gives_pyannotes_results(pipeline, precision):
    (scores,) = run_graph(pipeline, "segmentation", "model", precision, WINDOW)
    assert relative_difference(scores[0], oracle_of("pyannet")["scores"][0]) <= BARS[precision]
    expected = oracle_of("wespeaker")
    *_, frames = run_graph(pipeline, "embedding", "model", precision, expected["features"][None])
    # In a fixed window the last frames see padding.
    assert relative_difference(frames[0, :40], expected["frames"][:40]) <= BARS[precision]
    (voices,) = run_graph(
        pipeline, "embedding", "pooling", precision, expected["frames"][None], expected["weights"][None]
    )
    assert relative_difference(voices[0, :3], expected["embeddings"]) <= BARS[precision]


def test_fewer_bits_make_smaller_weights_and_verify_passes(voxport, pipeline):
    for part in NETWORKS:
        report = json.loads(voxport("verify", pipeline / part, "--json").stdout)
        sizes = {each["precision"]: each["bytes"] for each in report["precisions"]}
        assert sizes["fp32"] > sizes["fp16"]
        assert part == "segmentation" or sizes["fp16"] > sizes["int8"]


def test_a_pipeline_of_bundles_finds_the_turns_of_its_checkpoints(voxport, pipeline):
    def turns(model):
        return voxport("diarize", paths.SAMPLE, "--diarization-model", model, "--precision", "fp32").stdout

    assert turns(pipeline) == turns(paths.TINY_SPEAKERS) != ""


@pytest.mark.parametrize("name", ["model.onnx", "model.int8.onnx"])
def test_sherpa_onnx_diarizes_with_the_exports(export, name):
    files = [export(paths.TINY_SPEAKERS / part, "--precision", "fp32,int8") / name for part in NETWORKS]
    command = [sys.executable, RUN_SHERPA, *files, paths.SAMPLE, "--threads", "1"]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["rttm"][0].startswith("SPEAKER hello 1 ")


def test_a_whole_pipeline_is_no_checkpoint(voxport, tmp_path):
    error = voxport("export", paths.TINY_SPEAKERS, "--to", "onnx", "-o", tmp_path, status=1).stderr
    assert "name one of the models in its folders: embedding, segmentation" in error
