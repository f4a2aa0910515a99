import datetime
import decimal
import io

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.console import Console

import daskprep as dp
from daskprep.recipe_file import read_recipe
from daskprep.stats.order.ranks import Summary
from tests.helpers import LAYOUTS, Watched, collect, shuffled_cuts

AWKWARD = [
    "<script>document.title='run'</script>",
    "[bold red]x[/] :smile: [/nope]",
    "\x1b]0;title\x07\x1b[2J",
    'it\'s "a"\n]); import os #',
    r"$\frac{$ {{ 7 * 7 }}",
]


def orders(n=600, seed=0):
    rng = np.random.default_rng(seed)
    food, wine = rng.lognormal(3, 0.8, n).round(2), rng.gamma(2, 6, n).round(2)
    km = rng.normal(12, 3, n)
    frame = pd.DataFrame(
        {
            "order": [f"A{i:05}" for i in range(n)],
            "placed": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 9000, n), "h"),
            "food": food,
            "wine": wine,
            "tax": 0.1 * food + 0.4 * wine,
            "km": km,
            "minutes": 3 * km + rng.normal(0, 2, n),
            "guests": rng.integers(1, 7, n),
            "refund": np.where(np.arange(n) % 100, 0, 5.5),
            "country": "IE",
            "city": rng.choice(["Cork", "Dublin", "Sligo", None], n, p=[0.3, 0.5, 0.1, 0.1]),
            "dish": [f"dish {i}" for i in rng.geometric(0.08, n)],
            "member": rng.random(n) < 0.4,
            "tip": 0.1 * food + rng.normal(0, 1, n),
        }
    )
    frame.loc[::9, "km"] = np.nan
    return frame


def wide(n_rows=700, n_columns=500):
    rng = np.random.default_rng(0)
    group = rng.integers(0, 14, n_columns)
    signal = rng.normal(size=(n_rows, 14))[:, group] * rng.choice([-1, 1, 1], n_columns)
    values = signal + rng.normal(size=signal.shape) * rng.uniform(0.25, 1.5, n_columns)
    frame = pd.DataFrame(values).add_prefix("sensor_")
    return frame.assign(sensor_7=0.0, sensor_9=frame.sensor_1 - 2 * frame.sensor_2)


def awkward():
    rng = np.random.default_rng(0)
    x = rng.normal(size=60)
    columns = [x, 2 * x, np.ones(60), AWKWARD * 12, [np.inf, *x[1:]]]
    return pd.DataFrame(dict(zip(AWKWARD, columns, strict=True)))


def paste(found, data, **names):
    names |= {"dp": dp, "data": data}
    exec(found.recipe_code, names)
    return collect(names["prepared"])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_figures_are_those_of_the_whole_column(layout):
    frame = orders()
    found = dp.report(LAYOUTS[layout](frame))
    assert found.n_rows == len(frame)
    for label, column in found.columns.items():
        assert column.n_missing == frame[label].isna().sum()
        assert column.n_distinct == frame[label].nunique()
        assert [n for _, n in column.levels] == frame[label].value_counts()[:5].tolist()
        assert not column.estimated
    for label in frame.select_dtypes("number"):
        column = found.columns[label]
        figures = [column.min, column.median, column.max, column.mean, column.sd]
        assert figures == pytest.approx(frame[label].agg(["min", "median", "max", "mean", "std"]))
    assert found.columns["km"].histogram == tuple(np.histogram(frame.km.dropna(), 16)[0])
    assert found.columns["guests"].histogram == tuple(np.bincount(frame.guests)[1:])
    assert found.columns["placed"].max == frame.placed.max()


def test_diagnostics_agree_with_their_functions():
    frame = orders()
    found, predictors = dp.report(frame, "tip", cutoff=0.8), frame.drop(columns="tip")
    assert found.near_zero == dp.near_zero_var(predictors) == ["refund", "country"]
    expected = predictors.corr(numeric_only=True)
    pd.testing.assert_frame_equal(found.correlation, expected)
    assert {pair[:2] for pair in found.pairs} == {
        (a, b) for (a, b), r in expected.where(np.triu(expected, 1) != 0).stack().items() if r > 0.8
    }
    assert found.linear_combos == {"tax": pytest.approx({"food": 0.1, "wine": 0.4})}
    assert "tax = 0.1*food + 0.4*wine" in str(found)
    assert found.outcome_correlation["food"] == pytest.approx(frame.food.corr(frame.tip))


