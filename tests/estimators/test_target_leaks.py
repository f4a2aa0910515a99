"""Rows that were fitted are not given their own outcome, whatever has been done to their table."""

from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit
from sklearn.preprocessing import TargetEncoder

import daskprep as dp
from daskprep.stats.rows import known
from tests.helpers import collect, cut, uneven


def noise(n_rows=6000, seed=0, share=0.3):
    """A level for every three rows, and an outcome that has nothing to do with it."""
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "shop": rng.integers(0, n_rows // 3, n_rows).astype(str),
            "x": pd.Series(rng.normal(size=n_rows)).mask(rng.random(n_rows) < 0.05),
            "age": rng.integers(18, 90, n_rows),
            "y": (rng.random(n_rows) < share).astype(int),
        }
    )


def assert_no_leak(result):
    result = pd.DataFrame(result.to_dict()) if isinstance(result, pl.DataFrame) else collect(result)
    assert roc_auc_score(result["y"], result["shop"]) == pytest.approx(0.5, abs=0.05)


def as_new(train, rows):
    return TargetEncoder().fit(train[["shop"]], train["y"]).transform(rows[["shop"]])[:, 0]


@pytest.fixture(params=["all rows kept", "some rows kept"])
def length(request, monkeypatch):
    if request.param == "some rows kept":
        monkeypatch.setattr(known, "ALL_ROWS", 4000)
        monkeypatch.setattr(known, "SOME_ROWS", 3000)


REARRANGED = {
    "shuffled": lambda frame: frame.sample(frac=1, random_state=0, ignore_index=True),
    "sorted": lambda frame: frame.sort_values("shop"),
    "sliced": lambda frame: frame[1000:],
    "without gaps": lambda frame: frame.dropna(),
    "down-sampled": lambda frame: dp.down_sample(frame, "y"),
    "up-sampled": lambda frame: dp.up_sample(frame, "y"),
    "polars": lambda frame: pl.from_pandas(frame).filter(pl.col("age") > 30),
    "dask": lambda frame: cut(frame, [2000, 4000]).query("age > 30"),
    "other dtypes": lambda frame: frame[::-1].astype({"shop": "category", "x": "f4", "age": float}),
}


@pytest.mark.parametrize("change", REARRANGED.values(), ids=REARRANGED)
def test_fitted_rows_are_known_however_they_are_rearranged(change, length, tmp_path):
    train = noise()
    steps = [dp.PreProcess(["medianImpute", "center", "scale"]), dp.TargetEncode()]
    (fit := dp.Recipe(steps).fit(train, "y")).save(tmp_path / "model")
    assert fit.n_scans_ == 1
    assert_no_leak(dp.load(tmp_path / "model").transform(change(train)))


@pytest.mark.parametrize("outcome", ["y", "x"])
def test_rearranged_rows_get_the_means_of_the_half_that_they_are_not_in(outcome):
    train = noise().dropna().assign(all="same", z=lambda frame: np.sqrt(frame.index))
    fit = dp.TargetEncode(["shop", "all"]).fit(uneven(train), outcome)
    found = fit.transform(train[::-1])[::-1]
    halves = found["all"].factorize()[0]
    assert set(halves) == {0, 1}
    theirs = TargetEncoder(cv=PredefinedSplit(halves))
    expected = theirs.fit_transform(train[["shop"]], train[outcome])
    np.testing.assert_allclose(found[["shop"]], expected, atol=1e-12)


def test_new_rows_among_fitted_ones_get_the_means_of_all():
    train, new = noise(), noise(seed=1)
    found = dp.TargetEncode().fit(train, "y").transform(pd.concat([new, train]))
    np.testing.assert_allclose(found["shop"][: len(new)], as_new(train, new))
    assert_no_leak(found[len(new) :])


@pytest.mark.parametrize("seed", range(12))
def test_new_rows_that_coincide_with_fitted_ones_are_still_new(seed, length):
    def table(seed_of_rows):
        rng = np.random.default_rng(seed_of_rows)
        frame = noise(seed=seed_of_rows).drop(columns="x")
        return frame.assign(age=rng.integers(2**seed, size=len(frame)))

    train, new = table(seed), table(seed + 100)
    fit = dp.TargetEncode().fit(train, "y")
    assert "in 5 folds" in repr(fit)
    np.testing.assert_allclose(collect(fit.transform(uneven(new)))["shop"], as_new(train, new))


