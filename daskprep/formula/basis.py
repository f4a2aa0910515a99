"""A spline basis with its knots in place, and its values at any points."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.interpolate import BSpline

from daskprep.support.saveable import Saveable
from daskprep.support.wording import listed
from daskprep.table import Floats
from daskprep.table.threads import map_each

TILE_ROWS = 16_384
# Up to here, comparing with every knot beats a binary search's mispredicted branches.
FEW_KNOTS = 100


@dataclass(frozen=True, eq=False)
class SplineBasis(Saveable):
    """R's ``bs``, or its ``ns`` if ``natural``."""

    natural: bool
    degree: int
    intercept: bool
    knots: Floats
    boundary: tuple[float, float]

    @property
    def width(self) -> int:
        return basis_width(self.natural, self.degree, self.intercept, len(self.knots))

    def describe(self) -> str:
        knots = listed(f"{knot:.6g}" for knot in self.knots)
        inside = f"knots at {knots}" if knots else "no interior knots"
        return f"{inside}, boundary {self.boundary[0]:.6g} to {self.boundary[1]:.6g}"

    @cached_property
    def _breaks(self) -> Floats:
        return np.unique(np.r_[self.knots, self.boundary])

    @cached_property
    def _unit(self) -> float:
        """Near the span, so that powers cannot overflow; a power of two, so that it is exact."""
        return 2.0 ** (math.frexp(self.boundary[1] - self.boundary[0])[1] - 1)

    @cached_property
    def _polynomials(self) -> Floats:
        """Taylor coefficients by piece, function and power. The first and last lie outside."""
        ends = np.repeat(self.boundary, self.degree + 1)
        knots, breaks = np.sort(np.r_[ends, self.knots]) / self._unit, self._breaks / self._unit
        functions = np.eye(len(knots) - self.degree - 1)[:, 0 if self.intercept else 1 :]
        forwards = BSpline(knots, functions, self.degree)
        # Pieces are open on the right, so the last is seen from its right end in a mirror.
        mirrored = BSpline(-knots[::-1], functions[::-1], self.degree)
        origins = np.r_[breaks[0], breaks[:-1]]
        pieces = np.stack(
            [
                np.vstack([forwards(origins, power), (-1) ** power * mirrored(-breaks[-1], power)])
                / math.factorial(power)
                for power in range(self.degree + 1)
            ],
            axis=-1,
        )
        if self.natural:
            curvature = pieces[[0, -1], :, 2].T
            pieces = np.linalg.qr(curvature, "complete").Q.T[2:] @ pieces
            pieces[[0, -1], :, 2:] = 0
        return pieces

    def evaluate(self, values: Floats) -> Floats:
        """One row for each function of the basis. A gap gives NaN in all of them."""
        result = np.empty((self.width, len(values)))
        tiles = [slice(start, start + TILE_ROWS) for start in range(0, len(values), TILE_ROWS)]
        map_each(lambda rows: self._fill(result[:, rows], values[rows]), tiles)
        return result

    def _fill(self, out: Floats, values: Floats) -> None:
        # Grouped by piece, the whole basis is one small matrix product a piece.
        breaks = self._breaks
        if len(breaks) <= FEW_KNOTS:
            piece = (values >= breaks[:, None]).view(np.uint8).sum(axis=0, dtype=np.uint8)
        else:
            piece = breaks.searchsorted(values, side="right").astype(np.uint16)
        order = piece.argsort(kind="stable")
        counts = np.bincount(piece, minlength=len(breaks) + 1)
        powers = np.ones((self.degree + 1, len(values)))
        powers[1] = (values.take(order) - np.r_[breaks[0], breaks].repeat(counts)) / self._unit
        for power in range(2, self.degree + 1):
            np.multiply(powers[power - 1], powers[1], out=powers[power])
        grouped = np.empty(out.shape)
        edges = [0, *counts.cumsum().tolist()]
        for polynomial, (start, stop) in zip(self._polynomials, pairwise(edges), strict=True):
            np.matmul(polynomial, powers[:, start:stop], out=grouped[:, start:stop])
        if not self.natural:
            # Rounding can leave -1e-17 where a B-spline comes down to zero.
            inside = grouped[:, edges[1] : edges[-2]]
            np.abs(inside, out=inside)
        position = np.empty_like(order)
        position[order] = np.arange(len(order))
        for function, row in zip(grouped, out, strict=True):
            function.take(position, out=row, mode="clip")


def basis_width(natural: bool, degree: int, intercept: bool, n_knots: int) -> int:
    return n_knots + (1 if natural else degree) + intercept
