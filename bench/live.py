"""Live words: how late they come, how right they are, and what several or long sessions cost."""

import json
import math
import sys
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from bench.accuracy import word_error_percent
from bench.conversations import make_conversations
from bench.measure import Word, run
from bench.results import ROOT, Row
from bench.whisper_peers import faster_whisper
from bench.workspace import PACKAGE, RATE, Recording, Workspace

Events = list[dict[str, Any]]

SESSIONS = 4
CONVERSATIONS = 20


def sessions(space: Workspace, model: str, *arguments: Word) -> list[dict[str, Any]]:
    client = "env", f"PYTHONPATH={PACKAGE}", sys.executable, "-P", ROOT / "bench" / "live_client.py"
    return list(json.loads(run(*client, model, *arguments, "--threads", space.threads).output))


def text_of(events: Events) -> str:
    return " ".join(event["segment"]["text"] for event in events if event["type"] == "utterance")


def delay_columns(delays: list[float]) -> Row:
    median, late = np.percentile(delays, [50, 95])
    return {"Word's delay, median s": float(median), "95th percentile": float(late)}


def paced_row(runs: list[Events], recordings: list[Recording]) -> Row:
    words = [
        (event["at"], event["segment"]["words"]) for events in runs for event in events if event["type"] == "words"
    ]
    finals = []
    for events in runs:
        stopped = {event["utterance"]: event["at"] for event in events if event["type"] == "speech_stopped"}
        finals += [event["at"] - stopped[event["utterance"]] for event in events if event["type"] == "utterance"]
    return {
        **delay_columns([at - word["end"] for at, some in words for word in some]),
        "Final after the pause, median s": float(np.median(finals)),
        "At most": max(finals),
        "WER %": word_error_percent([each.text for each in recordings], list(map(text_of, runs))),
    }


def chapters_from_each_part(space: Workspace) -> list[Recording]:
    """The chapter, begun at other sentences, so that the sessions do not pause together."""
    clips = space.chapter_clips()
    made = []
    for first in range(0, len(clips), math.ceil(len(clips) / SESSIONS)):
        turned = clips[first:] + clips[:first]
        path = Path(space.scratch, f"from{first}.wav")
        soundfile.write(path, np.concatenate([soundfile.read(clip.path)[0] for clip in turned]), RATE)
        made.append(Recording(path, soundfile.info(path).duration, " ".join(clip.text for clip in turned)))
    return made


def delay(space: Workspace) -> None:
    chapters = chapters_from_each_part(space)
    for model, count in [("whisper-base", 1), ("whisper-base", SESSIONS), ("whisper-small", 1)]:
        played = chapters[:count]
        runs = [each["events"] for each in sessions(space, model, *(each.path for each in played), "--paced")]
        of_files = word_error_percent([each.text for each in played], space.texts(played, "-m", model))
        row = {"Program": "voxport", "Model": model, "Sessions": count, **paced_row(runs, played)}
        space.record("live", row | {"As a file": of_files})
    words = json.loads(space.peer("run_local_agreement.py", faster_whisper("base"), chapters[0].path).output)
    space.record(
        "live",
        {
            "Program": "faster-whisper, LocalAgreement",
            "Model": "whisper-base",
            "Sessions": 1,
            **delay_columns([at - end for _, end, at in words]),
            "WER %": word_error_percent([chapters[0].text], ["".join(text for text, _, _ in words)]),
        },
    )


def conversations(space: Workspace) -> None:
    recordings = make_conversations(space, seed=0)[:CONVERSATIONS]
    references = [each.text for each in recordings]
    model = "whisper-base"
    live = [text_of(each["events"]) for each in sessions(space, model, *(each.path for each in recordings))]
    space.record(
        "live-conversations",
        {
            "Model": model,
            "Live, WER %": word_error_percent(references, live),
            "As files": word_error_percent(references, space.texts(recordings, "-m", model)),
        },
    )


def hour(space: Workspace) -> None:
    chapter = space.chapter()
    options: list[Word] = ["--repeats", math.ceil(3600 / chapter.seconds), "--block", "2"]
    memory = sessions(space, "whisper-base", chapter.path, *options)[0]["resident_megabytes"]
    for index in (0, len(memory) // 2, len(memory) - 1):
        space.record(
            "live-memory", {"Minutes": round((index + 1) * chapter.seconds / 60), "Resident MB": memory[index]}
        )
