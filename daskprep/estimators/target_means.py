"""What a target encoding learned, and which fold each row is to be encoded without.

In the fitted table a row's fold follows from its position, or from a column. Elsewhere it has lost
its position, so every row was also counted in one of two halves, which follows from its values.
"""

from __future__ import annotations

from collections.abc import Iterator, Set
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from daskprep.core.step import Transform
from daskprep.estimators.encoders import LevelLookup
from daskprep.stats.counts.outcome_by_level import HALVES, RowFolds, few_levels
from daskprep.stats.rows.fingerprint import Fingerprint, Fingerprints
from daskprep.stats.rows.keys import halves, is_by_index
from daskprep.stats.rows.known import KnownRows
from daskprep.support.wording import counted, quoted
from daskprep.table import Block, Floats, Label, Labels
from daskprep.table.threads import map_each


@dataclass(frozen=True, eq=False)
class TargetMeans(LevelLookup):
    """Its tables are by output, by the fold left out (lastly none), and by place."""

    classes: tuple[str, ...]
    """Those whose share is given; none for a quantity."""
    folds: tuple[str, ...]
    """The halves come first, if there are any."""
    seed: int
    fingerprint: Fingerprint
    rows: KnownRows | None

    @cached_property
    def names(self) -> dict[Label, Labels]:
        if len(self.classes) <= 1:
            return {label: (label,) for label in self.levels}
        return {label: tuple(f"{label}_{name}" for name in self.classes) for label in self.levels}

    @property
    def writes(self) -> Labels:
        return tuple(name for names in self.names.values() for name in names)

    @property
    def keyed_by(self) -> Labels:
        return self.rows.keyed_by if self.rows else ()

    @property
    def own_folds(self) -> slice:
        """Those that the fitted table is encoded by. Only the halves keep copies together."""
        if self.rows is None or self.fingerprint.key is not None:
            return slice(len(self.folds))
        return slice(len(HALVES)) if self.rows.has_copies else slice(len(HALVES), len(self.folds))

    def inputs_for(self, outputs: Set[Label]) -> set[Label]:
        return super().inputs_for(outputs) | {self.fingerprint.key} - {None}

    def fitted_table(self) -> Fingerprint:
        return self.fingerprint

    def for_fitted_table(self) -> Transform:
        return _OutOfFold(*(getattr(self, field.name) for field in fields(self)))

    def apply(self, block: Block) -> Block:
        left_out = self._left_out(block)

        def encode(label: Label) -> Iterator[tuple[Label, Floats]]:
            table = self.tables[label]
            cells = left_out * table.shape[-1] + self.places(block, label)
            return zip(self.names[label], [output.take(cells) for output in table], strict=True)

        return block.expand(
            dict(zip(self.levels, map_each(encode, list(self.levels)), strict=True))
        )

    def _left_out(self, block: Block) -> Any:
        none, column = len(self.folds), self.fingerprint.key
        if self.rows is None or not (column is None or column in block):
            return none
        if (is_fitted := self.rows.find(block)) is None:
            return none
        own = halves(block) if column is None else self._numbered(*few_levels(block, column))
        return np.where(is_fitted, own, none)

    def _numbered(self, folds: np.ndarray, names: list[str]) -> np.ndarray:
        """A gap, or a name that is new, leaves no fold out."""
        none = len(self.folds)
        numbers = {name: number for number, name in enumerate(self.folds)}
        return np.array([*(numbers.get(name, none) for name in names), none]).take(folds)

    def describe(self) -> list[tuple[str, str]]:
        what = f"share of {quoted(self.classes)}" if self.classes else "mean outcome"
        folds = self.folds[self.own_folds]
        how = (
            "2 halves that keep copies together" if folds == HALVES else counted(len(folds), "fold")
        )
        return self.lines("target", f", by {what}, in {how}")


@dataclass(frozen=True, eq=False)
class _OutOfFold(TargetMeans):
    @property
    def reads(self) -> Labels:
        return Fingerprints(tuple(self.levels), self.fingerprint.key).reads

    @property
    def positional(self) -> bool:
        return self.fingerprint.key is None

    def _left_out(self, block: Block) -> Any:
        folds = self.folds[self.own_folds]
        if folds != HALVES:
            return self._numbered(*RowFolds(len(folds), self.seed, self.fingerprint.key).of(block))
        if not block.n_rows:
            return 0
        if not (self.rows and self.rows.holds(block)):
            key = "the index" if is_by_index(self.keyed_by) else f"column {quoted(self.keyed_by)}"
            raise ValueError(
                f"These are the rows that {quoted(self.levels)} was encoded from. Some are copies, "
                f"known by {key}, which is missing or has changed. So rows would be given their "
                "own outcome. Keep it as it was in fit."
            )
        return halves(block)
