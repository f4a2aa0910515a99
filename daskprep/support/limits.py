"""Sizes past which a job is refused, because its result alone would exhaust memory."""

MAX_MATRIX_COLUMNS = 20_000
"""Columns in a covariance, correlation or QR factor: 3.2 GB a copy."""

MAX_GAPPY_PAIRS = 100_000_000
"""Columns times columns with gaps, in a pairwise covariance: 3.2 GB."""

MAX_KEPT_CELLS = 125_000_000
"""Rows times columns, in the PCA of a table with too many columns for a covariance: 1 GB a copy."""

MAX_CLASSES = 10_000
"""Distinct values of an outcome that is treated as classes."""

MAX_FOLDS = 100
"""Of a target encoding."""

MAX_LEVEL_CELLS = 125_000_000
"""Figures kept by level, for one column: 1 GB a copy."""


def check_level_cells(column: object, n_levels: int, n_folds: int, n_figures: int) -> None:
    if n_levels * n_folds * n_figures > MAX_LEVEL_CELLS:
        raise ValueError(
            f"Column {column!r} has too many levels: at {n_folds * n_figures:,} figures each, the "
            f"limit is {MAX_LEVEL_CELLS // (n_folds * n_figures):,}. Leave it out if it is an id, "
            "or use PoolRare first, or fewer folds or classes."
        )


def check_matrix_columns(n_columns: int) -> None:
    if n_columns > MAX_MATRIX_COLUMNS:
        raise ValueError(
            f"A matrix of all pairs of {n_columns:,} columns is past the limit of "
            f"{MAX_MATRIX_COLUMNS:,} columns. Select fewer, or apply nzv on its own first."
        )


def check_gappy_pairs(n_columns: int, n_gappy: int) -> None:
    if (n_pairs := n_columns * n_gappy) > MAX_GAPPY_PAIRS:
        raise ValueError(
            f"Comparing {n_columns:,} columns pair by pair, when {n_gappy:,} have gaps, needs "
            f"{32 * n_pairs / 1e9:.1f} GB, past the limit of {32 * MAX_GAPPY_PAIRS / 1e9:.1f} GB. "
            "Select fewer columns, or fill the gaps first."
        )


def check_kept_rows(n_rows: int, n_columns: int) -> None:
    if (n_cells := n_rows * n_columns) > MAX_KEPT_CELLS:
        raise ValueError(
            f"With {n_columns:,} columns, pca holds the rows themselves. {n_rows:,} of them need "
            f"{8 * n_cells / 1e9:.2f} GB, past the limit of {8 * MAX_KEPT_CELLS / 1e9:g} GB. Fit "
            f"on at most {MAX_KEPT_CELLS // n_columns:,} rows or {MAX_MATRIX_COLUMNS:,} columns."
        )


def check_classes(n_classes: int, outcome: object) -> None:
    if n_classes > MAX_CLASSES:
        raise ValueError(
            f"The outcome {outcome!r} has more than {MAX_CLASSES:,} classes, which is the limit. "
            "If it is a quantity, make it numeric; otherwise merge its rare classes."
        )


def check_class_matrices(n_classes: int, n_columns: int) -> None:
    if n_classes * n_columns**2 > MAX_MATRIX_COLUMNS**2:
        raise ValueError(
            f"A covariance of {n_columns:,} columns for each of {n_classes:,} classes is past the "
            f"limit of {MAX_MATRIX_COLUMNS**2:,} entries. Use fewer columns or fewer classes."
        )
