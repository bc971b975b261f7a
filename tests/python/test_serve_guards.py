"""`serve` with clients that are not let in, send nonsense, send too much, stall or leave."""

import contextlib
import http.client
import io
import itertools
import json
import select
import socket
import sys
from pathlib import Path

import numpy as np
import openai
import pytest
import soundfile

import paths
from recordings import ffmpeg
from serving import eventually, letters_voice, serve, tiny_model

ROUTE = "/v1/audio/transcriptions"
FORM = "Content-Type: multipart/form-data; boundary=edge"
CHUNKED = "Transfer-Encoding: chunked"
AUDIO = paths.SAMPLE.read_bytes()
END = b"--edge--\r\n"


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guards")
    models = ["-m", tiny_model(folder, "wav2vec2-group"), "-m", letters_voice(folder)]
    limits = ["--max-upload", 5, "--max-duration", 600, "--max-requests", 3, "--idle-timeout", 1]
    access = ["--allow-host", "Speech.example", "--allow-origin", "https://app.example/"]
    with serve(folder, *models, *limits, *access, key="key") as server:
        server.expected = upload(server, AUDIO).json()["text"]
        yield server


@pytest.fixture
def server(running):
    """Whatever a test does, nothing is left of it and the next request is served."""
    yield running
    eventually(lambda: running.metric("requests_in_flight") == 0)
    assert running.leftovers() == []
    assert upload(running, AUDIO).json()["text"] == running.expected != ""


def upload(server, content, **fields):
    return server.http.post(ROUTE, files={"file": content}, data=fields)


def part(name, content=b"", end=b"\r\n"):
    return f'--edge\r\nContent-Disposition: form-data; name="{name}"\r\n\r\n'.encode() + content + end


def head(*lines, route=ROUTE):
    return "\r\n".join(
        [f"POST {route} HTTP/1.1", "Host: localhost", "Authorization: Bearer key", *lines, "\r\n"]
    ).encode()


def sized(body, *lines, **options):
    return head(f"Content-Length: {len(body)}", *lines, **options) + body


def chunk(content):
    return b"%x\r\n%s\r\n" % (len(content), content)


def refusal(client):
    """The answer's status. It must be an error in OpenAI's shape, and the last thing on the connection."""
    response = http.client.HTTPResponse(client)
    response.begin()
    assert set(json.loads(response.read())["error"]) == {"message", "type", "param", "code"}
    with contextlib.suppress(ConnectionResetError):
        assert client.recv(1) == b""
    return response.status


def has_answer(client, seconds=0):
    return bool(select.select([client], [], [], seconds)[0])


BROKEN = {
    "no boundary": (sized(part("file", AUDIO) + END, "Content-Type: multipart/form-data"), 400),
    "another boundary": (sized(part("file", AUDIO) + END, FORM + "2"), 400),
    "no end": (sized(part("file", AUDIO), FORM), 400),
    "a part's header is junk": (sized(b"--edge\r\n\xff\xfe\r\n\r\nx\r\n" + END, FORM), 400),
    "no file": (sized(part("model", b"whisper-1") + END, FORM), 400),
    "two files": (sized(2 * part("file", AUDIO) + END, FORM), 400),
    "a field is not UTF-8": (sized(part("model", b"\xff\0") + part("file", AUDIO) + END, FORM), 404),
    "a huge field": (sized(part("prompt", 100_000 * b"a") + part("file", AUDIO) + END, FORM), 413),
    "JSON for a form": (sized(b'{"file": "/etc/hostname"}', "Content-Type: application/json"), 400),
    "a form for JSON": (sized(part("input", b"one") + END, FORM, route="/v1/audio/speech"), 400),
    "broken JSON": (sized(b'{"input": "one', route="/v1/audio/speech"), 400),
    "deep JSON": (sized(b'{"input": ' + 200_000 * b"[" + 200_000 * b"]" + b"}", route="/v1/audio/speech"), 400),
    "compressed": (sized(part("file", AUDIO) + END, FORM, "Content-Encoding: gzip"), 415),
    "no length": (head(FORM), 411),
    "a length that is no number": (head(FORM, "Content-Length: many"), 400),
    "two lengths": (head(FORM, CHUNKED, "Content-Length: 5"), 400),
    "another transfer encoding": (head(FORM, "Transfer-Encoding: gzip"), 400),
    "an unknown method": (b"FETCH /health HTTP/1.1\r\n\r\n", 400),
    "a broken chunk": (head(FORM, CHUNKED) + b"zz\r\n", 400),
    "too long, and asks first": (head(FORM, "Content-Length: 5000001", "Expect: 100-continue"), 413),
    "not HTTP": (b"\x16\x03\x01\x02\x00\x01\r\n\r\n", 400),
    "a long path": (head(route="/" + 20_000 * "a"), 414),
    "no such route": (head(route="/../../etc/hostname"), 404),
    "another method": (head(route="/health"), 405),
}


