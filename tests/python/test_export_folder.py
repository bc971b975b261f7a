"""What `export` may replace in its folder, and what a killed one leaves."""

import json
import os
import shutil
import subprocess

import pytest

import paths
import voxport as vx
from files import files_of

MODEL = paths.TINY_MODEL
SENSEVOICE = paths.fixture("sensevoice") / "checkpoint"
WHISPER = paths.FIXTURES / "whisper" / "checkpoint"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def export_into(voxport, out):
    def run(model, *flags, to="onnx", **options):
        return voxport("export", model, "--to", to, "--no-verify", "-o", out, *flags, **options)

    return run


@pytest.mark.parametrize("name", ["tokens.txt", "model.onnx", "voxport.json", "MODEL_LICENSE.txt"])
@pytest.mark.parametrize("edited", [False, True])
def test_a_foreign_or_edited_file_is_kept_and_named(export, export_into, out, name, edited):
    shutil.copytree(export(SENSEVOICE, "--no-verify"), out) if edited else out.mkdir()
    with (out / name).open("ab") as file:
        file.write(b"\n")
    before = files_of(out)
    assert f"edited: {name};" in export_into(SENSEVOICE, status=2).stderr
    assert files_of(out) == before
    export_into(SENSEVOICE, "--overwrite")
    assert files_of(out) == files_of(export(SENSEVOICE, "--no-verify"))


def test_its_own_unchanged_files_are_replaced(export_into, out):
    export_into(SENSEVOICE, "--precision", "fp32,int8")
    first = (out / "model.onnx").read_bytes()
    (out / "notes.txt").write_text("mine")
    (out / "model.int8.onnx").write_text("edited")
    export_into(SENSEVOICE, "--opset", 15)
    assert (out / "model.onnx").read_bytes() != first
    assert "edited: model.int8.onnx;" in export_into(SENSEVOICE, "--window", 2, to="coreml", status=2).stderr
    (out / "model.int8.onnx").unlink()
    assert "Removed" in export_into(SENSEVOICE, "--window", 2, to="coreml").stderr
    export_into(SENSEVOICE, "--window", 3, to="coreml")
    (next(out.glob("*.mlpackage")) / "notes.txt").write_text("mine")
    assert ".mlpackage;" in export_into(SENSEVOICE, "--window", 3, to="coreml", status=2).stderr
    assert (out / "notes.txt").read_text() == "mine"


def test_another_models_bundle_needs_overwrite(export, export_into, out):
    export_into(MODEL)
    before = files_of(out)
    assert "another model" in export_into(SENSEVOICE, status=2).stderr
    with pytest.raises(vx.UsageError, match="another model"):
        vx.export(SENSEVOICE, out, verify=False)
    assert files_of(out) == before
    vx.export(SENSEVOICE, out, verify=False, overwrite=True)
    assert files_of(out) == files_of(export(SENSEVOICE, "--no-verify"))


@pytest.mark.parametrize("flags", [[], ["--overwrite"]])
def test_the_models_own_folders_are_refused(export_into, out, tmp_path, flags):
    shutil.copytree(SENSEVOICE, out)
    assert "holds the checkpoint" in export_into(out, *flags, status=2).stderr
    assert "holds the base" in export_into(SENSEVOICE, "--base", out, *flags, status=2).stderr
    assert files_of(out) == files_of(SENSEVOICE)


@pytest.mark.parametrize("exists", [False, True])
def test_the_next_export_removes_what_a_killed_one_left(export_into, out, tmp_path, exists):
    if exists:
        out.mkdir()
    command = [paths.PROGRAM, "export", SENSEVOICE, "--to", "onnx", "--precision", "fp32,fp16,int8,uint8", "-o", out]
    with subprocess.Popen(command) as process:
        while not any(names for _, _, names in os.walk(tmp_path)):
            assert process.poll() is None
        process.kill()
    assert list(tmp_path.rglob(".voxport-*"))
    out.mkdir(exist_ok=True)
    export_into(SENSEVOICE)
    assert not list(tmp_path.rglob(".voxport-*"))


def test_a_snapshot_in_the_hubs_cache_is_named_after_its_model(export_into, out, tmp_path):
    export_into(shutil.copytree(WHISPER, tmp_path / "models--openai--whisper-tiny" / "snapshots" / ("0a" * 20)))
    assert (out / "tiny-encoder.onnx").exists()
    assert json.loads((out / "voxport.json").read_text())["source"] == "whisper-tiny"


def test_a_new_file_is_not_removed_under_an_old_name_that_differs_by_case(export_into, out, tmp_path):
    export_into(shutil.copytree(WHISPER, tmp_path / "first" / "Mine"))
    old, new = out / "Mine-encoder.onnx", out / "mine-encoder.onnx"
    if not new.exists():  # Here names keep their case, so a link stands in for the second spelling.
        old.symlink_to(old.rename(new).name)
    result = export_into(shutil.copytree(WHISPER, tmp_path / "second" / "mine"), "--overwrite")
    assert old.samefile(new)
    assert old.name not in result.stderr
