"""Speaker labels: their speed and their errors, beside pyannote.audio and sherpa-onnx on the same weights."""

import json
import random
from collections import Counter
from functools import partial
from pathlib import Path

import jiwer
import numpy as np
import soundfile
from scipy.optimize import linear_sum_assignment
from whisper_normalizer.english import EnglishTextNormalizer

from bench.measure import (
    BenchError,
    Contenders,
    Run,
    Word,
    in_turn,
    median_seconds,
    peak_megabytes,
    run,
    time_ratio,
    without_loading,
)
from bench.provenance import pinned_version
from bench.speaker_material import GAPS, Conversation, Samples, Turn, conversations, joined_meetings, read_turns, save
from bench.workspace import KEPT, PEERS, RATE, SAMPLE, Transcript, Workspace, emptied, python_of

HELD_OUT = 1
SEEDS = 2
TIMED_SECONDS = 90
MINUTES = 10, 180


def shared(space: Workspace, name: str) -> Path:
    folder = space.speech.parent / "speakers" / name
    if not folder.is_dir():
        raise BenchError(f"{folder} does not exist; docs/benchmarks.md says what it holds")
    return folder


def weights(space: Workspace) -> list[Word]:
    return ["--diarization-model", shared(space, "community-1")]


def diarize(space: Workspace, *arguments: Word) -> Run:
    return space.voxport("diarize", *arguments, *weights(space))


def pyannote(space: Workspace, *recordings: Path) -> Run:
    script = PEERS / "run_pyannote.py"
    return run(python_of("speakers"), script, shared(space, "community-1"), *recordings, "--threads", space.threads)


def held_out(space: Workspace, seed: int = 0) -> list[Conversation]:
    return conversations(space.english(), HELD_OUT, space.scratch, seed)


def speed(space: Workspace) -> None:
    """Our whole process against the peers' work after loading. sherpa-onnx runs our exports."""
    longest = max((each.path for each in held_out(space)), key=lambda path: path.stat().st_size)
    path = space.scratch / "timed.wav"
    soundfile.write(path, soundfile.read(longest, TIMED_SECONDS * RATE)[0], RATE)
    for network in ("segmentation", "embedding"):
        folder, _ = space.export(shared(space, "community-1") / network, "fp32,int8")
        folder.rename(space.scratch / network)

    def sherpa(name: str) -> Run:
        files = (space.scratch / network / name for network in ("segmentation", "embedding"))
        return without_loading(space.peer("run_sherpa_diarization.py", *files, path))

    diarize(space, SAMPLE)  # Makes the tuned builds.
    contenders: Contenders = {
        "voxport": partial(diarize, space, path),
        "sherpa-onnx, fp32": partial(sherpa, "model.onnx"),
        "sherpa-onnx, int8": partial(sherpa, "model.int8.onnx"),
        "pyannote.audio": lambda: without_loading(pyannote(space, path)),
    }
    results = in_turn(contenders, space.rounds)
    for name, runs in results.items():
        space.record(
            "speakers-speed",
            {
                "Program": name,
                "Seconds": median_seconds(runs),
                "Times as long as voxport": None if name == "voxport" else time_ratio(runs, results["voxport"]),
                "Peak MB": peak_megabytes(runs),
            },
        )


def error_percent(found: Path, recordings: list[Path]) -> float:
    return float(run(python_of("speakers"), PEERS / "score_turns.py", found, *recordings).output)


def turns_by_pyannote(space: Workspace, recordings: list[Path]) -> Path:
    """They are kept, since it takes as long as the recordings last."""
    folder = KEPT / f"pyannote-{pinned_version('pyannote.audio')}"
    folder.mkdir(parents=True, exist_ok=True)
    if missing := [path for path in recordings if not (folder / f"{path.stem}.rttm").exists()]:
        for path, turns in zip(missing, json.loads(pyannote(space, *missing).output)["rttm"], strict=True):
            (folder / f"{path.stem}.rttm").write_text(turns)
    return folder


