"""In a real kernel."""

import asyncio
import os

import nbformat
import pytest
from nbclient import NotebookClient

from tests.harness import EXAMPLES, NO_MODELS, report_in


class Kernel(NotebookClient):
    """Keeps the progress bars, which a cell clears as it ends."""

    def __init__(self, notebook, folder, **options):
        super().__init__(notebook, resources={"metadata": {"path": str(folder)}}, **options)
        self.bars = []

    def process_message(self, message, cell, index):
        if "<progress" in (html := message["content"].get("data", {}).get("text/html", "")):
            self.bars.append(html)
        return super().process_message(message, cell, index)


class InterruptedKernel(Kernel):
    def process_message(self, message, cell, index):
        if "working" in message["content"].get("text", ""):
            asyncio.ensure_future(self.km.interrupt_kernel())  # noqa: RUF006
        return super().process_message(message, cell, index)


def shown(notebook):
    return "".join(
        output.get("data", {}).get("text/html", "") for cell in notebook.cells for output in cell.get("outputs", [])
    )


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.ipynb")), ids=lambda path: path.name)
def test_an_example_notebook_runs_and_stores_no_outputs(path, tmp_path):
    notebook = nbformat.read(path, 4)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    kernel = Kernel(notebook, EXAMPLES)
    kernel.execute(env=os.environ | {"TMPDIR": str(tmp_path)})
    reports = [report_in(found.parent) for found in tmp_path.glob("*/*/report.json")]
    assert any(f"Kept {report['kept']} of {report['input']} pairs" in shown(notebook) for report in reports)
    assert any("Measuring" in bar for bar in kernel.bars)
    assert "<progress" not in shown(notebook)


def test_a_cell_is_interrupted_and_run_again(manifest, tmp_path):
    start = """
import os, time, pairsieve
def slow(batch):
    if not os.path.exists("interrupted"):
        print("working", flush=True)
    while not os.path.exists("interrupted"):
        time.sleep(0.02)
    return [True] * len(batch)
"""
    call = f"pairsieve.curate('manifest.jsonl', 'out', {NO_MODELS}, stages=[pairsieve.Filter('slow', slow)])"
    cells = [start, call, "open('interrupted', 'w').close()", call]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    InterruptedKernel(notebook, tmp_path, allow_error_names=["KeyboardInterrupt"]).execute()
    assert notebook.cells[1].outputs[-1].ename == "KeyboardInterrupt"
    assert "Kept 4 of 6 pairs" in shown(notebook)
