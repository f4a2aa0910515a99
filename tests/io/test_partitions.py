"""How Parquet files are cut into partitions, and what a part promises."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import daskprep as dp
from daskprep.engine.sources.dask_source import plain_reads
from daskprep.io.parquet import pages, parts
from tests.io.test_read import files, mixed, rows


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def reader_and_parts(frame):
    tasks = plain_reads(frame)
    return tasks[0].func, [task.args[0] for task in tasks]


@pytest.fixture
def small_partitions(monkeypatch):
    monkeypatch.setattr(parts, "PARTITION_BYTES", 2**20)
    monkeypatch.setattr(parts, "LARGEST_GROUP_BYTES", 2**20)


LONG = [f"{n:1000}" for n in range(20)]


@pytest.mark.usefixtures("small_partitions")
@pytest.mark.parametrize("group_rows", [500, 8000])
@pytest.mark.parametrize(
    "cells",
    [LONG, [*[LONG[0]] * 900, *map(str, range(100))], [[x] for x in LONG], [[0] * 125]],
    ids=["repeated", "one long and common", "lists of text", "lists of numbers"],
)
def test_partitions_are_sized_as_decoded(cells, group_rows):
    table = pa.table({"t": cells * (8000 // len(cells))})
    frame = dp.read(files(table, row_group_size=group_rows))
    sizes = [part.compute().t.nbytes for part in frame.partitions]
    assert max(sizes) < 1.2 * 2**20
    assert len(sizes) <= 16
    assert frame.t.compute().tolist() == table["t"].to_pylist()


@given(
    st.integers(1, 400),
    st.integers(20, 300),
    st.sampled_from(["1.0", "2.0"]),
    st.sampled_from([1, 200, 2**20]),
    st.sampled_from([None, "text"]),
)
def test_the_parts_of_a_split_hold_the_same_rows(most, group_rows, version, dictionary, index):
    table = mixed(300).assign(words=[f"w{n // 3}" * (n % 400) for n in range(300)])
    table = table.assign(tags=[[n] * (n % 3) for n in range(300)], pair=[{"a": 1, "b": "c"}] * 300)
    options = {"data_page_version": version, "dictionary_pagesize_limit": dictionary}
    table = table.set_index(index) if index else table
    files(table, row_group_size=group_rows, data_page_size=1, write_batch_size=17, **options)
    frame = dp.read("data")
    reader, (part,) = reader_and_parts(frame)
    shorter = [x for half in reader.split(part, 150) for x in reader.split(half, max(most, 25))]
    frames = [reader(x, list(frame.columns)) for x in shorter]
    assert max(map(len, frames)) <= max(most, 25)
    assert_frame_equal(pd.concat(frames), frame.compute())


@pytest.mark.usefixtures("small_partitions")
def test_a_large_row_group_is_cut_and_each_page_is_decoded_about_once(monkeypatch, client):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=600_000), "g": rng.choice([*"abc"], 600_000)})
    frame = dp.read(files(table, data_page_size=2**14, use_dictionary=["g"]))
    assert frame.npartitions >= 9
    result = dp.DummyVars().fit_transform(frame).compute()
    assert_frame_equal(result, dp.DummyVars().fit_transform(table))

    shown, cut = [], pages._Pages.cut
    monkeypatch.setattr(pages._Pages, "cut", lambda *x: shown.append(cut(*x)) or shown[-1])
    assert_frame_equal(frame.compute(scheduler="sync"), table)
    assert sum(len(content) for content, _ in shown) < 1.1 * os.path.getsize("data/p0.parquet")


@pytest.mark.usefixtures("small_partitions")
@pytest.mark.parametrize("place", [4, 900_000])
def test_damage_in_a_row_group_that_is_cut_is_refused(place):
    files({"x": np.arange(300_000.0)}, write_page_checksum=True, use_dictionary=False)
    with open("data/p0.parquet", "r+b") as file:
        file.seek(place)
        file.write(b"\xff" * 64)
    with pytest.raises(ValueError, match="it is damaged"):
        rows(dp.read("data"))


def versions(path, **options):
    reader, its_parts = reader_and_parts(dp.read(path, **options))
    return list(map(reader.version, its_parts))


def test_a_version_names_a_parts_values_and_nothing_else():
    files(mixed(), mixed())
    first, second = versions("data")
    assert first != second
    assert versions("data/p1.parquet") == [second]
    assert versions("data", dtype={"int": "float64"})[0] != first
    reader, (part, _) = reader_and_parts(dp.read("data"))
    assert len({first, *map(reader.version, reader.split(part, 6))}) == 3

    code = "from tests.io.test_partitions import versions; print(*versions('data'))"
    root = os.path.dirname(os.path.dirname(dp.__file__))
    other = subprocess.check_output(
        [sys.executable, "-c", code], env=os.environ | {"PYTHONPATH": root}
    )
    assert other.decode().split() == [first, second]

    pq.write_table(pa.Table.from_pandas(mixed()[::-1].reset_index(drop=True)), "data/p0.parquet")
    assert versions("data")[0] != first
    assert versions("data")[1] == second
