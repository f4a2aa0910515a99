"""Pictures of what was learned, drawn from statistics or a bounded sample of rows.

Each returns matplotlib axes. matplotlib is imported when the first is drawn.
"""

from daskprep.plot.against import outcome
from daskprep.plot.curves import fitted_curve, spline_basis
from daskprep.plot.distributions import class_distances, power_transform
from daskprep.plot.structure import correlations, pca_variance

__all__ = [
    "class_distances",
    "correlations",
    "fitted_curve",
    "outcome",
    "pca_variance",
    "power_transform",
    "spline_basis",
]
