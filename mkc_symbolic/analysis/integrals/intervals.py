"""Recognising the defining integrals. Each method returns None where it does not apply."""

import sympy as sp
from sympy import oo

from ...terms import Between, Line, Ray
from ..signs.possible import normal
from .integrand import line
from .piece import Piece
from .products import is_natural
from .questions import is_zero
from .replay import Answer, by_complement


def _tail(piece: Piece) -> Answer:
    """Over a bounded interval, as the difference of two tails."""
    return by_complement(piece.integral, Between(piece.space.lo, oo), piece.context, piece.solve)


def gaussian(piece: Piece) -> Answer | None:
    x, (lo, hi) = piece.x, piece.space.args
    n, a, b = piece.power(x), -piece.rate(piece.x**2), piece.rate(x)
    if a == 0 or piece.logs or not is_natural(n) or not set(piece.rates) <= {x, x**2}:
        return None
    others = [(base, power) for base, power in piece.powers.items() if base != x]
    if not others:
        if lo == -oo:
            return piece.family("gaussian", (a, b), [n]) if hi == oo else None
        return piece.family("gaussian tail", (a, b, lo), [n]) if hi == oo else _tail(piece)
    (base, power), *rest = others
    if rest or power != 1 or piece.space != Line or not base.is_Function or not (found := line(base.args[0], x)):
        return None
    if type(base) in (sp.cos, sp.sin):
        return piece.family("gaussian wave", (a, b, found[0], phase(base, found[1])), [n])
    return piece.family("gaussian probit", (a, b, *found), [n]) if type(base) is sp.erf else None


def phase(wave: sp.Expr, intercept: sp.Expr) -> sp.Expr:
    """The intercept that a sine or cosine has as a cosine."""
    return intercept - sp.pi / 2 if type(wave) is sp.sin else intercept


def gamma(piece: Piece) -> Answer | None:
    x, (lo, hi) = piece.x, piece.space.args
    a, b, logs = piece.power(x) + 1, -piece.rate(x), piece.logs.get(x, 0)
    if b == 0 or lo == -oo or not piece.has_only([x], [x, 1 / x], [x]):
        return None
    if c := -piece.rate(1 / x):
        if piece.space == Ray and logs == 1 and (n := a - sp.S.Half).is_Integer:
            return piece.family("bessel k logarithm", (b, c), (max(n, 0), max(-n, 0)))
        return piece.family("bessel k", (a, b, c)) if piece.space == Ray and not logs else None
    if piece.space == Ray:
        return piece.family("gamma", (a, b), [logs])
    if is_natural(a - 1) and not logs:
        return None
    if hi != oo:
        return _tail(piece)
    if is_zero(lo, piece.context):
        return None
    if logs:
        return piece.family("logarithmic tail", (b, lo), [a - 1]) if logs == 1 and is_natural(a - 1) else None
    return piece.family("upper gamma", (a, b, lo)) if a != 0 else piece.family("exponential integral", (b, lo))


def damped_wave(piece: Piece) -> Answer | None:
    x = piece.x
    waves = [base for base in piece.powers if type(base) in (sp.cos, sp.sin)]
    if len(waves) != 1 or piece.space != Ray or not piece.has_only([x, *waves], [x]) or piece.power(waves[0]) != 1:
        return None
    found = line(waves[0].args[0], x)
    if not found or not is_natural(piece.power(x)):
        return None
    return piece.family("damped wave", (-piece.rate(x), found[0], phase(waves[0], found[1])), [piece.power(x)])


def beta(piece: Piece) -> Answer | None:
    x, logs = piece.x, piece.logs
    other = {Between(0, 1): 1 - x, Ray: 1 + x}.get(piece.space)
    if other is None or not piece.has_only([x, other], [], [x, other]):
        return None
    a, orders = piece.power(x) + 1, [logs.get(x, 0), logs.get(other, 0)]
    if piece.space == Ray:
        return piece.family("beta prime", (a, -piece.power(other)), orders)
    return piece.family("beta", (a, piece.power(other) + 1), orders)


def polygamma(piece: Piece) -> Answer | None:
    """A power and logarithms of x, over 1 - x or 1 + x."""
    x, logs = piece.x, piece.logs.get(piece.x, 0)
    for other, name, order in (1 - x, "trigamma", logs - 1), (1 + x, "alternating digamma", logs):
        if piece.space == Between(0, 1) and piece.has_only([x, other], [], [x]) and piece.power(other) == -1:
            return piece.family(name, [piece.power(x) + 1], [order]) if order >= 0 else None
    return None


def poisson_kernel(piece: Piece) -> Answer | None:
    """The logarithm of a quadratic over a power of another, perhaps times x."""
    x, powers = piece.x, {base: -n for base, n in piece.powers.items() if base != piece.x}
    if piece.space != Line or piece.rates or len(powers) != 1 or [*piece.logs.values()] != [1]:
        return None
    below, inside = (_centre_and_width(base, piece) for base in (*powers, *piece.logs))
    (n,), degree = powers.values(), piece.power(x)
    if not (below and inside and is_natural(n) and degree in (0, 1) and n > degree):
        return None
    weight, values = 1 / sp.factorial(n - 1), (*below, *inside)
    parts = [(weight * below[0] ** degree, "poisson kernel", values, (0, n - 1))]
    return piece.families(parts + [(weight / 2, "poisson kernel", values, (1, n - 2))] * degree)


def quadratic(base: sp.Expr, x: sp.Symbol) -> tuple[sp.Expr, sp.Expr] | None:
    """The centre c and the height h of a base that is (x - c)**2 + h."""
    found = line(base - x**2, x)
    return (normal(-found[0] / 2), normal(found[1] - found[0] ** 2 / 4)) if found else None


def _centre_and_width(base: sp.Expr, piece: Piece) -> tuple[sp.Expr, sp.Expr] | None:
    found = quadratic(base, piece.x)
    return (found[0], sp.sqrt(sp.factor(found[1]))) if found and piece.context.is_positive(found[1]) else None
