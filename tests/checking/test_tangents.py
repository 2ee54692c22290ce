"""Claims of the kinds of Jensen and of Cauchy and Schwarz. The second checker confirms each proof."""

import math
from random import Random

import pytest
import sympy as sp
from sympy import Abs, Integral, Rational, Sum, exp, log, oo, sqrt

import mkc_symbolic as mkc
from mkc_symbolic import expectation as mean
from mkc_symbolic.bounded import in_place
from mkc_symbolic.checking.general.prover import GeneralProver
from mkc_symbolic.checking.general.statement import read_statement
from mkc_symbolic.checking.general.tangents import by_tangents_and_squares
from mkc_symbolic.checking.question import read_question
from mkc_symbolic.errors import Inconclusive
from mkc_symbolic.recheck import main as recheck
from mkc_symbolic.terms import Integrable
from tests.seeds import seeds

x, y, c = sp.symbols("x y c", real=True)
s = sp.Symbol("s", positive=True)
i, n = sp.Symbol("i", integer=True), sp.Symbol("n", integer=True, positive=True)
f, g = sp.Function("f", real=True), sp.Function("g", real=True)
a, w = sp.IndexedBase("a", real=True), sp.IndexedBase("w", positive=True)
p, q, u, v = (mkc.Density.abstract(name, {x: sp.Reals}) for name in "pquv")
ray = mkc.Density.abstract("p", {x: sp.Interval(0, oo)})
unit = mkc.Density.abstract("p", {x: sp.Interval(0, 1)})
pair = mkc.Density.abstract("p", {x: sp.Reals, y: sp.Reals})
channel = mkc.Conditional(mkc.Kernel.abstract("T", {y: sp.Reals}, given={x: sp.Reals}))


def line(body, var=x):
    return Integral(body, (var, -oo, oo))


def total(body):
    return Sum(body, (i, 0, n - 1))


def variance(law, value):
    return mean(law, value**2) - mean(law, value) ** 2


def fisher(law, lo=-oo, hi=oo):
    return Integral(law.expr.diff(x) ** 2 / law.expr, (x, lo, hi))


def processed(generator):
    return tuple(mkc.f_divergence(sp.Lambda(s, generator), *laws) for laws in ((p, q), (channel(p), channel(q))))


def overlap(first, second):
    return line(sqrt(first * second))


# The first side is at least the second, under any assumption that follows.
TRUE = {
    "exponential": lambda: (mean(p, exp(x)), exp(mean(p, x))),
    "logarithm in bits": lambda: (log(mean(ray, x), 2), mean(ray, log(x, 2))),
    "absolute value": lambda: (mean(p, Abs(x)), Abs(mean(p, x))),
    "cube of an absolute value": lambda: (mean(p, Abs(f(x)) ** 3), Abs(mean(p, f(x))) ** 3),
    "Lyapunov": lambda: (mean(ray, x**3) ** Rational(1, 3), sqrt(mean(ray, x**2))),
    "powers of moments": lambda: (mean(ray, x**3) ** 2, mean(ray, x**2) ** 3),
    "logarithms of moments": lambda: (log(mean(ray, x**2)), 2 * log(mean(ray, x))),
    "symbolic power": lambda: (mean(ray, x**s), mean(ray, x) ** s, s > 1),
    "given mean": lambda: (mean(p, exp(x)), exp(c), sp.Eq(mean(p, x), c)),
    "two laws": lambda: (mean(p, x**4) + mean(q, exp(x)), mean(p, x) ** 4 + exp(mean(q, x))),
    "bounded function": lambda: (s * line(Abs(p.expr - q.expr)), Abs(mean(p, f(x)) - mean(q, f(x))), Abs(f(x)) <= s),
    "mean deviation": lambda: (sqrt(variance(p, x)), mean(p, Abs(x - mean(p, x)))),
    "collision entropy": lambda: (mkc.entropy(p), -log(line(p.expr**2))),
    "weighted sum": lambda: (total(w[i] * exp(a[i])) / total(w[i]), exp(total(w[i] * a[i]) / total(w[i]))),
    "functions that may vanish": lambda: (line(f(x) ** 2) * line(g(x) ** 2), line(f(x) * g(x)) ** 2),
    "Minkowski": lambda: (sqrt(line(f(x) ** 2)) + sqrt(line(g(x) ** 2)), sqrt(line((f(x) + g(x)) ** 2))),
    "array": lambda: (n * total(a[i] ** 2), total(a[i]) ** 2),
    "length of an interval": lambda: (2 * Integral(f(x) ** 2, (x, 0, 2)), Integral(f(x), (x, 0, 2)) ** 2),
    "covariance": lambda: (
        variance(pair, x) * variance(pair, y),
        (mean(pair, x * y) - mean(pair, x) * mean(pair, y)) ** 2,
    ),
    "Hammersley, Chapman and Robbins": lambda: (
        (line(p.expr**2 / q.expr) - 1) * variance(q, f(x)),
        (mean(p, f(x)) - mean(q, f(x))) ** 2,
    ),
    "Fisher information at a bounded moment": lambda: (fisher(p), 1 / s, mean(p, x**2) <= s),
    "total variance": lambda: (line(line(y * pair.expr, y) ** 2 / line(pair.expr, y)), mean(pair, y) ** 2),
    "kurtosis": lambda: (mean(p, x**4), mean(p, x**3) ** 2 + 1, sp.Eq(mean(p, x), 0), sp.Eq(mean(p, x**2), 1)),
    "divided by Fisher information": lambda: (variance(p, x), 1 / fisher(p)),
    "data processing for total variation": lambda: processed(Abs(s - 1)),
    "mixtures": lambda: (
        overlap((p.expr + 2 * u.expr) / 3, (q.expr + 2 * v.expr) / 3),
        (overlap(p.expr, q.expr) + 2 * overlap(u.expr, v.expr)) / 3,
    ),
}
# The uniform law has no Fisher information, and the normal law meets the bound 1.
FALSE = {
    "Fisher information on an interval": lambda: (mean(unit, x**2) * fisher(unit, 0, 1), 1),
    "Fisher information with a larger bound": lambda: (mean(p, x**2) * fisher(p), Rational(101, 100)),
    "a cube on the whole line": lambda: (mean(p, x**3), mean(p, x) ** 3),
    "data processing backwards": lambda: processed((s - 1) ** 2)[::-1],
    "no weight": lambda: (line(f(x) ** 2), line(f(x)) ** 2),
}


