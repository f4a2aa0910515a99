"""Impute, DropMissing, Clip, RobustScale, Bin and RankNormalize, each against its oracle."""

import json
import pickle
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from sklearn.preprocessing import QuantileTransformer, RobustScaler

import daskprep as dp
from daskprep.recipe_file import read_recipe, recipe_yaml
from daskprep.stats.order import level_medians
from daskprep.table import from_frame
from tests.helpers import Watched, assert_close, assert_same_bits, collect, cut, shuffled_cuts
from tests.tables import seeds

few = settings(max_examples=6)
NUMBERS = ["plain", "tied", "far", "drifting", "flat"]


def awkward(seed, n_rows=None):
    rng = np.random.default_rng(seed)
    n_rows = n_rows or rng.choice([40, 700, 12_000])
    frame = pd.DataFrame(
        {
            "plain": rng.lognormal(size=n_rows),
            "tied": rng.integers(0, 7, n_rows).astype(float),
            "far": 1e8 + rng.normal(size=n_rows),
            "drifting": np.arange(n_rows) + rng.normal(size=n_rows),
            "flat": 0.1,
        }
    )
    return frame.mask(rng.random(frame.shape) < 0.1)


def with_infinities(frame):
    frame = frame.copy()
    frame.loc[[3], "plain"], frame.loc[[5], "plain"] = np.inf, -np.inf
    return frame


def with_levels(frame, seed, n_levels=4):
    rng = np.random.default_rng(seed)
    towns = [None, *(f"t{i}" for i in range(n_levels))]
    frame = frame.assign(
        town=pd.array(rng.choice(towns, len(frame)), dtype="str"),
        floor=rng.integers(0, 2, len(frame)),
    )
    frame.loc[frame.town == "t0", "tied"] = np.nan
    return frame


def fitted(step, frame, seed):
    return step.fit(shuffled_cuts(frame, seed))


@pytest.mark.parametrize("by", [None, "town", ["town", "floor"]])
@pytest.mark.parametrize("strategy", ["median", "mean"])
@few
@given(seed=seeds)
def test_impute_fills_as_pandas_does(strategy, by, seed):
    frame = with_levels(awkward(seed), seed, n_levels=[4, 40][seed % 2])
    frame = with_infinities(frame) if strategy == "median" else frame
    expected = frame[NUMBERS]
    if by:
        expected = expected.fillna(frame.groupby(by)[NUMBERS].transform(strategy))
    expected = frame.assign(**expected.fillna(frame[NUMBERS].agg(strategy)))
    fit = fitted(dp.Impute(strategy=strategy, by=by), frame, seed)
    assert_close(fit.transform(shuffled_cuts(frame, seed + 1)), expected, 1e-14)


@pytest.mark.parametrize("dtype", ["str", "category", object])
def test_a_level_that_is_new_or_a_gap_gets_the_fill_of_the_whole_column(dtype):
    old = pd.DataFrame({"town": list("aabbb"), "x": [1, 3, 10, 20, 30]}).astype({"town": dtype})
    new = pd.DataFrame({"town": ["b", "a", "z", None], "x": np.nan}).astype({"town": dtype})
    fit = dp.Impute(by="town").fit(old)
    assert fit.transform(new).x.tolist() == [20, 2, 10, 10]
    assert fit.level_fill_.x.to_dict() == {"a": 2, "b": 20}
    assert fit.fill_.to_dict() == {"x": 10}


def test_impute_with_a_number_takes_no_scan():
    fit = dp.Impute(strategy=-1).fit(frame := pd.DataFrame({"x": [np.nan, 2], "id": [2**60, 1]}))
    assert fit.n_scans_ == 0
    assert_same_bits(fit.transform(frame), frame.fillna(-1))


@pytest.mark.parametrize("strategy", ["median", "mean"])
def test_impute_fills_a_column_of_gaps_with_zero_and_says_so(strategy):
    frame = pd.DataFrame({"x": np.nan, "town": pd.array([None, None], dtype="str")})
    with pytest.warns(UserWarning, match="'x' has no"):
        assert dp.Impute(strategy=strategy, by="town").fit_transform(frame).x.tolist() == [0, 0]


@pytest.mark.parametrize("strategy", ["median", "mean"])
def test_too_many_levels_are_refused(strategy):
    frame = pd.DataFrame({"x": 1.0, "id": np.arange(50_001)})
    with pytest.raises(ValueError, match="'id' gives more than 50,000 levels"):
        dp.Impute(strategy=strategy, by="id").fit(frame)
    wide = pd.DataFrame(np.ones((5001, 100))).assign(id=range(5001))
    with pytest.raises(ValueError, match="past the limit of 500,000"):
        dp.Impute(strategy=strategy, by="id").fit(cut(wide, [2000]))


