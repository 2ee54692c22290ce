"""Exported values, slopes and second slopes at removable singularities, zeros and branch points."""

import math

import mpmath
import numpy as np
import pytest
import sympy as sp
from sympy import Eq, Piecewise, exp, log

import mkc_symbolic as mkc
from mkc_symbolic.export import lambdify
from tests.objectives.exported import BACKENDS, exact_slopes, in_double_precision, slopes_of, total_of
from tests.objectives.hand_specs import COUNTS, LINE, a, b, d, i, k, lam, spec, x, y

pytestmark = pytest.mark.usefixtures("here")
BESIDE = [0.0, 1e-9, -1e-5, 0.02, -1.4, 1.6, 2.7, -30.0]
n = sp.Symbol("n", integer=True, positive=True)


def except_at(gap, special, generic):
    return Piecewise((special, Eq(gap, 0)), (generic, True))


def growth(u):
    return (exp(u) - 1) / u


TRIANGLE = 1 / (a * (a + b)) + exp(a + b) / (b * (a + b)) - exp(a) / (a * b)
REMOVABLE = {  # the formula off the point, its gap and value there, values of a, and of the others
    "truncated exponential": (log(growth(a)) - a * x, a, 0, BESIDE, {}),
    "equal rates": (
        log((exp(-b * x) - exp(-a * x)) / (a - b)),
        a - b,
        log(x) - b * x,
        [2 + t for t in BESIDE],
        {"b": 2},
    ),
    "power": (log((2 ** (a + 1) - 1) / (a + 1)), a + 1, log(log(2)), [t - 1 for t in BESIDE], {}),
    "split logarithm": (log(a**-2) + log(a * exp(a) - exp(a) + 1), a, -log(2), BESIDE, {}),
    "large units": (log(growth(10**9 * a)), a, 0, [t / 1e9 for t in BESIDE], {}),
    "far interval": (log((exp(10001 * a) - exp(10000 * a)) / a), a, 0, BESIDE, {}),
    "geometric": (log((exp(a * n) - 1) / (exp(a) - 1)), a, log(n), BESIDE, {"n": 1000}),
    "ratio one": (log((a**n - 1) / (a - 1)), a - 1, log(n), [1.0, 1 + 1e-9, 0.99, 0.6, 3.0], {"n": 50}),
    "mean": (1 / (1 - exp(-a)) - 1 / a, a, sp.S.Half, BESIDE, {}),
    "Box-Cox": (((x**a - 1) / a - b) ** 2, a, (log(x) - b) ** 2, BESIDE, {"b": 0.3}),
    "extreme value": ((1 + a * x) ** (-1 / a) + (1 + 1 / a) * log(1 + a * x), a, exp(-x) + x, [0, 1e-9, -0.2, 0.3], {}),
    "wave": (log(1 + sp.sin(a) / a), a, log(2), BESIDE, {}),
    "Bessel": (sp.besseli(1, a) / a, a, sp.S.Half, BESIDE, {}),
    "product": (log(growth(a * b)), a * b, 0, BESIDE, {"b": 1e-7}),
}


def assert_slopes(found, expected):
    scale = abs(expected[1]) if len(expected) > 2 else 0
    assert found[:2] == pytest.approx(expected[:2], rel=1e-9, abs=1e-11)
    assert found[2:] == pytest.approx(expected[2:], rel=1e-7, abs=1e-11 * (1 + scale))


@pytest.fixture(params=BACKENDS)
def backend(request):
    with in_double_precision(request.param):
        yield request.param


@pytest.mark.parametrize(
    ("case", "backend"),
    [*((case, backend) for case in REMOVABLE for backend in BACKENDS[:2]), ("split logarithm", "jax"), ("wave", "jax")],
    indirect=["backend"],
)
def test_at_and_beside_a_removable_singularity(case, backend):
    generic, gap, special, values, others = REMOVABLE[case]
    loss = slopes_of(spec(except_at(gap, special, generic), {x: sp.Interval(0, sp.oo)}), a, backend, jit=True)
    rows = [0.25, 3.0]
    for value in values:
        expected = exact_slopes(total_of(generic, [x], rows, a, others), value)
        assert_slopes(loss(rows, {"a": float(value), **others}), expected)


@pytest.mark.parametrize("backend", BACKENDS[:2], indirect=True)
def test_where_three_singular_lines_cross(backend):
    on_a_line = Piecewise((log((exp(b) - 1 - b) / b**2), Eq(a, 0)), (log((exp(a) - 1 - a) / a**2), Eq(a + b, 0)))
    edge = except_at(a, -log(2), log((a * exp(a) - exp(a) + 1) / a**2))
    expr = except_at(b, edge, Piecewise(*on_a_line.args, (log(TRIANGLE), True)))
    loss = slopes_of(spec(expr, LINE), a, backend, order=1)
    for at, other in [(0, 0), (1e-9, -1e-9), (3, -3), (0, 4), (4, 0), (1e-7, 2e-7), (2, 5)]:
        expected = exact_slopes(total_of(log(TRIANGLE), [x], [0], a, {"b": mpmath.mpf(other) or 1e-60}), at, 1)
        assert_slopes(loss([0], {"a": float(at), "b": float(other)}), expected)


