"""Held series and integrals in exported losses: right in value and slope, or they say why not."""

import math
import warnings

import mpmath
import numpy as np
import pytest
import sympy as sp
from sympy import Eq, Integral, Mod, Piecewise, Sum, exp, log, oo

from mkc_symbolic.export import lambdify
from tests.objectives.exported import BACKENDS, exact_slopes, in_double_precision, slopes_of, total_of
from tests.objectives.hand_specs import LINE, a, j, lam, spec, x, y

pytestmark = [pytest.mark.usefixtures("here"), pytest.mark.filterwarnings("error::RuntimeWarning")]
q = exp(-lam)
COUNT, WHOLE, REAL = (j, 0, oo), (j, -oo, oo), (y, -oo, oo)


def bonus(condition, size=2):
    return Piecewise((size, condition), (1, True))


SERIES = {  # a total, its closed form, and values of lam
    "heaped": (Sum(q**j * bonus(Eq(Mod(j, 10), 0)), COUNT), 1 / (1 - q) + 1 / (1 - q**10), [1 / 2000, 1e-9, 2]),
    "steps": (Sum(q ** sp.floor(j / 49), COUNT), 49 / (1 - q), [1e-3, 1]),
    "alternating": (Sum((2 + (-1) ** j) * q**j, COUNT), 2 / (1 - q) + 1 / (1 + q), [1e-7]),
    "wave": (Sum((2 + sp.cos(j)) * q**j, COUNT), 2 / (1 - q) + sp.re(1 / (1 - q * exp(sp.I))), [1e-4, 1]),
    "one far count": (Sum(q**j * bonus(Eq(j, 5000), 900), COUNT), 1 / (1 - q) + 899 * q**5000, [1e-4]),
    "far jump": (Sum(q**j * bonus(j >= 30000), COUNT), (1 + q**30000) / (1 - q), [1e-5]),
    "far kink": (Sum(q ** abs(j - 10**6), WHOLE), (1 + q) / (1 - q), [1e-4, 3]),
    "far and narrow": (Sum(q ** ((j + 10**7) ** 2), WHOLE), 1 + 2 * q + 2 * q**4, [6]),
    "far and heavy": (Sum(1 / (lam**2 + (j - 9000) ** 2), WHOLE), sp.pi * sp.coth(sp.pi * lam) / lam, [0.3, 500]),
    "slow": (Sum(j ** (-1 - lam), (j, 1, oo)), sp.zeta(1 + lam), [0.2, 1e-3, 3]),
    "slow and heaped": (
        Sum(j ** (-1 - lam) * bonus(Eq(Mod(j, 5), 0)), (j, 1, oo)),
        sp.zeta(1 + lam) * (1 + 5 ** (-1 - lam)),
        [0.1],
    ),
    "Yule": (Sum(sp.gamma(j) / sp.gamma(j + lam + 1), (j, 1, oo)), 1 / (lam * sp.gamma(lam + 1)), [0.05, 2]),
    "long and rising": (Sum(q**-j, (j, 0, 10**7)), (q ** -(10**7 + 1) - 1) / (1 / q - 1), [1e-8, 1e-3]),
    "Poisson": (Sum(lam**j / sp.factorial(j), COUNT), exp(lam), [0.1, 1020, 1e7]),
}
INTEGRALS = {
    "far and heavy": (Integral(1 / (lam**2 + (y - 10**6) ** 2), REAL), sp.pi / lam, [1, 1e-2]),
    "any width": (Integral(exp(-((y / lam) ** 2)), REAL), sp.sqrt(sp.pi) * lam, [1e-30, 1, 1e30]),
    "any rate": (Integral(y * q**y, (y, 0, oo)), lam**-2, [1e-30, 1e30]),
    "leftwards": (Integral((2 - y) ** (-1 - lam), (y, -oo, 1)), 1 / lam, [0.01, 2]),
    "slow on both sides": (
        Integral((1 + y**2) ** (-lam - sp.S.Half), REAL),
        sp.sqrt(sp.pi) * sp.gamma(lam) / sp.gamma(lam + sp.S.Half),
        [0.02, 1],
    ),
    "singular start": (Integral(y ** (lam - 1) * exp(-y), (y, 0, oo)), sp.gamma(lam), [1e-3, 0.5]),
    "singular ends": (Integral((y * (1 - y)) ** (lam - 1), (y, 0, 1)), sp.beta(lam, lam), [0.05, 0.5, 40]),
    "two far modes": (Integral(q ** (y**2) + q ** ((y - 10**5) ** 2), REAL), 2 * sp.sqrt(sp.pi / lam), [1, 1e4]),
    "a spike": (
        Integral(exp(-(y**2)) + 100 * q ** ((y - 1) ** 2), REAL),
        sp.sqrt(sp.pi) * (1 + 100 / sp.sqrt(lam)),
        [1e8],
    ),
    "a window": (Integral(y**2 * Piecewise((1, abs(y - 3) < lam), (0, True)), REAL), 18 * lam + 2 * lam**3 / 3, [1e-3]),
}
TOTALS = {**{f"sum, {name}": case for name, case in SERIES.items()}, **INTEGRALS}


