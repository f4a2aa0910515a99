from dataclasses import dataclass

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.model_selection import KFold

import daskprep as dp
from daskprep.engine.folds import marks, scanner
from daskprep.estimators.regression import LinearModel
from daskprep.extend import Estimator, Statistic
from daskprep.stats.counts import commonest
from tests.helpers import Watched, assert_close, collect, cut, every_layout, shuffled_cuts
from tests.resampling.tables import assert_same_fit, orders
from tests.tables import MAIN_JOB

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

RICH = dp.Recipe(
    [
        dp.PreProcess(["YeoJohnson", "medianImpute"]),
        dp.PoolRare(),
        dp.DummyVars(unseen="zero"),
        dp.PreProcess(["zv", "pca"]),
    ]
)
STEPS = [
    dp.PreProcess(["nzv", "corr"]),
    dp.PreProcess(["center", "scale"]),
    dp.PreProcess(["range", "medianImpute"]),
    dp.PreProcess({"BoxCox": ["skew"], "YeoJohnson": ["gappy"]}),
    dp.PreProcess("knnImpute", sample_rows=40),
    dp.PreProcess(["zv", "linearCombo", "conditionalX"]),
    dp.Derive({"root": "sqrt(abs(skew))"}),
    dp.Impute(by="town"),
    dp.Clip(),
    dp.FlagMissing(),
    dp.PoolRare(),
]
LAST_STEPS = [
    dp.NaturalSpline("skew", df=3),
    dp.DummyVars(unseen="zero"),
    dp.PreProcess(["medianImpute", "pca"]),
    dp.Recipe([dp.Drop("twin"), dp.ClassDist()]),
    dp.Bin("skew"),
]
SPLITTERS = [
    lambda data: dp.create_folds(data, "sold", k=3),
    lambda data: dp.create_folds(data, k=2, times=2, group_by="shop"),
    lambda data: dp.create_folds(data, "far", k=5, times=2)[3:7],
    lambda data: dp.create_time_slices(data, "day", 150, 60, gap=10),
    lambda data: dp.create_resample(data, times=2),
]


def assert_as_separate_fits(estimator, folds, data, y=None):
    fits = estimator.fit_folds(folds, y)
    assert len(fits) == len(folds)
    for fit, (train, _) in zip(fits, folds, strict=True):
        assert_same_fit(fit, clone(estimator).fit(collect(train), y), data)
    return fits


@settings(max_examples=10)
@given(
    st.lists(st.sampled_from(STEPS), max_size=3, unique_by=id),
    st.sampled_from(LAST_STEPS),
    st.sampled_from(SPLITTERS),
    st.integers(0, 99),
)
def test_each_fit_equals_a_fit_on_its_training_rows(steps, last, splitter, seed):
    frame = orders(seed=seed, offset=1e8)
    folds = splitter(shuffled_cuts(frame, seed) if seed % 3 else frame)
    assert_as_separate_fits(dp.Recipe([*steps, last]), folds, frame, "sold")


@pytest.mark.parametrize("splitter", SPLITTERS)
@pytest.mark.parametrize("estimator", [dp.PreProcess(MAIN_JOB), RICH], ids=["main job", "rich"])
def test_all_folds_take_the_scans_of_one_fit(estimator, splitter):
    frame = orders() if estimator is RICH else orders().drop(columns="gappy")
    one, watched = clone(estimator).fit(cut(frame, [99]), "sold"), Watched(frame)
    folds = splitter(watched.frame)
    before = watched.scans
    fits = estimator.fit_folds(folds, "sold")
    assert watched.scans - before == one.n_scans_ == (2 if estimator is RICH else 1)
    assert {fit.n_scans_ for fit in fits} == {one.n_scans_}
    assert not estimator.__sklearn_is_fitted__()


def test_means_and_medians_are_those_of_pandas_on_a_long_table():
    frame = orders(70_000, offset=1e8).assign(drift=lambda f: np.sqrt(f.index))
    for data in (frame, cut(frame, [9, 30_000])):
        folds = dp.create_folds(data, "sold", k=3)
        recipe = dp.Recipe([dp.PreProcess("medianImpute"), dp.PreProcess("scale")])
        for fit, (train, _) in zip(recipe.fit_folds(folds), folds, strict=True):
            numbers = collect(train).select_dtypes("number")
            assert fit[0].median_.to_dict() == pytest.approx(numbers.median().to_dict(), rel=1e-15)
            filled = numbers.fillna(numbers.median()) - numbers.iloc[0].fillna(0)
            np.testing.assert_allclose(fit[1].std_, filled.std(), rtol=1e-10)


