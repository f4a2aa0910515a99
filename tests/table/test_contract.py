"""What a column is gets decided once, and new data is brought to that or refused by name."""

import datetime
from decimal import Decimal
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import duckdb
import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import daskprep as dp
from tests.containers import CONTAINERS, cells
from tests.helpers import Watched, collect, cut

every_container = pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
AB = {"a": [1, 2, 3], "b": [100, 200, 300]}


def objects(*values):
    return pd.DataFrame({"c": pd.Series(values, dtype=object)})


@pytest.mark.parametrize("make", [pl.DataFrame, pa.table, pa.record_batch])
def test_polars_and_arrow_are_matched_by_name_and_come_back_as_they_went_in(make, tmp_path):
    table = make({**AB, "y": [5, None, 7]})
    result = dp.PreProcess().fit(table, "y").transform(make({"b": AB["b"], "a": AB["a"]}))
    assert type(result) is type(table)
    assert cells(result) == {"a": [-1, 0, 1], "b": [-1, 0, 1]}
    assert (
        dp.PreProcess().fit_transform(table, "y").schema
        == make({"a": [1.0], "b": [1.0], "y": [5]}).schema
    )
    assert cells(dp.PreProcess().fit_transform(table, table["y"])).keys() == {"a", "b"}
    dp.write(table, tmp_path / "out")
    assert cells(dp.read(tmp_path / "out")) == {**AB, "y": [5, None, 7]}
    train, test = dp.create_folds(table, k=3)[0]
    assert (type(train), len(train) + len(test)) == (type(table), 3)


@pytest.mark.parametrize("lazy", [lambda: pl.LazyFrame(AB), lambda: duckdb.sql("select 1 a")])
def test_a_lazy_query_is_refused(lazy, tmp_path):
    for use in (dp.PreProcess().fit, dp.near_zero_var, lambda t: dp.write(t, tmp_path / "t")):
        with pytest.raises(ValueError, match="collect it"):
            use(lazy())


def from_parquet(frame, tmp_path, **options):
    frame.to_parquet(tmp_path / "t.parquet")
    return dd.read_parquet(tmp_path / "t.parquet", **options)


WAYS = {
    "pandas": lambda frame, _: frame,
    "from_pandas": lambda frame, _: dd.from_pandas(frame, 2),
    "derived": lambda frame, _: (
        dd.from_pandas(frame.add_prefix("_").assign(k=1), 2)
        .rename(columns={"_c": "c"})
        .query("k > 0")
        .drop(columns="k")
    ),
    "split": lambda frame, _: dp.down_sample(dd.from_pandas(frame.assign(k=1), 2), "k").drop(
        columns="k"
    ),
    "from_map": lambda frame, _: Watched(frame, 2).frame,
    "as objects": lambda frame, _: cut(frame, [1]),
    "read_parquet": from_parquet,
    "arrow reader": lambda frame, path: from_parquet(frame, path, filesystem="arrow"),
    "polars": lambda frame, _: CONTAINERS["polars"](frame),
}


@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
def test_whatever_becomes_of_objects_they_are_what_they_hold(way, tmp_path):
    for kind in (Decimal, float):
        numbers = way(objects(None, kind(1), kind(2), kind(3)), tmp_path)
        assert cells(dp.PreProcess().fit_transform(numbers)) == {"c": [None, -1, 0, 1]}
    assert list(dp.lm("c ~ I(c * 2)", numbers).coef_.index) == ["(Intercept)", "I(c * 2)"]
    paid = way(objects(True, None, False), tmp_path)
    assert cells(dp.DummyVars().fit_transform(paid))["cTRUE"] == [1, None, 0]
    days = way(objects(datetime.date(2024, 3, 1), None), tmp_path)
    month = dp.DateParts(dp.select.dates(), parts="month")
    assert cells(month.fit_transform(days)) == {"c_month": [3, None]}


def test_text_that_the_user_asked_for_stays_text():
    lazy = dd.from_pandas(objects(1, 2, 1), 1).astype({"c": "str"})
    assert list(dp.DummyVars().fit(lazy).get_feature_names_out()) == ["c.1", "c.2"]


def test_whole_numbers_too_long_for_a_float_are_codes():
    assert len(dp.DummyVars().fit(objects(2**60, 2**60 + 1)).levels_["c"]) == 2


def test_objects_that_change_kind_after_the_first_partition_are_a_factor_as_in_pandas():
    frame = objects(1, 2, "n/a")
    assert dp.DummyVars().fit(cut(frame, [2])).levels_ == dp.DummyVars().fit(frame).levels_


