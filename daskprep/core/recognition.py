"""Telling the table that a fit learned from, for the transforms that treat it differently."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from enum import Enum
from itertools import accumulate
from typing import Any, NamedTuple

from daskprep.core.chain import Chain
from daskprep.stats.rows.fingerprint import HEAD_ROWS, Fingerprint, Fingerprints
from daskprep.table import Block

Function = Callable[[Block], Block]


class _Hidden(Enum):
    POSITION = "position"


POSITION = _Hidden.POSITION
"""Labels a column of the rows' positions in the fitted table, or -1 if they are not from it."""


class Probe(NamedTuple):
    """Takes the fingerprints of a table where the transforms of a fit took theirs."""

    chain: Chain
    fitted: dict[int, Fingerprint]
    """By depth."""
    prepare: Function = copy
    """Brings a block, as its table stores it, to what the chain takes."""

    @classmethod
    def of(cls, used: Chain) -> Probe:
        transforms: list[Any] = [transform for transform, _ in used.links if transform]
        fitted, wanted = {}, {}
        for depth, transform in enumerate(transforms):
            if found := transform.fitted_table():
                reads = Fingerprints(found.columns, found.key).reads
                # Columns that come from an earlier such transform depend on the answer.
                earlier = Chain.trace(transforms, {depth: reads}).links
                if not any(t and t.fitted_table() for t, _ in earlier):
                    fitted[depth], wanted[depth] = found, reads
        return cls(Chain.trace(transforms, wanted), fitted)

    @property
    def first(self) -> Fingerprint:
        return next(iter(self.fitted.values()))

    def take(self, block: Block) -> list[Fingerprint]:
        block = self.prepare(block)
        return [
            Fingerprints(own.columns, own.key).chunk(at_depth)
            for depth, at_depth in enumerate(self.chain.blocks(block))
            if (own := self.fitted.get(depth))
        ]

    def may_start_with(self, block: Block) -> bool:
        found = self.take(block.take(slice(HEAD_ROWS)))
        return all(map(Fingerprint.may_start_with, self.fitted.values(), found))

    def starts(self, *parts: Sequence[Fingerprint]) -> list[int] | None:
        """Where each of these consecutive parts starts, if together they are the table."""
        for own, found in zip(self.fitted.values(), zip(*parts, strict=True), strict=True):
            if not own.matches(Fingerprints(own.columns, own.key).merge(found)):
                return None
        return list(accumulate((part[0].n_rows for part in parts), initial=0))

    def start_of(self, table: Block) -> int | None:
        """Where a whole table starts in the fitted one, if it is that or one of its partitions."""
        if table.n_rows == self.first.n_rows:
            return 0 if self.may_start_with(table) and self.starts(self.take(table)) else None
        parts = self.first.parts_of(table.n_rows)
        found = list(zip(self.fitted.values(), self.take(table), strict=True)) if parts else []
        matching = [n for n in parts if all(own.is_part(n, other) for own, other in found)]
        # If every month lists the same shops, this may as well be the next.
        return parts[matching[0]] if len(matching) == 1 else None

    def check(self, number: int, block: Block) -> None:
        """That a partition of the frame just fitted has the rows that it had then."""
        for own, found in zip(self.fitted.values(), self.take(block), strict=True):
            if own.key is None and found.whole != own.parts.get(number, (0, 0, 0)):
                raise ValueError(
                    f"Partition {number} does not give the rows that it gave in fit, in the same "
                    "order, so they cannot be encoded out of fold. Persist or write the table "
                    "first, or name a column of fold numbers as folds."
                )


@dataclass(frozen=True)
class EitherWay:
    """Maps a block that says, by ``POSITION``, whether it is of the fitted table and where."""

    probe: Probe
    new: Function
    fitted: Function

    def __call__(self, block: Block) -> Block:
        start = int(block[POSITION][0]) if block.n_rows else -1
        return self.new(block.drop([POSITION])) if start < 0 else self.fitted_from(start, block)

    def fitted_from(self, start: int, block: Block) -> Block:
        block = block.drop([POSITION])
        block.start = start
        return self.fitted(block)
