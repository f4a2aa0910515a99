"""``remember`` on frames that come from joins and from a user's functions."""

from collections import Counter
from functools import partial
from threading import Lock

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import daskprep as dp
from tests.helpers import Watched
from tests.resampling.tables import orders

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def fit(table):
    return dp.PreProcess().fit(table)


def test_a_grid_over_the_folds_of_a_users_own_frame_reads_it_once(tmp_path):
    watched = Watched(orders())
    folds, before = dp.create_folds(watched.frame, "sold", k=3), watched.scans
    for blocks, folder in enumerate([None, tmp_path, tmp_path], 1):
        with dp.remember(folder):
            for cutoff in (0.5, 0.9):
                dp.PreProcess("corr", cutoff=cutoff).fit_folds(folds, "sold")
        assert watched.scans == before + blocks


class Parts:
    lock = Lock()

    def __init__(self, rows):
        self.rows, self.factor, self.calls = rows, 1, Counter()

    def __call__(self, number):
        with self.lock:
            self.calls[number] += 1
        return self.rows[number::2] * self.factor


MAKERS = {
    "from_map": lambda parts, meta: dd.from_map(parts, [0, 1], meta=meta),
    "delayed": lambda parts, meta: dd.from_delayed(
        [dask.delayed(lambda i: parts(i))(i) for i in (0, 1)], meta
    ),
    "map_partitions": lambda parts, meta: dd.from_pandas(meta.reindex([0, 1]), 2).map_partitions(
        lambda part: parts(part.index[0]), meta=meta
    ),
}


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_what_a_function_holds_may_change_but_a_count_of_its_calls_is_no_change(make):
    parts = Parts(pd.DataFrame({"x": [1.0, 2, 3, 6]}))
    table = make(parts, parts.rows[:0])
    with dp.remember():
        fit(table)
        parts.calls.clear()
        assert (fit(table).mean_["x"], parts.calls) == (3, {})
        parts.rows.loc[0, "x"] = 5
        assert fit(table).mean_["x"] == 4
        parts.factor = 2
        assert fit(table).mean_["x"] == 8


@pytest.mark.parametrize("read", [dp.read, dd.read_parquet])
def test_a_join_of_files_is_read_again_only_once_they_change(read, tmp_path):
    shops = pd.DataFrame({"shop": range(12), "floor": range(12)})

    def joined():
        return (
            read(tmp_path)
            .merge(shops)
            .map_partitions(pd.DataFrame.dropna)
            .repartition(npartitions=2)
        )

    orders().to_parquet(tmp_path / "1.parquet")
    with dp.remember():
        assert [fit(joined()).n_scans_ for _ in range(2)] == [1, 0]
        orders(offset=50).to_parquet(tmp_path / "1.parquet")
        assert fit(joined()).mean_["far"] > 49


def test_a_side_and_a_transform_of_such_a_frame_are_remembered_too():
    table = Watched(orders()).frame
    with dp.remember():
        for made in (dp.create_folds(table)[0][0], fit(table).transform(table)):
            assert [fit(made).n_scans_ for _ in range(2)] == [1, 0]


def by_lines(path):
    with open(f"{path}.csv") as lines:
        column = pd.Series([float(line) for line in list(lines)[1:]], name="a")
    return column.to_frame("x")


def by_a_late_import(path):
    from pandas import read_parquet

    return read_parquet(path)


@pytest.mark.parametrize(
    "read",
    [
        pd.read_parquet,
        partial(pd.read_parquet, columns=["x"]),
        lambda path: pd.read_csv(f"{path}.csv"),
        lambda path: pq.read_table(path).to_pandas(),
        lambda path: pd.DataFrame({"x": np.loadtxt(f"{path}.csv", skiprows=1)}),
        lambda path: by_lines(path),
        by_a_late_import,
    ],
)
def test_a_function_that_may_read_a_file_is_never_trusted(read, tmp_path):
    path, meta = str(tmp_path / "x"), pd.DataFrame({"x": [0.0]})[:0]
    mapped = dd.from_map(lambda path: read(path), [path], meta=meta)
    with dp.remember():
        for table in (mapped, dd.from_delayed([dask.delayed(read)(path)], meta)):
            for value in (1.0, 2.0):
                (rows := pd.DataFrame({"x": [value, 3 * value]})).to_parquet(path)
                rows.to_csv(f"{path}.csv", index=False)
                with pytest.warns(UserWarning, match="could not tell if this table changed"):
                    assert fit(table).mean_["x"] == 2 * value
