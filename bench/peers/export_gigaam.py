"""The usual way from a GigaAM v1 folder to the three files that sherpa-onnx loads: through NeMo."""

from pathlib import Path

import torch
from nemo.collections.asr.models import EncDecCTCModel
from omegaconf import OmegaConf

import recipe


def export(checkpoint: Path, out: Path) -> None:
    config = OmegaConf.load(checkpoint / "ctc_model_config.yaml")
    # The front end is not exported, so NeMo's stock class can stand in for the authors'.
    config.preprocessor._target_ = "nemo.collections.asr.modules.AudioToMelSpectrogramPreprocessor"
    model = EncDecCTCModel(config).eval()
    absent, _ = model.load_state_dict(torch.load(checkpoint / "ctc_model_weights.ckpt"), strict=False)
    if missing := [name for name in absent if not name.startswith("preprocessor.")]:
        raise ValueError(f"{checkpoint} lacks {missing}")
    tokens = [*config.labels, "<blk>"]
    recipe.write_tokens(out, tokens)
    with torch.no_grad():
        model.export(str(out / "model.onnx"))
    metadata = dict(
        model_type="EncDecCTCModel",
        version=1,
        vocab_size=len(tokens),
        normalize_type="",
        subsampling_factor=config.encoder.subsampling_factor,
        is_giga_am=1,
    )
    recipe.set_metadata(out, metadata)


def main() -> None:
    checkpoint, out = recipe.folders(__doc__)
    export(checkpoint, out)
    recipe.quantize(out, operators=None)


if __name__ == "__main__":
    main()
