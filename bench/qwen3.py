"""Full-size Qwen3-TTS 0.6B against its makers' package. The length is forced, so the random weights do not matter."""

import json
from dataclasses import replace
from statistics import median

from bench import limits
from bench.headline import Headline
from bench.measure import BenchError, Run, Word, in_turn, median_seconds, print_comparison, run
from bench.speed import times_real_time
from bench.voices import listen
from bench.workspace import PEERS, SAMPLE, Workspace, full_size, python_of

SENTENCE = "Hello there, it is a fine day."
FRAMES = 32
SECONDS = FRAMES * 0.08
# The paragraph says the sentence so many times, each with other draws.
SENTENCES = 8


def part(runs: list[Run], name: str, factor: int = 1) -> list[Run]:
    """The same runs, timed by one of the figures that they printed."""
    return [replace(each, seconds=factor * json.loads(each.output)[name]) for each in runs]


def speed(space: Workspace) -> None:
    checkpoint, voice = full_size("qwen3-base"), space.scratch / "voice.json"
    space.voxport("speak", "-m", checkpoint, "--voice", SAMPLE, "--save-voice", voice)  # Also makes the tuned build.
    options: list[Word] = ["--frames", FRAMES, "--threads", space.threads]

    def ours(sentences: int) -> Run:
        text = " ".join([SENTENCE] * sentences)
        return listen(space.program, "speak", text, "-m", checkpoint, "--voice", voice, "-l", "en", *options, "-o", "-")

    def theirs() -> Run:
        script = PEERS / "run_qwen_tts.py"
        result = run(python_of("qwen3"), script, checkpoint, voice, SENTENCE, "--batch", SENTENCES, *options)
        result = replace(result, output=result.output.splitlines()[-1])  # The package prints a banner.
        if abs((seconds := json.loads(result.output)["audio_seconds"]) - (1 + SENTENCES) * SECONDS) > 0.01:
            raise BenchError(f"qwen-tts stopped early, after {seconds} s of speech in all")
        return result

    contenders = {"sentence": lambda: ours(1), "qwen-tts": theirs, "paragraph": lambda: ours(SENTENCES)}
    sentence, peer, paragraph = in_turn(contenders, space.rounds).values()
    works = {
        "a sentence": (1, sentence, {"qwen-tts, PyTorch fp32": part(peer, "alone")}),
        "a paragraph": (
            SENTENCES,
            paragraph,
            {
                "qwen-tts, sentence by sentence": part(peer, "alone", SENTENCES),
                "qwen-tts, batched": part(peer, "batch"),
            },
        ),
    }
    print(f"Full-size Qwen3-TTS 0.6B, int8, {FRAMES} frames a sentence, {space.threads} threads, without loading.")
    print(f"Sentence by sentence is {SENTENCES} times the one sentence; qwen-tts's peak is that of its batch.\n")
    for name, (count, runs, peers) in works.items():
        loaded = part(runs, "all, loaded")
        print_comparison({f"voxport, {name}": loaded, **peers}, {"Times real time": times_real_time(count * SECONDS)})
        start = median(whole.seconds - rest.seconds for whole, rest in zip(runs, loaded, strict=True))
        print(
            f"voxport loads in {start:.2f} s; first audio comes {median_seconds(part(runs, 'first')):.2f} s after",
            end="",
        )
        print(f" its start. Three frames take qwen-tts {3 * median_seconds(part(peer, 'alone')) / FRAMES:.2f} s.\n")
        times = count * SECONDS, space.least_seconds(limits.qwen3_frame(count) * FRAMES), start
        for peer_name, their_runs in peers.items():
            work = f"Qwen3-TTS 0.6B, {name}" + (", both batched" if "batched" in peer_name else "")
            space.headlines.append(Headline(work, peer_name, loaded, their_runs, *times))
