"""Runs a check, such as a linter or another compiler, on every source file: those of a folder together, as one unit.

A unit that passed is not checked again until its files, the project's headers that they include, its flags, the check's
settings or the environment change. Those results are kept in the user's cache folder, and hold for any checkout.
"""

import argparse
import fcntl
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PREFIX = ROOT / ".env"
WORK = ROOT / ".cache" / "units"
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "voxport-dev"
PRESET = "macos" if sys.platform == "darwin" else "release"
INCLUDE_FOLDERS = [ROOT / "src", ROOT / "tests"]
PUBLIC = ROOT / "include"
# The headers of src and tests are checked with the files that include them.
SOURCES = "src/**/*.cpp tests/**/*.cpp include/**/*.h* examples/*.c* python/**/*.cpp python/**/*.h".split()
FROZEN = ROOT / "tests" / "released"
FLAGS = ["-std=c++20", f"-isystem{PREFIX / 'include'}", *(f"-I{folder}" for folder in INCLUDE_FOLDERS)]
# A program's main file, and one that Highway includes again for each instruction set.
CHECKED_ALONE = re.compile(r"^int main\(|^#define HWY_TARGET_INCLUDE", re.MULTILINE)


@dataclass(frozen=True)
class Unit:
    files: list[Path]
    flags: list[str]


@dataclass(frozen=True)
class Check:
    name: str
    # Returns whether the unit passed, and what was printed.
    run: Callable[[Unit], tuple[bool, str]]
    # All else that decides the result.
    settings: Callable[[Unit], list[str]]


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


@functools.cache
def installed_packages() -> str:
    return " ".join(sorted(path.name for path in (PREFIX / "conda-meta").glob("*.json")))


@contextmanager
def work_folder_lock() -> Iterator[None]:
    WORK.mkdir(parents=True, exist_ok=True)
    with (WORK / "lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def preprocessor_flags(command: str) -> list[str]:
    words = shlex.split(command.replace("-isystem ", "-isystem"))
    return [word for word in words if word.startswith(("-D", "-I", "-isystem")) and word not in [*FLAGS, "-DNDEBUG"]]


def flags_from_cmake() -> dict[Path, list[str]]:
    """Returns each file's own macros and include folders. A tree that does not configure keeps its last ones."""
    commands = WORK / "compile_commands.json"
    configure = ["cmake", "-S", str(ROOT), "--preset", PRESET, "-B", str(WORK), "-DVOXPORT_UNITY=OFF"]
    with work_folder_lock():
        if subprocess.run(configure, capture_output=True).returncode:
            print("CMake failed, so a file may lack its flags", file=sys.stderr)
        entries = json.loads(commands.read_text()) if commands.exists() else []
    return {Path(entry["file"]): preprocessor_flags(entry["command"]) for entry in entries}


def make_units(files: list[Path]) -> list[Unit]:
    known = flags_from_cmake()
    groups: dict[Path, list[Path]] = defaultdict(list)
    for path in files:
        alone = path.suffix != ".cpp" or CHECKED_ALONE.search(path.read_text(encoding="utf-8"))
        groups[path if alone else path.parent].append(path)
    return [
        Unit(group, list(dict.fromkeys(flag for path in group for flag in known.get(path.with_suffix(".cpp"), []))))
        for group in groups.values()
    ]


def project_files(paths: list[Path]) -> dict[Path, str]:
    """Returns the text of these files and of the project's headers that they include, directly or not."""
    texts: dict[Path, str] = {}
    waiting = list(paths)
    while waiting:
        file = waiting.pop()
        if file in texts or not file.is_file():
            continue
        texts[file] = file.read_text(encoding="utf-8")
        for name in re.findall(r'^\s*#\s*include\s*(?:"|<(?=voxport/))(.+?)[">]', texts[file], re.MULTILINE):
            waiting += [(folder / name).resolve() for folder in [file.parent, PUBLIC, *INCLUDE_FOLDERS]]
    return texts


def pass_marker(check: Check, unit: Unit) -> Path:
    """Returns the file whose existence says that exactly this has been checked, and passed."""
    portable = [str(word).replace(str(ROOT), "") for word in [*unit.files, *FLAGS, *unit.flags]]
    return PASSED / check.name / digest(*check.settings(unit), *portable, *project_files(unit.files).values())


def passes(check: Check, unit: Unit) -> bool:
    marker = pass_marker(check, unit)
    passed, output = check.run(unit)
    if not passed:
        print(output.replace(f"{ROOT}/", ""), end="", flush=True)
    elif marker == pass_marker(check, unit):  # Not edited meanwhile.
        marker.parent.mkdir(parents=True, exist_ok=True)
        marker.touch()
    return passed


def check_sources(check: Check, description: str | None) -> int:
    """The whole of a command that takes the files to check. Returns its status."""
    parser = argparse.ArgumentParser(prog=f"./dev {check.name}", description=description)
    parser.add_argument("files", nargs="*", type=Path, help="by default, every source file")
    files = [path.resolve() for path in parser.parse_args().files]
    for path in files:
        if not path.is_file():
            parser.error(f"{path} is not a file")
    files = sorted(set(files or (path for pattern in SOURCES for path in ROOT.glob(pattern))))
    files = [path for path in files if not path.is_relative_to(FROZEN)]

    units = make_units(files)
    changed = [unit for unit in units if not pass_marker(check, unit).exists()]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failures = sum(not passed for passed in pool.map(functools.partial(passes, check), changed))
    unchanged = len(units) - len(changed)
    print(f"{check.name}: {len(files)} files in {len(units)} units, {unchanged} unchanged, {failures} with findings")
    return 1 if failures else 0
