import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

import daskprep as dp
from tests.formula.answers import assert_first_rows, recorded, sales
from tests.helpers import Watched, assert_close, collect, cut, every_layout, uneven

nan = np.nan


def table(*values, dtype=None):
    return pd.DataFrame({"g": pd.Series(values, dtype=dtype)})


def assert_rows(frame, rows):
    np.testing.assert_array_equal(collect(frame).to_numpy(), rows)


@recorded("dummy")
def test_the_columns_are_those_that_caret_makes(case):
    fit = dp.DummyVars(case["formula"], full_rank=case["full_rank"]).fit(sales())
    assert list(fit.get_feature_names_out()) == case["columns"]
    assert_first_rows(fit.transform(sales()), case["values"])


@every_layout
@pytest.mark.parametrize(
    "dtype", [object, "string", "string[python]", "category", pd.ArrowDtype(pa.string())]
)
def test_every_text_dtype_gives_sorted_float32_indicators_that_keep_gaps(layout, dtype):
    result = dp.DummyVars(sep="_").fit_transform(layout(table("b", None, "B", "a", dtype=dtype)))
    assert result.dtypes.to_dict() == dict.fromkeys(["g_B", "g_a", "g_b"], np.float32)
    assert_rows(result, [[0, 0, 1], [nan, nan, nan], [1, 0, 0], [0, 1, 0]])


def test_unknown_categories_need_no_categorize():
    data = cut(table("c", "b", "a", "c"), [2]).astype("category")
    assert_rows(dp.DummyVars().fit_transform(data), np.eye(3)[[2, 1, 0, 2]])


@every_layout
@pytest.mark.parametrize("dtype", [object, "boolean", "bool[pyarrow]"])
def test_booleans_have_both_levels_however_their_gaps_are_stored(layout, dtype):
    result = dp.DummyVars().fit_transform(layout(table(True, None, dtype=dtype)))
    assert list(result) == ["gFALSE", "gTRUE"]
    assert_rows(result, [[0, 1], [nan, nan]])


def test_new_data_is_matched_by_label():
    fit = dp.DummyVars().fit(table("a", "b", "c"))
    assert_rows(fit.transform(table("b", dtype=pd.CategoricalDtype(["z", "b"]))), [[0, 1, 0]])
    assert_rows(fit.transform(table(nan)), [[nan, nan, nan]])
    numbered = dp.DummyVars().fit(table(4, 6, dtype="category"))
    assert_rows(numbered.transform(table(6.0, nan)), [[0, 1], [nan, nan]])


def test_bytes_are_levels_like_text():
    assert list(dp.DummyVars().fit_transform(table(b"b", b"a"))) == ["g.a", "g.b"]


def test_an_unseen_level_obeys_the_option():
    seen, new = table("a", "b"), table("b", "Cork")
    assert_rows(dp.DummyVars(unseen="zero").fit(seen).transform(new), [[0, 1], [0, 0]])
    assert_rows(dp.DummyVars(unseen="missing").fit(seen).transform(new), [[0, 1], [nan, nan]])
    lazy = dp.DummyVars().fit(seen).transform(uneven(new))
    with pytest.raises(ValueError, match="'g' has a level not seen in fit: 'Cork'"):
        lazy.compute()


def test_hundreds_of_levels_each_get_their_own_column():
    for n_levels in 255, 256, 300:
        data = table(*(f"{i:03}" for i in range(n_levels)), None)
        expected = np.r_[np.eye(n_levels), np.full((1, n_levels), nan)]
        assert_rows(dp.DummyVars().fit_transform(data), expected)


def test_naming_options():
    def names(formula, **options):
        return list(dp.DummyVars(formula, **options).fit_transform(sales()))

    assert names("~ town:paid", sep="=")[:2] == ["town=ayr:paidFALSE", "town=bath:paidFALSE"]
    assert names("~ town:shop", levels_only=True)[:3] == ["ayr:west", "bath:west", "ayr:east"]
    assert names("~ town + paid + factor(k)", drop2nd=True)[:3] == [
        *("town.ayr", "paidFALSE", "factor(k)1")
    ]


