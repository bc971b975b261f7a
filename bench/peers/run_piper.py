"""Speaks a text file with piper-tts, as raw PCM on stdout, a sentence at a time."""

import argparse
import json
import sys
from pathlib import Path

import onnxruntime
from piper import PiperConfig, PiperVoice


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("voice")
    parser.add_argument("text", type=Path)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--warm", action="store_true", help="count a first reading as part of loading")
    args = parser.parse_args()
    # PiperVoice.load has no setting for threads.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = args.threads
    voice = PiperVoice(
        session=onnxruntime.InferenceSession(args.voice, options, providers=["CPUExecutionProvider"]),
        config=PiperConfig.from_dict(json.loads(Path(f"{args.voice}.json").read_text(encoding="utf-8"))),
    )
    text = args.text.read_text(encoding="utf-8")
    if args.warm:
        list(voice.synthesize(text))
    print("loaded", file=sys.stderr, flush=True)
    for chunk in voice.synthesize(text):
        sys.stdout.buffer.write(chunk.audio_int16_bytes)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
