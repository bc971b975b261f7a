"""`speak`: what reaches a Piper voice, the formats, long runs that are killed, bad input, and a real voice by ear."""

import io
import json
import os
import pty
import re
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile

import paths
from piper_voices import needs_espeak, runs_in, write_voice
from recordings import ffmpeg

ESPEAK = shutil.which("espeak-ng")
STORY = Path(__file__).with_name("lighthouse.txt").read_text()
# What piper-tts 1.8.0 gives its graph, with the espeak-ng voice "en".
PIPER_PHONEMES = {
    "The birch canoe slid on the smooth planks.": "ðə bˈɜːtʃ kənˈuː slˈɪd ɒnðə smˈuːð plˈaŋks.",
    "Hello, world!": "həlˈəʊ, wˈɜːld!",
    "Is it raining in the north, or is it only fog?": "ɪz ɪt ɹˈeɪnɪŋ ɪnðə nˈɔːθ, ɔːɹ ɪz ɪt ˈəʊnli fˈɒɡ?",
    "She had one rule: never look back; always walk on.": "ʃiː had wˈɒn ɹˈuːl: nˈɛvə lˈʊk bˈak; ˈɔːlweɪz wˈɔːk ˈɒn.",
    "It was a well-known fact — or so they thought.": "ɪt wʌzɐ wˈɛlnˈəʊn fˈakt; ɔː sˌəʊ ðeɪ θˈɔːt.",
    '"Stop," he said, "or I will call the guard!"': "stˈɒp, hiː sˈɛd, ɔːɹ aɪ wɪl kˈɔːl ðə ɡˈɑːd!",
}


@pytest.fixture
def letters(tmp_path_factory):
    """A voice that reads letters, and so needs no espeak-ng."""
    return write_voice(tmp_path_factory.mktemp("voice") / "letters.onnx", phoneme_type="text")


@pytest.fixture
def voice(tmp_path_factory):
    return write_voice(tmp_path_factory.mktemp("voice") / "voice.onnx")


@pytest.fixture
def heard(voxport):
    return lambda *arguments, **options: runs_in(
        voxport("speak", "-o", "-", *arguments, encoding=None, **options).stdout
    )


def names_in(folder):
    return [path.name for path in folder.iterdir()]


def wrapped_espeak(folder, script):
    program = folder / "espeak"
    program.write_text(f'#!/bin/sh\n{script}\nexec {ESPEAK} "$@"\n')
    program.chmod(0o755)
    return {"VOXPORT_ESPEAK": program}


@needs_espeak
def test_the_graph_gets_the_phonemes_that_piper_gives_it(heard, voice):
    runs = heard("-m", voice, " ".join(PIPER_PHONEMES))
    assert [run.phonemes for run in runs] == list(PIPER_PHONEMES.values())
    assert runs[0].scales == [60, 120, 80]


@needs_espeak
def test_other_languages_and_vowel_clusters(heard, tmp_path):
    german = write_voice(tmp_path / "de.onnx", espeak={"voice": "de"}, vowel_clusters=[["a", "ɪ"]])
    greeting, number = heard("-m", german, "-l", "German", "Schöne Füße, ich mag das Team. 2")
    assert greeting.phonemes == "ʃˈøːnə fˈyːsə, ɪc\u0327 mˈɑːk das tˈiːm."
    assert number.symbols[2:-1:2] == ["t", "s", "v", "ˈ", "aɪ", "."]


@needs_espeak
def test_text_is_never_an_option_or_a_command(heard, voice, tmp_path):
    env = wrapped_espeak(tmp_path, f'echo "$@" >> {tmp_path}/arguments')
    texts = [
        "--version",
        "-w out",
        "Say [[z'u:]]",
        "Say [\u00ad[z'u:]]",
        "Say \x0150S",
        '&lt;break time="1s"/>',
        "[[pktpktkp]]",
    ]
    said = [heard("-m", voice, "--", text, env=env, cwd=tmp_path)[0].phonemes for text in texts]
    assert set((tmp_path / "arguments").read_text().splitlines()) == {"-q --ipa -b 1 -s 449 -v en"}
    assert "vˈɜːʃən" in said[0] and "ˈaʊt" in said[1] and "fˈɪfti" in said[4] and "bɹˈeɪk" in said[5]
    assert "zˈuː" not in said[2] + said[3] and "pktpktkp" not in said[6]


