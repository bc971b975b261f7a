"""For ./dev installs: pip builds the last commit with nothing but Python at hand, and the result works beside torch."""

import shutil

import pytest

import paths
from installs import ENVIRONMENT, Machine


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("git"))
    machine.require("git")
    machine.make_venv()
    # Pip builds in a clone with an environment of its own, and then deletes both.
    machine.pip_install(f"git+{paths.ROOT.as_uri()}", "onnxruntime", hide=[], timeout=3600)
    yield machine
    shutil.rmtree(machine.folder)


def test_the_git_install_exports_and_transcribes(machine):
    machine.check_export_and_transcribe("venv/bin/voxport")


@pytest.mark.parametrize("imports", ["numpy onnxruntime torch voxport", "voxport torch onnxruntime numpy"])
def test_it_imports_after_and_before_torch(machine, imports):
    [with_torch] = paths.ROOT.glob(".venvs/asr/lib/*/site-packages")
    machine.check_python(imports.split(), env={"PYTHONPATH": with_torch}, hide=[ENVIRONMENT, paths.ROOT / "build"])
