"""What is undefined or infinite stays so, and a refutation holds of the claim as it was typed."""

import pytest
import sympy as sp
from sympy import Derivative, Integral, Limit, Max, Min, Piecewise, Product, Rational, Sum, cos, exp, log, oo, pi, sin

import mkc_symbolic as mkc

pytestmark = pytest.mark.usefixtures("here")

x, y = sp.symbols("x y", real=True)
a, s = sp.symbols("a s", positive=True)
j, k = sp.symbols("j k", integer=True)
n, t = sp.Symbol("n", integer=True, positive=True), sp.Symbol("t")
DIVERGENT = Integral(s / x, (x, 1, oo))
KINK = Piecewise((x, x >= 0), (2 * x, True))
UNEVALUATED = sp.Mul(x, 1 / x, evaluate=False)

# Each would be true but for a point, which is named, where a side has no value.
UNDEFINED = {
    "a pole in a short sum": (Sum(1 / (k + x) ** 2, (k, -1, 2)), ">", 0),
    "0/0 in a sum": (Sum(Max(k, 0) / k, (k, 0, 3)), "==", 4),
    "0/0 in a long sum": (Sum(Max(k, 0) / k, (k, 0, n)), "==", n + 1),
    "0/0 in a series": (Sum(Max(k, 0) / k / 2**k, (k, 0, oo)), "==", 2),
    "x = 0 under a kink": (KINK / x, ">=", 1),
    "x = 0 under a maximum": (Max(x, 2 * x) / x, ">=", 1),
    "x = 0 under an absolute value": (abs(x) / x, "<=", 1),
    "x < 0 times a step": (sp.Heaviside(x, 0) * sp.sqrt(x), ">=", 0),
    "x < 0 in a maximum": (Max(log(x), x), ">=", x),
    "x < 0 in a condition": (Piecewise((1, log(x) > 0), (2, True)), ">", 0),
    "x <= 0 has no branch": (Piecewise((1, x > 0)), "==", 1),
    "sec at pi/2": (sp.sec(x) * cos(x), "==", 1),
    "csc at 0": (sp.csc(x) * sin(x), "==", 1),
    "cot at 0": (sp.cot(x) * sin(x), "==", cos(x)),
    "coth at 0": (sp.coth(x) * sp.sinh(x), "==", sp.cosh(x)),
    "tan at pi/2": (sp.tan(x) * cos(x), "==", sin(x)),
    "sec at k = 1": (Sum(sp.sec(pi * k / 2) * cos(pi * k / 2) / 2**k, (k, 0, oo)), "==", 2),
    "atanh at 1": (sp.atanh(x) + log(1 - x) / 2, ">=", log(1 + x) / 2),
    "t = 0, once t is real": (sp.sqrt(t**2) / abs(t), "==", 1),
    "x = 0, unevaluated": (UNEVALUATED, "==", 1),
    "x = 1, with a float": ((x - 1.0) / (x - 1), "==", 1),
    "y = 0, put in": (sp.Subs(x / y, x, y), "==", 1),
    "x = -2 in a product": (Product((x + k) / (x + k + 1), (k, 1, 2)) * (x + 3), "<=", x + 1),
    "x = 0 in an integrand": (Integral(sp.csc(x) * sin(x) * y, (y, 0, 1)), "==", Rational(1, 2)),
    "x < 0 in an integrand": (Integral(Max(x, 0) * sp.sqrt(x), (x, -1, 1)), "==", Rational(2, 5)),
    "k = 4 in a pair of terms": (Sum((-1) ** k * (1 / (k - 5) + 1 / (k - 4)), (k, 2, oo)), "<=", 10),
    "log of x < 0, differentiated": (Sum(x * Derivative(log(x), x), (k, 1, 1)), "==", 1),
    "twice differentiated": (Derivative(log(x), x, 2) * x**2, "<=", 0),
    "x = 0 in a derivative": (Derivative(Integral(x, (y, 0, 1)) / x, x), "==", 0),
    "csc in a derivative": (Derivative(sp.csc(x) * sin(x), x), "==", 0),
    "x < 0 in a limit": (Limit(Max(x, 0) * sp.sqrt(x), x, 0, "-"), "==", 0),
    "log(-oo)": (log(Integral(-s, (x, 0, oo))), ">", 0),
    "sqrt(-oo)": (sp.sqrt(Integral(-s, (x, 0, oo))), ">", 0),
    "oo - oo": (DIVERGENT - Integral(s / y, (y, 1, oo)), "==", 0),
    "0 oo": (Max(x, 0) * DIVERGENT, ">=", 0),
    "no principal value": (Max(Integral(s * x, (x, -oo, oo)) ** 2, -1), ">=", 0),
}
UNPROVED = {
    "acot jumps at 0": (Sum(Derivative(sp.acot(x), x), (k, 1, 1)), "==", -1 / (1 + x**2)),
    "ceiling jumps": (Sum(Derivative(sp.ceiling(x), x), (k, 1, 1)), "==", 0),
    "compared": (Piecewise((1, oo > DIVERGENT), (0, True)), "==", 1),
    "in a sign": (sp.sign(exp(-DIVERGENT)), "==", 1),
    "in a maximum": (Max(exp(-DIVERGENT), 0), ">", 0),
    "selecting inside": (Sum(Piecewise((1, oo > DIVERGENT), (0, True)) * k, (k, 1, 1)), "==", 1),
    "selecting an integrand": (
        Integral(Piecewise((1, Integral(exp(-x * y), (x, 0, oo)) > y), (0, True)), (y, 0, 1)),
        "==",
        0,
    ),
}
PROVED = {
    "a short sum of powers": (Sum(x**k, (k, 0, 3)), "==", 1 + x + x**2 + x**3),
    "guarded": (Piecewise((x * log(x), x > 0), (0, True)), ">=", x - 1),
    "guarded twice": (Piecewise((log(x), (x > 0) & (log(x) > 0)), (0, True)), ">=", 0),
    "0 log 0": (Max(x, 0) * log(Max(x, 0)), ">=", Max(x, 0) - 1),
    "away from the pole": (Sum(Max(k, 0) / k, (k, 1, 3)), "==", 3),
    "almost everywhere": (Integral(KINK / x, (x, -1, 1)), "==", 3),
    "sech": (sp.sech(x) * sp.cosh(x), "==", 1),
    "csch": (sp.csch(a) * sp.sinh(a), "==", 1),
    "sinc": (sp.sinc(x) * x, "==", sin(x)),
    "a branch that is not taken": (Piecewise((Integral(exp(-x * y), (y, 0, oo)), x > 0), (1, True)), ">", 0),
    "compared with oo": (Piecewise((1, oo > DIVERGENT), (0, True)), "==", 0),
    "log(oo)": (log(DIVERGENT), ">", 0),
    "the lesser of oo and 1": (Min(DIVERGENT, 1), "==", 1),
    "oo": (DIVERGENT, "==", oo),
    "alternating": (Sum((-1) ** k / 2**k, (k, 0, oo)), "==", Rational(2, 3)),
    "inner derivative": (Integral(Derivative(log(x), x), (x, 1, 2)), "==", log(2)),
    "second derivative": (Derivative(log(a), a, 2), "==", -1 / a**2),
    "a kink elsewhere": (Derivative(Max(a, 0) ** 2, a), "==", 2 * a),
    "a one-sided limit": (Limit(KINK / x, x, 0, "-"), "==", 2),
    "a product": (Product(a + k, (k, 0, 1)), "==", a * (a + 1)),
    "a reversed range": (Integral(Max(x, 0), (x, 1, -1)), "==", -Rational(1, 2)),
    "floats": ((a + 1.0) / (a + 1) + 0.5 * x, "==", 1 + x / 2),
}
REFUTED = {
    "beside a pole": (KINK / x, "==", 1),
    "compared with oo": UNPROVED["compared"],
    "an index named like a free symbol": (sin(pi * t) * Sum(Sum(1, (j, 1, t)), (t, 1, 3)), "==", 0),
    "a function that the kernel lacks": (sp.besselj(0, x), ">=", 0),
    "gamma off its usual domain": (sp.gamma(-Rational(1, 3)), ">", 0),
    "a sum of remainders": (Sum(sp.Mod(k, 3), (k, 1, 300)), "==", 299),
    "too large to write down": ((1 + 1 / n) ** n, "<", sp.E - Rational(1, 10**5)),  # short by about e/(2n)
    "bounds": (Integral(exp(sin(x)), (x, 0, 1)), "==", Rational(163, 100)),  # 1.63187
    "bounds under a logarithm": (log(Integral(exp(sin(x)), (x, 0, 1))), ">=", Rational(1, 2)),  # 0.48973
    "bounds on a tail": (Integral(exp(-(x**2) + sin(x)), (x, 0, oo)), "<=", 1),
    "Poisson summation": (Sum(exp(-(k**2) / 10), (k, -oo, oo)), "==", sp.sqrt(10 * pi)),  # by 2 exp(-10 pi^2) of it
}


