"""Makes the packages from a finished build: an archive, another that adds OpenVINO to it, and two wheels."""

import argparse
import os
import re
import shutil
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .backend import build_variables, build_wheel, enter_environment
from .environment import ARM, NATIVE, ROOT, Target, run
from .libraries import PRIVATE, add_libraries
from .licences import add_licences

# Readers of formats that voxport never opens, and what only OpenVINO's own users need.
UNUSED_OPENVINO = ["*_gguf_*", "*_jax_*", "*_paddle_*", "*_pytorch_*", "*_tensorflow_*", "libopenvino_c.*", "*.pc"]


def write_archive(tree: Path, archive: Path) -> None:
    def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid = member.gid = 0
        member.uname = member.gname = ""
        member.mode = 0o755 if member.mode & 0o100 else 0o644
        member.mtime = int(member.mtime)
        return member

    with tarfile.open(archive, "w:gz", compresslevel=6) as file:
        file.add(tree, tree.name, filter=anonymous)


def install_voxport(tree: Path, target: Target) -> None:
    for component in ("runtime", "development", "documents"):
        run("cmake", "--install", target.build, "--prefix", tree, "--component", component, "--strip")
    add_licences(
        tree / "share" / "doc" / "voxport" / "third-party", target, add_libraries(tree, target, openvino="openvino")
    )


def install_openvino(tree: Path, target: Target) -> None:
    shutil.copytree(
        target.openvino / "libs", tree / PRIVATE / "openvino", ignore=shutil.ignore_patterns(*UNUSED_OPENVINO)
    )
    shutil.copytree(target.openvino / "licenses", tree / "share" / "doc" / "voxport" / "third-party" / "openvino")


def build_stable_wheel(folder: Path) -> None:
    """For Python 3.12 and every later one. The Python that runs the backend decides which wheel it makes."""
    python = build_variables("3.12")["VOXPORT_BUILD_PYTHON"]
    options = ["--quiet", "--no-project", "--python", python, "--with-requirements", "tools/requirements/package.txt"]
    script = "import sys; from package.backend import build_wheel; build_wheel(sys.argv[1])"
    run("uv", "run", *options, "python", "-P", "-c", script, folder)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev package", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "dist", help="by default, dist/")
    parser.add_argument("--arm", action="store_true", help="make only the archives, for Linux on Arm")
    arguments = parser.parse_args()
    folder, target = arguments.folder.resolve(), ARM if arguments.arm else NATIVE
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(ROOT)
    enter_environment()
    [version] = re.findall(r"(?m)^CMAKE_PROJECT_VERSION:STATIC=(.*)", (target.build / "CMakeCache.txt").read_text())
    suffix = f"{version}-linux-{target.machine}"
    parts = {"voxport": install_voxport}
    if (target.openvino / "libs").exists():
        parts["voxport-openvino"] = install_openvino

    # Nothing gets its final name until all is made.
    with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch, ThreadPoolExecutor() as pool:
        archives = []
        for name, install in parts.items():
            install(tree := Path(scratch, name, f"voxport-{suffix}"), target)
            archives.append(pool.submit(write_archive, tree, Path(scratch, f"{name}-{suffix}.tar.gz")))
        if target is NATIVE:
            build_wheel(scratch)
            # Apart, since pip refuses a list of files with one that is for another Python.
            build_stable_wheel(Path(scratch, "abi3"))
            (folder / "abi3").mkdir(exist_ok=True)
        for archive in archives:
            archive.result()
        for made in sorted([*Path(scratch).glob("voxport-*.*"), *Path(scratch).glob("abi3/*")]):
            print(f"{made.stat().st_size / 1e6:5.1f} MB  {made.replace(folder / made.relative_to(scratch))}")


if __name__ == "__main__":
    main()
