"""Loads and runs a Core ML package with Apple's own code, on any system, and with nothing of voxport's reader.

coremltools works out an operation's value when its inputs are constants. So each operation of the loaded program is
built again on the values so far. NumPy stands in for the three that lack such value inference.
"""

import re
import shutil
import tempfile
from pathlib import Path

import coremltools
import numpy as np
from coremltools import libmilstoragepython  # noqa: F401  Only the binary wheel has Apple's reader of weights.
from coremltools.converters.mil.frontend.milproto.load import load
from coremltools.converters.mil.mil import Builder, Function

DATA = Path("Data", "com.apple.CoreML")
IOS17 = coremltools.target.iOS17
TYPES = {65568: "f32", 65552: "f16", 131104: "i32"}
# Of Swift, C and Objective-C.
KEYWORDS = set(
    re.findall(
        r"\w+",
        """as associatedtype auto await bool break case catch char class const continue default defer deinit do double
        else enum extension extern fallthrough false fileprivate float for func goto guard id if import in init inline
        inout int internal is let long nil operator private protocol public register repeat restrict rethrows return
        self short signed sizeof static struct subscript super switch throw throws true try typealias typedef union
        unsigned var void volatile where while""",
    )
)
# What the generated code itself names: where it spells the model's class, and in the classes of inputs and outputs.
XCODE_LOCALS = {"model", "modelURL", "configuration", "handler", "result", "error"}
XCODE_MEMBERS = {
    "provider",
    "featureName",
    "featureNames",
    "featureValue",
    "description",
    "hash",
    "superclass",
    "error",
}


def silu(x):
    return (x * (0.5 + 0.5 * np.tanh(x.astype(np.float32) / 2))).astype(x.dtype)


def conv(x, weight, bias, strides, pad_type, pad, dilations, groups):
    assert pad_type == "custom"
    axes = tuple(range(2, x.ndim))
    padded = np.pad(x.astype(np.float32), [(0, 0), (0, 0), *pad.reshape(-1, 2)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (np.array(weight.shape[2:]) - 1) * dilations + 1, axes)
    windows = windows[:, :, *(slice(None, None, step) for step in [*strides, *dilations])]
    places = windows.shape[2 : x.ndim]
    # [batch, groups, places, channels of a group * taps] times [groups, channels of a group * taps, outputs of a group]
    windows = windows.reshape(len(x), groups, weight.shape[1], np.prod(places), -1).swapaxes(2, 3)
    filters = weight.astype(np.float32).reshape(groups, len(weight) // groups, -1).swapaxes(1, 2)
    sums = (windows.reshape(*windows.shape[:3], -1) @ filters).swapaxes(2, 3).reshape(len(x), len(weight), -1)
    return (sums + bias[:, None]).reshape(len(x), len(weight), *places).astype(x.dtype)


def lstm(x, initial_h, initial_c, direction, output_sequence, **settings):
    """By the equations of Apple's documentation, whose gates are in the order input, forget, output, cell."""
    activations = [settings[name] for name in ("recurrent_activation", "cell_activation", "activation")]
    assert (direction, output_sequence, activations) == ("bidirectional", True, ["sigmoid", "tanh", "tanh"])
    halves = []
    for side, (suffix, step) in enumerate([("", 1), ("_back", -1)]):
        h, c = (np.split(state, 2, axis=1)[side] for state in (initial_h, initial_c))
        weights, recurrent, bias = (settings[name + suffix] for name in ("weight_ih", "weight_hh", "bias"))
        states = []
        for frame in x[::step]:
            *gates, cell = np.split(frame @ weights.T + h @ recurrent.T + bias, 4, axis=1)
            enter, forget, leave = (0.5 + 0.5 * np.tanh(gate / 2) for gate in gates)
            c = forget * c + enter * np.tanh(cell)
            h = leave * np.tanh(c)
            states.append(h)
        halves.append(np.stack(states[::step]))
    return np.concatenate(halves, axis=2)


def evaluate(operation, values):
    if operation.op_type == "const":
        value = operation.outputs[0].val
        return bool(value) if isinstance(value, np.bool_) else value  # NumPy's reductions want Python's own.
    if operation.op_type.startswith("constexpr_"):
        return operation.materialized_val_inference()
    arguments = {
        key: [values[each] for each in bound] if isinstance(bound, tuple | list) else values[bound]
        for key, bound in operation.inputs.items()
    }
    if operation.op_type in ("conv", "lstm", "silu"):
        return globals()[operation.op_type](**arguments)
    with Function({}, opset_version=IOS17):
        return getattr(Builder, operation.op_type)(**arguments).val


class Package:
    def __init__(self, path):
        # Apple's reader rewrites the manifest, so it gets a copy, without the weights' bytes.
        with tempfile.TemporaryDirectory() as scratch:
            copy = shutil.copytree(path, Path(scratch, path.name), ignore=shutil.ignore_patterns("*.bin"))
            self.spec = coremltools.utils.load_spec(str(copy))
        program = load(self.spec, IOS17, str(path / DATA / "weights"))
        program._check_early_error_out_for_invalid_program()
        self.function = program.functions["main"]
        self.metadata = dict(self.spec.description.metadata.userDefined)

    @property
    def signature(self):
        def text(features):
            arrays = {feature.name: feature.type.multiArrayType for feature in features}
            return " ".join(f"{name} {TYPES[array.dataType]}{list(array.shape)}" for name, array in arrays.items())

        return f"{text(self.spec.description.input)} -> {text(self.spec.description.output)}"

    @property
    def written_operations(self):
        return self.spec.mlProgram.functions["main"].block_specializations["CoreML7"].operations

    def input_shape(self, index):
        return tuple(self.spec.description.input[index].type.multiArrayType.shape)

    def trace(self, *inputs):
        """Yields each operation with its result."""
        values = dict(zip(self.function.inputs.values(), inputs, strict=True))
        for variable, value in values.items():
            assert value.shape == variable.shape
        for operation in self.function.operations:
            variable = operation.outputs[0]  # Nothing reads an LSTM's others.
            values[variable] = value = evaluate(operation, values)
            assert value is not None and np.shape(value) == variable.shape, operation
            yield operation, value

    def __call__(self, *inputs):
        wanted = self.function.outputs
        results = {each.outputs[0]: value for each, value in self.trace(*inputs) if each.outputs[0] in wanted}
        return [results[variable] for variable in wanted]


def clashes_in_xcode(stem, package):
    """The names that the Swift or Objective-C classes which Xcode makes of a package could not have."""
    description = package.spec.description
    inputs, outputs = ([port.name for port in ports] for ports in (description.input, description.output))
    clashes = {re.sub(r"\W", "_", stem)} & (KEYWORDS | XCODE_LOCALS)
    for name in inputs + outputs:
        # Objective-C takes a getter with one of these prefixes to return a new object.
        if name in KEYWORDS | XCODE_MEMBERS or re.match(r"_*(alloc|copy|init|mutableCopy|new)(?![a-z])", name):
            clashes.add(name)
    # The selector for these inputs would be that of the method which takes them all in one object.
    if inputs in (["features"], ["features", "options"]):
        clashes.add("features")
    return clashes
