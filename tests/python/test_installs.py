"""What ./dev package makes, used as on a machine that has neither the checkout nor its environment."""

import os
import platform
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest

import paths
from installs import CHECKOUT, ENVIRONMENT, MODEL, SPOKEN, Machine, can_hide, make_packages, words

pytestmark = [
    pytest.mark.all_cores,
    pytest.mark.skipif(sys.platform != "linux", reason="packages are made on Linux alone"),
]


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installs")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def packages(scratch):
    return dict(zip(["archive", "openvino", "wheel", "abi3"], make_packages(scratch / "dist"), strict=True))


@pytest.fixture(scope="module")
def unpacked(scratch, packages):
    """A machine with the archive's one folder, moved to voxport/."""
    (scratch / "archive").mkdir()
    machine = Machine(scratch / "archive")
    machine.run("tar", "xf", packages["archive"])
    [top] = machine.folder.glob("voxport-*")
    top.rename(machine.folder / "voxport")
    shutil.copytree(paths.ROOT / "examples", machine.folder / "examples")
    shutil.copytree(paths.fixture("whisper") / "checkpoint", machine.folder / "tiny")
    return machine


@pytest.fixture(scope="module")
def installed(scratch, packages):
    """A machine with the wheel in venv/."""
    (scratch / "wheel").mkdir()
    machine = Machine(scratch / "wheel")
    machine.make_venv()
    machine.pip_install(packages["wheel"])
    shutil.copytree(paths.fixture("whisper") / "checkpoint", machine.folder / "tiny")
    return machine


@pytest.fixture(params=["archive", "wheel"])
def contents(request):
    """The folders of a package's binaries and of its licences."""
    if request.param == "archive":
        tree = request.getfixturevalue("unpacked").folder / "voxport"
        return tree, tree / "share/doc/voxport/third-party"
    [tree] = request.getfixturevalue("installed").folder.glob("venv/lib/*/site-packages/voxport")
    return tree, next(tree.parent.glob("voxport-*.dist-info/licenses/third-party"))


def check_openvino(machine, program, install):
    export = [program, "export", "tiny", "--to", "openvino", "-o", "ir"]
    assert re.search(r"voxport-openvino.*voxport\[openvino\]", machine.run(*export, status=1).stderr)
    install()
    machine.run(*export)
    heard = machine.run(program, "transcribe", "hello.flac", "-m", MODEL, "--engine", "openvino")
    assert words(heard.stdout) == SPOKEN
    # OpenVINO throws this with the system's C++ library, and we catch it with ours.
    refusal = machine.run(program, "transcribe", "hello.flac", "-m", "ir", "--engine-option", "NO_SUCH=1", status=2)
    assert "NO_SUCH" in refusal.stderr


def test_the_checkout_is_out_of_reach(unpacked):
    if not can_hide():
        pytest.skip("unshare is not allowed here")
    unpacked.run("test", "-e", paths.PROGRAM, status=1)
    unpacked.run("test", "-e", CHECKOUT[0] / "lib", status=1)


def test_the_archive_is_small(packages):
    assert packages["archive"].stat().st_size < 60e6


def test_the_archive_exports_and_transcribes_through_a_link(unpacked):
    (unpacked.folder / "link").symlink_to("voxport/bin/voxport")
    unpacked.check_export_and_transcribe("./link")


def test_a_hosts_own_openssl_is_not_mixed_with_ours(unpacked):
    libraries = unpacked.run("/sbin/ldconfig", "--print-cache").stdout
    if "libssl.so.3" not in libraries:
        pytest.skip("the system has no OpenSSL 3")
    env = {"LD_PRELOAD": "libssl.so.3", "LD_DEBUG": "bindings"}
    bindings = unpacked.run("voxport/bin/voxport", "models", "pull", MODEL, env=env).stderr
    assert "libssl-voxport.so" in bindings
    assert not re.search(r"binding file \S*voxport\S* \[0\] to \S*/lib(ssl|crypto)\.so", bindings)


