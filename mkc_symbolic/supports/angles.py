"""A formula on the circle is read on one turn, from -π to π, and repeats from there."""

from collections.abc import Iterable

import sympy as sp
from sympy.functions.elementary.trigonometric import TrigonometricFunction

from ..terms import Binder
from . import Circle, Power, Supports

TURN = 2 * sp.pi


def wrapped(angle: sp.Expr) -> sp.Expr:
    """The same angle in [-π, π). sympy's Mod is not used, since it simplifies wrongly when nested."""
    return angle - TURN * sp.floor(angle / TURN + sp.S.Half, evaluate=False)


def angles_in(term: sp.Basic, supports: Supports) -> list[sp.Expr]:
    """The variables on the circle, and the term's entries of each vector of angles."""
    vectors = {var for var, support in supports.items() if isinstance(support, Power) and support.support is Circle}
    entries = [entry for entry in sp.ordered(term.atoms(sp.Indexed)) if entry.base in vectors] if vectors else []
    return [var for var, support in supports.items() if support is Circle] + entries


def periodic(term: sp.Basic, angles: Iterable[sp.Expr]) -> sp.Basic:
    """The term with each angle wrapped, wherever a turn would change its value.

    Derivatives of an undefined function stay as they are: a diffusion needs that function to be periodic.
    """
    angles = frozenset(angles)

    def walk(node: sp.Basic, loose: frozenset[sp.Expr]) -> sp.Basic:
        if node in loose:
            return wrapped(node)
        if not loose or not node.args or isinstance(node, sp.Derivative | sp.Subs):
            return node
        if node.is_Add and node.has(sp.floor):  # it may have been wrapped already
            loose = frozenset(angle for angle in loose if node.has(angle) and turns(node, angle) != 0)
        if isinstance(node, TrigonometricFunction):
            loose = frozenset(angle for angle in loose if node.has(angle) and turns(node.args[0], angle) is None)
        inside = loose - {node.var} if isinstance(node, Binder) else loose
        parts = [walk(part, inside if n < 2 else loose) for n, part in enumerate(node.args)]
        return node if parts == list(node.args) else node.func(*parts)

    return walk(term, angles)


def _with_whole_part_outside(argument: sp.Expr) -> sp.Expr:
    whole = sp.floor(argument.as_coeff_Add()[0])
    return whole + sp.floor(argument - whole)


def turns(term: sp.Expr, angle: sp.Expr) -> sp.Expr | None:
    """The whole number of turns that a term makes in one turn of the angle, if there is one."""
    count = sp.expand_mul((term.xreplace({angle: angle + TURN}) - term) / TURN)
    count = sp.expand_mul(count.replace(sp.floor, _with_whole_part_outside))
    return count if count.is_integer and not count.has(angle) else None
