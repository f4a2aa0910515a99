"""Answers that caret 7.0-1 gave for this table, fitted on all but its last five rows."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import daskprep as dp
from tests.helpers import every_layout


def make_table():
    """Built from sines, so that it does not depend on NumPy's random numbers."""
    row = np.arange(1, 66)
    a, b, c, d = np.sin(np.outer([1, 2, 3, 5], row**2))
    columns = {
        "a": a,
        "skew": np.exp(b + c),
        "near": np.where(row % 8 == 0, np.nan, a + c / 4),
        "count": np.round(3 + 2 * d),
        "rare": (row == 9) * 1.0,
        "total": 2 * a - np.exp(b + c),
        "y": pd.Categorical(np.where(b > 0, "high", "low")),
    }
    return pd.DataFrame(columns)


TABLE = make_table()
TRAIN, NEW = TABLE[:-5], TABLE[-5:].drop(columns="y")
ANSWERS = json.loads(Path(__file__).with_name("carets_answers.json").read_text())
METHODS = [
    "nzv corr center scale",
    "conditionalX range",
    "BoxCox center scale",
    "YeoJohnson medianImpute",
    "expoTrans",
    "invHyperbolicSine knnImpute",
    "nzv medianImpute pca",
    "range pca spatialSign",
]


@every_layout
@pytest.mark.parametrize("methods", METHODS)
def test_pre_process_gives_carets_values(layout, methods):
    result = dp.PreProcess(methods.split()).fit(layout(TRAIN), "y").transform(NEW)
    expected = pd.DataFrame(ANSWERS[methods], NEW.index, dtype=float)
    assert list(result) == list(expected)
    for label in result.filter(like="PC"):  # R's signs are arbitrary
        expected[label] *= np.sign((expected[label] * result[label]).sum())
    # R ends its search for lambda sooner.
    tolerance = 1e-3 if methods.startswith(("YeoJohnson", "expoTrans")) else 1e-9
    np.testing.assert_allclose(result, expected, rtol=tolerance, atol=1e-10)


@every_layout
def test_diagnostics_give_carets_answers(layout):
    data = layout(TRAIN.drop(columns="y"))
    metrics = dp.near_zero_var(data, save_metrics=True).astype(float)
    np.testing.assert_allclose(metrics, pd.DataFrame(ANSWERS["nearZeroVar"], dtype=float))
    assert data.prep.find_correlation(cutoff=0.4) == ANSWERS["exact"]["drop"]
    assert data.prep.find_correlation(cutoff=0.4, exact=False) == ANSWERS["fast"]["drop"]
    assert dp.find_linear_combos(data).linear_combos == ANSWERS["findLinearCombos"]["combos"]


@every_layout
@pytest.mark.parametrize(
    ("name", "options"), [("classDist", {}), ("classDist pca", {"pca": True, "keep": 2})]
)
def test_class_distances_are_carets(layout, name, options):
    fit = dp.ClassDist(**options).fit(layout(TRAIN[["a", "skew", "count", "y"]]), "y")
    pd.testing.assert_frame_equal(fit.transform(NEW), pd.DataFrame(ANSWERS[name], NEW.index))
