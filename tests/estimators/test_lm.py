import numpy as np
import pandas as pd
import pytest

import daskprep as dp
from tests.formula.answers import recorded, sales
from tests.helpers import Watched, assert_close, assert_same_bits, uneven

FORMULA = "y ~ town * x + ns(heap, df=2, boundary_knots=c(-1, 3)) + paid"


@recorded("lm")
def test_the_fit_is_that_of_r(case):
    for data in sales(), uneven(sales()):
        fit = dp.lm(case["formula"], data)
        assert_close(fit.coef_, pd.Series(case["coef"], case["columns"], dtype=float))
        assert (fit.n_rows_, fit.sigma_, fit.r_squared_) == pytest.approx(
            (case["n_rows"], case["sigma"], case["r_squared"])
        )


def test_predictions_are_the_matrix_times_the_coefficients_on_a_cluster(client):
    fit = dp.lm(FORMULA, uneven(sales()))
    expected = (dp.model_matrix(FORMULA, sales()) @ fit.coef_).rename("prediction")
    assert expected.isna().sum() == 3
    assert_close(fit.predict(uneven(sales().drop(columns="y"))), expected)


def test_a_partition_larger_than_one_slice_gives_numpys_answer():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"g": rng.integers(100, size=45_000), "y": rng.normal(size=45_000)})
    fit = dp.lm("y ~ 0 + factor(g)", data)
    np.testing.assert_allclose(fit.predict(data), data.groupby("g").y.transform("mean"), atol=1e-12)


def test_a_large_offset_costs_no_coefficient():
    data = pd.DataFrame({"t": 1e6 + np.arange(50.0)}).assign(y=lambda d: 3 * (d.t - 1e6))
    assert dp.lm("y ~ t", uneven(data)).coef_["t"] == pytest.approx(3, rel=1e-9)


def test_a_dependent_column_counts_as_zero_but_its_gaps_show():
    data = pd.DataFrame({"a": [1, 2, 3], "b": [2, 4, 6], "y": [2, 3, 4]})
    predicted = dp.lm("y ~ a + b", data).predict(pd.DataFrame({"a": [5, 5], "b": [0, np.nan]}))
    np.testing.assert_allclose(predicted, [6, np.nan])


def test_a_level_that_only_incomplete_rows_have_is_dropped():
    data = pd.DataFrame({"g": list("abbcc"), "y": [np.nan, 1, 3, 5, 7]})
    assert dp.lm("y ~ g", data).coef_.to_dict() == pytest.approx({"(Intercept)": 2, "gc": 4})
    assert dp.lm("y ~ g", data, unseen="missing").predict(data).isna().tolist()[:2] == [True, False]


def test_rows_outside_the_given_levels_are_not_dropped_silently():
    with pytest.raises(ValueError, match="'shop' has a level not seen in fit: 'north'"):
        dp.lm("y ~ shop", sales(), levels={"shop": ["east", "west"]})


@pytest.mark.parametrize(
    ("formula", "scans"),
    [("y ~ x + paid + size", 1), ("y ~ shop", 2), ("y ~ town + bs(x)", 2)],
)
def test_a_fit_takes_another_scan_only_for_levels_or_knots(formula, scans):
    watched = Watched(sales())
    fit = dp.lm(formula, watched.frame)
    fit.predict(watched.frame)
    assert watched.scans == fit.n_scans_ == scans


def test_a_loaded_fit_predicts_the_same_bits(tmp_path):
    fit = dp.lm(FORMULA, sales())
    fit.save(tmp_path / "model")
    assert_same_bits(dp.load(tmp_path / "model").transform(sales()), fit.transform(sales()))


def test_an_array_gets_a_vector_of_predictions():
    data = np.array([[1.0, 3], [2, 5], [4, 9]])
    np.testing.assert_allclose(dp.lm("`1` ~ .", data).predict(data), [3, 5, 9])


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("~ x", "needs a response"),
        ("town ~ x", "numeric or boolean"),
        ("y ~ log(heap):paid", r"'log\(heap\)' holds infinity"),
        ("y ~ I(x + NA)", "no row has"),
        ("y ~ town + I(x + NA)", "no row has"),
    ],
)
def test_a_fit_that_cannot_be_made_is_explained(formula, message):
    with pytest.raises(ValueError, match=message):
        dp.lm(formula, sales())


def test_a_recipe_refuses_a_linear_model_as_a_step():
    cars = pd.DataFrame({"age": [1, 2, 3], "price": [9, 7, 4]})
    with pytest.raises(ValueError, match="lm cannot be a step"):
        dp.Recipe([dp.PreProcess(), dp.lm("price ~ age", cars)]).fit(cars)


def test_records_are_predicted_as_numbers():
    fit = dp.lm("y ~ x", pd.DataFrame({"x": [1, 2, 3], "y": [3, 5, 7]}))
    assert fit.predict({"x": 10}) == pytest.approx(21)
    assert fit.predict([{"x": 10}, {"x": None}]) == [pytest.approx(21), None]
