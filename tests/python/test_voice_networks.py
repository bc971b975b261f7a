"""VITS and Kokoro against their makers' code on random weights, and the files and voices that they are read from."""

import json
import shutil

import numpy as np
import onnx
import pytest
import soundfile

import paths
from files import files_of
from mock_hub import MockHub
from piper_voices import needs_espeak
from serving import serve
from voice_graphs import difference, made_up_voice, run_graph, spectral_snr, spoken, with_constant_noise

TEXT = "A quick brown fox jumps over the lazy dog, and runs off. Then it sleeps."
TINY_VOICE = paths.FIXTURES / "piper-speakers" / "voice"
KOKORO_ID = "onnx-community/Kokoro-82M-v1.0-ONNX"


@pytest.mark.parametrize("source", ["piper/checkpoint", "piper-speakers/checkpoint", "piper-speakers/voice"])
def test_vits_computes_what_its_makers_code_does(export, source):
    name, part = source.split("/")
    expected = np.load(paths.fixture(name) / "expected.npz")
    folder = export(paths.fixture(name) / part, "--layout", "voxport")
    sid = expected["speaker"].reshape(1)
    durations, mean, deviation = run_graph(
        folder, "encoder", input=expected["ids"][None], noise=expected["duration_noise"], sid=sid
    )
    assert np.ceil(durations[0]).tolist() == expected["durations"].tolist()
    owners = np.repeat(np.arange(len(expected["ids"])), expected["durations"])
    given = dict(mean=mean, deviation=deviation, frame_phonemes=owners, noise=expected["noise"], sid=sid)
    (latent,) = run_graph(folder, "flow", **given)
    assert difference(run_graph(folder, "vocoder", latent=latent, sid=sid)[0][0], expected["waveform"]) < 1e-4


@pytest.mark.parametrize("lengths", [[1], [3], [4, 30, 11]])
def test_the_export_takes_batches_and_short_rows_as_pipers_own_does(export, lengths):
    ids = np.random.default_rng(0).integers(0, 34, (len(lengths), max(lengths)))
    inputs = dict(input=ids, input_lengths=lengths, scales=np.float32([0.6, 1.3, 0.8]), sid=np.arange(len(lengths)))
    wanted, durations = with_constant_noise(TINY_VOICE / "tiny.onnx", "Ceil").run(None, inputs)
    found, own_durations = with_constant_noise(export(TINY_VOICE) / "model.onnx").run(None, inputs)
    assert own_durations.tolist() == durations.tolist()
    assert difference(found, wanted) < 1e-4


def test_a_voice_says_the_same_from_each_file_in_a_stream_and_on_openvino(voxport, export, tmp_path):
    def say(model, *options):
        return spoken(voxport, TEXT, model, "--voice", "bob", *options)

    exact = say(TINY_VOICE, "--precision", "fp32")
    assert difference(say(TINY_VOICE.with_name("checkpoint"), "--precision", "fp32"), exact) < 1e-3
    assert spectral_snr(say(TINY_VOICE), exact) > 35
    assert spectral_snr(say(TINY_VOICE, "--engine", "openvino"), exact) > 35
    voxport("speak", TEXT, "-m", TINY_VOICE, "--voice", "bob", "-o", tmp_path / "out.wav")
    assert soundfile.read(tmp_path / "out.wav")[0].tolist() == say(TINY_VOICE).tolist()
    assert say(TINY_VOICE).tolist() != spoken(voxport, TEXT, TINY_VOICE, "--voice", "eve").tolist()
    assert len(say(TINY_VOICE, "--speed", 0.5)) > 1.4 * len(exact)
    bundle = export(TINY_VOICE)
    assert say(bundle).tolist() == say(bundle / "model.onnx").tolist() != say(bundle, "--seed", 1).tolist()
    assert "VITS" not in voxport("verify", bundle).stderr + voxport("verify", TINY_VOICE).stderr


