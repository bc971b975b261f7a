"""Kokoro as its makers save it, with what their package computes when it adds no noise to its source.

ids [count] and style [1, 256]; durations [count], in whole frames; pitch and energy [1, 2 frames, 1];
source [1, hops + 1, 22], the real and then the imaginary parts; waveform [samples], from that source with its rounding
errors made zero
"""

import json
import sys
import warnings
from typing import Any
from unittest import mock

import torch
from torch import Tensor, nn
from torch.nn.utils import weight_norm

import common

# The package imports its front end, which nothing here uses.
sys.modules["misaki"] = mock.Mock()
from kokoro import istftnet  # noqa: E402
from kokoro import model as kokoro  # noqa: E402

SYMBOLS = ";:,.!? abcdefhijklmnopstuvwzæðŋɐɑɒɔəɚɛɜɡɪɹɾʃʊʌʒʔˈˌːθᵻAIOWYʦʧʤβɣɲʎxr"
PHONEMES = "ðə bˈɜːtʃ kənˈuː."
GENERATOR = dict(
    upsample_rates=[10, 6],
    upsample_kernel_sizes=[20, 12],
    resblock_kernel_sizes=[3, 7, 11],
    resblock_dilation_sizes=[[1, 3, 5]] * 3,
    gen_istft_n_fft=20,
    gen_istft_hop_size=5,
)
ROUNDING = 1e-6


def config_of(full: bool) -> dict[str, Any]:
    bert = dict(hidden_size=768, num_attention_heads=12, intermediate_size=2048, num_hidden_layers=12)
    if not full:
        bert = dict(hidden_size=16, num_attention_heads=2, intermediate_size=24, num_hidden_layers=2, embedding_size=4)
    return {
        "istftnet": GENERATOR | {"upsample_initial_channel": 512 if full else 8},
        "plbert": bert | {"max_position_embeddings": 512},
        "hidden_dim": 512 if full else 8,
        "max_dur": 50 if full else 4,
        "n_layer": 3 if full else 2,
        "n_token": len(SYMBOLS) + 3,
        "n_mels": 80,
        "style_dim": 128,
        "dropout": 0.2,
        "text_encoder_kernel_size": 5,
        "vocab": {symbol: index + 3 for index, symbol in enumerate(SYMBOLS)},
    }


def narrow_decoder(decoder: Any, hidden: int, out: int) -> None:
    """Its widths are not in the config."""
    width, reminder = 12, 3
    decoder.encode = istftnet.AdainResBlk1d(hidden + 2, width, 128)
    decoder.decode = nn.ModuleList(
        [
            istftnet.AdainResBlk1d(width + reminder + 2, width, 128),
            istftnet.AdainResBlk1d(width + reminder + 2, out, 128, upsample=True),
        ]
    )
    decoder.asr_res = nn.Sequential(weight_norm(nn.Conv1d(hidden, reminder, 1)))


def random_model(config: dict[str, Any], full: bool, rng: common.Random) -> Any:
    with mock.patch("torch.load", return_value={}):
        model = kokoro.KModel("hexgrad/Kokoro-82M", config, model="none").eval()
    if not full:
        narrow_decoder(model.decoder, config["hidden_dim"], config["istftnet"]["upsample_initial_channel"])
    common.randomise(model.eval(), rng)
    for name, parameter in model.named_parameters():
        if name.endswith(("gamma", "weight_g")) or ".alpha" in name:
            parameter.copy_(0.7 + 0.1 * common.normal(rng, *parameter.shape))
        elif ".norm.weight" in name or ".norm.bias" in name:
            parameter.copy_(parameter if name.startswith("predictor") else torch.tensor(float("weight" in name)))
    # A pitch in Hz, in places below zero; and a waveform that does not clip.
    model.predictor.F0_proj.weight *= 120
    model.predictor.F0_proj.bias += 80
    model.predictor.duration_proj.linear_layer.bias -= 3 if full else 0
    model.decoder.F0_conv.weight_g /= 100
    model.decoder.generator.conv_post.weight_g /= 4
    model.decoder.generator.conv_post.bias[:11] -= 1
    return model


def record(model: Any, ids: Tensor, style: Tensor) -> common.Arrays:
    seen: common.Arrays = {}
    stft = model.decoder.generator.stft

    def transform(source: Tensor) -> tuple[Tensor, Tensor]:
        parts = torch.view_as_real(torch.stft(source, 20, 5, 20, stft.window, return_complex=True))
        seen["source"] = torch.cat(parts.unbind(-1), 1).transpose(1, 2)
        spectrum = torch.view_as_complex(torch.where(parts.abs() > ROUNDING, parts, 0))
        return spectrum.abs(), spectrum.angle()

    stft.transform = transform
    model.decoder.register_forward_pre_hook(
        lambda _, given: seen.update(pitch=given[1][..., None], energy=given[2][..., None])
    )
    with mock.patch("torch.randn_like", torch.zeros_like):
        waveform, durations = model.forward_with_tokens(ids, style)
    return seen | {"ids": ids[0], "style": style, "durations": durations, "waveform": waveform}


def main() -> None:
    args = common.argument_parser(__doc__).parse_args()
    warnings.simplefilter("ignore")
    folder, rng = common.start(args)
    config = config_of(args.full)
    model = random_model(config, args.full, rng)
    # The released file was saved from DataParallel, and before the norms of AdaIN had weights. Here only the
    # predictor's have them.
    parts = {
        part: {
            f"module.{name}": value
            for name, value in module.state_dict().items()
            if part == "predictor" or ".norm." not in name
        }
        for part, module in model.named_children()
    }
    torch.save(parts, folder / "kokoro-v1_0.pth")
    (folder / "config.json").write_text(json.dumps(config, indent=1, ensure_ascii=False) + "\n")
    ids = torch.tensor([[0, *(config["vocab"][symbol] for symbol in PHONEMES), 0]])
    common.save_expected(args.out, record(model, ids, 0.3 * common.normal(rng, 1, 256)))


if __name__ == "__main__":
    main()