@needs_espeak
def test_a_batch_shares_one_run_of_espeak(voxport, voice, tmp_path):
    env = wrapped_espeak(tmp_path, f"echo >> {tmp_path}/runs")
    voxport("speak", "One, two; three. " * 65, "-m", voice, "-o", tmp_path / "out.wav", env=env)
    assert (tmp_path / "runs").read_text() == "\n" * 3


@needs_espeak
def test_characters_that_cannot_be_said_are_reported(voxport, voice, tmp_path):
    notes = voxport("speak", "Press ⌘, or 你 “now” & (then) go…", "-m", voice, "-o", tmp_path / "out.wav").stderr
    assert set(re.findall(r"(\S) \(U\+", notes)) == {"⌘", "你"}
    assert "nothing" in voxport("speak", "你好", "-m", voice, "-o", tmp_path / "no.wav", status=1).stderr
    assert names_in(tmp_path) == ["out.wav"]


def test_a_missing_or_failing_espeak_is_explained(voxport, voice, tmp_path):
    command = ["speak", "Hi", "-m", voice, "-o", tmp_path / "out.wav"]
    assert "apt install espeak-ng" in voxport(*command, status=1, env={"PATH": tmp_path, "VOXPORT_ESPEAK": None}).stderr
    assert "no data" in voxport(*command, status=1, env=wrapped_espeak(tmp_path, "echo no data >&2; exit 1")).stderr
    assert names_in(tmp_path) == ["espeak"]


def test_speakers_speed_and_seeds(heard, voxport, tmp_path):
    speakers = {"Ann": 0, "Bob": 1, "0": 2}
    model = write_voice(tmp_path / "v.onnx", phoneme_type="text", num_speakers=3, speaker_id_map=speakers)
    assert [heard("hi", "-m", model, "--voice", name)[0].speaker for name in ["bob", "0", "1"]] == [1, 2, 1]
    assert "Ann, Bob" in voxport("speak", "hi", "-m", model, "--voice", "Eve", "-o", "-", status=2).stderr
    assert heard("hi", "-m", model, "--speed", 2)[0].scales == [60, 60, 80]

    def noise(*options):
        return [tuple(run.noise) for run in heard("Hi. Hi. Ho.", "-m", model, *options)]

    assert noise("--seed", 7) == noise("--seed", 7)
    assert len({*noise("--seed", 7), *noise()}) == 6


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_text_and_lexicons_as_people_save_them(heard, letters, tmp_path, encoding):
    mark = "\ufeff" if encoding == "utf-16-be" else ""
    text = f"{mark}Dr. Nginx has $2.\r\n\r\nThe end\r\n".encode(encoding)
    (tmp_path / "text").write_bytes(text)
    (tmp_path / "lexicon").write_bytes(f"{mark}nginx = Engine X-ray\r\n".encode(encoding))
    options = ["-m", letters, "--lexicon", tmp_path / "lexicon"]
    for runs in [heard("--file", tmp_path / "text", *options), heard(*options, input=text)]:
        assert [run.phonemes for run in runs] == ["doctor engine xray has two dollars.", "the end"]


@pytest.mark.parametrize("name", ["wav", "flac"])
def test_lossless_formats_hold_the_raw_samples(voxport, letters, tmp_path, name):
    command = ["speak", "One. Two.", "-m", letters, "-o"]
    raw = voxport(*command, "-", encoding=None).stdout
    voxport(*command, tmp_path / f"new/out.{name.upper()}")
    samples, rate = soundfile.read(tmp_path / f"new/out.{name.upper()}", dtype="int16")
    assert (samples.tobytes(), rate) == (raw, 16000)


