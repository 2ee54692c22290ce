"""Cutting a range at the branches of a formula, against the formula itself at each point."""

from random import Random

import pytest
import sympy as sp

from mkc_symbolic.analysis import signs
from mkc_symbolic.analysis.cases import by_cases
from mkc_symbolic.analysis.context import Context
from mkc_symbolic.analysis.pieces.cutting import cut, is_smooth
from mkc_symbolic.supports import points
from mkc_symbolic.terms import Between, Steps
from tests.seeds import seeds

x, a = sp.symbols("x a", real=True)
SHAPES = [
    sp.Abs,
    sp.sign,
    sp.Heaviside,
    lambda u: sp.Max(u, 1),
    lambda u: sp.Min(u, x, 2),
    lambda u: sp.KroneckerDelta(u, 0),
    lambda u: sp.Piecewise((x, u > 0), (3, sp.Eq(u, 0)), (-1, True)),
]


def random_formula(random, shift=0):
    def level():
        return random.choice([x - random.randint(-4, 4), 2 * x + 1, 3 - x, x**2 - 4])

    return random.choice(SHAPES)(x - shift if shift else level()) * x + random.choice(SHAPES)(level())


@pytest.mark.parametrize("cutter", [cut, signs.pieces])
@pytest.mark.parametrize("seed", seeds(10))
def test_the_pieces_of_an_interval_tile_it_and_agree_with_the_formula(seed, cutter):
    formula = random_formula(Random(seed))
    pieces = cutter(formula, x, Between(-3, 4), Context())
    assert all(is_smooth(part) for _, part in pieces)
    for point in (sp.Rational(6 * n + 1, 18) for n in range(-9, 12)):
        assert [part.subs(x, point) for space, part in pieces if space.lo < point < space.hi] == [
            formula.subs(x, point)
        ]


@pytest.mark.parametrize("seed", seeds(10))
def test_the_pieces_of_a_sum_keep_each_term(seed):
    random = Random(seed)
    formula = random_formula(random) + random.choice([0, sp.Mod(x, 3), sp.floor(x / 2), (-2) ** x])
    pieces = cut(formula, x, Steps(-5, 6), Context())
    terms = [part.subs(x, point) for space, part in pieces for point in points(space)]
    assert sorted(terms) == sorted(formula.subs(x, n) for n in range(-5, 7))


@pytest.mark.parametrize("seed", seeds(4))
def test_a_cut_that_moves_with_a_parameter_gives_each_case(seed):
    formula = random_formula(Random(seed), shift=a)

    def area(term, context):
        primitives = (
            (space, sp.Poly(part, x).integrate().as_expr()) for space, part in cut(term, x, Between(0, 2), context)
        )
        return sp.Add(*(one.subs(x, space.hi) - one.subs(x, space.lo) for space, one in primitives))

    found, height = by_cases(area, formula, Context()), sp.lambdify([x, a], formula.rewrite(sp.Piecewise), "math")
    for value in -1, 0, 0.5, 1, 2, 3:
        midpoints = sum(height((n + 0.5) / 200, value) for n in range(400)) / 200
        assert float(found.subs(a, value)) == pytest.approx(midpoints, abs=1e-3)
