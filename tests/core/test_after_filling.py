"""What follows a fill is worked out from statistics of the columns with their gaps."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import daskprep as dp
from daskprep.extend import Change, ColumnTransform, Covariance, Estimator, Outline
from tests.helpers import Watched, assert_close, shuffled_cuts
from tests.tables import seeds

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def orders(n_rows=300, width=5, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(n_rows, 1)) + rng.normal(size=(n_rows, width))
    # Gaps go with high values of a neighbour, so that each pair's rows have means of their own.
    values[np.roll(values, 1, axis=1) + rng.normal(size=values.shape) > 1.5] = np.nan
    frame = pd.DataFrame(values).add_prefix("x")
    return frame.assign(town=np.where(rng.random(n_rows) < 0.9, "Cork", None))


@dataclass(frozen=True, eq=False)
class Filled(ColumnTransform):
    value: float

    change = Change.FILL

    def forward(self, position, values):
        return np.where(np.isnan(values), self.value, values)

    def describe(self):
        return [("fill", str(self.value))]


class Fill(Estimator):
    def __init__(self, columns, value, **options):
        super().__init__(**options)
        self.columns, self.value = columns, value

    def outline(self, schema):
        return Outline(dict.fromkeys(self.columns, Change.FILL))

    def learn(self, schema):
        return Filled(self.columns, self.value)


def fitted(steps, frame):
    watched = Watched(frame)
    recipe = dp.Recipe(steps).fit(watched.frame)
    assert recipe.n_scans_ == watched.scans
    return recipe


@pytest.mark.parametrize("n_rows", [300, 100_000])
def test_imputing_scaling_and_dummies_share_one_scan(n_rows):
    steps = [dp.PreProcess(["medianImpute", "center", "scale"]), dp.DummyVars()]
    assert fitted(steps, orders(n_rows)).n_scans_ == 1


@pytest.mark.parametrize("method", [["center", "scale"], "range", "corr", "pca", ["corr", "pca"]])
@pytest.mark.parametrize(
    "imputer", [dp.PreProcess(["medianImpute", "scale"]), dp.Impute(strategy="mean")]
)
def test_a_step_after_an_imputer_shares_its_scan_and_learns_from_the_filled_table(imputer, method):
    frame = orders().assign(flat=[3, np.nan, 3] * 100, twin=lambda f: f.x0 * 2)
    steps = [imputer, dp.PreProcess(method)]
    recipe = fitted(steps, frame)
    assert recipe.n_scans_ == 1
    assert_close(recipe.transform(frame), steps[1].fit_transform(steps[0].fit_transform(frame)))


def test_a_rotation_follows_a_fill_on_a_cluster(client):
    frame = orders().drop(columns="town")
    recipe = fitted([dp.PreProcess("medianImpute"), dp.PreProcess("pca")], frame)
    values = np.linalg.eigvalsh(frame.fillna(frame.median()).corr())[::-1]
    np.testing.assert_allclose(recipe[1].explained_variance_ratio_, values / 5)
    assert recipe.n_scans_ == 1


@pytest.mark.parametrize(("width", "n_filled", "n_scans"), [(5, 2, 1), (120, 4, 1), (120, 120, 2)])
@pytest.mark.parametrize("method", ["corr", "pca"])
def test_explain_foretells_whether_a_fill_is_worth_following(method, width, n_filled, n_scans):
    frame = orders(width=width)
    filled = tuple(frame.columns[:n_filled])
    frame = frame.fillna(dict.fromkeys(frame.columns[n_filled + 1 : -1], 0))
    recipe = fitted([dp.PreProcess("zv"), Fill(filled, -1.0), dp.PreProcess(method)], frame)
    assert recipe.explain(frame).n_scans == recipe.n_scans_ == n_scans
    expected = dp.PreProcess(method).fit_transform(frame.fillna(dict.fromkeys(filled, -1.0)))
    assert_close(recipe.transform(frame), expected, 1e-7)


def test_a_fill_gives_a_constant_or_empty_column_its_second_or_first_value():
    frame = orders().assign(same=[3, np.nan] * 150, other=[4, np.nan] * 150, empty=np.nan)
    recipe = fitted(
        [
            dp.PreProcess({"center": ["x0"]}),
            Fill(("same", "other", "empty"), 3.0),
            dp.PreProcess("zv"),
        ],
        frame,
    )
    assert recipe.n_scans_ == 1
    assert recipe[2].removed_ == {"same": "zv: always 3", "empty": "zv: always 3"}


@given(seeds, st.sampled_from([0, 1e9]), st.sampled_from([0.5, -1e6]))
def test_covariances_after_a_fill_keep_their_digits_far_from_zero(seed, origin, fill):
    frame = orders(60, seed=seed).drop(columns="town").assign(x4=np.nan) + origin
    filled = tuple(c for c in frame if np.random.default_rng([seed, int(c[1])]).random() < 0.7)
    found = []

    class Look(Fill):
        def needs(self, schema):
            return [Covariance(schema.labels)]

        def learn(self, schema, comoments):
            found.extend([comoments.covariance(), comoments.correlation()])
            return []

    # An earlier look at the gaps, from which the later one must follow.
    steps = [Look((), 0), Fill(filled, origin + fill), Look((), 0)]
    assert dp.Recipe(steps).fit(shuffled_cuts(frame, seed)).n_scans_ == 1
    expected = frame.fillna(dict.fromkeys(filled, origin + fill)) - origin
    scale = np.outer(*[expected.std().replace(0, 1)] * 2)
    np.testing.assert_allclose(found[2] / scale, expected.cov() / scale, atol=1e-10)
    np.testing.assert_allclose(found[3], expected.corr(), atol=1e-10)
