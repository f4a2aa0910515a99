"""Telling rows apart by their values, which stay with them however they are sorted or filtered."""

from __future__ import annotations

import numpy as np
import pandas as pd

from daskprep import kernels
from daskprep.stats.counts.levels import coded
from daskprep.stats.hashing import Hashes, mix
from daskprep.stats.rows.checksum import hash_rows
from daskprep.table import Block, Kind, Label, Labels, Schema
from daskprep.table.columns import NUMBER_LIKE, column_of, kind_of, kind_of_values

ENOUGH_FLOATS = 4
MOST_COLUMNS = 8


def key_columns(schema: Schema) -> Labels:
    """A few predictors of the table as it was given."""
    table = schema.origin or schema
    stored = [label for label in table.predictors if label not in table.casts]
    floats = [label for label in stored if table.empty.dtype(label).kind == "f"]
    if len(floats) >= ENOUGH_FLOATS:
        return tuple(floats[:ENOUGH_FLOATS])
    kinds = (Kind.NUMBER, Kind.DATE, Kind.FACTOR)
    others = [label for kind in kinds for label in stored if table.kind(label) is kind]
    if all(table.kind(label) is Kind.FACTOR for label in others):
        # A last resort: decimals and objects are slow to hash, and Dask may make text of them.
        others[:0] = (label for label in table.predictors if table.casts.get(label) is Kind.NUMBER)
    return tuple(dict.fromkeys([*floats, *others]))[:MOST_COLUMNS]


def is_by_index(key: Labels) -> bool:
    """A lone predictor only repeats its levels, so the index takes its place."""
    return len(key) == 1


def row_keys(block: Block) -> Hashes:
    """A hash of each row as it was given. Saved models depend on these."""
    origin = block.origin
    assert origin is not None
    if is_by_index(origin.labels):
        return origin.memo("keys", _index_hashes, origin)
    # While the block still has these columns, it may have coded them already.
    holder = block if origin.same_as(block) == origin.labels else origin
    return origin.memo("keys", value_hashes, holder, origin.labels)


def _index_hashes(block: Block) -> Hashes:
    index = pd.RangeIndex(block.n_rows) if block.index is None else block.index
    return hash_rows(Block({0: column_of(index.to_flat_index())}, block.n_rows), (0,))


def halves(block: Block) -> np.ndarray:
    """0 or 1 for each row, the same for its copies."""
    return block.memo("halves", lambda: (row_keys(block) >> np.uint64(63)).view(np.int64))


def value_hashes(block: Block, labels: Labels) -> Hashes:
    keys = np.zeros(block.n_rows, np.uint64)
    for label in labels:
        dtype = block.dtype(label)
        kind = kind_of_values(block[label]) if dtype == "O" else kind_of(dtype)
        if kind in NUMBER_LIKE:
            kernels.lookup.stir_numbers(np.ascontiguousarray(block.numbers(label)), keys)
        elif kind is Kind.DATE:
            keys = mix(keys ^ hash_rows(block, (label,)))
        elif kind is not Kind.OTHER:
            stir_levels(block, label, keys)
    return keys


def level_hashes(block: Block, labels: Labels) -> Hashes:
    """A hash of each row's levels. Do not write to it."""

    def combine() -> Hashes:
        hashes = np.zeros(block.n_rows, np.uint64)
        for label in labels:
            stir_levels(block, label, hashes)
        return hashes

    return block.memo(("level hashes", labels), combine)


def stir_levels(block: Block, label: Label, hashes: Hashes) -> Hashes:
    rows = coded(block, label)
    kernels.lookup.stir(rows.codes, rows.hashes, hashes)
    return hashes