SMOOTH = {  # with no branch at all
    "positive rate": (log(1 - exp(-lam)) - log(lam), lam, [1e-14, 1e-9, 1.4, 50], {}),
    "a factor that is 0": (log(1 + a * exp(5 * b) - exp(-b)), a, [0], {"b": 1}),
    "all factors 0": ((a * exp(b) - a**2 * exp(2 * b)) * exp(b * x), a, [0], {"b": 1}),
    "power of 0": (a**k * exp(a), a, [0, -0.5], {}),
    "direction": (log(sp.besseli(0, sp.sqrt(a**2 + b**2))) - a, a, [0, 1e-9, 0.06, 0.07, 900], {"b": 0}),
    "Bessel": (log(sp.besseli(0, a)) + sp.besseli(1, a), a, [0, -0.06, -3], {}),
    "one tail": (log(sp.erfc(a)), a, [-3, 24, 26, 900], {}),
    "two tails": (log(sp.erf(a) - sp.erf(a - 1)), a, [0.5, 0, 1.1, 8, -12], {}),
}


@pytest.mark.parametrize("case", SMOOTH)
@pytest.mark.parametrize("backend", BACKENDS[:2], indirect=True)
def test_smooth_formulas_at_awkward_points(case, backend):
    expr, symbol, values, others = SMOOTH[case]
    variable, rows = (k, [0, 1, 2, 3]) if expr.has(k) else (x, [0.5])
    loss = slopes_of(spec(expr, COUNTS if expr.has(k) else LINE), symbol, backend)
    for value in values:
        expected = exact_slopes(total_of(expr, [variable], rows, symbol, others), value)
        assert_slopes(loss(rows, {symbol.name: float(value), **others}), expected)


def test_kinks_that_cancel_have_the_slope_of_their_sum(backend):
    softplus = sp.Max(a, 0) + log(1 + exp(-abs(a)))
    if backend != "numpy":
        assert slopes_of(spec(softplus, LINE), a, backend, 1)([0], {"a": 0.0}) == pytest.approx([math.log(2), 0.5])
    mass = sp.Integral(exp(-abs(y - a)) + Piecewise((y + 1, y < a), (0, True)), (y, 0, 1))
    loss = slopes_of(spec(mass, LINE), a, backend, 1)
    assert loss([0], {"a": 0.25})[1] == pytest.approx(math.exp(-0.25) - math.exp(-0.75) + 1.25)
    assert loss([0], {"a": 0.0})[1] == pytest.approx(1 - math.exp(-1))  # from the left


@pytest.mark.parametrize("backend", BACKENDS[:2], indirect=True)
def test_a_true_jump_keeps_its_value_and_has_no_slope(backend):
    loss = slopes_of(spec(except_at(a, 5, growth(a)), LINE), a, backend, 1)
    value, slope = loss([0], {"a": 0.0})
    assert value == 5 and not math.isfinite(slope)
    assert loss([0], {"a": 1.0}) == pytest.approx([math.e - 1, 1])


def test_a_singularity_that_the_data_and_an_array_reach(backend):
    z, h = sp.IndexedBase("z"), sp.IndexedBase("h")
    field = h[i] + a * z[i]
    expr = sp.Sum(except_at(field, 0, log(growth(field))), (i, 1, d))
    loss = lambdify(spec(expr, {z: mkc.Power(sp.Interval(0, 1), d)}), backend)
    fields = np.array([0, 1e-12, 0.5])
    found = np.array(loss([[0, 0, 0.25]], h=fields, a=-2.0).tolist())
    assert found == pytest.approx([0.5e-12], rel=1e-3)


@pytest.mark.parametrize("backend", BACKENDS[:2], indirect=True)
def test_a_derived_conditional_likelihood(backend):
    model = mkc.Density(exp(a * x * y - y**2), {x: sp.Interval(0, 1), y: sp.Reals}, normalized=False)
    loss = slopes_of(mkc.derive(mkc.Marginalization(drop=[x]), model)._loss, a, backend)
    rows = np.array([[0.25, 2], [0.5, 0], [1, -1e-9]])
    for at in (0.0, 1e-9):
        expected = [((0.5 - rows[:, 0]) * rows[:, 1]).sum(), (rows[:, 1] ** 2).sum() / 12]
        assert loss(rows, {"a": at})[1:] == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("tail", [exp(lam) - 1 - lam, 1 - exp(-lam) * (1 + lam + lam**2 / 2), lam - log(1 + lam)])
def test_the_logarithm_of_a_series_without_its_first_terms(tail):
    loss = slopes_of(spec(log(tail), LINE), lam, "numpy")
    for at in 1e-9, 1e-3, 0.7, 30.0:
        assert loss([0], {"lam": at}) == pytest.approx(exact_slopes(total_of(log(tail), [x], [0], lam, {}), at), 1e-8)


def test_a_sum_of_many_exponentials():
    loss = lambdify(spec(log(sp.Add(*(exp(a * power) for power in range(600)))), LINE))
    assert loss([0], a=0.01) == pytest.approx([math.log(math.expm1(6) / math.expm1(0.01))])


def test_a_polynomial_that_was_multiplied_out_far_from_its_gap():
    u = 30000 * (a + 2)
    generic = log((sp.expand(u**3 - 3 * u**2 + 6 * u - 6) * exp(u) + 6) / (a + 2) ** 4)
    loss = slopes_of(spec(except_at(a + 2, log(30000**4 // 4), generic), LINE), a, "numpy")
    for at in -2.0, -2 + 1e-13, -2 + 2e-4:
        assert loss([0], {"a": at}) == pytest.approx(exact_slopes(total_of(generic, [x], [0], a, {}), at), 1e-8)
