"""Writes a random-weight FastConformer as model.nemo, and NeMo's outputs for it. conformer.py lists the keys.

--variant  head                  xscaling  biases      otherwise
tdt        TDT                   no        no          an aux_ctc config block but no such head, as released
rnnt       RNN-T                 yes       yes         layer norm in the convolution; no dropout, so joint_net.1
ctc        CTC                   yes       yes
hybrid     TDT and CTC           no        key absent  one LSTM layer; a gzipped archive
haas       TDT, KDA predictor    yes       no          stored as bf16 and computed in fp32; byte fallback

These differ in their attention, and have only a tiny size:
band       CTC      rel_pos with a limited context, longer to the left
local      CTC      rel_pos_local_attn
global     RNN-T    rel_pos_local_attn with a global token
unified    RNN-T    trained both whole and in chunks; it needs NeMo 3

The blank's embedding row is random like the others, so it must be looked up, not assumed zero.
"""

import gzip
import shutil
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import torch
from nemo.collections.asr import models
from omegaconf import OmegaConf

import common
import conformer
import kda
import nemo_parts
from nemo_parts import MODULES, Config


class Sizes(NamedTuple):
    mels: int
    layers: int
    width: int
    heads: int
    ff: int
    channels: int
    kernel: int
    pred: int
    pred_layers: int
    joint: int
    pieces: int


LARGE = Sizes(128, 24, 1024, 8, 4, 256, 9, 640, 2, 640, 1024)
SMALL = Sizes(80, 2, 32, 2, 2, 6, 9, 20, 2, 28, 61)
SMALLEST = Sizes(24, 2, 16, 2, 2, 4, 5, 12, 2, 12, 41)
HEADS = {"band": "ctc", "local": "ctc", "global": "rnnt", "unified": "rnnt"}
FULL = dict(
    tdt=LARGE,
    rnnt=LARGE._replace(mels=80),
    ctc=LARGE._replace(mels=80),
    haas=LARGE._replace(pieces=3072),
    hybrid=LARGE._replace(mels=80, layers=17, width=512, pred_layers=1),
)
TINY = dict(
    tdt=SMALL,
    rnnt=SMALL._replace(mels=44, kernel=5, pred_layers=3),
    ctc=SMALL._replace(heads=4),
    haas=SMALL._replace(mels=44, width=36, heads=3, kernel=7, pieces=317),
    hybrid=SMALL._replace(mels=52, width=36, heads=3, pred_layers=1),
) | dict.fromkeys(HEADS, SMALLEST)
FULL_KDA, TINY_KDA = kda.Sizes(5, 64, 4), kda.Sizes(2, 16, 4)
ENCODER_OPTIONS: dict[str, Config] = dict(
    tdt=dict(xscaling=False, use_bias=False),
    rnnt=dict(xscaling=True, use_bias=True, conv_norm_type="layer_norm"),
    ctc=dict(xscaling=True, use_bias=True),
    hybrid=dict(xscaling=False),
    haas=dict(xscaling=True, use_bias=False),
    band=dict(att_context_size=[[5, 2], [9, 0]]),
    local=dict(self_attention_model="rel_pos_local_attn", att_context_size=[3, 3]),
    unified=dict(
        att_context_style="chunked_limited_with_rc",
        att_chunk_context_size=[[7], [1, 2], [0, 1, 3]],
        conv_context_style="dcc",
    ),
)
ENCODER_OPTIONS["global"] = ENCODER_OPTIONS["local"] | dict(global_tokens=1, global_attn_separate=False)
DURATIONS = [0, 1, 2, 3, 4]


def write_tokenizer(folder: Path, variant: str, size: int, rng: common.Random) -> list[str]:
    lines = common.made_up_lines(rng, common.LATIN)
    if variant == "haas":
        lines += common.han_lines(rng, max(12, size - 1500))
    model = common.train_sentencepiece(lines, size, bos_id=-1, eos_id=-1, byte_fallback=variant == "haas")
    return nemo_parts.write_tokenizer(folder, model)


def head_sections(variant: str, sizes: Sizes, pieces: list[str]) -> Config:
    ctc_head, ctc_decoding = nemo_parts.ctc_head(sizes.width, pieces), dict(strategy="greedy_batch")
    if variant == "ctc":
        return dict(decoder=ctc_head, decoding=ctc_decoding)
    config = nemo_parts.transducer_sections(
        sizes.width,
        pieces,
        sizes.pred,
        sizes.pred_layers,
        sizes.joint,
        dropout=0.0 if variant == "rnnt" else 0.2,
        durations=() if variant == "rnnt" else DURATIONS,
    )
    if variant in ("tdt", "hybrid"):
        config["aux_ctc"] = dict(ctc_loss_weight=0.3, decoder=ctc_head, decoding=ctc_decoding)
    return config


