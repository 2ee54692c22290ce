"""Cut a range where a formula changes branch, also where the place of the cut depends on parameters."""

import sympy as sp
from sympy.core.function import AppliedUndef

from ...numerics.wording import text
from ...supports import points, size
from ...supports.tables import value_at
from ...terms import Between, Binder, In, MeasureSpace, Points, Steps, free
from .. import signs
from ..cases import Undecided, whether_at_most, whether_positive, whether_zero
from ..context import Context
from ..switches import (
    KINKS,
    LONGEST_PERIOD,
    STAIRS,
    SWITCHES,
    branch,
    outer_nodes,
    period_of,
    residue_classes,
    switch_term,
    switches,
)

Piece = tuple[MeasureSpace, sp.Expr]


def first_switch(term: sp.Expr) -> sp.Basic | None:
    """An innermost node that picks a branch, or None."""
    return next((node for node in switches(term) if not isinstance(node, STAIRS)), None)


def is_smooth(term: sp.Expr) -> bool:
    """Whether a term is free of branches and jumps, inside its held integrals too."""
    return not term.has(*SWITCHES, *STAIRS, sp.Piecewise, sp.DiracDelta)


def _taking(term: sp.Expr, switch: sp.Basic, sign: int) -> sp.Expr:
    return term.xreplace({switch: branch(switch, sign)})


def _decided(term: sp.Expr, switch: sp.Basic, context: Context) -> sp.Expr:
    """The term with one switch resolved, asking no more than tells its branches apart."""
    gap = switch_term(switch)
    below, at, above = (branch(switch, sign) for sign in (-1, 0, 1))
    if below == above:
        return _taking(term, switch, 0 if whether_zero(gap, context) else 1)
    if at == above:
        tie_matters = not isinstance(switch, KINKS)
        return _taking(term, switch, 1 if whether_at_most(sp.S.Zero, gap, context, tie_matters) else -1)
    if whether_positive(gap, context):
        return _taking(term, switch, 1)
    return _taking(term, switch, 0 if at != below and whether_zero(gap, context) else -1)


def resolved(term: sp.Expr, context: Context) -> sp.Expr:
    """The term with every switch resolved by the facts, or by cases."""
    while (switch := first_switch(term)) is not None:
        term = _decided(term, switch, context)
    return term


def cut(term: sp.Expr, var: sp.Symbol, space: MeasureSpace, context: Context) -> list[Piece]:
    """Nonempty pieces that make up the space, up to a null set, on each of which the term has no switch.

    On a piece that is one point, the term no longer holds the variable. To be called under ``by_cases``.
    """
    if isinstance(space, Points) or size(space) == 1:
        return [(Points(point), resolved(value_at(term, {var: point}), context)) for point in points(space)]
    if isinstance(space, Steps) and (period := period_of(term, var)):
        if (parts := residue_classes(term, var, space, period)) is None:
            raise Undecided(f"the period of {text(term)} could not be used on {text(space)}")
    elif (stair := next((n for n in outer_nodes(term) if isinstance(n, STAIRS) and var in free(n)), None)) is not None:
        parts = _treads(term, stair, var, space, context)
    elif (switch := first_switch(term)) is None:
        return [(space, term)]
    elif var not in free(switch_term(switch)):
        parts = [(space, _decided(term, switch, context))]
    else:
        parts = _either_side(term, switch, var, space, context)
    return _merged([piece for part, formula in parts for piece in cut(formula, var, part, context)])


def _merged(pieces: list[Piece]) -> list[Piece]:
    merged: list[Piece] = []
    for space, formula in pieces:
        last = merged[-1][0] if merged and merged[-1][1] == formula else None
        if isinstance(last, Between) and isinstance(space, Between) and last.hi == space.lo:
            merged[-1] = Between(last.lo, space.hi), formula
        else:
            merged.append((space, formula))
    return merged


