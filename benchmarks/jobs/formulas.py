"""Dummies, model matrices, splines and least squares."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import dask.dataframe as dd
import formulaic
import numpy as np
import pandas as pd
import scipy.linalg
from dask_ml.preprocessing import Categorizer, DummyEncoder
from scipy.interpolate import BSpline
from sklearn.pipeline import make_pipeline

import daskprep as dp
from benchmarks import generators
from benchmarks.answers import close
from benchmarks.features import Script, fit_transform
from benchmarks.job import Job, Peer
from benchmarks.tables import FACTORS, Files, Table

MIXED = Table(generators.mixed, 2_000_000, 4)
CURVES = Table(generators.skewed, 4_000_000, 2)
SPLINED = ["x0", "x1"]
# Written in the order in which both R and formulaic put the terms.
TERMS = "x0 + log(x1) + x2 + g0 + g1 + x0:g0"
SPLINE_DF = 6


def dummies_with_dask_ml(files: Files) -> dd.DataFrame:
    return make_pipeline(Categorizer(), DummyEncoder()).fit_transform(files.dask())


def same_dummies(ours: pd.DataFrame, theirs: pd.DataFrame) -> None:
    close(ours, theirs[ours.columns.str.replace(".", "_")])
    assert ours.shape == theirs.shape


def matrix_with_formulaic(files: Files, terms: str = TERMS) -> np.ndarray:
    return np.asarray(formulaic.model_matrix(terms, files.pandas(), output="numpy"))


def lm_with_formulaic(files: Files) -> np.ndarray:
    y, matrix = formulaic.model_matrix(f"y ~ {TERMS}", files.pandas(), output="numpy")
    return scipy.linalg.lstsq(np.asarray(matrix), np.ravel(y), check_finite=False)[0]


def _knots(x: np.ndarray, n_interior: int) -> np.ndarray:
    return np.pad(np.quantile(x, np.linspace(0, 1, n_interior + 2)), 3, mode="edge")


def b_splines_with_scipy(files: Files) -> np.ndarray:
    def basis(x: np.ndarray) -> np.ndarray:
        return BSpline(_knots(x, SPLINE_DF - 3), np.eye(SPLINE_DF + 1)[:, 1:], 3)(x)

    return np.hstack([basis(x) for x in files.numpy().T])


def natural_splines_with_scipy(files: Files) -> np.ndarray:
    def basis(x: np.ndarray) -> np.ndarray:
        knots, functions = _knots(x, SPLINE_DF - 1), np.eye(SPLINE_DF + 3)[:, 1:]
        curvature = BSpline(knots, functions, 3)(knots[[0, -1]], nu=2)
        straight_ended = np.linalg.qr(curvature.T, "complete").Q[:, 2:]
        return BSpline(knots, functions @ straight_ended, 3)(x)

    return np.hstack([basis(x) for x in files.numpy().T])


def same_splines(ours: pd.DataFrame, theirs: np.ndarray) -> None:
    close(ours.filter(regex="_[bn]s"), theirs)


def same_coefficients(ours: Any, theirs: np.ndarray) -> None:
    close(ours.coef_, theirs)


JOBS = [
    Job(
        "DummyVars",
        FACTORS,
        fit_transform("DummyVars"),
        [Peer("dask-ml", dummies_with_dask_ml, same_dummies, goal=3)],
    ),
    Job(
        "ModelMatrix",
        MIXED,
        fit_transform("ModelMatrix", formula=f"~ {TERMS}"),
        [Peer("formulaic", matrix_with_formulaic)],
    ),
    Job(
        "lm",
        replace(MIXED, rows=1_000_000),
        Script(lambda data: dp.lm(f"y ~ {TERMS}", data)),
        [Peer("formulaic + SciPy", lm_with_formulaic, same_coefficients)],
    ),
    Job(
        "BSpline",
        CURVES,
        fit_transform("BSpline", columns=SPLINED, df=SPLINE_DF),
        [Peer("SciPy", b_splines_with_scipy, same_splines)],
        columns=SPLINED,
    ),
    Job(
        "NaturalSpline",
        CURVES,
        fit_transform("NaturalSpline", columns=SPLINED, df=SPLINE_DF),
        [Peer("SciPy", natural_splines_with_scipy, same_splines)],
        columns=SPLINED,
    ),
]