def test_the_archive_asks_no_more_of_a_system_than_manylinux_2_28(unpacked):
    unpacked.require("objdump")
    # As the policy of that name lists them.
    newest = {"GLIBC": (2, 28), "GLIBCXX": (3, 4, 24), "CXXABI": (1, 3, 11), "GCC": (7, 0, 0)}
    headers = unpacked.run(
        "sh", "-c", "objdump -p voxport/bin/voxport voxport/lib/*.so voxport/lib/voxport/*.so*"
    ).stdout
    asked = re.findall(r"required from (?!\S*voxport)\S+:\n((?: +0x.*\n)+)", headers)
    versions = set(re.findall(r"(GLIBC|GLIBCXX|CXXABI|GCC)_([\d.]+)", "".join(asked)))
    assert versions
    assert [(name, each) for name, each in versions if tuple(map(int, each.split("."))) > newest[name]] == []


def test_a_host_keeps_its_own_cxx_library_and_one_unwinder(unpacked):
    env = {"LD_PRELOAD": "libstdc++.so.6", "LD_DEBUG": "bindings", "LD_BIND_NOW": 1}
    bindings = unpacked.run_with_loader_variables(env, "voxport/bin/voxport", "--version").stderr
    assert "libstdc++-voxport.so" in bindings
    assert not re.search(r"binding file \S*-voxport\.so\S* \[0\] to \S*/libstdc\+\+\.so", bindings)
    assert not re.search(r"to \S*libgcc_s-voxport\S* \[0\]: normal symbol `_Unwind", bindings)


def test_a_cmake_project_builds_against_the_archive(unpacked):
    unpacked.require("cmake", "make", "gcc", "g++")
    unpacked.run("cmake", "-S", "examples", "-B", "built", f"-DCMAKE_PREFIX_PATH={unpacked.folder / 'voxport'}")
    unpacked.run("cmake", "--build", "built", "--parallel")
    for program in ("built/subtitles", "built/transcribe_files"):
        assert words(unpacked.run(program, MODEL, "hello.flac").stdout) == SPOKEN


def test_pkg_config_finds_the_archive(unpacked):
    unpacked.require("pkg-config", "gcc")
    flags = "$(pkg-config --cflags --libs voxport) -Wl,-rpath,$(pkg-config --variable=libdir voxport)"
    env = {"PKG_CONFIG_PATH": unpacked.folder / "voxport/lib/pkgconfig"}
    unpacked.run("sh", "-c", f"gcc examples/subtitles.c -o plain {flags}", env=env)
    assert words(unpacked.run("./plain", MODEL, "hello.flac").stdout) == SPOKEN


def test_the_second_archive_adds_openvino(unpacked, packages):
    command = ["tar", "xf", packages["openvino"], "-C", "voxport", "--strip-components=1"]
    check_openvino(unpacked, "voxport/bin/voxport", lambda: unpacked.run(*command))


def test_the_wheel_exports_and_transcribes(installed):
    installed.check_export_and_transcribe("venv/bin/voxport")
    assert (installed.folder / "venv/share/man/man1/voxport.1").is_file()
    assert (installed.folder / "venv/share/bash-completion/completions/voxport").is_file()


def test_the_wheel_imports_after_and_before_other_libraries(installed):
    installed.pip_install("onnxruntime")
    installed.check_python(["ssl", "numpy", "onnxruntime", "voxport"])
    installed.check_python(["voxport", "onnxruntime", "numpy", "ssl"])


@pytest.mark.parametrize("version", ["3.12", "3.15"])
def test_one_wheel_serves_every_later_python(scratch, packages, version):
    (scratch / version).mkdir()
    machine = Machine(scratch / version)
    machine.make_venv_of(version)
    machine.pip_install(packages["abi3"])
    machine.check_python(["numpy", "voxport"])
    shutil.rmtree(machine.folder)