def by_this_method(lhs, rhs):
    with in_place():
        statement = read_statement(read_question(sp.S(lhs), ">=", sp.S(rhs), ()))
        return by_tangents_and_squares(
            GeneralProver(statement, [by_tangents_and_squares]), statement.lhs, statement.rhs, False
        )


@pytest.mark.parametrize("name", TRUE)
def test_a_true_claim_is_proved(name, tmp_path):
    lhs, rhs, *assumed = TRUE[name]()
    verdict = mkc.check(lhs, ">=", rhs, assumed, timeout=300)
    assert (verdict.status, verdict.unchecked) == ("conditional" if assumed else "proved", ())
    assert recheck([str(verdict.certificate(tmp_path / "claim.json"))]) == 0


@pytest.mark.parametrize("name", FALSE)
def test_a_false_claim_is_not(name):
    with pytest.raises(Inconclusive):
        by_this_method(*FALSE[name]())


def test_integration_by_parts_asks_only_that_the_typed_integrals_converge():
    theorem = by_this_method(mean(p, x**2) * fisher(p), 1)
    finite = {one.term for one in theorem.hypotheses if isinstance(one, Integrable)}
    assert {one for one in finite if not one.body.is_Function} == set(theorem.conclusion.lhs.args)


@pytest.mark.parametrize("seed", seeds(8))
def test_of_the_two_directions_the_one_that_finite_laws_show_is_proved(seed):
    random = Random(seed)
    power = Rational(random.choice([-4, -1, 1, 3, 5, 8]), 2)
    outer = sp.Lambda(s, random.choice([s**power, s * log(s), log(1 + s), exp(-s), 1 / (2 + s), log(s)]))
    inner = random.choice([x, x**2, 1 + x, sqrt(x), exp(x)])
    points, masses = ([random.uniform(0.2, 2) for _ in range(4)] for _ in range(2))

    def average(value):
        return math.fsum(mass * value.subs(x, point) for mass, point in zip(masses, points, strict=True)) / sum(masses)

    sides = [Integral(outer(inner) * ray.expr, (x, 0, oo)), outer(Integral(inner * ray.expr, (x, 0, oo)))]
    high, low = sides if average(outer(inner)) > outer(average(inner)) else sides[::-1]
    assert by_this_method(high, low).conclusion.symbol == ">="
    with pytest.raises(Inconclusive):
        by_this_method(low, high)


def test_a_greater_of_two_is_read_by_absolute_values_and_says_so():
    verdict = mkc.check(line(sp.Max(x, 0) * p.expr), ">=", sp.Max(mean(p, x), 0), timeout=300)
    assert verdict.status == "proved"
    assert "Max" in verdict.unchecked[0]
