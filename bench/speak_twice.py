"""Times voxport's first and second call in one process, as the peer's second is timed. Prints JSON."""

import argparse
import json
import sys
import time


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "package", "checkpoint", "vocoder", "voice", "text":
        parser.add_argument(name)
    parser.add_argument("--ratio", type=float, required=True)
    parser.add_argument("--threads", type=int, required=True)
    args = parser.parse_args()
    sys.path.insert(0, args.package)
    import voxport

    seconds = []
    with voxport.TextToSpeech(args.checkpoint, vocoder=args.vocoder, threads=args.threads) as model:
        for _ in range(2):
            start = time.perf_counter()
            audio = model.speak_to_bytes(
                args.text, format="pcm", voice_file=args.voice, min_length_ratio=args.ratio, max_length_ratio=args.ratio
            )
            seconds.append(time.perf_counter() - start)
        audio_seconds = len(audio) / 2 / model.sample_rate
    print(json.dumps({"first_seconds": seconds[0], "compute_seconds": seconds[1], "audio_seconds": audio_seconds}))


if __name__ == "__main__":
    main()
