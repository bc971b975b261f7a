"""voxport.ray on a real cluster of two nodes, on loopback. The last test takes a node away."""

import contextlib
import fcntl
import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile

import numpy as np
import pyarrow.parquet as pq
import pytest
import ray
import soundfile

import paths
import voxport.ray as vx_ray
from clusters import cluster_with
from recordings import RATE, save
from serving import eventually
from voxport.ray.__main__ import main
from voxport.ray._job import identified
from voxport.ray._output import Earlier, open_output
from voxport.ray._part import Part, encode

pytestmark = pytest.mark.all_cores

MODEL = "whisper-tiny"
SAMPLES = soundfile.read(paths.SAMPLE, dtype="int16")[0]
# The durations that the manifest claims set the order: long clips, the gates, then the rest.
CLIPS = {"long0": 100, "long1": 100, "gate0": 20, "gate1": 20, "gate2": 20, "caf\u00e9 0": None, "last": None}
GATES = [name for name in CLIPS if name.startswith("gate")]
PATIENCE = 180


@pytest.fixture(scope="module", autouse=True)
def variables(tmp_path_factory):
    # Not under pytest's folder, where the paths of Ray's sockets would be too long.
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        patch.delenv("RAY_ADDRESS", raising=False)
        patch.setenv("RAY_worker_niceness", "0")  # Else the other tests would starve the workers.
        patch.setenv("RAY_TMPDIR", scratch)
        patch.setenv("PYTHONPATH", str(paths.PYTHON_PACKAGE))
        patch.setenv("VOXPORT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="module")
def cluster():
    # A dead node refuses its checks at once, and a busy one has the usual 10 s to answer each.
    with cluster_with(num_cpus=1, _system_config={"health_check_period_ms": 300}) as cluster:
        cluster.add_node(num_cpus=1)
        yield cluster


@pytest.fixture(scope="module")
def originals(voxport, tmp_path_factory):
    """A folder of clips that each stop at another word, and what the command line makes of each."""
    folder = tmp_path_factory.mktemp("clips")
    for index, name in enumerate(CLIPS):
        save(folder / f"{name}.wav", SAMPLES[: len(SAMPLES) * (10 - index) // 10])
    cache = {"VOXPORT_CACHE": os.environ["VOXPORT_CACHE"]}
    lines = voxport("transcribe", folder, "-m", MODEL, "-f", "jsonl", "--threads", 2, env=cache).stdout.splitlines()
    expected = {row.pop("file").rsplit("/")[-1]: row for row in map(json.loads, lines)}
    assert len({row["text"] for row in expected.values()}) > len(CLIPS) / 2
    return folder, expected


def without_nulls(value):
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return list(map(without_nulls, value)) if isinstance(value, list) else value


class Job:
    """Clips, a manifest as Windows saves it, and a folder of results. A gate is a pipe in a clip's place, which holds a
    worker midway for as long as the test likes."""

    def __init__(self, folder, originals, output):
        self.originals, self.expected = originals
        self.clips, self.manifest, self.output = folder / "clips", folder / "manifest.jsonl", folder / output
        shutil.copytree(self.originals, self.clips)
        (self.clips / "bad.wav").write_bytes(b"RIFF, and then nothing of use")
        rows = [
            {"audio_filepath": f"clips/{name}.wav", "duration": CLIPS.get(name)} for name in [*CLIPS, "bad", "last"]
        ]
        self.manifest.write_text("".join(json.dumps(row) + "\r\n" for row in rows), encoding="utf-16")
        self.held = {}

    def arguments(self, *options):
        return ["transcribe", self.manifest.name, "-m", MODEL, "-o", self.output.name, *options]

    @contextlib.contextmanager
    def running(self, *options):
        command = [sys.executable, "-m", "voxport.ray", *self.arguments(*options)]
        log = self.manifest.with_name("log")
        with log.open("w") as errors, subprocess.Popen(command, cwd=log.parent, stderr=errors) as self.driver:
            try:
                yield self.driver
            finally:
                self.driver.kill()
                self.log = log.read_text()
                print(self.log)

    def close_gates(self, names):
        for name in names:
            (self.clips / f"{name}.wav").unlink()
            os.mkfifo(self.clips / f"{name}.wav")

    def wait_at_gates(self, count):
        def arrived():
            assert self.driver.poll() is None
            for gate in self.clips.iterdir():
                # Without a reader, this fails.
                with contextlib.suppress(OSError):
                    if gate.is_fifo() and gate not in self.held:
                        self.held[gate] = os.open(gate, os.O_WRONLY | os.O_NONBLOCK)
            return len(self.held) >= count

        eventually(arrived)

    def open_gates(self):
        """Those who wait at one go on waiting."""
        for gate in [gate for gate in self.clips.iterdir() if gate.is_fifo()]:
            shutil.copy(self.originals / gate.name, self.clips / "new")
            (self.clips / "new").replace(gate)

    def let_go(self):
        while self.held:
            os.close(self.held.popitem()[1])

    def rows(self):
        parts = sorted(self.output.glob("transcripts-*"))
        if self.output.suffix == ".parquet":
            return [row for part in parts for row in pq.read_table(part).to_pylist()]
        return [json.loads(line) for part in parts for line in part.read_bytes().splitlines()]

    def check(self, failed):
        """Every file is there once, with all that the command line gives."""
        rows = self.rows()
        assert sorted(row["file"] for row in rows) == sorted(map(str, self.clips.iterdir()))
        for row in rows:
            name = row["file"].rsplit("/")[-1]
            if name in failed:
                assert row["text"] is None and failed[name] in row["error"]
            else:
                expected = self.expected.get(name, self.expected["last.wav"])
                assert row["error"] is None and without_nulls({key: row[key] for key in expected}) == expected


def workers_of(node):
    """The actors' processes on one of this test's own nodes."""
    import psutil  # Ray's own copy, which importing Ray puts on the path.

    workers = []
    for child in psutil.Process(node.all_processes["raylet"][0].process.pid).children():
        with contextlib.suppress(psutil.Error):
            workers += [child] if "MapWorker" in " ".join(child.cmdline()) else []
    return workers


def test_the_class_takes_paths_bytes_and_samples(cluster, originals):
    folder, expected = originals
    ray.init(cluster.address)
    try:
        recordings = vx_ray.read_recordings(folder)
        pool = ray.data.ActorPoolStrategy(size=1)
        rows = recordings.map_batches(vx_ray.Transcriber, fn_constructor_args=[MODEL], compute=pool, num_cpus=1)
        texts = {row["file"].rsplit("/")[-1]: row["text"] for row in rows.take_all()}
    finally:
        ray.shutdown()
    assert texts == {name: row["text"] for name, row in expected.items()}

    transcriber = vx_ray.Transcriber(MODEL, word_times=False, threads=1)
    text = expected["long0.wav"]["text"]
    samples = np.array([SAMPLES, SAMPLES.astype(np.int64), None], dtype=object)
    table = transcriber({"samples": samples, "sample_rate": np.full(3, RATE), "text": np.array(["a", "b", "c"])})
    assert table.column_names == [
        "sample_rate",
        "text",
        "reference",
        "language",
        "duration",
        "segments",
        "warnings",
        "error",
    ]
    assert (table["text"].to_pylist(), table["reference"].to_pylist()) == ([text, None, None], ["a", "b", "c"])
    assert "not int64" in table["error"][1].as_py()
    assert transcriber({"bytes": [paths.SAMPLE.read_bytes()]})["text"].to_pylist() == [text]
    with pytest.raises(ValueError, match="needs a column"):
        transcriber({"path": ["a.wav"]})


def test_a_killed_driver_resumes_and_never_mixes(cluster, originals, tmp_path, monkeypatch, capsys):
    job = Job(tmp_path, originals, "out.parquet")
    job.close_gates(GATES)
    with job.running("--address", cluster.address) as driver:
        job.wait_at_gates(1)
        eventually(job.rows)
        driver.kill()
    job.open_gates()
    job.let_go()
    earlier = {part: part.read_bytes() for part in job.output.glob("transcripts-*")}
    count = len(job.rows())

    # With no address it starts a cluster of its own.
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())  # Else Ray leaves one in the home folder.
    with job.running("--threads", "1", "--actors", "1") as driver:
        assert driver.wait(PATIENCE) == 1
    assert f"Skipping {count} of {len(CLIPS) + 1}" in job.log
    assert all(part.read_bytes() == content for part, content in earlier.items())
    job.check(failed={"bad.wav": "bad.wav"})
    assert pq.read_table(job.output).num_rows == len(CLIPS) + 1

    def refusal(*options):
        monkeypatch.setattr(sys, "argv", ["voxport.ray", *job.arguments("--address", cluster.address, *options)])
        return main(), capsys.readouterr().err

    monkeypatch.chdir(tmp_path)
    for options, reason in [
        (["-l", "de"], "language None, not 'de'"),
        (["-m", str(paths.FIXTURES / "sensevoice" / "checkpoint")], "openai/whisper-tiny"),
        (["--track", "1", "--no-timestamps"], "timestamps None, not False; track None, not 1"),
        (["--hotwords", "sky; blue # two"], "hotwords None, not ['sky', 'blue']"),
        (["-f", "jsonl"], "format 'parquet', not 'jsonl'"),
    ]:
        status, message = refusal(*options)
        assert status == 2 and reason in message and "--overwrite" in message
    with (job.output / ".voxport-lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        status, message = refusal()
        assert status == 1 and "another job" in message
    job.check(failed={"bad.wav": "bad.wav"})


def test_a_folder_of_version_1_resumes_and_damage_is_explained(tmp_path):
    part = tmp_path / "transcripts-000007.jsonl"
    text = '{"text": "Hallo.", "error": null, "id": "e69f8187ed43f3eeae3d828195aa10c0", "stamp": null}\n'
    part.write_text(text + '{"text": null, "error": "unreadable", "id": "failed", "stamp": null}\n')
    (tmp_path / ".voxport-job").write_text('{"format_version": 1, "format": "jsonl", "model": "a"}')
    key = identified({"file": b"/absent/a.wav", "offset": 1.5, "duration": None, "language": "de"})["id"]
    with open_output(tmp_path, "jsonl") as output:
        output.claim({"model": "a, by content"}, overwrite=False, model_v1="a")
        assert output.keep_finished({key: None, "failed": None, "other": None}) == Earlier(finished={key})
        output.claim({"model": "a, by content"}, overwrite=False, model_v1="a, after a touch")
        # Nothing shows that this text was not corrected.
        assert output.keep_finished({key: "changed"}).blocked == {key} and part.read_text() == text
        part.write_text('{"text": "Hal')
        (error,) = output.keep_finished({}).errors
        assert "000007.jsonl" in error and "line 1 is not JSON" in error
        output.claim({"model": "b"}, overwrite=True)
        assert output.keep_finished({key: None}) == Earlier()
        output.add([{"id": key, "stamp": None, "error": None}])
    assert not part.exists() and '"b"' in (tmp_path / ".voxport-job").read_text()


@pytest.mark.parametrize("format", ["jsonl", "parquet"])
def test_files_that_are_edited_or_foreign_stay_as_they_are(tmp_path, format):
    def rerun(stamp, *batches):
        with open_output(tmp_path, format) as output:
            output.claim({"model": "a"}, overwrite=False)
            earlier = output.keep_finished({"a": stamp, "b": "1", "c": stamp, "d": "1"})
            for batch in batches:
                output.add([{"file": key, "text": "Hallo.", "id": key, "stamp": stamp, "error": None} for key in batch])
        return earlier

    foreign, edited, own = (tmp_path / f"transcripts-00000{number}.{format}" for number in (1, 2, 3))
    foreign.write_text("mine")
    assert [foreign.name in error for error in rerun("1", "ab", "cd").errors] == [True]
    assert foreign.read_text() == "mine"
    foreign.unlink()

    corrected = encode([row | {"text": "Hello."} for row in Part(edited).rows.values()], format)
    edited.write_bytes(corrected)
    assert rerun("1") == Earlier(finished=set("abcd"), notes=[f"Kept {edited}, which was edited."])
    earlier = rerun("2")
    assert (earlier.finished, earlier.blocked) == ({"b", "d"}, {"a"}) and edited.name in earlier.errors[0]
    assert edited.read_bytes() == corrected
    assert [row["id"] for row in Part(own).rows.values()] == ["d"]


def test_an_option_that_the_model_refuses_is_a_usage_error_and_overwrites_nothing(cluster, originals, tmp_path):
    job = Job(tmp_path, originals, "out")
    job.output.mkdir()
    (job.output / "transcripts-000001.jsonl").write_text('{"text": "Earlier."}\n')
    with job.running("--address", cluster.address, "--actors", "1", "--itn", "--overwrite") as driver:
        assert driver.wait(PATIENCE) == 2
    assert job.log.splitlines()[-1].startswith("voxport: on a worker: ") and "Traceback" not in job.log
    assert job.rows() == [{"text": "Earlier."}]


def test_a_recording_that_kills_each_worker_is_an_error_and_is_tried_again(cluster, originals, tmp_path):
    job = Job(tmp_path, originals, "out")
    job.close_gates(["gate0"])
    with job.running("--address", cluster.address, "--actors", "1") as driver:
        # Once in a batch with the next clip, and twice alone.
        for _ in range(3):
            job.wait_at_gates(1)
            for worker in [worker for node in cluster.list_all_nodes() for worker in workers_of(node)]:
                worker.kill()
                eventually(lambda worker=worker: not worker.is_running())
            job.let_go()
        assert driver.wait(PATIENCE) == 1
    job.check(failed={"bad.wav": "bad.wav", "gate0.wav": "its worker died 2 times"})

    job.open_gates()
    shutil.copy(job.clips / "last.wav", job.clips / "bad.wav")
    shutil.copy(job.clips / "last.wav", job.clips / "long0.wav")
    job.expected = job.expected | {"long0.wav": job.expected["last.wav"]}
    with job.running("--address", cluster.address, "--actors", "1") as driver:
        assert driver.wait(PATIENCE) == 0
    assert "Recordings: 3." in job.log
    job.check(failed={})


def test_every_file_appears_once_after_a_worker_and_a_node_are_killed(cluster, originals, tmp_path):
    job = Job(tmp_path, originals, "out")
    job.close_gates(GATES)
    with job.running("--address", cluster.address) as driver:
        job.wait_at_gates(2)
        job.open_gates()
        (node,) = cluster.worker_nodes
        (worker,), (other,) = workers_of(cluster.head_node), workers_of(node)
        worker.kill()
        cluster.remove_node(node, allow_graceful=False)
        eventually(lambda: not other.is_running() or other.status() == "zombie")
        job.let_go()
        assert driver.wait(PATIENCE) == 1
    job.check(failed={"bad.wav": "bad.wav"})
