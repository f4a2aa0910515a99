"""R caret's preprocessing as out-of-core Dask reductions."""

from importlib.metadata import version

from daskprep import accessor as accessor
from daskprep import plot, select
from daskprep.clusters import cluster
from daskprep.diagnostics.association import association
from daskprep.diagnostics.columns import (
    correlation,
    covariance,
    find_correlation,
    find_linear_combos,
    near_zero_var,
    quantiles,
)
from daskprep.estimators.base import load
from daskprep.estimators.binning import Bin
from daskprep.estimators.classdist import ClassDist
from daskprep.estimators.clean_names import CleanNames
from daskprep.estimators.clip import Clip
from daskprep.estimators.dates import DateParts
from daskprep.estimators.derive import Derive
from daskprep.estimators.drop import Drop
from daskprep.estimators.drop_missing import DropMissing
from daskprep.estimators.encoders import CountEncode, OrdinalEncode
from daskprep.estimators.expect import Expect
from daskprep.estimators.factors import AsFactor
from daskprep.estimators.flags import FlagMissing
from daskprep.estimators.impute import Impute
from daskprep.estimators.levels import FillLevels, PoolRare
from daskprep.estimators.matrix import DummyVars, ModelMatrix, model_matrix
from daskprep.estimators.outcome import TransformOutcome
from daskprep.estimators.preprocess.estimator import PreProcess
from daskprep.estimators.rank_normalize import RankNormalize
from daskprep.estimators.recipe import Recipe
from daskprep.estimators.regression import lm
from daskprep.estimators.robust_scale import RobustScale
from daskprep.estimators.select_best import SelectBest
from daskprep.estimators.splines import BSpline, NaturalSpline
from daskprep.estimators.target import TargetEncode
from daskprep.estimators.text import TextFeatures
from daskprep.io import read, write
from daskprep.remembering.memory import remember
from daskprep.reporting import report
from daskprep.resampling.folds import create_folds
from daskprep.resampling.partition import create_data_partition
from daskprep.resampling.samples import create_resample, down_sample, up_sample
from daskprep.resampling.time_slices import create_time_slices

__version__ = version("daskprep")

__all__ = [
    "AsFactor",
    "BSpline",
    "Bin",
    "ClassDist",
    "CleanNames",
    "Clip",
    "CountEncode",
    "DateParts",
    "Derive",
    "Drop",
    "DropMissing",
    "DummyVars",
    "Expect",
    "FillLevels",
    "FlagMissing",
    "Impute",
    "ModelMatrix",
    "NaturalSpline",
    "OrdinalEncode",
    "PoolRare",
    "PreProcess",
    "RankNormalize",
    "Recipe",
    "RobustScale",
    "SelectBest",
    "TargetEncode",
    "TextFeatures",
    "TransformOutcome",
    "association",
    "cluster",
    "correlation",
    "covariance",
    "create_data_partition",
    "create_folds",
    "create_resample",
    "create_time_slices",
    "down_sample",
    "find_correlation",
    "find_linear_combos",
    "lm",
    "load",
    "model_matrix",
    "near_zero_var",
    "plot",
    "quantiles",
    "read",
    "remember",
    "report",
    "select",
    "up_sample",
    "write",
]
