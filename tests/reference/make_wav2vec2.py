"""Writes a random-weight wav2vec2 CTC folder, or with --full links to a real one, and transformers' outputs for it.

--variant group: the base layout (group norm, post-norm), with weight_g and weight_v in pytorch_model.bin.
--variant layer: the lv60 layout (layer norm and bias on each convolution, pre-norm), in safetensors.
--variant hubert: HubertForCTC in the base layout, without the norm before its projection.

expected.npz, where "audio" is samples/hello.flac:
  audio_logits [1, T, V], audio_tokens (repeats and blanks removed), audio_text
  batch_audio [2, S], batch_lengths -> batch_logits [2, T, V], batch_logit_lengths
The batch is there only for a model that takes an attention mask. batch_audio is raw and zero-padded: each row is
normalised over its own length. Frames past batch_logit_lengths are padding.
"""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import AutoModelForCTC, HubertConfig, Wav2Vec2Config, Wav2Vec2FeatureExtractor, Wav2Vec2Processor

import common

SPECIAL_TOKENS = dict(pad_token="<pad>", bos_token="<s>", eos_token="</s>", unk_token="<unk>")
LETTERS = ["|", *common.LATIN.upper(), "'"]
TINY = dict(
    conv_dim=[12, 14, 16, 12, 14, 16, 20],
    hidden_size=36,
    num_attention_heads=3,
    intermediate_size=56,
    num_hidden_layers=2,
    num_conv_pos_embeddings=16,
    num_conv_pos_embedding_groups=4,
)
LAYER_NORMS = dict(feat_extract_norm="layer", conv_bias=True, do_stable_layer_norm=True)
BATCH_LENGTHS = [5003, 9001]


def write_processor(folder: Path, layer_norm: bool) -> list[str]:
    """Returns the vocabulary. Fine-tunes of the larger models put the blank (the pad token) last, not first."""
    special = list(SPECIAL_TOKENS.values())
    vocabulary = [*LETTERS, *reversed(special)] if layer_norm else [*special, *LETTERS]
    common.write_json(folder / "vocab.json", {token: i for i, token in enumerate(vocabulary)}, compact=True)
    common.write_json(folder / "special_tokens_map.json", SPECIAL_TOKENS)
    common.write_json(folder / "tokenizer_config.json", dict(SPECIAL_TOKENS, do_lower_case=False))
    common.write_json(
        folder / "preprocessor_config.json",
        dict(
            do_normalize=True,
            feature_extractor_type="Wav2Vec2FeatureExtractor",
            feature_size=1,
            padding_side="right",
            padding_value=0.0,
            return_attention_mask=layer_norm,
            sampling_rate=common.RATE,
        ),
    )
    return vocabulary


def prepare(processor: Any, rows: list[Tensor]) -> Any:
    return processor([row.numpy() for row in rows], sampling_rate=common.RATE, padding=True, return_tensors="pt")


def save_with_old_names(model: Any, folder: Path) -> None:
    """Saves as transformers did before PyTorch made weight norm a parametrization."""
    model.config.architectures = [type(model).__name__]
    model.config.save_pretrained(folder)
    old = {"parametrizations.weight.original0": "weight_g", "parametrizations.weight.original1": "weight_v"}
    state = model.state_dict()
    prefix = "wav2vec2.encoder.pos_conv_embed.conv."
    for new_name, old_name in old.items():
        state[prefix + old_name] = state.pop(prefix + new_name)
    torch.save(state, folder / "pytorch_model.bin")


def random_model(config: Any, rng: common.Random) -> Any:
    model = AutoModelForCTC.from_config(config).eval()
    common.randomise(model, rng)
    gain = model.base_model.encoder.pos_conv_embed.conv.parametrizations.weight.original0
    gain.copy_(1.5 + gain)
    return model


def balance(model: Any, vocabulary: list[str], folder: Path, audio: Tensor) -> None:
    hidden = model.base_model(**prepare(Wav2Vec2FeatureExtractor.from_pretrained(folder), [audio]))
    head = model.lm_head
    # Trained models do not emit the other special tokens.
    unused = [vocabulary.index(token) for token in SPECIAL_TOKENS.values() if token != "<pad>"]
    head.bias[unused] -= 10
    head.bias[vocabulary.index("|")] += 2
    common.balance_head(head.weight, head.bias, hidden.last_hidden_state[0], vocabulary.index("<pad>"))


def write_checkpoint(folder: Path, variant: str, audio: Tensor, rng: common.Random) -> None:
    layer_norm = variant == "layer"
    vocabulary = write_processor(folder, layer_norm)
    ids = {f"{name}_token_id": vocabulary.index(SPECIAL_TOKENS[f"{name}_token"]) for name in ("pad", "bos", "eos")}
    settings: dict[str, Any] = dict(vocab_size=len(vocabulary), **ids, **TINY, **(LAYER_NORMS if layer_norm else {}))
    config = HubertConfig(feat_proj_layer_norm=False, **settings) if variant == "hubert" else Wav2Vec2Config(**settings)
    model = random_model(config, rng)
    balance(model, vocabulary, folder, audio)
    if variant == "group":
        save_with_old_names(model, folder)
    else:
        model.save_pretrained(folder)


def record(folder: Path, audio: Tensor) -> common.Arrays:
    model = AutoModelForCTC.from_pretrained(folder).eval()
    processor = Wav2Vec2Processor.from_pretrained(folder)
    logits = model(**prepare(processor, [audio])).logits
    print(f"closest greedy choice: {common.closest_call(logits):.2g}")
    values = dict(
        audio_logits=logits,
        audio_tokens=common.greedy_ctc(logits[0], model.config.pad_token_id),
        audio_text=processor.batch_decode(logits.argmax(-1))[0],
    )
    if processor.feature_extractor.return_attention_mask:
        rows = [audio[length : 2 * length] for length in BATCH_LENGTHS]
        lengths = torch.tensor(BATCH_LENGTHS)
        values |= dict(
            batch_audio=torch.nn.utils.rnn.pad_sequence(rows, batch_first=True),
            batch_lengths=lengths,
            batch_logits=model(**prepare(processor, rows)).logits,
            batch_logit_lengths=model._get_feat_extract_output_lengths(lengths),
        )
    return values


def main() -> None:
    parser = common.argument_parser(__doc__)
    parser.add_argument("--variant", choices=["group", "layer", "hubert"], default="group", help="of the tiny model")
    parser.add_argument("--model", default="facebook/wav2vec2-base-960h", help="hub id of the weights for --full")
    args = parser.parse_args()
    folder, rng = common.start(args)
    audio = common.load_sample()
    if args.full:
        common.link_snapshot(folder, args.model)
    else:
        write_checkpoint(folder, args.variant, audio, rng)
    common.save_expected(args.out, record(folder, audio))


if __name__ == "__main__":
    main()
