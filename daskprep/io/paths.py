"""From a path, folder, glob or URL to the files it means."""

from __future__ import annotations

import glob
import os
import posixpath
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import PurePath
from typing import Any

from fsspec.utils import glob_translate

from daskprep.io.files import File, Listing, Path, StorageOptions, describe, keys_of, locate
from daskprep.io.formats import by_name, tables_among
from daskprep.io.lakes import lake_above, lake_among
from daskprep.io.outputs import INCOMPLETE, is_counted, unfinished
from daskprep.io.stores import Details, details_of, is_local, is_object_store, reaching, shown
from daskprep.support.wording import listed, warn


def list_files(paths: Path | Iterable[Path], storage_options: StorageOptions) -> Listing:
    """Each path's files in natural order, ``p2`` before ``p10``; the paths in the order given."""
    is_one = isinstance(paths, str | os.PathLike)
    paths = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise ValueError("Expected a path, a glob or a URL, or a list of one or more of them.")
    listings = [_list_one(path, storage_options) for path in paths]
    filesystem = listings[0].filesystem
    if any(listing.filesystem != filesystem for listing in listings):
        raise ValueError("These paths are on different file systems. Read them separately.")
    files = [file for listing in listings for file in listing.files]
    folders = tuple(folder for listing in listings for folder in listing.folders)
    return Listing(filesystem, files if is_one else _with_keys(filesystem, files), folders)


def _with_keys(filesystem: Any, files: list[File]) -> list[File]:
    """A list has no root, so the ``name=value`` folders right above its files are candidates."""
    above = [takewhile(lambda name: "=" in name, f.path.split("/")[-2::-1]) for f in files]
    keys = [keys_of(folders)[::-1] for folders in above]
    if not any(keys):
        return files
    lake = lake_above(filesystem, [file.path for file in files[:1]])
    if lake:
        # Iceberg's folders only repeat, or hash, what the files hold.
        are_columns = lake.kind != "Iceberg"
    else:
        are_columns = len(set(keys)) > 1 and len({tuple(dict(own)) for own in keys}) == 1
    if not are_columns:
        return files
    return [f._replace(keys=max(own, f.keys, key=len)) for f, own in zip(files, keys, strict=True)]


def _list_one(given: Path, storage_options: StorageOptions) -> Listing:
    filesystem, path = locate(given, storage_options)
    filesystem.invalidate_cache()
    is_web = "://" in path
    is_pattern = glob.has_magic(path.partition("?")[0] if is_web else path)
    # A name such as "sales [2024].csv" is a name before it is a pattern.
    try:
        details = details_of(filesystem, path)
    except PermissionError:
        # A role that is limited to "out/*" may not ask about "out".
        if not (is_object_store(filesystem) and (is_pattern or _entries(filesystem, path))):
            raise
        details = None if is_pattern else {"type": "directory"}
    if details is None and is_pattern:
        return Listing(filesystem, _matches(filesystem, path, given))
    if details is None:
        raise FileNotFoundError(f"There is no file or folder at {shown(given)}.")
    if details["type"] != "directory":
        return Listing(filesystem, [describe(path, details)])
    if not (files := _data_files(filesystem, path, path)):
        raise FileNotFoundError(f"The folder {shown(given)} holds no Parquet or CSV files.")
    if lake := lake_above(filesystem, [os.path.realpath(path) if is_local(filesystem) else path]):
        raise lake.refusal()
    return Listing(filesystem, _in_natural_order(files), (path,))


def _matches(filesystem: Any, pattern: str, given: Path) -> list[File]:
    root = posixpath.dirname(re.split(r"[*?[]", pattern)[0])
    with reaching(pattern):
        matches = _glob(filesystem, root, pattern)
    wants_hidden = _is_hidden(pattern, root)
    matches = {m: x for m, x in matches.items() if wants_hidden or not _is_hidden(m, root)}
    if lake := lake_above(filesystem, matches):
        raise lake.refusal()
    # A pattern may match only some of an output's parts, so their folder is asked.
    folders = {posixpath.dirname(match) for match in matches if is_counted(match)}
    with reaching(pattern):
        beside = [path for folder in folders for path in filesystem.ls(folder, detail=False)]
    marker = posixpath.join(root, INCOMPLETE)
    left_out = unfinished([*beside, *([marker] if filesystem.isfile(marker) else [])])
    found: dict[str, File] = {}
    for match, details in matches.items():
        details = _followed(filesystem, details)
        if details["type"] == "directory":
            found |= {file.path: file for file in _data_files(filesystem, match, root)}
        elif match not in left_out and not match.endswith("/"):
            found[match] = describe(match, details, root)
    if not found:
        raise FileNotFoundError(f"No file matches {shown(given)}.")
    return _in_natural_order(found.values())


