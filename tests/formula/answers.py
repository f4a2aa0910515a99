"""Answers recorded from R and caret, and the generated table that they were given."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

_ANSWERS = json.loads(Path(__file__).with_suffix(".json").read_text())


def sales():
    """Numbers, text, a boolean and two categoricals, with gaps and an unused level."""
    return pd.DataFrame(_ANSWERS["table"]).astype(
        {
            "shop": pd.CategoricalDtype(["west", "east", "north", "south"]),
            "size": pd.CategoricalDtype(["s", "m", "l", "xl", "xxl"], ordered=True),
            "paid": "boolean",
        }
    )


def recorded(group):
    cases = _ANSWERS[group]
    names = [case.get("formula") or f"{case['kind']} {case['options']}" for case in cases]
    return pytest.mark.parametrize("case", cases, ids=names)


def assert_first_rows(frame, values):
    expected = np.array(values, dtype=float)
    np.testing.assert_allclose(frame.iloc[: len(expected)], expected, rtol=1e-9, atol=1e-10)
