"""What the kernel's source may not use, and its manual page."""

import ast
import re
from pathlib import Path

import pytest
from sympy.core.assumptions import _assume_defined

from mkc_symbolic import kernel
from tests.kernel.names import RULES

KERNEL = Path(kernel.__file__).parent
RULE_SOURCES = sorted(KERNEL.rglob("*.py"))
SOURCES = sorted(
    [
        *RULE_SOURCES,
        *(KERNEL.parent / "terms").glob("*.py"),
        KERNEL.parent / "constant_bounds.py",
        KERNEL.parent / "repairs.py",
    ]
)
BANNED = {"simplify", "integrate", "solve", "doit", "summation", "limit", "nsimplify", "replace"}


def offences(source):
    """A local variable may be called ``limit``; it may not be imported, called or read as an attribute."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Assert):
            yield "assert"
        elif isinstance(node, ast.keyword) and node.arg == "force":
            yield "force"
        elif isinstance(node, ast.Attribute) and node.attr in BANNED:
            yield node.attr
        elif isinstance(node, ast.alias) and node.name in {*BANNED, "*"}:
            yield node.name
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in BANNED:
            yield node.func.id


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: path.relative_to(KERNEL.parent).as_posix())
def test_the_kernel_uses_nothing_banned(path):
    assert list(offences(path.read_text(encoding="utf-8"))) == []


@pytest.mark.parametrize(
    "source",
    [
        "assert x",
        "sp.simplify(x)",
        "x.doit()",
        "from sympy import limit as l",
        "solve(x)",
        "f(x, force=True)",
        "x.replace(a, b)",
    ],
)
def test_each_kind_of_offence_is_seen(source):
    assert len(list(offences(source))) == 1


def attributes(path):
    """The attributes that a file reads, other than those of the kernel's own module ``poly``."""
    nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
    return {node.attr for node in nodes if isinstance(node, ast.Attribute) and ast.unparse(node.value) != "poly"}


@pytest.mark.parametrize("path", RULE_SOURCES, ids=lambda path: path.name)
def test_terms_are_rebuilt_only_by_the_substitution_that_notes_conditions(path):
    assert attributes(path).isdisjoint({"at", "rebuilt", "xreplace", "subs", "_subs", "_xreplace"})


@pytest.mark.parametrize("path", RULE_SOURCES, ids=lambda path: path.name)
def test_no_rule_asks_sympy_for_a_sign_or_an_integer(path):
    facts = {f"is_{fact}" for fact in _assume_defined} | {"is_comparable", "evalf", "equals"}
    if path.name in ("intervals.py", "enclosure.py", "bounds.py"):
        facts -= {"is_positive", "is_negative"}  # the kernel's own intervals have these
    assert attributes(path).isdisjoint(facts)


def test_the_manual_has_one_row_for_each_rule():
    page = (Path(__file__).parents[2] / "docs" / "kernel.md").read_text(encoding="utf-8")
    section = page.partition("\n## Rules\n")[2].partition("\n## ")[0]
    assert sorted(re.findall(r"^\| `(\w+)` \|", section, re.MULTILINE)) == sorted(RULES)
