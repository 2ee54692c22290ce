"""Choosing the change of variable that brings a piece nearer to a defining integral."""

from collections.abc import Iterator
from functools import reduce
from typing import Any

import sympy as sp
from sympy import exp, log, oo

from ...kernel.concrete import ranges
from ...terms import Between, Int, Line, Ray, free
from ..signs.possible import normal
from .integrand import line
from .intervals import quadratic
from .piece import Piece
from .products import is_natural
from .questions import NoClosedForm, which_side, which_sign
from .replay import Answer, by_cut, by_rule

_INVERSES = {
    "affine": lambda x, a, b: (x - a) / b,
    "exp": lambda x, a, b: log(x) / b,
    "log": lambda x, a, b: exp(x / b),
    "power": lambda x, a, b: x ** (1 / b),
    "atan": lambda x, a, b: sp.tan((x - a) / b),
}


def substituted(piece: Piece, name: str, b: sp.Expr, a: sp.Expr = sp.S.Zero) -> Answer:
    """Put a + b x, exp(b x), b log x, x**b or a + b atan x for x."""
    x, context, b = piece.x, piece.context, sp.S(b)
    sign = which_sign(b, context)
    if sign == 0:
        raise NoClosedForm
    image, slope, domain, reach = ranges.MAPS[name](x, a, b)
    ends = []
    for end, edge, limit in zip(piece.space.args[::sign], domain, reach[::sign], strict=True):
        if end != limit and name in ("exp", "power") and which_sign(end, context) <= 0:
            raise NoClosedForm
        ends.append(sp.S(edge) if end == limit else normal(_INVERSES[name](end, a, b)))
    space = Between(*ends)
    changed = piece.solve(Int(piece.integral.at(image) * sign * slope, x, space))
    step = lambda: ranges.substitute(piece.integral, name, a, b, sign, space)  # noqa: E731
    return by_rule(piece.integral, changed.value, context, step, changed)


def _inside(piece: Piece) -> list[sp.Expr]:
    """Every subterm in x of an exponent, a logarithm's argument or a base; but not x where it is a base itself."""
    tops = [*piece.rates, *(base for base in (*piece.powers, *piece.logs) if base != piece.x)]
    return [part for top in tops for part in _parts(top, piece.x)]


def _parts(term: sp.Expr, x: sp.Symbol) -> Iterator[sp.Expr]:
    if x in free(term):
        yield term
        if not (term.is_Pow and term.base == x):
            for argument in term.args:
                yield from _parts(argument, x)


def _common_unit(amounts: list[sp.Expr], piece: Piece) -> Any:
    """The largest number of which all are whole multiples, of their sign if they share one; None if there is none."""
    ratios = [normal(amount / amounts[0]) for amount in amounts]
    if not all(ratio.is_Rational for ratio in ratios):
        return None
    unit = normal(amounts[0] * reduce(sp.gcd, ratios))
    return -unit if min(ratios) < 0 and which_sign(unit, piece.context) < 0 else unit


def out_of_exponentials(piece: Piece) -> Answer | None:
    """Where exp(c x) is inside a base or an exponent, it becomes the variable."""
    lines = [line(part.args[0], piece.x) for part in _inside(piece) if type(part) is exp]
    if not lines or not all(lines):
        return None
    unit = _common_unit([found[0] for found in lines if found], piece)
    return None if unit is None else substituted(piece, "log", normal(1 / unit))


def out_of_logarithms(piece: Piece) -> Answer | None:
    """Where log x is inside a base or an exponent, it becomes the variable."""
    x = piece.x
    arguments = {part.args[0] for part in _inside(piece) if type(part) is log}
    if arguments == {x}:
        return substituted(piece, "exp", 1)
    if arguments == {x, 1 - x}:  # towards the log-odds
        return substituted(piece, "power", -1)
    if arguments == {x, x - 1} and piece.space == Between(1, oo):
        return substituted(piece, "affine", 1, sp.S.One)
    return _to_zero(piece, *arguments) if len(arguments) == 1 and line(*arguments, x) else None  # type: ignore[call-arg]


