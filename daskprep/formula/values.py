"""What an expression computes with: whole columns, or constants, of a few types."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from daskprep.formula.tree import Span
from daskprep.table import Column
from daskprep.table.columns import as_numbers, is_missing
from daskprep.table.text import NULLABLE_TEXT, as_text

Type: TypeAlias = Literal["number", "logical", "text", "untyped", "other"]
"""NA and columns of Python objects are untyped: they take the type that their use calls for."""


class Value(NamedTuple):
    type: Type
    data: Any
    """float64 with NaN for gaps (logicals are 0 and 1), Arrow text, or a column as it came."""
    span: Span

    def numbers(self) -> Any:
        if self.type == "untyped":
            return np.float64("nan") if self.data is None else as_numbers(self.data, self.span.text)
        if self.type not in ("number", "logical"):
            raise self._mismatch("a number")
        return self.data

    def texts(self) -> Any:
        if self.type == "untyped":
            return pa.scalar(None, pa.large_string()) if self.data is None else as_text(self.data)
        if self.type != "text":
            raise self._mismatch("text")
        return self.data

    def gaps(self) -> Any:
        if self.type == "text":
            return np.isnan(from_arrow(pc.binary_length(self.data)))
        if self.type in ("number", "logical"):
            return np.isnan(self.data)
        return np.True_ if self.data is None else is_missing(self.data)

    def column(self, n_rows: int) -> Column:
        """In a dtype that can hold a gap, so that it is the same in every partition."""
        if self.type == "text":
            is_constant = isinstance(self.data, pa.Scalar)
            return pd.array(
                pa.repeat(self.data, n_rows) if is_constant else self.data, NULLABLE_TEXT
            )
        if self.type in ("untyped", "other") and self.data is not None:
            return self.data
        numbers = self.numbers()
        numbers = numbers if np.ndim(numbers) else np.full(n_rows, numbers)
        if self.type == "logical":
            return pd.arrays.BooleanArray(numbers == 1, np.isnan(numbers))
        return numbers

    def _mismatch(self, wanted: str) -> ValueError:
        found = {
            "text": "text or categorical. Compare it with quoted text, by == or %in%",
            "other": "neither a number nor text. For a date, use DateParts first",
        }.get(self.type, "numeric. Put text and levels in quotes")
        return self.span.error(f"Expected {wanted}, but {self.span.text[:60]} is {found}.")


def common_type(values: Sequence[Value]) -> Type:
    """The type in which values can be compared, or stand in for one another."""
    types = {value.type for value in values if value.data is not None}
    if "text" in types or types == {"untyped"}:
        return "text"
    return "logical" if types - {"untyped"} == {"logical"} else "number"


def from_arrow(result: Any) -> Any:
    """Arrow's numbers or booleans as float64, with NaN for gaps."""
    result = result.cast(pa.float64())
    if isinstance(result, pa.Scalar):
        return np.float64(result.as_py())
    return result.to_numpy(zero_copy_only=False)
