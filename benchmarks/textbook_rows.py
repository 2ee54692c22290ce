"""Claims of a first course in information theory, each with the verdict that it must get. The tests read them too."""

from collections.abc import Callable
from dataclasses import dataclass

import sympy as sp
from sympy import Abs, Integral, exp, log, oo, pi, sqrt

import mkc_symbolic as mkc

x, y = sp.symbols("x y", real=True)
i, j = sp.symbols("i j", integer=True)
s, a1, a2, b1, b2 = sp.symbols("s a1 a2 b1 b2", positive=True)
LINE = x, -oo, oo
f = sp.Function("f", real=True)
p, q = (mkc.Density.abstract(name, {x: sp.Reals}) for name in "pq")
three = mkc.Density.abstract("p", {i: sp.Range(3)})
bits = mkc.Density.abstract("p", {i: sp.Range(2), j: sp.Range(2)})
channel = mkc.Conditional(mkc.Kernel.abstract("T", {y: sp.Reals}, given={x: sp.Reals}))
variation = Integral(Abs(p.expr - q.expr), LINE) / 2


@dataclass(frozen=True)
class Textbook:
    """``arguments`` gives those of ``check``."""

    name: str
    arguments: Callable[[], tuple[object, ...]]
    status: str = "proved"


def chi_squared(first: mkc.Density, second: mkc.Density) -> sp.Expr:
    return mkc.f_divergence(sp.Lambda(s, (s - 1) ** 2), first, second)


def binary_entropy(share: sp.Expr) -> sp.Expr:
    return -share * log(share) - (1 - share) * log(1 - share)


def moment(order: int) -> sp.Expr:
    return mkc.expectation(p, x**order)


def normal() -> mkc.Density:
    return mkc.Density(exp(-(x**2) / (2 * s)) / sqrt(2 * pi * s), {x: sp.Reals})


ROWS = [
    Textbook("cross-entropy with a normal law", lambda: (mkc.entropy(p), "<=", mkc.cross_entropy(p, normal()))),
    Textbook(
        "entropy at a given second moment",
        lambda: (mkc.entropy(p), "<=", log(2 * pi * sp.E * s) / 2, sp.Eq(moment(2), s)),
        "conditional",
    ),
    Textbook("entropy by its own second moment", lambda: (mkc.entropy(p), "<=", log(2 * pi * sp.E * moment(2)) / 2)),
    Textbook("entropy of three states", lambda: (mkc.entropy(three), ">=", 0)),
    Textbook("conditional entropy of two bits", lambda: (mkc.entropy(bits, of=i, given=j), ">=", 0)),
    Textbook(
        "Fano for two bits",
        lambda: (mkc.entropy(bits, of=i, given=j), "<=", binary_entropy(mkc.expectation(bits, (i - j) ** 2))),
    ),
    Textbook("variance", lambda: (moment(2), ">=", moment(1) ** 2)),
    Textbook("KL by chi-squared", lambda: (mkc.kl(p, q), "<=", log(1 + chi_squared(p, q)))),
    Textbook("data processing for chi-squared", lambda: (chi_squared(channel(p), channel(q)), "<=", chi_squared(p, q))),
    Textbook(
        "variational bound on KL",
        lambda: (mkc.kl(p, q), ">=", mkc.expectation(p, f(x)) - mkc.expectation(q, exp(f(x) - 1))),
    ),
    Textbook("Cramer-Rao", lambda: (moment(2) * Integral(p.expr.diff(x) ** 2 / p.expr, LINE), ">=", 1)),
    Textbook("total variation", lambda: (variation, "<=", 1)),
    Textbook("Hellinger", lambda: (Integral((sqrt(p.expr) - sqrt(q.expr)) ** 2, LINE), "<=", 2 * variation)),
    Textbook("Pinsker", lambda: (mkc.kl(p, q), ">=", 2 * variation**2)),
    Textbook("Bretagnolle-Huber", lambda: (variation, "<=", sqrt(1 - exp(-mkc.kl(p, q))))),
    Textbook(
        "log-sum",
        lambda: (a1 * log(a1 / b1) + a2 * log(a2 / b2), ">=", (a1 + a2) * log((a1 + a2) / (b1 + b2))),
    ),
    Textbook("binary entropy", lambda: (binary_entropy(s), "<=", log(2), s < 1), "conditional"),
    Textbook("Pinsker with 2.01", lambda: (mkc.kl(p, q), ">=", sp.Rational(201, 100) * variation**2), "refuted"),
]
