"""Integrals of special functions across their integrable singularities, against the values in tables."""

import pytest
import sympy as sp
from sympy import Integral, Rational, S, cos, exp, log, oo, pi, sin, sqrt

from mkc_symbolic import Inconclusive, evaluate

pytestmark = pytest.mark.usefixtures("here")
x = sp.Symbol("x", real=True)
THIRD = Rational(1, 3)

KNOWN = [
    (sp.elliptic_k(x), 0, 1, 2),
    (sp.elliptic_k(x**2), 0, 1, 2 * S.Catalan),
    (sp.elliptic_k(1 - x**2), -1, 1, pi**2 / 2),
    (sp.elliptic_k(x) / sqrt(1 - x), 0, 1, pi**2 / 2),
    (sp.elliptic_k(sin(x) ** 2), 0, pi, sp.gamma(S(1) / 4) ** 4 / (8 * pi)),
    (sp.elliptic_e(x), 0, 1, S(4) / 3),
    (sp.besselk(THIRD, x), 0, oo, pi / sqrt(3)),
    (sp.bessely(0, x) * exp(-x), 0, oo, -sqrt(2) * sp.asinh(1) / pi),
    (sp.Ei(x - THIRD), THIRD - 1, THIRD + 1, sp.Ei(1) + sp.Ei(-1) - 2 * sp.sinh(1)),
    (sp.li(x), 0, 1, -log(2)),
    (sp.li(x), 0, 2, 2 * sp.li(2) - sp.Ei(2 * log(2))),
    (sp.polylog(2, x), 0, 1, pi**2 / 6 - 1),
    (sp.atanh(x) ** 2, -1, 1, pi**2 / 6),
    (sp.atanh(sin(x)), 0, pi, 4 * S.Catalan),
    (sp.loggamma(1 - x), 0, 1, log(2 * pi) / 2),
    (log(abs(sp.gamma(x))), -1, 0, log(2 * pi) / 2 + 1),
    (sp.sign(sp.gamma(x)), -S(5) / 2, 1, S.Half),
    (sp.erfinv(x), 0, 1, 1 / sqrt(pi)),
    (log(1 + cos(x)), 0, 2 * pi, -2 * pi * log(2)),
    (sp.acot(x), -1, 2, 2 * sp.acot(2) + log(S(5) / 2) / 2 - pi / 4),
    (sp.LambertW(x, -1), -1 / sp.E, 0, -3 / sp.E),
    (sp.asech(x), 0, 1, pi / 2),
]


@pytest.mark.parametrize(("body", "lo", "hi", "expected"), KNOWN, ids=[str(row[0]) for row in KNOWN])
def test_an_integrable_singularity(body, lo, hi, expected):
    value = sp.Float(evaluate(Integral(body, (x, lo, hi)), 20), 40)
    assert abs(value / S(expected).evalf(40) - 1) < 1e-20


@pytest.mark.parametrize("body", [sp.elliptic_k(x), sp.atanh(x), sp.polylog(2, x)], ids=str)
def test_past_a_branch_point_it_is_not_real(body):
    with pytest.raises(Inconclusive, match="not real"):
        evaluate(Integral(body, (x, 0, 2)))


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize(("body", "point"), [(sp.acot, 0), (lambda t: sp.atan2(t, -1), 0), (sp.log, -1)])
def test_no_slope_at_a_jump_or_off_the_domain(body, point, order):
    t = sp.Symbol("t", real=True)
    slope = sp.Derivative(body(t), t, order)
    assert float(evaluate(slope, 10, at={t: 2})) == pytest.approx(float(slope.doit().subs(t, 2)))
    with pytest.raises(Inconclusive):
        evaluate(slope, 10, at={t: point})