@pytest.mark.parametrize("margin", [level_medians.MARGIN, 0], ids=["usual", "brackets miss"])
@few
@given(seed=seeds)
def test_medians_by_level_are_exact_when_few_values_may_be_kept(margin, seed):
    frame = with_infinities(with_levels(awkward(seed, 6000), seed, n_levels=5))
    frame.loc[::500, "town"] = [f"rare{i // 2}" for i in range(12)]
    frame.loc[frame.town == "t1", "far"] = np.inf
    with patch.multiple(level_medians, KEPT_VALUES=100, KEPT_BY_LEVEL=32, MARGIN=margin):
        fit = fitted(dp.Impute(NUMBERS, by="town"), frame, seed)
    expected = frame.groupby("town")[NUMBERS].agg(
        lambda c: np.median(c.dropna()) if c.count() else np.nan
    )
    assert_same_bits(fit.level_fill_, expected)
    assert fit.n_scans_ > 1


def test_medians_by_a_few_levels_of_a_long_table_take_two_scans_and_a_small_state():
    rng = np.random.default_rng(0)
    # In turn, which a sample at even steps would not survive.
    town = np.resize(list("abcd"), 1_000_000)
    frame = pd.DataFrame({"town": town, "x": rng.normal(size=len(town)) + (town == "a")})
    with patch.object(level_medians, "KEPT_VALUES", 400_000):
        fit = dp.Impute(by="town").fit(cut(frame, [450_000, 900_000]))
        state = level_medians.LevelMedians(("x",), ("town",)).chunk(from_frame(frame))
    np.testing.assert_array_equal(fit.level_fill_, frame.groupby("town").median())
    assert fit.n_scans_ == 2
    assert len(pickle.dumps(state)) < 200_000


def test_medians_by_a_few_declared_levels_are_exact_even_if_they_drift():
    frame = with_levels(awkward(0, 40_000), 0).astype({"town": "category"})
    fit = dp.Impute(NUMBERS, by="town").fit(cut(frame, [10_000, 20_000, 30_000]))
    np.testing.assert_array_equal(fit.level_fill_, frame.groupby("town")[NUMBERS].median())
    assert fit.n_scans_ == 2


@pytest.mark.parametrize("share", [0, 0.1, 0.5, 1])
def test_drop_missing_keeps_what_pandas_would(share):
    frame = with_levels(awkward(0, 100), 0).assign(
        half=[1, None] * 50, none=np.nan, day=pd.to_datetime(["2024-01-01", None, None, None] * 25)
    )
    kept = fitted(dp.DropMissing(share), frame, 1).transform(frame)
    assert_same_bits(kept, frame.loc[:, frame.isna().mean() <= share])


@few
@given(seed=seeds)
def test_clip_caps_at_numpys_quantiles(seed):
    frame = with_infinities(awkward(seed))
    low, high = np.nanquantile(frame, [0.1, 0.8], axis=0)
    fit = fitted(dp.Clip(tails=(0.1, 0.2)), frame, seed)
    assert_close(fit.transform(frame), frame.clip(low, high, axis=1), 1e-13)


def test_clip_leaves_open_a_side_that_has_no_cap():
    old = pd.DataFrame({"x": [1.0, 2, 3], "none": np.nan, "wild": [-np.inf, 0, np.inf]})
    new = pd.DataFrame(dict.fromkeys(old, (-9.0, 9.0)))
    assert_same_bits(dp.Clip(tails=(None, 0)).fit(old).transform(new), new.assign(x=[-9.0, 3]))


@few
@given(seed=seeds)
def test_robust_scale_matches_scikit_learn_and_inverts(seed):
    frame = awkward(seed)
    fit = fitted(dp.RobustScale(), frame, seed)
    expected = RobustScaler().set_output(transform="pandas").fit_transform(frame)
    assert_close(fit.transform(frame), expected, 1e-7)
    assert_close(fit.inverse_transform(fit.transform(frame)), frame, 1e-12)


def test_robust_scale_minds_infinities_only_if_they_reach_a_quartile():
    frame = pd.DataFrame({"x": [-np.inf, 1, 2, 3, np.inf], "none": np.nan})
    assert_same_bits(dp.RobustScale().fit_transform(frame), (frame - 2) / 2)
    with pytest.raises(ValueError, match="'x' holds infinity"):
        dp.RobustScale().fit(frame[2:])


def test_bin_gives_the_recorded_bins_of_r_recipes():
    for case in json.loads(Path(__file__).with_name("discretize.json").read_text()):
        old, new = (pd.DataFrame({"x": case[key]}, dtype=float) for key in ("old", "new"))
        found = fitted(dp.Bin(bins=case["bins"]), old, 0).transform(new).x
        assert found.cat.codes.tolist() == case["codes"]


@few
@given(seed=seeds)
def test_bin_cuts_as_pandas_does_at_exact_quantiles(seed):
    frame = with_infinities(awkward(seed)).assign(none=np.nan)
    found = collect(fitted(dp.Bin(bins=4), frame, seed).transform(shuffled_cuts(frame, seed)))
    for label, column in frame.items():
        values = np.sort(column.dropna())
        inner = np.quantile(values, [0.25, 0.5, 0.75]) if len(values) else values
        edges = np.unique([edge for edge in inner if values[0] < edge < values[-1]])
        codes = np.where(column.isna(), -1, (column.to_numpy()[:, None] > edges).sum(axis=1))
        assert found[label].cat.codes.tolist() == codes.tolist()
        assert not found[label].cat.ordered


