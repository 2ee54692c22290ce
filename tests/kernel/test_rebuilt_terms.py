"""What sympy's evaluation of a rebuilt term must not do to a theorem."""

import pytest
import sympy as sp
from sympy import Abs, Add, Mul, exp, oo, sqrt

from mkc_symbolic import kernel as K
from mkc_symbolic.errors import ProofError
from mkc_symbolic.kernel.concrete.ends import tends
from mkc_symbolic.kernel.concrete.identities import absolute
from mkc_symbolic.kernel.concrete.order import change
from mkc_symbolic.kernel.evident import is_whole
from mkc_symbolic.terms import (
    AlmostAll,
    Deriv,
    Dominated,
    Eq,
    ForAll,
    FromLeft,
    FromRight,
    In,
    Int,
    Lim,
    Line,
    NonNegative,
    NonZero,
    Points,
    Positive,
    Ray,
    Splits,
    Steps,
)
from tests.kernel.names import X, a, b, c, d, f, h, half, n, t, true_sign, x, y, z, zero

COUNT, EVEN, ODD = sp.Symbol("k", integer=True, nonnegative=True), sp.Symbol("e", even=True), sp.Symbol("o", odd=True)
SCALE = sp.Symbol("s", positive=True)


def test_the_absolute_value_of_a_tiny_constant_is_that_constant():
    tiny = sp.loggamma(1 - sp.Rational(1, 10**12))
    assert K.instantiate(absolute(Abs(x), False), {x: tiny}).conclusion == Eq(tiny, tiny)


@pytest.mark.parametrize("value", [sp.atan(COUNT), sp.erf(COUNT), sp.log(1 + COUNT), sp.gamma(ODD + half), sp.pi - 3])
def test_a_declared_sign_becomes_a_hypothesis_unless_the_form_shows_it(value):
    assert Positive(value) in K.instantiate(K.sign(Positive(SCALE)), {SCALE: value}).hypotheses


def test_a_declared_sign_that_the_form_shows_needs_no_hypothesis():
    assert not K.instantiate(K.sign(Positive(SCALE)), {SCALE: d * exp(x) + x**2}).hypotheses


def test_an_instance_that_makes_a_hypothesis_false_is_refused():
    with pytest.raises(ProofError, match="false"):
        K.instantiate(K.instantiate(K.sign(Positive(SCALE)), {SCALE: sp.atan(COUNT)}), {COUNT: zero})


@pytest.mark.parametrize("value", [EVEN / 6, n / 2, ODD / 2, 2**n, EVEN * x / 2, (ODD + n) / 2, 1 / d, sp.atan(n)])
def test_what_may_be_a_fraction_is_no_integer(value):
    with pytest.raises(ProofError, match="integer"):
        K.member(value, Steps(-oo, oo))
    with pytest.raises(ProofError, match="assumptions"):
        K.instantiate(K.assume(Eq(n, n)), {n: value})


@pytest.mark.parametrize("value", [EVEN / 2, (ODD + 1) / 2, n * EVEN / 2 + 1, 2**COUNT, (-1) ** n, Abs(n - 3) * d])
def test_what_is_an_integer_by_its_form(value):
    assert is_whole(value)


def test_a_condition_that_cancels_in_the_frame_of_a_splitting_is_refused():
    point = a + Int(f(a, y), y, Ray) - Int(h(a, y), y, Ray)
    splitting = K.assume(Splits(Line, Int(Int(point, b, Points(0)), a, Line)))
    with pytest.raises(ProofError, match="frame"):
        K.instantiate(splitting, {f(a, y): exp(-a * y), h(a, y): exp(-a * y)})


def test_what_is_put_in_a_frame_needs_a_value_at_every_point():
    splitting = K.assume(Splits(X, Int(Int(f(a), b, Points(0)), a, X)))
    assert ForAll(a, X, ForAll(b, Points(0), NonZero(a))) in K.instantiate(splitting, {f(y): 1 / y}).hypotheses


def test_a_condition_that_cancels_under_domination_holds_off_no_null_set():
    dominated = K.assume(Dominated(Deriv(Int(f(t, x) - h(t, x), x, Line), t)))
    hypotheses = K.instantiate(dominated, {f(a, b): 1 / (a - b), h(a, b): 1 / (a - b)}).hypotheses
    assert ForAll(t, Line, ForAll(x, Line, NonZero(t - x))) in hypotheses
    assert not any(one.has(AlmostAll) for one in hypotheses)


def test_renaming_does_not_cancel_a_divergent_integral():
    diverging = Int(x, y, Line)
    premise = K.assume(ForAll(x, Line, Eq(Add(diverging, -diverging, evaluate=False), c)))
    with pytest.raises(ProofError, match="renamed"):
        K.instantiate(premise, {c: x})


@pytest.mark.parametrize(
    "limit",
    [
        Lim(Mul(sqrt(x), sqrt(x), evaluate=False), x, FromLeft, 0),
        Lim(sp.binomial(x, x), x, FromRight, -oo),
    ],
    ids=str,
)
def test_a_limit_is_not_taken_outside_the_domain(limit):
    with pytest.raises(ProofError):
        tends(limit, true_sign)


def test_an_instance_with_a_smaller_domain_is_refused_unless_the_hypotheses_keep_inside_it():
    with pytest.raises(ProofError, match="no value unless"):
        K.instantiate(K.sign(NonNegative(sqrt(x * y))), {x: z**2})
    assert K.instantiate(K.sign(Positive(sqrt(x * y))), {x: z**2}).conclusion == Positive(Abs(z) * sqrt(y))
    assert K.instantiate(K.sign(NonNegative(sqrt(x * y))), {x: SCALE}).hypotheses == {NonNegative(SCALE * y)}


def test_other_rules_record_what_a_smaller_domain_needs():
    root, square = NonNegative(sqrt(x * y)), K.assume(In(z**2, X))
    smaller = K.assume(NonNegative(Abs(z) * sqrt(y)))
    for theorem in (
        K.specialize(K.assume(ForAll(x, X, root)), square),
        K.write_out(Int(root.term, x, Points(z**2))),
        K.pick(root.term, x, K.assume(In(z**2, Points(z**2)))),
        K.continuous(Lim(root.term, x, FromLeft, z**2)),
        change(root, x, z**2, smaller, [root]),
    ):
        assert NonNegative(y) in theorem.hypotheses


def test_a_root_that_the_next_product_would_split_is_refused():
    whole = sp.Pow(COUNT * f(a), half, evaluate=False)  # it has a value at COUNT = 0 where f(a) < 0
    with pytest.raises(ProofError, match="root of a product"):
        K.write_out(Int(whole, x, Points(-1, 1)))


def test_a_factor_that_leaves_an_absolute_value_no_longer_absorbs_a_logarithm():
    point = COUNT * sp.log(COUNT)
    general = K.assume(ForAll(x, Points(point), NonNegative(Abs(x))))
    assert Positive(COUNT) in K.specialize(general, K.member(point, Points(point))).hypotheses


def test_a_logarithm_that_is_absorbed_further_out_vouches_for_no_lost_condition():
    unrelated = K.algebra(Eq(0, 0), [(0, K.assume(Eq(b * (a / b + 1), c)))])
    assert NonZero(b) in K.instantiate(unrelated, {a: b * sp.log(b)}).hypotheses
