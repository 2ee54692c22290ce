"""Textbook facts about arbitrary densities, and plausible falsehoods. A witness is checked by putting it back in."""

import pytest
import sympy as sp
from sympy import Integral, Reals, S, exp, log, oo, sqrt

import mkc_symbolic as mkc
from mkc_symbolic import (
    Conditional,
    Density,
    Grafting,
    Kernel,
    Marginalization,
    contraction,
    cross_entropy,
    entropy,
    kl,
)

x, y, z = sp.symbols("x y z")
i, j = sp.symbols("i j", integer=True)
t = sp.Symbol("t", positive=True)
LINE, PLANE = {x: Reals}, {x: Reals, y: Reals}
DECLARED = {
    **dict.fromkeys("abcd", LINE),
    **dict.fromkeys("pq", PLANE),
    **{name: {**PLANE, z: Reals} for name in "uv"},
    **{name: {i: sp.Range(3)} for name in "mn"},
    "w": {i: sp.Naturals0, j: sp.Naturals0},
}


class Laws:
    """Abstract densities by name, or else those of a witness."""

    def __init__(self, witness=None):
        self.witness = witness or {}

    def __getattr__(self, name):
        if name in self.witness:
            return self.witness[name]
        if name in DECLARED:
            return Density.abstract(name, DECLARED[name])
        return (
            Kernel.abstract(name, {y: Reals}, given=LINE)
            if name == "T"
            else Kernel.abstract(name, {z: Reals}, given={y: Reals})
        )


def on(law, *kept):
    return Marginalization(keep=list(kept))(law)


def mix(first, second, share=S.Half):
    return Density(share * first.expr + (1 - share) * second.expr, LINE, normalized=True, where=share < 1)


def times(first, second):
    return Density(first.expr * second.expr.subs(x, y), PLANE)


def joint(law, kernel):
    return Density(law.expr * kernel.expr, PLANE)


def total(body):
    return Integral(body, (x, -oo, oo))


def conditional_kl(p, q):
    ratio = (p.expr / on(p, x).expr) / (q.expr / on(q, x).expr)
    return Integral(p.expr * log(ratio), (y, -oo, oo), (x, -oo, oo))


