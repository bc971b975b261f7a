"""Two builds of voxport in turn on the same work, to see whether a change made it slower."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest import mock

from bench.measure import Contenders, in_turn, median_seconds, peak_megabytes, time_ratio
from bench.workspace import Workspace


def prepared(work: Callable[[Workspace], Contenders], space: Workspace, label: str) -> Contenders:
    """With a cache of its own, since two builds of one release would run each other's tuned builds."""
    own = replace(space, scratch=space.scratch / label)
    own.scratch.mkdir()
    in_own_cache = partial(mock.patch.dict, os.environ, VOXPORT_CACHE=str(own.scratch / "cache"))
    with in_own_cache():
        return {name: in_own_cache()(run) for name, run in work(own).items()}


def compare(work: Callable[[Workspace], Contenders], space: Workspace, other_program: Path) -> None:
    these, others = prepared(work, space, "this"), prepared(work, replace(space, program=other_program), "other")
    for name in these:
        this, other = in_turn({"this build": these[name], "the other": others[name]}, space.rounds).values()
        space.record(
            "builds",
            {
                "Work": name,
                "Seconds": median_seconds(this),
                "The other's seconds": median_seconds(other),
                "Speed-up": time_ratio(other, this),
                "Peak MB": peak_megabytes(this),
                "The other's peak MB": peak_megabytes(other),
            },
        )
