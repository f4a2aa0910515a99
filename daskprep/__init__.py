"""R caret's preprocessing as out-of-core Dask reductions."""

from importlib.metadata import version

from daskprep import accessor as accessor
from daskprep.classdist import ClassDist
from daskprep.clusters import *  # noqa: F403
from daskprep.diagnostics import (
    correlation,
    covariance,
    find_correlation,
    find_linear_combos,
    near_zero_var,
    quantiles,
)
from daskprep.estimator import load
from daskprep.features import *  # noqa: F403
from daskprep.formula import *  # noqa: F403
from daskprep.io import *  # noqa: F403
from daskprep.preprocess import PreProcess
from daskprep.recipe import Recipe
from daskprep.reporting import *  # noqa: F403

__version__ = version("daskprep")

__all__ = [
    "ClassDist",
    "PreProcess",
    "Recipe",
    "correlation",
    "covariance",
    "find_correlation",
    "find_linear_combos",
    "load",
    "near_zero_var",
    "quantiles",
]
