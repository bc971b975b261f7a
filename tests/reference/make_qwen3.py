"""Makes a Qwen3-TTS oracle: random weights in checkpoint/, and what qwen-tts computes from those files in fp32.

expected.npz holds each graph's inputs and outputs as <graph>.<tensor>:
  text_embed, codec_embed, code_predictor, residual_embed
  talker                 a batch of two with row 1 left-padded; outputs at masked positions mean nothing
  talker_cache_prefill   the start of that batch, with an empty past_kv.<layer>.<key|value>
  talker_cache           the rest of it; its past is the prefill's present.<layer>.<key|value>
In base alone:
  reference.audio [samples]   the start of the sample at 24 kHz; not a whole number of frames
  tok_encoder            audio_codes of its first two seconds, as two rows; tok_encoder_long, of all of it
  tok_decoder            longer than the attention window; the last row ends in padding
  speaker_encoder        speaker_embedding of reference.audio
Greedy runs, one for each layout of the prefill. `runs` names them, and each has, after its name and a dot:
  text, language, non_streaming_mode [1], and where they apply speaker, instruct, ref_text, x_vector_only_mode [1]
  text_ids, prefill_embeds [1, positions, width], codes [frames, groups]
  talker_logits [frames + 1, vocabulary] before the penalty and the masks, predictor_logits [frames, groups - 1, codes]
  waveform [samples], in the runs `generate` and `generate_xvector` only
Base clones reference.audio, which gives reference.codes [frames, groups] and reference.speaker_embedding [width].
tokenizer.<i>.text and tokenizer.<i>.ids treat control tokens as plain text.
"""

from pathlib import Path
from typing import Any

import librosa
import torch
import transformers
from qwen_tts import Qwen3TTSModel
from torch import Tensor

import common
import qwen3_checkpoint
from qwen3_checkpoint import GROUPS, RATE, tap

Cases = dict[str, common.Arrays]

REFERENCE_SAMPLES = 48700
TRANSCRIPT = "Hello, this is a short test"
TEXT = "Hello there, it is a fine day."
LONG_TEXT = "Quick zephyrs vex daft Jim; 1234567890 jovial wizards pack my box."
INSTRUCTION = "Speak slowly and calmly."
TOKENIZER_CASES = [
    TEXT,
    "it's he'll DON'T we've",
    "McDonald's iPhone inTHEother",
    "Room 101, $5.50!\n\nNext",
    "a   b\t c ",
    "and/or...\n/x",
    "caf\u00e9 cafe\u0301",
    "你好，世界 \U0001f600",
    "हिन्दी",
    "Привет, こんにちは 안녕 مرحبا ٣٤ok",
    "a<|im_end|>b <tts_pad>",
]


def talker_cases(talker: Any) -> Cases:
    """One left-padded batch: in one piece, and then as a prefill and a cached continuation."""
    total, first = 7, 5
    embeds = torch.randn(2, total, talker.config.hidden_size)
    mask = torch.ones(2, total, dtype=torch.long)
    mask[1, :3] = 0
    positions = talker.get_rope_index(mask)[0].long()
    cache = transformers.DynamicCache()

    def run(begin: int, end: int, **options: Any) -> common.Arrays:
        feed = dict(inputs_embeds=embeds[:, begin:end], position_ids=positions[..., begin:end])
        feed["attention_mask"] = mask[:, :end]
        hidden = talker.model(**feed, **options).last_hidden_state
        return feed | dict(logits=talker.codec_head(hidden), hidden_states=hidden)

    def cached(name: str, length: int) -> common.Arrays:
        return {
            f"{name}.{layer}.{part}": tensor[:, :, :length].clone()
            for layer, pair in enumerate(cache.to_legacy_cache())
            for part, tensor in zip(("key", "value"), pair, strict=True)
        }

    options = dict(past_key_values=cache, use_cache=True)
    return {
        "talker": run(0, total, use_cache=False),
        "talker_cache_prefill": run(0, first, **options) | cached("past_kv", 0) | cached("present", first),
        "talker_cache": run(first, total, **options) | cached("present", total),
    }


