"""Writes a Qwen3-TTS 12 Hz checkpoint with random weights, in the layout of the released ones.

The tiny model has 64 codes in a group and its control ids are moved down to match, so ids must be read from the config.
"""

import json
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tokenizers
import torch
import transformers
from qwen_tts.core import Qwen3TTSTokenizerV2Config, Qwen3TTSTokenizerV2Model
from qwen_tts.core.models import Qwen3TTSConfig, Qwen3TTSForConditionalGeneration
from safetensors.torch import save_file
from torch import Tensor, nn
from transformers.modeling_utils import no_init_weights
from transformers.models.qwen2.tokenization_qwen2 import PRETOKENIZE_REGEX

import common

RATE = 24000
GROUPS = 16
Settings = dict[str, Any]

# The released ids.
CONTROLS = dict(codec_pad_id=2148, codec_bos_id=2149, codec_eos_token_id=2150, codec_think_id=2154)
CONTROLS |= dict(codec_nothink_id=2155, codec_think_bos_id=2156, codec_think_eos_id=2157)
LANGUAGES = dict(english=2050, german=2053, spanish=2054, chinese=2055, japanese=2058, french=2061)
LANGUAGES |= dict(korean=2064, russian=2069, italian=2070, portuguese=2071)
DIALECTS = dict(sichuan_dialect=2062, beijing_dialect=2074)
SPEAKERS = dict(aiden=2861, sohee=2864, ono_anna=2873, eric=2875, dylan=2878, uncle_fu=3010)
SPEAKERS |= dict(ryan=3061, vivian=3065, serena=3066)
DIALECT_OF = dict(eric="sichuan_dialect", dylan="beijing_dialect")


@contextmanager
def tap(modules: Iterable[nn.Module], pick: Callable[[Any, Any], Any] = lambda _, out: out) -> Iterator[list[Any]]:
    """Collects pick(arguments, output) for each call of the modules."""
    seen: list[Any] = []

    def record(_module: nn.Module, args: Any, kwargs: Any, output: Any) -> None:
        seen.append(pick(args or kwargs, output))

    hooks = [module.register_forward_hook(record, with_kwargs=True) for module in modules]
    yield seen
    for hook in hooks:
        hook.remove()


def train_bpe(lines: list[str]) -> tuple[list[str], list[list[str]]]:
    """Returns the pieces and the merges of a small byte-level BPE."""
    bpe = tokenizers.Tokenizer(tokenizers.models.BPE())
    pre = tokenizers.pre_tokenizers
    words = pre.Split(tokenizers.Regex(PRETOKENIZE_REGEX), "isolated")
    bpe.pre_tokenizer = pre.Sequence([words, pre.ByteLevel(add_prefix_space=False, use_regex=False)])
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=600, initial_alphabet=pre.ByteLevel.alphabet(), show_progress=False
    )
    bpe.train_from_iterator([*lines, *["assistant\nuser\n"] * 200], trainer)  # a role must be one token
    trained = json.loads(bpe.to_str())["model"]
    return sorted(trained["vocab"], key=trained["vocab"].get), trained["merges"]


def write_tokenizer(folder: Path, lines: list[str], full: bool) -> dict[str, int]:
    """Returns the id of every token. A full vocabulary is padded so that the special ids are the released ones."""
    pieces, merges = train_bpe(lines)
    if full:
        pieces += [f"<unused{i}>" for i in range(len(pieces), 151643)]
        role = pieces.index("assistant")
        pieces[role], pieces[77091] = pieces[77091], pieces[role]
    special = ["<|endoftext|>", "<|im_start|>", "<|im_end|>", *(f"<|reserved{i}|>" for i in range(25 if full else 1))]
    special += ["<tts_pad>", "<tts_text_bos>", "<tts_text_eod>"]
    ids = {piece: i for i, piece in enumerate(pieces + special)}
    common.write_json(folder / "vocab.json", {piece: ids[piece] for piece in pieces}, compact=True)
    (folder / "merges.txt").write_text("#version: 0.2\n" + "".join(f"{a} {b}\n" for a, b in merges), encoding="utf-8")

    flags = dict(lstrip=False, normalized=False, rstrip=False, single_word=False, special=True)
    settings: Settings = dict(tokenizer_class="Qwen2Tokenizer", add_bos_token=False, add_prefix_space=False)
    settings |= dict(bos_token=None, eos_token="<|im_end|>", pad_token="<|endoftext|>", unk_token=None)
    settings |= dict(errors="replace", clean_up_tokenization_spaces=False, split_special_tokens=False)
    settings |= dict(model_max_length=131072, additional_special_tokens=special[1:])
    settings["added_tokens_decoder"] = {str(ids[token]): dict(content=token, **flags) for token in special}
    common.write_json(folder / "tokenizer_config.json", settings)
    processor: Settings = dict(padding_side="left", padding_value=0.0, processor_class="Qwen3TTSProcessor")
    common.write_json(folder / "preprocessor_config.json", processor | dict(return_attention_mask=True))
    return ids


