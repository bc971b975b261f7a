"""Downloads and the cache, against a hub on loopback and beside the real huggingface_hub."""

import json
import os
import random
import re
import resource
import shutil
import signal
import ssl
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download, scan_cache_dir, snapshot_download
from huggingface_hub.utils import WeakFileLock

import paths
from files import files_of, obey_permissions
from mock_hub import Answer, MockHub, Server, etag

MODEL = "maker/model"
WEIGHTS = random.Random(1).randbytes(300_000)
NEEDED = {"README.md": b"# Model\n", "config.json": b"{}", "empty.txt": b"", "model.safetensors": WEIGHTS}
UNNEEDED = {"pytorch_model.bin": b"other weights", "demo.py": b"pass", "examples/config.json": b"[]"}
TOKEN = "hf_made_up_for_this_test"
USED_UP = '"api";r=0;t=280'
VOICES = "rhasspy/piper-voices"


@pytest.fixture
def hub():
    hub = MockHub()
    hub.commit = hub.publish(MODEL, NEEDED | UNNEEDED)
    yield hub
    hub.stop()


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "home" / "hub"


@pytest.fixture
def variables(hub, cache):
    return hub.variables(cache.parent)


@pytest.fixture
def run(voxport, variables):
    return lambda *arguments, env=None, **options: voxport(*arguments, env=variables | (env or {}), **options)


@pytest.fixture
def pull(run):
    return lambda *flags, model=MODEL, **options: run("models", "pull", model, *flags, **options)


def files_in(folder):
    """`folder` may be the line that the program printed."""
    return files_of(str(folder).strip())


def weights_blob(cache, suffix=""):
    return cache / "models--maker--model" / "blobs" / (etag("model.safetensors", WEIGHTS) + suffix)


def leave_partial(cache, content):
    weights_blob(cache).parent.mkdir(parents=True)
    weights_blob(cache, ".incomplete").write_bytes(content)


def tamper_in_turn(server, *changes):
    """Each of the first answers gets one of these sets of fields."""
    remaining = iter(changes)
    server.tamper = lambda request, answer: Answer(**vars(answer) | next(remaining, {}))


def ranges(hub):
    return [request.headers.get("range") for request in hub.store.requests]


def publish_fixture(hub, repository, name="wav2vec2-layer"):
    hub.publish(repository, files_in(paths.fixture(name) / "checkpoint"))


def official_download(hub, cache, repository=MODEL, **options):
    return snapshot_download(repository, cache_dir=cache, endpoint=hub.front.url, token=False, **options)


def test_a_models_codec_comes_with_it(pull, hub):
    codec = {"speech_tokenizer/config.json": b"{}", "speech_tokenizer/model.safetensors": b"the codec's weights"}
    others = {"speech_tokenizer/pytorch_model.bin": b"a copy", "checkpoint-500/model.safetensors": b"earlier weights"}
    hub.publish(MODEL, NEEDED | codec | others)
    folder = Path(pull().stdout.strip())
    assert files_in(folder) == NEEDED | codec
    (folder / "speech_tokenizer" / "model.safetensors").unlink()
    assert files_in(pull().stdout) == NEEDED | codec


def test_only_the_needed_files_are_fetched(pull, hub):
    assert files_in(pull().stdout) == NEEDED
    assert hub.downloads() == ["README.md", "config.json", "model.safetensors"]


def test_a_cached_model_starts_without_a_request(run, hub):
    publish_fixture(hub, "facebook/wav2vec2-base-960h")
    first = run("transcribe", paths.SAMPLE, "-m", "wav2vec2-base")
    assert "Downloading facebook/wav2vec2-base-960h" in first.stderr
    hub.forget_requests()
    assert run("transcribe", paths.SAMPLE, "-m", "wav2vec2-base").stdout == first.stdout
    assert hub.front.requests == []


def test_the_default_model_is_whisper_small(run, hub):
    publish_fixture(hub, "openai/whisper-small")
    assert run("transcribe", paths.SAMPLE).stdout.strip()


def test_bad_arguments_are_found_before_any_download(run, hub, tmp_path):
    (tmp_path / "file").touch()
    run("transcribe", tmp_path / "absent.wav", "-m", MODEL, status=1)
    run("transcribe", paths.SAMPLE, "-m", MODEL, "-o", tmp_path / "file" / "out.txt", status=1)
    run("eval", tmp_path / "absent.jsonl", "-m", MODEL, status=1)
    run("export", MODEL, "--to", "onnx", "-o", tmp_path / "file", status=1)
    for flags in (["-l", "Klingon"], ["--precision", "int3"], ["--engine", "steam"], ["--revision", "../x"]):
        run("transcribe", paths.SAMPLE, "-m", MODEL, *flags, status=2)
    for flags in (["--to", "pdf"], ["--to", "onnx", "--opset", "12"], ["--to", "onnx", "--precision", "fp32,int3"]):
        run("export", MODEL, "-o", tmp_path / "out", *flags, status=2)
    assert hub.front.requests == []


