"""Transcribes recordings of English one at a time with one loaded model, as the peers' scripts do. Prints JSON."""

import argparse
import json
import sys
import time


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("package")
    parser.add_argument("model")
    parser.add_argument("recordings", nargs="+")
    parser.add_argument("--threads", type=int, required=True)
    args = parser.parse_args()
    sys.path.insert(0, args.package)
    import voxport

    results = []
    with voxport.SpeechToText(args.model, threads=args.threads) as model:
        for recording in args.recordings:
            start = time.perf_counter()
            text = model.transcribe(recording, language="en").text
            results.append({"text": text, "seconds": time.perf_counter() - start})
    print(json.dumps(results))


if __name__ == "__main__":
    main()
