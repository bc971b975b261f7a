"""Writes a random-weight GigaAM v2 or v3, and the `gigaam` package's outputs for it. conformer.py lists the keys.

v2: <variant>.ckpt with its pickled config, computed by PyPI's `gigaam` 0.1.0.
v3: the hub's config.json, pytorch_model.bin and tokenizer.model. The encoder is stored as fp16 and computed in fp32,
    and the window and mel matrix are rounded to bf16. PyPI's package stops at v2, so --source must name a checkout
    of salute-developers/GigaAM that masks padding in the subsampling (commit 8555893 or later).
"""

import importlib
import json
import os
import sys
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from omegaconf import OmegaConf
from torch import Tensor

import common
import conformer
from gigaam_sizes import CHARACTERS, FULL, MELS, TINY, TINY_PIECES, Sizes
from transducer import Result, Transducer

VARIANTS = ["v2_ctc", "v2_rnnt", "v3_ctc", "v3_rnnt", "v3_e2e_ctc", "v3_e2e_rnnt"]
FULL_PIECES = dict(v3_e2e_ctc=256, v3_e2e_rnnt=1024)
V3_FRONT_END = dict(win_length=320, hop_length=160, mel_scale="htk", n_fft=320, mel_norm=None, center=False)
V3_ENCODER = dict(subsampling="conv1d", subs_kernel_size=5, conv_kernel_size=5, conv_norm_type="layer_norm")
TOKENIZER = "tokenizer.model"
# On the hub every class is in one module.
HUB_MODULE = "modeling_gigaam"
PACKAGE_MODULES = dict(preprocessor="preprocess", encoder="encoder", head="decoder", decoding="decoding")
Config = dict[str, Any]


def head_sections(variant: str, sizes: Sizes, classes: int) -> Config:
    vocabulary = dict(vocabulary=None, model_path=TOKENIZER) if "e2e" in variant else dict(vocabulary=CHARACTERS)
    if variant.endswith("ctc"):
        return dict(
            head=dict(_target_="CTCHead", feat_in=sizes.width, num_classes=classes),
            decoding=dict(_target_="CTCGreedyDecoding", **vocabulary),
        )
    head = dict(
        _target_="RNNTHead",
        decoder=dict(pred_hidden=sizes.pred, pred_rnn_layers=1, num_classes=classes),
        joint=dict(enc_hidden=sizes.width, pred_hidden=sizes.pred, joint_hidden=sizes.joint, num_classes=classes),
    )
    return dict(head=head, decoding=dict(_target_="RNNTGreedyDecoding", **vocabulary))


def model_config(variant: str, sizes: Sizes, classes: int) -> Config:
    """Its classes are named without their modules."""
    config: Config = dict(
        model_name=variant,
        model_class=variant.rpartition("_")[2],
        sample_rate=common.RATE,
        preprocessor=dict(_target_="FeatureExtractor", sample_rate=common.RATE, features=MELS),
        encoder=dict(
            _target_="ConformerEncoder",
            feat_in=MELS,
            subsampling_factor=4,
            self_attention_model="rotary",
            flash_attn=False,
            **sizes.encoder,
        ),
        **head_sections(variant, sizes, classes),
    )
    if variant.startswith("v3"):
        config["preprocessor"] |= V3_FRONT_END
        config["encoder"] |= V3_ENCODER
    else:
        config["labels"] = CHARACTERS
    return config


def with_modules(config: Config, hub: bool) -> Config:
    result = dict(config)
    for section, module in PACKAGE_MODULES.items():
        name = config[section]["_target_"].rpartition(".")[2]
        result[section] = config[section] | {"_target_": f"{HUB_MODULE}.{name}" if hub else f"gigaam.{module}.{name}"}
    return result


def build(gigaam: Any, config: Config, folder: Path) -> Any:
    settings = OmegaConf.create(with_modules(config, hub=False))
    if "model_path" in settings.decoding:
        settings.decoding.model_path = str(folder / settings.decoding.model_path)
    return gigaam.GigaAMASR(settings).eval()


def through_package_file(gigaam: Any, model: Any, folder: Path) -> Any:
    """Saves the model as the package's download, and returns what its loader makes of that."""
    name = model.cfg.model_name
    torch.save(dict(cfg=model.cfg, state_dict=model.state_dict()), folder / f"{name}.ckpt")
    # The package predates torch's weights_only default, and the file is the one just written.
    os.environ["TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"] = "1"
    return gigaam.load_model(name, fp16_encoder=False, device="cpu", download_root=str(folder))


