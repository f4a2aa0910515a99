import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

import daskprep as dp
from tests.helpers import Watched, every_layout, shuffled_cuts, uneven
from tests.tables import noise, seeds, survey


@every_layout
def test_a_combination_names_even_its_smallest_member(layout):
    frame = noise(30, 3).set_axis(list("abc"), axis=1).eval("d = 50 * a + 90 * b + 0.9 * c")
    found = dp.find_linear_combos(layout(frame))
    assert (found.linear_combos, found.remove) == ([list("dabc")], ["d"])
    assert repr(found) == "d = 50*a + 90*b + 0.9*c"


@given(seeds)
def test_planted_combinations_are_found_whatever_the_units_and_partitions(seed):
    rng = np.random.default_rng(seed)
    frame, free, planted = pd.DataFrame({0: rng.normal(size=40)}), [0], []
    for label in range(1, 10):
        if rng.random() < 0.4:
            members = sorted(rng.permutation(free)[: rng.integers(0, 4)].tolist())
            frame[label] = frame[members] @ rng.uniform(1, 3, len(members))
            planted.append([label, *members])
        else:
            frame[label] = rng.normal(size=40)
            free.append(label)
    frame *= 10.0 ** rng.integers(-9, 10, 10)
    assert dp.find_linear_combos(shuffled_cuts(frame, seed)).linear_combos == planted


@every_layout
@pytest.mark.parametrize(("residual", "remove"), [(3e-7, []), (3e-8, ["near"])])
def test_a_residual_of_one_part_in_ten_million_decides(layout, residual, remove):
    basis = np.linalg.qr(noise(50, 2))[0]
    frame = pd.DataFrame({"x": basis[:, 0], "near": basis @ [1, residual]})
    assert dp.find_linear_combos(layout(frame)).remove == remove


def test_no_intercept_is_added():
    frame = noise(20, 1).eval("shifted = x0 + 1")
    assert dp.find_linear_combos(frame).remove == []
    assert dp.find_linear_combos(frame.assign(one=1)).remove == ["one"]


@every_layout
def test_columns_never_reached_in_a_wide_table_are_listed_first(layout):
    frame = noise(3, 6).assign(x1=lambda frame: frame.x0 * 2)
    assert dp.find_linear_combos(layout(frame)).remove == ["x4", "x5", "x1"]


def test_positions_count_the_columns_that_are_not_numeric():
    assert dp.find_linear_combos(survey(), names=False).linear_combos == [[8, 2, 4, 7]]


def by_report(data):
    found = dp.report(data)
    assert found.n_scans_ <= 2
    return list(found.linear_combos)


def by_report_beside_an_almost_empty_column(data):
    return by_report(data.assign(rare=data.x0.where(data.x0 == data.x0.max())))


every_way = pytest.mark.parametrize(
    "removed",
    [
        lambda data: dp.find_linear_combos(data).remove,
        lambda data: list(dp.PreProcess("linearCombo").fit(data).removed_),
        by_report,
        by_report_beside_an_almost_empty_column,
    ],
    ids=["find_linear_combos", "linearCombo", "report", "report, fewer columns"],
)


@every_way
@pytest.mark.parametrize(("error", "expected"), [(0, ["total"]), (1, [])])
def test_a_combination_holds_on_every_row_that_has_its_members(removed, error, expected):
    frame = noise(30, 3).eval("total = x0 + x1")
    frame.loc[4, ["x2", "total"]] += np.array([np.nan, error])
    frame.loc[5, ["x1", "total"]] = np.nan, 99
    assert removed(uneven(frame)) == expected


@every_way
@settings(max_examples=4)
@given(seed=seeds)
def test_false_combinations_do_not_hide_true_ones(removed, seed):
    rng = np.random.default_rng(seed)
    frame = noise(90, 4, seed).assign(year=2013.0)
    # On the complete rows, sight is a multiple of the year and there is no tip.
    frame["sight"], frame["tip"] = rng.normal(size=(2, 90))
    frame.loc[:29, ["sight", "tip"]] = 10, 0
    frame = frame.eval("km = 1.6 * sight").eval("bill = x1 + tip")
    frame.loc[30:, "x3"] = np.nan
    for label in ["year", "x1", "tip", "km"]:
        frame.loc[rng.integers(30, 90, 20), label] = np.nan
    assert removed(shuffled_cuts(frame, seed)) == ["km", "bill"]


def test_a_true_combination_is_found_when_no_refuting_row_has_all_the_suspects():
    frame = noise(60, 3).assign(year=2013.0, sight=lambda f: f.x2.where(f.index >= 20, 10))
    frame = frame.drop(columns="x2").eval("km = 1.6 * sight")
    frame.loc[20:39, "year"] = frame.loc[40:49, "km"] = frame.loc[50:, "sight"] = np.nan
    assert repr(dp.find_linear_combos(frame)) == "km = 1.6*sight"


@pytest.mark.parametrize(("error", "expected"), [(0, ["total"]), (1, [])])
def test_thousands_of_patterns_of_gaps_do_not_stop_the_check(error, expected):
    frame = noise(6000, 21)
    frame["total"] = frame.iloc[:, 1:].sum(axis=1)
    frame.loc[0, ["x0", "total"]] += np.array([np.nan, error])
    frame[100:] = frame[100:].mask(np.random.default_rng(1).random((5900, 22)) < 0.3)
    assert dp.find_linear_combos(frame).remove == expected


@pytest.mark.parametrize(("n_gappy", "n_scans"), [(3, 1), (10, 2)])
def test_only_many_patterns_of_gaps_cost_a_second_scan(client, n_gappy, n_scans):
    frame = noise(900, n_gappy, gaps=0.2).assign(year=2013.0)
    frame["sight"] = np.where(frame.notna().all(axis=1), 10, frame.index)
    watched = Watched(frame.eval("km = 1.6 * sight"))
    assert repr(dp.find_linear_combos(watched.frame)) == "km = 1.6*sight"
    assert watched.scans == n_scans
    assert by_report(watched.frame) == by_report_beside_an_almost_empty_column(watched.frame)
    assert by_report(watched.frame) == ["km"]


@every_layout
def test_a_column_that_is_zero_only_on_the_complete_rows_is_kept(layout):
    frame = noise(30, 2).assign(flag=0, zero=0)
    frame.loc[4, ["x0", "flag"]] = np.nan, 1
    assert dp.find_linear_combos(layout(frame)).linear_combos == [["zero"]]


@every_layout
def test_too_few_complete_rows_are_blamed_on_the_column_with_most_gaps(layout):
    frame = noise(30, 3)
    frame.loc[3:, "x2"] = frame.loc[29:, "x0"] = np.nan
    with pytest.raises(ValueError, match=r"Most gaps: 'x2' \(27\), 'x0' \(1\)"):
        dp.find_linear_combos(layout(frame))
