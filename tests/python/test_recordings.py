"""Trained models on recordings as people really have them, with default options."""

import json
import shutil
import statistics

import numpy as np
import pytest
import soundfile

from paths import SAMPLE
from recordings import (
    MODELS,
    RATE,
    assert_readable,
    chapter_clips,
    cues_of,
    ffmpeg,
    save,
    silence,
    timed_words,
    words_of,
)

# A clip of the chapter that both models get right.
SHORT = 14
# One of which Whisper, left to itself, drops both ends when they are soft.
SOFTENED = 13
CONTAINERS = {
    "8-bit.wav": "-c:a pcm_u8",
    "24-bit.wav": "-c:a pcm_s24le -ar 48000",
    "32-bit.wav": "-c:a pcm_s32le",
    "float.wav": "-c:a pcm_f32le -ar 44100 -ac 2",
    "64-bit float.wav": "-c:a pcm_f64le",
    "64-bit.wav": "-c:a pcm_s64le",
    "rf64.wav": "-rf64 always",
    "lossless.flac": "",
    "layer3.mp3": "",
    "vorbis.ogg": "-c:a libvorbis",
    "voice.opus": "-c:a libopus",
    "browser.webm": "-c:a libopus",
    "memo.m4a": "",
    "video.mp4": "-f lavfi -i color=s=16x16:d=3 -c:v mpeg4",
}
COPIES = {
    "m4a as.wav": "memo.m4a",
    "wav as.mp3": "float.wav",
    "-dash.m4a": "memo.m4a",
    "http:день 語.webm": "browser.webm",
}


@pytest.fixture(scope="module")
def clips(speech):
    return chapter_clips(speech)


@pytest.fixture(scope="module")
def inputs(clips, tmp_path_factory):
    """A folder of recordings, in folders named for what they should give."""
    root = tmp_path_factory.mktemp("recordings")
    same, nothing, other = (root / name for name in ("same", "nothing", "other"))
    for folder in same, nothing, other:
        folder.mkdir()
    voice = clips[SHORT][0]
    plain = save(same / "plain.wav", voice)
    for name, options in CONTAINERS.items():
        ffmpeg("-i", plain, *options.split(), same / name)
    for name, source in COPIES.items():
        shutil.copy(same / source, same / name)
    (same / "unknown size.wav").write_bytes(ffmpeg("-i", plain, "-f", "wav", "-"))
    ffmpeg("-i", plain, "-ar", 8000, "-c:a", "pcm_mulaw", same / "telephone.wav")
    save(same / "quiet.wav", voice * 10 ** (-30 / 20))
    save(same / "clipped.wav", np.clip(4 * voice / np.abs(voice).max(), -1, 1))
    save(same / "one silent channel.wav", np.stack([0 * voice, voice], axis=1))
    save(same / "opposite phase.wav", np.stack([voice, -voice], axis=1))
    save(same / "then silence.wav", np.concatenate([voice, silence(60)]))
    save(same / "not numbers.wav", np.where(np.arange(len(voice)) % 4000 == 0, np.nan, voice), "FLOAT")
    (same / "truncated.wav").write_bytes(
        save(same / "truncated.wav", np.append(voice, silence(2))).read_bytes()[:-40_000]
    )

    noise = np.random.default_rng(0).normal(size=30 * RATE)
    rumble = np.convolve(noise, np.hanning(200), "same")
    save(nothing / "zeros.wav", silence(30))
    save(nothing / "hiss.wav", 0.003 * noise)
    save(nothing / "noise.wav", 0.1 * noise)
    save(nothing / "rumble.wav", 0.5 * rumble / np.abs(rumble).max())
    save(nothing / "only NaN.wav", np.full(RATE, np.nan), "FLOAT")
    for count in 0, 1, 160:
        save(nothing / f"{count} samples.wav", voice[RATE : RATE + count])

    tone = 0.3 * np.sin(2 * np.pi * 440 * np.arange(7 * RATE) / RATE)
    save(other / "gaps.wav", np.concatenate([tone, clips[2][0], silence(10), clips[25][0]]))
    save(other / "four times.wav", np.tile(soundfile.read(SAMPLE, dtype="float32")[0], 4))
    soft = clips[SOFTENED][0].copy()
    soft[np.r_[: 2 * RATE, -2 * RATE : 0]] *= 10 ** (-25 / 20)
    save(other / "soft ends.wav", soft)
    ffmpeg("-f", "lavfi", "-i", "color=s=16x16:d=1", "-c:v", "mpeg4", other / "mute.mp4")
    (other / "text.wav").write_text("Minutes of the meeting\n")
    return root


@pytest.fixture(scope="module")
def runs(voxport, inputs, tmp_path_factory):
    """For each model, its folder of outputs and what it printed: one process for all the inputs."""
    results = {}
    for model in MODELS:
        folder = tmp_path_factory.mktemp(model)
        run = voxport("transcribe", inputs, "-m", model, "-f", "json,srt,vtt", "-o", folder, status=1)
        results[model] = folder, run.stderr
    return results


def results_in(folder):
    return {path.stem: json.loads(path.read_text()) for path in folder.glob("*.json")}


