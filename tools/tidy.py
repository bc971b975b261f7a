"""Runs clang-tidy on the given files, or on every source file, as cheaply as it can.

Most of its time goes into outside headers. So the largest are precompiled, and the files of a folder are joined into
one unit. They are copied into it, since some checks pass over a file that is included. A unit that passed is not
checked again until its files, the project's headers that they include, its flags, the checks or the environment
change. Those results are kept in the user's cache folder, and hold for any checkout.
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
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PREFIX = ROOT / ".env"
WORK = ROOT / ".cache" / "tidy"
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "voxport-dev" / "tidy"
INCLUDE_FOLDERS = [ROOT / "src", ROOT / "tests"]
PUBLIC = ROOT / "include"
# The headers of src and tests are checked with the files that include them.
SOURCES = "src/**/*.cpp tests/**/*.cpp include/**/*.h* examples/*.c* python/**/*.cpp python/**/*.h".split()
FROZEN = ROOT / "tests" / "released"
FLAGS = ["-std=c++20", f"-isystem{PREFIX / 'include'}", *(f"-I{folder}" for folder in INCLUDE_FOLDERS)]
# readability-identifier-naming and readability-function-size walk all that is precompiled, so only tests get gtest.
STANDARD_HEADERS = """
    algorithm array chrono cmath cstring filesystem format fstream functional map memory mutex numeric optional random
    ranges set span string thread unordered_map utility variant vector
""".split()
TEST_HEADERS = [*STANDARD_HEADERS, "gmock/gmock.h", "gtest/gtest.h"]
# A program's main file, and one that Highway includes again for each instruction set.
CHECKED_ALONE = re.compile(r"^int main\(|^#define HWY_TARGET_INCLUDE", re.MULTILINE)
# Any #undef makes readability-duplicate-include forget the includes of the files above.
SEPARATOR = "#undef VOXPORT_NEXT_FILE"


@dataclass(frozen=True)
class Unit:
    files: list[Path]
    flags: list[str]

    @property
    def headers(self) -> list[str]:
        return TEST_HEADERS if self.files[0].is_relative_to(ROOT / "tests") else STANDARD_HEADERS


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
    configure = ["cmake", "-S", str(ROOT), "--preset", "release", "-B", str(WORK), "-DVOXPORT_UNITY=OFF"]
    with work_folder_lock():
        if subprocess.run(configure, capture_output=True).returncode:
            print("tidy: CMake failed, so a file may lack its flags", file=sys.stderr)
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


def precompiled_header(names: list[str]) -> Path:
    kind = digest(*names)[:8]
    source = WORK / f"precompiled-{kind}-{digest(installed_packages(), *FLAGS)[:16]}.h"
    result = source.with_suffix(".pch")
    with work_folder_lock():
        if not result.exists():
            for old in WORK.glob(f"precompiled-{kind}-*"):
                old.unlink()
            source.write_text("".join(f"#include <{name}>\n" for name in names))
            command = ["clang-22", "-xc++-header", "-fpch-instantiate-templates", *FLAGS]
            subprocess.run([*command, source, "-o", result], check=True)
    return result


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


def pass_marker(unit: Unit) -> Path:
    """Returns the file whose existence says that exactly this has been checked, and passed."""
    settings = [(ROOT / ".clang-tidy").read_text(), installed_packages(), *unit.headers]
    portable = [str(word).replace(str(ROOT), "") for word in [*unit.files, *FLAGS, *unit.flags]]
    return PASSED / digest(*settings, *portable, *project_files(unit.files).values())


def run_tidy(source: Path, unit: Unit) -> tuple[bool, str]:
    """Returns whether it passed, and what was printed."""
    if source.suffix == ".c":
        options = ["-std=c99"]
    else:
        language = [] if source.suffix == ".cpp" else ["-xc++-header"]
        options = [*language, *FLAGS, "-include-pch", str(precompiled_header(unit.headers))]
    folders = [f"-iquote{unit.files[0].parent}", f"-I{PUBLIC}"]
    command = ["clang-tidy", "--quiet", str(source), "--", *options, *unit.flags, *folders]
    result = subprocess.run(command, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    return result.returncode == 0, result.stdout


def run_tidy_joined(unit: Unit) -> tuple[bool, str]:
    """The findings name the files and the lines that the unit was made from."""
    lines = [
        (f"{path}:{number}", line)
        for path in unit.files
        for number, line in enumerate([*path.read_text(encoding="utf-8").split("\n"), SEPARATOR], 1)
    ]
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=WORK, suffix=".cpp") as joined:
        joined.writelines(f"{line}\n" for _, line in lines)
        joined.flush()
        passed, output = run_tidy(Path(joined.name), unit)
    output = re.sub(rf"{re.escape(joined.name)}:(\d+)", lambda place: lines[int(place[1]) - 1][0], output)
    output = re.sub(r"(?m)^ *\d* \|", "    |", output)  # The margin of an excerpt has the unit's line numbers.
    return passed, output.replace(joined.name, str(unit.files[0].parent))


def check(unit: Unit) -> bool:
    marker = pass_marker(unit)
    passed, output = run_tidy(unit.files[0], unit) if len(unit.files) == 1 else run_tidy_joined(unit)
    if not passed:
        print(output.replace(f"{ROOT}/", ""), end="", flush=True)
    elif marker == pass_marker(unit):  # Not edited meanwhile.
        PASSED.mkdir(parents=True, exist_ok=True)
        marker.touch()
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev tidy", description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="by default, every source file")
    files = [path.resolve() for path in parser.parse_args().files]
    for path in files:
        if not path.is_file():
            parser.error(f"{path} is not a file")
    files = sorted(set(files or (path for pattern in SOURCES for path in ROOT.glob(pattern))))
    files = [path for path in files if not path.is_relative_to(FROZEN)]

    units = make_units(files)
    changed = [unit for unit in units if not pass_marker(unit).exists()]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failures = sum(not passed for passed in pool.map(check, changed))
    unchanged = len(units) - len(changed)
    print(f"clang-tidy: {len(files)} files in {len(units)} units, {unchanged} unchanged, {failures} with findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
