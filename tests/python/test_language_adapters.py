"""MMS, whose adapter is chosen by the language, from a folder and from a hub on loopback."""

import json
import shutil

import numpy as np
import pytest

import paths
import voxport as vx
from mock_hub import MockHub
from serving import letters_voice, serve
from voxport.ray import Transcriber
from voxport.ray._job import _pin_model

MMS = paths.FIXTURES / "mms" / "checkpoint"
MODEL = "maker/mms"


def makers_text(language):
    return " ".join(np.load(MMS.parent / "expected.npz")[f"{language}_text"].tobytes().decode().split())


def transcribe(run, model, *flags, **options):
    return run("transcribe", paths.SAMPLE, "--no-vad", "--precision", "fp32", "-m", model, *flags, **options)


@pytest.fixture
def hub():
    hub = MockHub()
    hub.publish(MODEL, {file.name: file.read_bytes() for file in MMS.iterdir()})
    yield hub
    hub.stop()


@pytest.fixture
def online(voxport, hub, tmp_path):
    return lambda *arguments, **options: voxport(*arguments, env=hub.variables(tmp_path / "home"), **options)


def cached_weights(tmp_path):
    return {file.name for file in tmp_path.glob("home/hub/*/snapshots/*/*") if file.suffix != ".json"}


@pytest.mark.parametrize(
    ("given", "key", "reported"),
    [
        ("auto", "audio", "en"),
        ("en", "audio", "en"),
        ("fra", "fra", "fr"),
        ("French", "fra", "fr"),
        ("abk", "abk", "abk"),
    ],
)
def test_the_language_chooses_the_adapter(voxport, given, key, reported):
    result = json.loads(transcribe(voxport, MMS, "-l", given, "-f", "json").stdout)
    assert (result["text"], result["language"]) == (makers_text(key), reported)


@pytest.mark.usefixtures("own_cache")
def test_a_loaded_model_keeps_its_adapter():
    model = vx.SpeechToText(MMS, language="fr", precision="fp32")
    assert model.transcribe(paths.SAMPLE, vad=False).text == makers_text("fra")
    with pytest.raises(vx.UsageError, match="another adapter"):
        model.transcribe(paths.SAMPLE, language="abk")
    assert len({vx.locate(MMS, language=language).identity for language in ("fra", "abk", None)}) == 3


@pytest.mark.usefixtures("own_cache")
def test_in_ray_the_language_of_the_recordings_chooses_the_adapter():
    def text(model, language):
        transcriber = Transcriber(model, language=language, precision="fp32", vad=False)
        return transcriber({"file": np.array([str(paths.SAMPLE)], dtype=object)})["text"][0].as_py()

    assert text(MMS, "French") == makers_text("fra")
    assert text(paths.TINY_MODEL, "en")
    assert len({_pin_model({"model": MMS, "language": language})[1] for language in ("fra", "abk", None)}) == 3
    with pytest.raises(vx.UsageError, match="no adapter"):
        _pin_model({"model": MMS, "language": "de"})


def test_a_server_of_several_gives_the_language_to_the_model_with_adapters(voxport, tmp_path):
    voice = letters_voice(tmp_path)
    with serve(tmp_path, "-m", voice, "-m", MMS, "-l", "abk", "--precision", "fp32") as server:
        files = {"file": paths.SAMPLE.read_bytes()}
        result = server.http.post("/v1/audio/transcriptions", files=files, data={"vad": "false"}).json()
    assert result["text"] == makers_text("abk")
    refused = voxport("serve", "--port", 0, "-m", voice, "-m", paths.TINY_MODEL, "-l", "en", status=2)
    assert "none of the models has an adapter" in refused.stderr


def test_a_language_without_one_adapter_is_refused(voxport, tmp_path):
    assert "it has abk, fra, eng" in transcribe(voxport, MMS, "-l", "de", status=2).stderr
    assert "leave out -l" in voxport("inspect", paths.TINY_MODEL, "-l", "fr", status=2).stderr

    copy = shutil.copytree(MMS, tmp_path / "copy")
    own = json.loads((MMS / "vocab.json").read_text())
    (copy / "vocab.json").write_text(json.dumps(own | {f"srp-script_{s}": own["fra"] for s in ("latin", "cyrillic")}))
    (copy / "adapter.fra.safetensors").rename(copy / "adapter.srp-script_latin.safetensors")
    (copy / "adapter.eng.safetensors").unlink()
    assert "srp-script_latin or srp-script_cyrillic" in transcribe(voxport, copy, "-l", "sr", status=2).stderr
    assert transcribe(voxport, copy, "-l", "srp-script_latin").stdout.strip() == makers_text("fra")
    assert "adapter is missing" in transcribe(voxport, copy, "-l", "fr", status=1).stderr
    assert transcribe(voxport, copy, "-l", "en").stdout.strip() == makers_text("audio")


def test_only_the_wanted_adapter_is_fetched(online, hub, tmp_path):
    transcribe(online, MODEL, "-l", "de", status=2)
    assert cached_weights(tmp_path) == set()
    assert transcribe(online, MODEL, "-l", "fr").stdout.strip() == makers_text("fra")
    assert cached_weights(tmp_path) == {"model.safetensors", "adapter.fra.safetensors"}
    assert "offline" in transcribe(online, MODEL, "-l", "abk", "--offline", status=1).stderr
    online("models", "pull", MODEL, "-l", "abk")
    hub.front.requests.clear()
    assert transcribe(online, MODEL, "-l", "abk").stdout.strip() == makers_text("abk")
    assert hub.front.requests == []


@pytest.mark.parametrize("model", [MODEL, MMS], ids=["hub", "folder"])
def test_a_bundle_knows_its_adapter(online, tmp_path, model):
    online("export", model, "-l", "abk", "--to", "onnx", "--precision", "fp32", "-o", tmp_path / "out")
    assert transcribe(online, tmp_path / "out", "-l", "abk").stdout.strip() == makers_text("abk")
    assert "another adapter" in transcribe(online, tmp_path / "out", "-l", "fr", status=2).stderr
    assert "PASS" in online("verify", tmp_path / "out").stdout.upper()
    online("verify", tmp_path / "out", "--against", MMS)
    assert "another model" in online("verify", tmp_path / "out", "--against", MMS, "-l", "fr", status=1).stderr
