"""Who said what, through each front: on a tiny pipeline, and on trained weights where they lie beside the checkout."""

import base64
import itertools
import json
import shutil
import signal
import subprocess

import numpy as np
import pytest
import soundfile

import paths
import voxport as vx
from files import files_of
from mock_hub import MockHub
from recordings import RATE, ffmpeg, pcm, save, silence, tiny_reference, words_of
from serving import eventually, serve
from voxport.ray import Transcriber
from voxport.ray._job import _pin_speaker_files

SAMPLES = soundfile.read(paths.SAMPLE)[0]
TINY = "--diarization-model", paths.TINY_SPEAKERS
OPEN_COPY = "pyannote-community/speaker-diarization-community-1"
PINNED = "8a527374977391da736e0daaef26855d949d9685"

pytestmark = pytest.mark.usefixtures("own_cache")


@pytest.fixture(scope="module")
def trained():
    if not paths.SPEAKERS.is_dir():
        pytest.skip(f"there are no trained weights in {paths.SPEAKERS}")
    return paths.SPEAKERS / "community-1"


@pytest.fixture(scope="module")
def readers(speech):
    """The three longest clips of each, the longest last."""
    by_size = sorted((speech / "en").glob("*.flac"), key=lambda path: path.stat().st_size)
    return {
        name: [path for path in by_size if path.name.startswith(f"{name}-")][-3:] for name in ("2961", "908", "5683")
    }


@pytest.fixture(scope="module")
def conversation(readers, tmp_path_factory):
    """Each reader speaks twice, with no gap. Gives the file, and when each turn starts."""
    sounds = [soundfile.read(clips[turn])[0] for turn in (0, 1) for clips in readers.values()]
    path = tmp_path_factory.mktemp("conversation") / "talk.wav"
    save(path, np.concatenate(sounds))
    return path, np.cumsum([0] + [len(sound) / RATE for sound in sounds[:-1]])


def data_url(path):
    return "data:audio/flac;base64," + base64.b64encode(path.read_bytes()).decode()


def runs_of(names):
    return [name for name, _ in itertools.groupby(names)]


@pytest.mark.parametrize("model", ["whisper-tiny", "wav2vec2-base"])
def test_each_word_of_a_conversation_has_its_reader(voxport, trained, conversation, model):
    path, starts = conversation
    options = "--diarize", "--diarization-model", trained, "-f", "json"
    result = json.loads(voxport("transcribe", path, "-m", model, *options).stdout)
    assert result["speakers"] == ["Speaker 1", "Speaker 2", "Speaker 3"]
    right = [
        segment["speaker"] == result["speakers"][(starts.searchsorted((word["start"] + word["end"]) / 2) - 1) % 3]
        for segment in result["segments"]
        for word in segment["words"]
    ]
    assert len(right) > 60
    assert np.mean(right) > 0.97
    assert words_of(result["text"]) == words_of(voxport("transcribe", path, "-m", model).stdout)


def test_known_speakers_are_named_and_strangers_are_not(voxport, trained, conversation, readers, tmp_path):
    known = "--known-speaker", f"Zoë B={readers['908'][2]}", "--known-speaker", f"Absent={paths.SAMPLE}"
    options = "--diarization-model", trained, "-f", "json"
    result = json.loads(voxport("diarize", conversation[0], *known, *options).stdout)
    assert list(result) == ["file", "duration", "warnings", "speakers", "turns"]
    assert runs_of(turn["speaker"] for turn in result["turns"]) == ["Speaker 1", "Zoë B", "Speaker 2"] * 2

    save(tmp_path / "quiet.wav", silence(5))
    assert json.loads(voxport("diarize", tmp_path / "quiet.wav", *options).stdout)["turns"] == []
    error = voxport("diarize", paths.SAMPLE, "--known-speaker", f"Ann={tmp_path}/quiet.wav", *options, status=2).stderr
    assert "cannot learn the voice of Ann" in error
    assert "less than 1 s of speech" in error


def test_meetings_are_no_worse_than_with_pyannote(voxport, trained):
    """pyannote.audio 4.0.7 has 30.8% on these clips and weights, by pyannote.metrics."""
    result = json.loads(voxport("eval", paths.SPEAKERS / "meetings", "--diarization-model", trained, "--json").stdout)
    assert (len(result["items"]), result["failures"]) == (12, 0)
    assert 0.15 < result["der"] < 0.318


def test_openais_client_gets_diarized_json_with_known_speakers(trained, conversation, readers, tmp_path):
    request = dict(
        file=conversation[0],
        model="gpt-4o-transcribe-diarize",
        response_format="diarized_json",
        chunking_strategy="auto",
        known_speaker_names=["A"],
        known_speaker_references=[data_url(readers["908"][2])],
    )
    with serve(tmp_path, "-m", "whisper-tiny", "--diarization-model", trained) as server:
        whole = server.openai.audio.transcriptions.create(**request)
        *events, done = server.openai.audio.transcriptions.create(**request, stream=True)
    assert runs_of(segment.speaker for segment in whole.segments) == ["B", "A", "C"] * 2
    assert [event.model_dump() for event in events] == [segment.model_dump() for segment in whole.segments]
    assert done.text == whole.text == " ".join(segment.text for segment in whole.segments)


