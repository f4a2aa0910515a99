"""The main job on nycflights13's flights, through the command line and through R's caret.

    python benchmarks/flights_against_caret.py [--rscript PATH]

Needs the nycflights13 Python package, and R with caret and arrow. Exits with 1 if the two drop
different columns, or if any value differs by more than 1e-9.
"""

import argparse
import subprocess
import sys
import tempfile
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import pandas as pd

import daskprep as dp

OUTCOME = "arr_delay"
TOLERANCE = 1e-9
FILTER_AND_SCALE = "zv,nzv,corr,linearCombo,center,scale"
JOBS = [FILTER_AND_SCALE, f"{FILTER_AND_SCALE},pca"]

# preProcess has no linearCombo, so findLinearCombos runs between two calls, on complete rows.
CARET = """
arguments <- commandArgs(trailingOnly = TRUE)
files <- sort(list.files(arguments[1], full.names = TRUE))
x <- do.call(rbind, lapply(files, function(f) as.data.frame(arrow::read_parquet(f))))
y <- x[arguments[2]]
x[arguments[2]] <- NULL
methods <- strsplit(arguments[3], ",")[[1]]
given <- names(x)

x <- predict(caret::preProcess(x, method = c("zv", "nzv", "corr")), x)
numbers <- na.omit(as.matrix(Filter(is.numeric, x)))
x[colnames(numbers)[caret::findLinearCombos(numbers)$remove]] <- NULL
writeLines(setdiff(given, names(x)))

x <- predict(caret::preProcess(x, method = intersect(methods, c("center", "scale", "pca"))), x)
arrow::write_parquet(cbind(x, y), arguments[4])
"""


def write_flights(folder):
    """A Parquet file for each month."""
    # Importing the package would need pkg_resources, which setuptools no longer has.
    flights = pd.read_csv(
        distribution("nycflights13").locate_file("nycflights13/data/flights.csv.zip")
    )
    folder.mkdir()
    for month, rows in flights.groupby("month"):
        rows.to_parquet(folder / f"month-{month:02}.parquet", index=False)


def by_daskprep(flights, methods, folder):
    command = [sys.executable, "-m", "daskprep"]
    model, output = folder / "model.prep", folder / "prepared"
    fit = ["fit", flights, "--method", methods, "--y", OUTCOME, "--save", model]
    for arguments in (fit, ["apply", model, flights, output]):
        subprocess.run([*command, *arguments, "--workers", "2", "--overwrite"], check=True)
    return set(dp.load(model).removed_), dp.read(output).compute()


def by_caret(flights, methods, folder, rscript):
    script, output = folder / "caret.R", folder / "caret.parquet"
    script.write_text(CARET)
    dropped = subprocess.check_output([rscript, script, flights, OUTCOME, methods, output])
    return set(dropped.decode().split()), pd.read_parquet(output)


def largest_difference(ours, theirs):
    """Infinite unless names, text and gaps agree. The sign of a component is arbitrary."""
    if set(ours) != set(theirs) or len(ours) != len(theirs):
        return np.inf
    largest = 0.0
    for name in theirs:
        gaps = theirs[name].isna().to_numpy()
        if not np.array_equal(ours[name].isna(), gaps):
            return np.inf
        a, b = ours[name].to_numpy()[~gaps], theirs[name].to_numpy()[~gaps]
        if pd.api.types.is_numeric_dtype(theirs[name]):
            sign = np.sign(a @ b) if name.startswith("PC") else 1
            largest = max(largest, np.abs(sign * a - b).max())
        elif not np.array_equal(a, b):
            return np.inf
    return largest


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rscript", default="Rscript", help="the Rscript program to use")
    rscript, agree = parser.parse_args().rscript, True
    with tempfile.TemporaryDirectory() as name:
        folder, flights = Path(name), Path(name, "flights")
        write_flights(flights)
        for methods in JOBS:
            our_drops, ours = by_daskprep(flights, methods, folder)
            their_drops, theirs = by_caret(flights, methods, folder, rscript)
            difference = largest_difference(ours, theirs)
            print(f"\n{methods}: {len(theirs):,} rows, {theirs.shape[1]} columns out")
            print(f"  daskprep drops      {', '.join(sorted(our_drops))}")
            print(f"  caret drops         {', '.join(sorted(their_drops))}")
            print(f"  largest difference  {difference:.1e}\n", flush=True)
            agree &= our_drops == their_drops and difference <= TOLERANCE
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
