"""The main job from end to end, on a generated table."""

from __future__ import annotations

import tempfile
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd

from daskprep.cli.show import console, dropped_table, text_table
from daskprep.clusters import cluster
from daskprep.estimators.base import load
from daskprep.estimators.preprocess.estimator import PreProcess
from daskprep.io import read, write
from daskprep.support.wording import counted

METHODS = ["zv", "nzv", "corr", "linearCombo", "center", "scale", "pca"]
N_FILES, FILE_ROWS = 8, 50_000


def house_sales(seed: int, n_rows: int = FILE_ROWS) -> pd.DataFrame:
    """Invented sales, with something for each filter to find."""
    rng = np.random.default_rng(seed)
    area = rng.lognormal(4.7, 0.35, n_rows)
    bedrooms = 1 + rng.poisson(area / 60)
    bathrooms = 1 + rng.binomial(2, 0.3, n_rows)
    other_rooms = 1 + rng.poisson(2, n_rows)
    age = rng.integers(0, 120, n_rows)
    km_to_centre = rng.gamma(2, 4, n_rows)
    worth = 4000 * area * np.exp(-km_to_centre / 40 - age / 400)
    return pd.DataFrame(
        {
            "area_m2": area.round(1),
            "area_ft2": (area * 10.764 + rng.normal(0, 60, n_rows)).round(),
            "bedrooms": bedrooms,
            "bathrooms": bathrooms,
            "other_rooms": other_rooms,
            "rooms": bedrooms + bathrooms + other_rooms,
            "age": age,
            "energy_kwh": (area * (60 + age) * rng.lognormal(0, 0.2, n_rows)).round(),
            "km_to_centre": km_to_centre.round(2),
            "commute_min": (8 + 2 * km_to_centre + rng.gamma(2, 5, n_rows)).round(),
            "has_moat": rng.binomial(1, 0.002, n_rows),
            "tax_year": 2024,
            "district": rng.choice(["north", "south", "east", "west"], n_rows),
            "price": (worth * rng.lognormal(0, 0.15, n_rows)).round(-3).astype(int),
        }
    )


def run_demo() -> None:
    say = console().print
    say("Starting two worker processes on this machine.")
    with (
        tempfile.TemporaryDirectory(prefix="daskprep-demo-") as folder,
        cluster({"kind": "local", "n_workers": 2, "threads_per_worker": 1}),
    ):
        raw, model, prepared = (Path(folder, name) for name in ("raw", "model.prep", "prepared"))
        write(dd.from_map(house_sales, range(N_FILES), meta=house_sales(0, n_rows=0)), raw)
        sales = read(raw)
        say(f"Wrote {N_FILES * FILE_ROWS:,} invented house sales as {N_FILES} Parquet files.")

        fit = PreProcess(METHODS).fit(sales, "price")
        say(f"Fitted {', '.join(METHODS)} in {counted(fit.n_scans_, 'scan')}.\n")
        say(dropped_table(fit))
        n_inputs, n_components = fit.rotation_.shape
        share = fit.explained_variance_ratio_.iloc[:n_components].sum()
        say(f"\n{n_components} components hold {share:.0%} of the variance of the {n_inputs} left.")

        fit.save(model)
        write(load(model).transform(sales), prepared)
        say("Saved the model, loaded it and applied it to every row. The first three:\n")
        first = read(prepared).head(3).round(2)
        say(text_table(list(first.columns), first.itertuples(index=False)))
    say("\nThe files were temporary, and are gone. On a table of your own:")
    say(
        "  daskprep report TABLE\n"
        f"  daskprep fit TABLE --method {','.join(METHODS)} --save model.prep\n"
        "  daskprep apply model.prep TABLE prepared",
        soft_wrap=True,
    )
