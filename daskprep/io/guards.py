"""What ``write`` refuses to replace."""

from __future__ import annotations

import gc
import os
import posixpath
import re
from collections.abc import Iterator, Sequence, Set
from functools import partial
from itertools import permutations
from types import CellType, FunctionType, MethodType
from typing import Any

import dask.dataframe as dd

from daskprep.engine.runtime.graphs import frame_graph
from daskprep.io.files import CSV_SUFFIXES, PARQUET_SUFFIXES, suffix
from daskprep.io.formats import check_writable
from daskprep.io.lakes import lake_above
from daskprep.io.outputs import INCOMPLETE, PART, is_counted, outputs_in
from daskprep.io.parquet.reader import ParquetReader
from daskprep.io.staging import Target, real_path
from daskprep.io.stores import SCRATCH, children, details_of, is_local, is_object_store
from daskprep.support.wording import quoted

# The files that daskprep, Dask, Arrow and Spark leave in a Parquet folder.
_OUTPUT = re.compile(
    rf"{PART.pattern}|_metadata|_common_metadata|_SUCCESS|\..*\.crc|\.DS_Store|{INCOMPLETE}"
    rf"|{re.escape(SCRATCH)}\w+"
)
_HOLDERS = (list, tuple, partial, CellType, MethodType)
_WRAPPERS = ("dask.", "daskprep.", "__main__")


def check_outputs(names: Sequence[str], overwrite: bool) -> None:
    """Refuse unless a table may be written to each of these, without harm to the others."""
    targets = [Target.at(name, overwrite) for name in names]
    for one, other in permutations(targets, 2):
        if one.filesystem == other.filesystem and f"{one.path}/".startswith(f"{other.path}/"):
            raise ValueError(f"{one} is, or is inside, {other}. Give each output its own path.")
    for target, name in zip(targets, names, strict=True):
        check_output(target, name)


def check_output(target: Target, name: str) -> set[str]:
    """Refuse unless a table may be written here. Returns the files that it would replace."""
    check_writable(name)
    return target.check_file() if suffix(name) in CSV_SUFFIXES else check_folder(target)


def check_folder(target: Target) -> set[str]:
    """Refuse unless a Parquet folder may be put here. Returns the files that it would replace."""
    filesystem, path = target.filesystem, target.path
    try:
        if (details := details_of(filesystem, path)) is None:
            return set()
    except PermissionError:
        # A role that is limited to "out/*" may not ask about "out".
        if not is_object_store(filesystem):
            raise
        details = {"type": "directory"}
    is_file = details["type"] != "directory"
    if is_file:
        target.check_overwrite()
        if suffix(path) not in PARQUET_SUFFIXES:
            raise ValueError(
                f"{target} is a file, and not Parquet. Remove it or name another path."
            )
    # On a store, one name can be both.
    inside = children(filesystem, path) if is_object_store(filesystem) or not is_file else {}
    _check_contents(target, inside)
    if is_local(filesystem) and (os.path.ismount(path) or os.path.samefile(path, ".")):
        raise ValueError(
            f"{target} is the working directory or a mount point, which cannot be replaced. "
            "Name a folder inside it."
        )
    return {*inside, path} if is_file else set(inside)


def _check_contents(target: Target, kinds: dict[str, str]) -> None:
    # On a store, the parts of an abandoned write are nobody's output.
    if kinds.keys() - (set() if is_local(target.filesystem) else outputs_in(kinds)[1]):
        target.check_overwrite()
    names = {posixpath.basename(path): kind for path, kind in kinds.items()}
    if others := [n for n, kind in names.items() if kind != "file" or not _OUTPUT.fullmatch(n)]:
        raise ValueError(
            f"{target} holds {quoted(sorted(others))}, which replacing it would delete. "
            "Name a new folder, or one that holds only an earlier output."
        )
    if not all(map(is_counted, kinds)) and (lake := lake_above(target.filesystem, [target.path])):
        raise ValueError(f"{target} is part of {lake}, which replacing it would break.")


def check_not_input(frame: dd.DataFrame, target: Target, replaced: Set[str]) -> None:
    """Refuse to replace a file that the frame reads, or to add to a folder that it reads whole."""
    values = list(_held_by(frame_graph(frame)[0]))
    sources = {path for x in values if isinstance(x, ParquetReader) for path in x.sources}
    # A bare word that happens to be the folder's name is more likely a column than a path.
    texts = {x for x in values if isinstance(x, str) and ("/" in x or "." in x)} | sources
    if replaced and not {*replaced, target.path}.isdisjoint(_resolved(target, texts)):
        raise ValueError(
            f"Cannot write over {target}: the data is read from it. Name another path."
        )
    if any(target.path.startswith(folder + "/") for folder in _resolved(target, sources)):
        raise ValueError(
            f"Cannot write {target} inside the folder that the data is read from: "
            "the next read would take it for input. Name a path outside it."
        )


def _resolved(target: Target, texts: Set[str]) -> Iterator[str]:
    for text in texts:
        if is_local(target.filesystem):
            if "\0" not in text:
                yield real_path(text.removeprefix("file://"))
        else:
            yield text
            yield from (prefix + text.partition("://")[2] for prefix in ("", "/") if "://" in text)


def _held_by(graph: dict[Any, Any]) -> Iterator[Any]:
    """What the tasks are given, out of whatever Dask has wrapped it in. Data is not opened."""
    waiting, seen = list(graph.values()), {}
    while waiting:
        if id(value := waiting.pop()) in seen:
            continue
        seen[id(value)] = value  # kept, so that its id is not used again
        module = str(type(value).__module__)
        if isinstance(value, str | ParquetReader):
            yield value
        elif isinstance(value, os.PathLike):
            yield os.path.abspath(os.fsdecode(value))
        elif isinstance(value, dict):
            waiting += value.values()
        elif isinstance(value, FunctionType) and not str(value.__module__).startswith("dask"):
            named = map(value.__globals__.get, value.__code__.co_names)
            waiting += [*named, value.__closure__, value.__defaults__]
        elif module.startswith(("pyarrow._dataset", "fsspec.core")):
            waiting.append(getattr(value, "path", None))
        elif isinstance(value, _HOLDERS) or module.startswith(_WRAPPERS):
            waiting += gc.get_referents(value)
