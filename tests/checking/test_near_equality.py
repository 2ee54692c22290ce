"""Claims that fail only close to where they are tight. A witness is checked by putting it back in."""

from itertools import product
from random import Random

import numpy as np
import pytest
import sympy as sp
from sympy import Abs, Integral, S, exp, log, oo, pi, sqrt

import mkc_symbolic as mkc
from mkc_symbolic import entropy, expectation, kl, mutual_information
from mkc_symbolic.checking.general.descent.family import as_rational
from mkc_symbolic.checking.general.descent.floats import EntryMeter, FloatValues
from mkc_symbolic.checking.general.descent.steps import StepFamily
from mkc_symbolic.checking.general.statement import read_statement
from mkc_symbolic.checking.question import read_question
from mkc_symbolic.checking.witnesses.exact_values import ExactValues
from mkc_symbolic.checking.witnesses.examination import examine
from tests.seeds import seeds

x, y = sp.symbols("x y", real=True)
i, j, k = sp.symbols("i j k", integer=True)
r = sp.Symbol("r", positive=True)
LINE, BITS = {x: sp.Reals}, dict.fromkeys((i, j, k), sp.Range(2))
DECLARED = {
    **dict.fromkeys("pq", LINE),
    **{name: {i: sp.Range(4)} for name in "ab"},
    "bits": BITS,
    "ray": {x: sp.Interval(0, oo)},
    "counts": {i: sp.Naturals0},
    "plane": {x: sp.Reals, y: sp.Interval(-1, 2)},
}


class Laws:
    """Abstract densities by name, or else those of a witness."""

    def __init__(self, witness=None):
        self.witness = witness or {}

    def __getattr__(self, name):
        if name in self.witness:
            return self.witness[name]
        if name in DECLARED:
            return mkc.Density.abstract(name, DECLARED[name])
        return mkc.Kernel.abstract(name, {j: sp.Range(2)}, given=DECLARED["a"])


def variation(p, q):
    return mkc.f_divergence(sp.Lambda(r, Abs(r - 1) / 2), p, q)


def chi_squared(p, q):
    return mkc.f_divergence(sp.Lambda(r, (r - 1) ** 2), p, q)


def gaussian_bound(s):
    return log(2 * pi * sp.E * expectation(s.p, x**2)) / 2


def through(s, law):
    return mkc.Conditional(s.T)(law)


FALSE = {
    "Pinsker": lambda s: (kl(s.p, s.q), ">=", 2.0001 * variation(s.p, s.q) ** 2),
    "Hellinger": lambda s: (kl(s.a, s.b), ">=", 1.01 * mkc.f_divergence(sp.Lambda(r, (sqrt(r) - 1) ** 2), s.a, s.b)),
    "chi-squared by variation": lambda s: (chi_squared(s.a, s.b), ">=", 4.01 * variation(s.a, s.b) ** 2),
    "KL by chi-squared": lambda s: (kl(s.p, s.q), "<=", 0.99 * chi_squared(s.p, s.q)),
    "every state counts": lambda s: (entropy(s.a), "<=", 0.999 * log(4)),
    "a copy": lambda s: (mutual_information(s.bits, i, j), "<=", 0.99 * entropy(s.bits, of=i)),
    "data processing": lambda s: (kl(through(s, s.a), through(s, s.b)), "<=", 0.99 * kl(s.a, s.b)),
    "a narrow law": lambda s: (expectation(s.p, x**2), ">=", 1.001 * expectation(s.p, x) ** 2),
    "a correlation": lambda s: (
        expectation(s.plane, x * y) ** 2,
        "<=",
        0.99 * expectation(s.plane, x**2) * expectation(s.plane, y**2),
    ),
    "Jensen": lambda s: (expectation(s.p, exp(x)), ">=", 1.01 * exp(expectation(s.p, x))),
    "a normal law": lambda s: (entropy(s.p), "<=", gaussian_bound(s) - 0.01),
    "Cramer-Rao": lambda s: (
        expectation(s.p, x**2) * Integral(s.p.expr.diff(x) ** 2 / s.p.expr, (x, -oo, oo)),
        ">=",
        1.01,
    ),
    "a Laplace law": lambda s: (entropy(s.p), "<=", log(2 * sp.E * expectation(s.p, Abs(x))) - 0.01),
    "a probability": lambda s: (expectation(s.ray, x > 2), "<=", 0.49 * expectation(s.ray, x)),
    "a parity": lambda s: (mutual_information(s.bits, i, j, given=k), "<=", mutual_information(s.bits, i, j)),
    "independence": lambda s: (
        mutual_information(s.bits, i, j, given=k),
        "==",
        0,
        (mutual_information(s.bits, i, j), 0),
    ),
    "a given mean": lambda s: (expectation(s.a, i**2), ">=", 0.301, (expectation(s.a, i), S(3) / 10)),
    "a given variance": lambda s: (entropy(s.p), "<=", 1.84, (expectation(s.p, x**2), S(7) / 3)),
    "a mean on a ray": lambda s: (entropy(s.ray), "<=", 0.99 + log(3), (expectation(s.ray, x), 3)),
    "a mean count": lambda s: (entropy(s.counts), "<=", 1.99 * log(2), (expectation(s.counts, i), 1)),
    "strict at the uniform law": lambda s: (entropy(s.a), "<", log(4)),
    "strict at a normal law": lambda s: (entropy(s.p), "<", gaussian_bound(s)),
}


