"""A run of consecutive integers, with counting measure."""

import sympy as sp
from sympy.logic.boolalg import Boolean

from ..limits import MAX_TRIAL_STATES
from ..terms import Steps
from .finite_set import laws_on_points
from .spaces import points, size
from .support import Edge, SympySet, distances, edges_of, within_edges

LATTICES = {sp.Integers: Steps(-sp.oo, sp.oo), sp.Naturals0: Steps(0, sp.oo), sp.Naturals: Steps(1, sp.oo)}


class WholeNumbers(SympySet):
    measure = "discrete"

    @property
    def space(self) -> Steps:
        if not isinstance(self.typed, sp.Range):
            return LATTICES[self.typed]
        start, stop, step = self.typed.args
        return Steps(start, stop - 1) if step == 1 else Steps(stop + 1, start)

    @property
    def edges(self) -> tuple[Edge, ...]:
        return edges_of(self.space, (False, False))

    def contains(self, value: sp.Expr, is_whole: bool) -> Boolean:
        return sp.And(within_edges(value, self.edges), is_whole or sp.Eq(sp.Mod(value, 1), 0))

    def trial_laws(self, var: sp.Expr) -> list[sp.Expr]:
        if 0 < (size(self.space) or 0) < MAX_TRIAL_STATES:
            return laws_on_points(var, points(self.space))
        ratios = sp.S.Half, sp.Rational(1, 4), sp.Rational(3, 4)
        match distances(var, self.edges):
            case [gap]:
                poissons = (sp.exp(-mean) * mean**gap / sp.factorial(gap) for mean in (1, 2))
                return [*((1 - r) * r**gap for r in ratios), *poissons]
            case [gap, _]:
                count = self.space.hi - self.space.lo + 1
                return [1 / count, 2 * (gap + 1) / (count * (count + 1))]
        return [(1 - r) / (1 + r) * r ** sp.Abs(var - c) for r, c in zip(ratios, (0, 0, 1), strict=True)]

    def tame_weight(self, var: sp.Expr, seed: int) -> sp.Expr:
        gaps = distances(var, self.edges)
        tail = 1 / sp.factorial(gaps[0]) if len(gaps) == 1 else 1 if gaps else sp.exp(-(var**2) / 2)
        return (seed + 1 + var**2) * tail
