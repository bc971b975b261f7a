"""Whisper's tuned build takes a window's padding from a store, unless that would change its words."""

import json
import shutil

import numpy as np
import pytest

from paths import FIXTURES, SAMPLE
from recordings import Clips, timed_words, words_of

UNSUITED = "it will compute whole windows"


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


def stores_in(cache):
    return list(cache.glob("tuned-builds/*/padding.bin"))


def scale_weights(file, endings, factor):
    content = bytearray(file.read_bytes())
    size = int.from_bytes(content[:8], "little")
    for name, tensor in json.loads(content[8 : 8 + size]).items():
        if name.endswith(endings):
            start, end = (8 + size + offset for offset in tensor["data_offsets"])
            content[start:end] = (np.frombuffer(content[start:end], np.float32) * factor).tobytes()
    file.write_bytes(content)


def test_a_released_model_gets_a_store_only_in_int8(voxport, cache):
    def transcribe(*options):
        return voxport("transcribe", SAMPLE, "-m", "whisper-tiny", *options, env={"VOXPORT_CACHE": cache})

    exact = transcribe("--precision", "fp32")
    assert not stores_in(cache)
    stored = transcribe()
    assert len(stores_in(cache)) == 1 and UNSUITED not in stored.stderr
    assert stored.stdout == exact.stdout == SAMPLE.with_suffix(".txt").read_text()


def test_the_store_keeps_words_times_and_languages(voxport, speech):
    names = "1089-134686-0003", "1089-134686-0002", "de-fleurs-001", "es-fleurs-002"
    paths = [Clips(speech).path(name) for name in names]

    def transcribe(*options):
        output = voxport("transcribe", *paths, "-m", "whisper-base", "-f", "jsonl", *options).stdout
        return [json.loads(line) for line in output.splitlines()]

    stored, whole = transcribe(), transcribe("--whole-windows")
    assert [each["language"] for each in stored] == [each["language"] for each in whole] == ["en", "en", "de", "es"]
    assert stored != whole, "the confidences differ a little, unless one way stood in for the other"
    for one, other in zip(stored[:2], whole[:2], strict=True):
        pairs = list(zip(timed_words(one), timed_words(other), strict=True))
        assert words_of(one["text"]) == words_of(other["text"])
        assert np.median([abs(first["start"] - second["start"]) for first, second in pairs]) <= 0.04


def test_a_model_whose_padding_follows_the_speech_goes_without(voxport, cache, tmp_path):
    checkpoint = shutil.copytree(FIXTURES / "whisper" / "checkpoint", tmp_path / "checkpoint")
    attention = "encoder.layers.0.self_attn.q_proj.weight", "encoder.layers.0.self_attn.out_proj.weight"
    scale_weights(checkpoint / "model.safetensors", (*attention, "encoder_attn.out_proj.weight"), 100)

    def transcribe(*options):
        return voxport(
            "transcribe", SAMPLE, "-m", checkpoint, "--no-vad", "-f", "json", *options, env={"VOXPORT_CACHE": cache}
        )

    first = transcribe()
    assert UNSUITED in first.stderr and not stores_in(cache)
    assert first.stdout == transcribe("--whole-windows").stdout


def test_verify_compares_the_numbers_that_packed_keys_stand_for(voxport):
    report = json.loads(voxport("verify", FIXTURES / "whisper-taught" / "checkpoint", "--json").stdout)
    encoder = report["precisions"][0]["graphs"][0]
    ratios = [output["snr_db"] for output in encoder["outputs"] if output["name"].startswith(("audio.", "own."))]
    assert len(ratios) == 5 and min(ratios) > 20
