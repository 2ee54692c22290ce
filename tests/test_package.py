"""The public names, the cost of importing them, and every example in the manual."""

import doctest
import re
import subprocess
import sys
from pathlib import Path

import pytest

import mkc_symbolic as mkc
from mkc_symbolic import prove

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_every_public_name_is_there_and_in_the_manual():
    for module, page in (mkc, "api.md"), (prove, "proofs.md"), (prove.rules, "proofs.md"):
        text = (ROOT / "docs" / page).read_text(encoding="utf-8") + (ROOT / "docs/operators.md").read_text(
            encoding="utf-8"
        )
        assert [
            name for name in module.__all__ if not (hasattr(module, name) and re.search(rf"\b{name}\b", text))
        ] == []


def test_an_editor_sees_the_very_objects_that_are_public():
    stub = {"__package__": mkc.__name__}
    exec(Path(mkc.__file__).with_suffix(".pyi").read_text(encoding="utf-8"), stub)
    seen = {name: value for name, value in stub.items() if not name.startswith("__")}
    assert seen == {name: getattr(mkc, name) for name in mkc.__all__}
    assert stub["__all__"] == mkc.__all__


def test_importing_the_package_loads_nothing_else():
    script = "import sys, mkc_symbolic; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert [name for name in loaded if name.startswith(("sympy", "mkc_symbolic."))] == []


def test_using_a_density_imports_no_optional_library():
    script = "import sys, mkc_symbolic as m; m.kl, m.check, m.derive; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert {"numpy", "scipy", "rich", "torch", "jax"} & set(loaded) == set()


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text(encoding="utf-8")], ids=lambda page: page.name
)
def test_the_examples_run(page):
    blocks = re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    assert all(block.startswith(">>>") for block in blocks)
    test = doctest.DocTestParser().get_doctest("\n".join(blocks), {}, page.name, str(page), 0)
    assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE).run(test).failed == 0


def test_every_link_in_the_manual_leads_somewhere():
    links = (
        (page, link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    )
    assert [link for page, link in links if not (page.parent / link).exists()] == []