@pytest.mark.parametrize("name", FALSE)
def test_a_near_miss_is_refuted_by_its_witness(name):
    lhs, relation, rhs, *equations = FALSE[name](Laws())
    verdict = mkc.check(lhs, relation, rhs, [sp.Eq(*one) for one in equations], timeout=120)
    assert verdict.status == "refuted", verdict.reason
    lhs, relation, rhs, *equations = FALSE[name](Laws(verdict.witness))
    gap, *residuals = (sp.Float(mkc.evaluate(1 + a - b, 20), 20) - 1 for a, b in [(lhs, rhs), *equations])
    assert not sp.Rel(0 if abs(gap) < 1e-15 else gap, 0, relation)
    assert all(abs(one) < 1e-15 for one in residuals)


def test_a_symbol_that_names_an_entropy_takes_its_exact_value():
    verdict = mkc.check(entropy(Laws().bits, of=i), "<=", 0.99 * r, sp.Eq(entropy(Laws().bits), r), timeout=120)
    law, level = verdict.witness["bits"], verdict.witness[r]
    assert mkc.evaluate(entropy(law) - level + 1) == pytest.approx(1)
    assert mkc.evaluate(entropy(law, of=i) / level) > 0.99


def test_more_states_than_a_descent_lists():
    assert mkc.check(entropy(mkc.Density.abstract("p", {i: sp.Range(128)})), "<", log(128)).status == "refuted"


@pytest.mark.parametrize("seed", seeds(6))
def test_a_moment_of_a_step_density_is_the_sum_over_its_boxes(seed):
    """Both in floating point, and by the exact arithmetic that examines a witness."""
    random, law = Random(seed), Laws().plane
    powers = [(random.randint(-3, 3) or 1, random.randint(0, 3), random.randint(0, 2)) for _ in range(3)]
    body = sum(weight * x**m * y**n for weight, m, n in powers)
    question = read_question(Integral(body * law.expr, (x, -oo, oo), (y, -1, 2)), ">=", S.Zero, ())
    family = StepFamily(read_statement(question), {}, 2)
    numbers = np.array([[random.randint(1, 9) / 2] for _ in family.bounds])
    witness = family.witness([as_rational(one) for one in numbers[:, 0]])
    expected = 0
    for height, box in witness["plane"].expr.args[:-1]:
        ends = {var: sorted(test.rhs for test in box.args if test.lhs == var) for var in (x, y)}
        for (weight, m, n), (a, b) in product(powers, product((0, 1), repeat=2)):
            corner = ends[x][a] ** (m + 1) / (m + 1) * ends[y][b] ** (n + 1) / (n + 1)
            expected += (-1) ** (a + b) * weight * height * corner
    assert ExactValues(question, witness, 0).side(question.lhs, {}) == expected
    value = FloatValues(family.batch(numbers, False), EntryMeter())(family.statement.lhs)
    assert value[0] == pytest.approx(float(expected), abs=1e-9)


def test_a_moment_of_an_infinite_ratio_refutes_nothing():
    """Where q is 0 the integrand is -oo to the left of 0, and oo to the right."""
    s = Laws()
    question = read_question(Integral(x * s.p.expr / s.q.expr, (x, -1, 9)), "<=", S.Zero, ())
    p, q = (mkc.Density(sp.Piecewise((S(1) / 10, (x >= a) & (x < a + 10)), (0, True)), LINE) for a in (-1, 9))
    assert examine(question, {"p": p, "q": q}).status == "unknown"
