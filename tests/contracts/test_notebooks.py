import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted(Path(__file__).parents[2].glob("notebooks/*.ipynb"))


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def n_pictures(notebook):
    return sum("image/png" in output.get("data", {}) for output in outputs(notebook))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_without_warnings_and_draws_its_pictures(path, tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(path, as_version=4)
    saved_pictures = n_pictures(notebook)
    NotebookClient(notebook, timeout=300).execute(cwd=str(tmp_path))
    assert n_pictures(notebook) == saved_pictures > 0
    assert not [o.text for o in outputs(notebook) if "Warning:" in o.get("text", "")]
    assert not list(tmp_path.iterdir())


def test_saved_outputs_hold_no_errors_and_no_paths():
    assert len(NOTEBOOKS) == 4
    for path in NOTEBOOKS:
        for output in outputs(nbformat.read(path, as_version=4)):
            assert output.output_type in ("execute_result", "display_data")
            assert not re.search(r"(?<![\w.<])/\w+/\w+", output.data["text/plain"])
