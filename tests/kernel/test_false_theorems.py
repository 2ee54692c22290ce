"""Derivations that aim at a false theorem. Each is refused, or keeps a hypothesis that its counterexample fails."""

from types import MappingProxyType

import pytest
import sympy as sp
from sympy import Abs, exp, log, oo

from mkc_symbolic import kernel
from mkc_symbolic.errors import InputError, ProofError
from mkc_symbolic.kernel import algebra, assume, instantiate
from mkc_symbolic.kernel.concrete import bounds, defining, enclosure, ends, ranges
from mkc_symbolic.terms import (
    AlmostAll,
    Along,
    Axis,
    Between,
    Deriv,
    Eq,
    ForAll,
    FromLeft,
    FromRight,
    Ge,
    In,
    Int,
    Integrable,
    Lim,
    Line,
    NonNegative,
    Points,
    Positive,
    Ray,
    Smooth,
    Steps,
    from_sympy,
    to_sympy,
)
from tests.kernel.model import Model, close, mp
from tests.kernel.names import a, b, c, half, k, n, one, p, q, t, true_sign, two, w, x, y, zero


def test_premises_from_a_generator_keep_their_hypotheses():
    false = assume(Eq(0, 1))
    assert algebra(Eq(0, 1), iter([(1, false)])).hypotheses == {Eq(0, 1)}
    assert algebra(Eq(x, 1), rewrites=iter([assume(Eq(x, 1))])).hypotheses == {Eq(x, 1)}
    assert enclosure.enclosure(Positive(x), iter([assume(Positive(x - 1))])).hypotheses == {Positive(x - 1)}


def test_the_record_of_premises_outlives_the_list_that_held_them():
    using = [(1, premise := assume(Eq(x, 1)))]
    theorem = algebra(Eq(x, 1), using)
    using.clear()
    assert theorem.premises == (premise,)


def test_a_power_in_a_premise_keeps_the_sign_of_its_base():
    assert not Model(n=[1], y=[-1]).refutes(algebra(Eq(y, 1), [(-1, assume(Eq((-1) ** n, y)))]))
    general = algebra(Eq(y, exp(c * log(a**2) / 2)), [(-1, assume(Eq(a**c, y)))])
    assert not Model(a=[-1], y=[-1]).refutes(instantiate(general, {c: one}))


def test_an_exponential_of_an_absorbed_logarithm_is_not_a_power_of_zero():
    theorem = algebra(Eq(y, y), [(0, assume(Eq(exp((c + 1) * log(b)), y)))])
    assert Positive(b) in theorem.hypotheses


@pytest.mark.parametrize(
    ("other", "at", "value"), [(x * log(x), 0, 0), (x**n - 1, -1, -1), (sp.gamma(x) * c, -0.5, -0.5)]
)
def test_a_cancelled_condition_is_not_taken_for_a_weaker_one_that_remains(other, at, value):
    image = exp(p(x) + q(x))
    positive = algebra(Positive(y), [(1, kernel.sign(Positive(image))), (-1, assume(Eq(image, y)))])
    theorem = instantiate(positive, {p(x): log(x), q(x): other})
    assert not Model(x=[at], y=[value], n=[2], c=[0]).refutes(theorem)


def test_a_difference_is_not_taken_in_a_variable_with_assumptions():
    positive = sp.Symbol("s", positive=True)
    with pytest.raises(ProofError):
        ranges.antidifference(Abs(positive - 1), positive, Steps(-3, 0))


@pytest.mark.parametrize(
    "derivation",
    [
        lambda: kernel.write_out(Int(x * log(x), x, Points(0, 1))),
        lambda: kernel.log_bound(zero, one),
        lambda: kernel.specialize(assume(ForAll(x, Line, Ge(x * log(x**2), -(Abs(x) ** 2) - 1))), assume(In(0, Line))),
        lambda: kernel.pick(x * log(x), x, assume(In(0, Steps(0, 1)))),
        lambda: algebra(Eq(Line, Line)),
        lambda: algebra(Eq(1, 1, 2)),
        lambda: algebra(Eq(log(x, 2, evaluate=False), log(x))),
        lambda: kernel.differentiate(x, x, Along(2)),
        lambda: ends.tends(Lim(exp(-a * x), x, FromLeft, oo), lambda value: -1.0),
    ],
)
def test_no_theorem_holds_what_is_not_a_term(derivation):
    with pytest.raises(ProofError):
        derivation()


def test_unevaluated_terms_lose_no_condition():
    assert not Model(x=[0]).refutes(algebra(Eq(log(sp.Mul(x, 1 / x, evaluate=False)), 0)))
    assert not Model().refutes(kernel.write_out(Int(1, x, Points(2, sp.Add(1, 1, evaluate=False)))))
    at_zero = [assume(NonNegative(x)), assume(NonNegative(-x))]
    with pytest.raises(ProofError):
        enclosure.enclosure(Positive(sp.Add(sp.Pow(x, 0, evaluate=False), -2, evaluate=False)), at_zero)


def test_a_flag_is_read_as_a_truth_value():
    assert not Model(a=[1], b=[1]).refutes(kernel.log_bound(a, b, -1))
    slope = assume(ForAll(x, Ray, Eq(Deriv(exp(-x), x), -exp(-x))))
    assert not Model().refutes(bounds.integral_test(slope, 0.5))


