"""`voxport align` on real speech."""

import json

import pytest

import paths
import voxport as vx
from recordings import timed_words

MODEL = "-m", "whisper-tiny"
SAID = paths.SAMPLE.with_suffix(".txt").read_text().strip()


@pytest.fixture(scope="module")
def heard(voxport):
    return json.loads(voxport("transcribe", paths.SAMPLE, *MODEL, "-f", "json").stdout)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_corrected_text_gets_the_times_of_what_was_heard(voxport, heard, tmp_path, encoding):
    corrected = SAID.replace("short", "brief")
    (tmp_path / "text.txt").write_text(f"{corrected}\r\n\r\nNobody ever said this sentence.\r\n", encoding=encoding)
    run = voxport("align", paths.SAMPLE, tmp_path / "text.txt", *MODEL, "-f", "json")
    result = json.loads(run.stdout)
    assert result["text"] == corrected
    assert [word["start"] for word in timed_words(result)] == [word["start"] for word in timed_words(heard)]
    assert 'was not said: "Nobody ever said this sentence."' in result["warnings"][0]["message"]
    assert "was not said" in run.stderr


def test_subtitles_are_the_default_and_the_text_is_never_replaced(voxport, tmp_path):
    late = tmp_path / "late.srt"
    late.write_text(f"1\n00:10:00,000 --> 00:10:04,000\n{SAID}\n")
    cues = voxport("align", paths.SAMPLE, late, *MODEL).stdout
    assert cues.startswith("1\n00:00:00,")
    assert cues.endswith(f"\n{SAID}\n\n")
    assert voxport("align", paths.SAMPLE, "-", *MODEL, input=late.read_text()).stdout == cues
    assert "is also an input" in voxport("align", paths.SAMPLE, late, *MODEL, "-o", late, status=2).stderr
    assert "the AUDIO first" in voxport("align", late, paths.SAMPLE, status=2).stderr

    def skips():
        return "Skipping" in voxport("align", paths.SAMPLE, late, *MODEL, "-o", f"{tmp_path}/out/").stderr

    assert [skips(), skips()] == [False, True]
    late.write_text(late.read_text().replace("short", "brief"))
    assert not skips()
    assert "brief" in (tmp_path / "out" / "hello.srt").read_text()
    (tmp_path / "take.2").mkdir()
    voxport("align", paths.SAMPLE, late, *MODEL, "-o", tmp_path / "take.2")
    assert (tmp_path / "take.2" / "hello.srt").exists()


def test_a_script_that_the_model_lacks_is_an_error_and_writes_nothing(voxport, tmp_path):
    (tmp_path / "text.txt").write_text("Привет, это короткая проверка.")
    options = "-m", "wav2vec2-base", "-o", tmp_path / "out.srt"
    assert "language and script" in voxport("align", paths.SAMPLE, tmp_path / "text.txt", *options, status=1).stderr
    assert not (tmp_path / "out.srt").exists()


def test_python_aligns_too(voxport, tmp_path, monkeypatch):
    monkeypatch.setenv("VOXPORT_CACHE", str(tmp_path))
    script = f"ANN: {SAID}"
    with vx.SpeechToText("whisper-tiny") as model:
        transcript = model.align(paths.SAMPLE, script)
        with pytest.raises(vx.InputError, match="has no words"):
            model.align(paths.SAMPLE, "...")
    assert [(segment.speaker, segment.text) for segment in transcript.segments] == [("ANN", SAID)]
    assert transcript.format("srt") == voxport("align", paths.SAMPLE, "-", *MODEL, input=script).stdout
