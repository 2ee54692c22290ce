"""Common questions about supports as the user typed them."""

import sympy as sp
from sympy.logic.boolalg import Boolean

from ..errors import InputError
from ..numerics.wording import text
from ..terms import MeasureSpace, Points
from .period import Period
from .reading import as_support
from .spaces import points, size
from .support import Scalar, Supports
from .whole_numbers import LATTICES

_ABOVE, _BELOW = ("nonnegative", "positive"), ("nonpositive", "negative")


def space_of(support: sp.Basic) -> MeasureSpace:
    return as_support(support).space


def is_discrete(support: sp.Basic) -> bool:
    return as_support(support).entry.space.is_counting


def vector_lengths(supports: Supports) -> dict[sp.IndexedBase, sp.Expr]:
    """The variables that are vectors, each with the number of its entries."""
    return {var: shape[0] for var, support in supports.items() if (shape := as_support(support).shape)}


def whole_ends(supports: Supports) -> dict[sp.Expr, tuple[sp.Expr, sp.Expr]]:
    """The least and the greatest state of each variable that may serve as an index."""
    spaces = {var: as_support(support).entry.space for var, support in supports.items()}
    whole = {var: space for var, space in spaces.items() if _holds_integers(space) and not _has_symbols(space)}
    return {v: (min(s.args), max(s.args)) if isinstance(s, Points) else s.args for v, s in whole.items()}


def bounds_of(value: sp.Expr, support: sp.Basic) -> list[Boolean]:
    """What the ends of a support say of a point, or of one entry of it."""
    entry = as_support(support).entry
    if isinstance(entry.space, Points) and not _has_symbols(entry.space):
        return [value >= min(entry.space.args), value <= max(entry.space.args)]
    kinds = {(1, True): sp.Gt, (1, False): sp.Ge, (-1, True): sp.Lt, (-1, False): sp.Le}
    return [kinds[edge.inward, edge.is_open](value, edge.at) for edge in entry.edges]


def assumptions_of(support: sp.Basic) -> dict[str, bool]:
    """Those that hold of each point, or of each entry of one."""
    found = {"integer": True} if _holds_integers(as_support(support).entry.space) else {}
    for bound in bounds_of(point := sp.Dummy(real=True), support):
        room, names = (bound.lts, _ABOVE) if bound.gts == point else (-bound.gts, _BELOW)
        if room.is_nonnegative:
            found[names[bool(room.is_positive or isinstance(bound, sp.Gt | sp.Lt))]] = True
    return found


def periods_of(supports: Supports, *terms: sp.Basic) -> dict[sp.Expr, Period]:
    """The periodic variables, where a vector stands for those of its entries that the terms hold."""
    found = {var: period for var, support in supports.items() if (period := as_support(support).entry.period)}
    vectors = {var: found.pop(var) for var in vector_lengths(supports) if var in found}
    entries = sp.ordered(sp.Tuple(*terms).atoms(sp.Indexed)) if vectors else ()
    return found | {entry: vectors[entry.base] for entry in entries if entry.base in vectors}


def is_whole(value: sp.Expr, supports: Supports) -> bool:
    """Whether a value is an integer at every point of the supports."""
    spaces = {var: as_support(supports[var]).entry.space for var in value.free_symbols if var in supports}
    return bool(value.xreplace({v: sp.Dummy(integer=True) for v in spaces if _holds_integers(spaces[v])}).is_integer)


def _has_symbols(space: MeasureSpace) -> bool:
    return isinstance(space, Points) and bool(space.free_symbols)


def _holds_integers(space: MeasureSpace) -> bool:
    return all(point.is_integer for point in space.args) if isinstance(space, Points) else space.is_counting


def contains(support: sp.Basic, value: sp.Expr, context: Supports) -> Boolean:
    """The condition that a value, in the variables of ``context``, lies in a support. An interval counts as closed."""
    scalar = as_support(support)
    if not isinstance(scalar, Scalar):
        raise InputError(f"a point of {text(support)} cannot be compared with another: give its length a value")
    return scalar.contains(value, is_whole(value, context))


def covers(outer: sp.Basic, inner: sp.Basic) -> bool:
    """Whether one support evidently holds another, up to its ends."""
    if outer == inner:
        return True
    if as_support(outer).shape or as_support(inner).shape:
        return False
    big, small = space_of(outer), space_of(inner)
    if isinstance(big, Points):
        return (size(small) or len(big.args) + 1) <= len(big.args) and set(points(small)) <= set(big.args)
    if isinstance(small, Points):
        return all(contains(outer, point, {}) is sp.true for point in small.args)
    ordered = ((big.lo, small.lo), (small.hi, big.hi))
    return all(a == b or a is -sp.oo or b is sp.oo or (b - a).is_nonnegative for a, b in ordered)


def support_between(lo: sp.Expr, hi: sp.Expr, discrete: bool) -> sp.Set:
    if not discrete:
        return sp.Reals if (lo, hi) == (-sp.oo, sp.oo) else sp.Interval(lo, hi)
    named = {space.args: lattice for lattice, space in LATTICES.items()}
    if (lo, hi) in named:
        return named[lo, hi]
    return sp.Range(hi, lo, -1) if lo is -sp.oo else sp.Range(lo, hi + 1)
