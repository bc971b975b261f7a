"""The least time that this machine could take for a piece of work, from the released models' sizes.

Only what any int8 runtime must do counts: products over many rows, at the machine's int8 rate, and for steps of few
rows one read of each weight and cache, at a byte a number and the rate of its memory.
"""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Work:
    multiply_adds: float
    bytes_read: float = 0

    def __add__(self, other: "Work") -> "Work":
        return Work(self.multiply_adds + other.multiply_adds, self.bytes_read + other.bytes_read)

    def __mul__(self, count: float) -> "Work":
        return Work(self.multiply_adds * count, self.bytes_read * count)


@dataclass(frozen=True)
class Limits:
    operations_per_second: float
    bytes_per_second: float
    target: str  # The instruction set that the kernels use.

    def seconds(self, work: Work) -> float:
        return 2 * work.multiply_adds / self.operations_per_second + work.bytes_read / self.bytes_per_second


def encoder(frames: int, layers: int, width: int, squares: int) -> float:
    """A layer has `squares` times width x width weights, and attends to every frame."""
    return layers * frames * width * (squares * width + 2 * frames)


def whisper(size: str, seconds: float, tokens: int) -> Work:
    """Only the frames of the sound, which attend to whole windows. All windows are decoded in one batch."""
    layers, text_layers, width = {"base": (6, 6, 512), "small": (12, 12, 768), "turbo": (32, 4, 1280)}[size]
    frame = width * (layers * (12 * width + 2 * 1500) + width * (3 + 2 * text_layers))
    step_weights = 14 * text_layers * width**2 + 51865 * width
    steps = tokens / math.ceil(seconds / 30)
    return Work(50 * seconds * frame, steps * step_weights + tokens * text_layers * 2 * 1500 * width)


SENSEVOICE_10_SECONDS = Work(encoder(171, 70, 512, 12) + 171 * 512 * 25055)
# The second term is the subsampler: its last convolution, and the linear layer after it.
GIGAAM_10_SECONDS = Work(encoder(250, 16, 768, 23) + 250 * 16 * 768**2 * (9 + 1))
PARAKEET_10_SECONDS = Work(encoder(125, 24, 1024, 23) + (250 * 32 + 125 * 16) * 256**2 + 125 * 4096 * 1024)
# Two frames of HiFi-GAN, whose four stages each have 126 taps on 512 x 512 numbers a frame; and six decoder layers.
SPEECHT5_STEP = Work(2 * 4 * 126 * 512**2, 6 * 14 * 768**2)


def qwen3_frame(rows: int) -> Work:
    """Of the 0.6B model: the codec for each row, and one read of the talker and fifteen of the predictor for all."""
    layer = 15 * 1024**2
    return Work(rows * 2.48e9, 28 * layer + 3072 * 1024 + 15 * (5 * layer + 2048 * 1024))
