"""The examples in the manual of release 0.1.0, run unchanged with today's program and package. See tests/released."""

import contextlib
import io
import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import tempfile
import tomllib
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

import paths
from files import checkpoint, oracle_of, read_json
from released import (
    BLOCKS,
    SENTENCE,
    assert_like_oracle,
    heard,
    inputs,  # noqa: F401
    said_in,
    shell,
    sound_of,
    subtitle_text,
    working_folder,  # noqa: F401
)
from serving import serve

INTERNAL = "is for those who work on voxport, and shows what that manual calls not stable"
NOT_RUN = {
    **{name: INTERNAL for name in BLOCKS if name.startswith(("adding-a-family", "architecture"))},
    "openvino-3": INTERNAL,
    "speecht5-2": INTERNAL,
    **{f"coreml-{number}": "is Swift, and needs Core ML; test_coreml.py runs its loop" for number in (2, 3, 4)},
    "cuda-2": "runs the project's own tests, on a GPU",
    "install-1": "unpacks that release's archives; test_installs.py unpacks today's",
    "library-1": "is C++, and runs in test_released_library.py",
}
COVERED = set()


def example(*names):
    """Gives the test these blocks of the manual, as its argument `blocks`."""
    COVERED.update(names)
    return pytest.mark.parametrize("blocks", [[BLOCKS[name] for name in names]], ids=["+".join(names)])


def run_lines(block):
    """Returns what each command prints."""
    return [shell(line).strip() for line in block.splitlines()]


def run_python(block):
    return shell(f"python -c {shlex.quote(block)}")


def names_in(folder):
    return {path.name for path in Path(folder).iterdir()}


def precisions_in(bundle):
    graphs = read_json(f"{bundle}/voxport.json")["graphs"]
    assert all(graph["verified"] for graph in graphs)
    return {graph["precision"] for graph in graphs}


def heard_by(model):
    return heard(shell(f"voxport transcribe talk.wav -m {model}"))


def served(line):
    """Starts a `voxport serve` command, but on a free port."""
    program, command, *arguments = shlex.split(line, comments=True)
    assert (Path(program).name, command) == ("voxport", "serve")
    return serve(Path(tempfile.mkdtemp(dir=Path.cwd().parent)), *arguments)


def model_ids(server):
    return [model.id for model in server.openai.models.list()]


def test_every_block_is_run_or_has_a_reason():
    assert set(BLOCKS) == COVERED ^ set(NOT_RUN)


@example("readme-1", "readme-2")
def test_readme(blocks):
    run, test = blocks[0].splitlines()
    # `./dev run` builds the program and passes its arguments on, and `./dev test` is what runs this file.
    assert heard(shell(run.replace("./dev run", "voxport"))) == SENTENCE
    assert test == "./dev test" and {"dev_run", "dev_test"} <= set(re.findall(r"\w+", (paths.ROOT / "dev").read_text()))
    *commands, server_line = blocks[1].splitlines()
    run_lines("\n".join(commands))
    assert precisions_in("out") == {"fp32", "int8"}
    assert subtitle_text(Path("talk.srt").read_text()) == SENTENCE
    assert said_in("hello.wav") == ["hello there."]
    assert "a.wav" in Path("out.html").read_text()
    with served(server_line) as server:
        assert model_ids(server) == ["whisper-small", "piper/en_US-ljspeech-medium"]


@example("transcribe-1", "transcribe-2")
def test_transcribe(blocks):
    plain, _, _, live = run_lines(blocks[0])
    assert heard(plain) == heard(live) == SENTENCE
    assert " --> " in Path("talk.srt").read_text()
    assert {segment["channel"] for segment in read_json("transcripts/a.json")["segments"]} == {1}
    assert subtitle_text(Path("transcripts/a.srt").read_text()).startswith("[1] ")
    scores = json.loads(shell(blocks[1]))
    (item,) = scores["items"]
    assert heard(item["hypothesis"]) == item["reference"] == SENTENCE
    assert scores["wer"] == pytest.approx(len(item["hypothesis"].split()) / len(SENTENCE.split()) - 1, abs=1e-3)
    assert scores["audio_seconds"] > 4 and scores["compute_seconds"] > 0 and not scores["failures"]


