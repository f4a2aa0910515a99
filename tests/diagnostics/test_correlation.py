import numpy as np
import pandas as pd
import pytest
from hypothesis import given

import daskprep as dp
from tests.helpers import Watched, assert_close, cut, every_layout, shuffled_cuts
from tests.tables import as_floats, mixed_numbers, noise, seeds, survey


@given(seeds)
def test_correlation_and_covariance_are_those_of_pandas(seed):
    frame = mixed_numbers(seed)
    lazy, floats = shuffled_cuts(frame, seed), as_floats(frame)
    for use, rows in (("pairwise", floats), ("complete", floats.dropna())):
        assert_close(dp.correlation(lazy, use=use), rows.corr())
        assert_close(dp.covariance(lazy, use=use), rows.cov())


@given(seeds)
def test_pairs_with_few_shared_rows_and_many_ties_are_those_of_pandas(seed):
    frame = noise(14, 6, seed, gaps=0.45).round().clip(-1, 1)
    lazy = shuffled_cuts(frame / 10 + 1000, seed)
    assert_close(dp.correlation(lazy), frame.corr())
    assert_close(dp.covariance(lazy) * 100, frame.cov(min_periods=2))


def test_a_table_of_many_tiles_gives_the_same_answer():
    frame = noise(150_000, 12)
    frame.loc[:70_000, "x1"] = frame.loc[140_000:, "x2"] = np.nan
    assert_close(dp.covariance(frame), frame.cov())


@pytest.mark.parametrize("gaps", [0, 0.002])
def test_hundreds_of_columns_give_the_same_answer(gaps):
    frame = noise(90, 600, gaps=gaps)
    frame.loc[:80, "x300"], frame.loc[81:, "x599"] = (np.nan, 0.1) if gaps else (0.0, 0.1)
    assert_close(dp.correlation(cut(frame, [1, 30, 30])), frame.corr())
    assert_close(dp.covariance(cut(frame, [1, 30, 30])), frame.cov())


def test_booleans_count_as_numbers_and_other_columns_are_skipped():
    frame = survey().drop(columns="constant").assign(day=pd.date_range("2024", periods=200))
    assert_close(dp.correlation(frame), frame.drop(columns=["town", "day"]).corr())


@every_layout
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_a_large_offset_costs_no_digits(layout, gaps):
    frame = noise(300, 3, gaps=gaps) + 1e9
    assert_close(dp.covariance(layout(frame)), (frame - 1e9).cov())


@every_layout
def test_a_pair_constant_on_its_shared_rows_has_no_correlation(layout):
    frame = pd.DataFrame({"a": [0.1, 0.1, 0.1, 7, 9, 8, 5], "b": [1, 2, 4, *[np.nan] * 4]})
    assert np.array_equal(dp.correlation(layout(frame)), [[1, np.nan], [np.nan, 1]], equal_nan=True)
    assert dp.covariance(layout(frame)).loc["a", "b"] == 0


@every_layout
def test_a_pair_far_from_the_rest_of_its_column_keeps_its_digits(layout):
    shared = noise(20, 2)
    frame = pd.concat([shared, pd.DataFrame({"x0": 1e12 + np.arange(60)})], ignore_index=True)
    assert dp.correlation(layout(frame)).iloc[0, 1] == pytest.approx(shared.corr().iloc[0, 1])


def test_a_constant_has_no_correlation_with_itself_except_on_complete_rows():
    frame = pd.DataFrame({"a": [0.1] * 3, "b": [1e-20, 2e-20, 3e-20]})
    np.testing.assert_equal(np.diag(dp.correlation(frame)), [np.nan, 1])
    np.testing.assert_equal(np.diag(dp.correlation(frame, use="complete")), [1, 1])


@every_layout
@pytest.mark.parametrize("n_rows", [0, 1])
def test_under_two_rows_give_nan(layout, n_rows):
    for function in (dp.correlation, dp.covariance):
        assert function(layout(noise(n_rows, 2))).isna().all(axis=None)


@every_layout
@pytest.mark.parametrize("values", [[np.inf, 1], [np.inf, -np.inf], [np.inf, np.nan]], ids=str)
@pytest.mark.parametrize("function", [dp.correlation, dp.covariance, dp.find_linear_combos])
def test_infinity_is_refused_by_name(layout, function, values):
    frame = noise(20, 3)
    frame.loc[[5, 17], "x1"] = values
    with pytest.raises(ValueError, match="column 'x1' holds infinity"):
        function(layout(frame))


