"""Applying what was learned to new data."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from daskprep.core.chain import Chain
from daskprep.core.planner import Learned
from daskprep.core.recognition import EitherWay, Function, Probe
from daskprep.core.step import Transform
from daskprep.support.saveable import Saveable
from daskprep.support.wording import quoted, suggestion, warn
from daskprep.table import Block, Kind, Label, Labels, Schema
from daskprep.table.casts import Cast, settled
from daskprep.table.contract import Contract
from daskprep.table.schema import Placeholder


class BlockMap(NamedTuple):
    """Work for each block of a table."""

    function: Function
    columns: Set[Label]
    """Those that it needs."""
    codable: Set[Label] = frozenset()
    """Those of them that may come as categoricals, if they are text."""

    def wrapped(self, wrap: Callable[[Function], Function]) -> BlockMap:
        """With ``wrap`` around the function; around each, if the fitted table has its own."""
        if not isinstance(own := self.function, EitherWay):
            return self._replace(function=wrap(own))
        return self._replace(function=EitherWay(own.probe, wrap(own.new), wrap(own.fitted)))


@dataclass(frozen=True)
class _Layout:
    """How one table differs from that of the fit."""

    relabel: Labels | None = None
    """The fit's labels for its columns, if they are matched by position."""
    casts: Mapping[Label, Cast] = field(default_factory=dict)
    unknown: Labels = ()
    """Columns that the fit never saw, which pass through."""
    names: Labels | None = None
    """In place of those of the outputs."""

    def named(self, block: Block) -> Block:
        return settled(_relabelled(block, self.relabel), self.casts)


