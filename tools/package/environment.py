"""The environment that ./dev makes: its programs, and the packages that its files came from."""

import functools
import json
import platform
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PREFIX = ROOT / ".env"
OPENVINO = PREFIX / "share" / "openvino"


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    licence: str
    files: frozenset[str]  # Within the environment.
    info: Path  # Licences and the recipe, which stay in the package manager's cache.


@functools.cache
def packages() -> dict[str, Package]:
    records = (json.loads(path.read_text(encoding="utf-8")) for path in (PREFIX / "conda-meta").glob("*.json"))
    return {
        each["name"]: Package(
            each["name"],
            each["version"],
            each.get("license", ""),
            frozenset(each["files"]),
            Path(each["extracted_package_dir"], "info"),
        )
        for each in records
    }


def package_of(file: Path) -> Package:
    """Goes by the file itself: a link to it may be another package's."""
    name = str(file.resolve().relative_to(PREFIX.resolve()))
    for package in packages().values():
        if name in package.files:
            return package
    raise SystemExit(f"no package holds {file}, so it cannot be shipped")


def run(program: str, *arguments: str | Path) -> str:
    """Runs one of the environment's programs, and returns what it printed."""
    path = PREFIX / "bin" / program
    if not path.exists():
        path = path.with_name(f"{platform.machine()}-conda-linux-gnu-{program}")
    return subprocess.run([path, *arguments], check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def onnxruntime_version() -> str:
    return packages()["onnxruntime-cpp"].version


def makers_onnxruntime() -> Path:
    """Returns the unpacked PyPI package of the release that the environment has.

    The environment's own build needs a newer C++ library than most systems have, and a host process has only one.
    """
    folder = ROOT / ".cache" / f"onnxruntime-{onnxruntime_version()}"
    if not folder.exists():
        partial = folder.with_name(folder.name + ".partial")
        options = ["--quiet", "--no-deps", "--reinstall", "--python", str(PREFIX / "bin" / "python")]
        run("uv", "pip", "install", *options, "--target", partial, f"onnxruntime=={onnxruntime_version()}")
        partial.rename(folder)
    return folder / "onnxruntime"
