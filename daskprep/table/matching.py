"""Matching values of any type to the levels that a fit knows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Hashable
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from daskprep.support.wording import quoted
from daskprep.table.casts import CAST_KINDS, LARGEST_EXACT, TRUTHS, Mismatch, cast
from daskprep.table.columns import Column, Kind, as_numbers, kind_of_values
from daskprep.table.text import NULLABLE_TEXT, as_text, label_of, level_codes


def with_all_digits(column: Column, known: Collection[str]) -> Column:
    """As numbers, which are whole if the levels are codes too long for a float."""
    numbers = cast(column, Kind.NUMBER)
    if not (np.abs(as_numbers(numbers, None)) >= LARGEST_EXACT).any():
        return numbers
    if not any(code.lstrip("-").isdecimal() and float(code) != int(code) for code in known):
        return numbers
    for whole in () if column.dtype.kind == "f" else (pa.int64(), pa.uint64()):
        with suppress(pa.ArrowInvalid):
            return pd.arrays.ArrowExtensionArray(as_text(column).cast(whole))
    raise Mismatch("floats, which have lost the last digits of its codes", "Read it as 'Int64'.")


def mixed_as_levels(column: Column, known: Collection[str], was_mixed: bool) -> Column:
    """Objects of several types, with those that are not text matched as by ``as_levels``."""
    if pd.api.types.infer_dtype(column) == "string":
        return column
    matched, present = column.copy(), ~pd.isna(column)
    types, _ = pd.factorize(np.fromiter(map(type, column), object, len(column)))
    for code in np.unique(types[present]):
        rows = np.flatnonzero(present & (types == code))
        if was_mixed:
            rows = rows[~pd.Index(as_text(column[rows]), dtype="str").isin(known)]
        holds = kind_of_values(values := column[rows])
        if holds in CAST_KINDS and _by_value(known, holds, values):
            matched[rows] = as_levels(values, holds, known)
    return matched


def as_levels(column: Column, holds: Kind | None, known: Collection[str]) -> Column:
    """Numbers, booleans or dates as the text that they were read from: 1 as "001"."""
    codes, found = level_codes(column)
    labels = found.to_pylist()
    if (codes >= 0).any():
        spellings = _by_value(known, holds, column)
        if not spellings:
            raise Mismatch(f"{column.dtype} values")
        for i in np.unique(codes[codes >= 0]).tolist():
            meant = spellings.get(_value_of(labels[i], holds, column), [labels[i]])
            if len(meant) > 1:
                raise Mismatch(f"{column.dtype} values, which cannot tell {quoted(meant)} apart")
            labels[i] = meant[0]
    text = pa.array(labels, pa.large_string()).take(pa.array(codes, mask=codes < 0))
    return pd.array(text, dtype=NULLABLE_TEXT)


def _by_value(levels: Collection[str], kind: Kind | None, like: Column) -> dict[Any, list[str]]:
    spellings = defaultdict(list)
    for level in levels:
        spellings[_value_of(level, kind, like)].append(level)
    spellings.pop(None, None)
    return spellings


def _value_of(level: str, kind: Kind | None, like: Column) -> Hashable:
    """What the text would be in a column like this one; None if it could not be there."""
    level = level.strip()
    try:
        if kind is Kind.BOOLEAN:
            return {**TRUTHS, "1": 1.0, "0": 0.0}.get(level.lower())
        if kind is Kind.DATE:
            return label_of(cast(np.array([level], object), Kind.DATE)[0])
        if kind is Kind.NUMBER and (exact := Decimal(level)).is_finite():
            # Levels that differ only in digits that a float has lost cannot be told apart.
            return label_of(float(exact)) if like.dtype.kind == "f" else exact
    except (InvalidOperation, Mismatch):
        pass
    return None
