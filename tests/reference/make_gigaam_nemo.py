"""Writes a random-weight GigaAM in its first release's files, and NeMo's outputs. conformer.py lists the keys.

--head ctc:  ctc_model_config.yaml and ctc_model_weights.ckpt; characters.
--head rnnt: rnnt_model_config.yaml, rnnt_model_weights.ckpt and tokenizer_all_sets.tar; SentencePiece.

That release's front end class lived in the user's script. The `gigaam` package has the same transform.
"""

import contextlib
import tarfile
import tempfile
from pathlib import Path
from typing import Any

import torch
from gigaam.preprocess import FeatureExtractor
from nemo.collections.asr.models import EncDecCTCModel, EncDecRNNTBPEModel
from omegaconf import OmegaConf

import common
import conformer
import nemo_parts
from gigaam_sizes import CHARACTERS, FULL, MELS, TINY, TINY_PIECES, Sizes
from nemo_parts import MODULES, Config

TOKENIZER = Path("tokenizer_all_sets")


def rnnt_sections(folder: Path, sizes: Sizes, piece_count: int, rng: common.Random) -> Config:
    model = common.train_sentencepiece(common.made_up_lines(rng, common.CYRILLIC), piece_count, bos_id=-1, eos_id=-1)
    pieces = nemo_parts.write_tokenizer(TOKENIZER, model)
    with tarfile.open(folder / f"{TOKENIZER}.tar", "w") as archive:
        archive.add(
            TOKENIZER, filter=lambda member: member.replace(mtime=0, uid=0, gid=0, uname="", gname="", deep=False)
        )
    sections = nemo_parts.transducer_sections(sizes.width, pieces, sizes.pred, 1, sizes.joint, dropout=0.0)
    return dict(model_class="enc_dec_rnnt_bpe", tokenizer=dict(dir=str(TOKENIZER), type="bpe"), **sections)


def ctc_sections(sizes: Sizes) -> Config:
    return dict(
        model_class="enc_dec_ctc_char",
        ctc_reduction="mean_batch",
        labels=CHARACTERS,
        decoder=nemo_parts.ctc_head(sizes.width, CHARACTERS),
        decoding=dict(strategy="greedy"),
    )


def encoder_sections(sizes: Sizes) -> Config:
    return dict(
        sample_rate=common.RATE,
        preprocessor=dict(
            _target_="__main__.AudioToMelSpectrogramPreprocessor",
            sample_rate=common.RATE,
            n_fft=400,
            n_window_size=400,
            window_size=None,
            n_window_stride=160,
            window_stride=None,
            features=MELS,
            dither=0.0,
            preemph=None,
            log=True,
            log_zero_guard_type="clamp",
            normalize=None,
            pad_to=0,
            mel_norm=None,
            window="hann",
            log_zero_guard_value=1e-9,
        ),
        encoder=dict(
            _target_=f"{MODULES}.ConformerEncoder",
            feat_in=MELS,
            feat_out=-1,
            subsampling="striding",
            subsampling_factor=4,
            subsampling_conv_channels=sizes.width,
            self_attention_model="rel_pos",
            xscaling=False,
            untie_biases=True,
            **sizes.encoder,
        ),
        nemo_version="1.12.0",
    )


def build(config_path: Path) -> tuple[Any, conformer.Conformer]:
    config = OmegaConf.load(config_path)
    config.preprocessor._target_ = f"{MODULES}.AudioToMelSpectrogramPreprocessor"
    model = (EncDecRNNTBPEModel if "joint" in config else EncDecCTCModel)(config).eval()
    front_end = FeatureExtractor(common.RATE, MELS)
    # Only for the names of the stored window and mel matrix; NeMo's own front end is never used.
    holder = torch.nn.ModuleDict({"_mel_spec_extractor": front_end.featurizer[0]})
    model.preprocessor = torch.nn.ModuleDict({"featurizer": holder})
    parts = nemo_parts.as_conformer(model)
    parts.front_end = front_end
    return model, parts


def generate(folder: Path, head: str, full: bool, rng: common.Random) -> common.Arrays:
    sizes = FULL if full else TINY
    config_path, weights_path = folder / f"{head}_model_config.yaml", folder / f"{head}_model_weights.ckpt"
    config = ctc_sections(sizes) if head == "ctc" else rnnt_sections(folder, sizes, 512 if full else TINY_PIECES, rng)
    OmegaConf.save(OmegaConf.create(config | encoder_sections(sizes)), config_path)
    model, parts = build(config_path)
    common.randomise(model, rng)
    if head == "rnnt":
        model.decoder.prediction["embed"].weight[-1] = 0  # the blank is the padding index, which training leaves zero
    conformer.balance(parts, rng)
    torch.save(model.state_dict(), weights_path)

    model, parts = build(config_path)
    model.load_state_dict(torch.load(weights_path))
    return conformer.record(parts, rng)


def main() -> None:
    parser = common.argument_parser(__doc__)
    parser.add_argument("--head", choices=["ctc", "rnnt"], default="ctc")
    args = parser.parse_args()
    folder, rng = common.start(args)
    folder = folder.resolve()
    # The config names the unpacked tokenizer relative to the working folder.
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        values = generate(folder, args.head, args.full, rng)
    common.save_expected(args.out, values)


if __name__ == "__main__":
    main()
