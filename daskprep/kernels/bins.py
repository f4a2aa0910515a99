"""Condensing values to two weighted points for each bin."""

from __future__ import annotations

import math

import numpy as np

from daskprep.kernels.compiler import Floats, FloatsOut, helper, kernel

# Of a float32, the sign, the exponent and seven bits of the mantissa name the bin.
FINE_BITS = np.uint32(16)
N_BINS = 2**16
RUN = 512


@helper
def _reach(values: Floats, center: float) -> float:
    """The largest finite distance. Magnitudes order as their bits do, which vectorises."""
    largest, infinite = np.float64(2.0**-1022).view(np.int64), np.float64(np.inf).view(np.int64)
    for i in range(len(values)):
        bits = np.float64(abs(values[i] - center)).view(np.int64)
        largest = max(largest, bits * (bits < infinite))
    return float(np.int64(largest).view(np.float64))


@kernel
def probe(values: Floats, weights: Floats, out: FloatsOut) -> None:
    """Values at even steps of the running weight."""
    total = 0.0
    for weight in weights:
        total += weight
    i, passed = 0, weights[0]
    for k in range(len(out)):
        while passed < (k + 0.5) * total / len(out) and i + 1 < len(values):
            i += 1
            passed += weights[i]
        out[k] = values[i]


@kernel
def condense(
    values: Floats, weights: Floats, center: float, points: FloatsOut, shares: FloatsOut
) -> int:
    """Write the Gauss points of the finite values, two a bin at most, and return their number.

    Without weights, each value counts once.
    """
    reach, n_filled = _reach(values, center), 0
    entries = np.zeros(N_BINS, np.int32)
    sums, bins = (
        np.empty((min(len(values), N_BINS) + 1, 4)),
        np.empty(min(len(values), N_BINS) + 1, np.uint32),
    )
    own_bins, distances = np.empty(RUN, np.uint32), np.empty(RUN)
    for first in range(0, len(values), RUN):
        run = values[first : first + RUN]
        for i in range(len(run)):
            distance = (run[i] - center) / reach
            own_bins[i] = np.uint32(np.float32(distance).view(np.uint32) >> FINE_BITS)
            distances[i] = distance - np.uint32(own_bins[i] << FINE_BITS).view(np.float32)
        for i in range(len(run)):
            distance, entry = distances[i], np.uint64(entries[own_bins[i]])
            if not entry:
                if not math.isfinite(distance):
                    continue
                entries[own_bins[i]] = n_filled = n_filled + 1
                entry, bins[n_filled] = np.uint64(n_filled), own_bins[i]
                sums[entry, 0] = sums[entry, 1] = sums[entry, 2] = sums[entry, 3] = 0
            weight = weights[first + i] if len(weights) else 1.0
            sums[entry, 0] += weight
            sums[entry, 1] += weight * distance
            sums[entry, 2] += weight * distance * distance
            sums[entry, 3] += weight * distance * distance * distance

    n_points = 0
    for k in range(1, n_filled + 1):
        n = sums[k, 0]
        mean, second, third = sums[k, 1] / n, sums[k, 2] / n, sums[k, 3] / n
        variance, lean, half_gap, upper = second - mean * mean, 0.0, 0.0, 0.0
        if variance > 1e-9 * second:  # below that it is the sums' rounding
            lean = (third - 3 * mean * variance - mean * mean * mean) / (2 * variance)
            half_gap = math.sqrt(lean * lean + variance)
            upper = (half_gap - lean) / (2 * half_gap)
        middle = np.uint32(bins[k] << FINE_BITS).view(np.float32) + mean + lean
        for point, share in ((middle - half_gap, 1 - upper), (middle + half_gap, upper)):
            if share > 0:
                points[n_points], shares[n_points] = point * reach + center, n * share
                n_points += 1
    return n_points
