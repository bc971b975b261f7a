"""Makes a SpeechT5 oracle: random weights in checkpoint/ and vocoder/, a made-up voice in speaker.npy, and what
transformers' generate_speech() computes from them.

Pre-net dropout stays on at inference, and transformers takes its rate p for the chance of KEEPING a unit.
  --variant dropout  p = 0.5, as released. The masks are those that voxport draws from the seed in expected.npz.
  --variant steady   p = 1 - 2^-30, so nothing is dropped and any runtime must give these values; the next matrix undoes
                     the scaling by 2^30, and underflows in fp16. It also has other sizes and another kind of vocoder.

expected.npz holds, for the texts "long" and "short" (L tokens, n steps), with that word and a dot before each key:
  text, input_ids [1, L], last_hidden_state [1, L, width]
  noise [n, layers, units]         a unit is kept if its noise is below p
  spectrum [n, 1, 2, mels], prob [n, 1, 2], cross_attention [decoder layers, heads, n, L]
  spectrogram [1, 2n, mels], waveform [1, samples]
Each run stops by itself, at a step where only the sum of its two probabilities reaches 0.5. Besides:
  seed, speaker [1, 512]
  batch.input_ids, batch.attention_mask, batch.last_hidden_state    the encoder on both texts, padded
  tokenizer.<i>.text, tokenizer.<i>.ids
"""

import io
import math
import shutil
import string
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import sentencepiece
import torch
import transformers
from torch import Tensor, nn

import common

TEXTS = {"long": "Hello there, it's a fine day.", "short": "Quiz me!"}
# Together well below the width, or the fitted stop head would magnify every rounding error.
STOP_STEPS = {"dropout": {"long": 20, "short": 9}, "steady": {"long": 12, "short": 5}}
TOKENIZER_CASES = ["  Two  spaces ", "Room 101 costs $5.", "café — “wait”", "你好 ok"]
NOISE_SEED = 7
STEADY_SCALE = 2.0**30


def configs(full: bool, variant: str) -> tuple[Any, Any]:
    model: dict[str, Any] = dict(max_text_positions=600, max_speech_positions=1876)
    vocoder: dict[str, Any] = {}
    if not full:
        # The short relative range lets the long text reach both of its ends.
        model |= dict(hidden_size=48, encoder_layers=2, decoder_layers=2, encoder_max_relative_position=8)
        model |= dict(encoder_attention_heads=4, decoder_attention_heads=3, encoder_ffn_dim=40, decoder_ffn_dim=24)
        model |= dict(speech_decoder_prenet_units=24, speech_decoder_postnet_units=8)
        vocoder |= dict(upsample_initial_channel=16)
    if variant == "steady":
        model |= dict(speech_decoder_prenet_dropout=1 - 1 / STEADY_SCALE)
    if variant == "steady" and not full:
        # optimum-intel cannot export a model whose encoder and decoder differ in their heads.
        model |= dict(hidden_size=36, encoder_layers=1, encoder_attention_heads=3, speech_decoder_postnet_layers=3)
        vocoder |= dict(upsample_rates=[8, 8, 4], upsample_kernel_sizes=[16, 15, 10], normalize_before=False)
        vocoder |= dict(resblock_kernel_sizes=[3, 5], resblock_dilation_sizes=[[1, 2], [1, 3]])
    return transformers.SpeechT5Config(**model), transformers.SpeechT5HifiGanConfig(**vocoder)


def write_processor(folder: Path, rng: common.Random, full: bool) -> Any:
    """79 pieces and two added tokens make the released vocabulary, which has no digits."""
    lines = [*common.made_up_lines(rng, common.LATIN), string.ascii_uppercase + " ,.\"';-?!:()[]{}/ —æéêœè"]
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=model,
        model_type="char",
        vocab_size=79,
        character_coverage=1.0,
        normalization_rule_name="nmt_nfkc" if full else "identity",  # the table would be 240 kB of every fixture
        num_threads=1,
        minloglevel=2,
        **dict(bos_id=0, pad_id=1, eos_id=2, unk_id=3),
    )
    (folder / "spm_char.model").write_bytes(model.getvalue())
    tokenizer = transformers.SpeechT5Tokenizer(str(folder / "spm_char.model"), model_max_length=600)
    tokenizer.add_special_tokens({"mask_token": transformers.AddedToken("<mask>", lstrip=True)})
    tokenizer.add_tokens(["<ctc_blank>"])
    transformers.SpeechT5Processor(transformers.SpeechT5FeatureExtractor(), tokenizer).save_pretrained(folder)
    return tokenizer