def test_an_adapter_is_merged_into_the_base_that_it_names(run, hub, tmp_path):
    base, adapters = paths.FIXTURES / "whisper" / "checkpoint", paths.FIXTURES / "adapters"
    hub.publish("maker/base", files_in(base))
    hub.publish("maker/tuned", files_in(adapters / "lora"))
    merged = shutil.copytree(base, tmp_path / "merged")
    weights = bytearray((base / "model.safetensors").read_bytes())
    data = 8 + int.from_bytes(weights[:8], "little")
    for name, tensor in np.load(adapters / "lora.npz").items():
        start, end = json.loads(weights[8:data])[name]["data_offsets"]
        weights[data + start : data + end] = tensor.tobytes()
    (merged / "model.safetensors").write_bytes(weights)
    run_folder = tmp_path / "run"
    (shutil.copytree(adapters / "lora", run_folder / "checkpoint-5") / "trainer_state.json").write_text("{}")

    def words(*model):
        options = "--precision", "fp32", "-l", "en", "--temperature", 0
        return run("transcribe", paths.SAMPLE, *options, "-m", *model).stdout

    assert words("maker/tuned") == words(run_folder) == words(merged) != words(base)
    assert words(adapters / "lora" / "adapter_model.safetensors", "--base", base) == words(merged)
    # This one trained only the output layer, which the base ties to its table of tokens.
    assert words(adapters / "output") != words(base)
    run("export", run_folder, "--to", "onnx", "-o", tmp_path / "out")
    run("verify", tmp_path / "out")
    run("export", run_folder, "--to", "onnx", "-o", run_folder, "--overwrite", status=2)
    assert "another model" in run("verify", tmp_path / "out", "--against", adapters / "dora", status=1).stderr


def test_an_adapter_from_the_hub_names_no_folder_here(run, hub):
    files = files_in(paths.FIXTURES / "adapters" / "lora")
    base = str(paths.FIXTURES / "whisper" / "checkpoint").encode()
    hub.publish(MODEL, files | {"adapter_config.json": files["adapter_config.json"].replace(b"maker/base", base)})
    assert "name it with --base" in run("inspect", MODEL, status=1).stderr
    assert "whisper" in run("inspect", MODEL, "--base", base.decode()).stdout
    assert "no model on the hub" in run("models", "pull", MODEL).stderr


def test_pulling_an_adapter_brings_its_base(run, pull, hub):
    hub.publish(MODEL, files_in(paths.FIXTURES / "adapters" / "lora"))
    assert "but not its base maker/base" in pull(status=1).stderr
    publish_fixture(hub, "maker/base", "whisper")
    pull()
    assert "whisper" in run("inspect", MODEL, "--offline").stdout


def test_a_base_model_is_fetched_without_its_weights(run, hub, tmp_path):
    publish_fixture(hub, "maker/base")
    weights = tmp_path / "tuned.safetensors"
    weights.write_bytes((paths.fixture("wav2vec2-layer") / "checkpoint" / "model.safetensors").read_bytes())
    assert run("transcribe", paths.SAMPLE, "-m", weights, "--base", "maker/base").stdout.strip()
    assert "config.json" in hub.downloads()
    assert "model.safetensors" not in hub.downloads()


def test_pull_follows_the_branch_and_fetches_only_what_changed(pull, hub):
    pull()
    changed = NEEDED | {"config.json": b'{"new": 1}'}
    hub.publish(MODEL, changed)
    hub.forget_requests()
    assert files_in(pull().stdout) == changed
    assert hub.downloads() == ["config.json"]
    assert files_in(pull("--revision", hub.commit).stdout) == NEEDED


def test_a_failed_update_leaves_the_old_revision_in_use(pull, hub):
    pull()
    hub.publish(MODEL, NEEDED | {"model.safetensors": b"newer"})
    tamper_in_turn(hub.store, dict(status=403))
    pull(status=1)
    assert files_in(pull("--offline").stdout) == NEEDED


def test_a_damaged_cache_is_repaired(pull, cache):
    pull()
    weights_blob(cache).write_bytes(WEIGHTS[:100])
    assert files_in(pull().stdout) == NEEDED
    weights_blob(cache).write_bytes(bytes(len(WEIGHTS)))
    assert files_in(pull("--force-download").stdout) == NEEDED