def stack(layers: int, hidden: int, ffn: int, heads: int, kv_heads: int, head_dim: int, **more: Any) -> Settings:
    sizes = dict(num_hidden_layers=layers, hidden_size=hidden, intermediate_size=ffn, head_dim=head_dim)
    return sizes | dict(num_attention_heads=heads, num_key_value_heads=kv_heads, attention_bias=False) | more


def talker_config(full: bool, kind: str, large: bool) -> Settings:
    """A large talker is wider than its predictor, which brings small_to_mtp_projection."""
    codes = 2048 if full else 64

    def moved(table: dict[str, int]) -> dict[str, int]:
        return {name: i - 2048 + codes for name, i in table.items()}

    if full:
        width = 2048 if large else 1024
        talker = stack(28, width, 3 * width, 16, 8, 128, text_hidden_size=2048, text_vocab_size=151936)
        predictor, sections = stack(5, 1024, 3072, 16, 8, 128), [24, 20, 20]
    else:
        talker = stack(2, 64, 96, 4, 2, 32, text_hidden_size=48, text_vocab_size=640)
        predictor, sections = stack(2, 32 if large else 64, 64, 6, 2, 16), [6, 5, 5]
    both: Settings = dict(hidden_act="silu", rms_norm_eps=1e-6, rope_theta=1000000, num_code_groups=GROUPS)
    both |= dict(sliding_window=None, use_sliding_window=False, use_cache=True)
    predictor |= both | dict(model_type="qwen3_tts_talker_code_predictor", vocab_size=codes)
    predictor |= dict(max_position_embeddings=65536, rope_scaling=None)
    presets = moved(SPEAKERS) if kind == "custom_voice" else {}
    talker |= both | moved(CONTROLS) | dict(model_type="qwen3_tts_talker", vocab_size=codes + 1024)
    talker |= dict(max_position_embeddings=32768, position_id_per_seconds=13)
    talker["rope_scaling"] = dict(interleaved=True, mrope_section=sections, rope_type="default", type="default")
    talker["codec_language_id"] = moved(LANGUAGES | (DIALECTS if presets else {}))
    talker |= dict(spk_id=presets, spk_is_dialect={name: DIALECT_OF.get(name, False) for name in presets})
    return talker | dict(code_predictor_config=predictor)


def model_config(full: bool, kind: str, size: str, ids: dict[str, int]) -> Settings:
    talker = talker_config(full, kind, large=size == "1b7")
    config: Settings = dict(architectures=["Qwen3TTSForConditionalGeneration"], model_type="qwen3_tts")
    config |= dict(tokenizer_type="qwen3_tts_tokenizer_12hz", tts_model_size=size, tts_model_type=kind)
    config |= dict(assistant_token_id=ids["assistant"], im_start_token_id=ids["<|im_start|>"])
    config |= dict(im_end_token_id=ids["<|im_end|>"], tts_pad_token_id=ids["<tts_pad>"])
    config |= dict(tts_bos_token_id=ids["<tts_text_bos>"], tts_eos_token_id=ids["<tts_text_eod>"])
    config |= dict(talker_config=talker, transformers_version="4.57.3")
    if kind == "base":
        tiny = dict(enc_channels=[32, 32, 32, 32, 96], enc_attention_channels=12, enc_se_channels=20)
        config["speaker_encoder_config"] = dict({} if full else tiny, enc_dim=talker["hidden_size"], sample_rate=RATE)
    return config


def codec_config(full: bool) -> Settings:
    if full:
        encoder = stack(8, 512, 2048, 8, 8, 64, num_filters=64, codebook_size=2048, codebook_dim=256)
        decoder = stack(8, 512, 1024, 16, 16, 64, codebook_size=2048, codebook_dim=512, latent_dim=1024)
        decoder |= dict(decoder_dim=1536, sliding_window=72)
    else:
        encoder = stack(2, 32, 48, 2, 2, 16, num_filters=4, codebook_size=64, codebook_dim=12)
        decoder = stack(2, 32, 56, 4, 4, 16, codebook_size=64, codebook_dim=24, latent_dim=40)
        decoder |= dict(decoder_dim=96, sliding_window=6)
    both: Settings = dict(rope_theta=10000, max_position_embeddings=8000, layer_scale_initial_scale=0.01)
    both |= dict(num_semantic_quantizers=1)
    encoder |= both | dict(_frame_rate=12.5, sampling_rate=RATE, audio_channels=1, kernel_size=7, compress=2)
    encoder |= dict(residual_kernel_size=3, last_kernel_size=3, num_residual_layers=1, dilation_growth_rate=2)
    encoder |= dict(upsampling_ratios=[8, 6, 5, 4], hidden_act="gelu", norm_eps=1e-5, sliding_window=250)
    encoder |= dict(num_quantizers=32, pad_mode="constant", use_causal_conv=True, use_conv_shortcut=False)
    encoder |= dict(upsample_groups=encoder["hidden_size"])
    decoder |= both | dict(hidden_act="silu", rms_norm_eps=1e-5, num_quantizers=GROUPS, upsampling_ratios=[2, 2])
    decoder |= dict(semantic_codebook_size=2 * decoder["codebook_size"], upsample_rates=[8, 5, 4, 3])
    for half in (encoder, decoder):
        half["vector_quantization_hidden_dimension"] = half["codebook_dim"]
    config: Settings = dict(architectures=["Qwen3TTSTokenizerV2Model"], model_type="qwen3_tts_tokenizer_12hz")
    config |= dict(encoder_valid_num_quantizers=GROUPS, input_sample_rate=RATE, output_sample_rate=RATE)
    config |= dict(decode_upsample_rate=1920, encode_downsample_rate=1920, transformers_version="4.57.3")
    return config | dict(encoder_config=encoder, decoder_config=decoder)


