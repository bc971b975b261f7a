"""A whole chapter in one file against its clips one by one. `./dev parity` runs it, and -rP shows the figures."""

import difflib
import json

import numpy as np
import pytest

from recordings import MODELS, RATE, assert_readable, chapter_clips, cues_of, save, silence, words_of

SHIFTS = [0, 3.3, 7.71, 15]


def without_pauses(samples):
    """Drops every stretch of 0.1 s or more that is 30 dB under the loud parts."""
    frames = samples[: len(samples) // 160 * 160].reshape(-1, 160)
    level = np.sqrt((frames**2).mean(axis=1))
    quiet = level < np.percentile(level, 95) * 10 ** (-30 / 20)
    in_pause = np.convolve(np.convolve(quiet, np.ones(10), "valid") == 10, np.ones(10)) > 0
    return frames[~in_pause].ravel()


def evaluate(voxport, model, folder, name, recordings):
    manifest = folder / f"{name}.jsonl"
    rows = [
        dict(audio_filepath=str(save(folder / f"{name}{index}.wav", samples)), text=text)
        for index, (samples, text) in enumerate(recordings)
    ]
    manifest.write_text("\n".join(map(json.dumps, rows)))
    return json.loads(voxport("eval", manifest, "-m", model, "--json").stdout)


def lost_or_added(reference, hypothesis):
    """The places where words are missing or extra, not merely misheard, by their position in the reference."""
    expected, heard = words_of(reference), words_of(hypothesis)
    steps = difflib.SequenceMatcher(None, expected, heard, autojunk=False).get_opcodes()
    return {
        start: (expected[start:end], heard[first:last])
        for kind, start, end, first, last in steps
        if kind in ("insert", "delete") or abs((end - start) - (last - first)) > 2
    }


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("pauses", "margin"), [("kept", 0.01), ("cut", 0.015)])
def test_a_chapter_is_heard_as_well_as_its_clips(voxport, speech, model, pauses, margin, tmp_path):
    clips = [
        (samples if pauses == "kept" else without_pauses(samples), text) for samples, text in chapter_clips(speech)
    ]
    whole, text = np.concatenate([samples for samples, _ in clips]), " ".join(text for _, text in clips)
    apart = evaluate(voxport, model, tmp_path, "clip", clips)
    print(f"{model}, pauses {pauses} ({len(whole) / RATE:.0f} s): clips {100 * apart['wer']:.2f}%")
    print("   ", lost_or_added(text, " ".join(item["hypothesis"] for item in apart["items"])))
    rates, runs = [], []
    for shift in SHIFTS:
        joined = evaluate(voxport, model, tmp_path, "whole", [(np.concatenate([silence(shift), whole]), text)])
        slips = lost_or_added(text, joined["items"][0]["hypothesis"])
        print(f"  after {shift} s of silence: {100 * joined['wer']:.2f}%", slips)
        if pauses == "kept" and "whisper" in model:  # A window that is filled to its edge loses this last word.
            assert "poor of heart" in " ".join(words_of(joined["items"][0]["hypothesis"]))
        rates.append(joined["wer"])
        runs += [abs(len(expected) - len(heard)) for expected, heard in slips.values()]
    assert max(rates) <= apart["wer"] + margin
    # This catches a phrase that is lost or doubled. Single words, which a model also drops in a clip, are printed.
    assert max(runs, default=0) <= 2


@pytest.mark.parametrize("model", MODELS)
def test_a_chapter_gives_readable_subtitles(voxport, speech, model, tmp_path):
    whole = save(tmp_path / "chapter.wav", np.concatenate([samples for samples, _ in chapter_clips(speech)]))
    voxport("transcribe", whole, "-m", model, "-f", "json,srt", "-o", tmp_path)
    assert_readable(
        cues_of((tmp_path / "chapter.srt").read_text()), json.loads((tmp_path / "chapter.json").read_text())
    )
