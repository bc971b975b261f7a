"""The steps that the Python export recipes share."""

import argparse
from collections.abc import Iterable, Mapping
from pathlib import Path

import onnx
from onnxruntime.quantization import QuantType, quantize_dynamic


def folders(description: str | None) -> tuple[Path, Path]:
    """Returns the command line's checkpoint folder and output folder, which then exists."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    return args.checkpoint.resolve(strict=True), args.out


def write_tokens(out: Path, tokens: Iterable[str]) -> None:
    (out / "tokens.txt").write_text("".join(f"{token} {i}\n" for i, token in enumerate(tokens)), encoding="utf-8")


def set_metadata(out: Path, metadata: Mapping[str, object]) -> None:
    model = onnx.load(out / "model.onnx")
    onnx.helper.set_model_props(model, {key: str(value) for key, value in metadata.items()})
    onnx.save(model, out / "model.onnx")


def quantize(out: Path, operators: list[str] | None) -> None:
    """With no `operators`, quantizes all that ONNX Runtime can."""
    quantize_dynamic(
        out / "model.onnx", out / "model.int8.onnx", op_types_to_quantize=operators, weight_type=QuantType.QUInt8
    )
