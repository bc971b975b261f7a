"""Transcribes 16-bit WAV files of English with OpenVINO GenAI, with its defaults. Prints JSON."""

import argparse
import json
import time
import wave
from pathlib import Path

import numpy as np
import openvino_genai


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("recordings", nargs="+")
    parser.add_argument("--threads", type=int, required=True)
    args = parser.parse_args()
    pipeline = openvino_genai.WhisperPipeline(
        args.model, "CPU", INFERENCE_NUM_THREADS=args.threads, CACHE_DIR=str(args.model / "compiled")
    )
    results = []
    for recording in args.recordings:
        start = time.perf_counter()
        with wave.open(recording) as file:
            samples = np.frombuffer(file.readframes(file.getnframes()), np.int16) / np.float32(32768)
        text = str(pipeline.generate(samples, language="<|en|>", task="transcribe"))
        results.append({"text": text, "seconds": time.perf_counter() - start})
    print(json.dumps(results))


if __name__ == "__main__":
    main()
