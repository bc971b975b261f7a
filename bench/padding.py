"""What Whisper's stored padding changes: a build against its whole windows, on clean and noisy speech."""

from dataclasses import dataclass, replace
from statistics import median

import jiwer
import numpy as np
import soundfile
from whisper_normalizer.basic import BasicTextNormalizer

from bench.accuracy import start_distances, word_error_percent
from bench.measure import BenchError
from bench.results import Row
from bench.workspace import Recording, Transcript, Workspace

NOISE_DECIBELS = 10  # Under the speech.


@dataclass(frozen=True)
class Speech:
    name: str
    clips: list[Recording]
    by_character: bool

    def error_percent(self, transcripts: list[Transcript]) -> float:
        references, texts = [clip.text for clip in self.clips], [each["text"] for each in transcripts]
        if not self.by_character:
            return word_error_percent(references, texts)
        normalize = BasicTextNormalizer()
        wanted, found = (["".join(normalize(text).split()) for text in side] for side in (references, texts))
        return 100 * float(jiwer.cer(wanted, found))


def with_noise(space: Workspace, speech: Speech) -> Speech:
    chance = np.random.default_rng(0)
    clips = []
    for clip in speech.clips:
        samples, rate = soundfile.read(clip.path)
        noise = chance.standard_normal(samples.shape) * samples.std() * 10 ** (-NOISE_DECIBELS / 20)
        clips.append(replace(clip, path=space.scratch / f"noisy-{clip.path.stem}.wav"))
        soundfile.write(clips[-1].path, samples + noise, rate, subtype="FLOAT")
    return Speech(f"{speech.name}, with noise", clips, speech.by_character)


def compare(size: str, space: Workspace, *, is_sensitive: bool = False) -> None:
    """A sensitive model uses its store only if it is told that the speech is English."""
    model = f"whisper-{size}"
    clean = [Speech("English", space.english(), False)]
    if not is_sensitive:
        clean.append(Speech("Other languages", space.recordings("multi.jsonl"), True))
    for speech in (each for quiet in clean for each in (quiet, with_noise(space, quiet))):
        whole = space.transcripts(speech.clips, "-m", model, "--whole-windows")
        stored = space.transcripts(speech.clips, "-m", model, *(["-l", "en"] if is_sensitive else []))
        if stored == whole:
            raise BenchError(f"{model} did not use its store")
        before, after = speech.error_percent(whole), speech.error_percent(stored)
        pairs = list(zip(whole, stored, strict=True))
        distances = [distance for pair in pairs for distance in start_distances(*pair)]
        row: Row = {"Model": model, "Speech": speech.name, "Errors with whole windows, %": before}
        row["Change with the store"] = round(after - before, 2)
        row["Clips with another language"] = sum(one["language"] != other["language"] for one, other in pairs)
        row["Word starts, median ms"] = round(median(distances))
        space.record("padding", row | {"90th percentile, ms": round(np.percentile(distances, 90))})
