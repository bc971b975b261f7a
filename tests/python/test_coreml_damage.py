"""Our reader refuses what Apple's loader refuses, and what that misses. Programs are edited with Apple's own schema."""

import shutil
import struct

import pytest
from coremltools.proto import Model_pb2

import paths
from mil import DATA

MODEL = DATA / "model.mlmodel"
WEIGHTS = DATA / "weights" / "weight.bin"


class Spec:
    def __init__(self, content):
        self.model = Model_pb2.Model.FromString(content)
        self.program = self.model.mlProgram
        self.function = self.program.functions["main"]
        self.block = self.function.block_specializations["CoreML7"]
        self.blamed = "model.mlmodel"

    def find(self, kind):
        return next(each for each in self.block.operations if each.type == kind)

    def blame(self, operation):
        """Returns an operation to edit, which the error must then name."""
        self.blamed = f"model.mlmodel: operation {operation.outputs[0].name} ("
        return operation

    def first(self, kind):
        return self.blame(self.find(kind))

    def weight(self):
        constants = (each for each in self.block.operations if each.type == "const")
        return self.blame(next(each for each in constants if each.attributes["val"].HasField("blobFileValue")))

    def blob(self):
        return self.weight().attributes["val"].blobFileValue


def declared(operation):
    return operation.outputs[0].type.tensorType


def grow(tensor_type):
    tensor_type.dimensions[-1].constant.size += 1


def add_axes(tensor_type):
    while len(tensor_type.dimensions) < 6:
        tensor_type.dimensions.add().constant.size = 1
    tensor_type.rank = 6


def bind(operation, key, name):
    operation.inputs[key].Clear()
    operation.inputs[key].arguments.add().name = name


def add_copy(spec, name=None):
    spec.block.operations.append(spec.find("const"))
    copy = spec.block.operations[-1]
    copy.outputs[0].name = name or copy.outputs[0].name
    spec.blame(copy)


def add_attribute(owner, spec):
    owner.attributes["extra"].CopyFrom(spec.find("const").attributes["name"])


def computed_weight(spec):
    layer = spec.first("linear")
    bind(layer, "weight", layer.inputs["x"].arguments[0].name)


def mixed_types(spec):
    bind(spec.first("linear"), "x", spec.find("layer_norm").outputs[0].name)


PROGRAM_FAULTS = [
    ("specification version", lambda s: setattr(s.model, "specificationVersion", 9)),
    ("program version", lambda s: setattr(s.program, "version", 2)),
    ("opset", lambda s: setattr(s.function, "opset", "CoreML8")),
    ("doc string", lambda s: setattr(s.program, "docString", "text")),
    ("doc string", lambda s: setattr(s.weight().attributes["val"], "docString", "text")),
    ("the program has the unknown attribute", lambda s: add_attribute(s.program, s)),
    ("the function has a field", lambda s: add_attribute(s.function, s)),
    ("the block has a field", lambda s: add_attribute(s.block, s)),
    ("no attribute named extra", lambda s: add_attribute(s.first("linear"), s)),
    ("type of operation is unknown", lambda s: setattr(s.first("softmax"), "type", "softest")),
    ("no parameter named extra", lambda s: bind(s.first("softmax"), "extra", "features")),
    ("lacks the parameter strides", lambda s: s.first("conv").inputs.pop("strides")),
    ("lacks the parameter epsilon", lambda s: s.first("layer_norm").inputs.pop("epsilon")),
    ("lacks the attribute zero_point", lambda s: s.first("constexpr_affine_dequantize").attributes.pop("zero_point")),
    ("not defined before it", lambda s: bind(s.first("softmax"), "x", "logits")),
    ("must be a constant", computed_weight),
    ("mix f16 and f32", mixed_types),
    ("it declares", lambda s: grow(declared(s.first("linear")))),
    ("it declares", lambda s: setattr(declared(s.first("linear")), "dataType", 11)),
    ("it declares", lambda s: grow(declared(s.weight()))),
    ("it declares", lambda s: grow(declared(s.first("constexpr_affine_dequantize")))),
    ("Core ML allows 5", lambda s: add_axes(declared(s.first("reshape")))),
    ("defined twice", add_copy),
    ("not a legal name", lambda s: add_copy(s, "a.b")),
    ("not a legal name", lambda s: add_copy(s, "state")),
    ("the description has the inputs", lambda s: setattr(s.model.description.input[0], "name", "other")),
    ("the description has the outputs", lambda s: s.model.description.output[0].type.multiArrayType.shape.append(1)),
    ("no operation makes it", lambda s: s.block.outputs.append("other")),
    ("expected weights in", lambda s: setattr(s.blob(), "fileName", "@model_path/other/weight.bin")),
    ("no blob of weight.bin starts", lambda s: setattr(s.blob(), "offset", s.blob().offset + 64)),
    ("which is not", lambda s: grow(s.weight().attributes["val"].type.tensorType)),
]


