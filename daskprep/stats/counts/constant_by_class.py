"""Which columns take a single value within some class."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from daskprep.stats.base import ColumnStatistic
from daskprep.stats.counts.classes import class_codes, few_values, whole_classes
from daskprep.stats.counts.distinct import FewValues
from daskprep.support.limits import check_classes
from daskprep.table import Block, Label, Labels, Mask

PROBE_ROWS = 1024


class Variation(NamedTuple):
    classes: np.ndarray
    first: np.ndarray
    """Each class's first value."""
    varies: Mask


def _firsts(codes: np.ndarray) -> np.ndarray:
    """Where each class first occurs. Codes count up in that order, so it is a new maximum."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))


def _varies(values: np.ndarray, codes: np.ndarray, first: np.ndarray) -> Mask:
    expected = first[codes]
    differs = (values != expected) & ~(np.isnan(values) & np.isnan(expected)) & (codes >= 0)
    return np.bincount(codes[differs], minlength=len(first)) > 0


@dataclass(frozen=True)
class ConstantByClass(ColumnStatistic[Variation]):
    """By column, the classes in which it is constant; a gap counts as a value."""

    outcome: Label
    groups: int | None = None
    """For a numeric outcome, which has no classes unless ``whole_classes`` says so."""

    name = "variation by class"

    @property
    def reads(self) -> Labels:
        return (*self.columns, self.outcome)

    def chunk_column(self, block: Block, label: Label) -> Variation:
        if self.groups:
            few = few_values(block, self.outcome, self.groups)
            if few.values and not whole_classes(few, self.groups):
                # These values are all that ``finish`` needs to reach the same verdict.
                proof = np.array(list(few.values), dtype=object)
                return Variation(proof, np.zeros(len(proof)), np.ones(len(proof), dtype=bool))
        codes, classes = class_codes(block, self.outcome)
        values = block[label]
        if not (isinstance(values, np.ndarray) and values.dtype.kind in "iuf"):
            is_whole = values.dtype.kind in "iu" and not block.gappy([label])
            values = np.asarray(values) if is_whole else block.numbers(label)
        first = values[block.memo(("firsts", self.outcome), _firsts, codes)]
        if not len(classes):
            return Variation(classes.to_numpy(), first, np.zeros(0, dtype=bool))
        varies = _varies(values[:PROBE_ROWS], codes[:PROBE_ROWS], first)
        if not varies.all():
            varies = _varies(values, codes, first)
        return Variation(classes.to_numpy(), first, varies)

    def merge_column(self, parts: Sequence[Variation]) -> Variation:
        filled = [part for part in parts if len(part.classes)] or parts[:1]
        classes, values, varied = map(np.concatenate, zip(*filled, strict=True))
        codes, classes = pd.factorize(classes)
        check_classes(len(classes), self.outcome)
        first = values[_firsts(codes)]
        varies = _varies(values, codes, first)
        varies[codes[varied]] = True
        kept = slice(self.groups and self.groups + 1)
        return Variation(classes[kept], first[kept], varies[kept])

    def finish(self, state: dict[Label, Variation]) -> dict[Label, list[Any]]:
        return {label: sorted(self._constant(found), key=str) for label, found in state.items()}

    def _constant(self, found: Variation) -> list[Any]:
        classes = list(found.classes[~found.varies])
        if not self.groups:
            return classes
        has_classes = whole_classes(FewValues(frozenset(found.classes), False), self.groups)
        return list(map(int, classes)) if has_classes else []