@pytest.mark.parametrize("model", MODELS)
def test_any_container_level_or_channels_give_the_same_words(runs, inputs, clips, model):
    heard = {name: words_of(result["text"]) for name, result in results_in(runs[model][0] / "same").items()}
    assert heard == {path.stem: words_of(clips[SHORT][1]) for path in (inputs / "same").iterdir()}


@pytest.mark.parametrize("model", MODELS)
def test_soft_words_are_kept(runs, clips, model):
    heard, said = words_of(results_in(runs[model][0] / "other")["soft ends"]["text"]), words_of(clips[SOFTENED][1])
    assert heard[:-1] == said[:-1] and heard[-1] in ("knight", "night")


def test_whisper_believes_a_speaker_who_repeats_a_sentence(runs):
    heard = results_in(runs["whisper-base"][0] / "other")["four times"]["text"]
    assert words_of(heard) == 4 * words_of(SAMPLE.with_suffix(".txt").read_text())


@pytest.mark.parametrize("model", MODELS)
def test_no_word_is_invented(runs, inputs, model):
    heard = {name: result["text"] for name, result in results_in(runs[model][0] / "nothing").items()}
    assert heard == {path.stem: "" for path in (inputs / "nothing").iterdir()}


@pytest.mark.parametrize("model", MODELS)
def test_what_is_wrong_with_a_file_is_said(runs, model):
    messages = runs[model][1]
    assert "truncated.wav is truncated" in messages
    assert "not numbers.wav has samples that are not numbers" in messages
    assert "mute.mp4: it has no sound" in messages
    assert "text.wav: it is not audio" in messages
    assert "\n2 of " in messages


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("subtitles", ["gaps.srt", "gaps.vtt"])
def test_words_lie_in_their_cues_and_gaps_stay_empty(runs, clips, model, subtitles):
    folder = runs[model][0] / "other"
    result, cues = results_in(folder)["gaps"], cues_of((folder / subtitles).read_text())
    assert_readable(cues, result)
    first_end = 7 + len(clips[2][0]) / RATE
    spans = [cue[:2] for cue in cues] + [(segment["start"], segment["end"]) for segment in result["segments"]]
    sides = {(start >= 6.9 and end <= first_end + 0.3, start >= first_end + 9.9) for start, end in spans}
    assert sides == {(True, False), (False, True)}
    confidences = [word["confidence"] for word in timed_words(result)]
    assert min(confidences) >= 0 and statistics.median(confidences) > 0.7 and max(confidences) <= 1


def test_the_models_agree_on_when_words_start(runs):
    whisper, wav2vec2 = (timed_words(results_in(runs[model][0] / "other")["gaps"]) for model in MODELS)
    differences = [
        min(abs(word["start"] - start) for start in starts)
        for word in whisper
        if (starts := [other["start"] for other in wav2vec2 if words_of(other["word"]) == words_of(word["word"])])
    ]
    print(f"median difference of {len(differences)} word starts: {1000 * statistics.median(differences):.0f} ms")
    assert len(differences) >= 30
    assert statistics.median(differences) <= 0.12


def test_every_wav_variant_opens(voxport, speech):
    lines = voxport("transcribe", speech / "containers", "-m", "wav2vec2-base").stdout
    assert lines == "\n" * len(list((speech / "containers").glob("*.wav")))


@pytest.mark.parametrize("model", MODELS)
def test_a_call_in_stereo_is_one_timeline(voxport, clips, model, tmp_path):
    turns = [(SHORT, 0), (27, 1), (30, 0)]
    call = np.concatenate([np.outer(clips[index][0], np.eye(2)[channel]) for index, channel in turns])
    lines = voxport("transcribe", save(tmp_path / "call.wav", call), "-m", model, "--channel", "each").stdout
    assert [words_of(line) for line in lines.splitlines()] == [
        words_of(f"{channel + 1} {clips[index][1]}") for index, channel in turns
    ]


def test_workers_and_neighbours_do_not_change_a_text(voxport, clips, tmp_path):
    files = [save(tmp_path / f"{index}.wav", clips[index][0]) for index in (1, 3, 16, 33)]
    arguments = ["transcribe", "-m", "wav2vec2-base", "-f", "jsonl"]
    together = voxport(*arguments, *files, "--workers", 3).stdout
    assert together == "".join(voxport(*arguments, file).stdout for file in files)


def test_hotwords_mend_a_name_however_their_list_was_saved(voxport, clips, tmp_path):
    arguments = ["transcribe", save(tmp_path / "name.wav", clips[10][0]), "-m", "wav2vec2-base"]
    assert "ENNIS" not in voxport(*arguments).stdout
    mended = voxport(*arguments, "--hotwords", "Bertie, Ennis").stdout
    assert "ENNIS" in mended
    for encoding in "utf-8-sig", "utf-16":
        (tmp_path / "names.txt").write_bytes("Ennis \r\n\r\nBertie\r\n".encode(encoding))
        assert voxport(*arguments, "--hotwords", tmp_path / "names.txt").stdout == mended
    assert "Эннис" in voxport(*arguments, "--hotwords", "Эннис", status=2).stderr
