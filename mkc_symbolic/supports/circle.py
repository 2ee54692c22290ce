"""The circle."""

import math

import sympy as sp
from sympy.logic.boolalg import Boolean
from sympy.printing.printer import Printer

from ..terms import Between
from .period import Numbers, Period
from .support import Scalar


class _Circle(sp.Atom, Scalar):
    """Angles in radians, modulo 2π. Integrals over it run from -π to π."""

    period = Period(-sp.pi, sp.pi)
    space = Between(-sp.pi, sp.pi)
    measure = "a circle"
    edges = ()

    def contains(self, value: sp.Expr, is_whole: bool) -> Boolean:
        return sp.true

    def as_points(self, values: Numbers) -> Numbers:
        return self.period.wrap_numbers(values)

    def doubts(self, name: str, values: Numbers) -> list[str]:
        """Radians may have any number of turns added, but then they still cluster as radians."""
        if not 10 * math.pi < (largest := abs(values).max()) <= 720:
            return []
        clustering = max(abs((math.e ** (1j * harmonic * values)).mean(0)).max() for harmonic in (1, 2))
        if len(values) * clustering**2 >= 7 and (values % 1).any():
            return []
        return [f"{name} reaches {largest:.4g}, but angles are read as radians: are these degrees?"]

    def trial_laws(self, var: sp.Expr) -> list[sp.Expr]:
        return [(1 + wave / 2) / (2 * sp.pi) for wave in (sp.S.Zero, sp.cos(var), sp.sin(var), sp.cos(2 * var))]

    def tame_weight(self, var: sp.Expr, seed: int) -> sp.Expr:
        return 4 + sp.cos(var) + seed * sp.sin(2 * var) / (seed + 1)

    def _sympystr(self, printer: Printer) -> str:
        return "Circle"

    def _latex(self, printer: Printer) -> str:
        return r"\mathbb{R}/2\pi\mathbb{Z}"

    def __reduce_ex__(self, protocol: object) -> str:
        return "Circle"


Circle = _Circle()
