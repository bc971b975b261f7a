"""`serve --wyoming-port`, with the protocol's own package and with bad clients."""

import re
import socket

import numpy as np
import pytest
import soundfile
from wyoming.asr import Transcribe, Transcript, TranscriptChunk
from wyoming.audio import AudioChunk, AudioChunkConverter, AudioStart, AudioStop
from wyoming.error import Error
from wyoming.event import read_event, write_event
from wyoming.info import Describe, Info
from wyoming.ping import Ping, Pong
from wyoming.tts import Synthesize, SynthesizeChunk, SynthesizeStart, SynthesizeStop, SynthesizeVoice

import paths
from recordings import RATE, pcm, silence, words_of
from serving import SAMPLE_TEXT, eventually, letters_voice, serve

SAMPLES = soundfile.read(paths.SAMPLE)[0]
WORDS = words_of(SAMPLE_TEXT)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wyoming")
    with serve(
        folder, "-m", "whisper-base", "-m", letters_voice(folder), "--wyoming-port", 0, "--max-text", 100
    ) as running:
        assert "Warning" not in running.log
        yield running


class Client:
    def __init__(self, server):
        port = int(re.search(r"Wyoming at tcp://127.0.0.1:(\d+)", server.log)[1])
        with socket.create_connection(("127.0.0.1", port), timeout=300) as connection:
            self.file = connection.makefile("rwb")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.file.close()

    def send(self, *events):
        for event in events:
            write_event(event.event(), self.file)

    def until(self, kind):
        events = [read_event(self.file)]
        while events[-1].type != kind:
            events.append(read_event(self.file))
        return events


def audio_of(events):
    return b"".join(AudioChunk.from_event(event).audio for event in events if AudioChunk.is_type(event.type))


def test_it_describes_its_models_and_voices(server):
    with Client(server) as client:
        client.send(Ping("there?"), Describe())
        pong, info = client.until("info")
    assert Pong.from_event(pong).text == "there?"
    (asr,), (tts,) = Info.from_event(info).asr, Info.from_event(info).tts
    assert asr.supports_transcript_streaming and tts.supports_synthesize_streaming
    assert asr.models[0].name == "whisper-base" and {"en", "de", "zh"} < set(asr.models[0].languages)
    assert (tts.voices[0].name, [speaker.name for speaker in tts.voices[0].speakers]) == ("letters", ["Ada", "Bo"])
    assert tts.voices[0].languages


@pytest.mark.parametrize("rate, width, channels", [(RATE, 2, 1), (48000, 4, 2)])
def test_speech_is_recognized_as_it_comes(server, rate, width, channels):
    convert = AudioChunkConverter(rate, width, channels).convert
    blocks = np.array_split(np.concatenate([SAMPLES, silence(1.5), SAMPLES]), 200)
    with Client(server) as client:
        client.send(Transcribe(language="en-US", context={"id": 7}), AudioStart(rate, width, channels))
        client.send(*(convert(AudioChunk(RATE, 2, 1, pcm(block))) for block in blocks))
        events = client.until("transcript-chunk")
        client.send(AudioStop())
        start, *chunks, whole, _ = events + client.until("transcript-stop")
        client.send(AudioStart(RATE, 2, 1), AudioStop())
        assert Transcript.from_event(client.until("transcript")[-1]).text == ""
    transcript = Transcript.from_event(whole)
    assert (start.type, transcript.language, transcript.context) == ("transcript-start", "en", {"id": 7})
    assert "".join(TranscriptChunk.from_event(chunk).text for chunk in chunks) == transcript.text
    assert (
        abs(len(transcript.text.split()) - 2 * len(WORDS)) <= 1
        and len(set(WORDS) - set(words_of(transcript.text))) <= 1
    )


def test_a_text_is_spoken_once_whole_or_as_it_comes(server):
    def over_http(text):
        return server.http.post("/v1/audio/speech", json=dict(input=text, voice="Bo", response_format="pcm")).content

    voice = SynthesizeVoice(name="letters", speaker="Bo")
    with Client(server) as client:
        client.send(Synthesize("Hello there.", voice))
        events = client.until("audio-stop")
        assert AudioStart.from_event(events[0]) == AudioStart(24000, 2, 1)
        assert audio_of(events) == over_http("Hello there.")

        client.send(SynthesizeStart(voice), SynthesizeChunk("Hello th"), SynthesizeChunk("ere. And g"))
        events = client.until("audio-chunk")
        client.send(SynthesizeChunk("oodbye."), Synthesize("Hello there. And goodbye.", voice), SynthesizeStop())
        events += client.until("synthesize-stopped")
        assert audio_of(events) == over_http("Hello there.") + over_http("And goodbye.")
        assert [event.type for event in events if event.type != "audio-chunk"][:2] == ["audio-start", "audio-stop"]

        client.send(Synthesize("..."))
        assert [event.type for event in client.until("audio-stop")] == ["audio-start", "audio-stop"]


@pytest.mark.parametrize(
    "sent, cause",
    [
        (b"POST / HTTP/1.1\r\n", "JSON object"),
        (b'{"data": {}}\n', "type is required"),
        (b'{"type": "audio-chunk", "payload_length": 1e12}\n', "payload_length must"),
        (b'{"type": "audio-chunk", "data_length": -1}\n', "data_length must"),
        (b'{"type": "audio-chunk", "data": {"rate": 16000, "width": 0, "channels": 1}}\n', "width must"),
        (b'{"type": "synthesize", "data": {"text": "a", "voice": {"name": "other"}}}\n', "no model 'other'"),
        (b'{"type": "synthesize", "data": {"text": "%s"}}\n' % (b"a" * 101), "100 characters"),
        (b"x" * 2_100_000, "line may have"),
    ],
    ids=range(8),
)
def test_a_bad_event_is_an_error_that_ends_the_connection(server, sent, cause):
    with Client(server) as client:
        client.file.write(sent)
        client.file.flush()
        assert cause in Error.from_event(client.until("error")[-1]).text
        assert read_event(client.file) is None


def test_a_client_that_leaves_or_stalls_frees_its_session(tmp_path):
    with serve(tmp_path, "-m", paths.TINY_MODEL, "--wyoming-port", 0, "--idle-timeout", 1) as server:
        for stalls in [False, True]:
            with Client(server) as client:
                client.send(AudioChunk(RATE, 2, 1, pcm(SAMPLES)))
                client.until("error" if stalls else "transcript-start")
            eventually(lambda: server.metric("live_sessions") == 0)
        assert server.metric("requests_total", route="wyoming/transcribe", status="408") >= 1
