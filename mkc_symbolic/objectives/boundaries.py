"""What integration by parts needs of a model under a diffusion, tested on the model's own members.

The term that it leaves at an edge or a kink is p times the variance times the score. Only its dependence on the
parameters matters, so the flux tested is q times the derivative of that product in each parameter.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import sympy as sp

from ..bounded import attempt
from ..errors import Inconclusive, InputError
from ..tactics import signs
from ..terms import Eq as Equals
from ..terms import FromLeft, FromRight, Lim, free
from .branches import roots
from .forms import factored
from .logarithms import Logarithms
from .problem import Problem
from .work import Work, derivative

_SECONDS = 2.0  # for one limit; after that the condition is listed undecided
_BREAKS = sp.Abs, sp.sign, sp.Heaviside


@dataclass(frozen=True)
class Fault:
    """A condition that no member of the model meets. A variance that vanishes at ``points`` may mend it."""

    text: str
    points: tuple[Any, ...] = ()


def check_boundaries(variance: Mapping[tuple[Any, Any], Any], work: Work) -> None:
    """List the conditions, or refuse with a variance that works."""
    rows: dict[Any, dict[Any, Any]] = defaultdict(dict)
    for (var, other), entry in variance.items():
        rows[var][other] = entry
    axes = {var: Axis(var, row, work.problem.around([var, *row], *row.values())) for var, row in rows.items()}
    findings = {var: list(axis.findings()) for var, axis in axes.items()}
    if faults := {var: found for var in axes if (found := [f for f in findings[var] if isinstance(f, Fault)])}:
        raise InputError(_refusal(axes, faults, work))
    journal = work.journal
    journal.needs(
        "smoothness",
        "the model, the data density and the variance are twice differentiable, and both densities are positive",
    )
    journal.needs(
        "integrability", "the squared scores of the data and of the model, weighted by the variance, have finite means"
    )
    for finding in (one for listed in findings.values() for one in listed if not isinstance(one, Fault)):
        journal.needs(*finding)


def _refusal(axes: dict[Any, "Axis"], faults: dict[Any, list[Fault]], work: Work) -> str:
    cause = next(iter(faults.values()))[0].text
    mended = {var: axes[var].mended(faults[var]) if var in faults else axes[var].row.get(var, 0) for var in axes}
    if None in mended.values():
        return (
            f"no member of the model meets the conditions of this diffusion: {cause}. No variance that is free of the "
            "parameters was found to mend it: use Conditional with Gaussian noise, or Likelihood()"
        )
    entries = [work.twins.outward(sp.sympify(mended.get(work.inward(var), 0))) for var in work.model.variables]
    if work.at_data:
        advice = f"A variance of {entries[0]} in each coordinate works: give the length a value, and list them"
    else:
        advice = f"Diffusion(variance={entries[0] if len(entries) == 1 else entries}) works"
    return f"no member of the model meets the conditions of this diffusion: {cause}. {advice}"


@dataclass(frozen=True)
class Axis:
    var: Any
    row: dict[Any, Any]  # of the variance
    local: Problem

    def findings(self) -> Iterator[Fault | tuple[str, str, Any]]:
        """Each fault, and each condition that some members may meet."""
        twins, space = self.local.twins, self.local.spaces[self.var]
        name = twins.outward(self.var)
        if twins.depends(space):
            yield Fault(f"the boundary of the support of {name} moves with the parameters")
            return
        energy = Logarithms(self.local.region, twins.depends).of(self.local.positive)
        current = sp.Add(*(entry * derivative(energy, other) for other, entry in self.row.items()))
        symbols = [symbol for symbol in sp.ordered(free(current)) if twins.depends(symbol)]
        slopes = list(dict.fromkeys(derivative(current, symbol) for symbol in symbols))
        if self.var in self.local.circles:
            yield from self._on_circle(energy, name)
        else:
            yield from self._at_ends(energy, current, slopes, name)
        for point in self._breaks(energy):
            yield from self._at_break(point, energy, current, slopes, name)

    def _limit(self, term: Any, point: Any, side: str) -> Any:
        if self.var not in free(term):
            return term
        try:
            facts = [fact for fact in self.local.region.facts(term, point) if self.var not in free(fact)]
            return attempt(signs.limit, term, self.var, point, side, facts, seconds=_SECONDS)
        except Inconclusive:
            return None

    def _on_circle(self, energy: Any, name: Any) -> Iterator[Any]:
        for what, term in ("model", energy), *(("variance", entry) for entry in self.row.values()):
            gaps = (
                f.xreplace({self.var: sp.pi}) - f.xreplace({self.var: -sp.pi})
                for f in (term, derivative(term, self.var))
            )
            if any(map(self._is_never_zero, gaps)):
                yield Fault(f"the {what} is not smooth and periodic in {name}, so a boundary term is left at ±π")
        yield "boundary", f"the densities, the variance and their derivatives have period 2π in {name}", None

    def _at_ends(self, energy: Any, current: Any, slopes: list[Any], name: Any) -> Iterator[Any]:
        space, data = self.local.spaces[self.var], sp.Function("p", real=True)(*self.local.spaces)
        ends = [(space.lo, "+"), (space.hi, "-")]
        for end, side in ends:
            term = Lim(data * factored(current), self.var, FromRight if side == "+" else FromLeft, end)
            yield "boundary", f"the boundary term vanishes as {name} → {self.local.twins.outward(end)}", Equals(term, 0)
        score = derivative(energy, self.var)
        for slope in slopes:
            open_ends = []
            for end, side in ends:
                if (vanishes := self._vanishes(score, slope, end, side)) is sp.false or (
                    vanishes is None and end.is_finite
                ):
                    open_ends.append((end, self._limit(self.local.positive * slope, end, side)))
                elif vanishes not in (None, sp.true):
                    yield (
                        "boundary",
                        f"the model's own members meet it at {name} = {self.local.twins.outward(end)} only if",
                        vanishes,
                    )
            left = [(end, flux) for end, flux in open_ends if flux != 0]
            fluxes = [flux for _, flux in left]
            if (
                left
                and None not in fluxes
                and self._is_never_zero(
                    fluxes[0] - sum(fluxes[1:]) if all(f.is_finite is not False for f in fluxes) else sp.oo
                )
            ):
                places = " and ".join(f"{name} = {self.local.twins.outward(end)}" for end, _ in left)
                yield Fault(
                    f"the boundary term of integration by parts does not vanish at the edge {places}",
                    tuple(end for end, _ in left),
                )

    def _vanishes(self, score: Any, slope: Any, end: Any, side: str) -> Any:
        """The condition on the power of the flux at an end, or None if there is none to tell."""
        if end.is_infinite and score.is_polynomial(self.var) and score != 0:
            return sp.true  # the tails of a density with this score fall faster than any power
        distance = self.var if end.is_infinite else self.var - end
        power = (
            self._limit(factored(distance * (score + derivative(slope, self.var) / slope)), end, side)
            if slope != 0
            else None
        )
        if power is None or power.has(sp.nan, sp.AccumBounds, sp.Piecewise):
            return None
        power = -power if end.is_infinite else power
        return self.local.region.decided(power > 0) if power.is_finite is not False else sp.sympify(power == sp.oo)

    def _breaks(self, energy: Any) -> list[Any]:
        """The points inside the range at which the model may have a kink, a step or a zero."""
        gaps = {node.args[0] for node in energy.atoms(*_BREAKS, sp.log)}
        gaps |= {power.base for power in energy.atoms(sp.Pow) if not (power.exp.is_Integer and power.exp > 0)}
        gaps |= {a - b for node in energy.atoms(sp.Max, sp.Min) for a in node.args for b in node.args if a != b}
        gaps |= {test.lhs - test.rhs for test in energy.atoms(sp.Rel)}
        region, space, found = self.local.region, self.local.spaces[self.var], {}
        for gap in sp.ordered(gaps):
            if self.var in free(gap) and region.sign(gap) not in ("positive", "negative"):
                for root in _roots(gap, self.var):
                    if self.var in self.local.circles or not (
                        region.holds(root <= space.lo) or region.holds(root >= space.hi)
                    ):
                        found[root] = None
        return list(found)

    def _at_break(self, point: Any, energy: Any, current: Any, slopes: list[Any], name: Any) -> Iterator[Any]:
        twins = self.local.twins
        place, moves = f"{name} = {twins.outward(point)}", twins.depends(point)
        step = self._gap(energy, point)
        jumps = step is not None and step.is_finite and self._is_never_zero(step) and (moves or twins.depends(step))
        if jumps and self._is_never_zero(self.row.get(self.var, sp.S.Zero).xreplace({self.var: point})):
            yield Fault(f"the model is not continuous at {place}", () if moves else (point,))
        # Where the break moves, the data are not near it in any special way.
        fluxes = [current] if moves else [self.local.positive * slope for slope in slopes]
        if any((gap := self._gap(flux, point)) is not None and self._is_never_zero(gap) for flux in fluxes):
            yield Fault(f"the model has a kink at {place}, where its score jumps", () if moves else (point,))
        yield "smoothness", f"the data density times the variance times the score is continuous at {place}", None

    def _gap(self, term: Any, point: Any) -> Any:
        above, below = self._limit(term, point, "+"), self._limit(term, point, "-")
        return None if above is None or below is None or (above - below) is sp.nan else above - below

    def _is_never_zero(self, term: Any) -> bool:
        """Not 0, but for special values of the symbols."""
        if term.has(sp.oo, -sp.oo):
            return term.is_infinite is True
        if term == 0 or term.has(sp.Piecewise, sp.nan, sp.zoo):
            return False
        return self.local.region.violation(sp.Eq(term, 0)) is not None

    def mended(self, faults: list[Fault]) -> Any:
        """The simplest variance for this coordinate that leaves no fault, and if possible no condition."""
        if not all(fault.points for fault in faults):
            return None
        space, points = self.local.spaces[self.var], list(dict.fromkeys(p for fault in faults for p in fault.points))
        own, passing = self.row.get(self.var, sp.S.One), []
        for power in 1, 2, 3, 4:
            factors = [1 / (1 + self.var**2) ** power] * any(point.is_infinite for point in points)
            for point in (point for point in points if point.is_finite is not False):
                is_end = point in space.args
                factors.append(
                    (point - self.var if point == space.hi else self.var - point) ** (power if is_end else 2 * power)
                )
            variance = own * sp.Mul(*factors)
            findings = list(Axis(self.var, {self.var: variance}, self.local).findings())
            if not any(isinstance(found, Fault) for found in findings):
                if not any(isinstance(found[2], sp.Rel) for found in findings):  # type: ignore[index]
                    return variance
                passing.append(variance)
        return passing[0] if passing else None


def _roots(gap: Any, var: Any) -> list[Any]:
    """The zeros of a term, on both sides of an absolute value in it."""
    for node in gap.atoms(sp.Abs):
        return [root for sign in (1, -1) for root in _roots(gap.xreplace({node: sign * node.args[0]}), var)]
    return (roots(gap, var) or []) if var in free(gap) else []
