"""voxport running what it wrote, what others wrote, and checkpoints through their tuned builds."""

import filecmp
import json
import shutil

import pytest

from models import ALL, PRECISIONS, RANDOM, for_each
from paths import FIXTURES, SAMPLE


def transcribe(voxport, *model):
    # The oracles heard the whole sample, silence included.
    result = json.loads(voxport("transcribe", SAMPLE, "--no-vad", "-f", "json", "-m", *model).stdout)
    return result["text"]


@for_each(ALL)
def test_tuned_build_transcribes(voxport, model):
    model.check_text(transcribe(voxport, model.source), exact=False)


@for_each(ALL)
@pytest.mark.parametrize("precision", PRECISIONS)
def test_every_portable_precision_transcribes(voxport, bundle, model, precision):
    model.check_text(transcribe(voxport, bundle, "--precision", precision), exact=precision == "fp32")


@for_each(RANDOM)
def test_the_same_input_gives_the_same_bytes(voxport, bundle, model, tmp_path):
    again = tmp_path / "again"
    voxport("export", model.source, "--to", "onnx", "--precision", ",".join(PRECISIONS), "-o", again)
    names = sorted(path.name for path in bundle.iterdir())
    assert sorted(path.name for path in again.iterdir()) == names
    assert [name for name in names if not filecmp.cmp(bundle / name, again / name, shallow=False)] == []


@for_each(RANDOM)
def test_a_bundle_works_when_moved_and_without_its_checkpoint(voxport, model, tmp_path):
    checkpoint = shutil.copytree(model.source, tmp_path / "checkpoint")
    voxport("export", checkpoint, "--to", "onnx", "--no-verify", "-o", tmp_path / "first")
    before = transcribe(voxport, tmp_path / "first")
    shutil.rmtree(checkpoint)
    moved = (tmp_path / "first").rename(tmp_path / "другая папка")
    assert transcribe(voxport, moved) == before
    model.check_text(before, exact=True)


@for_each([model for model in RANDOM if (FIXTURES / "bundles" / model.fixture).exists()])
@pytest.mark.parametrize("precision", ["fp32", "int8"])
def test_a_folder_from_the_python_recipe_transcribes(voxport, model, precision):
    folder = FIXTURES / "bundles" / model.fixture
    assert not (folder / "voxport.json").exists()
    model.check_text(transcribe(voxport, folder, "--precision", precision), exact=precision == "fp32")