@pytest.mark.parametrize("case", BROKEN)
def test_a_broken_request_is_refused(server, case):
    request, status = BROKEN[case]
    with server.connect() as client:
        client.sendall(request)
        assert refusal(client) == status


ENDLESS = {
    "file": (head(FORM, CHUNKED) + chunk(part("file", end=b"")), chunk(bytes(65536)), 413),
    "preamble": (head(FORM, CHUNKED), chunk(bytes(65536)), 400),
    "parts": (head(FORM, CHUNKED), chunk(100 * part("")), 413),
    "headers of a part": (head(FORM, CHUNKED) + chunk(b"--edge\r\n"), chunk(1000 * b"a: b\r\n"), 400),
    "JSON": (head(CHUNKED, route="/v1/audio/speech"), chunk(65536 * b" "), 413),
    "chunk size": (head(FORM, CHUNKED) + b"1;", 65536 * b"a", 400),
    "trailers": (head(FORM, CHUNKED) + b"0\r\n", 10_000 * b"a: b\r\n", 400),
    "headers": (b"GET /health HTTP/1.1\r\n", 10_000 * b"a: b\r\n", 400),
    "line": (b"GET /health HTTP/1.1\r\n", 65536 * b"a", 400),
    "lines": (b"GET /health HTTP/1.1\r\n", 10_000 * b"a\n", 400),
    "body without the key": (head(FORM, CHUNKED).replace(b"Bearer key", b"Bearer"), chunk(bytes(65536)), 401),
}


@pytest.mark.parametrize("case", ENDLESS)
def test_an_endless_request_is_cut_off(server, case):
    start, more, status = ENDLESS[case]
    with server.connect() as client:
        client.sendall(start)
        for sent in itertools.count(step=len(more)):
            assert sent < 100_000_000
            if has_answer(client, 0.001):
                break
            client.sendall(more)
        assert refusal(client) == status


def test_the_openai_package_hears_that_its_upload_is_too_large(server):
    with pytest.raises(openai.APIStatusError, match="limit of 5") as caught:
        server.openai.audio.transcriptions.create(model="whisper-1", file=bytes(20_000_000))
    assert caught.value.status_code == 413


@pytest.fixture(scope="module")
def days():
    """Three days of silence in 200 kB of FLAC."""
    with soundfile.SoundFile(file := io.BytesIO(), "w", 100, 1, format="flac") as sound:
        for _ in range(72):
            sound.write(np.zeros(360_000, np.int16))
    return file.getvalue()


@pytest.mark.parametrize("length", ["in the header", "unknown"])
def test_a_tiny_file_that_lasts_days_is_refused(server, days, length):
    content = (
        days
        if length == "in the header"
        else ffmpeg("-i", "-", "-c", "copy", "-live", 1, "-f", "matroska", "-", content=days)
    )
    assert len(content) < 500_000
    response = upload(server, content)
    assert response.status_code == 400 and "limit" in response.json()["error"]["message"]


def test_speech_that_hides_its_length_is_refused_before_most_of_it_is_recognized(server):
    def clips(loops):
        before = server.metric("clips_total")
        options = ["-ar", 4000, "-c:a", "pcm_u8", "-live", 1, "-f", "matroska"]
        status = upload(server, ffmpeg("-stream_loop", loops, "-i", paths.SAMPLE, *options, "-")).status_code
        return status, server.metric("clips_total") - before

    (fitting, few), (refused, wasted) = clips(30), clips(250)
    assert (fitting, refused) == (200, 400) and wasted < few


def test_clients_that_stall_or_trickle_are_dropped(server):
    request = sized(part("file", AUDIO) + END, FORM)
    with server.connect() as silent, server.connect() as in_head, server.connect() as in_body, server.connect() as slow:
        in_head.sendall(request[:60])
        in_body.sendall(request[:1000])
        slow.sendall(request[:1000])
        for byte in request[1000:4000]:
            if has_answer(slow, 0.1):
                break
            slow.sendall(bytes([byte]))
        assert [refusal(client) for client in (in_head, in_body, slow)] == [408, 408, 408]
        assert silent.recv(1) == b""


@pytest.mark.parametrize("when", ["uploading", "waiting"])
def test_a_client_that_leaves_is_noticed(server, when):
    content = ffmpeg("-stream_loop", 100, "-i", paths.SAMPLE, "-ar", 8000, "-c:a", "pcm_u8", "-f", "matroska", "-")
    request = sized(part("file", content) + END, FORM)
    before = server.metric("requests_total", status="499")
    with server.connect() as client:
        client.sendall(request[:-1000] if when == "uploading" else request)
    eventually(lambda: server.metric("requests_total", status="499") == before + 1)


