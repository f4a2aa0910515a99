"""A fitted copy of an estimator for each of several splits."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeVar

import pandas as pd
from sklearn.base import clone

from daskprep.engine.folds.pairs import Folds
from daskprep.engine.folds.scanner import MOST_SPLITS, FoldScanner
from daskprep.engine.sources.base import Data

if TYPE_CHECKING:
    from daskprep.estimators.base import Estimator

E = TypeVar("E", bound="Estimator")


def fit_folds(estimator: E, folds: Iterable[tuple[Data, Data]], y: Any) -> list[E]:
    if not isinstance(folds, Folds):
        return [clone(estimator).fit(train, _outcome_of(train, y)) for train in _trains(folds)]
    source = estimator._open(folds.data, y)
    fits = [clone(estimator) for _ in range(len(folds))]
    for first in range(0, len(folds), MOST_SPLITS):
        some = slice(first, first + MOST_SPLITS)
        steps = [fit._checked_steps() for fit in fits[some]]
        scanner = FoldScanner(folds[some], source, y, estimator._execution(steps[0]), first)
        for fit, *found in zip(
            fits[some], steps, scanner.fit_each(steps), scanner.fits, strict=True
        ):
            fit._adopt(*found)
    return fits


def _trains(pairs: Any) -> list[Data]:
    is_many = isinstance(pairs, Iterable) and not hasattr(pairs, "shape")
    pairs = list(pairs) if is_many else [None]
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs) or any(
        getattr(train, "ndim", 2) != 2 for train, _ in pairs
    ):
        raise ValueError(
            "fit_folds takes a sequence of (train, test) tables, such as create_folds(data) makes."
        )
    return [train for train, _ in pairs]


def _outcome_of(train: Data, y: Any) -> Any:
    """Nothing but their index says which rows of the whole table these are."""
    if y is None or pd.api.types.is_scalar(y) or isinstance(y, tuple):
        return y
    is_labelled = isinstance(y, pd.Series) and y.index.is_unique
    if not (is_labelled and isinstance(train, pd.DataFrame) and train.index.isin(y.index).all()):
        raise ValueError(
            "fit_folds cannot tell which values of y belong to these training rows. Pass the "
            "folds as create_folds made them, or put the outcome in the data and pass its name."
        )
    return y.loc[train.index]