def _either_side(term: sp.Expr, switch: sp.Basic, var: sp.Symbol, space: MeasureSpace, context: Context) -> list[Piece]:
    gap, inside = switch_term(switch), context.given(In(var, space))
    if gap.has(Binder, AppliedUndef):
        raise Undecided(f"the sign of {text(gap)} could not be decided")
    if not space.is_counting and branch(switch, -1) == branch(switch, 1):
        return [(space, _taking(term, switch, 0 if sp.expand(gap) == 0 else 1))]
    slope = gap.diff(var)
    if var not in free(slope):
        if whether_zero(slope, context):
            return [(space, term.xreplace({switch: switch.xreplace({var: sp.S.Zero})}))]
        rising = 1 if whether_positive(slope, context) else -1
        root = sp.expand_mul(-gap.xreplace({var: sp.S.Zero}) / slope)
        sides = [_taking(term, switch, sign) for sign in (-rising, 0, rising)]
        return (_integers_around if space.is_counting else _reals_around)(root, sides, space, context)
    if len(possible := inside.signs(gap)) == 1:
        return [(space, _taking(term, switch, min(possible)))]
    if (factors := _linear_factors(gap, var)) is not None:
        signed = cut(sp.Mul(*(sp.sign(base, evaluate=False) ** power for base, power in factors)), var, space, context)
        return [(part, _taking(term, switch, int(sign))) for part, sign in signed]
    found = signs.pieces(sp.sign(gap, evaluate=False), var, space, context) or []
    values = [
        sign if isinstance(part, Between) or size(part) != 1 else sp.sign(gap.xreplace({var: points(part)[0]}))
        for part, sign in found
    ]
    if not values or not all(value.is_Integer for value in values):
        raise Undecided(f"the sign of {text(gap)} could not be decided on {text(space)}")
    return [(part, _taking(term, switch, int(value))) for (part, _), value in zip(found, values, strict=True)]


def _linear_factors(gap: sp.Expr, var: sp.Symbol) -> list[tuple[sp.Expr, sp.Expr]] | None:
    """The factors of a polynomial with their powers, if all are linear."""
    if not gap.is_polynomial(var):
        return None
    factors = [factor.as_base_exp() for factor in sp.Mul.make_args(sp.factor(gap))]
    factors = [(base, power) if power.is_Integer and power > 0 else (base**power, 1) for base, power in factors]
    return None if any(var in free(base.diff(var)) for base, _ in factors) else factors


def _reals_around(root: sp.Expr, sides: list[sp.Expr], space: MeasureSpace, context: Context) -> list[Piece]:
    if whether_at_most(root, space.lo, context):
        return [(space, sides[2])]
    if whether_at_most(space.hi, root, context):
        return [(space, sides[0])]
    return [(Between(space.lo, root), sides[0]), (Between(root, space.hi), sides[2])]


def _integers_around(root: sp.Expr, sides: list[sp.Expr], space: MeasureSpace, context: Context) -> list[Piece]:
    below, at, above = sides
    if not context.is_integer(root):
        if not sp.floor(root).is_Integer:
            raise Undecided(f"it is not known whether {text(root)} is an integer")
        ranges = [(-sp.oo, sp.floor(root), below), (sp.floor(root) + 1, sp.oo, above)]
    elif at == below != above:
        ranges = [(-sp.oo, root, below), (root + 1, sp.oo, above)]
    elif at == above != below:
        ranges = [(-sp.oo, root - 1, below), (root, sp.oo, above)]
    else:
        ranges = [(-sp.oo, root - 1, below), (root, root, at), (root + 1, sp.oo, above)]
    pieces = []
    for lo, hi, formula in ranges:
        if whether_at_most(lo, space.hi, context, True) and whether_at_most(space.lo, hi, context, True):
            start = lo if lo == hi or (whether_at_most(space.lo, lo, context) and lo is not -sp.oo) else space.lo
            stop = hi if lo == hi or (whether_at_most(hi, space.hi, context) and hi is not sp.oo) else space.hi
            pieces.append((Steps(start, stop), formula))
    return pieces


def _treads(term: sp.Expr, stair: sp.Expr, var: sp.Symbol, space: MeasureSpace, context: Context) -> list[Piece]:
    """Write a rounding that takes few values by the places where it steps."""
    if isinstance(stair, sp.Mod | sp.frac):
        value, modulus = (*stair.args, sp.S.One)[:2]
        return [(space, term.xreplace({stair: value - modulus * sp.floor(value / modulus, evaluate=False)}))]
    inside = stair.args[0] if isinstance(stair, sp.floor) else -stair.args[0]
    ends = [sp.floor(inside.xreplace({var: end})) for end in space.args]
    if var in free(inside.diff(var)) or not all(e.is_Integer for e in ends) or max(ends) - min(ends) > LONGEST_PERIOD:
        raise Undecided(f"{text(stair)} has too many steps on {text(space)}")
    steps = [(n, inside < n + 1) for n in range(min(ends), max(ends))]
    floor = sp.Piecewise(*steps, (max(ends), True))
    return [(space, term.xreplace({stair: floor if isinstance(stair, sp.floor) else -floor}))]
