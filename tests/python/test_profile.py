"""--profile, and --device cuda on a machine that cannot have it."""

import os
import re

import pytest

import paths
from paths import SAMPLE

TRANSCRIBE = ["transcribe", SAMPLE, "-m", paths.TINY_MODEL]
ROW = re.compile(r"^(.+?) +(\d+\.\d+) +(\d+\.\d)% *(\d*)$", re.MULTILINE)


def rows_of(report):
    return {name: (float(share), calls) for name, _, share, calls in ROW.findall(report)}


def test_a_profile_names_stages_and_operations_and_changes_no_result(voxport, tmp_path, monkeypatch):
    plain = voxport(*TRANSCRIBE)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    profiled = voxport(*TRANSCRIBE, "--profile", cwd=tmp_path)
    assert profiled.stdout == plain.stdout
    assert rows_of(plain.stderr) == {}
    rows = rows_of(profiled.stderr)
    assert rows["from start to end"] == (100, "")
    assert rows["model.int8"][1] == "1"
    assert "loading graphs" in rows
    assert any(name.startswith("  ") and int(calls) > 0 for name, (_, calls) in rows.items())
    assert list(tmp_path.iterdir()) == []


def test_a_voice_is_profiled_by_operation_too(voxport, tmp_path):
    model = paths.FIXTURES / "qwen3-custom" / "checkpoint"
    rows = rows_of(voxport("speak", "Good day.", "-m", model, "-o", tmp_path / "a.wav", "--profile").stderr)
    assert any(name.startswith("  ") for name in rows)


def test_openvino_is_profiled_by_stage(voxport):
    rows = rows_of(voxport(*TRANSCRIBE, "--profile", "--engine", "openvino").stderr)
    assert [calls for name, (_, calls) in rows.items() if "model" in name] == ["1"]


@pytest.mark.skipif("VOXPORT_ONNXRUNTIME" in os.environ, reason="this ONNX Runtime may be a GPU build")
@pytest.mark.parametrize("device", ["cuda", "CUDA:1"])
def test_cuda_asks_for_a_gpu_build(voxport, device):
    assert "onnxruntime-gpu" in voxport(*TRANSCRIBE, "--device", device, status=1).stderr


@pytest.mark.parametrize("device", ["cuda:", "cuda:-1", "cuda0"])
def test_a_mistyped_cuda_device(voxport, device):
    assert "cuda:N" in voxport(*TRANSCRIBE, "--device", device, status=2).stderr
