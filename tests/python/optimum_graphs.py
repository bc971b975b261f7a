"""Runs ONNX files in optimum's layout as its clients do, but with onnxruntime alone. Prints JSON: how far each result
is from the makers', as a fraction of the largest value. It is a script, so that any onnxruntime can run it:

    optimum_graphs.py whisper|wav2vec2 FOLDER EXPECTED.npz SUFFIX...
"""

import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import soundfile

from graphs import relative_difference
from paths import SAMPLE


def open_graph(folder, name):
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(str(folder / "onnx" / f"{name}.onnx"), options)


def decode(decoder, encoded, parts, first_past):
    """The logits of the tokens in `parts`, and their cross-attention [layers, rows, heads, tokens, frames].

    The caches start as `first_past` positions of zeros.
    """
    feed = {"encoder_hidden_states": encoded}
    for port in decoder.get_inputs()[2:-1]:
        feed[port.name] = np.zeros([len(encoded), port.shape[1], first_past, port.shape[3]], np.float32)
    names, logits, weights = [port.name for port in decoder.get_outputs()], [], []
    for part in parts:
        feed |= {"input_ids": part, "use_cache_branch": np.array([bool(logits)])}
        outputs = dict(zip(names, decoder.run(None, feed), strict=True))
        for name, value in outputs.items():
            if name.startswith("present") and not (logits and ".encoder." in name):
                feed[name.replace("present", "past_key_values")] = value
        weights.append(np.stack([value for name, value in outputs.items() if name.startswith("cross_attentions")]))
        np.testing.assert_allclose(weights[-1].sum(-1), 1, atol=1e-4)
        logits.append(outputs["logits"])
    return np.concatenate(logits, axis=1), np.concatenate(weights, axis=3)


def whisper(folder, suffix, oracle):
    mel, tokens, wanted = (oracle[name].repeat(2, axis=0) for name in ["audio_features", "tokens", "logits"])
    mel = np.pad(mel, [(0, 0), (0, 0), (0, 3000 - mel.shape[2])], mode="edge")
    (encoded,) = open_graph(folder, f"encoder_model{suffix}").run(["last_hidden_state"], {"input_features": mel})
    decoder = open_graph(folder, f"decoder_model_merged{suffix}")
    parts = np.split(tokens, [3, 4, 5, 7, 8], axis=1)
    return {
        "at once": (decode(decoder, encoded, [tokens], first_past=0)[0], wanted),
        "in steps": (decode(decoder, encoded, parts, first_past=0)[0], wanted),
        "in steps, as optimum 1 starts them": (decode(decoder, encoded, parts, first_past=1)[0], wanted),
    }


def wav2vec2(folder, suffix, oracle):
    audio = soundfile.read(SAMPLE, dtype="float32")[0][None].repeat(2, axis=0)
    if json.loads((folder / "preprocessor_config.json").read_text())["do_normalize"]:
        audio = (audio - audio.mean()) / np.sqrt(audio.var() + np.float32(1e-7))
    (logits,) = open_graph(folder, f"model{suffix}").run(["logits"], {"input_values": audio})
    return {"logits": (logits, oracle["audio_logits"].repeat(2, axis=0))}


def main(family, folder, expected, *suffixes):
    pairs = {suffix: globals()[family](Path(folder), suffix, np.load(expected)) for suffix in suffixes}
    print(json.dumps({s: {name: relative_difference(*pair) for name, pair in pairs[s].items()} for s in suffixes}))


if __name__ == "__main__":
    main(*sys.argv[1:])
