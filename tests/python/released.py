"""The setting in which a release's examples run: the models, files and programs that they name. See tests/released."""

import contextlib
import difflib
import io
import json
import os
import re
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import soundfile

import paths
from files import checkpoint, files_of, oracle_of
from mock_hub import MockHub
from piper_voices import runs_in, write_voice
from recordings import RATE, ffmpeg, save

RELEASE = paths.ROOT / "tests" / "released" / "0.1.0"
BLOCKS = dict(re.findall(r"(?ms)^## (\S+)\n\n *```\w*\n(.*?)^ *```$", (RELEASE / "manual.md").read_text()))
SENTENCE = paths.SAMPLE.with_suffix(".txt").read_text().strip()
SAMPLES = soundfile.read(paths.SAMPLE, dtype="int16")[0]
# The fixture that is served under each of the hub's ids.
CHECKPOINTS = {
    "openai/whisper-tiny": "whisper-taught",
    "openai/whisper-base": "whisper-taught",
    "openai/whisper-small": "whisper-taught",
    "facebook/wav2vec2-base-960h": "wav2vec2-group",
    "FunAudioLLM/SenseVoiceSmall": "sensevoice",
    "ai-sage/GigaAM-v3@ctc": "gigaam-v3-ctc",
    "ai-sage/GigaAM-v3@e2e_rnnt": "gigaam-v3-e2e-rnnt",
    "nvidia/parakeet-tdt-0.6b-v3": "parakeet-tdt",
    "third-intelligence/Haas-ja-v1.0": "haas",
    "microsoft/speecht5_tts": "speecht5",
    "Qwen/Qwen3-TTS-12Hz-0.6B-Base": "qwen3-base",
    "Qwen/Qwen3-TTS-12Hz-1.7B-Base": "qwen3-base",
    "Qwen/Qwen3-TTS-12Hz-0.6B-CustomVoice": "qwen3-custom",
    "Qwen/Qwen3-TTS-12Hz-1.7B-CustomVoice": "qwen3-custom",
    "Qwen/Qwen3-TTS-12Hz-1.7B-VoiceDesign": "qwen3-design",
    "maker/gated@v2": "wav2vec2-layer",
}
PIPER_VOICES = {"en_US-ljspeech-medium": 22050, "en_GB-cori-high": 24000}
STAND_INS = {
    "arecord": "cat talk.wav",
    "fortune": "echo You will travel.",
    "aplay": "cat",
    "python": f'exec "{sys.executable}" "$@"',
    "voxport": f'exec "{paths.PROGRAM}" "$@"',
}


def publish_models(hub, scratch):
    for name, fixture in CHECKPOINTS.items():
        repository, _, branch = name.partition("@")
        hub.publish(repository, files_of(checkpoint(fixture)), branch or "main")
    hub.gates["maker/gated"] = "secret"
    hub.publish("microsoft/speecht5_hifigan", files_of(paths.fixture("speecht5") / "vocoder"))
    hub.publish("Qwen/Qwen3-TTS-Tokenizer-12Hz", files_of(checkpoint("qwen3-base") / "speech_tokenizer"))
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        for speaker in ("slt", "bdl"):
            member = f"spkrec-xvect/cmu_us_{speaker}_arctic-wav-arctic_a0508.npy"
            members.write(paths.fixture("speecht5") / "speaker.npy", member)
    hub.publish("datasets/Matthijs/cmu-arctic-xvectors", {"spkrec-xvect.zip": archive.getvalue()})
    for voice, rate in PIPER_VOICES.items():
        folder = scratch / "en" / voice.replace("-", "/")
        folder.mkdir(parents=True)
        speakers = dict(num_speakers=2, speaker_id_map={"Ada": 0, "Bo": 1})
        write_voice(folder / f"{voice}.onnx", phoneme_type="text", audio={"sample_rate": rate}, **speakers)
    hub.publish("rhasspy/piper-voices", files_of(scratch))


