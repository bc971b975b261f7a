"""Transcribes English with faster-whisper: int8, greedy, and otherwise with its defaults. Prints JSON."""

import argparse
import json
import time

from faster_whisper import BatchedInferencePipeline, WhisperModel


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("recordings", nargs="+")
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--batched", action="store_true")
    args = parser.parse_args()
    model = WhisperModel(args.model, device="cpu", compute_type="int8", cpu_threads=args.threads)
    pipeline = BatchedInferencePipeline(model) if args.batched else model
    results = []
    for recording in args.recordings:
        start = time.perf_counter()
        segments, _ = pipeline.transcribe(recording, language="en", beam_size=1)
        text = "".join(segment.text for segment in segments)
        results.append({"text": text, "seconds": time.perf_counter() - start})
    print(json.dumps(results))


if __name__ == "__main__":
    main()
