"""Core ML packages: in Apple's own loader and value inference, against the oracles, and back through voxport."""

import filecmp
import functools
import io
import json
import pickle
import re
import shutil
import zipfile

import numpy as np
import pytest
import soundfile

import paths
from files import checkpoint, oracle_of
from graphs import log_softmax, relative_difference
from mil import Package, clashes_in_xcode

PRECISIONS = ["fp32", "fp16", "int8"]
# As a fraction of the largest value. fp16 has 11 bits, and int8 steps of 1/127.
BARS = {"fp32": 1e-4, "fp16": 1e-2, "int8": 8e-2}
TDT = ["haas", "parakeet-tdt"]
TRANSDUCERS = [*TDT, "gigaam-v3-e2e-rnnt"]
CONFORMER_CTC = ["gigaam-v1", "gigaam-v3-ctc"]
WAV2VEC2 = ["wav2vec2-group", "wav2vec2-layer"]
RECOGNIZERS = [*TRANSDUCERS, *CONFORMER_CTC, *WAV2VEC2, "sensevoice"]
SPEECH = soundfile.read(paths.SAMPLE, dtype="float32")[0]

package_at = functools.cache(Package)


def open_package(folder, graph, precision="fp32"):
    return package_at(folder / (f"{graph}.mlpackage" if precision == "fp32" else f"{graph}.{precision}.mlpackage"))


def audio_inputs(package, audio=SPEECH):
    """What lies past the length must not matter, so it is not silence."""
    window = np.full(package.input_shape(0), 0.25, np.float32)
    window[0, : len(audio)] = audio
    return window, np.int32([len(audio)])


def check(name, actual, expected, precision="fp32"):
    difference = relative_difference(actual, expected)
    print(f"{name} {precision} {difference:.2g}")
    assert difference <= BARS[precision]


def text_of(voxport, *model):
    return voxport("transcribe", paths.SAMPLE, "--no-vad", "-m", *model).stdout.split()


@pytest.fixture(scope="module")
def exported(voxport, tmp_path_factory):
    """A fixture's bundle in every precision. The TDTs have the default window, and the rest a quicker one."""

    @functools.cache
    def export(name):
        folder = tmp_path_factory.mktemp(name)
        window = [] if name in [*TDT, "whisper"] else ["--window", 5]
        voxport("export", checkpoint(name), "--to", "coreml", "--precision", "fp32,fp16,int8", "-o", folder, *window)
        return folder

    yield export
    package_at.cache_clear()


@pytest.mark.parametrize("name", [*RECOGNIZERS, "whisper"])
def test_apple_loads_every_package_and_finds_nothing_left_to_default(exported, name):
    manifest = json.loads((exported(name) / "voxport.json").read_text())
    assert {graph["precision"] for graph in manifest["graphs"]} == set(PRECISIONS)
    for graph in manifest["graphs"]:
        package = package_at(exported(name) / graph["files"][0])
        assert package.spec.specificationVersion == 8
        written = {each.outputs[0].name: set(each.inputs) for each in package.written_operations}
        for operation in package.function.operations:
            if not operation.op_type.startswith("const"):
                assert written[operation.outputs[0].name] == set(operation.input_spec.input_types)


@pytest.mark.parametrize("name", [*RECOGNIZERS, "whisper"])
def test_xcode_can_make_a_class_of_every_package(exported, name):
    for path in exported(name).glob("*.mlpackage"):
        assert clashes_in_xcode(path.stem, package_at(path)) == set()