def test_bin_takes_edges_without_a_scan():
    frame = pd.DataFrame({"x": [-np.inf, 0, 0.5, 1, 7, np.nan]})
    fit = dp.Bin(bins=[-np.inf, 0, 1, 1]).fit(frame)
    assert fit.transform(frame).x.cat.codes.tolist() == [0, 0, 1, 1, 2, -1]
    assert fit.n_scans_ == 0


@pytest.mark.filterwarnings("ignore:n_quantiles")
@pytest.mark.parametrize("output", ["normal", "uniform"])
@few
@given(seed=seeds)
def test_rank_normalize_matches_scikit_learn_both_ways(output, seed):
    frame, new = awkward(seed), awkward(seed + 1, 50)
    oracle = QuantileTransformer(output_distribution=output, subsample=None)
    oracle.set_output(transform="pandas").fit(frame)
    fit = fitted(dp.RankNormalize(output=output), frame, seed)
    for table in (frame, new):
        assert_close(fit.transform(table), expected := oracle.transform(table), 1e-8)
        np.testing.assert_allclose(
            fit.inverse_transform(expected), oracle.inverse_transform(expected), 1e-9, 1e-9
        )


def test_rank_normalize_on_infinities_gaps_and_tiny_units():
    frame = pd.DataFrame({"x": [1e-9, 2e-9, 3e-9], "none": np.nan})
    with pytest.warns(UserWarning, match="'none' has no values"):
        fit = dp.RankNormalize().fit(frame)
    found = fit.transform(pd.DataFrame({"x": [-np.inf, 2e-9, np.inf], "none": 4.0}))
    assert found.round(1).to_dict("list") == {"x": [-5.2, 0, 5.2], "none": [4, 4, 4]}
    with pytest.raises(ValueError, match="'x' holds infinity"):
        dp.RankNormalize().fit(pd.DataFrame({"x": [1, np.inf]}))


def steps():
    return [
        dp.DropMissing(0.9),
        dp.Clip(tails=0.05),
        dp.RobustScale(["plain", "far"]),
        dp.RankNormalize("drifting", n_quantiles=50),
        dp.Bin("tied", bins=3),
        dp.Impute(),
    ]


def test_the_steps_share_one_scan_and_equal_separate_fits():
    frame = expected = awkward(0, 500).assign(none=np.nan)
    fit = dp.Recipe(steps()).fit((watched := Watched(frame)).frame)
    for step in steps():
        expected = step.fit_transform(expected)
    assert_close(fit.transform(frame), expected, 1e-12)
    assert watched.scans == 1
    assert fit.explain(frame).n_scans == 2


def test_the_steps_fit_on_a_cluster_and_survive_yaml_and_saving(client, tmp_path):
    frame = with_levels(awkward(1, 12_000), 1)
    recipe = dp.Recipe([dp.Impute("far", by=["town", "floor"]), *steps()])
    (tmp_path / "recipe.yaml").write_text(recipe_yaml(recipe))
    fit = read_recipe(tmp_path / "recipe.yaml").fit(cut(frame, [5000, 7000]))
    fit.save(tmp_path / "model")
    loaded = dp.load(tmp_path / "model")
    assert repr(loaded) == repr(fit)
    assert_close(loaded.transform(cut(frame, [9])), recipe.fit_transform(frame), 1e-12)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (dp.Impute(strategy="mode"), "'median', 'mean' or a number"),
        (dp.Impute(strategy=np.nan), "'median', 'mean' or a number"),
        (dp.Impute(strategy=0, by="town"), "Leave out by"),
        (dp.Impute(by="flat"), "'flat' is the outcome"),
        (dp.Impute("town"), "'town' must be"),
        (dp.DropMissing(50), "from 0 to 1"),
        (dp.Clip(tails=(0.05, 0.95)), "add up to less than 1"),
        (dp.Clip(tails=-1), "from 0 to 1"),
        (dp.Bin(bins=1), "from 2 to"),
        (dp.Bin(bins=[3, 1]), "increasing order"),
        (dp.Bin(bins=[1, np.nan]), "must be a number"),
        (dp.RankNormalize(output="gauss"), "output cannot be"),
    ],
    ids=str,
)
def test_a_bad_option_is_refused_before_any_scan(step, message):
    watched = Watched(with_levels(awkward(0, 40), 0))
    with pytest.raises(ValueError, match=message):
        step.fit(watched.frame, "flat")
    assert watched.scans == 0


@pytest.mark.parametrize("strategy", ["median", "mean"])
def test_a_column_of_by_that_is_named_is_filled_from_the_whole(strategy):
    cars = pd.DataFrame({"doors": [2, 2, 4, 4, None], "age": [1, None, 8, 9, 3]})
    filled = dp.Impute(["doors", "age"], strategy=strategy, by="doors").fit_transform(cars)
    assert filled.to_dict("list") == {"doors": [2, 2, 4, 4, 3], "age": [1, 1, 8, 9, 3]}
