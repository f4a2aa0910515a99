"""Peak memory of every scanning feature, on a table and on a tenth of its rows."""

from __future__ import annotations

import argparse
import traceback
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from benchmarks import markdown
from benchmarks.job import matches
from benchmarks.markdown import seconds
from benchmarks.scale.usage import Usage, growth, usage_of
from benchmarks.scale.workload import FEATURES, first_tenth, gigabytes_of, write_table
from benchmarks.tables import Files

GROWTH_ALLOWED = 1.25


def _runs(name: str, tables: Sequence[Files]) -> Iterator[Callable[[], object]]:
    feature = FEATURES[name].prepared(tables[0])
    return (partial(lambda files: feature.run(files.daskprep()), files) for files in tables)


def measure(
    name: str, tables: Sequence[Files], memory_limit: str | None, patience: int = 900
) -> list[Usage]:
    """Run a feature on each table in turn, the smaller first; with no limit, on threads."""
    return usage_of(partial(_runs, name, tables), tables[0].path.parent, memory_limit, patience)


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("patterns", nargs="*", help="run the features whose names match any of these expressions")
    add("--size", type=float, default=20, help="gigabytes of Parquet")
    add("--on", nargs="+", choices=["cluster", "threads"], default=["cluster", "threads"])
    add("--memory-limit", default="1GB", help="of each of the two workers")
    add("--patience", type=int, default=900, help="seconds after which a feature has failed")


def _report(name: str, place: str, tables: Sequence[Files], options: argparse.Namespace) -> bool:
    limit = options.memory_limit if place == "cluster" else None
    try:
        tenth, whole = measure(name, tables, limit, options.patience)
    except Exception as error:  # go on to the next feature
        traceback.print_exc()
        markdown.row(name, place, "", "", "", "", f"**failed**: {type(error).__name__}")
        return False
    peaks = [(tenth.worker_bytes, whole.worker_bytes), (tenth.client_bytes, whole.client_bytes)]
    is_met = not whole.n_restarted and all(b <= GROWTH_ALLOWED * a for a, b in peaks)
    markdown.row(
        name,
        place,
        f"{seconds(tenth.seconds)}, {seconds(whole.seconds)}",
        *(growth(*pair) for pair in peaks),
        whole.n_restarted if limit else "",
        markdown.verdict(is_met),
    )
    return is_met


def main(folder: Path, options: argparse.Namespace) -> bool:
    names = [name for name in FEATURES if matches(name, options.patterns)]
    if not names:
        raise SystemExit("No feature matches. They are:\n  " + "\n  ".join(FEATURES))
    whole = write_table(folder / "whole", options.size)
    tables = first_tenth(whole, folder / "tenth"), whole
    print(
        f"Each pair is for {gigabytes_of(tables[0]):.2f} GB, then {gigabytes_of(whole):.2f} GB "
        f"({whole.table.rows:,} rows in {len(whole.paths)} files). The goal is no worker of "
        f"{options.memory_limit} restarted, and no peak grown more than {GROWTH_ALLOWED}x."
    )
    peaks = "Worker peak (MB)", "Client peak (MB)"
    markdown.header("Feature", "On", "Seconds", *peaks, "Restarted", "Result")
    results = [_report(name, place, tables, options) for place in options.on for name in names]
    return all(results)
