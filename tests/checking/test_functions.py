"""What is declared or assumed of a function holds, in proofs and in witnesses."""

import pytest
import sympy as sp
from sympy import Integral, Reals, Sum, exp, log, oo

import mkc_symbolic as mkc
from mkc_symbolic import Density, Kernel, entropy, kl

pytestmark = pytest.mark.usefixtures("here")

x, y, m = sp.symbols("x y m", real=True)
s = sp.Symbol("s", positive=True)
i, k = sp.symbols("i k", integer=True)
d = sp.Symbol("d", integer=True, positive=True)
f, g, L = sp.Function("f"), sp.Function("g"), sp.Function("L", positive=True)
z, w = sp.IndexedBase("z"), sp.IndexedBase("w", positive=True)
P, Q = (Density.abstract(name, {x: Reals}) for name in "pq")
P2, Q2 = (Density.abstract(name, {x: Reals, y: Reals}) for name in "pq")
PK, QK = (Density.abstract(name, {k: sp.Naturals0}) for name in "pq")
PR, QR = (Density.abstract(name, {x: sp.Interval(0, oo)}) for name in "pq")
ENCODER = Kernel.abstract("e", {x: Reals}, given={y: Reals}).expr
p, q = P.expr, Q.expr


def total(body, *variables):
    return Integral(body, *((var, -oo, oo) for var in variables or [x]))


def elbo(weight, first=P, second=Q, over=total):
    return log(over(first.expr * weight)), ">=", over(second.expr * log(weight)) - kl(second, first)


PROVED = {
    "elbo": elbo(L(x)),
    "elbo, with data": elbo(L(x, m)),
    "elbo, two likelihoods": elbo(L(x) * sp.Function("M", positive=True)(x)),
    "elbo, tempered": elbo(L(x) ** s),
    "elbo, shifted": elbo(1 + L(x)),
    "elbo, negative": elbo(-sp.Function("N", negative=True)(x)),
    "elbo, on counts": elbo(L(k), PK, QK, lambda body: Sum(body, (k, 0, oo))),
    "elbo, an array": elbo(w[k], PK, QK, lambda body: Sum(body, (k, 0, oo))),
    "elbo, on a ray": elbo(L(x), PR, QR, lambda body: Integral(body, (x, 0, oo))),
    "elbo, in two variables": elbo(L(x, y), P2, Q2, lambda body: total(body, x, y)),
    "elbo, one logarithm": (log(total(p * L(x))), ">=", total(q * log(p * L(x) / q))),
    "elbo, unnormalised": (log(total(L(x))), ">=", total(q * log(L(x))) + entropy(Q)),
    "elbo, a joint": (log(total(P2.expr)), ">=", total(ENCODER * log(P2.expr / ENCODER))),
    "elbo, averaged": (
        total(q.subs(x, y) * log(total(p * L(x, y))), y),
        ">=",
        total(q.subs(x, y) * ENCODER * log(p * L(x, y) / ENCODER), x, y),
    ),
    "elbo, on a marginal": (
        log(total(p * L(x))),
        ">=",
        total(Q2.expr * log(L(x)), x, y) - kl(mkc.Marginalization(keep=[x])(Q2), P),
    ),
    "the gap": (
        log(total(p * L(x))),
        "==",
        elbo(L(x))[2] + total(q * log(q * Integral((p * L(x)).subs(x, y), (y, -oo, oo)) / (p * L(x)))),
    ),
    "donsker-varadhan": (kl(Q, P), ">=", total(q * f(x)) - log(total(p * exp(f(x))))),
    "donsker-varadhan, linear": (kl(Q, P), ">=", m * total(q * x) - log(total(p * exp(m * x)))),
    "free energy": (log(total(exp(-s * f(x)))), ">=", entropy(Q) - s * total(q * f(x))),
    "nguyen-wainwright-jordan": (kl(Q, P), ">=", total(q * log(L(x))) - total(p * L(x)) + 1),
    "jensen": (log(total(p * L(x))), ">=", total(p * log(L(x)))),
    "a positive mean": (total(p * L(x)), ">", 0),
    "a nonnegative mean": (total(p * (1 + sp.Function("N", nonnegative=True)(x))), ">=", 1),
    "a negative mean": (total(p * sp.Function("N", negative=True)(x)), "<", 0),
    "a nonzero square": (total(p * sp.Function("N", nonzero=True)(x) ** 2), ">", 0),
    "an integer": (total(p * (sp.Function("N", integer=True)(x) ** 2 - sp.Function("N", integer=True)(x))), ">=", 0),
    "at a point": (log(L(x)), "<=", L(x) - 1),
    "not zero": (L(x) + L(y), "!=", 0),
    "entries": (w[1] + 1 / w[1], ">=", 2),
    "a positive array": (Sum(w[i], (i, 1, d)), ">", 0),
    "a sum of squares": (Sum(z[i] ** 2, (i, 1, d)), ">=", 0),
}
CONDITIONAL = {
    "elbo": (elbo(f(x)), f(x) > 0),
    "elbo, in another variable": (elbo(f(x)), f(y) > 0),
    "elbo, at least 1": (elbo(f(x)), f(x) >= 1),
    "elbo, on a ray": (elbo(f(x), PR, QR, lambda body: Integral(body, (x, 0, oo))), f(s) > 0),
    "elbo, on counts": (elbo(f(k), PK, QK, lambda body: Sum(body, (k, 0, oo))), f(k) > 0),
    "a bounded mean": ((total(p * f(x)), "<=", m), f(x) <= m),
    "ordered means": ((total(p * f(x)), "<=", total(p * g(x))), f(x) <= g(x)),
    "at one point": ((f(0) + f(m), ">", 0), f(x) > 0),
    "an array": ((Sum(z[i], (i, 1, d)), ">", 0), z[i] > 0),
    "a free symbol": ((x * total(p * x**2), ">=", 0), x > 0),
    "a negative count": ((k * L(0), "<", 0), k < 0),
    "a large weight": ((m * kl(P, Q), ">=", 0), m > 1000),
}
REFUTED = {
    "elbo reversed": ((elbo(L(x))[0], "<=", elbo(L(x))[2]), ()),
    "elbo reversed, assumed": ((elbo(f(x))[0], "<=", elbo(f(x))[2]), f(x) > 0),
    "a mean above 1": ((total(p * L(x)), "<=", 1), ()),
    "a mean of 0": ((total(p * sp.Function("N", nonnegative=True)(x)), ">", 0), ()),
    "two points": ((L(x), "==", L(y)), ()),
    "a bound that is too low": ((total(p * f(x)), "<=", 1), f(x) <= 2),
    "ordered the other way": ((total(p * f(x)), ">=", total(p * g(x))), f(x) <= g(x)),
    "a bound x is not the free x": ((x * total(p * x), ">=", 0), x > 0),
    "f at a free x says nothing of the rest": ((f(x) * total(p * f(x)), ">=", 0), f(x) > 0),
    "positive arguments only": ((f(-1), ">", 0), f(s) > 0),
    "integers only": ((f(sp.S.Half), ">", 0), f(k) > 0),
    "an array": ((Sum(w[i], (i, 1, d)), ">=", 1), ()),
}
NOT_REFUTED = {
    "one entry": ((z[i], "==", z[k]), sp.Eq(i, k)),
    "a short sum": ((Sum(z[i], (i, 1, 3)), "==", z[1] + z[2] + z[3]), ()),
    "a bounded ratio": ((kl(P, Q), "<=", log(2)), p <= 2 * q),
    "a rising function": ((f(1), ">=", f(0)), sp.Derivative(f(x), x) > 0),
    "an even function": ((f(1), "==", f(-1)), sp.Eq(f(x), f(-x))),
    "either": ((total(p * f(x) ** 2), ">=", 1), (f(x) >= 1) | (f(x) <= -1)),
    "an even value": ((sp.Function("N", even=True)(x), "!=", 1), ()),
    "an f-divergence": ((total(q * (p / q * log(p / q) - p / q + 1)), "==", kl(P, Q)), ()),
}
NOT_PROVED = {
    "a logarithm of any sign": (total(p * log(f(x) * g(x))), "==", total(p * log(f(x))) + total(p * log(g(x)))),
    "a cancelled pole": (sp.csc(m) * sp.sin(m) * total(p), "==", 1),
    "a cancelled pole in a sum": (Sum(PK.expr * sp.csc(k) * sp.sin(k), (k, 0, oo)), "==", 1),
    "integrals that cannot both converge": (total(L(x)) + total(1 / L(x)), "<", total(L(x) + 1 / L(x)) + 1),
}


