"""The real line and its intervals, with length."""

import sympy as sp
from sympy.logic.boolalg import Boolean

from ..terms import Between
from .support import Edge, SympySet, distances, edges_of, within_edges


class RealInterval(SympySet):
    measure = "continuous"

    @property
    def space(self) -> Between:
        return Between(self.typed.start, self.typed.end)

    @property
    def edges(self) -> tuple[Edge, ...]:
        return edges_of(self.space, (bool(self.typed.left_open), bool(self.typed.right_open)))

    def contains(self, value: sp.Expr, is_whole: bool) -> Boolean:
        return within_edges(value, self.edges)

    def trial_laws(self, var: sp.Expr) -> list[sp.Expr]:
        match distances(var, self.edges):
            case [gap]:
                return [sp.exp(-gap), 2 * sp.exp(-2 * gap), gap * sp.exp(-gap), sp.exp(-gap / 3) / 3]
            case [gap, _]:
                width = self.space.hi - self.space.lo
                share = gap / width
                return [shape / width for shape in (sp.S.One, 6 * share * (1 - share), 2 * share, 2 * (1 - share))]
        normals = (0, 1), (0, 2), (1, 1), (-2, 4)
        return [sp.exp(-((var - m) ** 2) / (2 * v)) / sp.sqrt(2 * sp.pi * v) for m, v in normals]

    def tame_weight(self, var: sp.Expr, seed: int) -> sp.Expr:
        gaps = distances(var, self.edges)
        tail = sp.exp(-2 * gaps[0]) if len(gaps) == 1 else 1 if gaps else sp.exp(-((var - sp.Rational(seed, 3)) ** 2))
        return sp.Mul(*gaps) ** 4 * (1 + var**2) * tail
