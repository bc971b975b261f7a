"""Haas's Kimi Delta Attention predictor, as a stand-in for the LSTM inside a NeMo transducer.

Its makers' package is not on PyPI. The recurrence is fla-core's reference; the layer around it is ours, with the
released checkpoint's tensor names.
"""

import importlib.metadata
import runpy
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from omegaconf import open_dict
from torch import Tensor, nn
from torch.nn import functional


class Sizes(NamedTuple):
    heads: int
    head_width: int
    taps: int


def fla_recurrence() -> Any:
    """Loads the one pure-PyTorch file by path, because importing the `fla` package needs a GPU compiler."""
    path = importlib.metadata.distribution("fla-core").locate_file("fla/ops/kda/naive.py")
    return runpy.run_path(str(path))["naive_recurrent_kda"]


class Layer(nn.Module):
    def __init__(self, width: int, sizes: Sizes) -> None:
        super().__init__()
        self.sizes = sizes
        inner = sizes.heads * sizes.head_width
        self.q_proj, self.k_proj, self.v_proj = (nn.Linear(width, inner, bias=False) for _ in range(3))
        self.q_conv1d, self.k_conv1d, self.v_conv1d = (
            nn.Conv1d(inner, inner, sizes.taps, groups=inner, bias=False) for _ in range(3)
        )
        self.f_proj, self.g_proj = (
            nn.Sequential(nn.Linear(width, sizes.head_width, bias=False), nn.Linear(sizes.head_width, inner, bias=bias))
            for bias in (False, True)
        )
        self.b_proj = nn.Linear(width, sizes.heads, bias=False)
        self.A_log = nn.Parameter(torch.zeros(sizes.heads))
        self.dt_bias = nn.Parameter(torch.zeros(inner))
        self.o_norm = nn.RMSNorm(sizes.head_width, eps=1e-5)
        self.o_proj = nn.Linear(inner, width, bias=False)
        self.recurrence = fla_recurrence()

    def by_head(self, values: Tensor) -> Tensor:
        return values.reshape(len(values), 1, self.sizes.heads, self.sizes.head_width)

    def forward(self, h: Tensor, memory: Tensor, taps: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """One step. h [batch, width], memory [batch, head, V, K], taps [batch, 3, channel, tap]."""
        newest = torch.stack([self.q_proj(h), self.k_proj(h), self.v_proj(h)], dim=1)
        taps = torch.cat([taps[..., 1:], newest[..., None]], dim=-1)
        convolutions = self.q_conv1d, self.k_conv1d, self.v_conv1d
        q, k, v = (self.by_head(functional.silu(conv(taps[:, i]))) for i, conv in enumerate(convolutions))
        q, k = (x * torch.rsqrt(x.square().sum(-1, keepdim=True) + 1e-6) for x in (q, k))
        log_decay = -self.A_log.exp()[:, None] * self.by_head(functional.softplus(self.f_proj(h) + self.dt_bias))
        # fla's reference keeps the memory as [K, V], and scales q itself.
        o, memory = self.recurrence(
            q, k, v, log_decay, self.b_proj(h).sigmoid()[:, None], initial_state=memory.mT, output_final_state=True
        )
        o = self.o_norm(o) * self.by_head(self.g_proj(h)).sigmoid()
        return self.o_proj(o.flatten(1)), memory.mT, taps


class Predictor(nn.Module):
    """Takes single steps. The states, rec and conv, are flat and padded to one width to pass for an LSTM's."""

    def __init__(self, width: int, layers: int, sizes: Sizes) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Layer(width, sizes) for _ in range(layers))
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(layers))
        self.final_norm = nn.LayerNorm(width)
        self.shapes = [
            torch.Size([sizes.heads, sizes.head_width, sizes.head_width]),
            torch.Size([3, sizes.heads * sizes.head_width, sizes.taps]),
        ]

    def zero_state(self, batch: Tensor) -> tuple[Tensor, ...]:
        width = max(shape.numel() for shape in self.shapes)
        return tuple(torch.zeros(len(self.layers), len(batch), width) for _ in self.shapes)

    def forward(self, y: Tensor, state: Sequence[Tensor] | None) -> tuple[Tensor, Sequence[Tensor]]:
        (x,) = y
        old, new = state or self.zero_state(x), self.zero_state(x)
        for i, (norm, layer) in enumerate(zip(self.norms, self.layers, strict=True)):
            before = (flat[i, :, : s.numel()].reshape(-1, *s) for flat, s in zip(old, self.shapes, strict=True))
            update, *after = layer(norm(x), *before)
            x = x + update
            for flat, part in zip(new, after, strict=True):
                flat[i, :, : part[0].numel()] = part.flatten(1)
        return self.final_norm(x)[None], new


def install(model: Any, sizes: Sizes) -> None:
    """Replaces the model's LSTM, and names the makers' class in its config."""
    prednet = model.cfg.decoder.prednet
    predictor = Predictor(prednet.pred_hidden, prednet.pred_rnn_layers, sizes)
    model.decoder.prediction["dec_rnn"] = predictor
    model.decoder.initialize_state = predictor.zero_state
    with open_dict(model.cfg):
        model.cfg.decoder._target_ = "haas_asr.prednet.KDATransducerDecoder"
        prednet.update(
            kda_num_heads=sizes.heads,
            kda_head_dim=sizes.head_width,
            kda_expand_v=1.0,
            kda_conv_size=sizes.taps,
            kda_final_norm=True,
        )


def spread_decays(model: Any) -> None:
    """Gives the randomised layers both slow and fast decays."""
    for layer in model.decoder.prediction["dec_rnn"].layers:
        layer.A_log.mul_(5)
        layer.dt_bias.mul_(10).sub_(2)
