"""/v1/realtime, with OpenAI's own clients and with bad ones."""

import asyncio
import base64
import contextlib
import io
import json
import signal
import time

import numpy as np
import openai
import pydantic
import pytest
import soundfile
from agents import set_tracing_disabled
from agents.voice import OpenAISTTModel, StreamedAudioInput, STTModelSettings
from openai.types.realtime import RealtimeServerEvent
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

import paths
from recordings import pcm, silence, words_of
from serving import SAMPLE_TEXT, eventually, serve

KEY = "se(c)ret"
SAMPLES, RATE = soundfile.read(paths.SAMPLE)
WORDS = words_of(SAMPLE_TEXT)
ITEM = "conversation.item.input_audio_transcription."
SERVER_EVENT = pydantic.TypeAdapter(RealtimeServerEvent)


def at_rate(rate):
    count = len(SAMPLES) * rate // RATE
    return np.fft.irfft(np.fft.rfft(SAMPLES), count) * count / len(SAMPLES)


SPEECH = pcm(at_rate(24000))
PAUSE = pcm(silence(2.4))


def is_the_sample(text, times=1):
    return abs(len(words_of(text)) - times * len(WORDS)) <= 1 and len(set(WORDS) - set(words_of(text))) <= 1


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    limits = "--max-sessions", 4
    with serve(tmp_path_factory.mktemp("realtime"), "-m", "whisper-base", *limits, key=KEY) as running:
        yield running


