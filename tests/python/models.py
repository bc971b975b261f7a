"""The models under test, and what each layout promises its usual runtime. A new family adds a few lines here."""

import difflib
import functools
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

import graphs
import paths

PRECISIONS = ["fp32", "fp16", "int8", "uint8"]


@dataclass(frozen=True, eq=False)
class Layout:
    # For each graph, its inputs -> outputs in order. In a shape, ? is a dynamic size and _ any fixed one.
    signatures: dict[str, str]
    vocabulary: str
    run: Callable
    # Takes a Model, and returns metadata that the first graph must have.
    metadata: Callable = lambda model: {}
    other_files: list[str] = field(default_factory=list)
    # sherpa-onnx's constructor, and its argument for each graph.
    sherpa: tuple[str, list[str]] | None = None


@dataclass(frozen=True)
class Model:
    """A fixture with random weights or, given `hub_id`, a trained model that borrows the fixture's inputs."""

    fixture: str
    layout: Layout
    hub_id: str | None = None
    # A fixture that was trained on the sample. It has no close calls, so every precision gives the makers' text.
    taught: bool = False

    def __str__(self):
        return self.hub_id.split("/")[1] if self.hub_id else self.fixture

    @property
    def source(self):
        return self.hub_id or paths.fixture(self.fixture) / "checkpoint"

    @property
    def expected_file(self):
        return paths.fixture(self.fixture) / "expected.npz"

    @functools.cached_property
    def oracle(self):
        return dict(np.load(self.expected_file))

    @property
    def text(self):
        """What it should make of the sample."""
        if self.hub_id:
            return paths.SAMPLE.with_suffix(".txt").read_text()
        return re.sub(r"<\|\w+\|>", "", self.oracle["audio_text"].tobytes().decode())

    def read_json(self, name):
        path = Path(hf_hub_download(self.hub_id, name)) if self.hub_id else self.source / name
        return json.loads(path.read_bytes())

    def check_text(self, text, exact):
        """Trained models must always get the words. Quantizing moves the close calls of random weights."""
        if self.hub_id:
            assert re.findall(r"\w+", text.lower()) == re.findall(r"\w+", self.text.lower())
        elif exact or self.taught:
            assert text.split() == self.text.split()
        else:
            assert difflib.SequenceMatcher(None, text, self.text, autojunk=False).ratio() > 0.7


def sensevoice_metadata(model):
    languages = dict(auto=0, zh=3, en=4, yue=7, ja=11, ko=12, nospeech=13)
    return dict(
        model_type="sense_voice_ctc",
        version=2,
        vocab_size=model.oracle["logits"].shape[2],
        lfr_window_size=7,
        lfr_window_shift=6,
        normalize_samples=0,
        with_itn=14,
        without_itn=15,
        model_author="iic",
        maintainer="voxport",
        comment="iic/SenseVoiceSmall",
        url="https://huggingface.co/FunAudioLLM/SenseVoiceSmall",
        **{f"lang_{code}": index for code, index in languages.items()},
    )


def whisper_metadata(model):
    config, generation = model.read_json("config.json"), model.read_json("generation_config.json")
    ids = model.read_json("vocab.json") | model.read_json("added_tokens.json")
    return dict(
        n_mels=config["num_mel_bins"],
        n_text_layer=config["decoder_layers"],
        n_text_ctx=config["max_target_positions"],
        n_text_state=config["d_model"],
        n_vocab=config["vocab_size"],
        is_multilingual=int(generation["is_multilingual"]),
        sot=ids["<|startoftranscript|>"],
        eot=ids["<|endoftext|>"],
        blank_id=ids["Ġ"],
        translate=ids["<|translate|>"],
        transcribe=ids["<|transcribe|>"],
        no_timestamps=ids["<|notimestamps|>"],
        no_speech=ids.get("<|nospeech|>") or ids["<|nocaptions|>"],
    )


SENSEVOICE = Layout(
    {"model": "x f32[?,?,560] x_length i32[?] language i32[?] text_norm i32[?] -> logits f32[?,?,_]"},
    vocabulary="tokens.txt",
    run=graphs.sensevoice,
    metadata=sensevoice_metadata,
    sherpa=("from_sense_voice", ["model"]),
)
CROSS = "n_layer_cross_k f32[_,?,?,_] n_layer_cross_v f32[_,?,?,_]"
CACHES = "{0}_n_layer_self_k_cache f32[_,?,448,_] {0}_n_layer_self_v_cache f32[_,?,448,_]"
WHISPER = Layout(
    {
        "*-encoder": f"mel f32[?,_,?] -> {CROSS}",
        "*-decoder": f"tokens i64[?,?] {CACHES.format('in')} {CROSS} offset i64[1] "
        f"-> logits f32[?,?,_] {CACHES.format('out')} cross_attention_weights f32[?,_,?,?]",
    },
    vocabulary="*-tokens.txt",
    run=graphs.whisper,
    metadata=whisper_metadata,
    sherpa=("from_whisper", ["encoder", "decoder"]),
)
WAV2VEC2 = Layout(
    {"model": "input_values f32[?,?] input_lengths i64[?] -> logprobs f32[?,?,_] output_lengths i64[?]"},
    vocabulary="vocab.txt",
    run=graphs.wav2vec2,
    other_files=["config.json"],
)

RANDOM = [
    Model("sensevoice", SENSEVOICE),
    Model("whisper-taught", WHISPER, taught=True),
    Model("whisper-en-taught", WHISPER, taught=True),
    Model("wav2vec2-group", WAV2VEC2),
    Model("wav2vec2-layer", WAV2VEC2),
]
TRAINED = [
    Model("whisper", WHISPER, "openai/whisper-tiny"),
    Model("wav2vec2-group", WAV2VEC2, "facebook/wav2vec2-base-960h"),
]
ALL = RANDOM + TRAINED


def for_each(models):
    return pytest.mark.parametrize("model", models, ids=str)
