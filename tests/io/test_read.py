import datetime
import os
from decimal import Decimal

import dask.dataframe as dd
import fsspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import daskprep as dp
from daskprep.engine.sources.inputs import open_source
from daskprep.io.parquet import parts
from daskprep.io.parquet import reader as parquet_reader
from daskprep.table import to_frame


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def files(*tables, folder="data", **options):
    os.makedirs(folder, exist_ok=True)
    for number, table in enumerate(tables):
        table = pa.Table.from_pandas(table) if isinstance(table, pd.DataFrame) else pa.table(table)
        pq.write_table(table, f"{folder}/p{number}.parquet", **options)
    return folder


def rows(frame):
    """The computed frame, once every partition and every scanned block has matched the meta."""
    partitions = [part.compute() for part in frame.partitions]
    for part in partitions:
        assert part.dtypes.to_dict() == frame.dtypes.to_dict()
        assert part.index.names == dd.utils.make_meta(frame).index.names
    scanned = open_source(frame).partitions(set(frame.columns)).items
    for part, blocks in zip(partitions, scanned, strict=True):
        assert_frame_equal(pd.concat([to_frame(block) for block in blocks()]), part)
    return frame.compute()


def mixed(n=12):
    return pd.DataFrame(
        {
            "float": np.r_[np.nan, np.arange(n - 1.0)],
            "single": np.arange(n, dtype="float32"),
            "int": np.arange(n),
            "small": np.arange(n, dtype="uint8"),
            "masked": pd.array(np.resize([1, None], n), "Int32"),
            "flag": np.resize([True, False], n),
            "text": pd.array(np.resize(["a", None, "é"], n), "str"),
            "size": pd.Categorical(np.resize(["S", "L", None], n), ["S", "M", "L"], ordered=True),
            "day": pd.date_range("2020-01-01", periods=n),
            "zoned": pd.date_range("2020-01-01", periods=n, tz="Europe/Paris"),
            "wait": pd.to_timedelta(np.arange(n), "s"),
            "a.b": 1.0,
        }
    )


def test_every_common_dtype_comes_back_as_pandas_wrote_it():
    table = mixed()
    assert_frame_equal(rows(dp.read(files(table[:5], table[5:5], table[5:]))), table)


def test_files_come_in_natural_order_with_rows_numbered_throughout():
    frame = dp.read(files(*({"x": [n, n]} for n in range(12))))
    assert frame.divisions == (*range(0, 24, 2), 23)
    assert frame.compute().x.tolist() == np.repeat(range(12), 2).tolist()
    assert frame.loc[21].compute().x.tolist() == [10]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("data/p1.parquet", [1]),
        ("data/p[02].parquet", [0, 2]),
        ("data/*", [0, 1, 2]),
        ("data/", [0, 1, 2]),
        ("d*", [0, 1, 2]),
        (["data/p2.parquet", "data/p0.parquet"], [2, 0]),
    ],
)
def test_a_path_may_be_a_file_a_folder_a_glob_or_a_list(path, expected):
    files({"x": [0]}, {"x": [1]}, {"x": [2]})
    files({"x": [9]}, folder="data/_temporary")
    open("data/_SUCCESS", "w").close()
    assert dp.read(path).compute().x.tolist() == expected


def test_brackets_in_a_name_are_not_a_pattern():
    assert len(dp.read(files({"x": [1]}, folder="sales [2024]"))) == 1


def test_linked_files_and_folders_are_read_and_a_loop_is_refused():
    files({"x": [0]})
    files({"x": [1]}, folder="other")
    os.symlink("../other", "data/q")
    os.symlink("../other/p0.parquet", "data/r.parquet")
    assert dp.read("data").compute().x.tolist() == [0, 1, 1]
    os.symlink("../data", "other/back")
    with pytest.raises(ValueError, match="link to a folder above it"):
        dp.read("data")


def test_categories_that_grow_within_a_row_group_are_all_found():
    chunks = [pa.array(values).dictionary_encode() for values in (["b", "a"], ["c", "a"])]
    assert rows(dp.read(files({"g": pa.chunked_array(chunks)}))).g.tolist() == list("baca")


def test_a_url_is_read_through_fsspec(tmp_path):
    fsspec.filesystem("memory").put(files(mixed()), f"/{tmp_path.name}", recursive=True)
    assert_frame_equal(rows(dp.read(f"memory://{tmp_path.name}")), mixed())


