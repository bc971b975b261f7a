"""`voxport verify`: sound bundles pass, and each kind of fault fails and is named."""

import functools
import json
import re
import shutil

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnxruntime.quantization import QuantType, quantize_dynamic

from browser import chromium
from paths import FIXTURES, SAMPLE

SENSEVOICE = FIXTURES / "sensevoice" / "checkpoint"
WAV2VEC2 = FIXTURES / "wav2vec2-group" / "checkpoint"
SPEECHT5 = FIXTURES / "speecht5"
ORACLE = FIXTURES / "sensevoice" / "expected.npz"
LAYER = "encoder.encoders.0.self_attn.linear_out"
WEIGHT = f"{LAYER}.weight"
WEIGHT_FILES = {
    "onnx": "model.onnx",
    "openvino": "model.bin",
    "coreml": "speech_model.mlpackage/Data/com.apple.CoreML/weights/weight.bin",
}
for_each_format = pytest.mark.parametrize("format_", WEIGHT_FILES)


@pytest.fixture(scope="module")
def made(voxport, tmp_path_factory):
    """Returns the folder of an export. It is made once: do not change it."""

    @functools.cache
    def make(format_, *options, model=SENSEVOICE):
        folder = tmp_path_factory.mktemp("made")
        window = ["--window", 5] if format_ == "coreml" else []
        voxport("export", model, "--to", format_, *window, "--no-verify", "-o", folder, *options)
        return folder

    return make


@pytest.fixture
def copy_of(made, tmp_path):
    return lambda *arguments, **options: shutil.copytree(made(*arguments, **options), tmp_path / "bundle")


@pytest.fixture
def verify(voxport):
    return lambda *arguments, status=0: json.loads(voxport("verify", *arguments, "--json", status=status).stdout)


def initializer(model, name):
    (tensor,) = (each for each in model.graph.initializer if each.name == name)
    return tensor


def replace_weight(made, folder, format_, change):
    """Finds the matrix among the file's bytes, so it needs no reader of the format."""
    turned = numpy_helper.to_array(initializer(onnx.load(made("onnx") / "model.onnx"), WEIGHT))
    matrix = turned if format_ == "onnx" else turned.T
    file = folder / WEIGHT_FILES[format_]
    assert file.read_bytes().count(matrix.tobytes()) == 1
    file.write_bytes(file.read_bytes().replace(matrix.tobytes(), change(matrix.copy()).astype(np.float32).tobytes()))


def with_nan(matrix):
    matrix[3, 5] = np.nan
    return matrix


def places(result):
    return [fault["place"] for fault in result["faults"]]


@pytest.mark.parametrize(
    ("format_", "precisions"),
    [("onnx", "fp32,fp16,uint8,int8,int4"), ("openvino", "fp32,int4"), ("coreml", "fp32,fp16,int8")],
)
def test_a_sound_bundle_passes_at_every_precision(verify, made, format_, precisions):
    result = verify(made(format_, "--precision", precisions))
    assert result["passed"] and not result["notes"]
    assert [each["precision"] for each in result["precisions"]] == precisions.split(",")
    exact, *_, roughest = result["precisions"]
    assert exact["drift"] == 0 and len(exact["samples"]) == 5
    assert roughest["bytes"] < exact["bytes"]
    logits = [each["graphs"][-1]["outputs"][0] for each in (exact, roughest)]
    assert logits[0]["snr_db"] > 90 > logits[1]["snr_db"]
    assert logits[0]["agreement"] == 1 and logits[0]["decisions"] > 300
    assert all(each["graphs"][-1]["weights_compared"] > 30 for each in result["precisions"])


@pytest.mark.parametrize(
    "arguments",
    [
        [FIXTURES / "haas" / "checkpoint"],
        [FIXTURES / "whisper-en" / "checkpoint", "--audio", SAMPLE],
        [SPEECHT5 / "checkpoint", "--vocoder", SPEECHT5 / "vocoder", "--text", "Good day."],
        [FIXTURES / "qwen3-custom" / "checkpoint", "--text", "Good day."],
    ],
    ids=lambda arguments: arguments[0].parent.name,
)
def test_every_graph_of_a_generating_models_tuned_build_is_compared(verify, arguments):
    (tuned,) = verify(*arguments)["precisions"]
    assert tuned["precision"] == "int8" and len(tuned["graphs"]) > 1 and tuned["samples"]
    assert all(graph["outputs"] for graph in tuned["graphs"])


