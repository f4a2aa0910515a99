"""How names, counts and warnings appear in messages."""

from __future__ import annotations

import difflib
import inspect
import warnings
from collections.abc import Iterable

import numpy as np


def plain(value: object) -> str:
    """Users' text with control characters spelled out, so that it cannot drive a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))


def listed(values: Iterable[object], most: int = 8) -> str:
    """``a, b, c and 4 more``."""
    values = list(values)
    more = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(plain, values[:most])) + more


def quoted(values: Iterable[object], most: int = 8) -> str:
    """``'a', 'b', 'c' and 4 more``."""
    return listed((repr(v.item() if isinstance(v, np.generic) else v) for v in values), most)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "es" if noun.endswith("s") else "s")


def suggestion(given: object, known: Iterable[object], heading: str = "Choices") -> str:
    """The nearest known name or, failing that, a list of them."""
    known = list(known)
    folded = {str(name).casefold(): name for name in known}
    if nearest := difflib.get_close_matches(str(given).casefold(), folded, n=1):
        return f"Did you mean {folded[nearest[0]]!r}?"
    return f"{heading}: {quoted(known, 24)}."


def warn(message: str) -> None:
    """A warning that points at the caller's line rather than ours."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith(
        ("daskprep.", "numpy.", "sklearn.", "functools")
    ):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, UserWarning, stacklevel=level)
