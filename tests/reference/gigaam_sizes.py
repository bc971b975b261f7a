"""The sizes and vocabularies that GigaAM's packagings share."""

from typing import NamedTuple

import common

MELS = 64
CHARACTERS = [" ", *sorted(common.CYRILLIC)]


class Sizes(NamedTuple):
    encoder: dict[str, int]
    pred: int
    joint: int

    @property
    def width(self) -> int:
        return self.encoder["d_model"]


FULL = Sizes(
    dict(n_layers=16, d_model=768, n_heads=16, ff_expansion_factor=4, conv_kernel_size=31, pos_emb_max_len=5000),
    pred=320,
    joint=320,
)
# pos_emb_max_len is also the base of the rotary angles.
TINY = Sizes(
    dict(n_layers=2, d_model=32, n_heads=2, ff_expansion_factor=2, conv_kernel_size=13, pos_emb_max_len=1700),
    pred=20,
    joint=28,
)
TINY_PIECES = 71
