"""Cut a range where a formula changes branch, also where the place of the cut depends on parameters."""

from collections.abc import Iterator
from math import lcm
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from ...numerics.wording import text
from ...supports import points, size
from ...supports.tables import value_at
from ...terms import Between, Binder, In, Points, Steps, free
from .. import signs
from ..cases import Undecided, whether_at_most, whether_positive, whether_zero
from ..context import Context

Piece = tuple[Any, Any]  # a space, and the formula on it
_OF_ONE_ARGUMENT = (sp.Abs, sp.sign, sp.Heaviside)
_SWITCHES = (sp.Rel, sp.KroneckerDelta, sp.Min, sp.Max, *_OF_ONE_ARGUMENT)
_STAIRS = (sp.floor, sp.ceiling, sp.Mod, sp.frac)
_LONGEST_PERIOD = 64


def _nodes(term: Any) -> Iterator[Any]:
    """The parts of a term outside its held integrals, innermost first."""
    if not isinstance(term, Binder | sp.Sum | sp.Product | sp.Integral):
        for part in term.args:
            yield from _nodes(part)
        yield term


def first_switch(term: Any) -> Any:
    """An innermost node that picks a branch, or None."""
    return next((node for node in _nodes(term) if isinstance(node, _SWITCHES)), None)


def is_smooth(term: Any) -> bool:
    """Whether a term is free of branches and jumps, inside its held integrals too."""
    return not term.has(*_SWITCHES, *_STAIRS, sp.Piecewise, sp.DiracDelta)


def selector(switch: Any) -> Any:
    """The term whose sign picks the branch."""
    return switch.args[0] if isinstance(switch, _OF_ONE_ARGUMENT) else switch.args[0] - switch.args[1]


def _branch(switch: Any, sign: int) -> Any:
    if isinstance(switch, sp.Abs):
        return (sign or 1) * switch.args[0]
    if isinstance(switch, sp.Min | sp.Max):
        return switch.func(switch.args[(sign > 0) == isinstance(switch, sp.Min)], *switch.args[2:])
    if isinstance(switch, _OF_ONE_ARGUMENT):
        return switch.func(sign, *switch.args[1:])
    return switch.func(sp.Integer(sign), sp.S.Zero)


def _taking(term: Any, switch: Any, sign: int) -> Any:
    return term.xreplace({switch: _branch(switch, sign)})


def _decided(term: Any, switch: Any, context: Context) -> Any:
    """The term with one switch resolved, asking no more than tells its branches apart."""
    gap = selector(switch)
    below, at, above = (_branch(switch, sign) for sign in (-1, 0, 1))
    if below == above:
        return _taking(term, switch, 0 if whether_zero(gap, context) else 1)
    if at == above:
        tie_matters = not isinstance(switch, sp.Abs | sp.Min | sp.Max)
        return _taking(term, switch, 1 if whether_at_most(sp.S.Zero, gap, context, tie_matters) else -1)
    if whether_positive(gap, context):
        return _taking(term, switch, 1)
    return _taking(term, switch, 0 if at != below and whether_zero(gap, context) else -1)


def resolved(term: Any, context: Context) -> Any:
    """The term with every switch resolved by the facts, or by cases."""
    while (switch := first_switch(term)) is not None:
        term = _decided(term, switch, context)
    return term


def cut(term: Any, var: Any, space: Any, context: Context) -> list[Piece]:
    """Nonempty pieces that make up the space, up to a null set, on each of which the term has no switch.

    On a piece that is one point, the term no longer holds the variable. To be called under ``by_cases``.
    """
    if isinstance(space, Points) or size(space) == 1:
        return [(Points(point), resolved(value_at(term, {var: point}), context)) for point in points(space)]
    if isinstance(space, Steps) and (period := _period(term, var)):
        parts = _residue_classes(term, var, space, period)
    elif (stair := next((n for n in _nodes(term) if isinstance(n, _STAIRS) and var in free(n)), None)) is not None:
        parts = _treads(term, stair, var, space, context)
    elif (switch := first_switch(term)) is None:
        return [(space, term)]
    elif var not in free(selector(switch)):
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


