"""Which recordings a folder stands for: none is skipped in silence, and none is done twice."""

import json
import shutil
from pathlib import Path

import pytest

import paths
import voxport as vx
from files import obey_permissions
from recordings import ffmpeg


@pytest.fixture
def folder(tmp_path):
    for name in ["in/a.flac", "in/sub/b.flac", "disk/c.flac", "disk/deep/d.flac", "outside.flac"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(paths.SAMPLE, tmp_path / name)
    return tmp_path / "in"


def found(folder):
    return [str(Path(each.audio).relative_to(folder)) for each in vx.list_recordings(folder)]


def test_linked_folders_are_followed_once(folder):
    links = {"a link": "sub", "deep": "../disk/deep", "disk": "../disk", "disk2": "../disk", "self": ".", "up": ".."}
    for name, target in (links | {"sub/top": "..", "../disk/back": "../in", "root": "/", "notes.pdf": "gone"}).items():
        (folder / name).symlink_to(target)
    assert found(folder) == ["a.flac", "deep/d.flac", "disk/c.flac", "sub/b.flac"]


def test_transport_streams_are_recordings_and_typescript_is_not(voxport, folder):
    for name in ("tv.ts", "disc.M2TS", "camera.mts"):
        ffmpeg("-i", paths.SAMPLE, "-c:a", "ac3", folder / name)
    for name, encoding in {"app.ts": "utf-8", "app.mts": "utf-8", "windows.ts": "utf-16"}.items():
        (folder / name).write_text("Greeter.greet('Grüße');\n" * 50, encoding=encoding)
    assert found(folder) == ["a.flac", "camera.mts", "disc.M2TS", "sub/b.flac", "tv.ts"]
    rows = voxport("transcribe", folder, "-m", paths.TINY_MODEL, "-f", "jsonl").stdout.splitlines()
    assert [json.loads(row)["duration"] > 1 for row in rows] == [True] * 5


def test_a_subfolder_that_cannot_be_read_is_a_failure(voxport, export, folder, tmp_path):
    (folder / "unmounted").symlink_to("/absent/disk")
    assert found(folder) == ["a.flac", "sub/b.flac", "unmounted"]
    (folder / "lost+found").mkdir(mode=0)
    (folder / "sub").chmod(0)
    command = ["transcribe", "in", "-m", export(paths.TINY_MODEL), "-o", "out", "--failed-list", "failed"]
    try:
        errors = voxport(*command, cwd=tmp_path, preexec_fn=obey_permissions, status=1).stderr
    finally:
        for name in ("sub", "lost+found"):
            (folder / name).chmod(0o700)
    assert "cannot read in/sub: Permission denied" in errors
    assert (tmp_path / "failed").read_text() == "in/sub\nin/unmounted\n"
    assert (tmp_path / "out/a.txt").exists()