def test_a_sentence_that_is_streamed_in_pieces_has_no_seams(voxport, export, tmp_path):
    """The export runs the vocoder over the whole sentence."""
    voice = shutil.copytree(TINY_VOICE, tmp_path / "voice")
    config = json.loads((voice / "tiny.onnx.json").read_text())
    (voice / "tiny.onnx.json").write_text(json.dumps(config | {"inference": {"noise_scale": 0, "noise_w": 0}}))
    whole, pieces = (
        spoken(voxport, TEXT, each, "--precision", "fp32", "--speed", 0.25) for each in (export(voice), voice)
    )
    assert difference(pieces, whole) < 1e-3


def without_scopes(graph):
    for number, node in enumerate(graph.node):
        node.name = f"{node.op_type}_{number}"


def with_another_activation(graph):
    next(node for node in reversed(graph.node) if node.op_type == "Tanh").op_type = "Sigmoid"


def with_other_names(graph):
    without_scopes(graph)
    names = {tensor.name: f"w{number}" for number, tensor in enumerate(graph.initializer)}
    for tensor in graph.initializer:
        tensor.name = names[tensor.name]
    for node in graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]


@pytest.mark.parametrize(
    ("change", "reason"),
    [(without_scopes, None), (with_another_activation, "something else"), (with_other_names, "lacks the tensor")],
)
def test_a_changed_graph_is_rebuilt_only_if_that_gives_the_same(voxport, tmp_path, change, reason):
    model = onnx.load(TINY_VOICE / "tiny.onnx")
    change(model.graph)
    onnx.save(model, tmp_path / "v.onnx")
    shutil.copy(TINY_VOICE / "tiny.onnx.json", tmp_path / "v.onnx.json")
    result = voxport("speak", "Hi.", "-m", tmp_path / "v.onnx", "-o", tmp_path / "out.wav")
    samples = soundfile.read(tmp_path / "out.wav")[0]
    assert ("as it was published" in result.stderr) == bool(reason)
    assert (samples.mean() > 0.4) == (change is with_another_activation)
    if reason:
        assert reason in voxport("export", tmp_path / "v.onnx", "--to", "onnx", "-o", tmp_path / "out", status=1).stderr


def test_a_voice_speaks_without_a_cache_and_its_build_ignores_its_neighbours(voxport, tmp_path):
    voice = shutil.copytree(TINY_VOICE, tmp_path / "voices") / "tiny.onnx"
    command = "speak", "Hi.", "-m", voice, "-o", tmp_path / "out.wav"
    assert "as it was published" in voxport(*command, env={"VOXPORT_CACHE": voice / "no"}).stderr
    voxport(*command)
    voice.with_name("other.onnx.json").write_text("{}")
    assert voxport(*command).stderr == ""
    voice.with_name("MODEL_CARD").write_text("# Model card\r\n\r\n* URL: x\r* License: CC BY 4.0\r\n")
    assert all(fact in voxport("inspect", voice).stdout for fact in ["CC BY 4.0", "en_US"])


def test_kokoro_computes_what_its_makers_code_does(export):
    expected = np.load(paths.fixture("kokoro") / "expected.npz")
    folder = export(paths.fixture("kokoro") / "checkpoint", "--layout", "voxport")
    given = dict(expected, frame_tokens=np.repeat(np.arange(len(expected["ids"])), expected["durations"]))
    durations, prosody, content = run_graph(folder, "encoder", input_ids=expected["ids"][None], **given)
    assert np.round(durations[0]).clip(1).tolist() == expected["durations"].tolist()
    for found, name in zip(run_graph(folder, "contours", prosody=prosody, **given), ["pitch", "energy"], strict=True):
        assert difference(found, expected[name]) < 1e-4
    assert expected["pitch"].min() < 0 and expected["pitch"].max() > 100
    # Their phases reach 1e5, where fp32 has steps of 0.008.
    assert difference(run_graph(folder, "source", **given)[0], expected["source"]) < 1e-2
    # Only they correct the first and last samples for their fewer windows.
    waveform = run_graph(folder, "decoder", content=content, **given)[0][0]
    assert difference(waveform[10:-10], expected["waveform"][10:-10]) < 1e-4


