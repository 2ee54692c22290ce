"""A project outside the checkout: its files under pytest, and under ``mkc`` with ``--from``."""

import json
import re
import subprocess
import sys
from fractions import Fraction
from importlib.metadata import version
from pathlib import Path
from random import Random

import nbformat
import pytest

from mkc_symbolic import InputError, prove
from mkc_symbolic.claims import catalogue
from mkc_symbolic.report import cli, selection
from tests.seeds import seeds

MINE = """
from mkc_symbolic.prove import *

X, (x,), (p, q) = Space("X"), variables("x"), functions("p q")
pair = [density(p(x), x, X, positive=True), density(q(x), x, X, positive=True)]
divergence, moment = KL(p(x), q(x), x, X), Int(p(x) ** 2 / q(x), x, X)
print("noise")


@lemma("KL is at most χ²", Le(divergence, moment - 1), given=[pair, Integrable(divergence), Integrable(moment)])
def bound(s):
    point = s.almost_every(x, X)
    tangent = point.integrate(log_bound(point, p(x), p(x) ** 2 / q(x)))
    return s.calc(divergence).le(moment - 1, by=tangent, why="log u ≤ u − 1").qed()


notes = Section("Bounds on KL", "Section 2.1", "KL among other divergences.", notebook="bounds")
_dice = Model("Three states", X=Indices(3), p=law(3, 2, 1), q=law(1, 1, 2))
notes.claim("mine.chi", bound.title, "χ² bounds KL.", bound, [Exact(_dice)])
"""
FALSE = MINE.replace("moment - 1", "moment - 2").replace("mine.chi", "mine.false")


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, text):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")

    return write


@pytest.fixture
def mkc(capsys):
    return lambda *arguments: (cli.main(arguments), *capsys.readouterr())


SHARED = "from common import *\nimport common\n" + MINE.replace("notes = Section", "Section").replace(
    "notes.claim", "common.notes.claim"
)
COMMON = 'from mkc_symbolic.prove import *\nnotes = Section("Shared", "1", "One section.", "shared")\n'


def test_pytest_lists_each_claim_once_and_runs_no_script_of_another_folder(project):
    project("common.py", COMMON)
    project("proof_a.py", SHARED.replace("mine.chi", "a"))
    project("proof_b.py", SHARED.replace("mine.chi", "b") + "def test_beside():\n    assert not bound\n")
    project("proof_lemmas.py", MINE.partition("notes =")[0])
    project("proof_broken.py", "\n\nundefined\n")
    project("more/proof_mine.py", FALSE)
    project("scripts/proof_of_concept.py", "open('ran', 'w')\n")
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-v", "--continue-on-collection-errors"], capture_output=True, encoding="utf-8"
    )
    assert sorted(re.findall(r"(?m)^\S*?proof_(\S+ [A-Z]+) ", done.stdout)) == [
        "a.py::a PASSED",
        "b.py::b PASSED",
        "b.py::test_beside FAILED",
        "mine.py::mine.false FAILED",
    ]
    assert "proof_mine.py, line 14" in done.stdout and "proof_broken.py, line 3: NameError" in done.stdout
    assert "proof_lemmas.py: in no claim" in done.stdout
    assert done.returncode == 1 and not Path("ran").exists()


@pytest.mark.parametrize("name", ["proof_mine.py", "my proofs/lemma 3.1-b.py", "statistics.py"])
def test_a_file_of_any_name_is_listed_verified_shown_and_certified(project, mkc, name):
    project(name, MINE)
    assert mkc("list", "--from", name)[:2] == (0, "mine.chi  KL is at most χ²\n")
    status, out, _ = mkc("verify", "2.1", "--from", name, "--json", "--certificates", "out")
    assert status == 0 and [(one["id"], one["status"]) for one in json.loads(out)] == [("mine.chi", "proved")]
    assert mkc("recheck", "out/mine.chi.json")[0] == 0
    assert "log u ≤ u − 1" in mkc("show", "mine.chi", "--from", name)[1]