def _glob(filesystem: Any, folder: str, pattern: str) -> dict[str, Details]:
    """fsspec's ``glob`` takes a folder that it fails to list for an empty one."""
    if "://" in pattern:
        return filesystem.glob(pattern, detail=True)
    step, _, rest = pattern.removeprefix(folder).lstrip("/").partition("/")
    if step == "**":
        wanted = re.compile(glob_translate(f"**/{rest}" if rest else "**"))
        entries = _entries(filesystem, folder)
        return {p: x for p, x in entries.items() if wanted.match(p[len(folder) :].lstrip("/"))}
    try:
        inside = {x["name"].rstrip("/"): x for x in filesystem.ls(folder, detail=True)}
    except (FileNotFoundError, NotADirectoryError):
        return {}
    found: dict[str, Details] = {}
    for path, details in inside.items():
        if path == folder or not fnmatchcase(posixpath.basename(path), step):
            continue
        if not rest:
            found[path] = details
        elif details["type"] == "directory" or details.get("islink"):
            found |= _glob(filesystem, path, f"{path}/{rest}")
    return found


def _entries(filesystem: Any, folder: str) -> dict[str, Details]:
    """Everything below a folder."""
    with reaching(folder):
        entries = filesystem.find(folder, withdirs=True, detail=True)
    for path, details in entries.items() if is_local(filesystem) else ():
        # find passes over what it may not list.
        is_closed = details["type"] == "directory" and not os.access(path, os.R_OK | os.X_OK)
        if is_closed and not _is_hidden(path, folder):
            raise PermissionError(f"Cannot list {shown(path)}. Get access to it, or use a glob.")
    return entries


def _data_files(filesystem: Any, folder: str, root: str) -> list[File]:
    """The tables below a folder."""
    entries = _entries(filesystem, folder)
    lake = lake_among(entries)
    if lake and not _is_hidden(lake.root, folder):
        raise lake.refusal()
    hidden = {path for path in entries if _is_hidden(path, folder)}
    _remark_on([path for path in entries if path in hidden and by_name(path)], folder)
    markers = [path for path in hidden if path == posixpath.join(folder, INCOMPLETE)]
    visible = [
        path
        for path, details in entries.items()
        if path not in hidden and details["type"] != "directory" and not path.endswith("/")
    ]
    left_out = unfinished([*visible, *markers])
    # find does not follow a link to a folder.
    linked = [path for path in visible if entries[path].get("islink") and os.path.isdir(path)]
    left_out.update(linked)
    files = [
        describe(p, _followed(filesystem, entries[p]), root) for p in visible if p not in left_out
    ]
    files = tables_among(filesystem, files)
    for link in linked:
        if os.path.realpath(link) in map(os.path.realpath, PurePath(link).parents):
            raise ValueError(f"{shown(link)} is a link to a folder above it. Remove it.")
        if lake := lake_above(filesystem, [os.path.realpath(link)]):
            raise lake.refusal()
        files += _data_files(filesystem, link, root)
    return files


def _remark_on(hidden: list[str], folder: str) -> None:
    """Names with a dot, and Hadoop's ``_temporary``, are programs' own."""
    names = [path.removeprefix(folder) for path in hidden]
    if names := [name[1:] for name in names if not re.search(r"/(\.|_temporary/)", name)]:
        warn(
            f"In {shown(folder)}, names that start with _ are hidden, so these are not read: "
            f"{listed(names)}. To read them too, pass them in a list with the folder."
        )


def _followed(filesystem: Any, details: Details) -> Details:
    """A listing gives a link's own times, which stay as they are when its file changes."""
    return filesystem.info(details["name"]) if details.get("islink") else details


def _is_hidden(path: str, root: str) -> bool:
    names = path.removeprefix(root).split("/")
    return any(name.startswith(".") or (name.startswith("_") and "=" not in name) for name in names)


def _in_natural_order(files: Iterable[File]) -> list[File]:
    def pieces(file: File) -> list[Any]:
        parts = re.split(r"(\d+)", file.path)
        return [int(part) if number % 2 else part for number, part in enumerate(parts)]

    return sorted(sorted(files), key=pieces)
