"""Means and covariance within each class of the outcome, on complete rows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from daskprep.stats.base import Statistic
from daskprep.stats.counts.classes import class_codes
from daskprep.stats.moments.comoments import Comoments, comoments_of
from daskprep.stats.order.bins import QuantileBins
from daskprep.support.limits import check_class_matrices, check_classes, check_matrix_columns
from daskprep.table import Block, Label, Labels


class ByClass(NamedTuple):
    classes: dict[Any, Comoments]
    """Also of a class whose rows all have gaps."""
    gappy: frozenset[Label]


@dataclass(frozen=True)
class ClassCovariance(Statistic[ByClass]):
    outcome: Label
    bins: QuantileBins | None = None
    """For a numeric outcome. A class is then the probability at its bin's upper edge."""

    name = "covariance by class"

    def __post_init__(self) -> None:
        check_matrix_columns(len(self.columns))

    @property
    def reads(self) -> Labels:
        return (*self.columns, self.outcome)

    @property
    def nbytes(self) -> int:
        return 32 * len(self.columns) ** 2

    def chunk(self, block: Block) -> ByClass:
        if self.bins is None:
            codes, classes = class_codes(block, self.outcome)
        else:
            codes, classes = self.bins.codes(block.numbers(self.outcome)), self.bins.tops
        check_class_matrices(len(classes), len(self.columns))
        gappy = block.gappy(self.columns)
        codes = np.where(block.complete(gappy), codes, -1).astype(np.int16)
        order, view = np.argsort(codes, kind="stable"), block.view(self.columns)
        _, *members = np.split(order, codes[order].searchsorted(range(len(classes))))
        found = (comoments_of(view.take(rows)) for rows in members)
        return ByClass(dict(zip(classes.tolist(), found, strict=True)), frozenset(gappy))

    def merge(self, states: Sequence[ByClass]) -> ByClass:
        parts = defaultdict(list)
        for state in states:
            for value, comoments in state.classes.items():
                parts[value].append(comoments)
        check_classes(len(parts), self.outcome)
        check_class_matrices(len(parts), len(self.columns))
        classes = {value: reduce(Comoments.merged, its) for value, its in parts.items()}
        return ByClass(classes, frozenset().union(*(state.gappy for state in states)))


@dataclass(frozen=True)
class BinnedClassCovariance(Statistic[Any]):
    """First the outcome's quantiles on the complete rows, then ``ClassCovariance`` by bin."""

    quantiles: Statistic[Any]

    name = "outcome's bins, then covariance by bin,"
    scans = 3

    @property
    def reads(self) -> Labels:
        return self.columns + self.quantiles.columns

    def chunk(self, block: Block) -> Any:
        outcome = block.select(self.quantiles.columns)
        return self.quantiles.chunk(outcome.take(block.complete(self.columns)))

    def merge(self, states: Sequence[Any]) -> Any:
        return self.quantiles.merge(states)

    def finish(self, state: Any) -> Statistic[Any]:
        found = self.quantiles.finish(state)
        if isinstance(found, Statistic):
            return replace(self, quantiles=found)
        [(outcome, ranked)] = found.items()
        return ClassCovariance(self.columns, outcome, QuantileBins.of(ranked.values))
