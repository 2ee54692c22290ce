"""From what a user types to a support."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter

import sympy as sp

from ..errors import InputError
from ..inputs import as_symbol, expression
from ..notation import matrix_of, shape_text
from ..numerics.wording import text
from ..terms import Between, MeasureSpace, Points, Steps
from .finite_set import ListedPoints
from .interval import RealInterval
from .support import Support, Supports
from .whole_numbers import LATTICES, WholeNumbers

_EMPTY = (sp.Range(0), set(), [], ())


def as_support(typed: sp.Basic) -> Support:
    """The support behind a value of ``Density.supports``."""
    if isinstance(typed, sp.Interval):
        return RealInterval(typed)
    if isinstance(typed, sp.FiniteSet) or (isinstance(typed, sp.Range) and abs(typed.step) != 1):
        return ListedPoints(typed)
    return typed if isinstance(typed, Support) else WholeNumbers(typed)


def read_support(support: object) -> sp.Basic:
    """A support as the user typed it, checked and with exact ends."""
    if isinstance(support, Support):
        return support.typed
    if any(support is named for named in (sp.Reals, *LATTICES)):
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


def _real(typed: object, what: str) -> sp.Expr:
    value = expression(typed, what)
    if value.is_real is False:
        raise InputError(f"{what} must be a real number, not {text(value)}")
    return value


def read_supports(declared: object, what: str = "the supports") -> dict[sp.Expr, sp.Basic]:
    """``{variable: support}`` as the user typed it, checked."""
    if not isinstance(declared, Mapping) or not declared:
        raise InputError(f"{what} must be a dict such as {{x: sympy.Reals}}, not {text(declared)}")
    supports = {as_symbol(variable, "a variable"): read_support(support) for variable, support in declared.items()}
    for variable, support in supports.items():
        if (matrix := matrix_of(variable)) is not None:
            _require_column(matrix, support)
        if isinstance(variable, sp.IndexedBase) != bool(as_support(support).shape):
            raise InputError(f"an IndexedBase goes with mkc.Power(support, length), but {variable} has {text(support)}")
        if not isinstance(variable, sp.Symbol | sp.Indexed | sp.IndexedBase):
            raise InputError(f"a variable must be a sympy Symbol, not {text(variable)}")
        if variable.is_real is False:
            raise InputError(f"the variable {variable} must be real")
        entry = as_support(support).entry
        if broken := _broken_assumptions(variable, entry.space):
            raise InputError(
                f"{variable} is declared {broken[0]}, but not all of its support {text(entry.typed)} is: "
                "declare it real=True"
            )
    outermost_first(supports)
    return supports


def _require_column(matrix: sp.MatrixSymbol, support: sp.Basic) -> None:
    shape, own = as_support(support).shape, f"{matrix} has shape {shape_text(matrix)}"
    if matrix.cols != 1:
        raise InputError(f"a variable must be a column, of shape (d, 1), but {own}")
    if not shape:
        raise InputError(f"{own}, but {text(support)} holds numbers: write mkc.Power({text(support)}, {matrix.rows})")
    if sp.expand(shape[0] - matrix.rows) != 0:
        raise InputError(f"{own}, but the points of its support {text(support)} have shape ({shape[0]}, 1)")


def _broken_assumptions(variable: sp.Expr, space: MeasureSpace) -> list[str]:
    """sympy has already simplified the formula by the variable's assumptions, so they must hold on the support."""
    if isinstance(space, Steps):
        points = (space.lo, space.hi, space.lo + 1)
    else:
        points = tuple(point for point in space.args if point != 0 or space.is_counting)
    broken = ["integer"] if variable.is_integer and isinstance(space, Between) else []
    for name in ("positive", "negative", "nonnegative", "nonpositive"):
        if getattr(variable, f"is_{name}") and any(getattr(p, f"is_extended_{name}") is False for p in points):
            broken.append(name)
    if variable.is_integer and isinstance(space, Points) and any(point.is_integer is False for point in points):
        broken.append("integer")
    return broken


def outermost_first(supports: Supports) -> list[sp.Expr]:
    """The variables in their own order, except that each follows those that its support depends on."""
    needs = {variable: support.free_symbols & supports.keys() for variable, support in supports.items()}
    if not any(needs.values()):
        return list(supports)
    try:
        return list(TopologicalSorter(needs).static_order())
    except CycleError as cycle:
        raise InputError(f"the supports of {cycle.args[1][1:]} depend on each other: fix the range of one") from None
