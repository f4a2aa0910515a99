"""Checks on option values, all raised before any scan."""

from __future__ import annotations

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

from daskprep.support.wording import suggestion


def check_number(
    name: str, value: Any, low: float = -math.inf, high: float = math.inf, *, whole: bool = False
) -> None:
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (is_number and low <= value <= high):
        bounds = f" from {low:,} to {high:,}" if high < math.inf else f" of at least {low:,}"
        raise ValueError(
            f"{name} must be a {'whole ' if whole else ''}number"
            f"{bounds if low > -math.inf else ''}, not {value!r}."
        )


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if value not in list(choices):
        raise ValueError(f"{name} cannot be {value!r}. {suggestion(value, choices)}")
