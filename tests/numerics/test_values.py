"""``evaluate(at=)``: values go in exactly, however large, and no pole is lost on the way."""

from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy as sp
import sympy.stats as st
from sympy import Derivative, Eq, Integral, Piecewise, Product, Rational, Sum, exp, gamma, log, oo, pi, sqrt

import mkc_symbolic as mkc
from mkc_symbolic import Inconclusive, InputError, evaluate

pytestmark = pytest.mark.usefixtures("here")
x, y = sp.symbols("x y", real=True)
a, b = sp.symbols("a b", positive=True)
i, j, n = sp.symbols("i j n", integer=True)
z = sp.IndexedBase("z")
mp = mpmath.MPContext()
mp.dps = 120
BIG, NEAR_TWO = mp.mpf(10**18), 2 + Rational(1, 10**9)

KNOWN = [
    (gamma(a), {a: 10**18}, mp.gamma(BIG)),
    (2**a, {a: 1e18}, 2**BIG),
    ((-1 - 1 / a) ** n, {a: 10**30, n: 10**30 + 1}, -((1 + mp.mpf(10) ** -30) ** (10**30 + 1))),
    ((1 + 1 / a) ** a, {a: 1e300}, mp.e),
    (exp(a * log(2) - x), {a: 1e18, x: 3}, 2**BIG / mp.e**3),
    (a**b, {a: 12.3456789, b: 0.123456789123}, mp.mpf("12.3456789") ** mp.mpf("0.123456789123")),
    (sp.beta(a, b), {a: 3, b: 1e18}, 2 / (BIG * (BIG + 1) * (BIG + 2))),
    (sp.binomial(n, i), {n: 10**18, i: 2}, BIG * (BIG - 1) / 2),
    (sp.binomial(n, i), {n: 10**18, i: 10**19}, 0),
    (sp.binomial(n, i), {n: -2, i: 10**18 + 1}, -BIG - 2),
    (1 / sp.factorial(n), {n: -500}, 0),
    (1 - sp.erf(a), {a: 1e5}, mp.erfc(10**5)),
    (sp.Mod(n, 7), {n: 10**18}, 10**18 % 7),
    (sp.LambertW(x, -1), {x: -2 / sp.E**2}, -2),
    (log(a), {a: sp.Integer(10) ** 5000}, 5000 * mp.log(10)),
    (log(a) - 2 * log(b), {a: 4, b: 2}, 0),
    (x * log(x) ** 2, {x: 0}, 0),
    (sqrt(a), {a: (10**29 - 300451122009) * (10**29 + 300451122009)}, mp.sqrt(mp.mpf(10**58 - 300451122009**2))),
    (sp.sinc(x), {x: 0}, 1),
    (Piecewise((1 / x, x > 0), (7, Eq(x, 0)), (log(-x), True)), {x: 0}, 7),
    (Piecewise((1, Eq(log(a), 2 * log(b))), (0, True)), {a: 4, b: 2}, 1),
    (Piecewise((1, sp.loggamma(a) > 0), (0, True)), {a: NEAR_TWO}, 1),
    (Integral(1, (x, 0, sp.loggamma(a))), {a: NEAR_TWO}, mp.loggamma(2 + mp.mpf(10) ** -9)),
    (x * Integral(x, (x, 0, x)), {x: 3}, 13.5),
    (Integral(x, (x, a, b)), {a: 3, b: 1}, -4),
    (Integral((2 * x) ** n, (x, 0, 1)), {n: 10**18}, 2**BIG / (BIG + 1)),
    (Integral(exp(-((x - y) ** 2) / a), (x, -oo, oo)), {y: 1e18, a: 1e-30}, mp.sqrt(mp.pi) / 10**15),
    (Sum(x**i, (i, 0, oo)), {x: -0.56789}, 1 / mp.mpf("1.56789")),
    (Sum(i, (i, 1, n)), {n: 10**18, i: 5}, BIG * (BIG + 1) / 2),
    (Product(i - x, (i, 1, n)), {n: 4, x: 2.5}, 0.5625),
    (Product(1 - x / i, (i, 1, n)), {n: 2000, x: 1.5}, mp.binomial(1998.5, 2000)),
    (Derivative(x**a, x), {x: 0, a: 2}, 0),
    (Derivative(x**a * y**2, x, y), {x: 2, a: 1e18, y: 1}, BIG * 2**BIG),
    (Sum(z[i] * z[j], (j, i + 1, n), (i, 1, n)), {z: np.array([1, 2, 3.5]), n: 3}, 12.5),
    (Sum(z[i, i] * i, (i, 0, 1)), {z: [[1, 2], [3, 4]]}, 4),
    (z[1] - z[n], {z[1]: 1, z[2]: 5, n: 2}, -4),
    (a + b, {"a": 1, b: 2, y: 7}, 3),
]


