"""Labels speakers with pyannote.audio, and prints JSON: each recording's RTTM, and the seconds taken after loading."""

import argparse
import json
import os
import time
from pathlib import Path

import soundfile
import torch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pipeline", type=Path, help="the folder with config.yaml")
    parser.add_argument("recordings", type=Path, nargs="+")
    parser.add_argument("--threads", type=int, required=True)
    args = parser.parse_args()
    os.environ["PYANNOTE_METRICS_ENABLED"] = "0"  # It is read on import.
    from pyannote.audio import Pipeline

    torch.set_num_threads(args.threads)
    pipeline = Pipeline.from_pretrained(args.pipeline)
    pipeline.embedding_batch_size = 1  # On a CPU that is faster than the config's 32, and gives the same turns.
    started = time.perf_counter()
    results = []
    for path in args.recordings:
        samples, rate = soundfile.read(path, dtype="float32")
        audio = {"waveform": torch.from_numpy(samples)[None], "sample_rate": rate, "uri": path.stem}
        results.append(pipeline(audio).speaker_diarization.to_rttm())
    print(json.dumps({"compute_seconds": time.perf_counter() - started, "rttm": results}))


if __name__ == "__main__":
    main()
