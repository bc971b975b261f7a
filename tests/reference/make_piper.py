"""A Piper voice that reads letters, as its trainer saves it, with what piper-tts's own VITS computes.

With several speakers there is also voice/, the same weights as Piper exports them.

ids [count] and speaker; duration_noise [1, count, 2] and noise [1, frames, latent], already scaled; durations [count],
in whole frames; waveform [samples]
"""

import json
import shutil
import string
import warnings
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from piper.train.vits.models import SynthesizerTrn
from torch import Tensor

import common

SYMBOLS = "_^$ !,.?" + string.ascii_lowercase
TEXT = "a quick brown fox."
MEDIUM = dict(
    resblock="2",
    resblock_kernel_sizes=(3, 5, 7),
    resblock_dilation_sizes=((1, 2), (2, 6), (3, 12)),
    upsample_rates=(8, 8, 4),
    upsample_initial_channel=256,
    upsample_kernel_sizes=(16, 16, 8),
)
HIGH = dict(
    resblock="1",
    resblock_kernel_sizes=(3, 7, 11),
    resblock_dilation_sizes=((1, 3, 5),) * 3,
    upsample_rates=(8, 8, 2, 2),
    upsample_initial_channel=512,
    upsample_kernel_sizes=(16, 16, 4, 4),
)


def settings_of(full: bool, high: bool, speakers: int) -> dict[str, Any]:
    settings: dict[str, Any] = dict(n_heads=2, kernel_size=3, p_dropout=0.1) | (HIGH if high else MEDIUM)
    if full:
        sizes = dict(inter_channels=192, hidden_channels=192, filter_channels=768, n_layers=6, gin_channels=512)
    else:
        sizes = dict(inter_channels=6, hidden_channels=8, filter_channels=12, n_layers=2, gin_channels=4)
        sizes["upsample_initial_channel"] = 32
    return settings | sizes | ({} if speakers > 1 else {"gin_channels": 0})


def voice_config(speakers: int) -> str:
    config = {
        "audio": {"sample_rate": 22050},
        "language": {"code": "en_US"},
        "inference": {"noise_scale": 0.667, "length_scale": 1, "noise_w": 0.8},
        "phoneme_type": "text",
        "espeak": {"voice": "en"},
        "phoneme_id_map": {symbol: [index] for index, symbol in enumerate(SYMBOLS)},
        "num_symbols": len(SYMBOLS),
        "num_speakers": speakers,
        "speaker_id_map": dict(zip(["ann", "bob", "eve"], range(speakers), strict=False)) if speakers > 1 else {},
    }
    return json.dumps(config, indent=1) + "\n"


def record(model: Any, ids: Tensor, speaker: int, rng: common.Random) -> common.Arrays:
    drawn: list[Tensor] = []

    def noise(*shape: int) -> Tensor:
        drawn.append(common.normal(rng, *shape))
        return drawn[-1]

    with mock.patch("torch.randn", noise), mock.patch("torch.randn_like", lambda x: noise(*x.shape)):
        # The wide noise of the durations also reaches the splines' straight ends.
        audio, path, _, _ = model.infer(
            ids, torch.tensor([ids.shape[1]]), torch.tensor([speaker]), noise_scale=0.667, noise_scale_w=2.5
        )
    return {
        "ids": ids[0],
        "speaker": speaker,
        "duration_noise": 2.5 * drawn[0].transpose(1, 2),
        "noise": 0.667 * drawn[1].transpose(1, 2),
        "durations": path[0, 0].sum(0).long(),
        "waveform": audio[0, 0],
    }


def export(model: Any, ids: Tensor, file: Path) -> None:
    """With the arguments of piper.train.export_onnx."""

    def speak(text: Tensor, lengths: Tensor, scales: Tensor, sid: Tensor) -> Tensor:
        audio: Tensor = model.infer(text, lengths, sid, scales[0], scales[1], scales[2])[0]
        return audio.unsqueeze(1)

    model.dec.remove_weight_norm()
    model.forward = speak
    axes = {"input": {0: "batch_size", 1: "phonemes"}, "input_lengths": {0: "batch_size"}, "sid": {0: "batch_size"}}
    torch.onnx.export(
        model,
        (ids, torch.tensor([ids.shape[1]]), torch.tensor([0.667, 1.0, 0.8]), torch.tensor([0])),
        file,
        opset_version=15,
        input_names=["input", "input_lengths", "scales", "sid"],
        output_names=["output"],
        dynamic_axes=axes | {"output": {0: "batch_size", 3: "time"}},
    )


def main() -> None:
    parser = common.argument_parser(__doc__)
    parser.add_argument("--speakers", type=int, default=1)
    parser.add_argument("--high", action="store_true", help="the vocoder of that quality")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    folder, rng = common.start(args)
    settings = settings_of(args.full, args.high, args.speakers)
    model = SynthesizerTrn(len(SYMBOLS), spec_channels=3, segment_size=4, n_speakers=args.speakers, **settings).eval()
    common.randomise(model, rng)
    for name, parameter in model.named_parameters():
        if name.endswith(("gamma", "weight_g")):
            parameter.copy_((0.6 if name.startswith("dec") else 1) + 0.1 * common.normal(rng, *parameter.shape))
    model.enc_p.emb.weight /= settings["hidden_channels"] ** 0.5
    model.dp.flows[0].logs += 1  # Keeps the durations short.
    model.dp.flows[0].m -= 1

    weights = {f"model_g.{name}": value for name, value in model.state_dict().items() if ".enc.in_" not in name[:14]}
    weights["model_d.discriminators.0.conv_post.bias"] = torch.zeros(1)
    torch.save({"epoch": 7, "state_dict": weights, "hyper_parameters": settings}, folder / "epoch=7-step=64.ckpt")
    (folder / "config.json").write_text(voice_config(args.speakers))

    ids = torch.tensor([[1, 0, *(each for letter in TEXT for each in (SYMBOLS.index(letter), 0)), 2]])
    expected = record(model, ids, args.speakers - 1, rng)
    shutil.rmtree(args.out / "voice", ignore_errors=True)
    if args.speakers > 1:
        (args.out / "voice").mkdir()
        export(model, ids, args.out / "voice" / "tiny.onnx")
        (args.out / "voice" / "tiny.onnx.json").write_text(voice_config(args.speakers))
    common.save_expected(args.out, expected)


if __name__ == "__main__":
    main()
