"""The committed notebooks: they hold every claim, read well as they are, and run in a real kernel."""

import re
from pathlib import Path

import nbformat
import pytest

from mkc_symbolic.claims import catalogue
from mkc_symbolic.report import chapters
from mkc_symbolic.report.execution import executed, lacking_torch

FOLDER = Path(__file__).parents[2] / "notebooks"


def read(name):
    return nbformat.read(FOLDER / f"{name}.ipynb", as_version=4)


def prose(name):
    return "\n".join(cell.source for cell in read(name).cells if cell.cell_type == "markdown")


def test_every_claim_stands_under_its_id():
    for section in catalogue.built_in().sections:
        assert all(f"`{id}`" in prose(section.notebook) for id in section.claims)


def test_the_errata_hold_each_refuted_statement():
    refuted = {id for id, claim in catalogue.built_in().claims.items() if claim.expected == "refuted"}
    assert set(re.findall(r"`(\S+\.as_printed)`", prose("errata"))) == refuted


def test_there_are_plots_and_no_dummy_names():
    outputs = [output for name in chapters.names() for cell in read(name).cells for output in cell.get("outputs", ())]
    assert sum("image/png" in output.get("data", {}) for output in outputs) >= 8
    assert not [name for name in chapters.names() if re.search(r"\\xi|Dummy", prose(name))]


def test_a_slow_machine_stores_what_a_quick_one_does():
    code = """
from mkc_symbolic.bounded import progress
progress.PROGRESS_AFTER_SECONDS = 0
with progress.progress_bar("Working"):
    progress.report("counting", 0.5)
7
"""
    notebook = read("type3")
    notebook.cells = [nbformat.v4.new_code_cell(code)]
    assert [output.data for output in executed(notebook, "slow").cells[0].outputs] == [{"text/plain": "7"}]


@pytest.mark.parametrize("name", chapters.names())
def test_it_runs(name):
    if reason := lacking_torch().get(name):
        pytest.skip(reason)
    cells = [cell for cell in executed(read(name), name).cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