@pytest.mark.parametrize("name", TDT)
def test_a_tdt_has_five_packages_with_these_names_and_signatures(voxport, name, tmp_path):
    report = voxport("export", checkpoint(name), "--to", "coreml", "--precision", "int8", "-o", tmp_path).stdout
    oracle = oracle_of(name)
    a, b = ("rec", "conv") if name == "haas" else ("h", "c")
    state, joint = f"f32{list(oracle[a].shape)}", oracle["g"].shape[1]
    features = f"features f32[1, {oracle['features'].shape[1]}, 1501] feature_length i32[1]"
    encoded = f"encoded f32[1, {oracle['encoded'].shape[1]}, 188]"
    assert {path.stem: Package(path).signature for path in tmp_path.glob("*.mlpackage")} == {
        "preprocessor": f"audio f32[1, 240000] audio_length i32[1] -> {features}",
        "encoder": f"{features} -> {encoded} encoded_length i32[1]",
        "joint_enc": f"{encoded} -> f f32[1, 188, {joint}]",
        "decoder": f"token i32[1] {a} {state} {b} {state} -> g f32[1, {joint}] {a}_out {state} {b}_out {state}",
        "joint": f"f f32[1, {joint}] g f32[1, {joint}] -> token_id i32[1] duration_id i32[1]",
    }
    graphs = json.loads((tmp_path / "voxport.json").read_text())["graphs"]
    assert [graph["name"] for graph in graphs if graph["precision"] != "fp32"] == ["encoder"]
    assert (tmp_path / "tokens.txt").read_text().splitlines()[-1].startswith("<blk> ")
    assert re.search(r"^decoder\S* .* ok: exact", report, re.MULTILINE)
    (decoder,) = [graph for graph in graphs if graph["name"] == "decoder"]
    assert [each["output"] for each in decoder["differences"]] == ["g", f"{a}_out", f"{b}_out"]
    assert "only int8" in voxport("transcribe", paths.SAMPLE, "-m", tmp_path, "--precision", "fp32", status=1).stderr


def conformer_features(folder, oracle):
    preprocessor = open_package(folder, "preprocessor")
    features, length = preprocessor(*audio_inputs(preprocessor))
    assert length.tolist() == oracle["audio_feature_length"].tolist()
    assert not features[..., length[0] :].any()
    actual, expected = features[0, :, : length[0]], oracle["audio_features"][0, :, : length[0]]
    # Pre-emphasis leaves so little in the lowest band that NeMo's own fp32 result is over 1e-4 from the exact one.
    # That band is held to the absolute bar for features.
    print(f"lowest-band absolute {np.abs(actual[0] - expected[0]).max():.2g}")
    assert np.abs(actual[0] - expected[0]).max() <= 1e-3
    check("features", actual[1:], expected[1:])
    return features, length


@pytest.mark.parametrize("name", TRANSDUCERS + CONFORMER_CTC)
def test_a_conformer_matches_its_makers_in_apples_evaluation(exported, name):
    oracle = oracle_of(name)
    features = conformer_features(exported(name), oracle)
    for precision in PRECISIONS:
        output, (frames,) = open_package(
            exported(name), "speech_model" if name in CONFORMER_CTC else "encoder", precision
        )(*features)
        if name in CONFORMER_CTC:
            check("log-probabilities", output[:, :frames], oracle["audio_log_probs"], precision)
        else:
            check("encoded", output[..., :frames], oracle["audio_encoded"], precision)


@pytest.mark.parametrize("name", TRANSDUCERS)
def test_a_transducers_small_packages_match_its_makers_in_apples_evaluation(exported, name):
    oracle = oracle_of(name)
    decoder, joint_enc, joint = (open_package(exported(name), graph) for graph in ["decoder", "joint_enc", "joint"])
    states = ["rec", "conv"] if name == "haas" else ["h", "c"]
    outputs = decoder(oracle["token"].astype(np.int32), *(oracle[state] for state in states))
    for key, output in zip(["g", *(f"{state}_out" for state in states)], outputs, strict=True):
        check(key, output, oracle[key])

    frames = oracle["encoded"].shape[2]
    (f,) = joint_enc(np.pad(oracle["encoded"], [(0, 0), (0, 0), (0, joint_enc.input_shape(0)[2] - frames)]))
    check("f", f[:, :frames], oracle["f"])
    ids = np.array([joint(f[:, frame], outputs[0]) for frame in range(frames)])[..., 0]
    assert ids.T.tolist() == [oracle[key].tolist() for key in ["token_id", "duration_id"] if key in oracle]


