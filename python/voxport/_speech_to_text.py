"""Transcribing."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal, Unpack, overload

from voxport import _native
from voxport._calls import OnProgress, calling, from_json
from voxport._errors import Error
from voxport._live import LiveSession
from voxport._loaded import LoadedModel
from voxport._options import AnyPath, DiarizeOptions, LoadOptions, TranscribeFolderOptions, TranscribeOptions
from voxport._outputs import FolderReport, listed
from voxport._recording import Audio, Recording, describe
from voxport._tables import by_name, split_options
from voxport._transcript import Evaluation, Segment, Transcript


def read_hotwords(file_or_words: AnyPath) -> list[str]:
    """Returns a list for `hotwords`, from what `--hotwords` takes: a file, or words with commas between them."""
    # A path names a file, whatever it is called.
    given = file_or_words if isinstance(file_or_words, str) else Path(file_or_words).absolute()
    with calling():
        return list(_native.read_hotwords(given))


def diarize(
    audio: Audio | Recording,
    *,
    sample_rate: int | None = None,
    on_progress: OnProgress = None,
    **options: Unpack[DiarizeOptions],
) -> Transcript:
    """Returns a transcript that has the speakers' turns and no words, as `voxport diarize` finds them."""
    given, source, run = split_options(options, "transcribe", "source", "run")
    with calling(on_progress) as listener:
        return _native.diarize(describe(audio, sample_rate), given, source, run, listener)


class SpeechToText(LoadedModel[_native.Transcriber]):
    """A loaded model that transcribes. Several threads may use it at once, and their recordings share its batches."""

    def __init__(
        self, model: AnyPath | None = None, *, on_progress: OnProgress = None, **options: Unpack[LoadOptions]
    ) -> None:
        """Takes a short name, a hub id, a checkpoint or a bundle, and downloads and converts whatever it must."""
        source, run = split_options(options, "source", "run")
        with calling(on_progress) as listener:
            super().__init__(_native.Transcriber(model, source, run, listener))

    def transcribe(
        self,
        audio: Audio | Recording,
        *,
        sample_rate: int | None = None,
        on_segment: Callable[[Segment], object] | None = None,
        on_progress: OnProgress = None,
        **options: Unpack[TranscribeOptions],
    ) -> Transcript:
        """Takes any audio that a Recording does. `on_segment` is given each segment as soon as it is known."""
        return self.transcribe_many(
            [audio],
            sample_rate=sample_rate,
            on_segment=None if on_segment is None else lambda _, segment: on_segment(segment),
            on_progress=on_progress,
            **options,
        )[0]

    @overload
    def transcribe_many(
        self,
        recordings: Iterable[Audio | Recording],
        *,
        return_errors: Literal[False] = False,
        sample_rate: int | None = None,
        on_segment: Callable[[int, Segment], object] | None = None,
        on_result: Callable[[int, Transcript], object] | None = None,
        on_progress: OnProgress = None,
        **options: Unpack[TranscribeOptions],
    ) -> list[Transcript]: ...

    @overload
    def transcribe_many(
        self,
        recordings: Iterable[Audio | Recording],
        *,
        return_errors: bool,
        sample_rate: int | None = None,
        on_segment: Callable[[int, Segment], object] | None = None,
        on_result: Callable[[int, Transcript | Error], object] | None = None,
        on_progress: OnProgress = None,
        **options: Unpack[TranscribeOptions],
    ) -> list[Transcript | Error]: ...

    def transcribe_many(
        self,
        recordings: Iterable[Audio | Recording],
        *,
        return_errors: bool = False,
        sample_rate: int | None = None,
        on_segment: Callable[[int, Segment], object] | None = None,
        on_result: Callable[..., object] | None = None,
        on_progress: OnProgress = None,
        **options: Unpack[TranscribeOptions],
    ) -> list[Transcript] | list[Transcript | Error]:
        """Returns a result for each recording, in order, and is faster than one call for each.

        The first that fails raises its error; with `return_errors`, that is its result and the others go on. The
        callbacks are given the recording's index first.
        """
        if isinstance(recordings, str | bytes | os.PathLike | Recording) or hasattr(recordings, "read"):
            raise TypeError("transcribe_many takes a list of recordings; see transcribe and list_recordings")
        described = [describe(recording, sample_rate) for recording in recordings]
        results: list[Transcript | Error] = []

        def finished(index: int, result: Transcript | Error) -> None:
            if isinstance(result, Error) and not return_errors:
                raise result
            results.append(result)
            if on_result is not None:
                on_result(index, result)

        with calling(on_progress) as listener:
            listener.segment, listener.finished = on_segment, finished
            self._handle.transcribe(described, by_name(options, "transcribe"), listener)
        return results

    def live(self, sample_rate: int, **options: Unpack[TranscribeOptions]) -> LiveSession:
        """Opens a session that takes samples as they are recorded, and gives words while they are spoken."""
        with calling():
            return LiveSession(_native.LiveSession(self._handle, sample_rate, by_name(options, "transcribe")))

    def align(
        self,
        audio: Audio | Recording,
        text: str,
        *,
        sample_rate: int | None = None,
        on_progress: OnProgress = None,
        **options: Unpack[TranscribeOptions],
    ) -> Transcript:
        """Times `text`, which is prose, a script, subtitles or a transcript, as `voxport align` does."""
        with calling(on_progress) as listener:
            return self._handle.align(describe(audio, sample_rate), text, by_name(options, "transcribe"), listener)

    def transcribe_to_folder(
        self,
        inputs: AnyPath | Iterable[AnyPath],
        folder: AnyPath,
        *,
        on_progress: OnProgress = None,
        **options: Unpack[TranscribeFolderOptions],
    ) -> FolderReport:
        """Does what `voxport transcribe INPUT... -o FOLDER/` does, and resumes. A failed input raises nothing."""
        given = by_name(options, "transcribe_folder")
        with calling(on_progress) as listener:
            return from_json(FolderReport, self._handle.transcribe_to_folder(listed(inputs), folder, given, listener))

    def evaluate(
        self, manifest: AnyPath, *, on_progress: OnProgress = None, **options: Unpack[TranscribeOptions]
    ) -> Evaluation:
        """Measures error rates and speed on a manifest's recordings, as `voxport eval` does."""
        with calling(on_progress) as listener:
            return from_json(Evaluation, self._handle.evaluate(manifest, by_name(options, "transcribe"), listener))