@every_layout
def test_nothing_of_the_test_rows_reaches_a_fit(layout):
    frame = orders().assign(town="Ely", flat=0.0)
    frame.loc[7, ["town", "flat", "skew"]] = "Cork", 1, 1e300
    folds = dp.create_folds(layout(frame), k=4)
    recipe = dp.Recipe([dp.PreProcess(["zv", "center"]), dp.DummyVars()])
    for fit, (side, _) in zip(recipe.fit_folds(folds), folds, strict=True):
        train = collect(side)
        names, has_it = fit.get_feature_names_out(), 7 in train.index
        assert ("flat" in names) == ("town.Cork" in names) == has_it
        assert fit[0].mean_["skew"] == pytest.approx(train["skew"].mean(), rel=1e-12)


@dataclass(frozen=True)
class Seen(Statistic):
    """Each row's position and value, and any level that a block lists."""

    name = "everything"

    def chunk(self, block):
        if block.start is None:
            return None
        rows = list(enumerate(block["day"].tolist(), block.start))
        return rows, set(getattr(block["town"], "categories", block["town"]))

    def merge(self, states):
        return states[0] and (
            [r for s in states for r in s[0]],
            set().union(*(s[1] for s in states)),
        )

    def finish(self, state):
        return state or self


class Spy(Estimator):
    def needs(self, schema):
        return [Seen(("day", "town"))]

    def learn(self, schema, seen):
        self.seen_ = seen
        return []


@pytest.mark.parametrize("splitter", SPLITTERS)
@pytest.mark.parametrize("n_files", [0, 3, 30])
def test_a_users_statistic_sees_the_training_rows_where_they_stand(
    splitter, n_files, tmp_path, monkeypatch
):
    monkeypatch.setattr(marks, "MOST_MARKS", 256)
    data = orders().assign(town=lambda frame: "no. " + frame["day"].astype(str))
    if n_files:
        dd.from_pandas(data, npartitions=n_files).to_parquet(tmp_path)
    fits = Spy().fit_folds(splitter(dp.read(tmp_path) if n_files else data))
    for fit, (train, _) in zip(fits, splitter(data), strict=True):
        assert fit.seen_ == (list(enumerate(train["day"])), set(train["town"]))
        assert fit.n_scans_ == (2 if n_files else 1)


@pytest.mark.parametrize("splitter", SPLITTERS)
def test_each_folds_training_rows_are_target_encoded_out_of_fold(splitter, tmp_path):
    dd.from_pandas(frame := orders(), npartitions=3).to_parquet(tmp_path)
    recipe = dp.Recipe([dp.TargetEncode(), dp.PreProcess("pca")])
    folds = splitter(dp.read(tmp_path))
    fits = recipe.fit_folds(folds, "sold")
    for fit, (train, test) in zip(fits, splitter(frame), strict=True):
        expected = clone(recipe).fit(train, "sold")
        assert_same_fit(fit, expected, train)
        assert_same_fit(fit, expected, test)
    assert_close(fit.transform(folds[-1][0])["PC2"], expected.transform(train)["PC2"], 1e-6)
    must_count = splitter in (SPLITTERS[1], SPLITTERS[3])
    assert fit.n_scans_ == expected.n_scans_ + must_count


@pytest.mark.parametrize("formula", ["far ~ bs(skew, df=4) + sold", "far ~ gappy * sold + shop"])
def test_lm_has_each_folds_knots_and_coefficients(formula):
    folds = dp.create_folds(cut(orders(), [50, 200]), k=3)
    fits = dp.lm(formula, orders()).fit_folds(folds)
    for fit, (train, _) in zip(fits, folds, strict=True):
        expected = LinearModel(formula).fit(train)
        pd.testing.assert_series_equal(fit.coef_, expected.coef_, rtol=1e-9)
        assert (fit.n_rows_, fit.n_scans_) == (expected.n_rows_, expected.n_scans_)


def words():
    text = np.random.default_rng(0).integers(400, size=900).astype(str)
    return pd.DataFrame({"text": pd.array(text, "string")})


def test_folds_that_shuffle_share_that_scan_too(monkeypatch):
    monkeypatch.setattr(commonest.Commonest, "_cap", 8)
    monkeypatch.setattr(commonest, "BUCKET_VALUES", 200)
    watched = Watched(words())
    folds = dp.create_folds(watched.frame, k=3)
    fits = dp.PoolRare(min_share=0.005).fit_folds(folds)
    assert watched.scans == 1 + 2
    for fit, (train, _) in zip(fits, folds, strict=True):
        shares = train.compute()["text"].value_counts(normalize=True)
        assert set(fit.transform(words())["text"]) == {*shares.index[shares >= 0.005], "other"}


