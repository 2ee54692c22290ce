"""One description of a model, in which each symbol has one role and one shape."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property, partial
from typing import NamedTuple, TypeVar

import sympy as sp
from sympy.core.function import AppliedUndef

from ..densities import Density, Kernel
from ..densities.law import rebuilt, terms_in
from ..errors import InputError
from ..notation import Structure, matrix_of, structure_in
from ..supports import Support, as_support, vector_lengths
from ..symbols import unknowns
from ..terms import Between, Int, MeasureSpace, Points, Steps
from .putting import put_in

Ranges = Mapping[sp.Basic, MeasureSpace]
_LARGE = 1009  # stands for a symbolic length when two indices are compared
_Law = TypeVar("_Law", bound=Density | Kernel)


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
    reach: tuple[sp.Expr, ...] = ()  # of the indices of an IndexedBase, which may stop short of a square shape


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
            reach, origin = _extent(one, axes := seen.get(one, []), next(iter(origins.values()), sp.S.One))
            shape = _squared(reach, [axis.is_tied or one in structure for axis in axes])
            return Quantity(role, shape, origin, structure.get(one, Structure.NONE), reach=reach)

        entries = {one for one in roles if isinstance(one, sp.Indexed) and one.base in roles} - states.keys()
        indexing = frozenset().union(*(axis.variables for axes in seen.values() for axis in axes))
        found = {x: quantity(x, role) for x, role in roles.items() if x not in entries}
        return ModelSpec(density, found | dict.fromkeys(_sizes_in(found.values()), Quantity(Role.CONSTANT)), indexing)

    def having(self, role: Role) -> list[sp.Basic]:
        return [one for one, quantity in self.quantities.items() if quantity.role is role]

    @cached_property
    def supports(self) -> dict[sp.Basic, Support]:
        """Of the variables and then the covariates, in the order of the data's columns."""
        return {x: as_support(support) for x, support in {**self.density.supports, **self.density.given}.items()}

    @cached_property
    def sizes(self) -> list[sp.Symbol]:
        """The symbols in the shapes of its arrays, those of the data first. None of them is a parameter."""
        return _sizes_in(self.quantities.values())

    def sizes_from(self, shapes: Mapping[sp.Basic, tuple[int, ...]]) -> dict[sp.Symbol, int]:
        """The sizes that these shapes settle. That of a variable is of one row, and a column may have shape (d, 1)."""
        axes, found, sources = [], {}, {}

        def described(one: sp.Basic) -> str:
            return f"{'a row of ' * (one in self.supports)}{one} has shape {tuple(shapes[one])}"

        def misfit(one: sp.Basic) -> InputError:
            wanted = sp.Tuple(*self.quantities[one].shape, *[1] * self.quantities[one].is_column)
            others = dict.fromkeys(sources[size] for size in self.sizes if size in found and wanted.has(size))
            reasons = " and ".join(described(other) for other in others if other != one)
            wanted = wanted.xreplace({size: value for size, value in found.items() if sources[size] != one})
            return InputError(f"{described(one)}, but must have shape {wanted}" + f", since {reasons}" * bool(reasons))

        for one in sorted(shapes, key=lambda one: one not in self.supports):
            quantity, shape = self.quantities[one], tuple(shapes[one])
            shape = shape[:1] if quantity.is_column and shape[1:] == (1,) else shape
            if len(shape) != len(quantity.shape):
                raise misfit(one)
            axes += [(one, size, count) for size, count in zip(quantity.shape, shape, strict=True)]
        while axis := next((axis for axis in axes if len(axis[1].free_symbols - found.keys()) < 2), None):
            axes.remove(axis)
            one, size, count = axis[0], sp.sympify(axis[1].xreplace(found)), axis[2]
            values = {symbol: _least_to_reach(count, size, symbol) for symbol in size.free_symbols}
            if size.xreplace(values) != count:
                raise misfit(one)
            found, sources = found | values, sources | dict.fromkeys(values, one)
        return found

    def sized(self, sizes: Mapping[sp.Symbol, int]) -> "ModelSpec":
        """With numbers for these sizes."""
        put = self.putting(sizes)
        kept = {one: quantity for one, quantity in self.quantities.items() if one not in sizes}
        for one, quantity in kept.items():
            shape, origin, reach = (tuple(map(put, some)) for some in (quantity.shape, quantity.origin, quantity.reach))
            kept[one] = quantity._replace(shape=shape, origin=origin, reach=reach)
        return ModelSpec(sized_law(self.density, put), kept, self.indexing)

    def putting(self, sizes: Mapping[sp.Symbol, int]) -> Callable[[sp.Basic], sp.Basic]:
        """What puts the numbers into a term. An array stays the same array, even if it was declared with a shape."""
        return partial(put_in, rule={size: sp.Integer(value) for size, value in sizes.items()})

    @cached_property
    def is_tabular(self) -> bool:
        """Whether the number of columns of the data settles the length of each variable. Only then is there a row."""
        lengths = [sp.expand(length) for support in self.supports.values() for length in support.shape]
        symbols = sp.Tuple(*lengths).free_symbols
        return len(symbols) < 2 and all(length.diff(size).is_Integer for length in lengths for size in symbols)

    @cached_property
    def row(self) -> Width:
        return Width.of(sp.Add(*(sp.Mul(*support.shape) for support in self.supports.values())))

    @property
    def widths(self) -> dict[str, tuple[int, ...] | None]:
        """The same for each variable, by name: None for a number, and () for a length that only its own data give."""

        def width(length: sp.Expr) -> tuple[int, ...]:
            return Width.of(length)[:2] if self.is_tabular or length.is_Integer else ()

        return {x.name: width(*s.shape) if s.shape else None for x, s in self.supports.items()}

    def lengths(self, columns: int) -> dict[sp.Basic, int]:
        """The value of the dimension for data of so many columns."""
        return {self.row.dimension: (columns - self.row.fixed) // self.row.each} if self.row.each else {}

    def places(self, columns: int) -> Iterator[tuple[sp.Basic, slice]]:
        """Each variable with its columns."""
        end = 0
        for variable, support in self.supports.items():
            start, end = end, end + int(sp.Mul(*support.shape).subs(self.lengths(columns)))
            yield variable, slice(start, end)


def sized_law(law: _Law, put: Callable[[sp.Basic], sp.Basic]) -> _Law:
    supports, given = ({x: put(support) for x, support in some.items()} for some in (law.supports, law.given))
    return rebuilt(law, put, supports=supports, given=given, where=put(law.where))


def _sizes_in(quantities: Iterable[Quantity]) -> list[sp.Symbol]:
    lengths = [length for one in sorted(quantities, key=lambda one: one.role.value) for length in one.shape]
    return list(dict.fromkeys(size for length in lengths for size in sp.ordered(length.free_symbols)))


def _least_to_reach(count: int, size: sp.Expr, symbol: sp.Symbol) -> int:
    """The least value of the symbol at which a size, which grows with it, is at least the count."""
    return bisect_left(range(2**32), count, 1, key=lambda value: int(size.xreplace({symbol: sp.Integer(value)})))


@dataclass
class _Span:
    """The lowest and the highest value of each index on one axis, and the variables of the data in them."""

    lows: list[sp.Expr] = field(default_factory=list)
    highs: list[sp.Expr] = field(default_factory=list)
    variables: set[sp.Basic] = field(default_factory=set)
    is_tied: bool = False  # to another axis, as under i < j


def _squared(reach: tuple[sp.Expr, ...], tied: list[bool]) -> tuple[sp.Expr, ...]:
    """J under i < j is square, though i stops short of the last row."""
    sizes = [size for size, is_tied in zip(reach, tied, strict=True) if is_tied]
    return tuple(
        max((other for other in sizes if (other - size).is_Integer), key=_size) if is_tied else size
        for size, is_tied in zip(reach, tied, strict=True)
    )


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
        others = set(entry.indices)
        for axis, index in zip(axes, entry.indices, strict=True):
            axis.is_tied |= any({index, other} <= ranges.keys() and _ends_at(index, other, ranges) for other in others)
            coordinates = {inner: states[inner.base] for inner in index.atoms(sp.Indexed) if inner.base in states}
            names = {inner: sp.Dummy() for inner in coordinates}
            axis.variables |= {inner.base for inner in coordinates} | (
                index.xreplace(names).free_symbols & states.keys()
            )
            inside = {**ranges, **{names[inner]: space for inner, space in coordinates.items()}}
            axis.lows += extremes(index.xreplace(names), inside, -1)
            axis.highs += extremes(index.xreplace(names), inside, 1)
    return found


def _ends_at(index: sp.Expr, other: sp.Expr, ranges: Ranges) -> bool:
    """Whether the range of one of two indices ends at the other, or beside it."""
    return any(end - b in (-1, 0, 1) for a, b in ((index, other), (other, index)) for end in ranges[a].args)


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
