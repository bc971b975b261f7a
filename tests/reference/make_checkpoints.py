"""Writes tiny checkpoints in every container that voxport reads, with the packages that write the real ones.

OUT/weights/   one state dict in each format; OUT/expected.npz holds its values as float64
OUT/training/  what trainers leave behind
OUT/odd/       files that are refused, wholly or in part
OUT/settings.* a YAML file, and what OmegaConf makes of it
"""

import argparse
import io
import json
import os
import shutil
import tarfile
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import peft
import torch
from huggingface_hub import save_torch_state_dict
from omegaconf import OmegaConf
from safetensors.torch import save_file
from torch import Tensor, nn

# Named as voxport names them.
DTYPES = {
    "f32": torch.float32,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f64": torch.float64,
    "i64": torch.int64,
    "i32": torch.int32,
    "i16": torch.int16,
    "i8": torch.int8,
    "u8": torch.uint8,
    "bool": torch.bool,
}

SETTINGS = r"""
quoted: ['1', 'n', 'y', 'true', "null", '1.0e-05', '', ' ', '?', '~', "\_\N", "à …"]
text: [n, y, nan, inf, e5, 1.2.3, 09, '-', +, ., 0x, _1, я, ▁the, 1e]
numbers: [1.0e-05, 1e-5, 5., .5, -2.5E+3, 0, -7, +7, 16_000, 0x1F, 010, 0b101, .inf, -.inf]
others: [true, False, yes, NO, on, off, null, ~, !!str 12]
empty:
block: |
  12
defaults: &defaults {width: 8, heads: 2}
more: &more {heads: 3, depth: 1}
merged:
  width: 16
  <<: [*defaults, *more]
alias: *defaults
model:
  rate: 16000
  labels: [a, b]
  front: {rate: '${model.rate}', near: '${..rate}', same: '${.rate}'}
  head:
    labels: ${model.labels}
    second: ${model.head.labels[1]}
    name: at_${model.rate}_${model.labels.0}
    named: ${model.head.name}
"""


class Tagged(Tensor):
    """A subclass of Tensor, which is pickled in a way of its own."""


class MakesFolder:
    """Unpickling this in Python would make a folder."""

    def __reduce__(self) -> tuple[Any, ...]:
        return os.mkdir, ("made-by-a-pickle",)


def state_dict() -> dict[str, Tensor]:
    shared = torch.randn(4, 6)
    tensors = OrderedDict((f"types.{name}", (torch.rand(2, 3) * 100).floor().to(t)) for name, t in DTYPES.items())
    tensors.update(
        whole=shared,
        tied=shared,
        rows=shared[1:3],
        columns=shared[:, 2:5],
        transposed=shared.T,
        stepped=shared[1::2, ::3],
        permuted=shared.view(2, 3, 4).permute(2, 0, 1),
        expanded=shared[2].expand(3, 6),
        scalar=torch.tensor(-(2**40)),
        empty=torch.zeros(0, 3),
        parameter=nn.Parameter(torch.randn(3)),
        subclass=torch.randn(3).as_subclass(Tagged),
    )
    return tensors


def saved(value: Any, **options: Any) -> bytes:
    file = io.BytesIO()
    torch.save(value, file, **options)
    return file.getvalue()


def rezip(content: bytes, path: Path, method: int) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(path, "w", method) as archive:
        for name in source.namelist():
            if not name.endswith(".debug_pkl"):  # these hold the paths of source files
                archive.writestr(zipfile.ZipInfo(name), source.read(name), method)
        archive.comment = b"zipped again"


def write_nemo(path: Path, weights: bytes, mode: Any, tar_format: int) -> None:
    members = {
        "./" + "0123456789abcdef" * 8 + "_токены.txt": b"tokens",
        "./model_config.yaml": b"sample_rate: 16000\n",
        "../outside.txt": b"unsafe",
        "/absolute.txt": b"unsafe",
        "./model_weights.ckpt": weights,
    }
    with tarfile.open(path, mode, format=tar_format) as archive:
        folder = tarfile.TarInfo(".")
        folder.type = tarfile.DIRTYPE
        archive.addfile(folder)
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
        link = tarfile.TarInfo("./linked.txt")
        link.type, link.linkname = tarfile.LNKTYPE, next(iter(members))
        archive.addfile(link)


def write_weights(folder: Path, tensors: dict[str, Tensor]) -> None:
    for protocol in range(2, 6):
        (folder / f"zip-{protocol}.pt").write_bytes(saved(tensors, pickle_protocol=protocol))
        legacy = saved(tensors, pickle_protocol=protocol, _use_new_zipfile_serialization=False)
        (folder / f"legacy-{protocol}.pt").write_bytes(legacy)
    rezip(saved(tensors), folder / "deflated.pt", zipfile.ZIP_DEFLATED)
    with mock.patch("zipfile.ZIP64_LIMIT", 0):
        rezip(saved(tensors), folder / "zip64.pt", zipfile.ZIP_STORED)
    torch.serialization.set_crc32_options(False)
    (folder / "no-checksums.pt").write_bytes(saved(tensors))
    torch.serialization.set_crc32_options(True)

    dense = {name: t.as_subclass(Tensor).detach().contiguous().clone() for name, t in tensors.items()}
    save_file(dense, folder / "plain.safetensors", {"format": "pt"})
    for name, safe in {"sharded-safetensors": True, "sharded-bin": False}.items():
        (folder / name).mkdir()
        save_torch_state_dict(dense, folder / name, max_shard_size=500, safe_serialization=safe)
    write_nemo(folder / "pax.nemo", saved(tensors), "w", tarfile.PAX_FORMAT)
    write_nemo(folder / "gnu-gzip.nemo", saved(tensors), "w:gz", tarfile.GNU_FORMAT)


