"""Word error rates on real speech, by a normaliser and a scorer that are not ours; and word times."""

import difflib
import re

import jiwer
import numpy as np
from whisper_normalizer.english import EnglishTextNormalizer

from bench.measure import Word
from bench.results import Row
from bench.workspace import Recording, Transcript, Workspace


def word_error_percent(references: list[str], transcripts: list[str]) -> float:
    normalize = EnglishTextNormalizer()
    return 100 * float(jiwer.wer([normalize(text) for text in references], [normalize(text) for text in transcripts]))


def score(space: Workspace, clips: list[Recording], *model: Word) -> float:
    return word_error_percent([clip.text for clip in clips], space.texts(clips, "-m", *model))


def precisions(space: Workspace) -> None:
    clips = space.english()
    for model in "whisper-base", "wav2vec2-base":
        builds: dict[str, list[Word]] = {
            "fp32": [model, "--precision", "fp32"],
            "Exported int8": [space.export(model, "int8")[0]],
            "Tuned build": [model],
        }
        rates = {f"{name}, WER %": score(space, clips, *options) for name, options in builds.items()}
        space.record("accuracy", {"Model": model, **rates})


def start_distances(first: Transcript, second: Transcript) -> list[float]:
    """In milliseconds, of the words that both have."""
    ones, others = ([word for part in each["segments"] for word in part["words"]] for each in (first, second))
    spelt, respelt = ([re.sub(r"\W", "", word["word"].lower()) for word in words] for words in (ones, others))
    return [
        1000 * abs(ones[one + i]["start"] - others[other + i]["start"])
        for one, other, count in difflib.SequenceMatcher(None, spelt, respelt).get_matching_blocks()
        for i in range(count)
    ]


def timed_transcripts(space: Workspace, clips: list[Recording], model: str) -> list[Transcript]:
    return space.transcripts(clips, "-m", model, "-l", "en", "--no-vad")


def word_times(space: Workspace) -> None:
    """No recording here has reference times, so Whisper's are compared with those of a CTC model."""
    clips = list({clip.speaker: clip for clip in space.english() if clip.seconds <= 10}.values())[:10]
    reference = timed_transcripts(space, clips, "wav2vec2-base")
    for model in "whisper-tiny", "whisper-base", "whisper-small":
        pairs = zip(reference, timed_transcripts(space, clips, model), strict=True)
        distances = [distance for pair in pairs for distance in start_distances(*pair)]
        middle, high = (round(np.percentile(distances, share)) for share in (50, 90))
        row: Row = {"Model": model, "Words": len(distances)}
        space.record("word-times", row | {"Median distance, ms": middle, "90th percentile, ms": high})
