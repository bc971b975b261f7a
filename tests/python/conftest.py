"""What the tests of the built program share."""

import fcntl
import hashlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import paths
from recordings import Clips

# A shell's background jobs ignore Ctrl-C, and so would the programs to which tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)

# uv installs no bytecode. Unless it is kept, each Python that a test starts compiles numpy or Ray again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

# These take longest, and start first so that no worker is left alone with one at the end.
LONGEST_FILES = [
    "test_ray.py",
    "test_installs.py",
    "test_every_word.py",
    "test_openvino.py",
    "test_speak.py",
    "test_real_voices.py",
]
EXPORTS = pytest.StashKey[Path]()


def pytest_configure(config):
    if hasattr(config, "workerinput"):
        config.stash[EXPORTS] = Path(config.workerinput["exports"])
    else:
        folder = tempfile.TemporaryDirectory(prefix="voxport-exports-")
        config.add_cleanup(folder.cleanup)
        config.stash[EXPORTS] = Path(folder.name)


def pytest_configure_node(node):
    node.workerinput["exports"] = str(node.config.stash[EXPORTS])


def pytest_collection_modifyitems(items):
    places = {name: place for place, name in enumerate(LONGEST_FILES)}
    items.sort(key=lambda item: places.get(item.path.name, len(places)))


@pytest.fixture(scope="module", autouse=True)
def share_of_the_cores(request, worker_id):
    """Keeps a worker and the programs that it starts to its share of the cores, unless the file is marked all_cores.

    Else each program starts a thread for every core, and those threads spin while they wait for a busy one.
    """
    if worker_id == "master" or request.node.get_closest_marker("all_cores") or sys.platform != "linux":
        yield
        return
    cores = sorted(os.sched_getaffinity(0))
    shares = min(len(cores), request.config.workerinput["workercount"])
    os.sched_setaffinity(0, cores[int(worker_id.removeprefix("gw")) % shares :: shares])
    yield
    os.sched_setaffinity(0, cores)


@pytest.fixture(scope="session")
def voxport(tmp_path_factory):
    """Runs the program with a cache of its own, and returns the finished process.

    It must end with `status`, unless that is None. `env` adds variables, or removes those that it gives as None.
    """
    if not paths.PROGRAM.is_file():
        pytest.exit(f"{paths.PROGRAM} does not exist; run ./dev build, or set VOXPORT", returncode=1)
    cache = tmp_path_factory.mktemp("cache")

    def run(*arguments, status=0, env=None, **options):
        variables = os.environ | {"VOXPORT_CACHE": cache} | (env or {})
        variables = {name: str(value) for name, value in variables.items() if value is not None}
        defaults = dict(capture_output=True, encoding="utf-8", timeout=900)
        if "input" not in options:
            defaults["stdin"] = subprocess.DEVNULL
        result = subprocess.run([paths.PROGRAM, *map(str, arguments)], env=variables, **defaults | options)
        assert status in (None, result.returncode), f"status {result.returncode}:\n{result.stderr}"
        return result

    yield run
    shutil.rmtree(cache)


@pytest.fixture(scope="session")
def export(voxport, pytestconfig, worker_id):
    """Returns the folder of a model's ONNX export with these options. It is made once: do not change it."""

    def exported(model, *options):
        # All workers share the exports of the hub's models. Only this worker's cache knows where a local source is.
        key = [worker_id if Path(model).exists() else "", model, *options]
        folder = pytestconfig.stash[EXPORTS] / hashlib.sha256(repr(key).encode()).hexdigest()[:8]
        with folder.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not folder.exists():
                voxport("export", model, "--to", "onnx", "-o", folder, *options)
        return folder

    return exported


@pytest.fixture
def bundle(export, model):
    """The test's `model` in every precision, verified."""
    return export(model.source, "--precision", "fp32,fp16,int8,uint8")


@pytest.fixture(scope="session")
def words(voxport):
    """What the tiny model prints for the sample."""
    text = voxport("transcribe", paths.SAMPLE, "-m", paths.TINY_MODEL).stdout
    assert text.strip()
    return text


@pytest.fixture(scope="session")
def speech():
    """The folder of real recordings beside the checkout."""
    if not paths.SPEECH.is_dir():
        pytest.skip(f"there are no recordings in {paths.SPEECH}")
    return paths.SPEECH


@pytest.fixture(scope="session")
def clips(speech):
    return Clips(speech)


@pytest.fixture(scope="session", params=os.environ.get("VOXPORT_TEST_WHISPERS", "whisper-base").split(","))
def whisper(request):
    """Each Whisper that must get the hard recordings right."""
    return request.param


@pytest.fixture(scope="module")
def own_cache(tmp_path_factory):
    """For the tuned builds that the package makes in this process."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VOXPORT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
