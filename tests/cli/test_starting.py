import inspect
import os
import re
import signal
import subprocess
import sys

import pytest

import daskprep as dp
from daskprep.cli import main
from daskprep.estimators.preprocess.method_rules import METHODS

# Tests started in the background inherit an ignored SIGINT; a terminal's would not be.
START = """
import atexit, signal, sys, time
from _daskprep_command import main
signal.signal(signal.SIGINT, signal.default_int_handler)
def ctrl_c(*_):
    signal.raise_signal(signal.SIGINT)
"""
posix = pytest.mark.skipif(os.name != "posix", reason="needs a status that names the signal")


def start(setup, *arguments):
    command = [sys.executable, "-c", f"{START}{setup}\nmain()", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize(
    "line",
    ["--version", "--help", "cluster check -h", *(f"{name} --help" for name in main.commands)],
)
def test_help_and_the_version_load_nothing_but_click(line):
    setup = "old = set(sys.modules)\n"
    setup += "atexit.register(lambda: print(*set(sys.modules) - old, file=sys.stderr))"
    done = start(setup, *line.split())
    assert done.returncode == 0
    assert done.stdout.startswith(("Usage:", f"daskprep {dp.__version__}"))
    loaded = {name.partition(".")[0] for name in done.stderr.split()}
    assert loaded - sys.stdlib_module_names == {"click", "_daskprep_command"}


def test_help_gives_the_librarys_methods_and_defaults():
    helps = {option.name: getattr(option, "help", "") for option in main.commands["fit"].params}
    assert helps["method"] == f"Any of {', '.join(METHODS)}."
    for name, parameter in inspect.signature(dp.PreProcess).parameters.items():
        default = parameter.default
        if name in helps and name != "method" and not isinstance(default, bool):
            values = default if isinstance(default, tuple) else [default]
            said = " ".join(v if isinstance(v, str) else f"{v:g}" for v in values if v is not None)
            assert "".join(re.findall(r"\[default: (.*)\]", helps[name])) == said, name


@posix
@pytest.mark.parametrize(
    ("setup", "argument"),
    [
        ("sys.addaudithook(lambda e, a: e == 'import' and a[0] == 'click' and ctrl_c())", "-h"),
        ("sys.addaudithook(lambda e, a: e == 'import' and a[0] == 'pandas' and ctrl_c())", "demo"),
        ("atexit.register(ctrl_c)", "--version"),
    ],
    ids=["starting", "loading the library", "exiting"],
)
def test_ctrl_c_outside_the_work_ends_the_command_with_no_traceback(setup, argument):
    ended = start(setup, argument)
    assert (ended.returncode, ended.stderr) == (-signal.SIGINT, "")


@posix
def test_ctrl_c_that_lands_in_a_finalizer_is_not_lost():
    setup = "import daskprep as dp\nclass Dying: __del__ = ctrl_c\n"
    setup += "dp.load = lambda path: [Dying() and time.sleep(0.1) for _ in range(100)]"
    ended = start(setup, "show", "model.prep")
    assert (ended.returncode, ended.stderr) == (130, "\nInterrupted.\n")