f = sp.Function("f")
TRUE = {
    "gibbs": lambda s: (kl(s.a, s.b), ">=", 0),
    "cross-entropy": lambda s: (cross_entropy(s.a, s.b), "==", entropy(s.a) + kl(s.a, s.b)),
    "symmetrised": lambda s: (kl(s.a, s.b) + 2 * kl(s.b, s.a), ">", -1),
    "chain rule": lambda s: (kl(s.p, s.q), "==", kl(on(s.p, x), on(s.q, x)) + conditional_kl(s.p, s.q)),
    "first marginal": lambda s: (kl(s.p, s.q), ">=", kl(on(s.p, x), on(s.q, x))),
    "second marginal": lambda s: (kl(s.p, s.q), ">=", kl(on(s.p, y), on(s.q, y))),
    "marginal of three": lambda s: (kl(on(s.u, y, z), on(s.v, y, z)), ">=", kl(on(s.u, z), on(s.v, z))),
    "additive": lambda s: (kl(times(s.a, s.b), times(s.c, s.d)), "==", kl(s.a, s.c) + kl(s.b, s.d)),
    "same channel": lambda s: (kl(joint(s.a, s.T), joint(s.b, s.T)), "==", kl(s.a, s.b)),
    "data processing": lambda s: (contraction(Conditional(s.T), s.a, s.b), ">=", 0),
    "two channels": lambda s: (
        contraction(Conditional(s.U) @ Conditional(s.T), s.a, s.b),
        ">=",
        contraction(Conditional(s.T), s.a, s.b),
    ),
    "graft": lambda s: (contraction(Grafting([y]), s.p, s.q), "==", kl(on(s.p, y), on(s.q, y))),
    "mixture": lambda s: (contraction(mkc.Mixture(s.c, S(1) / 3), s.a, s.b), ">=", 0),
    "lumping": lambda s: (contraction(mkc.Lumping([x < 0, x >= 0]), s.a, s.b), ">=", 0),
    "heat flow": lambda s: (contraction(mkc.Diffusion(), s.a, s.b), ">=", 0),
    "subadditive": lambda s: (entropy(s.p), "<=", entropy(on(s.p, x)) + entropy(on(s.p, y))),
    "subadditive counts": lambda s: (entropy(s.w) - entropy(on(s.w, j)), "<=", entropy(on(s.w, i))),
    "conditioning": lambda s: (
        entropy(s.u) - entropy(on(s.u, y, z)),
        "<=",
        entropy(on(s.u, x, y)) - entropy(on(s.u, y)),
    ),
    "han": lambda s: (2 * entropy(s.u), "<=", sum(entropy(on(s.u, *pair)) for pair in ((x, y), (y, z), (x, z)))),
    "information": lambda s: (kl(s.p, times(s.a, s.b)), ">=", entropy(on(s.p, x)) + entropy(on(s.p, y)) - entropy(s.p)),
    "convex in p": lambda s: (kl(mix(s.a, s.b), s.c), "<=", (kl(s.a, s.c) + kl(s.b, s.c)) / 2),
    "convex in q": lambda s: (kl(s.c, mix(s.a, s.b)), "<=", (kl(s.c, s.a) + kl(s.c, s.b)) / 2),
    "jointly convex": lambda s: (
        kl(mix(s.a, s.b, S(1) / 3), mix(s.c, s.d, S(1) / 3)),
        "<=",
        (kl(s.a, s.c) + 2 * kl(s.b, s.d)) / 3,
    ),
    "concave entropy": lambda s: (entropy(mix(s.a, s.b)), ">=", (entropy(s.a) + entropy(s.b)) / 2),
    "jensen-shannon": lambda s: (kl(s.a, mix(s.a, s.b)), "<=", log(2)),
    "uniform": lambda s: (entropy(s.m), "<=", log(3)),
    "chi squared": lambda s: (kl(s.a, s.b), "<=", total(s.a.expr**2 / s.b.expr) - 1),
    "hellinger": lambda s: (kl(s.a, s.b), ">=", total((sqrt(s.a.expr) - sqrt(s.b.expr)) ** 2)),
    "variational": lambda s: (kl(s.a, s.b), ">=", total(s.a.expr * f(x)) - log(total(s.b.expr * exp(f(x))))),
}
FALSE = {
    "symmetric": lambda s: (kl(s.a, s.b), "==", kl(s.b, s.a)),
    "triangle": lambda s: (kl(s.m, s.n), "<=", kl(s.n, s.m)),
    "triangle of three": lambda s: (kl(s.a, s.c), "<=", kl(s.a, s.b) + kl(s.b, s.c)),
    "strictly positive": lambda s: (kl(s.a, s.b), ">", 0),
    "bounded": lambda s: (kl(s.a, s.b), "<=", 1000),
    "positive entropy": lambda s: (entropy(s.a), ">=", 0),
    "superadditive": lambda s: (kl(s.p, s.q), ">=", kl(on(s.p, x), on(s.q, x)) + kl(on(s.p, y), on(s.q, y))),
    "subadditive": lambda s: (kl(s.p, s.q), "<=", kl(on(s.p, x), on(s.q, x)) + kl(on(s.p, y), on(s.q, y))),
    "concave": lambda s: (kl(mix(s.a, s.b), s.c), ">=", (kl(s.a, s.c) + kl(s.b, s.c)) / 2),
    "halved by a channel": lambda s: (kl(s.a, s.b), ">=", 2 * kl(Conditional(s.T)(s.a), Conditional(s.T)(s.b))),
    "too small a cap": lambda s: (entropy(s.m), "<=", log(2)),
    "flow loses all": lambda s: (contraction(mkc.Diffusion(), s.a, s.b), "<=", kl(s.a, s.b) / 2),
}


@pytest.mark.parametrize("name", TRUE)
def test_a_true_claim_is_proved(name):
    verdict = mkc.check(*TRUE[name](Laws()), timeout=120)
    assert verdict.status == "proved", verdict.reason
    assert verdict.hypotheses


@pytest.mark.parametrize("name", FALSE)
def test_a_false_claim_is_refuted_by_its_witness(name):
    verdict = mkc.check(*FALSE[name](Laws()), timeout=120)
    assert verdict.status == "refuted", verdict.reason
    lhs, relation, rhs = FALSE[name](Laws(verdict.witness))
    left, right = (sp.Float(mkc.evaluate(side + 1, 20), 20) for side in (lhs, rhs))
    assert not sp.Rel(0 if abs(left - right) < 1e-15 else left - right, 0, relation)


def test_a_weight_is_restricted_by_an_assumption():
    s = Laws()
    claim = kl(mix(s.a, s.b, t), s.c), "<=", t * kl(s.a, s.c) + (1 - t) * kl(s.b, s.c)
    verdict = mkc.check(*claim, assuming=t < 1, timeout=120)
    assert (verdict.status, verdict.hypotheses[0]) == ("conditional", t < 1)


def test_a_fact_about_densities_is_shown_as_an_assumption():
    s = Laws()
    small = kl(s.p, s.q) <= 1
    verdict = mkc.check(kl(on(s.p, x), on(s.q, x)), "<=", 1, assuming=small, timeout=120)
    assert (verdict.status, verdict.hypotheses[0]) == ("conditional", small)


def test_an_integral_that_never_converges_proves_nothing():
    s = Laws()
    verdict = mkc.check(total(log(s.a.expr) + 1), "==", total(log(s.a.expr)) + total(1))
    assert verdict.status == "unknown"


def test_two_densities_of_one_name_are_refused():
    other = Density.abstract("a", {x: sp.Interval(0, 1)})
    with pytest.raises(mkc.InputError, match="two different functions are named a"):
        mkc.check(entropy(Laws().a), "==", entropy(other))
