"""Ways to lay a table out, and to watch it being read."""

import json
import tempfile
import time
import uuid
from collections import Counter
from functools import cache
from itertools import pairwise
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest


def cut(frame, edges):
    """A Dask frame split at these rows, with its dtypes as they are."""
    parts = [frame.iloc[a:b] for a, b in pairwise([0, *edges, len(frame)])]
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed([dask.delayed(part) for part in parts], meta=frame.iloc[:0])


def uneven(frame):
    """Partitions of one row, no rows, a third and the rest."""
    return cut(frame, [1, 1, max(1, len(frame) // 3)])


def shuffled_cuts(frame, seed):
    rng = np.random.default_rng(seed)
    return cut(frame, np.sort(rng.integers(0, len(frame) + 1, rng.integers(0, 12))))


LAYOUTS = {"pandas": lambda frame: frame, "single": lambda frame: cut(frame, []), "uneven": uneven}


def collect(result):
    return result.compute() if dask.is_dask_collection(result) else result


@cache
def _logs():
    """Kept until exit, since a frame may outlive its ``Watched``."""
    return tempfile.TemporaryDirectory()


class Watched:
    """A Dask frame that logs each read of a partition to a file, from any process."""

    def __init__(self, frame, n_partitions=4):
        self._log = log = Path(_logs().name, uuid.uuid4().hex)
        log.touch()
        self.n_partitions = n_partitions
        edges = np.linspace(0, len(frame), n_partitions + 1).astype(int)

        def read(number, columns=None):
            part = frame.iloc[edges[number] : edges[number + 1]]
            part = part if columns is None else part[columns]
            with log.open("a") as file:
                file.write(json.dumps([number, part.columns.tolist()]) + "\n")
            return part

        self.frame = dd.from_map(read, range(n_partitions), meta=frame.iloc[:0])

    def _reads(self):
        return map(json.loads, self._log.read_text().splitlines())

    @property
    def scans(self):
        """How many times the most-read partition has been read."""
        return max(Counter(number for number, _ in self._reads()).values(), default=0)

    @property
    def columns_read(self):
        """Each selection of columns that a read asked for."""
        return {tuple(columns) for _, columns in self._reads()}


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)


def assert_close(actual, expected, tolerance=1e-9):
    """The same labels and dtypes, and numbers that agree to the tolerance."""
    is_frame = isinstance(expected, pd.DataFrame)
    check = pd.testing.assert_frame_equal if is_frame else pd.testing.assert_series_equal
    check(collect(actual), expected, check_exact=False, rtol=tolerance, atol=tolerance)


def assert_same_bits(actual, expected):
    pd.testing.assert_frame_equal(collect(actual), collect(expected), check_exact=True)


every_layout = pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