@pytest.mark.parametrize("name", TDT)
def test_the_documented_loop_gives_nemos_tokens_in_apples_evaluation(exported, name):
    """The loop of docs/coreml.md, with nothing but what the bundle holds."""
    folder, oracle = exported(name), oracle_of(name)
    encoder, joint_enc, decoder, joint = (open_package(folder, g) for g in ["encoder", "joint_enc", "decoder", "joint"])
    blank, max_symbols = int(encoder.metadata["vocab_size"]), int(encoder.metadata["max_symbols"])
    durations = [int(each) for each in encoder.metadata["durations"].split(",")]

    encoded, (frames,) = encoder(*conformer_features(folder, oracle))
    (f,) = joint_enc(encoded)
    g, *states = decoder(np.int32([blank]), *np.zeros([2, *decoder.input_shape(1)], np.float32))
    emitted, frame, on_frame = [], 0, 0
    while frame < frames:
        (token,), (duration,) = joint(f[:, frame], g)
        advance = durations[duration]
        if token != blank:
            emitted.append((token, frame))
            g, *states = decoder(np.int32([token]), *states)
            on_frame += 1
        if token == blank or on_frame >= max_symbols:
            advance = max(advance, 1)
        frame, on_frame = frame + advance, 0 if advance else on_frame
    assert emitted == list(zip(oracle["audio_tokens"], oracle["audio_token_frames"], strict=True))


def sensevoice_inputs(folder, audio):
    preprocessor = open_package(folder, "preprocessor")
    metadata = open_package(folder, "speech_model").metadata
    queries = np.int32([[metadata["lang_auto"]], [metadata["without_itn"]]])
    return *preprocessor(*audio_inputs(preprocessor, audio)), *queries


def test_sensevoice_matches_funasr_in_apples_evaluation(exported):
    folder, oracle = exported("sensevoice"), oracle_of("sensevoice")
    features, (frames,), *_ = inputs = sensevoice_inputs(folder, SPEECH)
    check("features", features[:, :frames], oracle["audio_features"])
    for precision in PRECISIONS:
        (logits,) = open_package(folder, "speech_model", precision)(*inputs)
        check("logits", logits[:, : 4 + frames], oracle["audio_logits"], precision)


@pytest.mark.parametrize("name", WAV2VEC2)
def test_wav2vec2_matches_transformers_in_apples_evaluation(exported, name):
    for precision in PRECISIONS:
        model = open_package(exported(name), "speech_model", precision)
        output, (frames,) = model(*audio_inputs(model))
        check("log-probabilities", output[:, :frames], log_softmax(oracle_of(name)["audio_logits"]), precision)


def test_whispers_encoder_matches_transformers_under_whisper_cpps_names(exported):
    encoder, oracle = open_package(exported("whisper"), "encoder"), oracle_of("whisper")
    mel, expected = oracle["audio_features"], oracle["encoder_output"]
    assert encoder.signature == f"logmel_data f32[1, {mel.shape[1]}, 3000] -> output f32[1, 1500, {expected.shape[2]}]"
    (output,) = encoder(np.pad(mel, [(0, 0), (0, 0), (0, 3000 - mel.shape[2])], mode="edge"))
    check("output", output[:, :: oracle["encoder_output_stride"][0]], expected)


def test_whispers_encoder_is_checked_and_cannot_transcribe(voxport, exported):
    graphs = json.loads((exported("whisper") / "voxport.json").read_text())["graphs"]
    for graph in graphs:
        (difference,) = graph["differences"]
        assert difference["max_difference"] <= BARS[graph["precision"]] * difference["largest_value"]
    assert "whisper.cpp" in voxport("transcribe", paths.SAMPLE, "-m", exported("whisper"), status=1).stderr


@pytest.mark.parametrize("name", RECOGNIZERS)
def test_a_bundle_gives_its_makers_text(voxport, exported, name):
    expected = re.sub(r"<\|\w+\|>", "", oracle_of(name)["audio_text"].tobytes().decode())
    assert text_of(voxport, exported(name), "--precision", "fp32") == expected.split()


def test_a_hybrids_ctc_head_can_be_chosen(voxport, tmp_path):
    voxport("export", checkpoint("parakeet-hybrid"), "--to", "coreml", "--layout", "fixed-window-ctc", "-o", tmp_path)
    assert text_of(voxport, tmp_path) == oracle_of("parakeet-hybrid")["audio_ctc_text"].tobytes().decode().split()