@settings(max_examples=10)
@given(st.integers(0, 10**6))
def test_the_printed_report_does_not_depend_on_the_partitions(seed):
    frame = orders(60, seed)[["order", "placed", "food", "km", "minutes", "city"]]
    assert str(dp.report(shuffled_cuts(frame, seed))) == str(dp.report(frame))


def test_a_cluster_gives_the_same_report(client):
    frame = orders()
    assert str(dp.report(dd.from_pandas(frame, 3), "tip")) == str(dp.report(frame, "tip"))


def test_parallel_options_change_nothing_in_the_report():
    data = dd.from_pandas(orders(), 3)
    assert str(dp.report(data, allow_parallel=False, foreach=True)) == str(dp.report(data))


@pytest.fixture(scope="module")
def tall():
    rng, n = np.random.default_rng(0), 400_000
    # Too many values to count, and too near both cuts for the bounds to settle the verdict.
    close = np.where(np.arange(n) % 99 < 10, np.arange(n), 0)
    return pd.DataFrame({"close": close, "x": rng.normal(size=n), "k": rng.integers(0, 9, n)})


def test_two_scans_suffice_and_estimates_are_marked(tall):
    watched = Watched(tall)
    found = dp.report(watched.frame)
    assert watched.scans == found.n_scans_ == 2
    assert "near_zero" in found.columns["close"].estimated
    assert "near_zero_var settles it" in str(found)
    x = found.columns["x"]
    assert "n_distinct" in x.estimated
    assert x.n_distinct == pytest.approx(len(tall), rel=0.1)
    assert x.median == tall.x.median()
    assert not found.columns["k"].estimated
    for text in (str(found), found._repr_html_()):
        assert f"~{round(x.n_distinct, -4):,}" in text
        assert "~ marks an estimate" in text


def test_a_missed_median_is_left_out_rather_than_scanned_for(tall, monkeypatch):
    monkeypatch.setattr(Summary, "brackets", lambda *_: np.array([[2.0, 3.0]]))
    watched = Watched(tall[["x"]].sort_values("x"))
    found = dp.report(watched.frame)
    assert watched.scans == 2
    assert found.columns["x"].median is None
    assert "Medians are left out" in str(found)


def test_a_separate_outcome_costs_no_scan():
    frame = orders()[["food", "wine", "tip"]]
    watched, y = Watched(frame[["food", "wine"]]), frame.tip.to_numpy()
    found = dp.report(watched.frame, y)
    assert watched.scans == 2
    assert found.outcome_correlation["food"] == pytest.approx(frame.food.corr(frame.tip))
    assert len(paste(found, watched.frame, y=y)) == len(frame)


def test_the_suggested_recipe_runs_as_pasted_and_as_yaml(tmp_path):
    frame = orders().astype({"member": "boolean"}).reset_index()
    frame.loc[::50, "member"] = pd.NA
    data = dd.from_pandas(frame, 3)
    found = dp.report(data, "tip")
    prepared = paste(found, data)
    assert np.isfinite(prepared.to_numpy(dtype=float)).all()
    assert not {"index", "order", "country", "refund"} & set(prepared)
    assert not {"food", "wine", "tax"} <= set(prepared)
    assert prepared.tip.equals(frame.tip)

    (tmp_path / "recipe.yaml").write_text(found.recipe_yaml)
    for recipe in (read_recipe(tmp_path / "recipe.yaml"), found.recipe):
        pd.testing.assert_frame_equal(recipe.fit_transform(data, "tip").compute(), prepared)
    assert found.recipe_code in str(found)


def test_without_an_outcome_one_of_a_correlated_pair_goes():
    frame = orders()[["km", "minutes", "wine"]]
    assert {"km", "minutes"} - set(paste(dp.report(frame), frame))


