"""Where the data and the parameters are allowed to lie."""

from functools import reduce

import numpy as np
import sympy as sp
from sympy.logic.boolalg import Boolean

from ...errors import InputError
from ...export.lowered.differentiation import differentiate
from ...export.lowered.landmarks import degree
from ...export.lowered.nodes import Element
from ...terms import Points, free
from ..data import Array, Sample
from .unknowns import Unknowns
from .walls import walls

_SIGNS = {"positive": sp.Gt, "negative": sp.Lt, "nonnegative": sp.Ge, "nonpositive": sp.Le}


class Constraints:
    """A box, whose sides may be open, and any conditions that tie several parameters together."""

    def __init__(self, problem: Unknowns, sample: Sample, of_support: list[Boolean]) -> None:
        count, self._rows = problem.layout.size, sample.rows[:1]
        self.lo, self.hi = np.full(count, -np.inf), np.full(count, np.inf)
        self.lo_open, self.hi_open = np.zeros(count, bool), np.zeros(count, bool)
        self.ties = []
        for block in problem.layout.blocks:
            entry = problem.layout.entry(block.span.start)
            for relation in (_SIGNS[trait] for trait in _SIGNS if getattr(entry, f"is_{trait}")):
                self.narrow(block.span, 0.0, from_below=relation in (sp.Gt, sp.Ge), strict=relation in (sp.Gt, sp.Lt))
        for stated in [*sp.And.make_args(problem.where), *of_support]:
            self._add(problem.with_fixed(problem.lower(stated)), stated, problem)
        for wall in walls(problem.density):
            if free(wall) & problem.moving and not problem.missing(wall):
                self._add(problem.with_fixed(_at_nearest_row(wall, problem, sample)), wall, problem)
        if any(free(tie) & problem.lowering.variables.keys() for tie in self.ties):
            self._rows = sample.rows[sample.weights > 0]
        if (self.lo > self.hi).any():
            raise InputError(f"no value of {problem.layout.named(self.lo > self.hi)} meets its conditions")
        gaps = [tie.gts - tie.lts for tie in self.ties if hasattr(tie, "gts")]
        if any(isinstance(tie, sp.Eq) for tie in self.ties):
            raise InputError(
                "`where` holds an equation between parameters: solve it for one, and put that in the model"
            )
        self._tied = problem.compile([sp.Piecewise((1, sp.And(*self.ties)), (0, True))]) if self.ties else None
        self._gaps = problem.compile(gaps) if gaps else None

    def _add(self, condition: sp.Basic, stated: sp.Basic, problem: Unknowns) -> None:
        if condition is sp.false:
            raise InputError(f"the fixed values break the condition {stated}")
        if condition is not sp.true and not problem.missing(condition) and not self._bound(condition, problem):
            self.ties.append(condition)

    def _bound(self, condition: Boolean, problem: Unknowns) -> bool:
        """Narrows the box, if that says the same as the condition."""
        held = condition.atoms(Element) or free(condition)
        if not hasattr(condition, "gts") or len(free(condition)) != 1 or len(held) != 1:
            return False
        (symbol,), gap = held, condition.gts - condition.lts
        if (place := problem.place_of(symbol)) is None:
            return False
        if degree(gap, free(symbol)) != 1 or not (slope := differentiate(gap, symbol)).is_number or slope == 0:
            return False
        edge = float(-gap.xreplace({symbol: 0}) / slope)
        self.narrow(place, edge, bool(slope > 0), isinstance(condition, sp.Gt | sp.Lt))
        return True

    def narrow(self, k: int | slice, edge: float, from_below: bool, strict: bool) -> None:
        edges, opens, side = (self.lo, self.lo_open, 1) if from_below else (self.hi, self.hi_open, -1)
        is_tighter = (side * edge > side * edges[k]) | ((edge == edges[k]) & strict)
        edges[k], opens[k] = np.where(is_tighter, edge, edges[k]), np.where(is_tighter, strict, opens[k])

    def in_box(self, theta: Array) -> bool:
        above = np.where(self.lo_open, theta > self.lo, theta >= self.lo)
        below = np.where(self.hi_open, theta < self.hi, theta <= self.hi)
        return bool((above & below & np.isfinite(theta)).all())

    def contains(self, theta: Array) -> bool:
        return self.in_box(theta) and bool(self._tied is None or self._tied(theta, self._rows).all())

    def gaps(self, theta: Array) -> Array:
        """The slack in each inequality that ties parameters."""
        return np.zeros(0) if self._gaps is None else self._gaps(theta, self._rows).ravel()

    def clipped(self, target: Array, origin: Array) -> Array:
        """The target, stopped at a closed side of the box, or most of the way from the origin to an open one."""
        lo = np.where(
            self.lo_open, np.maximum(self.lo + (origin - self.lo) / 128, np.nextafter(self.lo, np.inf)), self.lo
        )
        hi = np.where(
            self.hi_open, np.minimum(self.hi + (origin - self.hi) / 128, np.nextafter(self.hi, -np.inf)), self.hi
        )
        return np.clip(target, lo, hi)

    def inward(self, theta: Array) -> Array:
        """Coordinates in which the box is all of space."""
        below, above = np.isfinite(self.lo), np.isfinite(self.hi)
        from_lo, from_hi = np.log(theta - self.lo), -np.log(self.hi - theta)
        return np.select([below & above, below, above], [from_lo + from_hi, from_lo, from_hi], theta)

    def outward(self, u: Array) -> tuple[Array, Array]:
        """The parameters at these coordinates, and their derivatives."""
        below, above = np.isfinite(self.lo), np.isfinite(self.hi)
        share, width, kinds = 1 / (1 + np.exp(-u)), self.hi - self.lo, [below & above, below, above]
        theta = np.select(kinds, [self.lo + width * share, self.lo + np.exp(u), self.hi - np.exp(-u)], u)
        return theta, np.select(kinds, [width * share * (1 - share), np.exp(u), np.exp(-u)], 1.0)


