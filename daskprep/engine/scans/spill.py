"""A file of pieces, any one of which can be read alone: the pickles, then where each starts."""

from __future__ import annotations

import os
import pickle
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np


def write_pieces(path: Path, pieces: Iterable[Any]) -> None:
    with path.open("wb") as file:
        edges = [0]
        for piece in pieces:
            pickle.dump(piece, file, protocol=5)
            edges.append(file.tell())
        # Backwards, so that an entry can be found from the end without knowing their number.
        file.write(np.array(edges[::-1], dtype=np.int64).tobytes())


def read_bucket(paths: Iterable[Path], bucket: int) -> list[bytes]:
    contents = []
    for path in paths:
        with path.open("rb") as file:
            file.seek(-8 * (bucket + 2), os.SEEK_END)
            stop, start = np.frombuffer(file.read(16), dtype=np.int64).tolist()
            file.seek(start)
            contents.append(file.read(stop - start))
    return contents


def load_pieces(contents: Iterable[bytes]) -> Iterator[Any]:
    return map(pickle.loads, contents)
