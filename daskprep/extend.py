"""What a step of your own is made from. See docs/architecture.md."""

from daskprep.core.step import ColumnTransform, Outline, Step, Transform
from daskprep.estimators.base import Estimator
from daskprep.stats.base import UNKNOWN, Change, ColumnStatistic, Statistic
from daskprep.stats.counts.values import ValueCounts
from daskprep.stats.grouped import Grouped
from daskprep.stats.moments.covariance import Covariance
from daskprep.stats.moments.spread import Moments
from daskprep.stats.order.extremes import Extremes
from daskprep.stats.order.quantiles import Quantiles
from daskprep.table import Block, Kind, Schema

__all__ = [
    "UNKNOWN",
    "Block",
    "Change",
    "ColumnStatistic",
    "ColumnTransform",
    "Covariance",
    "Estimator",
    "Extremes",
    "Grouped",
    "Kind",
    "Moments",
    "Outline",
    "Quantiles",
    "Schema",
    "Statistic",
    "Step",
    "Transform",
    "ValueCounts",
]
