"""Recordings whose speakers are known: conversations made of readers' clips, and meetings. Each has an RTTM."""

import itertools
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

from bench.workspace import RATE, Recording

Samples = NDArray[np.float64]

READERS = range(2, 9)
GAPS = {"gaps": 0.5, "gapless": 0.0}
# The most clips that a reader gets.
LENGTHS = 2, 4
# The clips of one meeting, which have the same people.
JOINS = ("trn00", "trn01", "trn02", "trn03"), ("trn07", "trn08"), ("dev00", "dev01")


@dataclass(frozen=True)
class Turn:
    start: float
    end: float
    speaker: str


@dataclass(frozen=True)
class Conversation:
    path: Path
    kind: str
    clips: list[Recording]


def read_turns(rttm: str) -> list[Turn]:
    rows = (line.split() for line in rttm.splitlines())
    return [Turn(float(row[3]), float(row[3]) + float(row[4]), row[7]) for row in rows]


def save(path: Path, parts: Iterable[tuple[Samples, list[Turn]]]) -> Path:
    """Joins sounds, each with its turns on its own clock."""
    with soundfile.SoundFile(path, "w", RATE, 1) as sound, path.with_suffix(".rttm").open("w") as rttm:
        for samples, turns in parts:
            for turn in turns:
                times = f"{sound.frames / RATE + turn.start:.3f} {turn.end - turn.start:.3f}"
                rttm.write(f"SPEAKER {path.stem} 1 {times} <NA> <NA> {turn.speaker} <NA> <NA>\n")
            sound.write(samples)
    return path


def trimmed(samples: Samples) -> Samples:
    """From the first to the last 20 ms that are within 25 dB of the loudest."""
    step = RATE // 50
    power = np.square(samples[: len(samples) // step * step]).reshape(-1, step).mean(axis=1)
    loud = np.flatnonzero(power > power.max() * 10**-2.5)
    return samples[loud[0] * step : (loud[-1] + 1) * step]


def taking_turns(readers: list[list[Recording]], most: int, chance: random.Random) -> list[Recording]:
    """Nobody follows themselves while another has something left to say."""
    left = [chance.sample(clips, min(len(clips), chance.randint(most // 2, most))) for clips in readers]
    order: list[Recording] = []
    while any(left):
        others = [clips for clips in left if clips and (not order or clips[0].speaker != order[-1].speaker)]
        order.append(chance.choice(others or [clips for clips in left if clips]).pop())
    return order


def conversations(clips: Sequence[Recording], half: int, folder: Path, seed: int = 0) -> list[Conversation]:
    """Of every other reader. The thresholds were chosen on half 0, so figures are reported on half 1."""
    names = sorted({clip.speaker for clip in clips}, key=int)[half::2]
    by_reader = [[clip for clip in clips if clip.speaker == name] for name in names]
    chance = random.Random(seed)
    made = []
    for (kind, gap), count, most in itertools.product(GAPS.items(), READERS, LENGTHS):
        parts = []
        order = taking_turns(chance.sample(by_reader, count), most, chance)
        for clip in order:
            speech = trimmed(soundfile.read(clip.path)[0])
            parts.append((np.pad(speech, (0, round(gap * RATE))), [Turn(0, len(speech) / RATE, clip.speaker)]))
        made.append(Conversation(save(folder / f"{kind}-{count}-{most}-{seed}.wav", parts), kind, order))
    return made


def joined_meetings(meetings: Path, folder: Path) -> list[Path]:
    def clip(name: str) -> tuple[Samples, list[Turn]]:
        return soundfile.read(meetings / f"{name}.flac")[0], read_turns((meetings / f"{name}.rttm").read_text())

    return [save(folder / f"{names[0]}-{names[-1]}.wav", map(clip, names)) for names in JOINS]
