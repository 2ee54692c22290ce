"""Claims about concrete functions, whose truth is known from analysis."""

import pytest
import sympy as sp
from sympy import Integral, Rational, Sum, exp, log, oo, pi, sqrt

import mkc_symbolic as mkc
from mkc_symbolic import check

x, y = sp.symbols("x y", real=True)
a, b = sp.symbols("a b", positive=True)
k = sp.Symbol("k", integer=True)
DIVERGENT = Integral(1 / x, (x, 0, 1))


@pytest.mark.parametrize(
    "claim",
    [
        (log(a), "<=", a - 1),
        (a * log(a / b), ">=", a - b),
        (exp(x), ">=", 1 + x),
        (x**2 + y**2, ">=", 2 * x * y),
        (Integral(sqrt(1 - x) * log(1 - x), (x, 0, 1)), "==", -Rational(4, 9)),
        (Integral(x**2 * exp(-a * x), (x, 0, oo)), "==", 2 / a**3),
        (Sum(k / 2**k, (k, 0, oo)), "==", 2),
        (exp(pi), ">", pi**sp.E),
        (0.1 + x * 0.2, "==", (1 + 2 * x) / 10),
        (sp.Ge(sp.Symbol("t") ** 2 + 1, 2 * sp.Symbol("t")),),
    ],
    ids=str,
)
def test_a_true_claim_is_proved(claim, here):
    assert check(*claim).status == "proved"


@pytest.mark.parametrize(
    "claim",
    [
        (sqrt(x**2), "==", x),
        (log(a), "<", a - 1),
        (log(a + b), "==", log(a) + log(b)),
        (exp(pi * sqrt(163)), "==", 640320**3 + 744),
        ((x - 1000) ** 2, ">=", Rational(1, 10**30)),
    ],
    ids=str,
)
def test_a_false_claim_is_refuted_at_its_witness(claim, here):
    lhs, relation, rhs = claim
    verdict = check(*claim)
    assert verdict.status == "refuted"
    assert not sp.Rel((lhs - rhs).subs(verdict.witness or {}).evalf(60), 0, relation).simplify()


def test_a_wrong_integral_is_refuted(here):
    assert check(Integral(sqrt(1 - x) * log(1 - x), (x, 0, 1)), "==", 0).status == "refuted"


@pytest.mark.parametrize(
    "claim",
    [(Integral(1 / x, (x, -1, 1)), "==", 0), (log(x) * 0 + 1 / x, "==", 1 / x), (sp.Eq(DIVERGENT, DIVERGENT),)],
    ids=str,
)
def test_an_undefined_side_is_unknown(claim, here):
    assert check(*claim).status == "unknown"


def test_an_assumption_that_is_needed_is_listed(here):
    verdict = check(x**2, ">=", x, assuming=[x > 1, y > 0])
    assert (verdict.status, verdict.hypotheses) == ("conditional", (x > 1,))


def test_time_running_out_is_unknown():
    verdict = check(Integral(sp.sin(exp(x)) ** 2 / (1 + x**2), (x, 0, oo)), "==", Rational(7, 9), timeout=0.2)
    assert verdict.status == "unknown"


def test_a_verdict_is_no_truth_value(here):
    with pytest.raises(mkc.MkcError, match="status"):
        bool(check(1, "==", 1))


@pytest.mark.parametrize(
    ("claim", "message"), [((x == x,), "sympy.Eq"), ((x, "=>", 0), "relation"), (("x", ">", 0), "never evaluated")]
)
def test_bad_input_is_named(claim, message):
    with pytest.raises(mkc.InputError, match=message):
        check(*claim)


def test_an_end_of_a_sum_is_a_whole_number():
    index, count = sp.symbols("j N", integer=True, positive=True)
    with pytest.raises(mkc.InputError, match="floor"):
        mkc.check(sp.Sum(index, (index, count / 2, count / 2 + 2)), "==", 3 * count / 2 + 3)
    plain = sp.Symbol("t", positive=True)
    verdict = mkc.check(sp.Sum(1, (index, 1, 2 * plain)), "==", 2 * plain)
    assert (verdict.status, verdict.reason.endswith("for whole t")) == ("proved", True)
    with pytest.raises(mkc.InputError, match="floor"):
        mkc.check(Integral(Sum(1, (index, 1, x)), (x, 0, 1)), "==", 0)
    assert mkc.check(sp.Sum(1, (index, 1, sp.floor(plain))), "==", plain).status != "proved"


@pytest.mark.parametrize("bound", range(3, 7))
def test_an_index_keeps_to_its_range(bound, here):
    verdict = check(sp.Idx("i", (0, 5)), "<=", bound)
    assert verdict.status == ("conditional" if all(i <= bound for i in range(6)) else "refuted")
    assert verdict.unchecked == ()
    assert all(bound < value <= 5 for value in (verdict.witness or {}).values())


def test_an_assumption_on_an_array_holds_in_the_range_of_its_index(here):
    array, n = sp.IndexedBase("A"), sp.Symbol("n", integer=True, positive=True)
    index = sp.Idx("i", n)
    assert check(array[index] ** 2 + index, ">=", 0).status == "conditional"
    assert check(Sum(array[k], (k, 0, n - 1)), ">", 0, assuming=array[index] > 0).status == "conditional"
    assert check(array[n], ">", 0, assuming=array[index] > 0).status in ("refuted", "unknown")


def test_two_spellings_of_an_index_are_one_entry(here):
    array = sp.IndexedBase("A")
    assert check(array[log(4) / log(2)], "==", array[2]).status != "refuted"
