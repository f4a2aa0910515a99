import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from scipy import optimize, special, stats

import daskprep as dp
from tests.helpers import Watched, assert_close, cut, every_layout, shuffled_cuts
from tests.tables import MAIN_JOB, seeds, standardised, survey

SEARCHES = ["BoxCox", "YeoJohnson", "expoTrans"]
# One size is kept whole, and the other is binned.
SIZES = [300, 30_000]


def column(values):
    return pd.DataFrame({"x": values})


def skewed(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    normal = rng.normal(size=n_rows)
    return pd.DataFrame(
        {
            "lognormal": np.exp(normal),
            "sorted": np.sort(rng.gamma(3, size=n_rows)),
            "counts": 1.0 + rng.poisson(4, n_rows),
            "left": 20 - rng.gamma(8, size=n_rows) / 3,
            "twenty orders": 10 ** rng.uniform(-10, 10, n_rows),
            "outlier": np.r_[1e6, 10 + normal[1:]],
            "gappy": np.where(normal > 1, np.nan, rng.gamma(2, size=n_rows)),
        }
    )


def maximum(likelihood, bound):
    options = {"xatol": 1e-10 * bound}
    return optimize.minimize_scalar(
        lambda p: -likelihood(p), bounds=(-bound, bound), options=options
    ).x


@pytest.mark.parametrize("n_rows", SIZES)
def test_box_cox_picks_the_best_lambda_of_its_grid(n_rows):
    frame, grid = skewed(n_rows), -2 + 0.1 * np.arange(41)
    fit = dp.PreProcess("BoxCox", fudge=0).fit(cut(frame, [7, n_rows // 2]))
    result = fit.transform(frame)
    for label, values in frame.items():
        logs = np.log(values.dropna().to_numpy())
        # At a geometric mean of 1 the likelihood is the variance alone.
        best = grid[special.boxcox(np.exp(logs - logs.mean()), grid[:, None]).var(axis=1).argmin()]
        assert fit.lambdas_[label] == best
        np.testing.assert_allclose(result[label], stats.boxcox(values, best), rtol=1e-9)


@pytest.mark.parametrize("n_rows", SIZES)
def test_yeo_johnson_finds_the_maximum_over_all_rows(n_rows):
    frame = skewed(n_rows).eval("both = lognormal - 2").eval("negative = -counts")
    frame = frame.drop(columns="left").assign(wide=frame["twenty orders"] * np.sign(frame.both))
    fit = dp.PreProcess("YeoJohnson").fit(cut(frame, [7, n_rows // 2]))
    result = fit.transform(frame)
    for label, values in frame.items():
        present = values.dropna().to_numpy()
        best = maximum(lambda power, x=present: stats.yeojohnson_llf(power, x), 3)
        assert fit.lambdas_[label] == pytest.approx(best, abs=1e-5)
        expected = stats.yeojohnson(present, fit.lambdas_[label] if abs(best) > 1e-3 else 0.0)
        np.testing.assert_allclose(result[label].dropna(), expected, rtol=1e-9)


@pytest.mark.parametrize("n_rows", SIZES)
def test_expo_trans_finds_the_maximum_over_all_rows(n_rows):
    frame = skewed(n_rows).drop(columns="outlier").eval("wage = 1e4 * sorted")
    fit = dp.PreProcess("expoTrans").fit(cut(frame, [7, n_rows // 2]))
    for label, values in frame.items():
        z = standardised(values).dropna().to_numpy()
        best = maximum(lambda power, z=z: -np.log(np.var(np.expm1(power * z) / power)), 9)
        assert fit.lambdas_[label] * values.std() == pytest.approx(best, abs=1e-5)
    power = fit.lambdas_["wage"]
    assert_close(fit.transform(frame).wage, np.expm1(power * frame.wage) / power)


@given(seeds)
def test_lambda_does_not_depend_on_where_partitions_split(seed):
    frame = skewed(10_000, seed)[["sorted", "outlier", "gappy"]]
    fit = dp.PreProcess("YeoJohnson").fit(shuffled_cuts(frame, seed))
    assert_close(fit.lambdas_, dp.PreProcess("YeoJohnson").fit(frame).lambdas_, 1e-5)


def test_years_are_left_alone_by_yeo_johnson():
    years = column([1952, 1988, 1996, 2001, 2004, 2006, 2008, 2010])
    fit = dp.PreProcess("YeoJohnson").fit(years)
    assert fit.lambdas_.empty
    assert_close(fit.transform(years), years)


@pytest.mark.parametrize("n_rows", SIZES)
@pytest.mark.parametrize("method", [*SEARCHES, "invHyperbolicSine"])
def test_years_timestamps_and_huge_values_do_not_overflow(method, n_rows):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "years": 2025 - rng.poisson(9, n_rows),
            "seconds": 1.7e9 - rng.gamma(2, 1e6, n_rows),
            "nanoseconds": rng.integers(1.6e18, 1.7e18, n_rows),
            "huge": 10 ** rng.uniform(-5, 150, n_rows) * rng.choice([-1, 1], n_rows),
            "tiny": rng.gamma(2, 1e-20, n_rows),
        }
    )
    result = dp.PreProcess(method).fit(cut(frame, [100])).transform(frame)
    assert np.isfinite(result).all(axis=None)
    assert (result.nunique() > frame.nunique() / 2).all()


@pytest.mark.parametrize("method", ["BoxCox", "YeoJohnson"])
def test_large_values_keep_their_digits_under_a_negative_power(method, tmp_path):
    frame = column(1e9 * (1 + np.random.default_rng(0).normal(size=3000) / 12) ** (-1 / 1.9))
    dp.PreProcess([method, "center", "scale"]).fit(cut(frame, [9])).save(tmp_path / "model")
    fit = dp.load(tmp_path / "model")
    assert fit.lambdas_["x"] < -1.5
    shifted = frame + (method == "YeoJohnson")
    assert_close(fit.transform(frame), standardised(-(shifted ** fit.lambdas_["x"])))
    assert_close(fit.inverse_transform(fit.transform(frame)), frame)


def test_box_cox_keeps_timestamps_apart():
    frame = column(1.7e9 + np.random.default_rng(0).gamma(2, 1e6, 3000))
    assert_close(dp.PreProcess("BoxCox").fit_transform(frame).rank(), frame.rank())


@pytest.mark.parametrize("method", [*SEARCHES, "invHyperbolicSine"])
def test_each_has_an_inverse(method):
    frame = skewed(300).drop(columns=["twenty orders", "outlier"]).eval("both = lognormal - 2")
    fit = dp.PreProcess([method, "center", "scale"]).fit(frame)
    assert_close(fit.inverse_transform(fit.transform(cut(frame, [9]))), frame, 1e-8)


@every_layout
@pytest.mark.parametrize("method", SEARCHES)
def test_columns_with_few_values_are_skipped(layout, method):
    frame = pd.DataFrame({"two": [1, 2, 2, 1, 1], "none": np.nan, "three": [1, 2, 2, 1, 5]})
    assert list(dp.PreProcess(method).fit(layout(frame)).lambdas_.index) == ["three"]
    assert dp.PreProcess(method, num_unique=4).fit(layout(frame)).lambdas_.empty


def test_one_zero_in_any_partition_makes_box_cox_skip_the_column():
    frame = skewed(300)[["lognormal"]]
    frame.iloc[-1] = 0
    assert_close(dp.PreProcess("BoxCox").fit_transform(cut(frame, [100, 299])), frame)


@pytest.mark.parametrize(
    ("power", "expected"),
    [(-0.2, [-np.inf, np.nan]), (0.2, [-5, np.nan]), (0.8, [0, -1]), (1.2, [-1 / 1.2, np.nan])],
)
def test_the_fudge_snaps_as_carets_does_and_new_values_get_the_limit(power, expected):
    normal = stats.norm.ppf((np.arange(999) + 0.5) / 999)
    fit = dp.PreProcess("BoxCox").fit(column((1 + normal / 5) ** (1 / power)))
    assert fit.lambdas_["x"] == pytest.approx(power)
    np.testing.assert_allclose(fit.transform(column([0, -1])).x, expected)


def test_asinh_is_true_at_both_ends():
    result = dp.PreProcess("invHyperbolicSine").fit_transform(column([-1e9, 1e200]))
    np.testing.assert_allclose(result.x, [-np.log(2e9), np.log(2e200)])


@pytest.mark.parametrize("method", SEARCHES)
def test_infinity_is_refused_by_name(method):
    with pytest.raises(ValueError, match="'x' holds infinity"):
        dp.PreProcess(method).fit(column([1, 2, 3, np.inf]))


@pytest.mark.parametrize("n_rows", SIZES)
def test_yeo_johnson_centring_and_scaling_take_at_most_two_scans(n_rows):
    frame = skewed(n_rows)
    watched, estimator = Watched(frame), dp.PreProcess(["YeoJohnson", "center", "scale"])
    result = estimator.fit(watched.frame).transform(frame)
    assert watched.scans <= estimator.explain(watched.frame).n_scans <= 2
    assert_close(result, standardised(result))


@pytest.mark.parametrize("gappy", ["b", "rare", "twin", "total"])
def test_the_main_job_with_yeo_johnson_and_medians_takes_at_most_three_scans(gappy):
    frame = survey(20_000)
    frame[gappy] = frame[gappy].mask(frame.index % 9 == 0)
    watched = Watched(frame)
    fit = dp.PreProcess([*MAIN_JOB, "YeoJohnson", "medianImpute"]).fit(watched.frame)
    assert fit.n_scans_ == watched.scans <= 3
    before = dp.PreProcess([*MAIN_JOB[:-1], "YeoJohnson"]).fit_transform(frame)
    assert_close(fit.median_, before.select_dtypes("number").median(), 1e-6)


@pytest.mark.parametrize("method", ["BoxCox", "YeoJohnson", "expoTrans"])
def test_scaling_after_a_power_transform_needs_no_scan_of_its_own(method):
    rng, n = np.random.default_rng(0), 60_000
    data = pd.DataFrame(
        {
            "skewed": rng.lognormal(0, 2, n),
            "two_sided": rng.normal(0, 30, n) + rng.exponential(50, n),
            "sorted": np.sort(rng.gamma(2, 3, n)),
            "gappy": np.where(rng.random(n) < 0.1, np.nan, rng.normal(50, 2, n)),
            "flag": rng.integers(0, 2, n),
        }
    )
    watched = Watched(data)
    estimator = dp.PreProcess([method, "center", "scale"])
    assert estimator.explain(watched.frame).n_scans == 1
    result = estimator.fit(watched.frame).transform(data)
    assert watched.scans == 1
    np.testing.assert_allclose(result.mean(), 0, atol=3e-9)
    np.testing.assert_allclose(result.std(), 1, atol=3e-9)
