"""Nothing stale or damaged is run, and a bundle says nothing of the machine that made it."""

import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from installs import UNSHARE, can_hide
from paths import FIXTURES, PROGRAM, SAMPLE
from serving import serve

WAV2VEC2 = FIXTURES / "wav2vec2-group" / "checkpoint"
SPEECHT5 = FIXTURES / "speecht5"
COMMIT = "a" * 40


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def run(voxport, cache):
    """The program, with a cache that starts empty."""
    return lambda *arguments, env=None, **options: voxport(
        *arguments, env={"VOXPORT_CACHE": cache} | (env or {}), **options
    )


@pytest.fixture
def transcribe(run):
    return lambda model, *options: run("transcribe", SAMPLE, "--no-vad", "-m", model, *options)


def builds(cache):
    return sorted((cache / "tuned-builds").iterdir())


def edit_json(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def overwrite_middle(file):
    """Leaves its size and its time of writing as they were."""
    before = file.stat()
    with file.open("r+b") as opened:
        opened.seek(before.st_size // 2)
        opened.write(b"\x11" * 2000)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def precisions(bundle):
    return sorted(graph["precision"] for graph in json.loads((bundle / "voxport.json").read_text())["graphs"])


def change_last_weight(checkpoint):
    content = bytearray((checkpoint / "model.safetensors").read_bytes())
    size = int.from_bytes(content[:8], "little")
    tensors = json.loads(content[8 : 8 + size])
    start, end = max((each["data_offsets"] for each in tensors.values() if "shape" in each), key=lambda o: o[1] - o[0])
    assert end - start > 4096
    content[8 + size + end - 1] ^= 0x80
    (checkpoint / "model.safetensors").write_bytes(content)


def change_config(checkpoint):
    edit_json(checkpoint / "preprocessor_config.json", do_normalize=False)


@pytest.mark.parametrize("change", [change_last_weight, change_config])
def test_exporting_again_after_an_edit_keeps_no_old_graph(run, tmp_path, change):
    checkpoint = shutil.copytree(FIXTURES / "wav2vec2-layer" / "checkpoint", tmp_path / "checkpoint")
    export = ["export", checkpoint, "--to", "onnx", "-o", tmp_path / "out", "--precision"]
    run(*export, "int8")
    for file in checkpoint.iterdir():
        file.touch()
    run(*export, "fp16")
    assert precisions(tmp_path / "out") == ["fp16", "int8"]

    change(checkpoint)
    assert "not exactly those" in run("verify", tmp_path / "out", "--audio", SAMPLE, status=None).stderr
    assert "model.int8.onnx" in run(*export, "fp32").stderr
    assert precisions(tmp_path / "out") == ["fp32"]
    assert [file.name for file in (tmp_path / "out").glob("*.onnx")] == ["model.onnx"]


def test_a_tuned_build_whose_bytes_changed_is_made_again(transcribe, cache):
    words = transcribe(WAV2VEC2).stdout
    (build,) = builds(cache)
    overwrite_middle(next(build.glob("*.data")))
    again = transcribe(WAV2VEC2)
    assert again.stdout == words and "damaged" in again.stderr
    assert len(builds(cache)) == 1 and not build.exists()


def test_verify_discards_a_tuned_build_that_fails(run, cache):
    arguments = ["verify", WAV2VEC2, "--audio", SAMPLE, "--precision", "int4"]
    run(*arguments)
    assert len(builds(cache)) == 1
    assert "discarded" in run(*arguments, "--max-drift", "0", status=3).stderr
    assert builds(cache) == []


def test_processes_that_start_together_make_one_build(transcribe, cache):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(transcribe, [WAV2VEC2] * 4))
    assert sum("Making a tuned build" in result.stderr for result in results) == 1
    assert len({result.stdout for result in results}) == len(builds(cache)) == 1


def test_a_servers_build_outlives_its_checkpoint_and_its_successor(voxport, tmp_path):
    checkpoint = shutil.copytree(FIXTURES / "wav2vec2-layer" / "checkpoint", tmp_path / "checkpoint")
    (tmp_path / "server").mkdir()
    cache = tmp_path / "serve-cache"

    def edit_and_transcribe(change):
        change(checkpoint)
        voxport("transcribe", SAMPLE, "-m", checkpoint, env={"VOXPORT_CACHE": cache})

    with serve(tmp_path / "server", "-m", checkpoint):
        (served,) = builds(cache)
        edit_and_transcribe(change_config)
        assert len(builds(cache)) == 2 and served.exists()
    edit_and_transcribe(change_last_weight)
    assert len(builds(cache)) == 1 and not served.exists()


@pytest.fixture
def hub(tmp_path):
    """The variables that give an offline cache with maker/model in it."""
    repository = tmp_path / "hub" / "models--maker--model"
    shutil.copytree(WAV2VEC2, repository / "snapshots" / COMMIT)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(COMMIT)
    return {"HF_HUB_CACHE": tmp_path / "hub", "HF_HUB_OFFLINE": "1"}


def test_removing_a_model_removes_its_build(run, cache, hub):
    for model in "maker/model", FIXTURES / "sensevoice" / "checkpoint":
        run("transcribe", SAMPLE, "-m", model, env=hub)
    run("models", "remove", "maker/model", env=hub)
    assert [build.name.split("-")[0] for build in builds(cache)] == ["checkpoint"]


def test_a_read_only_cache_that_holds_the_build_works(transcribe, cache, tmp_path):
    if not can_hide():
        pytest.skip("unshare is not allowed here")
    words = transcribe(WAV2VEC2).stdout
    # As in a container's image, where every file has a new inode and new times.
    image = shutil.copytree(cache, tmp_path / "image", copy_function=shutil.copy)
    checkpoint = shutil.copytree(WAV2VEC2, tmp_path / "checkpoint", copy_function=shutil.copy)

    def transcribe_there():
        script = 'mount --bind -o ro "$VOXPORT_CACHE" "$VOXPORT_CACHE" && exec "$@"'
        command = [*UNSHARE, "sh", "-c", script, "sh", PROGRAM, "transcribe", SAMPLE, "--no-vad", "-m", checkpoint]
        return subprocess.run(command, env=os.environ | {"VOXPORT_CACHE": str(image)}, capture_output=True, text=True)

    result = transcribe_there()
    assert (result.returncode, result.stdout) == (0, words), result.stderr
    # The image was made on another kind of CPU.
    (build,) = builds(image)
    key, _, ending = build.name.rsplit("-", 2)
    build.rename(build.with_name(f"{key}-other-{ending}"))
    result = transcribe_there()
    assert (result.returncode, result.stdout) == (0, words), result.stderr
    overwrite_middle(next(builds(image)[0].glob("*.data")))
    result = transcribe_there()
    assert (result.returncode, result.stdout) == (1, "")
    assert "damaged" in result.stderr and "Read-only" in result.stderr


def assert_no_path(folder, tmp_path):
    files = [file for file in folder.rglob("*") if file.is_file()]
    assert len(files) > 2
    for secret in "private", tmp_path.name, str(FIXTURES.parent):
        assert [file.name for file in files if secret.encode() in file.read_bytes()] == [], secret


@pytest.mark.parametrize(
    "options",
    [["onnx", "--max-drift", "99%", "--calibrate", SAMPLE], ["openvino"], ["coreml", "--window", 5]],
    ids=lambda options: options[0],
)
def test_a_bundle_holds_no_path_and_is_still_verified_where_it_was_made(run, tmp_path, options):
    base = shutil.copytree(FIXTURES / "sensevoice" / "checkpoint", tmp_path / "private" / "base")
    (tuned := tmp_path / "private" / "tuned").mkdir()
    (base / "model.pt").rename(tuned / "model.pt")
    run("export", tuned, "--base", base, "-o", tmp_path / "private" / "out", "--to", *options)
    bundle = (tmp_path / "private" / "out").rename(tmp_path / "private" / "moved")
    run("verify", bundle, "--audio", SAMPLE, "--report", bundle / "report.html")
    assert_no_path(bundle, tmp_path)
    assert "--against" in run("verify", bundle, env={"VOXPORT_CACHE": tmp_path / "elsewhere"}, status=1).stderr


def test_a_report_of_faults_holds_no_path(run, tmp_path):
    checkpoint = shutil.copytree(FIXTURES / "sensevoice" / "checkpoint", tmp_path / "private" / "tuned")
    bundle = tmp_path / "private" / "out"
    run("export", checkpoint, "--to", "onnx", "--no-verify", "-o", bundle)
    report = ["--report", bundle / "report.html"]

    checkpoint.rename(tmp_path / "gone")
    run("verify", bundle, "--expected", FIXTURES / "sensevoice" / "expected.npz", *report)
    assert "tuned, is missing" in (bundle / "report.html").read_text()
    assert_no_path(bundle, tmp_path)

    (bundle / "model.onnx").write_bytes((bundle / "model.onnx").read_bytes()[:-5000])
    run("verify", bundle, "--against", tmp_path / "gone", "--audio", SAMPLE, *report, status=3)
    assert "truncated" in (bundle / "report.html").read_text()
    assert_no_path(bundle, tmp_path)


def test_the_paths_that_transformers_saves_stay_out_of_a_bundle(run, tmp_path):
    model = shutil.copytree(SPEECHT5, tmp_path / "private")
    edit_json(model / "checkpoint" / "config.json", _name_or_path=str(model / "first"))
    edit_json(model / "checkpoint" / "tokenizer_config.json", special_tokens_map_file=str(model / "map.json"))
    bundle = tmp_path / "out"
    run("export", model / "checkpoint", "--vocoder", model / "vocoder", "--to", "openvino", "--no-verify", "-o", bundle)
    assert_no_path(bundle, tmp_path)

    # The first release copied it as it was.
    shutil.copy(model / "checkpoint" / "config.json", bundle)
    run("verify", bundle, "--text", "Hi.")
    run("export", bundle, "--to", "openvino", "-o", tmp_path / "again")
    assert_no_path(tmp_path / "again", tmp_path)


@pytest.fixture
def first_release(tmp_path):
    """A bundle of the first release, with a home folder that has its sources where it says."""
    bundle = shutil.copytree(FIXTURES / "bundles" / "format-1", tmp_path / "bundle")
    shutil.copy(FIXTURES / "bundles" / "format-1-paths" / "voxport.json", bundle)
    base = shutil.copytree(WAV2VEC2, tmp_path / "base")
    (tmp_path / "runs" / "best").mkdir(parents=True)
    (base / "pytorch_model.bin").rename(tmp_path / "runs" / "best" / "pytorch_model.bin")
    return bundle


def test_a_bundle_of_the_first_release_is_verified_by_its_paths(run, first_release, tmp_path):
    assert "Passed" in run("verify", first_release, "--audio", SAMPLE, env={"HOME": tmp_path}).stdout


def test_a_graph_that_may_be_stale_is_neither_kept_nor_lost_unasked(run, first_release):
    export = ["export", WAV2VEC2, "--to", "onnx", "--precision", "int8", "-o", first_release]
    assert "model.onnx" in run(*export, status=2).stderr
    assert precisions(first_release) == ["fp32"]
    run(*export, "--overwrite")
    assert precisions(first_release) == ["int8"]
    assert "_path" not in (first_release / "voxport.json").read_text()


def test_a_first_release_bundle_of_the_same_commit_gains_a_precision(run, hub, first_release):
    manifest = json.loads((FIXTURES / "bundles" / "format-1" / "voxport.json").read_text())
    (first_release / "voxport.json").write_text(json.dumps(manifest | {"source": "maker/model", "revision": COMMIT}))
    (first_release / "MODEL_LICENSE.txt").unlink()
    run("export", "maker/model", "--to", "onnx", "--precision", "int8", "-o", first_release, env=hub)
    assert precisions(first_release) == ["fp32", "int8"]
