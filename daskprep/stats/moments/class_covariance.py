"""Means and covariance within each class of the outcome, on complete rows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import islice
from operator import or_
from typing import Any, NamedTuple

import numpy as np

from daskprep.stats.base import Statistic
from daskprep.stats.counts.classes import class_codes, few_values, whole_classes
from daskprep.stats.counts.distinct import FewValues
from daskprep.stats.moments.comoments import Comoments, comoments_of
from daskprep.stats.order.bins import QuantileBins, even_probs
from daskprep.stats.order.quantiles import Quantiles
from daskprep.stats.rows.complete import Exclusions
from daskprep.support.limits import check_class_matrices, check_classes, check_matrix_columns
from daskprep.table import Block, Label, Labels


class ByClass(NamedTuple):
    classes: dict[Any, Comoments]
    """Also of a class whose rows all have gaps."""
    excluded: Exclusions
    is_binned: bool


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
        by_class = dict(zip(classes.tolist(), found, strict=True))
        return ByClass(by_class, Exclusions.of(block, gappy), self.bins is not None)

    def merge(self, states: Sequence[ByClass]) -> ByClass:
        parts = defaultdict(list)
        for state in states:
            for value, comoments in state.classes.items():
                parts[value].append(comoments)
        check_classes(len(parts), self.outcome)
        check_class_matrices(len(parts), len(self.columns))
        classes = {value: reduce(Comoments.merged, its) for value, its in parts.items()}
        return ByClass(classes, reduce(or_, (s.excluded for s in states)), states[0].is_binned)


class _FirstLook(NamedTuple):
    few: FewValues
    by_value: ByClass | None
    """Only while the outcome's values could be classes."""
    quantiles: Any


@dataclass(frozen=True)
class NumericClassCovariance(Statistic[_FirstLook]):
    """``ClassCovariance`` by value, in one scan, if ``whole_classes`` says so; else by bin."""

    outcome: Label
    groups: int

    name = "covariance by outcome's value or bin"
    scans = 3

    @property
    def reads(self) -> Labels:
        return (*self.columns, self.outcome)

    @property
    def nbytes(self) -> int:
        return self._by_value.nbytes

    @property
    def _by_value(self) -> ClassCovariance:
        return ClassCovariance(self.columns, self.outcome)

    @property
    def _by_bin(self) -> BinnedClassCovariance:
        quantiles = Quantiles((self.outcome,), even_probs(self.groups + 1))
        return BinnedClassCovariance(self.columns, quantiles)

    def _may_be_classes(self, few: FewValues) -> bool:
        return not few.values or whole_classes(few, self.groups)

    def chunk(self, block: Block) -> _FirstLook:
        few = few_values(block, self.outcome, self.groups)
        by_value = self._by_value.chunk(block) if self._may_be_classes(few) else None
        return _FirstLook(few, by_value, self._by_bin.chunk(block))

    def merge(self, states: Sequence[_FirstLook]) -> _FirstLook:
        fews, by_values, quantiles = zip(*states, strict=True)
        values = {value for few in fews for value in few.values}
        few = FewValues(frozenset(islice(values, self.groups + 1)), False)
        by_value = self._by_value.merge(by_values) if self._may_be_classes(few) else None
        return _FirstLook(few, by_value, self._by_bin.merge(quantiles))

    def finish(self, state: _FirstLook) -> ByClass | Statistic[Any]:
        return state.by_value or self._by_bin.finish(state.quantiles)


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
