"""Runs clang-tidy on the given files, or on every source file, as cheaply as it can.

The large outside headers are parsed once, into a precompiled header. A file that passed is not checked again until
it, a project header that it includes, its flags, the checks or the environment change. Those results are kept in the
user's cache folder, and hold for any checkout.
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
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PREFIX = ROOT / ".env"
WORK = ROOT / ".cache" / "tidy"
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "voxport-dev" / "tidy"
INCLUDE_FOLDERS = [ROOT / "src", ROOT / "tests"]
PUBLIC = ROOT / "include"
# The headers of src and tests are checked with the files that include them.
SOURCES = "src/**/*.cpp tests/**/*.cpp include/**/*.h* examples/*.c* python/**/*.cpp python/**/*.h".split()
FLAGS = ["-std=c++20", f"-isystem{PREFIX / 'include'}", *(f"-I{folder}" for folder in INCLUDE_FOLDERS)]
PRECOMPILED = """
    algorithm array chrono cmath cstring filesystem format fstream functional map memory mutex numeric optional random
    ranges set span string thread unordered_map utility variant vector gmock/gmock.h gtest/gtest.h
""".split()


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
    with work_folder_lock():
        if subprocess.run(["cmake", "-S", ROOT, "--preset", "release", "-B", WORK], capture_output=True).returncode:
            print("tidy: CMake failed, so a file may lack its flags", file=sys.stderr)
        entries = json.loads(commands.read_text()) if commands.exists() else []
    return {Path(entry["file"]): preprocessor_flags(entry["command"]) for entry in entries}


def precompiled_header() -> Path:
    source = WORK / f"precompiled-{digest(installed_packages(), *FLAGS, *PRECOMPILED)[:16]}.h"
    result = source.with_suffix(".pch")
    with work_folder_lock():
        if not result.exists():
            for old in WORK.glob("precompiled-*"):
                old.unlink()
            source.write_text("".join(f"#include <{name}>\n" for name in PRECOMPILED))
            command = ["clang-22", "-xc++-header", "-fpch-instantiate-templates", *FLAGS]
            subprocess.run([*command, source, "-o", result], check=True)
    return result


def project_files(path: Path) -> dict[Path, str]:
    """Returns the text of a file and of the project's headers that it includes, directly or not."""
    texts: dict[Path, str] = {}
    waiting = [path]
    while waiting:
        file = waiting.pop()
        if file in texts or not file.is_file():
            continue
        texts[file] = file.read_text(encoding="utf-8")
        for name in re.findall(r'^\s*#\s*include\s*(?:"|<(?=voxport/))(.+?)[">]', texts[file], re.MULTILINE):
            waiting += [(folder / name).resolve() for folder in [file.parent, PUBLIC, *INCLUDE_FOLDERS]]
    return texts


def pass_marker(path: Path, flags: list[str]) -> Path:
    """Returns the file whose existence says that exactly this has been checked, and passed."""
    settings = [(ROOT / ".clang-tidy").read_text(), installed_packages(), *PRECOMPILED]
    portable = [word.replace(str(ROOT), "") for word in [str(path), *FLAGS, *flags]]
    return PASSED / digest(*settings, *portable, *project_files(path).values())


def check(path: Path, flags: list[str], header: Path) -> bool:
    marker = pass_marker(path, flags)
    language = ["-xc++-header"] if path.suffix in (".h", ".hpp") else []
    options = ["-std=c99"] if path.suffix == ".c" else [*language, *FLAGS, "-include-pch", str(header)]
    command = ["clang-tidy", "--quiet", str(path), "--", *options, *flags, f"-I{PUBLIC}"]
    result = subprocess.run(command, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if result.returncode:
        print(result.stdout.replace(f"{ROOT}/", ""), end="", flush=True)
    elif marker == pass_marker(path, flags):  # Not edited meanwhile.
        PASSED.mkdir(parents=True, exist_ok=True)
        marker.touch()
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev tidy", description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="by default, every source file")
    files = [path.resolve() for path in parser.parse_args().files]
    for path in files:
        if not path.is_file():
            parser.error(f"{path} is not a file")
    files = files or sorted(path for pattern in SOURCES for path in ROOT.glob(pattern))

    known = flags_from_cmake()
    flags = {path: known.get(path.with_suffix(".cpp"), []) for path in files}
    changed = [path for path in files if not pass_marker(path, flags[path]).exists()]
    failures = 0
    if changed:
        header = precompiled_header()
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            failures = sum(not passed for passed in pool.map(lambda path: check(path, flags[path], header), changed))
    print(f"clang-tidy: {len(files)} files, {len(files) - len(changed)} unchanged, {failures} with findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
