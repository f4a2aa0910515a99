"""Splitting rows, and making columns from text, levels, gaps and dates."""

from daskprep.features.dates import DateParts
from daskprep.features.drop import Drop
from daskprep.features.flags import FlagMissing
from daskprep.features.levels import FillLevels, PoolRare
from daskprep.features.partition import create_data_partition
from daskprep.features.text import TextFeatures

__all__ = [
    "DateParts",
    "Drop",
    "FillLevels",
    "FlagMissing",
    "PoolRare",
    "TextFeatures",
    "create_data_partition",
]
