import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import daskprep as dp
from tests.helpers import Watched, assert_close, shuffled_cuts
from tests.tables import MAIN_JOB, noise, seeds, survey


def scans_to_fit(estimator, frame, y=None):
    watched = Watched(frame)
    assert estimator.fit(watched.frame, y).n_scans_ == watched.scans
    return watched.scans


def with_gaps(frame, *labels):
    return frame.assign(**{c: frame[c].mask(frame.index % 9 == i) for i, c in enumerate(labels)})


@pytest.mark.parametrize("n_rows", [200, 150_000])
def test_filters_scaling_and_pca_share_one_scan(n_rows):
    assert scans_to_fit(dp.PreProcess([*MAIN_JOB, "conditionalX"]), survey(n_rows), "paid") == 1


def test_the_main_job_takes_one_scan_on_a_cluster(client):
    estimator = dp.PreProcess(MAIN_JOB)
    assert scans_to_fit(estimator, survey()) == 1
    assert_close(estimator.rotation_, dp.PreProcess(MAIN_JOB).fit(survey()).rotation_)


def test_gaps_in_columns_that_stay_cost_no_scan():
    assert scans_to_fit(dp.PreProcess(MAIN_JOB), with_gaps(survey(), "b", "town")) == 1


@pytest.mark.parametrize("dropped", ["constant", "rare", "total"])
def test_gaps_in_a_dropped_column_cost_one_more_scan_and_no_rows(dropped):
    estimator = dp.PreProcess(MAIN_JOB)
    assert scans_to_fit(estimator, with_gaps(survey(), dropped)) == 2
    assert_close(estimator.rotation_, dp.PreProcess(MAIN_JOB).fit(survey()).rotation_)


def test_gaps_in_columns_dropped_before_and_by_linear_combo_cost_a_scan_each():
    assert scans_to_fit(dp.PreProcess(MAIN_JOB), with_gaps(survey(), "rare", "total")) == 3


def test_gaps_in_a_removed_column_cost_no_scan():
    estimator = dp.PreProcess({"remove": ["rare"], "pca": ["a", "b", "rare"]})
    assert scans_to_fit(estimator, with_gaps(survey(), "rare")) == 1


def test_gaps_in_a_column_that_an_earlier_filter_drops_cost_linear_combo_no_rows():
    frame = survey().assign(constant=[7, *[np.nan] * 199])
    assert list(dp.PreProcess(["zv", "linearCombo"]).fit(frame).removed_) == ["constant", "total"]


@pytest.mark.parametrize(
    "function", [dp.near_zero_var, dp.correlation, dp.covariance, dp.find_linear_combos]
)
def test_a_diagnostic_takes_one_scan(function):
    watched = Watched(with_gaps(survey(), "b"))
    function(watched.frame)
    assert watched.scans == 1


def test_transform_and_its_inverse_read_nothing_until_computed():
    fit, watched = dp.PreProcess(MAIN_JOB).fit(survey()), Watched(survey())
    restored = fit.inverse_transform(fit.transform(watched.frame))
    assert watched.scans == 0
    restored.compute()
    assert watched.scans == 1


@pytest.mark.parametrize(
    ("estimator", "n_scans"),
    [
        (dp.PreProcess({"remove": ["a"]}), 0),
        (dp.PreProcess(MAIN_JOB), 1),
        (dp.PreProcess(["zv", "range", "pca"]), 1),
        (dp.Recipe([dp.PreProcess("nzv"), dp.PreProcess("range"), dp.PreProcess("pca")]), 1),
        (dp.Recipe([dp.PreProcess(MAIN_JOB), dp.PreProcess("range")]), 2),
        (dp.Recipe([dp.PreProcess(["zv", "center"]), dp.PreProcess("linearCombo")]), 2),
    ],
    ids=["remove", "main job", "range", "affine steps", "after pca", "after a shift"],
)
def test_explain_reads_nothing_and_foretells_the_scans(estimator, n_scans):
    watched = Watched(survey())
    plan = estimator.explain(watched.frame)
    assert watched.scans == 0
    assert repr(plan).startswith(f"{n_scans} scan")
    assert plan.n_scans == n_scans == scans_to_fit(estimator, survey())


