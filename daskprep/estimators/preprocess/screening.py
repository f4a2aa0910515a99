"""Choosing the few features that a column's trees may split on."""

from __future__ import annotations

import numpy as np

from daskprep.table import Floats

N_CUTS = 7
N_BINS = 2 * N_CUTS + 1


def bins_of(features: np.ndarray) -> np.ndarray:
    """Each feature, a row, cut at its quantiles. Values tied at a cut get a bin of their own."""
    probs = np.linspace(0, 1, N_CUTS + 2)[1:-1]
    cuts, values = np.quantile(features, probs, axis=1).T[:, :, None], features[:, None, :]
    return (values > cuts).sum(axis=1, dtype=np.uint8) + (values >= cuts).sum(
        axis=1, dtype=np.uint8
    )


def most_telling(bins: np.ndarray, target: Floats, n_wanted: int) -> list[int]:
    """Each in turn explains most of what the others have left, so that copies are passed over.

    A feature explains by the target's mean in each of its bins, which finds curves too.
    """
    members = (bins[:, None, :] == np.arange(N_BINS, dtype=np.uint8)[:, None]).astype(np.float32)
    counts = np.maximum(members.sum(axis=2), 1)
    left = (target - target.mean()).astype(np.float32)
    chosen: list[int] = []
    for _ in range(n_wanted):
        sums = (members.reshape(-1, len(left)) @ left).reshape(counts.shape)
        gains = (sums**2 / counts).sum(axis=1)
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        left -= (sums[best] / counts[best])[bins[best]]
    return sorted(chosen)
