"""`serve`, through the official openai package: every route and format, with trained models where words matter."""

import base64
import io
import json
import re
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openai
import pytest
import soundfile
from openai.types import AudioModel
from openai.types.audio import SpeechModel, speech_create_params

import paths
from piper_voices import needs_espeak, runs_in, write_voice
from recordings import ffmpeg, words_of
from serving import SAMPLE_TEXT, VOICE, eventually, gated_ffmpeg, letters_voice, serve, tiny_model

SECONDS = soundfile.info(paths.SAMPLE).duration
# The package says so of its translations.
pytestmark = [pytest.mark.all_cores, pytest.mark.filterwarnings("ignore:deprecated")]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serve")
    models = ["whisper-tiny", tiny_model(folder, "wav2vec2-group"), VOICE, letters_voice(folder)]
    with serve(folder, *(word for model in models for word in ["-m", model]), key="sk-secret") as running:
        yield running


def transcribe(server, file=paths.SAMPLE, model="whisper-1", **options):
    return server.openai.audio.transcriptions.create(file=file, model=model, **options)


def speak(server, text, model="letters", voice="alloy", response_format="pcm", **options):
    return server.openai.audio.speech.create(
        input=text, model=model, voice=voice, response_format=response_format, **options
    )


def test_models_are_listed_and_openais_names_mean_the_first_of_their_kind(server):
    models = {model.id: model for model in server.openai.models.list()}
    assert list(models) == ["whisper-tiny", "wav2vec2-group", VOICE, "letters"]
    assert (models["whisper-tiny"].translates, models["wav2vec2-group"].translates) == (True, False)
    assert models["letters"].voices == ["Ada", "Bo"]
    for names, meant in [(AudioModel, "whisper-tiny"), (SpeechModel, VOICE)]:
        for name in [*names.__args__, meant]:
            assert server.openai.models.retrieve(name).id == meant
    with pytest.raises(openai.NotFoundError):
        server.openai.models.retrieve("whisper-base")


@pytest.mark.parametrize("route", ["transcriptions", "translations"])
@pytest.mark.parametrize("name", ["json", "text", "srt", "vtt", "verbose_json"])
def test_each_format(server, route, name):
    result = getattr(server.openai.audio, route).create(file=paths.SAMPLE, model="whisper-1", response_format=name)
    text = result if isinstance(result, str) else result.text
    if name in ["srt", "vtt"]:
        assert text.startswith("WEBVTT\n" if name == "vtt" else "1\n00:00:0")
        cues = ffmpeg("-f", name.replace("vtt", "webvtt"), "-i", "-", "-f", "ass", "-", content=text.encode()).decode()
        text = " ".join(re.findall(r"^Dialogue: .*,,(.*)", cues, re.MULTILINE)).replace("\\N", " ")
    assert words_of(text) == words_of(SAMPLE_TEXT)
    if name == "verbose_json":
        assert (result.language, result.duration) == ("english", pytest.approx(SECONDS, abs=0.001))
        for segment in result.segments:
            assert 0 <= segment.start < segment.end <= SECONDS + 0.001
            assert segment.tokens and -1 < segment.avg_logprob < 0 and segment.no_speech_prob < 0.5


def test_another_language_is_detected_or_given_and_translated(server, speech):
    rows = map(json.loads, (speech / "multi.jsonl").read_text().splitlines())
    file = speech / next(row for row in rows if row["lang"] == "de")["audio_filepath"]
    heard = transcribe(server, file, response_format="verbose_json")
    assert heard.language == "german"
    assert transcribe(server, file, language="de").text == heard.text
    english = server.openai.audio.translations.create(file=file, model="whisper-1").text
    assert {"the", "a", "of", "and", "is", "to"} & set(words_of(english)) and english != heard.text


def test_word_times_are_asked_for_with_or_without_brackets(server):
    words = transcribe(server, response_format="verbose_json", timestamp_granularities=["word", "segment"]).words
    assert words_of(" ".join(word.word for word in words)) == words_of(SAMPLE_TEXT)
    times = [time for word in words for time in (word.start, word.end)]
    assert times == sorted(times) and 0.6 * SECONDS < times[-1] <= SECONDS + 0.001
    plain = transcribe(server, response_format="verbose_json", extra_body={"timestamp_granularities": "word"})
    assert plain.words == words
    assert transcribe(server, response_format="verbose_json", timestamp_granularities=["segment"]).words is None


