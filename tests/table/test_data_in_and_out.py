import datetime

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from dask.dataframe.utils import assert_eq
from hypothesis import given

import daskprep as dp
from tests.helpers import (
    Watched,
    assert_close,
    assert_same_bits,
    collect,
    cut,
    every_layout,
    shuffled_cuts,
)
from tests.tables import MAIN_JOB, as_floats, mixed_numbers, noise, seeds, standardised, survey


def other_types():
    days = pd.date_range("2024-03-30", periods=4)
    return pd.DataFrame(
        {
            "text": pd.array(["a", None, "b", "a"], dtype="str"),
            "x": [1, 2, 3, 6],
            "string": pd.array(["a", None, "b", "a"], dtype="string"),
            "flags": np.array([True, None, False, True], dtype=object),
            "lists": pd.Series([[1], [], [2, 3], None]),
            "bool": [True, False, True, True],
            "boolean": pd.array([True, None, True, False]),
            "level": pd.Categorical([3, 1, None, 3], [3, 2, 1], ordered=True),
            "day": days,
            "zoned": days.tz_localize("Europe/Paris"),
            "date": pd.array([datetime.date(2024, 1, 1)] * 4, dtype=pd.ArrowDtype(pa.date32())),
            "span": days - days[0],
            "month": days.to_period("M"),
            "complex": [1j, 2, 3, 4],
        }
    ).set_axis(pd.Index([5, 5, 2, 9], name="id"))


@every_layout
def test_columns_that_are_not_numeric_pass_through_in_place(layout):
    frame = other_types()
    result = dp.PreProcess("center").fit_transform(layout(frame))
    assert_same_bits(result, frame.assign(x=[-2.0, -1, 0, 3]))


@given(seeds)
def test_numbers_do_not_depend_on_dtypes_or_partitions(seed):
    frame, methods = mixed_numbers(seed), ["zv", "nzv", "corr", "center", "scale", "pca"]
    expected = dp.PreProcess(methods).fit_transform(as_floats(frame))
    assert_close(dp.PreProcess(methods).fit_transform(shuffled_cuts(frame, seed)), expected)


@every_layout
def test_a_nan_inside_an_arrow_column_is_a_gap(layout):
    values = pa.array([1, float("nan"), None, 3, 2], from_pandas=False)
    frame = pd.DataFrame({"x": pd.arrays.ArrowExtensionArray(values)})
    fit = dp.PreProcess().fit(layout(frame))
    assert (fit.mean_["x"], fit.std_["x"]) == (2, 1)
    assert dp.near_zero_var(layout(frame), save_metrics=True).percent_unique["x"] == 60


@pytest.mark.parametrize("dtype", ["int8", "uint8", "uint64", "float16", "Sparse[float64]"])
def test_small_unsigned_and_sparse_numbers_are_numbers(dtype):
    frame = pd.DataFrame({"x": [0, 120, 60, 120], "z": [100, 1, 2, 100]}, dtype=float)
    fit = dp.PreProcess(["zv", "nzv", "center", "scale"])
    assert_close(fit.fit_transform(frame.astype(dtype)), standardised(frame))


def test_a_lazy_result_has_true_meta_and_keeps_index_and_divisions():
    frame = survey().set_axis(pd.date_range("2024", periods=200, name="day"))
    frame["grade"] = pd.Categorical(["x", "y"] * 100)
    lazy = dd.from_pandas(frame, npartitions=4)
    result = dp.PreProcess(MAIN_JOB).fit_transform(lazy)
    assert result.divisions == lazy.divisions
    assert_eq(result, dp.PreProcess(MAIN_JOB).fit_transform(frame), check_freq=False)


def test_a_lazy_result_can_be_selected_filtered_and_joined_to_its_input():
    frame = noise(40, 3)
    lazy, expected = dd.from_pandas(frame, npartitions=4), standardised(frame)
    result = dp.PreProcess().fit_transform(lazy)
    assert_close(result["x1"], expected["x1"])
    assert_close(result[result.x0 > 0][["x2"]], expected[expected.x0 > 0][["x2"]])
    assert_close(result.assign(raw=lazy.x0), expected.assign(raw=frame.x0))
    assert_close(result.tail(3), expected.tail(3))
    assert len(result) == 40


