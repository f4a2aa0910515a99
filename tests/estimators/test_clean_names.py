import re
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import daskprep as dp
from tests.helpers import Watched, assert_close, assert_same_bits, every_layout

NAMES = [
    *("a b", "a_b", "A_B", "a-b", "a_b_2", "x<5", "x>5", "[0, 1)", '{"k":1}', "", " ", "\n"),
    *("Größe", "价格", "select", "Order", "order_", 7, "x7", "w" * 70, "w" * 71, "(Intercept)"),
]


def table(names, n_rows=30):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(n_rows, len(names))), columns=names)


@every_layout
def test_only_the_names_change_and_they_come_back(layout):
    frame, fit = table(NAMES), dp.CleanNames()
    found = fit.fit_transform(layout(frame))
    assert_same_bits(found, frame.set_axis(fit.get_feature_names_out().tolist(), axis=1))
    assert_same_bits(fit.inverse_transform(found), frame)
    assert {"a_b", "a_b_2", "order_", "x7"}.isdisjoint(fit.names_)
    assert fit.n_scans_ == 0


@given(names=st.lists(st.text(max_size=70) | st.text("aA_ 2", max_size=3), min_size=1, unique=True))
def test_any_names_become_unique_identifiers(names):
    found = dp.CleanNames().fit_transform(table(names, 1)).columns
    assert all(re.fullmatch("[A-Za-z_][A-Za-z0-9_]{0,62}", name) for name in found)
    assert found.str.lower().is_unique


@pytest.mark.parametrize("connect", [sqlite3.connect, duckdb.connect])
def test_sql_takes_the_names_unquoted(connect):
    keywords = [
        word for (word,) in duckdb.sql("select keyword_name from duckdb_keywords()").fetchall()
    ]
    names = dp.CleanNames().fit_transform(table([*dict.fromkeys(NAMES + keywords)])).columns
    row = tuple(range(len(names)))
    with closing(connect(":memory:")) as database:
        database.execute(f"create table t ({', '.join(f'{name} integer' for name in names)})")
        database.execute(f"insert into t values {row}")
        assert database.execute(f"select {', '.join(names)} from t").fetchall() == [row]


@pytest.mark.parametrize(("library", "matrix"), [("lightgbm", "Dataset"), ("xgboost", "DMatrix")])
def test_boosters_take_the_names_as_they_are(library, matrix):
    booster = pytest.importorskip(library)
    found = dp.CleanNames().fit_transform(table(NAMES))
    model = booster.train(
        {"verbosity": 0, "nthread": 1}, getattr(booster, matrix)(found, np.arange(30)), 1
    )
    assert (model.feature_name() if matrix == "Dataset" else model.feature_names) == list(found)


def test_the_outcome_keeps_its_name_and_no_predictor_takes_it():
    frame = table(["sale price", "sale_price", "y!", "Y"])
    assert list(dp.CleanNames().fit_transform(frame, "sale price"))[:2] == list(frame)[:2]
    assert list(dp.CleanNames().fit_transform(frame, "Y"))[2:] == ["y_2", "Y"]


def test_steps_before_and_after_use_the_names_they_are_given(tmp_path):
    frame = table(["a b", "c d", "e f"]).assign(town=["St Ives", "Ely"] * 15)
    steps = [dp.DummyVars(), dp.CleanNames(), dp.Drop("e_f"), dp.PreProcess({"center": ["a_b"]})]
    watched = Watched(frame)
    dp.Recipe(steps).fit(watched.frame).save(tmp_path / "model")
    found = dp.load(tmp_path / "model").transform(frame)
    assert list(found) == ["a_b", "c_d", "town_Ely", "town_St_Ives"]
    assert_close(found.a_b, (frame["a b"] - frame["a b"].mean()).rename("a_b"))


def test_ids_keep_their_names():
    recipe = dp.Recipe([dp.CleanNames()], ids=["row id"])
    assert list(recipe.fit_transform(table(["row id", "a b"]))) == ["row id", "a_b"]


def test_a_renamed_column_keeps_its_dtype_and_the_matching_of_its_levels():
    frame = table(["a b", "c d"]).assign(**{"zip code": ["01", "02"] * 15})
    halve = dp.PreProcess({"center": ["a b"]}, dtype="float32")
    fit = dp.Recipe([halve, dp.CleanNames(), dp.PoolRare()]).fit(frame)
    found = fit.transform(frame.astype({"zip code": int}))
    assert found.dtypes[:2].tolist() == ["float32", "float64"]
    assert found.zip_code.tolist() == frame["zip code"].tolist()