def test_clashing_names_are_refused():
    with pytest.raises(ValueError, match="'h' shares 'b' with 'g'"):
        dp.DummyVars(levels_only=True).fit(table("a", "b").assign(h=["b", "c"]))
    with pytest.raises(ValueError, match=r"called 'g\.a'"):
        dp.DummyVars().fit(table("a", "b").assign(**{"g.a": 1}))


def test_one_level_has_an_indicator_but_no_contrast():
    data = table("a", "a").assign(x=1)
    assert list(dp.DummyVars().fit_transform(data)) == ["g.a", "x"]
    assert list(dp.DummyVars(full_rank=True).fit_transform(data)) == ["x"]


def test_a_column_of_gaps_is_named_in_a_warning():
    with pytest.warns(UserWarning, match="'g' has no values"):
        assert list(dp.DummyVars().fit_transform(table(None, dtype="string").assign(x=1))) == ["x"]


def test_too_many_levels_end_the_scan_with_a_pointer_to_pool_rare():
    data = table(*map(str, range(1001)))
    for layout in data, cut(data, [500]), data.astype("category"):
        with pytest.raises(ValueError, match=r"'g' has more than 1,000 levels.*PoolRare"):
            dp.DummyVars().fit(layout)
    assert len(dp.DummyVars(max_levels=1001).fit(data).levels_["g"]) == 1001


def test_lists_are_refused_by_name():
    with pytest.raises(ValueError, match="'g' holds values that cannot be counted"):
        dp.DummyVars().fit(table([1], [2]))


def test_levels_that_are_intervals_or_dates_survive_saving(tmp_path):
    days = pd.Categorical(pd.to_datetime(["2020-01-02", "2020-01-01"]))
    data = pd.DataFrame({"bin": pd.cut([1, 7], [0, 5, 10]).as_unordered(), "day": days})
    dp.DummyVars().fit(data).save(tmp_path / "model")
    result = dp.load(tmp_path / "model").transform(data)
    assert list(result) == ["bin.(0, 5]", "bin.(5, 10]", "day.2020-01-01", "day.2020-01-02"]
    assert_rows(result, [[1, 0, 0, 1], [0, 1, 1, 0]])


def test_writing_to_the_output_leaves_the_input_alone():
    data = sales()
    result = dp.DummyVars().fit_transform(data)
    result.iloc[:, :] = 0
    assert data.equals(sales())


def test_a_column_that_is_only_passed_on_is_summarised_in_the_scan_for_levels():
    watched = Watched(sales()[["y", "x", "heap", "town"]])
    steps = [dp.DummyVars(), dp.BSpline("heap"), dp.PreProcess({"center": ["x"]})]
    recipe = dp.Recipe(steps).fit(watched.frame, "y")
    assert watched.scans == 1
    expected = sales()[["x", "heap", "town"]]
    for step in steps:
        expected = step.fit_transform(expected)
    assert_close(recipe.transform(sales()), expected.assign(y=sales().y))


def test_levels_are_gathered_in_an_earlier_steps_scan():
    watched = Watched(sales())
    dp.Recipe([dp.PreProcess(), dp.PoolRare("shop"), dp.DummyVars()]).fit(watched.frame)
    assert watched.scans == 1


def test_a_column_that_an_earlier_step_drops_or_pools_is_not_refused():
    data = table(*"aaabc").assign(id=list("pqrst"), x=range(5), day=pd.Timestamp(0))
    first = dp.PreProcess({"center": ["x"], "remove": ["id", "day"]})
    recipe = dp.Recipe([first, dp.PoolRare("g", min_share=0.5), dp.DummyVars(max_levels=2)])
    assert list(recipe.fit_transform(data)) == ["g.a", "g.other", "x"]


def test_inputs_whose_columns_are_all_dropped_later_are_not_needed():
    recipe = dp.Recipe([dp.DummyVars("~ x + town"), dp.Drop(["town.ayr", "town.bath"])])
    assert_close(recipe.fit(sales()).transform(sales()[["x"]]), sales()[["x"]])


def test_it_feeds_a_scikit_learn_pipeline():
    pipeline = clone(make_pipeline(dp.DummyVars(full_rank=True), LinearRegression()))
    pipeline.fit(table("a", "b", "b"), [1, 2, 4])
    assert pipeline.predict(table("b")) == pytest.approx([3])
