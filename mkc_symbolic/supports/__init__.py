"""The sets that a variable ranges over, and the measure spaces that they stand for."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

import sympy as sp

from ..errors import InputError
from ..inputs import expression
from ..numerics.wording import text
from ..terms import Between, Euclidean, Points, Steps

Supports = Mapping[Any, Any]


class _Circle(sp.Atom):
    """Angles in radians, modulo 2π. Integrals over it run from -π to π."""

    def _sympystr(self, printer: Any) -> str:
        return "Circle"

    def _latex(self, printer: Any) -> str:
        return r"\mathbb{R}/2\pi\mathbb{Z}"

    def __reduce_ex__(self, protocol: Any) -> str:
        return "Circle"


Circle = _Circle()


class Power(sp.Basic):
    """The support of an ``IndexedBase`` of ``length`` coordinates, each of which ranges over ``support``."""

    def __new__(cls, support: Any, length: Any) -> "Power":
        support, length = read_support(support), expression(length, "the length of a Power")
        if isinstance(support, Power):
            raise InputError("a Power of a Power is not supported: use one index")
        if length.is_integer is False or length.is_positive is False:
            raise InputError(f"the length of a Power must be a positive integer, not {text(length)}")
        return super().__new__(cls, support, length)

    @property
    def support(self) -> Any:
        return self.args[0]

    @property
    def length(self) -> Any:
        return self.args[1]

    def _sympystr(self, printer: Any) -> str:
        return f"Power({text(self.support)}, {text(self.length)})"

    def _latex(self, printer: Any) -> str:
        return rf"\left({printer._print(self.support)}\right)^{{{printer._print(self.length)}}}"


def read_support(support: Any) -> Any:
    """A support as the user typed it, checked and with exact ends."""
    if support is Circle or isinstance(support, Power) or _is_one_of(support, sp.Reals, *_LATTICES):
        return support
    if isinstance(support, range):
        support = sp.Range(support.start, support.stop, support.step)
    if isinstance(support, list | tuple) and len(support) == 2:
        raise InputError(
            f"the support {text(support)} could be two points or an interval: write FiniteSet(a, b) or Interval(a, b)"
        )
    if support is sp.EmptySet or (isinstance(support, sp.Range | set | list | tuple) and support in _EMPTY):
        raise InputError("a support is empty: check the order of its ends")
    if isinstance(support, sp.FiniteSet | set | frozenset | list | tuple):
        points = support.args if isinstance(support, sp.FiniteSet) else support
        if isinstance(support, sp.FiniteSet) and all(point.is_Rational for point in points):
            return support
        return sp.FiniteSet(*(_real(point, "a point of a support") for point in points))
    if isinstance(support, sp.Interval):
        ends = (end if end.is_infinite else _real(end, "an end of a support") for end in (support.start, support.end))
        return sp.Interval(*ends, support.left_open, support.right_open)
    if isinstance(support, sp.Range):
        if abs(support.step) != 1 and not all(part.is_Integer for part in support.args):
            raise InputError(
                f"{text(support)} has a step other than 1 and no fixed end: count its points by a new variable"
            )
        return support
    raise InputError(
        f"{text(support)} is not a support: use Reals, an Interval, Integers, Naturals0, a Range, a FiniteSet, "
        "mkc.Circle or mkc.Power. For a set with gaps, declare a larger one and write the density with Piecewise"
    )


_EMPTY = (sp.Range(0), set(), [], ())
_LATTICES = {sp.Integers: Steps(-sp.oo, sp.oo), sp.Naturals0: Steps(0, sp.oo), sp.Naturals: Steps(1, sp.oo)}


def _is_one_of(thing: Any, *singletons: Any) -> bool:
    return any(thing is singleton for singleton in singletons)


def _real(value: Any, what: str) -> Any:
    value = expression(value, what)
    if value.is_real is False:
        raise InputError(f"{what} must be a real number, not {text(value)}")
    return value


def read_supports(declared: Any, what: str = "the supports") -> dict[Any, Any]:
    """``{variable: support}`` as the user typed it, checked."""
    if not isinstance(declared, Mapping) or not declared:
        raise InputError(f"{what} must be a dict such as {{x: sympy.Reals}}, not {text(declared)}")
    supports = {variable: read_support(support) for variable, support in declared.items()}
    for variable, support in supports.items():
        if isinstance(variable, sp.IndexedBase) != isinstance(support, Power):
            raise InputError(f"an IndexedBase goes with mkc.Power(support, length), but {variable} has {text(support)}")
        if not isinstance(variable, sp.Symbol | sp.Indexed | sp.IndexedBase):
            raise InputError(f"a variable must be a sympy Symbol, not {text(variable)}")
        _check_assumptions(variable, support.support if isinstance(support, Power) else support)
    outermost_first(supports)
    return supports


def _check_assumptions(variable: Any, support: Any) -> None:
    """sympy has already simplified the formula by the variable's assumptions, so they must hold on the support."""
    space = space_of(support)
    if isinstance(space, Points):
        points = space.args
    elif isinstance(space, Steps):
        points = (space.lo, space.hi, space.lo + 1)
    else:
        points = tuple(end for end in space.args if end != 0)
    broken = ["integer"] if variable.is_integer and isinstance(space, Between) else []
    for name in ("positive", "negative", "nonnegative", "nonpositive"):
        if getattr(variable, f"is_{name}") and any(getattr(p, f"is_extended_{name}") is False for p in points):
            broken.append(name)
    if variable.is_integer and isinstance(space, Points) and any(point.is_integer is False for point in points):
        broken.append("integer")
    if variable.is_real is False:
        raise InputError(f"the variable {variable} must be real")
    if broken:
        raise InputError(
            f"{variable} is declared {broken[0]}, but not all of its support {text(support)} is: declare it real=True"
        )