@pytest.fixture(scope="module")
def kokoro(tmp_path_factory):
    folder = shutil.copytree(paths.FIXTURES / "kokoro" / "checkpoint", tmp_path_factory.mktemp("kokoro") / "model")
    for seed, name in enumerate(["af_heart", "bm_george", "am_echo", "ef_dora", "jf_alpha"]):
        made_up_voice(folder / "voices" / f"{name}.bin", seed)
    return folder


@needs_espeak
def test_kokoros_voices_by_name_from_files_and_blended(voxport, kokoro, tmp_path):
    def say(*options):
        return spoken(voxport, "Hello there.", kokoro, *options)

    heart, echo = made_up_voice(tmp_path / "heart.bin"), made_up_voice(tmp_path / "echo.bin", 2)
    np.save(tmp_path / "heart.npy", heart)
    (np.float32(0.75) * heart + np.float32(0.25) * echo).tofile(tmp_path / "blend.bin")
    usual = say().tolist()
    for voice in ["AF_Heart", "af_heart,af_heart", tmp_path / "heart.bin", tmp_path / "heart.npy"]:
        assert say("--voice", voice).tolist() == usual
    blend = say("--voice", tmp_path / "blend.bin")
    assert blend.tolist() != usual
    for spelling in ["af_heart:3,am_echo", "af_heart(0.75) + am_echo(0.25)", "af_heart:0.75,am_echo:0.25"]:
        assert spectral_snr(say("--voice", spelling), blend) > 25
    assert (
        say("-l", "es").tolist() == say("--voice", "ef_dora").tolist() != say("--voice", "ef_dora", "-l", "en").tolist()
    )
    assert len(say("--speed", 0.5)) > 1.5 * len(usual)


@needs_espeak
def test_kokoros_tuned_builds_and_exports_match(voxport, export, kokoro, tmp_path):
    def say(model, *options):
        voxport("speak", TEXT, "-m", model, "-o", tmp_path / "out.wav", *options)
        return soundfile.read(tmp_path / "out.wav")[0]

    exact = say(kokoro, "--precision", "fp32")
    assert spectral_snr(say(kokoro), exact) > 35
    # The phases make these differ more.
    assert spectral_snr(say(kokoro, "--engine", "openvino"), exact) > 20
    bundle = export(kokoro, "--precision", "fp32,int8")
    assert spectral_snr(say(bundle, "--precision", "fp32"), exact) > 20
    voxport("verify", bundle)
    voxport("verify", kokoro)


@needs_espeak
def test_kokoro_streams_a_long_opening_and_splits_what_is_over_its_limit(voxport, kokoro, tmp_path):
    text = "A quick brown fox jumps over the lazy dog, and then it runs off into the woods behind the farm."
    voxport("speak", text, "-m", kokoro, "-o", tmp_path / "out.wav")
    whole, streamed = soundfile.read(tmp_path / "out.wav")[0], spoken(voxport, text, kokoro)
    exact_from = np.flatnonzero(whole != streamed)[-1] + 1
    assert 0.8 < exact_from / 24000 < 1.8
    # espeak-ng says the name of each.
    assert len(spoken(voxport, "😀 🚀 🎉 " * 40, kokoro)) > 1000 * 600


@needs_espeak
@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--voice", "af_nobody"], 2, "no voice 'af_nobody'; choose from: af_heart, am_echo"),
        (["--voice", "af_heart:-1,am_echo"], 2, "not a positive number"),
        (["--voice", "af_heart,"], 2, "no voice ''"),
        (["--voice", "jf_alpha"], 2, "japanese through a front end"),
        (["-l", "zh"], 2, "front ends"),
        (["-l", "de"], 2, "it has en, es, fr, hi, it, pt"),
        (["--voice", "short.bin"], 1, "it has 1024 bytes; a Kokoro voice is 510 rows"),
        (["--voice", "short.npy"], 1, "an array [4, 256]"),
        (["--voice", "nan.bin"], 1, "NaN"),
    ],
)
def test_bad_voices_for_kokoro(voxport, kokoro, tmp_path, options, status, message):
    (tmp_path / "short.bin").write_bytes(bytes(1024))
    np.save(tmp_path / "short.npy", np.zeros((4, 256), "f"))
    np.full((510, 256), np.nan, "f").tofile(tmp_path / "nan.bin")
    assert message in voxport("speak", "Hi", "-m", kokoro, "-o", "a.wav", *options, status=status, cwd=tmp_path).stderr
    assert not (tmp_path / "a.wav").exists()


