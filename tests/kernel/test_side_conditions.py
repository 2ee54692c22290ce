"""Side conditions whose loss the property tests would not show, since the premises there imply them."""

import pytest
from sympy import log, pi, sqrt

from mkc_symbolic import kernel as K
from mkc_symbolic.kernel import assume
from mkc_symbolic.kernel.concrete import bounds, order
from mkc_symbolic.terms import Between, Eq, Int, Positive
from tests.kernel.model import Model
from tests.kernel.names import a, b, c, one, x

GAP = a * log(a / b) - a + b


def met(theorem, **values):
    model = Model(**{name: [value] for name, value in values.items()})
    return all(map(model.holds, theorem.hypotheses))


def test_square_root_needs_a_real_term_though_its_square_is_real():
    theorem = K.square_root(sqrt(a) * b, assume(Eq(a * b**2, 0)))
    assert met(theorem, a=1, b=0)
    assert not met(theorem, a=-1, b=0)


def test_log_tight_needs_a_weight_with_a_value_though_the_weight_cancels():
    theorem = K.log_tight(c / GAP, a, b, assume(Eq(c, 0)))
    assert met(theorem, a=1, b=2, c=0)
    assert not met(theorem, a=1, b=1, c=0)


def test_log_tight_is_for_the_signs_of_densities():
    theorem = K.log_tight(c, a, b, assume(Eq(c * GAP, 0)))
    assert met(theorem, a=1, b=1, c=1)
    assert not met(theorem, a=-1, b=-1, c=1)


@pytest.mark.parametrize(("lo", "hi", "expected"), [(3, pi, True), (pi, 3, False)])
def test_riemann_needs_ends_in_order(lo, hi, expected):
    assert met(bounds.riemann(Int(-one - x, x, Between(lo, hi)), 4)) is expected


def test_trichotomy_needs_a_term_with_a_value_though_no_case_uses_it():
    theorem = order.trichotomy(1 / a, *[assume(Positive(b))] * 3)
    assert met(theorem, a=-1, b=1)
    assert not met(theorem, a=0, b=1)
