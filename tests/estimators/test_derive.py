import numpy as np
import pandas as pd
import pytest

import daskprep as dp
from tests.formula.answers import sales
from tests.helpers import Watched, assert_close, assert_same_bits, collect, every_layout, uneven

EXPRESSIONS = {"twice": "2 * x", "big": "twice > 2", "where": "ifelse(big, town, 'away')"}


def test_each_column_sees_those_before_it_and_needs_no_scan():
    watched, data = Watched(sales()), sales()
    lazy = dp.Derive(EXPRESSIONS).fit_transform(watched.frame)
    assert watched.scans == 0
    result = lazy.compute()
    assert list(result) == [*data, *EXPRESSIONS]
    assert result.dtypes.iloc[-3:].equals(lazy.dtypes.iloc[-3:])
    assert_close(
        result["where"],
        data.town.where(data.x > 1, "away").mask(data.x.isna()).rename("where").astype("string"),
    )


def test_an_existing_column_is_replaced_where_it_stands():
    data = sales()
    assert_close(dp.Derive({"x": "log(x)"}).fit_transform(data), data.assign(x=np.log(data.x)))
    assert data.equals(sales())


def test_later_steps_learn_from_derived_columns():
    steps = [dp.PreProcess("range"), dp.Derive(EXPRESSIONS), dp.DummyVars("~ where + big + twice")]
    expected = sales()
    for step in steps:
        expected = step.fit_transform(expected)
    assert_close(dp.Recipe(steps).fit_transform(uneven(sales())), expected)


def test_steps_on_either_side_share_a_scan():
    watched = Watched(sales())
    steps = [dp.BSpline("x"), dp.Derive({"z": "x_bs1 * k"}), dp.PreProcess({"center": ["heap"]})]
    dp.Recipe(steps).fit(watched.frame)
    assert watched.scans == 1


def test_a_loaded_fit_gives_the_same_bits(tmp_path):
    fit = dp.Derive(EXPRESSIONS).fit(sales())
    fit.save(tmp_path / "model")
    assert_same_bits(dp.load(tmp_path / "model").transform(sales()), fit.transform(sales()))


def test_a_new_row_of_gaps_keeps_the_dtypes_of_the_fit():
    fit = dp.Derive(EXPRESSIONS).fit(sales())
    result = fit.transform(pd.DataFrame({"x": [None], "town": [np.nan]}))[list(EXPRESSIONS)]
    assert result.isna().all(axis=None)
    assert result.dtypes.equals(fit.transform(sales()).dtypes[list(EXPRESSIONS)])


@pytest.mark.parametrize(
    "columns", [{"z": "y + 1"}, {"z": lambda data: data["y"] + 1}, {"y": "x"}], ids=range(3)
)
def test_the_outcome_can_be_neither_read_nor_replaced(columns):
    with pytest.raises(ValueError, match="the outcome"):
        dp.Derive(columns).fit(sales(), "y")


@every_layout
@pytest.mark.parametrize(
    ("function", "dtype", "scans"),
    [
        (lambda data: data.x * data.k, float, 0),
        (lambda data: np.where(data.k > 1, "many", "one"), "string", 0),
        (lambda data: data.apply(lambda row: row.k > 2, axis=1), "boolean", 0),
        (lambda data: pd.cut(data.k, [0, 5, 20], labels=["low", "high"]), None, 0),
        (lambda data: data.town.astype("category"), "string", 0),
        (lambda data: data.town.map({"ayr": "north", "bath": "south"}), "string", 1),
        (
            lambda data: (
                data.town.dropna().map(lambda t: {"ayr": 1, "bath": 2}[t]).reindex(data.index)
            ),
            float,
            1,
        ),
    ],
)
def test_a_function_gives_one_dtype_in_every_partition(layout, function, dtype, scans):
    fit = dp.Derive({"z": function}).fit(layout(sales()))
    result = fit.transform(layout(sales()))
    expected = pd.Series(function(sales()), name="z")
    assert_close(collect(result).z, expected.astype(dtype or expected.dtype))
    assert (result.z.dtype, fit.n_scans_) == (collect(result).z.dtype, scans)


def test_functions_and_expressions_work_on_a_cluster(client):
    derive = dp.Derive({**EXPRESSIONS, "z": lambda data: data.twice + 1})
    assert_close(derive.fit_transform(uneven(sales())), derive.fit_transform(sales()))


def test_save_refuses_a_function_by_name(tmp_path):
    fit = dp.Recipe([dp.Derive({"ratio": lambda data: data.x / 2})]).fit(sales())
    with pytest.raises(ValueError, match=r"Cannot save.*'ratio'"):
        fit.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (lambda data: data.x - data.x.mean(), "aggregate"),
        (lambda data: data.x / data.x.max(), "aggregate"),
        (lambda data: data.x.fillna(data.x.median()), "aggregate"),
        (lambda data: data.k.cumsum(), "aggregate"),
        (lambda data: data.x.shift(), "aggregate"),
        (lambda data: data.x.sum(), "one value for each row"),
        (lambda data: data.x.sort_values(ascending=False), "order and index"),
        (3, "an expression or a function"),
    ],
)
def test_a_function_that_is_not_row_by_row_is_refused(rule, message):
    with pytest.raises(ValueError, match=f"'z'.*{message}"):
        dp.Derive({"z": rule}).fit(sales())


@every_layout
@pytest.mark.parametrize(
    "rule",
    [
        lambda data: data.town.astype("category").cat.codes,
        lambda data: (data.day - data.day.min()).dt.days,
    ],
    ids=["codes", "days since the first"],
)
def test_an_aggregate_that_only_the_real_rows_show_is_refused(layout, rule):
    table = pd.DataFrame({"town": list("abcdefghij") * 4, "day": pd.date_range("2024", periods=40)})
    with pytest.raises(ValueError, match=r"'z'.*aggregate"):
        collect(dp.Derive({"z": rule}).fit_transform(layout(table)))


def test_a_function_that_needs_more_than_one_row_to_run_is_not_taken_for_an_aggregate():
    split = dp.Derive({"z": lambda data: data.name.str.split(expand=True)[1]})
    assert split.fit_transform(pd.DataFrame({"name": ["Cher", "Ann Lee"]})).z[1] == "Lee"


def test_a_function_sees_text_from_parquet_as_text(tmp_path):
    dp.write(pd.DataFrame({"size": ["1", "2"] * 500}), tmp_path / "sizes")
    derive = dp.Derive({"z": lambda data: (data["size"] + "0").astype(float)})
    assert derive.fit_transform(dp.read(tmp_path / "sizes")).z.sum().compute() == 15_000
