"""What integration by parts needs of a model on a surface, such as the sphere or the simplex.

The model and the variance are made constant on each ray. The flux through a face or a kink is then that of a diffusion
in each coordinate of the cone over the surface, whatever the formulas are off the surface.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import sympy as sp

from ...analysis.forms.shortest import factored
from ...analysis.twins import Twins
from ...bounded import within
from ...densities import Density
from ...densities.law import rebuilt
from ...errors import TimeLimit
from ...limits import SEARCH_STEPS
from ...supports import Tie
from ...terms import free
from ..factors import Factors
from ..journal import Journal, open_condition
from ..work import Work
from .boundaries import OPEN_FACES, Ends, Fault, Finding, finding_of, is_never_met, place_of
from .breaks import Gap, gaps_of, unknown_functions
from .fluxes import Gauge


@dataclass(frozen=True)
class Cone:
    """``model`` has each entry as a variable. The scalar ``variance`` multiplies the surface's metric."""

    model: Density
    variance: sp.Expr
    tie: Tie
    twins: Twins

    def _constant_on_rays(self, term: sp.Expr, entries: tuple[sp.Expr, ...]) -> sp.Expr:
        """A sum such as 1 - x - y is made one fraction, which shows its sign."""
        level = sp.Add(*(entry**self.tie.power for entry in entries))
        scaled = term.xreplace({entry: entry / level ** sp.Rational(1, self.tie.power) for entry in entries})
        return scaled.replace(
            lambda node: (
                node.is_Add and node.has(1 / level) and not node.xreplace(dict.fromkeys(entries, 2)).free_symbols
            ),
            factored,
        )

    @cached_property
    def _work(self) -> Work:
        entries = self.model.variables
        supports = dict.fromkeys(entries, self.tie.ambient)
        cone = rebuilt(self.model, lambda formula: self._constant_on_rays(formula, entries), supports=supports)
        return Work.on(cone, self.twins, Journal())

    def _inward(self, term: sp.Expr) -> sp.Expr:
        return self._work.inward(self._constant_on_rays(term, self.model.variables))

    def negative_point(self) -> dict[sp.Expr, sp.Expr] | None:
        """A point of the surface at which a variance with no constants is negative."""
        variance, entries = self._inward(self.variance), list(map(self._work.inward, self.model.variables))
        if not free(variance) <= set(entries):
            return None
        if (found := self._work.problem.region.violation(sp.Ge(variance, 0, evaluate=False))) is None:
            return None
        point = {entry: found.get(entry, sp.S.One) for entry in entries}
        size = sp.Add(*(value**self.tie.power for value in point.values())) ** sp.Rational(1, self.tie.power)
        if not variance.xreplace(point).is_negative:
            return None
        return {self.twins.outward(entry): value / size for entry, value in point.items()}

    def findings(self) -> list[Finding]:
        """Up to the first fault."""
        found = []
        for finding in self._findings():
            found.append(finding)
            if isinstance(finding, Fault):
                break
        return found

    def _findings(self) -> Iterator[Finding]:
        problem, weight = self._work.problem, self._inward(self.variance)
        entries = list(map(self._work.inward, self.model.variables))
        rows = {entry: {entry: weight * self.tie.diagonal(entry)} for entry in entries}
        local = problem.around(entries, weight)
        faces = [Ends(entry, rows[entry], local, is_face=True) for entry in entries if local.spaces[entry].lo.is_finite]
        try:
            yield from within(SEARCH_STEPS, lambda: [finding for face in faces for finding in face.findings()])
        except TimeLimit:
            yield OPEN_FACES
        for call in unknown_functions(self._work.inward(sp.Tuple(self.model.expr, self.variance))):
            if free(call) & rows.keys():
                yield open_condition("smoothness", f"{self.twins.outward(call)} is smooth on the whole support")
        own, gauge = gaps_of(self.model.expr), Gauge(local, rows)
        for written in dict.fromkeys([*own, *gaps_of(self.variance)]):
            gap = written._replace(term=self._inward(written.term))
            if free(gap.term) & rows.keys() and not is_never_met(gap, local):
                reading = gauge.across(gap)
                reading = "unknown" if reading == "fine" and _may_be_a_point(gap, local) else reading
                place = place_of(self._work.inward(written.term), local)
                yield finding_of(reading, place, (), None, written in own)


def _may_be_a_point(gap: Gap, local: Factors) -> bool:
    """A pole at which the gap does not change its sign is met by no line along which the flux is measured."""
    sides = (local.region.violation(kind(gap.term, 0, evaluate=False)) for kind in (sp.Ge, sp.Le))
    return not gap.is_switch and None in sides
