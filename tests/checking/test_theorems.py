"""A verdict holds the theorem that states the claim, or names the steps that the kernel did not see."""

from dataclasses import replace

import pytest
import sympy as sp
from sympy import Integral, Max, Rational, Sum, exp, log, oo

import mkc_symbolic as mkc
from mkc_symbolic import kernel
from mkc_symbolic.checking import general
from mkc_symbolic.checking.concrete import branching, case, decision
from mkc_symbolic.checking.finding import Finding
from mkc_symbolic.checking.general import proof
from mkc_symbolic.terms import Between, Eq, Ge, Gt, Int, Line, NonNegative, NonZero, Positive, Ray, Steps

x, y, c = sp.symbols("x y c", real=True)
a = sp.Symbol("a", positive=True)
k = sp.Symbol("k", integer=True)
P, Q = (mkc.Density.abstract(name, {x: sp.Reals}) for name in "pq")
p, q, f = (sp.Function(name, real=True)(x) for name in "pqf")
GAMMA, DECAY = Integral(x**2 * exp(-a * x), (x, 0, oo)), Integral(exp(-(c**2 + 1) * x), (x, 0, oo))
UP_TO_C = Integral(x**2 + 1, (x, 0, c))
BOTH_WAYS = Int(x**2 + 1, x, Between(0, c)) - Int(x**2 + 1, x, Between(c, 0))
OPEN = Integral(exp(sp.sin(x)), (x, 0, 1))  # 1.63187

# Each claim with its assumptions, and the conclusion and hypotheses of its theorem.
STATED = {
    "polynomial": ((x**2 + y**2, ">=", 2 * x * y), (), Ge(x**2 + y**2, 2 * x * y), []),
    "logarithm": ((log(a), "<=", a - 1), (), Ge(a - 1, log(a)), []),
    "never zero": ((exp(x), "!=", x), (), NonZero(exp(x) - x), []),
    "absolute value": ((abs(x), "==", x), x > 0, Eq(abs(x), x), [Positive(x)]),
    "assumed": ((x**2, ">", x), [x > 1, y > 0], Gt(x**2, x), [Positive(x - 1)]),
    "an interval": ((x**2, "<=", x), sp.Contains(x, sp.Interval(0, 1)), Ge(x, x**2), [*map(NonNegative, (x, 1 - x))]),
    "integral": ((GAMMA, "==", 2 / a**3), (), Eq(Int(x**2 * exp(-a * x), x, Ray), 2 / a**3), []),
    "under a logarithm": ((log(DECAY), "<=", 0), (), Ge(0, log(Int(exp(-(c**2 + 1) * x), x, Ray))), []),
    "series": ((Sum(k / 2**k, (k, 0, oo)), "==", 2), (), Eq(Int(x / 2**x, x, Steps(0, oo)), 2), []),
    "no closed form": ((OPEN, ">", 1), (), Gt(Int(exp(sp.sin(x)), x, Between(0, 1)), 1), []),
    "cases": ((UP_TO_C, "==", c**3 / 3 + c), (), Eq(BOTH_WAYS, c**3 / 3 + c), []),
    "two cases": ((c * UP_TO_C, ">", 0), sp.Ne(c, 0), Gt(c * BOTH_WAYS, 0), [NonZero(c)]),
    "false": ((x**2, ">", 0), (), Ge(0, 0), []),
    "false, as assumed": ((x**3, "==", 9), sp.Eq(x, 2), NonZero(-1), []),
    "a false integral": ((GAMMA, "<", 1), sp.Eq(a, 1), Ge(Int(x**2 * exp(-x), x, Ray), 1), []),
    "false by bounds": (
        (OPEN, "<=", Rational(3, 2)),
        (),
        Gt(Int(exp(sp.sin(x)), x, Between(0, 1)), Rational(3, 2)),
        [],
    ),
}
OUTSIDE = {
    "has no Max": ((Max(x, 0), ">=", 0), ()),
    "has no sech": ((sp.sech(x), ">", 0), ()),
    "infinite values": ((Integral(1 / x, (x, 1, oo)), ">", 5), ()),
    "sympy simplified": ((sp.Mul(x - 1, 1 / (x - 1), evaluate=False), "==", 1), x > 1),
    'has no "or"': ((x**2, ">=", 1), (x >= 1) | (x <= -1)),
    "worked out the sides": ((Sum((-1) ** k / 2**k, (k, 0, oo)), "==", Rational(2, 3)), ()),
    "tested at the witness": ((sp.gamma(-Rational(1, 3)), ">", 0), ()),
    "functions of the witness": ((mkc.kl(P, Q), "==", mkc.kl(Q, P)), ()),
    "digits": ((Integral(sp.besselj(0, x**2), (x, 0, 1)), "<", 1), ()),
}


@pytest.mark.parametrize("name", STATED)
def test_the_theorem_states_the_claim(name, here):
    claim, assumptions, conclusion, hypotheses = STATED[name]
    verdict = mkc.check(*claim, assuming=assumptions)
    assert verdict.unchecked == ()
    assert (verdict.theorem.conclusion, set(verdict.theorem.hypotheses)) == (conclusion, set(hypotheses))
    assert verdict.status == ("refuted" if "false" in name else "conditional" if hypotheses else "proved")
    assert ("the kernel derived it" in verdict.reason) == (verdict.status != "refuted")


