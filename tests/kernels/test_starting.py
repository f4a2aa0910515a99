"""Kernels are compiled when first used, once where they can be cached, and anyway where not."""

import os
import subprocess
import sys

FIT = """
import sys, numpy as np, daskprep as dp
from numba.core import event
assert not [name for name in sys.modules if name.startswith("daskprep.kernels.")]
with event.install_recorder("numba:compile") as compiled:
    fit = dp.PreProcess("scale").fit(np.random.default_rng(0).normal(size=(5000, 1)))
print(bool(compiled.buffer), fit.std_.item().hex())
"""
NOWHERE_TO_WRITE = """
import tempfile
def refuse(*arguments, **options):
    raise PermissionError("read-only")
tempfile.TemporaryFile = refuse
"""


def run(program, cache):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    command = [sys.executable, "-c", program]
    return subprocess.check_output(command, env=environment, text=True).split()


def test_a_second_process_compiles_nothing_and_gets_the_same_bits(tmp_path):
    (compiled, first), (compiled_again, second) = run(FIT, tmp_path), run(FIT, tmp_path)
    assert (compiled, compiled_again, first) == ("True", "False", second)


def test_a_fit_works_where_no_folder_can_be_written_to(tmp_path):
    assert run(NOWHERE_TO_WRITE + FIT, tmp_path)[0] == "True"
    assert not list(tmp_path.rglob("*.nb?"))


def test_a_fit_works_where_the_cache_has_no_room(tmp_path):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))"
    assert run(full + FIT, tmp_path)[0] == "True"
    assert not list(tmp_path.rglob("*.nbc"))
