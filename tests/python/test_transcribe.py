"""`transcribe` on pipes and on many files, with a tiny model whose words mean nothing but never change."""

import json
import os
import select
import shutil
import signal
import socket
import subprocess

import numpy as np
import pytest
import soundfile

import paths
from paths import SAMPLE
from recordings import RATE, cues_of, ffmpeg, pcm, save, silence

pytestmark = pytest.mark.all_cores

MODEL = paths.TINY_MODEL
HELLO = soundfile.read(SAMPLE, dtype="float32")[0]
UTTERANCE = np.concatenate([HELLO, silence(1.5)])
PATIENCE = 120


@pytest.fixture
def transcribe(voxport, tmp_path):
    return lambda *arguments, **options: voxport("transcribe", "-m", MODEL, *arguments, cwd=tmp_path, **options)


@pytest.fixture
def folder(tmp_path):
    """in/, with five recordings."""
    for name in ["a.flac", "a.wav", "b.flac", "sub/c.flac", "sub/d é.flac"]:
        (tmp_path / "in" / name).parent.mkdir(exist_ok=True, parents=True)
        shutil.copy(SAMPLE, tmp_path / "in" / name)
    return tmp_path / "in"


@pytest.fixture
def listen(export):
    """Starts the program on a pipe."""
    started = []

    def start(*arguments):
        command = [paths.PROGRAM, "transcribe", "-m", export(MODEL), *arguments]
        started.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


def next_line(process):
    assert select.select([process.stdout], [], [], PATIENCE)[0]
    return process.stdout.readline().decode()


def outputs(folder):
    """When each was written."""
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {str(path.relative_to(folder)): path.stat().st_mtime_ns for path in files}


@pytest.mark.parametrize(
    "container", ["raw", "wav -ar 8000 -c:a pcm_u8", "wav -ac 2 -c:a pcm_s24le", "ogg -c:a libopus"]
)
def test_an_utterance_is_printed_while_the_pipe_is_open(listen, container, tmp_path):
    if container == "raw":
        stream, process = pcm(np.tile(UTTERANCE, 2)), listen("-", "-f", "jsonl", "--raw-rate", str(RATE))
    else:
        stream = ffmpeg("-i", save(tmp_path / "twice.wav", np.tile(UTTERANCE, 2)), "-f", *container.split(), "-")
        process = listen("-", "-f", "jsonl")
    process.stdin.write(stream)
    heard = [json.loads(next_line(process))]
    while heard[-1]["segments"][0]["end"] < len(UTTERANCE) / RATE + 1:
        heard.append(json.loads(next_line(process)))
    assert all(each["file"] == "-" and each["text"] for each in heard)
    process.stdin.close()
    assert process.wait(PATIENCE) == 0


@pytest.mark.parametrize("encoding", ["pcm_s16le", "pcm_s24le", "pcm_s32le", "pcm_f32le", "pcm_f64le"])
def test_a_piped_wav_needs_no_ffmpeg(transcribe, words, encoding):
    stream = ffmpeg("-i", SAMPLE, "-c:a", encoding, "-f", "wav", "-")
    assert transcribe("-", input=stream, encoding=None, env={"VOXPORT_FFMPEG": "absent"}).stdout.decode() == words


def test_standard_input_may_be_a_file_that_needs_seeking(transcribe, words, tmp_path):
    ffmpeg("-i", SAMPLE, "-c:a", "alac", tmp_path / "talk.m4a")
    with (tmp_path / "talk.m4a").open("rb") as file:
        assert json.loads(transcribe("-", "-f", "json", stdin=file).stdout)["text"] + "\n" == words


def test_ctrl_c_keeps_what_was_heard_live(listen, tmp_path):
    (tmp_path / "talk.partial.srt").write_text("what was heard yesterday")
    process = listen("-", "--raw-rate", str(RATE), "-o", tmp_path / "talk.srt")
    # Reading is never far ahead of the model and its results, so by the end of this some have been heard.
    process.stdin.write(pcm(np.tile(np.append(HELLO, silence(2.5)), 20)) + pcm(silence(2400)))
    process.send_signal(signal.SIGINT)
    assert process.wait(PATIENCE) == 130
    assert set(outputs(tmp_path)) == {"talk.partial.srt", "talk.partial.2.srt"}
    assert (tmp_path / "talk.partial.srt").read_text() == "what was heard yesterday"
    assert cues_of((tmp_path / "talk.partial.2.srt").read_text())


