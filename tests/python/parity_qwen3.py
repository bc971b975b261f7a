"""Qwen3-TTS 0.6B at its released size. Only ./dev parity runs this: each export takes gigabytes."""

import shutil
import subprocess
import sys

import pytest

import graphs
import paths
from test_clients import TOLERANCES
from test_qwen3_export import BASE, check, expected

MEMORY_LIMIT = 2e9
# A child's peak starts at its parent's, and pytest has run large graphs, so a fresh process stands between them.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=sys.stderr, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def peak_bytes_of(*arguments):
    peak = subprocess.check_output([sys.executable, "-c", MEASURE, paths.PROGRAM, *arguments])
    return int(peak) * (1 if sys.platform == "darwin" else 1024)


@pytest.mark.parametrize("precision", ["fp32", "int8"])
def test_export_takes_little_memory_and_matches_the_makers_code(precision, tmp_path):
    folder = tmp_path / "bundle"
    options = ["--to", "onnx", "--precision", precision, "--no-verify"]
    try:
        peak = peak_bytes_of("export", BASE / "checkpoint", *options, "-o", folder)
        size = sum(path.stat().st_size for path in folder.iterdir())
        print(f"{precision}: {size / 1e6:.0f} MB written, {peak / 1e6:.0f} MB resident at most")
        assert peak < MEMORY_LIMIT
        check(graphs.run(graphs.qwen3, folder, precision, expected("qwen3-base")), TOLERANCES[precision], precision)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
