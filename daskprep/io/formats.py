"""Which format some files are in."""

from __future__ import annotations

from daskprep.io.paths import CSV_SUFFIXES, PARQUET_SUFFIXES, Listing, suffix

_OTHER_FORMATS = {".xlsx", ".xls", ".ods", ".json", ".jsonl", ".feather", ".arrow", ".orc", ".rds"}


def is_parquet(listing: Listing) -> bool:
    by_suffix = {suffix(file.path): file for file in listing.files}
    parquet = [file for ending, file in by_suffix.items() if ending in PARQUET_SUFFIXES]
    text = [file for ending, file in by_suffix.items() if ending in CSV_SUFFIXES]
    if parquet and text:
        raise ValueError(
            f"{parquet[0]} is Parquet but {text[0]} is CSV. Choose one kind with a glob, "
            "such as '*.parquet'."
        )
    for ending in by_suffix.keys() & _OTHER_FORMATS:
        raise ValueError(f"{by_suffix[ending]} is neither Parquet nor CSV. Save it as one of them.")
    if parquet or text:
        return bool(parquet)
    return listing.filesystem.cat_file(listing.files[0].path, 0, 4) == b"PAR1"