def test_several_formats_at_once(transcribe, folder, tmp_path):
    transcribe("in/b.flac", "in/sub", "-f", "srt,txt", "-f", "json", "-o", "out")
    assert set(outputs(tmp_path / "out")) == {
        f"{name}.{kind}" for name in ("b", "c", "d é") for kind in ("srt", "txt", "json")
    }
    transcribe(SAMPLE, "-f", "srt,vtt", "-o", "one/talk.srt", "--line-width", 12, "--cue-lines", 1, "--cue-seconds", 1)
    srt, vtt = (cues_of((tmp_path / "one" / name).read_text()) for name in ("talk.srt", "talk.vtt"))
    assert [cue[:2] for cue in srt] == [cue[:2] for cue in vtt]
    assert len(srt) > 1
    assert all(end - start <= 1.0001 and len(lines) == 1 and len(lines[0]) <= 12 for start, end, lines in srt)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_lists_and_manifests_however_they_were_saved(transcribe, words, folder, tmp_path, encoding):
    mark = "\ufeff" if encoding == "utf-16-be" else ""
    (folder / "list.txt").write_bytes(
        f'{mark}b.flac \r\n\r\n"{folder}/sub/d e\u0301.flac"\r\nin/a.wav'.encode(encoding)
    )
    rows = [dict(audio_filepath="sub/c.flac"), dict(audio_filepath="sub/c.flac", offset=1, duration=0.5, text=None)]
    (folder / "set.jsonl").write_bytes((mark + "\r\n\r\n".join(map(json.dumps, rows))).encode(encoding))
    transcribe("in/list.txt", "in/set.jsonl", "-f", "json", "-o", "out")
    results = {name: json.loads((tmp_path / "out" / name).read_text()) for name in outputs(tmp_path / "out")}
    assert results.pop("c.flac.2.json")["duration"] == 0.5
    assert {name: result["text"] + "\n" for name, result in results.items()} == dict.fromkeys(
        ["a.json", "b.json", "sub/d é.json", "c.flac.json"], words
    )


def test_what_failed_is_listed(transcribe, words, folder, tmp_path):
    (folder / "bad.wav").write_text("not audio")
    result = transcribe("--list", "-", "--failed-list", "failed", input="in/bad.wav\nin/b.flac\ngone.wav\n", status=1)
    assert result.stdout == words
    assert result.stderr.endswith("2 of 3 recordings failed:\n  in/bad.wav\n  gone.wav\n")
    assert (tmp_path / "failed").read_text() == "in/bad.wav\ngone.wav\n"
    for others in [], ["in/b.flac"]:
        transcribe("absent.wav", *others, "--failed-list", "failed", status=1)
        assert (tmp_path / "failed").read_text() == "absent.wav\n"
    (folder / "b.txt").write_text("b.flac")
    assert "also an input" in transcribe("in/b.txt", "-o", "in", status=2).stderr


def test_a_rerun_does_only_what_has_changed(transcribe, folder, tmp_path):
    out = tmp_path / "out"

    def redone(*options):
        before = outputs(out)
        transcribe("in", "-o", "out", *options)
        return {name for name, time in outputs(out).items() if before.get(name) != time}

    everything = redone()
    assert len(everything) == 5
    assert redone("--threads", 1) == set()
    (out / "b.txt").unlink()
    (out / "a.wav.txt").write_text("")
    (out / "a.flac.txt").write_text("corrected")
    save(folder / "sub/c.flac", HELLO[:RATE])
    with (out / ".voxport-finished").open("a") as record:
        record.write("3 from a later version\n2 cut sho")
    assert redone() == {"b.txt", "a.wav.txt", "sub/c.txt"}
    assert redone() == set()
    (out / "a.flac.txt").unlink()
    for options in (
        ["--no-vad"],
        ["--precision", "fp32"],
        [],
        ["--beam-size", 2],
        [],
        ["--track", 1],
        [],
        ["--overwrite"],
    ):
        assert redone(*options) == everything
    shutil.move(out, tmp_path / "moved")
    assert "Skipping 5 of 5" in transcribe("in", "-o", "moved/").stderr


