"""SpeechT5 from the command line: its bundles, voices and vocoders. parity_speecht5.py has the real clients."""

import io
import json
import shutil
import xml.etree.ElementTree as ET
import zipfile

import numpy as np
import onnx
import pytest
import soundfile
from huggingface_hub import hf_hub_download

import paths
from files import files_of
from graphs import relative_difference
from mock_hub import MockHub

GRAPHS = ["encoder_model", "decoder_model", "postnet", "vocoder"]
VOICES = "Matthijs/cmu-arctic-xvectors"


class Oracle:
    def __init__(self, folder):
        self.folder = folder
        self.expected = dict(np.load(folder / "expected.npz"))
        self.model = [folder / "checkpoint", "--vocoder", folder / "vocoder"]
        self.voice = ["--voice", folder / "speaker.npy"]

    def text(self, name):
        return self.expected[f"{name}.text"].tobytes().decode()

    def check_speech(self, voxport, folder, *options, **run_options):
        """To the 16 bits of the file."""
        voxport("speak", self.text("long"), *self.voice, *options, "-o", folder / "speech.wav", **run_options)
        samples, rate = soundfile.read(folder / "speech.wav")
        expected = self.expected["long.waveform"][0]
        assert (rate, samples.shape) == (16000, expected.shape)
        assert np.abs(samples - expected).max() <= 1e-4 * np.abs(expected).max() + 2**-15


STEADY = Oracle(paths.FIXTURES / "speecht5-steady")
DROPOUT = Oracle(paths.FIXTURES / "speecht5")
FP32 = ["-m", *STEADY.model, "--precision", "fp32"]


def spectrogram(voxport, text, folder, *options, **run_options):
    voxport("speak", text, *options, "-o", folder / "frames.npy", **run_options)
    return np.load(folder / "frames.npy")


