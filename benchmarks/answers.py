"""Whether two libraries gave the same answer. Nothing here is timed."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import dask
import numpy as np
import pandas as pd
from scipy import sparse

Check: TypeAlias = Callable[[Any, Any], None]
"""Takes our answer and the peer's, and raises AssertionError if they differ."""

ROWS_COMPARED = 20_000


def condense(answer: Any) -> Any:
    """In this process, and a long table cut down to evenly spaced rows. Tuples stay whole."""
    if isinstance(answer, Path):
        answer = pd.read_csv(answer) if answer.suffix == ".csv" else _read_folder(answer)
    if isinstance(answer, tuple) and all(isinstance(part, Path) for part in answer):
        return tuple(map(_read_folder, answer))
    if isinstance(answer, tuple) and all(map(dask.is_dask_collection, answer)):
        return dask.compute(*answer)
    if dask.is_dask_collection(answer):
        answer = answer.compute()
    if isinstance(answer, pd.DataFrame | np.ndarray) or sparse.issparse(answer):
        rows = slice(None, None, max(1, answer.shape[0] // ROWS_COMPARED))
        answer = answer.iloc[rows].copy() if isinstance(answer, pd.DataFrame) else answer[rows]
        return answer.toarray() if sparse.issparse(answer) else answer.copy()
    return answer


def _read_folder(folder: Path) -> pd.DataFrame:
    paths = sorted(map(str, folder.glob("*.parquet")), key=dask.utils.natural_sort_key)
    return pd.read_parquet(paths)


def numbers(answer: Any) -> np.ndarray:
    if isinstance(answer, pd.DataFrame | pd.Series):
        return answer.to_numpy(np.float64, na_value=np.nan)
    return np.asarray(answer, np.float64)


def close(ours: Any, theirs: Any, tolerance: float = 1e-7) -> None:
    ours, theirs = numbers(ours), numbers(theirs)
    assert ours.size, "the answer is empty"
    np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance, strict=True)


def close_but_for_divisor(ours: Any, theirs: Any) -> None:
    """scikit-learn's variances divide by n, and caret's by n - 1."""
    close(ours, theirs, 1 / min(len(ours), 1000))


def equal(ours: Any, theirs: Any) -> None:
    ours, theirs = np.asarray(ours, object), np.asarray(theirs, object)
    assert ours.size, "the answer is empty"
    np.testing.assert_array_equal(ours, theirs, strict=True)
