"""Importing the library for a command."""

from __future__ import annotations

import gc
import sys
from importlib import import_module
from types import ModuleType

_COMMANDS = "daskprep.cli.commands"


def library() -> ModuleType:
    """``daskprep.cli.commands``, with all that it imports."""
    if "daskprep" in sys.modules or not gc.isenabled():
        return import_module(_COMMANDS)  # the process is someone else's
    # Importing makes a great many objects and next to no garbage. The collector would walk them
    # again and again, and once more at exit.
    gc.disable()
    try:
        return import_module(_COMMANDS)
    finally:
        gc.freeze()
        gc.enable()
