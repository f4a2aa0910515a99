"""``frame.prep``: the functions, with the frame as their data."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import dask.dataframe.extensions
import pandas as pd

from daskprep import reporting
from daskprep.diagnostics import columns as diagnostics
from daskprep.diagnostics.association import association
from daskprep.engine.sources.base import Data
from daskprep.estimators.matrix import DummyVars, model_matrix
from daskprep.estimators.preprocess.estimator import PreProcess
from daskprep.estimators.regression import lm
from daskprep.resampling import folds, partition, samples, time_slices

P = ParamSpec("P")
R = TypeVar("R")


def _method(function: Callable[Concatenate[Data, P], R]) -> Callable[Concatenate[Any, P], R]:
    @wraps(function)
    def method(self: Any, /, *arguments: P.args, **options: P.kwargs) -> R:
        return function(self._frame, *arguments, **options)

    return method


@dask.dataframe.extensions.register_dataframe_accessor("prep")
@pd.api.extensions.register_dataframe_accessor("prep")
class PrepAccessor:
    """daskprep's functions on a Dask or pandas DataFrame.

    Examples
    --------
    >>> pd.DataFrame({"age": [1, 2, 3], "doors": [4, 4, 4]}).prep.near_zero_var()
    ['doors']
    """

    def __init__(self, frame: Data) -> None:
        self._frame = frame

    near_zero_var = _method(diagnostics.near_zero_var)
    correlation = _method(diagnostics.correlation)
    association = _method(association)
    covariance = _method(diagnostics.covariance)
    quantiles = _method(diagnostics.quantiles)
    find_linear_combos = _method(diagnostics.find_linear_combos)

    create_data_partition = _method(partition.create_data_partition)
    create_folds = _method(folds.create_folds)
    create_time_slices = _method(time_slices.create_time_slices)
    create_resample = _method(samples.create_resample)
    down_sample = _method(samples.down_sample)
    up_sample = _method(samples.up_sample)
    report = _method(reporting.report)

    def find_correlation(
        self,
        *,
        use: str = "pairwise",
        allow_parallel: bool = True,
        foreach: bool = False,
        names: bool = True,
        **options: Any,
    ) -> list[Any]:
        """Correlate, then ``find_correlation``. Positions count all of the frame's columns."""
        diagnostics.find_correlation([[1.0]], **options)  # refuses bad options before the scan
        matrix = self.correlation(use=use, allow_parallel=allow_parallel, foreach=foreach)
        labels = diagnostics.find_correlation(matrix, **options)
        return labels if names else self._frame.columns.get_indexer(labels).tolist()

    def pre_process(
        self, method: Any = ("center", "scale"), y: Any = None, **options: Any
    ) -> PreProcess:
        """A ``PreProcess`` fitted on the frame."""
        return PreProcess(method, **options).fit(self._frame, y)

    def dummy_vars(self, formula: str = "~ .", y: Any = None, **options: Any) -> DummyVars:
        """A ``DummyVars`` fitted on the frame."""
        return DummyVars(formula, **options).fit(self._frame, y)

    def model_matrix(self, formula: str, **options: Any) -> Data:
        return model_matrix(formula, self._frame, **options)

    def lm(self, formula: str, **options: Any) -> Any:
        return lm(formula, self._frame, **options)
