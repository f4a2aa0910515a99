"""Applying what was learned to new data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from daskprep.core.chain import Chain
from daskprep.core.planner import Learned
from daskprep.core.step import Transform
from daskprep.engine.source import Data, Source
from daskprep.support.saveable import Saveable
from daskprep.support.wording import quoted, suggestion, warn
from daskprep.table import Block, Label, Labels
from daskprep.table.columns import is_missing
from daskprep.table.schema import Placeholder


@dataclass(frozen=True, eq=False)
class Replay(Saveable):
    """The whole of a fit. Immutable, so a lazy result cannot be changed by a later fit."""

    transforms: tuple[Transform, ...]
    inputs: Labels
    outputs: Labels
    outcome: Label | None
    optional: Labels
    """Inputs that no step looked at: they pass through where present."""
    text: Labels
    """Needed inputs that held text."""
    float32: Labels
    from_array: bool

    @classmethod
    def of(
        cls, steps: Sequence[Learned], float32: Sequence[bool], keep_outcome: bool, from_array: bool
    ) -> Replay:
        """``float32`` says for each step whether to halve the columns it computes."""
        transforms = tuple(transform for step in steps for transform in step.transforms)
        outcome = steps[0].before.outcome
        inputs = tuple(c for c in steps[0].before.labels if c is not Placeholder.OUTCOME)
        is_halved = {
            label: halve
            for step, halve in zip(steps, float32, strict=True)
            for transform in step.transforms
            for label in transform.writes
        }
        after = steps[-1].after
        if outcome is Placeholder.OUTCOME:
            outputs, outcome = after.predictors, None
        else:
            omit = not keep_outcome and any(transform.exclusive for transform in transforms)
            outputs = after.predictors if omit else after.labels
        used = {c for step in steps for c in step.examined}.union(*(t.reads for t in transforms))
        optional = tuple(c for c in inputs if c == outcome or c not in used)
        halved = tuple(c for c in outputs if is_halved.get(c) and after.empty.dtype(c) == "f8")
        empty = steps[0].before.empty
        needed = used & Chain.trace(transforms, {len(transforms): outputs}).inputs
        text = tuple(
            c for c in inputs if c in needed and isinstance(empty.dtype(c), pd.StringDtype)
        )
        return cls(transforms, inputs, outputs, outcome, optional, text, halved, from_array)

    @cached_property
    def _chain(self) -> Chain:
        return Chain.trace(self.transforms, {len(self.transforms): self.outputs})

    def is_by_position(self, source: Source) -> bool:
        """An array has no names, so between an array and a frame only position can match."""
        if source.is_array == self.from_array or len(source.labels) != len(self.inputs):
            return False
        return set(source.labels).isdisjoint(self.inputs)

    def apply(self, source: Source) -> Data:
        if self.is_by_position(source):
            warn("Columns are matched by position: only one of fit and transform had names.")
            function = partial(Replay._forward, self, (), self.inputs)
            return source.map(function, set(source.labels))
        needed = self._chain.inputs.difference(self.optional)
        _check_present([label for label in self.inputs if label in needed], source, "in fit")
        is_exclusive = any(transform.exclusive for transform in self.transforms)
        unknown = () if is_exclusive else _others(source.labels, self.inputs)
        function = partial(Replay._forward, self, unknown, None)
        columns, codable = self._chain.inputs.union(unknown), self._chain.codable(self.outputs)
        return source.map(function, columns, codable)

    def _forward(self, unknown: Labels, relabel: Labels | None, block: Block) -> Block:
        block = _relabelled(block, relabel)
        self._check_text(block)
        output = self._chain.apply(block, self.outputs)
        if self.float32:
            halved = np.empty((len(self.float32), block.n_rows), dtype=np.float32)
            output.for_tiles(self.float32, lambda rows, tile: np.copyto(halved[:, rows], tile))
            output = output.assign(dict(zip(self.float32, halved, strict=True)))
        return output.append((label, block[label]) for label in unknown)

    def _check_text(self, block: Block) -> None:
        """Read on its own, a file of "true" or "1.10" gives values that no level would match."""
        for label in self.text:
            is_suspect = label in block and block.dtype(label).kind in "bf"
            if is_suspect and not is_missing(block[label]).all():
                raise ValueError(
                    f"Column {label!r} held text in fit, but is {block.dtype(label)} here. "
                    f"Read it as text, with dtype={{{label!r}: 'str'}}."
                )

    def invert(self, source: Source) -> Data:
        # The output for an array has lost its labels, but its columns are the outputs in order.
        by_position = source.is_array or self.from_array
        if by_position and len(source.labels) != len(self.outputs):
            raise ValueError(f"Expected {len(self.outputs)} columns, not {len(source.labels)}.")
        if not by_position:
            _check_present(_others(self.outputs, self.optional), source, "output by transform")
        function = partial(Replay._backward, self, self.outputs if by_position else None)
        return source.map(function, set(source.labels))

    def _backward(self, relabel: Labels | None, block: Block) -> Block:
        block = _relabelled(block, relabel)
        restored = block.select(self.outputs)
        for transform in reversed(self.transforms):
            restored = transform.invert(restored)
        unknown = _others(block.labels, self.outputs)
        return restored.select(self.inputs).append((label, block[label]) for label in unknown)


def _relabelled(block: Block, labels: Labels | None) -> Block:
    if labels is None:
        return block
    return block.with_columns(dict(zip(labels, map(block.__getitem__, block.labels), strict=False)))


def _others(labels: Labels, known: Labels) -> Labels:
    excluded = set(known)
    return tuple(label for label in labels if label not in excluded)


def _check_present(labels: Sequence[Label], source: Source, origin: str) -> None:
    if absent := [label for label in labels if label not in source.schema]:
        raise ValueError(
            f"The data lacks column {quoted(absent)}, which was {origin} and is needed. "
            + suggestion(
                absent[0], _others(source.labels, tuple(labels)) or source.labels, "It has"
            )
        )
