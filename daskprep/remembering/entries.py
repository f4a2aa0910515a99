"""Statistics, states and results as data only: the model file's encoding, made exact."""

from __future__ import annotations

import dataclasses
import io
import json
import sys
import zipfile
from datetime import date
from decimal import Decimal
from enum import Enum
from functools import cache
from pathlib import Path
from typing import Any

import dask
import numpy as np
import pandas as pd
import pyarrow as pa

from daskprep.io.model import DOCUMENT, Decoder, Encoder, read_member, zipped
from daskprep.remembering.stores import Store
from daskprep.stats.base import UNKNOWN
from daskprep.table.fingerprint import fingerprint, is_ours, remade_from

_AS_IN_A_MODEL = (type(None), bool, int, float, str, list, tuple, dict, date, Decimal)
# A member of the zip would cost more than such an array does.
SMALL_BYTES = 512


class Entries:
    """Values by name. One that cannot be encoded is not kept, and one that is damaged not found."""

    def __init__(self, store: Store) -> None:
        self.store = store

    def name(self, *keys: Any) -> str | None:
        """None unless they are all plain data."""
        return fingerprint([_code(), keys])

    def put(self, name: str, value: Any) -> None:
        encoder = _ExactEncoder()
        try:
            content = zipped([name, encoder.encode(value, "")], encoder.arrays)
        except (ValueError, TypeError, LookupError):  # the last two: a dtype or zone with no name
            return
        if len(content) <= self.store.max_bytes // 2:
            self.store.put(name, content)

    def get(self, name: str) -> Any:
        """A value that nothing else holds, or ``UNKNOWN``."""
        if (content := self.store.get(name)) is None:
            return UNKNOWN
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                if sum(member.file_size for member in archive.infolist()) > len(content):
                    return UNKNOWN
                written_as, value = json.loads(read_member(archive, DOCUMENT))
                return _ExactDecoder(archive).decode(value) if written_as == name else UNKNOWN
        except Exception:  # damage can surface as any exception
            return UNKNOWN


@cache
def _code() -> str | None:
    """Any change to the code may change what a state means, whatever the version says."""
    sources = [path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))]
    versions = [module.__version__ for module in (sys.modules["daskprep"], dask, np, pd, pa)]
    return fingerprint([np.frombuffer(b"".join(sources), np.uint8), versions])


class _ExactEncoder(Encoder):
    def encode(self, value: Any, where: str) -> Any:
        if type(value) in _AS_IN_A_MODEL or (type(value) is np.ndarray and _is_stored(value)):
            return super().encode(value, where)
        tag, *parts = _taken_apart(value)
        return {"made": [tag, super().encode(parts, where)]}


def _is_stored(array: np.ndarray) -> bool:
    if array.dtype.hasobject:
        return array.ndim == 1
    return array.nbytes > SMALL_BYTES or not array.flags.c_contiguous


def _taken_apart(value: Any) -> tuple[Any, ...]:
    kind = type(value)
    if (kind is np.ndarray or isinstance(value, np.generic)) and value.dtype.kind not in "OV":
        array = np.asarray(value)
        tag = "array" if kind is np.ndarray else "scalar"
        return tag, array.dtype.str, array.shape, array.tobytes().hex()
    if kind in (set, frozenset):
        return kind.__name__, *value
    if kind is range:
        return "range", value.start, value.stop, value.step
    if value is pd.NA or value is pd.NaT:
        return "gap", value is pd.NA
    if kind is pd.Timedelta or (kind is pd.Timestamp and value.tz is None):
        return kind.__name__, value.to_numpy()
    if kind is pd.Timestamp and repr(_zoned(utc := value.asm8, str(value.tz))) == repr(value):
        return "zoned", utc, str(value.tz)
    if isinstance(value, np.dtype) and value.kind != "V":
        return "dtype", value.str
    if isinstance(value, pa.DataType):
        return "arrow type", pa.array([], value)
    if isinstance(value, pa.Array):
        sink, batch = pa.BufferOutputStream(), pa.record_batch({"": value})
        with pa.ipc.new_stream(sink, batch.schema) as stream:
            stream.write_batch(batch)
        return "arrow", np.frombuffer(sink.getvalue(), np.uint8)
    if kind is pd.Index:
        values, dtype = value.to_numpy(), str(value.dtype)
        if _index(values, dtype).dtype == value.dtype:
            return "index", values, dtype
    if is_ours(kind):
        name = kind.__module__, kind.__qualname__
        if isinstance(value, Enum):
            return "ours", *name, value.name
        if isinstance(value, tuple):
            return "ours", *name, *value
        if (arguments := remade_from(value)) is not None:
            return "remade", *name, *arguments
        if dataclasses.is_dataclass(value):
            return "ours", *name, *(getattr(value, f.name) for f in dataclasses.fields(value))
    raise ValueError(f"{kind} is not plain data")


def _index(values: np.ndarray, dtype: str) -> pd.Index:
    return pd.Index(values, dtype=dtype, tupleize_cols=False)


def _zoned(utc: np.datetime64, zone: str) -> pd.Timestamp:
    return pd.Timestamp(utc, tz="UTC").tz_convert(zone)


def _array(dtype: str, shape: tuple[int, ...], digits: str) -> np.ndarray:
    return np.frombuffer(bytearray.fromhex(digits), dtype).reshape(shape)


def _arrow(content: np.ndarray) -> pa.Array:
    array = pa.ipc.open_stream(pa.py_buffer(content)).read_next_batch()[0]
    array.validate(full=True)
    return array


def _class(module: str, name: str) -> Any:
    """Among our own that are loaded. Nothing is imported."""
    kind = vars(sys.modules[module])[name]
    if not (isinstance(kind, type) and is_ours(kind)):
        raise TypeError(name)
    return kind


def _ours(module: str, name: str, *parts: Any) -> Any:
    kind = _class(module, name)
    if issubclass(kind, Enum):
        return kind[parts[0]]
    if issubclass(kind, tuple):
        return kind(*parts)
    made = object.__new__(kind)
    vars(made).update(zip((field.name for field in dataclasses.fields(kind)), parts, strict=True))
    return made


def _remade(module: str, name: str, *arguments: Any) -> Any:
    kind = _class(module, name)
    if "__reduce__" not in vars(kind):
        raise TypeError(name)
    return kind(*arguments)


_MAKERS: dict[str, Any] = {
    "array": _array,
    "scalar": lambda *parts: _array(*parts)[()],
    "set": lambda *items: set(items),
    "frozenset": lambda *items: frozenset(items),
    "range": range,
    "gap": lambda is_na: pd.NA if is_na else pd.NaT,
    "Timedelta": pd.Timedelta,
    "Timestamp": pd.Timestamp,
    "zoned": _zoned,
    "dtype": np.dtype,
    "arrow": _arrow,
    "arrow type": lambda array: array.type,
    "index": _index,
    "ours": _ours,
    "remade": _remade,
}


class _ExactDecoder(Decoder):
    def decode(self, value: Any) -> Any:
        match value:
            case {"made": [tag, parts]}:
                return _MAKERS[tag](*self.decode(parts))
            case {"object": _}:
                raise ValueError("an entry holds no estimator")
        return super().decode(value)