def randomise(model: nn.Module) -> None:
    """Gives every stored float a value that matters, with activations near unit size."""
    for path, module in model.named_modules():
        for name, tensor in [*module.named_parameters(recurse=False), *module.named_buffers(recurse=False)]:
            if not tensor.is_floating_point() or name in module._non_persistent_buffers_set or name == "initialized":
                continue
            if name == "bias":
                tensor.normal_(0, 0.1)
            elif name in ("alpha", "beta"):  # Snake's, stored as logarithms
                tensor.normal_(-0.3 if name == "alpha" else 0.5, 0.3)
            elif name in ("scale", "gamma"):
                tensor.uniform_(0.2, 0.7)
            elif tensor.ndim == 1:  # a norm's gain, or cluster_usage
                tensor.uniform_(0.6, 1.4)
            elif isinstance(module, nn.Embedding) or name in ("embed_sum", "embedding_sum"):
                tensor.normal_(0, 0.3)
            elif isinstance(module, nn.ConvTranspose1d):
                tensor.normal_(0, 0.7 * math.sqrt(module.stride[0] / (tensor.shape[0] * tensor.shape[2])))
            else:
                gain = 0.4 if path.endswith("conv2.conv") else 1.0  # the codec's residual branches
                tensor.normal_(0, gain / math.sqrt(tensor[0].numel()))


def standardise(conv: Any, run: Callable[[], Any], deviation: float) -> None:
    """Rescales a convolution so that, during run(), each output channel has mean 0 and this deviation."""
    with tap([conv]) as seen:
        run()
    gain = deviation / seen[0].std((0, 2))
    conv.weight *= gain[:, None, None]
    conv.bias.sub_(seen[0].mean((0, 2))).mul_(gain)


def save_weights(model: nn.Module, folder: Path, dtype: torch.dtype) -> None:
    tensors = {name: tensor.to(dtype).contiguous() for name, tensor in model.state_dict().items()}
    save_file(tensors, folder / "model.safetensors", metadata={"format": "pt"})
    (folder / "model.safetensors").chmod(0o644)  # safetensors leaves it private


def write_codec(folder: Path, full: bool, audio: Tensor) -> None:
    folder.mkdir()
    config = codec_config(full)
    common.write_json(folder / "config.json", config)
    common.write_json(folder / "configuration.json", dict(framework="pytorch", task="feature-extraction"))
    transformers.EncodecFeatureExtractor(sampling_rate=RATE).save_pretrained(folder)
    with no_init_weights():
        codec = Qwen3TTSTokenizerV2Model(Qwen3TTSTokenizerV2Config.from_pretrained(folder)).eval()
    randomise(codec)
    # The codes must follow the audio, and only the peaks of the waveform may reach the clamp.
    front = codec.encoder.encoder
    front.layers[0].conv.weight *= 20
    standardise(front.layers[-1].conv, lambda: front(audio[None, None]), 1.0)
    codes = torch.randint(config["decoder_config"]["codebook_size"], (1, GROUPS, 6))
    standardise(codec.decoder.decoder[-1].conv, lambda: codec.decoder(codes), 0.35)
    save_weights(codec, folder, torch.float32 if full else torch.bfloat16)


def write_model(folder: Path, config: Settings) -> None:
    common.write_json(folder / "config.json", config)
    sampling: Settings = dict(temperature=0.9, top_p=1.0, top_k=50)
    sampling |= {f"subtalker_{name}": value for name, value in sampling.items()}
    sampling |= dict(do_sample=True, subtalker_dosample=True, repetition_penalty=1.05, max_new_tokens=8192)
    common.write_json(folder / "generation_config.json", sampling)
    with no_init_weights():
        model = Qwen3TTSForConditionalGeneration(Qwen3TTSConfig.from_pretrained(folder))
    randomise(model)
    model.talker.codec_head.weight[config["talker_config"]["codec_eos_token_id"]] = 0  # so that no run ends early
    if model.speaker_encoder is not None:
        model.speaker_encoder.blocks[0].conv.weight *= 0.1  # log-mels are near -6, not of unit size
    save_weights(model, folder, torch.bfloat16)
