"""Closed forms against SciPy's own densities and quadrature; then supports, zeros and tails."""

from itertools import product

import numpy as np
import pytest
import sympy as sp
import sympy.stats
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special, stats
from sympy import Abs, Interval, Naturals0, Reals, S, cos, exp, gamma, log, oo, pi, sqrt

import mkc_symbolic as mkc
from mkc_symbolic import Density, InputError, kl

pytestmark = pytest.mark.usefixtures("here")
x, y, m = sp.symbols("x y m", real=True)
a, b, c, d = sp.symbols("a b c d", positive=True)
k = sp.Symbol("k", integer=True)
RAY, UNIT = Interval(0, oo), Interval(0, 1)
FAMILIES = {  # the formula, its support, and SciPy's law, each of two positive parameters
    "normal": (lambda s, t: exp(-((x - s) ** 2) / (2 * t**2)) / (t * sqrt(2 * pi)), Reals, stats.norm),
    "laplace": (lambda s, t: exp(-Abs(x - s) / t) / (2 * t), Reals, stats.laplace),
    "gumbel": (lambda s, t: exp(-(x - s) / t - exp(-(x - s) / t)) / t, Reals, stats.gumbel_r),
    "gamma": (lambda s, t: t**s * x ** (s - 1) * exp(-t * x) / gamma(s), RAY, lambda s, t: stats.gamma(s, scale=1 / t)),
    "weibull": (
        lambda s, t: s / t * (x / t) ** (s - 1) * exp(-((x / t) ** s)),
        RAY,
        lambda s, t: stats.weibull_min(s, scale=t),
    ),
    "lognormal": (
        lambda s, t: exp(-((log(x) - s) ** 2) / (2 * t**2)) / (x * t * sqrt(2 * pi)),
        RAY,
        lambda s, t: stats.lognorm(t, scale=np.exp(s)),
    ),
    "beta": (lambda s, t: x ** (s - 1) * (1 - x) ** (t - 1) * gamma(s + t) / (gamma(s) * gamma(t)), UNIT, stats.beta),
    "von mises": (
        lambda s, t: exp(t * cos(x - s)) / (2 * pi * sp.besseli(0, t)),
        mkc.Circle,
        lambda s, t: stats.vonmises(t, s),
    ),
}
PAIRS = [
    *((name, name) for name in FAMILIES),
    ("normal", "laplace"),
    ("laplace", "normal"),
    ("gamma", "lognormal"),
    ("lognormal", "gamma"),
    ("weibull", "gamma"),
    ("beta", "normal"),
    ("gamma", "normal"),
]
POINT = {a: 1.5, b: 0.75, c: 2.25, d: 1.25}


def family(name, s, t):
    formula, support, _ = FAMILIES[name]
    return Density(formula(s, t), {x: support})


def normal(mean, variance, var=x):
    return Density(exp(-((var - mean) ** 2) / (2 * variance)) / sqrt(2 * pi * variance), {var: Reals})


def table(*masses):
    return Density.from_table(dict(enumerate(masses)), k)


@pytest.mark.parametrize(("first", "second"), PAIRS)
def test_a_closed_form_matches_quadrature(first, second):
    value = kl(family(first, a, b), family(second, c, d))
    p, q = FAMILIES[first][2](POINT[a], POINT[b]), FAMILIES[second][2](POINT[c], POINT[d])
    ends = (-np.pi, np.pi) if first == "von mises" else (p.ppf(1e-15), p.isf(1e-15))
    expected = integrate.quad(
        lambda t: p.pdf(t) * (p.logpdf(t) - q.logpdf(t)),
        *ends,
        points=[1, 1.5, 2.25, 10][: 1 + 3 * (ends[1] > 10)] if ends[1] > 1 else None,
        limit=400,
    )[0]
    assert "∫" not in str(value)
    assert sp.count_ops(value) < 70
    assert float(value.subs(POINT)) == pytest.approx(expected, rel=1e-6)


def test_counts():
    poisson, geometric = (
        Density(formula, {k: Naturals0}) for formula in (exp(-a) * a**k / sp.factorial(k), b**k / (1 + b) ** (k + 1))
    )
    assert sp.simplify(kl(poisson, Density(poisson.expr.subs(a, b), {k: Naturals0})) - (a * log(a / b) - a + b)) == 0
    states = np.arange(200)
    expected = special.rel_entr(stats.poisson(1.5).pmf(states), stats.geom(1 / 1.75, loc=-1).pmf(states)).sum()
    assert float(mkc.evaluate(kl(poisson, geometric).subs({a: S(3) / 2, b: S(3) / 4}))) == pytest.approx(expected)