def overwrite(offset, number):
    return lambda content: content[:offset] + struct.pack("<I", number) + content[offset + 4 :]


FILE_FAULTS = [
    (WEIGHTS, "the header counts", overwrite(0, 1)),
    (WEIGHTS, "expected version 2", overwrite(4, 1)),
    (WEIGHTS, "sentinel", overwrite(64, 0)),
    (WEIGHTS, "of type 3", overwrite(68, 3)),
    (WEIGHTS, "64-byte boundary", overwrite(80, 132)),
    (WEIGHTS, "truncated", lambda content: content[:-1]),
    (MODEL, "truncated", lambda content: content[:-1]),
    (MODEL, "no ML Program", lambda content: b""),
    ("Manifest.json", "fileFormatVersion", lambda content: content.replace(b"1.0.0", b"2.0.0")),
    ("Manifest.json", "does not describe", lambda content: content.replace(b"CoreML/weights", b"CoreML/../..")),
    ("Manifest.json", "does not describe", lambda content: content.replace(b'"description"', b'"other"')),
    ("Manifest.json", "does not name", lambda content: content.replace(b'Identifier": "', b'Identifier": "0')),
]


@pytest.fixture(scope="module")
def sound_bundle(voxport, tmp_path_factory):
    folder = tmp_path_factory.mktemp("coreml")
    source = paths.FIXTURES / "sensevoice" / "checkpoint"
    voxport("export", source, "--to", "coreml", "--precision", "int8", "--window", 5, "-o", folder)
    return folder


@pytest.fixture
def package(sound_bundle, tmp_path):
    return shutil.copytree(sound_bundle, tmp_path / "bundle") / "speech_model.mlpackage"


def transcribe(voxport, package, status):
    return voxport("transcribe", paths.SAMPLE, "--no-vad", "-m", package.parent, status=status)


def test_a_package_that_apples_code_saved_again_still_runs(voxport, package):
    before = transcribe(voxport, package, status=0).stdout
    spec = Spec((package / MODEL).read_bytes())
    spec.model.description.metadata.author = "an app's maker"
    (package / MODEL).write_bytes(spec.model.SerializeToString())
    assert transcribe(voxport, package, status=0).stdout == before


@pytest.mark.parametrize(("cause", "damage"), PROGRAM_FAULTS, ids=[fault[0] for fault in PROGRAM_FAULTS])
def test_a_damaged_program_is_refused_by_file_and_operation(voxport, package, cause, damage):
    spec = Spec((package / MODEL).read_bytes())
    damage(spec)
    (package / MODEL).write_bytes(spec.model.SerializeToString())
    error = transcribe(voxport, package, status=1).stderr
    assert str(package) in error and spec.blamed in error and cause in error


@pytest.mark.parametrize(("file", "cause", "damage"), FILE_FAULTS, ids=[fault[1] for fault in FILE_FAULTS])
def test_a_damaged_file_is_refused_by_name(voxport, package, file, cause, damage):
    path = package / file
    path.write_bytes(damage(path.read_bytes()))
    error = transcribe(voxport, package, status=1).stderr
    assert str(package) in error and path.name in error and cause in error


@pytest.mark.parametrize("file", [MODEL, WEIGHTS, "Manifest.json"], ids=str)
def test_a_missing_file_is_named(voxport, package, file):
    (package / file).unlink()
    assert str(package / file) in transcribe(voxport, package, status=1).stderr
