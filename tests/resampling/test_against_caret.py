"""R has other random numbers, so counts are compared. ``ask_caret.R`` recorded its answers."""

import json
from pathlib import Path

import pandas as pd
import pytest

import daskprep as dp
from tests.resampling.tables import rows

CARET = json.loads(Path(__file__).with_name("caret.json").read_text())
FRAME = pd.DataFrame({"row": range(41), **{c: CARET[c] for c in ("classes", "numbers", "bins")}})


def counts(chosen, by="classes"):
    return FRAME[by][chosen].value_counts().sort_index().tolist()


@pytest.mark.parametrize(("y", "strata"), [("classes", "classes"), ("numbers", "bins")])
def test_each_stratum_gives_train_as_many_rows(y, strata):
    train, _ = dp.create_data_partition(FRAME, y, p=0.7)
    assert counts(rows(train), strata) == counts(CARET[f"partition_{y}"], strata)


def test_each_class_is_shared_among_folds_in_the_same_parts():
    def parts(tests):
        return [sorted(shares) for shares in zip(*map(counts, tests), strict=True)]

    ours = [rows(test) for _, test in dp.create_folds(FRAME, "classes", 4)]
    assert parts(ours) == parts(CARET["folds"])


def test_samples_have_the_same_sizes():
    assert counts(rows(dp.down_sample(FRAME, "classes"))) == counts(CARET["down_sample"])
    repeated = rows(dp.up_sample(FRAME, "classes"))
    assert (counts(repeated), set(repeated)) == (counts(CARET["up_sample"]), {*CARET["up_sample"]})
    assert len(dp.create_resample(FRAME, 1)[0][0]) == len(CARET["resample"])


@pytest.mark.parametrize(
    ("name", "window", "horizon", "step"), [("fixed", 5, 3, 1), ("growing", 4, 2, 3)]
)
def test_slices_with_a_whole_horizon_have_the_same_rows(name, window, horizon, step):
    folds = dp.create_time_slices(FRAME[:14], "row", window, horizon, step, None, name == "fixed")
    whole = [(rows(train), rows(test)) for train, test in folds if len(test) == horizon]
    assert whole == list(zip(*CARET[f"{name}_slices"].values(), strict=True))
