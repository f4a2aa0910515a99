"""Steps that drop columns."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from daskprep.core.step import Lesson, Outline, Step, Transform
from daskprep.estimators.preprocess.method import Method
from daskprep.stats.base import Statistic
from daskprep.stats.counts.constant_by_class import ConstantByClass
from daskprep.stats.counts.distinct import Distinct, FewValues
from daskprep.stats.counts.frequencies import Frequencies, Frequency
from daskprep.stats.moments.combinations import CombinationCheck, find_combinations
from daskprep.stats.moments.correlated import find_correlated
from daskprep.stats.moments.covariance import Comoments, Covariance
from daskprep.stats.moments.dependence import Combinations, equation
from daskprep.stats.moments.qr import TallQR
from daskprep.support.wording import listed, quoted
from daskprep.table import Block, Kind, Label, Labels, Schema

Reasons = Iterator[tuple[Label, str]]
MOST_LISTED = 50
MOST_WHOLE_CLASSES = 5


@dataclass(frozen=True, eq=False)
class DropColumns(Transform):
    reasons: dict[Label, str]

    @property
    def reads(self) -> Labels:
        return ()

    @property
    def writes(self) -> Labels:
        return ()

    def apply(self, block: Block) -> Block:
        return block.drop(self.reasons)

    def invert(self, block: Block) -> Block:
        return block

    def describe(self) -> list[tuple[str, str]]:
        lines = [("drop", f"{label} ({reason})") for label, reason in self.reasons.items()]
        if len(lines) > MOST_LISTED:
            lines[MOST_LISTED:] = [("drop", f"and {len(lines) - MOST_LISTED:,} more; see removed_")]
        return lines


@dataclass(frozen=True)
class Remove(Step):
    """Drops the columns it is given."""

    columns: Labels

    title: ClassVar[str] = "remove"

    def outline(self, schema: Schema) -> Outline:
        return Outline(drops=self.columns)

    def learn(self, schema: Schema, *results: Any) -> Transform:
        return _drop(schema, dict.fromkeys(self.columns, "remove: as asked"))


def _drop(schema: Schema, reasons: dict[Label, str]) -> DropColumns:
    if reasons and all(label in reasons for label in schema.predictors):
        found = listed((f"{label!r} ({reason})" for label, reason in reasons.items()), 4)
        raise ValueError(
            f"The filters would leave no column: {found}. Loosen them, or shield some with ignore."
        )
    return DropColumns(reasons)


@dataclass(frozen=True)
class Filter(Method):
    def reasons(self, result: Any) -> Reasons:
        raise NotImplementedError

    def learn(self, schema: Schema, *results: Any) -> Lesson:
        found = self.reasons(*results)
        return _drop(schema, {label: f"{self.title}: {evidence}" for label, evidence in found})


@dataclass(frozen=True)
class ZeroVariance(Filter):
    na_remove: bool

    title = "zv"

    def needs(self, schema: Schema) -> list[Statistic[Any]]:
        return [Distinct(self.columns, enough=2)]

    def reasons(self, result: dict[Label, FewValues]) -> Reasons:
        for label, (values, has_gaps) in result.items():
            if len(values) + (has_gaps and not self.na_remove) <= 1:
                yield label, f"always {min(values):.15g}" if values else "no values"


@dataclass(frozen=True)
class NearZeroVariance(Filter):
    freq_cut: float
    unique_cut: float

    title = "nzv"

    def needs(self, schema: Schema) -> list[Statistic[Any]]:
        return [Frequencies(self.columns, (self.freq_cut, self.unique_cut))]

    def reasons(self, result: dict[Label, Frequency]) -> Reasons:
        for label, found in result.items():
            if found.distinct <= 1:
                yield label, "one value" if found.distinct else "no values"
            elif found.is_near_zero(self.freq_cut, self.unique_cut):
                over, under = ("", "") if found.exact else ("at least ", "at most ")
                ratio, unique = (
                    f"{over}{found.freq_ratio:,.1f}",
                    f"{under}{found.percent_unique:.2g}",
                )
                yield label, f"frequency ratio {ratio}, {unique}% unique"


@dataclass(frozen=True)
class ConditionalX(Filter):
    title = "conditionalX"

    def needs(self, schema: Schema) -> list[Statistic[Any]]:
        is_number = schema.kind(schema.outcome) is Kind.NUMBER
        groups = MOST_WHOLE_CLASSES if is_number else None
        return [ConstantByClass(self.columns, schema.outcome, groups)]

    def inputs(self, schema: Schema) -> Labels:
        return () if schema.outcome is None else super().inputs(schema)

    def reasons(self, result: dict[Label, list[Any]]) -> Reasons:
        for label, classes in result.items():
            if classes:
                yield label, f"one value in class {quoted(classes, 3)}"


@dataclass(frozen=True)
class Correlation(Filter):
    cutoff: float

    title = "corr"

    def needs(self, schema: Schema) -> list[Statistic[Any]]:
        return [Covariance(self.columns)]

    def reasons(self, result: Comoments) -> Reasons:
        result.check_finite(self.columns, self.title)
        matrix, columns = result.correlation(), self.columns
        for column, partner in find_correlated(matrix, self.cutoff):
            yield columns[column], f"{matrix[column, partner]:.2f} with {columns[partner]}"


@dataclass(frozen=True)
class LinearCombo(Filter):
    check: CombinationCheck | None = None
    """Of what the complete rows suggested, on the other rows."""

    title = "linearCombo"

    def needs(self, schema: Schema) -> list[Statistic[Any]]:
        return [self.check or TallQR(self.columns)]

    def learn(self, schema: Schema, *results: Any) -> Lesson:
        found = (
            results[0] if self.check else find_combinations(results[0], self.columns, self.title)
        )
        if isinstance(found, CombinationCheck):
            return replace(self, check=found)
        return super().learn(schema, found)

    def reasons(self, result: Combinations) -> Reasons:
        for label, coefficients in result.items():
            yield label, equation(label, coefficients)