def test_real_wav2vec2_gives_the_text_of_its_onnx_bundle(voxport, tmp_path):
    for format_, *options in [["onnx"], ["coreml", "--window", 5, "--precision", "fp32,int8"]]:
        voxport("export", "wav2vec2-base", "--to", format_, "--no-verify", "-o", tmp_path / format_, *options)
    expected = text_of(voxport, tmp_path / "onnx")
    assert expected == re.findall(r"\w+", paths.SAMPLE.with_suffix(".txt").read_text().upper())
    for precision in ["fp32", "int8"]:
        assert text_of(voxport, tmp_path / "coreml", "--precision", precision) == expected
    shutil.rmtree(tmp_path)


def test_audio_longer_than_the_window_is_cut_to_fit(voxport, tmp_path):
    voxport("export", checkpoint("haas"), "--to", "coreml", "--window", 1.5, "-o", tmp_path)
    result = json.loads(voxport("transcribe", paths.SAMPLE, "--no-vad", "-f", "json", "-m", tmp_path).stdout)
    assert max(segment["end"] - segment["start"] for segment in result["segments"]) <= 1.501
    assert result["segments"][-1]["end"] > result["duration"] - 1.5


class StorageFinder(pickle.Unpickler):
    """Reads a PyTorch state dict as names and the keys of their storages, without PyTorch."""

    def find_class(self, module, name):
        return super().find_class(module, name) if module == "collections" else lambda storage, *_: storage

    def persistent_load(self, reference):
        return reference[2]


def scale_weights(file, pattern, factor):
    with zipfile.ZipFile(file) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    (index,) = (name for name in members if name.endswith("/data.pkl"))
    for name, key in StorageFinder(io.BytesIO(members[index])).load().items():
        if re.search(pattern, name):
            member = index.replace("data.pkl", f"data/{key}")
            members[member] = (np.frombuffer(members[member], np.float32) * np.float32(factor)).tobytes()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


@pytest.mark.parametrize("layers", [r"feed_forward\.w_2\.", r"feed_forward\.w_1\."])
def test_fp16_holds_a_sensevoice_whose_residual_stream_passes_its_range(voxport, layers, tmp_path):
    source = shutil.copytree(checkpoint("sensevoice"), tmp_path / "checkpoint", copy_function=shutil.copyfile)
    scale_weights(source / "model.pt", layers, 1e5)
    folder = tmp_path / "bundle"
    voxport("export", source, "--to", "coreml", "--window", 5, "--precision", "fp32,fp16", "-o", folder)
    noise = np.random.default_rng(0).choice(np.float32([-1, 1]), 80000)
    for audio in [noise, SPEECH[8000:12000]]:
        inputs = sensevoice_inputs(folder, audio)
        exact = dict(open_package(folder, "speech_model").trace(*inputs))
        residual = max(np.abs(exact[each.x.op]).max() for each in exact if each.op_type == "layer_norm")
        assert residual > 65504

        values = dict(open_package(folder, "speech_model", "fp16").trace(*inputs))
        floats = [value for value in values.values() if np.asarray(value).dtype.kind == "f"]
        largest_half = max(np.abs(value).max() for value in floats if value.dtype == np.float16)
        print(f"residual {residual:.3g}, largest fp16 value {largest_half}")
        assert all(np.isfinite(value).all() for value in floats) and largest_half < 65504
        halves = [value.dtype == np.float16 for each, value in values.items() if each.op_type == "linear"]
        assert np.mean(halves) > 0.7
        check("logits", [*values.values()][-1], [*exact.values()][-1], "fp16")


def test_fp16_norms_hold_a_stream_whose_squares_pass_its_range(voxport, tmp_path):
    """Apple's evaluation squares and sums in fp16, which is the worst that a device could do."""
    source = shutil.copytree(checkpoint("sensevoice"), tmp_path / "checkpoint", copy_function=shutil.copyfile)
    scale_weights(source / "model.pt", r"feed_forward\.w_2\.", 1000)
    folder = tmp_path / "bundle"
    voxport("export", source, "--to", "coreml", "--window", 5, "--precision", "fp32,fp16", "-o", folder)
    inputs = sensevoice_inputs(folder, SPEECH)
    exact = dict(open_package(folder, "speech_model").trace(*inputs))
    assert max(np.abs(exact[each.x.op]).max() for each in exact if each.op_type == "layer_norm") ** 2 > 65504
    values = dict(open_package(folder, "speech_model", "fp16").trace(*inputs))
    _, *norms = (value.dtype for each, value in values.items() if each.op_type == "layer_norm")
    assert set(norms) == {np.dtype(np.float16)}
    check("logits", [*values.values()][-1], [*exact.values()][-1], "fp16")

    # Layers that compute a fraction of their result are still compared with the whole.
    report = json.loads(
        voxport("verify", folder, "--against", source, "--report", tmp_path / "report.html", "--json").stdout
    )
    layers = [layer for each in report["precisions"] for graph in each["graphs"] for layer in graph.get("layers", [])]
    assert any("_over_2_to_" in each.name for each in values)
    assert any(layer["name"].endswith("w_2") for layer in layers)
    assert min(layer["snr_db"] for layer in layers if layer["snr_db"] is not None) > 30