def test_a_folder_gives_a_file_each_and_only_what_changed_is_made_again(voxport, letters, tmp_path):
    book, out = tmp_path / "book", tmp_path / "out"
    (book / "part").mkdir(parents=True)
    for name, text in {"a.txt": "One.", "empty.txt": "", "part/b.txt": "Two.", "cover.jpg": "x"}.items():
        (book / name).write_text(text)
    command = ["speak", "--file", book, "-m", letters, "-f", "flac", "-o", out]
    assert "empty.txt: the text is empty" in voxport(*command, status=1).stderr
    before = {path: path.stat().st_mtime_ns for path in out.rglob("*.flac")}
    assert set(before) == {out / "a.flac", out / "part/b.flac"}
    (book / "empty.txt").unlink()
    (book / "a.txt").write_text("Three.")
    assert "1 of 2 files" in voxport(*command).stderr
    assert [path for path in before if path.stat().st_mtime_ns != before[path]] == [out / "a.flac"]


@needs_espeak
@pytest.mark.parametrize("stop, status", [("KILL", -signal.SIGKILL), ("INT", 130)])
def test_a_stopped_run_resumes_inside_a_file(voxport, voice, tmp_path, stop, status):
    env = wrapped_espeak(
        tmp_path, f"echo >> {tmp_path}/runs; [ $(wc -l < {tmp_path}/runs) -eq 3 ] && kill -{stop} $PPID"
    )
    command = ["speak", STORY * 4, "-m", voice, "-o"]
    out = tmp_path / "out" / "story.flac"
    voxport(*command, out, env=env, status=status)
    assert not out.exists()
    assert "Resuming after 64 of" in voxport(*command, out, env=env).stderr
    voxport(*command, tmp_path / "whole.flac")
    assert out.read_bytes() == (tmp_path / "whole.flac").read_bytes()
    assert names_in(out.parent) == [out.name]


@pytest.mark.parametrize("name", ["wav", "flac", "mp3"])
def test_a_full_disk_leaves_the_old_file(voxport, letters, tmp_path, name):
    out = tmp_path / f"out.{name}"
    out.write_text("old")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))

    assert "cannot write" in voxport("speak", STORY, "-m", letters, "-o", out, status=1, preexec_fn=limit).stderr
    assert out.read_text() == "old" and not list(tmp_path.glob("*.partial"))


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        ([""], 1, "the text is empty"),
        ([], 1, "standard input: the text is empty"),
        (["?!"], 1, "nothing to say"),
        (["--file", "nowhere.txt"], 1, "nowhere.txt"),
        (["--file", paths.SAMPLE], 1, "UTF-8"),
        (["Hi", "--file", "x"], 2, "not both"),
        (["Hi", "-o", "out.m4a"], 2, "wav, flac, ogg, mp3, pcm"),
        (["Hi", "-o", "out.npy"], 2, "no spectrogram"),
        (["Hi", "--speed", "0"], 2, "from 0.25 to 4"),
        (["Hi", "--speed", "nan"], 2, "must be a number"),
        (["Hi", "--seed", "-1"], 2, "0 or more"),
        (["Hi", "--threshold", "0.4"], 2, "cannot use --threshold"),
        (["Hi", "--voice", "amy"], 2, "one speaker"),
        (["Hi", "--voice", "amy.npy"], 2, "takes the name of a speaker"),
        (["Hi", "-l", "de"], 2, "it has en"),
        (["Hi", "--precision", "int8"], 2, "fp32"),
        (["Hi", "--lexicon", "nowhere"], 1, "nowhere"),
        (["Hi", "-m", paths.TINY_MODEL], 2, "cannot speak"),
    ],
)
def test_bad_input(voxport, letters, tmp_path, arguments, status, message):
    assert message in voxport("speak", "-m", letters, "-o", "out.wav", *arguments, status=status, cwd=tmp_path).stderr
    assert not names_in(tmp_path)


@pytest.mark.parametrize("flag", ["--voice", "--lexicon"])
def test_what_is_read_is_never_overwritten(voxport, letters, tmp_path, flag):
    (tmp_path / "me.wav").write_text("a = b")
    result = voxport("speak", "Hi", "-m", letters, flag, "me.wav", "-o", "./me.wav", status=2, cwd=tmp_path)
    assert "also an input" in result.stderr
    assert (tmp_path / "me.wav").read_text() == "a = b"


def test_audio_is_not_written_to_a_terminal(voxport, letters):
    ends = pty.openpty()
    streams = dict(capture_output=False, stdout=ends[1], stderr=subprocess.PIPE)
    assert "terminal" in voxport("speak", "Hi", "-m", letters, "-o", "-", status=2, **streams).stderr
    for end in ends:
        os.close(end)


