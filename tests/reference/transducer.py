"""Balances and records an RNN-T or TDT head; conformer.py lists the keys.

The greedy rule is also written out here. It must agree with the makers' decoder, and shows what theirs does not:
which branches a case takes, how close its choices are and, for `gigaam` 0.1.0, the frames.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor

import common

MAX_SYMBOLS = 10
NOISE_FRAMES = 61
NOISE_DRAWS = 200
SAFE_MARGIN = 2e-3
State = Sequence[Tensor]


class Result(NamedTuple):
    text: str
    tokens: list[int] | None = None
    frames: list[int] | None = None

    def completed(self, tokens: list[int], frames: list[int]) -> "Result":
        """Adds what the makers' decoder did not report, provided that it agrees with what it did."""
        if self.tokens not in (None, tokens) or self.frames not in (None, frames):
            raise ValueError(f"the makers decoded {self}, but the greedy rule gives {tokens} at {frames}")
        return Result(self.text, tokens, frames)

    def arrays(self, name: str) -> common.Arrays:
        tokens, frames = (torch.tensor(values, dtype=torch.int64) for values in (self.tokens, self.frames))
        return {f"{name}_tokens": tokens, f"{name}_token_frames": frames, f"{name}_text": self.text}


Decode = Callable[[Tensor, Tensor], list[Result]]  # of encoded [N, d, T] and its lengths


@dataclass
class Transducer:
    predict: Callable[[Tensor, State | None], tuple[Tensor, State]]  # tokens [N, 1] -> [N, 1, P]
    joint: Any  # has enc, pred and joint_net
    decode: Decode
    blank: int
    durations: Sequence[int] = ()
    state_names: Sequence[str] = ("h", "c")

    def step(self, tokens: Any, state: State | None) -> tuple[Tensor, State]:
        predicted, state = self.predict(torch.as_tensor(tokens)[:, None], state)
        return predicted[:, 0], state


class Walk(NamedTuple):
    tokens: list[int]
    frames: list[int]
    branches: set[str]
    margin: float


def walk(head: Transducer, frames: Tensor) -> Walk:
    """Greedy decoding of `frames` [T, d]. An RNN-T is a TDT whose duration is always 0."""
    predicted, state = head.step([head.blank], None)
    tokens, token_frames, branches = [], [], set()
    margin, t, on_frame = torch.inf, 0, 0
    while t < len(frames):
        logits = head.joint.joint_net(head.joint.enc(frames[t]) + head.joint.pred(predicted[0]))
        token_logits, duration_logits = logits[: head.blank + 1], logits[head.blank + 1 :]
        token, duration = int(token_logits.argmax()), 0
        margin = min(margin, common.closest_call(token_logits))
        if head.durations:
            duration = head.durations[int(duration_logits.argmax())]
            margin = min(margin, common.closest_call(duration_logits))
        branches.add(f"{'blank' if token == head.blank else 'token'}+{duration}")
        if token != head.blank:
            tokens.append(token)
            token_frames.append(t)
            predicted, state = head.step([token], state)
            on_frame += 1
        if on_frame == MAX_SYMBOLS and duration == 0:
            branches.add("limit")
        advance = max(duration, int(token == head.blank or on_frame == MAX_SYMBOLS))
        t, on_frame = t + advance, 0 if advance else on_frame
    return Walk(tokens, token_frames, branches, margin)


def decode(head: Transducer, encoded: Tensor, lengths: Tensor) -> list[Result]:
    results = []
    for row, length, theirs in zip(encoded, lengths, head.decode(encoded, lengths), strict=True):
        ours = walk(head, row.T[:length])
        print(f"closest greedy choice: {ours.margin:.2g}")
        results.append(theirs.completed(ours.tokens, ours.frames))
    return results


def balance(head: Transducer, frames: Tensor, rng: common.Random) -> None:
    """Lets the encoder and the predictor both matter, and makes blanks and every duration likely."""
    joint, classes = head.joint, head.blank + 1
    state = None
    for _ in range(4):
        predicted, state = head.step(rng.integers(head.blank, size=len(frames)), state)
    for layer, inputs in (joint.enc, frames), (joint.pred, predicted):
        layer.weight /= layer(inputs).std(0).mean()
        layer.bias -= layer.weight @ inputs.mean(0)
    hidden = (joint.enc(frames) + joint.pred(predicted)).relu()
    output = joint.joint_net[-1]
    common.balance_head(output.weight[:classes], output.bias[:classes], hidden, head.blank)
    if head.durations:
        weight, bias = output.weight[classes:], output.bias[classes:]
        weight /= (hidden @ weight.T).std(0)[:, None]
        bias += torch.linspace(0.6, -0.4, len(bias)) - weight @ hidden.mean(0)


def thorough_noise(head: Transducer, like: Tensor, rng: common.Random) -> Tensor:
    """Draws frames until they take every branch. They vary more than speech, so some outweigh the predictor."""
    wanted = {"limit", "blank+0", "token+0"} | {f"token+{duration}" for duration in head.durations}
    wanted |= {f"blank+{duration}" for duration in head.durations[:3]}
    for _ in range(NOISE_DRAWS):
        noise = common.normal(rng, 1, like.shape[1], NOISE_FRAMES)
        encoded = like.mean(2, keepdim=True) + 2 * like.std(2, keepdim=True) * noise
        taken = walk(head, encoded[0].T)
        if taken.branches >= wanted and taken.margin > SAFE_MARGIN:
            return encoded
    raise ValueError(f"no noise took all of {sorted(wanted)}; try another --seed")


def record(head: Transducer, audio_encoded: Tensor, rng: common.Random) -> common.Arrays:
    start, start_state = head.step([head.blank], None)
    token = torch.tensor([17], dtype=torch.int32)
    state = tuple(0.3 * common.normal(rng, *part.shape) for part in start_state)
    predicted, new_state = head.step(token.long(), state)
    encoded = thorough_noise(head, audio_encoded, rng)
    f, g = head.joint.enc(encoded.mT), head.joint.pred(predicted)
    logits = head.joint.joint_net(f[0] + g)
    values = dict(
        start_predicted=start,
        start_g=head.joint.pred(start),
        token=token,
        predicted=predicted,
        g=g,
        encoded=encoded,
        f=f,
        joint_logits=logits,
        token_id=logits[:, : head.blank + 1].argmax(1).int(),
    )
    if head.durations:
        values["duration_id"] = logits[:, head.blank + 1 :].argmax(1).int()
    for name, old, new in zip(head.state_names, state, new_state, strict=True):
        values |= {name: old, f"{name}_out": new}
    return values | decode(head, encoded, torch.tensor([NOISE_FRAMES]))[0].arrays("encoded")