def test_a_broken_connection_is_resumed_and_a_busy_server_retried(pull, hub):
    tamper_in_turn(hub.store, dict(cut_after=1000), dict(status=503))
    tamper_in_turn(hub.front, dict(status=429))
    assert files_in(pull().stdout) == NEEDED
    assert ranges(hub) == [None, "bytes=1000-", "bytes=1000-"]


def test_a_server_that_stays_broken_is_given_up_on(pull, hub):
    hub.store.tamper = lambda request, answer: Answer(500)
    assert "HTTP 500" in pull(status=1).stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("partial", "expected"),
    [(WEIGHTS[:500], ["bytes=500-"]), (bytes(500), ["bytes=500-", None]), (WEIGHTS, []), (WEIGHTS + b"x", [None])],
    ids=["good", "damaged", "whole", "too long"],
)
def test_what_an_earlier_run_left_is_used_if_it_is_good(pull, hub, cache, partial, expected):
    leave_partial(cache, partial)
    assert files_in(pull().stdout) == NEEDED
    assert ranges(hub) == expected


def test_a_server_may_ignore_the_range(pull, hub, cache):
    leave_partial(cache, WEIGHTS[:500])
    hub.store.tamper = lambda request, answer: Answer(body=WEIGHTS)
    assert files_in(pull().stdout) == NEEDED


@pytest.mark.parametrize(
    ("body", "cause"), [(WEIGHTS[::-1], "hash"), (WEIGHTS + b"x", "more than")], ids=["other bytes", "too long"]
)
def test_wrong_content_never_enters_the_cache(pull, hub, cache, body, cause):
    hub.store.tamper = lambda request, answer: Answer(body=body)
    error = pull(status=1).stderr.splitlines()[-1]
    assert "model.safetensors" in error
    assert cause in error
    assert list(cache.glob(f"*/blobs/{weights_blob(cache).name}*")) == []
    pull("--offline", status=1)


def test_small_files_are_checked_too(pull, hub):
    hub.front.tamper = lambda request, answer: Answer(body=b"[]") if request.path.endswith("config.json") else answer
    assert "config.json: what arrived does not have the hash" in pull(status=1).stderr


def test_ctrl_c_keeps_the_part_for_next_time(pull, hub, cache, variables):
    tamper_in_turn(hub.store, dict(cut_after=200_000, stall=True))
    env = {name: str(value) for name, value in (os.environ | variables).items() if value is not None}
    partial = weights_blob(cache, ".incomplete")
    with subprocess.Popen([paths.PROGRAM, "models", "pull", MODEL], env=env) as process:
        while not partial.exists() or partial.stat().st_size < 200_000:
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert files_in(pull().stdout) == NEEDED
    assert ranges(hub) == [None, "bytes=200000-"]


def test_a_full_disk_is_named_and_not_retried(pull, hub, cache):
    result = pull(status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)))
    assert "File too large" in result.stderr
    assert not weights_blob(cache).exists()
    assert files_in(pull().stdout) == NEEDED
    assert ranges(hub) == [None, "bytes=100000-"]


def test_a_file_that_cannot_fit_is_not_started(pull, hub):
    def inflate(request, answer):
        answer.body = answer.body.replace(b'"size": 300000', b'"size": 9000000000000000000')
        return answer

    hub.front.tamper = inflate
    assert "no space left" in pull(status=1).stderr
    assert hub.store.requests == []


def test_two_processes_download_once(pull, hub):
    with ThreadPoolExecutor() as pool:
        assert [files_in(result.stdout) for result in pool.map(lambda _: pull(), range(3))] == [NEEDED] * 3
    assert hub.downloads().count("model.safetensors") == 1


@pytest.mark.parametrize("source", ["flag", "variable", "file"])
def test_the_token_opens_a_gate_and_goes_to_no_other_host(pull, hub, cache, source):
    hub.gates[MODEL] = TOKEN
    assert "gated" in pull(status=1).stderr
    cache.parent.mkdir(exist_ok=True)
    (cache.parent / "token").write_text(f"{TOKEN}\r\n" if source == "file" else "stale")
    env = {"HF_TOKEN": {"flag": "stale", "variable": TOKEN, "file": None}[source]}
    result = pull(*["--token", TOKEN] * (source == "flag"), env=env)
    assert files_in(result.stdout) == NEEDED
    assert hub.store.requests
    assert TOKEN not in repr(hub.store.requests) + result.stderr


def test_missing_things_are_named(pull, hub):
    assert "maker/other: the hub has no such repository" in pull(model="maker/other", status=1).stderr
    assert "no such repository" in pull("--token", TOKEN, model="maker/other", status=1).stderr
    assert "no such revision" in pull("--revision", "v9", status=1).stderr


