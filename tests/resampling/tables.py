import numpy as np
import pandas as pd

from tests.helpers import collect


def table(n=400):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"row": range(n), "kind": rng.choice(list("aabbbc"), n)})
    return frame.assign(size=rng.normal(size=n), noise=rng.normal(size=n))


def rows(side):
    return collect(side["row"]).tolist()


def orders(n=300, seed=0, offset=0):
    """Columns whose filters and levels go differently on different rows."""
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, n))
    frame = pd.DataFrame(
        {
            "day": rng.permutation(n),
            "far": offset + a,
            "twin": offset + a + 0.48 * rng.normal(size=n),
            "skew": np.exp(b),
            "gappy": np.where(rng.random(n) < 0.1, np.nan, rng.gamma(2, size=n)),
            "rare": (rng.random(n) < 0.05).astype(int),
            "town": rng.choice(["Ely", "Hull", "Rye", "York"], n, p=[0.5, 0.3, 0.19, 0.01]),
            "shop": rng.integers(12, size=n),
            "sold": np.where(a + rng.normal(size=n) > 0, "yes", "no"),
        }
    )
    return frame.astype({"town": "string", "sold": "string"})


def assert_same_fit(fit, expected, data, tolerance=1e-6):
    pd.testing.assert_frame_equal(
        fit.transform(data), expected.transform(data), rtol=tolerance, atol=tolerance
    )
