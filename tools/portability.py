"""Compiles the given files, or every source file, for macOS on Arm. A warning is an error, and nothing is linked.

Zig carries Clang, libc++ and Apple's C headers. The headers of the other libraries are those of this environment.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import ziglang

from units import FLAGS, PUBLIC, ROOT, WORK, Check, Unit, check_sources, installed_packages

TARGET = ["-target", "aarch64-macos.13.0"]
WARNINGS = ["-Wall", "-Wextra", "-Wshadow", "-Wno-missing-field-initializers", "-Werror"]
ZIG = Path(ziglang.__file__).with_name("zig")


def compile_for_macos(unit: Unit) -> tuple[bool, str]:
    with tempfile.TemporaryDirectory(dir=WORK) as scratch:
        is_c = unit.files[0].suffix == ".c"
        source = Path(scratch, "unit.c" if is_c else "unit.cpp")
        source.write_text("".join(f'#include "{path}"\n' for path in unit.files))
        language = ["cc", "-std=c99"] if is_c else ["c++", *FLAGS]
        options = [*TARGET, *WARNINGS, *unit.flags, f"-I{PUBLIC}", "-DNDEBUG", "-O0", "-g0", "-fno-sanitize=undefined"]
        result = subprocess.run(
            [ZIG, *language, *options, "-c", source, "-o", source.with_suffix(".o")],
            env=os.environ | {"ZIG_LOCAL_CACHE_DIR": scratch, "ZIG_GLOBAL_CACHE_DIR": scratch},
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
    return result.returncode == 0, result.stdout


def settings(_: Unit) -> list[str]:
    return [(ROOT / "tools/requirements/portability.txt").read_text(), installed_packages(), *TARGET, *WARNINGS]


if __name__ == "__main__":
    sys.exit(check_sources(Check("portability", compile_for_macos, settings), __doc__))