def test_a_model_in_a_folder_of_its_repository(pull, hub):
    hub.publish("maker/many", {"README.md": b"", "a/model.pt": b"a", "b b/model.pt": b"b"})
    assert "such as maker/many:a, maker/many:b b" in pull(model="maker/many", status=1).stderr
    assert files_in(pull(model="maker/many:b b").stdout) == {"model.pt": b"b"}


def test_offline_makes_no_request(pull, hub):
    assert "not in the cache" in pull("--offline", status=1).stderr
    assert "not in the cache" in pull(env={"HF_HUB_OFFLINE": "1"}, status=1).stderr
    assert hub.front.requests == []


def test_cached_weights_are_enough_when_the_hub_is_down(run, hub, cache):
    publish_fixture(hub, "maker/real")
    run("models", "pull", "maker/real")
    for listing in cache.glob("*/trees/*"):
        listing.unlink()
    hub.front.stop()
    assert "Using what the cache has" in run("inspect", "maker/real").stderr
    assert "check the network" in run("inspect", MODEL, status=1).stderr


@pytest.mark.parametrize("page", ["/tree/", "cursor="], ids=["first page", "later page"])
@pytest.mark.parametrize(
    "failure",
    [Answer(404), Answer(401), Answer(500), Answer(429, headers={"RateLimit": USED_UP}), Answer(body=b"<html>")],
    ids=lambda answer: str(answer.status),
)
def test_a_mirror_that_cannot_list_a_folder(run, pull, hub, page, failure):
    hub.front.tamper = lambda request, answer: failure if page in request.path else answer
    assert files_in(pull().stdout) == NEEDED
    publish_fixture(hub, "maker/real")
    run("inspect", "maker/real")
    hub.forget_requests()
    run("inspect", "maker/real")
    assert hub.front.requests == []


def test_a_mirror_whose_tags_are_no_hashes(pull, hub):
    def tamper(request, answer):
        for name in answer.headers:
            if name.lower().endswith("etag"):
                answer.headers[name] = '"version-7"'
        return Answer(404) if "/tree/" in request.path else answer

    hub.front.tamper = tamper
    result = pull()
    assert files_in(result.stdout) == NEEDED
    assert "no hash for model.safetensors, so only its size is checked" in result.stderr
    hub.forget_requests()
    assert files_in(pull().stdout) == NEEDED
    assert hub.downloads() == []


def test_names_from_the_server_cannot_leave_the_snapshot(pull, hub, tmp_path):
    names = ["../../../../escaped.json", f"{tmp_path}/escaped.json", "./escaped.json", "\x1b[2Jescaped.json"]
    hub.publish(MODEL, NEEDED | dict.fromkeys(names, b"bad"))
    assert files_in(pull().stdout) == NEEDED
    assert list(tmp_path.rglob("*escaped*")) == []


def test_a_proxy_is_used(pull, hub):
    proxy = Server(lambda request: Answer(403, b"Blocked by the office"))
    try:
        assert "Blocked by the office" in pull(env={"http_proxy": proxy.url}, status=1).stderr
    finally:
        proxy.stop()
    assert proxy.requests[0].path.startswith(hub.front.url)


