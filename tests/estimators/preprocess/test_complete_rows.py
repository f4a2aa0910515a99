"""Which rows the methods learn from when gaps are many."""

import numpy as np
import pandas as pd
import pytest

import daskprep as dp
from tests.helpers import Watched, assert_close, every_layout, uneven
from tests.tables import noise

ROTATIONS = ["pca", "ica"]
pytestmark = pytest.mark.filterwarnings("ignore:ica did not settle")


def noted(frame, n_notes):
    return frame.assign(note=pd.Series(["x"] * n_notes, dtype="str"))


@every_layout
@pytest.mark.parametrize("method", [["pca"], ["medianImpute", "pca"], ["ica"], ["knnImpute"]])
def test_a_mostly_empty_column_that_is_not_used_costs_no_rows(layout, method):
    frame = noise(200, 4, gaps=0.02 * (method == ["knnImpute"])) ** 3
    fit = dp.PreProcess(method).fit(layout(noted(frame, 3)))
    expected = dp.PreProcess(method).fit_transform(frame)
    assert_close(fit.transform(noted(frame, 3)).drop(columns="note"), expected, 1e-6)
    assert f" {len(frame.dropna())} " in repr(fit).split("\n", 3)[3]


@pytest.mark.parametrize(
    ("n_notes", "summary", "n_scans"),
    [(50, "from 50 rows; 50 with gaps left out", 1), (49, "from 100 rows", 2)],
)
def test_carets_rule_holds_while_it_keeps_half_the_rows(n_notes, summary, n_scans):
    watched = Watched(noted(noise(100, 3), n_notes))
    assert repr(dp.PreProcess("pca").fit(watched.frame)).endswith(summary)
    assert watched.scans == n_scans


def test_gaps_in_its_own_columns_cost_no_second_look_without_an_imputer():
    watched = Watched(noise(200, 4, gaps=0.3))
    dp.PreProcess("pca").fit(watched.frame)
    assert watched.scans == 1


@pytest.mark.parametrize("imputer", ["medianImpute", "knnImpute", "bagImpute"])
def test_pca_learns_from_the_filled_rows_when_few_are_complete(imputer):
    frame = noise(200, 4, gaps=0.3)
    filled = dp.PreProcess(["center", "scale", imputer]).fit_transform(frame)
    fit = dp.PreProcess([imputer, "pca"], pca_comp=4).fit(uneven(frame))
    vectors = np.linalg.eigh(filled.corr())[1][:, ::-1]
    np.testing.assert_allclose(abs(fit.rotation_), abs(vectors), atol=1e-6)
    assert "from 200 rows" in repr(fit)


@pytest.mark.parametrize("method", ROTATIONS)
def test_an_imputer_rescues_a_table_with_no_complete_row_on_a_cluster(client, method):
    fit = dp.PreProcess(["medianImpute", method], n_comp=2).fit(uneven(noise(100, 40, gaps=0.3)))
    assert " 100 " in repr(fit).splitlines()[-1]


@pytest.mark.parametrize(
    "estimator",
    [*map(dp.PreProcess, [*ROTATIONS, "knnImpute"]), dp.ClassDist(pca=True, keep=1)],
    ids=[*ROTATIONS, "knnImpute", "ClassDist"],
)
def test_a_remnant_of_the_rows_is_refused_with_the_way_out(estimator):
    frame = noise(200, 10).assign(y=["a", "b"] * 100)
    frame.loc[8:, "x3"] = np.nan
    with pytest.raises(ValueError, match=r"8 complete rows of 200.*'x3'.*medianImpute"):
        estimator.fit(uneven(frame), "y")


@every_layout
@pytest.mark.parametrize("dtype", ["int64", "float64", "Int8"])
def test_conditional_x_takes_a_few_whole_numbers_as_classes(layout, dtype):
    frame = noise(30, 2).assign(y=pd.Series([0, 1, 2] * 10, dtype=dtype))
    frame.loc[frame.y == 1, "x0"] = 7
    fit = dp.PreProcess("conditionalX").fit(layout(frame), "y")
    assert (fit.removed_, fit.n_scans_) == ({"x0": "conditionalX: one value in class 1"}, 1)


@every_layout
@pytest.mark.parametrize("y", [np.arange(30) // 5, np.arange(30) // 10 / 2, np.nan])
def test_conditional_x_leaves_a_quantity_alone(layout, y):
    frame = noise(30, 1).assign(flat=1, y=y)
    assert dp.PreProcess("conditionalX").fit(layout(frame), "y").removed_ == {}
