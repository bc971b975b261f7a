"""Qwen3-TTS's part of graphs.py. Each graph is opened, used and let go, as at full size they take gigabytes."""

import numpy as np

# Each graph that has no state, with its inputs and its one output.
PLAIN = {
    "text_embed": ("text_ids", "text_embeds"),
    "codec_embed": ("codec_ids", "codec_embeds"),
    "code_predictor": ("talker_hidden", "codec_ids", "group_logits"),
    "residual_embed": ("codec_ids", "step_embed"),
}
TALKER_INPUTS = ["inputs_embeds", "position_ids", "attention_mask"]


def cache_names(oracle):
    layers = sum(key.startswith("talker_cache.present.") for key in oracle) // 2
    return [f"{layer}.{part}" for layer in range(layers) for part in ["key", "value"]]


def talker_call(graph, oracle, case, past=()):
    """Compares where the mask is 1. Returns the pairs and the new cache."""
    logits, hidden, *present = graph(*(oracle[f"{case}.{name}"] for name in TALKER_INPUTS), *past)
    mask = oracle[f"{case}.attention_mask"] == 1
    real = mask[:, -logits.shape[1] :]
    outputs = {"logits": logits, "hidden_states": hidden}
    pairs = {f"{case} {name}": (value[real], oracle[f"{case}.{name}"][real]) for name, value in outputs.items()}
    if present:
        wanted = [oracle[f"{case}.present.{name}"] for name in cache_names(oracle)]
        pairs[f"{case} present"] = tuple(np.stack(cache).transpose(1, 3, 0, 2, 4)[mask] for cache in [present, wanted])
    return pairs, present


def cached_talker(graph, oracle):
    empty = [oracle[f"talker_cache_prefill.past_kv.{name}"] for name in cache_names(oracle)]
    pairs, cache = talker_call(graph, oracle, "talker_cache_prefill", empty)
    return pairs | talker_call(graph, oracle, "talker_cache", cache)[0]


def first_frame(open_graph, oracle):
    """From the prefill of a real request to the logits of all its first frame's codes."""
    embeds = oracle["generate.prefill_embeds"]
    mask = np.ones(embeds.shape[:2], np.int64)
    talker = open_graph("talker")
    pairs = talker_call(talker, oracle, "talker")[0]
    logits, hidden = talker(embeds, np.stack([mask.cumsum(1) - 1] * 3), mask)
    (groups,) = open_graph("code_predictor")(hidden[:, -1], oracle["generate.codes"][:1])
    return pairs | {
        "first frame, code 0": (logits[0, -1], oracle["generate.talker_logits"][0]),
        "first frame, other codes": (groups[0], oracle["generate.predictor_logits"][0]),
    }


def language_model(open_graph, oracle):
    pairs = {}
    for graph, names in PLAIN.items():
        *inputs, wanted = (oracle[f"{graph}.{name}"] for name in names)
        pairs[graph] = open_graph(graph, always_fp32=graph == "text_embed")(*inputs)[0], wanted
    return pairs | first_frame(open_graph, oracle) | cached_talker(open_graph("talker_cache"), oracle)


def streamed(graph, frames, cuts):
    state = [np.zeros([len(frames), *shape[1:]], np.float32) for shape in graph.shapes[1:]]
    for part in np.split(frames, cuts, axis=1):
        result, *state = graph(part, *state)
        yield result


def decoder(open_graph, oracle):
    codes = oracle["tok_decoder.audio_codes"]
    (waveform,) = open_graph("tok_decoder")(codes)
    latents = np.concatenate(list(streamed(open_graph("tok_decoder_latent"), codes, [1, 2, 10])), axis=1)
    stream = np.concatenate(list(streamed(open_graph("tok_decoder_wave"), latents, [1, 4, 12])), axis=2)
    return {"tok_decoder": (waveform, oracle["tok_decoder.waveform"]), "stream against one pass": (stream, waveform)}


def audio(open_graph, oracle):
    clip = oracle["reference.audio"]
    encoder = open_graph("tok_encoder", always_fp32=True)
    (speakers,) = open_graph("speaker_encoder", always_fp32=True)(np.stack([clip[::-1], clip]))
    return decoder(open_graph, oracle) | {
        "tok_encoder": (encoder(clip[:48000].reshape(2, 1, -1))[0], oracle["tok_encoder.audio_codes"]),
        "tok_encoder, any length": (encoder(clip[None, None])[0], oracle["tok_encoder_long.audio_codes"]),
        "speaker_encoder": (speakers[1:], oracle["speaker_encoder.speaker_embedding"]),
    }
