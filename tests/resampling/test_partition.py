import itertools
import math
import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

import daskprep as dp
from daskprep.engine.sources.inputs import open_source
from daskprep.table import BlockReader, from_frame
from tests.helpers import LAYOUTS, Watched, collect, shuffled_cuts
from tests.resampling.tables import rows, table

pytestmark = pytest.mark.filterwarnings("ignore:create_data_partition")


def split_rows(data, y, **options):
    return [rows(side) for side in dp.create_data_partition(data, y, **options)]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("table")
    dd.from_pandas(table(), npartitions=8).to_parquet(folder, write_index=False)
    return folder


OUTCOMES = {
    "str": ["a", "b", "c", None],
    "object": [True, False, None],
    "category": ["a", "b", None],
    "boolean": [True, False, None],
    pd.ArrowDtype(pa.string()): ["a", "", None],
    "datetime64[us]": ["2020-01-01", "2021-01-01", None],
}


@given(st.sampled_from(list(OUTCOMES)), st.integers(1, 300), st.floats(0, 1), st.integers(0, 99))
def test_each_class_gives_its_share_rounded_up_however_partitioned(dtype, n, p, seed):
    values = np.random.default_rng(seed).choice(np.array(OUTCOMES[dtype], dtype=object), n)
    frame = pd.DataFrame({"row": range(n), "y": pd.Series(values, dtype=dtype)})
    train, test = split_rows(frame, "y", p=p, random_state=seed)
    assert sorted(train + test) == list(range(n))
    assert Counter(values[train]) == +Counter(
        {v: math.ceil(k * p) for v, k in Counter(values).items()}
    )
    assert split_rows(shuffled_cuts(frame, seed), "y", p=p, random_state=seed) == [train, test]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_numbers_fall_in_four_strata_and_gaps_in_a_fifth(layout):
    frame = pd.DataFrame({"row": range(110), "y": [*range(1, 101), *[np.nan] * 10]})
    train, _ = split_rows(LAYOUTS[layout](frame), "y", p=0.7)
    assert np.bincount(np.array(train) // 25).tolist() == [18, 18, 18, 18, 7]


def test_an_outcome_of_only_gaps_is_one_stratum():
    assert len(split_rows(table(10).assign(y=np.nan), "y", p=0.3)[0]) == 3


def test_a_table_sliced_for_threads_splits_as_its_partitions_do():
    frame = table(150_000)
    expected = split_rows(frame, "size", p=0.55)
    assert split_rows(dd.from_pandas(frame, npartitions=3), "size", p=0.55) == expected


def test_every_subset_of_a_small_class_is_equally_likely():
    frame = pd.DataFrame({"y": np.repeat(np.arange(4000), 6).astype(str)})
    train, _ = dp.create_data_partition(frame, "y")
    drawn = Counter(map(tuple, (train.index.to_numpy() % 6).reshape(-1, 3).tolist()))
    assert chisquare([drawn[s] for s in itertools.combinations(range(6), 3)]).pvalue > 0.001


def test_rows_are_drawn_independently_of_their_neighbours_and_of_other_splits():
    n = 40_000
    pairs = dp.create_data_partition(pd.DataFrame({"y": [True] * n}), "y", times=3)
    masks = np.array([np.isin(np.arange(n), train.index) for train, _ in pairs])
    shifted = [np.roll(masks[0], lag) for lag in range(1, 450)]
    correlations = np.corrcoef([*masks, *shifted, np.arange(n)])[0, 1:]
    assert np.abs(correlations).max() < 4.5 / math.sqrt(n)


def test_the_seed_decides_the_split():
    first, again, other = (split_rows(table(), "kind", random_state=s) for s in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(("y", "scans"), [("kind", 1), ("size", 2)])
def test_classes_take_one_scan_and_numbers_two_for_any_number_of_splits(y, scans):
    watched = Watched(table(200_000), 2)
    assert len(dp.create_data_partition(watched.frame, y, times=3)) == 3
    assert watched.scans == scans


@pytest.mark.parametrize("derived", [False, True])
def test_parquet_rows_stay_the_same_whatever_is_selected_afterwards(files, derived):
    frame, whole = dd.read_parquet(files), table()
    frame = frame.assign(twice=frame["size"] * 2) if derived else frame
    sides = dp.create_data_partition(frame, "size", p=0.7)
    for side, expected in zip(sides, split_rows(whole, "size", p=0.7), strict=True):
        assert rows(side) == rows(side.compute()) == rows(side[["noise", "row"]]) == expected
        assert len(side) == len(expected)
        assert rows(side.head(3)) + rows(side.tail(3)) == expected[:3] + expected[-3:]
        assert rows(side.partitions[5]) == [row for row in expected if row // 50 == 5]
        assert side["noise"].compute().tolist() == whole["noise"][expected].tolist()
        assert dp.PreProcess("center").fit(side).mean_["row"] == pytest.approx(np.mean(expected))


def test_a_column_selected_afterwards_is_all_that_parquet_reads(tmp_path):
    dd.from_pandas(table().rename_axis("id"), npartitions=2).to_parquet(tmp_path)
    train, _ = dp.create_data_partition(dd.read_parquet(tmp_path), "kind")
    expected = train["row"].compute()
    for path in tmp_path.iterdir():
        pd.read_parquet(path).drop(columns="noise").to_parquet(path)
    pd.testing.assert_series_equal(train["row"].compute(), expected)


class InBlocks(BlockReader):
    def __init__(self):
        self.asked = []

    def __call__(self, start, columns):
        self.asked.append(set(columns))
        return table().iloc[start : start + 200][columns]

    def blocks(self, start, columns):
        frame = self(start, columns)
        return (from_frame(frame.iloc[i : i + 3]) for i in range(0, 200, 3))

    def __dask_tokenize__(self):
        return id(self)


def test_partitions_that_stream_as_blocks_give_the_same_rows_and_only_needed_columns():
    reader, expected = InBlocks(), split_rows(table(), "kind")[0]
    with dask.config.set({"dataframe.convert-string": False}):
        frame = dd.from_map(reader, [0, 200], meta=table()[:0], enforce_metadata=False)
    train, _ = dp.create_data_partition(frame, "kind")
    assert rows(train) == expected
    assert dp.PreProcess({"center": "row"}).fit(train).mean_["row"] == pytest.approx(
        np.mean(expected)
    )
    assert set().union(*reader.asked) == {"kind", "row"}


def test_a_partition_of_the_split_carries_nothing_of_the_others():
    def task_bytes(n_partitions):
        frame = dd.from_map(table, [40] * n_partitions, meta=table()[:0])
        partitions = open_source(dp.create_data_partition(frame, "kind")[0]).partitions({"row"})
        assert not partitions.graph
        return len(pickle.dumps(partitions.items[0]))

    assert task_bytes(60) < 1.1 * task_bytes(2)


def test_index_divisions_and_dtypes_are_kept():
    frame = table().astype({"kind": "category", "row": "Int32"}).rename(lambda i: 3 * i)
    lazy = dd.from_pandas(frame, npartitions=3)
    train, _ = dp.create_data_partition(lazy, "kind")
    assert train.divisions == lazy.divisions
    dd.assert_eq(train, frame.iloc[rows(train)])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_outcome_given_separately_splits_the_same_and_is_not_added(layout):
    data = LAYOUTS[layout](table())
    train, _ = dp.create_data_partition(data[["row"]], data["kind"])
    pd.testing.assert_frame_equal(
        collect(train), table()[["row"]].iloc[split_rows(table(), "kind")[0]]
    )


def test_arrays_come_back_as_arrays():
    array, expected = table()[["row", "size"]].to_numpy(), split_rows(table(), "size")[1]
    for data in (array, da.from_array(array, chunks=(150, 1))):
        _, test = dp.create_data_partition(data, 1)
        assert type(test) is type(data)
        np.testing.assert_array_equal(collect(test), array[expected])


def check_split_of_a_join():
    frame = table(3000).assign(key=lambda f: f["row"] % 97)
    keys = pd.DataFrame({"key": range(97), "extra": 1})
    joined = dd.from_pandas(frame, npartitions=6).merge(
        dd.from_pandas(keys, npartitions=5), on="key"
    )
    assert len(joined.compute()) == 3000
    train, test = dp.create_data_partition(joined, "kind")
    assert sorted(rows(train) + rows(test.compute())) == list(range(3000))
    assert rows(train) == rows(train.compute())


def test_the_sides_of_a_shuffled_join_never_overlap():
    check_split_of_a_join()


def test_a_cluster_gives_the_same_rows(client, files):
    expected = split_rows(table(), "size")
    assert split_rows(dd.read_parquet(files), "size") == expected
    assert split_rows(dd.read_parquet(files).persist(), "size") == expected
    check_split_of_a_join()


@pytest.mark.parametrize("y", ["kind", "size"])
@pytest.mark.parametrize("later", [table()[:-1], table(401), table()[::-1]])
def test_data_that_changes_after_the_split_is_an_error_not_an_overlap(tmp_path, later, y):
    table().to_parquet(tmp_path / "a.parquet")
    train, _ = dp.create_data_partition(dd.read_parquet(tmp_path), y)
    later.reset_index(drop=True).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(ValueError, match="rows have changed"):
        train.compute()


def test_a_class_too_small_to_reach_test_is_named():
    with pytest.warns(UserWarning, match="every row of class 'rare' goes to train"):
        dp.create_data_partition(pd.DataFrame({"y": ["rare"] * 2 + ["common"] * 9}), "y", p=0.6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": "knd"}, "Did you mean 'kind'"),
        ({"y": None}, "needs y"),
        ({"p": 70}, "p must be"),
        ({"times": 0}, "times must be"),
        ({"groups": 2.5}, "groups must be"),
    ],
)
def test_mistakes_are_refused_before_any_scan(options, message):
    watched = Watched(table())
    with pytest.raises(ValueError, match=message):
        dp.create_data_partition(watched.frame, **{"y": "kind", **options})
    assert watched.scans == 0


def test_no_rows_and_too_many_classes_are_refused():
    with pytest.raises(ValueError, match="no rows"):
        dp.create_data_partition(table(0), "size")
    ids = dd.from_pandas(table(12_000).astype({"row": str}), npartitions=4)
    with pytest.raises(ValueError, match="'row' has more than 10,000 classes"):
        dp.create_data_partition(ids, "row")


def test_a_class_may_hold_the_undecodable_bytes_of_a_file_name():
    frame = pd.DataFrame({"folder": pd.Series(["caf\udce9", "bar"] * 10, dtype=object)})
    train, _ = dp.create_data_partition(frame, "folder")
    assert Counter(train.folder) == {"caf\udce9": 5, "bar": 5}


def test_a_filter_that_skips_whole_files_can_be_split(tmp_path):
    frame = pd.DataFrame({"id": range(90), "k": np.arange(90) % 3, "y": list("ab") * 45})
    frame.to_parquet(tmp_path, partition_cols=["k"])
    data = dd.read_parquet(tmp_path, filesystem="arrow")
    train, test = dp.create_data_partition(data[data.k == 1], "y")
    assert sorted([*train.compute().id, *test.compute().id]) == list(range(1, 90, 3))


def test_partitions_cut_by_their_size_can_be_split(tmp_path):
    frame = table(20_000).assign(**{f"pad{i}": 1.5 for i in range(8)})
    dp.write(dd.from_pandas(frame, 8), tmp_path / "data")
    resized = dp.read(tmp_path / "data").repartition(partition_size="400kB")
    assert split_rows(resized, "kind") == split_rows(frame, "kind")


@pytest.mark.parametrize(
    ("read", "sort", "y_is_apart"),
    [
        (dd.read_parquet, "set_index", False),
        (dd.read_parquet, "sort_values", True),
        (dp.read, "set_index", True),
        (dp.read, "sort_values", False),
    ],
)
def test_a_sorted_table_that_was_computed_before_can_be_split(tmp_path, read, sort, y_is_apart):
    frame = table(6000).assign(key=lambda f: (f["noise"] * 300).round())
    dd.from_pandas(frame, 4).to_parquet(tmp_path, write_index=False)
    data = getattr(read(tmp_path), sort)("key")
    data.compute()
    arguments = (data[["row", "size"]], data["kind"]) if y_is_apart else (data, "kind")
    train, test = dp.create_data_partition(*arguments)
    assert sorted(rows(train) + rows(test.compute())) == list(range(6000))
    assert Counter(frame["kind"][rows(train)]) == dict(-(-frame["kind"].value_counts() // 2))
    assert list(train.columns) == list(train.compute().columns) == list(arguments[0].columns)


def test_splits_from_several_threads_leave_the_settings_alone():
    before, seen = dask.config.get("dataframe.shuffle.method"), set()

    def read(_):
        seen.add(dask.config.get("dataframe.shuffle.method"))
        return table()

    data = dd.from_map(read, range(3), meta=table()[:0])
    dp.create_data_partition(data.assign(one=1), "kind")
    assert seen == {before}
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda i: dp.create_data_partition(data.assign(i=i), "kind"), range(12)))
    assert dask.config.get("dataframe.shuffle.method") == before


@pytest.mark.parametrize("dtype", ["int64", "float32", "Int8"])
def test_a_few_whole_numbers_are_classes_found_in_one_scan(dtype):
    frame = pd.DataFrame({"y": pd.array([1] * 10 + [0] * 990, dtype)})
    for seed in range(10):
        assert dp.create_data_partition(frame, "y", p=0.8, random_state=seed)[1]["y"].sum() == 2
    watched = Watched(pd.concat([frame] * 20).sort_values("y"))
    dp.create_data_partition(watched.frame, "y")
    assert watched.scans == 1


def test_a_seed_chooses_the_rows_that_it_chose_in_earlier_releases():
    assert split_rows(table(24), "kind", random_state=3)[1] == [
        0,
        1,
        2,
        4,
        5,
        6,
        11,
        12,
        13,
        16,
        22,
        23,
    ]
    assert split_rows(table(24), "size", random_state=3)[1] == [
        0,
        5,
        7,
        9,
        10,
        12,
        13,
        15,
        17,
        18,
        19,
        22,
    ]
    assert sum(split_rows(table(50_000), "size", p=0.7)[1]) == 374322867
