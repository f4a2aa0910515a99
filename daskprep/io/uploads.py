"""A Parquet folder on a store, written in place. ``outputs`` says why no half of it is read."""

from __future__ import annotations

import posixpath
import uuid
from collections.abc import Iterator, Set
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from daskprep.io.outputs import outputs_in, part_name
from daskprep.io.staging import Target, local_scratch, unseen
from daskprep.io.stores import children, put, remove


@dataclass(frozen=True)
class Upload:
    target: Target
    n_parts: int
    old: Set[str]
    """The files that were there at the start, which go once the new ones are whole."""
    write: str = field(default_factory=lambda: uuid.uuid4().hex[:12])

    @property
    def filesystem(self) -> Any:
        return self.target.filesystem

    def part(self, number: int, total: int) -> str:
        return part_name(number, total, self.write)

    def __truediv__(self, name: str) -> str:
        return posixpath.join(self.target.path, name)

    @contextmanager
    def pending(self, name: str) -> Iterator[str]:
        """A local path, whose file is sent when done. Other files beside it are scratch."""
        with local_scratch() as folder:
            yield (path := posixpath.join(folder, "pending"))
            put(self.filesystem, path, self / name)

    def own(self) -> set[str]:
        return {self / self.part(number, self.n_parts) for number in range(self.n_parts)}

    def found(self) -> set[str]:
        return set(children(self.filesystem, self.target.path))

    def check(self) -> None:
        """Refuse unless every part has arrived, and no other output has."""
        found = self.found()
        if not self.own() <= found:
            raise unseen(self.target.path)
        # Of two writes that end together, at least one sees the other, and gives way.
        if set().union(*outputs_in(found)[0]) - self.own() - self.old:
            raise FileExistsError(
                f"Another output has been put at {self.target} during this write."
            )


@contextmanager
def uploading(target: Target, n_parts: int, old: Set[str]) -> Iterator[Upload]:
    """Send the parts and call ``check``. The old files then go or, after an error, the new."""
    upload = Upload(target, n_parts, old)
    try:
        yield upload
    except BaseException:
        with suppress(OSError):
            remove(target.filesystem, upload.found() & upload.own())
        raise
    remove(target.filesystem, old)
    # s3fs says nothing of the objects that a bulk delete fails to delete.
    if old and old & upload.found():
        raise PermissionError(
            f"The new output is at {target}, but the old files could not be deleted. "
            "Get the right to delete there, and write again."
        )