@pytest.mark.parametrize(("expr", "at", "expected"), KNOWN, ids=[str(row[0]) for row in KNOWN])
def test_values_go_in_exactly(expr, at, expected):
    assert abs(mp.convert(evaluate(expr, at=at)) - expected) <= abs(expected) / mp.mpf(10) ** 30


@pytest.mark.parametrize(
    "tenth", [0.1, Fraction(1, 10), np.float64(0.1), np.float32(0.1), mpmath.mpf(0.1), Rational(1, 10), sp.Float(0.1)]
)
def test_every_kind_of_number(tenth):
    assert evaluate(10 * a, at={a: tenth}) == 1


def test_the_entropy_of_a_very_narrow_beta_law():
    expected = mp.log(mp.beta(3, BIG)) - 2 * mp.psi(0, 3) - (BIG - 1) * mp.psi(0, BIG) + (BIG + 1) * mp.psi(0, BIG + 3)
    value = evaluate(mkc.entropy(mkc.Density.from_stats(st.Beta("B", a, b))), at={a: 3, b: 1e18})
    assert abs(mp.convert(value) - expected) < 1e-28


def test_the_parameters_of_a_fit():
    model = mkc.Density(exp(-y * x**2 / 2), {x: sp.Reals}, normalized=False, where=y > 0)
    fit = mkc.derive(mkc.Diffusion(), model).fit([1, -3])
    assert float(evaluate(1 / y, at=fit.params)) == pytest.approx(5)


@pytest.mark.parametrize(
    ("expr", "at"),
    [
        (x * gamma(x), {x: 0}),
        (x * exp(1 / x), {x: 0}),
        (x * (1 + 1 / y), {x: 0, y: 0}),
        (1 / x - 1 / y, {x: 0, y: 0}),
        (1 / (x + 1 / y), {x: 0, y: 0}),
        (sqrt(x) - sqrt(y), {x: -1, y: -1}),
        (sqrt(x) * sqrt(y), {x: -1, y: -1}),
        (x * sp.asin(y), {x: 0, y: 2}),
        (sp.sin(x) / x, {x: 0}),
        (sp.tan(x), {x: pi / 2}),
        (Piecewise((1, x > 0)), {x: 0}),
    ],
    ids=str,
)
def test_what_has_no_value_is_given_none(expr, at):
    with pytest.raises(Inconclusive, match=r"divides by zero|not real|no value|no branch"):
        evaluate(expr, at=at)


@pytest.mark.parametrize(
    ("expr", "at", "message"),
    [
        (a + b, {a: 1}, r"b must be given a value.*at=\{b: 1\}"),
        (a, {a: 0}, "declared positive"),
        (a, {a: -(10**5000)}, "declared positive"),
        (n, {n: 1.5}, "declared integer"),
        (a, {sp.Symbol("a"): 1}, "two different symbols are named a"),
        (a, {a: 1, "a": 2}, "two values"),
        (a, {a: oo}, "finite real"),
        (x, {x: 1j}, "finite real"),
        (a, {a: 2 * b, b: 1}, "must be a number"),
        (a, {a: [1, 2]}, "not an array"),
        (a, {a: "1"}, "never evaluated"),
        (a, {2 * a: 1}, "must be symbols"),
        (a, [(a, 1)], "must be a dict"),
        (Sum(i, (i, 1, x)), {x: 2.5}, "whole numbers"),
        (z[1], {z: [1, 2, 3]}, "from 0 or from 1"),
        (z[4], {z: [1, 2, 3]}, r"shape \(3,\)"),
        (z[1] + z[2], {z[1]: 1}, r"z\[2\] must be given a value"),
    ],
    ids=lambda one: one if isinstance(one, str) else "",
)
def test_bad_values_are_named(expr, at, message):
    with pytest.raises(InputError, match=message):
        evaluate(expr, at=at)
