"""Finding models, and the cache of those from the hub."""

from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from voxport import _native
from voxport._calls import OnProgress, calling, from_json
from voxport._options import AnyPath, HubOptions, LoadOptions
from voxport._tables import by_name, split_options


@dataclass(frozen=True, kw_only=True)
class Location:
    """Where a model is on this machine."""

    path: Path
    hub_id: str | None
    revision: str | None  # The commit.
    task: str  # transcribe or speak; encode for a codec; segment or embed for a part of a diarization model.
    identity: str  # Differs wherever results may: by the model's files, the way they are run, and the release.
    identity_v1: str  # What release 0.1.0 gave as `identity`, to compare with what was stored then.
    adapter_languages: tuple[str, ...]  # Those among which `language` may still choose; empty for most models.


@dataclass(frozen=True, kw_only=True)
class CachedModel:
    """One commit of a model in the hub's cache."""

    id: str
    commit: str
    revisions: tuple[str, ...]  # The branches and tags that lead to it.
    folder: Path
    bytes: int


def locate(model: AnyPath, *, on_progress: OnProgress = None, **options: Unpack[LoadOptions]) -> Location:
    """Downloads the model if need be, and converts nothing."""
    source, run = split_options(options, "source", "run")
    with calling(on_progress) as listener:
        return from_json(Location, _native.locate(model, source, run, listener))


def cached_models(*, cache_dir: AnyPath | None = None) -> list[CachedModel]:
    """Lists the hub's cache, whichever program filled it."""
    with calling():
        return list(from_json(tuple[CachedModel, ...], _native.cached_models(cache_dir or "")))


def pull_model(model: str, *, on_progress: OnProgress = None, **options: Unpack[HubOptions]) -> Path:
    """Brings the cache up to date with the hub, and returns the model's folder."""
    with calling(on_progress) as listener:
        return Path(_native.pull_model(model, by_name(options, "source"), listener))


def remove_model(model: str, *, revision: str | None = None, cache_dir: AnyPath | None = None) -> int:
    """Takes a model, or one revision of it, out of the hub's cache. Returns the bytes freed."""
    with calling():
        return _native.remove_model(model, by_name({"revision": revision, "cache_dir": cache_dir}, "source"))