def test_hints_reach_a_model_that_can_use_them_and_are_reported_by_one_that_cannot(server):
    plain, prompted, warm = (
        transcribe(server, response_format="verbose_json", **hint).segments[0]
        for hint in [{}, {"prompt": "About the weather."}, {"temperature": 0.2}]
    )
    assert prompted.avg_logprob != plain.avg_logprob and (plain.temperature, warm.temperature) == (0, 0.2)
    raw = server.openai.audio.transcriptions.with_raw_response.create(
        file=paths.SAMPLE, model="wav2vec2-group", prompt="Names.", temperature=0.5
    )
    assert raw.parse().text == transcribe(server, model="wav2vec2-group").text
    assert sorted(re.findall("prompt|temperature", raw.headers["Voxport-Warning"])) == ["prompt", "temperature"]


def messages_of(result):
    return " ".join(warning["message"] for warning in result.warnings)


def test_a_model_answers_to_its_hub_id(server):
    assert server.openai.models.retrieve("openai/whisper-tiny").id == "whisper-tiny"
    assert words_of(transcribe(server, model="OpenAI/Whisper-Tiny").text) == words_of(SAMPLE_TEXT)


def test_segments_join_to_the_text_and_have_their_language(server):
    samples, rate = soundfile.read(paths.SAMPLE)
    soundfile.write(file := io.BytesIO(), np.tile(np.pad(samples, (0, 3 * rate)), 2), rate, format="wav")
    result = transcribe(server, file.getvalue(), response_format="verbose_json", timestamp_granularities=["word"])
    assert len(result.segments) > 1 and "".join(segment.text for segment in result.segments) == " " + result.text
    assert {segment.language for segment in result.segments} == {"en"}
    plain, done = transcribe(server), list(transcribe(server, stream=True))[-1]
    for each in plain, done:
        assert ([language.code for language in each.languages], each.warnings) == (["en"], [])


def test_a_model_without_whispers_figures_invents_none_and_echoes_no_language(server):
    options = dict(model="wav2vec2-group", response_format="verbose_json", language="en")
    result = transcribe(server, timestamp_granularities=["word"], **options)
    (segment,) = result.segments
    assert segment.avg_logprob == pytest.approx(np.log([word.confidence for word in result.words]).mean(), abs=0.01)
    assert segment.avg_logprob < 0 and segment.unmeasured == ["compression_ratio", "no_speech_prob"]
    assert transcribe(server, **options).segments == [segment]
    assert (result.language, result.languages) == ("", []) and not hasattr(segment, "language")


def test_possible_languages(server):
    assert [each.code for each in transcribe(server, languages=["de"]).languages] == ["de"]
    among = transcribe(server, languages=["de", "en"])
    assert words_of(among.text) == words_of(SAMPLE_TEXT) and among.warnings == []
    assert "heard 'en'" in messages_of(transcribe(server, languages=["de", "fr"]))


def test_a_keyword_that_cannot_be_spelled_does_not_drop_the_others(server):
    def heard(**options):
        return transcribe(server, model="wav2vec2-group", **options)

    favoured = heard(keywords=["blue", "a tea"])
    assert favoured.text != heard().text and favoured.warnings == []
    for result in heard(keywords=["blue", "жук", "a tea"]), heard(extra_body={"hotwords": "blue, жук, a tea"}):
        assert result.text == favoured.text and messages_of(result).endswith("ignored: жук.")


def test_only_the_fields_that_are_ignored_get_a_warning(server):
    def warned(**options):
        return messages_of(transcribe(server, model="wav2vec2-group", **options))

    assert warned(chunking_strategy="auto") == warned(chunking_strategy={"type": "server_vad"}) == ""
    tuned = {"type": "server_vad", "threshold": 0.4}
    message = warned(chunking_strategy=tuned, include=["logprobs"], extra_body={"beam": 5})
    assert message.endswith("ignored: include=logprobs, beam, chunking_strategy[threshold].")


def test_a_client_that_waits_long_is_kept_from_timing_out(tmp_path, monkeypatch):
    gate = gated_ffmpeg(tmp_path, monkeypatch)
    file = ffmpeg("-i", paths.SAMPLE, "-c", "copy", "-f", "matroska", "-")
    with serve(tmp_path, "-m", tiny_model(tmp_path, "wav2vec2-group"), "--keep-alive", 1) as server:

        def late(**options):
            """The work can go on only once the answer has begun."""
            gate.unlink(missing_ok=True)
            create = server.openai.audio.transcriptions.with_streaming_response.create
            with create(file=file, model="whisper-1", **options) as response:
                gate.touch()
                return list(response.parse()) if options.get("stream") else response.parse()

        assert late() == transcribe(server)
        assert late(stream=True) == list(transcribe(server, stream=True))
        for name in ["text", "srt", "vtt"]:
            assert late(response_format=name).split() == transcribe(server, response_format=name).split()
        assert late(response_format="vtt").startswith("WEBVTT\n\n")


