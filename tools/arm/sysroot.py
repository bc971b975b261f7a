"""Fills .cache/arm with the libraries that voxport links on Arm. It needs a Debian system's apt, but not root.

Each Debian package gets a record like a conda package's, from which tools/package learns its files and its licence.
"""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from package.environment import ARM, PREFIX, makers_onnxruntime
from package.libraries import rename_symbols, symbols_of

[LIBRARIES, DEBIAN] = ARM.prefixes
# Packages of .env whose headers serve any CPU.
HEADERS = ["cli11", "indicators", "libboost-headers", "nlohmann_json", "onnxruntime-cpp"]


def download(names: list[str], folder: Path) -> list[Path]:
    """With all that they depend on, from the system's own sources. The system's lists are left alone."""
    if not shutil.which("apt-get"):
        raise SystemExit("building for Arm from another CPU needs Debian; on Arm itself, use ./dev build")
    for each in ("lists", "archives"):
        (folder / each / "partial").mkdir(parents=True)
    (folder / "status").touch()
    settings = {
        "APT::Architecture": "arm64",
        "APT::Architectures": "arm64",
        "APT::Sandbox::User": "root",  # Else root gives way to a user who cannot write here.
        "Debug::NoLocking": "true",
        "Dir::Cache": folder,
        "Dir::State": folder,
        "Dir::State::status": folder / "status",
    }
    apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in settings.items())]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "install", "--download-only", "--no-install-recommends", *names], check=True)
    return sorted(folder.glob("archives/*.deb"))


def unpack(archive: Path) -> dict[str, object]:
    def dpkg(*arguments: str | Path) -> str:
        return subprocess.check_output(["dpkg-deb", *arguments], encoding="utf-8")

    files = [os.path.normpath(line) for line in dpkg("--vextract", archive, DEBIAN).splitlines()]
    name, version = dpkg("--show", archive).split()
    return {"name": name.removesuffix(":arm64"), "version": version, "files": files}


def keep_links_inside() -> None:
    for link in [path for path in DEBIAN.rglob("*") if path.is_symlink() and path.readlink().is_absolute()]:
        target = DEBIAN / link.readlink().relative_to("/")
        link.unlink()
        link.symlink_to(os.path.relpath(target, link.parent))


def keep_protobufs_apart() -> None:
    """Debian's SentencePiece exports an older Protobuf. Mixed with the other, it hangs a program before main."""
    [library] = DEBIAN.glob("usr/lib/*/libsentencepiece.so.0.0.0")
    own = [symbol for symbol in symbols_of(library, "--defined-only") if "6google8protobuf" in symbol]
    rename_symbols(library, {symbol: f"sentencepiece_{symbol}" for symbol in own})


def write_record(record: dict[str, object]) -> None:
    notice = DEBIAN / "usr/share/doc" / str(record["name"]) / "copyright"
    text = notice.read_text(encoding="utf-8") if notice.exists() else ""
    folder = DEBIAN / "conda-meta" / str(record["name"])
    (licences := folder / "info" / "licenses").mkdir(parents=True)
    (licences / "copyright").write_text(text, encoding="utf-8")
    for path in Path("/usr/share/common-licenses").iterdir():
        if f"common-licenses/{path.name}" in text:
            shutil.copyfile(path, licences / path.name)
    # A notice covers a whole source package, tools and tests too, so no one name stands for it.
    licence = "in its copyright file" + (", which names the LGPL" if "LGPL" in text else "")
    record |= {"license": licence, "extracted_package_dir": str(folder)}
    folder.with_name(f"{folder.name}.json").write_text(json.dumps(record), encoding="utf-8")


def borrow_headers(name: str) -> None:
    [path] = PREFIX.glob(f"conda-meta/{name}-[0-9]*.json")
    for file in json.loads(path.read_text(encoding="utf-8"))["files"]:
        if re.match(r"include/|share/|lib/cmake/(?!onnxruntime)", file):
            (LIBRARIES / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(PREFIX / file, LIBRARIES / file)
    shutil.copy(path, LIBRARIES / "conda-meta")


def main() -> None:
    lines = Path(__file__).with_name("debian.txt").read_text(encoding="utf-8").splitlines()
    with tempfile.TemporaryDirectory() as scratch:
        records = [unpack(each) for each in download([line for line in lines if line[0] != "#"], Path(scratch))]
    keep_links_inside()
    keep_protobufs_apart()
    for record in records:
        write_record(record)
    for name in HEADERS:
        borrow_headers(name)
    [onnxruntime] = makers_onnxruntime(ARM).glob("capi/libonnxruntime.so.*")
    (LIBRARIES / "lib" / "libonnxruntime.so").symlink_to(onnxruntime)


if __name__ == "__main__":
    main()
