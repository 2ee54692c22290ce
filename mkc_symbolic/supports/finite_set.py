"""A list of real numbers, with counting measure."""

from collections.abc import Sequence

import sympy as sp
from sympy.logic.boolalg import Boolean

from ..terms import Points
from .period import Numbers
from .support import SympySet

_ROUNDING = 1e-6  # a state such as 1/3 may have passed through float32 or a file


class ListedPoints(SympySet):
    """A ``FiniteSet``, or a ``Range`` that skips integers."""

    measure = "discrete"
    edges = ()

    @property
    def space(self) -> Points:
        return Points(*(self.typed if isinstance(self.typed, sp.Range) else self.typed.args))

    def contains(self, value: sp.Expr, is_whole: bool) -> Boolean:
        if isinstance(self.typed, sp.FiniteSet) and value in self.typed._args_set:  # spares a pass over a long list
            return sp.true
        return sp.Or(*(sp.Eq(value, point) for point in self.space.args))

    def as_points(self, values: Numbers) -> Numbers:
        """A value that is a state but for rounding becomes that state."""
        import numpy as np  # slow to import, and only fitting needs it

        if self.typed.free_symbols:
            return values
        states = np.sort([float(state) for state in self.space.args])
        if np.isin(values, states).all():
            return values
        nearest = states[np.searchsorted((states[1:] + states[:-1]) / 2, values)]
        spacing = np.diff(states).min(initial=np.inf)
        reach = np.minimum(_ROUNDING * np.maximum(np.abs(nearest), min(spacing, 1)), spacing / 100)
        return np.where(np.abs(values - nearest) <= reach, nearest, values)

    def trial_laws(self, var: sp.Expr) -> list[sp.Expr]:
        return laws_on_points(var, self.space.args)

    def tame_weight(self, var: sp.Expr, seed: int) -> sp.Expr:
        return 1 + (var - sp.Rational(seed, 3)) ** 2


def laws_on_points(var: sp.Expr, values: Sequence[sp.Expr]) -> list[sp.Expr]:
    """The uniform law, and those that give three shares to the last point or to the first."""

    def peaked(peak: sp.Expr) -> sp.Expr:
        masses = ((sp.Rational(1 + 2 * (value == peak), len(values) + 2), sp.Eq(var, value)) for value in values)
        return sp.Piecewise(*masses, (0, True))

    return [sp.Rational(1, len(values)), peaked(values[-1]), peaked(values[0])]
