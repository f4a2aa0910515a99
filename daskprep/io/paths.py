"""From a path, folder, glob or URL to the files it means."""

from __future__ import annotations

import glob
import os
import posixpath
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import unquote

import fsspec
from fsspec.implementations.local import LocalFileSystem
from fsspec.utils import infer_compression

from daskprep.support.wording import plain

Path: TypeAlias = str | os.PathLike[str]
StorageOptions: TypeAlias = Mapping[str, Any] | None

PARQUET_SUFFIXES = (".parquet", ".parq", ".pq")
CSV_SUFFIXES = (".csv", ".tsv", ".tab")
# Marks a folder that is being filled on a store that cannot rename one.
INCOMPLETE = "_incomplete"
_HIVE_GAP = "__HIVE_DEFAULT_PARTITION__"


class File(NamedTuple):
    path: str
    size: int
    version: str
    """Changes when the file does."""
    keys: tuple[tuple[str, str | None], ...] = ()
    """From the ``name=value`` folders above it."""

    def __str__(self) -> str:
        return plain(self.path)


@dataclass(frozen=True)
class Listing:
    filesystem: fsspec.AbstractFileSystem
    files: list[File]
    folders: tuple[str, ...] = ()
    """Those that were asked for whole."""


def is_local(filesystem: fsspec.AbstractFileSystem) -> bool:
    return isinstance(filesystem, LocalFileSystem)


def locate(path: Path, storage_options: StorageOptions = None) -> tuple[Any, str]:
    """The file system and an absolute path, which means the same on every worker."""
    if not os.fspath(path):
        raise ValueError("The path is empty. Name a file or a folder.")
    return fsspec.url_to_fs(os.fspath(path), **(storage_options or {}))


def compression(path: str) -> str | None:
    return infer_compression(path.lower())


def suffix(path: str) -> str:
    """In lower case, and without that of a compressor: ``.csv`` for ``A.CSV.gz``."""
    stem, ending = posixpath.splitext(path.lower())
    return posixpath.splitext(stem)[1] if compression(path) else ending


def list_files(paths: Path | Iterable[Path], storage_options: StorageOptions) -> Listing:
    """Each path's files in natural order, ``p2`` before ``p10``; the paths in the order given."""
    paths = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise ValueError("Expected a path, a glob or a URL, or a list of one or more of them.")
    listings = [_list_one(path, storage_options) for path in paths]
    if any(listing.filesystem != listings[0].filesystem for listing in listings):
        raise ValueError("These paths are on different file systems. Read them separately.")
    files = [file for listing in listings for file in listing.files]
    folders = tuple(folder for listing in listings for folder in listing.folders)
    return Listing(listings[0].filesystem, files, folders)


def _list_one(given: Path, storage_options: StorageOptions) -> Listing:
    filesystem, path = locate(given, storage_options)
    filesystem.invalidate_cache()
    # A name such as "sales [2024].csv" is a name before it is a pattern.
    if filesystem.isfile(path):
        return Listing(filesystem, [describe(path, filesystem.info(path))])
    if filesystem.isdir(path):
        files = _data_files(filesystem, path, path)
        if not files:
            raise FileNotFoundError(f"The folder {plain(given)} holds no Parquet or CSV files.")
        return Listing(filesystem, _in_natural_order(files), (path,))
    if not glob.has_magic(path):
        raise FileNotFoundError(f"There is no file or folder at {plain(given)}.")
    root = posixpath.dirname(re.split(r"[*?[]", path)[0])
    _check_complete(root, filesystem.exists(posixpath.join(root, INCOMPLETE)))
    matches = filesystem.glob(path, detail=True)
    wants_hidden = _is_hidden(path, root)
    found: dict[str, File] = {}
    for match, details in matches.items():
        if wants_hidden or not _is_hidden(match, root):
            if details["type"] == "directory":
                found |= {file.path: file for file in _data_files(filesystem, match, root)}
            else:
                found[match] = describe(match, _followed(filesystem, details), root)
    if not found:
        raise FileNotFoundError(f"No file matches {plain(given)}.")
    return Listing(filesystem, _in_natural_order(found.values()))


def _data_files(filesystem: Any, folder: str, root: str) -> list[File]:
    """The tables below a folder. Spark and Hive leave theirs without a suffix."""
    entries = filesystem.find(folder, detail=True)
    _check_complete(folder, posixpath.join(folder, INCOMPLETE) in entries)
    visible = [path for path in entries if not _is_hidden(path, folder)]
    tables = [path for path in visible if suffix(path) in PARQUET_SUFFIXES + CSV_SUFFIXES]
    tables = tables or [path for path in visible if not suffix(path)]
    # find does not follow a link to a folder.
    linked = [path for path in visible if entries[path].get("islink") and os.path.isdir(path)]
    files = [
        describe(p, _followed(filesystem, entries[p]), root) for p in tables if p not in linked
    ]
    for link in linked:
        if os.path.realpath(link) in map(os.path.realpath, PurePath(link).parents):
            raise ValueError(f"{plain(link)} is a link to a folder above it. Remove it.")
        files += _data_files(filesystem, link, root)
    return files


def _followed(filesystem: Any, details: Mapping[str, Any]) -> Mapping[str, Any]:
    """A listing gives a link's own times, which stay as they are when its file changes."""
    return filesystem.info(details["name"]) if details.get("islink") else details


def _check_complete(folder: str, is_marked: bool) -> None:
    if is_marked:
        raise ValueError(f"The folder {plain(folder)} was not written to the end. Write it again.")


def _is_hidden(path: str, root: str) -> bool:
    names = path.removeprefix(root).split("/")
    return any(name.startswith(".") or (name.startswith("_") and "=" not in name) for name in names)


def describe(path: str, details: Mapping[str, Any], root: str | None = None) -> File:
    folders = [] if root is None else path.removeprefix(root).split("/")[:-1]
    pairs = [map(unquote, folder.split("=", 1)) for folder in folders if "=" in folder]
    keys = tuple((name, None if value == _HIVE_GAP else value) for name, value in pairs)
    return File(path, details["size"], str(details), keys)


def _in_natural_order(files: Iterable[File]) -> list[File]:
    def pieces(file: File) -> list[Any]:
        parts = re.split(r"(\d+)", file.path)
        return [int(part) if number % 2 else part for number, part in enumerate(parts)]

    return sorted(sorted(files), key=pieces)
