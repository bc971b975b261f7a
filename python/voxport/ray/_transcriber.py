"""The class for `map_batches`."""

import json
import os
from collections.abc import Sequence
from typing import Any, Unpack

import pyarrow as pa
import ray

import voxport
from voxport._options import AnyPath, AudioOptions
from voxport._tables import tables

_WORD = pa.struct(
    {
        "word": pa.string(),
        "start": pa.float64(),
        "end": pa.float64(),
        "confidence": pa.float64(),
        "estimated": pa.bool_(),
    }
)
_SEGMENT = pa.struct(
    {
        "start": pa.float64(),
        "end": pa.float64(),
        "text": pa.string(),
        "words": pa.list_(_WORD),
        "channel": pa.int64(),
        "track": pa.int64(),
        "language": pa.string(),
        "emotion": pa.string(),
        "event": pa.string(),
        "speaker": pa.string(),
    }
)
_WARNING = pa.struct({"start": pa.float64(), "end": pa.float64(), "message": pa.string()})
# Those of `voxport transcribe -f json`, and the error. Fixed, so that a batch of failures has the others' types.
RESULTS = pa.schema(
    {
        "text": pa.string(),
        "language": pa.string(),
        "duration": pa.float64(),
        "segments": pa.list_(_SEGMENT),
        "warnings": pa.list_(_WARNING),
        "error": pa.string(),
    }
)
# The first that a batch has is its audio.
AUDIO_COLUMNS = ("samples", "bytes", "file")

Result = voxport.Transcript | Exception


class TranscriberOptions(voxport.LoadOptions, voxport.TranscribeOptions, AudioOptions, total=False):
    pass


def with_adapter(model: AnyPath, language: str | None, loading: dict[str, Any]) -> dict[str, Any]:
    """`language` is that of the recordings. Only a model with an adapter for each is also loaded with it."""
    if not language:
        return loading
    chosen = {"language": language} if voxport.locate(model, **loading).adapter_languages else {}
    return loading | chosen | {"force_download": False}  # That has just been done.


class Transcriber:
    """Transcribes batches of rows, with a model that it loads once.

    A row's audio is its `samples` with their `sample_rate`, else a file's `bytes`, else the path `file`. It may have an
    `offset`, a `duration` and a `language`. It comes out with `text`, `language`, `duration`, `segments`, `warnings`
    and `error`, without `samples` and `bytes`, and with its own `text` as `reference`. A row that fails has only the
    error.
    """

    def __init__(self, model: AnyPath | None = None, **options: Unpack[TranscriberOptions]) -> None:
        """Takes the keywords of SpeechToText and `transcribe`. By default it times words, on the actor's CPUs.

        `language` is that of the recordings, and also chooses the adapter of a model that has one for each.
        """
        given: dict[str, Any] = {"word_times": True, **options}
        self._audio = {name: given.pop(name) for name in tables()["audio"] if name in given}
        self._options = {name: given.pop(name) for name in tables()["transcribe"] if name in given}
        given["threads"] = given.get("threads") or _assigned_cpus()
        if model is not None:
            given = with_adapter(model, self._options.get("language"), given)
        self._model = voxport.SpeechToText(model, **given)
        # An option that the model refuses fails the job now, and not each row later.
        self._model.transcribe_many([], **self._options)

    def __call__(self, batch: Any) -> pa.Table:
        """Takes a batch in any of Ray's formats."""
        columns = _columns_of(batch)
        audio = next((name for name in AUDIO_COLUMNS if name in columns), None)
        if audio is None:
            raise voxport.UsageError(f"a batch needs a column samples, bytes or file, and has {', '.join(columns)}")
        used = [name for name in (audio, "sample_rate", "offset", "duration", "language") if name in columns]
        rows = [
            dict(zip(used, row, strict=True)) for row in zip(*(_values(columns[name]) for name in used), strict=True)
        ]
        results = self._transcribe([self._recording(row, audio) for row in rows])
        found = pa.Table.from_pylist([_result_row(result) for result in results], RESULTS)

        if "text" in columns:
            columns.setdefault("reference", columns["text"])
        kept = {name: _arrow(values) for name, values in columns.items() if name not in ("samples", "bytes")}
        return pa.table(kept | {name: found[name] for name in found.column_names})

    def _recording(self, row: dict[str, Any], column: str) -> voxport.Recording:
        audio = row[column]
        if column == "file" and isinstance(audio, bytes):
            audio = os.fsdecode(audio)
        elif isinstance(audio, list):
            audio = _arrow(audio).to_numpy(zero_copy_only=False)
        return voxport.Recording(
            audio,
            sample_rate=int(row["sample_rate"]) if column == "samples" and row.get("sample_rate") else None,
            offset=row.get("offset") or 0,
            duration=row.get("duration") or None,
            language=row.get("language"),
            **self._audio,
        )

    def _transcribe(self, recordings: Sequence[voxport.Recording]) -> Sequence[Result]:
        try:
            return self._model.transcribe_many(recordings, return_errors=True, **self._options)
        except (TypeError, ValueError) as error:
            # One row that makes no sense refuses the whole call, before any work.
            if len(recordings) == 1:
                return [error]
            return [Transcriber._transcribe(self, [recording])[0] for recording in recordings]


def _assigned_cpus() -> int | None:
    if not ray.is_initialized() or ray.get_runtime_context().get_actor_id() is None:
        return None
    return max(1, int(ray.get_runtime_context().get_assigned_resources().get("CPU", 1)))


def _columns_of(batch: Any) -> dict[str, Any]:
    return {name: batch[name] for name in (batch.column_names if isinstance(batch, pa.Table) else batch)}


def _values(column: Any) -> list[Any]:
    if isinstance(column, pa.ChunkedArray):
        # A list of samples stays an array, of its own type.
        lists = pa.types.is_list(column.type) or pa.types.is_large_list(column.type)
        return [
            item.values.to_numpy(zero_copy_only=False) if lists and item.is_valid else item.as_py() for item in column
        ]
    # NumPy and pandas write a null as NaN.
    return [None if isinstance(item, float) and item != item else item for item in column]


def _arrow(column: Any) -> Any:
    if isinstance(column, pa.ChunkedArray):
        return column
    return pa.array(column.tolist() if getattr(column, "ndim", 1) > 1 else column, from_pandas=True)


def _result_row(result: Result) -> dict[str, Any]:
    return {"error": str(result)} if isinstance(result, Exception) else json.loads(result.format("json"))
