"""The command line: usage, outputs, fine-tunes, and what bad input, a full disk and signals leave behind."""

import json
import os
import pty
import re
import resource
import shutil
import signal
import subprocess

import pytest
import soundfile

import paths
from paths import SAMPLE

MODEL = paths.TINY_MODEL
SENSEVOICE = paths.fixture("sensevoice") / "checkpoint"
WHISPER = paths.fixture("whisper") / "checkpoint"
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 129344\n"


@pytest.fixture(autouse=True)
def no_network(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path_factory.getbasetemp() / "empty hub"))


@pytest.fixture
def transcribe(voxport):
    return lambda *arguments, model=MODEL, **options: voxport("transcribe", *arguments, "-m", model, **options)


@pytest.fixture
def old_output(tmp_path):
    """A folder that must be as it was when the test ends, with nothing left beside it."""
    parent = tmp_path / "outputs"
    folder = parent / "old"
    folder.mkdir(parents=True)
    (folder / "model.onnx").write_text("earlier")
    yield folder
    assert sorted(parent.rglob("*")) == [folder, folder / "model.onnx"]
    assert (folder / "model.onnx").read_text() == "earlier"


def test_version_and_help(voxport):
    assert re.fullmatch(r"voxport \d+\.\d+\.\d+\n", voxport("--version").stdout)
    for command in ("transcribe", "speak", "serve", "export", "verify", "eval", "inspect", "models"):
        assert command in voxport("--help").stdout
        assert f"voxport {command}" in voxport(command, "--help").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "transcribe"),
        (["transcrbe", "a.wav"], "transcrbe; did you mean transcribe?"),
        (["models", "pul", "a"], "did you mean pull?"),
        (["transcribe", "a.wav", "--modle", "m"], "--modle; did you mean --model?"),
        (["transcribe", "a.wav", "--beam_size=2"], "--beam_size; did you mean --beam-size?"),
        (["transcribe", "a.wav", "--lang", "de"], "did you mean --language?"),
        (["export", "m", "--too", "onnx"], "did you mean --to?"),
        (["transcribe", "a.wav", "--banana"], "did not expect --banana; see voxport transcribe --help"),
        (["models"], "pull"),
        (["transcribe"], "FILE"),
        (["transcribe", SAMPLE, "--fast"], "--fast"),
        (["transcribe", SAMPLE, "-f", "doc"], "srt"),
        (["transcribe", SAMPLE, "-l", "Klingon"], "Klingon"),
        (["transcribe", SAMPLE, "--threads", "-1"], "--threads"),
        (["transcribe", SAMPLE, "--precision", "int3"], "int8"),
        (["transcribe", SAMPLE, SAMPLE, "-f", "srt"], "-o"),
        (["transcribe", SAMPLE, SAMPLE, "-o", "all.jsonl"], "give a folder"),
        (["speak", "--file", "a.txt", "--file", "b.txt", "-o", "book.mp3"], "give a folder"),
        (["transcribe", "-", "-"], "only once"),
        (["transcribe", SAMPLE, "-m", MODEL, "--translate"], "translate"),
        (["transcribe", SAMPLE, "-m", MODEL, "--revision", "v1"], "--revision"),
        (["transcribe", SAMPLE, "-m", SENSEVOICE, "-l", "German"], "yue"),
        (["export", MODEL, "--to", "onnx"], "--output"),
        (["export", MODEL, "--to", "onnx", "-o", "unused", "--layout", "nested"], "nested"),
    ],
)
def test_usage_errors(voxport, arguments, cause, tmp_path):
    result = voxport(*arguments, status=2, cwd=tmp_path)
    assert cause in result.stderr
    assert result.stdout == ""
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["./absent", "runs/a/b", "tuned/model.pt", "whisper-smal", "runs/absent"])
def test_a_mistyped_model(transcribe, name, tmp_path):
    (tmp_path / "runs").mkdir()
    error = transcribe(SAMPLE, model=name, status=1, cwd=tmp_path).stderr
    assert f"no file or folder {name}" in error
    assert ("whisper-small" in error) == (name == "whisper-smal")


def test_a_path_comes_before_a_short_name(transcribe, words, tmp_path):
    shutil.copytree(MODEL, tmp_path / "sensevoice")
    assert transcribe(SAMPLE, model="sensevoice", cwd=tmp_path).stdout == words