@pytest.mark.parametrize("n_columns", [3, 120], ids=["small state", "large state"])
def test_results_of_two_fits_stay_apart_in_one_graph(n_columns):
    frame = noise(300, n_columns)
    lazy, estimator = cut(frame, [100]), dp.PreProcess("pca", thresh=1)
    first = estimator.fit(frame).transform(lazy)
    expected = estimator.transform(frame)
    second = estimator.fit(frame * 2 + 1).transform(lazy)
    first, second = dask.compute(first, second)
    assert_close(first, expected)
    assert_close(second, estimator.transform(frame))


def test_changing_what_an_estimator_shows_changes_no_result():
    frame = survey()
    fit = dp.PreProcess(MAIN_JOB).fit(frame)
    lazy, expected = fit.transform(cut(frame, [])), fit.transform(frame)
    for shown in (fit.mean_, fit.std_, fit.rotation_):
        shown.iloc[:] = 0.0
    fit.removed_.clear()
    fit.set_params(method="range", dtype="float32")
    assert_same_bits(lazy, expected)
    assert_same_bits(fit.transform(frame), expected)


@pytest.mark.parametrize("method", ["zv", "center", ["zv", "range"], MAIN_JOB], ids=str)
@pytest.mark.parametrize("frame", [survey(), noise(30, 3)], ids=["mixed", "floats"])
def test_the_input_is_neither_changed_nor_shared_with_the_output(method, frame):
    given = frame.copy()
    result = dp.PreProcess(method).fit_transform(given)
    result.iloc[0] = result.iloc[1]
    result.index.name = "renamed"
    assert_same_bits(given, frame)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("method", ["zv", "center", MAIN_JOB])
def test_an_array_comes_back_as_an_array_of_its_own(method, order):
    frame = noise(30, 3)
    array = np.array(frame, order=order)
    array.flags.writeable = False
    result = dp.PreProcess(method).fit_transform(array)
    np.testing.assert_allclose(result, dp.PreProcess(method).fit_transform(frame))
    assert result.flags.writeable
    assert not np.shares_memory(result, array)


def test_a_dask_array_comes_back_lazy_with_its_row_chunks():
    array = noise(30, 4).to_numpy()
    result = dp.PreProcess("pca", pca_comp=2).fit_transform(da.from_array(array, chunks=(7, 3)))
    assert result.chunks == ((7, 7, 7, 7, 2), (2,))
    expected = dp.PreProcess("pca", pca_comp=2).fit_transform(array)
    np.testing.assert_allclose(result.compute(), expected)


def test_a_dask_array_may_have_chunks_of_unknown_length():
    frame = noise(30, 3)
    result = dp.PreProcess().fit_transform(cut(frame, [4, 4, 20]).to_dask_array())
    np.testing.assert_allclose(result.compute(), standardised(frame))


def test_masked_values_are_gaps():
    assert dp.PreProcess().fit(np.ma.masked_equal([[1], [-999], [3]], -999)).mean_[0] == 2


def test_an_array_names_its_columns_by_position():
    array = np.c_[np.arange(5.0), np.ones(5), np.arange(5.0) ** 2]
    assert dp.near_zero_var(array) == dp.near_zero_var(da.from_array(array, chunks=2)) == [1]
    assert list(dp.PreProcess({"zv": [0, 1], "center": [2]}).fit(array).removed_) == [1]


@pytest.mark.parametrize(
    "labels",
    [
        [2, 0, 1],
        ["a b", "", "größe"],
        pd.MultiIndex.from_product([["a"], [1, 2, 3]]),
        [1, "1", 2.5],
    ],
    ids=["numbers", "odd text", "two levels", "mixed"],
)
@every_layout
def test_column_labels_may_be_of_any_type(layout, labels):
    frame = noise(20, 3).set_axis(labels, axis=1)
    assert_close(dp.PreProcess().fit_transform(layout(frame)), standardised(frame))
    assert_close(dp.correlation(layout(frame)), frame.corr())
    metrics = dp.near_zero_var(layout(frame), save_metrics=True)
    assert metrics.index.tolist() == frame.columns.tolist()


@every_layout
def test_new_data_is_matched_by_name_and_unknown_columns_come_last(layout):
    frame = survey()
    fit = dp.PreProcess(MAIN_JOB).fit(frame)
    new = frame.assign(extra=range(200)).iloc[:, ::-1]
    assert_close(fit.transform(layout(new)), fit.transform(frame).assign(extra=range(200)))


def test_a_needed_column_that_is_missing_is_named_before_any_read():
    fit = dp.PreProcess(MAIN_JOB).fit(survey())
    watched = Watched(survey().rename(columns={"b": "B"}))
    with pytest.raises(ValueError, match=r"lacks column 'b'.*Did you mean 'B'"):
        fit.transform(watched.frame)
    assert watched.scans == 0


