"""Several readers in one recording, where Whisper tends to skip a sentence."""

import os
import random
from itertools import groupby
from operator import attrgetter

import jiwer
import numpy as np
import soundfile
from whisper_normalizer.english import EnglishTextNormalizer

from bench.accuracy import word_error_percent
from bench.results import Row
from bench.whisper_peers import faster_whisper, texts_of
from bench.workspace import RATE, Recording, Workspace

FILES = 40
READERS = 5
GAP_SECONDS = 0.3
SOFTER = 10 ** (-10 / 20)
PROMPT = "Chingachgook, Marivaux, Montfichet"
LONG_LOSS = 5


def make_conversations(space: Workspace, seed: int) -> list[Recording]:
    speaker = attrgetter("speaker")
    by_reader = [list(clips) for _, clips in groupby(sorted(space.english(), key=speaker), speaker)]
    chance = random.Random(seed)
    gap = np.zeros(round(GAP_SECONDS * RATE))
    conversations = []
    for number in range(FILES):
        turns = [chance.choice(clips) for clips in chance.sample(by_reader, READERS)]
        sounds = [soundfile.read(turn.path)[0] * (SOFTER if index % 2 else 1) for index, turn in enumerate(turns)]
        samples = np.concatenate([part for sound in sounds for part in (gap, sound)][1:])
        path = space.scratch / f"conversation{number:02}.wav"
        soundfile.write(path, samples, RATE)
        conversations.append(Recording(path, len(samples) / RATE, " ".join(turn.text for turn in turns)))
    return conversations


def longest_loss(reference: str, transcript: str) -> int:
    """The most words that are missing between two that are right, which also counts a sentence given as one word."""
    normalize = EnglishTextNormalizer()
    chunks = jiwer.process_words(normalize(reference), normalize(transcript)).alignments[0]
    return max(
        sum((chunk.ref_end_idx - chunk.ref_start_idx) - (chunk.hyp_end_idx - chunk.hyp_start_idx) for chunk in run)
        for _, run in groupby(chunks, lambda chunk: chunk.type == "equal")
    )


def row_of(conversations: list[Recording], texts: list[str]) -> Row:
    references = [conversation.text for conversation in conversations]
    losses = [longest_loss(*pair) for pair in zip(references, texts, strict=True)]
    return {
        "WER %": word_error_percent(references, texts),
        f"Files that lose {LONG_LOSS} words in a row": sum(loss >= LONG_LOSS for loss in losses),
        "Most words lost in a row": max(losses),
    }


def compare(space: Workspace) -> None:
    """VOXPORT_BENCH_SEED and VOXPORT_BENCH_SIZES change the conversations and the models."""
    conversations = make_conversations(space, int(os.environ.get("VOXPORT_BENCH_SEED", "0")))
    paths = [conversation.path for conversation in conversations]
    for size in os.environ.get("VOXPORT_BENCH_SIZES", "base small").split():
        model = f"whisper-{size}"
        for name, options in {"voxport": [], "voxport, with a prompt": ["--prompt", PROMPT]}.items():
            texts = space.texts(conversations, "-m", model, *options)
            space.record("conversations", {"Model": model, "Program": name, **row_of(conversations, texts)})
        run = space.peer("run_faster_whisper.py", faster_whisper(size), *paths)
        row = row_of(conversations, texts_of(run))
        space.record("conversations", {"Model": model, "Program": "faster-whisper int8", **row})