def language_model_cases(talker: Any) -> Cases:
    sizes = talker.config
    text_ids = torch.randint(sizes.text_vocab_size, (2, 5))
    codec_ids = torch.randint(sizes.vocab_size, (2, 5))
    frame = torch.randint(talker.code_predictor.config.vocab_size, (2, GROUPS))
    hidden = torch.randn(2, sizes.hidden_size)
    tables = [talker.get_input_embeddings(), *talker.code_predictor.get_input_embeddings()]
    text_embeds = talker.text_projection(talker.get_text_embeddings()(text_ids))
    group_logits = talker.forward_sub_talker_finetune(frame, hidden)[0]
    step_embed = sum(table(ids) for table, ids in zip(tables, frame.T, strict=True))
    return talker_cases(talker) | {
        "text_embed": dict(text_ids=text_ids, text_embeds=text_embeds),
        "codec_embed": dict(codec_ids=codec_ids, codec_embeds=tables[0](codec_ids)),
        "code_predictor": dict(talker_hidden=hidden, codec_ids=frame, group_logits=group_logits),
        "residual_embed": dict(codec_ids=frame, step_embed=step_embed),
    }


def codec_cases(codec: Any, audio: Tensor, full: bool) -> Cases:
    def encode(rows: Tensor) -> common.Arrays:
        return dict(audio_codes=torch.stack(codec.encode(rows, torch.ones_like(rows, dtype=torch.long)).audio_codes))

    sizes = codec.decoder.config
    codes = torch.randint(sizes.codebook_size, (1 if full else 2, sizes.sliding_window + 7, GROUPS))
    codes[-1, -2:] = -1
    return {
        "tok_encoder": encode(audio[: 2 * RATE].view(2, RATE)),
        "tok_encoder_long": encode(audio[None]),
        "tok_decoder": dict(audio_codes=codes, waveform=codec.decoder(codes.clamp(min=0).transpose(1, 2))),
    }


def cloning_cases(tts: Any, audio: Tensor) -> Cases:
    prompt = tts.create_voice_clone_prompt((audio.numpy(), RATE), TRANSCRIPT)[0]
    return {
        "reference": dict(audio=audio, codes=prompt.ref_code, speaker_embedding=prompt.ref_spk_embedding),
        "speaker_encoder": dict(speaker_embedding=tts.model.extract_speaker_embedding(audio.numpy(), RATE)[None]),
    }


def requests(kind: str) -> Cases:
    """Returns the arguments of the package's generate_*() for each run. The first is the kind's default mode."""
    first: common.Arrays = dict(text=TEXT, language="english", non_streaming_mode=kind != "base")
    others: Cases
    if kind == "base":
        first |= dict(ref_text=TRANSCRIPT, x_vector_only_mode=False)
        xvector: common.Arrays = dict(x_vector_only_mode=True, ref_text=None)
        others = dict(short_text=dict(text="Hello"), long_text=dict(text=LONG_TEXT))
        others |= dict(non_streaming=dict(non_streaming_mode=True), xvector=xvector | dict(language="auto"))
        others |= dict(xvector_non_streaming=xvector | dict(non_streaming_mode=True))
    elif kind == "custom_voice":
        first |= dict(speaker="ryan", instruct=INSTRUCTION)
        others = dict(streaming=dict(non_streaming_mode=False, instruct=None, text="Hello there"))
        others |= dict(dialect=dict(speaker="eric", language="auto", instruct=None))
    else:
        first |= dict(instruct=INSTRUCTION)
        others = dict(streaming=dict(non_streaming_mode=False, language="auto"))
    return {"generate": first} | {f"generate_{name}": first | change for name, change in others.items()}


