"""A block as a SciPy CSR matrix, without ever spreading out its indicators."""

from __future__ import annotations

from collections import defaultdict

import numpy as np
from scipy import sparse

from daskprep.support.wording import quoted
from daskprep.table.block import Block
from daskprep.table.columns import NUMBER_LIKE, Floats, Label, kind_of
from daskprep.table.view import INDICATE, Deferred, View

# An indicator's values: at another level, at its own, and in a gap.
_CASES = np.array([0, 1, np.nan])
EXACT_INTEGERS = 2**53


def indicators(codes: np.ndarray, gap: int, levels: range) -> list[Deferred]:
    """A 0/1 column for each of the levels, NaN at the code of a gap. They share one array."""
    shared = np.where(codes == gap, np.nan, codes)
    return [Deferred(shared, ((INDICATE, level),)) for level in levels]


def still_coded(block: Block) -> dict[Label, tuple[Deferred, Floats]]:
    """The ``indicators`` that are still 0 at other levels, and their values in each case."""
    found = {c: x for c, x in block.deferred() if x.operations[0][0] == INDICATE}
    cases = View.of([Deferred(_CASES, x.operations[1:]) for x in found.values()], 3).matrix()
    return {c: (x, own) for (c, x), own in zip(found.items(), cases, strict=True) if own[0] == 0}


def to_csr(block: Block) -> sparse.csr_matrix:
    """In float64, with sorted indices. Gaps are stored, as NaN."""
    coded, shape = still_coded(block), (block.n_rows, len(block.labels))
    by_codes, plain = defaultdict(list), {}
    for position, label in enumerate(block.labels):
        if label in coded:
            column, (_, own, gap) = coded[label]
            by_codes[id(column.values)].append((column, position, own, gap))
        else:
            plain[label] = position
    _check_numbers(block.select(plain))
    values = block.matrix(list(plain)).ravel()
    cells = np.flatnonzero(values != 0)
    columns, rows = np.divmod(cells, max(block.n_rows, 1))
    parts = [(values[cells], rows, np.array([*plain.values()], np.int64)[columns])]
    for group in by_codes.values():
        found = _of_indicators(*zip(*group, strict=True), width=shape[1]).tocoo()
        parts.append((found.data, found.row, found.col))
    data, rows, columns = map(np.concatenate, zip(*parts, strict=True))
    return sparse.csr_matrix((data, (rows, columns)), shape)


def _of_indicators(
    columns: tuple[Deferred, ...], *fields: tuple[float, ...], width: int
) -> sparse.csr_matrix:
    """Each row is copied from a table with a row for each level, then for no level and a gap."""
    positions, own, gap = map(np.array, fields)
    levels = np.array([column.operations[0][1] for column in columns], np.int64)
    none = levels.max() + 1
    cells = np.r_[levels, np.full(len(levels), none + 1)], np.tile(positions, 2)
    table = sparse.csr_matrix((np.r_[own, gap], cells), (none + 2, width))
    table.eliminate_zeros()
    codes = columns[0].values
    return table[np.where(np.isnan(codes), none + 1, np.minimum(codes, none)).astype(np.int64)]


def _check_numbers(block: Block) -> None:
    if others := [c for c in block.labels if kind_of(block.dtype(c)) not in NUMBER_LIKE]:
        raise ValueError(
            f"Sparse output holds only numbers, but column {quoted(others[:1])} is "
            f"{block.dtype(others[0])}. Encode {quoted(others)}, as with DummyVars, or leave it "
            "out of the table that you transform."
        )
    for label in block.labels:
        if block.dtype(label).kind in "iu" and (abs(block.numbers(label)) > EXACT_INTEGERS).any():
            raise ValueError(
                f"Column {label!r} holds integers too large for sparse output, which is of floats. "
                "Leave it out of the table that you transform, or convert it to float."
            )
