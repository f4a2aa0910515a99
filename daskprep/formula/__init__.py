"""Formulas, dummy variables, splines, least squares and derived columns."""

from daskprep.formula.matrix import DummyVars, ModelMatrix, model_matrix
from daskprep.formula.splines import BSpline, NaturalSpline

__all__ = ["BSpline", "DummyVars", "ModelMatrix", "NaturalSpline", "model_matrix"]
