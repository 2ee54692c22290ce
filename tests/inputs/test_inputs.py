from decimal import Decimal
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy as sp

from mkc_symbolic.errors import InputError
from mkc_symbolic.inputs import as_real, condition, expression, one_symbol_per_name

x = sp.Symbol("x")
TENTH = sp.Rational(1, 10)


@pytest.mark.parametrize(
    ("typed", "exact"),
    [
        (0.1, TENTH),
        (np.float32(0.1), TENTH),
        (np.float64(0.1), TENTH),
        (np.array(0.1), TENTH),
        (Decimal("0.1"), TENTH),
        (Fraction(1, 10), TENTH),
        (mpmath.mpf("0.1"), TENTH),
        (sp.Float("0.1", 50), TENTH),
        (sp.Float("1e-400"), TENTH**400),
        (1e-40, TENTH**40),
        (0.0, 0),
        (np.int64(3), 3),
        (1 / 3, sp.Rational(1, 3)),
        (0.333333, sp.Rational(333333, 10**6)),
        (1.0000000000000002, 1 + 2 * TENTH**16),
        (float("inf"), sp.oo),
        (x**0.5 * 0.1, sp.sqrt(x) / 10),
        (sp.Integral(x, (x, 0, 0.1)), sp.Integral(x, (x, 0, TENTH))),
        (sp.Matrix([[x]]), x),
    ],
)
def test_numbers_are_read_as_typed(typed, exact):
    assert expression(typed, "it") == exact


@pytest.mark.parametrize(
    "value", ["x + 1", None, [1], x > 0, True, float("nan"), sp.sin, lambda t: t, sp.eye(2), sp.Reals, np.ones(2)]
)
def test_what_is_no_expression_is_refused_by_name(value):
    with pytest.raises(InputError, match="the weight"):
        expression(value, "the weight")


def test_oversize_input_is_refused():
    deep = wide = x
    for _ in range(120):
        deep = sp.sin(deep, evaluate=False)
    for _ in range(22):
        wide = sp.Pow(wide, wide, evaluate=False)
    for value in (deep, wide, 1 << 400_000, Decimal("1e999999")):
        with pytest.raises(InputError, match="limit"):
            expression(value, "it")


def test_conditions():
    assert condition([x > 0.1, x < 1], "it") == (x > TENTH) & (x < 1)
    assert condition(np.True_, "it") is sp.true
    for value in (x, 1, "x > 0"):
        with pytest.raises(InputError):
            condition(value, "it")


def test_two_symbols_of_one_name_are_refused():
    one_symbol_per_name(x, sp.Dummy("x"), sp.Dummy("x"), 3)
    with pytest.raises(InputError, match="named x"):
        one_symbol_per_name(x + 1, {sp.Symbol("x", real=True): sp.Reals})


def test_real_twins():
    assert as_real(x + sp.Symbol("a", positive=True)) == {x: sp.Symbol("x", real=True)}
    with pytest.raises(InputError, match="real"):
        as_real(sp.Symbol("z", imaginary=True))
