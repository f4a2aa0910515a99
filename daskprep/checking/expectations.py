"""What ``Expect`` learns."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from daskprep.core.step import Transform
from daskprep.stats.base import Statistic
from daskprep.stats.portraits import (
    NumberPortraits,
    Portrait,
    Portraits,
    TextPortrait,
    TextPortraits,
)
from daskprep.support.wording import counted, listed
from daskprep.table import Block, Kind, Label, Labels

# The share of rows whose level occurs once is about that of the next batch's new levels.
MAX_SINGLES = 0.5
ISO_DATE = re.compile(r"\d{4}-\d\d(-\d\d([T ][\d:.]+ ?(Z|UTC|[+-][\d:]+)?)?)?")


def statistics_for(
    kinds: Mapping[Label, Kind], known: Mapping[Label, Sequence[str]] | None = None
) -> list[Statistic[Any]]:
    def of(*wanted: Kind) -> Labels:
        return tuple(label for label, kind in kinds.items() if kind in wanted)

    statistics: list[Statistic[Any]] = [
        NumberPortraits(of(Kind.NUMBER, Kind.BOOLEAN, Kind.DATE)),
        TextPortraits(of(Kind.FACTOR), known or {}),
        Portraits(of(Kind.OTHER)),
    ]
    return [statistic for statistic in statistics if statistic.columns]


@dataclass(frozen=True, eq=False)
class Expectations(Transform):
    kinds: dict[Label, str]
    """By the names of ``Kind``."""
    portraits: dict[Label, Portrait]

    takes_codes = True

    @classmethod
    def of(cls, kinds: Mapping[Label, Kind], results: Sequence[Any]) -> Expectations:
        found = {label: portrait for result in results for label, portrait in result.items()}
        names = {label: kind.name for label, kind in kinds.items()}
        return cls(names, {label: _lasting(found[label]) for label in kinds})

    @property
    def reads(self) -> Labels:
        return ()

    @property
    def writes(self) -> Labels:
        return ()

    @property
    def levels(self) -> dict[Label, list[str]]:
        texts = ((c, p) for c, p in self.portraits.items() if isinstance(p, TextPortrait))
        return {label: list(portrait.levels) for label, portrait in texts if portrait.levels}

    def apply(self, block: Block) -> Block:
        return block

    def invert(self, block: Block) -> Block:
        return block

    def describe(self) -> list[tuple[str, str]]:
        names = f": {listed(self.kinds)}" if self.kinds else ""
        return [("expect", counted(len(self.kinds), "column") + names)]


def _lasting(portrait: Portrait) -> Portrait:
    """Without levels that new data will not repeat: ids, names and dates."""
    if not isinstance(portrait, TextPortrait) or not portrait.levels:
        return portrait
    n_singles = sum(count == 1 for count in portrait.levels.values())
    are_ids = n_singles > MAX_SINGLES * portrait.n_present
    are_dates = all(map(ISO_DATE.fullmatch, portrait.levels))
    return replace(portrait, levels={}) if are_ids or are_dates else portrait