def test_the_wheels_extra_adds_openvino(installed, packages):
    project = tomllib.loads((paths.ROOT / "pyproject.toml").read_text())["project"]
    assert (
        project["optional-dependencies"]["openvino"][0] in (paths.ROOT / "tools/requirements/openvino.txt").read_text()
    )
    check_openvino(installed, "venv/bin/voxport", lambda: installed.pip_install(f"{packages['wheel']}[openvino]"))


@pytest.mark.parametrize("name", ["wheel", "abi3"])
def test_auditwheel_agrees_with_the_wheels_tag(packages, name, tmp_path):
    tag = f"manylinux_2_28_{platform.machine()}"
    assert packages[name].name.endswith(f"-{tag}.whl")
    # OpenVINO comes from its own wheel, by the extra.
    options = ["--plat", tag, "--only-plat", "--exclude", "libopenvino.so*", "--zip-compression-level", "0"]
    subprocess.run([sys.executable, "-m", "auditwheel", "repair", *options, "-w", tmp_path, packages[name]], check=True)
    ours, repaired = (
        {each for each in zipfile.ZipFile(wheel).namelist() if not each.endswith("/")}
        for wheel in (packages[name], tmp_path / packages[name].name)
    )
    assert repaired == ours
    assert not [each for each in ours if "__pycache__" in each]
    (tmp_path / packages[name].name).unlink()


def test_the_archive_runs_on_glibc_2_28(unpacked):
    """The compiler's sysroot has that release's own loader and libraries."""
    old = unpacked.folder / "old"
    [libraries] = ENVIRONMENT.glob("*-conda-linux-gnu/sysroot/lib64")
    shutil.copytree(unpacked.folder / "voxport", old, symlinks=True)
    (old / "system").mkdir()
    for file in [*libraries.glob("*.so.?"), ENVIRONMENT / "lib/libstdc++.so.6", ENVIRONMENT / "lib/libgcc_s.so.1"]:
        shutil.copy(file, old / "system")
    [loader] = old.glob("system/ld-linux*")
    subprocess.run([ENVIRONMENT / "bin/patchelf", "--set-interpreter", loader, old / "bin/voxport"], check=True)
    env = {"LD_LIBRARY_PATH": old / "system", "LD_DEBUG": "libs", "VOXPORT_CACHE": old / "cache"}
    heard = unpacked.run_with_loader_variables(env, "old/bin/voxport", "transcribe", "hello.flac", "-m", MODEL)
    assert words(heard.stdout) == SPOKEN
    assert b"release version 2.28" in (old / "system/libc.so.6").read_bytes()
    assert all(path.startswith(str(old)) for path in re.findall(r"calling init: (\S+)", heard.stderr))


def test_no_path_of_the_checkout_is_held(contents):
    for file in contents[0].rglob("*"):
        if file.is_file() and file.parent.name != "openvino":
            content = file.read_bytes()
            assert not [folder for folder in CHECKOUT if os.fsencode(folder) + b"/" in content], file


def test_every_library_has_its_licence(contents):
    tree, licences = contents
    rows = [line.strip("| ").split(" | ") for line in (licences / "README.md").read_text().splitlines()]
    rows = [row for row in rows if len(row) == 4][1:]
    listed = {file for *_, files in rows for file in files.split(", ")}
    assert {file.name for file in tree.glob("lib/voxport/*.so*")} - listed == {"libvoxport_openvino.so"}
    assert {"silero-vad", "cli11", "cmark-gfm", "icu", "libgomp", "libstdcxx"} < {name for name, *_ in rows}
    for name, _, licence, _ in rows:
        assert any(file.is_file() and file.stat().st_size > 200 for file in (licences / name).rglob("*")), name
        assert "LGPL" not in licence or list((licences / name).glob("recipe/*.yaml")), name
