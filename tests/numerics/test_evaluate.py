"""Integrals and sums that defeat plain quadrature, against values that are known in closed form."""

import threading

import mpmath
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Abs, Integral, Rational, S, Sum, erfc, exp, log, oo, pi, sqrt

import mkc_symbolic as mkc
from mkc_symbolic import Inconclusive, InputError, evaluate
from mkc_symbolic.bounded import within
from mkc_symbolic.errors import TimeLimit
from mkc_symbolic.numerics import evaluate_all

x, y = sp.symbols("x y", real=True)
k = sp.Symbol("k", integer=True)
LINE, RAY = (x, -oo, oo), (x, 0, oo)


def bell(mean, deviation, var=x):
    return exp(-((var - mean) ** 2) / (2 * S(deviation) ** 2)) / (deviation * sqrt(2 * pi))


KNOWN = {
    "far peak": (Integral(bell(10**9, 1), LINE), 1),
    "narrow peak": (Integral(bell(3, Rational(1, 10**12)), LINE), 1),
    "faint hidden mode": (Integral(bell(0, 1) + bell(500, Rational(1, 1000)) / 10**20, LINE), 1 + Rational(1, 10**20)),
    "kinks": (Integral(Abs(x**2 - 2), (x, 0, 2)), (8 * sqrt(2) - 4) / 3),
    "singular ends": (Integral(sqrt(1 - x) * log(1 - x), (x, 0, 1)), -Rational(4, 9)),
    "strong singularity": (Integral(x ** Rational(-99, 100), (x, 0, 1)), 100),
    "heavy tail": (Integral(1 / (1 + x) ** Rational(101, 100), RAY), 100),
    "cancellation": (Integral((1 + x / 10**40) * exp(-x), RAY) - 1, Rational(1, 10**40)),
    "slow series": (Sum(1 / k ** Rational(11, 10), (k, 1, oo)), sp.zeta(Rational(11, 10))),
    "late series": (Sum(exp(-5000) * 5000**k / sp.factorial(k), (k, 0, oo)), 1),
    "nested": (Integral(y**2 * Integral(bell(x, 1, y) * exp(-Abs(x)) / 2, LINE), (y, -oo, oo)), 3),
    "tail that sympy cancels": (Integral(exp(-x) * erfc(1 - x), LINE), 2 * exp(-Rational(3, 4))),
    "crossing modes": (
        Integral((bell(-1, 1) + bell(2, 2)) * log((bell(-1, 1) + bell(2, 2)) / (bell(-1, 1) + bell(2, 2)) * 3), LINE),
        2 * log(3),
    ),
}


def agree(value, expected, digits):
    with mpmath.workdps(digits + 20):
        exact = mpmath.mpf(S(expected).evalf(digits + 20))
        return abs(value - exact) <= abs(exact) / mpmath.mpf(10) ** digits


@pytest.mark.parametrize("name", KNOWN)
def test_every_digit_is_right(name, here):
    held, expected = KNOWN[name]
    assert agree(evaluate(held), expected, 30)


@pytest.mark.parametrize("name", [name for name in KNOWN if name != "cancellation"])
def test_so_it_is_on_the_quicker_route_of_the_claims(name):
    held, expected = KNOWN[name]
    assert agree(*evaluate_all([held], cross_checked=True), expected, 29)


@settings(derandomize=True, deadline=None, max_examples=15, database=None)
@given(st.integers(-(10**6), 10**6), st.integers(-8, 8), st.integers(0, 4))
def test_gaussian_moments_anywhere(mean, scale, order):
    deviation = S(10) ** scale
    held = Integral((x - mean) ** (2 * order) * bell(mean, deviation), LINE)
    assert agree(evaluate(held), deviation ** (2 * order) * sp.factorial2(2 * order - 1), 30)


def test_a_smoothed_quartic_to_50_digits(here):
    p, q = mkc.Density(exp(-(x**4)), {x: sp.Reals}, normalized=False), mkc.Density(bell(0, 1), {x: sp.Reals})
    smooth = mkc.Conditional(mkc.Kernel(bell(x, 1, y), {y: sp.Reals}, given={x: sp.Reals}))
    value = evaluate(mkc.kl(smooth(p), smooth(q)), 50)
    assert agree(value, Rational("0.035547034926146712986103559252149458765534427510433"), 48)


@pytest.mark.parametrize(
    "held", [Integral(1 / x, (x, 0, 1)), Integral(1 / (x * log(x)), (x, 2, oo)), Sum(1 / k, (k, 1, oo))]
)
def test_divergence_is_never_a_number(held, here):
    try:
        assert evaluate(held) == mpmath.inf
    except Inconclusive as refusal:
        assert str(refusal)


@pytest.mark.parametrize("held", [Integral(1 / x, (x, -1, 1)), Integral(x, LINE), Integral(sp.sin(x), RAY), sqrt(-2)])
def test_what_has_no_value_is_inconclusive(held):
    with pytest.raises(Inconclusive):
        evaluate(held, timeout=20)


def test_the_global_precision_is_left_alone_also_in_a_thread(here):
    values, before = [], mpmath.mp.prec
    thread = threading.Thread(target=lambda: values.append(evaluate(pi, 60)))
    thread.start()
    values.append(evaluate(Integral(4 / (1 + x**2), (x, 0, 1)), 60))
    thread.join()
    assert mpmath.mp.prec == before
    assert [agree(value, pi, 60) for value in values] == [True, True]


@pytest.mark.parametrize(("arguments", "message"), [((x,), "at="), ((1, 10**6), "limit"), (("1",), "never evaluated")])
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        evaluate(*arguments)


def test_a_budget_of_steps_stops_an_integral_but_does_not_change_it():
    integral = Integral(exp(-(x**4) - x), LINE)
    with pytest.raises(TimeLimit, match="steps"):
        within(3, evaluate_all, [integral])
    assert within(1000, evaluate_all, [integral]) == evaluate_all([integral])
