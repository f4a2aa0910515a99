"""The ``daskprep`` command. See docs/command-line.md."""

from _daskprep_command.declarations import main

__all__ = ["main"]
