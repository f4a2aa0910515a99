import numpy as np
import pandas as pd
import pytest
from hypothesis import given

import daskprep as dp
from tests.helpers import every_layout, shuffled_cuts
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


@every_layout
def test_only_complete_rows_count(layout):
    frame = noise(30, 3).eval("total = x0 + x1")
    frame.loc[4, ["x2", "total"]] = np.nan, 99
    assert dp.find_linear_combos(layout(frame)).remove == ["total"]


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