@example("decoding-1", "decoding-2")
def test_decoding(blocks):
    transcript = json.loads(shell(blocks[0]))
    assert heard(" ".join(word["word"] for segment in transcript["segments"] for word in segment["words"])) == SENTENCE
    # No word is wrong, but the other phrase that `heard` takes out would add two.
    assert all(re.search(r"WER\s+(0\.0+|18\.\d+) ?%", report) for report in run_lines(blocks[1]))


@example("speak-1", "speak-2")
def test_speak(blocks):
    *_, piped, _ = [shell(line, text=False) for line in blocks[0].splitlines()]
    assert said_in("price.wav") == ["it costs twelve dollars and fifty cents."]
    assert sound_of("chapter.mp3") == ("MP3", 24000)
    assert sound_of("audiobook/1.ogg") == sound_of("audiobook/2.ogg") == ("OGG", 22050)
    assert said_in(io.BytesIO(piped)) == ["you will travel."]
    assert sound_of("clone.wav") == ("WAV", 24000)
    assert Path("lexicon.txt").read_text() == blocks[1]
    shell("voxport speak 'nginx, SQL, Henry VIII' --lexicon lexicon.txt -o lexicon.wav")
    assert said_in("lexicon.wav") == ["engine x, sequel, henry the eighth"]


@example("speak-3")
def test_speak_with_qwen3(blocks):
    run_lines(blocks[0])
    assert [sound_of(name) for name in ("a.wav", "b.wav", "d.wav")] == 3 * [("WAV", 24000)]
    assert sound_of("c.mp3") == ("MP3", 24000)
    voice = read_json("me.json")
    assert voice["text"] == "What I said there." and voice["codes"]


@example("models-1")
def test_models(blocks, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(Path("own-cache").absolute()))
    pulled, listed, _ = run_lines(blocks[0])
    whisper, sensevoice = map(Path, pulled.splitlines())
    assert "openai/whisper-base" in listed and "FunAudioLLM/SenseVoiceSmall" in listed
    assert not whisper.exists() and "model.pt" in names_in(sensevoice)


@example("models-2", "models-3")
def test_fine_tunes_and_inspect(blocks):
    transcribe, export = blocks[0].splitlines()
    assert_like_oracle(transcribe, "sensevoice")
    shell(export)
    assert heard_by("out") == SENTENCE
    assert re.search(r"(?i)family\s+whisper", shell(blocks[1]))


@example("export-1", "verify-1", "verify-2")
def test_export_and_verify(blocks):
    run_lines(blocks[0])
    assert {"model.onnx", "model.int8.onnx", "tokens.txt"} <= names_in("sensevoice-onnx")
    assert heard_by("out") == SENTENCE
    Path("their-export").symlink_to(paths.FIXTURES / "bundles" / "sensevoice")
    reports = run_lines(blocks[1])
    assert all("passed" in report.lower() for report in reports)
    assert "int8" in reports[0] and "int4" in reports[2] and SENTENCE in Path("out.html").read_text()
    tensors = oracle_of("sensevoice")
    for shift, status in [(0, 0), (1, 3)]:
        variables = dict(np=np, features=tensors["x"], lengths=tensors["x_length"])
        exec(blocks[2], tensors | variables | {"logits": np.roll(tensors["logits"], shift, axis=2)})
        shell("voxport verify sensevoice-onnx --precision fp32 --expected expected.npz", status)


@example("quantizing-1")
def test_quantizing(blocks):
    run_lines(blocks[0])
    assert read_json("small/plan.int4.json")["drift"] <= 0.02
    assert Path("small/model.int4.onnx").read_bytes() == Path("again/model.int4.onnx").read_bytes()


@example("coreml-1", "coreml-5")
def test_coreml(blocks):
    export, transcribe = blocks[0].splitlines()
    shell(export)
    assert_like_oracle(transcribe, "haas", precision="int8")
    packages = {f"{name}.mlpackage" for name in ("preprocessor", "encoder", "joint_enc", "decoder", "joint")}
    assert packages <= names_in("haas")
    export, compile_, _ = blocks[1].splitlines()  # The last two lines need Xcode.
    shell(export)
    assert Path(compile_.split()[3], "Manifest.json").is_file()


