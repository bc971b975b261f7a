"""Whisper's exports for faster-whisper and whisper.cpp, in those runtimes."""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from faster_whisper import WhisperModel
from faster_whisper.feature_extractor import FeatureExtractor
from gguf import GGMLQuantizationType
from huggingface_hub import hf_hub_download
from pywhispercpp.model import Model
from tokenizers import Tokenizer

import paths
from recordings import assert_says, chapter_clips, words_of
from whisper_tables import Ggml

SAID = words_of(paths.SAMPLE.with_suffix(".txt").read_text())
TAUGHT = paths.fixture("whisper-taught") / "checkpoint"
# SHA-256 of the model.bin that ct2-transformers-converter 4.9.4 makes of whisper-base.
CONVERTERS_FILES = {
    "fp32": "4e43ced2d3d4a4c65ae511b0ac6a0870b6e75fcb953a695257b25a99a1a6a2b3",
    "fp16": "905e5bf8336bcc625ba4e33498d675a4b935504118c594d868c36e91a60c1a57",
    "int8": "ad4935f6cd6a222d62b525074d0cd9991ebd76adae5263b2fc26ef8c2f82535f",
}


@pytest.fixture(scope="module")
def sample():
    samples, rate = soundfile.read(paths.SAMPLE, dtype="float32")
    assert rate == 16000
    return samples


