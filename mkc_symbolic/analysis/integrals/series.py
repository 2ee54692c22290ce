"""Sums: short ones term by term, and the others as defining series."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import sympy as sp
from sympy import gamma, oo

from ... import kernel
from ...errors import ProofError
from ...kernel.concrete import ranges
from ...terms import Int, MeasureSpace, Points, Steps
from ..context import Context
from ..signs.possible import normal
from .integrand import line
from .piece import Piece
from .products import is_natural
from .questions import NoClosedForm, is_zero, which_side
from .replay import Answer, by_complement, by_cut, by_family, by_rule, combined, memberships

FEW = 12  # terms, which are written out at once
SHORT = 20_000  # terms, which are written out if there is no other way

_NATURALS = Steps(0, oo)


def _length(space: MeasureSpace) -> sp.Expr:
    return sp.Integer(len(space.args)) if isinstance(space, Points) else normal(space.hi - space.lo + 1)


def is_short(space: MeasureSpace) -> bool:
    return isinstance(space, Steps) and space.lo.is_Integer and space.hi.is_Integer and bool(_length(space) <= SHORT)


def written_out(integral: Int, context: Context) -> Answer:
    try:
        step = kernel.write_out(integral)
    except ProofError:
        raise NoClosedForm from None
    return by_rule(integral, step.conclusion.rhs, context, lambda: step)


def shifted(integral: Int, offset: sp.Expr, sign: int, context: Context, solve: Callable[[Int], Answer]) -> Answer:
    """Put offset + k, or offset - k, for the index."""
    k = integral.var
    ends = [end * sign if end.is_infinite else (end - offset) * sign for end in integral.space.args[::sign]]
    changed = solve(Int(integral.at(offset + sign * k), k, Steps(*ends)))
    step = lambda: ranges.shift(integral, offset, sign, *memberships(context, offset))  # noqa: E731
    return by_rule(integral, changed.value, context, step, changed)


def rearranged(integral: Int, context: Context, solve: Callable[[Int], Answer]) -> Answer | None:
    """Write out a few terms, and turn a range that is unbounded below. None if there is no call for either."""
    space = integral.space
    if isinstance(space, Points):
        return written_out(integral, context)
    if not all(end.is_infinite or context.is_integer(end) for end in space.args):
        raise NoClosedForm
    if space.lo == -oo:
        if space.hi == oo:
            return by_cut(integral, sp.S.Zero, context, solve)
        return shifted(integral, sp.S.Zero, -1, context, solve)
    if _length(space).is_Integer and _length(space) <= FEW:
        return written_out(integral, context) if is_short(space) else shifted(integral, space.lo, 1, context, solve)
    return None


class _Term:
    """A piece as ratio**k times a polynomial, powers of k + c, and Gamma functions of k + c and of c - k."""

    def __init__(self, piece: Piece) -> None:
        k = piece.x
        self.ratio, self.degree = sp.exp(sp.expand_mul(piece.rate(k))), 0
        self.rising: Counter[sp.Expr] = Counter()
        self.falling: Counter[sp.Expr] = Counter()
        self.powers: dict[sp.Expr, sp.Expr] = {}
        if piece.logs or not set(piece.rates) <= {k}:
            raise NoClosedForm
        for base, power in piece.powers.items():
            found = line(base.args[0] if type(base) is gamma else base, k)
            if base == k and is_natural(power):
                self.degree = int(power)
            elif base.is_Pow and base.exp == k and power.is_Integer:
                self.ratio *= base.base**power
            elif type(base) is gamma and found and abs(found[0]) == 1 and power.is_Integer:
                (self.rising if found[0] == 1 else self.falling)[normal(found[1])] += int(power)
            elif type(base) is not gamma and found and found[0] == 1:
                self.powers[normal(found[1])] = power
            else:
                raise NoClosedForm


def _above_and_below(counts: Counter[sp.Expr]) -> tuple[list[sp.Expr], list[sp.Expr]]:
    return list((+counts).elements()), list((-counts).elements())


def _rising_basis(degree: int, start: sp.Expr) -> list[sp.Expr]:
    """The weights with which (k + start)(k + start + 1)...(j factors), for j = 0, 1, ..., make k**degree."""
    weights = [sp.S.One]
    for _ in range(degree):
        padded = zip([*weights, 0], [0, *weights], strict=True)
        weights = [sp.expand(lower - (start + j) * same) for j, (same, lower) in enumerate(padded)]
    return weights


def powers_only(piece: Piece) -> Answer | None:
    """Geometric, logarithmic and zeta series."""
    term, (lo, hi) = _Term(piece), piece.space.args
    if term.rising or term.falling or hi != oo or len(term.powers) > 1:
        return None
    offset: sp.Expr
    power: sp.Expr
    (offset, power), *_ = term.powers.items() or [(None, None)]
    is_logarithmic = term.ratio != 1 and power == -1 and offset.is_Integer and not term.degree
    if is_logarithmic and offset == 0:
        if lo == 1:
            return piece.family("logarithmic series", [term.ratio])
        return by_complement(piece.integral, Steps(1, oo), piece.context, piece.solve)
    if is_logarithmic or lo != 0:
        return shifted(piece.integral, -offset if is_logarithmic else lo, 1, piece.context, piece.solve)
    if not term.powers:
        return piece.family("geometric series", [term.ratio], [term.degree])
    if term.ratio != 1:
        return None
    degrees = range(term.degree + 1)
    weights = (sp.binomial(term.degree, j) * (-offset) ** (term.degree - j) for j in degrees)
    return piece.families(_hurwitz(weight, offset, -power - j) for j, weight in enumerate(weights))


def _hurwitz(weight: sp.Expr, offset: sp.Expr, power: sp.Expr) -> tuple[Any, ...]:
    if power.is_Integer and power > 1:
        return weight / sp.factorial(power - 1), "digamma", (offset, 1), [power - 1]
    return weight, "zeta", (offset, power), ()


def hypergeometric(piece: Piece) -> Answer | None:
    """A series with factorials, shifted so that k! divides it, and taken from 0."""
    term, (lo, hi), context = _Term(piece), piece.space.args, piece.context
    if not (term.rising or term.falling) or not all(power.is_Integer for power in term.powers.values()):
        return None
    for offset, power in term.powers.items():
        term.rising.update({normal(offset + 1): int(power)})
        term.rising.subtract({offset: int(power)})
    (above, below), (falling_above, falling_below) = _above_and_below(term.rising), _above_and_below(term.falling)
    if 1 not in below:
        starts = [start for start in below if context.is_integer(start)]
        if starts:
            start = max(starts, key=lambda one: (normal(one + lo) == 1, -sp.count_ops(one)))
            return shifted(piece.integral, 1 - start, 1, context, piece.solve)
        if lo != 0:
            return shifted(piece.integral, lo, 1, context, piece.solve)
        above, below = [*above, sp.S.One], [*below, sp.S.One]
    if lo != 0:
        if which_side(lo, context) < 0:
            return None
        if term.powers:  # as Gamma functions, a pole and a zero before the start cancel
            k = piece.x
            ones = ((gamma(k + c + 1) / (gamma(k + c) * (k + c))) ** n for c, n in term.powers.items())
            return piece.as_sum(sp.Mul(piece.product.term, *ones))
        return by_complement(piece.integral, Steps(0, hi), context, piece.solve)
    below.remove(1)
    last = normal(falling_below[0] - 1) if len(falling_below) == 1 else oo
    z, degree, shape = term.ratio, [term.degree], tuple(map(len, (above, below, falling_above, falling_below)))
    if hi != last:
        if shape == (0, 0, 0, 0):
            return piece.family("exponential sum", (z, hi), degree)
        is_near = (last - hi).is_Integer and 0 < last - hi <= FEW
        return by_complement(piece.integral, Steps(0, last), context, piece.solve) if is_near else None
    in_ratio = {
        (0, 0, 0, 0): ("exponential series", [z]),
        (1, 0, 0, 0): ("binomial series", [z, *above]),
        (0, 1, 0, 0): ("bessel series", [z, *(start - 1 for start in below)]),
        (0, 0, 0, 1): ("binomial sum", [z, hi]),
    }
    if shape in in_ratio:
        return piece.family(*in_ratio[shape], degree)
    if z != 1 or shape not in ((1, 0, 1, 1), (2, 1, 0, 0)):
        return None
    name, rest = ("gauss series", [above[-1], *below]) if hi == oo else ("vandermonde sum", [falling_above[0] - hi, hi])
    weights = _rising_basis(term.degree, above[0])
    return piece.families((weight, name, [above[0] + j, *rest], ()) for j, weight in enumerate(weights))


def telescoping(piece: Piece) -> Answer | None:
    """A polynomial times ratio**k, or the reciprocal of a power of k + c, over a finite range."""
    term, k, (lo, hi) = _Term(piece), piece.x, piece.space.args
    if term.rising or term.falling or hi == oo:
        return None
    if term.powers:
        (offset, power), *rest = term.powers.items()
        if rest or term.degree or term.ratio != 1 or not (power.is_Integer and power < 0):
            return None
        primitive = (-1) ** (-power - 1) * sp.polygamma(-power - 1, k + offset) / sp.factorial(-power - 1)
    elif is_zero(term.ratio - 1, piece.context):
        primitive = sp.bernoulli(term.degree + 1, k) / (term.degree + 1)
    else:
        z = sp.Dummy("z", positive=True)
        primitive = z**k / (z - 1)
        for _ in range(term.degree):
            primitive = sp.expand_mul(z * primitive.diff(z))
        primitive = primitive.xreplace({z: term.ratio})
    steps = Int(primitive.xreplace({k: k + 1}) - primitive, k, piece.space)
    value = primitive.xreplace({k: hi + 1}) - primitive.xreplace({k: lo})
    step = lambda: ranges.antidifference(primitive, k, piece.space, *memberships(piece.context, lo, hi))  # noqa: E731
    return combined(piece.integral, piece.context, [(sp.S.One, by_rule(steps, value, piece.context, step))])


def together(left: Sequence[tuple[sp.Expr, Piece]]) -> list[tuple[sp.Expr, Answer]]:
    """Rational pieces that have no sum one by one, in partial fractions; the simple poles go in pairs."""
    piece = left[0][1]
    k, body = piece.x, sp.Add(*(weight * one.product.term for weight, one in left))
    if not body.is_rational_function(k):
        raise NoClosedForm
    if piece.space.hi == oo and piece.space != _NATURALS:
        return [(sp.S.One, shifted(Int(body, k, piece.space), piece.space.lo, 1, piece.context, piece.solve))]
    parts, poles = [], []
    for fraction in partial_fractions(body, piece):
        weight, product = piece.expand.factored(fraction)
        (base, power), *rest = product.powers or [(k, 0)]
        if piece.space == _NATURALS and power == -1 and not rest and line(base, k):
            poles.append((weight, base - k))
        else:
            parts.append((sp.S.One, piece.solve(Int(fraction, k, piece.space))))
    if normal(sp.Add(*(weight for weight, _ in poles))) != 0:
        raise NoClosedForm
    pairs = [(weight, by_family("digamma", k, (start, poles[0][1]), [0], piece.context)) for weight, start in poles[1:]]
    return parts + pairs


def partial_fractions(body: sp.Expr, piece: Piece) -> tuple[sp.Expr, ...]:
    """The terms of the expansion, once no denominator free of the variable can be zero."""
    try:
        fractions = sp.Add.make_args(sp.apart(sp.together(body), piece.x))
    except (sp.BasePolynomialError, NotImplementedError):
        raise NoClosedForm from None
    for fraction in fractions:
        for factor in sp.Mul.make_args(sp.factor(sp.denom(fraction))):
            if not factor.has(piece.x) and is_zero(factor.as_base_exp()[0], piece.context):
                raise NoClosedForm
    return fractions


METHODS = powers_only, hypergeometric, telescoping
