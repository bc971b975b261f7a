"""Words while they are spoken: `transcribe --live`, a slow pipe, the microphone and Python."""

import contextlib
import itertools
import json
import os
import pty
import re
import select
import signal
import subprocess

import numpy as np
import pytest
import soundfile

import paths
import voxport as vx
from recordings import RATE, pcm, silence, words_of
from serving import SAMPLE_TEXT, eventually

SAMPLES = soundfile.read(paths.SAMPLE, dtype="float32")[0]
TWICE = np.concatenate([SAMPLES, silence(1.5), SAMPLES]).astype(np.float32)
WORDS = words_of(SAMPLE_TEXT)
RAW = "-", "--raw-rate", str(RATE)

pytestmark = pytest.mark.usefixtures("own_cache")


@pytest.fixture(scope="module")
def base():
    with vx.SpeechToText("whisper-base") as model:
        yield model


def in_step(model, samples, rate=RATE, **options):
    """Each event with the seconds that had been pushed, as on a machine that needs no time."""
    events = []
    with model.live(rate, **options) as session:
        for end in range(rate // 20, len(samples) + rate // 20, rate // 20):
            new = session.push(samples[end - rate // 20 : end])
            while more := session.wait(300):
                new += more
            events += [(end / rate, event) for event in new]
        return events + [(np.inf, event) for event in session.finish()]


def texts(events, kind):
    return [event.segment.text for _, event in events if event.type == kind]


def close_to(text, words=WORDS):
    """A clip that grows is heard a little otherwise than a whole one."""
    heard = words_of(text)
    return abs(len(heard) - len(words)) <= 1 and len(set(words) - set(heard)) <= 1


@contextlib.contextmanager
def listening(*arguments, stdout=subprocess.PIPE):
    command = [paths.PROGRAM, "transcribe", "-m", "whisper-base", *arguments]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=stdout, stderr=subprocess.PIPE, bufsize=0) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize(
    "name, options",
    [("whisper-base", {}), ("whisper-tiny", {"precision": "fp32"}), ("wav2vec2-base", {})],
    ids=["drafts", "one token at a time", "ctc"],
)
def test_words_are_committed_while_the_speech_goes_on(name, options):
    with vx.SpeechToText(name, **options) as model:
        events = in_step(model, TWICE)
        whole = words_of(model.transcribe(SAMPLES, sample_rate=RATE).text)
    first, second = texts(events, "utterance")
    assert close_to(first, whole) and close_to(second, whole)
    assert "".join(texts(events, "words")) == first + second
    early = [event for at, event in events if at < len(SAMPLES) / RATE and event.type == "words"]
    assert any(event.segment.words for event in early) and any(event.tentative for event in early)
    times = [
        time for _, event in events if event.type == "words" for w in event.segment.words for time in (w.start, w.end)
    ]
    assert times == sorted(times)
    assert [event.type for _, event in events if event.type.startswith("speech")] == [
        "speech_started",
        "speech_stopped",
    ] * 2


def test_each_utterance_keeps_its_own_language(base, speech):
    """On the start of a sentence, the model wavers between the language and an English translation."""
    rows = {row["lang"]: row for row in map(json.loads, (speech / "multi.jsonl").read_text().splitlines())}
    languages = ["fr", "ja", "ko", "ru"]
    sounds = [np.append(soundfile.read(speech / rows[code]["audio_filepath"])[0], silence(1.25)) for code in languages]
    heard = [event.segment.language for _, event in in_step(base, np.concatenate(sounds)) if event.type == "utterance"]
    assert [code for code, _ in itertools.groupby(heard)] == languages


def test_a_longer_pause_keeps_one_utterance_and_a_beam_works(base):
    (text,) = texts(in_step(base, TWICE, pause=3, beam_size=2, language="en"), "utterance")
    assert close_to(text, WORDS * 2)


def test_sessions_in_one_batch_get_what_each_gets_alone(base):
    """Their known words and drafts differ in length, so their rows are padded."""
    starts = [0, RATE // 2, RATE]
    alone = [
        texts(in_step(base, np.append(silence(0.4), SAMPLES[start:]), language="en"), "utterance") for start in starts
    ]
    sessions = [base.live(RATE, language="en") for _ in starts]
    together = [[] for _ in starts]
    for end in range(RATE // 20, len(SAMPLES) + RATE, RATE // 20):
        for start, session, events in zip(starts, sessions, together, strict=True):
            events += session.push(np.append(silence(0.4), SAMPLES[start:])[end - RATE // 20 : end])
        for session, events in zip(sessions, together, strict=True):
            while more := session.wait(300):
                events += more
    for session, events, expected in zip(sessions, together, alone, strict=True):
        assert [event.segment.text for event in (*events, *session.finish()) if event.type == "utterance"] == expected


def test_python_takes_bytes_and_channels_and_refuses_the_rest(base):
    stereo = np.repeat(SAMPLES, 3)[:, None] * [1, 1]
    for rate, block in [(RATE, pcm(SAMPLES)), (3 * RATE, stereo)]:
        with base.live(rate) as session:
            assert session.push(b"") == session.wait(0) == ()
            assert close_to((session.push(block) + session.finish())[-1].segment.text)
    with pytest.raises(vx.UsageError, match="closed"):
        session.finish()
    with pytest.raises(vx.UsageError, match="whole 16-bit"):
        base.live(RATE).push(b"abc")
    for rate, options in [(0, {}), (RATE, {"diarize": True}), (RATE, {"pause": 0})]:
        with pytest.raises(vx.UsageError):
            base.live(rate, **options)
    assert texts(in_step(base, np.full(3 * RATE, np.nan)), "utterance") == []


def test_a_pipe_gets_json_lines_and_a_file_the_transcript(tmp_path):
    with listening(*RAW, "--live", "-o", tmp_path / "out.srt") as process:
        process.stdin.write(pcm(np.append(SAMPLES, silence(1))))
        events = [json.loads(process.stdout.readline())]
        while events[-1]["type"] != "utterance":
            events.append(json.loads(process.stdout.readline()))
        process.stdin.close()
        assert (process.stdout.read(), process.wait(300)) == (b"", 0)
    assert events[0]["type"] == "speech_started"
    assert close_to(events[-1]["text"])
    assert events[-1]["words"] == [word for event in events if event["type"] == "words" for word in event["words"]]
    assert close_to(re.sub(r"(?m)^\d.*", "", (tmp_path / "out.srt").read_text()))


def test_a_terminal_gets_text_and_ctrl_c_keeps_the_last_words(tmp_path):
    screen, terminal = pty.openpty()
    with listening(*RAW, "--live", "--pause", "60", "-o", tmp_path / "out.txt", stdout=terminal) as process:
        os.close(terminal)
        process.stdin.write(pcm(SAMPLES))
        shown = b""
        while WORDS[-1].encode() not in shown.lower():
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        assert process.wait(300) == 130
    with contextlib.suppress(OSError):
        while more := os.read(screen, 4096):
            shown += more
    os.close(screen)
    left = " ".join(line.rpartition("\r\x1b[K")[2] for line in shown.decode().split("\r\n"))
    assert close_to(left)
    assert left.split() == (tmp_path / "out.partial.txt").read_text().split()


def test_a_slow_pipe_is_cut_at_its_first_good_pause():
    """No pause is long enough to end an utterance, and the speech ends before it fills a window."""
    loud = np.flatnonzero(np.abs(SAMPLES) > 0.02)
    speech = np.tile(np.append(SAMPLES[loud[0] : loud[-1]], silence(0.5)), 6)
    with listening(*RAW, "--pause", "0.9") as process:
        # More than the pipe holds, so that the model has loaded when the speech starts.
        process.stdin.write(pcm(silence(6)))
        for index, block in enumerate(np.array_split(speech, len(speech) // (RATE // 10))):
            process.stdin.write(pcm(block))
            # Later it comes more slowly, to give a busy machine time.
            if select.select([process.stdout], [], [], 0.1 if index < 80 else 0.25)[0]:
                break
        else:
            pytest.fail("nothing was printed")
        assert close_to(process.stdout.readline().decode())


def test_the_microphone_is_read_through_ffmpeg(voxport, tmp_path, monkeypatch):
    """ALSA's own `file` plug-in plays the part of the device."""
    (tmp_path / "sound.raw").write_bytes(pcm(np.repeat(np.append(SAMPLES, silence(2)), 6)))
    device = f'type file slave.pcm {{ type null }} file "/dev/null" infile "{tmp_path}/sound.raw"'
    (tmp_path / "alsa.conf").write_text(f"pcm.default {{ {device} }}\n")
    monkeypatch.setenv("ALSA_CONFIG_PATH", str(tmp_path / "alsa.conf"))
    with listening("--mic", "--live") as process:
        event = eventually(lambda: (event := json.loads(process.stdout.readline()))["type"] == "utterance" and event)
        assert close_to(event["text"])
        process.send_signal(signal.SIGINT)
        assert process.wait(300) == 130
    missing = voxport("transcribe", "--mic-device", "nothing", "-m", paths.TINY_MODEL, status=1)
    assert "the microphone cannot be opened" in missing.stderr and "nothing" in missing.stderr


@pytest.mark.parametrize(
    "flags, cause",
    [
        (["--mic", "a.wav"], "takes the place"),
        (["--mic", "--channel", "2"], "--channel is for files"),
        (["--live", "a.wav", "b.wav"], "one input"),
        (["--live", "-", "-f", "srt"], "with -o FILE"),
        (["--live", "-", "--diarize"], "leave out --live"),
        (["-", "--pause", "0"], "--pause"),
    ],
)
def test_flags_that_do_not_go_together_are_named(voxport, flags, cause):
    assert cause in voxport("transcribe", *flags, status=2).stderr