def write_inputs(folder):
    for name in ("samples", "calls", "book", "runs/my-whisper", "runs/checkpoint-4000", "runs/cantonese"):
        (folder / name).mkdir(parents=True)
    shutil.copy(paths.SAMPLE, folder / "samples")
    for name in ("talk.wav", "call.wav", "me.wav"):
        save(folder / name, SAMPLES)
    save(folder / "padded.wav", np.pad(SAMPLES, 10 * RATE))
    save(folder / "calls/a.wav", np.stack([SAMPLES, 0 * SAMPLES], axis=1))
    # Lossless where the format allows it, since the text of random weights changes with any noise.
    lossless = ["-c:a", "alac"]
    ffmpeg("-i", paths.SAMPLE, *lossless, folder / "talk.mp4", *lossless, folder / "talk.m4a", folder / "talk.mp3")
    row = json.dumps({"audio_filepath": "talk.wav", "text": SENTENCE}) + "\n"
    texts = {"calls.jsonl": row, "test.jsonl": row, "names.txt": "sky\n", "lexicon.txt": BLOCKS["speak-2"]}
    texts |= {"chapter.txt": "One. Two.", "story.txt": "Once.", "book/1.txt": "First.", "book/2.txt": "Second."}
    for name, text in texts.items():
        (folder / name).write_text(text)
    # Training leaves only weights and a config.
    for run in ("my-whisper", "checkpoint-4000"):
        for name in ("model.safetensors", "config.json"):
            shutil.copy(checkpoint("whisper-taught") / name, folder / "runs" / run)
    for name in ("model.pt", "config.yaml"):
        shutil.copy(checkpoint("sensevoice") / name, folder / "runs/cantonese")
    (folder / "my-fine-tune").symlink_to(checkpoint("whisper-en-taught"))
    (folder / "runs/my-hifigan").symlink_to(paths.fixture("speecht5") / "vocoder")
    shutil.copy(paths.fixture("speecht5") / "speaker.npy", folder / "me.npy")


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """The folder of inputs. Meanwhile this process's variables let voxport know only the mock hub."""
    folder = tmp_path_factory.mktemp("released")
    trained = shell(f'"{paths.PROGRAM}" models pull whisper-tiny').strip()
    hub = MockHub()
    with pytest.MonkeyPatch.context() as patch, contextlib.ExitStack() as stack:
        stack.callback(hub.stop)
        publish_models(hub, folder / "voices")
        write_inputs(folder / "inputs")
        (folder / "inputs" / "trained-whisper").symlink_to(trained)
        (folder / "bin").mkdir()
        for name, script in STAND_INS.items():
            (folder / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
            (folder / "bin" / name).chmod(0o755)
        hub.set_variables(patch, folder / "huggingface")
        for name in [name for name in os.environ if name.startswith("RAY_") or name == "VOXPORT_API_KEY"]:
            patch.delenv(name)
        patch.setenv("VOXPORT_CACHE", str(folder / "cache"))
        patch.setenv("PYTHONPATH", str(paths.PYTHON_PACKAGE))
        patch.setenv("PATH", str(folder / "bin"), prepend=os.pathsep)
        yield folder / "inputs"


@pytest.fixture(autouse=True)
def working_folder(inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "work", symlinks=True))


def shell(line, status=0, text=True):
    """Returns what a line of bash writes to stdout."""
    command = ["bash", "-o", "pipefail", "-c", line]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=600)
    assert result.returncode == status, f"{line}\n{result.stderr.decode()}"
    return result.stdout.decode() if text else result.stdout


def subtitle_text(srt):
    cues = re.findall(r"(?ms)^\d+\n\d\d:\d\d:\d\d,\d{3} --> \d\d:\d\d:\d\d,\d{3}\n(.*?)\n\n", srt.rstrip() + "\n\n")
    return heard(" ".join(cues))


def heard(text):
    """The taught Whisper's word times mean nothing, so a part may be decoded again, and give its only other phrase."""
    return " ".join(text.replace("long enough", "").split())


def assert_like_oracle(line, fixture, text_of=str.strip, precision="fp32"):
    """Runs a line that transcribes with random weights. Their text is the makers' only if they get the whole sample."""
    assert text_of(shell(line))
    text = text_of(shell(f"{line.split('#')[0]} --no-vad --precision {precision}"))
    expected = re.sub(r"<\|\w+\|>", "", oracle_of(fixture)["audio_text"].tobytes().decode())
    # An option such as --itn, or quantizing, moves the close calls.
    assert difflib.SequenceMatcher(None, text, expected, autojunk=False).ratio() > 0.6, (text, expected)


def piper_runs(file):
    """What the Piper voice was given for each sentence of a lossless recording."""
    return runs_in(soundfile.read(file, dtype="int16")[0].tobytes())


def said_in(file):
    return [run.phonemes for run in piper_runs(file)]


def sound_of(file):
    """The format and the rate of a recording, which must not be silent."""
    assert np.abs(soundfile.read(file)[0]).max() > 1e-3
    return soundfile.info(file).format, soundfile.info(file).samplerate