def test_a_full_server_says_when_to_come_back(tmp_path):
    with serve(tmp_path, "-m", letters_voice(tmp_path), "--max-requests", 1, "--idle-timeout", 600) as server:
        with server.connect() as client:
            client.sendall(head("Content-Length: 100", "Expect: 100-continue", route="/v1/audio/speech"))
            assert client.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
            with pytest.raises(openai.RateLimitError) as caught:
                server.openai.audio.speech.create(model="tts-1", voice="alloy", input="one")
            assert int(caught.value.response.headers["Retry-After"]) > 0
        patient = server.openai.with_options(max_retries=5)
        assert patient.audio.speech.create(model="tts-1", voice="alloy", input="one").content


def test_the_key_guards_all_but_the_page_and_the_health_check(server):
    with pytest.raises(openai.AuthenticationError):
        openai.OpenAI(base_url=f"{server.url}/v1", api_key="ke").models.list()
    for path, status in {"/": 200, "/health": 200, "/metrics": 401, "/v1/models": 401, "/v1/models/x": 401}.items():
        assert server.http.get(path, headers={"Authorization": ""}).status_code == status
    for route in ["transcriptions", "translations", "speech"]:
        assert server.http.post(f"/v1/audio/{route}", headers={"Authorization": "key"}).status_code == 401


def test_unexpected_hosts_and_other_origins_are_refused(server):
    def statuses(name, *values):
        return {server.http.get("/health", headers={name: value}).status_code for value in values}

    assert statuses("Host", "localhost:1", "LOCALHOST.", "[::1]:80", "127.0.0.1", "speech.example:443") == {200}
    assert statuses("Host", "rebound.example", "localhost.example", "127.0.0.1.example", "192.0.2.1") == {403}
    assert statuses("Origin", server.url, "https://app.example") == {200}
    assert statuses("Origin", "null", "http://127.0.0.1:1", "http://app.example", "https://app.example.org") == {403}

    asking = {"Authorization": "", "Origin": "https://app.example", "Access-Control-Request-Headers": "authorization"}
    allowed = server.http.options(ROUTE, headers=asking).raise_for_status().headers
    assert allowed["Access-Control-Allow-Origin"] == "https://app.example"
    assert allowed["Access-Control-Allow-Headers"] == "authorization"
    refused = server.http.options(ROUTE, headers=asking | {"Origin": "https://other.example"})
    assert refused.status_code == 403 and "Access-Control-Allow-Origin" not in refused.headers


@pytest.mark.parametrize(
    ("header", "status"),
    [({}, 200), ({"Host": "rebound.example"}, 403), ({"Origin": "null"}, 403), ({"Authorization": ""}, 401)],
)
def test_a_request_to_upgrade_meets_the_same_guards(server, header, status):
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
    upgrade["Sec-WebSocket-Key"] = 22 * "A" + "=="
    assert server.http.get("/v1/models", headers=upgrade | header).status_code == status


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_ffmpeg_inherits_no_socket(tmp_path, monkeypatch):
    (tmp_path / "ffmpeg").write_text(f'#!/bin/sh\nls -l /proc/$$/fd >> "{tmp_path}/open"\nexec ffmpeg "$@"\n')
    (tmp_path / "ffmpeg").chmod(0o755)
    monkeypatch.setenv("VOXPORT_FFMPEG", str(tmp_path / "ffmpeg"))
    with serve(tmp_path, "-m", tiny_model(tmp_path, "wav2vec2-group")) as server:
        upload(server, ffmpeg("-i", paths.SAMPLE, "-c", "copy", "-f", "matroska", "-")).raise_for_status()
        eventually(lambda: server.leftovers() == [])
        own = {str(link.readlink()) for link in Path(f"/proc/{server.process.pid}/fd").iterdir()}
    inherited = set((tmp_path / "open").read_text().split())
    assert "->" in inherited and len(sockets := {name for name in own if name.startswith("socket:")}) >= 2
    assert not inherited & sockets


def test_it_listens_on_loopback_and_warns_before_it_opens_to_others(voxport, running):
    assert running.url.startswith("http://127.0.0.1:") and "Warning" not in running.log
    # The model is missing, so it ends before it listens.
    arguments = ["serve", "--host", "0.0.0.0", "-m", "./missing/model"]
    assert "open to other machines" in voxport(*arguments, status=1, env={"VOXPORT_API_KEY": None}).stderr
    assert "Warning" not in voxport(*arguments, "--api-key", "key", status=1).stderr
    assert "empty" in voxport(*arguments, "--api-key", "", status=2).stderr


def test_a_port_that_is_taken_is_an_error(voxport, tmp_path):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as other:
        result = voxport("serve", "-m", letters_voice(tmp_path), "--port", other.getsockname()[1], status=1)
    assert "another program has it" in result.stderr
