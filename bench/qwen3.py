"""Full-size Qwen3-TTS 0.6B against its makers' package. The length is forced, so the random weights do not matter."""

import json
from dataclasses import replace
from functools import partial
from statistics import median

from bench import limits
from bench.headline import Headline
from bench.measure import BenchError, Contenders, Run, Word, in_turn, listen, median_seconds, run, timed_by
from bench.results import Row
from bench.workspace import PEERS, SAMPLE, Workspace, full_size, python_of

SENTENCE = "Hello there, it is a fine day."
FRAMES = 32
SECONDS = FRAMES * 0.08
# The paragraph says the sentence so many times, each with another seed.
SENTENCES = 8


def work(space: Workspace) -> Contenders:
    """Whole processes, which also print their times after loading."""
    checkpoint, voice = full_size("qwen3-base"), space.scratch / "voice.json"
    space.voxport("speak", "-m", checkpoint, "--voice", SAMPLE, "--save-voice", voice)  # Also makes the tuned build.
    options: list[Word] = ["-m", checkpoint, "--voice", voice, "-l", "en"]
    options += ["--frames", FRAMES, "--threads", space.threads]
    return {
        f"Qwen3-TTS 0.6B, {name}": partial(
            listen, space.program, "speak", " ".join([SENTENCE] * count), *options, "-o", "-"
        )
        for name, count in {"a sentence": 1, "a paragraph": SENTENCES}.items()
    }


def speed(space: Workspace) -> None:
    checkpoint, voice = full_size("qwen3-base"), space.scratch / "voice.json"
    options: list[Word] = ["--frames", FRAMES, "--threads", space.threads]

    def theirs() -> Run:
        script = PEERS / "run_qwen_tts.py"
        result = run(python_of("qwen3"), script, checkpoint, voice, SENTENCE, "--batch", SENTENCES, *options)
        result = replace(result, output=result.output.splitlines()[-1])  # The package prints a banner.
        if abs((seconds := json.loads(result.output)["audio_seconds"]) - (1 + SENTENCES) * SECONDS) > 0.01:
            raise BenchError(f"qwen-tts stopped early, after {seconds} s of speech in all")
        return result

    (one, sentence), (several, paragraph), (_, peer) = in_turn(
        {**work(space), "qwen-tts": theirs}, space.rounds
    ).items()
    comparisons = [
        (one, 1, sentence, "qwen-tts, PyTorch fp32", timed_by("alone", peer)),
        (several, SENTENCES, paragraph, "qwen-tts, sentence by sentence", timed_by("alone", peer, SENTENCES)),
        (f"{several}, both batched", SENTENCES, paragraph, "qwen-tts, batched", timed_by("batch", peer)),
    ]
    for name, count, runs, peer_name, their_runs in comparisons:
        loaded = timed_by("all, loaded", runs)
        start = median(whole.seconds - rest.seconds for whole, rest in zip(runs, loaded, strict=True))
        least = limits.qwen3_frame(count) * FRAMES
        Headline(name, peer_name, loaded, their_runs, count * SECONDS, least, start).record(space)
    row: Row = {"Model": "Qwen3-TTS 0.6B", "voxport's first audio, s": median_seconds(timed_by("first", sentence))}
    space.record(
        "first-audio", row | {"Three frames in qwen-tts, s": 3 * median_seconds(timed_by("alone", peer)) / FRAMES}
    )
