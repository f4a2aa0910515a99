"""From one column's statistics to its summary."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import pandas as pd

from daskprep.reporting.findings import ColumnSummary
from daskprep.stats.counts.summaries import ValueSummary
from daskprep.stats.moments.profile import Profile
from daskprep.table import Kind, Label, Schema

_TYPES = {
    **dict.fromkeys("iu", "integer"),
    **dict.fromkeys("OU", "text"),
    "f": "number",
    "b": "boolean",
    "M": "date",
    "m": "duration",
}
_OBJECT_TYPES = {bool: "boolean", np.ndarray: "list"}


def summarise_column(
    label: Label,
    schema: Schema,
    n_rows: int,
    profile: Profile,
    counted: ValueSummary | None,
    histogram: np.ndarray | None,
    median: float | None,
) -> ColumnSummary:
    dtype, kind = schema.empty.dtype(label), schema.kind(label)
    example = native(profile.first[0], dtype) if profile.first else None
    figures: dict[str, Any] = {}
    if counted:
        figures |= _counted(counted, dtype, n_rows - profile.n_missing)
    if profile.ends and kind is not Kind.BOOLEAN:
        figures["min"], figures["max"] = (native(end, dtype) for end in profile.ends)
    if profile.spread and kind is Kind.NUMBER:
        with np.errstate(invalid="ignore"):
            mean, variance = profile.spread.mean.item(), profile.spread.variance.item()
        moments = {"mean": mean, "sd": math.sqrt(variance), "median": median}
        figures |= {k: v for k, v in moments.items() if v is not None and math.isfinite(v)}
    if categorical := schema.categories(label):
        figures["n_categories"] = len(categorical.categories)
    if histogram is not None:
        figures["histogram"] = tuple(histogram.tolist())
    return ColumnSummary(
        label,
        kind,
        _type_name(dtype, example),
        str(dtype),
        profile.n_missing,
        profile.n_infinite,
        example,
        **figures,
    )


def _counted(counted: ValueSummary, dtype: Any, n_present: int) -> dict[str, Any]:
    frequency = counted.frequency
    frequency = frequency._replace(distinct=min(round(frequency.distinct), n_present))
    is_exact = {
        **dict.fromkeys(["n_distinct", "percent_unique"], frequency.exact),
        **dict.fromkeys(["levels", "freq_ratio"], counted.counts_are_exact),
        "near_zero": counted.verdict_is_sure,
    }
    return {
        "n_distinct": frequency.distinct,
        "levels": tuple((native(value, dtype), count) for value, count in counted.commonest),
        "freq_ratio": frequency.freq_ratio,
        "percent_unique": frequency.percent_unique,
        "near_zero": counted.near_zero,
        "estimated": frozenset(name for name, exact in is_exact.items() if not exact),
    }


def _type_name(dtype: Any, example: Any) -> str:
    if isinstance(dtype, pd.CategoricalDtype):
        return "category"
    if dtype.kind in "OU" and not isinstance(example, str | None):
        return _OBJECT_TYPES.get(type(example), type(example).__name__.lower())
    return _TYPES.get(dtype.kind, "other")


def native(value: Any, dtype: Any) -> Any:
    """A Python or pandas value. Statistics hold dates in UTC; this puts them back in their zone."""
    if isinstance(value, np.datetime64):
        zone = getattr(getattr(dtype, "pyarrow_dtype", dtype), "tz", None)
        return pd.Timestamp(value, tz="UTC").tz_convert(zone)
    if isinstance(value, np.timedelta64):
        return pd.Timedelta(value)
    return value.item() if isinstance(value, np.generic) else value