@pytest.fixture(scope="module")
def ir_bundle(voxport, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ir")
    voxport("export", *STEADY.model, "--to", "openvino", "-o", folder)
    return folder


@pytest.fixture
def hub():
    hub = MockHub()
    yield hub
    hub.stop()


@pytest.fixture
def online(hub, tmp_path):
    return hub.variables(tmp_path / "home")


def signature(file):
    layers = ET.parse(file).getroot().find("layers")
    inputs = [layer for layer in layers if layer.get("type") == "Parameter"]
    described = [f"{x.get('name')} {x.find('data').get('element_type')}[{x.find('data').get('shape')}]" for x in inputs]
    outputs = [layer.get("name").removesuffix("/Result") for layer in layers if layer.get("type") == "Result"]
    return f"{', '.join(described)} -> {', '.join(outputs)}"


def test_openvino_bundle_has_optimum_intels_files_and_signatures(ir_bundle):
    names = {f"openvino_{name}.{ending}" for name in [*GRAPHS, "tokenizer"] for ending in ("xml", "bin")}
    names |= set(files_of(STEADY.folder / "checkpoint")) - {"model.safetensors"}
    assert set(files_of(ir_bundle)) == names | {"voxport.json", "MODEL_LICENSE.txt"}
    assert [signature(ir_bundle / f"openvino_{name}.xml") for name in GRAPHS] == [
        "input_ids i64[?,?] -> last_hidden_state, encoder_attention_mask",
        "inputs_embeds f32[?,?,80], speaker_embeddings f32[?,512], encoder_hidden_states f32[?,?,36], "
        "encoder_attention_mask i64[?,?], beam_idx i32[?] -> output_sequence_out, spectrum, prob",
        "raw_spectrogram f32[?,?,2,80] -> postnet_spectrogram",
        "spectrogram f32[?,?,80] -> waveform",
    ]


def test_checkpoint_and_both_bundles_speak_as_transformers_does(voxport, ir_bundle, tmp_path):
    voxport("export", *STEADY.model, "--to", "onnx", "-o", tmp_path / "onnx")
    for name in GRAPHS:
        onnx.checker.check_model(tmp_path / "onnx" / f"{name}.onnx", full_check=True)
    for model in [FP32, [*FP32, "--engine", "openvino"], ["-m", ir_bundle], ["-m", tmp_path / "onnx"]]:
        STEADY.check_speech(voxport, tmp_path, *model)


@pytest.mark.parametrize("kind, precision", [("openvino", "fp32"), ("openvino", "int8"), ("onnx", "int8")])
def test_dropout_passes_the_check_and_follows_the_seed(voxport, tmp_path, kind, precision):
    bundle = tmp_path / "bundle"
    voxport("export", *DROPOUT.model, "--to", kind, "--precision", precision, "-o", bundle)
    assert all(graph["differences"] for graph in json.loads((bundle / "voxport.json").read_text())["graphs"])
    assert (bundle / "openvino_config.json").exists() == ((kind, precision) == ("openvino", "int8"))
    options = ["-m", bundle, *DROPOUT.voice, "--min-length-ratio", 2, "--max-length-ratio", 2]
    first, other, again = (spectrogram(voxport, "Hello.", tmp_path, *options, "--seed", seed) for seed in (1, 2, 1))
    assert first.shape == (16, 80)
    assert np.array_equal(first, again)
    assert relative_difference(other, first) > 0.01


def test_a_decoder_that_does_not_stop_is_cut_and_reported(voxport, tmp_path):
    options = [*FP32, *STEADY.voice, "--threshold", 2.5, "-o", tmp_path / "frames.npy"]
    assert "did not stop" in voxport("speak", "Hello.", *options).stderr
    assert np.load(tmp_path / "frames.npy").shape == (8 * 20, 80)


def test_a_voice_is_any_array_or_raw_floats_of_the_right_size(voxport, tmp_path):
    vector = np.load(STEADY.folder / "speaker.npy")
    vector.tofile(tmp_path / "raw.bin")
    np.save(tmp_path / "doubles.npy", 5 * vector[None].astype(np.float64))
    for name in ["raw.bin", "doubles.npy"]:
        STEADY.check_speech(voxport, tmp_path, *FP32, "--voice", tmp_path / name)

    np.save(tmp_path / "short.npy", vector[:192])
    np.save(tmp_path / "nan.npy", vector * np.nan)
    (tmp_path / "cut.npy").write_bytes((STEADY.folder / "speaker.npy").read_bytes()[:999])
    vector[:-1].tofile(tmp_path / "short.bin")
    problems = {"short.npy": "[192]", "nan.npy": "NaN", "short.bin": "2044 bytes", "cut.npy": "", "absent.npy": ""}
    for name, words in problems.items():
        errors = voxport("speak", "Hi.", *FP32, "--voice", tmp_path / name, "-o", tmp_path / "no.wav", status=1).stderr
        assert name in errors and words in errors
    assert not (tmp_path / "no.wav").exists()


def voice_library(vectors):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as members:
        for (speaker, recording), vector in vectors.items():
            with members.open(f"spkrec-xvect/cmu_us_{speaker}_arctic-wav-arctic_{recording}.npy", "w") as member:
                np.save(member, vector)
    return archive.getvalue()


def test_the_usual_vocoder_and_voice_come_from_the_hub_once(voxport, hub, online, tmp_path):
    vector = np.load(STEADY.folder / "speaker.npy")
    library = voice_library({("slt", "a0001"): -vector, ("slt", "a0508"): vector, ("bdl", "a0001"): -vector})
    hub.publish("microsoft/speecht5_tts", files_of(STEADY.folder / "checkpoint"))
    hub.publish("microsoft/speecht5_hifigan", files_of(STEADY.folder / "vocoder"))
    model = ["-m", "speecht5", "--precision", "fp32"]

    def refusal(status, *options):
        return voxport("speak", "Hi.", *model, *options, "-o", tmp_path / "no.wav", env=online, status=status).stderr

    assert "--voice" in refusal(1)
    hub.publish(f"datasets/{VOICES}", {"README.md": b"Voices", "spkrec-xvect.zip": library})
    frames = spectrogram(voxport, STEADY.text("long"), tmp_path, *model, env=online)
    assert relative_difference(frames, STEADY.expected["long.spectrogram"][0]) <= 1e-4

    hub.forget_requests()
    other = spectrogram(voxport, STEADY.text("long"), tmp_path, *model, "--voice", "BDL", env=online)
    assert relative_difference(other[:2], frames[:2]) > 0.01
    assert "awb, bdl, clb" in refusal(2, "--voice", "nobody")
    assert "no x-vector of rms" in refusal(1, "--voice", "rms")
    assert not hub.front.requests
    cache = tmp_path / "home" / "hub"
    assert hf_hub_download(VOICES, "spkrec-xvect.zip", repo_type="dataset", cache_dir=cache, local_files_only=True)


def test_a_pulled_model_speaks_offline(voxport, hub, online, tmp_path):
    library = voice_library({("slt", "a0508"): np.load(STEADY.folder / "speaker.npy")})
    hub.publish("microsoft/speecht5_tts", files_of(STEADY.folder / "checkpoint"))
    hub.publish("microsoft/speecht5_hifigan", files_of(STEADY.folder / "vocoder"))
    voxport("models", "pull", "microsoft/speecht5_hifigan", env=online)
    assert "its voices" in voxport("models", "pull", "speecht5", env=online, status=1).stderr
    shutil.rmtree(tmp_path / "home")

    hub.publish(f"datasets/{VOICES}", {"spkrec-xvect.zip": library})
    voxport("models", "pull", "speecht5", env=online)
    model = ["-m", "speecht5", "--precision", "fp32", "--offline"]
    frames = spectrogram(voxport, STEADY.text("long"), tmp_path, *model, env=online)
    assert relative_difference(frames, STEADY.expected["long.spectrogram"][0]) <= 1e-4


def test_a_bundle_from_the_hub_needs_no_manifest(voxport, hub, online, ir_bundle, tmp_path):
    files = files_of(ir_bundle)
    hub.publish("maker/ours", files)
    hub.publish("maker/plain", {name: content for name, content in files.items() if name != "voxport.json"})
    for name in ["maker/ours", "maker/plain"]:
        STEADY.check_speech(voxport, tmp_path, "-m", name, env=online)


def test_another_vocoder_is_another_build_and_another_digest(voxport, ir_bundle, tmp_path):
    other = [STEADY.folder / "checkpoint", "--vocoder", DROPOUT.folder / "vocoder"]
    STEADY.check_speech(voxport, tmp_path, *FP32)
    voxport("speak", STEADY.text("long"), "-m", *other, "--precision", "fp32", *STEADY.voice, "-o", tmp_path / "b.wav")
    assert (tmp_path / "b.wav").read_bytes() != (tmp_path / "speech.wav").read_bytes()
    voxport("export", *other, "--to", "openvino", "--no-verify", "-o", tmp_path / "other")
    first, second = (json.loads((each / "voxport.json").read_text()) for each in (ir_bundle, tmp_path / "other"))
    assert first["source_digest"] != second["source_digest"]


@pytest.mark.parametrize(
    "change, words",
    [
        ({"model_in_dim": 100}, "100 mel bins"),
        ({"sampling_rate": 22050}, "every 11.6 ms"),
        ({"model_type": "bigvgan"}, "no HiFi-GAN"),
        ({"upsample_initial_channel": 32}, "conv_pre.weight"),
        ({"upsample_rates": [8, 8]}, "lists of one length"),
    ],
)
def test_a_vocoder_that_does_not_fit_is_refused(voxport, tmp_path, change, words):
    vocoder = shutil.copytree(STEADY.folder / "vocoder", tmp_path / "vocoder")
    (vocoder / "config.json").write_text(json.dumps(json.loads((vocoder / "config.json").read_text()) | change))
    options = ["--vocoder", vocoder, "--to", "openvino", "-o", tmp_path / "out"]
    errors = voxport("export", STEADY.folder / "checkpoint", *options, status=1).stderr
    assert "does not fit" in errors and words in errors
    assert not (tmp_path / "out").exists()


def test_requests_that_make_no_sense_are_refused(voxport, ir_bundle, tmp_path):
    def refusal(*arguments, status=2):
        return voxport(*arguments, "-o", tmp_path / "out.wav", status=status).stderr

    vocoder = shutil.copytree(STEADY.folder / "vocoder", tmp_path / "vocoder")
    speak = ["speak", "Hi.", *STEADY.voice]
    assert "its own vocoder" in refusal(*speak, "-m", ir_bundle, "--vocoder", vocoder)
    assert "cannot use --speed" in refusal(*speak, *FP32, "--speed", 2)
    assert "--max-length-ratio" in refusal(*speak, *FP32, "--max-length-ratio", 0)
    assert "no vocoder" in refusal(
        "export", paths.FIXTURES / "whisper/checkpoint", "--to", "onnx", "--vocoder", vocoder
    )
    into_vocoder = ["export", STEADY.folder / "checkpoint", "--vocoder", vocoder, "--to", "onnx", "-o", vocoder]
    assert "holds the vocoder" in voxport(*into_vocoder, status=2).stderr

    broken = shutil.copytree(ir_bundle, tmp_path / "broken")
    (broken / "openvino_decoder_model.bin").unlink()
    assert "openvino_decoder_model.bin is missing" in refusal(*speak, "-m", broken, status=1)
    (broken / "voxport.json").unlink()
    assert "openvino_decoder_model.bin is missing" in refusal(*speak, "-m", broken, status=1)
