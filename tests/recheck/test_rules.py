"""Each rule accepts right steps, and rejects them once a condition is dropped or the conclusion is changed."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from mkc_symbolic.recheck import Rejected, confirm
from mkc_symbolic.recheck.confirming import RULES
from tests.recheck.builder import algebra, given, premises, step, text
from tests.recheck.examples import RIGHT, TRUSTED, UNIT, F, N, both, majorant, put, substitute

IMPLIED = {  # conditions that the manual asks for, and that follow from the rest of the step
    "algebra": ["a*a - 1 > 0", "a + 1 > 0"],
    "discharge": ["u >= 0"],
    "log_tight": ["a >= 0"],
    "antiderivative": ["b > 0", "All(x, x > 0, between(1, b))"],
}


def rejected(last):
    with pytest.raises(Rejected) as caught:
        confirm(text(last))
    return str(caught.value)


def rule(last):
    return last.rule


def test_the_manual_the_checker_and_the_examples_have_the_same_rules():
    manual = (Path(__file__).parents[2] / "docs" / "kernel.md").read_text(encoding="utf-8").split("\n## Rules")[1]
    assert set(re.findall(r"(?m)^\| `(\w+)` \|", manual)) == set(RULES) == {last.rule for last in RIGHT + TRUSTED}


@pytest.mark.parametrize("last", RIGHT, ids=rule)
def test_a_right_step_is_confirmed_with_or_without_extra_hypotheses(last):
    assert confirm(text(last)).trusted == ()
    assert confirm(text(replace(last, hypotheses=["extra > 0", *last.hypotheses]))).trusted == ()


@pytest.mark.parametrize("last", RIGHT, ids=rule)
def test_no_hypothesis_may_be_dropped(last):
    for lost in last.hypotheses:
        if lost not in IMPLIED.get(last.rule, ()):
            message = rejected(replace(last, hypotheses=[h for h in last.hypotheses if h != lost]))
            assert f"({last.rule})" in message


@pytest.mark.parametrize("last", RIGHT + TRUSTED, ids=rule)
def test_no_rule_gives_another_conclusion(last):
    for conclusion in "0 == 1", "0 > 0", "All(x, 0 > 0, X)", "integrable(Int(x, 1, R))", "1/0 == 1/0":
        assert f"({last.rule})" in rejected(replace(last, conclusion=conclusion))
    if last in RIGHT and " == " in last.conclusion:
        assert f"({last.rule})" in rejected(replace(last, conclusion=last.conclusion.replace(" == ", " == 1 + ")))


@pytest.mark.parametrize("last", [last for last in RIGHT if premises(list(last.arguments.values()))], ids=rule)
def test_a_premise_must_say_what_the_rule_needs(last):
    def other(value):
        if isinstance(value, list | tuple):
            return [other(item) for item in value]
        return given("other > 0") if premises(value) else value

    arguments = {name: other(value) for name, value in last.arguments.items()}
    kept = [h for premise in premises(list(last.arguments.values())) for h in premise.hypotheses]
    rejected(replace(last, arguments=arguments, hypotheses=["other > 0", *(set(last.hypotheses) - set(kept))]))


def general(conclusion, theorem, *conditions, var="x", space="X", almost=False):
    arguments = {"theorem": theorem, "var": var, "space": space, "almost": almost}
    return step("generalize", conclusion, *conditions, drop=theorem.hypotheses, **arguments)


def restated(truth, form, *conditions):
    return step("discharge", form, *conditions, theorem=given(truth), proofs=[])


def slope(body, result, *conditions):
    arguments = {"body": body, "var": "x", "direction": "both", "memberships": []}
    return step("differentiate", f"D(x, {body}) == {result}", *conditions, **arguments)


DOMINATED = "dominated(D(t, Int(x, f(t, x){}, X)))"
SPLITS = "splits(W, Int(a, Int(b, join(a, b){}, B), A))"
# fmt: off
TRAPS = {
    "x/x": algebra("x/x == 1"),
    "0/0": algebra("0/0 == 0"),
    "a divergent integral": algebra(f"{F} - {F} == 0"),
    "0 times no value": algebra("0*(1/x) == 0"),
    "exp log": algebra("exp(log(x)) == x", "x >= 0"),
    "root of a square": algebra("(x*x)**(1/2) == x"),
    "square of a root": algebra("(x**(1/2))**2 == x"),
    "root of a product": algebra("(a*b)**(1/2) == a**(1/2)*b**(1/2)", "a*b >= 0"),
    "cube root": algebra("(x**3)**(1/3) == x"),
    "power of a power": algebra("((-1)**2)**(1/2) == -1"),
    "power of a negative": algebra("(-1)**n == 1"),
    "symbolic power of a square": algebra("(x**2)**(n/2) == x**n", "x != 0"),
    "log of a square": algebra("log(x*x) == 2*log(x)", "x != 0"),
    "log 0 alone": algebra("log(p) == log(p)", "p >= 0"),
    "log 0 beside another factor": algebra("q*log(p) == q*log(p)", "p >= 0", "q >= 0"),
    "log 0 times log 0": algebra("log(p)*log(p) == log(p)*log(p)", "p >= 0"),
    "log 0 in a divisor": algebra("p/log(p) == p/log(p)", "p >= 0", "p - 1 != 0"),
    "log 0 in exp": algebra("p*exp(log(p)) == p*p", "p >= 0"),
    "log of a negative beside 0": algebra("0*log(p) == 0"),
    "an absorbed log shows no sign": both("p > 0", "p*log(p) == 0"),
    "two logs absorb each other": both("p > 0", "log(q)*log(p) == 0"),
    "an absorbed log is not undone": algebra("exp((a - 1)*log(a - 1))*(a - 1) == exp(a*log(a - 1))", "a - 1 >= 0"),
    "a power with a value shows no sign": both("x > 0", "x**y == 1"),
    "gamma with a value shows no sign": both("gamma(x) > 0", "gamma(x) == c"),
    "a hint is not believed": algebra("log(a + 1) == log(a + 2)", "a > 0", factors=["a + 2", "0", "1/0 + a"]),
    "a weight of unknown sign": algebra("w*a >= w*b", using=[("w", given("a >= b"))]),
    "a weight that may be 0": algebra("w*a > w*b", "w >= 0", using=[("w", given("a > b"))]),
    "strict from weak": algebra("a > b", using=[("1", given("a >= b"))]),
    "an equation from an inequality": algebra("a == b", using=[("1", given("a >= b"))]),
    "nonzero is no comparison": algebra("a >= 0", using=[("1", given("a != 0"))]),
    "no rewriting under a binder": algebra(f"{F} == Int(x, 0, X)", f"integrable({F})", "integrable(Int(x, 0, X))",
                                           rewrites=[given("f(x) == 0")]),
    "a bound variable is no number": restated("All(x, All(y, gamma(x) == c, Y), X)", "All(x, All(y, 1 == c, Y), X)"),
    "a bound exponent is no number": restated("All(x, All(y, y**x == c, Y), X)", "All(x, All(y, y == c, Y), X)"),
    "a form with no value": restated("a == 1", "a*b/b == 1"),
    "an integrand with no value": restated(f"integrable({F})", "integrable(Int(x, f(x)*g(x)/g(x), X))"),
    "a derivative needs all points": restated("smooth(D(x, f(x)))", "smooth(D(x, f(x)*g(x)/g(x)))",
                                              "Almost(x, g(x) != 0, R)", "g(x) != 0"),
    "dominated needs all points": restated(DOMINATED.format(""), DOMINATED.format("*g(t, x)/g(t, x)"),
                                           "All(t, Almost(x, g(t, x) != 0, X), R)"),
    "splits needs all points": restated(SPLITS.format(""), SPLITS.format("*g(a)/g(a)"), "Almost(a, g(a) != 0, A)"),
    "dominated shows no value": step("defined", "smooth(D(t, Int(x, f(t, x), X)))", part="D(t, Int(x, f(t, x), X))",
                                     theorem=given(DOMINATED.format(""))),
    "almost all is not all": restated("Almost(x, f(x) > 0, X)", "All(x, f(x) > 0, X)"),
    "another space": restated("All(x, f(x) > 0, X)", "All(x, f(x) > 0, Y)"),
    "a free hypothesis": general("All(x, f(x) > 0, X)", given("f(x) > 0"), "f(x) > 0"),
    "a hypothesis for almost all": general("All(x, f(x) > 0, X)", given("f(x) > 0"), "Almost(x, f(x) > 0, X)"),
    "a declared variable": general("All(x, x > 0, R)", both("pos > 0"), var="pos", space="R"),
    "a space that holds the variable": general("All(y, y in steps(x, x), steps(x, x))", given("x in steps(x, x)"),
                                               space="steps(x, x)"),
    "a point of a null set": step("specialize", "f(t) > 0", theorem=given("Almost(x, f(x) > 0, X)"),
                                  membership=given("t in X")),
    "a point of another space": step("specialize", "f(t) > 0", theorem=given("All(x, f(x) > 0, X)"),
                                     membership=given("t in Y")),
    "capture": step("specialize", "All(y, y >= y, Y)", theorem=given("All(x, All(y, x >= y, Y), X)"),
                    membership=given("y in X")),
    "no integer between": step("vacuous", "0 > 0", "b - a >= 0", theorem=given("All(k, 0 > 0, steps(a, b))")),
    "no points": step("vacuous", "0 > 0", theorem=given("All(k, 0 > 0, points())")),
    "a null set for each point": step("exchange", "Almost(y, All(x, x - y != 0, R), R)",
                                      theorem=given("All(x, Almost(y, x - y != 0, R), R)")),
    "a wider part": step("restrict", "All(x, x > 0, R)", theorem=given("All(x, x > 0, between(0, oo))"), part="R"),
    "a fraction in a range": step("member", "1/2 in steps(0, 1)", term="1/2", space="steps(0, 1)", like=None),
    "a fraction for an integer": put("1/2 == 1/2", algebra("n == n"), [("n", "1/2")]),
    "a reciprocal for an integer": put("2**n == 2**n", algebra("m == m"), [("m", "2**n")]),
    "an odd number for an even": put("3 == 3", algebra("ev == ev"), [("ev", "3")]),
    "one value after another": put("b > b", given("a > b"), [("a", "b"), ("b", "a")], "b > a"),
    "an argument that is dropped": put("b != 0", both("b != 0", "f(1/b) == 1"), [("f(x)", "1")]),
    "an index that is dropped": put("b != 0", both("b != 0", "c in S(1/b)"), [("S(i)", "R")]),
    "a body with no value": put("integrable(Int(x, 0*log(x), R))", step("linear", "Int(x, 0*f(x), R) == 0",
                                pointwise=given("All(x, 0*f(x) == 0, R)"), pieces=[]), [("f(x)", "log(x)")]),
    "a space that is empty at some index": put("0 > 0", step("vacuous", "0 > 0", theorem=given("All(x, 0 > 0, S(0))")),
                                               [("S(i)", "between(0, i)")], "i > 0", "All(x, 0 > 0, between(0, 0))"),
    "a factor that holds the variable": step("linear", f"Int(x, x*f(x), X) == x*{F}", f"integrable({F})",
                                             pointwise=given("All(x, x*f(x) == x*f(x), X)"), pieces=[("x", F)]),
    "an infinite sum": step("finite", "integrable(Int(k, 1, steps(0, oo)))", integral="Int(k, 1, steps(0, oo))"),
    "a count between fractions": step("count", "Int(k, 1, steps(0, 1/2)) == 3/2", var="k", space="steps(0, 1/2)"),
    "a pick from an interval": step("pick", "Int(j, delta(j, i), R) == 1", body="1", var="j",
                                    membership=given("i in R")),
    "a pick of the variable": step("pick", f"Int(j, delta(j, j), {N}) == 1", body="1", var="j",
                                   membership=given(f"j in {N}")),
    "a map onto another interval": substitute(f"Int(x, f(x), {UNIT}) == Int(u, 2*f(2*u), {UNIT})", "affine", "0", "2",
                                              1, UNIT),
    "a square that folds": substitute("Int(x, f(x), between(1, 4)) == Int(u, 2*u*f(u**2), between(-1, 2))",
                                      "power", "0", "2", 1, "between(-1, 2)"),
    "half a wave": step("rotate", "Int(x, sin(x/2), between(0, 2*pi)) == Int(x, sin(x/2), between(-pi, pi))",
                        "integrable(Int(x, sin(x/2), between(-pi, pi)))",
                        integral="Int(x, sin(x/2), between(0, 2*pi))", offset="0"),
    "a root at 0": slope("x**(3/2)", "3*x**(1/2)/2", "x >= 0"),
    "x log x at 0": slope("x*log(x)", "log(x) + 1", "x >= 0"),
    "a step": slope("delta(x, 0)", "0"),
    "a pole inside": step("antiderivative", "Int(x, -1/x**2, between(-1, 1)) == 2", primitive="1/x", var="x",
                          space="between(-1, 1)"),
    "a majorant for almost all t": majorant(inner="Almost"),
    "a majorant that moves": majorant(lower="l(x) + t"),
    "a majorant of another slope": majorant(derivative="Deriv(s, f(s, x) + t*s, both, t)"),
    "a one-sided majorant": majorant(derivative="Deriv(t, f(t, x), right, t)"),
    "a limit from outside": step("limit_sign", "Lim(x, f(x), left, 0) >= 0", "smooth(Lim(x, f(x), left, 0))",
                                 nonnegative=given(f"All(x, f(x) >= 0, {UNIT})"), limit="Lim(x, f(x), left, 0)"),
    "a derivative at an end": step("locally", "Deriv(x, f(x), right, 0) == Deriv(x, x, right, 0)",
                                   "smooth(Deriv(x, x, right, 0))",
                                   equal=given(f"All(x, f(x) == x, {UNIT})"), local="Deriv(x, x, right, 0)"),
    "a range is not open": step("locally", "D(x, f(x)) == D(x, x)", "smooth(D(x, x))", local="D(x, x)",
                                equal=given(f"All(x, f(x) == x, {N})"), membership=given(f"x in {N}")),
}
NOT_ON_TRUST = {
    "false": step("enclosure", "0 > 0", goal="0 > 0", bounds=[]),
    "false by a bound": step("enclosure", "1 - x > 0", goal="1 - x > 0", bounds=[given("x - 2 > 0")]),
    "false at a point": step("enclosure", "x - 1 != 0", goal="x - 1 != 0", bounds=[given("x > 0")]),
    "no sign": step("enclosure", "pi == 3", goal="pi == 3", bounds=[]),
    "an arbitrary function": step("enclosure", "f(0) > 0", goal="f(0) > 0", bounds=[]),
    "the sign of an integral": step("enclosure", "Int(x, x, R) > 0", goal="Int(x, x, R) > 0", bounds=[]),
    "no polynomial": step("sturm", "2 + sin(x) > 0", goal="2 + sin(x) > 0", var="x", lo="0", hi="1"),
    "an arbitrary space": step("converges", "integrable(Int(x, 1, X))", integral="Int(x, 1, X)", cuts=[]),
    "another limit": step("tends", "Lim(x, x, both, 1) == 0", limit="Lim(x, x, both, 0)"),
    "no limit": step("tends", "pi == 3", limit="pi"),
    "no value": step("tends", "Lim(x, 1/x, both, 0) == 1/0", limit="Lim(x, 1/x, both, 0)"),
    "no integral": step("defining", "pi == 3", name="gamma", var="x", values=[], orders=[]),
    "a wrong geometric sum": step("defining", "Int(k, (1/3)**k, steps(0, oo)) == 2", name="", var="k", values=[],
                                  orders=[]),
    "no closed form": step("defining", "Int(x, x, R) == Int(x, 1, R)", name="gamma", var="x", values=[], orders=[]),
}
OTHER_FORMS = [
    restated("2*(a + b) + a == c*c", "3*a + 2*b == c**2"),
    restated("exp(log(u) + v) == abs(-w)*gamma(3)", "u*exp(v) == 2*abs(w)"),
    restated("Int(x, 2*(p(x)*log(p(x)) + 1), X) == 1", "Int(y, 2*p(y)*log(p(y)) + 2, X) == 1"),
    restated("p*(log(q)*p)*log(r) == 1", "p**2*log(q)*log(r) == 1"),
    restated("binomial(K, K - 1) == abs(log(3/4))", "K == -log(3/4)"),
    restated("x**a*x**a == 1", "x**(2*a) == 1"),
    restated("gamma(x + x) == (a*b)**(1/2)*(a*b)**(1/2)", "gamma(2*x) == a*b"),
    restated("smooth(D(x, f(x)))", "smooth(D(x, f(x)*g(x)/g(x)))", "All(x, g(x) != 0, R)"),
    restated(DOMINATED.format(""), DOMINATED.format("*g(t, x)/g(t, x)"), "All(t, All(x, g(t, x) != 0, X), R)"),
    restated(SPLITS.format(""), SPLITS.format("*g(a)/g(a)"), "All(a, g(a) != 0, A)"),
    algebra("p*q*(1 + log(p/r)) == p*q + p*q*log(p/r)", "p >= 0", "1/r > 0"),
    put("ev/2 == ev/2", algebra("n == n"), [("n", "ev/2")]),
]
# fmt: on


@pytest.mark.parametrize("name", TRAPS | NOT_ON_TRUST)
def test_a_trap_is_rejected_at_its_own_step(name):
    last = (TRAPS | NOT_ON_TRUST)[name]
    assert rejected(last).startswith(f"step {text(last).count('rule') - 1} ({last.rule}): ")


@pytest.mark.parametrize("last", OTHER_FORMS, ids=lambda last: last.conclusion)
def test_another_form_with_a_value_is_accepted(last):
    assert confirm(text(last)).trusted == ()


@pytest.mark.parametrize("last", TRUSTED, ids=rule)
def test_a_trusted_step_is_a_hypothesis_of_what_rests_on_it(last):
    confirmation = confirm(text(step("discharge", last.conclusion, theorem=last, proofs=[last])))
    (trusted,) = confirmation.trusted
    assert trusted.rule == last.rule
    assert f"taken on trust ({last.rule}): {trusted.statement}" in str(confirmation)