def test_a_whisper_bundle_of_the_first_release_passes_and_runs(voxport):
    # Release 0.1.0 exported it with `--to onnx --precision int8`. It is never made again.
    bundle, checkpoint = FIXTURES / "bundles" / "format-1-whisper", FIXTURES / "whisper-taught" / "checkpoint"
    assert "Passed" in voxport("verify", bundle, "--against", checkpoint, "--audio", SAMPLE).stdout
    assert voxport("transcribe", SAMPLE, "-m", bundle).stdout == SAMPLE.with_suffix(".txt").read_text()


def test_sentences_that_fp32_speaks_together_pass_where_caches_are_equally_long(verify, made):
    result = verify(made("openvino", model=FIXTURES / "qwen3-custom" / "checkpoint"))
    assert all(graph["outputs"] for graph in result["precisions"][0]["graphs"])


@for_each_format
@pytest.mark.parametrize(
    ("change", "words"),
    [(lambda matrix: matrix * 1.05, "differs from the source"), (with_nan, "NaN"), (np.transpose, "transposed")],
    ids=["changed", "nan", "transposed"],
)
def test_a_damaged_weight_is_named(verify, made, copy_of, format_, change, words):
    folder = copy_of(format_)
    replace_weight(made, folder, format_, change)
    result = verify(folder, "--audio", SAMPLE, status=3)
    assert places(result)[:2] == [WEIGHT, LAYER]
    assert words in result["faults"][0]["problem"]
    assert "first layer that diverges" in result["faults"][1]["problem"]


@for_each_format
def test_a_shifted_token_list_is_named(voxport, copy_of, format_):
    folder = copy_of(format_)
    tokens = [line.rsplit(" ", 1)[0] for line in (folder / "tokens.txt").read_text().splitlines()]
    shifted = tokens[:20] + tokens[21:] + [tokens[20]]
    (folder / "tokens.txt").write_text("".join(f"{token} {index}\n" for index, token in enumerate(shifted)))
    assert re.search(r"tokens.txt: token 20 .*shifted", voxport("verify", folder, "--audio", SAMPLE, status=3).stderr)


def test_a_token_list_may_have_other_line_ends_but_not_what_runtimes_refuse(verify, copy_of):
    folder = copy_of("onnx")
    text = (folder / "tokens.txt").read_text()
    (folder / "tokens.txt").write_bytes(text.replace("\n", "\r\n").encode())
    verify(folder, "--audio", SAMPLE)
    for content, words in (text.encode("utf-16"), "UTF-8"), (text.replace(" 7\n", " 8\n").encode(), "id 7"):
        (folder / "tokens.txt").write_bytes(content)
        assert words in verify(folder, "--audio", SAMPLE, status=3)["faults"][0]["problem"]


@pytest.mark.parametrize("precision", ["int8", "int4"])
def test_one_changed_byte_among_quantized_weights_is_named(verify, copy_of, precision):
    file = copy_of("onnx", "--precision", precision) / f"model.{precision}.onnx"
    model = onnx.load(file)
    tensor = next(each for each in model.graph.initializer if each.name.startswith(WEIGHT) and len(each.dims) > 1)
    tensor.raw_data = bytes([tensor.raw_data[0] ^ 1]) + tensor.raw_data[1:]
    onnx.save(model, file)
    assert places(verify(file, "--audio", SAMPLE, status=3)) == [WEIGHT]


def test_a_changed_operation_is_traced_to_its_layer(verify, copy_of):
    file = copy_of("onnx") / "model.onnx"
    model = onnx.load(file)
    next(node for node in model.graph.node if node.op_type == "Relu" and "encoders.0" in node.name).op_type = "Tanh"
    onnx.save(model, file, save_as_external_data=True, location="weights.data")
    assert places(verify(file, "--audio", SAMPLE, status=3))[0] == "encoder.encoders.0.feed_forward.w_2"