@every_layout
def test_new_data_need_not_hold_the_columns_that_were_dropped(layout):
    frame = survey()
    fit = dp.PreProcess(MAIN_JOB).fit(frame)
    assert_close(fit.transform(layout(frame.drop(columns=[*fit.removed_]))), fit.transform(frame))


@every_layout
@pytest.mark.parametrize("n_rows", [0, 1])
def test_new_data_may_have_one_row_or_none(layout, n_rows):
    frame = survey()
    fit = dp.PreProcess(MAIN_JOB).fit(frame)
    assert_close(fit.transform(layout(frame[:n_rows])), fit.transform(frame)[:n_rows])


@pytest.mark.parametrize(
    "gap",
    [[None], [pd.NA], pd.array([None], pd.ArrowDtype(pa.null()))],
    ids=["None", "NA", "Arrow"],
)
def test_one_new_row_may_hold_a_gap_that_has_no_numeric_type(gap):
    fit = dp.PreProcess().fit(pd.DataFrame({"x": [1, 2, 3], "z": [1, 2, 3]}))
    result = fit.transform(pd.DataFrame({"x": gap, "z": 3}))
    assert_close(result, pd.DataFrame({"x": [np.nan], "z": [1.0]}))


@every_layout
def test_text_where_the_fit_saw_numbers_is_refused_by_name(layout):
    fit = dp.PreProcess().fit(pd.DataFrame({"x": [1, 2, 3]}))
    with pytest.raises(ValueError, match="'x' must be numeric"):
        collect(fit.transform(layout(pd.DataFrame({"x": ["1", "2", "x"]}))))


def test_two_outputs_with_one_name_are_refused():
    frame = noise(20, 3)
    with pytest.raises(ValueError, match="PC1"):
        dp.PreProcess("pca").fit(frame.assign(PC1="text"))
    with pytest.raises(ValueError, match="PC1"):
        dp.PreProcess("pca").fit(frame).transform(frame.assign(PC1=0))


def test_components_can_be_rotated_again_under_the_same_names():
    scores = dp.PreProcess("pca", pca_comp=3).fit_transform(noise(20, 3))
    assert list(dp.PreProcess("pca", pca_comp=2).fit_transform(scores)) == ["PC1", "PC2"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (noise(5, 2).set_axis(["x", "x"], axis=1), "More than one column is called 'x'"),
        (noise(5, 2)[:0], "no rows"),
        (cut(noise(5, 2)[:0], [0]), "no rows"),
        (np.arange(4.0), "2D"),
        (da.arange(4.0), "2 dimensions"),
        ("table.parquet", "daskprep.read"),
    ],
    ids=["repeated name", "no rows", "no rows, lazy", "1-D", "1-D, lazy", "path"],
)
def test_data_that_is_no_table_is_refused(data, message):
    with pytest.raises(ValueError, match=message):
        dp.PreProcess().fit(data)


@every_layout
def test_float32_halves_the_computed_columns_and_no_others(layout):
    frame = noise(20, 4)
    estimator = dp.PreProcess({"center": ["x0"], "scale": ["x1"]}, dtype="float32")
    result = estimator.fit_transform(layout(frame), "x3")
    assert result.dtypes.tolist() == ["float32", "float32", "float64", "float64"]
    exact = estimator.set_params(dtype="float64").fit_transform(frame, "x3")
    assert_same_bits(result, exact.astype({"x0": "float32", "x1": "float32"}))


def test_float32_rounds_after_centring_so_large_offsets_keep_their_digits():
    frame = noise(50, 2) + 1e9
    result = dp.PreProcess(dtype=np.float32).fit_transform(frame.to_numpy())
    assert result.dtype == np.float32
    np.testing.assert_allclose(result, standardised(frame - 1e9), atol=1e-6)


