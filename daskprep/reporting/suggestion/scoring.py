"""Which further columns a linear model would gain from, by score tests on the sample."""

from __future__ import annotations

import numpy as np
from scipy.special import expit

from daskprep.table import Floats

NEWTON_STEPS = 6
MOST_CHOSEN = 20


def standardized(columns: Floats) -> Floats:
    centred = columns - columns.mean(axis=0)
    spread = centred.std(axis=0)
    return centred / np.where(spread > 0, spread, 1)


def ridge(design: Floats, targets: Floats, penalty: float = 1) -> Floats:
    """The coefficients. The penalty lets columns be collinear."""
    gram = design.T @ design + penalty * np.eye(design.shape[1])
    return np.asarray(np.linalg.solve(gram, design.T @ targets), np.float64)


def _as_least_squares(design: Floats, is_class: Floats) -> tuple[Floats, Floats]:
    """A logistic model near its fit: the root of each row's weight, and its working outcome."""
    logits = np.zeros(len(design))
    for _ in range(NEWTON_STEPS):
        chances = expit(logits)
        weights = np.maximum(chances * (1 - chances), 1e-4)
        roots, working = np.sqrt(weights), logits + (is_class - chances) / weights
        logits = design @ ridge(design * roots[:, None], working * roots)
    return roots, working


def worth_adding(
    present: Floats, candidates: Floats, outcome: Floats, is_class: bool, threshold: float
) -> list[int]:
    """Take the candidate that explains most of what is left, while one passes the threshold.

    The test is chi-squared with one degree of freedom. A candidate must pass it both with the
    usual variance and with the sandwich one, so that a few wild rows cannot vouch for it.
    """
    design = np.c_[np.ones(len(outcome)), present - present.mean(axis=0)]
    roots, working = np.ones(len(outcome)), standardized(outcome)
    if is_class:
        roots, working = _as_least_squares(design, outcome)
    design, rest = (
        design * roots[:, None],
        np.c_[working, standardized(candidates)] * roots[:, None],
    )
    rest -= design @ ridge(design, rest)
    errors, new = rest[:, 0].copy(), np.ascontiguousarray(rest[:, 1:].T)
    chosen: list[int] = []
    while len(chosen) < min(MOST_CHOSEN, len(new)):
        df = len(errors) - design.shape[1] - len(chosen)
        # The penalty leaves a trace of even a perfect fit, which is no sign of a curve.
        variance = 1 if is_class else max(errors @ errors / max(df, 1), 1e-4)
        squares, scores = new**2, (new @ errors) ** 2
        sizes = squares.sum(axis=1) + 1
        usual, sandwich = scores / sizes / variance, scores / (squares @ errors**2 + 1e-9)
        usual[chosen] = 0
        best = int(np.argmax(np.where(sandwich > threshold, usual, 0)))
        if min(usual[best], sandwich[best]) <= threshold:
            break
        chosen.append(best)
        direction = new[best] / np.sqrt(sizes[best])
        errors -= direction * (direction @ errors)
        new -= np.outer(new @ direction, direction)
    return chosen
