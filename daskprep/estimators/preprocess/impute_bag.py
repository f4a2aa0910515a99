"""Filling gaps with bagged regression trees on the other columns."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from daskprep.core.step import Transform
from daskprep.estimators.preprocess.method import describe_columns
from daskprep.estimators.preprocess.row_fill import RowFill
from daskprep.estimators.preprocess.sampled import Sampled, describe_sample
from daskprep.estimators.preprocess.screening import bins_of, most_telling
from daskprep.stats.base import Change, Statistic
from daskprep.stats.rows.sample import RowSample
from daskprep.support.saveable import Saveable
from daskprep.support.wording import quoted, warn
from daskprep.table import Block, Floats, Kind, Label, Labels, Schema
from daskprep.table.columns import NUMBER_LIKE
from daskprep.table.threads import map_each

N_TREES = 10
ROUNDS = 3
# These bound the time to grow a tree and the size of the model, whatever the sample.
# Trees this shallow gain nothing from more rows each.
MOST_BOOTSTRAP_ROWS = 5000
MOST_DEPTH = 12
MOST_FEATURES = 8
SCREENING_ROWS = 2000
MOST_LEVELS = 1000
LEAST_GAIN = 0.0005
"""The share of the variance that a split must explain."""


@dataclass(frozen=True, eq=False)
class TreeInputs(Saveable):
    """How columns become the trees' features."""

    numbers: Labels
    medians: Floats
    spreads: Floats
    levels: dict[Label, tuple[Any, ...]]

    def standardise(self, values: Floats, positions: Any) -> np.ndarray:
        """Trees work in float32, which a timestamp's digits would not survive. A gap is 0."""
        scaled = (values - self.medians[positions, None]) / self.spreads[positions, None]
        return np.nan_to_num(scaled).clip(-1e30, 1e30).astype(np.float32)

    def encode(self, rows: Block) -> tuple[np.ndarray, list[np.ndarray]]:
        """The numbers, and each factor's codes; -1 for a gap or another level."""
        codes = [
            pd.Index(known, dtype=object).get_indexer(np.asarray(rows[label], dtype=object))
            for label, known in self.levels.items()
        ]
        return self.standardise(rows.matrix(self.numbers), slice(None)), codes


