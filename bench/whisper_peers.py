"""Whisper's weights as the peers load them, made on first use, and what the peers' scripts print."""

import json
from pathlib import Path

from huggingface_hub import hf_hub_download

from bench.measure import Run, run
from bench.workspace import KEPT, emptied, python_of

CHECKPOINT_FILES = (
    "added_tokens.json config.json generation_config.json merges.txt model.safetensors normalizer.json"
    " preprocessor_config.json special_tokens_map.json tokenizer.json tokenizer_config.json vocab.json"
)


def checkpoint(size: str) -> Path:
    name = "openai/whisper-" + {"turbo": "large-v3-turbo"}.get(size, size)
    paths = [Path(hf_hub_download(name, file)) for file in CHECKPOINT_FILES.split()]
    return paths[0].parent


def convert_to_ctranslate2(size: str, quantization: str, folder: Path) -> Run:
    converter = python_of("ctranslate2-converter").with_name("ct2-transformers-converter")
    options = ["--quantization", quantization, "--copy_files", "tokenizer.json", "preprocessor_config.json"]
    return run(converter, "--model", checkpoint(size), "--output_dir", folder, *options)


def faster_whisper(size: str) -> Path:
    folder = KEPT / f"faster-whisper-{size}"
    if not folder.exists():
        partial = emptied(folder.with_suffix(".partial"))
        convert_to_ctranslate2(size, "float16", partial)
        partial.rename(folder)
    return folder


def genai_whisper(size: str) -> Path:
    folder = KEPT / f"genai-whisper-{size}"
    if not folder.exists():
        partial = emptied(folder.with_suffix(".partial"))
        options = ["--task", "automatic-speech-recognition-with-past", "--weight-format", "int8"]
        exporter = python_of("speecht5").with_name("optimum-cli")
        run(exporter, "export", "openvino", "--model", checkpoint(size), *options, partial)
        partial.rename(folder)
    return folder


def texts_of(result: Run) -> list[str]:
    return [each["text"] for each in json.loads(result.output)]