@example("openvino-1", "openvino-2")
def test_openvino(blocks):
    import openvino

    shell("voxport export whisper-base --to openvino --no-verify -o whisper-fp32-ir")
    export, on_cpu, on_gpu, compress = blocks[0].splitlines()
    assert heard(run_lines(f"{export}\n{on_cpu}\n{compress}")[1]) == SENTENCE
    assert {graph["precision"] for graph in read_json("smaller/voxport.json")["graphs"]} == {"int4"}
    assert_runs_or_lacks_a_gpu(on_gpu)

    tensors, core = oracle_of("whisper-taught"), openvino.Core()
    names = {name: core.compile_model(f"whisper-ir/{name}.xml", "CPU") for name in ("encoder", "decoder")}
    mel = tensors["audio_features"]
    mel = np.pad(mel, [(0, 0), (0, 0), (0, 3000 - mel.shape[2])], mode="edge")
    names |= dict(np=np, mel=mel, prompt=tensors["plain_prompt"][None])
    exec(blocks[1], names)
    assert names["logits"][0, -1].argmax() == tensors["plain_tokens"][0]


def assert_runs_or_lacks_a_gpu(line):
    result = subprocess.run(["bash", "-c", line], capture_output=True, text=True)
    assert heard(result.stdout) == SENTENCE or re.search("(?m)^voxport: .*(GPU|CUDA)", result.stderr)
    assert "--help" not in result.stderr, "a flag was not understood"


@example("cuda-1")
def test_cuda(blocks):
    """The lines before the last install ONNX Runtime for GPUs."""
    assert_runs_or_lacks_a_gpu(blocks[0].splitlines()[-1])