def _features(
    numbers: np.ndarray, codes: list[np.ndarray], effects: tuple[Floats, ...], rows: np.ndarray
) -> np.ndarray:
    factors = [effect[code[rows]][None] for effect, code in zip(effects, codes, strict=True)]
    return np.concatenate([numbers[:, rows], *factors], dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Forest(Saveable):
    """One column's trees, as arrays by node. A leaf is its own child."""

    effects: tuple[Floats, ...]
    """By factor, the column's mean at each level. Splitting on it splits sets of levels."""
    roots: np.ndarray
    children: np.ndarray
    feature: np.ndarray
    threshold: Floats
    value: Floats

    def predict(self, features: np.ndarray) -> Floats:
        rows = np.arange(features.shape[1])
        nodes = np.repeat(self.roots[:, None], len(rows), axis=1)
        for _ in range(MOST_DEPTH):
            goes_right = features[self.feature[nodes], rows] > self.threshold[nodes]
            nodes = self.children[nodes, goes_right.view(np.int8)]
        return self.value[nodes].mean(axis=0)


@dataclass(frozen=True, eq=False)
class TreeFill(RowFill):
    inputs: TreeInputs
    """Its numbers start with ``columns``."""
    forests: tuple[Forest, ...]
    n_rows: int
    n_eligible: int

    @property
    def reads(self) -> Labels:
        return (*self.inputs.numbers, *self.inputs.levels)

    def fill(self, rows: Block) -> Floats:
        filled, (numbers, codes) = rows.matrix(self.columns), self.inputs.encode(rows)
        gaps = np.isnan(filled)
        for _ in range(ROUNDS):
            for i in np.flatnonzero(gaps.sum(axis=1)).tolist():
                where, forest = np.flatnonzero(gaps[i]), self.forests[i]
                filled[i, where] = forest.predict(_features(numbers, codes, forest.effects, where))
                numbers[i, where] = self.inputs.standardise(filled[i, where], i)
            gaps &= gaps.sum(axis=0) > 1
        return filled

    def describe(self) -> list[tuple[str, str]]:
        source = describe_sample(self.n_rows, self.n_eligible, "row")
        return [
            ("bagImpute", describe_columns(self.columns)),
            ("", f"{N_TREES} trees each, from {source}"),
        ]


@dataclass(frozen=True)
class BagImpute(Sampled):
    title = "bagImpute"
    change = Change.OTHER

    def needs(self, schema: Schema) -> list[Statistic[Any]]:
        return [RowSample(schema.of_kind(*NUMBER_LIKE, Kind.FACTOR), self.sample_rows, self.seed)]

    def learn(self, schema: Schema, *results: Any) -> Transform:
        columns = self.columns
        rows, n_eligible, _ = results[0]
        filled = [c for c in schema.of_kind(*NUMBER_LIKE) if not np.isnan(rows.numbers(c)).all()]
        if empty := [label for label in columns if label not in filled]:
            warn(f"bagImpute: column {quoted(empty)} has no values, and keeps its gaps.")
        columns = tuple(label for label in columns if label in filled)
        numbers = tuple(dict.fromkeys([*columns, *filled]))
        matrix = self.matrix(results[0], numbers, least_rows=1)
        low, medians, high = np.reshape(
            [np.nanquantile(row, [0.25, 0.5, 0.75]) for row in matrix], (-1, 3)
        ).T
        spreads = np.where(high > low, high - low, np.nanstd(matrix, axis=1))
        levels = {
            c: known for c in schema.of_kind(Kind.FACTOR) if (known := _common_levels(rows[c]))
        }
        inputs = TreeInputs(numbers, medians, np.where(spreads > 0, spreads, 1), levels)
        encoded = inputs.encode(rows)
        forests = tuple(self._grow(inputs, *encoded, i, matrix[i]) for i in range(len(columns)))
        return TreeFill(columns, inputs, forests, rows.n_rows, n_eligible)

    def _grow(
        self,
        inputs: TreeInputs,
        numbers: np.ndarray,
        codes: list[np.ndarray],
        own: int,
        values: Floats,
    ) -> Forest:
        rows = np.flatnonzero(~np.isnan(values))
        mean, std = values[rows].mean(), values[rows].std() or 1
        # Rounding hides the last digits, which vary with partitioning and could break a tie.
        target = ((values[rows] - mean) / std).astype(np.float32)
        effects = tuple(
            _effects(code[rows], target, len(known))
            for code, known in zip(codes, inputs.levels.values(), strict=True)
        )
        used = self._screened(numbers, codes, effects, own, rows, target)
        of_numbers, of_factors = (
            used[used < len(numbers)],
            used[used >= len(numbers)] - len(numbers),
        )
        features = _features(
            numbers[of_numbers],
            [codes[i] for i in of_factors],
            tuple(effects[i] for i in of_factors),
            rows,
        )
        features[used == own] = 0
        trees = map_each(partial(_tree, features, target), [(self.seed, i) for i in range(N_TREES)])
        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        left, right, feature, threshold, value = (
            np.concatenate([getattr(tree, field) for tree in trees], axis=None)
            for field in ("children_left", "children_right", "feature", "threshold", "value")
        )
        children = np.where(
            left < 0, np.arange(len(left)), np.add([left, right], roots.repeat(sizes))
        ).T
        return Forest(
            effects, roots, children, used[feature.clip(0)], threshold, value * std + mean
        )

    def _screened(
        self,
        numbers: np.ndarray,
        codes: list[np.ndarray],
        effects: tuple[Floats, ...],
        own: int,
        rows: np.ndarray,
        target: np.ndarray,
    ) -> np.ndarray:
        """The features to grow on. With all of them, time would go as the columns squared."""
        every = np.arange(len(numbers) + len(codes))
        if len(every) <= MOST_FEATURES + 1:
            return every
        generator, others = np.random.default_rng(self.seed), np.delete(every, own)
        some = generator.choice(len(rows), min(len(rows), SCREENING_ROWS), replace=False)
        bins = bins_of(_features(numbers, codes, effects, rows[some])[others])
        return others[most_telling(bins, target[some], MOST_FEATURES)]


def _tree(features: np.ndarray, target: np.ndarray, seed: tuple[int, int]) -> Any:
    """Of a bootstrap sample. scikit-learn's forest spends a third of its time on dispatch."""
    from sklearn.tree import DecisionTreeRegressor

    generator = np.random.default_rng(seed)
    drawn = generator.integers(len(target), size=min(len(target), MOST_BOOTSTRAP_ROWS))
    rows, repeats = np.unique(drawn, return_counts=True)
    tree = DecisionTreeRegressor(
        max_depth=MOST_DEPTH,
        min_samples_leaf=3,
        min_impurity_decrease=LEAST_GAIN,
        random_state=generator.integers(2**32),
    )
    return tree.fit(features.take(rows, axis=1).T, target[rows], repeats, check_input=False).tree_


def _effects(codes: np.ndarray, target: np.ndarray, n_levels: int) -> Floats:
    """Each level's mean, drawn toward 0 as if by one more row. The last is for code -1."""
    codes = codes % (n_levels + 1)
    return np.bincount(codes, target, n_levels + 1) / (np.bincount(codes, None, n_levels + 1) + 1)


def _common_levels(values: np.ndarray) -> tuple[Any, ...]:
    """A level that hardly recurs, such as an id, would only teach a tree its own rows' values."""
    counts = pd.Series(values, dtype=object).value_counts(sort=False)
    return tuple(counts[counts > 2].sort_values(ascending=False, kind="stable").index[:MOST_LEVELS])
