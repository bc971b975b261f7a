"""The environments that ./dev makes: their programs, and the packages that their files came from."""

import functools
import json
import platform
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PREFIX = ROOT / ".env"


@dataclass(frozen=True)
class Target:
    """The kind of machine that a build is for."""

    machine: str
    build: Path
    toolchain: Path
    prefixes: tuple[Path, ...]  # Where its libraries are installed, in the order of the search.

    @property
    def openvino(self) -> Path:
        return self.prefixes[0] / "share" / "openvino"


NATIVE = Target(platform.machine(), ROOT / "build", PREFIX, (PREFIX,))
ARM = Target(
    "aarch64",
    ROOT / "build-arm",
    ROOT / ".cache/arm/toolchain",
    (ROOT / ".cache/arm/libraries", ROOT / ".cache/arm/debian"),
)


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    licence: str
    prefix: Path
    files: frozenset[str]  # Within that prefix.
    info: Path  # Licences and the recipe, which stay in the package manager's cache.


@functools.cache
def packages(*prefixes: Path) -> dict[str, Package]:
    """Of two with one name, the first prefix's."""
    return {
        each["name"]: Package(
            each["name"],
            each["version"],
            each.get("license", ""),
            prefix,
            frozenset(each["files"]),
            Path(each["extracted_package_dir"], "info"),
        )
        for prefix in reversed(prefixes)
        for each in (json.loads(path.read_text(encoding="utf-8")) for path in prefix.glob("conda-meta/*.json"))
    }


@functools.cache
def find_library(name: str, target: Target) -> tuple[Path, Package]:
    """Goes by the file itself: a link to it may be another package's."""
    for prefix in target.prefixes:
        for folder in ("lib", f"lib/{target.machine}-linux-gnu", f"usr/lib/{target.machine}-linux-gnu"):
            if (file := (prefix / folder / name).resolve()).exists():
                for package in packages(prefix).values():
                    if str(file.relative_to(prefix.resolve())) in package.files:
                        return file, package
    raise SystemExit(f"no package holds {name}, so it cannot be shipped")


def run(program: str, *arguments: str | Path, target: Target = NATIVE) -> str:
    """Runs one of the target's tools, and returns what it printed."""
    path = target.toolchain / "bin" / program
    if not path.exists():
        path = path.with_name(f"{target.machine}-conda-linux-gnu-{program}")
    return subprocess.run([path, *arguments], check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def onnxruntime_version() -> str:
    return packages(PREFIX)["onnxruntime-cpp"].version


def makers_onnxruntime(target: Target) -> Path:
    """Returns the unpacked PyPI package of the release that the environment has.

    It is one file, which needs nothing that an old system lacks. The environment's own build needs many others.
    """
    folder = ROOT / ".cache" / f"onnxruntime-{onnxruntime_version()}-{target.machine}"
    if not folder.exists():
        partial = folder.with_name(folder.name + ".partial")
        options = ["--quiet", "--no-deps", "--reinstall", "--python", str(PREFIX / "bin" / "python")]
        options += ["--python-platform", f"{target.machine}-manylinux_2_28"]
        run("uv", "pip", "install", *options, "--target", partial, f"onnxruntime=={onnxruntime_version()}")
        partial.rename(folder)
    return folder / "onnxruntime"