# The norms in fp32 are those that read something without a bound: the features, or a Conformer's first stream.
@pytest.mark.parametrize(
    ("name", "fp32_norms"), [("haas", 5), ("gigaam-v1", 5), ("sensevoice", 1), ("wav2vec2-group", 1), ("whisper", 0)]
)
@pytest.mark.parametrize("precision", ["fp16", "int8"])
def test_all_that_has_a_bound_computes_in_fp16(exported, name, fp32_norms, precision):
    package = open_package(exported(name), "encoder" if name in ["haas", "whisper"] else "speech_model", precision)
    kinds = [(each.type, each.outputs[0].type.tensorType.dataType == 10) for each in package.written_operations]
    norms = [is_half for kind, is_half in kinds if kind == "layer_norm"]
    assert norms == [False] * fp32_norms + [True] * (len(norms) - fp32_norms) and norms[-1]
    first_norm = kinds.index(("layer_norm", norms[0]))
    # GigaAM's small head asks for fp32.
    assert kinds[first_norm:].count(("linear", False)) == (name == "gigaam-v1")
    assert (("constexpr_affine_dequantize", True) in kinds) == (precision == "int8")


def test_real_whisper_base_casts_only_its_input_and_its_output(voxport, tmp_path):
    voxport("export", "whisper-base", "--to", "coreml", "--precision", "fp16", "-o", tmp_path)
    kinds = [each.type for each in Package(tmp_path / "encoder.mlpackage").written_operations if each.type != "const"]
    assert kinds[:3] == ["maximum", "minimum", "cast"] and kinds[-1] == "cast" and kinds.count("cast") == 2
    shutil.rmtree(tmp_path)


def test_the_same_input_gives_the_same_bytes(voxport, exported, tmp_path):
    voxport("export", checkpoint("haas"), "--to", "coreml", "--precision", "fp32,fp16,int8", "-o", tmp_path)
    names = [path.relative_to(tmp_path) for path in tmp_path.rglob("*") if path.is_file()]
    assert len(names) == 7 * 3 + 3
    assert filecmp.cmpfiles(exported("haas"), tmp_path, names, shallow=False)[0] == names


def test_a_new_export_leaves_no_package_of_another_window(voxport, exported, tmp_path):
    folder = shutil.copytree(exported("sensevoice"), tmp_path / "bundle")
    voxport("export", checkpoint("sensevoice"), "--to", "coreml", "--window", 2, "-o", folder)
    assert sorted(path.stem for path in folder.glob("*.mlpackage")) == ["preprocessor", "speech_model"]


@pytest.mark.parametrize(
    ("name", "options", "advice"),
    [
        ("haas", "--to coreml --precision fp32,uint8", "Core ML has no uint8; choose from fp32, fp16, int8"),
        ("haas", "--to coreml --precision int4", "Core ML has no int4"),
        ("haas", "--to coreml --precision int5", "Core ML has no int5; choose from fp32, fp16, int8"),
        ("haas", "--to coreml --opset 17", "leave it out"),
        ("haas", "--to coreml --window 0", "from 1 to 120"),
        ("haas", "--to coreml --window nan", "must be a number"),
        ("haas", "--to onnx --window 15", "leave it out"),
        ("whisper", "--to coreml --window 15", "leave out --window"),
    ],
)
def test_what_cannot_be_expressed_is_refused_before_anything_is_written(voxport, name, options, advice, tmp_path):
    assert advice in voxport("export", checkpoint(name), *options.split(), "-o", tmp_path / "out", status=2).stderr
    assert not any(tmp_path.iterdir())
