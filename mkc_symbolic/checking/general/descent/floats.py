"""The values of a term in floating point, for a whole batch of laws at once.

The last axis of an array runs over the batch. Each variable that is bound puts one more axis in front.
"""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, reduce
from typing import Any, Protocol, TypeAlias

import numpy as np
import sympy as sp
from numpy.typing import NDArray
from sympy.core.function import AppliedUndef, UndefinedFunction

from ....bounded import spend
from ....limits import CHECK_ARRAY_ENTRIES
from ....terms import BothSides, Delta, Deriv, Int, MeasureSpace
from ...finding import NoValue

Floats: TypeAlias = NDArray[Any]  # masks and places too
NEGLIGIBLE = 1e-100  # stands for a density that is 0, so that 0 log 0 is 0
_ENTRIES_A_NODE, _ENTRIES_A_STEP = 1_000, 250_000
_FOLDS: dict[type, Callable[..., Floats]] = {
    **{sp.Add: operator.add, sp.Mul: operator.mul, sp.Pow: operator.pow, sp.Min: np.minimum, sp.Max: np.maximum},
    **{sp.And: np.logical_and, sp.Or: np.logical_or, sp.Ge: np.greater_equal, sp.Gt: np.greater},
    **{sp.Le: np.less_equal, sp.Lt: np.less, sp.Eq: np.equal, sp.Ne: np.not_equal},
}
_FUNCTIONS: dict[type, Callable[..., Floats]] = {
    **{sp.log: np.log, sp.exp: np.exp, sp.Abs: np.abs, sp.sign: np.sign, sp.floor: np.floor, sp.ceiling: np.ceil},
    **{sp.sin: np.sin, sp.cos: np.cos, sp.tan: np.tan, sp.atan: np.arctan, sp.asinh: np.arcsinh, sp.Mod: np.mod},
    **{sp.sinh: np.sinh, sp.cosh: np.cosh, sp.tanh: np.tanh, sp.Heaviside: np.heaviside, sp.Not: np.logical_not},
    **dict.fromkeys([Delta, sp.KroneckerDelta], lambda first, second: 1.0 * (first == second)),
    **{sp.erf: np.vectorize(math.erf), sp.erfc: np.vectorize(math.erfc), sp.gamma: np.vectorize(math.gamma)},
    sp.factorial: lambda count: _FUNCTIONS[sp.gamma](count + 1),
}


class FloatLaws(Protocol):
    """A choice of each function and symbol of a claim, for each member of a batch."""

    symbols: dict[sp.Basic, Floats]
    stride: Floats | None  # of a difference quotient, if the functions are smooth

    def nodes(self, space: MeasureSpace) -> tuple[Floats, Floats]:
        """The points and weights of a sum that stands for the integral. Each has a row for each point."""

    def call(self, function: UndefinedFunction, arguments: Sequence[Floats]) -> Floats: ...


class EntryMeter:
    """Charges the budget for the entries that are computed."""

    def __init__(self) -> None:
        self.entries = self._owed = 0

    def add(self, entries: int) -> None:
        self.entries += entries
        steps, self._owed = divmod(self._owed + _ENTRIES_A_NODE + entries, _ENTRIES_A_STEP)
        if steps:
            spend(steps)


@lru_cache(maxsize=1024)
def as_float(number: sp.Expr) -> Floats:
    try:
        return np.array(float(number))
    except TypeError as error:
        raise NoValue from error


class FloatValues:
    """A term without a value at some member is nan or infinite there. ``NoValue`` is for one that cannot be read."""

    def __init__(
        self, batch: FloatLaws, work: EntryMeter, at: Mapping[sp.Basic, Floats] | None = None, depth: int = 0
    ) -> None:
        self._batch, self._work, self._depth = batch, work, depth
        self._at = {**batch.symbols, **(at or {})}
        self._known = dict(self._at)

    def __call__(self, term: sp.Basic) -> Floats:
        if (value := self._known.get(term)) is None:
            value = self._known[term] = self._value(term)
            self._work.add(value.size)
        return value

    def under(self, var: sp.Symbol, space: MeasureSpace) -> tuple["FloatValues", Floats]:
        """With the variable at each node of the space, and the weights of those nodes."""
        points, weights = (one.reshape(len(one), *[1] * self._depth, -1) for one in self._batch.nodes(space))
        return FloatValues(self._batch, self._work, self._at | {var: points}, self._depth + 1), weights

    def _value(self, term: sp.Basic) -> Floats:
        if isinstance(term, AppliedUndef):
            return self._batch.call(term.func, self._parts(term.args))
        if term.is_Atom:
            return np.array(bool(term)) if term in (sp.true, sp.false) else as_float(term)
        if fold := _FOLDS.get(type(term)):
            return np.asarray(reduce(fold, self._parts(term.args)))
        if function := _FUNCTIONS.get(type(term)):
            try:
                return np.asarray(function(*self._parts(term.args)))
            except (ValueError, OverflowError):
                return np.array(np.nan)
        if isinstance(term, Int):
            inside, weights = self.under(term.var, term.space)
            return np.asarray((inside(term.body) * weights).sum(axis=0))
        if isinstance(term, sp.Piecewise):
            value = np.array(np.nan)
            for branch, condition in reversed(term.args):
                value = np.where(self(condition), self(branch), value)
            return value
        if isinstance(term, Deriv) and term.args[2] == BothSides and (stride := self._batch.stride) is not None:
            ahead, behind = (
                FloatValues(self._batch, self._work, self._at | {term.var: self(term.point) + step}, self._depth)
                for step in (stride, -stride)
            )
            return (ahead(term.body) - behind(term.body)) / (2 * stride)
        raise NoValue

    def _parts(self, terms: Sequence[sp.Basic]) -> list[Floats]:
        parts = [self(one) for one in terms]
        if self._depth > 2 and np.broadcast(*parts[:32]).size > CHECK_ARRAY_ENTRIES:
            raise NoValue
        return parts
