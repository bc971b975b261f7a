"""Recognises clips with a folder in optimum's layout, in one of its real clients. Prints JSON: a result for each clip.

  optimum_clients.py optimum|optimum-intel|genai|transformers FOLDER CLIPS.npz [--words] [--beams N] [--batch N]
  optimum_clients.py attention CHECKPOINT CLIPS.npz

optimum needs requirements/optimum.txt, and optimum-intel requirements/speecht5.txt. genai needs no PyTorch.
transformers runs a checkpoint, for comparison. A result has a text and, if asked for, words as [text, start, end].
attention gives the tokens of Whisper's transcript, and saves its features and cross-attention beside the clips.
"""

import argparse
import contextlib
import importlib
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

Result = dict[str, Any]
RATE = 16000
# The module of each, and how the names of its classes start.
LIBRARIES = {
    "optimum": ("optimum.onnxruntime", "ORT"),
    "optimum-intel": ("optimum.intel", "OV"),
    "transformers": ("transformers", "Auto"),
}


def in_genai(options: argparse.Namespace, clips: list[Any]) -> list[Result]:
    import openvino_genai

    whisper = openvino_genai.WhisperPipeline(options.folder, "CPU", word_timestamps=options.words)
    settings = whisper.get_generation_config()
    settings.num_beams = options.beams
    if settings.is_multilingual:
        settings.language = "<|en|>"
    results = [whisper.generate(clip.tolist(), settings) for clip in clips]
    return [
        {"text": result.texts[0], "words": [[word.word, word.start_ts, word.end_ts] for word in result.words or []]}
        for result in results
    ]


def load_model(client: str, folder: Path, is_whisper: bool) -> Any:
    import torch

    module, prefix = LIBRARIES[client]
    name = f"{prefix}ModelFor{'SpeechSeq2Seq' if is_whisper else 'CTC'}"
    options: dict[str, Any] = {}
    # A runtime's threads would spin while PyTorch's choose a token, and the other way round.
    torch.set_num_threads(1)
    if client == "optimum":
        options["session_options"] = importlib.import_module("onnxruntime").SessionOptions()
        options["session_options"].add_session_config_entry("session.intra_op.allow_spinning", "0")
    return getattr(importlib.import_module(module), name).from_pretrained(folder, **options)


def with_whisper(options: argparse.Namespace, processor: Any, clips: list[Any]) -> list[Result]:
    from transformers import pipeline

    recognise = pipeline(
        "automatic-speech-recognition",
        model=load_model(options.client, options.folder, is_whisper=True),
        tokenizer=processor.tokenizer,
        feature_extractor=processor.feature_extractor,
        generate_kwargs={"language": "en", "num_beams": options.beams},
        return_timestamps="word" if options.words else None,
    )
    return [
        {"text": result["text"], "words": [[word["text"], *word["timestamp"]] for word in result.get("chunks", [])]}
        for result in recognise(clips, batch_size=options.batch)
    ]


def with_ctc(options: argparse.Namespace, processor: Any, clips: list[Any]) -> list[Result]:
    """Without transformers' pipeline, which takes neither of optimum's CTC classes."""
    model = load_model(options.client, options.folder, is_whisper=False)
    frame = model.config.inputs_to_logits_ratio / RATE
    results = []
    for clip in clips:
        logits = model(**processor(clip, sampling_rate=RATE, return_tensors="pt")).logits
        decoded = processor.decode(logits[0].argmax(-1), output_word_offsets=True)
        words = [[w["word"], w["start_offset"] * frame, w["end_offset"] * frame] for w in decoded.word_offsets]
        results.append({"text": decoded.text, "words": words if options.words else []})
    return results


def in_transformers(options: argparse.Namespace, clips: list[Any]) -> list[Result]:
    from transformers import AutoConfig, AutoProcessor

    recognise = with_whisper if AutoConfig.from_pretrained(options.folder).model_type == "whisper" else with_ctc
    return recognise(options, AutoProcessor.from_pretrained(options.folder), clips)


def save_attention(options: argparse.Namespace, clips: list[Any]) -> list[Result]:
    import torch
    from transformers import AutoModelForSpeechSeq2Seq, AutoProcessor

    model = AutoModelForSpeechSeq2Seq.from_pretrained(options.folder, attn_implementation="eager")
    mel = AutoProcessor.from_pretrained(options.folder)(
        clips[0], sampling_rate=RATE, return_tensors="pt"
    ).input_features
    tokens = model.generate(mel, language="en", return_dict_in_generate=True).sequences
    with torch.no_grad():
        weights = model(mel, decoder_input_ids=tokens, output_attentions=True).cross_attentions
    np.savez(options.clips.with_name("attention.npz"), mel=mel.numpy(), weights=torch.stack(weights).numpy())
    return [{"tokens": tokens[0].tolist()}]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("client", choices=[*LIBRARIES, "genai", "attention"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("clips", type=Path)
    parser.add_argument("--words", action="store_true")
    parser.add_argument("--beams", type=int, default=1)
    parser.add_argument("--batch", type=int, default=1)
    options = parser.parse_args()
    run = {"genai": in_genai, "attention": save_attention}.get(options.client, in_transformers)
    with contextlib.redirect_stdout(sys.stderr):
        results = run(options, [*np.load(options.clips).values()])
    print(json.dumps(results, default=float))


if __name__ == "__main__":
    main()
