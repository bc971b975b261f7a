"""What can be transcribed, and how it is described to the library."""

from __future__ import annotations

import io
import json
import os
import stat
from dataclasses import KW_ONLY, dataclass
from typing import IO, TYPE_CHECKING, Any, Literal, Protocol, TypeAlias

from voxport import _native
from voxport._calls import calling
from voxport._errors import UsageError
from voxport._options import AnyPath

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

EACH_CHANNEL = -1
MOST_CHANNELS = 64
# Floats may overshoot full scale, but samples this large are integers that nobody scaled.
LARGEST_FLOAT = 100


class ArrayLike(Protocol):
    def __array__(self) -> NDArray[Any]: ...


Audio: TypeAlias = AnyPath | bytes | bytearray | memoryview | IO[bytes] | ArrayLike


@dataclass(frozen=True)
class Recording:
    """Audio, with what must be known to read it.

    `audio` is a path; a file's content; a binary file, which is read from where it stands; a pipe, which is read as it
    comes; or an array of samples. An array is [frames], [frames, channels] or [channels, frames], whose shorter axis is
    the channels, of floats from -1 to 1, or of int16, int32 or uint8 at their full scales.
    """

    audio: Audio
    _: KW_ONLY
    sample_rate: int | None = None  # Of an array, which needs it.
    channel: int | Literal["each"] | None = None  # One, from 1, or all on one labelled timeline [mix them].
    track: int | None = None  # One audio track, from 1 [by language, else all with speech].
    offset: float = 0  # Seconds to skip.
    duration: float | None = None  # Seconds to take [all].
    language: str | None = None  # Used if the call names none and the model can be told this one.
    name: str | None = None  # For the transcript and for messages [the path].
    raw_rate: int | None = None  # Says that it is 16-bit little-endian samples with no header.
    raw_channels: int | None = None


def list_recordings(path: AnyPath) -> list[Recording]:
    """Returns the recordings that `voxport transcribe` finds in a folder, a list or a manifest."""
    with calling():
        items = json.loads(_native.list_recordings(path))
    return [
        Recording(
            # The library writes names as UTF-8, whatever Python takes the file system's encoding to be.
            os.fsdecode(item["path"].encode(errors="surrogateescape")),
            offset=item["offset"],
            duration=item["duration"] or None,
            language=item["language"] or None,
        )
        for item in items
    ]


def describe(given: Audio | Recording, sample_rate: int | None) -> dict[str, object]:
    """Returns the extension's keywords, which hold whatever the library will point into."""
    recording = given if isinstance(given, Recording) else Recording(given)
    if isinstance(recording.channel, int) and recording.channel < 1:
        raise UsageError(f"channel is a number from 1, or 'each', not {recording.channel}")
    if isinstance(recording.track, int) and recording.track < 1:
        raise UsageError(f"track is a number from 1, not {recording.track}")
    if recording.duration == 0:
        raise UsageError("duration must be above 0, or None for all of the recording")
    common = {
        "channel": EACH_CHANNEL if recording.channel == "each" else recording.channel,
        "track": recording.track,
        "offset": recording.offset,
        "duration": recording.duration,
        "language": recording.language,
        "name": recording.name,
    }
    if hasattr(recording.audio, "__array__") and not isinstance(recording.audio, str | bytes):
        rate = recording.sample_rate if recording.sample_rate is not None else sample_rate
        if rate is None:
            raise UsageError("an array of samples needs its sample_rate")
        samples = _float_frames(recording.audio)
        return common | {"samples": samples, "sample_rate": rate, "channels": samples.shape[1]}
    source = _encoded(recording.audio)
    if recording.sample_rate is not None or (sample_rate is not None and recording.raw_rate is None):
        raise UsageError("sample_rate is for arrays; for bytes with no header, use Recording(audio, raw_rate=...)")
    return common | source | {"sample_rate": recording.raw_rate, "channels": recording.raw_channels}


def _encoded(audio: object) -> dict[str, object]:
    if isinstance(audio, str | os.PathLike):
        return {"path": audio}
    if isinstance(audio, bytes | bytearray | memoryview):
        return {"content": bytes(audio)}
    if _is_pipe(audio):
        return {"descriptor": audio.fileno()}  # type: ignore[attr-defined]
    if not hasattr(audio, "read"):
        raise TypeError(f"audio must be a path, bytes, a binary file or an array, not {type(audio).__name__}")
    if isinstance(audio, io.TextIOBase):
        raise TypeError("a file of audio must be opened in binary mode")
    return {"content": bytes(audio.read())}


def _is_pipe(audio: object) -> bool:
    """Other objects, such as a gzip file or an HTTP response, have a descriptor that gives other bytes than theirs."""
    raw = audio.raw if isinstance(audio, io.BufferedReader) else audio
    return isinstance(raw, io.FileIO) and stat.S_ISFIFO(os.fstat(raw.fileno()).st_mode)


def mono_samples(block: object) -> NDArray[np.float32]:
    """A block of a stream may have fewer frames than channels, so its channels always come last."""
    import numpy as np

    if isinstance(block, bytes | bytearray | memoryview):
        if len(content := bytes(block)) % 2:
            raise UsageError("bytes must be whole 16-bit samples")
        block = np.frombuffer(content, "<i2")
    array = np.asarray(block)
    if array.ndim == 2 and array.shape[1] > MOST_CHANNELS:
        raise UsageError(f"a block must be [frames] or [frames, channels], not of shape {array.shape}")
    frames = _float_frames(array.reshape(-1) if array.ndim == 2 else array)
    return frames.reshape(-1, max(array.shape[1], 1) if array.ndim == 2 else 1).mean(axis=1)


def _float_frames(audio: object) -> NDArray[np.float32]:
    """Returns [frames, channels]."""
    import numpy as np  # Not at the top, where it would slow the start of the `voxport` command.

    array = np.asarray(audio)
    integer = array.dtype.name in ("int16", "int32", "uint8")
    if not integer and array.dtype.kind != "f":
        raise TypeError(f"samples must be floats, int16, int32 or uint8, not {array.dtype}")
    if array.ndim not in (1, 2) or (array.ndim == 2 and min(array.shape) > MOST_CHANNELS):
        raise UsageError(
            f"samples must be [frames], or [frames, channels] or [channels, frames] with up to {MOST_CHANNELS} "
            f"channels, not of shape {array.shape}"
        )
    if array.size == 0:
        return np.zeros((0, 1), np.float32)
    frames = array[:, None] if array.ndim == 1 else array.T if array.shape[0] < array.shape[1] else array
    samples = np.require(frames, np.float32, ["C_CONTIGUOUS", "ALIGNED"])
    if integer:
        samples -= 128 if array.dtype == np.uint8 else 0
        samples /= 2 ** (8 * array.itemsize - 1)
    elif LARGEST_FLOAT < (peak := max(samples.max(), -samples.min())) < np.inf:
        raise UsageError(f"float samples run from -1 to 1, but these reach {peak:g}; divide 16-bit values by 32768")
    return samples