def test_formats(transcribe, words):
    whole = json.loads(transcribe(SAMPLE, "-f", "json").stdout)
    assert (whole["file"], whole["text"]) == (str(SAMPLE), words.strip())
    assert whole["duration"] == pytest.approx(soundfile.info(SAMPLE).duration, abs=0.01)
    assert all(0 <= segment["start"] < segment["end"] <= whole["duration"] for segment in whole["segments"])
    assert [json.loads(line) for line in transcribe(SAMPLE, SAMPLE, "-f", "JSONL").stdout.splitlines()] == [whole] * 2
    assert re.match(r"1\n00:00:\d\d,\d{3} --> ", transcribe(SAMPLE, "-f", "srt").stdout)
    assert transcribe(SAMPLE, "-f", "vtt").stdout.startswith("WEBVTT\n")
    assert transcribe(SAMPLE, "-f", "tsv").stdout.startswith("start\tend\t")


def test_options_reach_the_model(transcribe, monkeypatch):
    def heard(model, *flags):
        return json.loads(transcribe(SAMPLE, "-f", "json", "--threads", "1", *flags, model=model).stdout)

    # A trained Whisper, from the hub: what one with random weights says is dropped as a failed reading.
    monkeypatch.undo()
    plain = heard("whisper-tiny", "-l", "GERMAN")
    assert plain["language"] == "de" and plain["text"]
    assert heard("whisper-tiny", "-l", "de", "--prompt", "Hello, this is a short test.")["text"] not in (
        "",
        plain["text"],
    )
    assert heard("whisper-tiny", "-l", "de", "--translate")["text"] not in ("", plain["text"])
    assert heard(SENSEVOICE) == heard(SENSEVOICE, "-l", "auto", "--engine", "onnxruntime", "--device", "cpu")
    assert heard(SENSEVOICE) != heard(SENSEVOICE, "--itn")


def test_standard_input(transcribe, words):
    assert transcribe("-", input=SAMPLE.read_bytes(), encoding=None).stdout.decode() == words
    assert "standard input" in transcribe("-", input="", status=1).stderr


def test_one_output_file_takes_its_format_from_its_name(transcribe, words, tmp_path):
    assert transcribe(SAMPLE, "-o", tmp_path / "new" / "talk.vtt").stdout == ""
    assert (tmp_path / "new" / "talk.vtt").read_text().startswith("WEBVTT")
    transcribe(SAMPLE, "-o", tmp_path / "talk.vtt", "-f", "txt")
    assert (tmp_path / "talk.vtt").read_text() == words
    transcribe(SAMPLE, "-o", tmp_path / "new")
    assert (tmp_path / "new" / "hello.txt").read_text() == words


