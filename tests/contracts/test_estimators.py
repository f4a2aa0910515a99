"""What every estimator promises. They are found by class, so a new one is held to it too."""

import pickle
import re
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.utils import estimator_checks

import daskprep as dp
from daskprep.recipe_file import read_recipe, recipe_yaml
from tests.containers import CONTAINERS, cells
from tests.contracts.finding import estimators, table
from tests.helpers import assert_same_bits, shuffled_cuts

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ESTIMATORS = estimators()
STEPS = [estimator for estimator in ESTIMATORS if estimator.is_step]
every_estimator = pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda e: e.title)
every_step = pytest.mark.parametrize("step", STEPS, ids=lambda e: e.title)


def data_for(estimator, ids=False):
    frame = table() if ids else table().drop(columns="key")
    has_dates = estimator.title == "DateParts"
    return frame.assign(day=pd.date_range("2024", periods=len(frame))) if has_dates else frame


def test_every_exported_estimator_is_found():
    exported = {name for name in dp.__all__ if isinstance(getattr(dp, name), type)}
    assert exported <= {estimator.title for estimator in ESTIMATORS}


@every_estimator
def test_every_container_and_partitioning_gives_the_same_answer(estimator):
    frame = data_for(estimator)
    expected = cells(clone(estimator).fit_transform(frame, "y"))
    for container in (*CONTAINERS.values(), lambda frame: shuffled_cuts(frame, 1)):
        data = container(frame)
        result = clone(estimator).fit_transform(data, "y")
        assert type(result) is type(data)
        assert cells(result) == expected


@every_step
def test_ids_and_the_outcome_pass_through_and_change_nothing_else(step):
    frame = data_for(step, ids=True)
    fit = dp.Recipe([step], ids=["key"]).fit(frame, "y")
    result, kept = fit.transform(frame), ["key"] + ["y"] * (step.title != "TransformOutcome")
    assert_same_bits(result[kept], frame[kept])
    without = dp.Recipe([step]).fit_transform(frame.drop(columns="key"), "y")
    assert_same_bits(result.drop(columns="key"), without)
    assert_same_bits(fit.transform(frame.drop(columns=["key", "y"])), without.drop(columns="y"))


@every_estimator
def test_new_data_may_have_no_rows_one_row_or_only_gaps(estimator):
    frame = data_for(estimator)
    fit, new = clone(estimator).fit(frame, "y"), frame[::-1][:50].reset_index(drop=True)
    whole = fit.transform(new)
    for n_rows in (0, 1):
        for name in ("pandas", "uneven", "polars"):
            assert cells(fit.transform(CONTAINERS[name](new[:n_rows]))) == cells(whole[:n_rows])
    for label in frame.columns.drop("y"):
        typed = new.assign(**{label: new[label].mask(np.ones(len(new), bool))})
        assert cells(fit.transform(new.assign(**{label: None}))) == cells(fit.transform(typed))


@every_estimator
def test_a_fit_on_next_to_nothing_works_or_says_why_not(estimator):
    frame = data_for(estimator)
    with pytest.raises(ValueError, match="no rows"):
        clone(estimator).fit(frame[:0], "y")
    for data in (frame[:1], frame.assign(a=np.nan), frame.assign(town=frame.town[:0])):
        try:
            result = clone(estimator).fit_transform(data, "y")
        except ValueError as error:
            assert str(error).endswith((".", "?")) and ". " in str(error), "a cause and a way out"
        else:
            assert len(result) == len(data)


@every_estimator
def test_a_fit_saves_pickles_prints_and_names_its_columns(estimator, tmp_path):
    frame = data_for(estimator)
    fit = clone(estimator).fit(frame, "y")
    fit.save(tmp_path / "model")
    expected = fit.transform(frame)
    assert list(fit.get_feature_names_out()) == list(expected)
    for copy in (dp.load(tmp_path / "model"), pickle.loads(pickle.dumps(fit))):
        assert repr(copy) == repr(fit)
        assert_same_bits(copy.transform(frame), expected)
        assert_same_bits(clone(copy).fit_transform(frame, "y"), expected)


@every_step
def test_a_step_comes_back_from_yaml_and_takes_the_scans_it_planned_at_most(step, tmp_path):
    frame = data_for(step)
    (tmp_path / "recipe.yaml").write_text(recipe_yaml(step))
    recipe = read_recipe(tmp_path / "recipe.yaml")
    assert_same_bits(recipe.fit_transform(frame, "y"), dp.Recipe([step]).fit_transform(frame, "y"))
    assert recipe.n_scans_ <= recipe.explain(frame, "y").n_scans


def test_every_estimator_gives_the_same_answer_on_a_cluster(client):
    for estimator in ESTIMATORS:
        frame = data_for(estimator)
        result = clone(estimator).fit_transform(CONTAINERS["uneven"](frame), "y").compute()
        assert cells(result) == cells(clone(estimator).fit_transform(frame, "y"))


# By step: what the message of each check that fails must say, and why that is right.
EXCEPTIONS = {
    "Bin": ("'str'|preserve", "It gives levels, where the checks do arithmetic."),
    "BSpline": ("is constant", "On one row it names the column, and not the row count."),
    "NaturalSpline": ("is constant", "The same."),
    "SelectBest": ("error message", "Without y it refuses, in its own words."),
    "TransformOutcome": ("needs y to be the name", "It cannot change a y given as values."),
}


@every_step
def test_scikit_learns_checks_pass(step):
    step = dp.Derive({"twice": "2 * `0`"}) if step.title == "Derive" else step
    with warnings.catch_warnings(action="ignore"):
        results = estimator_checks.check_estimator(step, on_fail=None, on_skip=None)
    errors = [result["exception"] for result in results if result["status"] == "failed"]
    assert bool(errors) == (step.title in EXCEPTIONS), errors
    for error in errors:
        assert re.search(EXCEPTIONS[step.title][0], f"{error} {error.__cause__}")
