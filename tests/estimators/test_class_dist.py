import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from scipy.spatial.distance import cdist

import daskprep as dp
from tests.helpers import Watched, assert_close, cut, every_layout, shuffled_cuts
from tests.tables import noise, seeds


def labelled(n_rows=90, seed=0, gaps=0.0):
    return noise(n_rows, 3, seed, gaps).assign(kind=np.resize(["b", "a", "C"], n_rows))


def by_scipy(numbers, classes):
    distances = {}
    for name, rows in numbers.dropna().groupby(classes, observed=True):
        inverse = np.linalg.inv(rows.cov())
        distances[f"dist.{name}"] = cdist(numbers, [rows.mean()], "mahalanobis", VI=inverse)[:, 0]
    return np.log(pd.DataFrame(distances, numbers.index) ** 2)


@given(seeds)
def test_distances_are_scipys_however_partitioned(seed):
    frame = labelled(seed=seed, gaps=0.05)
    frame.loc[::11, "kind"] = None
    result = dp.ClassDist().fit_transform(shuffled_cuts(frame, seed), "kind")
    assert_close(result, by_scipy(frame.drop(columns="kind"), frame.kind), 1e-7)


@pytest.mark.parametrize("kinds", ["abc", [0, 1, 2]])
def test_classes_take_one_scan_on_a_cluster(client, kinds):
    frame = labelled().assign(kind=[*kinds] * 30)
    watched = Watched(frame)
    result = dp.ClassDist().fit_transform(watched.frame, "kind")
    assert watched.scans == 1
    assert_close(result, by_scipy(frame.drop(columns="kind"), frame.kind))


@pytest.mark.parametrize("pca", [False, True])
def test_offsets_and_units_change_nothing(pca):
    numbers, kind = (noise(90, 3) * 64).round(), labelled().kind
    moved = (numbers + 2**40) * [2.0**-70, 1, 2.0**70]
    result = dp.ClassDist(pca=pca).fit_transform(cut(moved, [40]), kind)
    assert_close(result, by_scipy(numbers, kind), 1e-4)


@every_layout
@pytest.mark.parametrize(
    ("y", "names"),
    [
        (pd.Categorical(["z", "a"] * 45, ["z", "unused", "a"]), ["z", "a"]),
        (pd.Categorical([10, 9] * 45), ["9", "10"]),
        (pd.Categorical([1.0, 2.5] * 45), ["1.0", "2.5"]),
        ([True, False] * 45, ["FALSE", "TRUE"]),
        (pd.array([True, None, False] * 30), ["FALSE", "TRUE"]),
        (np.arange(90), ["33.33", "66.67", "100"]),
        ([0] * 70 + [0.5] * 20, ["100"]),
        ([0] * 10 + [0.5] * 60 + [2] * 20, ["66.67", "100"]),
        ([0] * 80 + [1] * 10, ["0", "1"]),
        ([10.0, None, 9.0, -1.0, 9.0] * 18, ["-1", "9", "10"]),
        (np.arange(90) // 23, ["33.33", "66.67", "100"]),
    ],
    ids=[
        "declared",
        "numbered",
        "floats",
        "boolean",
        "nullable",
        "numeric",
        "one bin",
        "tied quantiles",
        "whole",
        "whole floats",
        "too many whole",
    ],
)
def test_each_class_names_its_column(layout, y, names):
    result = dp.ClassDist(groups=3).fit_transform(layout(noise(90, 2).assign(y=y)), "y")
    assert list(result.columns) == [f"dist.{name}" for name in names]


@pytest.mark.parametrize("n_rows", [200, 20_000])
def test_a_numeric_outcome_is_cut_at_the_exact_quantiles_of_the_complete_rows(n_rows):
    frame = noise(n_rows, 3, gaps=0.05)
    watched = Watched(frame)
    result = dp.ClassDist(groups=4).fit(watched.frame, "x2").transform(frame)
    bins = pd.qcut(frame.dropna().x2, 4, [25, 50, 75, 100])
    assert_close(result, by_scipy(frame[["x0", "x1"]], bins), 1e-7)
    assert watched.scans <= 3


def test_pca_copes_with_dependent_columns_and_keeps_the_first_components():
    frame = labelled()
    dependent = frame.eval("total = x0 + x1").assign(flat=0.1)
    expected = dp.ClassDist().fit_transform(frame, "kind")
    assert_close(dp.ClassDist(pca=True).fit_transform(dependent, "kind"), expected)
    scores = dp.PreProcess("pca", pca_comp=2).fit_transform(frame.drop(columns="kind"))
    result = dp.ClassDist(pca=True, keep=2).fit_transform(frame, "kind")
    assert_close(result, by_scipy(scores, frame.kind))


def test_new_data_is_matched_by_name_and_other_columns_are_ignored():
    frame = labelled().assign(note="text")
    fit = dp.ClassDist().fit(frame, "kind")
    assert_close(fit.transform(frame[["x2", "x0", "x1"]].assign(new=1)), fit.transform(frame))


def test_trans_may_be_none_or_a_function_which_save_refuses_by_name(tmp_path):
    frame = labelled()
    fit = dp.ClassDist(trans=np.sqrt).fit(frame, "kind")
    assert_close(fit.transform(frame) ** 2, dp.ClassDist(trans=None).fit_transform(frame, "kind"))
    with pytest.raises(ValueError, match="trans"):
        fit.save(tmp_path / "model")


@given(seeds)
def test_a_singular_class_is_named_however_the_rounding_falls(seed):
    frame = labelled(seed=seed)
    frame["x1"] = frame.x1.mask(frame.kind == "b", frame.x0 * 0.7 + 1e4)
    with pytest.raises(ValueError, match=r"class 'b' is singular.*'x0', 'x1'"):
        dp.ClassDist().fit(shuffled_cuts(frame, seed), "kind")


@pytest.mark.parametrize("pca", [False, True])
def test_a_class_with_one_value_in_the_only_column_is_singular(pca):
    frame = pd.DataFrame({"x": [0.1, 0.1, 0.1, 1, 2, 4], "kind": list("aaabbb")})
    with pytest.raises(ValueError, match="class 'a' is singular"):
        dp.ClassDist(pca=pca).fit(frame, "kind")


@pytest.mark.parametrize(
    ("frame", "y", "message"),
    [
        (labelled(11), "kind", "class 'C' has 3 complete rows"),
        (labelled().assign(x1=np.nan), "kind", r"no complete rows.*'x1'"),
        (labelled().assign(x1=np.nan), "x0", r"no complete rows.*'x1'"),
        (labelled().assign(x0=np.nan), "x0", "no complete rows"),
        (labelled().assign(kind=None), "kind", "no complete rows"),
        (labelled().assign(x1=np.inf), "kind", "'x1' holds infinity"),
        (labelled(), None, "requires y"),
    ],
    ids=["small", "gaps", "gaps, numeric", "empty y", "empty classes", "infinity", "no y"],
)
def test_bad_input_gets_its_cause(frame, y, message):
    with pytest.raises(ValueError, match=message):
        dp.ClassDist().fit(cut(frame, [5]), y)


@every_layout
def test_classes_that_are_spelled_alike_are_refused_rather_than_lost(layout):
    frame = noise(90, 2).assign(kind=[1, "1", "b"] * 30)
    with pytest.raises(ValueError, match=r"classes 1, '1' of the outcome 'kind'.*astype"):
        dp.ClassDist().fit(layout(frame), "kind")