def test_a_failure_shows_its_path_only_in_the_log(tmp_path):
    with serve(tmp_path, "-m", tiny_model(tmp_path, "wav2vec2-group")) as server:
        (tmp_path / "tmp").rmdir()
        with pytest.raises(openai.InternalServerError) as caught:
            transcribe(server)
        assert "/" not in caught.value.body["message"]
        eventually(lambda: str(tmp_path / "tmp") in server.log)


def test_a_stream_adds_up_to_the_same_text(server):
    samples, rate = soundfile.read(paths.SAMPLE)
    soundfile.write(file := io.BytesIO(), np.tile(np.pad(samples, (0, rate)), 20), rate, format="wav")
    *deltas, done = transcribe(server, file.getvalue(), model="wav2vec2-group", stream=True)
    assert len(deltas) > 1 and {event.type for event in deltas} == {"transcript.text.delta"}
    assert done.type == "transcript.text.done"
    assert "".join(event.delta for event in deltas) == done.text
    assert done.text == transcribe(server, file.getvalue(), model="wav2vec2-group").text


def test_silence_is_an_empty_text(server):
    soundfile.write(file := io.BytesIO(), np.zeros(16000), 16000, format="wav")
    assert transcribe(server, file.getvalue()).text == ""
    assert [event.text for event in transcribe(server, file.getvalue(), stream=True)] == [""]


def test_a_webm_without_a_length_is_read_whole_whatever_it_is_called(server):
    webm = ffmpeg("-i", paths.SAMPLE, "-c:a", "libopus", "-live", 1, "-f", "webm", "-")
    assert words_of(transcribe(server, ("../ä b.mp3", webm, "text/plain")).text) == words_of(SAMPLE_TEXT)
    # Long enough to be measured on the way.
    webm = ffmpeg("-stream_loop", 29, "-i", paths.SAMPLE, "-c:a", "pcm_s16le", "-live", 1, "-f", "matroska", "-")
    wav = ffmpeg("-i", "-", "-f", "wav", "-", content=webm)
    results = [transcribe(server, each, "wav2vec2-group", response_format="verbose_json") for each in (webm, wav)]
    assert results[0] == results[1] and results[0].duration == pytest.approx(30 * SECONDS, abs=0.01)


def test_concurrent_clients_get_what_they_get_alone(server):
    samples, rate = soundfile.read(paths.SAMPLE)
    files = [io.BytesIO() for _ in range(16)]
    for index, file in enumerate(files):
        soundfile.write(file, samples[index * 1000 :], rate, format="wav")

    def text(file):
        return transcribe(server, file.getvalue(), model="wav2vec2-group").text

    alone = list(map(text, files))
    assert len(set(alone)) > 8
    with ThreadPoolExecutor(len(files)) as pool:
        assert list(pool.map(text, files)) == alone


@needs_espeak
@pytest.mark.parametrize("name", ["mp3", "opus", "aac", "flac", "wav", "pcm"])
def test_speech_in_each_format_is_understood(server, name):
    text = "Thank you very much. This is a short test."
    options = {} if name == "mp3" else {"response_format": name}
    create = server.openai.audio.speech.with_streaming_response.create
    with create(model="tts-1", voice="nova", input=text, instructions="Cheerful.", **options) as response:
        content = b"".join(response.iter_bytes())
    assert response.headers["Content-Type"] == "audio/" + {"mp3": "mpeg", "opus": "ogg"}.get(name, name)
    assert response.headers["Transfer-Encoding"] == "chunked" and "instructions" in response.headers["Voxport-Warning"]
    # Named, so that ffmpeg fails on any other format.
    reader = {"pcm": "-f s16le -ar 24000", "opus": "-f ogg -c:a opus"}.get(name, f"-f {name}")
    wav = ffmpeg(*reader.split(), "-i", "-", "-f", "wav", "-", content=content)
    assert soundfile.info(io.BytesIO(wav)).samplerate == (48000 if name == "opus" else 24000)
    assert words_of(transcribe(server, wav).text) == words_of(text)


def test_the_text_voice_and_speed_reach_the_model(server):
    first, second = runs_in(speak(server, "one. two.", voice="bo", speed=2).content)
    assert (first.phonemes, second.phonemes, first.speaker, first.scales[1]) == ("one.", "two.", 1, 60)
    assert runs_in(speak(server, "one.", voice={"id": "Bo"}).content)[0].speaker == 1
    for voice in speech_create_params.Voice.__args__[1].__args__:
        assert runs_in(speak(server, "one.", voice=voice).content)[0].speaker == 0


