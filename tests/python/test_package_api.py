"""`import voxport`, from the build tree, beside the command line and the oracles."""

import contextlib
import dataclasses
import gzip
import io
import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
import typing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile

import paths
import voxport as vx
from mock_hub import MockHub
from recordings import RATE, pcm, words_of
from serving import serve

pytestmark = pytest.mark.all_cores

SAID = words_of(paths.SAMPLE.with_suffix(".txt").read_text())
SAMPLES = soundfile.read(paths.SAMPLE, dtype="float32")[0]
INT16 = soundfile.read(paths.SAMPLE, dtype="int16")[0]
# With random weights, any change in the samples changes the text.
TINY = paths.FIXTURES / "sensevoice" / "checkpoint"
STEADY = paths.FIXTURES / "speecht5-steady"


@pytest.fixture(scope="module", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VOXPORT_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("PYTHONPATH", str(paths.PYTHON_PACKAGE))
        yield


@pytest.fixture(scope="module")
def whisper():
    with vx.SpeechToText("whisper-tiny", threads=1) as model:
        yield model


@pytest.fixture(scope="module")
def tiny():
    with vx.SpeechToText(TINY, precision="fp32", threads=1) as model:
        yield model


@pytest.fixture(scope="module")
def speaker():
    with vx.TextToSpeech(STEADY / "checkpoint", vocoder=STEADY / "vocoder", precision="fp32", threads=1) as model:
        yield model


@contextlib.contextmanager
def python(code):
    """Starts a script that has `model` loaded."""
    start = f"import os, sys, threading, voxport\nmodel = voxport.SpeechToText({str(TINY)!r}, precision='fp32')\n"
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", start + code], text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def test_a_transcript_is_the_command_lines_in_every_format(voxport, whisper, tmp_path):
    heard, progress = [], []
    transcript = whisper.transcribe(paths.SAMPLE, word_times=True, on_segment=heard.append, on_progress=progress.append)
    assert words_of(transcript.text) == SAID and transcript.language == "en"
    assert tuple(heard) == transcript.segments
    assert [word.text for segment in heard for word in segment.words] == transcript.text.split()
    assert (progress[-1].done, progress[-1].unit) == (progress[-1].total, "seconds")

    formats = ["txt", "json", "srt", "vtt", "tsv"]
    flags = ["-f", ",".join(formats), "--line-width", 20, "-o", f"{tmp_path}/", "--threads", 1]
    voxport(
        "transcribe", paths.SAMPLE, "-m", "whisper-tiny", *flags, env={"VOXPORT_CACHE": os.environ["VOXPORT_CACHE"]}
    )
    for name in formats:
        assert transcript.format(name, line_width=20) == (tmp_path / f"hello.{name}").read_text()

    assert pickle.loads(pickle.dumps(transcript)) == transcript
    with pytest.raises(dataclasses.FrozenInstanceError):
        transcript.text = ""
    assert dataclasses.replace(transcript, text="Edited.").format("txt") == "Edited.\n"


def test_estimated_word_times_say_so_on_every_front(voxport, export, whisper, tmp_path):
    bundle = export("whisper-tiny", "--no-verify")
    with vx.SpeechToText(bundle, threads=1) as model:
        transcript = model.transcribe(paths.SAMPLE, word_times=True)
    measured = whisper.transcribe(paths.SAMPLE, word_times=True)
    for each, estimated in (transcript, True), (measured, False):
        assert {word.estimated for segment in each.segments for word in segment.words} == {estimated}
        assert ('"estimated": true' in each.format("json")) == estimated
    with serve(tmp_path, "-m", bundle) as server:
        options = dict(model="whisper-1", response_format="verbose_json", timestamp_granularities=["word"])
        words = server.openai.audio.transcriptions.create(file=paths.SAMPLE, **options).words
    assert {word.estimated for word in words} == {True}


def test_the_identity_follows_content_and_that_of_the_first_release_is_kept(tmp_path):
    model = shutil.copytree(TINY, tmp_path / "model")
    for file in model.iterdir():
        os.utime(file, (1_700_000_000, 1_700_000_000))
    found = vx.locate(model, precision="fp32")
    assert found.identity == vx.locate(TINY, precision="fp32").identity
    # The time is libstdc++'s, which counts nanoseconds from 2174.
    files = (
        f"{name} {(model / name).stat().st_size} -4737664000000000000" for name in ["configuration.json", "model.pt"]
    )
    assert found.identity_v1 == f"0.1.0 {model} {' '.join(files)} fp32  0"
    (model / "am.mvn").write_text((model / "am.mvn").read_text() + "\n")
    assert vx.locate(model, precision="fp32").identity != found.identity


def test_samples_at_another_rate_are_understood(whisper):
    tripled = np.fft.irfft(np.fft.rfft(SAMPLES), 3 * len(SAMPLES)) * 3
    assert words_of(whisper.transcribe(tripled, sample_rate=3 * RATE, language="English").text) == SAID


ARRAYS = {
    "float32": SAMPLES,
    "float64": SAMPLES.astype(np.float64),
    "int16": INT16,
    "big-endian int16": INT16.astype(">i2"),
    "int32": INT16.astype(np.int32) << 16,
    "strided": np.repeat(SAMPLES, 2)[::2],
    "read-only and unaligned": np.frombuffer(b"\0" + SAMPLES.tobytes(), np.float32, offset=1),
    "frames by channels": np.stack([INT16, INT16], axis=1),
    "channels by frames": np.stack([SAMPLES, SAMPLES]),
    "one channel silent": np.stack([SAMPLES * 0, SAMPLES]),
    "a batch of one": SAMPLES[None],
}


@pytest.mark.parametrize("array", ARRAYS.values(), ids=ARRAYS)
def test_an_array_is_heard_as_its_file(tiny, array):
    before = array.copy()
    assert tiny.transcribe(array, sample_rate=RATE).segments == tiny.transcribe(paths.SAMPLE).segments != ()
    assert np.array_equal(array, before)


def test_eight_bit_samples_are_unsigned(tiny):
    coarse = (INT16 >> 8).astype(np.int16)
    heard = tiny.transcribe((coarse + 128).astype(np.uint8), sample_rate=RATE)
    assert heard.text == tiny.transcribe(coarse << 8, sample_rate=RATE).text != ""


def test_bytes_files_and_odd_names_are_heard_alike(tiny, tmp_path):
    content = paths.SAMPLE.read_bytes()
    odd = tmp_path / os.fsdecode(b"caf\xe9 \xe2\x82\xac.flac")
    odd.write_bytes(content)
    (tmp_path / "a.gz").write_bytes(gzip.compress(content))
    with paths.SAMPLE.open("rb") as file, gzip.open(tmp_path / "a.gz") as zipped:
        given = [odd, content, bytearray(content), io.BytesIO(content), file, zipped]
        results = tiny.transcribe_many([*given, vx.Recording(INT16.tobytes(), raw_rate=RATE)])
    assert {result.text for result in results} == {tiny.transcribe(str(paths.SAMPLE)).text}
    assert results[0].name == str(odd)
    assert vx.list_recordings(tmp_path) == [vx.Recording(str(odd))]


def test_a_recording_takes_a_part_or_a_channel(tiny):
    stereo = np.stack([SAMPLES[::-1], SAMPLES], axis=1)
    second, each, part, cut = tiny.transcribe_many(
        [
            vx.Recording(stereo, channel=2, name="call"),
            vx.Recording(stereo, channel="each"),
            vx.Recording(SAMPLES, offset=0.5, duration=2),
            SAMPLES[RATE // 2 :][: 2 * RATE],
        ],
        sample_rate=RATE,
        vad=False,
    )
    assert (second.name, second.text) == ("call", tiny.transcribe(paths.SAMPLE, vad=False).text)
    assert {segment.channel for segment in each.segments} == {1, 2}
    assert (part.duration, part.text) == (2, cut.text)


@pytest.mark.parametrize(
    ("audio", "options", "kind", "message"),
    [
        (SAMPLES, {}, vx.UsageError, "needs its sample_rate"),
        (SAMPLES, {"sample_rate": 0}, vx.UsageError, "sample_rate"),
        (SAMPLES, {"sample_rate": 16000.5}, TypeError, "sample_rate must be an integer, not float"),
        (SAMPLES, {"sample_rate": 2**40}, vx.UsageError, "sample_rate is out of range"),
        (INT16.astype(np.int64), {"sample_rate": RATE}, TypeError, "not int64"),
        (SAMPLES.astype(np.complex64), {"sample_rate": RATE}, TypeError, "not complex64"),
        (INT16.astype(np.float32), {"sample_rate": RATE}, vx.UsageError, "divide 16-bit values by 32768"),
        (np.zeros((80, 3000)), {"sample_rate": RATE}, vx.UsageError, r"not of shape \(80, 3000\)"),
        (np.zeros((1, 2, 3000)), {"sample_rate": RATE}, vx.UsageError, "not of shape"),
        (None, {}, TypeError, "not NoneType"),
        ([0.0, 0.1], {"sample_rate": RATE}, TypeError, "not list"),
        (io.StringIO(), {}, TypeError, "binary mode"),
        (b"\0\0" * 100, {"sample_rate": RATE}, vx.UsageError, "raw_rate"),
        (b"not audio", {}, vx.InputError, "cannot"),
        ("absent.wav", {}, vx.InputError, "absent.wav"),
        ("a\0.wav", {}, vx.UsageError, "null character"),
        (paths.SAMPLE, {"max_seconds": 1}, vx.InputError, "longer than"),
        (paths.SAMPLE, {"language": "Klingon"}, vx.UsageError, "unknown language"),
        (paths.SAMPLE, {"language": 7}, TypeError, "language must be a str, not int"),
        (paths.SAMPLE, {"translate": True}, vx.UsageError, "translat"),
        (paths.SAMPLE, {"vad": "no"}, TypeError, "vad must be True or False"),
        (paths.SAMPLE, {"beam": 2}, TypeError, "unexpected keyword argument 'beam'"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isprintable() else "",
)
def test_misuse_is_an_exception_that_explains(tiny, audio, options, kind, message):
    with pytest.raises(kind, match=message):
        tiny.transcribe(audio, **options)


def test_empty_and_broken_samples_end_nothing(tiny):
    assert tiny.transcribe(np.zeros(0, np.int16), sample_rate=RATE).text == ""
    assert tiny.transcribe(np.array([np.nan, np.inf] * RATE), sample_rate=RATE).duration == 2


def test_every_typed_keyword_is_known_to_the_extension(tiny, speaker):
    def nones(kind):
        return dict.fromkeys(typing.get_type_hints(kind))

    assert vx.locate(TINY, **nones(vx.LoadOptions)).task == "transcribe"
    assert tiny.transcribe_many([], **nones(vx.TranscribeOptions)) == []
    assert speaker.speak("a", **nones(vx.SpeakOptions) | {"voice_file": STEADY / "speaker.npy"}).duration > 0


def test_a_batch_raises_or_returns_its_errors(tiny, caplog, tmp_path):
    cut = tmp_path / "cut.flac"
    cut.write_bytes(paths.SAMPLE.read_bytes()[:20_000])
    given, seen = [paths.SAMPLE, "absent.wav", cut], []
    results = tiny.transcribe_many(given, return_errors=True, on_result=lambda *both: seen.append(both))
    assert list(map(type, results)) == [vx.Transcript, vx.InputError, vx.Transcript]
    assert seen == list(enumerate(results))
    assert [record.name for record in caplog.records if "cut.flac" in record.message] == ["voxport"]
    assert str(pickle.loads(pickle.dumps(results[1]))) == str(results[1])
    with pytest.raises(vx.InputError, match=r"absent\.wav"):
        tiny.transcribe_many(given)
    with pytest.raises(TypeError, match="takes a list"):
        tiny.transcribe_many(str(paths.SAMPLE))


def test_a_callback_may_raise_call_again_or_close():
    model = vx.SpeechToText(TINY, precision="fp32")
    with pytest.raises(ZeroDivisionError):
        model.transcribe(paths.SAMPLE, on_progress=lambda progress: 1 / 0)
    inner = []
    outer = model.transcribe(paths.SAMPLE, on_segment=lambda segment: inner.append(model.transcribe(paths.SAMPLE)))
    assert inner[0] == outer
    assert model.transcribe(paths.SAMPLE, on_segment=lambda segment: model.close()) == outer
    with pytest.raises(vx.UsageError, match="closed"):
        model.transcribe(paths.SAMPLE)
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(model)


def test_threads_share_a_model(tiny):
    clips = [SAMPLES[index * 1000 :] for index in range(12)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda clip: tiny.transcribe(clip, sample_rate=RATE).text, clips))
    assert together == [tiny.transcribe(clip, sample_rate=RATE).text for clip in clips]
    assert len(set(together)) > 1


def test_a_pipe_is_heard_while_another_thread_feeds_it(tiny):
    """With the GIL held, or the pipe read to its end first, the feeder would wait in vain."""
    heard = threading.Event()
    reading, writing = os.pipe()

    def feed():
        with os.fdopen(writing, "wb") as pipe:
            pipe.write(pcm(SAMPLES) + bytes(4 * RATE))
            pipe.flush()
            return heard.wait(60)

    with os.fdopen(reading, "rb") as pipe, ThreadPoolExecutor() as pool:
        fed = pool.submit(feed)
        tiny.transcribe(vx.Recording(pipe, raw_rate=RATE), on_segment=lambda segment: heard.set())
        assert fed.result()


# Its standard input stays open and silent, so this call never ends by itself.
ENDLESS = "model.transcribe(voxport.Recording(sys.stdin.buffer, raw_rate=16000), on_progress={})"


def test_ctrl_c_stops_a_call_and_the_model_goes_on():
    code = f"""
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(0.3, print, ["waiting"], {{"flush": True}}).start()
try:
    {ENDLESS.format(None)}
except KeyboardInterrupt:
    print(model.transcribe({str(paths.SAMPLE)!r}).duration)
"""
    with python(code) as process:
        assert process.stdout.readline() == "waiting\n"
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
        assert float(process.stdout.read()) == pytest.approx(len(SAMPLES) / RATE)


@pytest.mark.usefixtures("tiny")  # Else the script would note that it makes the tuned build.
def test_python_exits_cleanly_under_a_daemon_threads_call_and_after_a_fork():
    code = f"""
if os.fork() == 0:
    try:
        model.transcribe({str(paths.SAMPLE)!r})
    except voxport.UsageError as error:
        print(error)
    sys.exit()
assert os.wait()[1] == 0
busy = threading.Event()
threading.Thread(target=lambda: {ENDLESS.format("lambda progress: busy.set()")}, daemon=True).start()
busy.wait()
"""
    with python(code) as process:
        assert (process.wait(60), process.stderr.read()) == (0, "")
        assert "after a fork" in process.stdout.read()


def test_an_edited_transcript_keeps_its_tracks_languages_and_warnings():
    segment = vx.Segment(text="Hallo.", start=0, end=1, language="de", track=2)
    warning = vx.TranscriptWarning(message="no words", start=1, end=2.5)
    transcript = vx.Transcript(
        name="a", text="Hallo.", language="de", duration=3, segments=(segment,), warnings=(warning,)
    )
    written = json.loads(transcript.format("json"))
    assert (written["segments"][0]["track"], written["segments"][0]["language"]) == (2, "de")
    assert written["warnings"] == [dataclasses.asdict(warning)]


def test_a_language_that_was_only_given_is_not_in_the_result():
    with vx.SpeechToText(paths.fixture("wav2vec2-group") / "checkpoint", threads=1) as model:
        transcript = model.transcribe(paths.SAMPLE, language="en")
    assert {transcript.language, *(segment.language for segment in transcript.segments)} == {None}


def test_a_chinese_script_is_asked_for_by_an_option_or_a_manifest(voxport, whisper, speech, tmp_path):
    rows = map(json.loads, (speech / "multi.jsonl").read_text().splitlines())
    file = speech / next(row for row in rows if row["lang"] == "zh")["audio_filepath"]
    simplified, traditional = (whisper.transcribe(file, language=tag).text for tag in ("zh-CN", "zh_TW"))
    # GB 2312 has only the simplified forms.
    assert simplified.encode("gb2312", "ignore").decode("gb2312") == simplified
    assert traditional.encode("gb2312", "ignore").decode("gb2312") != traditional
    (tmp_path / "set.csv").write_text(f"path,lang\n{file},zh-Hans\n{file},zh-Hant")
    assert [each.text for each in whisper.transcribe_many(vx.list_recordings(tmp_path / "set.csv"))] == [
        simplified,
        traditional,
    ]
    command = ["transcribe", tmp_path / "set.csv", "-m", "whisper-tiny", "--threads", 1]
    assert voxport(*command).stdout.splitlines() == [simplified, traditional]
    assert voxport(*command, "-l", "zh-TW").stdout.splitlines() == [traditional, traditional]


def test_evaluate_reads_a_manifest(whisper, tmp_path):
    rows = [{"audio_filepath": str(paths.SAMPLE), "text": " ".join([*SAID, "more"])}]
    rows.append({"audio_filepath": "absent.wav", "text": "a", "offset": 1, "duration": 2, "lang": "German"})
    manifest = tmp_path / "test.jsonl"
    manifest.write_text("".join(json.dumps(row) + "\r\n" for row in rows), encoding="utf-16")
    evaluation = whisper.evaluate(manifest)
    assert (evaluation.wer, evaluation.failures) == (pytest.approx(1 / (len(SAID) + 1)), 1)
    assert evaluation.items[0].error is None and "absent.wav" in evaluation.items[1].error
    assert vx.list_recordings(manifest)[1] == vx.Recording(
        str(tmp_path / "absent.wav"), offset=1, duration=2, language="de"
    )


def test_speech_that_was_cut_off_is_reported_in_every_form(speaker, tmp_path, caplog):
    options = {"voice_file": STEADY / "speaker.npy", "threshold": 100, "max_length_ratio": 2}
    results = [
        speaker.speak("Hello.", **options),
        speaker.speak("Hello.", on_audio=len, **options),
        speaker.speak_many(["Hello."], **options)[0],
        speaker.speak_to_file("Hello.", tmp_path / "a.wav", **options),
    ]
    assert [["cut off" in warning for warning in result.warnings] for result in results] == [[True]] * 4
    caplog.clear()
    speaker.speak_to_bytes("Hello.", **options)
    assert "cut off" in caplog.text


def test_a_damaged_recording_is_reported_once(tiny):
    whole = paths.SAMPLE.read_bytes()
    warnings = tiny.transcribe(whole[: len(whole) * 2 // 3]).warnings
    assert ["truncated" in warning.message for warning in warnings] == [True]


def test_speech_is_the_makers_in_every_form(speaker, tmp_path):
    oracle = np.load(STEADY / "expected.npz")
    text, expected = oracle["long.text"].tobytes().decode(), oracle["long.waveform"][0]
    voice = {"voice_file": STEADY / "speaker.npy"}
    pieces = []
    speech = speaker.speak(text, on_audio=pieces.append, **voice)
    assert (speech.sample_rate, speech.samples.dtype, speech.warnings) == (16000, np.float32, ())
    assert np.abs(speech.samples - expected).max() <= 1e-4 * np.abs(expected).max() + 2**-15

    file = speaker.speak_to_file(text, tmp_path / "a.flac", skip_if_done=True, **voice)
    assert not file.skipped and speaker.speak_to_file(text, file.path, skip_if_done=True, **voice).skipped
    for samples in [
        np.concatenate(pieces),
        speaker.speak_many(["a", text], **voice)[1].samples,
        soundfile.read(file.path)[0],
        soundfile.read(io.BytesIO(speaker.speak_to_bytes(text, **voice)))[0],
    ]:
        assert np.array_equal(samples, speech.samples)

    assert speaker.speak("a \u4e2d", **voice).warnings
    with pytest.raises(vx.InputError):
        speaker.speak("", **voice)
    with pytest.raises(vx.UsageError, match="speed"):
        speaker.speak(text, speed=9, **voice)
    with pytest.raises(TypeError, match="text must be a str"):
        speaker.speak(text.encode(), **voice)


def test_a_saved_voice_speaks_as_its_recording(tmp_path):
    with vx.TextToSpeech(paths.FIXTURES / "qwen3-base" / "checkpoint", precision="fp32") as model:
        model.save_voice(tmp_path / "me.json", voice_file=paths.SAMPLE)
        saved, cloned, other = (
            model.speak("Hello.", voice_file=file, seed=seed, max_frames=4).samples
            for file, seed in [(tmp_path / "me.json", 1), (paths.SAMPLE, 1), (paths.SAMPLE, 2)]
        )
    assert np.array_equal(saved, cloned) and not np.array_equal(saved, other)


def as_json(report):
    """With "" for None, as the command line writes an absent name."""
    return json.loads(json.dumps(dataclasses.asdict(report)).replace(": null", ': ""'))


def test_export_inspect_and_verify(voxport, export, tmp_path):
    folder = tmp_path / "bundle"
    bundle = vx.export(TINY, folder, precision=["fp32", "int8"])
    assert [(graph.files[0], graph.verified) for graph in bundle.graphs] == [
        ("model.onnx", True),
        ("model.int8.onnx", True),
    ]
    theirs = export(TINY, "--precision", "fp32,int8")
    assert (folder / "model.int8.onnx").read_bytes() == (theirs / "model.int8.onnx").read_bytes()
    assert as_json(vx.inspect(TINY)) == json.loads(voxport("inspect", TINY, "--json").stdout.replace(": null", ': ""'))
    assert vx.inspect(folder).bundle.format == "onnx"

    verification = vx.verify(folder, precision="fp32", audio=paths.SAMPLE, max_drift=0.01, report=tmp_path / "a.html")
    assert verification and verification.precisions[0].graphs[0].outputs[0].passed
    assert verification.precisions[0].samples[0].word_differences == 0 and (tmp_path / "a.html").exists()
    tokens = folder / "tokens.txt"
    tokens.write_text("".join(tokens.read_text().splitlines(keepends=True)[:-1]))
    verification = vx.verify(folder, precision="fp32")
    assert not verification and verification.faults[0].file == "tokens.txt"

    with pytest.raises(vx.UsageError, match="tflite"):
        vx.export(TINY, tmp_path / "other", to="tflite")
    with pytest.raises(vx.Error, match="no file or folder") as caught:
        vx.SpeechToText(tmp_path / "absent" / "model")
    assert type(caught.value) is vx.Error


def test_the_hubs_cache(tmp_path, monkeypatch):
    hub = MockHub()
    try:
        commit = hub.publish("maker/model", {"config.json": b"{}", "model.safetensors": bytes(1000)})
        hub.set_variables(monkeypatch, tmp_path / "home")
        progress = []
        folder = vx.pull_model("maker/model", cache_dir=tmp_path, on_progress=progress.append)
    finally:
        hub.stop()
    assert (folder / "model.safetensors").read_bytes() == bytes(1000) and progress[-1].unit == "bytes"
    cached = vx.CachedModel(id="maker/model", commit=commit, revisions=("main",), folder=folder, bytes=1002)
    assert vx.cached_models(cache_dir=tmp_path) == [cached]
    assert vx.remove_model("maker/model", cache_dir=tmp_path) >= 1002
    assert vx.cached_models(cache_dir=tmp_path) == []


def test_the_command_is_the_program():
    def command(*arguments):
        return subprocess.run([sys.executable, "-m", "voxport", *arguments], capture_output=True, text=True)

    assert vx.__version__ in command("--version").stdout
    assert command("transcribe", "--no-such-flag").returncode == 2
