"""The nodes whose formula depends on a sign or a remainder, and what each becomes once that is known."""

from collections.abc import Iterator
from math import lcm

import sympy as sp

from ..terms import Binder, Delta, Steps, free

_OF_ONE_ARGUMENT = sp.Abs, sp.sign, sp.Heaviside, sp.floor, sp.ceiling
KINKS = sp.Abs, sp.Max, sp.Min  # at a tie, either branch serves
STAIRS = sp.floor, sp.ceiling, sp.Mod, sp.frac
SWITCHES = *_OF_ONE_ARGUMENT, sp.Max, sp.Min, sp.KroneckerDelta, Delta, sp.Rel
LONGEST_PERIOD = 64


def outer_nodes(term: sp.Basic) -> Iterator[sp.Basic]:
    """The parts of a term outside its held integrals and sums, innermost first."""
    if not isinstance(term, Binder | sp.Sum | sp.Product | sp.Integral):
        parts = term.args
        if isinstance(term, sp.Piecewise):  # conditions first: a branch may have no value where it is not taken
            parts = *(pair.cond for pair in parts), *(pair.expr for pair in parts)
        for part in parts:
            yield from outer_nodes(part)
        yield term


def switches(term: sp.Basic) -> Iterator[sp.Basic]:
    return (node for node in outer_nodes(term) if isinstance(node, SWITCHES))


def switch_term(switch: sp.Basic) -> sp.Expr:
    """The term whose sign selects the formula."""
    return switch.args[0] if isinstance(switch, _OF_ONE_ARGUMENT) else switch.args[0] - switch.args[1]


def branch(switch: sp.Basic, sign: int) -> sp.Basic:
    """The formula where that term has this sign."""
    if isinstance(switch, sp.Abs):
        return (sign or 1) * switch.args[0]
    if isinstance(switch, sp.Min | sp.Max):
        return switch.func(switch.args[(sign > 0) == isinstance(switch, sp.Min)], *switch.args[2:])
    if isinstance(switch, sp.KroneckerDelta | Delta):
        return sp.Integer(sign == 0)
    return switch.func(sign, 0) if switch.is_Relational else switch.func(sign, *switch.args[1:])


def period_of(term: sp.Basic, var: sp.Symbol) -> int | None:
    """A modulus that settles every remainder, rounding and sign (-1)**k of an integer variable, if there is one."""
    periods = []
    for node in filter(_is_periodic, outer_nodes(term)):
        if node.is_Pow:
            slope = sp.S.Half if var in free(slope := node.exp.diff(var)) else slope / 2
        else:
            turn = node.args[1] if isinstance(node, sp.Mod) else 1 if isinstance(node, STAIRS) else 2 * sp.pi
            slope = node.args[0].diff(var) / turn
        if slope.is_Rational and slope != 0:
            periods.append(slope.q)
    return lcm(*periods) if periods and lcm(*periods) <= LONGEST_PERIOD else None


def residue_classes(term: sp.Basic, var: sp.Symbol, space: Steps, period: int) -> list[tuple[Steps, sp.Basic]] | None:
    """The variable then counts the periods, which keeps each sum but not the place of a point."""
    turn, pieces = sp.Dummy(integer=True), []
    for rest in range(period):
        formula = term.xreplace({var: period * turn + rest}).replace(_is_periodic, _reduced).xreplace({turn: var})
        if free(space) or period_of(formula, var):
            return None
        first, last = sp.ceiling((space.lo - rest) / period), sp.floor((space.hi - rest) / period)
        pieces += [(Steps(first, last), formula)] if first <= last else []
    return pieces


def _is_periodic(node: sp.Basic) -> bool:
    return isinstance(node, (*STAIRS, sp.sin, sp.cos)) or bool(node.is_Pow and node.base.is_negative)


def _reduced(node: sp.Expr) -> sp.Expr:
    if node.is_Pow:
        sign = sp.expand(sp.S.NegativeOne ** sp.expand(node.exp))
        return sign * (-node.base) ** node.exp if node.exp.is_integer else node
    return node.func(*map(sp.expand, node.args))
