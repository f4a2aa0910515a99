import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import interpolate

import daskprep as dp
from tests.formula.answers import assert_first_rows, recorded, sales
from tests.helpers import Watched, assert_close, assert_same_bits, uneven

KINDS = {"bs": dp.BSpline, "ns": dp.NaturalSpline}


def table(values):
    return pd.DataFrame({"x": values})


def skewed(n_rows=40_000):
    return table(np.random.default_rng(0).lognormal(size=n_rows))


@recorded("spline")
def test_knots_and_values_are_those_of_r_even_beyond_the_boundary(case):
    column = case["column"]
    fit = KINDS[case["kind"]](column, **case["options"]).fit(uneven(sales()[[column]]))
    np.testing.assert_allclose(fit.knots_[column], case["knots"], atol=1e-12)
    assert_first_rows(fit.transform(pd.DataFrame({column: case["new"]})), case["values"])


@given(st.integers(1, 12), st.sampled_from([0, 1, 5, 150]), st.sampled_from([1e-150, 1, 1e150]))
def test_the_basis_is_scipys_at_any_degree_and_scale(degree, n_knots, scale):
    data = skewed(500) * scale
    fit = dp.BSpline("x", df=n_knots + degree + 1, degree=degree, intercept=True).fit(data)
    knots = np.sort(np.r_[fit.knots_["x"], np.repeat(fit.boundary_knots_["x"], degree + 1)])
    expected = interpolate.BSpline.design_matrix(data.x.to_numpy(copy=True), knots, degree)
    basis = fit.transform(data).to_numpy()
    np.testing.assert_allclose(basis, expected.toarray(), atol=1e-9)
    assert (basis >= 0).all()


@pytest.mark.parametrize(
    ("options", "scans"),
    [({"df": 6}, 1), ({}, 1), ({"knots": [1], "boundary_knots": [0, 9]}, 0)],
)
def test_a_fit_takes_only_the_scans_that_its_knots_need(options, scans):
    watched = Watched(skewed().assign(z=lambda data: data.x * 2))
    dp.BSpline(["x", "z"], **options).fit_transform(watched.frame)
    assert watched.scans == scans


def test_independent_splines_share_their_scans():
    watched = Watched(skewed().assign(z=lambda data: data.x * 2))
    dp.Recipe([dp.BSpline("x", df=5), dp.NaturalSpline("z", df=4)]).fit(watched.frame)
    assert watched.scans == 1


def test_knots_are_exact_quantiles_on_a_cluster(client):
    data = skewed()
    fit = dp.NaturalSpline("x", df=4).fit(uneven(data))
    np.testing.assert_allclose(fit.knots_["x"], np.quantile(data.x, [0.25, 0.5, 0.75]), rtol=1e-15)
    assert_close(fit.transform(uneven(data)), fit.transform(data[::-1])[::-1])


def test_new_columns_stand_where_the_old_one_did_and_keep_its_gaps():
    data = pd.DataFrame({"a": list("pqr"), "x": pd.array([1, None, 3]), "y": [1, 2, 3]})
    result = dp.BSpline("x", dtype="float32").fit_transform(data, "y")
    assert list(result) == ["a", "x_bs1", "x_bs2", "x_bs3", "y"]
    assert result.isna().sum(axis=1).tolist() == [0, 3, 0]
    assert (result.x_bs1.dtype, result.y.dtype) == (np.float32, np.int64)


def test_a_loaded_fit_gives_the_same_bits(tmp_path):
    fit = dp.NaturalSpline("x", knots=np.array([1, 2])).fit(sales())
    fit.save(tmp_path / "model")
    assert_same_bits(dp.load(tmp_path / "model").transform(sales()), fit.transform(sales()))


def test_knots_that_all_fall_on_the_boundary_get_a_warning_from_bs():
    with pytest.warns(UserWarning, match="'x' are 0"):
        fit = dp.BSpline("x", df=4).fit(table([0, 0, 0, 0, 1]))
    assert fit.knots_["x"].tolist() == [0]


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([2, 2, 2], {}, "'x' is constant"),
        ([np.nan, np.nan], {"df": 3}, "'x' has no values"),
        ([1, 2], {"df": 3, "boundary_knots": [5, 6]}, "no values within boundary_knots"),
        ([1, 2, np.inf], {}, "'x' holds infinity"),
        ([0, 0, 0, 0, 1], {"df": 2}, "would all lie on the boundary"),
        (["a", "b"], {}, "'x' must be numeric"),
        ([1, 2], {"knots": [7]}, "7 is not inside the range of column 'x'"),
        ([1, 2], {"knots": ["a"]}, "finite numbers"),
        ([1, 2], {"boundary_knots": [1, 1]}, "two different numbers"),
        ([1, 2], {"df": 10**9}, "df must be"),
    ],
)
def test_a_spline_that_cannot_be_made_is_explained(values, options, message):
    with pytest.raises(ValueError, match=message):
        dp.NaturalSpline("x", **options).fit(table(values))
