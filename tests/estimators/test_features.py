"""PoolRare, FillLevels, FlagMissing, DateParts and Drop."""

import datetime
import pickle
from collections import Counter

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import daskprep as dp
from daskprep.stats.counts import commonest
from daskprep.table import from_frame
from tests.helpers import LAYOUTS, Watched, collect, cut, shuffled_cuts

TEXT_DTYPES = [
    "str",
    "string[python]",
    "string[pyarrow]",
    object,
    "category",
    pd.ArrowDtype(pa.string()),
    pd.ArrowDtype(pa.dictionary(pa.int32(), pa.string())),
]


def column(values, dtype="str"):
    return pd.DataFrame({"c": pd.Series(values, dtype=dtype)})


def values_of(result):
    return [None if pd.isna(value) else value for value in collect(result)["c"]]


@pytest.mark.parametrize("dtype", TEXT_DTYPES, ids=str)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_rare_and_unseen_levels_are_pooled_and_gaps_stay(layout, dtype):
    train = LAYOUTS[layout](column([*"bbbaac", None], dtype))
    fit = dp.PoolRare(min_share=1 / 3).fit(train)
    pooled = fit.transform(LAYOUTS[layout](column([*"abcz", None], dtype)))
    assert list(pooled["c"].dtype.categories) == ["a", "b", "other"]
    assert values_of(pooled) == ["a", "b", "other", "other", None]


def test_a_share_met_exactly_is_kept():
    assert dp.PoolRare(min_share=0.07).fit(column(["a"] * 7 + ["b"] * 93)).levels_ == {
        "c": ["a", "b"]
    }


def test_declared_levels_keep_their_order_and_other_comes_last_once():
    sizes = column(["other", "low", "high"], pd.CategoricalDtype(["low", "other", "mid", "high"]))
    assert list(dp.PoolRare().fit_transform(sizes)["c"].cat.categories) == ["low", "high", "other"]


def test_levels_that_are_not_text_become_text():
    for data in (column([1, 1, 2], "category"), column([1, "1", 2.5], object)):
        assert values_of(dp.PoolRare(max_levels=1).fit_transform(data)) == ["1", "1", "other"]


def test_a_numbered_level_is_recognised_when_a_gap_has_made_it_a_float():
    fit = dp.PoolRare().fit(column([1, 2], "category"))
    assert values_of(fit.transform(column([1, np.nan], float))) == ["1", None]


def test_pooled_levels_cost_dummies_no_scan_and_keep_their_names():
    flags = cut(column([True, None, False], object), [1])
    fit = dp.Recipe([dp.AsFactor("c"), dp.PoolRare(), dp.FillLevels(), dp.DummyVars()]).fit(flags)
    assert fit.get_feature_names_out().tolist() == ["c.FALSE", "c.TRUE", "c.other", "c.missing"]
    assert fit.n_scans_ == fit.explain(flags).n_scans == 1


def test_unknown_categories_are_matched_by_value():
    lazy = cut(column([*"bbcaaab", None]), [3]).astype("category")
    assert values_of(dp.PoolRare(max_levels=2).fit_transform(lazy))[1:4] == ["b", "other", "a"]
    assert values_of(dp.FillLevels(strategy="mode").fit_transform(lazy)) == [*"bbcaaaba"]


@given(
    st.integers(0, 999),
    st.sampled_from([0, 0.01, 0.05]),
    st.sampled_from([1, 2, 3]),
    st.floats(0, 1.5),
)
def test_the_levels_kept_are_exact_when_there_are_too_many_to_count(seed, min_share, most, skew):
    weights = np.arange(1, 201) ** -skew
    values = np.random.default_rng(seed).choice(200, 600, p=weights / weights.sum()).astype(str)
    ranked = sorted(Counter(values).items(), key=lambda pair: (-pair[1], pair[0]))
    expected = sorted(level for level, n in ranked[:most] if n / 600 >= min_share)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(commonest, "KEPT_VALUES", 8)
        patch.setattr(commonest, "BUCKET_VALUES", 100)
        fit = dp.PoolRare(min_share=min_share, max_levels=most).fit(
            shuffled_cuts(column(values), seed)
        )
    assert fit.levels_ == {"c": expected}
    assert fit.n_scans_ <= 2