def test_speech_as_events(server):
    text = "one ж.\n\ntwo."
    *lines, last = speak(server, text, stream_format="sse").text.removesuffix("\n\n").split("\n\n")
    *deltas, done = [json.loads(line.removeprefix("data: ")) for line in lines]
    assert (len(deltas), done["type"], last) == (2, "speech.audio.done", "data: [DONE]")
    assert b"".join(base64.b64decode(event["audio"]) for event in deltas) == speak(server, text).content
    assert "U+0436" in done["warnings"][0]


@pytest.mark.parametrize(("phonemes", "served"), [("text", ["whisper-small", VOICE]), ("espeak", ["whisper-small"])])
def test_the_default_voice_is_left_out_if_it_cannot_run(tmp_path, monkeypatch, phonemes, served):
    # Paths come before short names.
    (tmp_path / "whisper-small").symlink_to(paths.TINY_MODEL)
    (tmp_path / VOICE).mkdir(parents=True)
    write_voice(tmp_path / VOICE / "voice.onnx", phoneme_type=phonemes)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("VOXPORT_ESPEAK", "absent")
    with serve(tmp_path) as server:
        assert [model.id for model in server.openai.models.list()] == [name.split("/")[-1] for name in served]
        assert ("needs the espeak-ng program" in server.log) == (VOICE not in served)


def test_a_voice_file_is_named_at_the_start(voxport, tmp_path):
    folder = paths.fixture("speecht5-steady")
    model = ["-m", folder / "checkpoint", "--vocoder", folder / "vocoder"]
    alone = voxport("speak", "Hi.", *model, "--voice", folder / "speaker.npy", "-o", "-", encoding=None).stdout
    with serve(tmp_path, *model, "--voice", f"mine={folder / 'speaker.npy'}") as server:
        served = speak(server, "Hi.", "tts-1", "mine").content
        usual = speak(server, "Hi.", "tts-1", "alloy", speed=2)
        assert usual.content == served and "speed, which was ignored" in usual.response.headers["Voxport-Warning"]
        with pytest.raises(openai.BadRequestError, match="has no voice"):
            speak(server, "Hi.", "tts-1", str(folder / "speaker.npy"))
        with pytest.raises(openai.NotFoundError, match="no model for transcription"):
            transcribe(server)
    expected = ffmpeg("-f", "s16le", "-ar", 16000, "-i", "-", "-ar", 24000, "-f", "s16le", "-", content=alone)
    assert np.corrcoef(*(np.frombuffer(each, "<i2") for each in (served, expected)))[0, 1] > 0.95


def test_a_voice_file_that_no_model_takes_is_refused_with_the_reason(voxport, tmp_path):
    error = voxport("serve", "-m", letters_voice(tmp_path), "--voice", f"mine={paths.SAMPLE}", status=2).stderr
    assert re.search(r"none of the models takes the voice .*none clones a recording", error)


def test_qwen3_tts_gets_its_voice_and_instructions(tmp_path):
    with serve(tmp_path, "-m", tiny_model(tmp_path, "qwen3-custom")) as server:
        model = server.openai.models.retrieve("gpt-4o-mini-tts")
        assert model.instructions
        first, second = model.voices[:2]
        requests = [(first, ""), (first, ""), (second, ""), (first, "Whisper it.")]
        heard = [speak(server, "Hi.", model.id, voice, instructions=how).content for voice, how in requests]
    assert heard[0] == heard[1] and len(set(heard)) == 3