def test_the_other_columns_may_be_absent_or_of_any_kind():
    train = noise()
    fit = dp.TargetEncode().fit(train, "y")
    for rows in (train[["shop"]][9:], train.assign(x="text"), train.assign(x=[[1]] * len(train))):
        np.testing.assert_allclose(fit.transform(rows[9:])["shop"], as_new(train, rows[9:]))


def test_dates_and_other_factors_tell_rows_apart():
    frame = noise()
    days = pd.Timestamp(0) + pd.to_timedelta(frame["age"], "D")
    for other in (days, frame["age"].astype(str)):
        train = frame[["shop", "y"]].assign(other=other)
        assert_no_leak(dp.TargetEncode("shop").fit(train, "y").transform(train[::-1]))


@pytest.mark.parametrize("number", [float, Decimal])
@pytest.mark.parametrize("container", ["pandas", "dp.read", "dd.read_parquet"])
def test_numbers_stored_as_objects_tell_rows_apart(number, container, tmp_path):
    def stored(frame, name):
        frame = frame.reset_index(drop=True)
        frame.to_parquet(path := tmp_path / f"{name}.parquet")
        return {"pandas": frame, "dp.read": dp.read(path)}.get(container, dd.read_parquet(path))

    train = noise().dropna().drop(columns="age")
    train["x"] = pd.Series([number(f"{x:.4f}") for x in train["x"]], train.index, object)
    fit = dp.TargetEncode().fit(stored(train, "train"), "y")
    assert_no_leak(fit.transform(stored(train[::-1], "reversed")))
    twice = stored(pd.concat([train, train]), "twice")
    assert_no_leak(dp.TargetEncode().fit_transform(twice, "y"))


def test_a_table_with_no_other_predictor_is_known_by_its_index(length):
    train, new = noise()[["shop", "y"]], noise(seed=1)[["shop"]]
    fit = dp.TargetEncode().fit(cut(train, [2000]), "y")
    for rows in (train.sample(frac=1, random_state=0), cut(train[500:], [3000])):
        assert_no_leak(fit.transform(rows))
    for rows in (new, new[::-1], train[:500]):
        np.testing.assert_allclose(fit.transform(rows)["shop"], as_new(train, rows))
    assert_no_leak(dp.TargetEncode().fit_transform(dp.up_sample(train, "y"), "y"))
    [fit] = dp.TargetEncode().fit_folds(folds := dp.create_resample(train, 1), "y")
    assert_no_leak(fit.transform(folds[0][0]))


@pytest.mark.parametrize(
    "index",
    [
        pd.Index(np.arange(6000).astype(str)),
        pd.date_range("2024", periods=6000, freq="h", tz="Europe/Paris"),
        pd.period_range("2000", periods=6000, freq="D"),
        pd.MultiIndex.from_product([range(2000), list("abc")]),
    ],
    ids=["text", "dates", "periods", "levels"],
)
def test_an_index_of_any_kind_serves(index):
    train = noise()[["shop", "y"]].set_axis(index)
    assert_no_leak(dp.TargetEncode().fit(train, "y").transform(train[::-1]))


def test_with_a_column_of_folds_fitted_rows_keep_their_own(length):
    train = noise().assign(fold=lambda frame: frame["age"] % 4)
    fit = dp.TargetEncode(folds="fold").fit(train, "y")
    pd.testing.assert_frame_equal(fit.transform(train[500:]), fit.transform(train)[500:])


REPEATED = {
    "up-sampled": lambda frame: dp.up_sample(frame, "y"),
    "up-sampled lazily": lambda frame: dp.up_sample(cut(frame, [2000]), "y"),
    "bootstrap": lambda frame: dp.create_resample(frame, 1)[0][0],
    "drawn": lambda frame: frame.sample(frac=1, replace=True, random_state=0, ignore_index=True),
    "twice": lambda frame: pd.concat([frame, frame]),
    "joined": lambda frame: frame.join(pd.DataFrame(index=frame.index.repeat(5))),
}


