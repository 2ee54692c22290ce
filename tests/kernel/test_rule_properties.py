"""Every rule, against the independent evaluator."""

import ast
from pathlib import Path
from types import SimpleNamespace

import pytest
from sympy import exp, log, oo, pi, sqrt

from mkc_symbolic.terms import Between, Deriv, Eq, Ge, Int, Integrable, Lim, Line, Positive, Smooth, Steps
from tests.kernel import concrete_cases, general_cases
from tests.kernel import model as evaluator
from tests.kernel.names import RULES, a, b, x
from tests.kernel.properties import check, finite

CASES = general_cases.CASES | concrete_cases.CASES


def test_every_rule_has_a_property_test():
    assert set(CASES) == set(RULES)


@pytest.mark.parametrize("name", CASES)
def test_true_hypotheses_give_a_true_conclusion(name):
    cases = list(CASES[name]())
    assert cases
    for case in cases:
        check(name, case)


@pytest.mark.parametrize(
    ("hypotheses", "conclusion", "complaint"),
    [
        ([Positive(b)], Ge(a * log(a / b), a - b), "fails at"),
        ([], Eq(Int(1, x, Steps(a, b)), b - a + 1), "fails at"),
        ([], Integrable(Int(1 / x, x, Between(0, 1))), "fails at"),
        ([], Integrable(Int(1 / x, x, Steps(1, oo))), "fails at"),
        ([], Eq(Int(exp(-(x**2)), x, Line), sqrt(pi) * 1001 / 1000), "fails at"),
        ([], Smooth(Deriv(abs(x), x)), "fails at"),
        ([], Smooth(Lim(abs(x) / x, x)), "fails at"),
        ([Positive(a), Positive(-a)], Eq(0, 1), "met 0 times"),
    ],
)
def test_the_check_rejects_what_is_false_or_vacuous(hypotheses, conclusion, complaint):
    with pytest.raises(AssertionError, match=complaint):
        check("forged", finite(SimpleNamespace(rule="forged", hypotheses=hypotheses, conclusion=conclusion)))


def test_the_evaluator_imports_neither_the_package_nor_sympy():
    nodes = list(ast.walk(ast.parse(Path(evaluator.__file__).read_text(encoding="utf-8"))))
    imported = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    imported |= {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    assert imported == {"itertools", "random", "fractions", "mpmath"}