def motley(seed):
    """A few rows of random columns, with gaps and repeats."""
    rng = np.random.default_rng(seed)
    n_rows, source = rng.choice([2, 5, 9, 14, 40]), orders(40, seed).drop(columns="tip")
    frame = source[:n_rows].astype({"member": "boolean", "city": "category", "guests": "Int64"})
    frame = frame.assign(copy=frame.food, absent=~frame.member).sample(9, axis=1, random_state=rng)
    return frame.mask(rng.random(frame.shape) < rng.choice([0, 0, 0, 0.1, 0.8], frame.shape[1]))


@settings(max_examples=10)
@given(st.integers(0, 10**6))
def test_whatever_recipe_is_suggested_gives_numbers_without_gaps(seed):
    data = shuffled_cuts(motley(seed), seed)
    found = dp.report(data)
    assert found.recipe is None or np.isfinite(paste(found, data).to_numpy(dtype=float)).all()


def arrow(values, kind=None):
    return pd.arrays.ArrowExtensionArray(pa.array(values, kind))


DAYS = pd.date_range("2024-03-29", periods=6)
ODD_COLUMNS = {
    "infinite": [1, np.inf, -np.inf, 2, np.nan, 3],
    "only infinite": [np.inf] * 6,
    "huge": [1.7e308, -1.7e308, 0, 1, 2, 3],
    "tiny": [5e-324, 0, 0, 1e-323, 0, 0],
    "all gaps": [np.nan] * 6,
    "all none": [None] * 6,
    "one value": [None, None, 2.5, None, None, None],
    "lists": [[1], [2, 3], None, [], [1], [4]],
    "arrays": [np.arange(i) for i in range(6)],
    "dicts": [{"a": i} for i in range(6)],
    "tuples": [(1, 2), (1, 2), (3,), (3,), (4, 5), (4, 5)],
    "mixed": [1, "a", 2.5, "a", None, b"x"],
    "bytes": [b"\xff", b"a"] * 3,
    "decimals": [decimal.Decimal(i) / 4 for i in range(6)],
    "date objects": [datetime.date(2024, 1, i) for i in range(1, 7)],
    "zoned": DAYS.tz_localize("Europe/Dublin"),
    "no dates": pd.to_datetime([None] * 6),
    "durations": DAYS - DAYS[0],
    "periods": DAYS.to_period("D"),
    "intervals": pd.cut(range(6), 2),
    "complex": np.arange(6) * 1j,
    "half": np.arange(6, dtype="float16"),
    "unsigned": np.array([2**64 - 1, 2**64 - 2, 0, 1, 2, 3], dtype="uint64"),
    "nullable": pd.array([1, None, 3, 4, 9, 2], "Int8"),
    "object booleans": [True, None, False, True, True, False],
    "arrow lists": arrow([[1], [2], None, [], [1], [3]]),
    "arrow dates": arrow(list(DAYS.date)),
    "arrow zoned": arrow(DAYS.tz_localize("Asia/Tokyo")),
    "arrow times": arrow([datetime.time(i) for i in range(6)]),
    "arrow decimals": arrow([decimal.Decimal(i) / 4 for i in range(6)]),
    "arrow nulls": arrow([None] * 6),
}


@pytest.mark.filterwarnings("ignore:scale.*tiny")
@pytest.mark.parametrize("name", ODD_COLUMNS)
def test_an_odd_column_is_reported_and_the_recipe_still_runs(name):
    frame = pd.DataFrame(
        {"a": [1, 5, 2, 8, 3, 3], "b": [4, 1, 1, 6, 9, 2], name: ODD_COLUMNS[name]}
    )
    data = LAYOUTS["uneven"](frame)
    found = dp.report(data)
    assert found.columns[name].n_missing == frame[name].isna().sum()
    assert found.correlation.loc["a", "b"] == pytest.approx(frame.a.corr(frame.b))
    assert name in str(found)
    assert name in found._repr_html_()
    assert np.isfinite(paste(found, data).to_numpy(dtype=float)).all()
    for y in (name, "a"):
        found = dp.report(data, y)
        assert name in found._repr_html_()
        prepared = paste(found, data).drop(columns=y)
        assert np.isfinite(prepared.to_numpy(dtype=float)).all()


