"""voxport on a CPU with fewer instructions, and in a program that uses ONNX Runtime itself."""

import os
import platform
import subprocess
import sys

import pytest

import paths
from recordings import words_of

SAID = words_of(paths.SAMPLE.with_suffix(".txt").read_text())
INSTRUCTION_SETS = ["sse2", "avx2"] if platform.machine() == "x86_64" else ["neon"]

# CreateEnv is the fourth function of the C API, and GetApi the first of its base.
HOST = """
import ctypes, sys
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_int, c_void_p

base = ctypes.CDLL(sys.argv[1]).OrtGetApiBase
base.restype = POINTER(c_void_p)
api = CFUNCTYPE(POINTER(c_void_p), c_int)(base()[0])(1)
assert not CFUNCTYPE(c_void_p, c_int, c_char_p, c_void_p)(api[3])(4, b"host", byref(c_void_p()))

import voxport
print(voxport.SpeechToText("whisper-tiny", threads=2).transcribe(sys.argv[2]).text)
"""


@pytest.mark.parametrize("cap", INSTRUCTION_SETS)
def test_the_words_are_the_same_with_a_cap_on_the_instruction_set(voxport, cap):
    run = voxport("transcribe", paths.SAMPLE, "-m", "whisper-tiny", env={"VOXPORT_MAX_ISA": cap})
    assert words_of(run.stdout) == SAID


def test_an_unknown_cap_is_a_usage_error(voxport):
    run = voxport("transcribe", paths.SAMPLE, "-m", paths.TINY_MODEL, env={"VOXPORT_MAX_ISA": "fast"}, status=2)
    assert "VOXPORT_MAX_ISA is 'fast'" in run.stderr and INSTRUCTION_SETS[0] in run.stderr


def test_a_program_may_make_onnx_runtimes_environment_first(tmp_path):
    (library,) = (paths.PYTHON_PACKAGE / "voxport" / "lib" / "voxport").glob("libonnxruntime*")
    variables = os.environ | {"PYTHONPATH": str(paths.PYTHON_PACKAGE), "VOXPORT_CACHE": str(tmp_path)}
    variables.pop("VOXPORT_ONNXRUNTIME", None)
    run = subprocess.run(
        [sys.executable, "-c", HOST, library, paths.SAMPLE], env=variables, capture_output=True, text=True
    )
    assert words_of(run.stdout) == SAID, run.stderr
