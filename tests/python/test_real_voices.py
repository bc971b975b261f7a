"""Piper's voices and Kokoro on their real weights: against the published graphs, and in their usual clients."""

import json
from pathlib import Path

import kokoro_onnx
import numpy as np
import onnx
import piper
import pytest
import sherpa_onnx
import soundfile

import paths
from piper_voices import needs_espeak
from recordings import assert_says
from voice_graphs import difference, made_up_voice, run_graph, session_of, spectral_snr, spoken, with_constant_noise

TEXT = "The old lighthouse stood at the edge of the cliff, watching over the bay."
PHONEMES = "ðɪ ˈoʊld lˈaɪthaʊs stˈʊd æt ðɪ ˈɛdʒ ʌvðə klˈɪf."
LJSPEECH = "piper/en_US-ljspeech-medium"
GENERATOR = "/decoder/decoder/generator"

pytestmark = needs_espeak


def pull(voxport, name):
    return Path(voxport("models", "pull", name).stdout.strip())


@pytest.fixture
def assert_heard(voxport, tmp_path):
    def check(samples, rate):
        soundfile.write(tmp_path / "heard.wav", samples, rate)
        assert_says(voxport("transcribe", tmp_path / "heard.wav", "-m", "whisper-base").stdout, TEXT)

    return check


def speak_with_sherpa(phonemes, **model):
    """Since version 2 it has no espeak-ng of its own."""
    request = sherpa_onnx.GenerationConfig()
    request.phoneme_codepoints = [list(map(ord, phonemes))]
    config = sherpa_onnx.OfflineTtsConfig(sherpa_onnx.OfflineTtsModelConfig(**model))
    audio = sherpa_onnx.OfflineTts(config).generate(TEXT, request)
    return audio.samples, audio.sample_rate


@pytest.mark.parametrize("name", [LJSPEECH, "piper/en_US-john-medium", "piper/en_GB-cori-high"])
def test_a_piper_voice_matches_its_published_graph(voxport, export, name):
    published = next(pull(voxport, name).glob("*.onnx"))
    table = json.loads(Path(f"{published}.json").read_text())["phoneme_id_map"]
    ids = [1, 0, *(each for symbol in PHONEMES for each in (table[symbol][0], 0)), 2]
    inputs = dict(input=[ids], input_lengths=[len(ids)], scales=np.float32([0.667, 1, 0.8]))
    wanted, durations = with_constant_noise(published, "Ceil").run(None, inputs)
    found, own_durations = with_constant_noise(export(name, "--no-verify") / "model.onnx").run(None, inputs)
    tuned = spectral_snr(spoken(voxport, TEXT, name), spoken(voxport, TEXT, name, "--precision", "fp32"))
    print(f"{name}: waveform within {difference(found, wanted):.2g}; tuned {tuned:.1f} dB")
    assert own_durations.tolist() == durations.tolist()
    assert difference(found, wanted) < 1e-3
    assert 35 < tuned < 200


def test_pipers_clients_speak_from_the_export(voxport, export, assert_heard):
    bundle = export(LJSPEECH, "--precision", "int8")
    # Neither client has a seed, so the noise is turned off.
    steady = piper.SynthesisConfig(noise_scale=0, noise_w_scale=0)
    (chunk,) = piper.PiperVoice.load(bundle / "model.int8.onnx").synthesize(TEXT, steady, include_alignments=True)
    assert_heard(chunk.audio_float_array, chunk.sample_rate)
    assert chunk.phoneme_id_samples.sum() == len(chunk.audio_float_array)
    files = dict(model=str(bundle / "model.int8.onnx"), tokens=str(bundle / "tokens.txt"))
    vits = sherpa_onnx.OfflineTtsVitsModelConfig(**files, noise_scale=0, noise_scale_w=0)
    assert_heard(*speak_with_sherpa(chunk.phonemes, vits=vits))
    voxport("verify", bundle)


@pytest.fixture(scope="module")
def real_voice():
    if not paths.VOICES.is_dir():
        pytest.skip(f"there are no voices in {paths.VOICES}")
    return paths.VOICES / "af_heart.bin"


def with_source_as_input(file):
    """The published graph, which gives its pitch and durations too, and reads its source's transform from `source`."""
    model = onnx.load(file)
    graph = model.graph
    graph.input.append(onnx.helper.make_tensor_value_info("source", onnx.TensorProto.FLOAT, None))
    for node in graph.node:
        if node.name == f"{GENERATOR}/Transpose_3":
            node.input[0] = "source"
    for name in ["/encoder/Cast", "/encoder/Squeeze", f"{GENERATOR}/STFT"]:
        graph.output.append(onnx.helper.make_empty_tensor_value_info(f"{name}_output_0"))
    return session_of(model)


