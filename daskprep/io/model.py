"""The model file: a zip of one JSON document and NumPy arrays. See docs/model-file.md."""

from __future__ import annotations

import dataclasses
import datetime
import decimal
import io
import json
import math
import zipfile
from collections.abc import KeysView, Mapping, Set
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from daskprep.io.atomic import write_bytes
from daskprep.io.files import Path, StorageOptions, locate, open_binary
from daskprep.io.migrations import migrated
from daskprep.io.stores import details_of, raise_if_unreached, shown
from daskprep.support.saveable import Saveable
from daskprep.support.wording import plain
from daskprep.table import Kind

FORMAT = "daskprep model"
FORMAT_VERSION = 2
DOCUMENT = "model.json"
# Members are written uncompressed. This allows for a file that another tool has zipped again.
MAX_INFLATION_BYTES = 2**25
# An array with no cells costs nothing to store, however long it claims to be.
_MAX_EMPTY_LENGTH = 2**20


class _Refusal(ValueError):
    """An error whose message is already fit for users."""


class Encoder:
    """Python values to JSON, in which every object is ``{tag: content}``."""

    def __init__(self) -> None:
        self.arrays: list[np.ndarray] = []
        self._numbers: dict[int, int] = {}

    def encode(self, value: Any, where: str) -> Any:
        if isinstance(value, np.generic) and value.dtype.kind in "biufU":
            value = value.item()
        match value:
            case None | bool() | int() | str():
                return value
            case float():
                return value if math.isfinite(value) else {"float": str(value)}
            case list() | range() | KeysView() | pd.Index() | pd.Series():
                return [self.encode(item, where) for item in value]
            case Set():
                return self.encode(sorted(value, key=repr), where)
            case tuple():
                return {"tuple": self.encode(list(value), where)}
            case Mapping():
                pairs = [(k, v, f"{where}[{k!r}]") for k, v in value.items()]
                return {"dict": [[self.encode(k, at), self.encode(v, at)] for k, v, at in pairs]}
            case np.ndarray() if value.dtype.hasobject:
                return {"objects": self.encode(value.tolist(), where)}
            case np.ndarray():
                # A recipe and its steps hold the same arrays; store each once.
                if self._numbers.setdefault(id(value), len(self.arrays)) == len(self.arrays):
                    self.arrays.append(value)
                return {"array": self._numbers[id(value)]}
            case datetime.datetime() | np.datetime64():
                return {"timestamp": pd.Timestamp(value).isoformat()}
            case datetime.date():
                return {"date": value.isoformat()}
            case datetime.timedelta() | np.timedelta64():
                return {"timedelta": pd.Timedelta(value).isoformat()}
            case decimal.Decimal():
                return {"decimal": str(value)}
            case pd.Interval():
                return {"interval": self.encode([value.left, value.right, value.closed], where)}
            case Kind():
                return {"kind": value.name}
            case Saveable():
                return {"object": self._encode_object(value)}
            case np.dtype() | type() if value in (np.float32, np.float64, float):
                return np.dtype(value).name
        advice = " Use an expression or a named option instead." if callable(value) else ""
        raise ValueError(f"Cannot save {where}: a model file holds data, not {value!r}.{advice}")

    def _encode_object(self, value: Any) -> dict[str, Any]:
        fitted = {}
        if dataclasses.is_dataclass(value):
            fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        else:
            fields = value.get_params(deep=False)
            fitted = {name: item for name, item in vars(value).items() if _is_fitted_name(name)}
        name = type(value).__name__
        return {
            "class": type(value).saved_name(),
            "fields": [[key, self.encode(item, f"{name}.{key}")] for key, item in fields.items()],
            "fitted": [[key, self.encode(item, f"{name}.{key}")] for key, item in fitted.items()],
        }


def _is_fitted_name(name: str) -> bool:
    """What a fit learned, and the choice made by ``set_output``."""
    return name == "_output" or (name.endswith("_") and not name.startswith("_"))


