"""The front end for signs, against floats on a grid."""

from itertools import product
from random import Random

import pytest
import sympy as sp

from mkc_symbolic.analysis import signs
from mkc_symbolic.analysis.context import Context
from mkc_symbolic.terms import Between, In, NonNegative, NonZero, Positive, Steps
from tests.seeds import seeds

a, b = sp.symbols("a b", real=True)
k = sp.Symbol("k", integer=True)
GRID = [dict(zip((a, b, k), at, strict=True)) for at in product(*[[n / 2 for n in range(-5, 6)]] * 2, range(-1, 5))]
FACTS = [  # each with what it says, in Python
    (Positive(a), lambda p: p[a] > 0),
    (NonNegative(a - b), lambda p: p[a] >= p[b]),
    (NonZero(b - a), lambda p: p[a] != p[b]),
    (Positive(1 - b**2), lambda p: abs(p[b]) < 1),
    (In(b, Between(0, 2)), lambda p: 0 < p[b] < 2),
    (In(k, Steps(0, 3)), lambda p: 0 <= p[k] <= 3),
]
SHAPES = [
    lambda u, v: u + v,
    lambda u, v: u - v,
    lambda u, v: u * v,
    lambda u, v: u**2 + v,
    lambda u, v: sp.exp(u) * v,
    lambda u, v: sp.Abs(u) - v,
    lambda u, v: sp.Max(u, v),
]


def random_term(random, depth):
    if depth == 0:
        return random.choice([a, b, k, a - b, sp.S.One, b**2])
    return random.choice(SHAPES)(random_term(random, depth - 1), random_term(random, random.randrange(depth)))


def random_question(seed):
    random = Random(seed)
    facts = random.sample(FACTS, 3)
    points = [point for point in GRID if all(holds(point) for _, holds in facts)]
    return Context(effort=1).given(*(fact for fact, _ in facts)), random_term(random, 1 + seed % 2), points


@pytest.mark.parametrize("seed", seeds(2))
def test_every_sign_that_occurs_is_allowed_for(seed):
    informative = 0
    for question in range(8 * seed, 8 * seed + 8):
        context, term, points = random_question(question)
        value = sp.lambdify([a, b, k], term, "math")
        values = [round(value(*point.values()), 9) for point in points]
        assert {(one > 0) - (one < 0) for one in values} <= context.signs(term), (term, tuple(context))
        informative += len(context.signs(term)) < 3
    assert informative


def test_a_weak_bound_that_is_never_met_is_strict():
    facts = NonNegative(a - b), NonZero(b - a)
    assert Context.of(facts).is_positive(a - b)
    for goal in NonZero(a - b), Positive(a - b):
        theorem = signs.prove(goal, facts)
        assert theorem.conclusion == goal
        assert theorem.hypotheses <= set(facts)
    assert signs.prove(Positive(a - b), facts[:1]) is None


def test_a_term_with_no_value_somewhere_has_no_sign():
    assert Context().signs(1 / a**2) == {-1, 0, 1}
    assert Context.of([NonZero(a)]).signs(1 / a**2) == {1}
