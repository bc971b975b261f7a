"""Transcribe, speak, and convert speech models.

    with voxport.SpeechToText("whisper-base") as model:
        print(model.transcribe("talk.mp3").text)

Every long call releases the GIL and stops at Ctrl-C. Callbacks run on the caller's thread, and what they raise stops
the call. Notes go to the logger "voxport". Only the names below are public; later releases may add keywords and fields.
"""

from voxport import _native
from voxport._calls import Progress
from voxport._conversion import export, inspect, verify
from voxport._errors import Error, InputError, MismatchError, OutOfMemoryError, UsageError
from voxport._live import LiveSession
from voxport._models import CachedModel, Location, cached_models, locate, pull_model, remove_model
from voxport._options import (
    DiarizeOptions,
    ExportOptions,
    HubOptions,
    LoadOptions,
    SourceOptions,
    SpeakFolderOptions,
    SpeakOptions,
    SubtitleOptions,
    TranscribeFolderOptions,
    TranscribeOptions,
    VerifyOptions,
)
from voxport._outputs import FolderReport
from voxport._recording import Recording, list_recordings
from voxport._reports import (
    Bundle,
    Comparison,
    Difference,
    Finding,
    Graph,
    Inspection,
    TensorInfo,
    Verification,
    VerifiedGraph,
    VerifiedPrecision,
    VerifiedSample,
)
from voxport._speech_to_text import SpeechToText, diarize, read_hotwords
from voxport._text_to_speech import Speech, SpeechFile, TextToSpeech
from voxport._transcript import EvaluatedItem, Evaluation, LiveEvent, Segment, Transcript, TranscriptWarning, Turn, Word

__version__: str = _native.version
__all__ = [
    "Bundle",
    "CachedModel",
    "Comparison",
    "DiarizeOptions",
    "Difference",
    "Error",
    "EvaluatedItem",
    "Evaluation",
    "ExportOptions",
    "Finding",
    "FolderReport",
    "Graph",
    "HubOptions",
    "InputError",
    "Inspection",
    "LiveEvent",
    "LiveSession",
    "LoadOptions",
    "Location",
    "MismatchError",
    "OutOfMemoryError",
    "Progress",
    "Recording",
    "Segment",
    "SourceOptions",
    "SpeakFolderOptions",
    "SpeakOptions",
    "Speech",
    "SpeechFile",
    "SpeechToText",
    "SubtitleOptions",
    "TensorInfo",
    "TextToSpeech",
    "TranscribeFolderOptions",
    "TranscribeOptions",
    "Transcript",
    "TranscriptWarning",
    "Turn",
    "UsageError",
    "Verification",
    "VerifiedGraph",
    "VerifiedPrecision",
    "VerifiedSample",
    "VerifyOptions",
    "Word",
    "cached_models",
    "diarize",
    "export",
    "inspect",
    "list_recordings",
    "locate",
    "pull_model",
    "read_hotwords",
    "remove_model",
    "verify",
]
