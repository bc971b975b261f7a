"""The library's option tables, and a call's keywords as the NAME=VALUE that it takes."""

import functools
import json
import operator
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from voxport import _native


@dataclass(frozen=True, kw_only=True)
class Option:
    """As voxport_describe_options gives it."""

    name: str
    type: str
    list: bool
    default: tuple[str, ...]
    least: float | None
    most: float | None
    choices: tuple[str, ...]
    help: str
    placeholder: str
    letter: str
    flag_name: str
    changes_result: bool
    names_file: bool
    restricted: bool

    def texts(self, value: object) -> tuple[bytes, ...]:
        """A lone value is a list of one, and a mapping is a list of KEY=VALUE. None is no value."""
        if value is None:
            return ()
        if self.list and isinstance(value, Mapping):
            value = [f"{key}={item}" for key, item in value.items()]
        if self.list and isinstance(value, Iterable) and not isinstance(value, str | bytes):
            return tuple(self._text(item) for item in value)
        return (self._text(value),)

    def is_default(self, value: object) -> bool:
        given = [text.decode(errors="replace") for text in self.texts(value) if text]
        if self.type == "number":
            return not given or [*map(float, given)] == [*map(float, self.default)]
        return not given or tuple(given) == self.default

    def _text(self, value: Any) -> bytes:
        if self.type == "flag":
            self._expect(isinstance(value, bool), "True or False", value)
            return b"true" if value else b"false"
        if self.type == "integer":
            self._expect(hasattr(value, "__index__"), "an integer", value)
            return b"%d" % operator.index(value)
        if self.type == "number":
            self._expect(hasattr(value, "__float__") and not isinstance(value, str), "a number", value)
            return repr(float(value)).encode()
        if self.names_file or self.placeholder == "FILE":
            self._expect(isinstance(value, str | bytes | os.PathLike), "a str or a path", value)
            return os.fsencode(value)
        # These are a number or a text: 0.01 or "1%"; 2 or "each"; 48 or "48k".
        self._expect(isinstance(value, str) or self.name in ("max_drift", "channel", "bitrate"), "a str", value)
        return str(value).encode()

    def _expect(self, condition: bool, expected: str, value: object) -> None:
        if not condition:
            raise TypeError(f"{self.name} must be {expected}, not {type(value).__name__}")


@functools.cache
def tables() -> dict[str, dict[str, Option]]:
    def option(row: dict[str, Any]) -> Option:
        row.update(default=tuple(row["default"]), choices=tuple(row["choices"]))
        return Option(**row)

    described = json.loads(_native.describe_options())
    return {table: {row["name"]: option(row) for row in rows} for table, rows in described.items()}


def split_options(keywords: Mapping[str, object], *names: str) -> list[list[bytes]]:
    """Returns the keywords that each of these tables has. One that none has is a TypeError."""
    assignments: list[list[bytes]] = [[] for _ in names]
    for keyword, value in keywords.items():
        index = next((index for index, name in enumerate(names) if keyword in tables()[name]), None)
        if index is None:
            raise TypeError(f"unexpected keyword argument {keyword!r}")
        texts = tables()[names[index]][keyword].texts(value)
        assignments[index] += [b"%s=%s" % (keyword.encode(), text) for text in texts]
    return assignments


def by_name(keywords: Mapping[str, object], table: str) -> list[bytes]:
    return split_options(keywords, table)[0]