def _either_side(term: Any, switch: Any, var: Any, space: Any, context: Context) -> list[Piece]:
    gap, inside = selector(switch), context.given(In(var, space))
    if gap.has(Binder, AppliedUndef):
        raise Undecided(f"the sign of {text(gap)} could not be decided")
    if not space.is_counting and _branch(switch, -1) == _branch(switch, 1):
        return [(space, _taking(term, switch, 0 if sp.expand(gap) == 0 else 1))]
    slope = gap.diff(var)
    if var not in free(slope):
        if whether_zero(slope, context):
            return [(space, term.xreplace({switch: switch.xreplace({var: sp.S.Zero})}))]
        rising = 1 if whether_positive(slope, context) else -1
        root = sp.expand_mul(-gap.xreplace({var: sp.S.Zero}) / slope)
        sides = [_taking(term, switch, sign) for sign in (-rising, 0, rising)]
        return (_integers_around if space.is_counting else _reals_around)(root, sides, space, context)
    if (sign := inside.sign(gap)) in ("positive", "negative", "zero"):
        return [(space, _taking(term, switch, ("negative", "zero", "positive").index(sign) - 1))]
    if (factors := _linear_factors(gap, var)) is not None:
        signed = cut(sp.Mul(*(sp.sign(base, evaluate=False) ** power for base, power in factors)), var, space, context)
        return [(part, _taking(term, switch, int(sign))) for part, sign in signed]
    found = signs.pieces(sp.sign(gap, evaluate=False), var, space, context)
    if found is None:
        raise Undecided(f"the sign of {text(gap)} could not be decided on {text(space)}")
    values = [
        sign if isinstance(part, Between) or size(part) != 1 else sp.sign(gap.xreplace({var: points(part)[0]}))
        for part, sign in found
    ]
    if not all(value.is_Integer for value in values):
        raise Undecided(f"the sign of {text(gap)} could not be decided on {text(space)}")
    return [(part, _taking(term, switch, int(value))) for (part, _), value in zip(found, values, strict=True)]


def _linear_factors(gap: Any, var: Any) -> list[tuple[Any, Any]] | None:
    """The factors of a polynomial with their powers, if all are linear."""
    if not gap.is_polynomial(var):
        return None
    factors = [factor.as_base_exp() for factor in sp.Mul.make_args(sp.factor(gap))]
    factors = [(base, power) if power.is_Integer and power > 0 else (base**power, 1) for base, power in factors]
    return None if any(var in free(base.diff(var)) for base, _ in factors) else factors


def _reals_around(root: Any, sides: list[Any], space: Any, context: Context) -> list[Piece]:
    if whether_at_most(root, space.lo, context):
        return [(space, sides[2])]
    if whether_at_most(space.hi, root, context):
        return [(space, sides[0])]
    return [(Between(space.lo, root), sides[0]), (Between(root, space.hi), sides[2])]


def _integers_around(root: Any, sides: list[Any], space: Any, context: Context) -> list[Piece]:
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


def _period(term: Any, var: Any) -> int | None:
    """A modulus that settles every remainder, rounding and sign (-1)**k of an integer variable, if there is one."""
    periods = []
    for node in _nodes(term):
        if isinstance(node, _STAIRS):
            slope = node.args[0].diff(var) / (node.args[1] if isinstance(node, sp.Mod) else 1)
        elif node.is_Pow and node.base.is_negative:
            slope = node.exp.diff(var) / 2
        elif isinstance(node, sp.sin | sp.cos):
            slope = node.args[0].diff(var) / (2 * sp.pi)
        else:
            continue
        if slope.is_Rational and slope != 0:
            periods.append(slope.q)
    return lcm(*periods) if periods and lcm(*periods) <= _LONGEST_PERIOD else None


def _residue_classes(term: Any, var: Any, space: Any, period: int) -> list[Piece]:
    """The variable then counts the periods, which keeps each sum but not the place of a point."""
    if space.free_symbols:
        raise Undecided(f"the remainders of the ends of {text(space)} are not known")
    turn, pieces = sp.Dummy(integer=True), []
    for rest in range(period):
        turns = Steps(sp.ceiling((space.lo - rest) / period), sp.floor((space.hi - rest) / period))
        formula = term.xreplace({var: period * turn + rest}).replace(_is_periodic, _reduced).xreplace({turn: var})
        if _period(formula, var):
            raise Undecided(f"the period of {text(term)} could not be used")
        pieces += [(turns, formula)] if size(turns) != 0 else []
    return pieces


def _is_periodic(node: Any) -> bool:
    return isinstance(node, (*_STAIRS, sp.sin, sp.cos)) or bool(node.is_Pow and node.base.is_negative)


def _reduced(node: Any) -> Any:
    if node.is_Pow:
        sign = 1 if node.exp.is_even else -1 if node.exp.is_odd else None
        return node if sign is None else sign * (-node.base) ** node.exp
    return node.func(*map(sp.expand, node.args))


def _treads(term: Any, stair: Any, var: Any, space: Any, context: Context) -> list[Piece]:
    """Write a rounding that takes few values by the places where it steps."""
    if isinstance(stair, sp.Mod | sp.frac):
        value, modulus = (*stair.args, sp.S.One)[:2]
        return [(space, term.xreplace({stair: value - modulus * sp.floor(value / modulus, evaluate=False)}))]
    inside = stair.args[0] if isinstance(stair, sp.floor) else -stair.args[0]
    ends = [sp.floor(inside.xreplace({var: end})) for end in space.args]
    if var in free(inside.diff(var)) or not all(e.is_Integer for e in ends) or max(ends) - min(ends) > _LONGEST_PERIOD:
        raise Undecided(f"{text(stair)} has too many steps on {text(space)}")
    steps = [(n, inside < n + 1) for n in range(min(ends), max(ends))]
    floor = sp.Piecewise(*steps, (max(ends), True))
    return [(space, term.xreplace({stair: floor if isinstance(stair, sp.floor) else -floor}))]