@pytest.mark.parametrize(
    ("frame", "note"),
    [
        (orders()[:0], "no values"),
        (orders()[:1], "with 1 row for 8 columns"),
        (orders()[[]], "need two numeric predictors"),
        (orders()[["city", "order"]], "need two numeric predictors"),
        (pd.DataFrame(np.where(np.eye(9)[:, :3], 1.0, np.nan)), "0 complete rows for 3 columns"),
        (pd.DataFrame({"a": [1, np.inf], "b": [1, 2]}), "leave out 'a': infinite values"),
        (pd.DataFrame({"a": [[1], [2]]}), "not counted in 'a'"),
    ],
)
def test_what_is_skipped_is_said_with_its_reason(frame, note):
    found = dp.report(frame)
    assert note in " ".join(found.notes)
    assert note in " ".join(str(found).split())
    assert 'class="notes"' in found._repr_html_()


def test_rows_are_counted_even_without_columns():
    assert dp.report(dd.from_pandas(orders(5)[[]], 2)).n_rows == 5


def test_a_mostly_empty_column_does_not_hide_linear_combinations():
    frame = orders()[["food", "wine", "tax"]].assign(rare=pd.Series([1.0, 4.0, 2.0]))
    found = dp.report(frame, cutoff=1)
    assert list(found.linear_combos) == ["tax"]
    assert found.not_combined == ("rare",)
    assert "tax" not in paste(found, frame)


def test_large_whole_numbers_and_narrow_ranges_keep_their_digits():
    frame = pd.DataFrame({"id": [2**53, 2**53 + 1], "lat": [53.34981, 53.34987], "code": "007"})
    text = str(dp.report(frame))
    assert "9007199254740992 to 9007199254740993" in text
    assert "53.34981 to 53.34987" in text
    assert "007 (2)" in text


def test_arrays_and_labels_that_are_not_text_work():
    values = np.c_[np.random.default_rng(0).normal(size=(30, 2)), np.full(30, np.nan)]
    for data in (values, pd.DataFrame(values, columns=DAYS[:3])):
        assert paste(dp.report(data), data).shape == (30, 2)


def test_names_and_values_stay_text():
    frame = awkward()
    found = dp.report(frame)
    console = Console(file=io.StringIO(), width=200)
    console.print(found)
    for text in (str(found), console.file.getvalue()):
        assert all(c.isprintable() for c in text.replace("\n", ""))
        assert text.count(AWKWARD[1]) > 1
    assert "<script" not in found._repr_html_()
    assert "{{ 7 * 7 }}" in found._repr_html_()
    assert len(paste(found, frame)) == len(frame)


def test_a_terminal_without_unicode_gets_ascii():
    file = io.TextIOWrapper(io.BytesIO(), "ascii")
    Console(file=file, width=80).print(dp.report(orders()))
    assert b"tax = 0.1*food" in file.buffer.getvalue()


def test_a_page_is_replaced_only_when_asked(tmp_path):
    path, found = tmp_path / "report.html", dp.report(orders(50))
    path.write_text("mine")
    with pytest.raises(FileExistsError, match="overwrite"):
        found.to_html(path)
    assert path.read_text() == "mine"
    found.to_html(path, overwrite=True)
    assert path.read_text().startswith("<!doctype html>")


@pytest.mark.parametrize(
    "options", [{"cutoff": 2}, {"freq_cut": "x"}, {"y": "tips"}, {"model": "tree"}]
)
def test_bad_options_are_refused_before_any_scan(options):
    watched = Watched(orders(8))
    with pytest.raises(ValueError, match=r"cutoff|freq_cut|Did you mean 't(ip|rees)'"):
        dp.report(watched.frame, **options)
    assert watched.scans == 0


def test_text_with_undecodable_bytes_is_described_however_many_values_it_has():
    names = pd.Series([f"caf\udce9 {i}" for i in range(50_000)], dtype=object)
    found = dp.report(names.to_frame("file"))
    assert found.columns["file"].n_distinct == pytest.approx(50_000, rel=0.1)
    assert rb"caf\udce9 0" in str(found).encode()
