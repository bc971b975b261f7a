"""Where the tests find the program and their data."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("VOXPORT_BUILD") or ROOT / "build")
PROGRAM = Path(os.environ.get("VOXPORT") or BUILD / "bin" / "voxport").resolve()
PYTHON_PACKAGE = BUILD / "python"
OLD_PYTHON = ROOT / ".venvs" / "old-onnxruntime" / "bin" / "python"
FIXTURES = ROOT / "tests" / "fixtures"
SAMPLE = ROOT / "samples" / "hello.flac"
SPEECH = ROOT.parent / "shared" / "speech"
SPEAKERS = ROOT.parent / "shared" / "speakers"
RELEASED = ROOT.parent / "shared" / "released"
VOICES = ROOT.parent / "shared" / "voices"


def fixture(name):
    """A folder in tests/fixtures, or in VOXPORT_FIXTURES if that has one of this name."""
    other = os.environ.get("VOXPORT_FIXTURES")
    return Path(other, name) if other and Path(other, name).exists() else FIXTURES / name


# A recognizer whose words mean nothing but never change.
TINY_MODEL = fixture("wav2vec2-layer") / "checkpoint"
# A diarization pipeline whose turns mean nothing but never change.
TINY_SPEAKERS = FIXTURES / "speakers" / "pipeline"
