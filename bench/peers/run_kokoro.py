"""Speaks a text file with kokoro-onnx, as raw PCM on stdout, in the pieces that it streams."""

import argparse
import asyncio
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
from kokoro_onnx import Kokoro


async def speak(kokoro: Kokoro, text: str) -> None:
    async for samples, _ in kokoro.create_stream(text, "voice"):
        sys.stdout.buffer.write((samples.clip(-1, 1) * 32767).astype("<i2").tobytes())
        sys.stdout.buffer.flush()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph")
    parser.add_argument("text", type=Path)
    parser.add_argument("--voice", required=True)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--warm", action="store_true", help="count a first reading as part of loading")
    args = parser.parse_args()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = args.threads
    options.log_severity_level = 3
    with tempfile.NamedTemporaryFile(suffix=".npz") as voices:
        np.savez(voices.name, voice=np.fromfile(args.voice, "<f4").reshape(-1, 1, 256))
        kokoro = Kokoro.from_session(onnxruntime.InferenceSession(args.graph, options), voices.name)
        text = args.text.read_text(encoding="utf-8")
        kokoro.tokenizer.phonemize("Loads espeak-ng.")
        if args.warm:
            kokoro.create(text, "voice")
        print("loaded", file=sys.stderr, flush=True)
        asyncio.run(speak(kokoro, text))


if __name__ == "__main__":
    main()
