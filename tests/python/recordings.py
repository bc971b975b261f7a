"""Makes recordings for the tests out of real speech, and reads what the program says of them."""

import itertools
import json
import re
import subprocess

import numpy as np
import soundfile

RATE = 16000
MODELS = ["whisper-base", "wav2vec2-base"]


def chapter_clips(speech):
    """The clips of one LibriSpeech chapter in order, each as its samples and its text."""
    rows = [json.loads(line) for line in (speech / "en.jsonl").read_text().splitlines()]
    rows = sorted(
        (row for row in rows if "1089-134686" in row["audio_filepath"]), key=lambda row: row["audio_filepath"]
    )
    return [(soundfile.read(speech / row["audio_filepath"], dtype="float32")[0], row["text"]) for row in rows]


def silence(seconds):
    return np.zeros(round(seconds * RATE), np.float32)


def save(path, samples, subtype="PCM_16", **options):
    soundfile.write(path, samples, RATE, subtype=subtype, **options)
    return path


def pcm(samples):
    return (samples * 32767).astype("<i2").tobytes()


def ffmpeg(*arguments, content=b""):
    """Gives it `content` as its standard input, and returns its standard output."""
    command = ["ffmpeg", "-nostdin", "-v", "error", "-y", *map(str, arguments)]
    return subprocess.run(command, input=content, check=True, stdout=subprocess.PIPE).stdout


def words_of(text):
    return re.findall(r"[\w']+", text.lower())


def timed_words(result):
    return [word for segment in result["segments"] for word in segment["words"]]


def cues_of(subtitles):
    """Each cue of an SRT or VTT file as its start, its end and its lines."""

    def seconds(clock):
        return sum(
            float(part) * unit for part, unit in zip(clock.replace(",", ".").split(":"), (3600, 60, 1), strict=True)
        )

    found = re.findall(r"^(\S+) --> (\S+)\n((?:.+\n)+)", subtitles, re.MULTILINE)
    return [(round(seconds(start), 3), round(seconds(end), 3), text.splitlines()) for start, end, text in found]


def assert_readable(cues, result):
    """The default limits hold, and the cues are the transcript's words, each inside its own."""
    words = iter(timed_words(result))
    for start, end, lines in cues:
        assert 0 < end - start <= 7.0001 and len(lines) <= 2 and max(map(len, lines)) <= 42
        for text in " ".join(lines).split():
            word = next(words)
            assert word["word"] == text and start <= word["start"] <= word["end"] <= end
    assert next(words, None) is None
    assert all(earlier[1] <= later[0] for earlier, later in itertools.pairwise(cues))