def test_the_variable_of_a_defining_integral_is_none_of_its_parameters():
    with pytest.raises(ProofError):
        defining.defining("gaussian", defining.b, [one, zero], [0])


def test_a_limit_needs_values_under_a_hyperbolic_function():
    with pytest.raises(ProofError):
        ends.tends(Lim(x * sp.sinh(log(x)), x, FromLeft, 0), true_sign)


@pytest.mark.parametrize(
    ("term", "value"),
    [
        (
            sp.expint(60, 275),
            lambda: mp.exp(-275) * mp.quad(lambda v: mp.exp(-v) / (1 + v / 275) ** 60, [0, mp.inf]) / 275,
        ),
        (sp.zeta(75 * half, 113), lambda: mp.fsum(mp.power(113 + term, -37.5) for term in range(2000))),
    ],
)
def test_an_enclosure_holds_where_mpmath_loses_digits(term, value):
    image = enclosure.Enclosure({})(term)
    assert 0 < image.lo <= value() <= image.hi


def test_zeta_is_not_bounded_above_near_its_pole():
    s = x / 3 + sp.Rational(2, 3)
    with pytest.raises(ProofError):
        enclosure.enclosure(Positive(10 - sp.zeta(s)), [assume(Positive(x - 1)), assume(Positive(4 - x))])


@pytest.mark.parametrize("bits", [0, -30])
def test_an_enclosure_needs_some_bits(bits):
    with pytest.raises(ProofError):
        enclosure.enclosure(Positive(sp.pi - 3), bits=bits)


def test_any_mapping_substitutes_without_capture():
    term = Int(x * y, x, Steps(1, 2)).xreplace(MappingProxyType({y: x}))
    assert Model(x=[5]).value(term) == 15


def test_a_sum_that_sympy_takes_over_fractions_is_not_read_as_one_over_integers():
    with pytest.raises(InputError):
        from_sympy(sp.Sum(k, (k, half, 5 * half)))
    assert close(Model().value(from_sympy(sp.Sum(2**-k, (k, 0, oo)))), 2)


def test_a_sum_goes_back_to_sympy_with_the_same_terms():
    assert to_sympy(Int(k, k, Steps(half, 5 * half))).doit() == 3
    assert to_sympy(Int(k, k, Points(two, two))) == 2


def test_an_inner_range_is_not_oriented_by_the_assumptions_of_a_bound_variable():
    s = sp.Symbol("s", positive=True)
    term = from_sympy(sp.Integral(1, (y, 0, s), (s, -2, -1)))
    assert close(Model().value(term), -1.5)


SLOPE = Deriv(w(t, x), t)


def majorant(slope=SLOPE, other=None, upper=one, space=Line, around=Ray, near=ForAll, point=a, inside=None):
    bounds = Ge(slope, 0), Ge(upper, slope if other is None else other)
    premises = (assume(ForAll(x, space, near(t, around, bound))) for bound in bounds)
    return kernel.majorant(*premises, assume(In(point, inside or around)))


def test_a_majorant_must_be_integrable():
    assert {Integrable(Int(bound, x, Line)) for bound in (0, 1)} <= majorant().hypotheses


@pytest.mark.parametrize(
    "fault",
    [
        {"near": AlmostAll},  # a step at t = x has the slope 0 almost everywhere
        {"slope": Deriv(w(t, x), t, FromRight)},  # and from the right, everywhere
        {"slope": Deriv(w(t, x), t, point=b)},
        {"slope": Deriv(w(y, x) * t, y, point=t)},
        {"slope": Deriv(w(t, x), t, Axis(1, 2))},
        {"slope": w(t, x)},
        {"other": Deriv(p(t), t)},
        {"upper": p(t)},
        {"space": Between(0, t)},
        {"around": Between(x, oo)},
        {"around": Points(a)},
        {"inside": Line},
        {"point": x},
    ],
    ids=str,
)
def test_a_majorant_bounds_one_slope_on_one_neighbourhood(fault):
    with pytest.raises(ProofError):
        majorant(**fault)


def lhopital(slope=None, space=Ray, each=ForAll, start=None, value=c):
    derivative = assume(each(t, space, Eq(slope or Deriv(p(t), t), q(t))))
    return kernel.lhopital(derivative, assume(Eq(start or Lim(p(t), t, FromRight, space.lo), value)))


def test_lhopital_needs_a_limit_of_the_slope_and_room_for_it():
    assert {Smooth(Lim(q(t), t, FromRight, a)), Positive(b - a)} <= lhopital(space=Between(a, b)).hypotheses


@pytest.mark.parametrize(
    "fault",
    [
        {"each": AlmostAll},
        {"slope": Deriv(p(t), t, FromRight)},
        {"slope": Deriv(p(t), t, Axis(1, 2))},
        {"slope": Deriv(p(t), t, point=b)},
        {"space": Line},
        {"space": Steps(0, oo)},
        {"space": Between(t, oo)},
        {"start": Lim(p(t), t, FromLeft, 0)},
        {"start": Lim(q(t), t, FromRight, 0)},
        {"value": t},
    ],
    ids=str,
)
def test_lhopital_is_for_one_function_at_a_finite_left_end(fault):
    with pytest.raises(ProofError):
        lhopital(**fault)
