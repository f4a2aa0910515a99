import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import TimeSeriesSplit

import daskprep as dp
from tests.helpers import Watched, cut, shuffled_cuts
from tests.resampling.tables import rows, table


def slices(times, *arguments, layout=lambda frame: frame, **options):
    frame = pd.DataFrame({"row": range(len(times)), "t": times})
    folds = dp.create_time_slices(layout(frame), "t", *arguments, **options)
    return [[rows(side) for side in pair] for pair in folds]


@settings(max_examples=15)
@given(st.integers(0, 99), st.integers(1, 9), st.integers(1, 9), st.integers(0, 3), st.booleans())
def test_slices_hold_the_rows_that_comparisons_find_in_any_order(seed, window, horizon, gap, fixed):
    rng = np.random.default_rng(seed)
    t, step = pd.Series([*rng.integers(5, 40, 30), None], dtype="Int64"), rng.integers(3, 9)
    expected = [
        [
            t.index[t.between(a, b, "left").fillna(False)].tolist()
            for a, b in [(end - window if fixed else 0, end), (end + gap, end + gap + horizon)]
        ]
        for end in range(t.min() + window, 40, step)
    ]
    expected = [pair for pair in expected if all(pair)]
    lengths = (window, horizon, step, gap)
    assert slices(t, *lengths, fixed) == slices(t.astype(float), *lengths, fixed) == expected
    dates = pd.Timestamp("2024-02-20") + pd.to_timedelta(t.astype(float), "D")
    days = [f"{n}D" for n in lengths]
    frame = shuffled_cuts(pd.DataFrame({"row": t.index, "t": dates}), seed)
    folds = dp.create_time_slices(frame, "t", *days, fixed)
    assert slices(dates, *days, fixed) == expected
    assert len(folds) == len(expected)
    assert list(map(rows, folds[seed % len(folds)])) == expected[seed % len(folds)]


@pytest.mark.parametrize("fixed", [False, True])
def test_slices_of_row_numbers_are_those_of_scikit_learn(fixed):
    peer = TimeSeriesSplit(4, max_train_size=18 if fixed else None, test_size=5, gap=2)
    expected = [[side.tolist() for side in pair] for pair in peer.split(range(40))]
    assert slices(range(40), 18, 5, gap=2, fixed_window=fixed) == expected


@pytest.mark.parametrize(
    "dtype", ["M8[s]", "M8[ns]", "date32[pyarrow]", "timestamp[us][pyarrow]", "M8[us, UTC]"]
)
@pytest.mark.parametrize("month", ["1 month", pd.DateOffset(months=1)])
def test_months_follow_the_calendar_in_any_dtype(dtype, month):
    days = pd.Series(pd.date_range("2024-01-01", "2024-04-10"))
    days = days.dt.tz_localize("UTC") if "UTC" in dtype else days.astype(dtype)
    found = slices(days, month, month)
    assert [list(map(len, pair)) for pair in found] == [[31, 29], [29, 31], [31, 10]]


def test_days_follow_the_clocks_when_they_change_and_hours_do_not():
    hours = pd.date_range("2024-03-29", "2024-04-02", freq="h", tz="Europe/Paris")[:-1]
    assert [len(test) for _, test in slices(hours, "1D", "1D")] == [24, 23, 24]
    assert [len(test) for _, test in slices(hours, "24h", pd.Timedelta("1D"))] == [24, 24, 23]


def test_no_digit_is_lost_to_rounding():
    expected = [[[i], [i + 1]] for i in range(9)]
    assert slices(2**62 + np.arange(10), 1, 1) == expected
    assert slices(np.arange(118, 128, dtype="int8"), 1, 1) == expected
    assert slices(pd.date_range("2024", periods=10, freq="ns"), "1ns", "1ns") == expected
    for dtype in ("float64", "float32"):
        assert slices((np.arange(10) / 10).astype(dtype), 0.1, 0.1) == expected


def test_one_scan_is_enough_unless_a_window_may_be_empty():
    watched = Watched(table(100_000))
    assert (len(dp.create_time_slices(watched.frame, "row", 1000, 100)), watched.scans) == (990, 1)
    lone = np.r_[0, 3, 1, np.zeros(50_000), 4]
    found = slices(lone, 1, 1, layout=lambda frame: cut(frame, [20_000]))
    assert [test for _, test in found] == [[2], [len(lone) - 1]]


@pytest.mark.parametrize(
    ("arguments", "message", "scans"),
    [
        (("dya", 1, 1), "Did you mean 'day'", 0),
        (("kind", 1, 1), "must hold dates or numbers", 0),
        (("day", 90, "1D"), "initial_window must be .* such as '90D'", 0),
        (("day", "9", "1D"), "initial_window must be", 0),
        (("day", "9D", "NaT"), "horizon must be", 0),
        (("row", 9, "1D"), "horizon must be .* such as 3", 0),
        (("row", 9, 1, 0), "step must be", 0),
        (("row", 9, 1, 1, -1), "gap must be", 0),
        (("day", "20D", "1D"), "'day' runs from 2024-01-01 to 2024-01-20, with too few periods", 1),
        (("day", "99999 years", "1D"), "too few periods", 1),
        (("row", 1, 1, 0.0001), "more than 10,000 slices", 1),
        (("none", 1, 1), "nothing but gaps", 1),
        (("endless", 1, 1), "infinite", 1),
    ],
)
def test_mistakes_are_refused_as_early_as_they_show(arguments, message, scans):
    days = pd.date_range("2024", periods=20)
    watched = Watched(table(20).assign(day=days, none=np.nan, endless=np.inf))
    with pytest.raises(ValueError, match=message):
        dp.create_time_slices(watched.frame, *arguments)
    assert watched.scans == scans
