"""Beams, hotwords and word times of trained models, in each form that voxport runs."""

import json
import statistics
from pathlib import Path

import pytest

pytestmark = pytest.mark.all_cores

CLIP = "en/61-70970-0000.flac"  # "Young Fitzooth had been commanded to his mother's chamber so soon as he had..."


@pytest.fixture
def timed(voxport, speech):
    def heard(model, *options):
        result = json.loads(
            voxport("transcribe", speech / CLIP, "-m", model, "-l", "en", "-f", "json", *options).stdout
        )
        found = [word for segment in result["segments"] for word in segment["words"]]
        is_onnx = isinstance(model, Path)
        assert {word.get("estimated", False) for word in found} == {is_onnx}
        return [(word["word"].lower().strip(".,"), word["start"]) for word in found]

    return heard


@pytest.mark.parametrize(("form", "seconds"), [("tuned", 0.12), ("openvino", 0.12), ("onnx", 0.25)])
def test_a_hotword_mends_a_name_and_words_keep_their_times(timed, export, form, seconds):
    model = {
        "tuned": lambda: ["whisper-tiny"],
        "openvino": lambda: ["whisper-tiny", "--engine", "openvino", "--precision", "fp32"],
        "onnx": lambda: [export("whisper-tiny", "--no-verify")],
    }[form]()
    if form == "tuned":
        assert "fitzooth" not in dict(timed(*model, "--beam-size", "2"))
    mended = timed(*model, "--hotwords", "Fitzooth,Voxport,Okonkwo")
    letters = timed("wav2vec2-base")
    assert [word for word, _ in mended[:9]] == [word for word, _ in letters[:9]]
    assert mended[1][0] == "fitzooth"
    differences = [abs(ours[1] - theirs[1]) for ours, theirs in zip(mended, letters, strict=False)]
    assert statistics.median(differences) <= seconds
