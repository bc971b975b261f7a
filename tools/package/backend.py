"""The build backend that pip calls: scikit-build-core, inside the environment that ./dev makes.

So a machine needs only Python and pip, and the wheel holds its libraries just as the archive does.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from scikit_build_core import build
from scikit_build_core.build import build_sdist

from .environment import NATIVE, ROOT
from .libraries import add_libraries, needs_past_manylinux
from .licences import add_licences

__all__ = ["build_sdist", "build_wheel", "get_requires_for_build_wheel", "prepare_metadata_for_build_wheel"]

# Where pip puts OpenVINO's libraries, from site-packages/voxport/lib/voxport.
OPENVINO_LIBRARIES = "../../../openvino/libs"


def get_requires_for_build_wheel(config_settings: dict[str, Any] | None = None) -> list[str]:
    """What ./dev needs on a machine with no conda. It cannot ask pip itself from within an isolated build."""
    lines = (ROOT / "tools" / "requirements" / "rattler.txt").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]


def build_variables(python_version: str) -> dict[str, str]:
    command = ["bash", str(ROOT / "dev"), "variables", python_version]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHON": sys.executable}, encoding="utf-8")
    return dict(re.findall(r"(?m)^(\w+)=(.*)", printed))


def enter_environment() -> None:
    if sys.platform != "linux":
        raise SystemExit("voxport's packages can be made only on Linux so far; elsewhere, use ./dev build")
    if sys.implementation.name != "cpython" or sys.abiflags:
        raise SystemExit("voxport's wheel is for the usual CPython, not for a free-threaded or a debug build")
    os.environ.update(build_variables("{}.{}".format(*sys.version_info)))


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: dict[str, Any] | None = None) -> str:
    enter_environment()  # Even this looks for CMake.
    return build.prepare_metadata_for_build_wheel(metadata_directory, config_settings)


def make_self_contained(contents: Path) -> None:
    tree = contents / "voxport"
    [info] = contents.glob("*.dist-info")
    add_licences(
        info / "licenses" / "third-party", NATIVE, add_libraries(tree, NATIVE, OPENVINO_LIBRARIES), ["nanobind"]
    )
    # Such a wheel still works where it was built, which is all that pip's build from git needs.
    if late := needs_past_manylinux(tree):
        print(f"this wheel is not for manylinux_2_28: it needs {', '.join(late)}", file=sys.stderr)
        return
    tags = info / "WHEEL"
    tags.write_text(re.sub(r"(?m)^(Tag: \w+-\w+-).*", rf"\g<1>manylinux_2_28_{NATIVE.machine}", tags.read_text()))


def build_wheel(
    wheel_directory: str, config_settings: dict[str, Any] | None = None, metadata_directory: str | None = None
) -> str:
    def wheel(*arguments: str | Path) -> None:
        subprocess.run([sys.executable, "-m", "wheel", *arguments], check=True, stdout=subprocess.DEVNULL)

    enter_environment()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        wheel("unpack", scratch / build.build_wheel(name, config_settings, metadata_directory), "-d", scratch / "open")
        [contents] = (scratch / "open").iterdir()
        make_self_contained(contents)
        wheel("pack", contents, "-d", scratch / "open")
        [result] = (scratch / "open").glob("*.whl")
        Path(wheel_directory).mkdir(parents=True, exist_ok=True)
        shutil.move(result, Path(wheel_directory, result.name))
    return result.name
