import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import daskprep as dp
from daskprep import select
from daskprep.recipe_file import read_recipe, recipe_yaml
from tests.containers import cells
from tests.helpers import Watched, assert_same_bits, every_layout
from tests.tables import noise

HOMES = pd.DataFrame(
    {
        "key": [2**60, 2**60 + 1, 2**60 + 2],
        "lot_SF": [1.0, 2, 3],
        "town": ["Ely", "Bath", "Ely"],
        "rooms": [10, 2, 10],
        "pool": [True, False, True],
        "sold": pd.date_range("2024", periods=3),
        "price": [5.0, 7, 9],
    }
)
CHOICES = [
    (select.numeric(), ["lot_SF", "rooms"]),
    (select.factors() | select.booleans(), ["town", "pool"]),
    (select.dates() | ["town"], ["town", "sold"]),
    (["rooms", "town"] & select.numeric(), ["rooms"]),
    (pd.Index(["rooms", "town"]) - select.numeric(), ["town"]),
    (select.numeric() - ["price", "rooms"], ["lot_SF"]),
    (~(select.matches("_SF$") | select.matches("^[tps]")), ["rooms"]),
    (["sold", select.matches("price|key|SF")], ["lot_SF", "sold"]),
    (select.matches("nothing"), []),
]


@pytest.mark.parametrize(("selector", "chosen"), CHOICES, ids=str)
def test_selectors_choose_among_predictors_in_python_yaml_and_a_saved_model(
    selector, chosen, tmp_path
):
    recipe = dp.Recipe([dp.Drop(selector)], ids="key")
    (tmp_path / "recipe.yaml").write_text(recipe_yaml(recipe))
    clone(recipe).fit(HOMES, "price").save(tmp_path / "model")
    for each in (recipe, read_recipe(tmp_path / "recipe.yaml"), dp.load(tmp_path / "model")):
        assert [c for c in HOMES if c not in each.fit_transform(HOMES, "price")] == chosen


def test_a_selector_sees_the_columns_that_reach_its_step_and_that_the_step_takes():
    steps = [
        dp.Drop(["rooms", "sold"]),
        dp.DummyVars(columns=select.factors()),
        dp.PreProcess({"center": select.matches("^town|pool") - ["rooms"]}),
    ]
    assert list(dp.Recipe(steps).fit(HOMES)[2].mean_.index) == ["town.Bath", "town.Ely"]


def test_a_mistyped_name_beside_a_selector_is_refused_before_any_scan():
    watched = Watched(HOMES)
    with pytest.raises(ValueError, match="Did you mean 'rooms'"):
        dp.PreProcess({"center": select.numeric() - ["romos"]}).fit(watched.frame)
    assert watched.scans == 0


@pytest.mark.parametrize("text", ["select.numeric(open('x', 'w'))", "select.matches('(')"])
def test_a_selector_in_yaml_is_never_run(text, tmp_path):
    (tmp_path / "recipe.yaml").write_text(f"- Drop: {text}")
    with pytest.raises(ValueError, match="is no selector"):
        read_recipe(tmp_path / "recipe.yaml")


@every_layout
def test_dummies_of_some_columns_stand_where_those_stood(layout):
    fit = dp.DummyVars(columns=["rooms", "town"]).fit(layout(HOMES), "price")
    expected = HOMES.drop(columns=["town", "rooms"])
    new = {
        "town.Bath": [0, 1, 0],
        "town.Ely": [1, 0, 1],
        "rooms.2": [0, 1, 0],
        "rooms.10": [1, 0, 1],
    }
    for i, (name, values) in enumerate(new.items()):
        expected.insert(2 + i, name, np.float32(values))
    assert_same_bits(fit.transform(layout(HOMES)), expected)
    assert fit.n_scans_ == 1


@every_layout
def test_numbers_as_factors_keep_their_order_and_their_new_values(layout):
    fit = dp.AsFactor(["rooms", "pool"]).fit(layout(HOMES))
    assert fit.levels_ == {"rooms": ["2", "10"], "pool": ["FALSE", "TRUE"]}
    new = HOMES.assign(rooms=[2.0, np.nan, 7])
    assert cells(fit.transform(layout(new)))["rooms"] == ["2", None, "7"]
    assert cells(fit.inverse_transform(fit.transform(new))) == cells(new)


@pytest.mark.parametrize(
    "step",
    [dp.Drop("key"), dp.Derive({"key": "rooms"}), dp.Derive({"k": "key"}), dp.DummyVars("~ key")],
)
def test_no_step_may_use_or_change_an_id(step):
    with pytest.raises(ValueError, match="'key' is an id"):
        dp.Recipe([dp.Recipe([step], ids=["key"])]).fit(HOMES)


def test_a_grid_search_tunes_and_skips_the_steps_of_a_recipe():
    frame = noise(90, 4)
    y = dp.PreProcess("pca", pca_comp=4).fit_transform(frame).PC4 > 0
    recipe = dp.Recipe([dp.PreProcess("pca"), ("cut", dp.Drop(select.matches("4")))])
    grid = {"recipe__preprocess__pca_comp": [1, 4], "recipe__cut": [recipe["cut"], "passthrough"]}
    search = GridSearchCV(make_pipeline(recipe, LogisticRegression()), grid, cv=3).fit(frame, y)
    assert search.best_params_ == {"recipe__preprocess__pca_comp": 4, "recipe__cut": "passthrough"}
    assert recipe["preprocess"].pca_comp is None


def test_steps_of_one_class_are_numbered_and_names_survive_yaml(tmp_path):
    recipe = dp.Recipe([dp.PreProcess("zv"), dp.PreProcess(), ("last", dp.Drop("town"))])
    (tmp_path / "recipe.yaml").write_text(recipe_yaml(recipe))
    fit = read_recipe(tmp_path / "recipe.yaml").fit(HOMES.drop(columns="key"))
    assert list(fit.named_steps) == ["preprocess-1", "preprocess-2", "last"]
    assert fit["preprocess-2"].mean_["lot_SF"] == 2