class TestFramesFromDaskReaders:
    def test_parquet_files_may_differ_in_dtypes_gaps_and_levels(self, tmp_path):
        parts = [
            {"n": [1, 2, 3], "flag": [True, False, True], "g": pd.Categorical(["b", "b", "c"])},
            {
                "n": pd.Series([3, None, 9], dtype=object),
                "flag": [None, True, False],
                "g": pd.Categorical(["a", "b", None]),
            },
        ]
        for i, part in enumerate(parts):
            pd.DataFrame(part).to_parquet(tmp_path / f"{i}.parquet")
        lazy = dd.read_parquet(tmp_path)
        numbers = pd.DataFrame({"n": [1, 2, 3, 3, None, 9], "flag": [1, 0, 1, None, 1, 0]})
        assert_close(dp.correlation(lazy), numbers.corr())
        assert_close(dp.quantiles(lazy, [0.3]), numbers.quantile([0.3]))
        assert dp.near_zero_var(lazy, save_metrics=True).freq_ratio.tolist() == [2, 1.5, 3]
        result = dp.PreProcess(["nzv", "center", "scale"]).fit_transform(lazy).compute()
        np.testing.assert_allclose(result.n, standardised(numbers).n)

    def test_few_columns_of_many_parquet_files_line_up_with_their_input(self, tmp_path):
        frame = noise(80, 12)
        dd.from_pandas(frame, npartitions=8).to_parquet(tmp_path)
        lazy = dd.read_parquet(tmp_path, calculate_divisions=True)
        result = dp.PreProcess().fit_transform(lazy[["x3"]]).assign(raw=lazy.x0).compute()
        np.testing.assert_allclose(result, np.c_[standardised(frame).x3, frame.x0])

    def test_filtered_and_derived_frames_are_fitted_as_they_stand(self, tmp_path):
        frame = noise(80, 3)
        dd.from_pandas(frame, npartitions=4).to_parquet(tmp_path)
        lazy = dd.read_parquet(tmp_path)
        for derive in (
            lambda f: f[f.x0 > 0],
            lambda f: f.assign(z=f.x0 - f.x1.mean()),
            lambda f: f.sort_values("x1"),
            lambda f: f.rename(columns={"x0": "x1", "x1": "x0"}),
        ):
            assert_close(dp.covariance(derive(lazy)), derive(frame).cov())

    def test_csv_blocks_are_partitions_like_any_other(self, tmp_path):
        frame = noise(80, 3)
        frame.to_csv(tmp_path / "t.csv", index=False)
        assert_close(dp.covariance(dd.read_csv(tmp_path / "t.csv", blocksize=999)), frame.cov())

    def test_unknown_categories_are_counted_by_value(self):
        frame = pd.DataFrame({"g": list("aabbbccccc"), "x": range(10)})
        lazy = dd.from_pandas(frame, npartitions=3).astype({"g": "category"})
        assert dp.near_zero_var(lazy, save_metrics=True).freq_ratio["g"] == 5 / 3
        assert not dp.PreProcess().fit_transform(lazy).g.cat.known


def test_the_accessor_gives_what_the_functions_give():
    frame = survey()
    for data in (frame, cut(frame, [50])):
        assert data.prep.near_zero_var() == ["constant", "rare"]
        assert data.prep.find_linear_combos().remove == ["total"]
        dropped = dp.find_correlation(dp.correlation(frame), cutoff=0.6)
        assert data.prep.find_correlation(cutoff=0.6) == dropped
        assert list(frame.columns[data.prep.find_correlation(cutoff=0.6, names=False)]) == dropped
        assert "a" not in data.prep.pre_process("center", "a").mean_


@pytest.mark.parametrize("method", ["zv", {"center": "a"}, {"medianImpute": ["a", "b"]}])
def test_a_long_output_can_be_written_to_without_touching_the_input(method):
    values = np.random.default_rng(0).normal(size=(20_000, 3))
    frame = pd.DataFrame(values, columns=list("abc")).assign(n=np.arange(20_000), text="x")
    frame["masked"] = frame.a.astype("Float64")
    before = frame.copy(deep=True)
    result = dp.PreProcess(method).fit_transform(frame)
    assert list(result) == list(frame)
    for position in range(result.shape[1]):
        result.iloc[0, position] = result.iloc[1, position]
    result.index.name = "renamed"
    pd.testing.assert_frame_equal(frame, before)


def test_text_that_comes_back_as_booleans_is_matched_rather_than_pooled():
    fit = dp.PoolRare().fit(pd.DataFrame({"paid": ["true", "false", "unknown"]}))
    assert fit.transform(pd.DataFrame({"paid": [True, False]})).paid.tolist() == ["true", "false"]
    with pytest.raises(ValueError, match="'paid' held text in fit"):
        fit.transform(pd.DataFrame({"paid": [1.5, 2]}))
    assert fit.transform(pd.DataFrame({"paid": [np.nan]})).paid.isna().all()
