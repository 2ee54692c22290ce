"""The values of a term in many small random models at once. They only choose which proof to try."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef, UndefinedFunction

from ....analysis.context import Frame
from ....limits import CHECK_GUESSED_MODELS, CHECK_GUESSED_POINTS
from ....terms import Int, MeasureSpace, NonNegative, Points, free, variable
from ..prover import GeneralProver

Array: TypeAlias = Any  # an axis for each open variable, innermost first, and then one for the models
_NUMPY_NAMES = {"Abs": "abs", "Pow": "power", "atan": "arctan", "asinh": "arcsinh"}
_ROUNDING = 1e-9


class Guesses:
    """In each model a space is a few weighted points. What has no value there, such as a derivative, is nan."""

    def __init__(self, prover: GeneralProver) -> None:
        self.prover, self.random = prover, np.random.default_rng(0)
        self._grids: dict[MeasureSpace, tuple[Array, Array]] = {}
        self._waves: dict[UndefinedFunction, Array] = {}
        self._constants: dict[sp.Expr, Array] = {}

    def is_negative_somewhere(self, term: sp.Expr, binders: Sequence[Frame] = ()) -> bool:
        parts = [self.values(part, binders) for part in sp.Add.make_args(term)]
        with np.errstate(all="ignore"):
            return bool(np.any(sum(parts) < -_ROUNDING * (1 + sum(map(abs, parts)))))

    def has_value(self, term: sp.Expr) -> bool:
        return bool(np.isfinite(self.values(term)).any())

    def is_zero(self, term: sp.Expr, binders: Sequence[Frame] = ()) -> bool:
        return not any(self.is_negative_somewhere(way * term, binders) for way in (1, -1))

    def is_constant(self, term: sp.Expr) -> bool:
        values = np.ravel(self.values(term))
        return bool(np.median(abs(values - np.median(values))) < _ROUNDING)

    def is_positive(self, term: sp.Expr, binders: Sequence[Frame] = ()) -> bool:
        return not np.any(self.values(term, binders) <= 0)

    def is_convex(self, term: sp.Expr, var: sp.Symbol, domain: MeasureSpace, binders: Sequence[Frame]) -> bool:
        """In ``var``, and not straight."""
        lo, hi = map(float, domain.args)
        steps = np.geomspace(0.01, 20, 24)
        if np.isfinite(lo) and np.isfinite(hi):
            points = lo + (hi - lo) * steps / (1 + steps)
        else:
            points = lo + steps if np.isfinite(lo) else hi - steps if np.isfinite(hi) else np.append(steps, -steps)
        points = np.sort(points).reshape(-1, *[1] * (len(binders) + 1))
        with np.errstate(all="ignore"):
            values = self._value(term, self._opened(binders) | {var: points}) + 0 * points
            slopes = np.diff(values, axis=0) / np.diff(points, axis=0)
            bends, noise = np.diff(slopes, axis=0), 1e3 * _ROUNDING * (1 + abs(slopes[1:]))
            has_gaps = np.isnan(values).any(axis=0) & ~np.isnan(values).all(axis=0)
            return bool((bends > noise).any() and not (bends < -noise).any() and not has_gaps.any())

    def values(self, term: sp.Expr, binders: Sequence[Frame] = ()) -> Array:
        with np.errstate(all="ignore"):
            return self._value(term, self._opened(binders))

    def _opened(self, binders: Sequence[Frame]) -> dict[sp.Symbol, Array]:
        return {var: _at_depth(self._grid(space)[0], depth) for depth, (var, space) in enumerate(binders)}

    def _value(self, term: sp.Expr, places: dict[sp.Symbol, Array]) -> Array:
        if not free(term).isdisjoint(places):
            return places[term] if term.is_Symbol else self._computed(term, places)
        if term not in self._constants:
            self._constants[term] = self._computed(term, {})
        return self._constants[term]

    def _computed(self, term: sp.Expr, places: dict[sp.Symbol, Array]) -> Array:
        if term.is_Atom:
            value = self.prover.point.get(term, term)
            return np.float64(value if value.is_number and value.is_real else np.nan)
        if isinstance(term, Int):
            depth = max((one.ndim - 1 for one in places.values()), default=0)
            points, measures = (_at_depth(one, depth) for one in self._grid(term.space))
            return (self._value(term.body, places | {term.var: points}) * measures).sum(axis=0)
        name = type(term).__name__
        function = getattr(np, _NUMPY_NAMES.get(name, name), None)
        if not (function or term.is_Add or term.is_Mul or isinstance(term, AppliedUndef)):
            return np.float64(np.nan)
        first, *others = parts = [self._value(part, places) for part in term.args]
        if isinstance(term, AppliedUndef):
            return self._call(term.func, parts)
        for other in others if term.is_Add or term.is_Mul else ():
            first = first + other if term.is_Add else first * other
        return function(*parts) if function else first

    def _grid(self, space: MeasureSpace) -> tuple[Array, Array]:
        """Its points and their measures."""
        if space not in self._grids:
            shape = CHECK_GUESSED_POINTS, CHECK_GUESSED_MODELS
            ends = [float(end) if end.is_infinite else float(np.ravel(self.values(end))[0]) for end in space.args]
            size = len(ends) if isinstance(space, Points) else ends[1] - ends[0] + space.is_counting
            if isinstance(space, Points):
                points = np.array(ends)[:, None]
            else:
                count = int(max(1, min(shape[0], size))) if space.is_counting else shape[0]
                steps = np.arange(count)[:, None] if space.is_counting else self._spread(shape)
                if np.isfinite(size) and not space.is_counting:
                    steps = size * steps / (1 + steps)
                lo, hi = ends
                around = steps - 1 if space.is_counting else np.log(steps)
                points = lo + steps if np.isfinite(lo) else hi - steps if np.isfinite(hi) else around
            self._grids[space] = 1.0 * points, np.full(points.shape, size / len(points) if np.isfinite(size) else 1.0)
        return self._grids[space]

    def _spread(self, shape: tuple[int, int]) -> Array:
        """Positive numbers, close together in some models and far apart in others."""
        width = np.geomspace(0.05, 1.2, shape[1])
        return np.exp(self.random.uniform(-1, 1, shape[1]) + width * self.random.normal(size=shape))

    def _call(self, function: UndefinedFunction, arguments: list[Array]) -> Array:
        statement = self.prover.statement
        if (signature := statement.signatures[function]) is None:
            wave, value = self._wave(function, arguments), function(*(variable(f"ξ{n}") for n in range(len(arguments))))
            value_at = wave + self._waves[function][-1] % 2 - 1
            ways = (way for way in (1, -1) if self.prover.conditions.holds(NonNegative(way * value)))
            return way * np.exp(value_at) if (way := next(ways, None)) else value_at
        spaces, depth = statement.spaces[function][: len(signature.outputs)], max(np.ndim(one) for one in arguments)
        grids = [[_at_depth(one, max(depth - 1, 0) + n) for one in self._grid(space)] for n, space in enumerate(spaces)]
        mass = np.exp(self._wave(function, [points for points, _ in grids] + arguments[len(spaces) :]))
        for _, measures in reversed(grids):
            mass = (mass * measures).sum(axis=0)
        return np.exp(self._wave(function, arguments)) / mass

    def _wave(self, function: UndefinedFunction, arguments: list[Array]) -> Array:
        """So fast that its values at two points are as good as independent."""
        if function not in self._waves:
            self._waves[function] = self.random.uniform(50, 500, (len(arguments) + 1, CHECK_GUESSED_MODELS))
        *rates, phase = self._waves[function]
        angle = phase + sum(rate * one for rate, one in zip(rates, arguments, strict=True))
        return np.geomspace(0.05, 3, CHECK_GUESSED_MODELS) * np.sin(angle)


def _at_depth(values: Array, depth: int) -> Array:
    return values.reshape(len(values), *[1] * depth, -1)
