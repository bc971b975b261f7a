"""Runs exported graphs with onnxruntime alone, as an app would, on the inputs in an oracle's expected.npz.

Each layout's function takes a way to open a graph and the oracle, and returns named pairs of what the graph gave and
what the makers' code gave. As a script it saves the former, so that another version of onnxruntime can run it:

    graphs.py FUNCTION FOLDER EXPECTED.npz OUT_FOLDER PRECISION...
"""

import sys
from pathlib import Path

import numpy as np
import onnxruntime
import soundfile

import qwen3_graphs
from paths import SAMPLE


def graph_file(folder, graph, precision):
    """`graph` may be a pattern."""
    (path,) = folder.glob(f"{graph}.onnx" if precision == "fp32" else f"{graph}.{precision}.onnx")
    return path


def run(function, folder, precision, oracle):
    def open_graph(graph, always_fp32=False):
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        path = graph_file(folder, graph, "fp32" if always_fp32 else precision)
        session = onnxruntime.InferenceSession(str(path), options)
        names = [each.name for each in session.get_inputs()]

        def call(*inputs):
            return session.run(None, dict(zip(names, inputs, strict=True)))

        call.shapes = [each.shape for each in session.get_inputs()]
        return call

    return function(open_graph, oracle)


def relative_difference(actual, expected):
    """The largest difference, as a fraction of the largest expected value."""
    assert actual.shape == expected.shape
    return float(np.abs(actual - expected).max() / np.abs(expected).max())


def unpadded(batch, lengths):
    return np.concatenate([row[:length] for row, length in zip(batch, lengths, strict=True)])


def log_softmax(logits):
    return logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True)


def sensevoice(open_graph, oracle):
    model = open_graph("model")
    (batch,) = model(oracle["x"], oracle["x_length"], oracle["language"], oracle["text_norm"])
    features = oracle["audio_features"]
    length, auto, without_itn = np.int32([[features.shape[1]], [0], [15]])
    (logits,) = model(features, length, auto, without_itn)
    lengths = oracle["x_length"] + 4
    return {
        "batch logits": (unpadded(batch, lengths), unpadded(oracle["logits"], lengths)),
        "sample logits": (logits, oracle["audio_logits"]),
    }


def whisper(open_graph, oracle):
    mel, tokens = oracle["audio_features"], oracle["tokens"]
    cross = open_graph("*-encoder")(np.pad(mel, [(0, 0), (0, 0), (0, 3000 - mel.shape[2])], mode="edge"))
    decoder = open_graph("*-decoder")
    layers, _, _, width = cross[0].shape
    caches = [np.zeros([layers, 1, 448, width], np.float32)] * 2
    whole = decoder(tokens, *caches, *cross, np.int64([0]))[0]
    steps, offset = [], 0
    for part in np.split(tokens, range(3, tokens.shape[1]), axis=1):
        logits, *caches, _ = decoder(part, *caches, *cross, np.int64([offset]))
        steps.append(logits)
        offset += part.shape[1]
    return {
        "logits at once": (whole, oracle["logits"]),
        "logits step by step": (np.concatenate(steps, axis=1), oracle["logits"]),
    }


def wav2vec2(open_graph, oracle):
    model = open_graph("model")
    audio = soundfile.read(SAMPLE, dtype="float32")[0]
    pairs = {"sample": (model(audio[None], np.int64([len(audio)]))[0], log_softmax(oracle["audio_logits"]))}
    if "batch_audio" in oracle:
        batch, lengths = model(oracle["batch_audio"], oracle["batch_lengths"])[0], oracle["batch_logit_lengths"]
        pairs["batch"] = unpadded(batch, lengths), unpadded(log_softmax(oracle["batch_logits"]), lengths)
    return {f"{name} log-probabilities": pair for name, pair in pairs.items()}


def conformer(open_graph, oracle):
    (log_probs,) = open_graph("model")(oracle["audio_features"], oracle["audio_feature_length"].astype(np.int64))
    return {"log-probabilities": (log_probs, oracle["audio_log_probs"])}


def qwen3(open_graph, oracle):
    pairs = qwen3_graphs.language_model(open_graph, oracle)
    return pairs | qwen3_graphs.audio(open_graph, oracle) if "reference.audio" in oracle else pairs


def main(function, folder, expected, out, *precisions):
    for precision in precisions:
        pairs = run(globals()[function], Path(folder), precision, np.load(expected))
        np.savez(Path(out, precision), **{name: actual for name, (actual, _) in pairs.items()})


if __name__ == "__main__":
    main(*sys.argv[1:])
