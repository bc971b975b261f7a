"""The flags that a job shares with `voxport transcribe`, made from the library's option tables."""

import argparse
import dataclasses
import re
from collections.abc import Callable, Mapping
from typing import Any

import voxport
from voxport._tables import Option, tables

# A job has `threads` of its own, keeps its results, uses its model at once, and must not have each actor download.
_LEFT_OUT = ("threads", "stream_only", "compilation", "force_download", "vocoder")
_TYPES: dict[str, Callable[[str], object]] = {"integer": int, "number": float, "text": str}


def job_options() -> dict[str, Option]:
    """Unlike a call of the library, a job times words unless it is told not to."""
    options = {name: row for table in ("transcribe", "audio", "run", "source") for name, row in tables()[table].items()}
    options["language"] = tables()["transcribe"]["language"]
    options["word_times"] = dataclasses.replace(options["word_times"], default=("true",))
    return {name: option for name, option in options.items() if name not in _LEFT_OUT}


def add_flags(add: Callable[..., object]) -> None:
    for name, option in job_options().items():
        flags = [f"-{option.letter}"] * bool(option.letter) + [long_flag(option)]
        about = with_flags(option.help).replace("%", "%%")
        if option.type != "flag":
            action = "append" if option.list else "store"
            add(*flags, dest=name, action=action, type=_parser(option), metavar=option.placeholder or None, help=about)
        elif option.default == ("true",):
            add(*flags, dest=name, action="store_false", default=None, help=f"Do not {about[0].lower()}{about[1:]}")
        else:
            add(*flags, dest=name, action="store_true", default=None, help=about)


def given_options(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Returns a Transcriber's keywords."""
    given = {name: arguments[name] for name in job_options() if arguments[name] is not None}
    if "hotwords" in given:
        given["hotwords"] = [word for argument in given["hotwords"] for word in voxport.read_hotwords(argument)]
    return given


def affecting_result(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Leaves out the options that change no result or are at their defaults, so that a new one outdates no job."""
    options = job_options()
    return {
        name: value
        for name, value in settings.items()
        if name not in options or (options[name].changes_result and not options[name].is_default(value))
    }


def long_flag(option: Option) -> str:
    name = option.flag_name or option.name.replace("_", "-")
    return f"--no-{name}" if option.type == "flag" and option.default == ("true",) else f"--{name}"


def with_flags(message: str) -> str:
    """Spells the options that a message of the library names in backticks."""

    def spell(mention: re.Match[str]) -> str:
        option = job_options().get(mention[1])
        if option is None:
            return mention[0]
        return long_flag(option) + (f" {mention[2]}" if mention[2] and option.type != "flag" else "")

    return re.sub(r"`(\w+)(?:=([^`]*))?`", spell, message)


def _parser(option: Option) -> Callable[[str], object]:
    """A value that is out of range is refused before a cluster is started."""

    def value(text: str) -> object:
        if option.name == "channel":
            return "each" if text.lower() == "each" else _within(int(text), 1, None)
        parsed = _TYPES[option.type](text)
        return _within(parsed, option.least, option.most) if isinstance(parsed, int | float) else parsed

    return value


def _within(number: float, least: float | None, most: float | None) -> float:
    if least is not None and not number >= least:
        raise argparse.ArgumentTypeError(f"must be {least} or more, not {number}")
    if most is not None and number > most:
        raise argparse.ArgumentTypeError(f"must be {most} or less, not {number}")
    return number
