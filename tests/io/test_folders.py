"""Which files a path means, and that they are whole and unchanged."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal

import daskprep as dp

LOGS = {
    "Delta": "_delta_log/00000000000000000000.json",
    "Iceberg": "metadata/00001-abc.metadata.json",
    "Hudi": ".hoodie/hoodie.properties",
}


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def put(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, bytes):
        Path(path).write_bytes(content)
    else:
        pq.write_table(pa.table({"x": content}), path)
    return path


def values(path):
    return dp.read(path).x.compute().tolist()


def lake(kind):
    put(f"lake/t/{LOGS[kind]}", b"{}")
    return [put(f"lake/t/data/year={n // 2}/part-{n}.parquet", [n]) for n in range(4)]


@pytest.mark.parametrize("kind", LOGS)
@pytest.mark.parametrize(
    "path",
    ["lake/t", "lake", "lake/t/data/year=1", "lake/*", "lake/**/*.parquet", "l*/t/*/*/*", "link"],
)
def test_a_table_with_a_log_is_refused_however_it_is_reached(kind, path):
    lake(kind)
    os.symlink("lake/t/data", "link")
    with pytest.raises(ValueError, match=f"the {kind} table .*lake/t include.*list of the live"):
        dp.read(path)


@pytest.mark.parametrize("live", [[1], [2, 3], [3, 0]])
def test_a_list_of_live_files_is_read_with_the_columns_of_its_folders(live):
    paths = lake("Delta")
    expected = pd.DataFrame({"x": live, "year": [n // 2 for n in live]})
    assert_frame_equal(dp.read([paths[n] for n in live]).compute(), expected)


def test_a_folder_of_such_a_table_is_never_replaced():
    lake("Delta")
    with pytest.raises(ValueError, match="is part of the Delta table"):
        dp.write(pd.DataFrame({"x": [1]}), "lake/t/data/year=0", overwrite=True)


def test_the_folders_of_a_list_are_columns_only_where_they_tell_files_apart():
    assert list(dp.read(lake("Iceberg")).columns) == ["x"]
    paths = [put(f"seed={n // 2}/{n}.parquet", [n]) for n in range(3)]
    assert list(dp.read(paths[:2]).columns) == ["x"]
    assert dp.read(paths).seed.compute().tolist() == [0, 0, 1]


@pytest.mark.parametrize("name", ["b", "b.snappy", "b.parquet.gzip", "c/000000_0", "b.2024.01"])
def test_a_parquet_file_is_read_whatever_it_is_called(name):
    put("data/a.parquet", [1]), put(f"data/{name}", [2])
    assert values("data") == [1, 2]


@pytest.mark.parametrize("name", ["b", "b.txt", "b.dat"])
def test_rows_of_text_are_read_beside_csv_and_refused_beside_parquet(name):
    put("data/a.csv", b"x,y\n1,1\n"), put(f"data/{name}", b"x,y\n2,2\n")
    assert values("data") == [1, 2]
    os.remove("data/a.csv"), put("data/a.parquet", [1])
    with pytest.raises(ValueError, match=f"is Parquet but .*{name} is CSV"):
        dp.read("data")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("b.xlsx", b"PK\3\4"),
        ("b.json", b'{"x": 1}\n{"x": 2}\n'),
        ("b.orc", b"ORC"),
        ("b.bin", b"\0\1"),
        ("a.parquet.bak", [1]),
    ],
)
def test_other_data_in_a_folder_is_refused_by_name(name, content):
    put("data/a.parquet", [1]), put(f"data/{name}", content)
    with pytest.raises(ValueError, match=f"{name} .*glob"):
        dp.read("data")
    assert values("data/*.parquet") == [1]


@pytest.mark.filterwarnings("error")
def test_notes_are_passed_over_and_hidden_tables_are_mentioned():
    put("data/a.parquet", [1]), put("data/_temporary/0/b.parquet", [2])
    notes = {"README": b"a,b\nc,d", "about.txt": b"Sales by day.\nAsk Ann.", "done": b""}
    for name, content in (notes | {"schema.json": b'{"x": "int"}', "plot.png": b"\0"}).items():
        put(f"data/{name}", content)
    assert values("data") == [1]
    put("data/_late.parquet", [3])
    with pytest.warns(UserWarning, match="not read: _late.parquet"):
        assert values("data") == [1]


def test_a_footer_that_gives_no_rows_in_total_is_read_by_its_row_groups():
    content = Path(put("a.parquet", np.arange(37.0))).read_bytes()
    # In Thrift: the total, 37, then the list of one row group.
    total = content.index(b"\x16\x4a\x19\x1c") + 1
    put("a.parquet", content[:total] + b"\0" + content[total + 1 :])
    assert pq.read_metadata("a.parquet").num_rows == 0
    assert values("a.parquet") == list(range(37))
    assert dp.PreProcess("center").fit(dp.read("a.parquet")).mean_.tolist() == [18]


@pytest.mark.parametrize("keeps_time", [False, True])
def test_a_source_replaced_by_one_of_the_same_size_is_refused(keeps_time):
    numbers = np.random.default_rng(0).normal(size=(2, 100))
    dp.write(pd.DataFrame({"x": numbers[0]}), "data")
    dp.write(pd.DataFrame({"x": numbers[1]}), "other")
    result = dp.PreProcess().fit_transform(dp.read("data"))
    before = os.stat(path := "data/part.0.parquet")
    put(path, Path("other/part.0.parquet").read_bytes())
    if keeps_time:
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert os.stat(path).st_size == before.st_size
    with pytest.raises(ValueError, match="has changed since it was opened"):
        result.compute()


def test_a_damaged_page_of_a_written_file_is_refused():
    dp.write(pd.DataFrame({"x": np.random.default_rng(0).normal(size=100_000)}), "data")
    with open("data/part.0.parquet", "r+b") as file:
        file.seek(400_000)
        file.write(b"A" * 64)
    for use in (dp.PreProcess().fit, lambda frame: frame.compute()):
        with pytest.raises(ValueError, match=r"part.0.parquet: it is damaged.*checksum"):
            use(dp.read("data"))


@pytest.mark.parametrize("name", ["out.xlsx", "OUT.JSON", "a.feather", "a.txt", "a.gz", "a.zip"])
def test_a_name_that_promises_another_format_is_not_written(name):
    with pytest.raises(ValueError, match="not Parquet, CSV or TSV"):
        dp.write(pd.DataFrame({"x": [1]}), name)
    assert os.listdir() == []


PLAIN = pd.DataFrame({"a": [1.0, 2], "b": [3.0, 5]})
NOTED = PLAIN.copy()
NOTED.attrs = {"unit": "m"}
ARROW = ["int8", "double", "timestamp[us]", "timestamp[us, tz=UTC]", "duration[s]"]


@pytest.mark.parametrize(
    "table",
    [
        *(pd.DataFrame({"x": [1, 0, None]}, dtype=f"{kind}[pyarrow]") for kind in ARROW),
        pd.DataFrame({"x": [True, None]}, dtype="bool[pyarrow]"),
        pd.DataFrame({"x": ["a", None]}, dtype="string"),
        PLAIN.astype("float16"),
        PLAIN.assign(p=pd.period_range("2020", periods=2), i=pd.interval_range(0, 2)),
        PLAIN.rename_axis(columns="measure"),
        PLAIN.set_axis([0.5, 1.0], axis=1),
        PLAIN.set_axis(pd.to_datetime(["2020-01-01", "2021-05-05"]), axis=1),
        PLAIN.set_axis(pd.MultiIndex.from_tuples([("a", 1), ("a", 2)], names=["u", "v"]), axis=1),
        PLAIN.set_index("a", drop=False),
        NOTED,
    ],
)
def test_what_pandas_restores_from_its_own_parquet_is_restored(table):
    table.to_parquet("theirs.parquet")
    dp.write(table, "ours")
    for path in ("theirs.parquet", "ours"):
        assert_frame_equal(result := dp.read(path).compute(), table)
        assert result.attrs == table.attrs
