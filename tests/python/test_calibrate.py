"""Quantizing to a budget, and the plans that it leaves."""

import filecmp
import json
import re
import shutil

import onnx
import pytest

from files import read_json
from paths import FIXTURES, SAMPLE

SENSEVOICE = FIXTURES / "sensevoice" / "checkpoint"
WAV2VEC2 = FIXTURES / "wav2vec2-group" / "checkpoint"
SPEECHT5 = [FIXTURES / "speecht5" / "checkpoint", "--vocoder", FIXTURES / "speecht5" / "vocoder"]
FIRST_PLAN = FIXTURES / "plans" / "format-1.json"


def drift_of(voxport, bundle, *options):
    return json.loads(voxport("verify", bundle, "--json", *options).stdout)["precisions"][0]["drift"]


@pytest.mark.parametrize(("format_", "files"), [("onnx", "model.int4.onnx"), ("openvino", "model.bin")])
def test_a_budget_is_met_and_its_plan_gives_the_same_bytes(voxport, tmp_path, format_, files):
    def export(name, *options):
        return voxport("export", SENSEVOICE, "--to", format_, "-o", tmp_path / name, *options)

    (tmp_path / "speech").mkdir()
    shutil.copy(SAMPLE, tmp_path / "speech")
    (tmp_path / "speech" / "notes.txt").write_text("not audio")
    export("plain", "--precision", "int4", "--no-verify")
    assert drift_of(voxport, tmp_path / "plain", "--audio", SAMPLE) > 0.2
    assert "words to calibrate on" in export("first", "--max-drift", "20%", "--calibrate", tmp_path / "speech").stderr

    plan = read_json(tmp_path / "first" / "plan.int4.json")
    assert drift_of(voxport, tmp_path / "first", "--audio", SAMPLE) == pytest.approx(plan["drift"], abs=1e-5)
    assert plan["drift"] <= 0.2
    bits = {"int4": 4, "int8": 8, "fp16": 16}
    by_worth = sorted(plan["layers"], key=lambda layer: layer["cost"] / layer["weights"])
    widths = [bits[layer["precision"]] for layer in by_worth]
    assert widths == sorted(widths) and widths[0] < 16 and widths[-1] > 4
    voxport("verify", tmp_path / "plain", "--audio", SAMPLE, "--max-drift", "20%", status=3)

    export("again", "--plan", tmp_path / "first" / "plan.int4.json")
    for name in files, "plan.int4.json", "voxport.json":
        assert filecmp.cmp(tmp_path / "first" / name, tmp_path / "again" / name, shallow=False)


def test_a_model_that_speaks_is_held_to_the_error_of_its_outputs(voxport, tmp_path):
    (tmp_path / "lines.txt").write_text("Good day.\r\n", encoding="utf-16")
    sizes = []
    for budget in 0.5, 0.05:
        options = ["--max-drift", budget, "--calibrate", tmp_path / "lines.txt", "--no-verify"]
        voxport("export", *SPEECHT5, "--to", "onnx", "-o", tmp_path / "out", *options)
        assert read_json(tmp_path / "out" / "plan.int4.json")["drift"] <= budget
        sizes.append(sum(file.stat().st_size for file in (tmp_path / "out").glob("*.onnx")))
    assert sizes[0] < sizes[1]
    assert drift_of(voxport, tmp_path / "out", "--text", "Good day.") <= 0.05


def test_a_budget_that_cannot_be_met_says_what_was_reached(voxport, tmp_path):
    (tmp_path / "lines.txt").write_text("Hi.")
    options = ["--precision", "int8", "--max-drift", "0.0001%", "--calibrate", tmp_path / "lines.txt"]
    result = voxport("export", *SPEECHT5, "--to", "onnx", "-o", tmp_path / "out", *options, status=1)
    assert re.search(r"cannot be met.* [\d.]+% was reached", result.stderr)
    assert not (tmp_path / "out").exists()


