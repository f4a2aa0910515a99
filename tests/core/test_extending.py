"""Steps and statistics of a user's own, beside ours."""

from dataclasses import dataclass

import numpy as np

import daskprep as dp
from daskprep.extend import Change, ColumnTransform, Estimator, Outline, Statistic
from tests.helpers import Watched, assert_close
from tests.tables import noise, standardised


@dataclass(frozen=True)
class Nothing(Statistic):
    name = "nothing"
    survives = Change.AFFINE

    def chunk(self, block):
        return None

    def merge(self, states):
        return None


@dataclass(frozen=True, eq=False)
class Stretched(ColumnTransform):
    change = Change.AFFINE

    def forward(self, position, values):
        return 3 * values + 5

    def describe(self):
        return [("stretch", "by 3")]


class Stretch(Estimator):
    def needs(self, schema):
        return [Nothing(schema.predictors)]

    def outline(self, schema):
        return Outline(dict.fromkeys(schema.predictors, Change.AFFINE))

    def learn(self, schema, nothing):
        assert nothing is None
        return Stretched(schema.predictors)


def test_a_result_of_none_and_an_affine_map_of_ones_own_take_one_scan():
    frame, steps = noise(40, 2), [dp.PreProcess("center"), Stretch(), dp.PreProcess("scale")]
    watched = Watched(frame)
    fit = dp.Recipe(steps).fit(watched.frame)
    assert watched.scans == 1
    assert_close(fit.transform(frame), standardised(frame) + 5 / (3 * frame.std()))


def test_a_filter_over_many_columns_does_not_make_a_narrow_correlation_too_wide():
    array = np.random.default_rng(0).normal(size=(5, 20_001))
    array[:, 1] = array[:, 0]
    assert len(dp.PreProcess({"zv": range(20_001), "corr": [0, 1]}).fit(array).removed_) == 1
