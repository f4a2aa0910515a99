import pickle
from collections import Counter
from itertools import pairwise

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    PredefinedSplit,
    StratifiedGroupKFold,
    StratifiedKFold,
    cross_val_score,
)

import daskprep as dp
from daskprep.table import from_frame
from tests.helpers import Watched, collect, cut, shuffled_cuts
from tests.resampling.tables import rows, table


def fold_of_each_row(folds):
    tests = [rows(test) for _, test in folds]
    assert sorted(np.concatenate(tests)) == list(range(sum(map(len, tests))))
    return np.repeat(range(len(tests)), list(map(len, tests)))[np.argsort(np.concatenate(tests))]


@settings(max_examples=12)
@given(st.integers(6, 200), st.integers(2, 6), st.sampled_from(["kind", "size", None]))
def test_folds_and_their_strata_are_even_however_partitioned(n, k, y):
    frame = table(n).mask(lambda f: (f.index.to_numpy()[:, None] % 7 == 0) & (f.columns == y))
    folds = dp.create_folds(frame, y, k, random_state=n)
    fold = fold_of_each_row(folds)
    strata = pd.qcut(frame[y], 4).cat.codes if y == "size" else frame.get(y, pd.Series([0] * n))
    counts = pd.crosstab(fold, strata.astype(object).fillna("gap")).to_numpy()
    assert len(counts) == k
    assert np.ptp(counts, axis=0).max() <= 1
    assert np.ptp(counts.sum(axis=1)) <= 1
    assert rows(folds[-1][0]) == np.flatnonzero(fold != k - 1).tolist()
    lazy = dp.create_folds(shuffled_cuts(frame, n), y, k, random_state=n)
    assert (fold_of_each_row(lazy) == fold).all()


def test_each_class_is_shared_out_as_scikit_learn_shares_it():
    frame = table(403)
    theirs = [frame["kind"][test] for _, test in StratifiedKFold(7).split(frame, frame["kind"])]
    ours = [test["kind"] for _, test in dp.create_folds(frame, "kind", 7)]
    assert list(map(Counter, ours)) == list(map(Counter, theirs))


@pytest.mark.parametrize(
    ("y", "group_by", "scans"),
    [("kind", None, 1), (None, None, 1), ("size", None, 2), ("kind", "row", 1), ("size", "row", 2)],
)
def test_repeats_differ_and_share_their_scans(y, group_by, scans):
    watched = Watched(table())
    folds = watched.frame.prep.create_folds(y, k=2, times=2, group_by=group_by)
    assert (len(list(folds)), watched.scans) == (4, scans)
    agreement = np.mean(fold_of_each_row(folds[:2]) == fold_of_each_row(folds[2:]))
    assert 0.35 < agreement < 0.65


def test_cells_do_not_depend_on_how_a_partition_is_cut_into_blocks():
    frame = table(40_000).assign(shop=lambda f: f["row"] % 31)
    for folds in [
        dp.create_folds(frame, "kind", times=2),
        dp.create_folds(frame, "size", group_by="shop"),
        dp.create_resample(frame, 2),
        dp.create_time_slices(frame, "shop", 9, 4),
    ]:
        [assignment] = pickle.loads(pickle.dumps(folds.assignments))
        edges = [0, 0, 5, 2**14, 2**14, 35_000, 40_000, 40_000]
        blocks = [from_frame(frame[a:b]) for a, b in pairwise(edges)]
        cells = np.hstack([cells for _, cells in assignment.cells(blocks)])
        split = folds.splits[-1]
        assert frame["row"].repeat(split.train[cells[split.round]]).tolist() == rows(folds[-1][0])
        with pytest.raises(ValueError, match="rows have changed"):
            list(assignment.cells([from_frame(frame[::-1])]))


def test_folds_are_a_splitter_for_scikit_learn():
    frame = table()
    X, y = frame[["size", "noise"]].to_numpy(), (frame["size"] + frame["row"] % 3 > 1).to_numpy()
    folds = dp.create_folds(X, y, k=4)
    same = PredefinedSplit(fold_of_each_row(dp.create_folds(frame, y, k=4)))
    expected = cross_val_score(LogisticRegression(), X, y, cv=same)
    np.testing.assert_array_equal(cross_val_score(LogisticRegression(), X, y, cv=folds), expected)
    search = GridSearchCV(LogisticRegression(), {"C": [1]}, cv=folds).fit(X, y)
    assert search.best_score_ == pytest.approx(expected.mean())
    with pytest.raises(ValueError, match="400 rows, but X has 399"):
        cross_val_score(LogisticRegression(), X[1:], y[1:], cv=folds)
    with pytest.raises(ValueError, match="of a Dask table"):
        cross_val_score(LogisticRegression(), X, y, cv=dp.create_folds(da.from_array(X), y))


def shops(n=3000, n_shops=60):
    rng = np.random.default_rng(1)
    shop = (rng.random(n) ** 1.5 * n_shops).astype(int)
    return table(n).assign(shop=shop, fraud=rng.random(n) < (shop % 5 == 0) * 0.6)


