"""What the kernel is told, and what it concludes, against brute force."""

import random

import numpy as np
import pytest
import sympy as sp

import mkc_symbolic as mkc
from mkc_symbolic.derivation.replay.translation import Translation
from mkc_symbolic.terms import Delta, Int
from tests.seeds import seeds

pytestmark = pytest.mark.usefixtures("here")
n, m = sp.symbols("n m", integer=True)
u, x = sp.symbols("u x", real=True)
p = sp.Function("p", real=True)


def value(term, at):
    """A sum is taken term by term, so that an empty one asks nothing of its body."""
    if isinstance(term, Int):
        lo, hi = (value(end, at) for end in term.space.args)
        return sp.Add(*(value(term.body, at | {term.var: sp.Integer(j)}) for j in range(lo, sp.floor(hi) + 1)))
    if isinstance(term, sp.Piecewise):
        return value(next(piece for piece, test in term.args if value(test, at)), at)
    if not term.args:
        return at.get(term, term)
    return at.get(term.func, sp.KroneckerDelta if isinstance(term, Delta) else term.func)(
        *(value(part, at) for part in term.args)
    )


def condition(draw, depth):
    if depth and draw.random() < 0.5:
        parts = condition(draw, depth - 1), condition(draw, depth - 1)
        return draw.choice([sp.And(*parts), sp.Or(*parts), sp.Not(sp.And(*parts))])
    relation = draw.choice([sp.Lt, sp.Le, sp.Gt, sp.Ge, sp.Eq, sp.Ne])
    return relation(draw.choice([x, n, x + n, 2 * x - n]), draw.randint(-1, 1))


def formula(draw, depth):
    if not depth:
        return draw.choice([x, n, x * n + 1, sp.S(draw.randint(-2, 2))])
    first, second = formula(draw, depth - 1), formula(draw, depth - 1)
    cases = sp.Piecewise((first, condition(draw, 2)), (1 / (x - n), sp.Ne(x, n) & condition(draw, 0)), (second, True))
    plain = formula(draw, 0)
    others = sp.Max(plain, x), sp.Min(plain, n, 1), sp.sign(plain), sp.Heaviside(plain), sp.KroneckerDelta(n, plain)
    return draw.choice([cases, cases, first * second, first + draw.choice(others)])


@pytest.mark.parametrize("seed", seeds(40))
def test_a_translated_term_has_the_same_values(seed):
    term, translation = formula(random.Random(seed), 2), Translation()
    inward = translation.inward(term)
    assert not inward.has(sp.Piecewise, sp.core.function.AppliedUndef)
    for at in ({x: sp.Rational(i, 2), n: sp.Integer(j)} for i in range(-2, 3) for j in range(-1, 2)):
        assert value(inward, at) == value(term, at) == value(translation.shown(inward), at)


def divergence(first, second):
    return first @ np.log(first / second)


def operator_and_contraction(draw, size):
    """An operator on 0, …, size - 1, and its contraction of two arrays from the definition."""
    states, kind = np.arange(size), draw.choice(["jumps", "kernel", "lumping", "mixture", "likelihood"])
    if kind == "jumps":
        step, rate = draw.choice([-1, 1, 2]), draw.randint(1, 3)
        rates = (states[:, None] + step == states) * (rate + states[:, None])
        flow = rates - np.diag(rates.sum(1))
        return (
            mkc.Jumps([({n: n + step}, rate + n)]),
            lambda a, b: (b @ flow) @ (a / b) - (a @ flow) @ (np.log(a / b) + 1),
        )
    if kind == "likelihood":
        return mkc.Likelihood(), divergence
    if kind == "mixture":
        noise = mkc.Density(sp.Rational(1, size), {n: sp.Range(size)})
        return (
            mkc.Mixture(noise, sp.Rational(1, 3)),
            lambda a, b: divergence(a, b) - 3 * divergence((a + 2 / size) / 3, (b + 2 / size) / 3),
        )
    if kind == "lumping":
        cut = draw.randrange(1, size)
        operator, matrix = mkc.Lumping([n < cut, n >= cut]), np.c_[states < cut, states >= cut]
    else:
        ones = (n + 1) / sp.Integer(size + draw.randint(1, 3))
        kernel = mkc.Kernel(m * ones + (1 - m) * (1 - ones), {m: sp.Range(2)}, given={n: sp.Range(size)})
        column = np.array([float(ones.subs(n, state)) for state in states])
        operator, matrix = mkc.Conditional(kernel), np.c_[1 - column, column]
    return operator, lambda a, b: divergence(a, b) - divergence(a @ matrix, b @ matrix)


@pytest.mark.parametrize("seed", seeds(10))
def test_the_theorem_gives_the_contraction_with_its_constant(seed):
    draw = random.Random(seed)
    size = draw.randint(3, 4)
    operator, contraction = operator_and_contraction(draw, size)
    model = sp.exp(u * draw.choice([n, n**2, n * (2 - n)])) * (n + draw.randint(1, 2))
    derivation = mkc.derive(operator, mkc.Density(model, {n: sp.Range(size)}, normalized=False)).derivation
    assert derivation.unchecked == ()
    data, setting = np.random.default_rng(seed).dirichlet([3] * size), {u: sp.Rational(draw.randint(-9, 9), 10)}
    masses = np.array([float(model.subs(setting).subs(n, state)) for state in range(size)])
    at = setting | {p: lambda state: sp.Float(data[state]), sp.Symbol("Z", real=True): sp.Float(masses.sum())}
    expected = contraction(data, masses if isinstance(operator, mkc.Mixture) else masses / masses.sum())
    assert float(value(derivation.theorem.conclusion.rhs, at)) == pytest.approx(expected, abs=1e-10)
