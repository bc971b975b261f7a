"""The usual way from a SenseVoice folder to the three files that sherpa-onnx loads: through FunASR."""

import os
from pathlib import Path
from typing import Any

import torch
from funasr import AutoModel
from torch import Tensor

import recipe


class Graph(torch.nn.Module):
    """The network with sherpa-onnx's four inputs."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, x: Tensor, x_length: Tensor, language: Tensor, text_norm: Tensor) -> Tensor:
        ones = torch.ones_like(language)
        queries = self.model.embed(torch.stack([language, ones, 2 * ones, text_norm], dim=1))
        hidden, _ = self.model.encoder(torch.cat([queries, x], dim=1), x_length + 4)
        return self.model.ctc.ctc_lo(hidden)


def metadata(model: Any, front_end: Any, vocabulary_size: int) -> dict[str, object]:
    shift, scale = (",".join(f"{value:.7g}" for value in row) for row in front_end.cmvn.tolist())
    return dict(
        model_type="sense_voice_ctc",
        version=2,
        comment="SenseVoiceSmall",
        vocab_size=vocabulary_size,
        lfr_window_size=front_end.lfr_m,
        lfr_window_shift=front_end.lfr_n,
        normalize_samples=0,
        neg_mean=shift,
        inv_stddev=scale,
        with_itn=model.textnorm_dict["withitn"],
        without_itn=model.textnorm_dict["woitn"],
        **{f"lang_{name}": index for name, index in model.lid_dict.items()},
    )


def export(checkpoint: Path, out: Path) -> None:
    model, settings = AutoModel.build_model(model=str(checkpoint), device="cpu", ncpu=os.cpu_count())
    pieces, front_end = settings["tokenizer"].sp, settings["frontend"]
    recipe.write_tokens(out, map(pieces.id_to_piece, range(len(pieces))))
    example = dict(
        x=torch.randn(2, 100, front_end.output_size()),
        x_length=torch.IntTensor([80, 100]),
        language=torch.IntTensor([0, 3]),
        text_norm=torch.IntTensor([14, 15]),
    )
    torch.onnx.export(
        Graph(model).eval(),
        tuple(example.values()),
        out / "model.onnx",
        opset_version=13,
        input_names=list(example),
        output_names=["logits"],
        dynamic_axes={name: {0: "N"} for name in example} | {name: {0: "N", 1: "T"} for name in ("x", "logits")},
        dynamo=False,
    )
    recipe.set_metadata(out, metadata(model, front_end, len(pieces)))


def main() -> None:
    checkpoint, out = recipe.folders(__doc__)
    export(checkpoint, out)
    recipe.quantize(out, operators=["MatMul"])


if __name__ == "__main__":
    main()
