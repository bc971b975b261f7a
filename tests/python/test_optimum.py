"""The optimum layout in voxport, onnxruntime and OpenVINO GenAI, and sherpa-onnx's token times. The clients that need
PyTorch are in parity_optimum.py.
"""

import functools
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import soundfile

import paths
import sherpa
from files import files_of
from mock_hub import MockHub
from models import RANDOM, SENSEVOICE, WHISPER, for_each
from recordings import timed_words, words_of
from test_clients import TOLERANCES

FIXTURES = [model for model in RANDOM if model.layout is not SENSEVOICE]
WHISPERS = [model for model in FIXTURES if model.layout is WHISPER]
# As transformers.js names them.
SUFFIXES = {"fp32": "", "fp16": "_fp16", "int8": "_quantized", "uint8": "_uint8", "int4": "_q4"}
ALL_PRECISIONS = ("--layout", "optimum", "--precision", ",".join(SUFFIXES))
SENTENCE = paths.SAMPLE.with_suffix(".txt").read_text().strip()
# When transformers' whisper-base starts the sample's words. One that follows a pause may start anywhere in that.
WORD_STARTS = [None, None, 1.32, 1.52, 1.64, 1.86, None, 2.76, 2.88, 3.2, 3.46]


def run_client(python, client, folder, clips, *options):
    """`clips` is a .npz file."""
    command = [python, paths.ROOT / "tests" / "reference" / "optimum_clients.py", client, folder, clips, *options]
    result = subprocess.run(list(map(str, command)), capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def check_word_starts(starts, tolerance=0.1):
    assert starts == sorted(starts)
    assert [wanted and start for start, wanted in zip(starts, WORD_STARTS, strict=True)] == pytest.approx(
        WORD_STARTS, abs=tolerance
    )


def transcribe(voxport, model, *options):
    return json.loads(voxport("transcribe", paths.SAMPLE, "--no-vad", "-f", "json", "-m", model, *options).stdout)


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def ir(voxport, tmp_path_factory):
    """Returns the folder of a model's export to OpenVINO. It is made once: do not change it."""
    exports = tmp_path_factory.mktemp("optimum-ir")

    @functools.cache
    def exported(source, *options):
        folder = exports / str(exported.cache_info().misses)
        voxport("export", source, "--to", "openvino", "--layout", "optimum", "-o", folder, *options)
        return folder

    yield exported
    shutil.rmtree(exports)


@pytest.fixture
def export_into(voxport, tmp_path):
    def run(*flags, model=paths.TINY_MODEL, to="onnx", **options):
        return voxport("export", model, "--to", to, "--no-verify", "-o", tmp_path / "out", *flags, **options)

    return run


@for_each(FIXTURES)
def test_the_onnx_files_have_the_names_that_transformers_js_asks_for(export, model):
    folder = export(model.source, *ALL_PRECISIONS)
    graphs = ["encoder_model", "decoder_model_merged"] if model.layout is WHISPER else ["model"]
    wanted = {f"{graph}{suffix}.onnx" for graph in graphs for suffix in SUFFIXES.values()}
    assert files_in(folder / "onnx") == wanted
    for name in wanted:
        onnx.checker.check_model(folder / "onnx" / name, full_check=True)
    assert {"config.json", "preprocessor_config.json", "tokenizer.json", "tokenizer_config.json"} < files_in(folder)
    assert (folder / "generation_config.json").exists() == (model.layout is WHISPER)


@for_each(FIXTURES)
@pytest.mark.parametrize("python", [sys.executable, paths.OLD_PYTHON], ids=["latest", "1.17"])
def test_onnxruntime_gives_the_makers_logits(export, model, python):
    script = Path(__file__).with_name("optimum_graphs.py")
    family = model.layout.run.__name__
    command = [python, script, family, export(model.source, *ALL_PRECISIONS), model.expected_file, *SUFFIXES.values()]
    result = subprocess.run(command, stdout=subprocess.PIPE, check=True)
    assert list(json.loads(result.stdout)) == list(SUFFIXES.values())
    for precision, differences in zip(SUFFIXES, json.loads(result.stdout).values(), strict=True):
        assert max(differences.values()) <= TOLERANCES[precision], f"{precision}: {differences}"


@for_each([model for model in FIXTURES if model.layout is not WHISPER])
def test_wav2vec2s_tokenizer_files_have_the_checkpoints_vocabulary(export, model):
    folder = export(model.source, *ALL_PRECISIONS)
    assert json.loads((folder / "vocab.json").read_text()) == model.read_json("vocab.json")
    assert json.loads((folder / "tokenizer.json").read_text())["model"]["vocab"] == model.read_json("vocab.json")


@for_each(WHISPERS[:1])
def test_whispers_slow_tokenizer_files_are_made_if_the_checkpoint_lacks_them(export_into, model, tmp_path):
    shutil.copytree(model.source, tmp_path / "model", ignore=shutil.ignore_patterns("vocab.json", "merges.txt"))
    export_into("--layout", "optimum", model=tmp_path / "model")
    text_tokens = {token: index for token, index in model.read_json("vocab.json").items() if token != "<|endoftext|>"}
    assert json.loads((tmp_path / "out" / "vocab.json").read_text()) == text_tokens
    assert (tmp_path / "out" / "merges.txt").read_text() == (model.source / "merges.txt").read_text()


@for_each(FIXTURES)
def test_voxport_runs_both_formats(voxport, export, ir, model):
    in_onnx = export(model.source, *ALL_PRECISIONS)
    for folder in (in_onnx, ir(model.source)):
        model.check_text(transcribe(voxport, folder, "--precision", "fp32")["text"], exact=True)
    model.check_text(transcribe(voxport, in_onnx, "--precision", "fp32", "--engine", "openvino")["text"], exact=True)


@for_each(WHISPERS[:1])
def test_voxport_searches_a_beam_in_both_formats(voxport, export, ir, model):
    for folder in (export(model.source, *ALL_PRECISIONS), ir(model.source)):
        result = transcribe(voxport, folder, "--beam-size", 3)
        assert [word["word"] for word in timed_words(result)] == model.text.split()


@for_each([WHISPERS[0], FIXTURES[-1]])
def test_verify_passes_both_formats(voxport, export, ir, model):
    voxport("verify", export(model.source, *ALL_PRECISIONS), "--precision", "int8")
    voxport("verify", ir(model.source))


@for_each(WHISPERS[:1])
def test_verify_names_a_changed_weight_and_a_missing_tokenizer(voxport, export, model, tmp_path):
    folder = shutil.copytree(export(model.source, *ALL_PRECISIONS), tmp_path / "copy")
    decoder = folder / "onnx" / "decoder_model_merged.onnx"
    proto, name = onnx.load(decoder), "model.decoder.layers.1.encoder_attn.v_proj.bias"
    (weight,) = (tensor for tensor in proto.graph.initializer if tensor.name == name)
    weight.raw_data = (onnx.numpy_helper.to_array(weight) + 1).tobytes()
    onnx.save(proto, decoder)
    (folder / "tokenizer.json").unlink()
    report = json.loads(voxport("verify", decoder, "--against", model.source, "--json", status=3).stdout)
    assert len(report["precisions"]) == 1
    faults = {(fault["file"], fault["place"]) for fault in report["faults"]}
    assert {("onnx/decoder_model_merged.onnx", name), ("tokenizer.json", "")} <= faults


def test_an_adapters_files_describe_its_own_language(export_into, tmp_path):
    mms = paths.FIXTURES / "mms" / "checkpoint"
    export_into("--layout", "optimum", "-l", "fra", model=mms)
    vocabulary = json.loads((mms / "vocab.json").read_text())["fra"]
    config = json.loads((tmp_path / "out" / "config.json").read_text())
    assert json.loads((tmp_path / "out" / "vocab.json").read_text()) == vocabulary
    assert (config["vocab_size"], config["pad_token_id"]) == (len(vocabulary), vocabulary["<pad>"])


@for_each(WHISPERS[:1])
def test_a_bundle_runs_from_the_hub(voxport, export, model, tmp_path):
    folder, hub = export(model.source, *ALL_PRECISIONS), MockHub()
    try:
        hub.publish("maker/model", files_of(folder))
        variables = hub.variables(tmp_path)
        model.check_text(voxport("transcribe", paths.SAMPLE, "-m", "maker/model", env=variables).stdout, exact=True)
    finally:
        hub.stop()


def test_a_graph_in_the_subfolder_stands_for_its_bundle_at_its_precision(voxport, export_into, tmp_path):
    export_into("--layout", "optimum", "--precision", "fp32,int8")
    (tmp_path / "out" / "onnx" / "model_quantized.onnx").write_bytes(b"damaged")
    assert transcribe(voxport, tmp_path / "out" / "onnx" / "model.onnx")["text"]
    assert voxport("transcribe", paths.SAMPLE, "--no-vad", "-m", "model.onnx", cwd=tmp_path / "out" / "onnx").stdout
    assert "model_quantized" in voxport("transcribe", paths.SAMPLE, "-m", tmp_path / "out", status=1).stderr


def test_the_subfolder_keeps_other_precisions_and_other_peoples_files(export_into, tmp_path):
    graphs = tmp_path / "out" / "onnx"
    export_into("--layout", "optimum")
    (graphs / "model_q4.onnx").write_text("mine")
    export_into("--layout", "optimum", "--precision", "int8")
    assert files_in(graphs) == {"model.onnx", "model_quantized.onnx", "model_q4.onnx"}
    assert "onnx/model_q4.onnx" in export_into("--layout", "optimum", "--precision", "int4", status=2).stderr
    export_into()
    assert files_in(graphs) == {"model_q4.onnx"} and (graphs / "model_q4.onnx").read_text() == "mine"

    (graphs / "model_q4.onnx").unlink()
    export_into("--layout", "optimum")
    export_into()
    assert not graphs.exists()


def test_nothing_is_read_or_written_behind_a_linked_subfolder(voxport, export_into, tmp_path):
    export_into("--layout", "optimum")
    elsewhere = (tmp_path / "out" / "onnx").rename(tmp_path / "elsewhere")
    (tmp_path / "out" / "onnx").symlink_to(elsewhere)
    assert "behind a link" in voxport("transcribe", paths.SAMPLE, "-m", tmp_path / "out", status=1).stderr
    assert "a link" in export_into("--layout", "optimum", "--precision", "int8", "--overwrite", status=2).stderr
    export_into("--overwrite")
    assert files_in(elsewhere) == {"model.onnx"}


@for_each([WHISPERS[0], FIXTURES[-1]])
@pytest.mark.parametrize("to", ["onnx", "openvino"])
def test_the_python_line_names_files_only_if_the_folder_alone_is_not_enough(export_into, model, to, tmp_path):
    def named_files(precisions):
        printed = export_into("--layout", "optimum", "--precision", precisions, model=model.source, to=to).stdout
        assert re.search(rf'Python +(optimum|openvino_genai)[\w.]+\("{re.escape(str(tmp_path))}/out"', printed)
        return set(re.findall(r'file_name="(.*?)"', printed))

    assert not named_files("int8") and not named_files("fp32,int8")
    int8 = (tmp_path / "out").rglob("*_quantized.onnx" if to == "onnx" else "*.int8.xml")
    assert named_files("int8,int4") == {path.name for path in int8} != set()


@for_each([WHISPERS[0], FIXTURES[-1]])
def test_openvinos_usual_layout_is_still_voxports_own(export_into, model):
    assert json.loads(export_into("--json", model=model.source, to="openvino").stdout)["layout"] == "tuned"
    refusal = export_into("--layout", "other", model=model.source, to="openvino", status=2).stderr
    assert refusal.rstrip().endswith("choose from: tuned, optimum")


@for_each(WHISPERS)
def test_genais_tokenizer_agrees_with_transformers(ir, model):
    import openvino_genai

    tokenizer = openvino_genai.Tokenizer(ir(model.source))
    texts = [model.oracle[f"text_{i}"].tobytes().decode() for i in range(3)]
    wanted = [model.oracle[f"text_{i}_tokens"].tolist() for i in range(3)]
    encoded = tokenizer.encode(texts)
    rows = zip(encoded.input_ids.data, encoded.attention_mask.data, strict=True)
    assert [ids[mask == 1].tolist() for ids, mask in rows] == wanted
    start = model.read_json("config.json")["decoder_start_token_id"]
    for text, tokens in zip(texts, wanted, strict=True):
        assert tokenizer.decode([start, *tokens]) == text
        assert tokenizer.decode([start, *tokens], skip_special_tokens=False) == f"<|startoftranscript|>{text}"


@pytest.mark.parametrize("beams", [1, 3])
def test_genai_gives_whisper_bases_words_and_their_times(ir, beams, tmp_path):
    folder = ir("openai/whisper-base", "--precision", "int8", "--no-verify")
    np.savez(tmp_path / "clips.npz", *[soundfile.read(paths.SAMPLE, dtype="float32")[0]] * 2)
    first, again = run_client(sys.executable, "genai", folder, tmp_path / "clips.npz", "--words", "--beams", beams)
    assert first == again
    assert words_of(first["text"]) == words_of(SENTENCE)
    check_word_starts([start for _, start, _ in first["words"]])


def test_sherpa_onnx_gives_whisper_bases_token_times(export):
    folder = export("openai/whisper-base", "--precision", "int8", "--no-verify")
    files = {name: folder / f"base-{name}.int8.onnx" for name in ["encoder", "decoder"]}
    result = sherpa.recognise("from_whisper", **files, tokens=folder / "base-tokens.txt", enable_token_timestamps=True)
    assert words_of(result["text"]) == words_of(SENTENCE)
    starts = [start for token, start in zip(result["tokens"], result["timestamps"], strict=True) if token[0] == " "]
    check_word_starts(starts)