def test_a_decimal_outcome_is_split_like_its_floats():
    frame = pd.DataFrame({"y": [Decimal(i) / 4 for i in range(40)]})
    expected = dp.create_data_partition(frame.astype(float), "y")[0].index
    for data in (frame, dd.from_pandas(frame, 3)):
        assert collect(dp.create_data_partition(data, "y")[0]).index.equals(expected)


@every_container
def test_numbers_are_matched_to_the_one_level_that_they_can_mean(container):
    def pooled(levels, new):
        fit = dp.PoolRare().fit(pd.DataFrame({"c": levels}))
        return cells(fit.transform(container(pd.DataFrame({"c": new}))))["c"]

    assert pooled(["001", "002"], [1, 2, 3]) == ["001", "002", "other"]
    assert pooled(pd.Categorical(["1.10", "2"]), [1.1, np.nan, 2]) == ["1.10", None, "2"]
    assert pooled(pd.Categorical([1, 2]), ["1.0", "2"]) == ["1", "2"]
    for levels in (["01", "1"], ["Ely", "York"]):
        with pytest.raises(ValueError, match=r"'c' held text in fit.*dtype=\{'c': 'str'"):
            pooled(levels, [1, 1])


@pytest.mark.parametrize("levels", [["10", "20"], ["low", "high"]])
def test_an_array_of_text_is_levels(levels):
    frame = pd.DataFrame({"c": [levels[0], None, levels[0], levels[1]]}).fillna(np.nan)
    pipeline = make_pipeline(SimpleImputer(strategy="most_frequent"), dp.DummyVars())
    assert sorted(pipeline.fit_transform(frame).sum(axis=0)) == [1, 3]
    array = np.array([[levels[0], 1.5], [levels[1], 2.5]], dtype=object)
    for data in (array, array.tolist(), da.from_array(array, chunks=1)):
        result = collect(dp.DummyVars(full_rank=True).fit_transform(data))
        assert (result.dtype, result[:, 1].tolist()) == (float, [1.5, 2.5])


def test_polars_may_have_a_column_with_no_name_or_of_objects():
    frame = pl.DataFrame({"": [1.0, 2, 3], "a": pl.Series([Decimal(2), 4, 6.0], dtype=pl.Object)})
    assert cells(dp.PreProcess().fit_transform(frame)) == {"": [-1, 0, 1], "a": [-1, 0, 1]}


def test_an_arrow_dictionary_may_hold_gaps_and_repeats():
    column = pa.DictionaryArray.from_arrays([0, 1, 2, 3], ["x", "y", None, "x"])
    result = dp.DummyVars().fit_transform(pa.table({"a": column}))
    assert cells(result) == {"a.x": [1, 0, None, 1], "a.y": [0, 1, None, 0]}


def test_an_arrow_table_of_text_views_can_be_split():
    table = pa.table({"a": pa.array(["x", "y"] * 5, pa.string_view())})
    train, test = dp.create_data_partition(table, "a", p=0.8)
    assert (train.schema, len(train), sorted(test["a"].to_pylist())) == (
        table.schema,
        8,
        ["x", "y"],
    )


def test_the_index_of_a_frame_like_pandas_is_no_column():
    frame = nw.from_native(pd.DataFrame({"a": [1.0, 2, 3]}, index=[5, 3, 9]))
    assert list(dp.PreProcess().fit(frame).mean_.index) == ["a"]


def test_a_column_transformer_on_numbered_columns_works_as_with_a_standard_scaler():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(9, 3)))
    ours, theirs = (
        make_column_transformer((step, [2, 0])).set_output(transform="pandas").fit(frame)
        for step in (dp.PreProcess("center"), StandardScaler(with_std=False))
    )
    np.testing.assert_allclose(ours.transform(frame), theirs.transform(frame))
    assert list(ours.get_feature_names_out()) == ["preprocess__x2", "preprocess__x0"]
    assert list(ours.transform(frame)) == list(ours.get_feature_names_out())


@pytest.mark.parametrize(("output", "kind"), [("pandas", pd.DataFrame), ("polars", pl.DataFrame)])
def test_the_choice_of_output_is_saved(output, kind, tmp_path):
    array = pd.DataFrame(AB).to_numpy()
    dp.PreProcess().set_output(transform=output).fit(array).save(tmp_path / "model")
    result = dp.load(tmp_path / "model").transform(array)
    assert (type(result), cells(result)) == (kind, {"x0": [-1, 0, 1], "x1": [-1, 0, 1]})


