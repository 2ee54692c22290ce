"""The theorem behind ``.validity``: that usual laws have one, that it says the right thing, and that it guards."""

from itertools import pairwise
from random import Random

import pytest
import sympy as sp
from scipy.integrate import quad
from sympy import Eq, FiniteSet, Interval, Naturals0, Piecewise, Range, Rational, Reals, exp, pi, sqrt

from mkc_symbolic import Circle, Conditional, Density, InputError, Kernel, Power, evaluate, maximum_entropy
from mkc_symbolic.densities.validity import checks, proof, statement
from mkc_symbolic.terms import Int, NonNegative, Positive
from mkc_symbolic.verdict import Verdict
from tests.seeds import seeds

pytestmark = pytest.mark.usefixtures("here")
x, y, m, r = sp.symbols("x y m r", real=True)
a, b = sp.symbols("a b", positive=True)
j, k = sp.symbols("j k", integer=True)
v = sp.IndexedBase("v")
HALF, RAY, UNIT, BIT = sp.S.Half, Interval(0, sp.oo), Interval(0, 1), FiniteSet(0, 1)


def normal(var, mean, spread):
    return exp(-((var - mean) ** 2) / (2 * spread**2)) / (sqrt(2 * pi) * spread)


USUAL = {
    "normal": lambda: Density(normal(x, m, a), {x: Reals}),
    "gamma": lambda: Density(b**a * x ** (a - 1) * exp(-b * x) / sp.gamma(a), {x: RAY}),
    "beta": lambda: Density(x ** (a - 1) * (1 - x) ** (b - 1) / sp.beta(a, b), {x: UNIT}),
    "poisson": lambda: Density(exp(-a) * a**k / sp.factorial(k), {k: Naturals0}),
    "laplace": lambda: Density(exp(-abs(x - m) / b) / (2 * b), {x: Reals}),
    "von mises": lambda: Density(exp(a * sp.cos(x - m)) / (2 * pi * sp.besseli(0, a)), {x: Circle}),
    "table": lambda: Density.from_table({0: 0.1, 1: 0.2, 2: 0.7}, k),
    "symbolic table": lambda: Density.from_table({0: r, 1: 1 - r}, k),
    "product": lambda: Density(normal(x, m, b) * a * exp(-a * y), {x: Reals, y: RAY}),
    "triangle": lambda: Density(2, {x: UNIT, y: Interval(0, x)}),
    "mixture": lambda: Density(r * normal(x, m, a) + (1 - r) * normal(x, 0, 1), {x: Reals}, where=(r >= 0) & (r <= 1)),
    "box": lambda: Density(Piecewise((1 / a, (x >= 0) & (x <= a)), (0, True)), {x: Reals}),
    "tent": lambda: Density(sp.Max(0, 1 - abs(x)), {x: Reals}),
    "step": lambda: Density(sp.Heaviside(x) * exp(-x), {x: Reals}),
    "inflated": lambda: Density(Piecewise((Rational(2, 3), Eq(k, 0)), (HALF**k / 3, True)), {k: Naturals0}),
    "switching": lambda: Density(Piecewise((x, Eq(k, 0)), (HALF, True)), {k: BIT, x: UNIT}),
    "unnormalised": lambda: Density(exp(m * x - a * x**4), {x: Reals}, normalized=False),
    "unnormalised pair": lambda: Density(exp(-(x**2) - x * y - y**2), {x: Reals, y: Reals}, normalized=False),
    "noise": lambda: Kernel(normal(y, m * x, a), {y: Reals}, given={x: Reals}),
    "matrix": lambda: Kernel.from_matrix([[HALF, HALF], [r, 1 - r]], j, given=k),
    "flip": lambda: Kernel(Piecewise((1 - r, Eq(j, k)), (r, True)), {j: BIT}, given={k: BIT}),
    "window": lambda: Kernel(Piecewise((HALF, abs(y - x) < 1), (0, True)), {y: Reals}, given={x: Reals}),
    "thinning": lambda: Kernel(sp.binomial(k, j) / 2**k, {j: Range(k + 1)}, given={k: Naturals0}),
    "raised cosine": lambda: Density((1 + r * sp.cos(x)) / (2 * pi), {x: Circle}, where=(r >= -1) & (r <= 1)),
    "vector": lambda: Density(exp(-sp.Sum(v[k] ** 2, (k, 1, 2)) / 2) / (2 * pi), {v: Power(Reals, 2)}),
    "spins": lambda: Density(exp(m * v[1] * v[2]), {v: Power(FiniteSet(-1, 1), 3)}, normalized=False),
    "square": lambda: Density(4 * v[1] * v[2], {v: Power(UNIT, 2)}),
    "greatest entropy": lambda: maximum_entropy({x: RAY}, {x: r}).density,
    "either sign": lambda: Density(abs(r) * exp(-abs(r) * x), {x: RAY}, where=sp.Ne(r, 0)),
    "image": lambda: Conditional(USUAL["noise"]())(Density(normal(x, 0, 1), {x: Reals})),
}


@pytest.mark.parametrize("name", USUAL)
def test_a_usual_law_is_valid_by_one_theorem(name):
    verdict = USUAL[name]().validity
    assert verdict.status in ("proved", "conditional")
    assert verdict.unchecked == ()
    assert verdict.reason.startswith("the kernel derived")