def test_hive_folders_become_columns():
    for folder in (
        "year=9/shop=007",
        "year=10/shop=a%2Fb",
        "year=__HIVE_DEFAULT_PARTITION__/shop=1",
    ):
        files({"x": [1.0]}, folder=f"data/{folder}")
    frame = dp.read("data")
    expected = {"x": 1.0, "year": pd.array([9, 10, None]), "shop": ["007", "a/b", "1"]}
    assert_frame_equal(rows(frame), pd.DataFrame(expected))
    assert frame.shop.compute().tolist() == expected["shop"]


def test_gaps_in_any_file_make_integers_and_booleans_nullable_in_all():
    first = {"n": [2**53 + 1], "b": [True], "whole": [1]}
    second = {"n": [None, 2], "b": [None, False], "whole": [2, 3]}
    table = rows(dp.read(files(first, second)))
    assert table.dtypes.astype(str).tolist() == ["Int64", "boolean", "int64"]
    assert table.n[0] == 2**53 + 1


def test_integers_without_statistics_may_have_gaps():
    assert rows(dp.read(files({"n": [1, None]}, write_statistics=False))).n.dtype == "Int64"


def test_types_that_differ_between_files_are_widened():
    first = {"x": pa.array([2**24 + 1], pa.int32()), "t": [None], "n": pa.array([1], pa.int8())}
    second = {"n": [300], "t": ["a"], "x": pa.array([0.5], pa.float32())}
    expected = pd.DataFrame({"x": [2**24 + 1, 0.5], "t": [None, "a"], "n": [1, 300]})
    assert_frame_equal(rows(dp.read(files(first, second))), expected.astype({"t": "str"}))


def test_types_that_conflict_are_refused_by_file_and_column():
    files({"id": [1]}, {"id": ["a"]})
    with pytest.raises(ValueError, match=r"'id' is int64 in .*p0.parquet, but string in .*p1"):
        dp.read("data")
    assert rows(dp.read("data", dtype={"id": "str"})).id.tolist() == ["1", "a"]


def test_a_missing_column_is_refused_by_file_and_column():
    files({"x": [1], "y": [2]}, {"x": [3]})
    with pytest.raises(ValueError, match=r"p1.parquet has no column 'y'"):
        dp.read("data")
    assert rows(dp.read("data", columns=["x"])).x.tolist() == [1, 3]
    with pytest.raises(ValueError, match=r"no column 'X'. Did you mean 'x'"):
        dp.read("data", columns=["X"])


def test_decimals_and_dates_become_types_that_steps_take():
    table = {
        "price": [Decimal("0.30"), Decimal("1234567.89"), None],
        "key": [Decimal(2**53 + 1), None, Decimal(1)],
        "day": [datetime.date(9999, 12, 31), None, datetime.date(2020, 1, 1)],
        "tags": [["a"], [], None],
    }
    result = rows(dp.read(files(table)))
    assert result.price[:2].tolist() == [0.3, 1234567.89]
    assert result.key[0] == 2**53 + 1
    assert result.day[0] == pd.Timestamp("9999-12-31")
    assert result.tags[0] == ["a"]


def test_categories_of_numbers_stay_categories():
    table = pd.DataFrame({"gear": pd.Categorical([10, 4, 3, 4])})
    assert_frame_equal(rows(dp.read(files(table[:1], table[1:]))), table)


def test_files_that_disagree_on_categories_give_text_unless_the_order_matters():
    def tables(ordered):
        return [
            pd.DataFrame({"g": pd.Categorical(x, x, ordered)}) for x in (["a", "b"], ["c", "a"])
        ]

    assert rows(dp.read(files(*tables(False)))).g.tolist() == ["a", "b", "c", "a"]
    with pytest.raises(ValueError, match="'g' has the ordered categories"):
        dp.read(files(*tables(True)))


def test_a_value_outside_the_categories_is_an_error_and_not_a_gap():
    frame = dp.read(files({"g": ["a", "b"]}), dtype={"g": pd.CategoricalDtype(["a"])})
    with pytest.raises(ValueError, match="'b' is not among its categories"):
        frame.compute()


@pytest.mark.parametrize("index", ["day", "text", ["int", "size"]])
def test_a_stored_index_is_restored(index):
    table = mixed().set_index(index)
    assert_frame_equal(rows(dp.read(files(table[:5], table[5:]))), table)


