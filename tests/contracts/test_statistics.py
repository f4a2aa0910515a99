"""The laws of merging, for every statistic.

Each is caught as the public functions use it, with the rows that it was given. One that they never
reach fails the first test.
"""

import copy
import dataclasses
import pickle
import warnings
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import daskprep as dp
from daskprep.estimators.preprocess.method_rules import METHODS
from daskprep.stats.base import Shuffled, Statistic
from daskprep.table import Block
from tests.contracts.finding import estimators, subclasses, table
from tests.helpers import cut
from tests.tables import noise

KINDS = subclasses(Statistic)


def use_everything():
    frame = table().drop(columns="key")
    for estimator in estimators():
        estimator.fit(frame, "y")
    for method in METHODS:
        dp.PreProcess(method).fit(frame, "town")
    dp.report(frame.assign(c=frame.b * 2, day=pd.date_range("2024", periods=120)), "y")
    dp.Expect().fit(frame).check(frame)
    dp.ClassDist().fit(frame, "paid")
    dp.Impute(by="town").fit(frame)
    dp.Impute(by="town", strategy="mean").fit(frame)
    dp.TextFeatures("town", top_terms=2).fit(frame)
    dp.Derive({"z": lambda rows: rows.town.str.len()}).fit(frame)
    dp.PreProcess("pca").fit(noise(8, 600))
    dp.create_data_partition(frame, "y")
    dp.create_folds(frame, "town", k=3, group_by="count")
    dp.create_time_slices(frame, "count", 3, 1)
    dp.create_resample(frame, 2)
    dp.PreProcess().fit_folds(dp.create_folds(frame, "town", k=2))


@pytest.fixture(scope="module")
def caught():
    """By class, a statistic and the longest block that it was given."""
    found = {}

    def catching(method):
        def catch(self, block):
            if block.n_rows > found.get(type(self), (None, Block({}, 0)))[1].n_rows:
                found[type(self)] = self, block
            return method(self, block)

        return catch

    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings(action="ignore"):
        entries = [(k, "scatter" if issubclass(k, Shuffled) else "chunk") for k in KINDS]
        for kind, name, method in [(kind, name, getattr(kind, name)) for kind, name in entries]:
            patch.setattr(kind, name, catching(method))
        use_everything()
    return found


def test_every_statistic_is_caught(caught):
    assert [kind.__name__ for kind in KINDS if kind not in caught] == []
