"""caret's ``preProcess``."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, Unpack

import numpy as np
import pandas as pd

from daskprep.core.step import Step, Together
from daskprep.engine.sources.base import Source
from daskprep.estimators.base import Estimator, Options
from daskprep.estimators.expect import Checks
from daskprep.estimators.preprocess import filters, power, projection, scaling
from daskprep.estimators.preprocess.ica import ICA
from daskprep.estimators.preprocess.impute_bag import BagImpute
from daskprep.estimators.preprocess.impute_knn import KnnImpute
from daskprep.estimators.preprocess.impute_median import MedianFill, MedianImpute
from daskprep.estimators.preprocess.method_rules import IMPUTERS, METHODS, assign_columns
from daskprep.estimators.preprocess.power_maps import PowerMap
from daskprep.estimators.preprocess.spatial_sign import SpatialSign
from daskprep.support.options import check_choice, check_number
from daskprep.table import Label, Labels, Schema


class PreProcess(Checks, Estimator):
    """Filter, transform, scale, impute and rotate the numeric columns, as caret's ``preProcess``.

    Methods run in caret's order, whatever order is given. The filters, scaling and PCA share
    one scan; ``explain`` shows the plan. Gaps are skipped. Other columns, and the outcome, pass
    through untouched.

    pca, ica and knnImpute learn from the rows with no gap in any predictor, if those are at least
    half. Otherwise only their own columns count, as an imputer has filled them.

    Parameters
    ----------
    method : str, list or dict
        Any of zv, nzv, conditionalX, corr, linearCombo, invHyperbolicSine, BoxCox, YeoJohnson,
        expoTrans, center, scale, range, knnImpute, bagImpute, medianImpute, pca, ica and
        spatialSign, in any case, with or without underscores. A dict gives each its own columns,
        and also takes ``remove`` (drop these), ``ignore`` (shield these from the filters) and
        ``keep`` (keep these beside their components).
    thresh : float
        The share of variance that the principal components must reach.
    pca_comp, n_comp : int, optional
        How many principal, and independent, components to keep.
    na_remove : bool
        If False, a gap is a value to zv, makes a mean NaN, and is refused by range and BoxCox.
    k : int
    knn_summary : {"mean", "median"}
        How many neighbours knnImpute takes, and how it combines them.
    fudge : float
        A Box-Cox lambda this near 0 means the logarithm, and this near 1 no transform.
    num_unique : int
        Power transforms skip columns with fewer distinct values.
    freq_cut, unique_cut : float
        As in ``near_zero_var``.
    cutoff : float
        As in ``find_correlation``.
    range_bounds : (float, float)
    sample_rows : int
    random_state : int
        knnImpute, bagImpute and ica learn from all rows up to ``sample_rows``, and past it from
        a uniform sample with this seed.
    verbose : bool
        Print the summary after fitting.
    dtype : {"float64", "float32"}
        Of the computed columns.
    allow_parallel : bool
        If False, run one task at a time.
    foreach : bool
        If True, read a few columns at a time where the methods allow, for less memory.

    Attributes
    ----------
    removed_ : dict
        Why each column was dropped.
    mean_, std_, median_, lambdas_ : Series
        For their method's columns, on the scale that the method saw.
    ranges_, rotation_ : DataFrame

    Examples
    --------
    >>> cars = pd.DataFrame({"age": [1, 2, 3], "doors": [4, 4, 4], "make": ["a", "b", "a"]})
    >>> fit = dp.PreProcess(["zv", "center", "scale"]).fit(cars)
    >>> fit.removed_
    {'doors': 'zv: always 4'}
    >>> fit.transform(cars)
       age make
    0 -1.0    a
    1  0.0    b
    2  1.0    a
    """

    def __init__(
        self,
        method: str | Sequence[str] | Mapping[str, Any] = ("center", "scale"),
        *,
        thresh: float = 0.95,
        pca_comp: int | None = None,
        n_comp: int | None = None,
        na_remove: bool = True,
        k: int = 5,
        knn_summary: str = "mean",
        fudge: float = 0.2,
        num_unique: int = 3,
        freq_cut: float = 95 / 5,
        unique_cut: float = 10,
        cutoff: float = 0.9,
        range_bounds: tuple[float, float] = (0, 1),
        sample_rows: int = 250_000,
        random_state: int = 0,
        verbose: bool = False,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(**options)
        self.method = method
        self.thresh = thresh
        self.pca_comp = pca_comp
        self.n_comp = n_comp
        self.na_remove = na_remove
        self.k = k
        self.knn_summary = knn_summary
        self.fudge = fudge
        self.num_unique = num_unique
        self.freq_cut = freq_cut
        self.unique_cut = unique_cut
        self.cutoff = cutoff
        self.range_bounds = range_bounds
        self.sample_rows = sample_rows
        self.random_state = random_state
        self.verbose = verbose

    def expand(self, schema: Schema) -> list[Step]:
        self._check_options()
        plan = assign_columns(self.method, schema)
        keep, na_remove = plan.get("keep", ()), bool(self.na_remove)
        bounds = float(self.range_bounds[0]), float(self.range_bounds[1])
        rotated = {*plan.get("pca", ()), *plan.get("ica", ())}
        after_corr = "corr" in plan and plan["corr"] == plan.get("pca")
        sample: dict[str, Any] = {"sample_rows": self.sample_rows, "seed": self.random_state}
        makers: dict[str, Callable[[Labels], Step]] = {
            "remove": filters.Remove,
            "zv": lambda c: filters.ZeroVariance(c, na_remove),
            "nzv": lambda c: filters.NearZeroVariance(c, self.freq_cut, self.unique_cut),
            "conditionalX": filters.ConditionalX,
            "corr": lambda c: filters.Correlation(c, self.cutoff),
            "linearCombo": filters.LinearCombo,
            "invHyperbolicSine": power.Asinh,
            "BoxCox": lambda c: power.BoxCox(c, self.num_unique, self.fudge, na_remove),
            "YeoJohnson": lambda c: power.YeoJohnson(c, self.num_unique),
            "expoTrans": lambda c: power.Exponential(c, self.num_unique),
            "center": lambda c: scaling.Center(c, na_remove),
            "scale": lambda c: scaling.Scale(c, na_remove),
            "range": lambda c: scaling.Range(c, bounds, na_remove),
            "knnImpute": lambda c: KnnImpute(c, self.k, self.knn_summary, **sample),
            "bagImpute": lambda c: BagImpute(c, **sample),
            "medianImpute": MedianImpute,
            "pca": lambda c: projection.PCA(c, keep, self.thresh, self.pca_comp, after_corr),
            "ica": lambda c: ICA(c, keep, self.n_comp, **sample),
            "spatialSign": lambda c: SpatialSign(c, (*set(schema.labels) - rotated, *keep)),
        }
        steps = {name: makers[name](plan[name]) for name in ("remove", *METHODS) if name in plan}
        # caret's fit never imputes: the rotations first ask for the columns as the imputers do.
        together = [steps.pop(name) for name in (*IMPUTERS, "pca", "ica") if name in steps]
        last = [steps.pop("spatialSign")] if "spatialSign" in steps else []
        return [*steps.values(), *([Together(together)] if together else []), *last]

    def _check_options(self) -> None:
        for name in ("thresh", "cutoff"):
            check_number(name, getattr(self, name), 0, 1)
        for name in ("fudge", "freq_cut", "unique_cut"):
            check_number(name, getattr(self, name), 0)
        for name in ("pca_comp", "n_comp"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), 1, whole=True)
        for name in ("k", "num_unique", "sample_rows"):
            check_number(name, getattr(self, name), 1, whole=True)
        check_number("random_state", self.random_state, 0, 2**32 - 1, whole=True)
        check_choice("na_remove", self.na_remove, (False, True))
        check_choice("knn_summary", self.knn_summary, ("mean", "median"))
        bounds = np.asarray(self.range_bounds)
        is_pair = bounds.shape == (2,) and bounds.dtype.kind in "iuf"
        if not (is_pair and -np.inf < bounds[0] < bounds[1] < np.inf):
            raise ValueError(f"range_bounds must be (low, high), not {self.range_bounds!r}.")

    def _fit(self, source: Source) -> Self:
        super()._fit(source)
        if self.verbose:
            print(self)
        return self

    def _by_column(self, kind: Any, field: str) -> pd.Series:
        pairs = (zip(t.columns, getattr(t, field), strict=True) for t in self.learned(kind))
        return pd.Series({label: value for pair in pairs for label, value in pair}, dtype=float)

    @property
    def removed_(self) -> dict[Label, str]:
        drops = self.learned(filters.DropColumns)
        return {label: reason for drop in drops for label, reason in drop.reasons.items()}

    @property
    def mean_(self) -> pd.Series:
        return self._by_column(scaling.Centered, "mean")

    @property
    def std_(self) -> pd.Series:
        return self._by_column(scaling.Scaled, "std")

    @property
    def median_(self) -> pd.Series:
        return self._by_column(MedianFill, "median")

    @property
    def lambdas_(self) -> pd.Series:
        return self._by_column(PowerMap, "lambdas")

    @property
    def ranges_(self) -> pd.DataFrame:
        low, high = (self._by_column(scaling.Ranged, end) for end in ("low", "high"))
        return pd.DataFrame({"min": low, "max": high}).T

    @property
    def rotation_(self) -> pd.DataFrame:
        for pca in self.learned(projection.PrincipalComponents):
            return pd.DataFrame(pca.matrix, list(pca.columns), list(pca.writes), copy=True)
        return pd.DataFrame()

    @property
    def explained_variance_ratio_(self) -> pd.Series:
        """Each principal component's share of the variance, also of those not kept."""
        shares = [s for pca in self.learned(projection.PrincipalComponents) for s in pca.variance]
        return pd.Series(shares, [f"PC{i + 1}" for i in range(len(shares))], dtype=float)
