"""The ways in which a careless kernel on sympy proves false things."""

import pytest
import sympy as sp
from sympy import Abs, log, oo

from mkc_symbolic import kernel
from mkc_symbolic.errors import InputError, ProofError
from mkc_symbolic.kernel import algebra, assume, instantiate
from mkc_symbolic.kernel.theorem import derived, is_side_condition
from mkc_symbolic.terms import (
    AlmostAll,
    Axis,
    Between,
    Delta,
    Eq,
    Euclidean,
    ForAll,
    Ge,
    Gt,
    In,
    Indices,
    Int,
    Integrable,
    Line,
    NonNegative,
    NonZero,
    Partial,
    Positive,
    Steps,
    from_sympy,
)
from tests.kernel.model import Model
from tests.kernel.names import X, a, b, d, f, i, j, one, p, q, w, x, y, zero
from tests.kernel.test_rule_properties import CASES

UNIT = Between(0, 1)
DIVERGENT = Int(1 / x, x, UNIT)


def test_a_divergent_integral_is_not_equal_to_itself_for_free():
    assert algebra(Eq(DIVERGENT, DIVERGENT)).hypotheses == {Integrable(DIVERGENT)}


def test_a_relation_has_no_truth_value():
    with pytest.raises(InputError):
        bool(Eq(DIVERGENT, DIVERGENT))


@pytest.mark.parametrize("pieces", [[(one, DIVERGENT), (-one, DIVERGENT)], [(zero, DIVERGENT)]])
def test_pieces_that_cancel_must_still_converge(pieces):
    theorem = kernel.linear(kernel.generalize(algebra(Eq(0, 0)), x, UNIT), pieces)
    assert theorem.hypotheses == {Integrable(DIVERGENT)}


@pytest.mark.parametrize("combine", [lambda u, v: u - v, lambda u, v: u / v])
def test_integrals_that_cancel_in_an_instance_must_still_converge(combine):
    theorem = assume(Eq(combine(Int(p(x), x, UNIT), Int(q(x), x, UNIT)), a))
    instance = instantiate(theorem, {p(x): 1 / x, q(x): 1 / x})
    assert not instance.conclusion.has(Int)
    assert Integrable(DIVERGENT) in instance.hypotheses


def test_a_condition_that_cancels_under_a_binder_is_quantified():
    instance = instantiate(assume(Eq(Int(p(x) / q(x), x, X), a)), {p(x): q(x)})
    assert AlmostAll(x, X, NonZero(q(x))) in instance.hypotheses


def test_sums_are_not_swapped_without_joint_integrability():
    naturals = Steps(0, oo)
    body = Delta(i, j) - Delta(i + 1, j)  # 0 by rows, 1 by columns
    row = Int(body, j, naturals)
    assert ForAll(i, naturals, ForAll(j, naturals, NonNegative(body))) in kernel.swap(one, row, i, naturals).hypotheses
    assert (
        Integrable(Int(Int(Abs(body, evaluate=False), j, naturals), i, naturals))
        in kernel.fubini(Int(row, i, naturals)).hypotheses
    )


def test_an_integral_is_not_swapped_out_of_the_variable_of_its_space():
    inner = Int(w(x, y), y, Between(0, x))
    with pytest.raises(ProofError):
        kernel.swap(one, inner, x, UNIT)
    with pytest.raises(ProofError):
        kernel.fubini(Int(inner, x, UNIT))


def test_a_symbol_is_not_captured():
    term, expected = Int(w(x, y), x, Line), Int(w(a, x), a, Line)
    assert term.subs(y, x) == term.xreplace({y: x}) == expected != Int(w(x, x), x, Line)
    assert instantiate(assume(Positive(term)), {y: x}).conclusion == Positive(expected)


def test_the_body_of_a_function_is_not_captured():
    instance = instantiate(assume(Positive(Int(p(x), x, X))), {p(y): y * x})
    assert instance.conclusion == Positive(Int(y * x, y, X))


