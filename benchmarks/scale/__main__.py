"""Run one check of scale."""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import markdown
from benchmarks.scale import (
    axes,
    budget,
    columns,
    estimate,
    kills,
    memory,
    modelling,
    partitions,
    workers,
)
from benchmarks.tables import DATA

CHECKS = {
    "axes": axes,
    "budget": budget,
    "memory": memory,
    "partitions": partitions,
    "columns": columns,
    "workers": workers,
    "estimate": estimate,
    "kills": kills,
    "modelling": modelling,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    commands = parser.add_subparsers(dest="check", required=True)
    for name, check in CHECKS.items():
        command = commands.add_parser(
            name,
            help=check.__doc__,
            description=check.__doc__,
            formatter_class=argparse.ArgumentDefaultsHelpFormatter,
        )
        check.add_options(command)
        command.add_argument("--under", type=Path, default=DATA, help="where the files go")
    options = parser.parse_args()
    options.under.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=options.under.absolute()) as folder:
        is_met = CHECKS[options.check].main(Path(folder), options)
    markdown.machine("distributed")
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
