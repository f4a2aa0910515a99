"""Every estimator and statistic of the package, found by class, and a table that suits them all."""

import importlib
import inspect
import pkgutil

import numpy as np
import pandas as pd

import daskprep as dp
from daskprep.estimators.base import Estimator

# By the name of an option that has no default.
REQUIRED = {
    "columns": dp.select.numeric() | dp.select.dates(),
    "column": dp.select.factors(),
    "formula": "~ .",
    "method": "YeoJohnson",
    "steps": [dp.PreProcess(["medianImpute", "range"]), dp.DummyVars(unseen="zero")],
}
# Where that will not do.
OPTIONS = {
    "AsFactor": {"columns": dp.select.booleans() | dp.select.matches("^count$")},
    "Derive": {"columns": {"ratio": "a / b"}},
    "Drop": {"columns": dp.select.matches("^[a0]$")},
    "LinearModel": {"formula": "y ~ a + town"},
    "SelectBest": {"k": 2},
}


def subclasses(base):
    """Those of the package that are not only there to be subclassed."""
    for module in pkgutil.walk_packages(dp.__path__, "daskprep."):
        if not module.name.startswith(("daskprep.__", "daskprep.clusters", "daskprep.cli")):
            importlib.import_module(module.name)
    found, queue = [], [base]
    while queue:
        kind = queue.pop()
        queue += kind.__subclasses__()
        if kind.__module__.startswith("daskprep.") and not inspect.isabstract(kind):
            found.append(kind)
    return sorted(set(found) - {base}, key=lambda kind: kind.__name__)


def instance(kind):
    options = inspect.signature(kind).parameters.values()
    required = {o.name: REQUIRED[o.name] for o in options if o.default is o.empty}
    return kind(**required | OPTIONS.get(kind.__name__, {}))


def estimators():
    kinds = subclasses(Estimator)
    return [instance(k) for k in kinds if not any(k in other.__bases__ for other in kinds)]


def table(n=120, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "a": pd.Series(rng.gamma(2, 3, n) + 1).mask(rng.random(n) < 0.1),
            "key": np.arange(n) + 2**60,
            "town": pd.Series(rng.choice(["Bath", "Ely", "York"], n)).mask(rng.random(n) < 0.1),
            "b": rng.normal(50, 5, n),
            "count": rng.integers(1, 9, n),
            "paid": rng.random(n) < 0.5,
        }
    )
    return frame.assign(y=frame.b / 10 + rng.random(n))