@pytest.mark.parametrize(
    ("call", "options", "status", "parameter"),
    [
        (transcribe, dict(model="whisper-base"), 404, "model"),
        (transcribe, dict(model="openai/whisper-base"), 404, "model"),
        (transcribe, dict(model=str(paths.fixture("whisper") / "checkpoint")), 404, "model"),
        (transcribe, dict(model="tts-1"), 404, "model"),
        (transcribe, dict(file=str(paths.SAMPLE).encode()), 400, "file"),
        (transcribe, dict(file=f"ffconcat version 1.0\nfile {paths.SAMPLE}\n".encode()), 400, "file"),
        (transcribe, dict(file=b"", stream=True), 400, "file"),
        (transcribe, dict(language="klingon"), 400, "language"),
        (transcribe, dict(languages=["en", "klingon"]), 400, "languages"),
        (transcribe, dict(extra_body={"track": 0}), 400, "track"),
        (transcribe, dict(extra_body={"no_timestamps": "perhaps"}), 400, "no_timestamps"),
        (transcribe, dict(temperature=2.5), 400, "temperature"),
        (transcribe, dict(temperature="nan"), 400, "temperature"),
        (transcribe, dict(response_format="docx"), 400, "response_format"),
        (transcribe, dict(known_speaker_names=["A"]), 400, "known_speaker_references"),
        (transcribe, dict(extra_body={"clip_seconds": 99}), 400, "clip_seconds"),
        (transcribe, dict(timestamp_granularities=["word"]), 400, "timestamp_granularities"),
        (transcribe, dict(timestamp_granularities=["letter"]), 400, "timestamp_granularities"),
        (transcribe, dict(response_format="srt", stream=True), 400, "stream"),
        (speak, dict(text=""), 400, "input"),
        (speak, dict(text="<speak>Never closed"), 400, "input"),
        (speak, dict(text="жжж"), 400, "input"),
        (speak, dict(text="a" * 100_001), 400, "input"),
        (speak, dict(text=["one"]), 400, "input"),
        (speak, dict(text="one", model="whisper-1"), 404, "model"),
        (speak, dict(text="one", voice="nobody"), 400, "voice"),
        (speak, dict(text="one", voice=3), 400, "voice"),
        (speak, dict(text="one", speed=9), 400, "speed"),
        (speak, dict(text="one", speed="fast"), 400, "speed"),
        (speak, dict(text="one", response_format="wma"), 400, "response_format"),
        (speak, dict(text="one", stream_format="smoke"), 400, "stream_format"),
    ],
    ids=lambda value: str(value)[:40] if isinstance(value, dict) else None,
)
def test_refusals_have_openais_shape(server, call, options, status, parameter):
    with pytest.raises(openai.APIStatusError) as caught:
        call(server, **options)
    error = caught.value
    assert (error.status_code, error.param, error.type) == (status, parameter, "invalid_request_error")
    assert error.code and "/dev/" not in error.body["message"] and str(server.folder) not in error.body["message"]


def test_metrics_count_and_the_log_keeps_no_secret(server):
    def counts():
        return np.array(
            [
                server.metric("requests_total", route="/v1/audio/transcriptions", status="200"),
                server.metric("request_seconds_bucket", route="/v1/audio/speech", le="+Inf"),
                server.metric("audio_seconds_total", model="whisper-tiny"),
                server.metric("clips_total", model="whisper-tiny"),
            ]
        )

    eventually(lambda: server.metric("requests_in_flight") == 0)
    before = counts()
    transcribe(server, ("secret.flac", paths.SAMPLE.read_bytes()), prompt="A secret.")
    for options in [dict(text="a secret ж"), dict(text="жж"), dict(text="one", voice="secret")]:
        server.http.post("/v1/audio/speech?secret", json=dict(options, input=options["text"], model="letters"))
    server.http.get("/secret")
    server.http.get("/v1/models/secret", headers={"Authorization": "Bearer sk-secret2"})
    eventually(lambda: counts() - before == pytest.approx([1, 3, SECONDS, 1]))
    assert re.search(r"^127.0.0.1 POST /v1/audio/transcriptions 200 [\d.]+s$", server.log, re.MULTILINE)
    assert not re.search("secret|sky|ж", server.log + server.http.get("/metrics").text)


def test_sigterm_lets_an_upload_and_its_ffmpeg_finish(tmp_path, monkeypatch):
    def slowly(server, content):
        yield b'--edge\r\nContent-Disposition: form-data; name="file"\r\n\r\n' + content[:1000]
        eventually(lambda: server.leftovers())
        server.process.send_signal(signal.SIGTERM)
        eventually(lambda: "Stopping" in server.log)
        with pytest.raises(ConnectionRefusedError):
            server.connect()
        yield content[1000:] + b"\r\n--edge--\r\n"

    # As when the signal is sent to the whole process group.
    script = "import os, sys; os.kill(os.getpid(), 15); os.execvp('ffmpeg', sys.argv)"
    (tmp_path / "ffmpeg").write_text(f"#!{sys.executable}\n{script}\n")
    (tmp_path / "ffmpeg").chmod(0o755)
    monkeypatch.setenv("VOXPORT_FFMPEG", str(tmp_path / "ffmpeg"))
    with serve(tmp_path, "-m", tiny_model(tmp_path, "wav2vec2-group")) as server:
        expected = transcribe(server).text
        headers = {"Content-Type": "multipart/form-data; boundary=edge"}
        body = slowly(server, ffmpeg("-i", paths.SAMPLE, "-c", "copy", "-f", "matroska", "-"))
        assert server.http.post("/v1/audio/transcriptions", content=body, headers=headers).json()["text"] == expected
        assert server.process.wait(300) == 0
