import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeCV

import daskprep as dp
from daskprep.recipe_file import read_recipe
from tests.helpers import Watched, shuffled_cuts
from tests.reporting.test_report import AWKWARD, paste


def homes(n=1200, seed=0):
    """The price bends with age, goes by postcode and street, and with area only in a flat."""
    rng, effects = np.random.default_rng(seed), np.random.default_rng(9).normal(size=(2, 60))
    frame = pd.DataFrame(
        {
            "id": rng.permutation(n),
            "owner": [f"owner {seed} {i}" for i in range(n)],
            "age": rng.uniform(0, 80, n),
            "area": rng.normal(90, 20, n),
            "plot": rng.lognormal(0, 1, n),
            "postcode": rng.integers(0, 40, n),
            "street": rng.integers(0, 60, n),
            "kind": rng.choice(["flat", "house"], n),
            "heating": pd.Categorical(rng.choice(["gas", "oil"], n)),
            "garden": rng.random(n) < 0.5,
            "castle": (np.arange(n) % 50 == 0).astype(int),
            "sold": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, n), "D"),
            "note": np.where(np.arange(n) % 333 == 1, rng.normal(size=n), np.nan),
        }
    )
    price = abs(frame.age - 40) / 10 + frame["plot"] + 6 * frame.castle + rng.normal(0, 0.3, n)
    price += (frame.area - 90) / 10 * (frame.kind == "flat")
    price += effects[0, frame.postcode] + effects[1, frame.street]
    return frame.assign(street=frame.street.map("street {}".format), price=price)


@pytest.fixture(scope="module")
def found():
    return dp.report(homes(), "price")


def held_out_score(recipe, train, test, y):
    train, test = recipe.fit_transform(train, y), recipe.transform(test)
    model = RidgeCV().fit(train.drop(columns=y), train[y])
    return model.score(test.drop(columns=y), test[y])


def test_a_linear_model_gets_the_bends_codes_and_products_that_it_needs(found):
    assert held_out_score(found.recipe, homes(), homes(seed=1), "price") > 0.9
    names = set(found.recipe.fit(homes(), "price").get_feature_names_out())
    assert {"castle", "postcode_level", "street"} <= names
    assert any(name.startswith("age_over_") for name in names)
    assert names & {"area_x_kind_house", "kind_house_x_area"}
    assert names.isdisjoint({"id", "owner", "note"})


def test_a_straight_line_is_left_straight_however_skewed():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.lognormal(0, 1.5, 2000), "z": rng.normal(size=2000)})
    frame["y"] = 2 * frame.x - frame.z
    prepared = dp.report(frame, "y").recipe.fit_transform(frame, "y")
    assert list(prepared) == ["x", "z", "y"]
    assert prepared.x.corr(frame.x) == pytest.approx(1)


def test_a_wild_value_that_the_outcome_does_not_follow_is_capped():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=1000)}).eval("y = x")
    frame.loc[0, "x"] = 99999
    prepared = dp.report(frame, "y").recipe.fit_transform(frame, "y")
    assert prepared.x.corr(frame.y) > 0.98


@pytest.mark.parametrize(
    ("model", "y"), [("linear", "price"), ("linear", None), ("linear", "band"), ("trees", "price")]
)
def test_new_levels_and_new_gaps_leave_no_gap(model, y, tmp_path):
    train, new = (
        homes(n, seed).assign(band=lambda f: np.array(list("abc"))[np.digitize(f.price, [2, 4])])
        for n, seed in [(600, 0), (40, 1)]
    )
    found = dp.report(train, y, model=model)
    new = new.astype({"garden": "boolean", "heating": "str"})
    new.loc[:5, ["street", "kind", "heating", "postcode"]] = "Mews", "barn", "peat", 777
    new = new.mask(np.eye(*new.shape, k=-4, dtype=bool))
    new.loc[39] = new.loc[39].where([False] * new.shape[1])
    fit = found.recipe.fit(train, y)
    prepared = fit.transform(new.drop(columns=y or []))
    assert np.isfinite(prepared.to_numpy(float)).all()
    assert isinstance(fit[0], dp.Expect)

    (tmp_path / "recipe.yaml").write_text(found.recipe_yaml)
    expected = fit.transform(train)
    pd.testing.assert_frame_equal(paste(found, train), expected)
    from_file = read_recipe(tmp_path / "recipe.yaml").fit_transform(train, y)
    pd.testing.assert_frame_equal(from_file, expected)


def test_every_step_has_its_reason(found):
    comments = [line for line in found.recipe_code.splitlines() if line.startswith("    # ")]
    assert len(comments) == len(found.recipe.steps)


def test_trees_get_a_column_for_each_predictor_and_no_scaling():
    frame = homes(300)[["age", "kind", "garden", "price"]]
    prepared = dp.report(frame, "price", model="trees").recipe.fit_transform(frame, "price")
    assert list(prepared) == list(frame)
    assert prepared.age.equals(frame.age)


def test_without_an_outcome_a_factor_is_pooled_only_if_few_rows_go_to_other():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"flat": rng.integers(0, 300, 2000), "steep": rng.zipf(2, 2000)})
    prepared = dp.report(frame.astype(str)).recipe.fit_transform(frame.astype(str))
    assert prepared.flat.corr(frame.flat.map(frame.flat.value_counts())) == pytest.approx(1)
    assert 0 < prepared["steep.other"].mean() < 0.2


def test_a_long_table_gets_one_recipe_however_it_is_cut_in_two_scans():
    frame = homes(12_000)[["age", "area", "kind", "price"]]
    watched = Watched(frame)
    found = dp.report(watched.frame, "price")
    assert watched.scans == 2
    assert found.recipe_code == dp.report(shuffled_cuts(frame, 1), "price").recipe_code
    assert "in a sample of 10,000 rows" in found._repr_html_()


@pytest.mark.parametrize("names", [AWKWARD[:3], AWKWARD[2:], [0, 1, 2], ["or", "a`\\", "pi"]])
def test_odd_names_and_levels_stay_text_in_expressions(names):
    frame = homes(600)[["age", "area", "kind", "price"]]
    frame["kind"] = frame.kind.map({"flat": AWKWARD[0], "house": AWKWARD[3] + "\\"})
    expected = paste(dp.report(frame, "price"), frame)
    frame.columns = [*names, "price"]
    prepared = paste(dp.report(frame, "price"), frame)
    assert prepared.shape[1] > 6
    np.testing.assert_allclose(prepared, expected)


def test_new_columns_never_take_a_name_that_is_there():
    frame = homes(600)[["age", "kind", "postcode", "sold", "price"]]
    frame.loc[::7, "age"] = np.nan
    taken = ["age_missing", "kind.flat", "sold_month", "postcode_level"]
    frame[taken] = np.random.default_rng(0).normal(size=(600, 4))
    prepared = paste(dp.report(frame, "price"), frame)
    assert [prepared[name].corr(frame[name]) for name in taken] == pytest.approx([1] * 4)


def test_categories_that_do_not_occur_get_no_columns():
    frame = pd.DataFrame({"c": pd.Categorical(list("1212"), list(map(str, range(2000))))})
    assert list(paste(dp.report(frame), frame)) == ["c.1", "c.2", "c.other"]
