"""Filling gaps with bagged regression trees on the other columns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from daskprep.engine.step import Transform
from daskprep.stats.base import Change, Statistic
from daskprep.stats.sample import RowSample
from daskprep.steps.method import describe_columns
from daskprep.steps.row_fill import RowFill
from daskprep.steps.sampled import Sampled, describe_sample
from daskprep.table import Block, Floats, Kind, Label, Labels, Schema
from daskprep.table.columns import NUMBER_LIKE
from daskprep.wording import quoted, warn

N_TREES = 10
ROUNDS = 3
# These bound the time to grow a tree and the size of the model, whatever the sample.
MOST_BOOTSTRAP_ROWS = 20_000
MOST_DEPTH = 12
MOST_LEVELS = 24
LEAST_GAIN = 0.0005
"""The share of the variance that a split must explain."""


def _features(rows: Block, numbers: Labels, levels: dict[Label, tuple[Any, ...]]) -> np.ndarray:
    """One row per feature: the numbers, an indicator for each level, and a constant."""
    indicators = [
        pd.Index(known, dtype=object).get_indexer(np.asarray(rows[label], dtype=object))
        == np.arange(len(known))[:, None]
        for label, known in levels.items()
    ]
    constant = np.zeros((1, rows.n_rows))
    # Trees are grown in float32, so they must be walked in it too.
    return np.concatenate([rows.matrix(numbers), *indicators, constant], dtype=np.float32)


@dataclass(frozen=True, eq=False)
class TreeFill(RowFill):
    """The trees of all columns, as arrays by node. A leaf is its own child."""

    numbers: Labels
    """The numeric predictors; ``columns`` come first."""
    medians: Floats
    levels: dict[Label, tuple[Any, ...]]
    roots: np.ndarray
    """By column and tree."""
    children: np.ndarray
    feature: np.ndarray
    threshold: Floats
    value: Floats
    n_rows: int
    n_eligible: int

    @property
    def reads(self) -> Labels:
        return (*self.numbers, *self.levels)

    def fill(self, rows: Block) -> Floats:
        filled, features = rows.matrix(self.columns), _features(rows, self.numbers, self.levels)
        gaps, numbers = np.isnan(filled), features[: len(self.numbers)]
        np.copyto(numbers, self.medians[:, None], where=np.isnan(numbers), casting="same_kind")
        for _ in range(ROUNDS):
            for i in np.flatnonzero(gaps.sum(axis=1)).tolist():
                where = np.flatnonzero(gaps[i])
                numbers[i, where] = filled[i, where] = self._predict(i, features, where)
            gaps &= gaps.sum(axis=0) > 1
        return filled

    def _predict(self, column: int, features: np.ndarray, rows: np.ndarray) -> Floats:
        nodes = np.repeat(self.roots[column][:, None], len(rows), axis=1)
        for _ in range(MOST_DEPTH):
            goes_right = features[self.feature[nodes], rows] > self.threshold[nodes]
            nodes = self.children[nodes, goes_right.view(np.int8)]
        return self.value[nodes].mean(axis=0)

    def describe(self) -> list[tuple[str, str]]:
        source = describe_sample(self.n_rows, self.n_eligible, "row")
        return [
            ("bagImpute", describe_columns(self.columns)),
            ("", f"{N_TREES} trees each, from {source}"),
        ]


@dataclass(frozen=True)
class BagImpute(Sampled):
    allow_parallel: bool

    title = "bagImpute"
    change = Change.OTHER

    def statistics(self, schema: Schema, columns: Labels) -> list[Statistic[Any]]:
        return [RowSample(schema.of_kind(*NUMBER_LIKE, Kind.FACTOR), self.sample_rows, self.seed)]

    def fit(self, schema: Schema, columns: Labels, *results: Any) -> Transform:
        rows, n_eligible, _ = results[0]
        filled = [c for c in schema.of_kind(*NUMBER_LIKE) if not np.isnan(rows.numbers(c)).all()]
        if empty := [label for label in columns if label not in filled]:
            warn(f"bagImpute: column {quoted(empty)} has no values, and keeps its gaps.")
        columns = tuple(label for label in columns if label in filled)
        numbers = tuple(dict.fromkeys([*columns, *filled]))
        medians = np.array([np.nanmedian(row) for row in self.matrix(results[0], numbers, 1)])
        levels = {label: _common_levels(rows[label]) for label in schema.of_kind(Kind.FACTOR)}
        levels = {label: known for label, known in levels.items() if known}

        features = _features(rows, numbers, levels)
        gaps = np.isnan(features[: len(numbers)])
        np.copyto(features[: len(numbers)], medians[:, None], where=gaps, casting="same_kind")
        trees = [
            tree
            for i, label in enumerate(columns)
            for tree in self._grow(features[:, ~gaps[i]], i, rows.numbers(label)[~gaps[i]])
        ]
        sizes = [len(tree[0]) for tree in trees]
        roots = np.cumsum([0, *sizes])[:-1]
        children, feature, threshold, value = map(
            np.concatenate, zip(*trees or [_NO_NODES], strict=True)
        )
        children += np.repeat(roots, sizes)[:, None]
        return TreeFill(
            columns,
            numbers,
            medians,
            levels,
            roots.reshape(-1, N_TREES),
            children,
            feature,
            threshold,
            value,
            rows.n_rows,
            n_eligible,
        )

    def _grow(self, features: np.ndarray, own: int, target: Floats) -> list[tuple[np.ndarray, ...]]:
        from sklearn.ensemble import RandomForestRegressor

        features[own] = 0
        mean, std = target.mean(), target.std() or 1
        forest = RandomForestRegressor(
            N_TREES,
            max_depth=MOST_DEPTH,
            min_samples_leaf=3,
            min_impurity_decrease=LEAST_GAIN,
            max_samples=min(len(target), MOST_BOOTSTRAP_ROWS),
            n_jobs=-1 if self.allow_parallel else 1,
            random_state=self.seed,
        )
        # Rounding hides the last digits, which vary with partitioning and could break a tie.
        forest.fit(features.T, ((target - mean) / std).astype(np.float32))
        return [_nodes(estimator.tree_, mean, std) for estimator in forest.estimators_]


_NO_NODES = (np.zeros((0, 2), int), np.zeros(0, int), np.zeros(0), np.zeros(0))


def _nodes(tree: Any, mean: float, std: float) -> tuple[np.ndarray, ...]:
    children = np.c_[tree.children_left, tree.children_right]
    children = np.where(children < 0, np.arange(len(children))[:, None], children)
    return children, tree.feature.clip(0), tree.threshold, tree.value.ravel() * std + mean


def _common_levels(values: np.ndarray) -> tuple[Any, ...]:
    """A level that occurs once, such as an id, can teach nothing and is not stored."""
    counts = pd.Series(values, dtype=object).value_counts(sort=False)
    return tuple(counts[counts > 1].sort_values(ascending=False, kind="stable").index[:MOST_LEVELS])
