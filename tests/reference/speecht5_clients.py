"""Runs a SpeechT5 bundle in its real clients, or has optimum-intel export one. Needs requirements/speecht5.txt.

  speecht5_clients.py export ORACLE BUNDLE [--precision int8]
  speecht5_clients.py optimum-intel|genai ORACLE BUNDLE TEXT... [--ratio R] [--fp32] [--out FILE.npz]

ORACLE is a folder from make_speecht5.py. Speaking prints JSON: the seconds of audio and of computing for the last text.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Speak = Callable[..., Any]


def export(oracle: Path, bundle: Path, precision: str) -> None:
    command = [
        str(Path(sys.executable).with_name("optimum-cli")),
        "export",
        "openvino",
        "-m",
        str(oracle / "checkpoint"),
    ]
    command += ["--task", "text-to-audio-with-past", "--weight-format", precision]
    command += ["--model-kwargs", json.dumps({"vocoder": str(oracle / "vocoder")}), str(bundle)]
    subprocess.run(command, check=True, stdout=sys.stderr)


def optimum_intel(bundle: Path, speaker: Any, properties: dict[str, Any]) -> Speak:
    import torch
    from optimum.intel import OVModelForTextToSpeechSeq2Seq
    from transformers import SpeechT5Processor

    torch.set_num_threads(1)  # only the loop runs in PyTorch
    model = OVModelForTextToSpeechSeq2Seq.from_pretrained(bundle, ov_config=properties)
    processor = SpeechT5Processor.from_pretrained(bundle)

    def speak(text: str, **lengths: float) -> Any:
        ids = processor(text=text, return_tensors="pt").input_ids
        return model.generate(input_ids=ids, speaker_embeddings=torch.from_numpy(speaker), **lengths).numpy()

    return speak


def genai(bundle: Path, speaker: Any, properties: dict[str, Any]) -> Speak:
    import openvino
    import openvino_genai

    pipeline = openvino_genai.Text2SpeechPipeline(str(bundle), "CPU", **properties)
    return lambda text, **lengths: pipeline.generate(text, openvino.Tensor(speaker), **lengths).speeches[0].data.copy()


def main() -> None:
    clients = {"optimum-intel": optimum_intel, "genai": genai}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["export", *clients])
    parser.add_argument("oracle", type=Path)
    parser.add_argument("bundle", type=Path)
    parser.add_argument("texts", nargs="*")
    parser.add_argument("--precision", default="fp32")
    parser.add_argument("--ratio", type=float, help="forces this many frames for each token")
    parser.add_argument("--fp32", action="store_true", help="else OpenVINO computes in bf16 on a CPU that has it")
    parser.add_argument("--out", type=Path, help="gets the waveforms, in order")
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()
    os.environ["CI"] = "true"  # OpenVINO's Python tools report their use otherwise
    if args.action == "export":
        export(args.oracle, args.bundle, args.precision)
        return

    properties = {"INFERENCE_NUM_THREADS": args.threads} | ({"INFERENCE_PRECISION_HINT": "f32"} if args.fp32 else {})
    speak = clients[args.action](args.bundle, np.load(args.oracle / "speaker.npy")[None], properties)
    lengths = {"minlenratio": args.ratio, "maxlenratio": args.ratio + 1e-4} if args.ratio else {}  # GenAI wants a gap
    waveforms = []
    for text in args.texts:
        start = time.perf_counter()
        waveforms.append(speak(text, **lengths).reshape(-1))
        seconds = time.perf_counter() - start
    print(json.dumps({"compute_seconds": seconds, "audio_seconds": len(waveforms[-1]) / 16000}))
    if args.out:
        np.savez(args.out, *waveforms)


if __name__ == "__main__":
    main()
