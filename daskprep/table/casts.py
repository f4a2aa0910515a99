"""Giving a column the usual dtype of a kind, where its values leave no doubt."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from daskprep.support.wording import quoted
from daskprep.table.block import Block
from daskprep.table.columns import (
    NUMBER_LIKE,
    Column,
    Kind,
    Label,
    as_numbers,
    column_of,
    is_missing,
    kind_of,
    kind_of_values,
)
from daskprep.table.text import NULLABLE_TEXT, as_text, label_of, level_codes

# Past this a float has lost digits.
LARGEST_EXACT = 2**53
CAST_KINDS = (Kind.NUMBER, Kind.BOOLEAN, Kind.DATE)
_TRUTHS = {"true": 1.0, "false": 0.0}
# ISO 8601, but not a bare year or run of digits, which could as well be a number.
_DAY = r"^\d{4}-\d\d-\d\d($|[T ])"
_OFFSET = r"[T ]\d.*(Z|[+-]\d\d(:?\d\d)?)$"


class Mismatch(ValueError):
    """Says what a column holds that the kind asked for cannot."""


class MixedColumn(ValueError):
    label: Label


def true_kind(column: Column) -> Kind | None:
    """As ``kind_of_values``, but whole numbers too long for a float are codes."""
    kind = kind_of_values(column)
    if kind is Kind.NUMBER and column.dtype == object:
        large = column[np.abs(as_numbers(column, None)) >= LARGEST_EXACT]
        return Kind.FACTOR if any(isinstance(v, int | np.integer) for v in large) else kind
    return kind


def casts_for(block: Block) -> dict[Label, Kind]:
    """The columns that are numbers, booleans or dates without the dtype of one."""
    found = {c: true_kind(block[c]) for c in block.labels if block.dtype(c).kind == "O"}
    return {
        label: kind
        for label, kind in found.items()
        if kind in CAST_KINDS and _is_untyped(block.dtype(label))
    }


def _is_untyped(dtype: Any) -> bool:
    return dtype == np.dtype(object) or kind_of(dtype) is Kind.NUMBER


def settled(block: Block, casts: Mapping[Label, Kind]) -> Block:
    """With those of the columns that are here cast to their kinds."""
    columns = {}
    for label in filter(block.__contains__, casts):
        try:
            columns[label] = cast(block[label], casts[label])
        except Mismatch as found:
            error = MixedColumn(
                f"Column {label!r} starts out {casts[label].value}, but then holds {found}. Give "
                f"it one type, as with astype({{{label!r}: 'str'}})."
            )
            error.label = label
            raise error from None
    return block.assign(columns) if columns else block


def cast(column: Column, kind: Kind) -> Column:
    """To numbers, booleans or dates. A column of gaps can be any of them."""
    if column.dtype.kind != "O" and kind_of(column.dtype) is kind:
        return column
    if not len(column) or is_missing(column).all():
        column = np.full(len(column), None)
    elif isinstance(column, pd.Categorical) or _is_dictionary(column):
        column = np.asarray(column, dtype=object)
    return _CASTS[kind](column, kind_of_values(column))


def _is_dictionary(column: Column) -> bool:
    dtype = column.dtype
    return isinstance(dtype, pd.ArrowDtype) and pa.types.is_dictionary(dtype.pyarrow_dtype)


def _mismatch(column: Column, what: str, wrong: Any = None) -> Mismatch:
    # A lone row may be somebody's record, which does not belong in a log.
    if wrong is None or len(column) == 1:
        return Mismatch(what)
    return Mismatch(f"{what}, such as {quoted([str(column[wrong][0])[:40]])}")


def _parsed(column: Column, parse: Callable[[str], Any], what: str) -> list[Any]:
    """Each row's value, and None for a gap. ``parse`` gives None for text that it cannot read."""
    codes, levels = level_codes(column)
    values = [*map(parse, levels.to_pylist()), 0]
    if (wrong := np.array([value is None for value in values]).take(codes)).any():
        raise _mismatch(column, what, wrong)
    return np.array([*values[:-1], None], object).take(codes).tolist()


def _numbers(column: Column, holds: Kind | None) -> Column:
    if holds in (None, *NUMBER_LIKE):
        return as_numbers(column, None)
    if holds is not Kind.FACTOR:
        raise _mismatch(column, f"{column.dtype} values")
    try:
        return as_text(column).cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return np.array(_parsed(column, _number, "text"), np.float64)


def _number(text: str) -> float | None:
    try:
        return pa.scalar(text).cast(pa.float64()).as_py()
    except pa.ArrowInvalid:
        return _TRUTHS.get(text.lower())


def _booleans(column: Column, holds: Kind | None) -> Column:
    numbers = _numbers(column, holds)
    gaps = np.isnan(numbers)
    if (wrong := (numbers != 0) & (numbers != 1) & ~gaps).any():
        raise _mismatch(column, "numbers other than 0 and 1", wrong)
    return pd.arrays.BooleanArray(numbers == 1, gaps)


def _dates(column: Column, holds: Kind | None) -> Column:
    if holds is Kind.FACTOR:
        text = as_text(column)
        is_day = pc.match_substring_regex(text, _DAY).fill_null(True).to_numpy(False)
        if not is_day.all():
            raise _mismatch(column, "text that is no ISO 8601 date", ~is_day)
        zoned = set(pc.match_substring_regex(text, _OFFSET).drop_null().unique().to_pylist())
    elif holds in (None, Kind.DATE):
        zoned = {getattr(v, "tzinfo", None) is not None for v in column[~pd.isna(column)]}
    else:
        raise _mismatch(column, f"{column.dtype} values")
    if len(zoned) > 1:
        raise Mismatch("times both with and without a time zone")
    dates = pd.to_datetime(column, errors="coerce", format="ISO8601", utc=True in zoned)
    if (wrong := dates.isna() & ~is_missing(column)).any():
        raise _mismatch(column, "an impossible date", wrong)
    return column_of(dates.as_unit("us"))


_CASTS = {Kind.NUMBER: _numbers, Kind.BOOLEAN: _booleans, Kind.DATE: _dates}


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
            return {**_TRUTHS, "1": 1.0, "0": 0.0}.get(level.lower())
        if kind is Kind.DATE:
            return label_of(_dates(np.array([level], object), Kind.FACTOR)[0])
        if kind is Kind.NUMBER and (exact := Decimal(level)).is_finite():
            # Levels that differ only in digits that a float has lost cannot be told apart.
            return label_of(float(exact)) if like.dtype.kind == "f" else exact
    except (InvalidOperation, Mismatch):
        pass
    return None
