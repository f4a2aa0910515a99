"""Checks on a config's values. Each takes a key and its value, and raises ValueError."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

from dask.utils import parse_bytes

from daskprep.support.options import check_number
from daskprep.support.wording import quoted, suggestion

Check: TypeAlias = Callable[[str, Any], None]

LEAST_MEMORY = "300MB"
"""An idle worker takes most of this, so one with less is killed as soon as it starts."""

count: Check = partial(check_number, low=1, whole=True)
port: Check = partial(check_number, low=0, high=65535, whole=True)
seconds: Check = partial(check_number, low=0.1)


def matching(pattern: str, expected: str) -> Check:
    def check(key: str, value: Any) -> None:
        if not (isinstance(value, str) and re.fullmatch(pattern, value)):
            raise ValueError(f"{key} must be {expected}, not {value!r}.")

    return check


text = matching(r".+", "a line of text")
# These reach shell commands unquoted, so that ~ is the home folder at the other end.
word = matching(r"[\w/~.][\w/~.:@,+=-]*", "text without spaces, quotes or shell characters")


def switch(key: str, value: Any) -> None:
    if not isinstance(value, bool):
        raise ValueError(f"{key} must be true or false, not {value!r}.")


def memory(key: str, value: Any) -> None:
    matching(r"(?i)\d+(\.\d+)? ?[kmgt]i?b?", "a size with its unit, such as 2GB")(key, value)
    if parse_bytes(value) < parse_bytes(LEAST_MEMORY):
        raise ValueError(f"{key} must be at least {LEAST_MEMORY} to run a worker, not {value}.")


def list_of(check_item: Check, least: int = 1) -> Check:
    def check(key: str, value: Any) -> None:
        if not (isinstance(value, list) and len(value) >= least):
            raise ValueError(f"{key} must be a list of {least} or more items, not {value!r}.")
        for item in value:
            check_item(f"each of {key}", item)

    return check


@dataclass(frozen=True)
class Section:
    """A mapping that may hold these keys and no other."""

    checks: Mapping[str, Check]
    required: tuple[str, ...] = ()
    either: tuple[str, ...] = ()

    def __call__(self, key: str, value: Any) -> None:
        if not isinstance(value, Mapping):
            raise ValueError(f"{key} must hold keys such as {quoted(self.checks, 3)}.")
        prefix = f"{key}." if key else ""
        for name, item in value.items():
            if name not in self.checks:
                hint = suggestion(name, self.checks, "Keys")
                raise ValueError(f"there is no key {prefix + str(name)!r}. {hint}")
            self.checks[name](prefix + name, item)
        if missing := [prefix + name for name in self.required if name not in value]:
            raise ValueError(f"{quoted(missing)} must be given.")
        if len(both := [prefix + name for name in self.either if name in value]) > 1:
            raise ValueError(f"give only one of {quoted(both)}.")


def listening(**checks: Check) -> Section:
    """The keys of a scheduler or worker. With neither of ours, Dask guesses its own address."""
    return Section({"host": word, "interface": word, **checks}, either=("host", "interface"))
