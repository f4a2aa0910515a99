"""Each predictor's association with the outcome."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pandas as pd

from daskprep.core.execution import Execution
from daskprep.engine.scans.scanner import Scanner
from daskprep.engine.sources.base import Data
from daskprep.engine.sources.inputs import open_source
from daskprep.stats.association.request import request, strengths_of
from daskprep.stats.association.strength import Strength
from daskprep.table import Label


def as_frame(strengths: Mapping[Label, Strength]) -> pd.DataFrame:
    index = pd.Index(list(strengths), tupleize_cols=False)
    rows = [strength[:3] for strength in strengths.values()]
    return pd.DataFrame(rows, index, Strength._fields[:3], dtype=float)


def association(
    data: Data, y: Any, *, groups: int = 5, allow_parallel: bool = True, foreach: bool = False
) -> pd.DataFrame:
    """How strongly each predictor goes with the outcome: ``share``, ``statistic`` and ``p_value``.

    ==================  ==================  =====================================
    Kinds               share               statistic, as SciPy's
    ==================  ==================  =====================================
    Number and number   r squared           r, ``pearsonr``
    Number and levels   eta squared         F, ``f_oneway``
    Levels and levels   Cramér's V squared  chi-squared, with no Yates correction
    ==================  ==================  =====================================

    One scan, exact. Past half a million levels it takes a second, through temporary files or
    the workers' disks. Each predictor is compared on the rows where it and the outcome are
    present. Its figures are NaN if either is constant or infinite there, or if it holds lists or
    the like. Dates count as numbers, and booleans as levels.

    Many levels raise a share by chance alone, up to 1 for an id; the p-value allows for that.

    Parameters
    ----------
    data : DataFrame or 2-D array
    y : column name or values
    groups : int
        A numeric outcome with at most this many distinct values, all whole, is classes.

    Examples
    --------
    >>> cars = pd.DataFrame({"age": [1, 2, 3, 4], "make": ["Kia", "Kia", "Fiat", "Fiat"]})
    >>> dp.association(cars, [9.5, 6.5, 5.5, 2.5]).round(3)
          share  statistic  p_value
    age   0.968     -0.984    0.016
    make  0.640      3.556    0.200
    """
    scanner = Scanner(open_source(data, y), Execution(allow_parallel, foreach))
    schema = scanner.source.schema
    [found] = scanner.gather(request(schema, groups, "association"))
    return as_frame(strengths_of(found, schema.outcome, "association"))