def test_certificates_are_checked_and_https_is_never_left(pull, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1".split()
    subprocess.run(["openssl", *request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    hub = MockHub(tls)
    try:
        hub.publish(MODEL, NEEDED)
        assert "SSL_CERT_FILE" in pull(env={"HF_ENDPOINT": hub.front.url}, status=1).stderr
        assert "not https" in pull(env={"HF_ENDPOINT": hub.front.url, "SSL_CERT_FILE": certificate}, status=1).stderr
    finally:
        hub.stop()
    assert hub.downloads() == ["README.md", "config.json"]


def test_the_cache_is_where_it_is_asked_for(pull, tmp_path):
    assert pull(env={"HF_HUB_CACHE": tmp_path / "a"}).stdout.startswith(f"{tmp_path}/a/models--")
    assert pull("--cache-dir", tmp_path / "b", env={"HF_HUB_CACHE": tmp_path}).stdout.startswith(f"{tmp_path}/b/")
    usual = pull(env={"HF_HOME": None, "XDG_CACHE_HOME": None, "HOME": tmp_path})
    assert usual.stdout.startswith(f"{tmp_path}/.cache/huggingface/hub/")


def test_huggingface_hub_uses_our_download(pull, hub, cache):
    ours = pull().stdout.strip()
    hub.forget_requests()
    assert official_download(hub, cache, allow_patterns=list(NEEDED), local_files_only=True) == ours
    assert files_in(official_download(hub, cache)) == NEEDED | UNNEEDED
    assert hub.downloads() == sorted(UNNEEDED)
    report = scan_cache_dir(cache)
    assert report.warnings == []
    assert [set(repository.refs) for repository in report.repos] == [{"main", ".voxport/@main"}]


def test_we_use_the_download_of_huggingface_hub(run, pull, hub, cache):
    publish_fixture(hub, "maker/real")
    official_download(hub, cache, "maker/real")
    hub.forget_requests()
    run("inspect", "maker/real")
    assert hub.front.requests == []
    # Weights in a format that we would not have chosen are not fetched again in another.
    official_download(hub, cache, allow_patterns=["*.bin"])
    hub.forget_requests()
    pull()
    assert hub.downloads() == ["README.md", "config.json"]


def test_remove_takes_only_what_was_named(run, pull, hub, cache):
    other = NEEDED | {"config.json": b"[1]"}
    hub.publish(MODEL, other, branch="other")
    hub.publish("maker/model-large", NEEDED)
    kept = [pull("--revision", "other").stdout, pull(model="maker/model-large").stdout]
    pull()

    def listed():
        return sorted((row["id"], *row["revisions"]) for row in json.loads(run("models", "list", "--json").stdout))

    assert listed() == [(MODEL, "main"), (MODEL, "other"), ("maker/model-large", "main")]
    assert "maker/model-large" in run("models", "list").stdout
    run("models", "remove", MODEL, "--revision", "main")
    assert listed() == [(MODEL, "other"), ("maker/model-large", "main")]
    assert [files_in(folder) for folder in kept] == [other, NEEDED]
    assert scan_cache_dir(cache).warnings == []
    assert "maker/absent is not in the cache" in run("models", "remove", "maker/absent", MODEL, status=1).stderr
    assert listed() == [("maker/model-large", "main")]
    run("models", "remove", cache, status=2)
    assert files_in(kept[1]) == NEEDED


def test_remove_frees_a_shared_blob_with_its_last_user(run, pull, hub, cache):
    hub.publish("maker/copy", NEEDED)
    pull()
    copy = pull(model="maker/copy").stdout
    shared = cache / "blobs" / "ab" / ("ab" * 32)
    shared.parent.mkdir(parents=True)
    for blob in list(cache.glob(f"*/blobs/{weights_blob(cache).name}")):
        blob.replace(shared)
        blob.symlink_to(f"../../blobs/ab/{shared.name}")
    run("models", "remove", MODEL)
    assert files_in(copy) == NEEDED
    run("models", "remove", "maker/copy")
    assert not shared.exists()


def voices_at(version):
    """Each voice changes with each version."""
    names = {f"en/en_US/{name}/low/en_US-{name}-low.onnx": name for name in ["amy", "joe", "kim"]}
    return {path + end: f"{name} {version}{end}".encode() for path, name in names.items() for end in ["", ".json"]}


@pytest.fixture
def in_use(pull):
    """The commit from which a model would run."""

    def commit(model):
        folder = Path(pull("--offline", model=model).stdout.strip())
        assert files_in(folder)
        return folder.parts[folder.parts.index("snapshots") + 1]

    return commit


def publish_versions(hub, repository):
    """Each step publishes the same weights under another licence, which `inspect` shows."""
    files = files_in(paths.TINY_MODEL)
    for license in ["mit", "apache-2.0", "cc0-1.0"]:
        yield hub.publish(repository, files | {"README.md": f"---\nlicense: {license}\n---\n".encode()})


def license_of(run, model):
    return json.loads(run("inspect", model, "--json").stdout)["license"].lower()


def test_a_voice_stays_at_its_commit_when_another_is_fetched(run, pull, hub, in_use):
    first = hub.publish(VOICES, voices_at(1))
    pull(model="piper/en_US-amy-low")
    second = hub.publish(VOICES, voices_at(2))
    pull(model="piper/en_US-joe-low")
    assert (in_use("piper/en_US-amy-low"), in_use("piper/en_US-joe-low")) == (first, second)
    run("models", "remove", "piper/en_US-amy-low")
    pull("--offline", model="piper/en_US-amy-low", status=1)
    assert in_use("piper/en_US-joe-low") == second


@pytest.mark.parametrize("patterns", [["config.json"], None], ids=["one file", "all of it"])
def test_a_model_stays_at_its_commit_when_huggingface_hub_moves_the_branch(run, pull, hub, cache, patterns):
    versions = publish_versions(hub, "maker/real")
    next(versions)
    assert license_of(run, "maker/real") == "mit"
    next(versions)
    official_download(hub, cache, "maker/real", allow_patterns=patterns)
    # As `hf cache prune` does.
    report = scan_cache_dir(cache)
    detached = [each.commit_hash for repository in report.repos for each in repository.revisions if not each.refs]
    report.delete_revisions(*detached).execute()
    hub.forget_requests()
    assert license_of(run, "maker/real") == "mit"
    assert hub.front.requests == []
    pull(model="maker/real")
    assert license_of(run, "maker/real") == "apache-2.0"


def test_a_lost_file_comes_from_the_models_own_commit_while_the_hub_has_that(run, hub, cache):
    versions = publish_versions(hub, "maker/real")
    first = next(versions)
    run("inspect", "maker/real")
    next(versions)
    readme = cache / "models--maker--real" / "snapshots" / first / "README.md"
    readme.unlink()
    assert license_of(run, "maker/real") == "mit"
    readme.unlink()
    del hub.commits["maker/real", first]
    assert license_of(run, "maker/real") == "apache-2.0"


def test_our_first_use_leaves_huggingface_hub_its_own_files(run, hub, cache):
    versions = publish_versions(hub, "maker/real")
    next(versions)
    theirs = official_download(hub, cache, "maker/real", allow_patterns=["README.md"])
    next(versions)
    assert license_of(run, "maker/real") == "apache-2.0"
    assert official_download(hub, cache, "maker/real", allow_patterns=["README.md"], local_files_only=True) == theirs


@pytest.mark.parametrize("listing", [".json", ".voxport"])
def test_a_cache_from_before_pins_is_used_whole(hub, cache, in_use, listing):
    """The first release left what huggingface_hub leaves, but with a listing of its own for a mirror."""
    commits = {}
    for version, name in enumerate(["amy", "joe", "kim"]):
        commits[name] = hub.publish(VOICES, voices_at(version))
        official_download(hub, cache, VOICES, allow_patterns=[f"*/{name}/*"])
    for file in cache.glob("*/trees/*.json") if listing == ".voxport" else []:
        files = {path: {"blob_id": "", "size": 0} for path in voices_at(0)}
        file.with_suffix(listing).write_text(json.dumps({"files": files, "format_version": 1}))
        file.unlink()
    assert {name: in_use(f"piper/en_US-{name}-low") for name in commits} == commits


def test_a_snapshot_that_another_branch_left_is_not_taken(pull, hub, cache):
    for version in [b"1", b"2"]:
        hub.publish(MODEL, NEEDED | {"model.safetensors": version}, branch="other")
        official_download(hub, cache, revision="other")
    official_download(hub, cache, allow_patterns=["config.json"])
    assert "not in the cache" in pull("--offline", status=1).stderr


def test_any_order_of_fetches_leaves_each_voice_where_it_was_last_pulled(run, pull, hub, cache, in_use):
    chance, pulled = random.Random(5), {}
    for version in range(20):
        commit = hub.publish(VOICES, voices_at(version))
        name = chance.choice(["amy", "joe", "kim"])
        action = chance.choice(["pull", "pull", "other program", "remove"])
        if action == "pull":
            pull(model=f"piper/en_US-{name}-low")
            pulled[name] = commit
        elif action == "other program":
            official_download(hub, cache, VOICES, allow_patterns=[f"*/{name}/*"])
        elif pulled.pop(name, None):
            run("models", "remove", f"piper/en_US-{name}-low")
        assert {name: in_use(f"piper/en_US-{name}-low") for name in pulled} == pulled
    assert scan_cache_dir(cache).warnings == []


def test_removing_a_branch_takes_the_commit_that_stayed_behind_too(run, pull, hub, cache):
    hub.publish(MODEL, NEEDED | {"config.json": b"[1]"}, branch="refs/pr/1")
    kept = pull("--revision", "refs/pr/1").stdout.strip()
    pull()
    hub.publish(MODEL, NEEDED | {"config.json": b"[2]"})
    official_download(hub, cache)
    listed = json.loads(run("models", "list", "--json").stdout)
    assert sorted(row["revisions"] for row in listed) == [["main"], ["main"], ["refs/pr/1"]]
    run("models", "remove", MODEL, "--revision", "main")
    assert [str(folder) for folder in cache.glob("*/snapshots/*")] == [kept]
    assert scan_cache_dir(cache).warnings == []


def test_the_rate_limit_says_how_long_to_wait(pull, hub):
    # Every answer has the header. Only a limit that is used up is the reason for a 429.
    limits = ['"api";r=0;t=0', '"api";r=7;t=280', '"pages"; r=3; t=280, "api"; r=0; t=2']
    tamper_in_turn(hub.front, *(dict(status=429, headers={"RateLimit": each}) for each in limits))
    result = pull()
    assert files_in(result.stdout) == NEEDED
    assert re.findall(r"HF_TOKEN; trying again in (\S+) s", result.stderr) == ["1", "1", "3"]


def test_a_rate_limit_is_not_waited_for_beyond_reason_or_need(run, pull, hub, cache):
    publish_fixture(hub, "maker/real")
    official_download(hub, cache, "maker/real")
    for listing in cache.glob("*/trees/*"):
        listing.unlink()
    hub.front.tamper = lambda request, answer: Answer(429, headers={"RateLimit": USED_UP})
    assert "Using what the cache has" in run("inspect", "maker/real").stderr
    hub.front.tamper = lambda request, answer: Answer(429, headers={"Retry-After": "3600"})
    assert pull(status=1).stderr.endswith("HF_TOKEN; run again in 3600 s\n")
    assert "HF_TOKEN" not in pull("--token", TOKEN, status=1).stderr


def test_only_the_models_folder_is_listed_and_huggingface_hub_is_not_misled(pull, hub, cache):
    commit = hub.publish(VOICES, voices_at(1))
    pull(model="piper/en_US-joe-low")
    listed = [request.path for request in hub.front.requests if "/tree/" in request.path]
    assert listed == [f"/api/models/{VOICES}/tree/{commit}/en%2Fen_US%2Fjoe%2Flow?recursive=false&expand=false"]
    assert files_in(official_download(hub, cache, VOICES)) == voices_at(1)


def test_later_pages_come_from_the_mirror_too(pull, hub):
    behind = Server(lambda request: Answer(404))
    try:
        hub.links_lead_to = behind.url
        assert files_in(pull().stdout) == NEEDED
    finally:
        behind.stop()
    assert behind.requests == []
    assert [request.method for request in hub.front.requests if "cursor=" in request.path] == ["GET"]
    assert all(request.method == "GET" for request in hub.front.requests)


@pytest.mark.parametrize(
    ("complaint", "verdict"),
    [
        ('User Access Token "laptop" is expired', "has expired"),
        ("Invalid credentials in Authorization header", "is wrong, revoked or expired"),
    ],
)
def test_a_bad_token_is_named_and_stops_only_what_needs_one(pull, hub, cache, complaint, verdict):
    hub.bad_tokens[TOKEN] = complaint
    hub.gates[MODEL] = "another"
    cache.parent.mkdir()
    (cache.parent / "token").write_text(TOKEN)
    assert f"`hf auth login` stored {verdict}" in pull(status=1).stderr.splitlines()[-1]
    assert f"HF_TOKEN {verdict}" in pull(model="maker/private", env={"HF_TOKEN": TOKEN}, status=1).stderr
    del hub.gates[MODEL]
    result = pull()
    assert files_in(result.stdout) == NEEDED
    assert result.stderr.count(verdict) == 1 and TOKEN not in result.stderr


def weights_lock(cache):
    return cache / ".locks" / "models--maker--model" / weights_blob(cache, ".lock").name


def test_locks_are_as_open_to_the_group_as_those_of_huggingface_hub(pull, cache, tmp_path):
    pull(umask=0o022)
    with WeakFileLock(tmp_path / "theirs.lock"):
        assert weights_lock(cache).stat().st_mode == (tmp_path / "theirs.lock").stat().st_mode


def test_another_users_lock_and_partial_file_are_no_obstacle(pull, cache):
    leave_partial(cache, WEIGHTS[:500])
    weights_lock(cache).parent.mkdir(parents=True)
    weights_lock(cache).touch()
    for file in weights_lock(cache), weights_blob(cache, ".incomplete"):
        file.chmod(0o444)
    assert files_in(pull(preexec_fn=obey_permissions).stdout) == NEEDED


def test_we_wait_for_the_lock_of_huggingface_hub_and_use_what_it_fetched(pull, hub, cache):
    weights_lock(cache).parent.mkdir(parents=True)
    with ThreadPoolExecutor() as pool:
        with WeakFileLock(weights_lock(cache)):
            pulling = pool.submit(pull)
            while "config.json" not in hub.downloads() or not list(cache.glob("*/snapshots/*/empty.txt")):
                assert not pulling.done()
                time.sleep(0.01)
            weights_blob(cache).write_bytes(WEIGHTS)
        assert files_in(pulling.result().stdout) == NEEDED
    assert hub.store.requests == []


def test_a_read_only_cache_works(run, hub, cache):
    publish_fixture(hub, "maker/real")
    official_download(hub, cache, "maker/real")
    for folder in filter(Path.is_dir, cache.rglob("*")):
        folder.chmod(0o555)
    assert run("inspect", "maker/real", preexec_fn=obey_permissions).stderr == ""


@pytest.mark.parametrize(
    ("files", "name"),
    [
        ({"config.json": b'{"model_type": "llama"}', "model.safetensors": WEIGHTS}, "llama"),
        ({"config.yaml": b"model: Paraformer", "model.pt": WEIGHTS}, "Paraformer"),
    ],
    ids=["transformers", "FunASR"],
)
def test_an_unknown_architecture_is_refused_before_its_weights(run, hub, tmp_path, files, name):
    hub.publish(MODEL, files)
    for command in (
        ["transcribe", paths.SAMPLE, "-m"],
        ["export", "--to", "onnx", "-o", tmp_path / "out"],
        ["models", "pull"],
    ):
        (error,) = run(*command, MODEL, status=1).stderr.splitlines()
        assert f"'{name}'" in error and "whisper" in error
    assert hub.store.requests == []


def test_no_familys_checkpoint_or_vocoder_is_refused(pull, hub):
    folders = [*paths.FIXTURES.glob("*/checkpoint"), *paths.FIXTURES.glob("*/vocoder")]
    folders += paths.FIXTURES.glob("*/checkpoint/speech_tokenizer")
    for index, folder in enumerate(folders):
        hub.publish(f"maker/m{index}", files_in(folder))
    # Pulling a SpeechT5 model brings these too.
    hub.publish("microsoft/speecht5_hifigan", NEEDED)
    hub.publish("datasets/Matthijs/cmu-arctic-xvectors", {"spkrec-xvect.zip": b"voices"})
    assert len(pull(*(f"maker/m{index}" for index in range(len(folders)))).stdout.splitlines()) == len(folders) + 1


def test_graphs_are_not_judged_by_the_config_beside_them(pull, hub):
    files = {"config.json": b'{"model_type": "nemo-conformer-tdt"}', "encoder.onnx": WEIGHTS}
    hub.publish(MODEL, files)
    assert files_in(pull().stdout) == files


def test_parakeet_works_when_transformers_has_cached_only_its_port(run, hub, cache):
    repository, checkpoint = "nvidia/parakeet-tdt-0.6b-v3", paths.fixture("parakeet-tdt") / "checkpoint"
    ported = paths.FIXTURES / "parakeet-port-tdt" / "checkpoint"
    port = files_in(ported)
    hub.publish(repository, port | {"parakeet-tdt-0.6b-v3.nemo": (checkpoint / "model.nemo").read_bytes()})
    for name in port:
        hf_hub_download(repository, name, cache_dir=cache, endpoint=hub.front.url, token=False)
    transcribe = ["transcribe", paths.SAMPLE, "-m"]
    assert run(*transcribe, "parakeet-tdt-v3", "--offline").stdout == run(*transcribe, ported).stdout
    expected = run(*transcribe, checkpoint).stdout
    assert run(*transcribe, "parakeet-tdt-v3").stdout == expected
    assert run(*transcribe, "parakeet-tdt-v3", "--offline").stdout == expected


def test_an_unknown_architecture_that_another_program_cached_is_refused_offline(run, hub, cache):
    files = {"config.json": b'{"model_type": "canary"}', "model.safetensors": WEIGHTS}
    hub.publish(MODEL, files)
    for name in files:
        hf_hub_download(MODEL, name, cache_dir=cache, endpoint=hub.front.url, token=False)
    errors = run("inspect", MODEL, "--offline", status=1).stderr
    assert "another program cached" in errors and "it is Canary" in errors


def test_another_toolkits_weights_are_named(pull, hub):
    hub.publish(MODEL, {"config.json": b"{}", "flax_model.msgpack": WEIGHTS})
    assert "flax_model.msgpack holds Flax weights" in pull(status=1).stderr


def test_whispers_own_names_and_addresses_are_taken(run, pull, hub, cache):
    hub.publish("openai/whisper-large-v3-turbo", NEEDED)
    publish_fixture(hub, "maker/real")
    assert pull(model="turbo").stdout == pull(model="hf.co/openai/whisper-large-v3-turbo").stdout
    assert run("inspect", "https://huggingface.co/maker/real/tree/main").stdout == run("inspect", "maker/real").stdout


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("wisper-base", "whisper-base"),
        ("trubo", "turbo"),
        ("openai/whisper-bsae", "openai/whisper-base"),
        ("piper/en_US-jo-low", "piper/en_US-joe-low"),
        ("en_US-joe-low", "piper/en_US-joe-low"),
    ],
)
def test_the_nearest_name_is_suggested(run, hub, typed, meant):
    hub.publish(VOICES, voices_at(1))
    assert f"did you mean {meant}?" in run("inspect", typed, status=1).stderr