def test_the_theorem_of_gibbs_leaves_the_worker():
    verdict = mkc.check(mkc.kl(P, Q), ">=", 0, timeout=120)
    assert (verdict.unchecked, verdict.theorem.conclusion) == ((), Ge(Int(p * log(p / q), x, Line), 0))
    assert {Eq(Int(p, x, Line), 1), Eq(Int(q, x, Line), 1)} <= set(verdict.theorem.hypotheses)


@pytest.mark.parametrize("step", OUTSIDE)
def test_a_step_outside_the_kernel_is_named(step, here):
    claim, assumptions = OUTSIDE[step]
    verdict = mkc.check(*claim, assuming=assumptions)
    assert verdict.status != "unknown"
    assert any(step in one for one in verdict.unchecked), verdict.unchecked
    assert "the kernel derived" not in verdict.reason


def test_a_theorem_about_something_else_is_rejected(monkeypatch, here):
    monkeypatch.setattr(case, "theorem_for", lambda *_: kernel.algebra(Eq(x, x)))
    assert mkc.check(x**2, ">=", 0).status == "unknown"


def test_a_search_that_misreads_the_claim_is_not_believed(monkeypatch, here):
    monkeypatch.setattr(case, "as_goal", lambda *_: NonNegative(x**2))
    verdict = mkc.check(x**2, ">=", x)
    assert (verdict.status, verdict.theorem) == ("proved", None)
    assert verdict.unchecked


@pytest.mark.parametrize(
    "theorem", [None, kernel.assume(Ge(x**2, x)), kernel.algebra(Ge(x**2, x), [(x, kernel.assume(Ge(x, 1)))])]
)
def test_a_proof_may_suppose_only_what_is_listed(theorem, monkeypatch, here):
    monkeypatch.setattr(decision, "decide", lambda _: Finding("proved", theorem=theorem))
    assert mkc.check(x**2, ">=", x, assuming=x >= 1).status == "unknown"


@pytest.mark.parametrize("dropped", [Positive(c), Eq(c, 0), Positive(-c)], ids=str)
def test_a_dropped_case_leaves_no_theorem(dropped, monkeypatch, here):
    every = branching.sign_cases
    monkeypatch.setattr(branching, "sign_cases", lambda *given: [one for one in every(*given) if one != dropped])
    verdict = mkc.check(UP_TO_C, "==", c**3 / 3 + c)
    assert verdict.theorem is None
    assert "joined outside the kernel" in verdict.unchecked[0]


@pytest.mark.parametrize(
    ("claim", "witness", "step"),
    [
        ((x**2, ">=", x), {x: sp.S(2)}, "the claim"),
        ((x**2, ">=", x, x > 1), {x: sp.S.Half}, "the assumption x > 1"),
        ((log(a + 2), ">", Rational(1, 2)), {a: -sp.S.One}, "the claim"),
        (((x**2 - 1) / (x - 1), "<", 0), {x: sp.S.One}, "the claim"),
    ],
    ids=["true there", "not as assumed", "not as declared", "no value there"],
)
def test_a_wrong_witness_is_not_confirmed(claim, witness, step, monkeypatch, here):
    monkeypatch.setattr(decision, "decide", lambda _: Finding("refuted", witness=witness))
    assert mkc.check(*claim).unchecked[0].startswith(step)


def test_another_gibbs_inequality_is_rejected(monkeypatch, here):
    def turned(statement):
        return proof.proved(replace(statement, lhs=Int(q * log(q / p), x, Line)))

    monkeypatch.setattr(general, "proved", turned)
    assert mkc.check(mkc.kl(P, Q), ">=", 0).status == "unknown"


@pytest.mark.parametrize(
    "supposed",
    [Eq(Int(p, x, Ray), 1), Eq(Int(p * q, x, Line), 1), Eq(Int(f, x, Line), 1), Positive(f), Positive(p - q)],
    ids=str,
)
def test_only_what_is_declared_of_a_function_may_be_supposed(supposed, monkeypatch, here):
    claim = Integral(P.expr * Q.expr * f**2, (x, -oo, oo)), ">=", 0
    assert mkc.check(*claim).unchecked == ()

    def burdened(statement):
        finding = proof.proved(statement)
        return replace(finding, theorem=kernel.discharge(finding.theorem, kernel.assume(supposed)))

    monkeypatch.setattr(general, "proved", burdened)
    assert mkc.check(*claim).status == "unknown"


@pytest.mark.parametrize(
    "part",
    [
        sp.Limit(sp.sin(1 / y), y, 0),
        sp.Limit(f * sp.sin(1 / y), y, 0),
        sp.Derivative(abs(y), y),
        Integral(y**c, (y, 0, 1)),
        Integral(exp(f) * y**c, (y, 0, 1)),
    ],
    ids=str,
)
def test_only_functions_may_be_asked_to_make_a_term_exist(part, here):
    assert mkc.check(f**2 + part**2, ">=", 0).status == "unknown"


@pytest.mark.parametrize(
    ("part", "listed"),
    [(sp.Derivative(f, x), 1), (DECAY, 0), (sp.Derivative(f * y, y), 0), (Integral(f * exp(-y), (y, 0, oo)), 0)],
    ids=str,
)
def test_a_term_may_exist_by_a_listed_hypothesis_or_by_proof(part, listed, here):
    verdict = mkc.check(f**2 + part**2, ">=", 0)
    assert (verdict.status, verdict.unchecked, len(verdict.hypotheses)) == ("proved", (), listed)