def build(variant: str, sizes: Sizes, tokenizer_folder: Path, rng: common.Random, **options: Any) -> Any:
    head = HEADS.get(variant, variant)
    pieces = write_tokenizer(tokenizer_folder, variant, sizes.pieces, rng)
    encoder = dict(
        _target_=f"{MODULES}.ConformerEncoder",
        feat_in=sizes.mels,
        feat_out=-1,
        n_layers=sizes.layers,
        d_model=sizes.width,
        subsampling="dw_striding",
        subsampling_factor=8,
        subsampling_conv_channels=sizes.channels,
        causal_downsampling=False,
        reduction=None,
        reduction_position=None,
        reduction_factor=1,
        ff_expansion_factor=sizes.ff,
        self_attention_model="rel_pos",
        n_heads=sizes.heads,
        att_context_size=[-1, -1],
        att_context_style="regular",
        untie_biases=True,
        pos_emb_max_len=5000,
        conv_kernel_size=sizes.kernel,
        conv_norm_type="batch_norm",
        conv_context_size=None,
        dropout=0.1,
        dropout_pre_encoder=0.1,
        dropout_emb=0.0,
        dropout_att=0.1,
        stochastic_depth_drop_prob=0.0,
        stochastic_depth_mode="linear",
        stochastic_depth_start_layer=1,
    )
    config = dict(
        sample_rate=common.RATE,
        tokenizer=dict(dir=str(tokenizer_folder), type="bpe"),
        preprocessor=dict(
            _target_=f"{MODULES}.AudioToMelSpectrogramPreprocessor",
            sample_rate=common.RATE,
            normalize="per_feature",
            window_size=0.025,
            window_stride=0.01,
            window="hann",
            features=sizes.mels,
            n_fft=512,
            log=True,
            frame_splicing=1,
            dither=1e-5,
            pad_to=0,
            pad_value=0.0,
        ),
        encoder=encoder | ENCODER_OPTIONS[variant] | options,
        **head_sections(head, sizes, pieces),
    )
    classes = dict(ctc=models.EncDecCTCModelBPE, hybrid=models.EncDecHybridRNNTCTCBPEModel)
    model = classes.get(head, models.EncDecRNNTBPEModel)(OmegaConf.create(config))
    model.cfg.tokenizer.dir = None  # keeps the temporary folder's name out of the archive
    return model.eval()


def finish_haas(model: Any, sizes: kda.Sizes, path: Path, rng: common.Random) -> common.Arrays:
    """NeMo cannot load this archive without the makers' package, so the model in memory is recorded."""
    kda.install(model, sizes)
    common.randomise(model, rng)
    kda.spread_decays(model)
    parts = nemo_parts.as_conformer(model)
    assert parts.transducer
    parts.transducer.state_names = ("rec", "conv")
    conformer.balance(parts, rng)
    common.round_weights(model, torch.bfloat16)
    values = conformer.record(parts, rng)
    model.bfloat16().save_to(str(path))
    return values


def finish_parakeet(model: Any, gzipped: bool, path: Path, rng: common.Random) -> common.Arrays:
    common.randomise(model, rng)
    conformer.balance(nemo_parts.as_conformer(model), rng)
    model.save_to(str(path))
    if gzipped:
        plain = path.rename(path.with_suffix(".tar"))
        with plain.open("rb") as source, gzip.GzipFile(path, "wb", compresslevel=1, mtime=0) as target:
            shutil.copyfileobj(source, target)
        plain.unlink()
    restored = type(model).restore_from(str(path), map_location="cpu").eval()
    return conformer.record(nemo_parts.as_conformer(restored), rng)


def main() -> None:
    parser = common.argument_parser(__doc__)
    parser.add_argument("--variant", choices=list(TINY), default="tdt")
    args = parser.parse_args()
    folder, rng = common.start(args)
    with tempfile.TemporaryDirectory() as scratch:
        model = build(args.variant, (FULL if args.full else TINY)[args.variant], Path(scratch), rng)
        if args.variant == "haas":
            values = finish_haas(model, FULL_KDA if args.full else TINY_KDA, folder / "model.nemo", rng)
        else:
            values = finish_parakeet(model, args.variant == "hybrid", folder / "model.nemo", rng)
    common.save_expected(args.out, values)


if __name__ == "__main__":
    main()