def test_a_bound_variable_loses_its_assumptions():
    s = sp.Symbol("s", positive=True)
    assert Int(p(s), s, Line).var.is_positive is None
    with pytest.raises(ProofError):
        kernel.generalize(kernel.sign(Positive(s)), s, Line)


def test_an_instance_must_meet_the_assumptions_of_a_symbol():
    s, whole = sp.Symbol("s", positive=True), sp.Symbol("n", integer=True)
    assert instantiate(kernel.sign(Positive(s)), {s: x}).hypotheses == {Positive(x)}
    with pytest.raises(ProofError):
        instantiate(kernel.member(whole, Steps(-oo, oo)), {whole: x})


@pytest.mark.parametrize("declared", [{}, {"positive": True}, {"integer": True}])
def test_a_function_is_declared_real_and_nothing_more(declared):
    with pytest.raises(ProofError):
        assume(Gt(sp.Function("p", **declared)(x), 0))


def test_a_partial_derivative_of_a_function_of_a_point_is_not_zero():
    inside = assume(In(x, Euclidean(d))), assume(In(i, Indices(d)))
    assert kernel.differentiate(f(x), x, Axis(i, d), *inside).conclusion.rhs == Partial(f(x), x, i, d)


def test_a_reversed_range_is_empty():
    assert kernel.write_out(Int(1, i, Steps(3, 1))).conclusion.rhs == 0
    assert NonNegative(-1) in kernel.count(i, Steps(3, 1)).hypotheses


def test_a_reversed_sum_of_sympy_keeps_its_sign():
    assert Model().value(from_sympy(sp.Sum(1, (i, 3, 1)))) == -1


def test_a_logarithm_is_split_only_into_positive_factors():
    assert algebra(Eq(log(a * b), log(a) + log(b))).hypotheses >= {Positive(a), Positive(b)}
    assert Positive(a) in algebra(Eq(log(a**2), 2 * log(a))).hypotheses


def test_only_a_zero_cofactor_absorbs_a_logarithm_of_zero():
    assert algebra(Ge(a * log(a / b), a * log(a / b))).hypotheses == {NonNegative(a), Positive(1 / b)}
    assert algebra(Ge(b * log(a), b * log(a))).hypotheses == {Positive(a)}


@pytest.mark.parametrize(
    "term",
    [
        sp.Float(1e-20) * x,
        oo,
        sp.nan,
        sp.zoo,
        sp.I,
        sp.Symbol("complex"),
        sp.Piecewise((1, x > 0), (0, True)),
        sp.Subs(p(x), x, 0),
        sp.Integral(p(x), (x, 0, 1)),
        Int(sp.Float(0.5), x, X),
    ],
)
def test_a_term_without_a_fixed_real_meaning_is_refused(term):
    with pytest.raises(ProofError):
        assume(Eq(term, 0))
    with pytest.raises(ProofError):
        instantiate(algebra(Eq(a, a)), {a: term})


@pytest.mark.parametrize("condition", [Eq(a, b), Ge(a, b), ForAll(x, X, Eq(p(x), 0))])
def test_a_rule_cannot_record_a_relation(condition):
    with pytest.raises(ProofError, match="side conditions only"):
        derived(condition, [], [condition])


# These three restate or quantify the hypotheses of a premise; ``change`` supposes its equation.
@pytest.mark.parametrize("name", sorted(CASES.keys() - {"assume", "generalize", "instantiate", "change"}))
def test_a_rule_adds_side_conditions_only(name):
    for case in CASES[name]():
        inherited = frozenset().union(*(premise.hypotheses for premise in case.theorem.premises))
        assert all(map(is_side_condition, case.theorem.hypotheses - inherited))


def test_an_assumed_fact_stays_in_the_theorem():
    assert algebra(Ge(a + 1, b), [(1, assume(Ge(a, b - 1)))]).hypotheses == {Ge(a, b - 1)}


def test_a_variable_is_not_generalized_out_of_its_hypothesis():
    theorem = kernel.generalize(assume(Eq(x, 0)), x, Line)
    assert theorem.hypotheses == {ForAll(x, Line, Eq(x, 0))}
