"""The errors for data that a statistic shows to be unusable."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from daskprep.support.wording import quoted
from daskprep.table import Label, Labels


def refuse_infinite(labels: Iterable[Label], unusable: Iterable[Any], user: str) -> None:
    if culprits := [label for label, bad in zip(labels, unusable, strict=True) if bad]:
        raise ValueError(
            f"{user}: column {quoted(culprits)} holds infinity, or numbers too large to square. "
            "Replace them with NaN to skip them, or leave the column out."
        )


def refuse_too_few_rows(n_rows: int, least: int, gappy: frozenset[Label], user: str) -> None:
    if n_rows < least:
        cause = f" Columns with gaps: {quoted(sorted(gappy, key=str))}." if gappy else ""
        advice = "Drop those with most gaps, or impute in an earlier step of a Recipe."
        raise ValueError(
            f"{user} learns from the complete rows, and there are {n_rows or 'no'} complete rows "
            f"(n_samples={n_rows}).{cause} {advice if gappy else 'Fit on more rows.'}"
        )


def refuse_gaps(gappy: Labels, user: str) -> None:
    if gappy:
        raise ValueError(
            f"{user}: column {quoted(gappy)} has gaps. Pass na_remove=True to skip them."
        )