def write_training(folder: Path) -> None:
    model = nn.Sequential(OrderedDict(head=nn.Linear(2, 3)))
    optimizer = torch.optim.Adam(model.parameters())
    model(torch.ones(2)).sum().backward()
    optimizer.step()
    (folder / "optimizer.pt").write_bytes(saved(optimizer.state_dict()))
    (folder / "rng_state.pth").write_bytes(
        saved({"python": (3, (1, 2), None), "cpu": torch.get_rng_state()[:8].clone()})
    )
    (folder / "training_args.bin").write_bytes(saved(argparse.Namespace(epochs=3)))

    def prefixed(prefix: str) -> dict[str, Tensor]:
        return model.state_dict(prefix=prefix)

    wrapped = {
        "funasr.pt": {"epoch": 2, "optimizer": optimizer.state_dict(), "state_dict": prefixed("module.")},
        "nested.pt": {"adam": optimizer.state_dict(), "model": {"model_state_dict": prefixed("_orig_mod.module.")}},
        "lightning.ckpt": {"state_dict": prefixed("model._orig_mod."), "optimizer_states": [optimizer.state_dict()]},
        "parts.pt": {"head": model.head.state_dict(), "adam": optimizer.state_dict(), "step": 5},
    }
    for name, value in wrapped.items():
        (folder / name).write_bytes(saved(value))

    whole = OmegaConf.create({"rate": 16000, "model": {"front": {"rate": "${rate}"}}})
    config = {"rate": 8000, "labels": [" ", "я"], "front": {"rate": "${rate}", "eps": 1e-5, "on": True, "path": "???"}}
    circle: list[Any] = [1]
    circle.append(circle)
    vast: list[Any] = [0]
    for _ in range(40):
        vast = [vast, vast]
    checkpoint = {
        "vast": vast,
        "cfg": OmegaConf.create({**config, "head": {"labels": "${labels}", "norm": None}}),
        "part": whole.model,
        "hyper_parameters": {"model_name": "v2_ctc", "args": argparse.Namespace(seed=-(2**40), circle=circle)},
        "trap": MakesFolder(),
        "optimizer": optimizer.state_dict(),
        "state_dict": model.state_dict(),
    }
    for protocol in (2, 5):
        (folder / f"settings-{protocol}.ckpt").write_bytes(saved(checkpoint, pickle_protocol=protocol))

    adapted = peft.get_peft_model(model, peft.LoraConfig(r=1, target_modules=["head"]))
    save_file(peft.get_peft_model_state_dict(adapted), folder / "adapter_model.safetensors")


def write_odd(folder: Path) -> None:
    rare = {"f32": torch.ones(2), "fp8": torch.ones(2).to(torch.float8_e4m3fn)}
    save_file(rare, folder / "foreign.safetensors")
    rare["complex"] = torch.ones(2, dtype=torch.complex64)
    rare["sparse"] = torch.eye(2).to_sparse()
    rare["quantized"] = torch.quantize_per_tensor(torch.ones(2), 0.1, 0, torch.qint8)
    rare["negated"] = torch.ones(2)._neg_view()
    (folder / "foreign.pt").write_bytes(saved(rare))
    (folder / "huge.pt").write_bytes(saved({"huge": torch.zeros(1).expand(2**20, 2**20)}))
    (folder / "module.pt").write_bytes(saved(nn.Linear(1, 1)))
    program = io.BytesIO()
    torch.jit.save(torch.jit.script(nn.Identity()), program)
    rezip(program.getvalue(), folder / "torchscript.pt", zipfile.ZIP_STORED)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path, metavar="OUT")
    out: Path = parser.parse_args().out
    for name in ("weights", "training", "odd"):
        shutil.rmtree(out / name, ignore_errors=True)
        (out / name).mkdir(parents=True)
    torch.manual_seed(0)

    tensors = state_dict()
    write_weights(out / "weights", tensors)
    np.savez(out / "expected.npz", **{name: t.detach().double().numpy() for name, t in tensors.items()})
    write_training(out / "training")
    write_odd(out / "odd")

    table = np.arange(24, dtype=np.int32).reshape(2, 3, 4)
    fortran = np.asfortranarray(table)
    np.savez_compressed(out / "compressed.npz", c=table, fortran=fortran, half=np.float16(1.5), words=np.array(["a"]))

    (out / "settings.yaml").write_text(SETTINGS.lstrip(), encoding="utf-8")
    settings = OmegaConf.to_container(OmegaConf.load(out / "settings.yaml"), resolve=True)
    (out / "settings.json").write_text(json.dumps(settings) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
