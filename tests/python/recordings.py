"""Makes recordings for the tests out of real speech, and reads what the program says of them."""

import itertools
import json
import re
import subprocess
from pathlib import Path

import numpy as np
import soundfile

RATE = 16000
MODELS = ["whisper-base", "wav2vec2-base"]


class Clips:
    """The real recordings, by the names of their files."""

    def __init__(self, speech):
        self.folder = speech
        lines = [line for name in ("en", "multi") for line in (speech / f"{name}.jsonl").read_text().splitlines()]
        self.rows = {Path(row["audio_filepath"]).stem: row for row in map(json.loads, lines)}

    def path(self, name):
        return self.folder / self.rows[name]["audio_filepath"]

    def read(self, name):
        samples, rate = soundfile.read(self.path(name), dtype="float32")
        if rate == RATE and samples.ndim == 1:
            return samples
        return np.frombuffer(ffmpeg("-i", self.path(name), "-ar", RATE, "-ac", 1, "-f", "f32le", "-"), np.float32)

    def samples(self, *names, peak=None):
        joined = np.concatenate([self.read(name) for name in names])
        return joined if peak is None else scaled(joined, peak)

    def text(self, *names):
        return " ".join(self.rows[name]["text"] for name in names)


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


def scaled(samples, decibels):
    return samples * 10 ** (decibels / 20) / np.abs(samples).max()


def edits(heard, said):
    row = list(range(len(said) + 1))
    for word in heard:
        diagonal, row[0] = row[0], row[0] + 1
        for index, other in enumerate(said, 1):
            diagonal, row[index] = row[index], min(row[index] + 1, row[index - 1] + 1, diagonal + (word != other))
    return row[-1]


def assert_says(text, reference, errors=0.15):
    """Whisper spells a word or two in its own way; a sentence that is lost or doubled costs far more."""
    heard, said = words_of(text), words_of(reference)
    assert edits(heard, said) <= max(1, errors * len(said)), text


def transcribe_all(voxport, folder, *options):
    """The results by the files' names, and what was printed beside them: one process for all."""
    run = voxport("transcribe", *sorted(folder.iterdir()), "-f", "jsonl", *options)
    results = map(json.loads, run.stdout.splitlines())
    return {result["file"].rsplit("/", 1)[1].split(".")[0]: result for result in results}, run.stderr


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


def tiny_reference(folder, seconds=5):
    """A known speaker for the tiny pipeline. Its random weights hear speech as two people, and silence as one."""
    path = folder / "ann.wav"
    save(path, silence(seconds))
    return path
