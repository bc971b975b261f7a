"""A job's actor. Ray repeats a dead worker's batch without end, so this one finds the recording that kills it."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import ray

import voxport
from voxport.ray._transcriber import Result, Transcriber

# A batch is tried once as a whole, and after that each of its recordings alone, so often.
ATTEMPTS = 2


class Attempts:
    """An actor beside the driver, which counts the work that was begun and has not ended."""

    def __init__(self) -> None:
        self._begun: Counter[str] = Counter()

    def begin(self, work: str) -> int:
        self._begun[work] += 1
        return self._begun[work]

    def end(self, work: str) -> None:
        self._begun.pop(work, None)


class Worker(Transcriber):
    def __init__(self, attempts: Any, **options: Any) -> None:
        super().__init__(**options)
        self._attempts = attempts

    def _transcribe(self, recordings: Sequence[voxport.Recording]) -> Sequence[Result]:
        work = repr(recordings)
        if ray.get(self._attempts.begin.remote(work)) <= (ATTEMPTS if len(recordings) == 1 else 1):
            results = super()._transcribe(recordings)
            self._attempts.end.remote(work)
            return results
        if len(recordings) > 1:
            return [self._transcribe([recording])[0] for recording in recordings]
        problem = f"its worker died {ATTEMPTS} times, perhaps because memory ran out"
        return [voxport.Error(f"cannot transcribe {str(recordings[0].audio)!r}: {problem}")]