@pytest.fixture(scope="module")
def ggml(voxport, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ggml")
    voxport("export", "whisper-base", "--to", "ggml", "--precision", "fp32,fp16,int8,int5,int4", "-o", folder)
    yield folder
    shutil.rmtree(folder)


def to_ctranslate2(voxport, model, folder, precision="int8"):
    return voxport("export", model, "--to", "ctranslate2", "--precision", precision, "-o", folder)


def in_whisper_cpp(file, samples, **options):
    model = Model(str(file), n_threads=1, print_progress=False, redirect_whispercpp_logs_to=None)
    return model.transcribe(samples, language="en", **options)


def assert_timed(words, seconds):
    """`words` are texts with their starts and ends. The sample's speech lasts from its start nearly to its end."""
    assert words_of(" ".join(text for text, _, _ in words)) == SAID
    times = [time for _, start, end in words for time in (start, end)]
    assert times == sorted(times) and times[0] < 0.5 and seconds - 1 < times[-1] <= seconds + 0.1
    assert len(set(times)) >= len(words)


@pytest.mark.parametrize("precision", CONVERTERS_FILES)
def test_ctranslate2_weights_are_its_own_converters_byte_for_byte(voxport, tmp_path, precision):
    to_ctranslate2(voxport, "whisper-base", tmp_path, precision)
    assert hashlib.sha256((tmp_path / "model.bin").read_bytes()).hexdigest() == CONVERTERS_FILES[precision]
    stated = json.loads(Path(hf_hub_download("openai/whisper-base", "generation_config.json")).read_text())
    assert json.loads((tmp_path / "config.json").read_text()) == {
        "alignment_heads": stated["alignment_heads"],
        "lang_ids": sorted(stated["lang_to_id"].values()),
        "suppress_ids": stated["suppress_tokens"],
        "suppress_ids_begin": stated["begin_suppress_tokens"],
    }
    tokenizer = Tokenizer.from_file(hf_hub_download("openai/whisper-base", "tokenizer.json"))
    assert json.loads((tmp_path / "vocabulary.json").read_text()) == list(map(tokenizer.id_to_token, range(51865)))
    (tmp_path / "model.bin").unlink()


def test_faster_whisper_gives_the_words_and_their_times(voxport, tmp_path, sample):
    printed = to_ctranslate2(voxport, "whisper-base", tmp_path).stdout
    assert f'faster_whisper.WhisperModel("{tmp_path}")' in printed
    segments, info = WhisperModel(str(tmp_path), cpu_threads=1).transcribe(sample, word_timestamps=True)
    assert info.language == "en"
    assert_timed([(word.word, word.start, word.end) for each in segments for word in each.words], info.duration)


@pytest.mark.parametrize("name", ["", "-q8_0", "-q5_0", "-q4_0"])
def test_whisper_cpp_gives_the_words_and_their_times(ggml, sample, name):
    words = in_whisper_cpp(ggml / f"ggml-base{name}.bin", sample, token_timestamps=True, max_len=1, split_on_word=True)
    assert_timed([(word.text, word.t0 / 100, word.t1 / 100) for word in words if word.text], len(sample) / 16000)


def test_ggml_is_fp16_by_default_since_whisper_cpp_may_abort_on_fp32(voxport, tmp_path):
    assert "abort" not in voxport("export", "whisper-tiny", "--to", "ggml", "-o", tmp_path).stderr
    assert Ggml(tmp_path / "ggml-tiny.bin").tensors["encoder.conv1.weight"].type == GGMLQuantizationType.F16
    assert "abort" in voxport("export", "whisper-tiny", "--to", "ggml", "--precision", "fp32", "-o", tmp_path).stderr
    assert words_of(voxport("transcribe", paths.SAMPLE, "-m", tmp_path).stdout) == SAID
    shutil.rmtree(tmp_path)


def test_both_runtimes_transcribe_a_reader(voxport, ggml, speech, tmp_path):
    clips = chapter_clips(speech)[:3]
    samples, said = np.concatenate([samples for samples, _ in clips]), " ".join(text for _, text in clips)
    to_ctranslate2(voxport, "whisper-base", tmp_path)
    segments, _ = WhisperModel(str(tmp_path), cpu_threads=1).transcribe(samples, language="en", beam_size=1)
    assert_says(" ".join(segment.text for segment in segments), said)
    assert_says(" ".join(segment.text for segment in in_whisper_cpp(ggml / "ggml-base-q8_0.bin", samples)), said)


@pytest.mark.parametrize(("name", "file_type"), [("q8_0", 2007), ("q5_0", 2008), ("q4_0", 2002)])
def test_ggml_blocks_are_those_of_its_own_quantizer(ggml, name, file_type):
    wanted, found = Ggml(ggml / "ggml-base-f32.bin"), Ggml(ggml / f"ggml-base-{name}.bin")
    wanted.quantize(GGMLQuantizationType[name.upper()], file_type)
    assert found.start == wanted.start
    assert len(wanted.matrices()) == 1 + 6 * 6 + 6 * 10
    assert [name for name, tensor in wanted.matrices().items() if found.tensors[name] != tensor] == []


def test_ggml_has_the_makers_mel_filters(ggml):
    wanted = FeatureExtractor.get_mel_filters(16000, 400, 80)
    np.testing.assert_allclose(Ggml(ggml / "ggml-base.bin").filters, wanted, atol=1e-7)


def test_a_tokenizer_is_made_for_a_checkpoint_that_has_only_a_list_of_tokens(voxport, ggml, tmp_path):
    to_ctranslate2(voxport, ggml / "ggml-base-q8_0.bin", tmp_path)
    files = tmp_path / "tokenizer.json", Path(hf_hub_download("openai/whisper-base", "tokenizer.json"))
    ours, theirs = (json.loads(file.read_text())["model"] for file in files)
    assert ours["vocab"] == theirs["vocab"] and ours["merges"] == theirs["merges"]
    ours, theirs = (Tokenizer.from_file(str(file)) for file in files)
    text = "<|de|> Grüße, 世界! It's 12:30 ♪<|1.20|>"
    assert ours.encode(text).ids == theirs.encode(text).ids
    assert ours.decode(ours.encode(text).ids) == theirs.decode(theirs.encode(text).ids)


def test_one_command_gives_whisper_cpp_both_of_its_files(voxport, tmp_path, sample):
    voxport("export", "whisper-tiny", "--to", "coreml", "--precision", "fp16", "-o", tmp_path)
    assert (tmp_path / "encoder.mlpackage" / "Manifest.json").is_file()
    assert words_of(" ".join(each.text for each in in_whisper_cpp(tmp_path / "ggml-tiny.bin", sample))) == SAID
    assert words_of(voxport("transcribe", paths.SAMPLE, "-m", tmp_path / "ggml-tiny.bin").stdout) == SAID


def test_a_fine_tunes_language_is_kept_and_its_owner_is_told_to_name_it(voxport, tmp_path):
    source = shutil.copytree(TAUGHT, tmp_path / "faster-f16")  # As a converted file might be named.
    generation = json.loads((source / "generation_config.json").read_text()) | {"language": "german"}
    (source / "generation_config.json").write_text(json.dumps(generation))
    assert (
        "the language 'de', which faster-whisper must be told"
        in to_ctranslate2(voxport, source, tmp_path / "out").stderr
    )
    result = json.loads(voxport("transcribe", paths.SAMPLE, "-m", tmp_path / "out", "-f", "json").stdout)
    assert result["language"] == "de"


def test_an_output_layer_of_its_own_goes_to_ctranslate2_and_not_to_ggml(voxport, tmp_path):
    adapter = paths.FIXTURES / "adapters" / "output", "--base", paths.FIXTURES / "whisper" / "checkpoint"
    refusal = voxport("export", *adapter, "--to", "ggml", "-o", tmp_path / "ggml", status=1).stderr
    assert "its output layer is not its table of tokens" in refusal and not (tmp_path / "ggml").exists()
    voxport("export", *adapter, "--to", "ctranslate2", "-o", tmp_path / "out")
    assert "Passed" in voxport("verify", tmp_path / "out").stdout


def test_verify_runs_a_table_and_finds_one_changed_weight(voxport, tmp_path):
    to_ctranslate2(voxport, TAUGHT, tmp_path)
    (variant,) = json.loads(voxport("verify", tmp_path, "--json").stdout)["precisions"]
    assert {graph["file"] for graph in variant["graphs"]} == {"model.bin"}
    assert variant["samples"][0]["text"] == variant["samples"][0]["fp32_text"] != ""

    content = bytearray((tmp_path / "model.bin").read_bytes())
    content[content.index(b"encoder/layer_1/ffn/linear_0/weight\0") + 100] ^= 4
    (tmp_path / "model.bin").write_bytes(content)
    (fault,) = json.loads(voxport("verify", tmp_path, "--json", status=3).stdout)["faults"]
    assert (fault["file"], fault["place"]) == ("model.bin", "encoder/layer_1/ffn/linear_0/weight")

    (tmp_path / "model.bin").write_bytes(content[:-1000])
    assert "truncated" in voxport("verify", tmp_path, status=3).stdout


def test_verify_takes_one_file_of_several(voxport, ggml):
    report = json.loads(voxport("verify", ggml / "ggml-base-q5_0.bin", "--audio", paths.SAMPLE, "--json").stdout)
    (variant,) = report["precisions"]
    assert variant["precision"] == "int5" and words_of(variant["samples"][0]["text"]) == SAID


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--to ctranslate2 --precision int4", "CTranslate2 has no int4; choose from fp32, fp16, int8"),
        ("--to ctranslate2 --precision fp16,int8", "one precision in a folder"),
        ("--to ggml --precision uint8", "ggml has no uint8"),
        ("--to ggml --max-drift 1%", "one precision for all layers"),
        ("--to onnx --precision int5", "ONNX has no int5"),
    ],
)
def test_what_a_format_lacks_is_a_usage_error(voxport, tmp_path, options, message):
    assert message in voxport("export", TAUGHT, *options.split(), "-o", tmp_path / "out", status=2).stderr


def test_other_families_have_no_table(voxport, tmp_path):
    run = voxport("export", paths.TINY_MODEL, "--to", "ggml", "-o", tmp_path / "out", status=2)
    assert "wav2vec2 cannot be written as ggml" in run.stderr
