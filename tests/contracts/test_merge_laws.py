"""The laws of merging, for every statistic.

Each is caught as the public functions use it, with the rows that it was given. One that they never
reach fails the first test.
"""

import dataclasses
import pickle
import warnings
from itertools import pairwise

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import daskprep as dp
from daskprep.estimators.preprocess.method_rules import METHODS
from daskprep.stats.association import statistic as association
from daskprep.stats.base import Shuffled, Statistic
from daskprep.stats.counts.by_level import Cells
from daskprep.stats.moments import covariance
from daskprep.stats.moments.qr import Factor
from daskprep.stats.moments.spread import Spread
from daskprep.table import Block
from tests.contracts.finding import estimators, subclasses, table
from tests.helpers import cut
from tests.tables import noise

# Their results are examples, which may differ with the cuts.
EXAMPLES = {"SomeTimes", "_Mismatches"}
KINDS = subclasses(Statistic)


def use_everything():
    frame = table().drop(columns="key")
    for estimator in estimators():
        estimator.fit(frame, "y")
    for method in METHODS:
        dp.PreProcess(method).fit(frame, "town")
    dp.report(frame.assign(c=frame.b * 2, day=pd.date_range("2024", periods=120)), "y")
    dp.ClassDist().fit(frame, "paid")
    timed = frame.assign(wait=pd.to_timedelta(frame.b, "s"))
    dp.Expect().fit(timed).check(timed)
    dp.Impute(by="town").fit(frame)
    dp.Impute(by="town", strategy="mean").fit(frame)
    dp.TextFeatures("town", top_terms=2).fit(frame)
    dp.Derive({"z": lambda rows: rows.town.str.len()}).fit(frame)
    dp.PreProcess("pca").fit(noise(8, 600))
    dp.create_data_partition(frame, "y")
    dp.create_folds(frame, "town", k=3, group_by="count")
    dp.create_time_slices(frame, "count", 3, 1)
    dp.create_resample(frame, 2)
    dp.association(frame, "town")
    dp.Recipe([dp.Expect(), dp.DummyVars()]).fit(frame).check(frame)
    dp.Expect().fit(frame.assign(wait=pd.Timedelta(1))).check(frame.assign(b="x"))
    dp.find_linear_combos(noise(400, 12, gaps=0.1).eval("c = x0 + x1"))
    dp.Impute(by="town").fit(frame.astype({"town": "category"}))
    dp.Derive({"z": lambda rows: rows.town.map({"Ely": "E"})}).fit(frame)
    dp.TargetEncode().fit_folds(dp.create_resample(frame, 2), "y")
    # Second scans, which take many distinct values or partitions that are unalike.
    n = 40_000
    many = pd.DataFrame({"x": np.arange(n) + 0.5, "text": np.arange(n).astype(str)})
    dp.quantiles(cut(many[["x"]], [n // 4, n // 2]), [0.3])
    dp.near_zero_var(cut(many, [n // 2]), save_metrics=True)
    dp.PoolRare(min_share=0, max_levels=2).fit(many)
    dp.PoolRare(min_share=0, max_levels=2).fit(pd.concat([many, *[many[:3]] * 50]))
    dp.PreProcess().fit_folds(dp.create_folds(frame, "town", k=2))
    dp.create_time_slices(pd.DataFrame({"time": [*range(30), 90, 99]}), "time", 10, 10)
    sides = many[["x"]].assign(side=pd.Categorical(["a", "b"] * (n // 2)))
    dp.Impute(by="side").fit(dd.from_pandas(sides, 3))
    dp.PreProcess().fit(cut(sides.assign(y=sides.side.cat.codes), [n // 2]), np.arange(n) % 2)
    # Past limits that are lowered here, since real tables of that size would take minutes.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(association, "HELD_LEVELS", 2)
        patch.setattr(association, "BUCKET_ROWS", 50)
        patch.setattr(covariance, "WIDEST_PART", 6)
        dp.association(frame[["town", "y"]], "y")
        dp.SelectBest(k=1).fit_folds(dp.create_folds(frame[["town", "b", "y"]], k=2), "y")
        dp.correlation(noise(60, 14, gaps=0.1))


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
    assert not " ".join(kind.__name__ for kind in KINDS if kind not in caught)


def leaves(value):
    """The numbers and text in a result, in a set order."""
    match value:
        # The first few hold the same facts in more than one way.
        case Spread():
            return leaves([value.n, value.mean, value.variance])
        case Factor():
            return leaves([value.r.T @ value.r, value.gaps, value.n_rows, value.n_complete])
        case Cells(classes=None):
            n, offset, squares = value.array.T
            return leaves([value.index.levels, n, n * (offset + value.anchor), squares])
        case Cells():
            return leaves([value.index.levels, value.classes, value.array])
        case dict() if any(isinstance(key, frozenset) for key in value):  # QR factors by pattern
            return leaves({tuple(sorted(key)): r.T @ r for key, r in value.items()})
        case Block():
            return leaves({label: np.asarray(value[label]) for label in value.labels})
        case pa.Array() | pa.ChunkedArray():
            return leaves(value.to_pylist())
        case np.ndarray() | pd.Index() | pd.Series() | pd.DataFrame():
            return leaves(np.asarray(value).ravel().tolist())
        case dict():
            return leaves([(repr(key), value[key]) for key in sorted(value, key=repr)])
        case set() | frozenset():
            return leaves(sorted(value, key=repr))
        case list() | tuple():
            return [leaf for item in value for leaf in leaves(item)]
        case _ if dataclasses.is_dataclass(value):
            return leaves([getattr(value, field.name) for field in dataclasses.fields(value)])
        case float() | np.floating():
            return [f"{round(value, 8) + 0.0:.6g}"]
        case _ if type(value).__module__.startswith("daskprep.") and hasattr(value, "__dict__"):
            return leaves(vars(value))
    return [value if isinstance(value, int | np.integer) else repr(value)]


def state_of(statistic, blocks, rng):
    """Merged in a random tree. No merge may alter what it is given, since a task may run twice."""
    if isinstance(statistic, Shuffled):
        buckets = zip(*(statistic.scatter(block) for block in blocks), strict=True)
        states = [statistic.gather(list(pieces[::-1])) for pieces in buckets]
    else:
        states = [statistic.chunk(block) for block in blocks]
    while len(states) > 1:
        first = rng.integers(len(states) - 1)
        group = slice(first, first + rng.integers(2, 5))
        sent = pickle.loads(pickle.dumps(states[group]))
        before = leaves(sent)
        states[group] = [statistic.merge(sent)]
        assert leaves(sent) == before
    return states[0]


def result_of(statistic, block, edges, rng):
    block = Block(
        {label: block[label] for label in block.labels}, block.n_rows, None, 0, 0, block.origin
    )
    while isinstance(statistic, Statistic):
        pieces = [block.take(slice(a, b)) for a, b in pairwise([0, *edges, block.n_rows])]
        with np.errstate(all="ignore"):
            statistic = statistic.finish(state := state_of(statistic, pieces, rng))
        if isinstance(statistic, Statistic) and not set(statistic.reads) <= set(block.labels):
            return state  # the next scan is of other columns
    return statistic


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)
def test_any_cuts_merged_in_any_tree_give_the_result_of_the_whole(kind, caught):
    (statistic, block), rng = caught[kind], np.random.default_rng(0)
    whole = result_of(statistic, block, [], rng)
    for _ in range(2):
        edges = np.sort([0, 1, block.n_rows, *rng.integers(0, block.n_rows, 4)]).tolist()
        merged = result_of(statistic, block, edges, rng)
        assert leaves(merged) == leaves(whole) or kind.__name__ in EXAMPLES