def outermost_first(supports: Supports) -> list[Any]:
    """The variables in their own order, except that each follows those that its support depends on."""
    needs = {variable: support.free_symbols & supports.keys() for variable, support in supports.items()}
    if not any(needs.values()):
        return list(supports)
    try:
        return list(TopologicalSorter(needs).static_order())
    except CycleError as cycle:
        raise InputError(f"the supports of {cycle.args[1][1:]} depend on each other: fix the range of one") from None


def space_of(support: Any) -> Any:
    """The measure space of a support: length on intervals and the circle, counting elsewhere."""
    if support is Circle:
        return Between(-sp.pi, sp.pi)
    if isinstance(support, sp.Interval):
        return Between(support.start, support.end)
    if isinstance(support, sp.FiniteSet):
        return Points(*support.args)
    if isinstance(support, sp.Range):
        start, stop, step = support.args
        if abs(step) != 1:
            return Points(*support)
        return Steps(start, stop - 1) if step == 1 else Steps(stop + 1, start)
    if isinstance(support, Power):
        if support.support != sp.Reals:
            raise InputError(f"there is no held integral over {text(support)}: give its length a value")
        return Euclidean(support.length)
    return _LATTICES[support]


def is_discrete(support: Any) -> bool:
    if isinstance(support, Power):
        return is_discrete(support.support)
    return not (support is Circle or isinstance(support, sp.Interval))


def size(space: Any) -> int | None:
    """The number of points of a measure space, if it is a known finite number."""
    if isinstance(space, Points):
        return len(space.args)
    if isinstance(space, Steps) and (space.hi - space.lo).is_Integer:
        return max(0, int(space.hi - space.lo) + 1)
    return None


def points(space: Any) -> list[Any]:
    """The points of a space that has a ``size``."""
    return list(space.args) if isinstance(space, Points) else [space.lo + n for n in range(size(space) or 0)]


def is_whole(value: Any, supports: Supports) -> bool:
    """Whether a value is an integer at every point of the supports."""
    counters = (v for v in value.free_symbols if v in supports and _holds_integers(supports[v]))
    return bool(value.xreplace({v: sp.Dummy(integer=True) for v in counters}).is_integer)


def _holds_integers(support: Any) -> bool:
    return all(p.is_integer for p in support.args) if isinstance(support, sp.FiniteSet) else is_discrete(support)


def contains(support: Any, value: Any, context: Supports) -> Any:
    """The condition that a value, in the variables of ``context``, lies in a support. An interval counts as closed."""
    if support is Circle:
        return sp.true
    space = space_of(support)
    if isinstance(space, Points):
        return sp.Or(*(sp.Eq(value, point) for point in space.args))
    above, below = space.lo is -sp.oo or value >= space.lo, space.hi is sp.oo or value <= space.hi
    return sp.And(above, below, not space.is_counting or is_whole(value, context) or sp.Eq(sp.Mod(value, 1), 0))


def covers(outer: Any, inner: Any) -> bool:
    """Whether one support evidently holds another, up to its ends."""
    if outer == inner:
        return True
    if isinstance(outer, Power) or isinstance(inner, Power):
        return False
    big, small = space_of(outer), space_of(inner)
    if isinstance(big, Points):
        return (size(small) or len(big.args) + 1) <= len(big.args) and set(points(small)) <= set(big.args)
    if isinstance(small, Points):
        return all(contains(outer, point, {}) is sp.true for point in small.args)
    ordered = ((big.lo, small.lo), (small.hi, big.hi))
    return all(a == b or a is -sp.oo or b is sp.oo or (b - a).is_nonnegative for a, b in ordered)


def support_between(lo: Any, hi: Any, discrete: bool) -> Any:
    if not discrete:
        return sp.Reals if (lo, hi) == (-sp.oo, sp.oo) else sp.Interval(lo, hi)
    named = {space.args: lattice for lattice, space in _LATTICES.items()}
    if (lo, hi) in named:
        return named[lo, hi]
    return sp.Range(hi, lo, -1) if lo is -sp.oo else sp.Range(lo, hi + 1)
