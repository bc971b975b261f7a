"""What every oracle needs: its command line, the sample, random weights, tokenizers and expected.npz."""

import argparse
import io
import json
import shutil
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import sentencepiece
import soundfile
import torch
from torch import Tensor, nn

SAMPLE = Path(__file__).resolve().parents[2] / "samples" / "hello.flac"
RATE = 16000
# Most frequent first.
LATIN = "etaoinshrdlucmfwypvbgkjqxz"
CYRILLIC = "оеаинтсрвлкмдпуяыьгзбчйхжшюцщэфъ"

Arrays = dict[str, Any]
Random: TypeAlias = np.random.Generator


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path, help="folder for checkpoint/ and expected.npz")
    parser.add_argument("--full", action="store_true", help="use the released model's sizes")
    parser.add_argument("--seed", type=int, default=0, help="seed of the weights and inputs")
    return parser


def start(args: argparse.Namespace, name: str = "checkpoint") -> tuple[Path, Random]:
    """Removes an earlier run's output; returns the empty checkpoint folder and the source of all randomness."""
    torch.set_grad_enabled(False)
    torch.set_num_threads(1)  # the order of a sum, and so its last bits, depends on the thread count
    folder: Path = args.out / name
    (args.out / "expected.npz").unlink(missing_ok=True)
    if folder.is_symlink():
        folder.unlink()
    elif folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    return folder, np.random.default_rng(args.seed)


def link_snapshot(folder: Path, model: str) -> None:
    """Replaces the empty `folder` by a link to a hub model's files in the standard cache."""
    from huggingface_hub import snapshot_download

    snapshot = snapshot_download(model, allow_patterns=["*.json", "*.txt", "*.safetensors", "README.md"])
    folder.rmdir()
    folder.symlink_to(snapshot, target_is_directory=True)


def load_sample() -> Tensor:
    """Returns the project's sample as 16 kHz floats in [-1, 1]."""
    return torch.from_numpy(soundfile.read(SAMPLE, dtype="float32")[0])


def normal(rng: Random, *shape: int) -> Tensor:
    return torch.from_numpy(rng.standard_normal(shape, dtype=np.float32))


def randomise(model: nn.Module, rng: Random) -> None:
    """Replaces every parameter and batch norm statistic, so that leaving any one out changes the result."""
    for module in model.modules():
        is_norm = "Norm" in type(module).__name__
        for name, parameter in module.named_parameters(recurse=False):
            noise = normal(rng, *parameter.shape)
            if is_norm and name == "weight":
                parameter.copy_(1 + 0.2 * noise)
            elif isinstance(module, nn.Embedding):
                parameter.copy_(noise)
            elif name.startswith("pos_bias"):
                parameter.copy_(0.5 * noise)
            elif parameter.ndim <= 1:
                parameter.copy_(0.1 * noise)
            else:
                parameter.copy_(noise.mul_(parameter[0].numel() ** -0.5))
        if isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d):
            module.running_mean = 0.2 * normal(rng, module.num_features)
            module.running_var = torch.exp(0.4 * normal(rng, module.num_features))
            module.num_batches_tracked = torch.tensor(1234)


def round_weights(module: nn.Module, dtype: torch.dtype) -> None:
    """Leaves the tensors fp32, but holding only values that `dtype` can store."""
    for tensor in module.state_dict().values():
        if tensor.is_floating_point():
            tensor.copy_(tensor.to(dtype))


def balance_head(weight: Tensor, bias: Tensor, hidden: Tensor, blank: int, blank_share: float = 0.5) -> None:
    """Edits an output layer so that `blank_share` of `hidden` [frames, width] is blank and the rest varies.

    A deep random network's output is mostly a constant, which would decode to one token.
    """
    weight = weight.view(weight.shape[0], -1)
    weight *= 2 / (hidden @ weight.T).std(0).mean()
    bias -= weight @ hidden.mean(0)
    logits = hidden @ weight.T + bias
    blank_logit = logits[:, blank].clone()
    logits[:, blank] = -torch.inf
    gaps = (logits.max(1).values - blank_logit).sort().values
    cut = int(blank_share * len(gaps))
    bias[blank] += (gaps[cut - 1] + gaps[cut]) / 2  # between two frames, so that none is a tie


def greedy_ctc(scores: Tensor, blank: int) -> Tensor:
    """Returns the tokens of `scores` [frames, classes]."""
    ids: Tensor = torch.unique_consecutive(scores.argmax(-1))
    return ids[ids != blank]


def closest_call(scores: Tensor) -> float:
    """Returns the least lead of a best class over the runner-up: an error below it cannot change a greedy choice."""
    best, second = scores.topk(2).values.unbind(-1)
    return float((best - second).min())


def made_up_lines(rng: Random, letters: str) -> list[str]:
    """Returns lines of nonsense words in which the earlier of `letters` are the more frequent."""
    weights = 1 / np.arange(2, len(letters) + 2)
    alphabet = list(letters)
    words = ["".join(rng.choice(alphabet, rng.integers(2, 8), p=weights / weights.sum())) for _ in range(3000)]
    return [" ".join(words[i : i + 10]) for i in range(0, len(words), 10)]


def han_lines(rng: Random, count: int) -> list[str]:
    """Returns lines that hold `count` different Han characters, each of which becomes a piece."""
    han = "".join(chr(0x4E00 + i if i < 20900 else 0x3400 + i - 20900) for i in rng.permutation(count))
    return [han[i : i + 20] for i in range(0, count, 20)]


def train_sentencepiece(lines: list[str], size: int, **options: Any) -> bytes:
    """Returns a serialized BPE model of `size` pieces."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=model,
        vocab_size=size,
        model_type="bpe",
        character_coverage=1.0,
        num_threads=1,
        normalization_rule_name="identity",  # the default table would be 240 kB of every fixture
        minloglevel=2,
        **options,
    )
    return model.getvalue()


def write_json(path: Path, value: Any, compact: bool = False) -> None:
    layout: dict[str, Any] = {"separators": (",", ":")} if compact else {"indent": 2}
    path.write_text(json.dumps(value, ensure_ascii=False, **layout) + "\n", encoding="utf-8")


def save_expected(out: Path, values: Arrays) -> None:
    """Writes expected.npz, uncompressed, with text as UTF-8 bytes. Call it last: the file marks a finished oracle."""
    arrays: Arrays = {}
    for name, value in values.items():
        array = np.frombuffer(value.encode(), np.uint8) if isinstance(value, str) else np.asarray(value)
        if not np.isfinite(array).all():
            raise ValueError(f"{name} is not finite")
        print(f"{name}: {array.dtype} {list(array.shape)}", repr(value) if isinstance(value, str) else "")
        arrays[name] = np.array(array, order="C")
    partial = out / "expected.partial.npz"
    np.savez(partial, **arrays)
    partial.replace(out / "expected.npz")