def _at_nearest_row(wall: sp.Rel, problem: Unknowns, sample: Sample) -> sp.Basic:
    """A wall f(row) + g(parameters) > 0 holds for every row if it does for the one with the least f."""
    of_parameters, of_row = sp.expand_mul(wall.gts - wall.lts).as_independent(*problem.lowering.variables, as_Add=True)
    if free(of_row) & problem.moving:
        return wall
    least = problem.compile([of_row])(np.ones(problem.layout.size), sample.rows)[0][sample.weights > 0].min()
    if isinstance(wall, sp.Gt | sp.Lt) or problem.model.density.expr.has(sp.Heaviside):
        least = np.nextafter(least, -np.inf) if least else -np.finfo(float).tiny
    return of_parameters + sp.Rational(float(least)) >= 0 if np.isfinite(least) else wall


def _check_fixed(problem: Unknowns) -> None:
    for symbol, value in problem.fixed.items():
        traits = [*_SIGNS, "integer", "nonzero"] if isinstance(symbol, sp.Symbol) else []
        for trait in (trait for trait in traits if getattr(symbol, f"is_{trait}")):
            if not getattr(sp.Rational(value), f"is_{trait}"):
                raise InputError(f"{symbol} is declared {trait}, but is fixed at {value:g}")


def check_support(problem: Unknowns, sample: Sample) -> list[Boolean]:
    """Refuses a row off the support. An end that is a parameter becomes a condition on it instead."""
    _check_fixed(problem)
    conditions, rows, supports = [], sample.rows, problem.model.supports

    def value_of(term: sp.Expr) -> Array:
        if term.is_number:
            return float(term)
        if missing := problem.missing(lowered := problem.lower(term)):
            raise InputError(f"the support depends on {missing[0]}: pass fixed={{{missing[0]}: ...}}")
        if free(lowered) & problem.moving:
            raise InputError(f"fit cannot estimate the point {term} of a support: pass its symbols in fixed")
        return problem.compile([lowered])(np.ones(problem.layout.size), rows).T

    for variable, place in problem.model.places(rows.shape[1]):
        support = supports[variable].entry
        space, values = support.space, rows[:, place]
        if isinstance(space, Points):
            states = list(map(value_of, space.args))
            inside = reduce(np.logical_or, (values == state for state in states))
            if not inside.all():
                inside = reduce(np.logical_or, (np.isclose(values, state, rtol=1e-14, atol=0) for state in states))
        else:
            inside = np.floor(values) == values if space.is_counting else np.ones(values.shape, bool)
            for end, side, is_open in support.edges:
                if end.has(*problem.parameters) and not end.has(*supports):
                    nearest = side * float((side * values[sample.weights > 0]).min())
                    conditions.append(side * (sp.Rational(nearest) - end) >= 0)
                else:
                    gap = side * (values - value_of(end))
                    inside &= gap > 0 if is_open else gap >= 0
        if not inside.all():
            row, column = np.argwhere(~inside)[0]
            raise InputError(
                f"row {row} of the data has {variable} = {values[row, column]:.15g}, off its support {support.typed}"
            )
    return conditions