def test_a_scan_reads_only_the_columns_it_needs():
    watched = Watched(survey())
    dp.PreProcess({"center": ["a"], "nzv": ["rare"]}).fit(watched.frame)
    assert watched.columns_read == {("a", "rare")}


STEPS = [
    *("zv", "nzv", "corr", "linearCombo", "center", "scale", "range", "pca"),
    *("YeoJohnson", "invHyperbolicSine", "medianImpute", "spatialSign"),
]


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(seeds, st.lists(st.sampled_from(STEPS), min_size=2, max_size=6))
def test_a_recipe_equals_its_steps_fitted_one_by_one(seed, methods):
    rng = np.random.default_rng(seed)
    frame = survey(seed=seed).drop(columns="constant")
    frame = expected = with_gaps(frame, *rng.choice(["a", "rare", "twin", "town"], 2))
    steps = [dp.PreProcess(method, thresh=0.9, cutoff=0.6) for method in methods]
    result = dp.Recipe(steps).fit(shuffled_cuts(frame, seed), "paid").transform(frame)
    for step in steps:
        expected = step.fit_transform(expected, "paid")
    assert_close(result, expected, 1e-4 if "YeoJohnson" in methods else 1e-8)


def test_a_recipe_fits_copies_and_each_can_be_used_on_its_own():
    frame, steps = survey(), [dp.PreProcess("nzv"), dp.PreProcess("center")]
    recipe = dp.Recipe([steps[0], dp.Recipe(steps[1:], dtype="float32")]).fit(frame)
    assert not hasattr(steps[0], "removed_")
    assert list(recipe[0].removed_) == ["constant", "rare"]
    assert recipe.transform(frame).a.dtype == "float32"
    assert_close(recipe[1].transform(recipe[0].transform(frame)), recipe.transform(frame))


def test_a_recipe_step_may_name_the_columns_that_an_earlier_one_adds():
    recipe = dp.Recipe([dp.PreProcess("pca", pca_comp=2), dp.PreProcess({"range": ["PC2"]})])
    assert recipe.fit_transform(noise(30, 3)).PC2.max() == 1
    with pytest.raises(ValueError, match="no column 'PC3'"):
        dp.Recipe([recipe[0], dp.PreProcess({"range": ["PC3"]})]).fit(noise(30, 3))


def test_a_mistake_in_a_late_step_is_refused_before_any_read():
    watched = Watched(pd.DataFrame({"x": [1, 2, 3, 4]}))
    with pytest.raises(ValueError, match="no column 'z'"):
        dp.Recipe([dp.PreProcess("nzv"), dp.PreProcess({"range": ["z"]})]).fit(watched.frame)
    assert watched.scans == 0


def test_a_dropped_total_that_only_inherits_gaps_costs_no_scan():
    data = survey()
    data = data.assign(a=data.a.mask(data.index % 7 == 0), b=data.b.mask(data.index % 5 == 0))
    data = data.assign(sum_of_two=data.a + 3 * data.b, flat=data.b * 0)
    watched = Watched(data)
    fit = dp.PreProcess(MAIN_JOB, cutoff=0.999).fit(watched.frame)
    assert {"sum_of_two", "flat"} <= set(fit.removed_)
    assert watched.scans == 1
    alone = dp.PreProcess("pca").fit(data.drop(columns=list(fit.removed_)))
    np.testing.assert_allclose(fit.rotation_, alone.rotation_, atol=1e-9)


def test_short_partitions_that_are_joined_give_the_same_fit(tmp_path):
    data = survey().assign(gappy=lambda frame: frame.a.mask(frame.index % 9 == 0))
    for number, rows in enumerate(np.array_split(np.arange(len(data)), 40)):
        data.iloc[rows].to_parquet(tmp_path / f"{number}.parquet")
    estimator = dp.PreProcess(["nzv", "corr", "knnImpute"], sample_rows=50)
    expected = estimator.fit_transform(data)
    result = estimator.fit(dp.read(tmp_path)).transform(data)
    np.testing.assert_allclose(
        result.select_dtypes("number"), expected.select_dtypes("number"), atol=1e-9
    )


def test_transform_reads_nothing_even_of_a_frame_whose_divisions_take_a_read():
    data = survey()
    watched = Watched(data)
    dp.PreProcess("center").fit(data.drop(columns="a")).transform(watched.frame.set_index("a"))
    assert watched.scans == 0
