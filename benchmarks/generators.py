"""Seeded rows for each kind of table. A generator makes one file's columns."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator

Columns: TypeAlias = dict[str, Any]

LATENT_FACTORS = 8


def _loadings(n_sources: int, width: int) -> np.ndarray:
    """Rows of unit length, the same in every file of a table."""
    loadings = np.random.default_rng(width).normal(size=(width, n_sources))
    return loadings / np.linalg.norm(loadings, axis=1, keepdims=True)


def _named(arrays: Any, prefix: str = "x") -> Columns:
    return {f"{prefix}{i}": array for i, array in enumerate(arrays)}


def tall(rng: Generator, rows: int, width: int) -> Columns:
    """Correlated, skewed, rounded, count and near-constant columns, a constant and two sums."""
    latent = rng.standard_normal((LATENT_FACTORS, rows))
    columns: list[np.ndarray] = []
    for i, loading in enumerate(_loadings(LATENT_FACTORS, width - 3)):
        normal = 0.8 * loading @ latent + 0.6 * rng.standard_normal(rows)
        match i % 12:
            case 0 | 2 | 8:
                columns.append(np.exp(0.7 * normal))
            case 4:
                columns.append(columns[-1] + 0.5 * normal)
            case 5 | 9:
                columns.append((50 + 10 * normal).round(1))
            case 7 | 10:
                columns.append(np.exp(1 + 0.6 * normal).astype(np.int64))
            case 11:
                columns.append((normal > 2.4).astype(np.float64))
            case _:
                columns.append(i + 3 * normal)
    sums = columns[1] + columns[3], 2 * columns[2] - columns[6]
    return _named([*columns, np.ones(rows), *sums])


def skewed(rng: Generator, rows: int, width: int) -> Columns:
    """Positive, and each in need of another power."""
    return _named(rng.gamma(2 + i, size=rows) ** (0.5 + i % 3 / 2) / 5 for i in range(width))


def dense(rng: Generator, rows: int, width: int) -> Columns:
    """Of mean 0 and variance 1, and largely predictable from one another."""
    signal = _loadings(3, width) @ rng.standard_normal((3, rows))
    return _named(0.96 * signal + 0.28 * rng.standard_normal((width, rows)))


def mixtures(rng: Generator, rows: int, width: int) -> Columns:
    """Mixtures of independent signals that are not Gaussian."""
    return _named((np.eye(width) + _loadings(width, width) / 2) @ rng.laplace(size=(width, rows)))


def _factor(rng: Generator, rows: int, n_levels: int, decay: float = 0.5) -> pa.Array:
    weights = np.arange(1, n_levels + 1) ** -decay
    names = pa.array([f"level{i:03}" for i in range(n_levels)])
    return names.take(rng.choice(n_levels, rows, p=weights / weights.sum()))


def classes(rng: Generator, rows: int, width: int) -> Columns:
    return dense(rng, rows, width) | {"y": _factor(rng, rows, 4)}


def factors(rng: Generator, rows: int, width: int) -> Columns:
    """Text columns of 2 to 30 levels."""
    return _named((_factor(rng, rows, round(n)) for n in np.geomspace(2, 30, width)), "g")


def long_tails(rng: Generator, rows: int, width: int) -> Columns:
    """Text columns in which most levels are rare."""
    return _named((_factor(rng, rows, 100 * (i + 1), 1.2) for i in range(width)), "g")


def mixed(rng: Generator, rows: int, width: int) -> Columns:
    """Positive numbers, two factors and a numeric outcome."""
    numbers = _named(np.exp(0.5 * rng.standard_normal((width, rows))))
    outcome = numbers["x0"] - 2 * np.log(numbers["x1"]) + rng.standard_normal(rows)
    return numbers | {"g0": _factor(rng, rows, 4), "g1": _factor(rng, rows, 12), "y": outcome}


def orders(rng: Generator, rows: int, width: int) -> Columns:
    """Skewed numbers, eight text columns of 3 to 300,000 levels, an id and a rare outcome."""
    numbers = [np.exp(i % 4 + (0.5 + i % 3 / 2) * rng.standard_normal(rows)) for i in range(width)]
    numbers = [x.round(2) if i % 2 else x for i, x in enumerate(numbers)]
    text = [_factor(rng, rows, n, 1.0) for n in (3, 5, 12, 40, 200, 2000, 30_000, 300_000)]
    outcome = rng.random(rows) < 0.02 * np.sqrt(numbers[0])
    others = {"id": rng.integers(2**40) + np.arange(rows), "y": outcome.astype(np.int64)}
    return _named(numbers) | _named(text, "g") | others


def dates(rng: Generator, rows: int, width: int) -> Columns:
    seconds = rng.integers(10**9, 2 * 10**9, (width, rows))
    return _named(seconds.astype("datetime64[s]").astype("datetime64[us]"), "t")


def text(rng: Generator, rows: int, width: int) -> Columns:
    """Messages of about ``width`` words, drawn by Zipf's law, some loud and some accented."""
    letters = np.random.default_rng(0).choice(list("abcdefghijklmnopqrstuvwxyzé"), (5000, 8))
    words = ["you", *("".join(word[: 3 + i % 6]) for i, word in enumerate(letters))]
    spellings = [form for w in words for form in (w, w, w, w, w, w.upper(), f"{w}!", f"${w}")]
    weights = np.repeat(1 / np.arange(1, len(words) + 1), 8)
    offsets = np.r_[0, rng.integers(1, 2 * width, rows).cumsum()].astype(np.int32)
    drawn = rng.choice(len(spellings), offsets[-1], p=weights / weights.sum())
    messages = pa.ListArray.from_arrays(offsets, pa.array(spellings).take(drawn))
    return {"text": pc.binary_join(messages, " ")}


def text_heavy(rng: Generator, rows: int, width: int) -> Columns:
    return tall(rng, rows, width) | factors(rng, rows, 6) | text(rng, rows, 20)


def everything(rng: Generator, rows: int, width: int) -> Columns:
    """Mostly numbers, with a column for each feature that needs another type."""
    return tall(rng, rows, width) | factors(rng, rows, 2) | text(rng, rows, 2)