class Decoder:
    def __init__(self, archive: zipfile.ZipFile, version: int = FORMAT_VERSION) -> None:
        self._archive, self._version = archive, version
        self._arrays: dict[int, np.ndarray] = {}

    def decode(self, value: Any) -> Any:
        match value:
            case list():
                return [self.decode(item) for item in value]
            case {"float": text}:
                return float(text)
            case {"tuple": list(items)}:
                return tuple(self.decode(items))
            case {"dict": list(pairs)}:
                return dict(self.decode(pairs))
            case {"objects": list(items)}:
                return np.fromiter(self.decode(items), dtype=object)
            case {"array": int(number)}:
                if number not in self._arrays:
                    self._arrays[number] = _read_array(self._archive, f"arrays/{number}.npy")
                return self._arrays[number]
            case {"timestamp": text}:
                return pd.Timestamp(text)
            case {"date": text}:
                return datetime.date.fromisoformat(text)
            case {"timedelta": text}:
                return pd.Timedelta(text)
            case {"decimal": text}:
                return decimal.Decimal(text)
            case {"interval": list(parts)}:
                return pd.Interval(*self.decode(parts))
            case {"kind": str(name)}:
                return Kind[name]
            case {"object": {"class": name, "fields": fields, "fitted": fitted}}:
                if name not in Saveable.known:
                    raise _Refusal(
                        f"it uses the step {name!r}, which is not defined here. "
                        "Import the module that defines it first, or upgrade daskprep."
                    )
                result = Saveable.known[name](
                    **migrated(name, dict(self.decode(fields)), self._version)
                )
                vars(result).update({k: v for k, v in self.decode(fitted) if _is_fitted_name(k)})
                return result
            case dict():
                raise ValueError(f"unknown entry {list(value)}")
        return value


def read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    entry = archive.getinfo(name)
    # Python inflates the other methods with no regard for the stated size.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} has an unknown compression")
    with archive.open(entry) as member:
        return member.read(entry.file_size)


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    array = np.lib.format.read_array(io.BytesIO(read_member(archive, name)), allow_pickle=False)
    if not array.nbytes and math.prod(filter(None, array.shape)) > _MAX_EMPTY_LENGTH:
        raise ValueError(f"{name} has an impossible shape")
    return array


def write_model(
    estimator: Saveable, path: Path, overwrite: bool, storage_options: StorageOptions
) -> None:
    encoder = Encoder()
    document = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "written_by": f"daskprep {version('daskprep')}",
        "estimator": encoder.encode(estimator, "the estimator"),
    }
    write_bytes(path, zipped(document, encoder.arrays), overwrite, storage_options)


def zipped(document: object, arrays: list[np.ndarray]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        # A bare ZipInfo has no date, so the same model always gives the same bytes.
        archive.writestr(zipfile.ZipInfo(DOCUMENT), json.dumps(document))
        for number, array in enumerate(arrays):
            with archive.open(f"arrays/{number}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
    return content.getvalue()


def read_model(path: Path, storage_options: StorageOptions) -> Any:
    filesystem, source = locate(path, storage_options)
    details = details_of(filesystem, source)
    if details is None or details["type"] == "directory":
        raise FileNotFoundError(f"There is no model file at {shown(path)}.")
    with open_binary(filesystem, source) as file:
        try:
            with zipfile.ZipFile(file) as archive:
                return _read_estimator(archive, details["size"])
        except _Refusal as error:
            raise ValueError(f"Cannot load {shown(path)}: {error}") from None
        # Damage can surface as any exception, from zipfile, json, NumPy or a step's constructor.
        except Exception as error:
            raise_if_unreached(error, source)
            raise ValueError(
                f"Cannot load {shown(path)}: it is damaged, or is not a daskprep model "
                f"({plain(error)[:200]}). Restore it from a copy, or fit and save again."
            ) from error


def _read_estimator(archive: zipfile.ZipFile, size: int) -> Any:
    if sum(entry.file_size for entry in archive.infolist()) > size + MAX_INFLATION_BYTES:
        raise ValueError("it unpacks to far more than its size")
    document = json.loads(read_member(archive, DOCUMENT))
    if document["format"] != FORMAT:
        raise ValueError("another format")
    if document["version"] > FORMAT_VERSION:
        raise _Refusal(
            f"it has format version {document['version']}, and this daskprep reads up to "
            f"version {FORMAT_VERSION}. Upgrade daskprep."
        )
    estimator = Decoder(archive, document["version"]).decode(document["estimator"])
    # Describing it touches every step, so what is missing shows now and not halfway through a job.
    repr(estimator._fitted()), repr(estimator)
    return estimator