def test_metadata_that_sherpa_onnx_needs_is_named(verify, copy_of):
    file = copy_of("onnx") / "model.onnx"
    model = onnx.load(file)
    entries = {each.key: each.value for each in model.metadata_props if each.key != "lang_ja"}
    onnx.helper.set_model_props(model, entries | {"lfr_window_shift": "5"})
    onnx.save(model, file)
    assert places(verify(file, status=3))[:2] == ["the metadata lang_ja", "the metadata lfr_window_shift"]


@pytest.mark.parametrize("reduce_range", [False, True])
def test_full_range_int8_fails_on_any_cpu(verify, made, tmp_path, reduce_range):
    shutil.copy(made("onnx") / "tokens.txt", tmp_path)
    options = dict(op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=reduce_range)
    quantize_dynamic(made("onnx") / "model.onnx", tmp_path / "model.int8.onnx", weight_type=QuantType.QInt8, **options)
    result = verify(tmp_path, "--against", SENSEVOICE, "--audio", SAMPLE, status=0 if reduce_range else 3)
    if not reduce_range:
        assert WEIGHT in places(result)
        assert "saturate" in result["faults"][0]["problem"]


@pytest.mark.parametrize("name", ["sensevoice", "gigaam-v1"])
def test_the_python_recipes_folder_passes(voxport, verify, name):
    result = verify(FIXTURES / "bundles" / name, "--against", FIXTURES / name / "checkpoint")
    assert [bool(each["graphs"][0]["outputs"]) for each in result["precisions"]] == [True, True]
    assert "--against" in voxport("verify", FIXTURES / "bundles" / name, status=1).stderr


def test_a_fault_in_the_python_recipes_folder_is_traced_to_its_layer(verify, tmp_path):
    folder = shutil.copytree(FIXTURES / "bundles" / "sensevoice", tmp_path / "theirs")
    model = onnx.load(folder / "model.onnx")
    # Its matrices have no names, but its biases do.
    added = next(node for node in model.graph.node if any(name.endswith(f"{LAYER}.bias") for name in node.input))
    tensor = initializer(model, next(node for node in model.graph.node if node.output[0] in added.input).input[1])
    tensor.raw_data = numpy_helper.to_array(tensor).T.tobytes()
    onnx.save(model, folder / "model.onnx")
    assert places(verify(folder / "model.onnx", "--against", SENSEVOICE, status=3))[0] == LAYER


def test_a_truncated_file_fails(voxport, copy_of):
    file = copy_of("onnx") / "model.onnx"
    file.write_bytes(file.read_bytes()[:-5000])
    assert "truncated" in voxport("verify", file.parent, status=3).stderr


def test_a_source_that_has_moved_or_is_another_model(voxport, tmp_path):
    checkpoint = shutil.copytree(WAV2VEC2, tmp_path / "first")
    voxport("export", checkpoint, "--to", "onnx", "--no-verify", "-o", tmp_path / "bundle")
    moved = checkpoint.rename(tmp_path / "second")
    assert re.search("first, is missing.*--against", voxport("verify", tmp_path / "bundle", status=1).stderr)
    assert "Passed" in voxport("verify", tmp_path / "bundle", "--against", moved, "--audio", SAMPLE).stdout
    for other in SENSEVOICE, FIXTURES / "wav2vec2-layer" / "checkpoint":
        assert "another model" in voxport("verify", tmp_path / "bundle", "--against", other, status=1).stderr
    assert "--audio" in voxport("verify", tmp_path / "bundle", "--against", moved, "--text", "Hi", status=2).stderr


def test_the_makers_own_tensors(voxport, verify, made, tmp_path):
    result = verify(made("onnx"), "--expected", ORACLE, "--audio", SAMPLE)
    (logits,) = result["precisions"][0]["graphs"][0]["expected"]
    assert logits["max_difference"] < 1e-4 * logits["largest_value"]
    assert "audio_logits" in result["notes"][0]["problem"]

    arrays = dict(np.load(ORACLE))
    for changed, status, words in [
        (arrays | {"logits": arrays["logits"] * 1.01}, 3, "the output logits differs"),
        (arrays | {"logits": arrays["logits"][:, 1:]}, 1, r"logits has the shape \[2, 22, 87\]"),
        (arrays | {"x": arrays["x"][..., 1:]}, 1, r"x has the shape \[2, 19, 559\]"),
        ({"mystery": arrays["x"]}, 1, "mystery.*takes x, x_length"),
    ]:
        np.savez(tmp_path / "changed.npz", **changed)
        options = ["--expected", tmp_path / "changed.npz", "--audio", SAMPLE]
        assert re.search(words, voxport("verify", made("onnx"), *options, status=status).stderr)


