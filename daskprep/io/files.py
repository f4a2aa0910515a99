"""One file: where it is, what it is called and which version it is."""

from __future__ import annotations

import io
import os
import posixpath
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any, NamedTuple, TypeAlias
from urllib.parse import unquote

import fsspec
from fsspec.utils import infer_compression

from daskprep.io.stores import (
    Details,
    check_status,
    forget,
    has_password,
    is_object_store,
    reaching,
    shown,
    version_of,
    without_query,
)

Path: TypeAlias = str | os.PathLike[str]
StorageOptions: TypeAlias = Mapping[str, Any] | None
Keys: TypeAlias = tuple[tuple[str, str | None], ...]

PARQUET_SUFFIXES = (".parquet", ".parq", ".pq")
CSV_SUFFIXES = (".csv", ".tsv", ".tab")
_HIVE_GAP = "__HIVE_DEFAULT_PARTITION__"


class File(NamedTuple):
    path: str
    size: int
    version: str
    """Changes when the file does. Empty if the file system cannot tell."""
    keys: Keys = ()
    """From the ``name=value`` folders above it."""
    content: str = ""
    """For a temporary copy, names what it holds, wherever it is."""

    def __repr__(self) -> str:
        """Dask's logs show the arguments of a task that fails."""
        return shown(self.path)


@dataclass(frozen=True)
class Listing:
    filesystem: fsspec.AbstractFileSystem
    files: list[File]
    folders: tuple[str, ...] = ()
    """Those that were asked for whole."""


def locate(path: Path, storage_options: StorageOptions = None) -> tuple[Any, str]:
    """The file system and an absolute path, which means the same on every worker."""
    if not (text := os.fspath(path)):
        raise ValueError("The path is empty. Name a file or a folder.")
    options = dict(storage_options or {})
    if text.startswith(("http://", "https://")):
        options["client_kwargs"] = {"raise_for_status": check_status} | options.get(
            "client_kwargs", {}
        )
    filesystem, resolved = fsspec.url_to_fs(text, **options)
    # The store would take them for part of a bucket's name, and quote them in its error.
    if is_object_store(filesystem) and has_password(text):
        raise ValueError(f"{shown(text)} has credentials in it. Pass them in storage_options.")
    # fsspec keeps a file system, and its listings, for the life of the process.
    forget(filesystem, resolved)
    return filesystem, resolved


class _Reached(io.RawIOBase):
    """An open file whose store's errors cannot be taken for damage to its content."""

    def __init__(self, file: Any, path: str) -> None:
        self._file, self._path = file, path

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._file.seekable()

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._file.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        with reaching(self._path):
            content = self._file.read(len(buffer))
        buffer[: len(content)] = content
        return len(content)


@contextmanager
def open_binary(filesystem: Any, path: str) -> Iterator[IO[bytes]]:
    with reaching(path):
        file = filesystem.open(path)
    with file, io.BufferedReader(_Reached(file, path), 2**20) as reached:
        yield reached


def compression(path: str) -> str | None:
    return infer_compression(file_name(path))


def suffix(path: str) -> str:
    """In lower case, and without that of a compressor: ``.csv`` for ``A.CSV.gz``."""
    stem, ending = posixpath.splitext(file_name(path))
    return posixpath.splitext(stem)[1] if compression(path) else ending


def file_name(path: str) -> str:
    return posixpath.basename(without_query(path)).lower()


def describe(path: str, details: Details, root: str | None = None) -> File:
    folders = [] if root is None else path.removeprefix(root).split("/")[:-1]
    return File(path, details["size"], version_of(details), keys_of(folders))


def keys_of(folders: Iterable[str]) -> Keys:
    pairs = [map(unquote, folder.split("=", 1)) for folder in folders if "=" in folder]
    return tuple((name, None if value == _HIVE_GAP else value) for name, value in pairs)
