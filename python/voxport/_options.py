"""The types of the calls' keywords. The library's tables have their meanings, which `voxport COMMAND --help` shows.

None is the default.
"""

import os
from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict

AnyPath = str | os.PathLike[str]


class HubOptions(TypedDict, total=False):
    """How a model is fetched."""

    revision: str | None
    token: str | None
    cache_dir: AnyPath | None
    offline: bool
    force_download: bool


class SourceOptions(HubOptions, total=False):
    """Where a model's parts are. `language` chooses among the adapters of a model that has one for each."""

    base: AnyPath | None
    vocoder: AnyPath | None
    language: str | None


class LoadOptions(SourceOptions, total=False):
    """How a model is found and run. The first model that a process loads sets the `threads` of all."""

    precision: str | None
    group_size: int | None
    engine: str | None
    device: str | None
    engine_options: Mapping[str, str] | Sequence[str] | None
    threads: int | None
    workers: int | None
    compilation: Literal["from_files", "now", "later"]


class SpeakerOptions(TypedDict, total=False):
    """What is known of the speakers. `known_speaker` has a recording for each name."""

    num_speakers: int | None
    min_speakers: int | None
    max_speakers: int | None
    known_speaker: Mapping[str, AnyPath] | Sequence[str] | None
    diarization_model: AnyPath | None


class DiarizeOptions(SpeakerOptions, LoadOptions, total=False):
    """How turns are found, and how the model for that is run."""

    max_seconds: float | None


class RecognitionOptions(SpeakerOptions, total=False):
    """How recordings are transcribed, wherever the results go."""

    language: str | None
    word_times: bool
    translate: bool
    prompt: str | None
    temperature: float | None
    itn: bool
    beam_size: int | None
    hotwords: Sequence[str] | None
    timestamps: bool
    vad: bool
    pause: float | None
    clip_seconds: float | None
    max_seconds: float | None
    diarize: bool
    # The families' own.
    whole_windows: bool


class TranscribeOptions(RecognitionOptions, total=False):
    """How recordings are transcribed. With `stream_only` the result keeps no text, for a stream without end."""

    stream_only: bool


class AudioOptions(TypedDict, total=False):
    """Which of a file's sound is read."""

    channel: int | Literal["each"] | None
    track: int | None
    raw_rate: int | None
    raw_channels: int | None


class SubtitleOptions(TypedDict, total=False):
    """How cues are cut."""

    line_width: int | None
    cue_lines: int | None
    cue_seconds: float | None


class TranscribeFolderOptions(RecognitionOptions, AudioOptions, SubtitleOptions, total=False):
    """How a folder is filled with transcripts."""

    format: str | Sequence[str] | None
    shard: str | None
    overwrite: bool


class SpeakOptions(TypedDict, total=False):
    """How a text is spoken."""

    voice: str | None
    voice_file: AnyPath | None
    language: str | None
    lexicon: AnyPath | None
    speed: float | None
    seed: int | None
    loudness: float | None
    bitrate: int | str | None
    subtitles: AnyPath | None
    # The families' own.
    instruct: str | None
    voice_text: str | None
    streaming_text: bool
    temperature: float | None
    top_k: int | None
    top_p: float | None
    repetition_penalty: float | None
    subtalker_temperature: float | None
    subtalker_top_k: int | None
    subtalker_top_p: float | None
    max_frames: int | None
    frames: int | None
    threshold: float | None
    min_length_ratio: float | None
    max_length_ratio: float | None


class SpeakFolderOptions(SpeakOptions, total=False):
    """How a folder is filled with speech."""

    format: str | None
    overwrite: bool


class ExportOptions(SourceOptions, total=False):
    """How a model is converted. `max_drift` is a fraction, or as in "1%"."""

    to: str
    precision: str | Sequence[str] | None
    group_size: int | None
    opset: int | None
    window: float | None
    layout: str | None
    max_drift: float | str | None
    calibrate: AnyPath | Sequence[AnyPath] | None
    plan: AnyPath | None
    verify: bool
    overwrite: bool
    threads: int | None


class VerifyOptions(LoadOptions, total=False):
    """What a model is verified against, and on."""

    against: AnyPath | None
    audio: AnyPath | Sequence[AnyPath] | None
    texts: Sequence[str] | None
    expected: AnyPath | None
    max_drift: float | str | None
    report: AnyPath | None
