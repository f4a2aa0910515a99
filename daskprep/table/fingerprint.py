"""Naming plain data by its content."""

from __future__ import annotations

import dataclasses
import datetime
import decimal
import hashlib
import sys
from collections.abc import Iterable, Iterator, Mapping, Set
from enum import Enum
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from daskprep.table.block import Block
from daskprep.table.columns import column_of

_SAID_BY_REPR = (
    *(type(None), bool, int, float, complex, str, bytes, range, slice, decimal.Decimal),
    *(
        datetime.date,
        datetime.time,
        datetime.timedelta,
        datetime.tzinfo,
        type(pd.NA),
        pd.Interval,
        pd.Period,
    ),
    *(np.generic, np.dtype, pd.api.extensions.ExtensionDtype, pa.DataType),
)
_PLAIN = frozenset([str, float, int, bool, type(None), type(pd.NA)])
_LIBRARIES = ("daskprep", "builtins", "_operator", "numpy", "pandas", "dask")


class _NotData(Exception):
    pass


def fingerprint(value: Any, fleeting: bool = False) -> str | None:
    """The same in any process, and only for values that behave alike.

    None if the value holds a user's function or an object of their class, since code can change
    under its name. With ``fleeting`` those go by their identity, which holds only while they live.
    """
    digest = hashlib.sha256()
    try:
        for piece in _pieces(value, fleeting):
            content = piece.encode(errors="surrogatepass") if isinstance(piece, str) else piece
            digest.update(b"%d:" % len(content))
            digest.update(content)
    except _NotData:
        return None
    return digest.hexdigest()[:32]


def is_ours(kind: type) -> bool:
    return kind.__module__.startswith("daskprep.")


def remade_from(value: Any) -> tuple[Any, ...] | None:
    """The arguments that make it again, if it is of a class of ours that says."""
    if not (is_ours(type(value)) and "__reduce__" in vars(type(value))):
        return None
    kind, arguments = value.__reduce__()
    return arguments if kind is type(value) else None


def _fixed_name(value: Any) -> str | None:
    """Of a constant, class or function whose meaning no user's code can change."""
    if isinstance(value, Enum):
        owner = _fixed_name(type(value))
        return owner and f"{owner}.{value.name}"
    if not callable(value):
        return None
    module = "numpy" if isinstance(value, np.ufunc) else getattr(value, "__module__", None) or ""
    name = getattr(value, "__name__", "")
    is_fixed = module.partition(".")[0] in _LIBRARIES
    is_there = is_fixed and getattr(sys.modules.get(module), name, None) is value
    return f"{module}.{name}" if is_there else None


def _is_flat(value: Any) -> bool:
    return type(value) in (tuple, list) and _PLAIN.issuperset(map(type, value))


def _pieces(value: Any, fleeting: bool) -> Iterator[Any]:
    kind = type(value)
    yield kind.__qualname__
    parts: Iterable[Any] = ()
    if isinstance(value, pd.CategoricalDtype):
        parts = value.categories, value.ordered
    elif isinstance(value, _SAID_BY_REPR) or _is_flat(value):
        yield repr(value)
    elif name := _fixed_name(value):
        yield name
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield f"{value.dtype!r} {value.shape}"
        yield np.ascontiguousarray(value).ravel().view(np.uint8)
    elif isinstance(value, np.ndarray) and _PLAIN.issuperset(map(type, value)):
        yield from (repr(value[i : i + 2**16].tolist()) for i in range(0, len(value), 2**16))
    elif isinstance(value, np.ndarray):
        parts = value.tolist()
    elif isinstance(value, pa.Array | pa.ChunkedArray):
        sink, table = pa.BufferOutputStream(), pa.table({"": value})
        with pa.ipc.new_stream(sink, table.schema) as stream:
            stream.write_table(table)
        yield sink.getvalue()
    elif isinstance(value, Set):
        yield from sorted(_or_refuse(fingerprint(item, fleeting)) for item in value)
    else:
        parts = _parts(value, fleeting)
    for part in parts:
        yield from _pieces(part, fleeting)
    yield ")"


def _parts(value: Any, fleeting: bool) -> Iterable[Any]:
    kind = type(value)
    if isinstance(value, pd.Categorical):
        return value.dtype, value.codes
    if isinstance(value, pd.api.extensions.ExtensionArray):
        is_arrow = hasattr(value, "__arrow_array__") and value.dtype.kind in "iufbOUMm"
        is_arrow &= getattr(value.dtype, "storage", None) != "python"
        return value.dtype, pa.array(value) if is_arrow else _as_numpy(value)
    if isinstance(value, pd.Index):
        return [column_of(pd.Series(value.to_flat_index()))]
    if isinstance(value, Block):
        return [(label, value[label]) for label in value.labels]
    if kind in (tuple, list) or (isinstance(value, tuple) and is_ours(kind)):
        return value
    if isinstance(value, Mapping):
        return value.items()
    if dataclasses.is_dataclass(value) and is_ours(kind):
        return [kind.__module__, *(getattr(value, f.name) for f in dataclasses.fields(value))]
    if (arguments := remade_from(value)) is not None:
        return arguments
    return [_or_refuse(str(id(value)) if fleeting else None)]


def _as_numpy(values: pd.api.extensions.ExtensionArray) -> np.ndarray:
    return values.to_numpy(values.dtype.base if values.dtype.kind == "M" else object)


def _or_refuse(name: str | None) -> str:
    if name is None:
        raise _NotData
    return name