def test_kokoro_matches_its_published_graph_given_the_same_phases(voxport, export, tmp_path):
    """Most bins of an unvoiced frame are empty, so the published graph reads the phases of its rounding errors."""
    snapshot = pull(voxport, "kokoro")
    table = json.loads((snapshot / "tokenizer.json").read_text())["model"]["vocab"]
    voice = paths.VOICES / "af_heart.bin"
    styles = np.fromfile(voice, "f").reshape(-1, 1, 256) if voice.exists() else made_up_voice(tmp_path / "v.bin") / 4
    given = dict(input_ids=np.array([[0, *map(table.get, PHONEMES), 0]]), style=styles[len(PHONEMES) - 1])
    folder = export("kokoro", "--layout", "voxport", "--no-verify")
    exact, prosody, content = run_graph(folder, "encoder", **given)
    durations = np.round(exact[0]).clip(1).astype(int)
    tokens = np.repeat(np.arange(len(durations)), durations)
    pitch, energy = run_graph(folder, "contours", prosody=prosody, frame_tokens=tokens, **given)
    (source,) = run_graph(folder, "source", pitch=pitch)
    parts = dict(content=content, frame_tokens=tokens, pitch=pitch, energy=energy, source=source)
    (found,) = run_graph(folder, "decoder", **parts, **given)

    real, imaginary = np.split(np.where(np.abs(source) > 1e-6, source, 0), 2, -1)
    # These give the phases 0 and pi where ours does, and no NaN.
    same_phases = np.stack([real + 1e-20, imaginary + 1e-30], -1).astype("f")
    inputs = given | {"speed": np.float32([1]), "source": same_phases}
    wanted, own_durations, own_pitch, own_source = with_source_as_input(snapshot / "onnx/model.onnx").run(None, inputs)
    own_source = np.concatenate([own_source[..., 0], own_source[..., 1]], -1)
    # It multiplies its first ten samples by up to 1,700, which the makers' code does not. A real voice is silent there.
    start = 0 if voice.exists() else 10
    pairs = (pitch[..., 0], own_pitch), (source, own_source), (found[:, start:], wanted[:, start:])
    differences = [difference(*pair) for pair in pairs]
    print("pitch, source and waveform within {:.2g}, {:.2g} and {:.2g}".format(*differences))
    assert durations.tolist() == own_durations[0].tolist()
    # The published source keeps whole turns in its phases, whose steps in fp32 are then a hundredth of a radian.
    assert all(np.less(differences, [1e-4, 3e-2, 1e-3]))


def test_kokoros_tuned_build_is_close_to_fp32_and_is_understood(voxport, real_voice, assert_heard, tmp_path):
    sounds = []
    for precision in ["int8", "fp32"]:
        options = "--voice", real_voice, "--precision", precision, "-o", tmp_path / "out.wav"
        voxport("speak", TEXT, "-m", "kokoro", *options)
        sounds.append(soundfile.read(tmp_path / "out.wav")[0])
    print(f"tuned {spectral_snr(*sounds):.1f} dB")
    assert 35 < spectral_snr(*sounds) < 200
    assert_heard(spoken(voxport, TEXT, "kokoro", "--voice", real_voice), 24000)


def test_kokoros_clients_speak_from_the_export(export, real_voice, assert_heard, tmp_path):
    (tmp_path / "voices").mkdir()
    (tmp_path / "voices" / real_voice.name).symlink_to(real_voice)
    bundle = export("kokoro", "--precision", "int8", "--base", tmp_path)
    assert (bundle / "model.int8.onnx").stat().st_size < 90e6  # 82 million weights: ALBERT's layers share theirs.
    client = kokoro_onnx.Kokoro(str(bundle / "model.int8.onnx"), str(bundle / "voices.npz"))
    samples, rate, timings = client.create_timed(TEXT, "af_heart")
    assert_heard(samples, rate)
    assert len(timings) > 50
    files = {"model": "model.int8.onnx", "voices": "voices.bin", "tokens": "tokens.txt"}
    files = {role: str(bundle / name) for role, name in files.items()}
    assert_heard(
        *speak_with_sherpa(client.tokenizer.phonemize(TEXT), kokoro=sherpa_onnx.OfflineTtsKokoroModelConfig(**files))
    )


def test_captions_show_the_written_words_when_they_are_heard(voxport, tmp_path):
    text = f"{TEXT} Its lamp cost $120 in 1905, and sailors could see it from far away."
    voxport("speak", text, "-o", tmp_path / "out.wav", "--subtitles", "json")
    heard = json.loads(voxport("transcribe", tmp_path / "out.wav", "-m", "wav2vec2-base", "-f", "json").stdout)
    ours, theirs = (
        [word for segment in result["segments"] for word in segment["words"]]
        for result in (json.loads((tmp_path / "out.json").read_text()), heard)
    )
    assert [word["word"] for word in ours] == text.split()
    starts = {word["word"].lower(): word["start"] for word in theirs}
    names = [word["word"].lower().strip(",.") for word in ours]
    gaps = [
        word["start"] - starts[name]
        for word, name in zip(ours, names, strict=True)
        if names.count(name) == 1 and name in starts
    ]
    assert len(gaps) > 15
    assert np.quantile(np.abs(gaps), 0.9) < 0.15
