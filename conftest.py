"""The setting for the examples in docstrings, the README and docs/."""

import numpy as np
import pandas as pd
import pytest

import daskprep as dp


@pytest.fixture(autouse=True)
def _example_setting(request, doctest_namespace):
    if not isinstance(request.node, pytest.DoctestItem):
        return
    # A page must import what it needs, as its reader will have to.
    doctest_namespace.clear()
    if request.node.path.suffix == ".py":
        doctest_namespace.update(dp=dp, np=np, pd=pd)
    request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))


def pytest_collection_modifyitems(items):
    """End an example's expected output at the fence that closes its Markdown block."""
    for item in items:
        if isinstance(item, pytest.DoctestItem) and item.path.suffix == ".md":
            for example in item.dtest.examples:
                example.want = example.want.partition("```")[0]
                if example.exc_msg:
                    example.exc_msg = example.exc_msg.partition("```")[0]
