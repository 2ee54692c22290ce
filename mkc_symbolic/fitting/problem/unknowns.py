"""One fit's unknowns: which scalars are estimated, what is held fixed, and code for expressions in them."""

import math
from collections.abc import Callable, Sequence
from functools import cache, cached_property, lru_cache, partial

import numpy as np
import sympy as sp

from ...derivation.loss import Loss
from ...derivation.model import Role
from ...errors import InputError, MkcError
from ...export.code.program import Axes, load, write
from ...export.gradients import Differentiated
from ...export.lowered.differentiation import differentiate
from ...export.lowered.held import held_entries
from ...export.lowered.landmarks import degree
from ...export.lowered.lowering import Lowering, name_of
from ...export.lowered.nodes import Element, Energy, Position, StandardNormal
from ...limits import MAX_FITTED_ENTRIES
from ...terms import Between, free
from ..data import Array
from .layout import Layout
from .regularity import switches
from .terms import exponents

_PROGRAMS = 32  # whose code is kept for the next fit
Compiled = Callable[[Array, Array], Array]  # (theta, rows) to a line of values for each expression


class Unknowns:
    """``symbols`` are the scalars of theta, in its order: each a symbol, or an Element of an array.

    ``wholes`` has one of them for each parameter, with free indices for an array, and ``moving`` their bare symbols.
    """

    def __init__(self, loss: Loss, fixed: dict[sp.Basic, Array], width: int, layout: Layout | None = None) -> None:
        model = loss.model
        self.fixed = (model.lengths(width) if model.is_tabular else {}) | fixed
        if not model.is_tabular or any(
            one.shape and one.role is not Role.OBSERVED for one in model.quantities.values()
        ):
            loss = loss.sized({size: int(self.fixed.pop(size)) for size in model.sizes if size in self.fixed})
        self.model, self.where, self.lowering, self._given = loss.model, loss.where, Lowering(loss), loss
        self.parameters = [p for p in self.model.having(Role.PARAMETER) if p not in self.fixed]
        self._lengths = {self.lowering(s): sp.Integer(v) for s, v in self.fixed.items() if _is_whole(s, v)}
        self._shapes = [tuple(map(int, self.model.quantities[p].shape)) for p in self.parameters]
        if (count := sum(map(math.prod, self._shapes))) > MAX_FITTED_ENTRIES:
            shapes = dict(zip(self.parameters, self._shapes, strict=True))
            raise InputError(
                f"the parameters have {count:,} entries, in shapes {shapes}, "
                f"and fit stops at {MAX_FITTED_ENTRIES:,}: train on batches with lambdify"
            )
        self._axes, bare = list(map(Position.of, self._shapes)), list(map(self.lowering.symbol, self.parameters))
        self.wholes = [Element(one, *axes) if axes else one for one, axes in zip(bare, self._axes, strict=True)]
        self.moving, self.loss = frozenset(bare), self.lower(loss.term)
        self.is_approximate = self.loss.has(Between, StandardNormal)  # whether it holds an integral
        self._check()
        # A parameter that the loss lacks altogether stays, to be reported as not identified.
        held = (mask if mask.any() else np.ones(mask.shape, bool) for mask in self._held(self.loss))
        self.layout = layout or Layout({p: self.model.quantities[p] for p in self.parameters}, list(held))
        self._written: Callable[..., Callable[..., Array]] = lru_cache(maxsize=_PROGRAMS)(self._write)
        self.refined = cache(partial(Differentiated, loss, self.parameters, self.fixed))  # by the refinement

    @cached_property
    def entries(self) -> list[sp.Expr]:
        """The scalars of theta as users write them. Only a small problem lists them."""
        return list(map(self.layout.entry, range(self.layout.size)))

    @cached_property
    def symbols(self) -> list[sp.Expr]:
        return list(map(self.lowering, self.entries))

    @cached_property
    def density(self) -> sp.Expr:
        return self.lower(self.model.density.expr)

    @cached_property
    def is_quadratic(self) -> bool:
        return degree(self.loss, self.moving) <= 2

    @cached_property
    def tangled(self) -> Array:
        """Which scalars are of a parameter in which the model is no exponential family: the loss may have saddles."""
        terms = [] if self.is_quadratic else exponents(self.density, self.moving)
        found = set().union(*(free(term) for term in terms if degree(term, self.moving) > 1))
        return self.layout.of_blocks([self.lowering.symbol(p) in found for p in self.parameters])

    @property
    def differentiated(self) -> Differentiated:
        return self.refined(1)

    @cached_property
    def has_switches(self) -> bool:
        """Whether the loss changes its formula at a place that the parameters move."""
        found = (switch for node in sp.preorder_traversal(self._given.term) for switch in switches(node))
        return any(switch.has(*self.parameters) for switch in found)

    @cached_property
    def settles_model(self) -> bool:
        """Whether every entry that the model holds has a value or an estimate."""
        estimated = self.layout.split(np.ones(self.layout.size, bool))
        pairs = zip(self._held(self.density), estimated, strict=True)
        return not self.missing(self.density) and all((known >= held).all() for held, known in pairs)

    def _check(self) -> None:
        if not self.parameters:
            raise InputError("there is no parameter left to fit")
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
        return self.layout.of_blocks([self.lowering.symbol(p) in inside for p in self.parameters])

    def lower(self, expr: sp.Basic) -> sp.Basic:
        return self.lowering(expr).xreplace(self._lengths) if any(self._shapes) else self.lowering(expr)

    def _held(self, lowered: sp.Expr) -> list[Array]:
        """For each parameter, the entries that the expression holds."""
        known = {self.lowering.symbol(one): np.asarray(v, float) for one, v in self.fixed.items() if not callable(v)}
        shapes = dict(zip(map(self.lowering.symbol, self.parameters), self._shapes, strict=True))
        return held_entries(lowered, shapes, known)

    def place_of(self, symbol: sp.Expr) -> int | None:
        """In theta, of a lowered scalar or of an entry with numbers for its indices."""
        bare, *index = symbol.args if isinstance(symbol, Element) else (symbol,)
        numbered = self.layout.split(np.arange(1, self.layout.size + 1))
        for parameter, numbers in zip(self.parameters, numbered, strict=True):
            is_inside = all(k.is_Integer and 0 <= k < size for k, size in zip(index, numbers.shape, strict=False))
            if self.lowering.symbol(parameter) == bare and len(index) == numbers.ndim and is_inside:
                return int(number) - 1 if (number := numbers[tuple(map(int, index))]) else None
        return None

    def slopes(self, term: sp.Expr) -> tuple[Array, Compiled]:
        """The places in theta of what a term holds, and code for the term followed by its slope in each."""
        is_tied = any(block.quantity.structure for block in self.layout.blocks) and term.has(Element)
        if is_tied or any(free(entry) - self.moving for entry in term.atoms(Element) if free(entry) & self.moving):
            places = np.flatnonzero(self.layout.summed(dict(zip(self.parameters, self._held(term), strict=True))))
            scores = self.scores(term, [differentiate(term, one) for one in self.wholes])
            return places, lambda theta, rows: scores(theta, rows)[np.append(0, 1 + places)]
        held = free(term) | term.atoms(Element)
        places = np.flatnonzero([symbol in held for symbol in self.symbols])
        return places, self.compile([term, *(differentiate(term, self.symbols[k]) for k in places)])

    def scores(self, term: sp.Expr, slopes: list[sp.Expr], refinement: int = 1) -> Compiled:
        """Code for a term followed by its slopes in theta, from a formula for each of ``wholes``."""
        lines = self._lines([term, *slopes], [(), *self._axes], refinement)

        def tied(theta: Array, rows: Array) -> Array:
            values = lines(theta, rows)
            return values if len(values) == 1 + len(theta) else np.vstack([values[:1], self.layout.tied(values[1:])])

        return tied

    def compile(self, lowered: Sequence[sp.Expr], refinement: int = 1) -> Compiled:
        return self._lines(lowered, [()] * len(lowered), refinement)

    def _write(self, lowered: Sequence[sp.Expr], axes: Axes, refinement: int) -> Callable[..., Array]:
        for thing in self.fixed:
            self.lowering.symbol(thing)
        return load(write(self.lowering, lowered, "numpy", refinement, axes))

    def _lines(self, lowered: Sequence[sp.Expr], axes: Axes, refinement: int = 1) -> Compiled:
        function = self._written(tuple(lowered), tuple(axes), refinement)
        names, fixed = list(map(name_of, self.parameters)), {name_of(s): value for s, value in self.fixed.items()}
        count = sum(math.prod(index.size for index in indices) for indices in axes)
        energies = [name for name, value in fixed.items() if callable(value)]

        def compiled(theta: Array, rows: Array) -> Array:
            try:
                return function(rows, **fixed, **dict(zip(names, self.layout.split(theta), strict=True)))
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

    def by_parameter(self, theta: Array) -> dict[sp.Basic, Array]:
        return dict(zip(self.parameters, self.layout.split(theta), strict=True))


def _is_whole(symbol: sp.Basic, value: Array) -> bool:
    return isinstance(symbol, sp.Symbol) and value == int(value)