@dataclass(frozen=True, eq=False)
class Replay(Saveable):
    """The whole of a fit. Immutable, so a lazy result cannot be changed by a later fit."""

    transforms: tuple[Transform, ...]
    contract: Contract
    outputs: Labels
    float32: Labels

    @classmethod
    def of(cls, steps: Sequence[Learned], float32: Sequence[bool], keep_outcome: bool) -> Replay:
        """``float32`` says for each step whether to halve the columns it computes."""
        transforms = tuple(transform for step in steps for transform in step.transforms)
        before, after = steps[0].before, steps[-1].after
        omitted: set[Label] = {Placeholder.OUTCOME, *before.hidden}
        if not keep_outcome and any(transform.exclusive for transform in transforms):
            omitted.add(before.outcome)
        outputs = tuple(label for label in after.labels if label not in omitted)
        is_halved: dict[Label, bool] = {}
        for step, halve in zip(steps, float32, strict=True):
            for transform in step.transforms:
                renamed = {c: is_halved.get(old, False) for c, old in transform.old_names.items()}
                is_halved |= dict.fromkeys(transform.writes, halve) | renamed
        halved = tuple(c for c in outputs if is_halved.get(c) and after.empty.dtype(c) == "f8")
        examined = {c for step in steps for c in step.examined}.intersection(before.predictors)
        used = examined.union(*(transform.reads for transform in transforms))
        return cls(transforms, Contract.of(before, used), outputs, halved)

    @cached_property
    def inputs(self) -> Labels:
        return tuple(self.contract.kinds)

    @property
    def outcome(self) -> Label | None:
        return self.contract.outcome

    @property
    def features(self) -> Labels:
        """The outputs that a model may learn from."""
        return _others(self.outputs, (self.outcome, *self.contract.ids))

    @cached_property
    def chain(self) -> Chain:
        return Chain.trace(self.transforms, {len(self.transforms): self.outputs})

    @cached_property
    def _brought(self) -> Labels:
        return tuple(label for label in self.contract.used if label in self.chain.required)

    @cached_property
    def needed(self) -> Labels:
        """The columns that new data must have."""
        return _others(self._brought, (self.outcome, *self.contract.ids))

    @cached_property
    def levels(self) -> dict[Label, Collection[str]]:
        levels: dict[Label, Collection[str]] = {}
        first: dict[Label, Label] = {}
        for transform in self.transforms:
            first |= {new: first.get(old, old) for new, old in transform.old_names.items()}
            for name, known in transform.known_levels().items():
                label = first.get(name, name)
                levels[label] = {*levels[label], *known} if label in levels else known
        return levels

    def bring(self, block: Block, labels: Labels) -> Block:
        """With those of the columns that are here as they were in fit, or else refused."""
        return self.contract.bring(block, labels, lambda: self.levels)

    def is_by_position(self, schema: Schema) -> bool:
        """An array has no names, so between an array and a frame only position can match."""
        labels = schema.own_labels
        if schema.has_names == self.contract.has_names or len(labels) != len(self.inputs):
            return False
        return set(labels).isdisjoint(self.inputs)

    def forward(self, schema: Schema, names: Labels | None = None) -> BlockMap:
        """For a table with this schema. ``names`` replace those of the outputs."""
        if self.is_by_position(schema):
            warn("Columns are matched by position: only one of fit and transform had names.")
            layout = _Layout(relabel=self.inputs, names=names)
            return BlockMap(self._function(schema, layout), set(schema.own_labels))
        _check_present(self.needed, schema, "in fit")
        is_exclusive = any(transform.exclusive for transform in self.transforms)
        unknown = () if is_exclusive else _others(schema.own_labels, self.inputs)
        # What Dask has made text of must be what it was, before it is matched to levels.
        casts = {
            label: kind
            for label, kind in schema.casts.items()
            if label in self._brought and self.contract.kinds[label] is Kind.FACTOR
        }
        columns = (self._of_fitted_table or self).chain.inputs.union(unknown)
        layout = _Layout(casts=casts, unknown=unknown, names=names)
        return BlockMap(self._function(schema, layout), columns, self._codable)

    @cached_property
    def _of_fitted_table(self) -> Replay | None:
        """What takes its place on the table that it learned from, if anything does."""
        if not any(transform and transform.fitted_table() for transform, _ in self.chain.links):
            return None
        return replace(self, transforms=tuple(t.for_fitted_table() for t in self.transforms))

    def _function(self, schema: Schema, layout: _Layout) -> Function:
        new = partial(Replay._forward, self, layout)
        if self._of_fitted_table is None:
            return new
        fitted = partial(Replay._forward, self._of_fitted_table, layout)
        # The probe travels on its own, so it takes only the levels that it may need.
        factors = (c for c in self._brought if self.contract.kinds[c] is Kind.FACTOR)
        unsure = (c for c in factors if c in layout.casts or not _is_text(schema, c))
        levels = {c: self.levels[c] for c in unsure if c in self.levels}
        bring = partial(self.contract.bring, labels=self._brought, levels=levels.copy)
        return EitherWay(
            self._probe._replace(prepare=partial(_prepared, bring, layout)), new, fitted
        )

    @cached_property
    def _probe(self) -> Probe:
        return Probe.of(self.chain)

    @cached_property
    def _codable(self) -> set[Label]:
        return self.chain.codable(self.outputs)

    def _forward(self, layout: _Layout, block: Block) -> Block:
        block = self.bring(layout.named(block), self._brought)
        output = self.chain.apply(block, self.outputs)
        if self.float32:
            halved = np.empty((len(self.float32), block.n_rows), dtype=np.float32)
            output.for_tiles(self.float32, lambda rows, tile: np.copyto(halved[:, rows], tile))
            output = output.assign(dict(zip(self.float32, halved, strict=True)))
        if layout.unknown:
            output = output.append((label, block[label]) for label in layout.unknown)
        return _relabelled(output, layout.names)

    def backward(self, schema: Schema) -> BlockMap:
        # The output for an array has lost its labels, but its columns are the outputs in order.
        by_position, labels = not (schema.has_names and self.contract.has_names), schema.own_labels
        if by_position and len(labels) != len(self.outputs):
            raise ValueError(f"Expected {len(self.outputs)} columns, not {len(labels)}.")
        if not by_position:
            optional = (*_others(self.inputs, self.contract.used), self.outcome, *self.contract.ids)
            _check_present(_others(self.outputs, optional), schema, "output by transform")
        function = partial(Replay._backward, self, self.outputs if by_position else None)
        return BlockMap(function, set(labels))

    def _backward(self, relabel: Labels | None, block: Block) -> Block:
        block = _relabelled(block, relabel)
        restored = block.select(self.outputs)
        for transform in reversed(self.transforms):
            restored = transform.invert(restored)
        unknown = _others(block.labels, self.outputs)
        return restored.select(self.inputs).append((label, block[label]) for label in unknown)


def _prepared(bring: Function, layout: _Layout, block: Block) -> Block:
    return bring(layout.named(block))


def _is_text(schema: Schema, label: Label) -> bool:
    return label in schema and isinstance(schema.empty.dtype(label), pd.StringDtype)


def _relabelled(block: Block, labels: Labels | None) -> Block:
    return block if labels is None else block.rename(dict(zip(block.labels, labels, strict=False)))


def _others(labels: Labels, known: Labels) -> Labels:
    excluded = set(known)
    return tuple(label for label in labels if label not in excluded)


def _check_present(labels: Sequence[Label], schema: Schema, origin: str) -> None:
    if absent := [label for label in labels if label not in schema]:
        others = _others(schema.own_labels, tuple(labels)) or schema.own_labels
        raise ValueError(
            f"The data lacks column {quoted(absent)}, which was {origin} and is needed. "
            + suggestion(absent[0], others, "It has")
        )
