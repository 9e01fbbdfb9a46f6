import ast
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parents[2]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_defines_nothing_and_is_stored_without_output(path):
    for cell in code_cells(nbformat.read(path, as_version=4)):
        assert not cell.outputs
        nodes = ast.walk(ast.parse(cell.source))
        assert not any(isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Lambda) for node in nodes)


@pytest.mark.slow
def test_the_notebooks_run_in_order_and_each_shows_a_figure(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    for path in NOTEBOOKS:
        client = NotebookClient(nbformat.read(path, as_version=4), resources={"metadata": {"path": tmp_path}})
        outputs = [output for cell in code_cells(client.execute()) for output in cell.outputs]
        assert any("image/png" in output.get("data", {}) for output in outputs), path.name
        assert not any("Error:" in output.get("text", "") for output in outputs), path.name
    assert "Protocol card" in (tmp_path / "paper" / "protocol.tex").read_text()
