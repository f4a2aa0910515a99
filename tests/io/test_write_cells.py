"""Every dtype and odd cell, written whole, in partitions and in pieces."""

import datetime as dt
import weakref
from decimal import Decimal
from fractions import Fraction

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal

import daskprep as dp
from daskprep.io import writing
from tests.io.test_read import mixed


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with dask.config.set({"dataframe.convert-string": False}):
        yield


def partitioned(*frames):
    numbers = range(len(frames))
    return dd.from_map(lambda n: frames[n], numbers, meta=frames[0][:0], enforce_metadata=False)


def cells(series):
    return [None if pd.isna(cell) is True else cell for cell in series.tolist()]


def write_in_pieces(frames, columns, monkeypatch):
    monkeypatch.setattr(writing, "_each", lambda _, writer, **__: [writer(frames, 0)])
    dp.write(pd.DataFrame(columns=columns), "out")


@pytest.mark.parametrize(
    "values",
    [
        [1, 2, "a", None],
        [True, False, 2, 3],
        [1j, None, 2j, None],
        [2**70, None, -(2**70), None],
        [Fraction(1, 3), None, None, None],
        [{}, {}, None, None],
        [(1, "a"), None, (2, "b"), None],
        [Decimal("Infinity"), None, None, None],
        [b"\xff", "a", None, None],
        [pd.Timestamp("2020"), 1, None, None],
        [pd.Timestamp("2020", tz="UTC"), pd.Timestamp("2020"), None, None],
        [dt.time(1, tzinfo=dt.UTC), None, None, None],
        [pd.DateOffset(months=1), None, None, None],
    ],
    ids=str,
)
def test_cells_that_no_one_type_holds_are_written_as_their_text(values):
    table = pd.DataFrame({"x": pd.Series(values, dtype=object)})
    expected = [None if value is None else str(value) for value in values]
    for data, path in [(table, "a"), (partitioned(table[:2], table[2:]), "b"), (table, "c.csv")]:
        dp.write(data, path)
        assert cells(dp.read(path, dtype={"x": "str"}).x.compute()) == expected


@pytest.mark.parametrize(
    "column",
    [
        pd.Series([2**63 + 1, 1, None], dtype=object),
        pd.Series([pd.Period("2020"), None, None], dtype=object),
        pd.Series(np.arange(3, dtype=">i4")),
        pd.Series([[1], None, []], dtype=pd.ArrowDtype(pa.list_(pa.int64()))),
        pd.Series(pd.arrays.ArrowExtensionArray(pa.array(["a", None, "b"], pa.string_view()))),
    ],
    ids=lambda column: str(column.dtype),
)
def test_unusual_dtypes_keep_their_values_and_pandas_opens_the_files(column):
    dp.write(column.to_frame("x"), "out")
    assert cells(dp.read("out").x.compute()) == cells(column)
    assert len(pd.read_parquet("out")) == 3


def test_text_that_is_not_unicode_is_refused_by_name():
    with pytest.raises(ValueError, match=r"Cannot write column 'x'.*surrogates"):
        dp.write(pd.DataFrame({"x": ["\ud800"]}, dtype=object), "out")


@pytest.mark.parametrize("blank", [float, object, "str", "category", "M8[ns]"])
def test_a_partition_of_only_gaps_takes_the_types_of_the_others(blank):
    table = mixed(4)
    gaps = pd.DataFrame(None, range(-2, 0), table.columns).astype(blank)
    dp.write(partitioned(gaps, table), "out")
    result = dp.read("out").compute()
    for label in table:
        assert cells(result[label]) == [None, None, *cells(table[label])]
    assert len(pd.read_parquet("out")) == 6


@pytest.mark.parametrize("labels", [range(5, 17), range(24, 0, -2), [*range(6), *range(9, 15)]])
def test_a_partition_that_comes_in_pieces_is_one_file(labels, monkeypatch):
    table = mixed().set_axis(labels)
    write_in_pieces(
        [table[a:b] for a, b in [(0, 0), (0, 3), (3, 6), (6, 12)]], [*table], monkeypatch
    )
    assert pq.read_metadata("out/part.0.parquet").num_row_groups == 3
    assert_frame_equal(dp.read("out").compute(), table)
    assert_frame_equal(pd.read_parquet("out"), table)


def test_pieces_whose_types_or_categories_differ_are_widened(monkeypatch):
    pieces = [
        pd.DataFrame({"x": [1], "t": [None], "g": pd.Categorical(["a"])}),
        pd.DataFrame({"x": [0.5, 2], "t": ["a", "b"], "g": pd.Categorical(["b", "c"])}, [7, 3]),
    ]
    write_in_pieces(iter(pieces), ["x", "t", "g"], monkeypatch)
    expected = pd.DataFrame({"x": [1, 0.5, 2], "t": [None, "a", "b"], "g": [*"abc"]}, [0, 7, 3])
    assert_frame_equal(dp.read("out").compute(), expected)


def test_pieces_are_let_go_as_they_are_written(monkeypatch):
    made = []

    def pieces():
        for start in range(0, 50, 10):
            assert sum(values() is not None for values in made) <= 1
            made.append(weakref.ref(values := np.arange(start, start + 10.0)))
            yield pd.DataFrame({"x": values}, range(start, start + 10), copy=False)

    write_in_pieces(pieces(), ["x"], monkeypatch)
    assert dp.read("out").x.compute().tolist() == list(range(50))
