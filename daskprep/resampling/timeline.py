"""Moments and lengths of time as users give them, and as a column's own numbers."""

from __future__ import annotations

import datetime
import math
import re
from abc import ABC, abstractmethod
from fractions import Fraction
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from daskprep.stats.rows.periods import Clock
from daskprep.table import Kind, Label, Schema

# Months and days that each calendar unit stands for.
_CALENDAR = {"year": (12, 0), "month": (1, 0), "week": (0, 7), "day": (0, 1)}
_CALENDAR |= {"w": _CALENDAR["week"], "d": _CALENDAR["day"]}


class Timeline(ABC):
    """A length is a vector, so that lengths in different units add up without rounding."""

    clock: Clock
    example: str

    @staticmethod
    def of(schema: Schema, label: Label, user: str) -> Timeline:
        kind, column = schema.kind(label), schema.empty[label]
        if kind not in (Kind.DATE, Kind.NUMBER):
            raise ValueError(
                f"{user}: column {label!r} must hold dates or numbers, but its dtype is "
                f"{column.dtype}. Convert it, for instance with to_datetime."
            )
        return _Dates(label, column) if kind is Kind.DATE else _Numbers(label, column)

    def length(self, name: str, value: Any, may_be_zero: bool = False) -> np.ndarray:
        try:
            parts = np.array(self._parts(value), dtype=object)
            if (parts >= 0).all() and (may_be_zero or parts.any()):
                return parts
        except (TypeError, ValueError, OverflowError):
            pass
        raise ValueError(
            f"{name} must be a positive length of column {self.clock.label!r}, such as "
            f"{self.example}, not {value!r}."
        )

    @abstractmethod
    def _parts(self, value: Any) -> list[Any]: ...

    @abstractmethod
    def after(self, start: Any, length: np.ndarray) -> Any:
        """The least value of the column that is at least so long after another."""

    @abstractmethod
    def parse(self, text: str) -> Any:
        """The least value of the column that is not before this moment."""

    def show(self, value: Any) -> str:
        return str(value)


class _Numbers(Timeline):
    example = "3"

    def __init__(self, label: Label, column: Any) -> None:
        self.clock = Clock(label, getattr(column.dtype, "numpy_dtype", column.dtype))

    def _parts(self, value: Any) -> list[Any]:
        if not isinstance(value, Real):
            raise TypeError
        # As written, so that three steps of 0.1 end at 0.3.
        return [Fraction(str(value))]

    def after(self, start: Any, length: np.ndarray) -> Any:
        return self._rounded(Fraction(str(start)) + length[0])

    def parse(self, text: str) -> Any:
        return self._rounded(Fraction(text))

    def _rounded(self, exact: Fraction) -> Any:
        return self.clock.dtype.type(exact) if self.clock.dtype.kind == "f" else math.ceil(exact)


class _Dates(Timeline):
    """Days and months go by the column's own calendar, so midnight stays midnight in summer."""

    example = "'90D', '12h' or '3 months'"

    def __init__(self, label: Label, column: Any) -> None:
        dtype = getattr(column.dtype, "pyarrow_dtype", column.dtype)
        self._zone, self._unit = getattr(dtype, "tz", None), "ns" if "[ns" in str(dtype) else "us"
        self.clock = Clock(label, np.dtype(np.int64), self._unit)

    def _parts(self, value: Any) -> list[Any]:
        """Months, days and nanoseconds."""
        if isinstance(value, pd.offsets.Tick):
            return [0, 0, value.nanos]
        if isinstance(value, pd.offsets.Day):
            value = f"{value.n}D"
        elif type(value) is pd.DateOffset and len(value.kwds) == 1:
            [(unit, number)] = value.kwds.items()
            value = f"{number * value.n} {unit}" if unit.endswith("s") else None
        if isinstance(value, str):
            found = re.fullmatch(r"(\d+) *([a-z]+?)s?", value.strip().lower())
            if found and found[2] in _CALENDAR:
                return [*(int(found[1]) * n for n in _CALENDAR[found[2]]), 0]
            if not re.search("[a-zA-Z:]", value):
                raise ValueError  # pandas would take it for nanoseconds
        elif not (isinstance(value, datetime.timedelta | np.timedelta64) or value == 0):
            raise TypeError
        return [0, 0, int(pd.Timedelta(value).as_unit("ns").value)]

    def after(self, start: Any, length: np.ndarray) -> Any:
        months, days, nanoseconds = length
        if months or days:
            wall = self._moment(start).tz_localize(None)
            try:
                start = self._ticks(wall + pd.DateOffset(months=months, days=days))
            except (OverflowError, ValueError):
                return math.inf  # past any date
        return int(start) - (-nanoseconds // (1 if self._unit == "ns" else 1000))

    def parse(self, text: str) -> Any:
        moment = pd.to_datetime(text, format="ISO8601")
        if pd.isna(moment) or (moment.tz is not None and self._zone is None):
            raise ValueError
        return self._ticks(moment)

    def show(self, value: Any) -> str:
        return str(self._moment(value)).removesuffix(" 00:00:00")

    def _moment(self, ticks: int) -> pd.Timestamp:
        return pd.Timestamp(int(ticks), unit=self._unit, tz=self._zone)

    def _ticks(self, moment: pd.Timestamp) -> int:
        if moment.tz is None:
            moment = moment.tz_localize(self._zone, ambiguous=True, nonexistent="shift_forward")
        return int(moment.as_unit(self._unit).asm8.view(np.int64))
