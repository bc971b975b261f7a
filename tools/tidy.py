"""Runs clang-tidy on the given files, or on every source file, as cheaply as it can.

Most of its time goes into outside headers. So the largest are precompiled, and the files of a folder are joined into
one unit. They are copied into it, since some checks pass over a file that is included.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from units import FLAGS, PUBLIC, ROOT, WORK, Check, Unit, check_sources, digest, installed_packages, work_folder_lock

# readability-identifier-naming and readability-function-size walk all that is precompiled, so only tests get gtest.
STANDARD_HEADERS = """
    algorithm array chrono cmath cstring filesystem format fstream functional map memory mutex numeric optional random
    ranges set span string thread unordered_map utility variant vector
""".split()
TEST_HEADERS = [*STANDARD_HEADERS, "gmock/gmock.h", "gtest/gtest.h"]
# Any #undef makes readability-duplicate-include forget the includes of the files above.
SEPARATOR = "#undef VOXPORT_NEXT_FILE"


def headers_of(unit: Unit) -> list[str]:
    return TEST_HEADERS if unit.files[0].is_relative_to(ROOT / "tests") else STANDARD_HEADERS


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


def run_tidy(source: Path, unit: Unit) -> tuple[bool, str]:
    """Returns whether it passed, and what was printed."""
    if source.suffix == ".c":
        options = ["-std=c99"]
    else:
        language = [] if source.suffix == ".cpp" else ["-xc++-header"]
        options = [*language, *FLAGS, "-include-pch", str(precompiled_header(headers_of(unit)))]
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


def tidy(unit: Unit) -> tuple[bool, str]:
    return run_tidy(unit.files[0], unit) if len(unit.files) == 1 else run_tidy_joined(unit)


def settings(unit: Unit) -> list[str]:
    return [(ROOT / ".clang-tidy").read_text(), installed_packages(), *headers_of(unit)]


if __name__ == "__main__":
    sys.exit(check_sources(Check("tidy", tidy, settings), __doc__))