def test_an_export_that_fails_its_check_gets_no_name(voxport, tmp_path):
    checkpoint = shutil.copytree(FIXTURES / "wav2vec2-layer" / "checkpoint", tmp_path / "checkpoint")
    weights = checkpoint / "model.safetensors"
    content = bytearray(weights.read_bytes())
    size = int.from_bytes(content[:8], "little")
    start = 8 + size + json.loads(content[8 : 8 + size])["lm_head.weight"]["data_offsets"][0]
    content[start : start + 4] = b"\xff" * 4
    weights.write_bytes(content)
    command = ["export", weights.parent, "--to", "onnx", "-o", tmp_path / "out"]
    assert "lm_head.weight holds a NaN" in voxport(*command, status=3).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["checkpoint"]
    assert not json.loads(voxport(*command, "--no-verify", "--json").stdout)["graphs"][0]["verified"]


def test_the_report_shows_the_fault_and_keeps_text_as_text(voxport, made, copy_of, tmp_path):
    folder = copy_of("onnx")
    replace_weight(made, folder, "onnx", np.transpose)
    hostile = "<img src=x onerror=alert(1)>"
    (folder / "tokens.txt").write_text("".join(f"a{index}<script>alert(1)</script> {index}\n" for index in range(87)))
    audio = shutil.copy(SAMPLE, tmp_path / f"{hostile}.flac")
    voxport("verify", folder, "--audio", audio, "--report", tmp_path / "report.html", status=3)
    with chromium() as browser:
        page, requests = browser.new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        assert len(requests) == 1 and page.locator("script, img").count() == 0
        assert "failed" in page.inner_text("h1")
        assert hostile in page.inner_text(".transcripts")
        assert "<script>" in "".join(page.locator("mark").all_inner_texts())
        assert page.locator("circle.failed title").first.text_content().startswith(LAYER)
        assert page.locator("circle:not(.failed)").count() > 2


def test_several_recordings_follow_one_flag(verify, made, tmp_path):
    other = shutil.copy(SAMPLE, tmp_path / "other.flac")
    (result,) = verify(made("onnx"), "--audio", SAMPLE, other)["precisions"]
    assert [sample["name"] for sample in result["samples"]] == ["hello.flac", "other.flac"]


def test_a_codec_is_checked_on_the_recordings_that_it_is_given(voxport, verify, made):
    folder = made("onnx", model=FIXTURES / "qwen3-base" / "checkpoint" / "speech_tokenizer")
    (result,) = verify(folder, "--audio", SAMPLE)["precisions"]
    assert len(result["graphs"]) == 4 and all(graph["outputs"] for graph in result["graphs"])
    (sample,) = result["samples"]
    assert sample["name"] == "hello.flac"
    assert sample["seconds"] == sample["fp32_seconds"] > 3
    assert sample["snr_db"] > 60
    assert "takes no" in voxport("verify", folder, "--text", "Hi", status=2).stderr


def test_a_package_keeps_working_under_its_name_of_the_first_release(voxport, verify, made, copy_of):
    folder = copy_of("coreml")
    (folder / "speech_model.mlpackage").rename(folder / "model.mlpackage")
    manifest = json.loads((folder / "voxport.json").read_text().replace("speech_model.", "model."))
    del manifest["checksums"]
    (folder / "voxport.json").write_text(json.dumps({**manifest, "format_version": 1, "producer": "voxport 0.1.0"}))
    assert verify(folder, "--against", SENSEVOICE, "--audio", SAMPLE)["passed"]
    texts = [voxport("transcribe", SAMPLE, "--no-vad", "-m", path).stdout for path in (folder, made("coreml"))]
    assert texts[0] == texts[1] != ""


def test_a_package_names_its_bundle_for_every_command(voxport, verify, made):
    folder = made("coreml")
    assert verify(folder / "speech_model.mlpackage", "--audio", SAMPLE)["passed"]
    texts = [
        voxport("transcribe", SAMPLE, "--no-vad", "-m", path).stdout
        for path in (folder, folder / "speech_model.mlpackage")
    ]
    assert texts[0] == texts[1] != ""
