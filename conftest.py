"""Names that the examples in docstrings take for granted."""

import numpy as np
import pandas as pd
import pytest

import daskprep as dp


@pytest.fixture(autouse=True)
def _example_names(doctest_namespace):
    doctest_namespace.update(dp=dp, np=np, pd=pd)
