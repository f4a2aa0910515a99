"""Record models of the current format, with their outputs: python -m tests.saved.record

Run it once for each new format version. The files of earlier versions never change.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import daskprep as dp
from daskprep.io.model import FORMAT_VERSION


def table(n=80):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: rng.gamma(2, 3, n) for name in "abcdefg"})
    return frame.assign(
        a=frame.a.mask(rng.random(n) < 0.1),
        b=frame.b.mask(rng.random(n) < 0.1),
        flat=1,
        town=pd.Series(rng.choice(["Bath", "Ely", "York"], n)).mask(rng.random(n) < 0.1),
        note=rng.choice(["Call you!", "$5 for YOU", "see you soon"], n),
        day=pd.date_range("2020-01-01", periods=n, freq="31h"),
        kind=rng.choice(["x", "y"], n),
        wait=pd.to_timedelta(np.arange(n), "h"),
    )


def models(data):
    one_each = {
        "zv": "flat",
        "BoxCox": "c",
        "YeoJohnson": "d",
        "expoTrans": "e",
        "invHyperbolicSine": "f",
        "bagImpute": "a",
        "medianImpute": "b",
        "pca": ["c", "d"],
        "ica": ["e", "f"],
        "spatialSign": ["_PC_"],
    }
    covariates = [
        dp.Derive({"big": "c > 5", "ratio": "c / d"}),
        dp.FlagMissing(),
        dp.FillLevels("town"),
        dp.PoolRare("town", max_levels=2),
        dp.TextFeatures("note", top_terms=2),
        dp.DateParts("day"),
        dp.BSpline("e", df=4),
        dp.NaturalSpline("f", df=2),
        dp.Drop(["flat", "wait"]),
        dp.DummyVars(dtype="float32"),
    ]
    robust = [
        dp.Expect(),
        dp.TransformOutcome("YeoJohnson"),
        dp.DropMissing(),
        dp.Impute("a", by="kind"),
        dp.Impute("b", strategy="mean"),
        dp.Clip("c"),
        dp.RobustScale(dp.select.matches("^[cd]$") - ["c"]),
        dp.RankNormalize("e", n_quantiles=20),
        dp.Bin("f", bins=3),
        dp.AsFactor("flat"),
        dp.TargetEncode("town"),
        dp.CountEncode("note"),
        dp.OrdinalEncode("kind"),
        dp.DummyVars(columns="f"),
        dp.SelectBest(9),
        dp.CleanNames(),
    ]
    formula = "~ bs(c, df=4) + town * log(d)"
    return {
        "methods": dp.PreProcess(one_each).fit(data, "kind"),
        "neighbours": dp.PreProcess(["zv", "range", "knnImpute"]).fit(data),
        "distances": dp.ClassDist(pca=True, keep=3).fit(data, "kind"),
        "covariates": dp.Recipe(covariates).fit(data, "kind"),
        "robust": dp.Recipe(robust, ids="day").fit(data, "g"),
        "matrix": dp.ModelMatrix(formula, contrasts={"town": "sum"}).fit(data),
        "lm": dp.lm("g" + formula, data),
    }


if __name__ == "__main__":
    folder, data = Path(__file__).parent / f"version-{FORMAT_VERSION}", table()
    folder.mkdir()
    data[:20].to_parquet(folder / "input.parquet")
    for name, model in models(data).items():
        model.save(folder / f"{name}.model")
        model.transform(data[:20]).to_parquet(folder / f"{name}.parquet")
