"""The values of formulas at all the nodes of a grid at once. Each variable has an axis of its own."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, reduce
from math import prod
from typing import TypeAlias

import numpy as np
import sympy as sp
from scipy import special

from ...errors import Inconclusive
from ...limits import MAX_GRID_NODES, MAX_GRID_TERMS
from ...supports import Supports, outermost_first, space_of
from ...terms import Between, Int, MeasureSpace, Points, Steps
from . import nodes
from .nodes import Array, Nodes

Place: TypeAlias = tuple[sp.Basic, tuple[int, ...]]  # a symbol, or an array with the indices of an entry
_STEP = 1e-8  # along the imaginary axis, for a derivative


def _are_equal(a: Array, b: Array) -> Array:
    return abs(np.real(a - b)) < 1e-12


def _of_reals(function: Callable[..., Array]) -> Callable[..., Array]:
    return lambda *values: function(*map(np.real, values))


def _either(is_first: Callable[[Array, Array], Array]) -> Callable[[Array, Array], Array]:
    return lambda a, b: np.where(is_first(np.real(a), np.real(b)), a, b)


_FOLDS: dict[type, Callable[[Array, Array], Array]] = {
    sp.Add: operator.add,
    sp.Mul: operator.mul,
    sp.And: np.logical_and,
    sp.Or: np.logical_or,
    sp.Max: _either(np.greater),
    sp.Min: _either(np.less),
}
_FUNCTIONS: dict[type, Callable[..., Array]] = {
    **{getattr(sp, name): getattr(np, name) for name in ("exp", "log", "sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{getattr(sp, name): getattr(special, name) for name in ("erf", "erfc", "erfi", "gamma", "loggamma")},
    **{getattr(sp, name): getattr(np, "arc" + name[1:]) for name in ("asin", "acos", "atan", "asinh", "atanh")},
    sp.Pow: np.power,
    sp.factorial: lambda n: special.gamma(n + 1),
    sp.binomial: special.binom,
    sp.beta: special.beta,
    sp.polygamma: special.polygamma,
    sp.besseli: special.iv,
    sp.besselk: special.kv,
    sp.Abs: lambda u: u * np.sign(np.real(u)),
    sp.Mod: lambda a, b: a - b * np.floor(np.real(a / b) + 1e-12),
    sp.sign: _of_reals(np.sign),
    sp.floor: _of_reals(lambda u: np.floor(u + 1e-12)),
    sp.ceiling: _of_reals(lambda u: np.ceil(u - 1e-12)),
    sp.Heaviside: _of_reals(np.heaviside),
    sp.KroneckerDelta: lambda a, b: 1.0 * _are_equal(a, b),
    sp.Eq: _are_equal,
    sp.Ne: lambda a, b: ~_are_equal(a, b),
    sp.Lt: lambda a, b: (np.real(a) < np.real(b)) & ~_are_equal(a, b),
    sp.Gt: lambda a, b: (np.real(a) > np.real(b)) & ~_are_equal(a, b),
    sp.Le: lambda a, b: (np.real(a) < np.real(b)) | _are_equal(a, b),
    sp.Ge: lambda a, b: (np.real(a) > np.real(b)) | _are_equal(a, b),
    sp.Not: np.logical_not,
    sp.ITE: np.where,
}


def place_of(var: sp.Expr) -> Place:
    return (var.base, tuple(map(int, var.indices))) if isinstance(var, sp.Indexed) else (var, ())


@lru_cache(maxsize=1 << 14)
def _names_in(term: sp.Basic) -> frozenset[sp.Basic]:
    """Its symbols and arrays, free or bound."""
    if isinstance(term, sp.Symbol | sp.IndexedBase):
        return frozenset({term})
    return frozenset().union(*map(_names_in, term.args))


@dataclass
class Grid:
    """``constant`` has the value of all that is no variable. ``order`` is that of each rule of quadrature."""

    constant: Callable[[Place], float]
    order: int = 0
    _values: Mapping[Place, Array] = field(default_factory=dict)
    _axes: Mapping[Place, int] = field(default_factory=dict)
    _rank: int = 0
    _outer: "Grid | None" = None
    _changed: frozenset[sp.Basic] = frozenset()
    _known: dict[sp.Basic, Array] = field(default_factory=dict)

    def at(self, values: Mapping[sp.Expr, Array], axis: int | None = None) -> "Grid":
        """With other values for some variables, which may lie along a new axis of that length."""
        new = {place_of(var): value for var, value in values.items()}
        axes = self._axes if axis is None else {**self._axes, **dict.fromkeys(new, axis)}
        changed, rank = frozenset(name for name, _ in new), self._rank + (axis is not None)
        return Grid(self.constant, self.order, {**self._values, **new}, axes, rank, self, changed)

    def over(self, supports: Supports) -> tuple["Grid", Array]:
        """With an axis for each variable, and the weights for an integrand that is smooth up to each finite end."""
        grid, weights = self, 1.0
        for var in outermost_first(supports):
            along = grid._nodes(space_of(supports[var]), is_smooth=True)
            grid = grid._along(var, along, MAX_GRID_NODES)
            weights = weights * along.weights
        return grid, weights

    def total(self, supports: Supports, body: Callable[["Grid"], Array]) -> Array:
        return self._total([(var, space_of(supports[var])) for var in outermost_first(supports)], body)

    def _total(self, frames: Sequence[tuple[sp.Expr, MeasureSpace]], body: Callable[["Grid"], Array]) -> Array:
        if not frames:
            return body(self)
        along = self._nodes(frames[0][1], is_smooth=False)
        terms = along.weights * self._along(frames[0][0], along, MAX_GRID_TERMS)._total(frames[1:], body)
        return np.where(along.are_far & ~np.isfinite(terms), 0, terms).sum(0)

    def _along(self, var: sp.Expr, along: Nodes, limit: int) -> "Grid":
        grid = self.at({var: along.points}, len(along.points))
        if prod(grid._axes.values()) > limit:
            raise Inconclusive("its sums and integrals need too many nodes")
        return grid

    def _nodes(self, space: MeasureSpace, is_smooth: bool) -> Nodes:
        if not isinstance(space, Points | Steps | Between):
            raise Inconclusive(f"there is no rule of quadrature for {space}")
        ends = list(map(self, space.args))
        if isinstance(space, Points):
            if any(map(np.ndim, ends)):
                raise Inconclusive("the range of a sum depends on a variable")
            return nodes.listed(np.unique(ends), self._rank)
        if isinstance(space, Steps):
            return nodes.whole_numbers(ends[0], ends[1], (2 if is_smooth else 8) * (self.order + 6), self._rank)
        rule = nodes.gauss if is_smooth and np.isfinite(ends[1] - ends[0]).all() else nodes.trapezoid
        return rule(ends[0], ends[1], self.order, self._rank)

    def log(self, term: sp.Expr) -> Array:
        """Of its absolute value, factor by factor, so that no factor overflows."""
        if term.is_Mul:
            return sum(map(self.log, term.args))
        if isinstance(term, sp.exp):
            return self(term.exp)
        if term.is_Pow:
            return self(term.exp) * self.log(term.base)
        if isinstance(term, sp.factorial):
            return special.loggamma(self(term.args[0]) + 1)
        return np.log((value := self(term)) * np.sign(np.real(value)))

    def score(self, term: sp.Expr, var: sp.Expr) -> Array:
        """The derivative of its logarithm, by a complex step: no digits cancel, and no formula is differentiated."""
        return np.imag(self.at({var: self(var) + _STEP * 1j}).log(term)) / _STEP

    def __call__(self, term: sp.Basic) -> Array:
        if self._outer is not None and self._changed.isdisjoint(_names_in(term)):
            return self._outer(term)
        if term.is_Add or term.is_Mul:
            return self._value(term)
        if term not in self._known:
            self._known[term] = self._value(term)
        return self._known[term]

    def _value(self, term: sp.Basic) -> Array:
        if term.is_Symbol and not term.is_Indexed:
            return self._at_place((term, ()))
        if isinstance(term, sp.Indexed):
            return self._entries(term.base, list(map(self, term.indices)))
        if term in (sp.true, sp.false):
            return np.bool_(bool(term))
        if term.is_Number or term.is_NumberSymbol:
            return np.float64(term)
        if isinstance(term, sp.Piecewise):
            return self._cases(term.args)
        if isinstance(term, sp.Sum | sp.Product):
            return self._fold(term.function, term.limits, isinstance(term, sp.Product))
        if isinstance(term, Int):
            return self._total([(term.var, term.space)], lambda inside: inside(term.body))
        if term.func not in _FOLDS and term.func not in _FUNCTIONS:
            raise Inconclusive(f"{term.func.__name__} is not computed in floating point")
        parts = list(map(self, term.args))
        if term.is_Mul and any(np.ndim(part) == 0 and part == 0 for part in parts):  # it may guard an entry
            return np.float64(0)
        try:
            return reduce(_FOLDS[term.func], parts) if term.func in _FOLDS else _FUNCTIONS[term.func](*parts)
        except TypeError:
            raise Inconclusive(f"{term.func.__name__} is not differentiated in floating point") from None

    def _at_place(self, place: Place) -> Array:
        return self._values[place] if place in self._values else np.float64(self.constant(place))

    def _entries(self, array: sp.IndexedBase, indices: list[Array]) -> Array:
        if not any(map(np.ndim, indices)) and all(np.isreal(index) and index % 1 == 0 for index in indices):
            return self._at_place((array, tuple(int(np.real(index)) for index in indices)))
        columns = np.broadcast_arrays(*indices)
        rows = np.stack([column.ravel() for column in columns], 1)
        if not (np.isfinite(rows).all() and _are_equal(rows, rows.round()).all()):
            raise Inconclusive(f"an index of {array} is no whole number")
        places = [(array, tuple(row)) for row in rows.real.round().astype(int).tolist()]
        if any(place in self._values for place in places):
            raise Inconclusive(f"a variable is an index of {array}")
        return np.reshape(list(map(self.constant, places)), columns[0].shape)

    def _cases(self, pairs: Sequence[sp.Tuple]) -> Array:
        if not pairs:
            return np.float64(np.nan)
        value, holds = pairs[0].args[0], self(pairs[0].args[1])
        if np.ndim(holds) == 0:
            return self(value) if holds else self._cases(pairs[1:])
        return np.where(holds, self(value), self._cases(pairs[1:]))

    def _fold(self, body: sp.Expr, limits: Sequence[sp.Tuple], is_product: bool) -> Array:
        if not limits:
            return self(body)
        *inner, (index, first, last) = limits
        lo, hi = self(first), self(last)
        if np.ndim(lo) or np.ndim(hi) or not hi - lo < MAX_GRID_NODES:
            raise Inconclusive("the range of a sum is long, or depends on a variable")
        terms = (self.at({index: n})._fold(body, inner, is_product) for n in np.arange(lo, hi + 1))
        return reduce(operator.mul if is_product else operator.add, terms, np.float64(is_product))