@pytest.mark.parametrize("repeat", REPEATED.values(), ids=REPEATED)
def test_copies_do_not_give_each_other_their_outcome(repeat, length):
    train = repeat(noise())
    fit = dp.Recipe([dp.TargetEncode(), dp.PreProcess()]).fit(train, "y")
    assert "keep copies together" in repr(fit)
    assert_no_leak(found := collect(fit.transform(train)))
    assert (found["shop"].mean(), found["shop"].std()) == pytest.approx((0, 1))
    assert_no_leak(fit.transform(collect(train)[::-1]))


def test_copies_whose_other_columns_are_gone_are_refused():
    train = dp.up_sample(noise(), "y")
    fit = dp.TargetEncode().fit(train, "y")
    for changed in (train[["shop"]], train.assign(x=train["x"] + 1)):
        with pytest.raises(ValueError, match=r"known by column 'x'.*Keep it as it was"):
            fit.transform(changed)


def test_an_outcome_that_follows_from_a_few_factors_is_no_sign_of_copies():
    shop = np.random.default_rng(0).integers(40, size=2000)
    train = pd.DataFrame({"shop": shop.astype(str), "size": np.arange(2000) % 3, "y": shop % 2})
    found = dp.TargetEncode().fit_transform(train, "y")
    np.testing.assert_allclose(found["shop"], train["y"])


def test_a_few_copies_of_a_rare_class_are_kept_together():
    train = dp.up_sample(noise(20_000, share=0.01), "y", ratio=25)
    assert train.duplicated().mean() < 0.04
    result = dp.TargetEncode().fit_transform(train, "y")
    assert roc_auc_score(result["y"], result["shop"]) == pytest.approx(0.5, abs=0.08)


def test_a_column_of_names_does_not_hide_copies():
    train = dp.up_sample(noise().assign(name=lambda frame: frame.index.astype(str)), "y")
    assert_no_leak(dp.TargetEncode().fit_transform(train, "y"))


def test_long_runs_of_like_rows_among_short_ones_are_not_copies():
    rng = np.random.default_rng(0)
    train = noise(4000).drop(columns="x").assign(age=rng.zipf(1.5, 4000))
    train["shop"] = rng.choice(["Ely", "Rye"], 4000)
    assert "in 5 folds" in repr(dp.TargetEncode().fit(train, "y"))


def test_new_rows_are_encoded_when_every_fitted_row_has_twins():
    train, new = (noise(seed=seed)[["age", "y"]].eval("shop = age % 7") for seed in (0, 1))
    found = dp.TargetEncode("shop").fit(train, "y").transform(new)
    np.testing.assert_allclose(found["shop"], as_new(train, new))


def test_fitted_rows_are_known_though_half_of_them_have_a_twin():
    train, new = (noise(seed=seed).drop(columns="x").eval("age = age % 4") for seed in (0, 1))
    fit = dp.TargetEncode().fit(train, "y")
    assert_no_leak(fit.transform(train[::-1]))
    np.testing.assert_allclose(fit.transform(new)["shop"], as_new(train, new))


def test_new_rows_that_keep_to_the_common_ones_are_still_new():
    train, new = (noise(seed=seed).drop(columns="x") for seed in (0, 1))
    train.loc[:3500, "shop"], new["shop"] = "Ely", "Ely"
    found = dp.TargetEncode().fit(train, "y").transform(new)
    np.testing.assert_allclose(found["shop"], as_new(train, new))


def test_each_bootstrap_of_fit_folds_keeps_its_copies_together():
    folds = dp.create_resample(cut(noise(), [2500]), 2)
    recipe = dp.Recipe([dp.TargetEncode(), dp.PreProcess("range")])
    for fit, (train, test) in zip(recipe.fit_folds(folds, "y"), folds, strict=True):
        assert_no_leak(fit.transform(train))
        pd.testing.assert_frame_equal(
            fit.transform(test).compute(), recipe.fit(train, "y").transform(test).compute()
        )


def test_on_a_cluster_and_from_files(client, tmp_path):
    dp.write(cut(noise(), [3000]), tmp_path / "train")
    table = dp.read(tmp_path / "train")
    fit = dp.TargetEncode().fit(table, "y")
    assert_no_leak(fit.transform(table[table["age"] > 30]))
