"""A user's machine, for the tests of the packages: the system's programs, and nothing of the checkout."""

import functools
import os
import re
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

import paths

MODEL = "whisper-tiny"
ENVIRONMENT = (paths.ROOT / ".env").resolve()
CHECKOUT = [ENVIRONMENT, (paths.ROOT / ".venvs").resolve(), paths.ROOT]
UNSHARE = ["unshare", "--mount", *([] if os.geteuid() == 0 else ["--map-root-user"])]
COVER_THEN_RUN = 'until [ "$1" = -- ]; do mount -t tmpfs empty "$1" || exit; shift; done; shift; exec "$@"'


def words(text):
    return re.findall("[a-z]+", text.lower())


SPOKEN = words(paths.SAMPLE.with_suffix(".txt").read_text())


@functools.cache
def can_hide():
    probe = [*UNSHARE, "mount", "-t", "tmpfs", "empty", paths.ROOT]
    if shutil.which("unshare") and subprocess.run(probe, capture_output=True).returncode == 0:
        return True
    warnings.warn("unshare is not allowed here, so the checkout stays within reach of the packages", stacklevel=1)
    return False


class Machine:
    """Runs commands in a folder of its own, where hello.flac is, with empty caches."""

    def __init__(self, folder):
        self.folder = folder
        shutil.copy(paths.SAMPLE, folder)
        ours = ("VOXPORT", "PYTHON", "LD_", "CONDA", "MAMBA", "VIRTUAL_ENV", "CMAKE_", "PKG_CONFIG")
        self.variables = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        self.variables |= {"PATH": os.defpath, "VOXPORT_CACHE": folder / "cache", "HF_HUB_CACHE": folder / "hub"}

    def run(self, *command, status=0, env=None, hide=CHECKOUT, timeout=900):
        cover = [*UNSHARE, "sh", "-c", COVER_THEN_RUN, "sh", *hide, "--"] if hide and can_hide() else []
        variables = {name: str(value) for name, value in (self.variables | (env or {})).items()}
        options = dict(stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", timeout=timeout)
        result = subprocess.run([*cover, *command], cwd=self.folder, env=variables, **options)
        assert result.returncode == status, f"status {result.returncode}:\n{result.stdout}{result.stderr}"
        return result

    def run_with_loader_variables(self, env, *command):
        """Only the command gets them, not the programs that hide the checkout."""
        return self.run("env", *(f"{name}={value}" for name, value in env.items()), *command)

    def require(self, *programs):
        for program in programs:
            if not shutil.which(program, path=os.defpath):
                pytest.skip(f"the system has no {program}")

    def make_venv(self):
        """From the system's Python, whose C++ library is the system's too. Returns its bin folder."""
        self.require("python3")
        wanted = "Python {}.{}.".format(*sys.version_info)
        if not self.run("python3", "--version").stdout.startswith(wanted):
            pytest.skip(f"the wheel is for {wanted}x, and the system has another")
        self.run("python3", "-m", "venv", "venv")
        return self.folder / "venv" / "bin"

    def make_venv_of(self, version):
        """From a copy of the Python of that version that ./dev installs."""
        variables = subprocess.check_output([paths.ROOT / "dev", "variables", version], text=True)
        python = Path(re.findall("VOXPORT_BUILD_PYTHON=(.*)", variables)[0])
        shutil.copytree(python.parents[1], self.folder / "python", symlinks=True)
        self.run(f"python/bin/{python.name}", "-m", "venv", "venv")

    def pip_install(self, *requirements, **options):
        self.run("venv/bin/pip", "install", "--quiet", "--no-compile", *requirements, **options)

    def check_export_and_transcribe(self, program):
        self.run(program, "export", MODEL, "--to", "onnx", "-o", "bundle")
        assert list(self.folder.glob("hub/models--openai--whisper-tiny/snapshots/*/model.safetensors"))
        for model in ("bundle", MODEL):
            assert words(self.run(program, "transcribe", "hello.flac", "-m", model).stdout) == SPOKEN

    def check_python(self, imports, **options):
        """The modules are imported in this order and used, and voxport transcribes before and after the later ones."""
        uses = {
            "numpy": "assert numpy.linalg.det(numpy.eye(9)) == 1",
            "onnxruntime": "onnxruntime.InferenceSession(onnxruntime.__path__[0] + '/datasets/mul_1.onnx')",
            "ssl": "ssl.create_default_context()",
            "torch": "assert '81' in str((torch.ones(9, 9) @ torch.eye(9)).sum())",
            "voxport": f"print(voxport.SpeechToText('{MODEL}').transcribe('hello.flac').text)",
        }
        script = "\n".join([*(f"import {name}; {uses[name]}" for name in imports), uses["voxport"]])
        assert words(self.run("venv/bin/python", "-c", script, **options).stdout) == SPOKEN * 2


def make_packages(folder):
    """Runs ./dev package, and returns the archive, OpenVINO's archive, Python 3.11's wheel and the later ones'."""
    subprocess.run([paths.ROOT / "dev", "package", folder], check=True)
    names = "voxport-[0-9]*.tar.gz", "voxport-openvino-*.tar.gz", "*-cp311-cp311-*.whl", "abi3/*-cp312-abi3-*.whl"
    return [next(Path(folder).glob(name)) for name in names]
