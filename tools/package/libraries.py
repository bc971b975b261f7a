"""Copies the shared libraries that an installed tree needs into its lib/voxport, and ties them to each other.

A host process may hold its own OpenSSL or protobuf, of another release. So the copies get other file names, which
keeps the loader from taking one for the other, and other symbol names, which keeps it from mixing the two.
GCC's own libraries are among them, since the others need newer ones than an old system has.
"""

import functools
import os
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path

from .environment import PREFIX, Package, Target, find_library, makers_onnxruntime, run

PRIVATE = Path("lib/voxport")
OPENVINO_MODULE = "libvoxport_openvino.so"
# What every system has, what is ours, and OpenVINO, which is installed apart.
NOT_COPIED = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|resolv|voxport|openvino))\.so.*")
# A process must have one unwinder. Our own binaries load the system's, which is then found before the copy's.
SYSTEMS_UNWINDER = "libgcc_s.so.1"
UNWINDER_SYMBOL = re.compile(r"_Unwind_|__(de)?register_frame|__gcc_personality")
LINKERS_SYMBOL = re.compile(r"_(init|fini|end|edata|_bss_start|_bss_start__|_bss_end__|bss_end__|_end__)$")
# Any library may hold a copy of the C++ library's templates, and a host may replace operator new.
COMMON_CXX_SYMBOL = re.compile(r"_Z(T[VIS]|GV|Z|N|K)*(S[tabsiod]|9__gnu_cxx|n[wa]|d[la])")
# The newest symbol versions that manylinux_2_28 allows.
MANYLINUX = {"GLIBC": (2, 28), "GLIBCXX": (3, 4, 24), "CXXABI": (1, 3, 11), "GCC": (7, 0, 0)}


def binaries_in(tree: Path) -> list[Path]:
    def is_binary(path: Path) -> bool:
        with path.open("rb") as file:
            return file.read(4) == b"\x7fELF"

    return sorted(path for path in tree.rglob("*") if path.is_file() and not path.is_symlink() and is_binary(path))


@functools.cache
def needs_of(binary: Path) -> list[str]:
    names = re.findall(r"\(NEEDED\).*\[(.+)\]", run("readelf", "--dynamic", binary))
    return [name for name in names if not NOT_COPIED.fullmatch(name)]


def with_their_needs(names: Iterable[str], target: Target) -> set[str]:
    found: set[str] = set()
    waiting = list(names)
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            waiting += needs_of(find_library(name, target)[0])
    return found


def symbols_of(binary: Path, *options: str) -> set[str]:
    rows = map(str.split, run("nm", "--dynamic", "--portability", *options, binary).splitlines())
    return {name.partition("@")[0] for name, kind, *_ in rows if kind != "A"}  # A version's name is of kind A.


def private_name(library: str) -> str:
    return library.replace(".so", "-voxport.so", 1)


def forget_checkout(binary: Path) -> None:
    """Conda writes the environment's path into libraries, such as OpenSSL, which would read settings from there."""
    content = binary.read_bytes()
    for folder in (PREFIX.resolve(), PREFIX):
        path = os.fsencode(folder)
        content = content.replace(path, b"/dev/null".ljust(len(path), b"/")[: len(path)])
    binary.write_bytes(content)


def rename_symbols(binary: Path, names: dict[str, str]) -> None:
    with tempfile.NamedTemporaryFile("w") as table:
        table.writelines(f"{old} {new}\n" for old, new in names.items())
        table.flush()
        run("patchelf", "--rename-dynamic-symbols", table.name, binary)


def tie(binary: Path, needs: list[str], folders: list[str], private_symbols: set[str]) -> None:
    if renamed := symbols_of(binary) & private_symbols:
        rename_symbols(binary, {symbol: f"voxport_{symbol}" for symbol in sorted(renamed)})
    replacements = [word for name in needs for word in ("--replace-needed", name, private_name(name))]
    if replacements:
        run("patchelf", *replacements, binary)
    run("patchelf", "--set-rpath", ":".join(f"$ORIGIN/{folder}" for folder in folders), binary)
    forget_checkout(binary)


def is_past_manylinux(version: str) -> bool:
    library, _, number = version.partition("_")
    return tuple(map(int, number.split("."))) > MANYLINUX[library]


def rename_late_versions(copy: Path) -> None:
    """Our copies of GCC's libraries have these, but auditwheel goes by the name, and takes them for the system's.

    The loader compares the stored hashes of the names, which stay equal on both sides.
    """
    names = re.compile(rb"\0(GLIBCXX|CXXABI|GCC)_[\d.]+(?=\0)")
    content = copy.read_bytes()
    copy.write_bytes(
        names.sub(lambda name: name[0].lower() if is_past_manylinux(name[0][1:].decode()) else name[0], content)
    )


def copy_library(source: Path, copy: Path, name: str, target: Target) -> None:
    run("strip", "--strip-debug", source, "-o", copy, target=target)
    copy.chmod(0o755)
    run("patchelf", "--set-soname", private_name(name), copy)


def private_symbols_of(names: set[str], target: Target) -> set[str]:
    # The LGPL lets users put in a build of their own, so those libraries, and what they call, keep their symbols.
    replaceable = with_their_needs((name for name in names if "LGPL" in find_library(name, target)[1].licence), target)
    symbols = set()
    for name in names - replaceable:
        defined = symbols_of(find_library(name, target)[0], "--defined-only")
        symbols |= {each for each in defined if name.startswith("libstdc++") or not COMMON_CXX_SYMBOL.match(each)}
    return {each for each in symbols if not UNWINDER_SYMBOL.match(each) and not LINKERS_SYMBOL.match(each)}


def add_libraries(tree: Path, target: Target, openvino: str) -> dict[Package, list[str]]:
    """Returns the files that came from each package. `openvino` is where its libraries will be, from lib/voxport."""
    ours = {binary: [name for name in needs_of(binary) if name != SYSTEMS_UNWINDER] for binary in binaries_in(tree)}
    names = with_their_needs((name for needs in ours.values() for name in needs), target)
    private_symbols = private_symbols_of(names, target)

    for binary, needs in ours.items():
        folders = [os.path.relpath(tree / folder, binary.parent) for folder in (PRIVATE, "lib")]
        tie(binary, needs, [".", openvino] if binary.name == OPENVINO_MODULE else folders, private_symbols)
    shipped: dict[Package, list[str]] = {}
    for name in sorted(names):
        source, package = find_library(name, target)
        copy = tree / PRIVATE / private_name(name)
        copy_library(source, copy, name, target)
        tie(copy, needs_of(source), ["."], private_symbols)
        rename_late_versions(copy)
        shipped.setdefault(package, []).append(copy.name)

    # Its makers build it for old systems, so it keeps to the system's C++ library.
    [library] = makers_onnxruntime(target).glob("capi/libonnxruntime.so.*")
    copy_library(library, tree / PRIVATE / "libonnxruntime.so.1", "libonnxruntime.so.1", target)
    return shipped


def needs_past_manylinux(tree: Path) -> list[str]:
    """Returns the symbol versions that the tree asks of the system's libraries, and that an old system lacks."""
    late = set()
    for binary in binaries_in(tree):
        asked = run("readelf", "--version-info", binary).partition("Version needs section")[2]
        versions = re.findall(r"Name: ((?:GLIBC|GLIBCXX|CXXABI|GCC)_[\d.]+)\s", asked)
        late |= {f"{version} for {binary.name}" for version in versions if is_past_manylinux(version)}
    return sorted(late)