def test_two_gaussians_in_the_plane():
    p = Density(exp(-(x**2) + x * y - y**2), {x: Reals, y: Reals}, normalized=False)
    q = Density(exp(-((x - 1) ** 2) / 2 - y**2 / 2), {x: Reals, y: Reals}, normalized=False)
    covariance = np.linalg.inv([[2, -1], [-1, 2]])
    assert float(kl(p, q)) == pytest.approx((np.trace(covariance) + 1 - 2 - np.log(np.linalg.det(covariance))) / 2)


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=1, max_size=6))
def test_tables_with_zeros(rows):
    p, q = (np.array([1, *column]) for column in zip(*rows, strict=True))
    value = kl(*(table(*(sp.Rational(int(w), int(one.sum())) for w in one)) for one in (p, q)))
    assert float(value) == pytest.approx(special.rel_entr(p / p.sum(), q / q.sum()).sum(), abs=1e-12)


def test_entropies():
    assert sp.simplify(mkc.entropy(normal(m, a)) - log(2 * pi * sp.E * a) / 2) == 0
    assert mkc.entropy(table(0.5, 0, 0.5)) == log(2)
    assert mkc.cross_entropy(table(1, 0), table(0.25, 0.75)) == 2 * log(2)


@pytest.mark.parametrize(
    ("p", "q"),
    [
        (lambda: normal(0, 1), lambda: family("gamma", 1, 1)),
        (lambda: Density(S.Half, {x: Interval(0, 2)}), lambda: Density(1, {x: UNIT})),
        (lambda: Density(1 / (pi * (1 + x**2)), {x: Reals}), lambda: normal(0, 1)),
        (lambda: Density(1, {x: UNIT}), lambda: Density(exp(1 - 1 / x) / x**2, {x: UNIT})),
        (lambda: table(0.5, 0.5), lambda: table(1, 0)),
        (lambda: Density(6 / (pi * k) ** 2, {k: sp.Naturals}), lambda: Density(2**-k, {k: sp.Naturals})),
    ],
)
def test_mass_off_the_support_or_a_heavy_tail_is_infinite(p, q):
    assert kl(p(), q()) is oo


def test_supports_that_depend_on_parameters_give_cases():
    value = kl(Density(1 / a, {x: Interval(0, a)}), Density(1 / b, {x: Interval(0, b)}))
    assert [value.subs({a: s, b: t}) for s, t in product((1, 3), (2, 3))] == [log(2), log(3), oo, 0]


def test_input_as_people_type_it():
    plain = sp.Symbol("t")
    typed = Density(exp(-((plain - 0.1) ** 2) / 2) / sqrt(2 * pi), {plain: Reals})
    assert kl(typed, normal(0, 1)) == sp.Rational(1, 200)
    assert kl(Density.from_stats(sympy.stats.Normal("N", 1, 1)), normal(0, 1)) == S.Half


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Density(2 * exp(-x), {x: RAY}), "mass 2"),
        (lambda: Density(4 * x - 1, {x: UNIT}), "negative"),
        (lambda: Density(1 + sp.I * (2 * x - 1), {x: UNIT}), "not real"),
        (lambda: Density(m * exp(-m * x), {x: RAY}), "positive=True"),
        (lambda: Density("exp(-x)", {x: RAY}), "never evaluated"),
        (lambda: Density(exp(-sp.Symbol("x")), {x: RAY}), "two different symbols"),
        (lambda: table(0.5, 0.6), "mass"),
        (lambda: mkc.Kernel.from_matrix([[0.5, 0.5], [0.5, 0.6]], y, given=k), "row"),
        (lambda: kl(normal(0, 1), table(0.5, 0.5)), "spaces differ"),
        (lambda: kl(Density(1 / x, {x: RAY}, normalized=False), family("gamma", 1, 1)), "mass oo"),
    ],
)
def test_what_is_no_density_or_is_ambiguous_is_refused(build, message):
    with pytest.raises(InputError, match=message):
        build()


def test_a_density_cannot_be_changed():
    with pytest.raises(AttributeError):
        normal(0, 1).expr = 1
