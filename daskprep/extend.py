"""What a step of your own is made from. See docs/architecture.md."""

from daskprep.engine.step import ColumnTransform, Outline, Transform
from daskprep.estimator import Estimator
from daskprep.stats.base import Change, ColumnStatistic, Statistic
from daskprep.stats.counts import ValueCounts
from daskprep.stats.covariance import Covariance
from daskprep.stats.extremes import Extremes
from daskprep.stats.moments import Moments
from daskprep.stats.quantiles import Quantiles
from daskprep.table import Block, Kind, Schema

__all__ = [
    "Block",
    "Change",
    "ColumnStatistic",
    "ColumnTransform",
    "Covariance",
    "Estimator",
    "Extremes",
    "Kind",
    "Moments",
    "Outline",
    "Quantiles",
    "Schema",
    "Statistic",
    "Transform",
    "ValueCounts",
]