@example("install-2", "install-3")
def test_installing_has_its_extras_and_options(blocks):
    """Both would build the whole project."""
    extras = tomllib.loads((paths.ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert set(re.search(r"\[(.*)\]", blocks[0])[1].split(",")) <= set(extras)
    cache = (paths.PROGRAM.parents[1] / "CMakeCache.txt").read_text()
    assert set(re.findall(r"-D(\w+)=", blocks[1])) <= set(re.findall(r"(?m)^(\w+):(?!UNINITIALIZED)", cache))


@example("whisper-1")
def test_whisper(blocks):
    # The fixture was taught neither prompts nor translating. A path that exists comes before a short name.
    Path("trained-whisper").rename("whisper-small")
    assert "the sky is blue" in run_lines(blocks[0])[0]
    assert {"base-encoder.int8.onnx", "base-decoder.int8.onnx", "base-tokens.txt"} <= names_in("out")
    assert heard_by("out") == SENTENCE


@example("wav2vec2-1")
def test_wav2vec2(blocks):
    transcribe, export = blocks[0].splitlines()
    assert_like_oracle(transcribe, "wav2vec2-group")
    shell(export)
    assert {"model.onnx", "vocab.txt", "config.json"} <= names_in("out")


@example("sensevoice-1")
def test_sensevoice(blocks):
    transcribe, export = blocks[0].splitlines()
    assert_like_oracle(transcribe, "sensevoice", lambda output: json.loads(output)["text"])
    shell(export)
    assert precisions_in("out") == {"fp32", "int8"}


@example("gigaam-1")
def test_gigaam(blocks):
    transcribe, export = blocks[0].splitlines()
    assert_like_oracle(transcribe, "gigaam-v3-e2e-rnnt")
    shell(export)
    assert {"model.onnx", "model.int8.onnx", "tokens.txt"} <= names_in("out")


@example("parakeet-1")
def test_parakeet(blocks):
    transcribe, export = blocks[0].splitlines()
    assert_like_oracle(transcribe, "parakeet-tdt", subtitle_text)
    shell(export)
    assert {"encoder.int8.onnx", "decoder.int8.onnx", "joiner.int8.onnx", "tokens.txt"} <= names_in("out")


@example("speecht5-1")
def test_speecht5(blocks):
    Path("runs/my-voice").symlink_to(checkpoint("speecht5"))
    named, own, *rest = blocks[0].splitlines()
    shell(named)
    first = Path("hello.wav").read_bytes()
    Path("hello.wav").unlink()
    shell(own)
    # The files under runs/ and me.npy are those that the mock hub serves.
    assert sound_of("hello.wav") == ("WAV", 16000) and Path("hello.wav").read_bytes() == first
    run_lines("\n".join(rest))
    frames = np.load("frames.npy")
    assert frames.ndim == 2 and len(frames) > 1 and np.isfinite(frames).all()


@example("qwen3-tts-1", "qwen3-tts-2")
def test_qwen3(blocks):
    Path("runs/my-voice").mkdir()
    for name in ("model.safetensors", "config.json"):
        shutil.copy(checkpoint("qwen3-base") / name, "runs/my-voice")
    run_lines(blocks[0])
    assert {"talker.onnx", "talker.int8.onnx"} <= names_in("qwen3-onnx") and "talker_step.xml" in names_in(
        "my-voice-ir"
    )
    assert {name[:4] for name in names_in("codec-onnx") if name.endswith(".onnx")} == {"tok_"}
    assert sound_of("hello.wav") == ("WAV", 24000)

    whole, latent, wave = (
        onnxruntime.InferenceSession(f"codec-onnx/tok_decoder{part}.onnx") for part in ("", "_latent", "_wave")
    )
    codes, played = np.random.default_rng(0).integers(8, size=(1, 6, whole.get_inputs()[0].shape[2])), []
    exec(blocks[1], dict(np=np, latent=latent, wave=wave, chunks=np.split(codes, [1, 4], axis=1), play=played.append))
    (expected,) = whole.run(None, {"audio_codes": codes})
    np.testing.assert_allclose(np.concatenate(played, axis=2), expected, atol=1e-4 * np.abs(expected).max())


@example("python-1")
def test_python(blocks):
    first, srt = run_python(blocks[0]).split("\n", 1)
    assert re.fullmatch(rf"{SENTENCE} \d\.\d+", heard(first)) and subtitle_text(srt) == SENTENCE
    assert sound_of("hello.mp3") == ("MP3", 22050) and precisions_in("out") == {"fp32", "int8"}


@example("serve-1", "serve-2", "serve-3")
def test_serve(blocks, monkeypatch, capsys):
    assert re.search(r"--port\b.*8000", shell("voxport serve --help"))
    usual, chosen = blocks[0].splitlines()
    with served(chosen) as server:
        assert model_ids(server) == ["whisper-base", "my-fine-tune", "piper/en_GB-cori-high"]
    with served(usual) as server:
        detour = f'curl() {{ command curl --connect-to localhost:8000:127.0.0.1:{server.port} "$@"; }}; '
        subtitles, _ = (shell(detour + line) for line in blocks[1].splitlines())
        assert subtitle_text(subtitles) == SENTENCE and sound_of("hello.mp3") == ("MP3", 24000)
        Path("hello.mp3").unlink()

        look_up, ports = socket.getaddrinfo, {("localhost", 8000): server.port}
        monkeypatch.setattr(socket, "getaddrinfo", lambda host, port, *r: look_up("127.0.0.1", ports[host, port], *r))
        exec(blocks[2], {})
        assert heard(capsys.readouterr().out) == SENTENCE and sound_of("hello.mp3") == ("MP3", 24000)


@example("serve-4")
def test_the_systemd_service(blocks):
    """Its command, but on loopback: a test must not open a port to the network."""
    line = re.search("ExecStart=(.*)", blocks[0])[1].replace("%H", "speech.example").replace("0.0.0.0", "127.0.0.1")
    with served(line) as server:
        assert model_ids(server) == ["whisper-small", "piper/en_US-ljspeech-medium"]
        assert server.http.get("/health", headers={"Host": "speech.example"}).json()["status"] == "ok"


@contextlib.contextmanager
def ray_cluster(patch):
    """One on loopback, which RAY_ADDRESS makes the only one that the examples can find."""
    from clusters import cluster_with

    # Not under pytest's folder, where the paths of Ray's sockets would be too long.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        patch.setenv("RAY_TMPDIR", scratch)
        patch.setenv("RAY_worker_niceness", "0")
        with cluster_with(num_cpus=2) as cluster:
            patch.setenv("RAY_ADDRESS", cluster.address)
            yield


@example("ray-1", "ray-2")
def test_ray(blocks, monkeypatch):
    import pyarrow.parquet

    with ray_cluster(monkeypatch):
        run_lines(blocks[0])
        assert SENTENCE in map(heard, run_python(blocks[1]).splitlines())
    row = read_json("rows/transcripts-000001.jsonl")
    assert (row["file"], heard(row["text"]), row["error"]) == (os.path.realpath("samples/hello.flac"), SENTENCE, None)
    assert list(map(heard, pyarrow.parquet.read_table("rows.parquet")["text"].to_pylist())) == [SENTENCE]