@pytest.fixture(params=BACKENDS)
def backend(request):
    with in_double_precision(request.param):
        yield request.param


@pytest.mark.parametrize("case", TOTALS)
@pytest.mark.parametrize("backend", BACKENDS[:2], indirect=True)
def test_a_total_and_its_slope(case, backend):
    total, closed, values = TOTALS[case]
    loss = slopes_of(spec(log(total), LINE), lam, backend, 1)
    for value in values:
        size, slope = exact_slopes(total_of(log(closed), [x], [0], lam, {}), value, 1, digits=100)
        assert loss([0], {"lam": float(value)}) == [pytest.approx(size, 1e-9, 1e-6), pytest.approx(slope, 1e-5)]


@pytest.mark.parametrize("backend", BACKENDS[:2], indirect=True)
def test_a_total_of_zeros_has_a_slope(backend):
    total = Integral(a * exp(-((y - 50) ** 2)), REAL) + Sum(a * exp(-j), COUNT) + Sum((a + j) * exp(-9 * j), (j, 0, 1))
    slope = slopes_of(spec(total, LINE), a, backend, 1)([0], {"a": 0.0})[1]
    assert slope == pytest.approx(math.sqrt(math.pi) + 1 / (1 - math.exp(-1)) + 1 + math.exp(-9))


@pytest.mark.parametrize(
    "total",
    [Sum(1 / (j + lam), COUNT), Integral(y**-lam, (y, 0, 1)), Integral((1 + y**2) ** (-lam / 2), REAL)],
    ids=str,
)
def test_a_barely_divergent_total_is_infinite(total):
    assert lambdify(spec(log(total), LINE))([0], lam=1) == [math.inf]


def test_what_cannot_be_summed_says_so():
    with pytest.warns(RuntimeWarning, match="a series in the loss is too irregular"):
        assert np.isnan(lambdify(spec(Sum((2 + sp.cos(j)) * (j + 1) ** -lam, COUNT), LINE))([0], lam=1.5))
    with pytest.warns(RuntimeWarning, match="an integral in the loss is too irregular"):
        lambdify(spec(Integral(sp.floor(y) * q**y, (y, 0, oo)), LINE))([0], lam=1)


def test_a_branch_that_is_not_taken_does_not_warn():
    rough = Integral(sp.floor(y) * q ** (y + x), (y, 0, oo))
    assert lambdify(spec(Piecewise((rough, x > 0), (lam, True)), LINE))([-1], lam=1) == [1]


def test_the_terms_of_a_callable_need_not_be_smooth():
    loss = lambdify(spec(Sum(exp(-sp.Function("f")(j)), COUNT), LINE))
    heaped = loss([0], f=lambda t: t / 2000 - math.log(2) * (t % 10 == 0))
    assert heaped == pytest.approx([-1 / math.expm1(-1 / 2000) - 1 / math.expm1(-1 / 200)])
    assert loss([0], f=lambda t: 1.5 * np.log(t + 1)) == pytest.approx([float(mpmath.zeta(1.5))])


@pytest.mark.parametrize("backend", ["jax"], indirect=True)
def test_under_jit_a_total_is_right_or_nan(backend):
    slow = slopes_of(spec(TOTALS["sum, slow"][0], LINE), lam, backend, 1, jit=True)
    assert slow([0], {"lam": 0.2}) == pytest.approx([float(mpmath.zeta(1.2, derivative=n)) for n in (0, 1)])
    heavy = slopes_of(spec(Integral(1 / (lam**2 + (y - x) ** 2), REAL), LINE), lam, backend, 1, jit=True)
    with warnings.catch_warnings(action="error"):
        assert heavy([1], {"lam": 2}) == pytest.approx([math.pi / 2, -math.pi / 4])
        assert np.isnan(heavy([10**4], {"lam": 2})).all()


def test_a_peak_at_0_beside_a_far_kink():
    body = 1 / sp.cosh(lam * y) + sp.exp(-lam * abs(y - 10**4))
    loss = lambdify(spec(sp.Integral(body, (y, -sp.oo, sp.oo)), LINE))
    assert loss([0], lam=2) == pytest.approx([(np.pi + 2) / 2], rel=1e-5)
