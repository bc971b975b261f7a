"""whisper.cpp's and OpenAI's files, read and written without voxport."""

import io
import pickle
import struct
import sys
import types
import zipfile
from dataclasses import dataclass
from unittest import mock

import numpy as np
from gguf import GGML_QUANT_SIZES, GGMLQuantizationType, quants

SIZES = "n_vocab n_audio_ctx n_audio_state n_audio_head n_audio_layer n_text_ctx n_text_state n_text_head n_text_layer"
SIZES = [*SIZES.split(), "n_mels"]
TYPE_OFFSET = 4 + 4 * len(SIZES)


@dataclass
class Stored:
    type: GGMLQuantizationType
    shape: tuple
    content: bytes

    def values(self):
        rows = np.frombuffer(self.content, np.uint8).reshape(*self.shape[:-1], -1)
        return quants.dequantize(rows, self.type).reshape(self.shape)


class Ggml:
    def __init__(self, path):
        file = io.BytesIO(path.read_bytes())

        def numbers(count):
            return struct.unpack(f"<{count}i", file.read(4 * count))

        assert file.read(4) == b"lmgg"
        self.sizes = dict(zip(SIZES, numbers(len(SIZES)), strict=True))
        _, bands, bins = numbers(3)
        self.filters = np.frombuffer(file.read(4 * bands * bins), np.float32).reshape(bands, bins)
        for _ in range(*numbers(1)):
            file.read(*numbers(1))
        self.start = file.getvalue()[: file.tell()]
        self.tensors = {}
        while file.tell() < len(file.getbuffer()):
            rank, length, number = numbers(3)
            shape, name, kind = numbers(rank)[::-1], file.read(length).decode(), GGMLQuantizationType(number)
            weights, size = GGML_QUANT_SIZES[kind]
            self.tensors[name] = Stored(kind, shape, file.read(np.prod(shape) // weights * size))

    def matrices(self):
        return {name: each for name, each in self.tensors.items() if len(each.shape) == 2 and name.endswith("weight")}

    def quantize(self, kind, file_type):
        """With ggml's own code."""
        for tensor in self.matrices().values():
            tensor.content, tensor.type = quants.quantize(tensor.values(), kind).tobytes(), kind
        self.start = self.start[:TYPE_OFFSET] + struct.pack("<i", file_type) + self.start[TYPE_OFFSET + 4 :]

    def save(self, path):
        path.parent.mkdir(exist_ok=True)
        with path.open("wb") as file:
            file.write(self.start)
            for name, tensor in self.tensors.items():
                fields = len(tensor.shape), len(name), tensor.type, *tensor.shape[::-1]
                file.write(struct.pack(f"<{len(fields)}i", *fields) + name.encode() + tensor.content)
        return path

    def save_as_openai(self, path):
        """whisper.cpp keeps OpenAI's names and sizes, and makes columns of two biases."""
        tensors = {name: tensor.values() for name, tensor in self.tensors.items()}
        tensors |= {name: values.ravel() for name, values in tensors.items() if name.endswith("bias")}
        return torch_save({"dims": self.sizes, "model_state_dict": tensors}, path)


def torch_save(tree, path):
    """Writes fp32 arrays as torch.save does tensors."""
    storage = type("FloatStorage", (), {"__module__": "torch"})
    rebuild = type("_rebuild_tensor_v2", (), {"__module__": "torch._utils"})
    modules = {each.__module__: types.SimpleNamespace(**{each.__name__: each}) for each in (storage, rebuild)}
    contents = []

    class Pickler(pickle.Pickler):
        def reducer_override(self, value):
            if not isinstance(value, np.ndarray):
                return NotImplemented
            strides = tuple(stride // value.itemsize for stride in value.strides)
            return rebuild, (value.tobytes(), 0, value.shape, strides, False, {})

        def persistent_id(self, value):
            if not isinstance(value, bytes):
                return None
            contents.append(value)
            return "storage", storage, str(len(contents) - 1), "cpu", len(value) // 4

    path.parent.mkdir(exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        with mock.patch.dict(sys.modules, modules), archive.open("archive/data.pkl", "w") as entry:
            Pickler(entry, protocol=2).dump(tree)
        for number, content in enumerate(contents):
            archive.writestr(f"archive/data/{number}", content)
    return path