def ids(n=90_000):
    return column([f"id{i:06}" for i in reversed(range(n))])


def test_a_column_of_ids_is_pooled_in_one_scan_with_a_small_state():
    frame = pd.concat([ids(), column(["common"] * 2000)])
    watched = Watched(frame, 2)
    assert dp.PoolRare().fit(watched.frame).levels_ == {"c": ["common"]}
    assert watched.scans == 1
    assert len(pickle.dumps(commonest.Commonest(("c",), 5).chunk(from_frame(frame)))) < 2000


def test_a_close_choice_among_ids_takes_a_second_scan_also_on_a_cluster(client):
    rivals = pd.concat([column(["a"] * 50 + ["b"]), ids(), column(["b"] * 50)])
    for frame, expected in [(rivals, "b"), (ids(), "id000000")]:
        fit = dp.PoolRare(min_share=0, max_levels=1).fit(dd.from_pandas(frame, 2, sort=False))
        assert (fit.levels_, fit.n_scans_) == ({"c": [expected]}, 2)


def test_keeping_every_id_is_refused():
    with pytest.raises(ValueError, match="'c' would keep more than 100,000 levels"):
        dp.PoolRare(min_share=0).fit(ids(100_001))


@pytest.mark.parametrize("dtype", TEXT_DTYPES, ids=str)
@pytest.mark.parametrize(("strategy", "level"), [("missing", "missing"), ("mode", "a")])
def test_gaps_in_factors_are_filled(dtype, strategy, level):
    lazy = dp.FillLevels(strategy=strategy).fit_transform(
        LAYOUTS["uneven"](column([None, *"bbaac"], dtype))
    )
    assert values_of(lazy) == [level, *"bbaac"]
    assert lazy["c"].dtype == lazy.compute()["c"].dtype


def test_filling_keeps_a_categorical_ordered():
    sizes = column(["low", None], pd.CategoricalDtype(["low", "high"], ordered=True))
    filled = dp.FillLevels().fit_transform(sizes)["c"]
    assert filled.dtype == pd.CategoricalDtype(["low", "high", "missing"], ordered=True)


def test_a_factor_with_no_mode_is_named():
    with pytest.warns(UserWarning, match="'c' has only gaps"):
        assert dp.FillLevels(strategy="mode").fit(column([None])).fill_ == {"c": "missing"}


def test_a_new_row_of_gaps_is_accepted_whatever_type_it_arrives_as():
    new = column([np.nan], float)
    assert values_of(dp.FillLevels().fit(column(["a"])).transform(new)) == ["missing"]
    assert values_of(dp.PoolRare().fit(column(["a"])).transform(new)) == [None]
    for step, train in [
        (dp.DateParts("c"), column([0], "M8[s]")),
        (dp.TextFeatures("c"), column(["a"])),
    ]:
        assert step.fit(train).transform(new).isna().all(axis=None)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_columns_with_gaps_in_fit_are_flagged_but_never_the_outcome(layout):
    frame = pd.DataFrame(
        {
            "full": [1.0, 2, 3],
            "count": pd.array([1, 2, None], dtype="Int64"),
            "arrow": pd.arrays.ArrowExtensionArray(pa.array([np.nan, 1, 2])),
            "text": ["a", None, "b"],
            "date": pd.to_datetime([None, "2020-01-01", None]),
            "y": [1, None, 3],
        }
    )
    fit = dp.FlagMissing().fit(LAYOUTS[layout](frame), "y")
    flagged = collect(fit.transform(LAYOUTS[layout](frame.assign(full=np.nan))))
    assert flagged.iloc[:, 6:].to_dict("list") == {
        "count_missing": [0, 0, 1],
        "arrow_missing": [1, 0, 0],
        "text_missing": [0, 1, 0],
        "date_missing": [1, 0, 1],
    }