def randomise(model: Any, vocoder: Any, rng: common.Random, variant: str) -> None:
    """Gives every tensor values that matter, with activations near unit size."""
    common.randomise(model, rng)
    common.randomise(vocoder, rng)
    for name, parameter in model.named_parameters():
        if name.endswith("alpha"):
            parameter.fill_(rng.uniform(0.6, 1.4))
        elif name.endswith(("out_proj.weight", "output_dense.weight")):
            parameter *= 0.4  # or a deep post-norm stack makes all positions alike
    for layer in vocoder.upsampler:
        layer.weight *= math.sqrt(layer.stride[0] * layer.out_channels / layer.in_channels)
    vocoder.mean.copy_(0.1 * common.normal(rng, len(vocoder.mean)))
    vocoder.scale.copy_(torch.exp(0.2 * common.normal(rng, len(vocoder.scale))))

    # The frame that is fed back, the position and the speaker must each move the output.
    prenet, width = model.speecht5.decoder.prenet, model.config.hidden_size
    prenet.final_layer.weight *= 2
    joining = prenet.speaker_embeds_layer.weight
    joining *= math.sqrt(joining.shape[1] / width)
    joining[:, width:] = 0.5 * common.normal(rng, width, joining.shape[1] - width)
    if variant == "steady":
        for layer in [*prenet.layers[1:], prenet.final_layer]:
            layer.weight /= STEADY_SCALE


def traced_speech(model: Any, vocoder: Any, ids: Tensor, speaker: Tensor, **options: float) -> common.Arrays:
    """Runs generate_speech(), and returns what passed through it."""
    seen: dict[str, list[Tensor]] = {}

    def tap(key: str, module: nn.Module, pick: Any) -> Any:
        return module.register_forward_hook(lambda _m, _i, out: seen.setdefault(key, []).append(pick(out).clone()))

    twister = np.random.RandomState(NOISE_SEED)  # the same numbers as C++'s std::mt19937

    def draw(like: Tensor, p: float) -> Tensor:
        """Of the masks for all frames so far, only the last frame's is used."""
        noise = torch.from_numpy((twister.randint(2**32, size=like.shape[-1], dtype=np.uint32) >> 8) / 2**24)
        seen.setdefault("noise", []).append(noise.float())
        return (noise < p).float().expand_as(like)

    heads = model.speech_decoder_postnet
    hooks = [
        tap("encoder", model.speecht5.encoder, lambda out: out.last_hidden_state),
        tap("hidden", model.speecht5.decoder.wrapped_decoder, lambda out: out.last_hidden_state[0, -1]),
        tap("spectrum", heads.feat_out, lambda out: out.view(1, 2, -1)),
        tap("prob", heads.prob_out, torch.sigmoid),
    ]
    with mock.patch("torch.bernoulli", draw):
        mel, attention = model.generate_speech(ids, speaker, output_cross_attentions=True, **options)
    for hook in hooks:
        hook.remove()
    steps = {key: torch.stack(seen[key]) for key in ("hidden", "spectrum", "prob")}
    return steps | {
        "input_ids": ids,
        "last_hidden_state": seen["encoder"][0],
        "noise": torch.stack(seen["noise"]).view(len(steps["prob"]), -1, len(seen["noise"][0])),
        "cross_attention": attention,
        "spectrogram": mel[None],
        "waveform": vocoder(mel[None]),
    }


