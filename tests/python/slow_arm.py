"""For ./dev arm: the kernels and the archive for Linux on Arm, under QEMU, on a CPU of each kind."""

import re
import shutil
import subprocess

import pytest

import paths
from installs import MODEL, SPOKEN, Machine, words

ARM = paths.ROOT / ".cache" / "arm"
QEMU = ARM / "toolchain" / "bin" / "qemu-execve-aarch64"
# QEMU ends a program that uses an instruction which its CPU lacks.
CPUS = {"cortex-a72": ["neon"], "cortex-a76": ["neon", "dotprod"], "neoverse-n2": ["neon", "dotprod", "i8mm"]}
TINY = paths.fixture("whisper") / "checkpoint"
SYSTEM_LIBRARY = re.compile(r"(ld-linux-aarch64|lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+))\.so\.\d")

pytestmark = pytest.mark.all_cores


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    """Has the archives in voxport/, and in root/ no more than every Debian system has."""
    machine = Machine(tmp_path_factory.mktemp("arm"))
    subprocess.run([paths.ROOT / "dev", "package", "--arm", machine.folder / "dist"], check=True)
    (machine.folder / "voxport").mkdir()
    for archive in machine.folder.glob("dist/*.tar.gz"):
        machine.run("tar", "xf", archive, "-C", "voxport", "--strip-components=1")
    (machine.folder / "root/lib").mkdir(parents=True)
    for file in (ARM / "debian").glob("**/lib/aarch64-linux-gnu/*"):
        if SYSTEM_LIBRARY.fullmatch(file.name):
            shutil.copy(file, machine.folder / "root/lib")
    yield machine
    shutil.rmtree(machine.folder)


def voxport(machine, cpu, *arguments):
    return machine.run(QEMU, "-L", "root", "-cpu", cpu, "voxport/bin/voxport", *arguments, hide=[], timeout=3600).stdout


@pytest.mark.parametrize("cpu", CPUS)
def test_the_kernels_pass(cpu):
    command = [QEMU, "-L", ARM / "debian", "-cpu", cpu, paths.ROOT / "build-arm/bin/kernels_tests"]
    listed = subprocess.check_output([*command, "--gtest_list_tests"], text=True)
    assert set(re.findall(r"(?m)^  \w+/([a-z]\w+)", listed)) == set(CPUS[cpu])
    # A lesser CPU's turn covers the others.
    subprocess.run([*command, "--gtest_filter=-" + ":".join(f"*/{name}" for name in CPUS[cpu][:-1])], check=True)


def test_the_archive_is_small(machine):
    [archive] = machine.folder.glob("dist/voxport-[0-9]*-linux-aarch64.tar.gz")
    assert archive.stat().st_size < 60e6


@pytest.mark.parametrize("cpu", CPUS)
def test_it_downloads_converts_and_transcribes(machine, cpu):
    assert words(voxport(machine, cpu, "transcribe", "hello.flac", "-m", MODEL)) == SPOKEN


@pytest.mark.parametrize("cpu", CPUS)
def test_what_it_speaks_is_understood(machine, cpu):
    machine.require("espeak-ng")
    sentence = "The weather is fine today."
    voxport(machine, cpu, "speak", sentence, "-o", f"{cpu}.wav")
    heard = machine.run(paths.PROGRAM, "transcribe", f"{cpu}.wav", "-m", "whisper-base", hide=[])
    assert words(heard.stdout) == words(sentence)


@pytest.mark.parametrize(
    ("model", "to", "precision"), [(TINY, "onnx", "int8"), (TINY, "openvino", "int4"), (MODEL, "ggml", "int5")]
)
def test_it_exports_the_same_bytes_as_this_machine(machine, model, to, precision):
    export = ["export", model, "--to", to, "--precision", precision, "-o"]
    voxport(machine, "cortex-a76", *export, f"{to}-arm")
    machine.run(paths.PROGRAM, *export, f"{to}-here", hide=[])
    arm, here = (
        {file.name: file.read_bytes() for file in (machine.folder / f"{to}-{side}").iterdir()}
        for side in ("arm", "here")
    )
    assert arm.keys() == here.keys()
    # It holds the errors that the check measured, which depend on how each CPU's runtime rounds.
    assert {name for name in arm if arm[name] != here[name]} <= {"voxport.json"}
