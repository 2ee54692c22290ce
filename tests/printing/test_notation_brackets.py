"""A formula with a user's notation in it reads as what it means, whatever the notation's shape."""

from random import Random

import pytest
import sympy as sp
from sympy.parsing.sympy_parser import implicit_multiplication, parse_expr, standard_transformations

from mkc_symbolic.prove import notation, variables
from mkc_symbolic.terms import unfold
from mkc_symbolic.terms.printing import latex, text
from tests.seeds import seeds

a, b, c = LETTERS = variables("a b c")
gap = notation("#1 - #2", "#1 - #2", lambda u, v: u - v)
times = notation(r"#1\,#2", "#1 #2", lambda u, v: u * v)
square = notation("{#1}^2", "#1²", lambda u: u**2)
SHAPES = [gap, times, lambda u, v: square(u) + v, lambda u, v: u * v, lambda u, v: u - 2 * v, lambda u, v: u**2 + v]


def drawn(random, depth):
    return (
        random.choice(SHAPES)(drawn(random, depth - 1), drawn(random, depth - 1)) if depth else random.choice(LETTERS)
    )


@pytest.mark.parametrize("seed", seeds(40))
def test_the_text_is_read_back_as_the_same_polynomial(seed):
    term = drawn(Random(seed), 3)
    typed = text(term).replace("²", "**2").replace("³", "**3").replace("^", "**").replace("·", "*")
    read = parse_expr(typed, {one.name: one for one in LETTERS}, (*standard_transformations, implicit_multiplication))
    assert sp.expand(read - unfold(term)) == 0, text(term)


def test_a_difference_is_bracketed_in_latex_and_as_a_divisor():
    assert latex(gap(a, b) ** 2) == "(a - b)^{2}"
    assert latex(gap(a, b + c)) == "a - (b + c)"
    assert latex(square(a + b)) == "{(a + b)}^2"
    assert [text(c / gap(a, b)), text(c / times(a, b)), text(sp.log(gap(a, b)))] == [
        "c/(a - b)",
        "c/(a b)",
        "log(a - b)",
    ]
