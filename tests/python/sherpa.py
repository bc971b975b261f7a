"""Recognises the sample with sherpa-onnx in a process of its own, because it ends the process at a file it dislikes."""

import json
import subprocess
import sys

import soundfile

from paths import SAMPLE


def recognise(loader, **options):
    """`loader` names one of OfflineRecognizer's constructors. Returns the whole result."""
    command = [sys.executable, __file__, loader, json.dumps(options, default=str)]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def main(loader, options):
    from sherpa_onnx import OfflineRecognizer

    recognizer = getattr(OfflineRecognizer, loader)(**json.loads(options))
    stream = recognizer.create_stream()
    samples, rate = soundfile.read(SAMPLE, dtype="float32")
    stream.accept_waveform(rate, samples)
    recognizer.decode_stream(stream)
    names = ["text", "lang", "emotion", "event"]
    if json.loads(options).get("enable_token_timestamps"):
        names += ["tokens", "timestamps"]
    print(json.dumps({name: getattr(stream.result, name) for name in names}))


if __name__ == "__main__":
    main(*sys.argv[1:])