def test_the_theorem_speaks_of_the_formula_and_supposes_only_the_restriction():
    formula = r * (1 - r) ** k
    theorem = Density(formula, {k: Naturals0}, where=(r > 0) & (r < 1)).validity.theorem
    assert set(theorem.hypotheses) <= {Positive(r), Positive(1 - r)}
    assert formula in {integral.at(k) for integral in theorem.conclusion.atoms(Int)}
    assert set(USUAL["symbolic table"]().validity.theorem.hypotheses) == {NonNegative(r), NonNegative(1 - r)}


@pytest.mark.parametrize(
    ("build", "left"),
    [
        (lambda: Density(exp(x), {x: Reals}, normalized=False), 1),
        (lambda: Density(exp(-m * x**2), {x: Reals}, normalized=False), 1),
        (lambda: Density.abstract("p", {x: Reals}), 2),
        (lambda: Density(exp(-(v[1] ** 2)), {v: Power(Reals, 2)}, False), 1),
        (lambda: Density(v[1], {v: Power(UNIT, k)}, False), 2),
        (lambda: maximum_entropy({x: UNIT}, {}, base=exp(sp.sin(x))).density, 1),
        (lambda: Density.from_table(dict.fromkeys(range(600), Rational(1, 600)), k), 2),
        (lambda: Kernel(sp.DiracDelta(y - 2 * x), {y: Reals}, given={x: Reals}), 2),
    ],
)
def test_what_has_no_theorem_is_listed(build, left):
    verdict = build().validity
    assert len(verdict.unchecked) == left
    assert (verdict.theorem is None) == (left == 2)
    assert "the kernel derived" not in str(verdict)
    assert "not kernel-checked" in str(verdict)


def test_a_vector_law_of_another_mass_is_not_proved():
    verdict = Density(v[1] * v[2], {v: Power(UNIT, 2)}).validity
    assert (verdict.status, verdict.unchecked) == ("unknown", ("that its mass is 1",))
    with pytest.raises(InputError, match=r"negative at v\[1\] = [\d/]+\.$"):
        Density(v[1] - HALF, {v: Power(UNIT, 2)}, normalized=False)


def test_a_point_that_an_or_rules_out_is_no_fault():
    assert Density(abs(r) * exp(-abs(r) * x), {x: RAY}, where=(r > 1) | (r < -1)).validity.status in (
        "proved",
        "unknown",
    )


def test_building_a_law_asks_for_no_theorem(monkeypatch):
    monkeypatch.setattr(proof, "statements_of", lambda law: pytest.fail("a theorem was sought"))
    assert USUAL["image"]().normalized


INVALID = {
    "twice a normal": lambda: Density(2 * normal(x, m, a), {x: Reals}),
    "a long tent": lambda: Density(Piecewise((x, x < 1), (2 - x, True)), {x: Interval(0, Rational(3, 2))}),
    "a tail left out": lambda: Density(Piecewise((1, x < 1), (exp(-x), True)), {x: RAY}),
    "a heavy table": lambda: Density.from_table({0: HALF, 1: Rational(2, 3)}, k),
    "rows that make up for each other": lambda: Kernel.from_matrix([[1, HALF], [HALF, 0]], j, given=k),
    "an empty row": lambda: Kernel.from_matrix([[1, 0], [0, 0]], j, given=k),
    "a negative stretch": lambda: Density(4 * x - 1, {x: UNIT}),
    "a negative mass": lambda: Density.from_table({0: 2, 1: -1}, k),
}


@pytest.mark.parametrize("name", INVALID)
def test_a_corrupted_check_cannot_pass_for_a_theorem(name, monkeypatch):
    with pytest.raises(InputError):
        INVALID[name]()
    monkeypatch.setattr(checks, "unit_mass", lambda *_: Verdict("proved"))
    monkeypatch.setattr(checks, "evidently_nonnegative", lambda *_: True)
    verdict = INVALID[name]().validity
    assert verdict.status == "proved"
    assert verdict.unchecked
    assert "the kernel derived" not in str(verdict)


def test_a_true_theorem_about_another_mass_is_of_no_use(monkeypatch):
    honest = proof.closed_form
    monkeypatch.setattr(checks, "total", lambda *_: sp.S.One)
    monkeypatch.setattr(
        proof, "closed_form", lambda mass, known: honest(Int(mass.body / 2, mass.var, mass.space), known)
    )
    assert INVALID["twice a normal"]().validity.unchecked == ("that its mass is 1",)


@pytest.mark.parametrize("seed", seeds(6))
def test_the_cuts_of_a_statement_keep_the_mass_whatever_is_guessed(seed, monkeypatch):
    random = Random(seed)
    breaks = [Rational(n, 2) for n in random.sample(range(-1, 8), 3)]
    tests = [random.choice([sp.Lt, sp.Le, sp.Gt, sp.Ge, sp.Eq])(x, end) for end in breaks]
    values = random.sample([0, 2, x, x**2, exp(-x), 1 + x], 3)
    formula = Piecewise((values[0], tests[0] & tests[1]), (values[1], tests[2]), (values[2] + 1, True))
    formula += sp.Min(x, random.choice(breaks) + 1)
    guesses = [*random.sample([Rational(n, 2) for n in range(-2, 10)], 12), y]
    monkeypatch.setattr(statement, "zeros", lambda *_: guesses)
    at = sp.lambdify(x, formula, "math")
    on_interval = sum(quad(at, lo / 2, hi / 2)[0] for lo, hi in pairwise(range(7)))
    for support, mass in (Interval(0, 3), on_interval), (Range(4), sum(map(at, range(4)))):
        verdict = Density(formula, {x: support}, normalized=False).validity
        assert verdict.unchecked == ()
        assert float(evaluate(verdict.theorem.conclusion.rhs)) == pytest.approx(mass)
