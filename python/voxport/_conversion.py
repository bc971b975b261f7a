"""Exporting, verifying and inspecting. The keywords are the commands' flags."""

from typing import Unpack

from voxport import _native
from voxport._calls import OnProgress, calling, from_json
from voxport._options import AnyPath, ExportOptions, SourceOptions, VerifyOptions
from voxport._reports import Bundle, Inspection, Verification
from voxport._tables import by_name, split_options


def export(
    model: AnyPath, folder: AnyPath, *, on_progress: OnProgress = None, **options: Unpack[ExportOptions]
) -> Bundle:
    """Writes a portable bundle in the format `to`. Nothing in `folder` changes unless all goes well.

    A bundle that fails its check is a MismatchError. Without `overwrite`, it is a UsageError to replace another
    model's bundle, or a file that is foreign or edited.
    """
    source, own = split_options(options, "source", "export")
    with calling(on_progress) as listener:
        return from_json(Bundle, _native.export(model, folder, source, own, listener))


def verify(model: AnyPath, *, on_progress: OnProgress = None, **options: Unpack[VerifyOptions]) -> Verification:
    """Proves a bundle, or a checkpoint's tuned build. Faults are in the result, and raise nothing."""
    source, run, checks = split_options(options, "source", "run", "verify")
    with calling(on_progress) as listener:
        return from_json(Verification, _native.verify(model, source, run, checks, listener))


def inspect(model: AnyPath, *, on_progress: OnProgress = None, **source: Unpack[SourceOptions]) -> Inspection:
    """Describes a checkpoint or a bundle without running it."""
    with calling(on_progress) as listener:
        return from_json(Inspection, _native.inspect(model, by_name(source, "source"), listener))