@pytest.mark.parametrize("name", UNDEFINED)
def test_an_undefined_side_is_not_passed_over(name):
    assert mkc.check(*UNDEFINED[name], timeout=10).status == "unknown"


@pytest.mark.parametrize("name", UNPROVED)
def test_a_jump_or_a_divergent_integral_proves_nothing(name):
    assert mkc.check(*UNPROVED[name], timeout=5).status != "proved"


@pytest.mark.parametrize("name", PROVED)
def test_what_has_a_value_is_proved(name):
    verdict = mkc.check(*PROVED[name])
    assert verdict.status == "proved", verdict.reason


@pytest.mark.parametrize("name", REFUTED)
def test_what_is_false_is_refuted(name):
    verdict = mkc.check(*REFUTED[name])
    assert verdict.status == "refuted", verdict.reason


@pytest.mark.parametrize(("steps", "slope"), [(sp.floor(x), 0), (sp.Mod(x, 1), 1)])
def test_digits_do_not_pass_over_a_jump(steps, slope):
    verdict = mkc.check(Derivative(steps, x), "==", slope)
    assert (verdict.status, verdict.witness[x].is_integer) == ("unknown", True)


def test_zero_over_a_hidden_zero():
    quotient = x / (sp.atan(Rational(1, 2)) + sp.atan(Rational(1, 3)) - pi / 4)
    with pytest.raises(mkc.Inconclusive):
        mkc.evaluate(quotient, at={x: 0})


