"""A printed term, read back by the usual conventions, has the value of the term."""

import math
from random import Random

import pytest
import sympy as sp

from mkc_symbolic.terms import Between, Coord, Deriv, Int, Line, Steps, variable
from mkc_symbolic.terms.printing import latex, text
from tests.printing.reader import FUNCTIONS, derivative, integral, read
from tests.seeds import seeds

a, b, x, y = LETTERS = [variable(name) for name in "abxy"]
f, g = sp.Function("f", real=True), sp.Function("g", real=True)
NUMBERS = [sp.Rational(n) for n in ("2", "3", "-1", "-2", "1/2", "2/3", "-3/2")]
POINT = {"a": 1.3, "b": 2.1, "x": 1.7, "y": 2.9}


def drawn(random, depth):
    if depth == 0 or random.random() < 0.1:
        return random.choice(LETTERS)

    def part():
        return drawn(random, depth - random.choice([1, 1, 2]) if depth > 1 else 0)

    var = random.choice(LETTERS)
    makers = [
        *[lambda: part() * part(), lambda: part() / part(), lambda: sp.log(part())] * 2,
        lambda: part() + part(),
        lambda: part() - part(),
        lambda: random.choice(NUMBERS) * part(),
        lambda: part() ** random.choice(NUMBERS),
        lambda: random.choice([part(), sp.Integer(2), sp.S.Half]) ** part(),
        lambda: random.choice([f, sp.exp, sp.sin, sp.sqrt])(part()),
        lambda: sp.Abs(part() - 2, evaluate=False),
        lambda: Int(part(), var, Between(1, random.choice([2, a + b]))),
        lambda: Int(part(), var, Steps(2, 3)),
        lambda: Deriv(f(var) if isinstance(body := part(), Deriv) else body, var),
    ]
    return random.choice(makers)()


def value(term, at):
    if term.is_Atom:
        return at[term.name] if term.is_Symbol else float(term)
    if isinstance(term, Int | Deriv):

        def body(t):
            return value(term.body, at | {term.var.name: t})

        if isinstance(term, Deriv):
            return derivative(body, at[term.var.name])
        lo, hi = (value(end, at) for end in term.space.args)
        return body(lo) + body(hi) if term.space.is_counting else integral(body, lo, hi)
    parts = [value(part, at) for part in term.args]
    if term.is_Add or term.is_Mul:
        return sum(parts) if term.is_Add else math.prod(parts)
    return (FUNCTIONS | {"Pow": math.pow, "log": math.log, "Abs": abs})[type(term).__name__](*parts)


@pytest.mark.parametrize("seed", seeds(4))
def test_a_printed_term_is_read_back(seed):
    random, compared = Random(seed), 0
    for _ in range(40):
        term = drawn(random, 4)
        try:
            expected = value(term, POINT)
        except (ArithmeticError, ValueError, TypeError, KeyError):
            continue
        if abs(expected) < 1e8 and not any(abs(value_at) > 1e8 for value_at in term.atoms(sp.Number)):
            compared += 1
            for printed in latex(term), text(term):
                assert read(printed)(POINT) == pytest.approx(expected, rel=1e-6, abs=1e-6), printed
    assert compared >= 15


A, B = Int(f(x), x, Line), Int(g(x), x, Line)


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        (sp.log(A / B), r"\log \frac{\int_{\mathbb{R}} f(x) \,dx}{\int_{\mathbb{R}} g(x) \,dx}"),
        (sp.log(sp.log(a) / b), r"\log \frac{\log a}{b}"),
        (sp.log(a) * A, r"(\log a)\,\int_{\mathbb{R}} f(x) \,dx"),
        (sp.log(a) * sp.log(b) * A, r"(\log a)\,(\log b)\,\int_{\mathbb{R}} f(x) \,dx"),
        (a * sp.Mod(b, 3), r"a\,(b \bmod 3)"),
        (Coord(x + y, a), "{(x + y)}_{a}"),
    ],
    ids=str,
)
def test_an_operand_is_set_apart(term, expected):
    assert latex(term) == expected


def test_sympy_brackets_a_derivative_in_a_negative_product():
    assert "(d/dx f(x))" in str(-Deriv(f(x), x) * g(x))
