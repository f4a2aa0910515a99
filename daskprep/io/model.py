"""The model file: a zip of one JSON document and NumPy arrays. See docs/model-file.md."""

from __future__ import annotations

import dataclasses
import datetime
import io
import json
import math
import os
import zipfile
import zlib
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import fsspec
import numpy as np
import pandas as pd

from daskprep.io.atomic import write_bytes
from daskprep.saveable import Saveable

FORMAT = "daskprep model"
FORMAT_VERSION = 1
DOCUMENT = "model.json"


class _Refusal(ValueError):
    """An error whose message is already fit for users."""


class _Encoder:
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
            case list() | range() | pd.Index() | pd.Series():
                return [self.encode(item, where) for item in value]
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
    return name.endswith("_") and not name.startswith("_")


class _Decoder:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._arrays: dict[int, np.ndarray] = {}

    def decode(self, value: Any) -> Any:
        match value:
            case list():
                return [self.decode(item) for item in value]
            case {"float": text}:
                return float(text)
            case {"tuple": items}:
                return tuple(self.decode(items))
            case {"dict": pairs}:
                return dict(self.decode(pairs))
            case {"objects": items}:
                return np.fromiter(self.decode(items), dtype=object)
            case {"array": number}:
                if number not in self._arrays:
                    content = io.BytesIO(self._archive.read(f"arrays/{number}.npy"))
                    self._arrays[number] = np.lib.format.read_array(content, allow_pickle=False)
                return self._arrays[number]
            case {"timestamp": text}:
                return pd.Timestamp(text)
            case {"date": text}:
                return datetime.date.fromisoformat(text)
            case {"object": {"class": name, "fields": fields, "fitted": fitted}}:
                if name not in Saveable.known:
                    raise _Refusal(
                        f"it uses the step {name!r}, which is not defined here. "
                        "Import the module that defines it first, or upgrade daskprep."
                    )
                result = Saveable.known[name](**dict(self.decode(fields)))
                vars(result).update({k: v for k, v in self.decode(fitted) if _is_fitted_name(k)})
                return result
            case dict():
                raise ValueError(f"unknown entry {list(value)}")
        return value


def write_model(estimator: Saveable, path: str | os.PathLike[str], overwrite: bool) -> None:
    encoder = _Encoder()
    document = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "written_by": f"daskprep {version('daskprep')}",
        "estimator": encoder.encode(estimator, "the estimator"),
    }
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(DOCUMENT, json.dumps(document), zipfile.ZIP_DEFLATED)
        for number, array in enumerate(encoder.arrays):
            with archive.open(f"arrays/{number}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
    write_bytes(path, content.getvalue(), overwrite)


def read_model(path: str | os.PathLike[str]) -> Any:
    filesystem, source = fsspec.url_to_fs(os.fspath(path))
    if not filesystem.isfile(source):
        raise FileNotFoundError(f"There is no model file at {path}.")
    try:
        with filesystem.open(source) as file, zipfile.ZipFile(file) as archive:
            document = json.loads(archive.read(DOCUMENT))
            if document["format"] != FORMAT:
                raise ValueError("another format")
            if document["version"] > FORMAT_VERSION:
                raise _Refusal(
                    f"it has format version {document['version']}, and this daskprep reads up to "
                    f"version {FORMAT_VERSION}. Upgrade daskprep."
                )
            estimator = _Decoder(archive).decode(document["estimator"])
            repr(estimator._fitted()), repr(estimator)
            return estimator
    except _Refusal as error:
        raise ValueError(f"Cannot load {path}: {error}") from None
    except (
        *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
        *(ValueError, LookupError, TypeError, AttributeError),
    ) as error:
        raise ValueError(
            f"Cannot load {path}: it is damaged, or is not a daskprep model ({error}). "
            "Restore it from a copy, or fit and save again."
        ) from error
