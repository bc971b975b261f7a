"""What is stored beside a benchmark's figures: the CPU, the date, the commit and the peers' versions."""

import datetime
import platform
import re
from collections.abc import Sequence
from pathlib import Path

from bench.measure import run
from bench.results import ROOT, Measurement
from bench.workspace import Workspace

# In the tables, for the names that VOXPORT_MAX_ISA takes.
INSTRUCTIONS = {"sse2": "SSE2", "avx2": "AVX2", "avx512": "AVX-512", "amx": "AMX", "neon": "NEON"}
PROGRAM_SOURCES = "src", "include", "python", "cmake", "CMakeLists.txt", "environment.yml"


def cpu_name() -> str:
    """A virtual machine may give only a brand, so the numbers of the family and the model are added."""
    file = Path("/proc/cpuinfo")
    fields = dict(re.findall(r"(?m)^(.*?)\s*: (.*)", file.read_text())) if file.exists() else {}
    if "cpu family" not in fields:
        return platform.processor() or platform.machine()
    return f"{fields['model name']} (family {fields['cpu family']}, model {fields['model']})"


def own_commit() -> str:
    changed = run("git", "-C", ROOT, "status", "--porcelain", "--", *PROGRAM_SOURCES).output
    return run("git", "-C", ROOT, "rev-parse", "--short=7", "HEAD").output.strip() + (", changed" if changed else "")


def pinned_version(package: str) -> str:
    """The lists pin every peer, and an environment is updated whenever its list changes."""
    folders = "bench", "tools", "tests/reference"
    lists = "".join(file.read_text() for name in folders for file in sorted((ROOT / name).glob("requirements/*.txt")))
    return re.findall(rf"(?m)^{package}(?:\[.*\])?==(\S+)", lists)[0]


def measurement(space: Workspace, peers: Sequence[str], commit: str | None) -> Measurement:
    target = space.limits().target
    return Measurement(
        cpu=cpu_name(),
        instructions=INSTRUCTIONS.get(target, target),
        threads=space.threads,
        rounds=space.rounds,
        date=datetime.date.today().isoformat(),
        commit=commit or own_commit(),
        peers={name: pinned_version(name) for name in peers},
        tables=space.tables,
    )