def test_a_flag_never_overwrites_a_column():
    with pytest.raises(ValueError, match="Two output columns would be called 'a_missing'"):
        dp.FlagMissing().fit(pd.DataFrame({"a": [np.nan], "a_missing": [5]}))


PARTS = {
    "year": "%Y",
    "month": "%m",
    "week": "%V",
    "day": "%d",
    "doy": "%j",
    "hour": "%H",
    "minute": "%M",
    "second": "%S",
}


@given(
    st.lists(
        st.datetimes(datetime.datetime(1920, 1, 1), datetime.datetime(2100, 1, 1)), min_size=1
    ),
    st.sampled_from([None, "UTC", "America/New_York", "+05:30"]),
    st.booleans(),
)
def test_date_parts_are_what_the_local_clock_showed(moments, zone, arrow):
    times = pd.Series([*moments, None], dtype="M8[us]")
    times = times.dt.tz_localize("UTC").dt.tz_convert(zone) if zone else times
    frame = column(times, pd.ArrowDtype(pa.timestamp("us", zone)) if arrow else None)
    step = dp.DateParts("c", parts=[*PARTS, "dow", "quarter"])
    expected = [
        [*(int(t.strftime(code)) for code in PARTS.values()), t.weekday(), (t.month + 2) // 3]
        for t in times[:-1]
    ]
    found = step.fit_transform(LAYOUTS["uneven"](frame)).compute()
    np.testing.assert_array_equal(found, [*expected, [np.nan] * 10])


@pytest.mark.parametrize("dtype", [object, pd.ArrowDtype(pa.date32())], ids=str)
def test_plain_dates_are_replaced_where_they_stood(dtype):
    frame = column([datetime.date(2024, 2, 29)], dtype).assign(after=1)
    assert dp.DateParts("c").fit_transform(frame).to_dict("split")["data"] == [[2024, 2, 3, 0, 1]]


def test_new_times_are_read_in_the_zone_of_the_fit():
    noon = pd.DataFrame({"c": [pd.Timestamp("2040-07-01 12:00", tz="Europe/Paris")]})
    fit = dp.DateParts("c", parts="hour").fit(noon)
    assert fit.transform(noon.assign(c=noon["c"].dt.tz_convert("UTC")))["c_hour"].tolist() == [12]
    with pytest.raises(ValueError, match="'c' had Europe/Paris in fit, but now has no time zone"):
        fit.transform(noon.assign(c=noon["c"].dt.tz_localize(None)))
    with pytest.raises(ValueError, match="'c' must be a date"):
        fit.transform(column(["noon"]))


def test_new_data_need_not_have_dropped_columns():
    fit = dp.Drop(["c"]).fit(column(["a"]).assign(x=1))
    assert fit.transform(pd.DataFrame({"x": [2]})).to_dict("list") == {"x": [2]}


def raw():
    times = pd.date_range("2024-01-01", periods=8, freq="31h", tz="Asia/Tokyo")
    kinds, notes = [*"aaabbc", None, "a"], ["Hi you!", "win $", None, "win win"] * 2
    return pd.DataFrame({"kind": kinds, "note": notes, "time": times, "x": [1, 2, None, 4] * 2})


STEPS = [
    (dp.PoolRare("kind", min_share=0.2), 1),
    (dp.FillLevels(), 0),
    (dp.FillLevels(strategy="mode"), 1),
    (dp.FlagMissing(), 1),
    (dp.DateParts("time"), 0),
    (dp.Drop("x"), 0),
    (dp.TextFeatures("note"), 0),
    (dp.TextFeatures("note", top_terms=3, ngrams=(1, 2)), 1),
]


@pytest.mark.parametrize(("step", "scans"), STEPS)
def test_each_step_scans_as_planned_and_saves_to_the_same_output(step, scans, tmp_path):
    watched = Watched(raw())
    assert step.explain(watched.frame).n_scans == scans
    lazy = step.fit_transform(watched.frame)
    assert watched.scans == step.n_scans_ == scans
    step.save(tmp_path / "model")
    loaded = dp.load(tmp_path / "model")
    assert repr(loaded) == repr(step)
    assert list(lazy.columns) == list(step.get_feature_names_out())
    pd.testing.assert_frame_equal(loaded.transform(watched.frame).compute(), lazy.compute())
    assert lazy.dtypes.equals(lazy.compute().dtypes)


def test_independent_steps_share_one_scan_on_a_cluster(client):
    steps = [
        dp.FlagMissing(["x", "kind"]),
        dp.DateParts("time"),
        dp.PoolRare("kind", min_share=0.2),
        dp.TextFeatures("note", top_terms=3),
        dp.FillLevels("kind"),
        dp.PreProcess({"center": ["x"]}),
        dp.Drop(["time_year", "note_term_win"]),
    ]
    watched, expected = Watched(raw()), raw()
    lazy = dp.Recipe(steps).fit_transform(watched.frame)
    assert watched.scans == dp.Recipe(steps).explain(watched.frame).n_scans == 1
    for step in steps:
        expected = step.fit_transform(expected)
    pd.testing.assert_frame_equal(lazy.compute(), expected)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (dp.PoolRare("knd"), "Did you mean 'kind'"),
        (dp.PoolRare("time"), "'time' must be text or categorical"),
        (dp.PoolRare(min_share=5), "min_share must be"),
        (dp.PoolRare(max_levels=0), "max_levels must be"),
        (dp.PoolRare(other=None), "other must be text"),
        (dp.FillLevels(strategy="mod"), "Did you mean 'mode'"),
        (dp.DateParts("note"), "'note' must be a date"),
        (dp.DateParts("time", parts=["mnth"]), "Did you mean 'month'"),
        (dp.DateParts("time", parts=[]), "parts cannot be"),
        (dp.Drop("x"), "'x' is the outcome"),
        (dp.TextFeatures("note", words=[""]), "words must hold text"),
        (dp.TextFeatures("note", ngrams=2), "ngrams must be"),
        (dp.TextFeatures("note", ngrams=(2, 1)), "second of ngrams"),
        (dp.TextFeatures("note", top_terms=10**6), "top_terms must be"),
    ],
)
def test_mistakes_are_refused_before_any_scan_even_inside_a_recipe(step, message):
    watched = Watched(raw())
    with pytest.raises(ValueError, match=message):
        dp.Recipe([dp.FillLevels("kind", strategy="mode"), step, dp.FlagMissing()]).fit(
            watched.frame, "x"
        )
    assert watched.scans == 0


@pytest.mark.parametrize("tz", ["America/New_York", "Asia/Kathmandu", "-03:30"])
def test_date_parts_are_read_on_the_clock_of_tz(tz, tmp_path):
    times = pd.Series(pd.date_range("2024-03-09", periods=90, freq="37min", tz="Europe/Paris"))
    frame = times.mask(times.index == 3).to_frame("at")
    dp.DateParts(parts=["day", "hour", "minute"], tz=tz).fit(frame).save(tmp_path / "model")
    found = dp.load(tmp_path / "model").transform(frame.apply(lambda c: c.dt.tz_convert("UTC")))
    local = frame["at"].dt.tz_convert(tz).dt
    np.testing.assert_array_equal(found, np.c_[local.day, local.hour, local.minute])


def test_tz_is_refused_if_it_is_no_zone_or_the_times_have_none():
    frame = pd.DataFrame({"at": pd.to_datetime(["2024-03-09"])})
    with pytest.raises(ValueError, match="'at' has no time zone"):
        dp.DateParts(tz="UTC").fit(frame)
    for tz in ("Paris", "", 2, "Europe"):
        with pytest.raises(ValueError, match="tz must name a time zone"):
            dp.DateParts(tz=tz).fit(frame)
