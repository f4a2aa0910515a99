"""R caret's preprocessing as out-of-core Dask reductions."""

from importlib.metadata import version

from daskprep import accessor as accessor
from daskprep import plot
from daskprep.classdist import ClassDist
from daskprep.clusters import cluster
from daskprep.diagnostics import (
    correlation,
    covariance,
    find_correlation,
    find_linear_combos,
    near_zero_var,
    quantiles,
)
from daskprep.estimator import load
from daskprep.features import (
    DateParts,
    Drop,
    FillLevels,
    FlagMissing,
    PoolRare,
    TextFeatures,
    create_data_partition,
)
from daskprep.formula import (
    BSpline,
    Derive,
    DummyVars,
    ModelMatrix,
    NaturalSpline,
    lm,
    model_matrix,
)
from daskprep.io import read, write
from daskprep.preprocess import PreProcess
from daskprep.recipe import Recipe
from daskprep.reporting import report

__version__ = version("daskprep")

__all__ = [
    "BSpline",
    "ClassDist",
    "DateParts",
    "Derive",
    "Drop",
    "DummyVars",
    "FillLevels",
    "FlagMissing",
    "ModelMatrix",
    "NaturalSpline",
    "PoolRare",
    "PreProcess",
    "Recipe",
    "TextFeatures",
    "cluster",
    "correlation",
    "covariance",
    "create_data_partition",
    "find_correlation",
    "find_linear_combos",
    "lm",
    "load",
    "model_matrix",
    "near_zero_var",
    "plot",
    "quantiles",
    "read",
    "report",
    "write",
]
