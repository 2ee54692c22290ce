"""Functions of an angle: Bessel functions over one turn, and the tangent of half the angle."""

import sympy as sp
from sympy import cos, pi, sin

from ...kernel.concrete import ranges
from ...terms import Between, Int, free
from ..signs.possible import normal
from .integrand import line
from .intervals import phase
from .piece import Piece
from .products import is_natural
from .questions import is_zero
from .replay import Answer, by_cut, by_rule
from .substitutions import substituted

_TURN = Between(-pi, pi)


def _waves(term: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    return sorted((wave for wave in term.atoms(cos, sin) if x in free(wave)), key=sp.default_sort_key)


def _inner_waves(piece: Piece) -> list[sp.Expr]:
    """Those that are more than factors of a trigonometric polynomial."""
    bases = [base for base, n in piece.powers.items() if not (is_natural(n) and type(base) in (cos, sin))]
    return _waves(sp.Tuple(*piece.rates, *piece.logs, *bases), piece.x)


def turned(piece: Piece) -> Answer | None:
    """Over a whole turn, make it (-pi, pi); and where one wave governs the integrand, put its crest at zero."""
    x, inner = piece.x, _inner_waves(piece)
    if not inner or normal(piece.space.hi - piece.space.lo) != 2 * pi or not ranges.is_periodic(piece.integral.body, x):
        return None
    found = line(inner[0].args[0], x)
    offset = normal(-phase(inner[0], found[1]) / found[0]) if found and len(inner) == 1 else sp.S.Zero
    if offset == 0 and piece.space == _TURN:
        return None
    changed = piece.solve(Int(piece.integral.at(x + offset), x, _TURN))
    return by_rule(piece.integral, changed.value, piece.context, lambda: ranges.rotate(piece.integral, offset), changed)


def _polynomial(wave: sp.Expr, x: sp.Symbol, cosine: sp.Symbol, sine: sp.Symbol) -> sp.Expr:
    """A wave of whole frequency, in the cosine and sine of x."""
    slope, intercept = line(wave.args[0], x) or (sp.S.Half, None)
    if not slope.is_Integer:
        return wave
    n, start = abs(slope), phase(wave, intercept)
    return sp.chebyshevt(n, cosine) * cos(start) - sp.sign(slope) * sine * sp.chebyshevu(n - 1, cosine) * sin(start)


def bessel(piece: Piece) -> Answer | None:
    """A trigonometric polynomial times exp(a cos x + b sin x)."""
    x, cosine, sine = piece.x, sp.Dummy("cos"), sp.Dummy("sin")
    if piece.space != _TURN or not piece.rates or piece.logs or not all(map(is_natural, piece.powers.values())):
        return None
    sides = sp.Tuple(sp.Mul(*(one**n for one, n in piece.powers.items())), sum(r * a for a, r in piece.rates.items()))
    sides = sides.xreplace({wave: _polynomial(wave, x, cosine, sine) for wave in _waves(sides, x)})
    if x in free(sides) or not all(side.is_polynomial(sine, cosine) for side in sides):
        return None
    factor, exponent = (sp.Poly(side, sine, cosine) for side in sides)
    a, b = exponent.coeff_monomial(cosine), exponent.coeff_monomial(sine)
    if not exponent.is_linear or exponent.coeff_monomial(1) != 0:
        return None
    if b == 0:
        terms = factor.rem(sp.Poly(sine**2 + cosine**2 - 1, sine, cosine)).terms()
        return piece.families((weight, "odd wave" if i else "bessel i", [a], [j]) for (i, j), weight in terms)
    if factor.total_degree() > 0 and is_zero(a**2 + b**2, piece.context):
        return piece.as_sum(sp.Mul(*(wave**n for wave, n in piece.powers.items())))
    return piece.families((weight, "bessel i in the plane", (a, b), (j, i)) for (i, j), weight in factor.terms())


def half_angle(piece: Piece) -> Answer | None:
    """Put 2 atan x for the angle, which makes its sine and cosine rational."""
    x, (lo, hi) = piece.x, piece.space.args
    if piece.rates or not _inner_waves(piece) or not ranges.is_periodic(piece.integral.body, x):
        return None
    if not all((end / pi).is_Rational or end.is_Rational for end in (lo, hi)) or not -pi <= lo < hi <= 3 * pi:
        return None
    if lo < pi < hi:
        return by_cut(piece.integral, pi, piece.context, piece.solve)
    return substituted(piece, "atan", 2, 2 * pi if lo >= pi else sp.S.Zero)
