"""A derivation as it is shown: the mathematics first, and no letter with two meanings."""

import re
from functools import cache

import pytest
import sympy as sp

import mkc_symbolic as mkc
from mkc_symbolic.terms.printing import latex

pytestmark = pytest.mark.usefixtures("here")
x = sp.Symbol("x", real=True)


@cache
def gaussian(name):
    model = mkc.Density(sp.exp(-sp.Symbol(name, positive=True) * x**2), {x: sp.Reals}, normalized=False)
    return mkc.derive(mkc.Diffusion(), model)


def test_the_steps_come_before_the_routine_conditions_and_nothing_is_lost():
    objective = gaussian("a")
    page = objective.derivation._repr_markdown_()
    in_view = page[: page.index("<details>")]
    assert "argmin" in in_view and "3 (kernel-checked)" in in_view and "P(" not in in_view
    for condition in objective.conditions:
        assert condition.text in (page if condition.kind in ("integrability", "smoothness") else in_view)
        assert "oo" not in condition.text
    assert "integrate by parts" in page and "integrate by parts" in objective.latex()
    assert ".theorems[0]" in str(objective.derivation)
    assert "integrate by parts" in str(objective.derivation.theorems[0])


@pytest.mark.parametrize("name", ["a", "p", "Q", "Z"])
def test_a_letter_of_the_model_is_not_the_theorem_s(name):
    page = gaussian(name).derivation._repr_markdown_()
    theorem = page[page.index("with its proof") :].replace("<p></p>", "")
    assert rf"\bar{{{name}}}" in theorem
    assert not re.search(rf"(?<![A-Za-z\\]){name}[(']", page)
    assert not re.search(rf"(?<![A-Za-z\\])(?<!bar{{){name}(?![A-Za-z ])", theorem)
    assert latex(gaussian(name).loss) in page


def test_it_opens_with_the_model_and_ends_its_objective_at_the_sample():
    words = " ".join(str(gaussian("a").derivation).split())
    places = [words.index(part) for part in ("Model.", "Diffusion(", "ℓ(x) =", "argmin_a (1/n) Σ_{k=1..n} ℓ(x^(k))")]
    assert places == sorted(places)
