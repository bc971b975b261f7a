"""Labels speakers with sherpa-onnx, and prints JSON: each recording's RTTM, and the seconds taken after loading."""

import argparse
import json
import time
from pathlib import Path

import sherpa_onnx
import soundfile


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("segmentation")
    parser.add_argument("embedding")
    parser.add_argument("recordings", type=Path, nargs="+")
    parser.add_argument("--threads", type=int, required=True)
    args = parser.parse_args()
    network = sherpa_onnx.OfflineSpeakerSegmentationPyannoteModelConfig(args.segmentation)
    diarizer = sherpa_onnx.OfflineSpeakerDiarization(
        sherpa_onnx.OfflineSpeakerDiarizationConfig(
            segmentation=sherpa_onnx.OfflineSpeakerSegmentationModelConfig(network, num_threads=args.threads),
            embedding=sherpa_onnx.SpeakerEmbeddingExtractorConfig(args.embedding, num_threads=args.threads),
            clustering=sherpa_onnx.FastClusteringConfig(threshold=0.5),
        )
    )
    started = time.perf_counter()
    results = []
    for path in args.recordings:
        turns = diarizer.process(soundfile.read(path, dtype="float32")[0]).sort_by_start_time()
        line = f"SPEAKER {path.stem} 1 {{:.3f}} {{:.3f}} <NA> <NA> {{}} <NA> <NA>\n"
        results.append("".join(line.format(turn.start, turn.duration, turn.speaker) for turn in turns))
    print(json.dumps({"compute_seconds": time.perf_counter() - started, "rttm": results}))


if __name__ == "__main__":
    main()
