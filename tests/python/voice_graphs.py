"""Runs the graphs of Piper's voices and of Kokoro, ours and the published ones, in ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime


def session_of(model):
    """Of a file, or of a model that was changed."""
    return onnxruntime.InferenceSession(model.SerializeToString() if isinstance(model, onnx.ModelProto) else model)


def run_graph(folder, name, **inputs):
    """Of the layout "voxport". It is given those of the inputs that it takes."""
    session = session_of(folder / f"{name}.onnx")
    return session.run(None, {port.name: inputs[port.name] for port in session.get_inputs()})


def with_constant_noise(file, *outputs):
    """All its noise is 0.4, however it lays that out. The first output of each kind of node in `outputs` is added."""
    model = onnx.load(file)
    for node in model.graph.node:
        if node.op_type == "RandomNormalLike":
            del node.attribute[:]
            node.attribute.extend([onnx.helper.make_attribute("mean", 0.4), onnx.helper.make_attribute("scale", 1e-20)])
        if node.op_type in outputs:
            model.graph.output.append(onnx.helper.make_empty_tensor_value_info(node.output[0]))
    return session_of(model)


def difference(found, wanted):
    """As a share of the largest value."""
    assert np.shape(found) == np.shape(wanted)
    return np.abs(found - wanted).max() / np.abs(wanted).max()


def spectral_snr(found, wanted):
    """In dB, of the magnitudes in windows of 1,024 samples."""
    assert len(found) == len(wanted)
    windows = (np.lib.stride_tricks.sliding_window_view(each, 1024)[::256] for each in (found, wanted))
    ours, theirs = (np.abs(np.fft.rfft(each * np.hanning(1024))) for each in windows)
    return 10 * np.log10((theirs**2).sum() / max(((ours - theirs) ** 2).sum(), 1e-30))


def spoken(voxport, text, model, *options, **how):
    pcm = voxport("speak", text, "-m", model, "-o", "-", *options, encoding=None, **how).stdout
    return np.frombuffer(pcm, "<i2") / 2**15


def made_up_voice(path, seed=0):
    """For Kokoro. Returns its styles."""
    styles = (0.2 * np.random.default_rng(seed).standard_normal((510, 1, 256))).astype("f")
    path.parent.mkdir(exist_ok=True)
    styles.tofile(path)
    return styles