def test_a_recording_that_grew_during_a_run_is_done_again(listen, voxport, export, tmp_path):
    growing = save(tmp_path / "growing.wav", HELLO[:RATE])
    # Results come in order, so the file's is written only once standard input has ended.
    process = listen("-", growing, "--workers", "2", "-o", tmp_path / "out")
    process.stdin.write(ffmpeg("-i", save(tmp_path / "quiet.wav", silence(120)), "-f", "wav", "-"))
    save(tmp_path / "whole.wav", HELLO).replace(growing)
    process.stdin.close()
    assert process.wait(PATIENCE) == 0
    assert "Skipping" not in voxport("transcribe", growing, "-m", export(MODEL), "-o", tmp_path / "out").stderr


def test_a_killed_run_resumes(listen, voxport, export, folder, tmp_path):
    os.mkfifo(folder / "slow.wav")
    process = listen(folder, "-o", tmp_path / "out")
    record = tmp_path / "out" / ".voxport-finished"
    while not record.exists() or record.read_text().count(" done ") < 3:
        assert process.poll() is None
    process.kill()
    process.wait()
    (folder / "slow.wav").unlink()
    assert "Skipping 3 of 5" in voxport("transcribe", folder, "-m", export(MODEL), "-o", tmp_path / "out").stderr
    assert len(outputs(tmp_path / "out")) == 5


@pytest.mark.parametrize("first", [0, 1])
def test_shards_share_out_the_work(transcribe, folder, tmp_path, first):
    counts = []
    for index in range(first, first + 3):
        assert "Skipping" not in transcribe("in", "-o", "out", "--shard", f"{index}/3").stderr
        counts.append(len(outputs(tmp_path / "out")))
    assert counts == ([2, 4, 5] if first else [1, 3, 5])
    assert "Skipping 5 of 5" in transcribe("in", "-o", "out").stderr


def test_one_channel(transcribe, words, tmp_path):
    call = save(tmp_path / "call.wav", np.stack([0 * HELLO, HELLO], axis=1))
    assert [transcribe(call, "--channel", number).stdout for number in (1, 2)] == ["\n", words]
    assert "only 2" in transcribe(call, "--channel", 3, status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["-f", "srt,vtt"], 2, "-o"),
        (["--shard", "4/3"], 2, "I/N"),
        (["--channel", "0"], 2, "from 1"),
        (["--track", "0"], 2, "--track"),
        (["--raw-channels", "2"], 2, "--raw-rate"),
        (["--cue-seconds", "0"], 2, "0.5"),
        (["--beam-size", "0"], 2, "--beam-size"),
        (["--hotwords", "absent.txt"], 1, "No such file"),
        (["--list", "absent"], 1, "No such file"),
    ],
)
def test_refusals(transcribe, arguments, status, cause):
    result = transcribe(SAMPLE, *arguments, status=status)
    assert cause in result.stderr
    assert result.stdout == ""


def test_ffmpeg_gets_only_its_file(transcribe, tmp_path):
    ffmpeg("-i", SAMPLE, tmp_path / "other.ts")
    assert transcribe("other.ts").stdout.strip()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/other.ts"
        names = []
        for number, target in enumerate(["other.ts", tmp_path / "other.ts", address]):
            playlists = {
                "m3u8": f"#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\n{target}\n#EXT-X-ENDLIST\n",
                "wav": f"ffconcat version 1.0\nfile '{target}'\n",
                "mpd": '<MPD xmlns="urn:mpeg:dash:schema:mpd:2011" '
                'profiles="urn:mpeg:dash:profile:isoff-on-demand:2011">'
                '<Period><AdaptationSet mimeType="audio/mp2t"><Representation id="1">'
                f"<BaseURL>{target}</BaseURL></Representation></AdaptationSet></Period></MPD>",
            }
            for extension, content in playlists.items():
                names.append(f"list{number}.{extension}")
                (tmp_path / names[-1]).write_text(content)
                assert transcribe("-", input=content, status=1).stdout == ""
        result = transcribe(*names, address, "concat:other.ts", status=1)
        assert result.stdout == ""
        assert f"{len(names) + 2} of {len(names) + 2} recordings failed" in result.stderr
        assert not select.select([listener], [], [], 0)[0]
