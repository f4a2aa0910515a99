"""Merging the states of any cut of a table, in any tree, gives the result of the whole."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

from daskprep.stats.base import Statistic
from daskprep.stats.counts.constant_by_class import ConstantByClass
from daskprep.stats.counts.distinct import Distinct
from daskprep.stats.counts.frequencies import Frequencies
from daskprep.stats.moments.class_covariance import BinnedClassCovariance, ClassCovariance
from daskprep.stats.moments.covariance import CompleteCovariance, Covariance
from daskprep.stats.moments.qr import TallQR
from daskprep.stats.moments.quadrature import Quadrature
from daskprep.stats.moments.spread import Moments
from daskprep.stats.order.bins import even_probs
from daskprep.stats.order.extremes import Extremes
from daskprep.stats.order.quantiles import Quantiles
from daskprep.stats.rows.sample import RowSample
from daskprep.table import from_frame
from tests.tables import noise, seeds

COLUMNS = ("x0", "x1", "tied", "flat")


def by_column(numbers_of):
    return lambda result: [numbers_of(result[label]) for label in COLUMNS]


def of_spread(spread):
    return [spread.n, spread.mean, spread.variance]


def of_comoments(result):
    return [*result.covariance(), *result.correlation(), *of_spread(result.spread)]


def of_classes(result):
    return [of_comoments(result.classes[name]) for name in sorted(result.classes)]


# Each statistic, and the numbers in its result that must not depend on the cuts.
STATISTICS = [
    (Moments(COLUMNS), lambda result: of_spread(result.spread)),
    (Covariance(COLUMNS), of_comoments),
    (CompleteCovariance(COLUMNS, guards=("kind",)), of_comoments),
    (ClassCovariance(COLUMNS, "kind"), of_classes),
    (BinnedClassCovariance(COLUMNS, Quantiles(("x2",), even_probs(3))), of_classes),
    (TallQR(COLUMNS), lambda factor: [*factor.r.T @ factor.r, factor.gaps, factor.nonzero]),
    (Extremes(COLUMNS), by_column(list)),
    (Distinct(COLUMNS, 3), by_column(lambda found: min(len(found.values), 3))),
    (Frequencies(COLUMNS), by_column(list)),
    (ConstantByClass(COLUMNS, "kind"), by_column(len)),
    (Quantiles(COLUMNS, (0, 0.3, 1)), by_column(lambda ranked: ranked.values)),
    (Quadrature(COLUMNS, "linear"), by_column(lambda p: p.weights @ np.exp(p.values / 9))),
    (RowSample(COLUMNS, 20, 0, guards=COLUMNS), lambda sample: sample.rows.matrix(COLUMNS)),
]


def result_of(statistic, frame, edges, rng):
    while isinstance(statistic, Statistic):
        states = []
        for number, (start, stop) in enumerate(pairwise([0, *edges, len(frame)])):
            block = from_frame(frame[start:stop])
            block.number, block.start = number, start
            states.append(statistic.chunk(block))
        while len(states) > 1:
            first = rng.integers(len(states) - 1)
            group = slice(first, first + rng.integers(2, 5))
            statistic.merge(states[group])  # a task may run twice, on the same inputs
            states[group] = [statistic.merge(states[group])]
        statistic = statistic.finish(states[0])
    return statistic


@pytest.mark.parametrize(
    ("statistic", "numbers_of"), STATISTICS, ids=[type(s).__name__ for s, _ in STATISTICS]
)
@settings(max_examples=8)
@given(seed=seeds)
def test_merging_gives_the_result_of_the_whole(statistic, numbers_of, seed):
    rng = np.random.default_rng(seed)
    n_rows = rng.choice([60, 10_000])
    frame = noise(n_rows, 3, seed, gaps=0.05).assign(
        tied=rng.integers(0, 4, n_rows),
        flat=0.1,
        kind=pd.array(rng.choice(["a", "b", None], n_rows), dtype="str"),
    )
    frame.loc[: n_rows // 3, "x1"] = np.nan
    edges = np.sort([0, 1, *rng.integers(0, n_rows, 5)])
    with np.errstate(all="ignore"):
        whole, merged = (result_of(statistic, frame, cuts, rng) for cuts in ([], edges))
    np.testing.assert_allclose(numbers_of(merged), numbers_of(whole), rtol=1e-9, atol=1e-9)
