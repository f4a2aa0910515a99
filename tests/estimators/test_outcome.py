import dask
import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

import daskprep as dp
from daskprep.recipe_file import read_recipe, recipe_yaml
from tests.helpers import Watched, assert_close, assert_same_bits, collect, shuffled_cuts, uneven

FIXED = {"log": np.log, "log1p": np.log1p, "sqrt": np.sqrt}
METHODS = [*FIXED, "BoxCox", "YeoJohnson"]


def houses(offset=0.0):
    rng = np.random.default_rng(0)
    area = rng.normal(size=300)
    price = offset + ((6 + area + rng.normal(size=300) / 3) ** 3).round()
    price[::17] = np.nan
    return pd.DataFrame({"area": area, "price": price, "town": rng.choice(list("abc"), 300)})


@pytest.mark.parametrize("offset", [0, 1e8])
@pytest.mark.parametrize("method", METHODS)
def test_the_outcome_is_transformed_and_comes_back(method, offset):
    frame = houses(offset)
    if method in FIXED:
        expected = frame.assign(price=FIXED[method](frame.price))
    else:
        expected = dp.PreProcess({method: ["price"]}).fit_transform(frame)
    fit = dp.TransformOutcome(method).fit(shuffled_cuts(frame, 3), "price")
    found = fit.transform(frame)
    assert_close(found, expected, 1e-5)
    assert_close(fit.inverse_outcome(found.price), frame.price)
    assert_close(fit.inverse_transform(found), frame)
    assert_same_bits(fit.transform(frame[["area", "town"]]), frame[["area", "town"]])
    assert fit.n_scans_ == 1


def test_predictions_come_back_in_the_container_they_came_in():
    undo = dp.TransformOutcome("sqrt").fit(houses(), "price").inverse_outcome
    series = pd.Series([2, None, 3], index=[7, 8, 9], name="guess", dtype="Int64")
    squares = series.astype(float) ** 2
    assert undo(3) == 9
    assert undo(np.array([[2], [3]])).tolist() == [[4], [9]]
    assert undo(pl.Series("guess", [2.0])).equals(pl.Series("guess", [4.0]), check_names=True)
    assert_close(undo(series), squares)
    assert_close(undo(series.to_frame()), squares.to_frame())
    lazy = undo(uneven(series.to_frame()).guess), undo(da.arange(3, chunks=2))
    assert all(map(dask.is_dask_collection, lazy))
    assert_close(lazy[0], squares)
    assert collect(lazy[1]).tolist() == [0, 1, 4]
    with pytest.raises(ValueError, match="one column"):
        undo(houses())


@pytest.mark.parametrize("method", ["sqrt", "BoxCox"])
def test_a_prediction_below_every_outcome_comes_back_as_zero(method):
    fit = dp.TransformOutcome(method).fit(houses(), "price")
    np.testing.assert_array_equal(fit.inverse_outcome([-50, np.nan]), [0, np.nan])


def test_later_steps_learn_from_the_new_scale_in_the_same_scan():
    frame = houses().dropna().assign(price=lambda f: np.where(f.area > 0, 4, 9))
    watched = Watched(frame)
    fit = dp.Recipe([dp.TransformOutcome("sqrt"), dp.ClassDist()]).fit(watched.frame, "price")
    assert fit.transform(frame).columns.tolist() == ["price", "dist.2", "dist.3"]
    assert watched.scans == 1


def test_a_recipe_keeps_the_new_scale_on_a_cluster_in_yaml_and_saved(client, tmp_path):
    frame = houses()
    steps = [dp.TransformOutcome("log"), dp.TransformOutcome("BoxCox"), dp.DummyVars()]
    (tmp_path / "recipe.yaml").write_text(recipe_yaml(dp.Recipe(steps)))
    read_recipe(tmp_path / "recipe.yaml").fit(uneven(frame), "price").save(tmp_path / "model")
    fit = dp.load(tmp_path / "model")
    price = fit.transform(uneven(frame)).price
    assert_close(fit.inverse_outcome(price), frame.price)
    assert "price" not in fit.transform(frame.drop(columns="price"))


@pytest.mark.parametrize(
    ("method", "value"), [("log", 0), ("log1p", -1), ("sqrt", -0.5), ("BoxCox", 0)]
)
def test_a_value_that_the_method_cannot_take_is_refused_in_fit_and_later(method, value):
    bad = houses().assign(price=lambda f: f.price.fillna(value))
    step = dp.TransformOutcome(method)
    for attempt in (
        lambda: step.fit(uneven(bad), "price"),
        lambda: dp.Recipe([dp.PreProcess(), step]).fit(bad, "price"),
        lambda: step.fit(houses(), "price").transform(bad),
    ):
        with pytest.raises(ValueError, match=f"'price' to be .* but it holds {value}"):
            attempt()


def test_an_outcome_that_could_not_be_handed_back_is_refused():
    frame, step = houses().dropna(), dp.TransformOutcome("log")
    with pytest.raises(ValueError, match="TransformedTargetRegressor"):
        make_pipeline(step, LinearRegression()).fit(frame[["area"]], frame.price)
    for y in (None, frame.price, frame.price.to_numpy()):
        with pytest.raises(ValueError, match="name of a column"):
            step.fit(frame, y)
    with pytest.raises(ValueError, match="holds no TransformOutcome"):
        dp.Recipe([dp.PreProcess()]).fit(frame, "price").inverse_outcome([1])
    with pytest.raises(ValueError, match="must be numeric"):
        step.fit(frame, "town")
