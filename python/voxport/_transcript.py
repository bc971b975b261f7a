"""What was said. Times are seconds on the recording's clock, and None is what the model does not say."""

from dataclasses import dataclass
from typing import Unpack

from voxport import _native
from voxport._calls import calling
from voxport._options import SubtitleOptions
from voxport._tables import by_name


@dataclass(frozen=True, kw_only=True)
class Word:
    """A word, with its punctuation."""

    text: str
    start: float
    end: float
    confidence: float = 0  # From 0 to 1; 0 where the model gives none.
    estimated: bool = False  # The model timed only the segment, whose time was shared out among its words.


@dataclass(frozen=True, kw_only=True)
class Segment:
    """A phrase. It has words if `word_times` was asked for."""

    text: str
    start: float
    end: float
    words: tuple[Word, ...] = ()
    language: str | None = None
    emotion: str | None = None
    event: str | None = None
    channel: int | None = None  # From 1, if the channels were kept apart.
    track: int | None = None  # From 1, if several audio tracks share the timeline.
    speaker: str | None = None  # With `diarize`.


@dataclass(frozen=True, kw_only=True)
class LiveEvent:
    """What a live session reports.

    `speech_started` and `speech_stopped` have only times. `words` has those that are newly committed, and its text
    starts with the space before them. `utterance` has all of one that has ended. `warning` has its message as the text.
    """

    type: str
    utterance: int  # From 1.
    segment: Segment
    tentative: str = ""  # For `words`: what seems to follow them, and may still change.


@dataclass(frozen=True, kw_only=True)
class Turn:
    """While one person speaks. The turns of several may overlap."""

    speaker: str
    start: float
    end: float
    channel: int | None = None
    track: int | None = None


@dataclass(frozen=True, kw_only=True)
class TranscriptWarning:
    """A part of a recording where the transcript may be wrong or incomplete, such as speech that gave no words."""

    message: str
    start: float
    end: float


@dataclass(frozen=True, kw_only=True)
class Transcript:
    """What was said in one recording."""

    name: str
    text: str
    language: str | None  # The one spoken longest.
    duration: float
    segments: tuple[Segment, ...]
    warnings: tuple[TranscriptWarning, ...] = ()
    turns: tuple[Turn, ...] = ()  # With `diarize`.

    def format(self, format: str, **options: Unpack[SubtitleOptions]) -> str:
        """Returns it as txt, json, jsonl, srt, vtt, tsv, md or rttm, as the command line writes them."""
        with calling():
            return _native.format_transcript(self, format, by_name(options, "subtitles"))


@dataclass(frozen=True, kw_only=True)
class EvaluatedItem:
    """One line of a manifest. If it has an error, it counts towards no figure."""

    file: str
    reference: str
    hypothesis: str
    error: str | None = None
    warnings: tuple[TranscriptWarning, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """Error rates, as fractions, and speed."""

    wer: float
    cer: float
    audio_seconds: float
    compute_seconds: float
    failures: int
    items: tuple[EvaluatedItem, ...]
