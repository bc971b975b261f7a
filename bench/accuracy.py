"""Word error rates on real speech, by a normaliser and a scorer that are not ours."""

import json
from pathlib import Path

import jiwer
from whisper_normalizer.english import EnglishTextNormalizer

from bench.measure import Word, print_table
from bench.workspace import Recording, Workspace


def word_error_percent(references: list[str], transcripts: list[str]) -> float:
    normalize = EnglishTextNormalizer()
    return 100 * float(jiwer.wer([normalize(text) for text in references], [normalize(text) for text in transcripts]))


def score(space: Workspace, clips: list[Recording], *model: Word) -> float:
    output = space.voxport("transcribe", *(clip.path for clip in clips), "-f", "jsonl", "-m", *model).output
    texts = {Path(result["file"]): result["text"] for result in map(json.loads, output.splitlines())}
    return word_error_percent([clip.text for clip in clips], [texts[clip.path] for clip in clips])


def precisions(space: Workspace) -> None:
    clips = space.english()
    rows = []
    for model in "whisper-base", "wav2vec2-base":
        bundle, _ = space.export(model, "int8")
        fp32 = score(space, clips, model, "--precision", "fp32")
        quantized = [score(space, clips, bundle), score(space, clips, model)]
        rows.append([model, f"{fp32:.2f}", *(f"{rate:.2f} ({rate - fp32:+.2f})" for rate in quantized)])
    print(f"WER in percent on {len(clips)} clips ({sum(clip.seconds for clip in clips) / 60:.1f} minutes).\n")
    print_table(["Model", "fp32", "Portable int8", "Tuned build"], rows)