# Type drift. Each family spells the same four values, one of them a gap, in many dtypes.

DAYS = pd.to_datetime(["2024-03-01", "2024-05-02", None, "2024-03-01"])


def spellings(values, *dtypes):
    series = pd.Series(values)
    # pandas 3.0 overwrites the gaps of dates that it converts to Arrow.
    return [series.copy().astype(dtype) for dtype in dtypes]


def families(rng):
    a, b = sorted(rng.choice(np.arange(2, 99), 2, replace=False).tolist())
    numbers, truths = [a, b, None, a], [True, False, None, True]
    return {
        "number": [
            *spellings(numbers, "f8", "f4", "Int64", "UInt8", "Float64", "double[pyarrow]"),
            *spellings(pd.array(numbers), "category", "int32[pyarrow]", "str"),
            pd.Series(numbers, dtype=object),
            pd.Series([v and Decimal(v) for v in numbers]),
            pd.Series([v and f"{v:03}" for v in numbers]),
            pd.Series([v and f"{v:.2f}" for v in numbers], dtype="category"),
        ],
        "truth": [
            *spellings(pd.array(truths), "boolean", object, "bool[pyarrow]", "category", "str"),
            pd.Series([1, 0, None, 1]),
            pd.Series(["true", "false", None, "true"]),
        ],
        "day": [
            *spellings(DAYS, "M8[s]", "M8[ns]", "timestamp[ms][pyarrow]", "category"),
            pd.Series([day.date() if day is not pd.NaT else None for day in DAYS]),
            pd.Series(DAYS.strftime("%Y-%m-%d")),
        ],
        "word": spellings(["Ely", "York", None, "Ely"], "str", "string", object, "category"),
        "span": [pd.Series(DAYS - DAYS[0])],
    }


def recipes():
    """Each would hide a drift: by pooling, by zeros, or by making text of it."""
    numbers = [dp.DateParts(dp.select.dates()), dp.PreProcess({"center": dp.select.numeric()})]
    last = [[dp.AsFactor(dp.select.booleans()), tidy] for tidy in (dp.PoolRare(), dp.FillLevels())]
    return [dp.Recipe(numbers + steps) for steps in (*last, [dp.DummyVars(unseen="zero")])]


def is_text(column):
    return pd.api.types.is_string_dtype(column.dropna())


