"""Numbers from dates."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any, Unpack

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from daskprep.core.step import Outline, Transform, Trial
from daskprep.estimators.base import Estimator, Options
from daskprep.support.options import check_choice
from daskprep.support.wording import listed
from daskprep.table import Block, Column, Floats, Kind, Label, Labels, Schema
from daskprep.table.columns import as_labels, is_missing, kind_of

PARTS = {
    "year": pc.year,
    "quarter": pc.quarter,
    "month": pc.month,
    "week": pc.iso_week,
    "day": pc.day,
    "doy": pc.day_of_year,
    "dow": pc.day_of_week,
    "hour": pc.hour,
    "minute": pc.minute,
    "second": pc.second,
}


def _timestamps(column: Column) -> pa.Array:
    times = pa.array(column, from_pandas=True)
    return times.cast(pa.timestamp("ms")) if pa.types.is_date(times.type) else times


def _zone_name(tz: Any) -> str:
    try:
        if isinstance(tz, str | tzinfo) and (zone := pd.Timestamp(0, tz=tz).tz):
            return str(pa.timestamp("s", zone).tz)
    except (LookupError, ValueError, OSError):
        pass
    raise ValueError(f"tz must name a time zone, such as 'Europe/Paris' or 'UTC', not {tz!r}.")


def _zone(schema: Schema, label: Label, tz: str | None) -> str | None:
    """The zone on whose clock the column is to be read."""
    if schema.kind(label) is not Kind.DATE:
        return tz
    own = _timestamps(schema.empty[label]).type.tz
    if tz and not own and label not in schema.unsure:
        raise ValueError(
            f"DateParts: column {label!r} has no time zone, so its times cannot be moved to {tz}. "
            "Say which zone they are in, as with dt.tz_localize('UTC'), or leave out tz."
        )
    return tz or own


def _clock_times(column: Column, label: Label, zone: str | None) -> pa.Array:
    """What a clock in the zone showed."""
    # A column of nothing but gaps may arrive as any type.
    if is_missing(column).all():
        return pa.nulls(len(column), pa.timestamp("s"))
    is_objects = column.dtype == object and pd.api.types.infer_dtype(column) in ("date", "datetime")
    if kind_of(column.dtype) is not Kind.DATE and not is_objects:
        raise ValueError(
            f"DateParts: column {label!r} must hold dates, but its dtype is {column.dtype}. "
            "Read it with a datetime dtype, or convert it with to_datetime."
        )
    times = _timestamps(column)
    if (times.type.tz is None) != (zone is None):
        raise ValueError(
            f"DateParts: column {label!r} had {zone or 'no time zone'} in fit, but now has "
            f"{times.type.tz or 'no time zone'}. Make them agree with dt.tz_localize."
        )
    if zone is None:
        return times
    # Arrow knows of no summer time after 2037; pandas does.
    return pa.array(times.to_pandas().dt.tz_convert(zone).dt.tz_localize(None))


@dataclass(frozen=True, eq=False)
class SplitDates(Transform):
    zones: dict[Label, str | None]
    parts: tuple[str, ...]

    @property
    def reads(self) -> Labels:
        return tuple(self.zones)

    @property
    def writes(self) -> Labels:
        return tuple(name for label in self.zones for name in self._names(label))

    def _names(self, label: Label) -> list[str]:
        return [f"{label}_{part}" for part in self.parts]

    def apply(self, block: Block) -> Block:
        return block.expand({label: self._split(label, block[label]) for label in self.zones})

    def trials(self) -> list[Trial]:
        return [((label,), self._read_a_clock) for label in self.zones]

    def _read_a_clock(self, block: Block) -> None:
        [label] = block.labels
        _clock_times(block[label][~is_missing(block[label])][:1], label, self.zones[label])

    def _split(self, label: Label, column: Column) -> Iterator[tuple[Label, Floats]]:
        times = _clock_times(column, label, self.zones[label])
        for name, part in zip(self._names(label), self.parts, strict=True):
            yield name, np.asarray(PARTS[part](times).cast(pa.float64()))

    def describe(self) -> list[tuple[str, str]]:
        return [
            ("date parts", f"{label}{f' in {zone}' if zone else ''}: {listed(self.parts, 10)}")
            for label, zone in self.zones.items()
        ] or [("date parts", "no column")]


class DateParts(Estimator):
    """Replace each date column ``c`` by numbers: ``c_year``, ``c_month`` and so on.

    No scan. A gap gives NaN. Times with a zone are read on the clock of ``tz``, or else of the
    zone they had in fit, whichever zone new data is in.

    Parameters
    ----------
    columns : label, list or selector, optional
        By default every date column but the outcome.
    parts : str or list
        Any of year, quarter, month, week (ISO), day, doy (day of the year, from 1), dow (day of
        the week, Monday being 0), hour, minute and second.
    tz : str, optional
        A zone such as ``"Europe/Paris"``. Times that have no zone of their own are then refused.

    Examples
    --------
    >>> sales = pd.DataFrame({"sold": pd.to_datetime(["2024-02-29 17:30", None])})
    >>> dp.DateParts("sold").fit_transform(sales)
       sold_year  sold_month  sold_dow  sold_hour
    0     2024.0         2.0       3.0       17.0
    1        NaN         NaN       NaN        NaN
    """

    def __init__(
        self,
        columns: Any = None,
        *,
        parts: str | Sequence[str] = ("year", "month", "dow", "hour"),
        tz: str | None = None,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(**options)
        self.columns = columns
        self.parts = parts
        self.tz = tz

    def _plan(self, schema: Schema) -> SplitDates:
        parts = as_labels(self.parts)
        for part in parts or [self.parts]:
            check_choice("parts", part, PARTS)
        columns = schema.select(self.columns, Kind.DATE, user=self.title)
        tz = None if self.tz is None else _zone_name(self.tz)
        return SplitDates({c: _zone(schema, c, tz) for c in columns}, tuple(map(str, parts)))

    def outline(self, schema: Schema) -> Outline:
        plan = self._plan(schema)
        return Outline(adds=dict.fromkeys(plan.writes, float), drops=plan.reads)

    def learn(self, schema: Schema, *results: Any) -> Transform:
        return self._plan(schema)
