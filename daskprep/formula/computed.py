"""Statistics of columns that a formula computes, such as the knots of ``bs(log(x))``."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from daskprep.formula.variables import Variable
from daskprep.stats.base import Statistic
from daskprep.table import Block, Mask


@dataclass(frozen=True)
class OfVariables(Statistic[Any]):
    """``inner``, on the rows where none of the variables has a gap."""

    variables: tuple[Variable, ...]
    inner: Statistic[Any]

    @classmethod
    def of(cls, variables: Sequence[Variable], inner: Statistic[Any]) -> Statistic[Any]:
        reads = dict.fromkeys(label for variable in variables for label in variable.reads)
        return cls(tuple(reads), tuple(variables), inner)

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.inner.name

    @property
    def scans(self) -> int:  # type: ignore[override]
        return self.inner.scans

    @property
    def any_order(self) -> bool:  # type: ignore[override]
        return self.inner.any_order

    def chunk(self, block: Block) -> Any:
        computed, complete = values_of(self.variables, block)
        computed = computed.select(self.inner.reads)
        return self.inner.chunk(computed if complete.all() else computed.take(complete))

    def merge(self, states: Sequence[Any]) -> Any:
        return self.inner.merge(states)

    def finish(self, state: Any) -> Any:
        result = self.inner.finish(state)
        return replace(self, inner=result) if isinstance(result, Statistic) else result


def values_of(variables: Sequence[Variable], block: Block) -> tuple[Block, Mask]:
    """The variables as columns, and the rows where none has a gap."""
    values = block.with_columns({variable.label: variable.values(block) for variable in variables})
    return values, values.complete(values.labels)