@pytest.fixture(autouse=True)
def no_session_is_left(server, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    yield
    eventually(lambda: server.metric("live_sessions") == 0)


def address(server, query="intent=transcription"):
    return f"ws://127.0.0.1:{server.port}/v1/realtime?{query}"


class Client:
    def __init__(self, socket):
        self.socket, self.events = socket, []
        self.created = self.until("session.created")

    def send(self, kind, **fields):
        self.socket.send(json.dumps({"type": kind, **fields}))

    def append(self, audio, size=4801):
        """The pieces end inside samples."""
        for start in range(0, len(audio), size):
            self.send("input_audio_buffer.append", audio=base64.b64encode(audio[start : start + size]).decode())

    def update(self, **settings):
        self.send("session.update", session={"type": "transcription", "audio": {"input": settings}})
        return self.until("session.updated")["session"]["audio"]["input"]

    def until(self, kind):
        while True:
            self.events.append(event := json.loads(self.socket.recv(300)))
            if event["type"].endswith(kind):
                return event
            assert event["type"] != "error", event


@contextlib.contextmanager
def session(server, **options):
    with connect(address(server), additional_headers={"Authorization": f"Bearer {KEY}"}, **options) as socket:
        yield Client(socket)


def test_openais_client_gets_each_turn_with_its_events_in_order(server):
    client = openai.OpenAI(base_url=f"{server.url}/v1", api_key=KEY)
    with client.realtime.connect(model="gpt-realtime") as connection:
        transcription = {"model": "gpt-4o-transcribe", "language": "en", "keywords": [], "delay": "low"}
        settings = {"transcription": transcription, "noise_reduction": {"type": "near_field"}}
        connection.session.update(session={"type": "transcription", "audio": {"input": settings}})
        for audio in [PAUSE, SPEECH, PAUSE, SPEECH, PAUSE]:
            connection.input_audio_buffer.append(audio=base64.b64encode(audio).decode())
        events = []
        while sum(event.type == ITEM + "completed" for event in events) < 2:
            events.append(SERVER_EVENT.validate_json(connection.recv_bytes()))
    assert [event.type for event in events[:2]] == ["session.created", "session.updated"]
    assert len({event.event_id for event in events}) == len(events)
    first, second = [event for event in events if event.type == "input_audio_buffer.committed"]
    assert (first.previous_item_id, second.previous_item_id) == (None, first.item_id)
    for index, item in enumerate([first.item_id, second.item_id]):
        own = [event for event in events[2:] if event.item_id == item]
        started, stopped, _, completed = [event for event in own if event.type != ITEM + "delta"]
        start = 1600 + index * (1600 + len(SPEECH) / 48)
        assert started.audio_start_ms == pytest.approx(start, abs=400)
        assert stopped.audio_end_ms == pytest.approx(start + len(SPEECH) / 48 + 500, abs=400)
        assert "".join(event.delta for event in own if event.type == ITEM + "delta") == completed.transcript
        assert is_the_sample(completed.transcript) and 4 < completed.usage.seconds < 6


def test_the_agents_sdk_gets_its_turns(server):
    async def turns():
        set_tracing_disabled(True)
        audio = StreamedAudioInput()
        model = OpenAISTTModel("gpt-4o-transcribe", openai.AsyncOpenAI(base_url=f"{server.url}/v1", api_key=KEY))
        listening = await model.create_session(audio, STTModelSettings(language="en"), False, False)
        for part in [SPEECH, PAUSE, SPEECH]:
            await audio.add_audio(np.frombuffer(part, np.int16))
        await audio.add_audio(None)
        heard = [turn async for turn in listening.transcribe_turns()]
        await listening.close()
        return heard

    assert [is_the_sample(turn) for turn in asyncio.run(turns())] == [True, True]


def test_a_client_may_commit_and_clear_by_itself(server):
    with session(server) as client:
        assert client.update(turn_detection=None)["turn_detection"] is None
        client.send("input_audio_buffer.commit", event_id="mine")
        assert (
            client.until("error")["error"].items()
            >= {"code": "input_audio_buffer_commit_empty", "event_id": "mine"}.items()
        )
        client.append(SPEECH + PAUSE + SPEECH[:50000])
        client.send("input_audio_buffer.clear")
        client.until("cleared")
        client.append(SPEECH + PAUSE)
        assert client.update(transcription={"prompt": "A test."})["turn_detection"] is None
        client.append(SPEECH)
        client.send("input_audio_buffer.commit")
        assert is_the_sample(client.until("completed")["transcript"], times=2)
        client.append(PAUSE)
        client.send("input_audio_buffer.commit")
        assert client.until("completed")["transcript"] == ""
    assert not any("speech_" in event["type"] for event in client.events)


@pytest.mark.parametrize("law", ["ULAW", "ALAW"])
def test_telephone_audio_and_the_older_update(server, law):
    coded = io.BytesIO()
    soundfile.write(coded, np.append(at_rate(8000), silence(1)), 8000, law, format="RAW")
    with session(server) as client:
        settings = {"input_audio_format": f"g711_{law.lower()}", "input_audio_transcription": {"language": "xx-no"}}
        client.send("transcription_session.update", session=settings)
        client.until("transcription_session.updated")
        assert client.update()["format"] == {"type": f"audio/pcm{law[0].lower()}"}
        client.append(coded.getvalue())
        assert len(set(words_of(client.until("completed")["transcript"])) & set(WORDS)) >= len(WORDS) - 3


def test_words_come_before_the_turn_ends_and_muting_ends_it(server):
    with session(server) as client:
        client.send("session.update", session={"include": ["voxport.transcription.tentative"]})
        client.update(turn_detection={"type": "server_vad", "silence_duration_ms": 60000})
        client.append(SPEECH, size=len(SPEECH))
        assert is_the_sample(client.until("completed")["transcript"])
    kinds = [event["type"] for event in client.events]
    assert kinds.index("voxport.transcription.tentative") < kinds.index("input_audio_buffer.speech_stopped")


@pytest.mark.parametrize(
    "message, parameter",
    [
        ("{", None),
        ("[]", None),
        (b"\xff\x00", None),
        ('{"a":' * 10000, None),
        ('{"type":"input_audio_buffer.commit","a":[' + "0," * 100000 + "0]}", None),
        ('{"type":"response.create"}', "type"),
        ('{"type":"input_audio_buffer.append","audio":"no base64!"}', "audio"),
        ('{"type":"input_audio_buffer.append","audio":5}', "audio"),
        ('{"type":"session.update","session":{"type":"realtime"}}', "session.type"),
        (
            '{"type":"session.update","session":{"audio":{"input":{"format":{"rate":1}}}}}',
            "session.audio.input.format.rate",
        ),
        ('{"type":"session.update","session":{"audio":{"input":{"transcription":{"model":"x"}}}}}', "model"),
    ],
    ids=range(11),
)
def test_a_bad_event_is_an_error_and_the_session_goes_on(server, message, parameter):
    with session(server) as client:
        client.socket.send(message)
        assert SERVER_EVENT.validate_python(client.until("error")).error.param == parameter
        assert client.update() == client.created["session"]["audio"]["input"]


def test_the_rules_of_access_hold_for_the_upgrade(server):
    def status(query="", **options):
        try:
            with connect(address(server, query), **options) as socket:
                return socket.subprotocol or 101
        except InvalidStatus as refusal:
            return refusal.response.status_code

    bearer = {"Authorization": f"Bearer {KEY}"}
    assert status() == status(subprotocols=["realtime", "openai-insecure-api-key.wrong"]) == 401
    assert status(subprotocols=["realtime", "openai-insecure-api-key.se%28c%29ret"]) == "realtime"
    assert status(additional_headers=bearer, origin="https://elsewhere.example") == 403
    assert status("model=other", additional_headers=bearer) == 404
    assert server.http.get("/v1/realtime", headers={"Host": "elsewhere.example"}).status_code == 403
    assert server.http.get("/v1/realtime").status_code == 426
    eventually(lambda: server.metric("live_sessions") == 0)
    with contextlib.ExitStack() as stack:
        for _ in range(4):
            stack.enter_context(session(server))
        assert status(additional_headers=bearer) == 429
    assert KEY not in server.log


def test_broken_frames_and_floods_end_only_their_own_sessions(server):
    with session(server) as good:
        good.update(turn_detection=None)
        for harm, code in [
            (lambda s: s.send("x" * 22_000_000), 1009),
            (lambda s: s.socket.sendall(b"\xff" * 64), 1002),
        ]:
            with session(server) as bad, pytest.raises(ConnectionClosed) as closed:
                harm(bad.socket)
                bad.socket.recv(300)
            assert closed.value.rcvd is None or closed.value.rcvd.code == code
        with session(server, max_queue=None) as flood:
            flood.append((SPEECH + PAUSE) * 50, size=15 << 20)
            good.append(SPEECH)
            good.send("input_audio_buffer.commit")
            assert is_the_sample(good.until("completed")["transcript"])
            for _ in range(50):
                assert is_the_sample(flood.until("completed")["transcript"])


def test_a_muted_session_stays_and_one_that_has_vanished_goes_and_stopping_finishes(tmp_path):
    with serve(tmp_path, "-m", "whisper-base", "--idle-timeout", 6) as server, session(server) as muted:
        upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: "
        with server.connect() as vanished:
            vanished.sendall(f"GET /v1/realtime HTTP/1.1\r\nHost: localhost\r\n{upgrade}{'A' * 22}==\r\n\r\n".encode())
            assert vanished.recv(100).startswith(b"HTTP/1.1 101")
            eventually(lambda: server.metric("live_sessions") == 1)
        time.sleep(1)
        muted.update(turn_detection=None)
        muted.append(SPEECH)
        muted.update()
        server.process.send_signal(signal.SIGTERM)
        assert is_the_sample(muted.until("completed")["transcript"])
        with pytest.raises(ConnectionClosed) as closed:
            muted.socket.recv(300)
        assert closed.value.rcvd.code == 1001
        assert server.process.wait(300) == 0
