"""Trained models on recordings of people."""

import json
import math

import pytest


@pytest.mark.parametrize("model", ["whisper-base", "wav2vec2-base"])
def test_int8_costs_at_most_a_word_in_a_hundred(voxport, speech, tmp_path, model):
    rows = [json.loads(line) for line in (speech / "en.jsonl").read_text().splitlines()]
    chapter = [row for row in rows if "1089-134686" in row["audio_filepath"]][:6]
    manifest = tmp_path / "clips.jsonl"
    manifest.write_text(
        "\n".join(json.dumps(row | {"audio_filepath": str(speech / row["audio_filepath"])}) for row in chapter)
    )
    fp32, int8 = (
        json.loads(voxport("eval", manifest, "-m", model, "--precision", precision, "--json").stdout)["wer"]
        for precision in ("fp32", "int8")
    )
    words = sum(len(row["text"].split()) for row in chapter)
    assert fp32 < 0.1
    assert round((int8 - fp32) * words) <= math.ceil(words / 100)


def test_an_accent_does_not_cost_whisper_the_sentence(voxport, export, speech):
    # Arabic and English are so close here that quantizing tips the detection.
    bundle = export("whisper-base", "--precision", "int8")
    result = json.loads(voxport("transcribe", speech / "en/2033-164914-0002.flac", "-m", bundle, "-f", "json").stdout)
    assert result["language"] == "en"
    assert "who repeated poetry" in result["text"]


def test_both_engines_give_one_text_for_rows_that_end_at_different_steps(voxport, speech):
    clips = [speech / f"en/1089-134686-{number:04}.flac" for number in (3, 0, 1, 4)]
    texts = [
        voxport("transcribe", *clips, "-m", "whisper-tiny", "--precision", "fp32", "--engine", engine).stdout
        for engine in ("onnxruntime", "openvino")
    ]
    assert len(texts[0].splitlines()) == len(clips)
    assert texts[0] == texts[1]


# Words that jieba and Janome find in what is said. Each takes Whisper several tokens.
@pytest.mark.parametrize(
    ("file", "language", "expected"),
    [
        ("zh-aishell-BAC009S0724W0121.wav", "zh-Hans", {"中介", "协会"}),
        ("ja-leopard.wav", "ja", {"実在", "判断", "知識", "成立"}),
    ],
)
def test_word_times_are_those_of_real_words_in_scripts_without_spaces(voxport, speech, file, language, expected):
    # Two of them are close calls with words that sound alike, even in fp32.
    options = "-l", language, "--hotwords", ",".join(sorted(expected)), "-f", "json"
    run = voxport("transcribe", speech / "multi" / file, "-m", "whisper-base", *options)
    (segment,) = json.loads(run.stdout)["segments"]
    words = segment["words"]
    assert expected <= {word["word"] for word in words}
    assert "".join(word["word"] for word in words) == segment["text"].replace(" ", "")
    times = [time for word in words for time in (word["start"], word["end"])]
    assert times == sorted(times)