@pytest.mark.parametrize("name", PROVED)
def test_a_declaration_is_used(name):
    verdict = mkc.check(*PROVED[name], timeout=120)
    assert verdict.status == "proved", verdict.reason


@pytest.mark.parametrize("name", CONDITIONAL)
def test_an_assumption_is_used_and_listed(name):
    claim, assumption = CONDITIONAL[name]
    verdict = mkc.check(*claim, assuming=assumption, timeout=120)
    assert verdict.status == "conditional", verdict.reason
    assert verdict.hypotheses[0] == assumption


@pytest.mark.parametrize("name", REFUTED)
def test_what_does_not_follow_is_refuted(name):
    claim, assumption = REFUTED[name]
    verdict = mkc.check(*claim, assuming=assumption, timeout=120)
    assert verdict.status == "refuted", verdict.reason


@pytest.mark.parametrize("name", NOT_REFUTED)
def test_what_follows_is_not_refuted(name):
    claim, assumption = NOT_REFUTED[name]
    assert mkc.check(*claim, assuming=assumption, timeout=4).status != "refuted"


@pytest.mark.parametrize("name", NOT_PROVED)
def test_what_is_undefined_is_not_proved(name):
    assert mkc.check(*NOT_PROVED[name], timeout=4).status == "unknown"


def test_weights_that_sum_to_one():
    weights = [m > 0, y > 0, sp.Eq(m + y, 1)]
    assert mkc.check(m * kl(P, Q) + y * kl(Q, P), ">=", 0, assuming=weights, timeout=120).status == "conditional"


@pytest.mark.parametrize("var", [x, k])
def test_a_range_beside_an_assumption_on_a_function(var):
    """It may be meant for that range or for every point, so neither reading alone gives a verdict."""
    assumed = [f(var) > 0, var > 0, var < 5]
    assert mkc.check(f(1), ">", 0, assuming=assumed).status == "conditional"
    assert mkc.check(f(0), ">", 0, assuming=assumed, timeout=4).status == "unknown"


def test_the_witness_for_a_positive_function_is_positive():
    witness = mkc.check(total(p * L(x)), ">=", 1).witness
    assert all(witness["L"](sp.Rational(n, 8)) > 0 for n in range(-200, 200, 3))
    assert mkc.evaluate(total(witness["p"].expr * witness["L"](x))) < 1


def test_one_name_is_one_function():
    with pytest.raises(mkc.InputError, match="two different functions are named L"):
        mkc.check(sp.Function("L")(x), "==", L(x))
