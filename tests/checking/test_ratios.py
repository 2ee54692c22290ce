"""Claims about two laws that follow from one inequality in their ratio."""

import math
from random import Random

import pytest
import sympy as sp
from sympy import Abs, Rational, exp, log, oo, sqrt

import mkc_symbolic as mkc
from mkc_symbolic.recheck import main as recheck
from tests.seeds import seeds

x, y = sp.symbols("x y", real=True)
i = sp.Symbol("i", integer=True)
s = sp.Symbol("s", positive=True)
p, q = (mkc.Density.abstract(name, {x: sp.Reals}).expr for name in "pq")


def whole(body, *variables):
    return sp.Integral(body, *((one, -oo, oo) for one in variables or [x]))


KL, TV, OVERLAP = whole(p * log(p / q)), whole(Abs(p - q)) / 2, whole(sqrt(p * q))
HELLINGER, TRIANGULAR = whole((sqrt(p) - sqrt(q)) ** 2), whole((p - q) ** 2 / (p + q))
JS = (whole(p * log(2 * p / (p + q))) + whole(q * log(2 * q / (p + q)))) / 2


def on_the_naturals():
    first, second = (mkc.Density.abstract(name, {i: sp.S.Naturals0}) for name in "pq")
    return mkc.kl(second, first) / log(2), ">=", sp.Sum(Abs(first.expr - second.expr), (i, 0, oo)) ** 2 / (2 * log(2))


def in_two_variables():
    first, second = (mkc.Density.abstract(name, {x: sp.Reals, y: sp.Reals}) for name in "pq")
    return whole(Abs(first.expr - second.expr), x, y), "<=", sqrt(2 * mkc.kl(first, second))


def term_by_term():
    first, second = (mkc.Density.abstract(name, {i: sp.FiniteSet(1, 2, 5)}) for name in "pq")
    distance = sum(Abs(first.expr - second.expr).subs(i, state) for state in (1, 2, 5))
    return distance, "<=", sqrt(2 * mkc.kl(first, second))


def of_information():
    joint = mkc.Density.abstract("p", {x: sp.Reals, y: sp.Reals})
    apart = whole(joint.expr, x) * whole(joint.expr, y)
    return mkc.mutual_information(joint, x, y), ">=", whole(Abs(joint.expr - apart), x, y) ** 2 / 2


TRUE = {
    "a strict bound": lambda: (HELLINGER, "<", Rational(5, 2)),
    "a chord": lambda: (JS, "<=", TV * log(2)),
    "under roots": lambda: (sqrt(TRIANGULAR), "<=", sqrt(2 * HELLINGER)),
    "a square": lambda: (TV**2, "<=", HELLINGER),
    "mirrored tangents": lambda: (TV**2, "<=", 1 - OVERLAP**2),
    "one tangent": lambda: (KL, ">=", -2 * log(OVERLAP)),
    "two tangents": lambda: (TV, "<=", 1 - exp(-KL) / 2),
    "a parameter": lambda: (whole(p**s * q ** (1 - s)), "<=", 1, s < 1),
    "an assumed bound": lambda: (TV, "<=", sqrt(s / 2), s >= KL),
    "on the naturals": on_the_naturals,
    "in two variables": in_two_variables,
    "term by term": term_by_term,
    "of information": of_information,
}


@pytest.mark.parametrize("name", TRUE)
def test_both_checkers_accept_the_proof(name, tmp_path):
    verdict = mkc.check(*(arguments := TRUE[name]()), timeout=300)
    assert verdict.status == ("conditional" if len(arguments) == 4 else "proved")
    assert verdict.unchecked == ()
    assert recheck([str(verdict.certificate(tmp_path / "claim.json"))]) == 0


def test_only_the_integrals_of_the_claim_are_supposed_finite():
    verdict = mkc.check(TV**2, "<=", HELLINGER, timeout=300)
    assert sum("finite" in str(one) for one in verdict.hypotheses) == 2


def test_the_rewriting_of_a_minimum_is_named():
    verdict = mkc.check(whole(sp.Min(p, q)), "==", 1 - TV, timeout=300)
    assert verdict.status == "proved"
    assert ["Min" in step for step in verdict.unchecked] == [True]


BOUNDED = [(sqrt(s) - 1) ** 2, (s - 1) ** 2 / (s + 1), s * log(2 * s / (1 + s)) + log(2 / (1 + s))]


@pytest.mark.parametrize("seed", seeds(6))
def test_a_constant_is_proved_just_when_laws_on_two_points_allow_it(seed):
    """Those laws give the best constant between any two f-divergences."""
    random = Random(seed)
    larger, (smaller, power) = random.choice(BOUNDED), random.choice([(Abs(s - 1), 2), *((one, 1) for one in BOUNDED)])
    larger += random.randint(1, 3) * random.choice([s * log(s), -log(s), (s - 1) ** 2])
    masses = [1 / (1 + math.exp(n / 3)) for n in range(-24, 25)]

    def values(f):
        at = sp.lambdify(s, f, "math")
        return [b * at(a / b) + (1 - b) * at((1 - a) / (1 - b)) for a in masses for b in masses if a != b]

    best = min(first / second**power for first, second in zip(values(larger), values(smaller), strict=True))
    holds = seed % 3 > 0
    constant = Rational(round(best * (0.85 if holds else 1.1) * 100), 100)
    first, second = (whole(q * one.subs(s, p / q)) for one in (larger, smaller))
    assert mkc.check(first, ">=", constant * second**power, timeout=300).status == ("proved" if holds else "refuted")