def test_the_server_takes_references_only_as_data_and_no_model_from_a_client(tmp_path):
    with serve(tmp_path, "-m", paths.TINY_MODEL, *TINY) as server:

        def post(**fields):
            form = {"response_format": "diarized_json"} | fields
            return server.http.post("/v1/audio/transcriptions", files={"file": paths.SAMPLE.read_bytes()}, data=form)

        answer = post(known_speaker=f"Ann={paths.SAMPLE}", diarization_model="other")
        assert answer.json()["segments"][0]["speaker"] == "A"
        assert "diarization_model" in answer.headers["Voxport-Warning"]
        for references in [[], [str(paths.SAMPLE)], [f"{server.url}/health"], ["data:audio/wav;base64,AAAA"]]:
            answer = post(known_speaker_names=["Ann"], known_speaker_references=references)
            assert (answer.status_code, answer.json()["error"]["param"]) == (400, "known_speaker_references")
        assert post(known_speaker_names=["Ann"], known_speaker_references=["A" * 12_000_001]).status_code == 413


def test_the_server_shows_no_path_when_it_cannot_read_a_reference(tmp_path, monkeypatch):
    reference = base64.b64encode(ffmpeg("-i", paths.SAMPLE, "-c", "copy", "-f", "matroska", "-")).decode()
    form = dict(known_speaker_names=["Ann"], known_speaker_references=[f"data:audio/x-matroska;base64,{reference}"])
    monkeypatch.setenv("VOXPORT_FFMPEG", str(tmp_path / "private" / "ffmpeg"))
    with serve(tmp_path, "-m", paths.TINY_MODEL, *TINY) as server:
        answer = server.http.post("/v1/audio/transcriptions", files={"file": paths.SAMPLE.read_bytes()}, data=form)
    assert answer.status_code == 500 and "private" not in answer.text


def test_python_and_ray_give_what_the_command_line_does(voxport, tmp_path):
    reference = tiny_reference(tmp_path)
    options = dict(known_speaker={"Ann": reference}, diarization_model=paths.TINY_SPEAKERS)
    flags = paths.SAMPLE, "--known-speaker", f"Ann={reference}", *TINY
    assert vx.diarize(paths.SAMPLE, **options).format("rttm") == voxport("diarize", *flags).stdout
    with vx.SpeechToText(paths.TINY_MODEL) as model:
        transcript = model.transcribe(paths.SAMPLE, **options)
    assert "Ann" in {segment.speaker for segment in transcript.segments}
    for name in ["txt", "json", "srt", "vtt", "tsv", "md", "rttm"]:
        assert transcript.format(name) == voxport("transcribe", *flags, "-m", paths.TINY_MODEL, "-f", name).stdout
    (row,) = Transcriber(paths.TINY_MODEL, **options)({"file": [str(paths.SAMPLE)]}).to_pylist()
    assert [segment["speaker"] for segment in row["segments"]] == [segment.speaker for segment in transcript.segments]


def test_a_changed_reference_or_model_outdates_the_results(voxport, tmp_path):
    model = shutil.copytree(paths.TINY_SPEAKERS, tmp_path / "model")
    reference = tiny_reference(tmp_path)
    options = dict(known_speaker=[f"Ann={reference}"], diarization_model=str(model))
    flags = paths.SAMPLE, "--known-speaker", *options["known_speaker"], "--diarization-model", model

    def state():
        turns = voxport("diarize", *flags, "-o", f"{tmp_path}/turns/").stderr
        words = voxport("transcribe", *flags, "-m", paths.TINY_MODEL, "-o", f"{tmp_path}/words/").stderr
        return "Skipping" in turns, "Skipping" in words, _pin_speaker_files(options)

    settings = state()[2]
    assert state() == (True, True, settings)
    config = model / "config.yaml"
    for change in [
        lambda: tiny_reference(tmp_path, seconds=6),
        lambda: config.write_text(config.read_text().replace("0.6", "0.7")),
        *(lambda path=path: path.write_bytes(path.read_bytes() + b"\n") for path in sorted(model.glob("*/*"))),
    ]:
        change()
        *skipped, changed = state()
        assert skipped == [False, False]
        assert changed != settings
        settings = changed
    assert (tmp_path / "turns" / "hello.rttm").read_text().startswith("SPEAKER hello 1 ")


