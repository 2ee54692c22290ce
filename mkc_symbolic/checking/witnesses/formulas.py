"""The functions and laws of a witness, read as they are handed to the user."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import sympy as sp
from sympy.core.relational import Relational

from ...analysis.signs.points import allows
from ...supports import as_support, contains, space_of
from ...terms import MeasureSpace, Points
from ..question import Unknown


@dataclass(frozen=True)
class WitnessFormula:
    variables: tuple[sp.Symbol, ...]
    body: sp.Expr
    supports: tuple[sp.Set, ...]  # of each variable of a law, outputs first
    outputs: int

    @staticmethod
    def of(chosen: sp.Basic) -> "WitnessFormula":
        """From a ``Lambda``, a ``Density`` or a ``Kernel``."""
        if isinstance(chosen, sp.Lambda):
            return WitnessFormula(chosen.variables, chosen.expr, (), 0)
        supports = {**chosen.supports, **getattr(chosen, "given", {})}
        return WitnessFormula(tuple(supports), chosen.expr, tuple(supports.values()), len(chosen.supports))

    def meets(self, unknown: Unknown) -> bool:
        """Whether every value has the declared properties."""
        values = () if unknown.signature else _branches(self.body)
        return len(self.variables) == unknown.arity and all(allows(unknown.value, one) for one in values)

    def is_supported(self, point: list[sp.Expr]) -> bool | None:
        """None where a law says nothing: at an input that a kernel does not take, or beyond one turn of an angle."""
        for place, (support, value) in enumerate(zip(self.supports, point, strict=False)):
            period = as_support(support).entry.period
            inside = contains(sp.Interval(period.lo, period.hi) if period else support, value, {})
            if inside is not sp.true:
                return False if inside is sp.false and place < self.outputs and not period else None
        return True

    @cached_property
    def steps(self) -> set[sp.Expr] | None:
        """The numbers at which its value may change, if it is a step function."""
        tests = [sorted(test.args, key=lambda side: side.is_number) for test in self.body.atoms(Relational)]
        if not all(one.is_number for one in _branches(self.body)):
            return None
        if not all(var in self.variables and level.is_number for var, level in tests):
            return None
        ends = (end for support in self.supports for end in space_of(support).args if end.is_finite)
        return {*ends, *(level for _, level in tests)}


def _branches(body: sp.Expr) -> Iterator[sp.Expr]:
    if isinstance(body, sp.Piecewise):
        yield from (branch for pair in body.args for branch in _branches(pair.expr))
    else:
        yield body


@dataclass(frozen=True)
class Within:
    """Any point of a stretch on which each step function has the value that it has at ``sample``, its middle."""

    sample: sp.Expr


def stretches(space: MeasureSpace, steps: set[sp.Expr]) -> list[tuple[sp.Expr | Within, sp.Expr]]:
    """A space with numbers for ends, cut at the steps: each point or stretch, with its measure."""
    if isinstance(space, Points):
        return [(point, sp.S.One) for point in space.args]
    if not space.is_counting:
        ends = sorted({*space.args, *(step for step in steps if space.lo < step < space.hi)})
        between = [(Within(_inner(lo, hi)), hi - lo) for lo, hi in pairwise(ends)]
        return [*between, *((step, sp.S.Zero) for step in ends[1:-1])] if space.lo < space.hi else []
    lo, hi = sp.ceiling(space.lo), sp.floor(space.hi)
    marks = sorted({n for step in steps for n in (sp.floor(step), sp.ceiling(step)) if lo <= n <= hi})
    runs = [(a, b) for a, b in pairwise([lo - 1, *marks, hi + 1]) if b - a > 1]
    between = [(a + 1 if b - a == 2 else Within(sp.floor(_inner(a, b))), b - a - 1) for a, b in runs]
    return [*((mark, sp.S.One) for mark in marks), *between]


def _inner(lo: sp.Expr, hi: sp.Expr) -> sp.Expr:
    if lo.is_finite and hi.is_finite:
        return (lo + hi) / 2
    return lo + 1 if lo.is_finite else hi - 1 if hi.is_finite else sp.S.Zero
