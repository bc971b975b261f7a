"""Prints the English text of a recording by faster-whisper: int8, greedy, and otherwise with its defaults."""

import argparse

from faster_whisper import BatchedInferencePipeline, WhisperModel


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("audio")
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--batched", action="store_true")
    args = parser.parse_args()
    model = WhisperModel(args.model, device="cpu", compute_type="int8", cpu_threads=args.threads)
    pipeline = BatchedInferencePipeline(model) if args.batched else model
    segments, _ = pipeline.transcribe(args.audio, language="en", beam_size=1)
    print("".join(segment.text for segment in segments))


if __name__ == "__main__":
    main()
