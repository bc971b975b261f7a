"""Writes a random-weight Parakeet as transformers saves it, and what NeMo computes from the same weights.

conformer.py lists the keys. The folder is then loaded with transformers, which must give NeMo's features, frames and
text too. That library's joint is as wide as its predictor, and its convolutions always have batch norm. Its TDT
has no limit of tokens for a frame, so that needs a seed with which NeMo does not reach its own.
"""

import re
import tempfile
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.convert_slow_tokenizer import ParakeetConverter

import common
import conformer
import make_parakeet
import nemo_parts
from transducer import MAX_SYMBOLS

SIZES = make_parakeet.SMALLEST
CLASSES = dict(ctc="ParakeetForCTC", rnnt="ParakeetForRNNT", tdt="ParakeetForTDT")
# Patterns in NeMo's names, and what transformers has there. Loading is strict, so none can be missing.
NAMES = {
    r"pre_encode\.conv": "subsampling.layers",
    r"pre_encode\.out": "subsampling.linear",
    r"batch_norm": "norm",
    r"linear_([qkv])\b": r"\1_proj",
    r"linear_out": "o_proj",
    r"linear_pos": "relative_k_proj",
    r"pos_bias": "bias",
    r"decoder\.decoder_layers\.0": "ctc_head",
    r"prediction\.embed": "embedding",
    r"prediction\.dec_rnn\.": "",
    r"joint\.enc": "encoder_projector",
    r"joint\.pred": "decoder.decoder_projector",
    r"joint_net\.\d": "head",
}


def ported(model: Any, variant: str) -> Any:
    own = model.cfg.encoder
    encoder = dict(
        hidden_size=SIZES.width,
        num_hidden_layers=SIZES.layers,
        num_attention_heads=SIZES.heads,
        intermediate_size=SIZES.width * SIZES.ff,
        conv_kernel_size=SIZES.kernel,
        subsampling_conv_channels=SIZES.channels,
        num_mel_bins=SIZES.mels,
        attention_bias=own.use_bias,
        convolution_bias=own.use_bias,
        scale_input=own.xscaling,
    )
    head: dict[str, Any] = dict(pad_token_id=SIZES.pieces)
    if variant != "ctc":
        head = dict(
            blank_token_id=SIZES.pieces,
            pad_token_id=0,
            decoder_hidden_size=SIZES.pred,
            num_decoder_layers=SIZES.pred_layers,
            max_symbols_per_step=MAX_SYMBOLS,
        )
    kind = getattr(transformers, CLASSES[variant])
    port = kind(kind.config_class(encoder_config=encoder, vocab_size=SIZES.pieces + 1, **head))
    state = {name: tensor for name, tensor in model.state_dict().items() if not name.startswith("preprocessor")}
    for pattern, replacement in NAMES.items():
        state = {re.sub(pattern, replacement, name): tensor for name, tensor in state.items()}
    port.load_state_dict(state)
    if variant != "ctc":
        port.generation_config.decoder_start_token_id = SIZES.pieces
    if variant == "tdt":
        port.generation_config.suppress_tokens = [SIZES.pieces + 1 + i for i in range(len(make_parakeet.DURATIONS))]
    return port


def write_processor(folder: Path, pieces: Path, variant: str) -> None:
    """The blank is an added token, which a CTC model calls its padding."""
    tokenizer = transformers.ParakeetTokenizer(tokenizer_object=ParakeetConverter(str(pieces)).converted())
    tokenizer.add_tokens(["<pad>" if variant == "ctc" else "<blank>"], special_tokens=True)
    tokenizer.add_special_tokens(dict(unk_token="<unk>", pad_token="<pad>" if variant == "ctc" else "<unk>"))
    extractor = transformers.ParakeetFeatureExtractor(feature_size=SIZES.mels)
    transformers.ParakeetProcessor(extractor, tokenizer, decoder_type=variant).save_pretrained(folder)


def check_port(folder: Path, variant: str, nemos: common.Arrays) -> None:
    model = getattr(transformers, CLASSES[variant]).from_pretrained(folder).eval()
    processor = transformers.AutoProcessor.from_pretrained(folder)
    inputs = processor(common.load_sample().numpy(), sampling_rate=common.RATE)
    torch.testing.assert_close(inputs.input_features.mT, nemos["audio_features"], atol=1e-3, rtol=0)
    frames = int(nemos["audio_encoded_length"])
    encoded = model.encoder(**inputs).last_hidden_state.mT
    torch.testing.assert_close(encoded[..., :frames], nemos["audio_encoded"][..., :frames], atol=1e-4, rtol=0)
    tokens = model.generate(**inputs)
    text = processor.batch_decode(tokens if variant == "ctc" else tokens.sequences, skip_special_tokens=True)[0]
    assert text.split() == nemos["audio_text"].split(), (text, nemos["audio_text"])


def main() -> None:
    parser = common.argument_parser(__doc__)
    parser.add_argument("--variant", choices=list(CLASSES), default="tdt")
    args = parser.parse_args()
    folder, rng = common.start(args)
    with tempfile.TemporaryDirectory() as scratch:
        model = make_parakeet.build(args.variant, SIZES, Path(scratch), rng, conv_norm_type="batch_norm")
        write_processor(folder, Path(scratch, "tokenizer.model"), args.variant)
    common.randomise(model, rng)
    parts = nemo_parts.as_conformer(model)
    conformer.balance(parts, rng)
    ported(model, args.variant).save_pretrained(folder)
    values = conformer.record(parts, rng)
    check_port(folder, args.variant, values)
    common.save_expected(args.out, values)


if __name__ == "__main__":
    main()
