"""A case that cannot arise still supposes what it says, in whatever form sympy has written that."""

import json

import pytest
import sympy as sp

from mkc_symbolic import kernel
from mkc_symbolic.certificates import Stated, certificate
from mkc_symbolic.kernel.concrete import order
from mkc_symbolic.recheck import confirm
from mkc_symbolic.recheck.limits import Rejected
from mkc_symbolic.terms import Eq, NonNegative, Positive

t, b = sp.symbols("t b", real=True)


def in_three_cases(term):
    goal, cases = NonNegative(b), (Positive(term), Eq(term, 0), Positive(-term))
    proofs = (kernel.algebra(goal, [(1, kernel.assume(goal)), (0, kernel.assume(case))]) for case in cases)
    return order.trichotomy(term, *proofs)


def at_zero():
    return order.change(Positive(t), t, sp.S.Zero, kernel.assume(Positive(0)), [Positive(2 * sp.pi * sp.E * t)])


@pytest.mark.parametrize("term", [sp.sqrt(t) + 1, t**2 + 1], ids=str)
def test_a_term_that_is_plainly_positive_has_a_negative_case(term):
    assert confirm(certificate("", [Stated("", in_three_cases(term))])).steps


def test_a_fact_may_be_false_at_the_value_that_is_put_in():
    assert confirm(certificate("", [Stated("", at_zero())])).steps


@pytest.mark.parametrize("place", range(2))
def test_either_half_of_the_contradiction_is_needed(place):
    written = json.loads(certificate("", [Stated("", at_zero())]))
    del written["steps"][-1]["hypotheses"][place]
    with pytest.raises(Rejected, match="do not give"):
        confirm(json.dumps(written))
