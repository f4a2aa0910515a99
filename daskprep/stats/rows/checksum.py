"""Hashes of rows, by which to group them and to notice that they have changed."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import reduce
from typing import NamedTuple

import numpy as np
import pandas as pd

from daskprep.stats.base import Statistic, by_key
from daskprep.stats.hashing import Hashes, mix
from daskprep.table import Block, Column, Label, Labels
from daskprep.table.columns import is_missing
from daskprep.table.text import hash_text

WORD = 2**64
GAP = np.uint64(0x7FF8_0000_DEAD_0001)
"""Stands for a gap of any dtype. As a float it is a NaN, so no number has it."""


def levels_of(block: Block, label: Label) -> tuple[np.ndarray, pd.Index]:
    """Each row's position among the values in order of appearance, or -1; and those values."""

    def factorize() -> tuple[np.ndarray, pd.Index]:
        try:
            codes, values = pd.factorize(block[label])
        except (TypeError, NotImplementedError) as error:
            raise ValueError(
                f"Column {label!r} holds values that cannot be compared, such as lists. "
                "Choose rows by another column."
            ) from error
        if isinstance(values, pd.Categorical):
            return codes, values.categories.take(values.codes)
        return codes, pd.Index(values, dtype=values.dtype, tupleize_cols=False)

    return block.memo(("levels", label), factorize)


def hash_rows(block: Block, labels: Labels) -> Hashes:
    """Equal values have equal hashes, whatever dtype each partition or container gave them."""

    def combine() -> Hashes:
        by_column = [_bits(block, label) for label in labels] or [np.zeros(block.n_rows, np.uint64)]
        return mix(reduce(lambda so_far, bits: mix(so_far) + bits, by_column))

    return block.memo(("hashes", labels), combine)


def _bits(block: Block, label: Label) -> Hashes:
    if block.dtype(label).kind in "iufb":
        return _number_bits(block[label])
    codes, values = levels_of(block, label)
    return np.append(_level_bits(values), GAP).take(codes)


def _level_bits(values: pd.Index) -> Hashes:
    if values.dtype.kind in "iufb":
        return _number_bits(values.array)
    if values.dtype.kind == "M":
        dates = pd.DatetimeIndex(values)
        bits = dates.as_unit("us").asi8.view(np.uint64) * np.uint64(1000)
        return bits + dates.nanosecond.to_numpy(np.uint64)
    if values.inferred_type == "string":
        return hash_text(values.to_numpy(object))
    # One by one, so that a value's hash does not depend on its neighbours.
    bits = hash_text(np.fromiter(map(str, values), object))
    for i, value in enumerate(values):
        if isinstance(value, int | float | Decimal | np.integer | np.floating | np.bool_):
            is_whole = math.isfinite(value) and value == int(value)
            bits[i] = int(value) % WORD if is_whole else np.float64(value).view(np.uint64)
    return bits


def _number_bits(column: Column) -> Hashes:
    is_numpy = isinstance(column, np.ndarray)
    if column.dtype.kind != "f":
        wide = np.uint64 if column.dtype.kind == "u" else np.int64
        if is_numpy:
            return column.astype(wide).view(np.uint64)
        whole = column.fillna(False if column.dtype.kind == "b" else 0).to_numpy(wide)
        return np.where(is_missing(column), GAP, whole.view(np.uint64))
    values = column.astype(float, copy=False) if is_numpy else column.to_numpy(float, False, np.nan)
    # Integers become floats in just the partitions that have a gap.
    with np.errstate(invalid="ignore"):
        whole = values.astype(np.int64)
    bits = np.where(whole == values, whole, values.view(np.int64)).view(np.uint64)
    bits[np.isnan(values)] = GAP
    return bits


class Checksum(NamedTuple):
    """Of consecutive rows."""

    n_rows: int = 0
    plain: int = 0
    """The sum of their hashes."""
    weighted: int = 0
    """That sum weighted by position, to notice reordering."""

    @classmethod
    def of(cls, block: Block, labels: Labels) -> Checksum:
        return cls.of_hashes(hash_rows(block, labels))

    @classmethod
    def of_hashes(cls, hashes: Hashes) -> Checksum:
        positions = np.arange(len(hashes), dtype=np.uint64)
        return cls(len(hashes), int(hashes.sum()), int(hashes @ positions))

    @classmethod
    def joined(cls, parts: Iterable[tuple[int, int, int]]) -> Checksum:
        return reduce(cls.followed_by, map(cls._make, parts), cls())

    def followed_by(self, later: Checksum) -> Checksum:
        weighted = self.weighted + later.weighted + later.plain * self.n_rows
        return Checksum(
            self.n_rows + later.n_rows, (self.plain + later.plain) % WORD, weighted % WORD
        )


@dataclass(frozen=True)
class Checksums(Statistic[dict[int, Checksum]]):
    """A ``Checksum`` by partition, of the columns together."""

    by_partition = True
    name = "checksums"

    def chunk(self, block: Block) -> dict[int, Checksum]:
        return {block.number: Checksum.of(block, self.columns)}

    def merge(self, states: Sequence[dict[int, Checksum]]) -> dict[int, Checksum]:
        return {number: Checksum.joined(parts) for number, parts in by_key(states).items()}
