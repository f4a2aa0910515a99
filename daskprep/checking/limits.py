"""When a difference is a problem: it must be large enough to matter, and too large to be chance."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln, rel_entr

from daskprep.support.options import check_number
from daskprep.table import Label

TESTS_A_COLUMN = 4


class Problem(NamedTuple):
    column: Label | None
    kind: str
    expected: str
    found: str


class Share(NamedTuple):
    """Some rows, out of how many. Either may be an array."""

    part: Any
    whole: Any

    @property
    def value(self) -> Any:
        return self.part / self.whole

    def __str__(self) -> str:
        """Never rounded to none or to all."""
        percent = 100 * self.value
        if 0 < percent < 0.1 or 99.9 < percent < 100:
            return "<0.1%" if percent < 1 else ">99.9%"
        return f"{percent:.1f}".removesuffix(".0") + "%"


@dataclass(frozen=True)
class Limits:
    """The options of ``check``."""

    max_shift: float = 0.15
    max_gaps: float = 0.05
    max_unseen: float = 0.01
    false_alarms: float = 0.01
    n_columns: int = 1

    def __post_init__(self) -> None:
        for name in ("max_shift", "max_gaps", "max_unseen", "false_alarms"):
            check_number(name, getattr(self, name), 0, 1)

    def are_passed(self, before: Share, now: Share, most: float, n_choices: float = 1) -> Any:
        """Whether shares differ by over ``most``, and by more than samples of one population do.

        ``n_choices`` is among how many sets of rows the widest difference was picked.
        """
        matters = abs(now.value - before.value) > most
        if not (matters.any() if isinstance(matters, np.ndarray) else matters):
            return matters
        pooled = (before.part + now.part) / (before.whole + now.whole)
        # Chernoff's bound: chance alone gives a difference this wide with odds below e**-evidence.
        evidence = sum(
            s.whole * (rel_entr(s.value, pooled) + rel_entr(1 - s.value, 1 - pooled))
            for s in (before, now)
        )
        return matters & (evidence > self._enough(n_choices))

    def _enough(self, n_choices: float) -> float:
        n_tests = TESTS_A_COLUMN * max(self.n_columns, 1) * n_choices
        return math.log(n_tests / self.false_alarms) if self.false_alarms else math.inf

    def are_too_many_outside(self, n_before: int, outside: Share) -> bool:
        """Of the range of so many earlier values."""
        n_out, n_now = outside
        if outside.value <= self.max_unseen + 2 / (n_before + 1):
            return False
        # By chance, so many of all the values at one end or the other would have to be new ones.
        of_all, of_new = (
            gammaln(n + 1) - gammaln(n - n_out + 1) for n in (n_now + n_before, n_now)
        )
        return bool(of_all - of_new > self._enough(n_out + 1))

    def are_exceeded(self, before: Share, now: Share, most: float) -> bool:
        """As ``are_passed``, for a share that is only a problem if it grows."""
        return now.value > before.value and bool(self.are_passed(before, now, most))