def test_mistakes_are_refused_before_any_read():
    watched = Watched(survey())
    with pytest.raises(ValueError, match="Did you mean 'complete'"):
        dp.correlation(watched.frame, use="complete.obs")
    with pytest.raises(ValueError, match="no numeric column"):
        dp.correlation(watched.frame[["town"]])
    with pytest.raises(ValueError, match="cutoff"):
        watched.frame.prep.find_correlation(cutoff=90)
    with pytest.raises(ValueError, match=r"prep\.find_correlation"):
        dp.find_correlation(watched.frame)
    assert watched.scans == 0


def dropped_one_by_one(strength, cutoff):
    """The exact rule, with every mean worked out afresh."""
    strength = strength.mask(np.eye(len(strength), dtype=bool))
    ranking = list(strength.mean().sort_values(ascending=False, kind="stable").index)
    for rank, i in enumerate(ranking):
        for j in ranking[rank + 1 :]:
            if i in strength and j in strength and strength.loc[i, j] > cutoff:
                is_worse = strength[i].mean() - np.nanmean(strength.drop(index=j)) > 1e-12
                strength = strength.drop(index=i if is_worse else j, columns=i if is_worse else j)
    return [label for label in ranking if label not in strength]


@given(seeds)
def test_the_exact_rule_is_followed_step_by_step(seed):
    matrix = noise(12, 9, seed).corr()
    assert dp.find_correlation(matrix, cutoff=0.5) == dropped_one_by_one(matrix.abs(), 0.5)


@given(seeds)
def test_no_high_pair_is_left_by_either_rule(seed):
    matrix = noise(12, 10, seed, gaps=0.4).corr()
    for exact in (True, False):
        dropped = dp.find_correlation(matrix, cutoff=0.6, exact=exact)
        left = matrix.drop(index=dropped, columns=dropped).abs()
        assert not (np.triu(left, 1) > 0.6).any()


@pytest.mark.parametrize(("n_columns", "exact"), [(99, True), (100, False)])
def test_the_exact_rule_is_the_default_under_100_columns(n_columns, exact):
    matrix = noise(8, n_columns).corr()
    assert dp.find_correlation(matrix) == dp.find_correlation(matrix, exact=exact)
    assert dp.find_correlation(matrix) != dp.find_correlation(matrix, exact=not exact)


@pytest.mark.parametrize("exact", [True, False])
def test_duplicate_columns_lose_in_the_same_order_however_partitioned(exact):
    frame = noise(60, 2).eval("copy = x0 * 3 + 0.1").eval("mirror = -x0 / 7")
    matrices = [dp.correlation(shuffled_cuts(frame, seed)) for seed in range(8)]
    [dropped] = {tuple(dp.find_correlation(matrix, exact=exact)) for matrix in matrices}
    assert len(dropped) == 2


@pytest.mark.parametrize("matrix", [[[1]], [[1, 0.9], [0.9, 1]], [[1, np.nan], [np.nan, 1]]])
def test_nothing_is_dropped_without_a_pair_above_the_cutoff(matrix):
    assert dp.find_correlation(matrix) == dp.find_correlation(matrix, exact=False) == []


@pytest.mark.parametrize("matrix", [[[1, 0.9], [0.2, 1]], np.ones((2, 3)), survey(10)], ids=len)
def test_a_table_is_not_taken_for_a_matrix(matrix):
    with pytest.raises(ValueError, match="symmetric"):
        dp.find_correlation(matrix)


def test_verbose_names_the_pair_and_the_matrix_is_left_alone(capsys):
    matrix = np.array([[1, -0.95], [-0.95, 1]])
    assert dp.find_correlation(matrix, verbose=True) == [1]
    assert capsys.readouterr().out == "drop 1: -0.950 with 0\n"
    assert matrix.tolist() == [[1, -0.95], [-0.95, 1]]


def test_too_many_columns_for_a_matrix_are_refused():
    with pytest.raises(ValueError, match="limit"):
        dp.correlation(np.zeros((2, 20_001)))


def test_a_series_is_a_table_of_one_column():
    series = pd.Series([1, 2, 3], name="x")
    for data in (series, cut(series, [1])):
        assert dp.covariance(data).x["x"] == pytest.approx(1)
