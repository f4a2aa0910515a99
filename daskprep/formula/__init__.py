"""Formulas, dummy variables, splines, least squares and derived columns."""

from daskprep.formula.derive import Derive
from daskprep.formula.matrix import DummyVars, ModelMatrix, model_matrix
from daskprep.formula.regression import lm
from daskprep.formula.splines import BSpline, NaturalSpline

__all__ = ["BSpline", "Derive", "DummyVars", "ModelMatrix", "NaturalSpline", "lm", "model_matrix"]
