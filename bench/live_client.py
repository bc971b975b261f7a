"""Runs live sessions through the Python package, and prints JSON: each one's events, and when they came.

With `--paced`, all the recordings play at once, at their own pace, and times are the clock's. Without, they go one
after the other, each block waits for the model, and times are those of the audio.
"""

import argparse
import json
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any

import soundfile

import voxport

PATIENCE_SECONDS = 600


def resident_megabytes() -> float:
    return int(Path("/proc/self/status").read_text().partition("VmRSS:")[2].split()[0]) / 1000


def listen(model: voxport.SpeechToText, path: str, args: argparse.Namespace) -> dict[str, Any]:
    samples, rate = soundfile.read(path, dtype="float32")
    size = round(args.block * rate)
    events: list[dict[str, Any]] = []
    memory = []
    began = time.monotonic()
    pushed = 0.0

    def keep(new: tuple[voxport.LiveEvent, ...]) -> bool:
        at = time.monotonic() - began if args.paced else pushed
        events.extend({"at": at, **asdict(event)} for event in new if args.repeats == 1)
        return bool(new)

    with model.live(rate) as session:
        for _ in range(args.repeats):
            for start in range(0, len(samples), size):
                pushed += len(block := samples[start : start + size]) / rate
                while args.paced and (left := pushed - (time.monotonic() - began)) > 0:
                    if not keep(session.wait(left)):
                        time.sleep(min(left, 0.005))
                keep(session.push(block))
                while not args.paced and keep(session.wait(PATIENCE_SECONDS)):
                    pass
            memory.append(resident_megabytes() if args.repeats > 1 else 0)
        keep(session.finish())
    return {"events": events, "resident_megabytes": memory}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("recordings", nargs="+")
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--paced", action="store_true")
    parser.add_argument("--block", type=float, default=0.04, help="the seconds that are pushed at once")
    parser.add_argument("--repeats", type=int, default=1, help="above 1, the memory after each is kept, and no event")
    args = parser.parse_args()
    with voxport.SpeechToText(args.model, threads=args.threads) as model:
        model.transcribe(voxport.Recording(args.recordings[0], duration=5))
        with ThreadPoolExecutor(len(args.recordings) if args.paced else 1) as pool:
            print(json.dumps(list(pool.map(lambda path: listen(model, path, args), args.recordings))))


if __name__ == "__main__":
    main()
