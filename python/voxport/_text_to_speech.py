"""Speaking."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from voxport import _native
from voxport._calls import OnProgress, calling, from_json
from voxport._loaded import LoadedModel
from voxport._options import AnyPath, LoadOptions, SpeakFolderOptions, SpeakOptions
from voxport._outputs import FolderReport, listed
from voxport._tables import by_name, split_options

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


@dataclass(frozen=True, kw_only=True, eq=False)
class Speech:
    """Mono samples from -1 to 1."""

    samples: NDArray[np.float32]
    sample_rate: int
    warnings: tuple[str, ...]  # What was left out or cut off.

    @property
    def duration(self) -> float:
        return len(self.samples) / self.sample_rate


@dataclass(frozen=True, kw_only=True)
class SpeechFile:
    """A file of speech."""

    path: Path
    warnings: tuple[str, ...]
    skipped: bool  # Whether `skip_if_done` found it finished.


class TextToSpeech(LoadedModel[_native.Speaker]):
    """A loaded model that speaks texts of any length. Several threads may use it at once."""

    def __init__(
        self, model: AnyPath | None = None, *, on_progress: OnProgress = None, **options: Unpack[LoadOptions]
    ) -> None:
        """Takes a short name, a hub id, a checkpoint or a bundle, and downloads and converts whatever it must."""
        source, run = split_options(options, "source", "run")
        with calling(on_progress) as listener:
            super().__init__(_native.Speaker(model, source, run, listener))

    @property
    def sample_rate(self) -> int:
        return self._handle.sample_rate()

    @property
    def voices(self) -> tuple[str, ...]:
        """The names that `voice` can be."""
        return self._handle.voices()

    def speak(
        self,
        text: str,
        *,
        on_audio: Callable[[NDArray[np.float32]], object] | None = None,
        on_progress: OnProgress = None,
        **options: Unpack[SpeakOptions],
    ) -> Speech:
        """Returns all the samples. `on_audio` is given them earlier, piece by piece as they are made."""
        handle = self._handle
        pieces: list[bytes] = []
        with calling(on_progress) as listener:
            if on_audio is not None:

                def keep(piece: bytes) -> None:
                    pieces.append(piece)
                    on_audio(_floats(piece))

                listener.audio = keep
            content, warnings, _ = handle.speak(text, by_name(dict(format="pcm", **options), "speak"), listener)
        return Speech(samples=_floats(content or b"".join(pieces)), sample_rate=handle.sample_rate(), warnings=warnings)

    def speak_many(
        self, texts: Iterable[str], *, on_progress: OnProgress = None, **options: Unpack[SpeakOptions]
    ) -> list[Speech]:
        """Speaks the texts in turn."""
        if isinstance(texts, str):
            raise TypeError("speak_many takes a list of texts; see speak")
        return [self.speak(text, on_progress=on_progress, **options) for text in texts]

    def speak_to_bytes(
        self, text: str, *, format: str = "wav", on_progress: OnProgress = None, **options: Unpack[SpeakOptions]
    ) -> bytes:
        """Returns a file's content, in any format of `voxport speak`."""
        with calling(on_progress) as listener:
            return self._handle.speak(text, by_name({"format": format, **options}, "speak"), listener)[0]

    def speak_to_file(
        self,
        text: str,
        path: AnyPath,
        *,
        format: str | None = None,
        skip_if_done: bool = False,
        on_progress: OnProgress = None,
        **options: Unpack[SpeakOptions],
    ) -> SpeechFile:
        """Writes the format that the path ends in. The file appears when it is whole, and a stopped call resumes.

        `skip_if_done` leaves a file alone that this option made from the same text and options, even if it was edited.
        It replaces only what it made and nobody changed: any other file stays, and is an Error.
        """
        given = by_name({"format": format, "skip_if_done": skip_if_done, **options}, "speak")
        with calling(on_progress) as listener:
            _, warnings, skipped = self._handle.speak_to_file(text, path, given, listener)
        return SpeechFile(path=Path(path), warnings=warnings, skipped=skipped)

    def speak_to_folder(
        self,
        inputs: AnyPath | Iterable[AnyPath],
        folder: AnyPath,
        *,
        on_progress: OnProgress = None,
        **options: Unpack[SpeakFolderOptions],
    ) -> FolderReport:
        """Does what `voxport speak --file INPUT... -o FOLDER/` does, and resumes. A failed text raises nothing."""
        given = by_name(options, "speak_folder")
        with calling(on_progress) as listener:
            return from_json(FolderReport, self._handle.speak_to_folder(listed(inputs), folder, given, listener))

    def save_voice(
        self, path: AnyPath, *, voice_file: AnyPath, voice_text: str | None = None, on_progress: OnProgress = None
    ) -> None:
        """Keeps the voice that is cloned from a recording in a file, which can then be a `voice_file`."""
        with calling(on_progress) as listener:
            self._handle.save_voice(
                path, by_name({"voice_file": voice_file, "voice_text": voice_text}, "speak"), listener
            )


def _floats(pcm: bytes) -> NDArray[np.float32]:
    import numpy as np  # Not at the top, where it would slow the start of the `voxport` command.

    return np.frombuffer(pcm, "<i2") / np.float32(32768)
