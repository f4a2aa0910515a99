"""Where an output goes, and the hidden folder in which it is built. See also ``atomic``.

The folder is beside the target or, for a URL, on the local disk.
"""

from __future__ import annotations

import os
import posixpath
import re
import shutil
import socket
import stat
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import IO, Any

import dask
import psutil
import pyarrow as pa

from daskprep.io.files import Path, StorageOptions, locate
from daskprep.io.outputs import INCOMPLETE, part_name
from daskprep.io.stores import (
    SCRATCH,
    children,
    details_of,
    is_local,
    is_object_store,
    put,
    reaching,
    remove,
    shown,
)

NEW, OLD = "new", "old"


@dataclass(frozen=True)
class Target:
    filesystem: Any
    path: str
    overwrite: bool

    @classmethod
    def at(cls, path: Path, overwrite: bool, storage_options: StorageOptions = None) -> Target:
        filesystem, resolved = locate(path, storage_options)
        # A link is written through, as open() would, and so stays a link.
        resolved = real_path(resolved) if is_local(filesystem) else resolved
        return cls(filesystem, resolved.rstrip("/") or "/", overwrite)

    def __str__(self) -> str:
        return shown(self.path)

    def check_overwrite(self) -> None:
        if not self.overwrite:
            raise FileExistsError(f"{self} already exists. Pass overwrite=True to replace it.")

    def check_file(self) -> set[str]:
        """Refuse unless a file may be put here. Returns the file that it would replace, if any."""
        if (details := details_of(self.filesystem, self.path)) is None:
            return set()
        if details["type"] != "file":
            raise ValueError(f"{self} is a folder or a device, not a file. Name another path.")
        self.check_overwrite()
        return {self.path}


def real_path(path: str) -> str:
    return os.path.realpath(path).replace(os.sep, "/")


@dataclass(frozen=True)
class Stage:
    """The hidden folder. Workers write into it, but never create it."""

    filesystem: Any
    path: str

    def __truediv__(self, name: str) -> str:
        return posixpath.join(self.path, name)

    def part(self, number: int, total: int) -> str:
        return f"{NEW}/{part_name(number, total)}"

    @contextmanager
    def pending(self, name: str) -> Iterator[str]:
        """A local path whose file takes this name when done: a task may be killed, or run twice.

        Other files beside it are scratch.
        """
        if details_of(self.filesystem, self / INCOMPLETE) is None:
            raise unseen(posixpath.dirname(self.path))
        near = is_local(self.filesystem)
        with TemporaryDirectory(dir=self.path) if near else local_scratch() as folder:
            yield (path := os.path.join(folder, "pending"))
            if near:
                os.replace(path, self / name)
            else:
                put(self.filesystem, path, self / name)

    @contextmanager
    def create(self, name: str) -> Iterator[IO[bytes]]:
        # Arrow writes to its own kind of file without taking the GIL.
        with self.pending(name) as path, pa.OSFile(path, "wb") as file:
            yield file

    def remove(self) -> None:
        with suppress(OSError):
            if is_local(self.filesystem):
                # Renamed first, so that a task that is still running cannot add to it.
                os.rename(self.path, self.path + "-removed")
                shutil.rmtree(self.path + "-removed")
            else:
                _remove_remotely(self.filesystem, self.path)


def local_scratch() -> TemporaryDirectory[str]:
    if folder := dask.config.get("temporary-directory", None):
        os.makedirs(folder, exist_ok=True)
    return TemporaryDirectory(prefix=SCRATCH, dir=folder)


def unseen(path: str) -> FileNotFoundError:
    return FileNotFoundError(
        f"A worker cannot see {shown(path)}, or another write has cleared it. "
        "Write to a shared file system, or to a URL that every worker can reach."
    )


def new_stage(filesystem: Any, folder: str, purpose: str, private: bool) -> Stage:
    """Also removes those for the same purpose that killed processes of this machine left."""
    prefix = f"{SCRATCH}{zlib.crc32(os.fsencode(purpose + socket.gethostname())):08x}-"
    stage = Stage(filesystem, posixpath.join(folder, f"{prefix}{os.getpid()}-{uuid.uuid4().hex}"))
    if is_local(filesystem):
        os.makedirs(stage.path, 0o700 if private else 0o777)
        filesystem.touch(stage / INCOMPLETE)
    else:
        with reaching(folder, "write"):
            if not is_object_store(filesystem):
                filesystem.makedirs(stage.path, exist_ok=True)
            filesystem.pipe_file(stage / INCOMPLETE, b"")
    _remove_abandoned(filesystem, folder, prefix)
    return stage


@contextmanager
def staged(target: Target) -> Iterator[Stage]:
    """Build the output as ``stage / NEW`` and call ``publish``. The stage is always removed."""
    filesystem, stage = target.filesystem, None
    if not is_local(filesystem):
        with local_scratch() as scratch:
            yield new_stage(*locate(scratch), "", private=True)
        return
    folder, name = posixpath.split(target.path)
    # What is to replace a private file must not be readable on the way.
    private = _is_private(target.path)
    try:
        stage = new_stage(filesystem, folder, name, private)
        yield stage
    except OSError as error:
        is_ours = error.filename is None or SCRATCH in str(error.filename)
        if error.errno is None or not is_ours or str(error.strerror).startswith("Cannot write"):
            raise
        raise OSError(error.errno, f"Cannot write {target}: {os.strerror(error.errno)}") from error
    finally:
        # If putting the old output back has failed, the stage holds its only copy.
        if stage is not None and not filesystem.exists(stage / OLD):
            stage.remove()


def _is_private(path: str) -> bool:
    return os.path.exists(path) and not os.stat(path).st_mode & stat.S_IROTH


def _remove_abandoned(filesystem: Any, folder: str, prefix: str) -> None:
    near = is_local(filesystem)
    for name in (
        os.listdir(folder) if near else map(posixpath.basename, children(filesystem, folder))
    ):
        found = re.match(rf"{re.escape(prefix)}(\d+)-", name)
        stage = Stage(filesystem, posixpath.join(folder, name))
        if found and not psutil.pid_exists(int(found[1])) and not filesystem.exists(stage / OLD):
            stage.remove()


def _remove_remotely(filesystem: Any, folder: str) -> None:
    remove(filesystem, children(filesystem, folder))
    if not is_object_store(filesystem):
        filesystem.rmdir(folder)
