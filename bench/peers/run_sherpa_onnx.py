"""Recognises clips with sherpa-onnx, and prints JSON: the texts, and the seconds taken to load and after that."""

import argparse
import json
import time
from pathlib import Path
from typing import Any

import soundfile
from sherpa_onnx import OfflineRecognizer


def load(kind: str, model: Path, threads: int) -> Any:
    shared = dict(tokens=str(model.with_name("tokens.txt")), num_threads=threads)
    if kind == "sensevoice":
        return OfflineRecognizer.from_sense_voice(str(model), **shared)
    if kind == "ctc":
        return OfflineRecognizer.from_nemo_ctc(str(model), **shared)
    graphs = {part: str(model.with_name(part + "".join(model.suffixes))) for part in ("encoder", "decoder", "joiner")}
    return OfflineRecognizer.from_transducer(**graphs, model_type="nemo_transducer", **shared)


def recognise(recognizer: Any, clips: list[Path]) -> list[str]:
    streams = [recognizer.create_stream() for _ in clips]
    for stream, clip in zip(streams, clips, strict=True):
        samples, rate = soundfile.read(clip, dtype="float32")
        stream.accept_waveform(rate, samples)
    recognizer.decode_streams(streams)
    return [stream.result.text for stream in streams]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["sensevoice", "ctc", "transducer"])
    parser.add_argument("model", type=Path, help="the ONNX file, or a transducer's encoder; the others lie beside it")
    parser.add_argument("clips", type=Path, nargs="+")
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--batched", action="store_true", help="all clips at once, not one at a time")
    args = parser.parse_args()
    started = time.perf_counter()
    recognizer = load(args.kind, args.model, args.threads)
    batches = [args.clips] if args.batched else [[clip] for clip in args.clips]
    loaded = time.perf_counter()
    texts = [text for batch in batches for text in recognise(recognizer, batch)]
    print(
        json.dumps({"load_seconds": loaded - started, "compute_seconds": time.perf_counter() - loaded, "texts": texts})
    )


if __name__ == "__main__":
    main()
