"""The k nearest reference rows of rows with gaps, over the columns that each row has.

A fast search proposes candidates; exact distances then choose, ties going to the earlier row.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from daskprep.stats.tolerance import TOLERANCE
from daskprep.table import Floats

# A tree pays for itself only in few dimensions, and on a pattern of gaps that many rows share.
TREE_MOST_COLUMNS = 8
TREE_LEAST_QUERIES = 1000
TREE_SPARE_CANDIDATES = 12
# Products of this many queries by this many reference rows stay in cache.
BATCH_QUERIES = 128
BATCH_REFERENCE = 4096
MOST_PAIRS = 2**18


def nearest(reference: Floats, queries: Floats, k: int) -> np.ndarray:
    """For each query, the positions of k reference rows. Both have one row per observation."""
    found = np.empty((len(queries), k), dtype=np.intp)
    is_left = np.ones(len(queries), dtype=bool)
    for rows in _common_patterns(queries):
        settled, chosen = _by_tree(reference, queries[rows], k)
        found[rows[settled]], is_left[rows[settled]] = chosen, False
    if is_left.any():
        found[is_left] = np.concatenate(list(_by_products(reference, queries[is_left], k)))
    return found


def distinct_rows(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first of each set of identical rows, and each row's position among those."""
    rows = np.ascontiguousarray(matrix).view(f"V{matrix.shape[1] * matrix.itemsize}").ravel()
    _, first, inverse = np.unique(rows, return_index=True, return_inverse=True)
    return first, inverse


def _common_patterns(queries: Floats) -> Iterator[np.ndarray]:
    present = ~np.isnan(queries)
    narrow = np.flatnonzero(present.sum(axis=1) <= TREE_MOST_COLUMNS)
    _, patterns = distinct_rows(present[narrow])
    for pattern in np.flatnonzero(np.bincount(patterns) >= TREE_LEAST_QUERIES):
        yield narrow[patterns == pattern]


def _by_tree(reference: Floats, queries: Floats, k: int) -> tuple[np.ndarray, np.ndarray]:
    """For queries with one pattern. Leaves those whose ties may run past the candidates."""
    present = ~np.isnan(queries[0])
    tree = KDTree(reference[:, present], balanced_tree=False, compact_nodes=False)
    distances, rows = tree.query(queries[:, present], k + TREE_SPARE_CANDIDATES)
    distances **= 2
    settled = distances[:, -1] > _tied_up_to(distances[:, k - 1])
    owners = np.repeat(np.arange(settled.sum()), rows.shape[1])
    return settled, _choose(owners, rows[settled].ravel(), distances[settled].ravel(), k)


def _by_products(reference: Floats, queries: Floats, k: int) -> Iterator[np.ndarray]:
    """All patterns at once: a squared distance is linear in the reference and its square.

    The products are float32, twice as fast, and only narrow the search: reference rows form
    groups, and a group is searched exactly if its least product, less the error, could count.
    """
    n_rows, n_columns = reference.shape
    n_groups = min(n_rows, max(BATCH_REFERENCE, k))
    terms = np.concatenate([reference.T, reference.T**2], dtype=np.float32)
    error = 4 * (n_columns + 2) * np.finfo(np.float32).eps
    for start in range(0, len(queries), BATCH_QUERIES):
        batch = queries[start : start + BATCH_QUERIES]
        known = np.nan_to_num(batch)
        weights = np.concatenate([-2 * known, ~np.isnan(batch)], axis=1, dtype=np.float32)
        least = weights @ terms[:, :n_groups]
        for first in range(n_groups, n_rows, n_groups):
            products = weights @ terms[:, first : first + n_groups]
            part = least[:, : products.shape[1]]
            np.minimum(part, products, out=part)
        norms = np.vecdot(known, known)
        reach = np.partition(least, k - 1, axis=1)[:, k - 1] + norms
        reach = _tied_up_to(reach + error * (8 * norms + 2 * np.abs(reach)))
        is_open = least <= (reach - norms)[:, None]
        # Ties can open every group, so the batch is cut to bound the pairs in memory.
        n_pairs = np.count_nonzero(is_open, axis=1).cumsum() * -(-n_rows // n_groups)
        cuts = np.flatnonzero(np.diff(n_pairs // MOST_PAIRS)) + 1
        for rows in np.split(np.arange(len(batch)), cuts):
            yield _search_groups(reference, batch[rows], is_open[rows], reach[rows], k)


def _search_groups(
    reference: Floats, queries: Floats, is_open: np.ndarray, reach: Floats, k: int
) -> np.ndarray:
    n_rows, n_groups = len(reference), is_open.shape[1]
    owners, groups = np.divmod(np.flatnonzero(is_open), n_groups)
    rows = groups[:, None] + np.arange(0, n_rows, n_groups)
    exists = rows < n_rows
    owners, rows = owners.repeat(exists.sum(axis=1)), rows[exists]
    distances = _distances(queries, owners, reference, rows)
    is_near = distances <= reach[owners]
    return _choose(owners[is_near], rows[is_near], distances[is_near], k)


def _distances(queries: Floats, owners: np.ndarray, reference: Floats, rows: np.ndarray) -> Floats:
    distances, step = np.empty(len(rows)), max(1, MOST_PAIRS // reference.shape[1])
    for pairs in (slice(start, start + step) for start in range(0, len(rows), step)):
        differences = reference[rows[pairs]] - queries[owners[pairs]]
        np.putmask(differences, np.isnan(differences), 0)
        distances[pairs] = np.einsum("ij,ij->i", differences, differences)
    return distances


def _tied_up_to(distances: Floats) -> Floats:
    """Scaling rounds equal distances apart, and differently for each partitioning."""
    return distances + TOLERANCE * np.sqrt(np.abs(distances) * (1 + np.abs(distances)))


def _choose(owners: np.ndarray, rows: np.ndarray, distances: Floats, k: int) -> np.ndarray:
    """Of each query's candidates, the k nearest, in row order. ``owners`` is sorted."""
    firsts = np.flatnonzero(np.diff(owners, prepend=-1))[:, None] + np.arange(k)
    kth = distances[np.lexsort((distances, owners))][firsts[:, -1]][owners]
    tier = (_tied_up_to(distances) >= kth).astype(np.int8) + (distances > _tied_up_to(kth))
    return np.sort(rows[np.lexsort((rows, tier, owners))][firsts], axis=1)