def test_an_edit_is_seen_at_once(project, mkc):
    for text, status in (MINE, 0), (FALSE, 1), (MINE, 0):
        project("proof_mine.py", text)
        assert mkc("verify", "--from", "proof_mine.py")[0] == status


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("import mkc_symbolic\nx = (\n", "line 2: SyntaxError"),
        ("import mkc_symbolic\n\nraise SystemExit\n", "line 3: SystemExit"),
        ("import mkc_symbolic, absent\n", "line 1: ModuleNotFoundError"),
        ("raise RuntimeError('no word of the package')\n", "line 1: RuntimeError"),
        ("raise GeneratorExit\n", "line 1: GeneratorExit"),
        (MINE.replace("notes.claim(", "Section('', '', '', 'n').claim("), "repeats the id mine.chi"),
        (MINE, "repeats the id mine.chi"),
        (MINE.replace("mine.chi", "../chi"), "names a file"),
    ],
)
def test_a_broken_file_gets_its_own_error_and_the_others_go_on(project, mkc, text, cause):
    project("proof_a.py", MINE)
    project("proof_b.py", text)
    status, out, error = mkc("verify", "--from", ".")
    assert status == 1 and "1 proved. 1 file FAILED" in out and "proof_b.py" in error and cause in error


def test_each_folder_has_its_own_helpers(project, mkc):
    for folder, slack in ("a", 1), ("b", 2):
        project(f"{folder}/common.py", f"slack = {slack}\n")
        text = MINE.replace("moment - 1", "moment - slack").replace("mine.chi", folder)
        project(f"{folder}/proof_it.py", f"from common import slack\n{text}")
    records = json.loads(mkc("verify", "--from", ".", "--json", "-j", "1")[1])
    assert {one["id"]: one["ok"] for one in records} == {"a": True, "b": False}


@pytest.mark.parametrize("seed", seeds(6))
def test_no_claim_is_lost_or_doubled_wherever_its_section_is_held(project, mkc, monkeypatch, seed):
    random, wanted = Random(seed), []
    project("library/common.py", COMMON)
    monkeypatch.syspath_prepend("library")
    new = 'Section("S", "1", "", "page")'
    holders = [new, f"(section := {new})", f"[{new}][0]", "common.notes", "notes"]
    for number, folder in enumerate(random.choices([".", "one", "two", "library"], k=4)):
        lines = ["import common", "from common import *"]
        for holder in random.choices(holders, k=3):
            wanted.append(f"c{len(wanted)}")
            call = f'{holder}.claim("{wanted[-1]}", "", "")'
            lines.append(random.choice([call, f"def add():\n    {call}\nadd()"]))
        start, ending = random.choice(["", "\ufeff"]), random.choice(["\n", "\r\n"])
        project(f"{folder}/proof_{number}.py", start + "\n".join(lines).replace("\n", ending))
    for _ in range(2):  # the second time, the files have been run before
        status, out, error = mkc("list", "--from", ".")
        assert (status, sorted(out.split()), error) == (0, sorted(wanted), "")


@pytest.mark.skipif(sys.platform == "win32", reason="a link needs a privilege there")
def test_links_and_builds_add_no_second_copy(project, mkc):
    project("proof_mine.py", MINE)
    project("build/lib/proof_mine.py", MINE)
    Path("proof_link.py").symlink_to("proof_mine.py")
    Path("circle").symlink_to(".")
    assert mkc("list", "--from", ".")[:2] == (0, "mine.chi  KL is at most χ²\n")
    Path("proof_gone.py").symlink_to("gone.py")
    status, _, error = mkc("list", "--from", ".")
    assert status == 1 and "gone.py does not import" in error


def test_a_lemma_in_no_claim_is_named(project, mkc):
    project("proof_mine.py", MINE + 'theirs = cite("kl.nonnegative")[0]\nspare = lemma("", Ge(0, 1))(lambda s: 0)\n')
    status, _, error = mkc("verify", "--from", "proof_mine.py")
    assert status == 0 and re.search(r"in no claim.*: spare\n", error)


def test_each_cell_checks_the_evidence_of_its_own_claim(project, mkc):
    """Names are used twice, and claims are made in a loop, in a function and in two files."""
    project("common.py", COMMON)
    project("proof_a.py", SHARED.replace("mine.chi", "a"))
    more = """
def claim(n):
    notes.claim(f"function{n}", "", "", bound, [Exact(Model("", _dice, p=law(n, 1, 1)))])
claim(2)
for n in 3, 4:
    _dice = Model("", _dice, p=law(n, 1, 1))
    notes.claim(f"loop{n}", "", "", bound, [Exact(_dice)])
notes.claim("list", "", "", bound, [Exact(Model("", _dice, p=law(n, 1, 1))) for n in (5, 6)])
plain = Model("", X=Indices(3), p=law(7, 1, 1), q=law(1, 1, 2))
notes.claim("plain", "", "", bound, [Exact(plain)])
"""
    project("proof_b.py", SHARED.replace("mine.chi", "b") + more)
    assert mkc("notebooks", "--from", ".")[0] == 0
    cells = [cell for cell in nbformat.read("notebooks/shared.ipynb", as_version=4).cells if cell.get("outputs")][1:]
    for cell, weights in zip(cells, [(3, 2, 1)] * 2 + [(n, 1, 1) for n in range(2, 8)], strict=True):
        chi_squared = sum(Fraction(w, sum(weights)) ** 2 * r for w, r in zip(weights, (4, 4, 2), strict=True)) - 1
        assert f"right side = {chi_squared} " in cell.outputs[0].data["text/plain"]
    assert "law(7, 1, 1)" in cells[-1].source


