"""ModelMatrix, and what all formulas share."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import daskprep as dp
from tests.formula.answers import assert_first_rows, recorded, sales
from tests.helpers import Watched, assert_close, assert_same_bits, collect, shuffled_cuts, uneven

RICH = "y ~ shop * town + size + paid:x + bs(x, df=5) + ns(log(x), df=2) + factor(k) + I(x > 1)"


def names(formula, data=None, **options):
    return list(dp.model_matrix(formula, sales() if data is None else data, **options))


@recorded("matrix")
def test_the_matrix_is_the_one_that_r_makes(case):
    for data in sales(), uneven(sales()):
        matrix = collect(dp.model_matrix(case["formula"], data, contrasts=case["contrasts"]))
        assert list(matrix) == case["columns"]
        assert_first_rows(matrix, case["values"])


@given(st.integers(0, 1000))
def test_the_matrix_does_not_depend_on_where_partitions_split(seed):
    matrix, expected = (dp.model_matrix(RICH, d) for d in (shuffled_cuts(sales(), seed), sales()))
    assert matrix.dtypes.equals(expected.dtypes)
    assert_close(matrix, expected)


def test_a_cluster_gives_the_same_matrix(client):
    assert_close(dp.model_matrix(RICH, uneven(sales())), dp.model_matrix(RICH, sales()))


def test_a_loaded_fit_gives_the_same_bits(tmp_path):
    fit = dp.ModelMatrix(RICH, contrasts={"shop": "sum"}).fit(sales(), np.arange(24))
    fit.save(tmp_path / "model")
    loaded = dp.load(tmp_path / "model")
    assert_same_bits(loaded.transform(sales()), fit.transform(sales()))
    assert repr(loaded) == repr(fit)


def test_one_new_row_gets_the_levels_and_knots_of_the_fit():
    fit = dp.ModelMatrix(RICH).fit(sales())
    row = sales().iloc[[9], :0:-1].assign(extra="ignored")
    assert_close(fit.transform(row), fit.transform(sales()).iloc[[9]])
    assert fit.transform(row[:0]).dtypes.equals(fit.transform(row).dtypes)


@pytest.mark.parametrize(
    ("formula", "scans"),
    [
        ("~ shop * paid + log(x) + bs(x, boundary_knots=c(0, 9))", 0),
        ("~ town + factor(k) + bs(x)", 1),
        ("~ town + factor(k > 1) + bs(x, df=5) + ns(log(x), df=3)", 2),
    ],
)
def test_levels_and_knots_share_scans_and_transform_takes_none(formula, scans):
    data = pd.concat([sales()] * 1000, ignore_index=True)
    watched = Watched(data.assign(x=data.x + np.linspace(0, 5, len(data))))
    estimator = dp.ModelMatrix(formula)
    assert estimator.explain(watched.frame).n_scans == scans
    estimator.fit_transform(watched.frame)
    assert watched.scans == estimator.n_scans_ == scans


def test_knots_are_carried_through_an_earlier_scaling():
    data = pd.DataFrame({"x": np.random.default_rng(0).lognormal(size=9000)})
    steps = [dp.PreProcess(), dp.ModelMatrix("~ bs(x, df=5)")]
    recipe = dp.Recipe(steps).fit(uneven(data))
    assert recipe.n_scans_ == 1
    assert_close(recipe.transform(data), steps[1].fit_transform(steps[0].fit_transform(data)))


def test_given_levels_set_the_baseline_and_need_no_scan():
    levels = {"town": ["bath", "ayr", "cork"], "k": [10, 2, 1]}
    fit = dp.ModelMatrix("~ town + k", levels=levels).fit(uneven(sales()))
    assert list(fit.get_feature_names_out()) == ["(Intercept)", "townayr", "towncork", "k2", "k1"]
    assert fit.n_scans_ == 0


def test_options_may_name_the_column_inside_factor():
    assert names("~ factor(k)", contrasts={"k": "sum"})[1:] == ["factor(k)1", "factor(k)2"]


def test_factor_tells_large_whole_numbers_apart():
    data = pd.DataFrame({"id": [2**53, 2**53 + 1]})
    assert dp.model_matrix("~ 0 + factor(id)", data).to_numpy().tolist() == [[1, 0], [0, 1]]


def test_polynomial_contrasts_stay_orthonormal_with_many_levels():
    data = pd.DataFrame({"rank": pd.Categorical(range(200), ordered=True)})
    columns = dp.model_matrix("~ rank", data).to_numpy()[:, 1:]
    np.testing.assert_allclose(columns.T @ columns, np.eye(199), atol=1e-12)
    # The highest degree alternates in sign, from a positive last value.
    assert columns[100, -1] < 0 < columns[101, -1]


def test_awkward_names_work_bare_or_in_backticks():
    data = pd.DataFrame({"a.b": [1.0, 2], "net pay": [3, 4], "größe": [5, 6], "None": [7, 8]})
    formula = "~ 0 + log(a.b) + `net pay` + sqrt(`net pay`) + größe + None"
    assert names(formula, data) == ["log(a.b)", "net pay", "sqrt(`net pay`)", "größe", "None"]


def test_an_array_comes_back_as_an_array():
    matrix = dp.model_matrix("`0` ~ .^2", np.array([[1.0, 2, 3], [4, 5, 6]]))
    assert matrix.tolist() == [[1, 2, 3, 6], [1, 5, 6, 30]]


def test_the_outcome_is_never_a_predictor():
    data = sales()[["y", "x"]]
    assert names("log(y) ~ .", data) == ["(Intercept)", "x"]
    assert list(dp.ModelMatrix("~ .").fit_transform(data, "y")) == ["(Intercept)", "x"]
    with pytest.raises(ValueError, match="'y' is the outcome"):
        dp.ModelMatrix("~ x + I(y^2)").fit(data, "y")


def test_a_date_is_refused_unless_it_is_left_out():
    data = pd.DataFrame({"x": [1, 2], "sold on": pd.to_datetime(["2020-01-01", "2020-01-02"])})
    with pytest.raises(ValueError, match=r"DateParts.*- `sold on`"):
        names("~ .", data)
    assert names("~ . - `sold on`", data) == ["(Intercept)", "x"]


def test_a_mistake_is_underlined():
    with pytest.raises(ValueError) as raised:
        names("y ~ x + log(haep) + town")
    assert str(raised.value).splitlines() == [
        "The data has no column 'haep'. Did you mean 'heap'?",
        "  y ~ x + log(haep) + town",
        "              ^^^^",
    ]


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("town + x", {}, "needs a '~'"),
        ("y ~ x ~ town", {}, "Unexpected '~'"),
        ("y ~ town +", {}, "the text ends"),
        ("y ~ (x + town", {}, "never closed"),
        ("y ~ `x + town", {}, "never closed"),
        ("y ~ x town", {}, "backticks"),
        ("yy ~ .", {}, "no column 'yy'"),
        ("y ~ y + town", {}, "is the response"),
        ("y ~ 2 * x", {}, r"inside I\(\)"),
        ("y ~ x > 1", {}, r"inside I\(\)"),
        ("y ~ x^0.5", {}, "whole number"),
        ("y ~ log(town)", {}, "town is text"),
        ("y ~ I(x - mean(x))", {}, r"mean\(\) is an aggregate"),
        ("y ~ poly(x, 2)", {}, r"bs\(x, degree = 2\)"),
        ("y ~ log(bs(x))", {}, "on its own"),
        ("y ~ bs(town)", {}, "needs numbers"),
        ("y ~ bs(x, dof=3)", {}, "cannot take 'dof'"),
        ("y ~ bs(x, df=k)", {}, "Expected a constant"),
        ("y ~ ns(x, df=2.5)", {}, "df must be a whole number"),
        ("y ~ 0", {}, "no columns"),
        (None, {}, "A formula is text"),
        ("~ town", {"contrasts": {"town": "helmet"}}, "Did you mean 'helmert'"),
        ("~ town + x", {"contrasts": {"x": "sum"}}, "'x', which is not a factor"),
        ("~ town", {"levels": {"twon": ["a"]}}, "Did you mean 'town'"),
        ("~ town", {"levels": {"town": ["a", "a"]}}, "no gaps or repeats"),
        ("~ town", {"unseen": "ignore"}, "unseen cannot be"),
    ],
)
def test_a_mistake_is_explained_before_any_scan(formula, options, message):
    watched = Watched(sales())
    with pytest.raises(ValueError, match=message):
        dp.ModelMatrix(formula, **options).fit(watched.frame)
    assert watched.scans == 0


@pytest.mark.parametrize(
    "formula",
    [
        "~ " + "x0 + " * 30_000 + "x1",
        "~ " + "(" * 5000 + "x0" + ")" * 5000,
        "~ I(" + "-" * 5000 + "x0)",
        "~ I(" + "x0^" * 5000 + "2)",
        "~ .^40",
        "~ " + "*".join(f"x{i}" for i in range(40)),
        "~ " + ":".join(f"x{i}" for i in range(40)),
        "~ " + " + ".join([".:."] * 1000),
    ],
    ids=range(8),
)
def test_a_formula_past_a_limit_is_refused(formula):
    with pytest.raises(ValueError, match="past the limit"):
        names(formula, pd.DataFrame(np.ones((2, 40))).add_prefix("x"))


def test_too_many_columns_are_refused_before_they_are_made():
    data = pd.DataFrame({name: pd.Categorical(range(1000)) for name in "abc"})
    with pytest.raises(ValueError, match=r"1,000,000,001 columns.*'a:b:c'"):
        names("~ a:b:c", data)


def test_a_sum_of_thousands_of_terms_is_not_too_deep():
    data = pd.DataFrame(np.ones((2, 3000))).add_prefix("x")
    assert names("~ 0 + " + " + ".join(data), data) == list(data)
