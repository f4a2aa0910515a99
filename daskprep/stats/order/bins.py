"""Cutting a numeric outcome into classes at its quantiles."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from daskprep.table import Floats


def even_probs(n: int) -> tuple[float, ...]:
    return tuple(np.linspace(0, 1, n).tolist())


class QuantileBins(NamedTuple):
    """Bins (a, b], the first closed on both sides. Tied quantiles make one edge."""

    cuts: Floats
    """The edges between bins."""
    tops: Floats
    """For each bin, the highest probability whose quantile is its upper edge."""

    @classmethod
    def of(cls, quantiles: Floats) -> QuantileBins:
        """From the quantiles at ``even_probs``."""
        is_last = np.r_[quantiles[1:] > quantiles[:-1], True]
        edges, probs = quantiles[is_last], np.linspace(0, 1, len(quantiles))[is_last]
        return cls(edges[1:-1], probs[1:] if len(probs) > 1 else probs)

    def codes(self, values: Floats) -> np.ndarray:
        """Each value's bin; -1 for a gap."""
        if len(self.cuts) > 16:
            codes = self.cuts.searchsorted(values)
        else:
            # With few cuts, comparing against each beats a search's mispredicted branches.
            codes = (values > self.cuts[:, None]).sum(axis=0, dtype=np.int8).astype(np.intp)
        codes[np.isnan(values)] = -1
        return codes
