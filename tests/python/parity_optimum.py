"""The optimum layout in its real clients, beside what optimum-cli exports from the same released weights. Only ./dev
parity runs this: the clients and the converters need PyTorch.
"""

import functools
import json
import shutil
import subprocess

import numpy as np
import pytest
import soundfile
from huggingface_hub import hf_hub_download

import graphs
import paths
from optimum_graphs import decode, open_graph
from recordings import edits, words_of
from test_optimum import SENTENCE, check_word_starts, run_client

WHISPER = "openai/whisper-base"
WAV2VEC2 = "facebook/wav2vec2-base-960h"
# The format that each client reads, and the environment that has it and its converter.
CLIENTS = {"optimum": ("onnx", "optimum"), "optimum-intel": ("openvino", "speecht5"), "genai": ("openvino", "speecht5")}
PAIRS = [(WHISPER, client) for client in CLIENTS] + [(WAV2VEC2, "optimum"), (WAV2VEC2, "optimum-intel")]


def program(environment, name):
    return paths.ROOT / ".venvs" / environment / "bin" / name


def recognise(client, folder, clips, *options):
    return run_client(program(CLIENTS[client][1], "python"), client, folder, clips, *options)


@pytest.fixture(scope="module")
def exported(voxport, tmp_path_factory):
    """Returns the folder of our export, or of theirs, for a client. It is made once."""
    exports = tmp_path_factory.mktemp("optimum")

    @functools.cache
    def in_format(model, to, environment, precision, theirs):
        folder = exports / str(in_format.cache_info().misses)
        if theirs:
            options = ["--weight-format", precision] if to == "openvino" else []
            command = [program(environment, "optimum-cli"), "export", to, "-m", model, *options, folder]
            subprocess.run(command, check=True, capture_output=True)
        else:
            voxport("export", model, "--to", to, "--layout", "optimum", "--precision", precision, "-o", folder)
        return folder

    yield lambda model, client, precision="fp32", theirs=False: in_format(model, *CLIENTS[client], precision, theirs)
    shutil.rmtree(exports)


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    path = tmp_path_factory.mktemp("sample") / "clips.npz"
    np.savez(path, *[soundfile.read(paths.SAMPLE, dtype="float32")[0]] * 2)
    return path


@pytest.fixture(scope="module")
def readings(speech, tmp_path_factory):
    """Every third English clip that fits Whisper's window: a file of their samples, and their texts."""
    rows = [json.loads(line) for line in (speech / "en.jsonl").read_text().splitlines()]
    rows = [row for row in rows if row["duration"] < 30][::3]
    path = tmp_path_factory.mktemp("readings") / "clips.npz"
    np.savez(path, *(soundfile.read(speech / row["audio_filepath"], dtype="float32")[0] for row in rows))
    return path, [row["text"] for row in rows]


def word_error_rate(results, texts):
    errors = sum(edits(words_of(result["text"]), words_of(text)) for result, text in zip(results, texts, strict=True))
    return 100 * errors / sum(len(words_of(text)) for text in texts)


def timed_pairs(ours, theirs):
    """The starts and ends of the words [words, 2] on each side, in the clips that have the same words on both."""
    same = [(a["words"], b["words"]) for a, b in zip(ours, theirs, strict=True) if a["text"] == b["text"]]
    assert len(same) >= 0.9 * len(ours)
    return (np.array([word[1:] for clip in side for word in clip]) for side in zip(*same, strict=True))


@pytest.mark.parametrize(("model", "client"), PAIRS)
def test_the_error_rate_and_the_word_times_are_those_of_their_own_files(exported, readings, model, client):
    clips, texts = readings
    # optimum and optimum-intel have no word times for Whisper, whoever wrote the files.
    options = ["--words"] if model == WAV2VEC2 or client == "genai" else []
    ours, theirs = (recognise(client, exported(model, client, theirs=side), clips, *options) for side in (False, True))
    our_rate, their_rate = word_error_rate(ours, texts), word_error_rate(theirs, texts)
    print(f"{sum(len(words_of(text)) for text in texts)} words: WER {our_rate:.2f}, and {their_rate:.2f} with theirs")
    assert their_rate < 10 and abs(our_rate - their_rate) <= 0.5
    if options:
        our_times, their_times = timed_pairs(ours, theirs)
        share = np.mean(np.abs(our_times - their_times) < 0.03)
        print(f"{share:.1%} of {our_times.size} starts and ends are within a frame")
        assert our_times.size > 1000 and share >= 0.99


@pytest.mark.parametrize(("model", "client"), PAIRS)
@pytest.mark.parametrize("precision", ["int8", "int4"])
def test_quantized_files_load_unnamed_and_take_batches_and_beams(exported, sample, model, client, precision):
    results = recognise(client, exported(model, client, precision), sample, "--batch", 2, "--beams", 2)
    assert [words_of(result["text"]) for result in results] == [words_of(SENTENCE)] * 2


def test_the_stored_word_starts_are_those_of_transformers(sample):
    result, _ = run_client(program("optimum", "python"), "transformers", WHISPER, sample, "--words")
    check_word_starts([start for _, start, _ in result["words"]], tolerance=0.021)


def test_the_attention_that_gives_word_times_is_that_of_transformers(export, exported, sample):
    tokens = np.int64([run_client(program("optimum", "python"), "attention", WHISPER, sample)[0]["tokens"]])
    mel, wanted = np.load(sample.with_name("attention.npz")).values()
    folder = exported(WHISPER, "optimum")
    (encoded,) = open_graph(folder, "encoder_model").run(None, {"input_features": mel})
    parts = np.split(tokens, range(4, tokens.shape[1]), axis=1)
    _, weights = decode(open_graph(folder, "decoder_model_merged"), encoded, parts, first_past=0)

    def in_sherpas_layout(open_sherpa_graph, _):
        cross = open_sherpa_graph("*-encoder")(mel)
        cache = np.zeros([len(wanted), 1, 448, encoded.shape[2]], np.float32)
        return open_sherpa_graph("*-decoder")(tokens, cache, cache, *cross, np.int64([0]))[3]

    heads = json.loads((folder / "generation_config.json").read_text())["alignment_heads"]
    chosen = np.stack([wanted[layer, :, head] for layer, head in sorted(heads)], axis=1)
    for ours, theirs in [(weights, wanted), (graphs.run(in_sherpas_layout, export(WHISPER), "fp32", None), chosen)]:
        print(f"{graphs.relative_difference(ours, theirs):.1e} of the largest weight")
        assert graphs.relative_difference(ours, theirs) <= 1e-3


def test_genai_splits_real_texts_as_transformers_does(exported, clips):
    import openvino_genai
    import tokenizers

    texts = [row["text"] for row in clips.rows.values() if row["text"]]
    texts += [f" {text.capitalize()}, isn't it?  1,024\n" for text in texts]
    ours = openvino_genai.Tokenizer(exported(WHISPER, "genai"))
    theirs = tokenizers.Tokenizer.from_file(hf_hub_download(WHISPER, "tokenizer.json"))
    for text in texts:
        wanted = theirs.encode(text, add_special_tokens=False).ids
        assert ours.encode(text).input_ids.data[0].tolist() == wanted
        assert ours.decode(wanted) == text
