"""Downloads and the cache, against a hub on loopback and beside the real huggingface_hub."""

import json
import os
import random
import resource
import signal
import ssl
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from huggingface_hub import scan_cache_dir, snapshot_download

import paths
from mock_hub import Answer, MockHub, Server, etag

MODEL = "maker/model"
WEIGHTS = random.Random(1).randbytes(300_000)
NEEDED = {"README.md": b"# Model\n", "config.json": b"{}", "empty.txt": b"", "model.safetensors": WEIGHTS}
UNNEEDED = {"pytorch_model.bin": b"other weights", "demo.py": b"pass", "examples/config.json": b"[]"}
TOKEN = "hf_made_up_for_this_test"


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
    """Nothing of the developer's own: no token, no cache, no proxy."""
    foreign = [name for name in os.environ if name.startswith(("HF_", "HUGGING", "TRANSFORMERS_"))]
    foreign += [name for name in os.environ if name.lower().endswith("_proxy")]
    return dict.fromkeys(foreign) | {"HF_HOME": cache.parent, "HF_ENDPOINT": hub.front.url}


@pytest.fixture
def run(voxport, variables):
    return lambda *arguments, env=None, **options: voxport(*arguments, env=variables | (env or {}), **options)


@pytest.fixture
def pull(run):
    return lambda *flags, model=MODEL, **options: run("models", "pull", model, *flags, **options)


def files_in(folder):
    folder = Path(str(folder).strip())
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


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
    assert "OWNER/NAME:FOLDER, such as a, b b" in pull(model="maker/many", status=1).stderr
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


def test_a_mirror_without_the_tree_route(run, pull, hub):
    hub.front.tamper = lambda request, answer: Answer(404) if "/tree/" in request.path else answer
    assert files_in(pull().stdout) == NEEDED
    publish_fixture(hub, "maker/real")
    run("inspect", "maker/real")
    hub.forget_requests()
    run("inspect", "maker/real")
    assert hub.front.requests == []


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
    assert [set(repository.refs) for repository in report.repos] == [{"main"}]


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
