"""The formulas of exported code that random losses seldom reach, so that no sign in them is free."""

import math

import mpmath
import numpy as np
import pytest
import sympy as sp
from sympy import Eq, Integral, Piecewise, Product, Sum, exp, log, oo

from mkc_symbolic.export import lambdify
from mkc_symbolic.export.runtime.arrays import log_rising
from tests.objectives.exported import exact_slopes, slopes_of, total_of
from tests.objectives.hand_specs import LINE, a, j, lam, spec, x, y

pytestmark = [pytest.mark.usefixtures("here"), pytest.mark.filterwarnings("error::RuntimeWarning")]
q = exp(-lam)


def at(loss, row=0.0, **values):
    return lambdify(spec(loss, LINE))([row], **values)[0]


def test_a_product_keeps_its_sign():
    product = Product(j - a, (j, 1, 100))
    assert [at(product / sp.factorial(100), a=one) for one in (1.5, 2.5)] == pytest.approx(
        [math.prod((n - one) / n for n in range(1, 101)) for one in (1.5, 2.5)]
    )


def test_a_binomial_is_0_past_its_top():
    assert [at(a * sp.binomial(3, x), row, a=1) for row in (-1, 0, 2, 4, 7)] == pytest.approx([0, 1, 3, 0, 0])


def test_each_side_of_a_kink_far_from_0():
    for kink in -40.0, -0.3, 0.3, 40.0:
        assert at(Integral(exp(-abs(y - a)) * Piecewise((3, y > a), (1, True)), (y, -oo, oo)), a=kink) == pytest.approx(
            4
        )


def test_a_power_with_a_base_of_either_sign():
    assert at((a * exp(x)) ** 9, 1.0, a=-2) == pytest.approx((-2 * math.e) ** 9)
    assert at(log(exp(x) * (1 - sp.tanh(a))), 2.0, a=30) == pytest.approx(2 + math.log(2) - 60)


@pytest.mark.parametrize(
    ("loss", "point"),
    [
        (log(1 - exp(-lam)) - log(lam) + 3 * lam * x, 1e-12),
        (Piecewise((1, Eq(exp(lam), 3)), (sp.atan(lam - log(3)) / (lam - log(3)), True)), math.log(3)),
        (Piecewise((log(sp.S.Half), Eq(lam, 1)), (log(exp(lam - 1) - lam) - log((lam - 1) ** 2), True)), 1.0),
    ],
    ids=str,
)
def test_the_terms_beside_a_removable_singularity(loss, point):
    generic = loss.args[-1].expr if loss.is_Piecewise else loss
    known = exact_slopes(total_of(generic, [x], [0.7], lam, {}), point, 1)
    assert slopes_of(spec(loss, LINE), lam, "numpy", 1)([0.7], {"lam": point}) == pytest.approx(known)


def test_stirlings_series_to_the_last_digits():
    for start in 15.0, 100.5, 1e3, 1e9:
        with mpmath.workdps(40):
            known = float(mpmath.loggamma(mpmath.mpf(start) + 2.5) - mpmath.loggamma(start))
        assert log_rising(np.array(start), np.array(2.5)) == pytest.approx(known, rel=1e-14)


@pytest.mark.parametrize(
    ("total", "closed", "value"),
    [
        (Sum(q**j, (j, -9000, 9000)), (q**-9000 - q**9001) / (1 - q), 1e-5),
        (Sum(j**3 * lam, (j, 10**4, 10**5)), lam * (sum(n**3 for n in range(10**4, 10**5 + 1))), 1.0),
        (
            Sum(q**j * Piecewise((2, j > 3 * lam * 10**9), (1, True)), (j, 0, 10**5)),
            (1 - q ** (10**5 + 1)) / (1 - q),
            1e-4,
        ),
        (Sum(lam**j, (j, 2, x + 9)), sum(lam**n for n in range(2, 10)), 1.5),
        (Sum(q**-j, (j, 0, 10**5)), (q ** -(10**5 + 1) - 1) / (1 / q - 1), 1e-3),
        (Integral(y**2 * (1 + y) ** (-3 - lam), (y, 0, oo)), 2 / (lam * (lam + 1) * (lam + 2)), 0.02),
        (Sum(j ** (-1 - lam), (j, 1, oo)), sp.zeta(1 + lam), 0.5),
        (Integral(log(y) ** 2 * y ** (-1 - lam), (y, 1, oo)), 2 / lam**3, 0.02),
        (Integral((y - 5) ** (lam - 1), (y, 5, 7)), 2**lam / lam, 0.02),
    ],
    ids=str,
)
def test_the_ends_of_a_long_total(total, closed, value):
    known = float(closed.subs(lam, sp.Float(value, 40)))
    assert at(total, lam=value) == pytest.approx(known, rel=1e-7 if total.has(Integral) else 1e-11)


def test_a_power_of_a_sum_of_exponentials():
    assert at((exp(x) - 2 * exp(a)) ** 9, 1.0, a=2) == pytest.approx((math.e - 2 * math.e**2) ** 9)


def test_a_second_derivative_of_a_callable():
    loss = lambdify(spec(sp.Function("f")(x).diff(x, 2), LINE))
    assert loss([0.5], f=np.sin) == pytest.approx([-math.sin(0.5)])
