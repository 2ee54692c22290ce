"""The committed notebooks: they hold every claim, read well as they are, and run in a real kernel."""

import re
from functools import cache
from pathlib import Path
from urllib.parse import unquote

import nbformat
import pytest

from mkc_symbolic.claims import catalogue
from mkc_symbolic.report import chapters
from mkc_symbolic.report.execution import executed, lacking_torch

FOLDER = Path(__file__).parents[2] / "notebooks"


def read(name):
    return nbformat.read(FOLDER / f"{name}.ipynb", as_version=4)


@cache
def prose(name):
    return "\n".join(cell.source for cell in read(name).cells if cell.cell_type == "markdown")


def words(name):
    """Without formulas, code and anchors."""
    return re.sub(r"\$\$.*?\$\$|\$.*?\$|`.*?`|<a id=.*?>", "", prose(name), flags=re.DOTALL)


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


def test_each_link_has_its_target():
    links = [(name, to) for name in chapters.names() for to in re.findall(r"\]\(([^)\s]*)\)", words(name))]
    assert len(links) > 2 * len(catalogue.built_in().claims)
    for name, to in links:
        file, _, anchor = to.partition("#")
        page = unquote(file).removesuffix(".ipynb") or name
        assert page in chapters.names(), (name, to)
        assert not anchor or prose(page).count(f'<a id="{anchor}"></a>') == 1, (name, to)


@pytest.mark.parametrize("name", [name for name in chapters.names() if name.startswith("s4_")])
def test_section_4_goes_from_the_operator_to_a_sample_before_any_hypothesis(name):
    opening = prose(name).partition("**Hypotheses.**")[0]
    operator, problem = r"\\Phi[^$]*\\text\{\([2-6]\)\}", r"\{argm(in|ax)\}[^$]*\\text\{\([789]\)\}"
    mean = r"\\approx[^$]*\\frac\{1\}\{n[^$]*\\sum_\{k=1\}\^\{n"
    assert re.search(f"{operator}.*{problem}.*{mean}", opening, re.DOTALL)


def test_each_erratum_has_its_printed_formula_and_then_its_repair():
    pages = {re.search(r'id="(.*?)"', page)[1]: page for page in prose("errata").split("<a ")[1:]}
    for id, page in pages.items():
        claim = catalogue.built_in().claims[id]
        assert claim.as_printed and claim.title.endswith("?")
        after = page.partition(f"$$\n{claim.as_printed}\n$$\n\n")[2]
        assert re.match(rf"\*\*(Repaired|What does hold)\.\*\* [^\n]*#{claim.repair}\)[^\n]*\n\n\$\$", after), id
    assert len(pages) == sum(claim.expected == "refuted" for claim in catalogue.built_in().claims.values())
    assert r"\approx" in pages["partial.sample.as_printed"].partition("Repaired")[2].partition("<details>")[0]
    assert re.search(r"Added hypotheses\.\*\* \$T\(y \\mid x\) > 0\$", pages["lemma1.strict.as_printed"])


@pytest.mark.parametrize("name", chapters.names())
def test_no_bookkeeping_shows(name):
    assert not re.findall(r"As above|\w\\?_[θνi]\b|[Rℝ]\^d|\boo\b|\bell\b|->", words(name))
    assert not re.findall(r"\\mathrm\{(?:join|rest|entry|pair|append|unit|extend|route)\}", prose(name))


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