def test_the_labels_of_filtered_rows_are_restored():
    table = pd.DataFrame({"x": 1.0}, range(10, 20))
    pieces = table[:3], table.iloc[[3, 4, 8]]
    assert_frame_equal(rows(dp.read(files(*pieces))), pd.concat(pieces))


def test_a_folder_written_by_dask_has_no_extra_column():
    dd.from_pandas(mixed(), 3).to_parquet("data")
    assert_frame_equal(rows(dp.read("data")), mixed())


def test_many_tiny_files_share_partitions():
    frame = dp.read(files(*({"x": [n], "t": [str(n)]} for n in range(200))))
    assert frame.npartitions == 50
    assert_frame_equal(frame.compute(), pd.DataFrame({"x": range(200), "t": map(str, range(200))}))


@given(st.integers(1, 40), st.integers(200, 4000), st.integers(0, 30))
def test_rows_do_not_depend_on_row_groups_or_the_partition_size(group_rows, limit, split):
    table = mixed(30)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parts, "PARTITION_BYTES", limit * 2)
        frame = dp.read(files(table[:split], table[split:], row_group_size=group_rows))
    assert_frame_equal(frame.compute(), table)


def test_a_large_file_is_read_by_row_groups_and_a_large_group_in_batches(monkeypatch):
    monkeypatch.setattr(parts, "PARTITION_BYTES", 2000)
    monkeypatch.setattr(parquet_reader, "PARTITION_BYTES", 2000)
    monkeypatch.setattr(parquet_reader, "SCANNED_BYTES", 1000)
    monkeypatch.setattr(parquet_reader, "DECODED_BYTES", 100)
    frame = dp.read(files(mixed(90), row_group_size=30))
    blocks = list(open_source(frame).partitions(set(frame.columns)).items[0]())
    assert frame.npartitions == 3
    assert max(block.n_rows for block in blocks) <= 10
    assert_frame_equal(rows(frame), mixed(90))


def test_a_table_with_no_rows_keeps_its_columns():
    table = mixed().drop(columns="size")[:0]
    assert_frame_equal(rows(dp.read(files(table))), table)


def test_the_computed_frame_can_be_changed():
    table = dp.read(files(mixed())).compute()
    table.iloc[0] = table.iloc[1]
    assert table["float"][0] == 0


def test_changed_files_give_a_new_frame_and_spoil_the_old():
    before = dp.read(files({"x": [1]}))
    assert dp.read("data").__dask_keys__() == before.__dask_keys__()
    assert dp.read(files({"x": [2]})).__dask_keys__() != before.__dask_keys__()
    files({"x": [1, 2]})
    with pytest.raises(ValueError, match="has changed since it was opened"):
        before.compute()


def test_a_damaged_or_absent_file_is_named():
    files({"x": [1]}, {"x": [2]})
    os.truncate("data/p1.parquet", 100)
    with pytest.raises(ValueError, match=r"p1.parquet: it is damaged"):
        dp.read("data")
    for path in ("nowhere", "data/*.pq"):
        with pytest.raises(FileNotFoundError, match=path[:4]):
            dp.read(path)


def test_a_fit_from_files_on_a_cluster_equals_one_from_pandas(client):
    table = mixed(60)
    frame = dp.read(files(table[:25], table[25:]))
    results = [dp.PreProcess(["zv", "center", "scale"]).fit_transform(x) for x in (frame, table)]
    assert_frame_equal(results[0].compute(), results[1])


@pytest.mark.parametrize("n_files", [2, 70])
def test_text_handed_over_as_codes_has_the_same_values(n_files):
    def table(number):
        few = np.resize([f"a{number}", None, "b"], 600)
        return {
            "few": np.where(np.arange(600) < 400, few, "late"),
            "many": list(map(str, range(600))),
        }

    frame = dp.read(files(*map(table, range(n_files)), row_group_size=400))
    task = frame.__dask_graph__()[frame.__dask_keys__()[0]]
    plain, coded = (
        f(*task.args, **task.kwargs) for f in (task.func, task.func.coded(frame.columns))
    )
    assert coded.dtypes.astype(str).tolist() == ["category", "str"]
    assert_frame_equal(coded.astype("str"), plain)