def calibrate(
    model: Any, vocoder: Any, ids: dict[str, Tensor], speaker: Tensor, rng: common.Random, variant: str
) -> None:
    """Fits the stop head, which feeds nothing back, to STOP_STEPS; and keeps the vocoder's tanh out of saturation."""
    hidden, targets = [], []
    for name, steps in STOP_STEPS[variant].items():
        ratio = (2 * steps + 1) / ids[name].shape[1]
        run = traced_speech(model, vocoder, ids[name], speaker, minlenratio=ratio, maxlenratio=ratio)
        hidden.append(run["hidden"])
        targets += [0.3 * common.normal(rng, steps - 1, 2) - 3, torch.tensor([[0.3, 0.35]]).logit()]
    head = model.speech_decoder_postnet.prob_out
    head.bias -= 3
    misses = torch.cat(targets) - head(torch.cat(hidden))
    head.weight += (torch.linalg.pinv(torch.cat(hidden).double()) @ misses.double()).T.float()

    levels: list[Tensor] = []
    hook = vocoder.conv_post.register_forward_hook(lambda _m, _i, out: levels.append(out))
    vocoder(run["spectrogram"])
    hook.remove()
    gain = 0.4 / levels[0].std()
    vocoder.conv_post.weight *= gain
    vocoder.conv_post.bias.sub_(levels[0].mean()).mul_(gain)


def record(out: Path, speaker: Tensor, variant: str) -> common.Arrays:
    """Works from the saved files."""
    model = transformers.SpeechT5ForTextToSpeech.from_pretrained(out / "checkpoint").eval()
    vocoder = transformers.SpeechT5HifiGan.from_pretrained(out / "vocoder").eval()
    tokenizer = transformers.SpeechT5Tokenizer.from_pretrained(out / "checkpoint")
    expected: common.Arrays = {"seed": [NOISE_SEED], "speaker": speaker}
    for name, text in TEXTS.items():
        run = traced_speech(model, vocoder, tokenizer(text, return_tensors="pt").input_ids, speaker)
        if len(run.pop("hidden")) != STOP_STEPS[variant][name]:
            raise ValueError(f"the {name} text did not stop where it should; try another seed")
        expected |= {f"{name}.{key}": value for key, value in (run | {"text": text}).items()}
    pair = tokenizer(list(TEXTS.values()), padding=True, return_tensors="pt")
    expected |= {f"batch.{key}": value for key, value in pair.items()}
    expected["batch.last_hidden_state"] = model.speecht5.encoder(pair.input_ids, pair.attention_mask)[0]
    for index, text in enumerate(TOKENIZER_CASES):
        expected |= {f"tokenizer.{index}.text": text, f"tokenizer.{index}.ids": tokenizer(text).input_ids}
    return expected


def main() -> None:
    parser = common.argument_parser(__doc__)
    parser.add_argument("--variant", choices=["dropout", "steady"], default="dropout")
    args = parser.parse_args()
    folder, rng = common.start(args)
    shutil.rmtree(args.out / "vocoder", ignore_errors=True)

    tokenizer = write_processor(folder, rng, args.full)
    model_config, vocoder_config = configs(args.full, args.variant)
    model = transformers.SpeechT5ForTextToSpeech(model_config).eval()
    vocoder = transformers.SpeechT5HifiGan(vocoder_config).eval()
    randomise(model, vocoder, rng, args.variant)
    speaker = common.normal(rng, 1, model_config.speaker_embedding_dim)  # far from unit length: the model normalises it
    ids = {name: tokenizer(text, return_tensors="pt").input_ids for name, text in TEXTS.items()}
    calibrate(model, vocoder, ids, speaker, rng, args.variant)

    # The released files are pickles, and fine-tunes are safetensors.
    model.save_pretrained(folder, safe_serialization=args.variant == "steady")
    vocoder.save_pretrained(args.out / "vocoder", safe_serialization=args.variant == "steady")
    np.save(args.out / "speaker.npy", speaker[0].numpy())
    common.save_expected(args.out, record(args.out, speaker, args.variant))


if __name__ == "__main__":
    main()
