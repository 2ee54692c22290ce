"""One description of a model, in which each symbol has one role and one shape."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import sympy as sp
from sympy.core.function import AppliedUndef

from ..densities import Density
from ..densities.law import terms_in
from ..errors import InputError
from ..notation import Structure, matrix_of, structure_in
from ..supports import Support, as_support, vector_lengths
from ..symbols import unknowns
from ..terms import Between, Int, MeasureSpace, Points, Steps

Ranges = Mapping[sp.Basic, MeasureSpace]
_LARGE = 1009  # stands for a symbolic length when two indices are compared


class Role(Enum):
    OBSERVED = auto()  # a variable or a covariate
    PARAMETER = auto()
    CONSTANT = auto()
    ENERGY = auto()  # an undefined function


class Quantity(NamedTuple):
    role: Role
    shape: tuple[sp.Expr, ...] = ()
    origin: tuple[sp.Expr, ...] = ()  # the first index of each axis
    structure: Structure = Structure.NONE
    is_column: bool = False  # declared with shape (d, 1), though it has one axis here


class Width(NamedTuple):
    """A number of columns: fixed + each * dimension."""

    fixed: int
    each: int
    dimension: sp.Symbol | None

    @staticmethod
    def of(count: sp.Expr) -> "Width":
        dimension = next(iter((count := sp.expand(count)).free_symbols), None)
        fixed, each = (count, sp.S.Zero) if dimension is None else (count.subs(dimension, 0), count.diff(dimension))
        if not (fixed.is_Integer and each.is_Integer):
            raise InputError(f"a row of data has {count} columns, which does not settle each length: give one a value")
        return Width(int(fixed), int(each), dimension)


@dataclass(frozen=True)
class ModelSpec:
    """An array is one quantity. An entry such as J[1, 2] is one of its own only if no symbol ever indexes J."""

    density: Density
    quantities: Mapping[sp.Basic, Quantity]
    indexing: frozenset[sp.Basic]  # the variables whose states index an array

    @staticmethod
    def of(density: Density, parameters: Iterable[sp.Basic], *others: sp.Basic) -> "ModelSpec":
        """``others`` are terms such as its loss. A symbol that is neither observed nor a parameter is a constant."""
        own, terms = sp.Tuple(*terms_in(density)), sp.Tuple(*others, density.where)
        observed, structure = {**density.supports, **density.given}, structure_in(density.where)
        states = {x: as_support(support).entry.space for x, support in observed.items()}
        # A loss may look past an end in a branch that is not taken, so the model's own indices count first.
        seen, lengths = _axes(terms, states) | _axes(own, states), vector_lengths(observed)
        origins = {x: _origin(x, seen.get(x), length) for x, length in lengths.items()}
        roles = dict.fromkeys(states, Role.OBSERVED) | dict.fromkeys(parameters, Role.PARAMETER)
        roles |= dict.fromkeys(sp.ordered({*density.parameters, *unknowns(terms)} - roles.keys()), Role.CONSTANT)
        roles |= dict.fromkeys(sorted({f.func for f in (own + terms).atoms(AppliedUndef)}, key=str), Role.ENERGY)

        def quantity(one: sp.Basic, role: Role) -> Quantity:
            if one in lengths:
                return Quantity(role, (lengths[one],), (origins[one],))
            if (matrix := matrix_of(one)) is not None:
                shape = matrix.shape[:1] if matrix.cols == 1 else matrix.shape
                origin = (sp.S.Zero,) * len(shape)
                return Quantity(role, shape, origin, structure.get(one, Structure.NONE), matrix.cols == 1)
            shape, origin = _extent(one, seen.get(one, []), next(iter(origins.values()), sp.S.One))
            return Quantity(role, shape, origin, structure.get(one, Structure.NONE))

        entries = {one for one in roles if isinstance(one, sp.Indexed) and one.base in roles} - states.keys()
        indexing = frozenset().union(*(axis.variables for axes in seen.values() for axis in axes))
        return ModelSpec(density, {x: quantity(x, role) for x, role in roles.items() if x not in entries}, indexing)

    def having(self, role: Role) -> list[sp.Basic]:
        return [one for one, quantity in self.quantities.items() if quantity.role is role]

    @cached_property
    def supports(self) -> dict[sp.Basic, Support]:
        """Of the variables and then the covariates, in the order of the data's columns."""
        return {x: as_support(support) for x, support in {**self.density.supports, **self.density.given}.items()}

    @cached_property
    def row(self) -> Width:
        return Width.of(sp.Add(*(sp.Mul(*support.shape) for support in self.supports.values())))

    @property
    def widths(self) -> dict[str, tuple[int, int] | None]:
        """The same for each variable, by name: None for a number."""
        return {x.name: Width.of(*s.shape)[:2] if s.shape else None for x, s in self.supports.items()}

    def lengths(self, columns: int) -> dict[sp.Basic, int]:
        """The value of the dimension for data of so many columns."""
        return {self.row.dimension: (columns - self.row.fixed) // self.row.each} if self.row.each else {}

    def places(self, columns: int) -> Iterator[tuple[sp.Basic, slice]]:
        """Each variable with its columns."""
        end = 0
        for variable, support in self.supports.items():
            start, end = end, end + int(sp.Mul(*support.shape).subs(self.lengths(columns)))
            yield variable, slice(start, end)


@dataclass
class _Span:
    """The lowest and the highest value of each index on one axis, and the variables of the data in them."""

    lows: list[sp.Expr] = field(default_factory=list)
    highs: list[sp.Expr] = field(default_factory=list)
    variables: set[sp.Basic] = field(default_factory=set)


def _extent(base: sp.Basic, axes: list[_Span], first: sp.Expr) -> tuple[tuple[sp.Expr, ...], tuple[sp.Expr, ...]]:
    """Shape and origin. An axis that the data index starts at its lowest state; the others, at ``first`` or below."""
    for end in (end for axis in axes for end in axis.lows + axis.highs):
        if not _size(end).is_Integer:
            raise InputError(f"an index of {base} reaches {end}, but an array needs finitely many whole indices")
    lowest = [min(map(_size, axis.lows)) for axis in axes]
    counted = [low for low, axis in zip(lowest, axes, strict=True) if not axis.variables]
    shared = min([first, *counted])
    origins = [min(axis.lows, key=_size) if axis.variables else shared for axis in axes]
    sizes = [max(axis.highs, key=_size) - origin + 1 for axis, origin in zip(axes, origins, strict=True)]
    return tuple(sizes), tuple(origins)


def _origin(vector: sp.Basic, axes: list[_Span] | None, length: sp.Expr) -> sp.Expr:
    """A vector runs from 1 to d, unless it is a matrix, or the model writes it from 0 to d - 1."""
    if matrix_of(vector) is not None:
        return sp.S.Zero
    sizes = [_size(end) for end in axes[0].lows + axes[0].highs] if axes else []
    return sp.S.Zero if 0 in sizes and _size(length) not in sizes else sp.S.One


def _size(index: sp.Expr) -> sp.Expr:
    return index.xreplace(dict.fromkeys(index.free_symbols, sp.Integer(_LARGE)))


def _axes(expr: sp.Basic, states: Ranges) -> dict[sp.Basic, list[_Span]]:
    found: dict[sp.Basic, list[_Span]] = {}
    for entry, ranges in _entries(expr, states) if expr.has(sp.Indexed) else ():
        axes = found.setdefault(entry.base, [_Span() for _ in entry.indices])
        for axis, index in zip(axes, entry.indices, strict=True):
            coordinates = {inner: states[inner.base] for inner in index.atoms(sp.Indexed) if inner.base in states}
            names = {inner: sp.Dummy() for inner in coordinates}
            axis.variables |= {inner.base for inner in coordinates} | (
                index.xreplace(names).free_symbols & states.keys()
            )
            inside = {**ranges, **{names[inner]: space for inner, space in coordinates.items()}}
            axis.lows += extremes(index.xreplace(names), inside, -1)
            axis.highs += extremes(index.xreplace(names), inside, 1)
    return found


def _entries(expr: sp.Basic, ranges: Ranges) -> Iterator[tuple[sp.Indexed, Ranges]]:
    if isinstance(expr, sp.Indexed):
        yield expr, ranges
    if isinstance(expr, Int) and isinstance(expr.space, Points | Steps | Between):
        ranges = {**ranges, expr.var: expr.space}
    if isinstance(expr, sp.Sum | sp.Product):
        ranges = {**ranges, **{var: Steps(lo, hi) for var, lo, hi in reversed(expr.limits)}}
    for part in expr.args:
        yield from _entries(part, ranges)


def extremes(index: sp.Expr, ranges: Ranges, side: int) -> list[sp.Expr]:
    """Candidates for the greatest value of an index (the least, if side is -1). Inner variables come last."""
    if choice := next(iter(index.atoms(sp.Piecewise)), None):
        return [end for piece, _ in choice.args for end in extremes(index.xreplace({choice: piece}), ranges, side)]
    if wrapped := next(iter(index.atoms(sp.Mod)), None):
        var = sp.Dummy()
        return extremes(index.xreplace({wrapped: var}), {**ranges, var: Steps(0, wrapped.args[1] - 1)}, side)
    if not (symbols := index.free_symbols & ranges.keys()):
        return [index]
    var = max(symbols, key=list(ranges).index)
    space, slope = ranges[var], (index.xreplace({var: var + 1}) - index).expand()
    ends = list(space.args)
    if not isinstance(space, Points) and (slope.is_positive or slope.is_negative):
        ends = [space.hi if (side * slope).is_positive else space.lo]
    elif isinstance(space, Steps) and all(end.is_Integer for end in ends) and space.hi - space.lo < _LARGE:
        ends = list(map(sp.Integer, range(space.lo, space.hi + 1)))
    rest = {x: other for x, other in ranges.items() if x != var}
    return [corner for end in ends for corner in extremes(index.xreplace({var: end}), rest, side)]
