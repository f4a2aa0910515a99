import re
import zipfile
from inspect import isabstract
from pathlib import Path

import pandas as pd
import pytest

import daskprep as dp
from daskprep.io.model import FORMAT_VERSION
from daskprep.support.saveable import Saveable

HERE = Path(__file__).parent


@pytest.mark.parametrize(
    "path", sorted(HERE.glob("*/*.model")), ids=lambda p: "/".join(p.parts[-2:])
)
def test_a_model_saved_by_any_release_opens_and_gives_the_same_output(path):
    model = dp.load(path)
    output = model.transform(pd.read_parquet(path.with_name("input.parquet")))
    pd.testing.assert_frame_equal(output, pd.read_parquet(path.with_suffix(".parquet")), rtol=1e-6)


def test_the_recorded_models_of_this_format_use_every_class_that_can_be_saved():
    recorded = set()
    for path in HERE.glob(f"version-{FORMAT_VERSION}/*.model"):
        with zipfile.ZipFile(path) as archive:
            recorded.update(re.findall(r'"class": ?"(\w+)"', archive.read("model.json").decode()))
    ours = {name: kind for name, kind in Saveable.known.items() if "." not in name}
    leaves = {n for n, kind in ours.items() if not (isabstract(kind) or kind.__subclasses__())}
    # Called holds a Python function, which save refuses. _OutOfFold is made when it is needed.
    assert leaves - recorded == {"Called", "_OutOfFold"}
