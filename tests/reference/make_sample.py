"""Writes hello.flac and hello.txt, the project's speech sample, with the Piper voice en_US-ljspeech-medium."""

import argparse
from pathlib import Path

import numpy as np
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

TEXT = "Hello, this is a short test and the sky is blue."
# Piper takes phonemes between brackets. From its own for the first word, wav2vec2 writes HULLO.
SPOKEN = TEXT.replace("Hello,", "[[ hˈɛlˈoʊ, ]]")
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
RATE = 16000
PAUSE_SECONDS = 0.245  # leaves no front end with a frame count that its subsampling divides
PEAK = 0.7


def speak(text: str) -> np.ndarray:
    """Returns 16 kHz samples. Both noise scales are zero, so that every run gives the same speech."""
    model, config = (hf_hub_download("rhasspy/piper-voices", name) for name in (VOICE, f"{VOICE}.json"))
    voice = PiperVoice.load(model, config)
    pause = np.zeros(int(PAUSE_SECONDS * voice.config.sample_rate), np.float32)
    parts = [pause]
    for sentence in voice.synthesize(text, SynthesisConfig(noise_scale=0, noise_w_scale=0, volume=PEAK)):
        parts += [sentence.audio_float_array, pause]
    return np.asarray(soxr.resample(np.concatenate(parts), voice.config.sample_rate, RATE))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="folder for the two files")
    out = parser.parse_args().out
    out.mkdir(parents=True, exist_ok=True)
    soundfile.write(out / "hello.flac", speak(SPOKEN), RATE, subtype="PCM_16")
    (out / "hello.txt").write_text(TEXT + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
