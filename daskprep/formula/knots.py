"""Where a spline's knots go."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from daskprep.formula.basis import SplineBasis, basis_width
from daskprep.stats.base import Statistic
from daskprep.stats.order.bins import even_probs
from daskprep.stats.order.extremes import Extent, Extremes
from daskprep.stats.order.quantiles import Quantiles
from daskprep.stats.order.ranks import Ranked
from daskprep.stats.refusals import refuse_infinite
from daskprep.support.options import check_choice, check_number
from daskprep.support.wording import counted, warn
from daskprep.table import Floats, Label, Labels

MAX_DEGREE = 12
MAX_KNOTS = 1000


@dataclass(frozen=True, eq=False)
class KnotRule:
    """The options of ``bs`` or ``ns``, checked."""

    natural: bool
    df: int | None = None
    degree: int = 3
    knots: Any = None
    boundary_knots: Any = None
    intercept: bool = False

    def __post_init__(self) -> None:
        check_number("degree", self.degree, 1, MAX_DEGREE, whole=True)
        check_choice("intercept", self.intercept, (False, True))
        if self.df is not None:
            check_number("df", self.df, 1, MAX_KNOTS, whole=True)
        if self.n_knots > MAX_KNOTS:
            raise ValueError(f"{self.n_knots:,} knots are past the limit of {MAX_KNOTS:,}.")
        if self.boundary_knots is not None:
            ends = _sorted_numbers("boundary_knots", self.boundary_knots)
            if len(ends) != 2 or ends[0] == ends[1]:
                raise ValueError(f"boundary_knots must be two different numbers, not {ends}.")
            self._check_inside(ends[0], ends[1], "boundary_knots")

    @property
    def n_knots(self) -> int:
        if self.knots is not None:
            return len(_sorted_numbers("knots", self.knots))
        return max(0, (self.df or 0) - basis_width(self.natural, self.degree, self.intercept, 0))

    @property
    def width(self) -> int:
        return basis_width(self.natural, self.degree, self.intercept, self.n_knots)

    def statistic(self, columns: Labels) -> Statistic[Any] | None:
        """What ``place`` needs to know of each column, if anything."""
        if self.knots is not None or not self.n_knots:
            return Extremes(columns) if self.boundary_knots is None else None
        probs = even_probs(self.n_knots + 2)
        return Quantiles(columns, probs, self._given_boundary)

    def place(self, label: Label, found: Extent | Ranked | None) -> SplineBasis:
        user = "ns" if self.natural else "bs"
        points = found.values if isinstance(found, Ranked) else np.array(found[:2] if found else [])
        low, high = self._given_boundary or points[[0, -1]].tolist()
        refuse_infinite([label], [np.isinf([low, high, high - low]).any()], user)
        if np.isnan(points).any():
            where = " within boundary_knots" if self._given_boundary else ""
            raise ValueError(f"{user}: column {label!r} has no values{where}. Leave it out.")
        if low == high:
            raise ValueError(
                f"{user}: column {label!r} is constant at {low:g}, so it has no curve to follow. "
                "Leave it out, or give boundary_knots."
            )
        if self.knots is None:
            knots = self._moved_inward(np.sort(points[1:-1]), low, high, label)
            if self.df is not None and self.df < self.width:
                warn(f"{user}: df={self.df} is too small; {label!r} gets {self.width} columns.")
        else:
            self._check_inside(low, high, f"the range of column {label!r}")
            knots = _sorted_numbers("knots", self.knots)
        return SplineBasis(self.natural, int(self.degree), bool(self.intercept), knots, (low, high))

    @property
    def _given_boundary(self) -> tuple[float, float] | None:
        if self.boundary_knots is None:
            return None
        low, high = _sorted_numbers("boundary_knots", self.boundary_knots).tolist()
        return low, high

    def _check_inside(self, low: float, high: float, boundary: str) -> None:
        for knot in () if self.knots is None else _sorted_numbers("knots", self.knots):
            if not (low < knot < high if self.natural else low <= knot <= high):
                raise ValueError(
                    f"The knot {knot:g} is not inside {boundary}, {low:g} to {high:g}. "
                    "Move it, or give wider boundary_knots."
                )

    def _moved_inward(self, knots: Floats, low: float, high: float, label: Label) -> Floats:
        for end, nearest in (low, np.min), (high, np.max):
            is_on_end = knots == end
            if not is_on_end.all():
                knots[is_on_end] += (nearest(knots[~is_on_end]) - end) / 8
            elif len(knots):
                fault = (
                    f"so many values of column {label!r} are {end:g} that its "
                    f"{counted(len(knots), 'knot')} would all lie on the boundary"
                )
                if self.natural:
                    raise ValueError(f"ns: {fault}. Give knots instead of df.")
                warn(f"bs: {fault}, which makes some columns zero. Give knots instead of df.")
        return knots


def _sorted_numbers(name: str, given: Any) -> Floats:
    numbers = np.atleast_1d(given)
    if numbers.ndim != 1 or numbers.dtype.kind not in "iuf" or not np.isfinite(numbers).all():
        raise ValueError(f"{name} must be a list of finite numbers, not {given!r}.")
    return np.sort(numbers.astype(np.float64))