@pytest.mark.filterwarnings("ignore:PreProcess")
@pytest.mark.parametrize("seed", range(6))
def test_any_drift_of_dtype_gives_the_right_answer_or_a_refusal(seed):
    """Between them the seeds cover every pair of dtypes in each container."""
    groups = families(np.random.default_rng(seed))
    columns = [(name, column) for name, group in groups.items() for column in group]
    as_numbers = {"number": groups["number"][0], "truth": pd.Series([1, 0, None, 1])}
    containers, n_right = list(CONTAINERS.values()), 0
    for i, (family, old) in enumerate(columns[:-1]):
        fit = recipes()[(i + seed) % 3].fit(old.to_frame("c"))

        def result(column, container=CONTAINERS["pandas"], fit=fit):
            return cells(fit.transform(container(column.to_frame("c"))))

        expected = result(old)
        for j, (its_family, new) in enumerate(columns):
            try:
                found = result(new, containers[(i + j + 2 * seed + seed // 3) % 6])
            except ValueError as error:
                assert "'c'" in str(error)
                continue
            if its_family == family and found == expected:
                n_right += 1
            else:
                # Other values, then, which must be read for what they are.
                is_alike = (is_text(old) and is_text(new)) or old.dtype == new.dtype == object
                meant = new.astype("str") if is_alike else as_numbers.get(its_family)
                # A column that was objects in fit may hold any.
                meant = new.astype(object) if meant is None and old.dtype == object else meant
                assert found == result(meant), (old, new)
    assert n_right > 200


def test_numbers_among_text_are_matched_to_levels_as_they_are_alone():
    def pooled(levels, *values):
        fit = dp.PoolRare().fit(pd.DataFrame({"c": levels}))
        return [row["c"] for row in fit.transform([{"c": value} for value in values])]

    found = pooled(["001", "002", "True"], 1, "002", None, 2.0, True, 7)
    assert found == ["001", "002", None, "002", "True", "other"]
    with pytest.raises(ValueError, match="cannot tell"):
        pooled(["01", "1"], "01", 1)
    assert pooled(objects(1, "01").c, "01", 1) == ["01", "1"]


@pytest.mark.parametrize("dtype", ["int64", "category"])
def test_codes_too_long_for_a_float_keep_their_digits_or_are_refused(dtype):
    codes = [2**60 + 1, 2**60 + 2]
    fit = dp.Recipe([dp.AsFactor("c"), dp.PoolRare()]).fit(objects(*codes).astype(dtype))
    for new in (objects(*codes, None), objects(*map(str, codes), None)):
        for data in (new, dd.from_pandas(new, 2)):
            assert cells(fit.transform(data)) == {"c": [*map(str, codes), None]}
    with pytest.raises(ValueError, match=r"'c'.*lost the last digits.*Int64"):
        fit.transform(objects(*codes).astype(float))


def test_blank_text_is_a_gap_among_numbers_booleans_and_dates():
    frame = pd.DataFrame({"n": [1, 3], "b": [True, False], "d": DAYS[:2]})
    fit = dp.Recipe([dp.DateParts("d", parts="month"), dp.DummyVars(full_rank=True)]).fit(frame)
    rows = [{"n": " 2", "b": "true ", "d": " 2024-07-01"}, {"n": "", "b": " ", "d": ""}]
    assert cells(fit.transform(rows)) == {"n": [2, None], "bTRUE": [1, None], "d_month": [7, None]}


def test_objects_are_dates_in_their_zone_or_with_bare_offsets_in_utc():
    times = pd.DatetimeIndex(["2024-01-01 23:00", None, "2024-07-01 03:00"], tz="America/New_York")
    offsets = [None if t is pd.NaT else datetime.datetime.fromisoformat(str(t)) for t in times]
    for frame, hours in ((objects(*times), [23, None, 3]), (objects(*offsets), [4, None, 7])):
        for data in (frame, dd.from_pandas(frame, 3), cut(frame, [1, 2])):
            step = dp.Recipe([dp.DateParts("c", parts="hour"), dp.PreProcess("zv")])
            assert cells(step.fit_transform(data)) == {"c_hour": hours}


def test_objects_are_followed_through_merges_and_copies_until_text_is_put_in_them():
    lazy = dd.from_pandas(objects(*map(Decimal, "123")).assign(k=[1, 2, 3]), 1)
    for data in (lazy.merge(lazy, on="k"), lazy.assign(d=lazy.c), lazy.c.rename("d").to_frame()):
        assert cells(dp.PreProcess().fit_transform(data)) == {c: [-1, 0, 1] for c in data.columns}
    filled = dd.from_pandas(objects(1, None), 1).fillna({"c": "none"})
    assert dp.DummyVars().fit(filled).levels_ == {"c": ["1", "none"]}


def test_unusual_columns_go_into_and_out_of_polars():
    wide = pl.DataFrame(AB, schema={"a": pl.Int128, "b": pl.Int128})
    result = dp.PreProcess().fit_transform(wide, "b")
    assert (result["a"].to_list(), result["b"].dtype) == ([-1, 0, 1], pl.Int128)
    mixed = objects(1, "a", None).assign(a=AB["a"])
    result = dp.PreProcess().set_output(transform="polars").fit_transform(mixed)
    assert result["c"].to_list() == ["1", "a", None]


def test_a_dict_of_columns_is_not_taken_for_one_record():
    with pytest.raises(ValueError, match=r"pd\.DataFrame"):
        dp.PreProcess().fit(AB)


@every_container
def test_a_model_of_format_1_knows_its_booleans_by_their_levels(container):
    # Derive({"n": "n > 1"}), then DummyVars(unseen="zero", full_rank=True).
    fit = dp.load(Path(__file__).with_name("booleans-format-1.model"))
    for paid in ([True, None, False], [1, None, 0], ["True", None, "False"]):
        result = fit.transform(container(pd.DataFrame({"paid": paid, "n": [5, 0, 5]})))
        assert cells(result) == {"paidTRUE": [1, None, 0], "nTRUE": [1, 0, 1]}


def test_true_and_one_are_different_levels_among_objects():
    for frame in (objects(True, 1, "x"), objects(1, True, "x")):
        assert sorted(dp.PoolRare().fit(frame).levels_["c"]) == ["1", "TRUE", "x"]


@pytest.mark.parametrize("step", [dp.PoolRare, dp.FillLevels, dp.CountEncode, dp.OrdinalEncode])
def test_a_column_of_lists_is_refused_by_name(step):
    with pytest.raises(ValueError, match=r"Column 'c' holds .* such as lists"):
        step().fit_transform(objects([1], [2, 3], None))