def through_hub_files(gigaam: Any, model: Any, config: Config, folder: Path) -> Any:
    """Saves the model as the hub has it, and returns an fp32 model made from those files."""
    common.write_json(
        folder / "config.json",
        dict(
            model_type="gigaam",
            auto_map=dict(AutoConfig=f"{HUB_MODULE}.GigaAMConfig", AutoModel=f"{HUB_MODULE}.GigaAMModel"),
            cfg=dict(model=dict(_target_=f"{HUB_MODULE}.GigaAMASR", cfg=with_modules(config, hub=True))),
        ),
    )
    model.encoder.half()
    torch.save(model.state_dict(prefix="model."), folder / "pytorch_model.bin")

    saved = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    model = build(gigaam, saved["cfg"]["model"]["cfg"], folder)
    torch.nn.ModuleDict(dict(model=model)).load_state_dict(torch.load(folder / "pytorch_model.bin"))
    return model


def decode_v3(model: Any, encoded: Tensor, lengths: Tensor) -> list[Result]:
    return [Result(*row) for row in model.decoding.decode(model.head, encoded, lengths)]


def decode_v2(model: Any, encoded: Tensor, lengths: Tensor) -> list[Result]:
    """Version 0.1.0 returns only text, so tokens are caught on their way in. It ignores CTC lengths: rows go alone."""
    results = []
    for row, length in zip(encoded, lengths, strict=True):
        with mock.patch.object(model.decoding.tokenizer, "decode", wraps=model.decoding.tokenizer.decode) as spy:
            (text,) = model.decoding.decode(model.head, row[None, :, :length], length[None])
        results.append(Result(text, tokens=spy.call_args.args[0]))
    return results


def as_conformer(model: Any) -> conformer.Conformer:
    is_v3 = model.cfg.model_name.startswith("v3")
    decode = partial(decode_v3 if is_v3 else decode_v2, model)
    parts = conformer.Conformer(
        model.preprocessor, model.encoder, masks_padding=is_v3, pieces=getattr(model.decoding.tokenizer, "model", None)
    )
    if model.cfg.model_class == "ctc":
        parts.ctc = conformer.Ctc(model.head, decode)
    else:
        parts.transducer = Transducer(model.head.decoder.predict, model.head.joint, decode, model.decoding.blank_id)
    return parts


def generate(gigaam: Any, variant: str, full: bool, folder: Path, rng: common.Random) -> common.Arrays:
    token_count = len(CHARACTERS)
    if "e2e" in variant:
        token_count = FULL_PIECES[variant] if full else TINY_PIECES
        lines = [f"{line.replace(' ', ', ', 1)}." for line in common.made_up_lines(rng, common.CYRILLIC + "ПН")]
        (folder / TOKENIZER).write_bytes(common.train_sentencepiece(lines, token_count, bos_id=-1, eos_id=-1))
    config = model_config(variant, FULL if full else TINY, token_count + 1)
    model = build(gigaam, config, folder)
    common.randomise(model, rng)
    if variant.endswith("rnnt"):
        model.head.decoder.embed.weight[-1] = 0  # the blank is the padding index, which training leaves zero
    if variant.startswith("v2"):
        conformer.balance(as_conformer(model), rng)
        model = through_package_file(gigaam, model, folder)
    else:
        common.round_weights(model.preprocessor, torch.bfloat16)
        common.round_weights(model.encoder, torch.float16)
        conformer.balance(as_conformer(model), rng)
        model = through_hub_files(gigaam, model, config, folder)
    return conformer.record(as_conformer(model), rng)


def main() -> None:
    parser = common.argument_parser(__doc__)
    parser.add_argument("--variant", choices=VARIANTS, default="v2_ctc")
    parser.add_argument("--source", type=Path, help="a checkout of salute-developers/GigaAM; for v3 only")
    args = parser.parse_args()
    if args.variant.startswith("v3") != (args.source is not None):
        parser.error("v3 needs --source, and v2 takes none")
    if args.source:
        if not (args.source / "gigaam" / "encoder.py").is_file():
            parser.error(f"{args.source} is not a checkout of GigaAM: it has no gigaam/encoder.py")
        sys.path.insert(0, str(args.source))
    folder, rng = common.start(args)
    common.save_expected(args.out, generate(importlib.import_module("gigaam"), args.variant, args.full, folder, rng))


if __name__ == "__main__":
    main()