def meetings(space: Workspace) -> None:
    folder = shared(space, "meetings")
    sets = {"Clips of 30 s": sorted(folder.glob("*.flac")), "Joined by meeting": joined_meetings(folder, space.scratch)}
    for name, recordings in sets.items():
        ours = emptied(space.scratch / "turns")
        diarize(space, *recordings, "-o", f"{ours}/")
        space.record(
            "speakers-meetings",
            {
                "Recordings": name,
                "Files": len(recordings),
                "voxport, DER %": error_percent(ours, recordings),
                "pyannote.audio, DER %": error_percent(turns_by_pyannote(space, recordings), recordings),
            },
        )


def words_by_speaker(conversation: Conversation, result: Transcript) -> tuple[int, int]:
    """How many words have the right speaker, of how many. A word's reader is found by its place in the true text."""
    normalize = EnglishTextNormalizer()
    said = [(word, clip.speaker) for clip in conversation.clips for word in normalize(clip.text).split()]
    heard = [(word, each["speaker"]) for each in result["segments"] for word in normalize(each["text"]).split()]
    chunks = jiwer.process_words(*(" ".join(word for word, _ in words) for words in (said, heard))).alignments[0]
    pairs = Counter(
        (said[chunk.ref_start_idx + index][1], heard[chunk.hyp_start_idx + index][1])
        for chunk in chunks
        if chunk.type in ("equal", "substitute")
        for index in range(chunk.ref_end_idx - chunk.ref_start_idx)
    )
    readers, labels = ({pair[side] for pair in pairs} for side in (0, 1))
    counts = np.array([[pairs[reader, label] for label in labels] for reader in readers])
    return int(counts[linear_sum_assignment(counts, maximize=True)].sum()), pairs.total()


def readers(space: Workspace) -> None:
    everything = [each for seed in range(SEEDS) for each in held_out(space, seed)]
    for kind in GAPS:
        chosen = [each for each in everything if each.kind == kind]
        results = space.transcripts([each.path for each in chosen], "-m", "whisper-base", "--diarize", *weights(space))
        scored = list(zip(chosen, results, strict=True))
        right, words = np.sum([words_by_speaker(*pair) for pair in scored], axis=0)
        counted = sum(len(result["speakers"]) == len({clip.speaker for clip in each.clips}) for each, result in scored)
        space.record(
            "speakers-readers",
            {
                "Between turns": f"{GAPS[kind]:g} s",
                "Files": len(chosen),
                "Files with the right count": counted,
                "Words with the right speaker, %": float(100 * right / words),
            },
        )


def hours(space: Workspace) -> None:
    """The conversation of the most readers, its turns shuffled and repeated, each time with other noise and gain."""
    conversation = max(held_out(space), key=lambda each: (len({clip.speaker for clip in each.clips}), len(each.clips)))
    sound = soundfile.read(conversation.path)[0]
    turns = read_turns(conversation.path.with_suffix(".rttm").read_text())
    chance, noise = random.Random(0), np.random.default_rng(0)

    def part() -> tuple[Samples, list[Turn]]:
        turn = chance.choice(turns)
        samples = sound[round(turn.start * RATE) : round(turn.end * RATE)] * chance.uniform(0.3, 1)
        return samples + noise.normal(0, 0.001, len(samples)), [Turn(0, len(samples) / RATE, turn.speaker)]

    diarize(space, SAMPLE)
    for minutes in MINUTES:
        path = save(
            space.scratch / f"{minutes}.wav",
            (part() for _ in range(round(60 * minutes * RATE * len(turns) / len(sound)))),
        )
        folder = emptied(space.scratch / "turns")
        result = diarize(space, path, "-o", f"{folder}/")
        length = soundfile.info(path).duration
        space.record(
            "speakers-long",
            {
                "Minutes": round(length / 60),
                "Times real time": length / result.seconds,
                "Peak MB": result.peak_megabytes,
                "Speakers found": len(
                    {turn.speaker for turn in read_turns((folder / f"{path.stem}.rttm").read_text())}
                ),
                "Of": len({turn.speaker for turn in turns}),
                "DER %": error_percent(folder, [path]),
            },
        )
