"""One fit's unknowns: which scalars are estimated, what is held fixed, and code for expressions in them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import sympy as sp

from ...derivation.loss import Loss
from ...derivation.model import Role
from ...errors import InputError, MkcError
from ...export.code.program import load, write
from ...export.lowered.lowering import Lowering, name_of
from ...export.lowered.nodes import Element, Energy, Pick
from ...limits import MAX_FITTED_PARAMETERS
from ...terms import Int, Steps, free

Compiled = Callable[[Any, Any], Any]  # (theta, rows) to a line of values for each expression


class Unknowns:
    """``entries`` are the user's scalars, such as r or J[1, 2], in the order of theta; ``symbols`` are ours."""

    def __init__(self, loss: Loss, fixed: dict[sp.Basic, Any], width: int) -> None:
        self.model, self.where, self.lowering = loss.model, loss.where, Lowering(loss)
        self.fixed = self.model.lengths(width) | fixed
        for dimension, length in self.model.lengths(width).items():
            if self.fixed[dimension] != length:
                raise InputError(f"{dimension} is fixed at {fixed[dimension]:g}, but the data give {length}")
        self.parameters = [p for p in self.model.having(Role.PARAMETER) if p not in self.fixed]
        self._lengths = {self.lowering(s): sp.Integer(v) for s, v in self.fixed.items() if _is_whole(s, v)}
        self.arrays = {p: self._array(p) for p in self.parameters if self.model.quantities[p].shape}
        self._entries_of = {self.lowering(base): entries for base, entries in self.arrays.items()}
        self._unrolled: dict[Any, Any] = {}
        self.loss = self.lower(loss.term)
        in_model = free(self.lower(self.model.density.expr) if self.arrays else self.loss) | free(self.loss)
        self.entries = [
            entry
            for p in self.parameters
            for entry in (self.arrays[p].flat if p in self.arrays else [p])
            if p not in self.arrays or self.lowering.symbol(entry) in in_model
        ]
        self.symbols = [self.lowering.symbol(entry) for entry in self.entries]
        self._check()

    def _check(self) -> None:
        if not self.entries:
            raise InputError("there is no parameter left to fit")
        if whole := [p for p in self.parameters if p.is_integer]:
            raise InputError(f"{whole[0]} is an integer, which fit cannot estimate: pass fixed={{{whole[0]}: value}}")
        if missing := self.missing(self.loss):
            is_energy = missing[0] in self.model.having(Role.ENERGY)
            what = "a function: pass a callable as" if is_energy else "a known constant: pass"
            raise InputError(f"{missing[0]} is not a parameter but {what} fixed={{{missing[0]}: ...}}")

    def missing(self, lowered: Any) -> list[Any]:
        """The user's symbols and functions in a lowered expression that have no value."""
        have, used = {*self.fixed, *self.entries, *self.model.supports}, free(lowered)
        return [thing for thing, symbol in self.lowering.symbols.items() if symbol in used and thing not in have]

    def in_energies(self) -> Any:
        """Which parameters are in an argument of a callable, whose smoothness no formula shows."""
        inside = set().union(*map(free, self.loss.atoms(Energy)))
        return np.array([symbol in inside for symbol in self.symbols])

    def _array(self, base: Any) -> Any:
        _, sizes, origin = self.model.quantities[base]
        shape = [self.lowering(size).xreplace(self._lengths) for size in sizes]
        if not all(size.is_Integer for size in shape):
            raise InputError(f"{base} has shape {sizes}: give the symbols in that shape their values in fixed")
        if sp.Mul(*shape) > MAX_FITTED_PARAMETERS:
            raise InputError(
                f"{base} has {sp.Mul(*shape)} entries, and fit stops at {MAX_FITTED_PARAMETERS}: use lambdify"
            )
        entries = np.empty([int(size) for size in shape], dtype=object)
        for index in np.ndindex(entries.shape):
            entries[index] = base[tuple(int(k) for k in np.add(index, origin))]
        return entries

    def lower(self, expr: Any) -> Any:
        lowered = self.lowering(expr)
        return self._unroll(lowered.xreplace(self._lengths)) if self.arrays else lowered

    def _unroll(self, expr: Any) -> Any:
        """Sums over the entries of an array parameter are written out, so that each has a short derivative."""
        if not free(expr) & self._entries_of.keys():
            return expr
        if expr not in self._unrolled:
            self._unrolled[expr] = self._written_out(expr)
        return self._unrolled[expr]

    def _written_out(self, expr: Any) -> Any:
        if isinstance(expr, Int) and isinstance(expr.space, Steps) and all(end.is_Integer for end in expr.space.args):
            return sp.Add(*(self._unroll(expr.at(k)) for k in range(expr.space.lo, expr.space.hi + 1)))
        if isinstance(expr, Element) and expr.args[0] in self._entries_of:
            return self._chosen(self._entries_of[expr.args[0]], expr.args[1:])
        return expr.func(*map(self._unroll, expr.args))

    def _chosen(self, entries: Any, indices: Sequence[Any]) -> Any:
        if not indices:
            return self.lowering.symbol(entries)
        if indices[0].is_Integer:
            return self._chosen(entries[int(indices[0])], indices[1:]) if 0 <= indices[0] < len(entries) else sp.S.Zero
        return Pick(indices[0], *(self._chosen(entry, indices[1:]) for entry in entries))

    def compile(self, lowered: Sequence[Any], refinement: int = 1) -> Compiled:
        for thing in self.fixed:
            self.lowering.symbol(thing)
        function = load(write(self.lowering, lowered, "numpy", refinement, stacked=True))
        names, fixed = list(map(name_of, self.entries)), {name_of(s): value for s, value in self.fixed.items()}
        energies = [name for name, value in fixed.items() if callable(value)]

        def compiled(theta: Any, rows: Any) -> Any:
            try:
                return function(rows, **fixed, **dict(zip(names, theta, strict=True)))
            except Exception as error:
                if not energies or isinstance(error, MkcError | MemoryError):
                    raise
                if isinstance(error, ArithmeticError):  # the math module raises where NumPy gives inf
                    return np.full((len(lowered), len(rows)), np.nan)
                raise InputError(
                    f"fit calls {' and '.join(energies)} with NumPy arrays of many points, and that raised "
                    f"{type(error).__name__}: {error}"
                ) from error

        return compiled

    def with_fixed(self, lowered: Any) -> Any:
        scalars = {s: value for s, value in self.fixed.items() if isinstance(value, int | float)}
        return lowered.xreplace({self.lowering.symbol(s): sp.Rational(repr(value)) for s, value in scalars.items()})

    def by_parameter(self, vector: Any) -> dict[Any, Any]:
        """A float for each symbol and an array for each IndexedBase, with 0 where the model uses no entry."""
        values = dict(zip(self.entries, map(float, vector), strict=True))
        filled = np.vectorize(lambda entry: values.get(entry, 0.0), otypes=[float])
        return {p: filled(self.arrays[p]) if p in self.arrays else values[p] for p in self.parameters}

    def by_position(self, values: dict[Any, Any]) -> dict[int, float]:
        flat = {}
        for p, value in values.items():
            if p in self.arrays and value.shape not in (self.arrays[p].shape, ()):
                raise InputError(f"the start of {p} has shape {value.shape}, not {self.arrays[p].shape}")
            flat.update(np.broadcast(self.arrays[p], value) if p in self.arrays else {p: value})
        return {k: flat[entry] for k, entry in enumerate(self.entries) if entry in flat}


def _is_whole(symbol: Any, value: Any) -> bool:
    return isinstance(symbol, sp.Symbol) and value == int(value)
