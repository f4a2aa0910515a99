import numpy as np
import pandas as pd

from tests.helpers import collect


def table(n=400):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"row": range(n), "kind": rng.choice(list("aabbbc"), n)})
    return frame.assign(size=rng.normal(size=n), noise=rng.normal(size=n))


def rows(side):
    return collect(side["row"]).tolist()