def test_a_level_that_is_listed_but_never_used_gets_no_dummy_when_read_as_text():
    tables = [
        pd.DataFrame({"g": pd.Categorical(np.resize(levels[:2], 600), levels)})
        for levels in (["b", "a", "unused"], ["c", "a"])
    ]
    frame = dp.read(files(*tables))
    expected = dp.DummyVars("~ g").fit_transform(frame.compute())
    assert_frame_equal(dp.DummyVars("~ g").fit_transform(frame).compute(), expected)


def test_columns_read_one_at_a_time_give_the_answers_of_the_whole(tmp_path):
    rng, n = np.random.default_rng(0), 70_000
    parts = {
        key: pd.DataFrame(
            {
                "x": np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n)),
                "count": pd.Series(rng.poisson(3, n), dtype="Int64").mask(rng.random(n) < 0.1),
                "town": rng.choice(["Bath", "Ely"], n, p=[0.99, 0.01]),
            }
        )
        for key in (1, 2)
    }
    for key, part in parts.items():
        (tmp_path / f"year={key}").mkdir()
        part.to_parquet(tmp_path / f"year={key}" / "0.parquet", row_group_size=30_000)
    whole = pd.concat([part.assign(year=key) for key, part in parts.items()], ignore_index=True)
    read = dp.read(tmp_path)
    pd.testing.assert_frame_equal(dp.quantiles(read, [0.5]), dp.quantiles(whole, [0.5]))
    metrics = [dp.near_zero_var(data, save_metrics=True) for data in (read, whole)]
    pd.testing.assert_frame_equal(*metrics)
    np.testing.assert_allclose(dp.PreProcess().fit(read).std_, whole.std(numeric_only=True))


def test_durations_in_different_units_are_read_as_one_column():
    folder = files(*({"wait": pa.array([2], pa.duration(unit))} for unit in ("s", "ms")))
    assert dp.read(folder).wait.compute().dt.total_seconds().tolist() == [2, 0.002]


@pytest.mark.parametrize("path", ["links", "links/*.csv"])
def test_a_change_to_a_linked_file_is_seen_even_at_the_same_size(path, tmp_path):
    os.mkdir("links")
    os.symlink(tmp_path / "real.csv", "links/cars.csv")
    for age in (1, 2):
        (tmp_path / "real.csv").write_text(f"age\n{age}\n")
        os.utime("real.csv", (age, age))
        assert dp.read(path).age.compute().tolist() == [age]


@pytest.mark.parametrize("use_dictionary", [True, False])
def test_pandas_categories_that_the_file_spells_out_are_all_found(use_dictionary):
    pieces = [pd.DataFrame({"c": pd.Categorical(list(levels) * 500)}) for levels in ("ab", "cd")]
    table = pa.concat_tables(map(pa.Table.from_pandas, pieces))
    pq.write_table(table, "joined.parquet", use_dictionary=use_dictionary)
    assert dp.read("joined.parquet").c.compute().tolist() == table["c"].to_pylist()


@pytest.mark.parametrize("columns", [["b", "a"], ["c", "b", "a"]])
def test_columns_selected_in_another_order_are_transformed_in_it(columns):
    table = pd.DataFrame({"a": [1.0, 2], "b": [3.0, 5], "c": [1.0, 7]})
    result = dp.PreProcess("center").fit_transform(dp.read(files(table))[columns])
    assert_frame_equal(result.compute(), (table - table.mean())[columns])


@pytest.mark.parametrize("alike", [True, False], ids=["alike", "in other orders and widths"])
def test_small_files_that_share_a_partition_keep_their_values_and_gaps(alike):
    rng, n_rows = np.random.default_rng(0), 70 * 11
    table = pd.DataFrame(
        {
            "gaps": np.where(rng.random(n_rows) < 0.1, np.nan, rng.integers(9, size=n_rows)),
            "single": np.where(rng.random(n_rows) < 0.1, np.nan, 0.5).astype("f4"),
            "whole": rng.integers(99, size=n_rows),
            "text": rng.choice(["a", "b"], n_rows),
        },
        pd.Index(rng.random(n_rows), name="key"),
    )
    tables = [table.iloc[start : start + 11] for start in range(0, n_rows, 11)]
    if not alike:
        tables[1::3] = [x.iloc[:, ::-1].astype({"gaps": "f4", "whole": "i4"}) for x in tables[1::3]]
    frame = dp.read(files(*tables, row_group_size=7))
    assert frame.npartitions < len(tables)
    assert_frame_equal(rows(frame), table)
