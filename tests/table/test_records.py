import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import daskprep as dp
from tests.containers import CONTAINERS, cells

RNG = np.random.default_rng(0)
PEOPLE = pd.DataFrame(
    {
        "key": [f"k{i}" for i in range(60)],
        "age": pd.Series(RNG.integers(18, 90, 60)).mask(RNG.random(60) < 0.2),
        "town": pd.Series(RNG.choice(["Bath", "Ely", "York"], 60)).mask(RNG.random(60) < 0.2),
        "paid": RNG.random(60) < 0.5,
        "seen": pd.date_range("2024", periods=60, freq="53h", tz="Europe/Paris"),
        "spend": RNG.gamma(2, 9, 60),
    }
)
STEPS = [
    dp.DateParts("seen", parts=["month", "hour"]),
    dp.FlagMissing("age"),
    dp.PoolRare(),
    dp.PreProcess(["medianImpute", "center", "scale"]),
    dp.DummyVars(),
]
AS_JSON = json.loads(json.dumps(CONTAINERS["records"](PEOPLE), default=pd.Timestamp.isoformat))


@pytest.fixture(scope="module")
def fit():
    return dp.Recipe(STEPS, ids="key").fit(PEOPLE, "spend")


def test_records_from_json_give_what_the_batch_gives_alone_together_and_from_threads(fit):
    together = fit.transform(AS_JSON)
    assert cells(together) == cells(fit.transform(PEOPLE))
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(fit.transform, AS_JSON)) == together
    assert json.loads(json.dumps(together, allow_nan=False)) == together
    assert fit.transform([]) == []


def test_a_record_may_lack_the_ids_and_the_outcome(fit):
    whole = fit.transform(AS_JSON[0])
    bare = {key: value for key, value in AS_JSON[0].items() if key not in ("key", "spend")}
    assert list(fit.transform(bare)) == list(whole)[1:-1]
    assert fit.transform([bare, AS_JSON[0]]) == [fit.transform(bare), whole]


@pytest.mark.parametrize(
    "wrong", [{"age": "secret"}, {"age": [1, 2]}, {"seen": "03/04/2024"}, {"paid": 7}, {"town": {}}]
)
def test_an_error_names_the_field_and_not_the_record(fit, wrong):
    with pytest.raises(ValueError, match=repr(*wrong)) as error:
        fit.transform({**AS_JSON[0], "key": "secret", **wrong})
    assert "secret" not in str(error.value)


def test_a_key_that_is_needed_is_never_taken_for_a_gap(fit):
    without = {key: value for key, value in AS_JSON[0].items() if key != "age"}
    for records in (without, [AS_JSON[1], without]):
        with pytest.raises(ValueError, match="'age'"):
            fit.transform(records)
