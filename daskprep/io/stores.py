"""Asking a file system about a path, with errors that name their cause and no secret."""

from __future__ import annotations

import errno
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from fsspec.implementations.local import LocalFileSystem

from daskprep.support.wording import plain

Details = Mapping[str, Any]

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
        usual: dict[type, int] = {FileNotFoundError: errno.ENOENT, PermissionError: errno.EACCES}
        number = usual.get(type(cause)) or getattr(cause, "errno", None) or errno.EIO
        said = getattr(cause, "strerror", None) or str(cause) or type(cause).__name__
        said = os.strerror(number) if said == path else said
        raise OSError(number, f"Cannot {verb} ({shown(said)})", shown(path)) from None


def details_of(filesystem: Any, path: str) -> Details | None:
    """As it is now, or None if nothing is there. ``exists`` would take an outage for that."""
    filesystem.invalidate_cache(path)
    try:
        with reaching(path):
            return filesystem.info(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def version_of(details: Details) -> str:
    """Changes when the file does. Empty if the file system cannot tell."""
    stamps = [details[key] for key in _TAGS if details.get(key)][:1]
    stamps = stamps or [details[key] for key in _TIMES if details.get(key)]
    texts = [str(x.timestamp() if isinstance(x, datetime) else x).strip('"') for x in stamps]
    return " ".join([str(details["size"]), *texts]) if texts else ""