def test_a_cluster_gives_the_same_fits(client, tmp_path):
    frame = orders()
    dd.from_pandas(frame, npartitions=3).to_parquet(tmp_path)
    for data in (dp.read(tmp_path), cut(frame, [99]).assign(twice=lambda f: f["far"] * 2)):
        folds, local = (dp.create_folds(d, "sold", k=3) for d in (data, data.compute()))
        for fit, (train, _) in zip(RICH.fit_folds(folds, "sold"), local, strict=True):
            assert_same_fit(fit, clone(RICH).fit(train, "sold"), train)


@pytest.mark.parametrize("is_dealt_by_values", [False, True])
@pytest.mark.parametrize("kind", ["pandas", "numpy", "dask", "dask series", "dask array"])
def test_the_outcome_may_be_the_values_for_the_whole_table(kind, is_dealt_by_values):
    frame = orders()
    X, y = frame[["skew", "far"]], frame["sold"].eq("yes").astype(int)
    data, values = {
        "pandas": (X, y),
        "numpy": (X.to_numpy(), y.tolist()),
        "dask": (cut(X, [99]), y.to_numpy()),
        "dask series": (cut(X, [99]), cut(y, [99])),
        "dask array": (da.from_array(X.to_numpy(), 99), da.from_array(y.to_numpy(), 50)),
    }[kind]
    folds = dp.create_folds(data, values if is_dealt_by_values else None, k=3)
    rows = dp.create_folds(X, y if is_dealt_by_values else None, k=3).split()
    for fit, (train, _) in zip(dp.ClassDist().fit_folds(folds, values), rows, strict=True):
        expected = dp.ClassDist().fit(X.iloc[train], y.iloc[train]).transform(X)
        np.testing.assert_allclose(collect(fit.transform(data)), expected)
    assert len(dp.PreProcess().fit_folds(folds)[0].mean_) == 2


def test_any_pairs_are_fitted_one_by_one():
    frame = orders()[["skew", "far", "sold"]]
    pairs = [(frame.iloc[a], frame.iloc[b]) for a, b in KFold(3).split(frame)]
    fits = assert_as_separate_fits(dp.ClassDist(), pairs, frame, "sold")
    apart = [(train.drop(columns="sold"), test) for train, test in pairs]
    assert_same_fit(dp.ClassDist().fit_folds(apart, frame["sold"])[2], fits[2], apart[0][0])
    with pytest.raises(ValueError, match="which values of y"):
        dp.ClassDist().fit_folds(apart, frame["sold"].to_numpy())


def test_very_many_splits_are_fitted_some_at_a_time(monkeypatch):
    monkeypatch.setattr("daskprep.estimators.fold_fits.MOST_SPLITS", 3)
    assert scanner.MOST_SPLITS >= 100
    frame = orders(20)
    assert_as_separate_fits(dp.PreProcess("center"), dp.create_folds(frame, k=7), frame)


@pytest.mark.parametrize("folds", [5, orders(), (orders(), orders()), KFold().split(range(9))])
def test_what_is_not_folds_is_refused(folds):
    with pytest.raises(ValueError, match=r"sequence of \(train, test\)"):
        dp.PreProcess().fit_folds(folds)


def test_mistakes_are_refused_before_any_scan():
    watched = Watched(orders())
    folds = dp.create_folds(watched.frame, np.arange(300) % 2 == 0, k=3)
    before = watched.scans
    with pytest.raises(ValueError, match="no column 'towm'"):
        dp.Recipe([dp.PreProcess(), dp.PoolRare("towm")]).fit_folds(folds)
    with pytest.raises(ValueError, match="other values of y"):
        dp.ClassDist().fit_folds(folds, np.arange(300) % 3 == 0)
    assert watched.scans == before


def test_an_error_names_its_fold():
    frame = pd.DataFrame({"day": range(6), "x": [1, 2, 3, 4, np.inf, 6]})
    with pytest.raises(ValueError, match=r"(?s)'x'.*folds\[3\]"):
        dp.PreProcess().fit_folds(dp.create_time_slices(frame, "day", 2, 1))


def test_data_that_changed_since_it_was_dealt_is_refused(tmp_path):
    orders().to_parquet(path := tmp_path / "orders.parquet")
    folds = dp.create_folds(dd.from_map(pd.read_parquet, [path]), "sold")
    orders(seed=1).to_parquet(path)
    with pytest.raises(ValueError, match="rows have changed"):
        dp.PreProcess().fit_folds(folds)