def _to_zero(piece: Piece, base: sp.Expr) -> Answer:
    """Make a linear base the variable."""
    return substituted(piece, "affine", line(base, piece.x)[0], piece.root(base))  # type: ignore[index]


def out_of_powers(piece: Piece) -> Answer | None:
    """Where x is inside only by way of one power, that becomes the variable."""
    x, inside = piece.x, _inside(piece)
    shifted = [part.base for part in inside if part.is_Pow and part.base != x and line(part.base, x)]
    if shifted:
        return _to_zero(piece, shifted[0])
    centres = {found[0] for base in (*piece.powers, *piece.logs) if (found := quadratic(base, x))}
    if len(centres) == 1 and centres != {0}:
        return substituted(piece, "affine", 1, *centres)
    return _by_degrees(piece, inside)


def out_of_written_powers(piece: Piece) -> Answer | None:
    """The same for a whole integrand as it was written, since factoring 1 - x**2 hides the square."""
    x = piece.x
    inner = (part.args[0] for part in _parts(piece.integral.body, x) if part.is_Pow or type(part) is log)
    sums = (part for one in inner for part in _parts(one, x) if part.is_Add)
    return _by_degrees(piece, [part for one in sums for part in _parts(one, x)])


def _by_degrees(piece: Piece, inside: list[sp.Expr]) -> Answer | None:
    x, (lo, hi) = piece.x, piece.space.args
    degrees = [part.exp if part.is_Pow else sp.S.One for part in inside if x in (part, part.is_Pow and part.base)]
    if not degrees or any(x in free(degree) for degree in degrees) or _common_unit(degrees, piece) in (None, 1):
        return None
    if which_side(lo, piece.context) < 0:
        if which_side(-hi, piece.context) > 0:
            return substituted(piece, "affine", -1)
        return by_cut(piece.integral, sp.S.Zero, piece.context, piece.solve)
    return substituted(piece, "power", normal(1 / _common_unit(degrees, piece)))


def _anchors(piece: Piece) -> list[sp.Expr] | None:
    """The bases that are more than polynomial factors, if all bases are linear."""
    bases = [*(base for base, n in piece.powers.items() if base != piece.x or not is_natural(n)), *piece.logs]
    return list(dict.fromkeys(bases)) if all(line(base, piece.x) for base in bases) else None


def to_gamma(piece: Piece) -> Answer | None:
    """Under an exponential, put the one root at zero, or else the finite end; and point the range to the right."""
    x, (lo, hi), anchors = piece.x, piece.space.args, _anchors(piece)
    if not piece.rates:
        return None
    if anchors and len(anchors) == 1 and anchors != [x]:
        return _to_zero(piece, anchors[0])
    if lo == -oo and hi != oo:
        return substituted(piece, "affine", -1)
    if not anchors and hi == oo and lo not in (0, -oo) and set(piece.rates) == {x}:
        return substituted(piece, "affine", 1, lo)
    if x**2 in piece.rates and x in piece.rates and any(not line(base, x) for base in piece.powers):
        return substituted(piece, "affine", 1, normal(-piece.rates[x] / (2 * piece.rates[x**2])))
    return None


def to_beta(piece: Piece) -> Answer | None:
    """Put the ends at 0 and 1; or on a half-line, the end at 0 and the other root at -1."""
    (lo, hi), anchors = piece.space.args, _anchors(piece)
    if piece.rates or not anchors or piece.space == Line:
        return None
    if lo == -oo:
        return substituted(piece, "affine", -1)
    others = {root for root in map(piece.root, anchors) if normal(root - lo) != 0 and normal(root - hi) != 0}
    if hi != oo and not others and piece.space != Between(0, 1):
        return substituted(piece, "affine", normal(hi - lo), lo)
    if hi == oo and len(others) == 1 and (piece.space, others) != (Ray, {-1}):
        return substituted(piece, "affine", normal(lo - others.pop()), lo)
    return None


def to_unit_interval(piece: Piece) -> Answer | None:
    """A rational function times powers of log x, beyond 1, is turned back onto (0, 1)."""
    if piece.rates or set(piece.logs) != {piece.x} or piece.space != Between(1, oo):
        return None
    return substituted(piece, "power", -1)
