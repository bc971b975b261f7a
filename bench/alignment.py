"""`voxport align` on a text with mistakes: the other words must stay where the true text puts them."""

import json
import random
from difflib import SequenceMatcher

from bench.workspace import Workspace

MODELS = "whisper-base", "wav2vec2-base"
SEEDS = 3
CHANGED = 0.1
NEAR_SECONDS = 0.1


def times_of(space: Workspace, recording: str, model: str, words: list[str]) -> list[tuple[float, float] | None]:
    """The start and the end of each word, or None if the result leaves it out."""
    text = space.scratch / "text.txt"
    text.write_text(" ".join(words))
    result = json.loads(space.voxport("align", recording, text, "-m", model, "-f", "json").output)
    timed = [word for segment in result["segments"] for word in segment["words"]]
    times: list[tuple[float, float] | None] = [None] * len(words)
    matcher = SequenceMatcher(None, words, [word["word"].strip() for word in timed], autojunk=False)
    for given, found, size in matcher.get_matching_blocks():
        times[given : given + size] = [(word["start"], word["end"]) for word in timed[found : found + size]]
    return times


def changed_text(space: Workspace) -> None:
    chapter = space.chapter()
    true = chapter.text.lower().split()
    sentences = [clip.text.lower().split() for clip in space.chapter_clips()]
    for model in MODELS:
        expected = times_of(space, str(chapter.path), model, true)
        near = others = 0
        for seed in range(SEEDS):
            chance = random.Random(seed)
            missing = chance.randrange(1, len(sentences) - 1)
            first = sum(map(len, sentences[:missing]))
            kept = [index for index in range(len(true)) if not first <= index < first + len(sentences[missing])]
            changed = set(chance.sample(kept, round(CHANGED * len(kept))))
            words = [chance.choice(true) if index in changed else true[index] for index in kept]
            for index, found in zip(kept, times_of(space, str(chapter.path), model, words), strict=True):
                if index not in changed:
                    others += 1
                    wanted = expected[index]
                    near += bool(
                        found and wanted and all(abs(a - b) <= NEAR_SECONDS for a, b in zip(found, wanted, strict=True))
                    )
        space.record("alignment", {"Model": model, "Other words": others, "Within 100 ms, %": 100 * near / others})
