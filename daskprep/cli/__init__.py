"""The ``daskprep`` command. See docs/command-line.md."""

from daskprep.cli.commands import main

__all__ = ["main"]
