"""Giving a column the usual dtype of a kind, where its values leave no doubt."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias, TypeGuard
from zoneinfo import ZoneInfo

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
from daskprep.table.text import as_text, level_codes

Cast: TypeAlias = Kind | pd.DatetimeTZDtype
"""What a column of objects is to become: a kind, or dates in a time zone."""

# Past this a float has lost digits.
LARGEST_EXACT = 2**53
CAST_KINDS = (Kind.NUMBER, Kind.BOOLEAN, Kind.DATE)
TRUTHS = {"true": 1.0, "false": 0.0}
# ISO 8601, but not a bare year or run of digits, which could as well be a number.
_DAY = r"^\d{4}-\d\d-\d\d($|[T ])"
_OFFSET = r"[T ]\d.*(Z|[+-]\d\d(:?\d\d)?)$"


class Mismatch(ValueError):
    """Says what a column holds that the kind asked for cannot."""

    def __init__(self, found: str, way_out: str | None = None) -> None:
        super().__init__(found)
        self.way_out = way_out


def true_kind(column: Column) -> Cast | None:
    """As ``kind_of_values``, but whole numbers too long for a float are codes."""
    kind = kind_of_values(column)
    if kind is Kind.NUMBER and column.dtype == object:
        large = column[np.abs(as_numbers(column, None)) >= LARGEST_EXACT]
        return Kind.FACTOR if any(isinstance(v, int | np.integer) for v in large) else kind
    if kind is Kind.DATE and column.dtype == object:
        zones = {getattr(value, "tzinfo", None) for value in column[~pd.isna(column)]}
        if None not in zones:
            # A bare offset holds for part of the year, so other rows may well have another.
            is_named = len(zones) == 1 and isinstance(next(iter(zones)), ZoneInfo)
            return pd.DatetimeTZDtype("us", zones.pop() if is_named else "UTC")
    return kind


def is_cast(found: Cast | None) -> TypeGuard[Cast]:
    return isinstance(found, pd.DatetimeTZDtype) or found in CAST_KINDS


def casts_for(block: Block) -> dict[Label, Cast]:
    """The columns that are numbers, booleans or dates without the dtype of one."""
    found = {c: true_kind(block[c]) for c in block.labels if block.dtype(c).kind == "O"}
    return {
        label: kind
        for label, kind in found.items()
        if is_cast(kind) and _is_untyped(block.dtype(label))
    }


def _is_untyped(dtype: Any) -> bool:
    return dtype == np.dtype(object) or kind_of(dtype) is Kind.NUMBER


def settled(block: Block, casts: Mapping[Label, Cast]) -> Block:
    """With those of the columns that are here cast to their kinds."""
    columns = {}
    for label in filter(block.__contains__, casts):
        try:
            columns[label] = cast(block[label], casts[label])
        except Mismatch as found:
            start = getattr(casts[label], "value", "a date with a time zone")
            raise ValueError(
                f"Column {label!r} starts out {start}, but then holds {found}. Give "
                f"it one type, as with astype({{{label!r}: 'str'}})."
            ) from None
    return block.assign(columns) if columns else block


def cast(column: Column, kind: Cast) -> Column:
    """To numbers, booleans or dates. A column of gaps can be any of them."""
    if not isinstance(kind, Kind):
        dates = pd.array(cast(column, Kind.DATE))
        if dates.tz is None and not dates.isna().all():
            raise Mismatch("times without one")
        return dates.tz_localize(kind.tz) if dates.tz is None else dates.tz_convert(kind.tz)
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
    # Forms and csv.DictReader give a gap as blank text.
    if not (text := text.strip()):
        return np.nan
    try:
        return pa.scalar(text).cast(pa.float64()).as_py()
    except pa.ArrowInvalid:
        return TRUTHS.get(text.lower())


def _booleans(column: Column, holds: Kind | None) -> Column:
    numbers = _numbers(column, holds)
    gaps = np.isnan(numbers)
    if (wrong := (numbers != 0) & (numbers != 1) & ~gaps).any():
        raise _mismatch(column, "numbers other than 0 and 1", wrong)
    return pd.arrays.BooleanArray(numbers == 1, gaps)


def _dates(column: Column, holds: Kind | None) -> Column:
    if holds is Kind.FACTOR:
        text = pc.utf8_trim_whitespace(as_text(column))
        text = pc.if_else(pc.equal(text, ""), None, text)
        column = text.to_numpy(zero_copy_only=False)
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
