"""Whisper against faster-whisper and OpenVINO GenAI: on a chapter, and on short clips one at a time."""

import json
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import soundfile

from bench import limits
from bench.accuracy import word_error_percent
from bench.headline import Headline
from bench.measure import Contenders, Results, Run, in_turn, median_seconds, peak_megabytes, run, time_ratio
from bench.results import ROOT, Row
from bench.speed import start_seconds, starter
from bench.whisper_peers import faster_whisper, genai_whisper, texts_of
from bench.workspace import PACKAGE, PEERS, RATE, SAMPLE, Recording, Workspace, python_of

TOKENS_PER_WORD = 1.3
SHORT_SECONDS = 5
SHORT_CLIPS = 5

Transcriber = Callable[..., Run]


def peers(size: str, space: Workspace, *, batched: bool) -> dict[str, Transcriber]:
    options = ["--batched"] if batched else []
    genai = python_of("speecht5"), PEERS / "run_openvino_genai.py", "--threads", str(space.threads)
    return {
        f"faster-whisper int8{', batched' if batched else ''}": partial(
            space.peer, "run_faster_whisper.py", *options, faster_whisper(size)
        ),
        "OpenVINO GenAI int8": partial(run, *genai, genai_whisper(size)),
    }


def as_wav(space: Workspace, path: Path) -> Path:
    copy = space.scratch / f"{path.stem}.wav"
    soundfile.write(copy, soundfile.read(path, dtype="int16")[0], RATE)
    return copy


def record(space: Workspace, name: str, results: Results, clips: list[Recording], work: limits.Work, size: str) -> None:
    """The headline is against the fastest peer. Each run's output is its text for all the clips."""
    (_, ours), *others = results.items()
    reference = " ".join(clip.text for clip in clips)
    rates = {
        program: word_error_percent([reference] * len(runs), [each.output for each in runs])
        for program, runs in results.items()
    }
    for program, runs in results.items():
        row: Row = {"Work": name, "Program": program, "Seconds": median_seconds(runs)}
        row |= {"Times as long as voxport": None if runs is ours else time_ratio(runs, ours)}
        space.record("whisper-peers", row | {"Peak MB": peak_megabytes(runs), "WER %": rates[program]})
    peer, theirs = min(others, key=lambda other: median_seconds(other[1]))
    start = start_seconds(space, starter(space, f"whisper-{size}"))
    seconds = sum(clip.seconds for clip in clips)
    Headline(name, peer, ours, theirs, seconds, work, start, (rates["voxport"], rates[peer])).record(space)


def tokens_in(clip: Recording) -> int:
    return round(TOKENS_PER_WORD * len(clip.text.split()))


def chapter_work(size: str, space: Workspace) -> Contenders:
    model = f"whisper-{size}"
    space.voxport("transcribe", SAMPLE, "-m", model)  # Makes the tuned build.
    return {f"{model}, a chapter": partial(space.voxport, "transcribe", space.chapter().path, "-m", model, "-l", "en")}


def chapter(size: str, space: Workspace) -> None:
    whole = space.chapter()

    def with_text(peer: Transcriber) -> Run:
        result = peer(whole.path)
        return replace(result, output=texts_of(result)[0])

    ((name, ours),) = chapter_work(size, space).items()
    contenders = {"voxport": ours}
    for program, peer in peers(size, space, batched=True).items():
        peer(as_wav(space, SAMPLE))  # Fills its own cache, and the page cache.
        contenders[program] = partial(with_text, peer)
    work = limits.whisper(size, whole.seconds, tokens_in(whole))
    record(space, name, in_turn(contenders, space.rounds), [whole], work, size)


def short_clips(size: str, space: Workspace) -> None:
    short = [clip for clip in space.english() if clip.seconds < SHORT_SECONDS]
    clips = short[:: len(short) // SHORT_CLIPS][:SHORT_CLIPS]
    paths = [as_wav(space, path) for path in (SAMPLE, *(clip.path for clip in clips))]

    def after_the_first(program: Transcriber) -> Run:
        whole = program(*paths)
        seconds = sum(each["seconds"] for each in json.loads(whole.output)[1:])
        return replace(whole, seconds=seconds, output=" ".join(texts_of(whole)[1:]))

    model = f"whisper-{size}"
    space.voxport("transcribe", SAMPLE, "-m", model)  # Makes the tuned build.
    script = sys.executable, "-P", ROOT / "bench" / "transcribe_each.py", "--threads", str(space.threads)
    programs: dict[str, Transcriber] = {
        "voxport": partial(run, *script, PACKAGE, model),
        **peers(size, space, batched=False),
    }
    contenders = {name: partial(after_the_first, program) for name, program in programs.items()}
    works = [limits.whisper(size, clip.seconds, tokens_in(clip)) for clip in clips]
    record(space, f"{model}, short clips", in_turn(contenders, space.rounds), clips, sum(works[1:], works[0]), size)