@pytest.fixture
def hub(tmp_path):
    hub = MockHub()
    hub.env = hub.variables(tmp_path / "home")
    yield hub
    hub.stop()


@needs_espeak
def test_kokoros_voices_come_with_it_from_the_hub(voxport, kokoro, hub):
    files = files_of(kokoro)
    hub.publish(KOKORO_ID, files | {"onnx/model_q4.onnx": b"other", "samples/a.wav": b"RIFF"})
    assert spoken(voxport, "Hi.", "kokoro", env=hub.env).tolist() == spoken(voxport, "Hi.", kokoro).tolist()
    assert hub.downloads() == sorted(files)
    hub.forget_requests()
    spoken(voxport, "Hi.", "kokoro", "--voice", "bm_george", env=hub.env)
    assert hub.front.requests == []


def test_voices_are_listed_with_their_languages_and_licences(voxport, hub):
    def listed(*options):
        voices = json.loads(voxport("voices", "--json", *options, env=hub.env).stdout)["voices"]
        return {each["id"]: (each["languages"], each["speakers"], each["license"]) for each in voices}

    result = voxport("voices", "-l", "Spanish", env=hub.env)
    assert "piper voices are left out" in result.stderr and "ef_dora" in result.stdout
    index = {
        "de_DE-eva-low": {"language": {"code": "de_DE"}, "num_speakers": 8},
        "en_GB-ann-high": {"language": {"code": "en_GB"}, "num_speakers": 1},
    }
    files = {"voices.json": json.dumps(index).encode(), "de/de_DE/eva/low/MODEL_CARD": b"* License: CC0\n"}
    hub.publish("rhasspy/piper-voices", files | {"de/de_DE/eva/low/de_DE-eva-low.onnx": b"weights"})
    assert "MODEL_CARD" in listed()["piper/de_DE-eva-low"][2]
    assert listed("-l", "de")["piper/de_DE-eva-low"] == listed()["piper/de_DE-eva-low"] == (["de-DE"], 8, "CC0")
    british = listed("-l", "en-GB")
    assert {"bf_emma", "piper/en_GB-ann-high", "ryan"} <= set(british) and "af_heart" not in british
    assert "jf_alpha" not in listed() and not any(name.endswith(".onnx") for name in hub.downloads())
    assert list(listed("-m", TINY_VOICE)) == ["ann", "bob", "eve"]
    voxport("voices", "-l", "Elvish!", env=hub.env, status=2)


@needs_espeak
def test_the_server_lists_its_voices_and_takes_each_by_that_name(kokoro, tmp_path):
    with serve(tmp_path, "-m", TINY_VOICE, "-m", kokoro) as server:
        voices = {each["id"]: each for each in server.http.get("/v1/audio/voices").json()["voices"]}

        def say(voice, model="tts-1"):
            request = dict(model=model, voice=voice, input="Hi.", response_format="pcm")
            return server.http.post("/v1/audio/speech", json=request)

        assert list(voices) == ["ann", "bob", "eve", "af_heart", "am_echo", "bm_george", "ef_dora"]
        assert (voices["bm_george"]["languages"], voices["bm_george"]["license"]) == (["en-GB"], "Apache-2.0")
        assert len({say(voice).raise_for_status().content for voice in voices}) == len(voices)
        model = voices["af_heart"]["model"]
        assert say("echo", model).content == say("am_echo").content
        assert say("af_heart+am_echo", model).status_code == 200
        refused = say(str(kokoro / "voices" / "af_heart.bin"), model)
        assert (refused.status_code, refused.json()["error"]["param"]) == (400, "voice")
