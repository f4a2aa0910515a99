"""What ``transform`` would refuse is a finding."""

import numpy as np
import pandas as pd
import pytest

import daskprep as dp
from tests.checking.test_check import blamed
from tests.helpers import every_layout, uneven


def trips(n=600):
    rng = np.random.default_rng(n)
    ports = {name: rng.choice(["Calais", "Dover"], n) for name in ("start", "end")}
    when = pd.date_range("2024", periods=n, freq="h")
    return pd.DataFrame({**ports, "miles": rng.gamma(9, 10, n), "when": when, "fare": 20.0})


def with_one(frame, **cells):
    frame = frame.copy()
    frame.loc[len(frame) - 1, list(cells)] = list(cells.values())
    return frame


@every_layout
def test_one_row_of_a_level_that_dummies_refuse_is_a_problem(layout):
    fit = dp.Recipe([dp.Expect(), dp.DummyVars(columns=["start", "end"])]).fit(trips())
    found = fit.check(layout(with_one(trips(500), start="Ely", end="Rye")))
    assert blamed(found) == [("start", "refused"), ("end", "refused")]
    assert "'Rye'" in found.problems["found"][1]
    assert found.n_scans_ == 1


@pytest.mark.parametrize(
    "steps",
    [
        [dp.DummyVars(columns=["start"], unseen="zero")],
        [dp.PoolRare(), dp.DummyVars(columns=["start"])],
        [dp.DummyVars("~ start + miles"), dp.Drop(dp.select.matches("^start"))],
    ],
    ids=["zero", "pooled", "dropped"],
)
def test_a_rare_level_is_a_problem_only_if_transform_refuses_it(steps):
    fit, new = dp.Recipe([dp.Expect(), *steps]).fit(trips()), with_one(trips(500), start="Ely")
    try:
        is_taken = len(fit.transform(new)) == 500
    except ValueError:
        is_taken = False
    assert fit.check(new).ok == is_taken


def test_a_refusal_is_not_listed_twice_nor_of_an_ignored_column():
    fit = dp.Recipe([dp.Expect(), dp.DummyVars(columns=["start"])]).fit(trips())
    new = trips(500).assign(start=lambda frame: frame.start.str.upper())
    assert blamed(fit.check(new)) == [("start", "case")]
    assert fit.check(new, ignore="start").ok
    assert not fit.check(new, ignore=None).ok


def test_zones_outcomes_and_unwatched_columns_may_be_refused_too():
    steps = [
        dp.Expect("start"),
        dp.DateParts(),
        dp.TransformOutcome("log"),
        dp.PreProcess("center"),
    ]
    fit, new = dp.Recipe(steps).fit(trips(), "fare"), trips(500)
    assert fit.check(new).ok
    assert fit.check(new.drop(columns="fare")).ok
    zoned = new.assign(when=new.when.dt.tz_localize("UTC"))
    assert blamed(fit.check(uneven(zoned))) == [("when", "refused")]
    assert blamed(fit.check(with_one(new, fare=-1))) == [("fare", "refused")]
    assert blamed(fit.check(new.assign(miles="far"))) == [("miles", "kind")]


def test_an_error_before_expect_is_a_finding_on_a_cluster(client, tmp_path):
    route = dp.Derive({"route": lambda frame: frame["start"] + frame["end"]})
    fit = dp.Recipe([route, dp.DummyVars(columns=["end"]), dp.Expect()]).fit(trips())
    for name, new in [("sound", trips(500)), ("odd", with_one(trips(500), end="Rye"))]:
        new.to_parquet(tmp_path / f"{name}.parquet")
    assert fit.check(dp.read(tmp_path / "sound.parquet")).ok
    assert blamed(fit.check(dp.read(tmp_path / "odd.parquet"))) == [("end", "refused")]


def test_a_few_values_out_of_a_small_fits_range_are_found():
    frame = trips(300)[["miles"]]
    new = frame[150:].assign(miles=lambda f: f.miles.where(f.index % 10 > 0, -999))
    assert blamed(dp.Expect().fit(frame[:150]).check(new)) == [("miles", "range")]
