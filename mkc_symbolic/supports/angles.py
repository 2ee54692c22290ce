"""The circle's period under its former names."""

from collections.abc import Iterable

import sympy as sp

from . import Circle, Supports, periods_of, repeated

TURN = Circle.period.length


def angles_in(term: sp.Basic, supports: Supports) -> list[sp.Expr]:
    return list(periods_of(supports, term))


def periodic(term: sp.Basic, angles: Iterable[sp.Expr]) -> sp.Basic:
    return repeated(term, dict.fromkeys(angles, Circle.period))


def turns(term: sp.Expr, angle: sp.Expr) -> sp.Expr | None:
    return Circle.period.turns(term, angle, TURN)