def test_ctrl_c_saves_a_live_recording_with_its_speakers(tmp_path):
    command = [paths.PROGRAM, "transcribe", "-", "--raw-rate", str(RATE), "-m", paths.TINY_MODEL, "--diarize", *TINY]
    with subprocess.Popen([*command, "-o", tmp_path / "talk.txt"], stdin=subprocess.PIPE) as process:
        # It reads only a bounded way ahead of the model, so it has transcribed the start when the pipe has taken this.
        process.stdin.write(pcm(np.tile(np.pad(SAMPLES, (0, RATE)), 120)))
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert eventually(process.poll) == 130
    assert (tmp_path / "talk.partial.txt").read_text().startswith("Speaker 1: ")


def test_eval_finds_the_turns_by_file_by_folder_and_by_manifest(voxport, tmp_path):
    shutil.copy(paths.SAMPLE, tmp_path / "my talk.flac")
    voxport("diarize", tmp_path / "my talk.flac", *TINY, "-o", tmp_path / "true.rttm")
    (tmp_path / "rows.csv").write_text("audio_filepath;RTTM file\nmy talk.flac;true.rttm\n")
    row = dict(audio_filepath="my talk.flac", text="-", rttm_filepath="true.rttm", duration=None)
    (tmp_path / "rows.json").write_text(json.dumps(row))
    for name in ["true.rttm", ".", "rows.csv", "rows.json"]:
        result = json.loads(voxport("eval", tmp_path / name, *TINY, "--json").stdout)
        assert result["der"] == pytest.approx(0, abs=0.01)
        assert result["speech_seconds"] > 1
    (tmp_path / "true.rttm").write_text("SPEAKER other 1 0 1 <NA> <NA> Ann <NA> <NA>\n")
    assert "no recording called other" in voxport("eval", tmp_path / "true.rttm", *TINY, status=1).stderr


def test_eval_knows_a_recording_by_the_name_that_diarize_gave_it(voxport, tmp_path):
    recordings = [shutil.copy(paths.SAMPLE, tmp_path / name) for name in ("two  spaces.flac", "at 9\u202fAM.flac")]
    turns = voxport("diarize", *recordings, *TINY).stdout
    assert {line.split()[1] for line in turns.splitlines()} == {"two_spaces", "at_9_AM"}
    (tmp_path / "true.rttm").write_text(turns)
    assert len(json.loads(voxport("eval", tmp_path / "true.rttm", *TINY, "--json").stdout)["items"]) == 2


def test_the_default_is_downloaded_whole_at_its_commit_and_a_gate_is_explained(voxport, tmp_path):
    source = shutil.copytree(paths.TINY_SPEAKERS, tmp_path / "source")
    files = files_of(source)
    hub = MockHub()
    try:
        hub.commits[OPEN_COPY, PINNED] = hub.commits[OPEN_COPY, hub.publish(OPEN_COPY, files | {"demo.gif": b"GIF"})]
        hub.publish(OPEN_COPY, files | {"config.yaml": b"changed: later"})
        hub.publish("pyannote/speaker-diarization-community-1", files)
        hub.gates["pyannote/speaker-diarization-community-1"] = "hf_made_up"
        variables = hub.variables(tmp_path / "home")
        expected = voxport("diarize", paths.SAMPLE, *TINY).stdout
        assert voxport("diarize", paths.SAMPLE, env=variables).stdout == expected
        assert hub.downloads() == sorted(files)
        hub.forget_requests()
        assert voxport("diarize", paths.SAMPLE, env=variables).stdout == expected
        assert hub.front.requests == []
        assert "pyannet" in voxport("inspect", "community-1:segmentation", env=variables).stdout
        gated = "diarize", paths.SAMPLE, "--diarization-model", "pyannote/speaker-diarization-community-1"
        error = voxport(*gated, env=variables, status=1).stderr
        assert "accept its terms" in error
        assert "HF_TOKEN" in error
        assert voxport(*gated, "--token", "hf_made_up", env=variables).stdout == expected
    finally:
        hub.stop()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "config.yaml").unlink(), "it has no config.yaml"),
        (lambda folder: (folder / "config.yaml").write_text("pipeline: {}"), "is not VBxClustering"),
        (lambda folder: np.savez(folder / "plda" / "plda.npz", mu=np.zeros(3)), "the array mu"),
        (lambda folder: shutil.rmtree(folder / "embedding"), "does not exist"),
        (
            lambda folder: shutil.copy(folder / "embedding/pytorch_model.bin", folder / "segmentation"),
            "cannot find speakers",
        ),
    ],
)
def test_a_damaged_pipeline_is_a_clear_error(voxport, tmp_path, damage, message):
    damage(shutil.copytree(paths.TINY_SPEAKERS, tmp_path / "model"))
    result = voxport("diarize", paths.SAMPLE, "--diarization-model", tmp_path / "model", status=None)
    assert result.returncode in (1, 2)
    assert message in result.stderr
