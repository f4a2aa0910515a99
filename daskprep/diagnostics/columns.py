"""caret's diagnostics: each is a statistic, gathered in a scan, and a small pure function."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import dask
import numpy as np
import pandas as pd
from scipy.linalg import issymmetric

from daskprep.core.execution import Execution
from daskprep.engine.scans.scanner import Scanner
from daskprep.engine.sources.base import Data
from daskprep.engine.sources.inputs import open_source
from daskprep.stats.base import positions
from daskprep.stats.counts.frequencies import Frequencies
from daskprep.stats.moments.combinations import CombinationCheck, find_combinations
from daskprep.stats.moments.correlated import find_correlated
from daskprep.stats.moments.covariance import Comoments, CompleteCovariance, Covariance
from daskprep.stats.moments.dependence import equation
from daskprep.stats.moments.qr import TallQR
from daskprep.stats.order.quantiles import Quantiles
from daskprep.support.options import check_choice, check_number
from daskprep.support.wording import plain
from daskprep.table import Labels
from daskprep.table.columns import NUMBER_LIKE, kind_of


def _open(data: Data, allow_parallel: bool, foreach: bool) -> Scanner:
    return Scanner(open_source(data, series=True), Execution(allow_parallel, foreach))


def _numeric_columns(scanner: Scanner, user: str) -> Labels:
    if columns := scanner.source.schema.of_kind(*NUMBER_LIKE):
        return columns
    raise ValueError(f"{user}: the data has no numeric column. Convert or encode some first.")


def near_zero_var(
    data: Data,
    *,
    freq_cut: float = 95 / 5,
    unique_cut: float = 10,
    save_metrics: bool = False,
    names: bool = True,
    allow_parallel: bool = True,
    foreach: bool = False,
) -> Any:
    """Columns that are constant or nearly so, as caret's ``nearZeroVar``.

    One scan, and a second for a column with many distinct values whose verdict is close. Gaps
    are not values, but their rows count. Columns may be of any type.

    Parameters
    ----------
    data : DataFrame, Series or 2-D array
    freq_cut, unique_cut : float
        Flag a column if its commonest value is over ``freq_cut`` times as common as the next,
        and its distinct values are at most ``unique_cut`` percent of the rows.
    save_metrics : bool
        Return a table of every column's exact figures. Columns with many distinct values are
        then counted through temporary files, or the workers' disks.
    names : bool
        Return labels rather than 0-based positions.

    Examples
    --------
    >>> shop = pd.DataFrame({"price": range(40), "refunded": [True] + [False] * 39})
    >>> dp.near_zero_var(shop)
    ['refunded']
    >>> dp.near_zero_var(shop, save_metrics=True)
              freq_ratio  percent_unique  zero_var    nzv
    price            1.0           100.0     False  False
    refunded        39.0             5.0     False   True
    """
    check_number("freq_cut", freq_cut, 0)
    check_number("unique_cut", unique_cut, 0)
    scanner = _open(data, allow_parallel, foreach)
    labels, cuts = scanner.source.labels, (freq_cut, unique_cut)
    [by_label] = scanner.gather(Frequencies(labels, None if save_metrics else cuts))
    found = [by_label[label] for label in labels]
    if not save_metrics:
        return [labels[i] if names else i for i, f in enumerate(found) if f.is_near_zero(*cuts)]
    rows = [(f.freq_ratio, f.percent_unique, f.distinct <= 1, f.is_near_zero(*cuts)) for f in found]
    return pd.DataFrame(rows, pd.Index(labels), ["freq_ratio", "percent_unique", "zero_var", "nzv"])


def _comoments(scanner: Scanner, use: str, user: str) -> tuple[Comoments, pd.Index]:
    check_choice("use", use, ("pairwise", "complete"))
    columns = _numeric_columns(scanner, user)
    [result] = scanner.gather((Covariance if use == "pairwise" else CompleteCovariance)(columns))
    result.check_finite(columns, user)
    return result, pd.Index(columns)


def correlation(
    data: Data, *, use: str = "pairwise", allow_parallel: bool = True, foreach: bool = False
) -> pd.DataFrame:
    """Pearson correlation between the numeric and boolean columns, as R's ``cor``.

    One scan. Memory grows with the square of the columns, not with the rows. An entry is NaN if
    either column is constant on the rows compared.

    Parameters
    ----------
    data : DataFrame, Series or 2-D array
    use : {"pairwise", "complete"}
        Compare two columns on the rows where both are present, or only on the rows where
        every column is.

    Examples
    --------
    >>> cars = pd.DataFrame({"age": [1, 2, 3, 4], "price": [9, 7, None, 3]})
    >>> dp.correlation(cars).round(2)
           age  price
    age    1.0   -1.0
    price -1.0    1.0
    """
    result, labels = _comoments(_open(data, allow_parallel, foreach), use, "correlation")
    matrix = result.correlation()
    if use == "complete" and result.n_rows > 1:
        np.fill_diagonal(matrix, 1)
    return pd.DataFrame(matrix, labels, labels, copy=False)


def covariance(
    data: Data, *, use: str = "pairwise", allow_parallel: bool = True, foreach: bool = False
) -> pd.DataFrame:
    """Covariance between the numeric and boolean columns, as R's ``cov``; see ``correlation``.

    Examples
    --------
    >>> dp.covariance(pd.DataFrame({"age": [1, 2, 3], "price": [9, 7, 5]}))
           age  price
    age    1.0   -2.0
    price -2.0    4.0
    """
    result, labels = _comoments(_open(data, allow_parallel, foreach), use, "covariance")
    return pd.DataFrame(result.covariance(), labels, labels, copy=False)


def find_correlation(
    matrix: Any,
    *,
    cutoff: float = 0.9,
    exact: bool | None = None,
    verbose: bool = False,
    names: bool = True,
) -> list[Any]:
    """Columns to drop so that no pair is highly correlated, as caret's ``findCorrelation``.

    Reads no data. NaN entries are skipped.

    Parameters
    ----------
    matrix : square DataFrame or array
        From ``correlation``.
    cutoff : float
        A pair is high if its absolute correlation is above this.
    exact : bool, optional
        Update the mean correlations after each drop, which tends to drop fewer columns. By
        default, only with fewer than 100 columns.
    verbose : bool
        Print the pair behind each choice.
    names : bool
        Return labels rather than 0-based positions.

    Examples
    --------
    >>> cars = pd.DataFrame({"km": [1, 2, 3, 5], "miles": [1, 2, 3, 4], "age": [2, 1, 2, 1]})
    >>> dp.find_correlation(dp.correlation(cars))
    ['km']
    """
    check_number("cutoff", cutoff, 0, 1)
    advice = "Pass daskprep.correlation(data), or call data.prep.find_correlation()."
    is_square = (
        not dask.is_dask_collection(matrix) and np.shape(matrix) == np.shape(matrix)[:1] * 2 != ()
    )
    frame = pd.DataFrame(matrix, copy=False) if is_square else None
    if frame is None or any(kind_of(dtype) not in NUMBER_LIKE for dtype in frame.dtypes):
        raise ValueError(f"find_correlation takes a square, symmetric matrix of numbers. {advice}")
    values = frame.to_numpy(dtype=np.float64, na_value=np.nan)
    if not issymmetric(np.where(np.isnan(values), 2, values), atol=1e-8):
        raise ValueError(f"find_correlation: the matrix is not symmetric. {advice}")
    flagged, labels = find_correlated(values, cutoff, exact), frame.columns.tolist()
    for column, partner in flagged if verbose else ():
        print(plain(f"drop {labels[column]}: {values[column, partner]:.3f} with {labels[partner]}"))
    return [labels[column] if names else column for column, _ in flagged]


@dataclass(frozen=True)
class LinearCombos:
    """What ``find_linear_combos`` found."""

    linear_combos: list[list[Any]]
    """Each dependent column, followed by the columns it is made from."""
    remove: list[Any]
    equations: list[str]

    def __repr__(self) -> str:
        return "\n".join(map(plain, self.equations)) or "No linear combinations"


def find_linear_combos(
    data: Data, *, names: bool = True, allow_parallel: bool = True, foreach: bool = False
) -> LinearCombos:
    """Columns that are linear combinations of earlier ones, as caret's ``findLinearCombos``.

    A combination holds on every row that has its members. One scan, and a second to check
    one if gaps in other columns fall into many patterns. No intercept is added.

    Parameters
    ----------
    data : DataFrame, Series or 2-D array
    names : bool
        Return labels rather than 0-based positions.

    Examples
    --------
    >>> bill = pd.DataFrame({"food": [9, 4, 7, 1], "wine": [2, 0, 5, 3], "total": [11, 4, 12, 4]})
    >>> found = dp.find_linear_combos(bill)
    >>> found
    total = food + wine
    >>> found.linear_combos, found.remove
    ([['total', 'food', 'wine']], ['total'])
    """
    scanner = _open(data, allow_parallel, foreach)
    columns = _numeric_columns(scanner, "find_linear_combos")
    [factor] = scanner.gather(TallQR(columns))
    found = find_combinations(factor, columns, "find_linear_combos")
    if isinstance(found, CombinationCheck):
        [found] = scanner.gather(found)
    combos: list[list[Any]] = [[label, *members] for label, members in found.items()]
    if not names:
        combos = [list(positions(tuple(combo), scanner.source.labels)) for combo in combos]
    equations = [equation(label, members) for label, members in found.items()]
    return LinearCombos(combos, [combo[0] for combo in combos], equations)


def quantiles(
    data: Data, probs: Any, *, allow_parallel: bool = True, foreach: bool = False
) -> pd.DataFrame:
    """Exact quantiles of the numeric and boolean columns, by R's default definition.

    One scan, and a second for columns whose partitions differ, as those of a sorted table do.
    Gaps are skipped, and infinities are values. Memory grows with the square root of the rows.

    Parameters
    ----------
    data : DataFrame, Series or 2-D array
    probs : float or list of floats from 0 to 1

    Examples
    --------
    >>> dp.quantiles(pd.DataFrame({"pay": [1, 2, 3, 4, 5, 6, 7, 8, 900]}), [0.5, 0.95])
            pay
    0.50    5.0
    0.95  543.2
    """
    probs = np.ravel(probs).tolist()
    for prob in probs or [None]:
        check_number("each of probs", prob, 0, 1)
    scanner = _open(data, allow_parallel, foreach)
    columns = _numeric_columns(scanner, "quantiles")
    [found] = scanner.gather(Quantiles(columns, tuple(probs)))
    return pd.DataFrame(np.transpose([found[c].values for c in columns]), probs, pd.Index(columns))
