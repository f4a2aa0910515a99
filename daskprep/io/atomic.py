"""Output that appears whole or not at all.

It is built in a hidden folder beside the target, then renamed into place.
"""

from __future__ import annotations

import ctypes
import glob
import os
import posixpath
import re
import shutil
import socket
import stat
import sys
import uuid
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import IO, Any

import psutil
import pyarrow as pa

from daskprep.io.files import Path, StorageOptions, locate
from daskprep.io.outputs import INCOMPLETE
from daskprep.io.stores import is_local
from daskprep.support.wording import plain

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2
# Flushes that overlap share the file system's commits.
_FLUSH_THREADS = 16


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
        return plain(self.path)

    def check_overwrite(self) -> None:
        if not self.overwrite:
            raise FileExistsError(f"{self} already exists. Pass overwrite=True to replace it.")

    def check_file(self) -> None:
        """Refuse unless a file may be put here."""
        if self.filesystem.exists(self.path):
            if not self.filesystem.isfile(self.path):
                raise ValueError(f"{self} is a folder or a device, not a file. Name another path.")
            self.check_overwrite()


def real_path(path: str) -> str:
    return os.path.realpath(path).replace(os.sep, "/")


@dataclass(frozen=True)
class Stage:
    """The hidden folder. Workers write into it, but never create it."""

    filesystem: Any
    path: str

    def __truediv__(self, name: str) -> str:
        return posixpath.join(self.path, name)

    @contextmanager
    def draft(self, name: str) -> Iterator[str]:
        """A local path whose file takes this name when done: a task may be killed, or run twice.

        Other files beside it are scratch.
        """
        if not self.filesystem.exists(self / INCOMPLETE):
            raise FileNotFoundError(
                f"A worker cannot see {plain(posixpath.dirname(self.path))}. "
                "Write to a shared file system, or to a URL that every worker can reach."
            )
        near = is_local(self.filesystem)
        with TemporaryDirectory(dir=self.path if near else None) as folder:
            yield (path := os.path.join(folder, "draft"))
            (os.replace if near else self.filesystem.put_file)(path, self / name)

    @contextmanager
    def create(self, name: str) -> Iterator[IO[bytes]]:
        # Arrow writes to its own kind of file without taking the GIL.
        with self.draft(name) as path, pa.OSFile(path, "wb") as file:
            yield file

    def remove(self) -> None:
        with suppress(OSError):
            if is_local(self.filesystem):
                # Renamed first, so that a task that is still running cannot add to it.
                os.rename(self.path, self.path + "-removed")
                shutil.rmtree(self.path + "-removed")
            else:
                _remove_remotely(self.filesystem, self.path)


NEW, _OLD = "new", "old"


def new_stage(filesystem: Any, folder: str, purpose: str, private: bool) -> Stage:
    """Also removes those for the same purpose that killed processes of this machine left."""
    prefix = f".daskprep-{zlib.crc32(os.fsencode(purpose + socket.gethostname())):08x}-"
    stage = Stage(filesystem, posixpath.join(folder, f"{prefix}{os.getpid()}-{uuid.uuid4().hex}"))
    if is_local(filesystem):
        os.makedirs(stage.path, 0o700 if private else 0o777)
        _remove_abandoned(folder, prefix)
    else:
        filesystem.makedirs(stage.path, exist_ok=True)
    filesystem.touch(stage / INCOMPLETE)
    return stage


@contextmanager
def staged(target: Target) -> Iterator[Stage]:
    """Build the output as ``stage / NEW`` and call ``publish``. The stage is always removed."""
    filesystem, stage = target.filesystem, None
    folder, name = posixpath.split(target.path)
    # What is to replace a private file must not be readable on the way.
    private = is_local(filesystem) and _is_private(target.path)
    try:
        stage = new_stage(filesystem, folder, name, private)
        yield stage
    except OSError as error:
        is_ours = error.filename is None or ".daskprep-" in str(error.filename)
        if error.errno is None or not is_ours:
            raise
        raise OSError(error.errno, f"Cannot write {target}: {os.strerror(error.errno)}") from error
    finally:
        # If putting the old output back has failed, the stage holds its only copy.
        if stage is not None and not filesystem.exists(stage / _OLD):
            stage.remove()


def _is_private(path: str) -> bool:
    return os.path.exists(path) and not os.stat(path).st_mode & stat.S_IROTH