def generation_case(tts: Any, request: common.Arrays, audio: Tensor, frame_count: int) -> common.Arrays:
    talker, kind = tts.model.talker, tts.model.tts_model_type
    generate = tts.generate_voice_clone if kind == "base" else getattr(tts, f"generate_{kind}")
    clip = dict(ref_audio=(audio.numpy(), RATE)) if kind == "base" else {}
    with (
        tap([talker.model], lambda inputs, _: inputs["inputs_embeds"]) as fed,
        tap([talker.codec_head], lambda _, out: out[0, -1].clone()) as talker_logits,
        tap(talker.code_predictor.lm_head, lambda _, out: out[0, -1].clone()) as predictor_logits,
        tap([talker], lambda _, out: out.hidden_states[1]) as frames,
    ):
        waves, _ = generate(
            **request, **clip, do_sample=False, subtalker_dosample=False, max_new_tokens=frame_count + 1
        )
    codes = torch.cat(frames[1:])
    if len(codes) != frame_count:
        raise ValueError("a run ended early; try another seed")
    asked = {key: [int(value)] if isinstance(value, bool) else value for key, value in request.items()}
    return {key: value for key, value in asked.items() if value is not None} | {
        "text_ids": tts.processor(text=request["text"], return_tensors="pt").input_ids[0],
        "prefill_embeds": fed[0],
        "talker_logits": torch.stack(talker_logits),
        "predictor_logits": torch.stack(predictor_logits).view(frame_count, GROUPS - 1, -1),
        "codes": codes,
        "waveform": waves[0],
    }


def record(folder: Path, audio: Tensor, full: bool) -> common.Arrays:
    """Works from the saved files."""
    tts = Qwen3TTSModel.from_pretrained(str(folder), dtype=torch.float32, attn_implementation="eager")
    # For a local folder with a large vocabulary, transformers swaps in Mistral's way of splitting words.
    tokenizer = tts.processor.tokenizer = transformers.Qwen2Tokenizer.from_pretrained(folder)
    cases = language_model_cases(tts.model.talker)
    if tts.model.speaker_encoder is not None:
        cases |= codec_cases(tts.model.speech_tokenizer.model, audio, full) | cloning_cases(tts, audio)
    runs = requests(tts.model.tts_model_type)
    for name, request in runs.items():
        cases[name] = generation_case(tts, request, audio, frame_count=2 if full else 6)
        if name not in ("generate", "generate_xvector"):
            del cases[name]["waveform"]
    for index, text in enumerate(TOKENIZER_CASES):
        cases[f"tokenizer.{index}"] = dict(text=text, ids=tokenizer(text, split_special_tokens=True).input_ids)
    return {f"{case}.{key}": value for case in cases for key, value in cases[case].items()} | {"runs": " ".join(runs)}


def main() -> None:
    parser = common.argument_parser(__doc__)
    parser.add_argument("--kind", choices=["base", "custom_voice", "voice_design"], default="base")
    parser.add_argument("--size", choices=["0b6", "1b7"], default="0b6")
    parser.add_argument("--codec-of", metavar="NAME", help="link to the codec of this oracle beside OUT")
    args = parser.parse_args()
    folder, rng = common.start(args)
    torch.manual_seed(args.seed)
    audio = torch.from_numpy(librosa.resample(common.load_sample().numpy(), orig_sr=common.RATE, target_sr=RATE))
    audio = audio[:REFERENCE_SAMPLES]

    if args.codec_of:
        (folder / "speech_tokenizer").symlink_to(f"../../{args.codec_of}/checkpoint/speech_tokenizer")
    else:
        qwen3_checkpoint.write_codec(folder / "speech_tokenizer", args.full, audio)
    lines = common.made_up_lines(rng, common.LATIN)[:100] + TOKENIZER_CASES[:-1] * 12
    ids = qwen3_checkpoint.write_tokenizer(folder, lines, args.full)
    qwen3_checkpoint.write_model(folder, qwen3_checkpoint.model_config(args.full, args.kind, args.size, ids))
    common.save_expected(args.out, record(folder, audio, args.full))


if __name__ == "__main__":
    main()