def test_our_sections_are_not_taken_for_the_users(project, mkc):
    project("proof_mine.py", "from mkc_symbolic.proofs.s3_0_divergence import *\n")
    status, _, error = mkc("verify", "--from", "proof_mine.py")
    assert status == 2 and "no claim was found" in error


def test_a_notebook_runs_from_its_folder_and_states_no_false_verdict(project, mkc):
    project("proof_mine.py", MINE)
    assert mkc("notebooks", "--from", "proof_mine.py")[0] == 0
    assert [path.name for path in Path("notebooks").iterdir()] == ["bounds.ipynb"]
    cells = nbformat.read("notebooks/bounds.ipynb", as_version=4).cells
    assert cells[-1].outputs[0].data["text/plain"].startswith("✓") and "'../proof_mine.py'" in cells[1].source
    project("proof_mine.py", FALSE)
    status, _, error = mkc("notebooks", "--from", "proof_mine.py")
    assert status == 1 and "mine.false" in error


def test_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        cli.main(["--version"])
    assert capsys.readouterr().out == f"mkc {version('mkc-symbolic')}\n"


@pytest.mark.parametrize("typed", ["4.5", "s4_5", "§4.5", "Section 4.5"])
def test_a_section_number_selects_its_claims(typed):
    chosen = selection.selected(selection.outline(), [typed])
    assert {one.id for one in chosen} == {
        id for id in catalogue.built_in().claims if id.startswith(("score.", "lemma5.", "heat."))
    }


@pytest.mark.parametrize("seed", seeds(20))
def test_a_number_selects_its_subsections_and_no_longer_number(seed):
    random = Random(seed)
    places = [tuple(random.choice([1, 2, 11, 12]) for _ in range(random.randint(1, 3))) for _ in range(30)]
    entries = [selection.Entry(f"c{n}", "", "", "", "proved", None, "", "page") for n in range(len(places))]
    numbers = {one.id: [".".join(map(str, place))] for one, place in zip(entries, places, strict=True)}
    typed = places[0][: random.randint(1, 3)]
    chosen = selection.selected(selection.Outline(entries, numbers, {}, []), [".".join(map(str, typed))])
    assert chosen == [one for one, place in zip(entries, places, strict=True) if place[: len(typed)] == typed]


def test_cite_gives_the_lemmas_of_each_claim_or_says_why_not():
    for id, claim in catalogue.built_in().claims.items():
        if claim.lemmas:
            assert prove.cite(id) == claim.lemmas
        else:
            with pytest.raises(InputError, match="no lemma to cite"):
                prove.cite(id)
    with pytest.raises(InputError, match=r"lemma1\.identity"):
        prove.cite("lemma1.identiy")


def test_a_premise_is_printed_under_the_verdict(project, mkc):
    project("proof_mine.py", MINE.replace("given=[pair,", "premises=[Ge(moment, 1)], given=[pair,"))
    assert "if ∫_X p(x)²/q(x) dx ≥ 1" in mkc("verify", "--from", "proof_mine.py")[1]


def test_so_is_a_hypothesis_that_compares_functions_and_that_a_witness_is_all(project, mkc):
    witness = 'notes.claim("w", "Always", "", evidence=Witness(_dice, moment > 1))\n'
    project(
        "proof_mine.py", MINE.replace("given=[pair,", "given=[pair, everywhere(3 * q(x) - p(x) >= 0, x, X),") + witness
    )
    status, out, _ = mkc("verify", "--from", "proof_mine.py")
    assert status == 0 and "if 3 q(x) - p(x) ≥ 0 for all x ∈ X\n" in out and out.count("holds in one model") == 1
