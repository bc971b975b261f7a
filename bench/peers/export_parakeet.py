"""The usual way from a Parakeet TDT's .nemo file to the three graphs that sherpa-onnx loads: through NeMo."""

import tempfile
from pathlib import Path

import onnx
import torch
from nemo.collections.asr.models import ASRModel
from onnxruntime.quantization import QuantType, quantize_dynamic

import recipe


def export(checkpoint: Path, out: Path, scratch: Path) -> None:
    model = ASRModel.restore_from(str(checkpoint / "model.nemo")).eval()
    recipe.write_tokens(out, [*model.joint.vocabulary, "<blk>"])
    with torch.no_grad():
        # The encoder passes 2 GB, so each of its tensors becomes a file.
        model.encoder.export(str(scratch / "encoder.onnx"))
        model.decoder.export(str(out / "decoder.onnx"))
        model.joint.export(str(out / "joiner.onnx"))
    metadata = dict(
        model_type="EncDecRNNTBPEModel",
        version=2,
        url="parakeet-tdt",
        vocab_size=model.decoder.vocab_size,
        normalize_type=model.cfg.preprocessor.normalize,
        pred_rnn_layers=model.decoder.pred_rnn_layers,
        pred_hidden=model.decoder.pred_hidden,
        subsampling_factor=model.cfg.encoder.subsampling_factor,
        feat_dim=model.cfg.preprocessor.features,
    )
    del model
    encoder = onnx.load(scratch / "encoder.onnx")
    onnx.helper.set_model_props(encoder, {key: str(value) for key, value in metadata.items()})
    onnx.save(encoder, out / "encoder.onnx", save_as_external_data=True, location="encoder.weights")


def main() -> None:
    checkpoint, out = recipe.folders(__doc__)
    with tempfile.TemporaryDirectory(dir=out) as scratch:
        export(checkpoint, out, Path(scratch))
    for name, kind in {"encoder": QuantType.QUInt8, "decoder": QuantType.QInt8, "joiner": QuantType.QInt8}.items():
        quantize_dynamic(out / f"{name}.onnx", out / f"{name}.int8.onnx", weight_type=kind)


if __name__ == "__main__":
    main()
