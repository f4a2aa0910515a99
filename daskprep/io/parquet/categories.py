"""The categories of categorical columns, which Parquet keeps with the data, not in the footer."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from daskprep.io.fields import Field, cast
from daskprep.io.parquet.extras import Extras
from daskprep.io.parquet.footers import Footer
from daskprep.io.parquet.opening import open_parquet
from daskprep.support.wording import quoted

MAX_LEVELS = 1_000_000
"""A column with more is read as plain values: every task carries the categories."""


def categorical_fields(
    filesystem: Any, footers: Sequence[Footer], wanted: dict[str, tuple[pa.DataType, bool]]
) -> dict[str, Field]:
    """Those of the columns whose files agree. ``wanted`` gives value type and orderedness."""
    found: dict[str, dict[tuple[Any, ...], Footer]] = {name: {} for name in wanted}
    observed: dict[str, set[Any]] = {}
    decode = lru_cache(1)(Extras.decode)
    for footer in footers:
        recorded = decode(footer.extras).categories
        for name, levels, is_declared in _levels(filesystem, footer, recorded, list(found)):
            if name not in found:
                continue
            values = cast(levels, wanted[name][0]).to_pylist()
            if is_declared:
                found[name].setdefault(tuple(values), footer)
            else:
                observed.setdefault(name, set()).update(values)
            is_mixed = not wanted[name][1] and sum(map(bool, found[name])) > 1
            if is_mixed or max(len(values), len(observed.get(name, ()))) > MAX_LEVELS:
                del found[name]
    fields = {}
    for name, lists in found.items():
        kind, ordered = wanted[name]
        agreed = _agreed(name, lists)
        agreed += sorted(observed.get(name, set()).difference(agreed))
        categories = pd.Index(pa.array(agreed, kind).to_pandas())
        fields[name] = Field(kind, pd.CategoricalDtype(categories, ordered))
    return fields


def _levels(
    filesystem: Any, footer: Footer, recorded: dict[str, pa.Array], names: list[str]
) -> Iterator[tuple[str, pa.Array, bool]]:
    """Runs of each column's levels, and whether they are a declared list or just values seen."""
    yield from ((name, recorded[name], True) for name in names if name in recorded)
    schema = footer.layout.schema
    names = [name for name in names if name not in recorded and name in schema.names]
    listed = [name for name in names if pa.types.is_dictionary(schema.field(name).type)]
    # Only text keeps its list in Parquet; for other values, the column itself must be read.
    unlisted = [name for name in names if name not in listed]
    if not names:
        return
    # pandas gives the whole list at once. From other writers it may grow to the end of a row group.
    is_pandas = all(name in footer.layout.hints for name in listed)
    with open_parquet(filesystem, footer.file, stream=True) as parquet:
        for number, group in enumerate(footer.row_groups):
            if listed and group.n_rows:
                last = next(parquet.iter_batches(1, [number], listed)) if is_pandas else None
                if last is None or not _holds_only_codes(parquet.metadata.row_group(number), last):
                    last = deque(parquet.iter_batches(2**20, [number], listed), 1)[0]
                yield from ((name, last[name].dictionary, True) for name in listed)
        for batch in parquet.iter_batches(columns=unlisted) if unlisted else ():
            yield from ((name, pc.unique(batch[name]).drop_null(), False) for name in unlisted)


def _holds_only_codes(group: pq.RowGroupMetaData, first_row: pa.RecordBatch) -> bool:
    """Arrow spells out the values of joined tables whose lists differ. Only the size shows it."""
    names = set(first_row.schema.names)
    for chunk in map(group.column, range(group.num_columns)):
        if chunk.path_in_schema in names:
            levels = first_row[chunk.path_in_schema].dictionary
            bits_per_row = len(levels).bit_length() + 1  # one is for gaps
            if chunk.total_uncompressed_size > levels.nbytes + group.num_rows * bits_per_row / 8:
                return False
    return True


def _agreed(name: str, lists: dict[tuple[Any, ...], Footer]) -> list[Any]:
    """The longest list, provided that the others keep to its order."""
    longest = max(lists, key=len, default=())
    for levels, footer in lists.items():
        remaining = iter(longest)
        if not all(level in remaining for level in levels):
            raise ValueError(
                f"Column {name!r} has the ordered categories {quoted(longest)} in "
                f"{lists[longest].file}, but {quoted(levels)} in {footer.file}. Settle it with "
                f"dtype={{{name!r}: pandas.CategoricalDtype(...)}}, or dtype={{{name!r}: 'str'}}."
            )
    return list(longest)
