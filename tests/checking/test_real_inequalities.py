"""Tight inequalities in a few real variables are proved by the kernel, and their near misses are not."""

from random import Random

import pytest
import sympy as sp
from sympy import Abs, Rational, exp, log, sqrt

import mkc_symbolic as mkc
from mkc_symbolic.analysis import signs
from mkc_symbolic.recheck import main as recheck
from mkc_symbolic.terms import NonNegative, Positive
from tests.seeds import seeds

a, b, c, d, e, f, t = sp.symbols("a b c d e f t", positive=True)
x, y = sp.symbols("x y", real=True)
z = sp.Symbol("z")


def entropy(*masses):
    return -sum(one * log(one) for one in (*masses, 1 - sum(masses)))


def divergence(first, second):
    return first * log(first / second) + (1 - first) * log((1 - first) / (1 - second))


TRUE = {
    "log-sum, three terms": (
        a * log(a / b) + c * log(c / d) + e * log(e / f),
        ">=",
        (a + c + e) * log((a + c + e) / (b + d + f)),
    ),
    "entropy on a closed range": (entropy(z), "<=", log(2), [z >= 0, z <= 1]),
    "entropy by the odds": (entropy(1 / (1 + t)), "<=", log(2)),
    "entropy above a parabola": (entropy(a), ">=", 4 * a * (1 - a) * log(2), a < 1),
    "entropy of three masses": (entropy(a, b), "<=", log(3), a + b < 1),
    "entropy is concave": (entropy((a + b) / 2), ">=", (entropy(a) + entropy(b)) / 2, [a < 1, b < 1]),
    "binary Pinsker": (divergence(a, b), ">=", 2 * (a - b) ** 2, [a < 1, b < 1]),
    "strict Gibbs": (divergence(a, b), ">", 0, [a < 1, b < 1, sp.Ne(a, b)]),
    "weighted means": (a**t * b ** (1 - t), "<=", t * a + (1 - t) * b, t < 1),
    "Young": (a * b, "<=", a ** (1 + t) / (1 + t) + b ** (1 + 1 / t) / (1 + 1 / t)),
    "Fenchel": (a * y, "<=", a * log(a) - a + exp(y)),
    "log-sum-exp": (log(exp(x) + exp(y)), ">=", t * x + (1 - t) * y + entropy(t), t < 1),
    "normal laws": (log(b / a) + (a**2 + (x - y) ** 2) / (2 * b**2), ">=", Rational(1, 2)),
}


@pytest.mark.parametrize("name", TRUE)
def test_both_checkers_accept_the_proof(name, tmp_path):
    verdict = mkc.check(*TRUE[name], timeout=300)
    assert verdict.status == ("conditional" if len(TRUE[name]) == 4 else "proved")
    assert verdict.unchecked == ()
    assert recheck([str(verdict.certificate(tmp_path / "claim.json"))]) == 0


@pytest.mark.parametrize(
    "goal",
    [
        NonNegative(Rational(693, 1000) - entropy(a)),
        NonNegative(divergence(a, b) - Rational(201, 100) * (a - b) ** 2),
        NonNegative(entropy(a) - 4 * a * (1 - a) * log(2) - Rational(1, 10**30)),
        Positive(log(2) - entropy(a)),
        Positive(divergence(a, b)),
    ],
    ids=str,
)
def test_a_near_miss_has_no_proof(goal):
    assert signs.inequality(goal, [Positive(1 - a), Positive(1 - b)]) is None


CONVEX = [a * log(a), -log(a), -sqrt(a), 1 / a, a**2, -log(1 + a), Abs(a - 7)]


@pytest.mark.parametrize("seed", seeds(8))
def test_a_line_is_proved_below_a_convex_function_just_when_it_is(seed):
    random = Random(seed)
    curve = sum(random.randint(1, 3) * one for one in random.sample(CONVEX, 2))
    touch, error = Rational(random.randint(1, 9), random.randint(2, 4)), random.choice([0, 0, Rational(1, 50)])
    gap = curve - curve.subs(a, touch) - (curve.diff(a).subs(a, touch) + error) * (a - touch)
    at = sp.lambdify(a, gap, "math")
    holds = min(at(float(touch) * 1.001**n) for n in range(-3000, 3000)) > -1e-12
    theorem = signs.inequality(NonNegative(gap))
    assert (theorem is not None) == holds == (error == 0)
    assert theorem is None or (theorem.conclusion, theorem.hypotheses) == (NonNegative(gap), frozenset())