def test_a_closed_form_of_one_case_is_not_given_as_the_reason():
    assert "=" not in mkc.check(Min(Integral(y**-x, (y, 0, 1)), 5), "<=", 5).reason


def test_the_point_without_a_value_is_named():
    verdict = mkc.check(KINK / x, ">=", 1)
    assert "undefined" in verdict.reason
    assert verdict.witness == {x: 0}


def test_a_witness_meets_the_assumptions_as_typed():
    verdict = mkc.check(x**2, ">", 0, assuming=sp.csc(x) * sin(x) > 0)  # x = 0 does not
    assert verdict.status != "refuted"


def test_quadrature_alone_refutes_nothing():
    verdict = mkc.check(Integral(sp.besselj(0, x**2), (x, 0, 1)), "==", 1)  # 0.9517
    assert verdict.status == "unknown"
    assert "looks false" in verdict.reason
    assert "0.9517" in verdict.reason


@pytest.mark.parametrize(
    "declared",
    [
        {"complex": True},
        {"imaginary": True},
        {"real": False},
        {"algebraic": True},
        {"extended_real": True},
        {"extended_positive": True},
        {"infinite": True},
        {"commutative": False},
    ],
    ids=str,
)
def test_what_is_not_declared_real_is_refused(declared):
    terms = sp.Symbol("w", **declared), sp.Function("w", **declared)(x), sp.IndexedBase("w", **declared)[1]
    for term in (*terms, terms[2].base[k])[: 1 if "commutative" in declared else None]:
        with pytest.raises(mkc.InputError, match="real numbers"):
            mkc.check(term**2, ">=", 0)


@pytest.mark.parametrize("declared", [{}, {"real": True}, {"complex": True, "real": True}, {"finite": True}], ids=str)
def test_a_plain_symbol_is_real(declared):
    assert mkc.check(sp.Symbol("w", **declared) ** 2, ">=", 0).status == "proved"
