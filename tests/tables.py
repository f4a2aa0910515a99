"""Tables that the tests of the core share."""

import numpy as np
import pandas as pd
from hypothesis import strategies as st

MAIN_JOB = ["zv", "nzv", "corr", "linearCombo", "center", "scale", "pca"]
NUMERIC_DTYPES = ["float64", "float32", "Float64", "Int64", "double[pyarrow]", "int32[pyarrow]"]
seeds = st.integers(0, 2**32 - 1)


def survey(n_rows=200, seed=0):
    """One column for each filter to drop, among good ones and two that are not numeric."""
    rng = np.random.default_rng(seed)
    a, b, c, d = rng.normal(size=(4, n_rows))
    return pd.DataFrame(
        {
            "a": 10 + 3 * a,
            "town": pd.array(rng.choice(["Ayr", "Bath", "Cork"], n_rows), dtype="string"),
            "b": b,
            "constant": 7.0,
            "c": c + b / 2,
            "rare": (np.arange(n_rows) % 50 == 3).astype(int),
            "twin": a + rng.normal(size=n_rows) / 20,
            "d": d,
            "total": b + (c + b / 2) - 2 * d,
            "paid": rng.random(n_rows) < 0.5,
        }
    )


def noise(n_rows, n_columns, seed=0, gaps=0.0):
    """Correlated normal columns x0, x1, ..., each missing this share of its values."""
    rng = np.random.default_rng(seed)
    mixing = np.eye(n_columns) + rng.normal(size=(n_columns, n_columns)) / 2
    values = rng.normal(size=(n_rows, n_columns)) @ mixing
    values[rng.random(values.shape) < gaps] = np.nan
    return pd.DataFrame(values).add_prefix("x")


def mixed_numbers(seed):
    """Small whole numbers with gaps, in every numeric dtype, so that all hold them exactly."""
    rng = np.random.default_rng(seed)
    frame = (noise(rng.integers(30, 80), 5, seed, gaps=rng.choice([0, 0.1])) * 20).round()
    return frame.astype({label: rng.choice(NUMERIC_DTYPES) for label in frame})


def as_floats(frame):
    columns = {c: frame[c].to_numpy(dtype=float, na_value=np.nan) for c in frame}
    return pd.DataFrame(columns, frame.index)


def standardised(frame):
    return (frame - frame.mean()) / frame.std()