def test_a_voice_is_named_by_either_file_or_its_folder(heard, voxport, letters):
    for name in [letters, f"{letters}.json", letters.parent]:
        assert heard("Hi", "-m", name)[0].phonemes == "hi"
    assert "piper" in voxport("inspect", letters).stdout
    assert "use it with speak" in voxport("transcribe", paths.SAMPLE, "-m", letters, status=2).stderr
    write_voice(letters.with_name("another.onnx"))
    assert heard("Hi", "-m", letters)[0].phonemes == "hi"
    assert "another.onnx, letters.onnx" in voxport("speak", "Hi", "-m", letters.parent, "-o", "-", status=1).stderr


def test_broken_voices(voxport, letters):
    def error():
        return voxport("speak", "Hi", "-m", letters, "-o", "-", status=1, env={"VOXPORT_ESPEAK": "true"}).stderr

    config = letters.with_suffix(".onnx.json")
    good = json.loads(config.read_text())
    for change, message in [
        ({"phoneme_type": "pinyin"}, "phoneme_type"),
        ({"phoneme_type": "espeak", "espeak": {"voice": "--help"}}, "cannot be the name"),
        ({"num_speakers": 2}, "sid"),
        ({"audio": {}}, "sample_rate"),
        ({"phoneme_id_map": {"a": [1]}}, "lacks"),
        ({"phoneme_id_map": good["phoneme_id_map"] | {"a": [1] * 5}}, "has 5 ids"),
    ]:
        config.write_text(json.dumps(good | change))
        assert message in error()
    config.unlink()
    assert "NAME.onnx.json" in error()
    config.write_text(json.dumps(good))
    letters.write_bytes(letters.read_bytes()[:100])
    assert "truncated" in error()


def decoded(content):
    return np.frombuffer(ffmpeg("-i", "-", "-f", "f32le", "-", content=content), "<f4")


@needs_espeak
@pytest.mark.parametrize("name", ["wav", "flac", "ogg", "mp3"])
def test_the_default_voice_in_each_format_as_a_file_and_a_stream(voxport, spoken_greeting, tmp_path, name):
    voxport("speak", "Hello. Goodbye.", "-o", tmp_path / f"out.{name}")
    content = (tmp_path / f"out.{name}").read_bytes()
    info = soundfile.info(io.BytesIO(content))
    assert (info.format, info.samplerate, info.frames) == (name.upper(), 22050, len(spoken_greeting))
    stream = voxport("speak", "Hello. Goodbye.", "-o", "-", "-f", name, encoding=None).stdout
    for samples in map(decoded, [content, stream]):
        # An MP3 stream cannot say how much the encoder put in front.
        spare = len(samples) - len(spoken_greeting)
        assert 0 <= spare < 4000
        spectra = [np.fft.rfft(each / np.linalg.norm(each), len(samples)) for each in (samples, spoken_greeting)]
        assert np.fft.irfft(spectra[0] * spectra[1].conj(), len(samples)).max() > 0.98


@pytest.fixture(scope="module")
def spoken_greeting(voxport):
    return np.frombuffer(voxport("speak", "Hello. Goodbye.", "-o", "-", encoding=None).stdout, "<i2") / np.float32(
        2**15
    )


@needs_espeak
@pytest.mark.parametrize("punctuation", [True, False])
def test_whisper_understands_the_default_voice(voxport, tmp_path, punctuation):
    assert len(STORY) >= 2000
    text = STORY if punctuation else " ".join(re.sub(r"[.,?](?!\d)", "", STORY).lower().split())
    voxport("speak", "-o", tmp_path / "story.wav", input=text)
    manifest = tmp_path / "story.jsonl"
    manifest.write_text(json.dumps({"audio_filepath": "story.wav", "text": STORY, "lang": "en"}))
    result = json.loads(voxport("eval", manifest, "-m", "whisper-base", "--json").stdout)
    hypothesis = result["items"][0]["hypothesis"]
    print(f"WER {result['wer']:.2%} on {result['audio_seconds']:.0f} s: {hypothesis}")
    assert result["wer"] < 0.08
    assert hypothesis.rstrip(".").endswith("family")