def test_no_two_inputs_share_an_output(transcribe, words, tmp_path):
    for name in ["in/a.flac", "in/A.wav", "in/день 2/a.flac", "in/b.flac", "in/._b.flac", "in/b.doc", "more/b.flac"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(SAMPLE, tmp_path / name)
    transcribe("in", "more/b.flac", "-o", "out", cwd=tmp_path)
    outputs = {str(path.relative_to(tmp_path / "out")): path.read_text() for path in tmp_path.rglob("*.txt")}
    assert outputs == dict.fromkeys(["a.flac.txt", "A.wav.txt", "день 2/a.txt", "b.flac.txt", "b.flac.2.txt"], words)


def test_no_two_outputs_have_names_that_macos_takes_for_one(transcribe, tmp_path):
    names = ["День.flac", "день.wav", "caf\u00e9.flac", "cafe\u0301.wav"]
    for name in names:
        shutil.copy(SAMPLE, tmp_path / name)
    transcribe(*names, "-o", "out", cwd=tmp_path)
    assert {path.name for path in (tmp_path / "out").glob("*.txt")} == {f"{name}.txt" for name in names}


def test_names_that_look_like_something_else(transcribe, words, tmp_path):
    names = ["[a,b]", "eval", "x,y.flac"]
    for name in names:
        shutil.copy(SAMPLE, tmp_path / name)
    assert transcribe(*names, cwd=tmp_path).stdout == words * 3


def test_an_input_is_never_overwritten(transcribe, tmp_path):
    recording = shutil.copy(SAMPLE, tmp_path / "talk.flac")
    assert "is a recording" in transcribe(recording, "-o", "talk.flac", cwd=tmp_path, status=2).stderr
    assert recording.read_bytes() == SAMPLE.read_bytes()


def test_one_bad_file_does_not_stop_the_others(transcribe, words, tmp_path):
    (tmp_path / "noise.wav").write_text("not audio at all")
    (tmp_path / "empty").mkdir()
    result = transcribe("absent.wav", "noise.wav", SAMPLE, "empty", SAMPLE, cwd=tmp_path, status=1)
    assert result.stdout == words * 2
    assert all(name in result.stderr for name in ("absent.wav", "noise.wav", "empty"))

    (tmp_path / "out" / "hello.txt").mkdir(parents=True)
    (tmp_path / "out" / "noise.txt").write_text("earlier")
    transcribe(SAMPLE, "noise.wav", shutil.copy(SAMPLE, tmp_path / "good.flac"), "-o", "out", cwd=tmp_path, status=1)
    assert [(tmp_path / "out" / name).read_text() for name in ("noise.txt", "good.txt")] == ["earlier", words]


def test_eval(voxport, words, tmp_path):
    heard = re.findall(r"\w+", words)
    lines = [dict(audio_filepath=str(SAMPLE), text=words + extra, lang="fi") for extra in ("", " yksi kaksi")]
    manifest = tmp_path / "test.jsonl"
    manifest.write_text("\n".join(map(json.dumps, lines)))
    result = json.loads(voxport("eval", manifest, "-m", MODEL, "--json").stdout)
    assert result["wer"] == pytest.approx(2 / (2 * len(heard) + 2))
    assert result["cer"] == pytest.approx(11 / (2 * len(" ".join(heard)) + 11))
    assert result["audio_seconds"] == pytest.approx(2 * soundfile.info(SAMPLE).duration, abs=0.01)
    assert result["compute_seconds"] > 0
    manifest.write_text("\n".join(map(json.dumps, [*lines, dict(audio_filepath="absent.wav", text="a")])))
    partly = voxport("eval", manifest, "-m", MODEL, status=1)
    assert f"{100 * result['wer']:.2f}%" in partly.stdout
    assert "absent.wav" in partly.stderr


def test_a_manifest_may_name_files_from_the_working_folder(voxport, words, tmp_path):
    (tmp_path / "data").mkdir()
    shutil.copy(SAMPLE, tmp_path / "data")
    (tmp_path / "data" / "test.jsonl").write_text(json.dumps(dict(audio_filepath="data/hello.flac", text=words)))
    assert json.loads(voxport("eval", "data/test.jsonl", "-m", MODEL, "--json", cwd=tmp_path).stdout)["wer"] == 0


def test_inspect(voxport, export):
    assert "sensevoice" in voxport("inspect", SENSEVOICE).stdout
    assert json.loads(voxport("inspect", WHISPER, "--json").stdout)["family"] == "whisper"
    assert json.loads(voxport("inspect", export(MODEL), "--json").stdout)["family"] == "wav2vec2"


def test_export_records_each_difference(voxport, tmp_path):
    report = voxport("export", MODEL, "--to", "onnx", "--precision", "fp32,int8", "-o", tmp_path, "--json").stdout
    exact, rounded = (graph["differences"][0]["max_difference"] for graph in json.loads(report)["graphs"])
    assert exact < 1e-4 < rounded


def test_a_fine_tune_takes_what_it_lacks_from_its_base(voxport, transcribe, export, tmp_path):
    tuned = tmp_path / "tuned"
    tuned.mkdir()
    shutil.copy(SENSEVOICE / "config.yaml", tuned)
    shutil.copy(SENSEVOICE / "model.pt", tuned / "model.pt.avg10")
    (tuned / "model.pt.ep3").write_bytes(b"an earlier save")
    assert "--base" in transcribe(SAMPLE, model=tuned, status=1).stderr
    result = transcribe(SAMPLE, "--base", SENSEVOICE, model=tuned)
    assert "model.pt.avg10" in result.stderr
    assert result.stdout == transcribe(SAMPLE, model=SENSEVOICE).stdout
    voxport("export", tuned, "--base", SENSEVOICE, "--to", "onnx", "-o", tmp_path / "out")
    assert (tmp_path / "out" / "tokens.txt").read_bytes() == (export(SENSEVOICE) / "tokens.txt").read_bytes()


def with_settings(**changes):
    return lambda content: json.dumps(json.loads(content) | changes).encode()


DAMAGE = {
    "truncated safetensors": (MODEL, "model.safetensors", lambda content: content[:-999], "truncated"),
    "truncated zip": (SENSEVOICE, "model.pt", lambda content: content[:-9999], "truncated"),
    "corrupt": (MODEL, "model.safetensors", lambda content: content[:40] + bytes(40) + content[80:], "safetensors"),
    "huge header": (MODEL, "model.safetensors", lambda content: bytes(5) + b"\1\0\0" + content[8:], "corrupt"),
    "LFS pointer": (MODEL, "model.safetensors", lambda content: LFS_POINTER, "LFS"),
    "other width": (MODEL, "config.json", with_settings(intermediate_size=999), "999"),
    "more layers": (MODEL, "config.json", with_settings(num_hidden_layers=9), "layers."),
    "fewer layers": (MODEL, "config.json", with_settings(num_hidden_layers=1), "layers.1"),
    "unknown": (MODEL, "config.json", with_settings(model_type="bert", architectures=["BertModel"]), "bert"),
    "endless nesting": (MODEL, "config.json", lambda content: b"[" * 1_000_000, "config.json"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_bad_checkpoint_is_named_and_changes_nothing(voxport, transcribe, damage, old_output, tmp_path):
    source, name, spoil, cause = DAMAGE[damage]
    model = shutil.copytree(source, tmp_path / "model")
    (model / name).write_bytes(spoil((model / name).read_bytes()))
    for result in (
        voxport("export", "model", "--to", "onnx", "-o", old_output, status=1, cwd=tmp_path),
        transcribe(SAMPLE, "-f", "txt", "-o", old_output / "model.onnx", model="model", status=1, cwd=tmp_path),
    ):
        assert cause.lower() in result.stderr.lower()
        assert result.stdout == ""


def disk_of(size):
    return dict(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)), status=1)


def test_a_full_disk_changes_nothing(voxport, transcribe, export, words, old_output, tmp_path):
    for result in (
        voxport("export", MODEL, "--to", "onnx", "-o", old_output, **disk_of(20_000)),
        voxport("export", MODEL, "--to", "onnx", "-o", old_output.parent / "new", **disk_of(20_000)),
        transcribe(SAMPLE, "-f", "txt", "-o", old_output / "model.onnx", model=export(MODEL), **disk_of(2)),
        transcribe(SAMPLE, env={"VOXPORT_CACHE": tmp_path / "cache"}, **disk_of(20_000)),
    ):
        assert "File too large" in result.stderr
    assert transcribe(SAMPLE, env={"VOXPORT_CACHE": tmp_path / "cache"}).stdout == words


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_during_export_changes_nothing(number, old_output):
    command = [paths.PROGRAM, "export", WHISPER, "--to", "onnx", "--precision", "fp32,fp16,int8,uint8"]
    with subprocess.Popen([*command, "-o", old_output]) as process:
        # os.walk does not mind folders that go while it looks.
        while sum(len(names) for _, _, names in os.walk(old_output)) < 2:
            assert process.poll() is None
        process.send_signal(number)
    assert process.returncode == 130


def test_ctrl_c_while_waiting_for_input(export, old_output):
    command = [paths.PROGRAM, "transcribe", SAMPLE, "-", "-m", export(MODEL), "-o", old_output]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        # More than a pipe holds, so this returns only once it is being read.
        process.stdin.write(b".snd" + b"".join(n.to_bytes(4) for n in (24, 2**32 - 1, 3, 16000, 1)) + bytes(200_000))
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) == 130
    for name in "hello.txt", ".voxport-finished":
        (old_output / name).unlink(missing_ok=True)


def test_a_reader_that_leaves_ends_the_run_quietly(transcribe, words):
    reader, writer = os.pipe()
    os.close(reader)
    result = transcribe(SAMPLE, capture_output=False, stdout=writer, stderr=subprocess.PIPE, status=141)
    os.close(writer)
    assert result.stderr == ""
    assert "standard output" in transcribe(SAMPLE, preexec_fn=lambda: os.close(1), status=1).stderr


def test_bars_are_drawn_only_on_a_terminal(transcribe, export):
    assert transcribe(SAMPLE, model=export(MODEL)).stderr == ""
    screen, terminal = pty.openpty()
    command = [paths.PROGRAM, "transcribe", SAMPLE, "-m", export(MODEL)]
    env = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, env=env) as process:
        os.close(terminal)
        assert b"\x1b[K" in os.read(screen, 1000)
        assert b"\x1b" not in process.stdout.read()
    os.close(screen)
    assert process.returncode == 0
