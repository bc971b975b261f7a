"""Collects the licences of everything that a package ships or has compiled in."""

import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from .environment import PREFIX, Package, Target, makers_onnxruntime, onnxruntime_version, packages

# Header-only or static, so that no binary names them.
COMPILED_IN = ["cli11", "indicators", "libboost-headers", "libgcc", "libstdcxx", "nlohmann_json"]
# The only whole copy of pugixml's is at the end of a header.
INSTALLED_LICENCE = re.compile(r"share/licenses/|share/doc/.*/LICEN[CS]E|include/pugiconfig")
INTRODUCTION = """\
# What voxport holds of other projects

Each has a folder here with its licence. The shared libraries are in lib/voxport. They are conda-forge's builds, or
Debian's where the folder has a file named copyright; ONNX Runtime is its makers'. We changed their file names and
search paths, the folder of the build where they held it, and the symbol names of those that are not under the LGPL.

Those under the LGPL are loaded at run time, so you may put a build of your own in the place of their file. Whoever
passes this package on must also offer the sources of what is under the LGPL or the GPL. For conda-forge's builds, the
folder has the recipe, with its patches and the address of its source. For Debian's, `apt-get source NAME=VERSION`
fetches it. The text of the LGPL 2.1, which soxr refers to, is in libsndfile's folder.

| Project | Version | Licence | Files |
|---|---|---|---|
"""


def copy_files(files: Iterable[Path], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for file in files:
        shutil.copyfile(file, folder / file.name)


def info_of(package: Package) -> Path:
    if not package.info.is_dir():
        raise SystemExit(f"{package.info}, with the licence of {package.name}, is gone; delete {PREFIX} and run again")
    return package.info


def copy_licence(package: Package, folder: Path, *, with_recipe: bool) -> None:
    if (info_of(package) / "licenses").is_dir():
        shutil.copytree(package.info / "licenses", folder)
    copy_files((package.prefix / file for file in package.files if INSTALLED_LICENCE.match(file)), folder)
    if not any(folder.iterdir()):
        raise SystemExit(f"{package.name} has no licence file, so it cannot be shipped")
    if "GCC-exception" in package.licence:  # GCC's packages hold the exception alone.
        [binutils] = (each for name, each in packages(PREFIX).items() if name.startswith("binutils_impl_"))
        copy_files([info_of(binutils) / "licenses" / "COPYING3"], folder)
    if with_recipe and not (folder / "copyright").exists():
        shutil.copytree(package.info / "recipe", folder / "recipe")


def pinned_version(folder: Path) -> str:
    return (folder / "requirements.txt").read_text(encoding="utf-8").rpartition("==")[2].strip()


def add_licences(
    folder: Path, target: Target, shipped: dict[Package, list[str]], also_compiled_in: Iterable[str] = ()
) -> None:
    rows = []
    compiled_in: dict[Package, list[str]] = {
        packages(*target.prefixes, PREFIX)[name]: [] for name in [*COMPILED_IN, *also_compiled_in]
    }
    # What is linked statically of GCC's own libraries is the compiler's, which is older than the shared ones.
    [gcc] = (each for name, each in packages(target.toolchain).items() if name.startswith("gcc_impl_"))
    for package, files in (compiled_in | shipped).items():
        copy_licence(package, folder / package.name, with_recipe=bool(files) and "GPL" in package.licence)
        static = f"compiled in from {gcc.version}" if "GCC-exception" in package.licence else "compiled in"
        places = [*files, static] if package in compiled_in else files
        rows.append((package.name, package.version, package.licence, ", ".join(places)))

    copy_files(
        (makers_onnxruntime(target) / name for name in ("LICENSE", "ThirdPartyNotices.txt")), folder / "onnxruntime"
    )
    rows.append(("onnxruntime", onnxruntime_version(), "MIT", "libonnxruntime.so.1"))
    silero = PREFIX / "share" / "silero-vad"
    copy_files([silero / "LICENSE"], folder / "silero-vad")
    rows.append(("silero-vad", pinned_version(silero), "MIT", "compiled in"))
    if (target.openvino / "licenses").is_dir():
        shutil.copytree(target.openvino / "licenses", folder / "openvino")
        rows.append(("openvino", pinned_version(target.openvino), "Apache-2.0", "its headers are compiled in"))
    table = "".join(f"| {' | '.join(row)} |\n" for row in sorted(rows))
    (folder / "README.md").write_text(INTRODUCTION + table, encoding="utf-8")