def test_a_plan_of_the_first_format_is_followed(voxport, tmp_path):
    voxport("export", SENSEVOICE, "--to", "onnx", "--plan", FIRST_PLAN, "-o", tmp_path / "out")
    assert read_json(tmp_path / "out" / "plan.int4.json") == read_json(FIRST_PLAN)
    voxport("verify", tmp_path / "out", "--audio", SAMPLE, "--report", tmp_path / "report.html")
    assert "layers above int4" in (tmp_path / "report.html").read_text()
    # Adding a precision keeps the plan of the one that was there.
    voxport("export", SENSEVOICE, "--to", "onnx", "--precision", "int8", "--no-verify", "-o", tmp_path / "out")
    assert (tmp_path / "out" / "plan.int4.json").exists()


def test_a_widened_layer_has_eight_bits_and_is_closer_to_fp32(voxport, tmp_path):
    def export(name, widened):
        plan = read_json(FIRST_PLAN) | {"precision": "int8"}
        plan["layers"] = [{"name": each["name"], "precision": "int8", "widened": widened} for each in plan["layers"]]
        (tmp_path / "plan.json").write_text(json.dumps(plan))
        options = ["--plan", tmp_path / "plan.json", "--json", "-o", tmp_path / name]
        (graph,) = json.loads(voxport("export", SENSEVOICE, "--to", "onnx", *options).stdout)["graphs"]
        return graph["differences"][0]["snr_db"], onnx.load(tmp_path / name / "model.int8.onnx").graph

    (plain, _), (widened, graph) = export("plain", False), export("widened", True)
    # One more bit is 6 dB, and the inputs' rounding goes too.
    assert widened > plain + 6
    assert "MatMulInteger" not in {node.op_type for node in graph.node}
    weights = [onnx.numpy_helper.to_array(each) for each in graph.initializer if each.name.endswith("_quantized")]
    assert weights and all(each.dtype == "int8" and abs(each).max() == 127 for each in weights)


def test_centring_and_smoothing_alone_change_nothing(voxport, tmp_path):
    plan = read_json(FIRST_PLAN)
    assert any(layer.get("smoothing") and layer.get("means") for layer in plan["layers"])
    plan |= {"precision": "fp32", "group_size": None}
    (tmp_path / "plan.json").write_text(json.dumps(plan))
    options = ["--plan", tmp_path / "plan.json", "--json"]
    (graph,) = json.loads(voxport("export", SENSEVOICE, "--to", "onnx", "-o", tmp_path / "out", *options).stdout)[
        "graphs"
    ]
    assert graph["differences"][0]["snr_db"] > 90


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (["--max-drift", "2"], 2, "such as 1%"),
        (["--max-drift", "nan%"], 2, "such as 1%"),
        (["--max-drift", "1%", "--precision", "fp16"], 2, "int4 or int8"),
        (["--calibrate", SAMPLE], 2, "--max-drift"),
        (["--max-drift", "1%", "--calibrate", "absent"], 1, "absent"),
        (["--max-drift", "1%", "--calibrate", FIRST_PLAN.parent], 1, "found no audio"),
        (["--max-drift", "1%", "--plan", FIRST_PLAN], 2, "only one"),
        (["--plan", FIRST_PLAN, "--precision", "int8"], 2, "a plan for int4"),
        (["--plan", FIRST_PLAN], 1, "another model"),
        (["--plan", WAV2VEC2 / "config.json"], 1, "not a plan"),
    ],
)
def test_what_makes_no_sense_is_refused(voxport, tmp_path, options, status, words):
    assert words in voxport("export", WAV2VEC2, "--to", "onnx", "-o", tmp_path, *options, status=status).stderr


def test_a_plan_from_a_later_release_is_refused(voxport, tmp_path):
    (tmp_path / "plan.json").write_text(json.dumps(read_json(FIRST_PLAN) | {"format_version": 2}))
    result = voxport("export", SENSEVOICE, "--to", "onnx", "--plan", tmp_path / "plan.json", "-o", tmp_path, status=1)
    assert "update voxport" in result.stderr
