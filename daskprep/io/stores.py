"""Using any file system, with errors that name their cause and no secret."""

from __future__ import annotations

import errno
import glob
import os
import posixpath
import re
import uuid
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any

from fsspec.implementations.local import LocalFileSystem

from daskprep.support.wording import plain

Details = Mapping[str, Any]
SCRATCH = ".daskprep-"
"""How the name of every temporary file and folder starts."""

# These show an object only once it is whole, and have neither folders nor renaming.
_OBJECT_STORES = {"s3", "gs", "abfs", "oss", "oci", "memory"}
# What changes with a file's content. A store's listing and its HEAD agree on the tags, but give
# times to different precision.
_TAGS = ("generation", "ETag", "etag")
_TIMES = ("mtime", "created", "Last-Modified", "modify", "modificationTime")
_PASSWORD = re.compile(r"(?<=://)[^/\s:@]*:(?!\d+/)\S*@|(?:(?<=http://)|(?<=https://))[^/\s]*@")
_QUERY = re.compile(r"\?[^\s=]*=[^\s'\"]*|(https?://[^\s?]*)\?[^\s'\"]+")


def is_local(filesystem: Any) -> bool:
    return isinstance(filesystem, LocalFileSystem)


def is_object_store(filesystem: Any) -> bool:
    names = filesystem.protocol
    return not _OBJECT_STORES.isdisjoint([names] if isinstance(names, str) else names)


def has_password(url: str) -> bool:
    return _PASSWORD.search(url) is not None


def without_query(text: str) -> str:
    return _QUERY.sub(r"\1", text)


def shown(text: object) -> str:
    """A path or a message, without the password or signature of any URL in it."""
    return plain(without_query(_PASSWORD.sub("", str(text))))


@contextmanager
def reaching(path: str, verb: str = "read") -> Iterator[None]:
    """Whatever a store raises becomes an ``OSError`` with an ``errno`` and a file name.

    The original is left out of the traceback, since it may quote the URL.
    """
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        cause: BaseException = error
        # Over HTTP, fsspec reports every failure as a missing file.
        if "://" in path and isinstance(error, FileNotFoundError) and error.__cause__:
            cause = error if getattr(error.__cause__, "status", 0) == 404 else error.__cause__
        number = _number_of(cause)
        said = getattr(cause, "strerror", None) or str(cause) or type(cause).__name__
        said = os.strerror(number) if said == path else said
        raise OSError(number, f"Cannot {verb} ({shown(said)})", shown(path)) from None


def _number_of(error: BaseException) -> int:
    if isinstance(error, FileNotFoundError):
        return errno.ENOENT
    # s3fs raises a PermissionError, adlfs Azure's own error, and gcsfs a bare OSError.
    is_denied = getattr(error, "status_code", None) in (401, 403)
    if isinstance(error, PermissionError) or is_denied or str(error).startswith("Forbidden"):
        return errno.EACCES
    return getattr(error, "errno", None) or errno.EIO


def raise_if_unreached(error: BaseException, path: str) -> None:
    """Before calling a file damaged: zipfile, for one, takes a failure to read for a bad file."""
    for each in (error, error.__context__):
        if isinstance(each, OSError) and each.filename == shown(path):
            raise each from None


def forget(filesystem: Any, path: str) -> None:
    """Drop the listings that would answer for a path. adlfs drops only the one that is named."""
    for each in (path, posixpath.dirname(path)):
        filesystem.invalidate_cache(each)


def details_of(filesystem: Any, path: str) -> Details | None:
    """As it is now, or None if nothing is there. ``exists`` would take an outage for that."""
    forget(filesystem, path)
    try:
        with reaching(path):
            return filesystem.info(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def children(filesystem: Any, folder: str) -> dict[str, str]:
    """The type of each thing in it, as it is now. A console's empty ``out/`` is not one."""
    filesystem.invalidate_cache(folder)
    with suppress(FileNotFoundError), reaching(folder):
        kinds = {x["name"].rstrip("/"): x["type"] for x in filesystem.ls(folder, detail=True)}
        return {path: kind for path, kind in kinds.items() if path != folder}
    return {}


def put(filesystem: Any, local_path: str, path: str) -> None:
    """Send a file, which shows only once it is whole."""
    with reaching(path, "write"):
        if is_object_store(filesystem):
            # It needs no folder, and to make one s3fs would make a bucket.
            filesystem.put_file(local_path, path)
        else:
            filesystem.makedirs(folder := posixpath.dirname(path), exist_ok=True)
            filesystem.put_file(local_path, scratch := f"{folder}/{SCRATCH}{uuid.uuid4().hex}")
            filesystem.mv(scratch, path)
    forget(filesystem, path)


def remove(filesystem: Any, paths: Collection[str]) -> None:
    """``rm`` takes many files in one request, but would take ``out[12]`` for a pattern."""
    if any(map(glob.has_magic, paths)):
        for path in paths:
            with suppress(FileNotFoundError), reaching(path, "delete"):
                filesystem.rm_file(path)
    elif paths:
        with suppress(FileNotFoundError), reaching(posixpath.dirname(min(paths)), "delete"):
            filesystem.rm(sorted(paths))


async def check_status(response: Any) -> None:
    """For aiohttp, whose own error quotes the URL. fsspec gives 404 and 416 meanings of its own."""
    if response.status >= 400 and response.status not in (404, 416):
        number = errno.EACCES if response.status in (401, 403) else errno.EIO
        raise OSError(number, f"HTTP {response.status} {response.reason}", shown(response.url))


def version_of(details: Details) -> str:
    """Changes when the file does. Empty if the file system cannot tell."""
    stamps = [details[key] for key in _TAGS if details.get(key)][:1]
    stamps = stamps or [details[key] for key in _TIMES if details.get(key)]
    texts = [str(x.timestamp() if isinstance(x, datetime) else x).strip('"') for x in stamps]
    return " ".join([str(details["size"]), *texts]) if texts else ""
