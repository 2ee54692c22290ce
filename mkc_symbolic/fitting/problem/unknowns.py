"""One fit's unknowns: which scalars are estimated, what is held fixed, and code for expressions in them."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import sympy as sp

from ...derivation.loss import Loss
from ...derivation.model import Role
from ...errors import InputError, MkcError
from ...export.code.program import Axes, load, write
from ...export.lowered.differentiation import differentiate
from ...export.lowered.lowering import Lowering, name_of
from ...export.lowered.nodes import Element, Energy, Position, StandardNormal
from ...limits import MAX_FITTED_PARAMETERS
from ...terms import Between, free
from ..data import Array
from .reach import reach

_NOTHING_TO_FIT = "there is no parameter left to fit"
Compiled = Callable[[Array, Array], Array]  # (theta, rows) to a line of values for each expression


class Unknowns:
    """``symbols`` are the scalars of theta, in its order: each a symbol, or an Element of an array.

    ``wholes`` has one of them for each parameter, with free indices for an array, and ``moving`` their bare symbols.
    """

    def __init__(self, loss: Loss, fixed: dict[sp.Basic, Array], width: int) -> None:
        self.model, self.where, self.lowering = loss.model, loss.where, Lowering(loss)
        self.fixed = self.model.lengths(width) | fixed
        for dimension, length in self.model.lengths(width).items():
            if self.fixed[dimension] != length:
                raise InputError(f"{dimension} is fixed at {fixed[dimension]:g}, but the data give {length}")
        self.parameters = [p for p in self.model.having(Role.PARAMETER) if p not in self.fixed]
        self._lengths = {self.lowering(s): sp.Integer(v) for s, v in self.fixed.items() if _is_whole(s, v)}
        self._shapes, self._width = [self._shape(p) for p in self.parameters], width
        self._axes, bare = list(map(Position.of, self._shapes)), list(map(self.lowering.symbol, self.parameters))
        self.wholes = [Element(one, *axes) if axes else one for one, axes in zip(bare, self._axes, strict=True)]
        self.moving, self.loss = frozenset(bare), self.lower(loss.term)
        self.is_approximate = self.loss.has(Between, StandardNormal)  # whether it holds an integral
        self._check()
        # Where theta lies among all the entries of all the parameters.
        self._ends = np.cumsum([0, *map(math.prod, self._shapes)])
        self._places = np.arange(self._ends[-1])
        if any(self._shapes):
            self._places = np.flatnonzero(self._held(self.loss, self.lower(self.model.density.expr), scalars=True))
        entries = [
            (p, index) for p, shape in zip(self.parameters, self._shapes, strict=True) for index in np.ndindex(shape)
        ]
        self.entries = [self._entry(*entries[k]) for k in self._places]  # as users write them
        self.symbols = [self.lowering(entry) for entry in self.entries]
        if not self.entries:
            raise InputError(_NOTHING_TO_FIT)

    def _check(self) -> None:
        if not self.parameters:
            raise InputError(_NOTHING_TO_FIT)
        if whole := [p for p in self.parameters if p.is_integer]:
            raise InputError(f"{whole[0]} is an integer, which fit cannot estimate: pass fixed={{{whole[0]}: value}}")
        if missing := self.missing(self.loss):
            is_energy = missing[0] in self.model.having(Role.ENERGY)
            what = "a function: pass a callable as" if is_energy else "a known constant: pass"
            raise InputError(f"{missing[0]} is not a parameter but {what} fixed={{{missing[0]}: ...}}")

    def missing(self, lowered: sp.Expr) -> list[sp.Basic]:
        """The user's symbols and functions in a lowered expression that have no value."""
        have, used = {*self.fixed, *self.parameters, *self.model.supports}, free(lowered)
        return [thing for thing, symbol in self.lowering.symbols.items() if symbol in used and thing not in have]

    def in_energies(self) -> Array:
        """Which parameters are in an argument of a callable, whose smoothness no formula shows."""
        inside = set().union(*map(free, self.loss.atoms(Energy)))
        return np.array([bool(free(symbol) & inside) for symbol in self.symbols])

    def _shape(self, base: sp.Basic) -> tuple[int, ...]:
        sizes = self.model.quantities[base].shape
        shape = [self.lowering(size).xreplace(self._lengths) for size in sizes]
        if not all(size.is_Integer for size in shape):
            raise InputError(f"{base} has shape {sizes}: give the symbols in that shape their values in fixed")
        if sp.Mul(*shape) > MAX_FITTED_PARAMETERS:
            raise InputError(
                f"{base} has {sp.Mul(*shape)} entries, and fit stops at {MAX_FITTED_PARAMETERS}: use lambdify"
            )
        return tuple(map(int, shape))

    def _entry(self, parameter: sp.Basic, index: tuple[int, ...]) -> sp.Expr:
        origin = self.model.quantities[parameter].origin
        return parameter[tuple(k + first for k, first in zip(index, origin, strict=True))] if index else parameter

    def lower(self, expr: sp.Basic) -> sp.Basic:
        return self.lowering(expr).xreplace(self._lengths) if any(self._shapes) else self.lowering(expr)

    def _held(self, *lowered: sp.Expr, scalars: bool = False) -> Array:
        """Which of all the entries the expressions hold. With ``scalars``, every plain symbol counts."""
        held = [
            sp.Add(*(reach(expr, one) for expr in lowered))
            if axes
            else sp.Integer(scalars or any(one in free(expr) for expr in lowered))
            for one, axes in zip(self.wholes, self._axes, strict=True)
        ]
        return self._lines(held, self._axes)(np.ones(len(self._places)), np.zeros((1, self._width)))[:, 0] != 0

    def slopes(self, term: sp.Expr) -> tuple[Array, Compiled]:
        """The places in theta of what a term holds, and code for the term followed by its slope in each."""
        if any(free(entry) - self.moving for entry in term.atoms(Element) if free(entry) & self.moving):
            places = np.flatnonzero(self._held(term)[self._places])
            return places, self.scores(term, [differentiate(term, one) for one in self.wholes], places=places)
        held = free(term) | term.atoms(Element)
        places = np.flatnonzero([symbol in held for symbol in self.symbols])
        return places, self.compile([term, *(differentiate(term, self.symbols[k]) for k in places)])

    def scores(
        self, term: sp.Expr, slopes: list[sp.Expr], refinement: int = 1, places: Array | slice = slice(None)
    ) -> Compiled:
        """Code for a term followed by its slopes in theta, from a formula for each of ``wholes``."""
        lines = self._lines([term, *slopes], [(), *self._axes], refinement)
        kept = np.append(0, 1 + self._places[places])
        return lines if len(kept) > self._ends[-1] else lambda theta, rows: lines(theta, rows)[kept]

    def compile(self, lowered: Sequence[sp.Expr], refinement: int = 1) -> Compiled:
        return self._lines(lowered, [()] * len(lowered), refinement)

    def _lines(self, lowered: Sequence[sp.Expr], axes: Axes, refinement: int = 1) -> Compiled:
        for thing in self.fixed:
            self.lowering.symbol(thing)
        function = load(write(self.lowering, lowered, "numpy", refinement, axes))
        names, fixed = list(map(name_of, self.parameters)), {name_of(s): value for s, value in self.fixed.items()}
        count = sum(math.prod(index.size for index in indices) for indices in axes)
        energies = [name for name, value in fixed.items() if callable(value)]

        def compiled(theta: Array, rows: Array) -> Array:
            try:
                return function(rows, **fixed, **dict(zip(names, self._split(theta), strict=True)))
            except Exception as error:
                if not energies or isinstance(error, MkcError | MemoryError):
                    raise
                if isinstance(error, ArithmeticError):  # the math module raises where NumPy gives inf
                    return np.full((count, len(rows)), np.nan)
                raise InputError(
                    f"fit calls {' and '.join(energies)} with NumPy arrays of many points, and that raised "
                    f"{type(error).__name__}: {error}"
                ) from error

        return compiled

    def with_fixed(self, lowered: sp.Expr) -> sp.Expr:
        scalars = {s: value for s, value in self.fixed.items() if isinstance(value, int | float)}
        return lowered.xreplace({self.lowering.symbol(s): sp.Rational(repr(value)) for s, value in scalars.items()})

    def by_parameter(self, vector: Array) -> dict[sp.Basic, Array]:
        """A float for each symbol and an array for each IndexedBase, with 0 where the model uses no entry."""
        parts = zip(self.parameters, self._split(vector), strict=True)
        return {p: value if value.shape else float(value) for p, value in parts}

    def _split(self, theta: Array) -> list[Array]:
        flat = np.zeros(self._ends[-1])
        flat[self._places] = theta
        return [flat[self._ends[k] : self._ends[k + 1]].reshape(shape) for k, shape in enumerate(self._shapes)]

    def by_position(self, values: dict[sp.Basic, Array]) -> dict[int, float]:
        parts = []
        for p, shape in zip(self.parameters, self._shapes, strict=True):
            if np.shape(value := values.get(p, np.nan)) not in (shape, ()):
                raise InputError(f"the start of {p} has shape {value.shape}, not {shape}")
            parts.append(np.broadcast_to(value, shape).ravel())
        return {k: value for k, value in enumerate(np.concatenate(parts)[self._places]) if not np.isnan(value)}


def _is_whole(symbol: sp.Basic, value: Array) -> bool:
    return isinstance(symbol, sp.Symbol) and value == int(value)