def test_groups_stay_whole_and_are_about_as_even_as_scikit_learn_makes_them():
    frame = shops()
    for y, peer in [(None, GroupKFold(5)), ("fraud", StratifiedGroupKFold(5))]:
        fold = fold_of_each_row(dp.create_folds(frame, y, 5, group_by="shop"))
        assert pd.Series(fold).groupby(frame["shop"]).nunique().max() == 1
        weights = frame["fraud"] if y else pd.Series(1, frame.index)
        theirs = [weights[t].sum() for _, t in peer.split(frame, frame["fraud"], frame["shop"])]
        assert np.ptp(np.bincount(fold, weights)) <= np.ptp(theirs) + weights.sum() / 100
        assert np.ptp(np.bincount(fold)) < len(frame) / 50


@pytest.mark.parametrize("n_groups", [50, 16_384, 40_000])
def test_any_number_of_groups_gives_the_same_folds_on_any_partitioning(n_groups):
    frame = table(80_000).assign(user=lambda f: f["row"] % n_groups)
    fold = fold_of_each_row(dp.create_folds(frame, "kind", 2, group_by="user"))
    assert (fold[n_groups:] == fold[:-n_groups]).all()
    assert abs(fold.mean() - 0.5) < 0.001
    lazy = dp.create_folds(cut(frame, [1, 9000, 18_000, 18_000]), "kind", 2, group_by="user")
    assert (fold_of_each_row(lazy) == fold).all()
    assert len(pickle.dumps(lazy.assignments[0])) < 200_000


@pytest.mark.parametrize(
    "dtypes",
    [
        ["Int64", "float32", "category", "object", "uint8[pyarrow]"],
        ["str", "object", "category", pd.ArrowDtype(pa.string())],
        ["datetime64[s]", "datetime64[ns]", "timestamp[ms][pyarrow]"],
    ],
)
def test_a_group_is_the_same_in_any_dtype_and_gaps_are_one(dtypes):
    frame = shops(300, 20)
    shop = frame["shop"].where(frame["shop"] > 0).astype("Int64").astype(dtypes[0])
    found = [
        fold_of_each_row(
            dp.create_folds(frame.assign(shop=shop.copy().astype(d)), k=3, group_by="shop")
        )
        for d in dtypes
    ]
    assert len(set(found[0][shop.isna()])) == 1
    assert (found == found[0]).all()


def test_as_many_groups_as_folds_get_one_each_whatever_their_sizes():
    frame = table(104).assign(a=[0] * 102 + [1, 1], b=[0] * 101 + [1, 0, 1])
    folds = dp.create_folds(frame, "kind", 4, group_by=["a", "b"])
    assert sorted(len(test) for _, test in folds) == [1, 1, 1, 101]


@pytest.mark.parametrize("y", [None, "fraud", "size"])
def test_a_grouped_partition_has_about_its_share_and_no_group_on_both_sides(y):
    frame = shops(n_shops=200)
    pairs = dp.create_data_partition(frame, y, p=0.8, group_by="shop", times=2)
    for train, test in pairs:
        assert not set(train["shop"]) & set(test["shop"])
        assert len(train) == len(frame) - len(test) == pytest.approx(2400, abs=30)
        assert y is None or test[y].mean() == pytest.approx(frame[y].mean(), abs=0.03)
    assert rows(pairs[0][1]) != rows(pairs[1][1])
    assert all(map(len, dp.create_data_partition(frame, y, p=0.99, group_by="kind")))


def test_a_cluster_gives_the_same_rows_of_every_kind(client, tmp_path):
    frame = shops(600)
    dp.write(dd.from_pandas(frame, 3), tmp_path / "shops")
    for choose in [
        lambda data: data.prep.create_folds("kind")[3][1],
        lambda data: data.prep.create_folds("kind", group_by="shop")[3][0],
        lambda data: data.prep.create_time_slices("shop", 20, 10)[1][0],
        lambda data: data.prep.create_resample()[2][0],
        lambda data: data.prep.up_sample("fraud"),
    ]:
        chosen, expected = choose(dp.read(tmp_path / "shops")), choose(frame)
        assert rows(collect(chosen)) == rows(expected)
        assert dp.PreProcess().fit(chosen).mean_["size"] == pytest.approx(expected["size"].mean())


@pytest.mark.parametrize(
    ("options", "message", "scans"),
    [
        ({"k": 1}, "k must be", 0),
        ({"times": 5000}, "times must be", 0),
        ({"group_by": "knd"}, "Did you mean 'kind'", 0),
        ({"group_by": np.arange(9)}, "takes the name of a column", 0),
        ({"k": 10}, "only 9 rows, too few for 10 folds", 1),
        ({"k": 4, "group_by": "kind"}, "only 3 groups of 'kind'", 1),
    ],
)
def test_mistakes_are_refused_as_early_as_they_show(options, message, scans):
    watched = Watched(table(9))
    with pytest.raises(ValueError, match=message):
        dp.create_folds(watched.frame, **options)
    assert watched.scans == scans