def _remove_abandoned(folder: str, prefix: str) -> None:
    for name in os.listdir(folder):
        found, path = re.match(rf"{re.escape(prefix)}(\d+)-", name), os.path.join(folder, name)
        if found and not psutil.pid_exists(int(found[1])) and not os.path.exists(f"{path}/{_OLD}"):
            shutil.rmtree(path, ignore_errors=True)


def publish(stage: Stage, target: Target) -> None:
    """Put ``stage / NEW``, a file or a folder, in the target's place."""
    new, path = stage / NEW, target.path
    if not is_local(target.filesystem):
        _publish_remotely(stage, target)
        return
    exists = os.path.exists(path)
    # A rename can reach the disk before the data does, and a power cut then leaves neither
    # output. A new folder has no old one to lose, so it is spared the wait.
    if os.path.isfile(new):
        _flush_file(new)
    elif exists:
        with ThreadPoolExecutor(_FLUSH_THREADS) as pool:
            list(pool.map(_flush_file, [entry.path for entry in os.scandir(new)]))
        _flush_folder(new)
    if exists and os.path.isdir(path) == os.path.isdir(new):
        shutil.copymode(path, new)
    if not exists or (os.path.isfile(path) and os.path.isfile(new)):
        os.replace(new, path)
    elif not _exchange(new, path):
        try:
            os.rename(path, stage / _OLD)
            os.rename(new, path)
        finally:
            if os.path.exists(stage / _OLD):
                os.rename(stage / _OLD, new if os.path.exists(path) else path)
    if exists:
        _flush_folder(os.path.dirname(path))  # before the old output is deleted with the stage


def _flush_file(path: str) -> None:
    with open(path, "rb+") as file:
        os.fsync(file.fileno())


def _flush_folder(path: str) -> None:
    # Windows and some network file systems cannot flush a folder.
    with suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _exchange(first: str, second: str) -> bool:
    """Swap two paths in one step, where the system can. Python has no call for it."""
    swap = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    paths = (_AT_FDCWD, os.fsencode(first), _AT_FDCWD, os.fsencode(second))
    return swap is not None and swap(*paths, _RENAME_EXCHANGE) == 0


def _publish_remotely(stage: Stage, target: Target) -> None:
    """A store moves one object at a time, so ``read`` is told to refuse the folder meanwhile."""
    filesystem, path = target.filesystem, target.path
    # Workers have added objects that this process has not seen.
    filesystem.invalidate_cache()
    if filesystem.isfile(stage / NEW):
        _move_remotely(filesystem, stage / NEW, path)
        return
    marker = posixpath.join(path, INCOMPLETE)
    filesystem.makedirs(stage / _OLD, exist_ok=True)
    if filesystem.isfile(path):
        _move_remotely(filesystem, path, posixpath.join(stage / _OLD, posixpath.basename(path)))
    filesystem.makedirs(path, exist_ok=True)
    filesystem.touch(marker)
    for source, destination in ((path, stage / _OLD), (stage / NEW, path)):
        for file in set(filesystem.find(source)) - {marker}:
            _move_remotely(filesystem, file, posixpath.join(destination, posixpath.basename(file)))
    filesystem.rm_file(marker)
    with suppress(FileNotFoundError):
        _remove_remotely(filesystem, stage / _OLD)


def _move_remotely(filesystem: Any, source: str, destination: str) -> None:
    """fsspec's ``mv`` takes ``out[12]`` for a pattern, and would move the files of ``out1``."""
    if glob.has_magic(source):
        # A store that cannot copy has a ``mv`` of its own, which renames.
        with suppress(NotImplementedError):
            filesystem.cp_file(source, destination)
            filesystem.rm_file(source)
            return
    filesystem.mv(source, destination)


def _remove_remotely(filesystem: Any, folder: str) -> None:
    """fsspec's ``rm`` is quicker, but takes a pattern too."""
    if not glob.has_magic(folder):
        filesystem.rm(folder, recursive=True)
        return
    for file in filesystem.find(folder):
        filesystem.rm_file(file)
    for emptied in sorted(filesystem.find(folder, withdirs=True), reverse=True):
        filesystem.rmdir(emptied)


def write_bytes(
    path: Path, content: bytes, overwrite: bool, storage_options: StorageOptions = None
) -> None:
    """Write one file, creating the folders above it."""
    target = Target.at(path, overwrite, storage_options)
    target.check_file()
    with staged(target) as stage:
        with stage.create(NEW) as file:
            file.write(content)
        target.check_file()
        publish(stage, target)
