"""Both sides by Gauss's rule in floating point, for data on a box inside the support.

A contraction and its loss agree for any law of the data. On a box, formulas have no tails and are far from their
poles, so a few nodes on each axis give every digit, even in several dimensions.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise, product
from random import Random

import numpy as np
import sympy as sp

from ...densities import Density, trials
from ...densities.law import rebuilt
from ...derivation.flows.breaks import gaps_of
from ...errors import Inconclusive
from ...limits import GRID_ORDERS, VALIDATED_ROWS
from ...operators.numeric.contractions import AtNodes, contraction_at_nodes
from ...operators.numeric.grid import Grid
from ...operators.numeric.nodes import Array
from ...supports import as_support, is_discrete, outermost_first, space_of
from ...symbols import renamed, unknowns
from ...verdict import Verdict
from .constants import Constants, near_the_origin
from .trial import DIGITS, BothSides, SizedProblem, compared

_Kinks = dict[sp.Expr, list[sp.Expr]]
_NOISE = 1e-7  # a gap below this share refutes nothing
_FAILURES = 4  # of the first values of the parameters, after which a law of the data is given up
_WIDE, _NESTED, _NARROW = [(10, 84)], [(15, 55)], [(12, 30), (66, 84)]  # per cent of a stretch of each range


def on_grids(problem: SizedProblem) -> Verdict:
    """Raises ``Inconclusive``."""
    if any(problem.roles.is_fitted(one) for s in problem.model.supports.values() for one in s.free_symbols):
        raise Inconclusive("the support moves with a parameter")
    if (first := next(problem.settings(), None)) is None:
        raise Inconclusive("there are no two that meet their restrictions")
    obstacles = []
    for laws in _laws(problem, first):
        found = []
        for law in laws:
            try:
                sums = _Sums(problem, law)
                found.append(compared(problem, sums.data, sums.sides, _NOISE, _FAILURES))
            except Inconclusive as obstacle:
                obstacles.append(obstacle)
        if found:
            return next((verdict for verdict in found if verdict.witness), found[0])
    raise obstacles[0]


def _laws(problem: SizedProblem, constants: Constants) -> Iterator[list[Density]]:
    """A box between each two kinks of known place; a wide box; two narrow ones, which may miss a kink; and the whole
    support, which jumps need."""
    model, variables = problem.model, problem.model.variables
    supports = {x: renamed(s, constants.of(s, but=variables)) for x, s in model.supports.items()}
    tame = {x: as_support(s).entry.tame_weight(x, n) for n, (x, s) in enumerate(supports.items(), 1)}
    moving = [x for x in outermost_first(supports) if not is_discrete(supports[x])]
    is_nested = any(support.has(*variables) for support in supports.values())

    def on_box(shares: list[tuple[int, int]], turn: int, kinks: _Kinks | None = None) -> Density:
        random, box = Random(problem.roles.seed), {}
        for x in moving:
            lo, hi = _inside(space_of(supports[x]).args, box)
            cells = list(pairwise([lo, *(at for at in (kinks or {}).get(x, ()) if lo < at < hi), hi]))
            lo, hi = near_the_origin(*cells[(len(box) + turn) % len(cells)])
            ends = (end + random.randint(0, 5) for end in shares[(random.randrange(2) + turn) % len(shares)])
            box[x] = tuple(sp.floor((lo + (hi - lo) * end / 100) * 10**4) / 10**4 for end in ends)
            if box[x][0] >= box[x][1]:
                raise Inconclusive("no box was found inside the support")
        bumps = {x: (x - lo) ** 3 * (hi - x) ** 3 for x, (lo, hi) in box.items()}
        sides = {x: sp.Interval(*ends) for x, ends in box.items()}
        return trials.from_formula(sp.Mul(*(tame | bumps).values()), {**model.supports, **sides}, normalized=False)

    if moving:
        if kinks := _kinks(problem, moving):
            with suppress(Inconclusive):
                count = min(max(map(len, kinks.values())) + 1, VALIDATED_ROWS)
                yield [on_box(_NESTED if is_nested else _WIDE, turn, kinks) for turn in range(count)]
        with suppress(Inconclusive):
            yield [on_box(_NESTED if is_nested else _WIDE, 0)]
        with suppress(Inconclusive):
            yield [on_box(_NARROW, turn) for turn in (0, 1)]
    yield [trials.from_formula(sp.Mul(*tame.values()), model.supports, normalized=False)]


def _kinks(problem: SizedProblem, moving: list[sp.Expr]) -> _Kinks:
    """The numbers at which the model or the loss changes its formula, in order, for each variable."""
    has_switch = any(gap.is_switch for gap in gaps_of(problem.loss))
    found = defaultdict(set)
    for gap in gaps_of(sp.Tuple(problem.model.expr, problem.written_loss if has_switch else 0)):
        for x in (x for x in moving if gap.is_switch and unknowns(gap.term) == {x}):
            plain = gap.term.xreplace({x: (y := sp.Dummy(real=True))})
            for side in (plain.replace(sp.Abs, lambda u, way=way: way * u) for way in (1, -1)):
                if (slope := side.diff(y)).is_Rational and slope != 0:
                    found[x].add(-side.xreplace({y: sp.S.Zero}) / slope)
    return {x: sorted(places) for x, places in found.items()}


def _inside(ends: tuple[sp.Expr, ...], box: dict[sp.Expr, tuple[sp.Expr, ...]]) -> tuple[sp.Expr, sp.Expr]:
    """The range that a variable has all over a box of the earlier ones: a convex set holds a box with its corners."""
    held = [x for x in box if sp.Tuple(*ends).has(x)]
    corners = [dict(zip(held, corner, strict=True)) for corner in product(*(box[x] for x in held))]
    lows, highs = ([end.xreplace(corner) for corner in corners] for end in ends)
    is_plain = all(
        way * end.diff(x, 2) == abs(end.diff(x, 2)) for end, way in zip(ends, (1, -1), strict=True) for x in held
    )
    if not is_plain or sp.Tuple(*lows, *highs).free_symbols:
        raise Inconclusive("no box was found inside the support")
    return max(lows), min(highs)


@dataclass
class _Sums:
    problem: SizedProblem
    law: Density
    _start: int = 0  # the first order that is worth trying
    _zeros: tuple[Density, Constants] | None = None  # the first member, where the data must be 0 if it is
    _parts: dict[Density, AtNodes] = field(default_factory=dict)
    _seen: dict[int, Array] = field(default_factory=dict)  # at each order, the nodes at which the model is not 0

    def data(self) -> Density:
        if self._zeros is None:
            return self.law
        model, constants = self._zeros
        member = renamed(model.expr, constants.of(model.expr, but=model.variables))
        return rebuilt(self.law, lambda formula: sp.Piecewise((0, sp.Eq(member, 0, evaluate=False)), (formula, True)))

    def sides(self, constants: Constants) -> BothSides:
        model, loss = self.problem.concrete(constants)
        if model not in self._parts:
            self._parts[model] = contraction_at_nodes(self.problem.operator, self.law, model)
        last = None
        for n, order in enumerate(GRID_ORDERS[self._start :], self._start):
            with np.errstate(all="ignore"):
                found = self._at_order(model, loss, constants, order)
            if not np.isfinite(found).all():
                raise Inconclusive("it is infinite")
            if last and np.abs(np.subtract(found, last)).max() <= max(map(abs, (*found, 1))) / 10 ** (DIGITS + 1):
                self._start = n - 1
                return found
            last = found
        raise Inconclusive("its integrals do not settle")

    def _at_order(self, model: Density, loss: sp.Expr, constants: Constants, order: int) -> BothSides:
        grid, weights = Grid(constants.number, order).over(self.law.supports)
        masses = weights * np.exp(grid.log(self.law.expr))
        masses = np.where(self._is_allowed(model, constants, grid, masses, order), masses, 0)
        on_surfaces = grid.at({entry: grid(value) for entry, value in self.problem.charted.items()})
        values = self._parts[model](grid), on_surfaces(loss)
        return BothSides(*(np.where(masses > 0, masses * one, 0).sum() / masses.sum() for one in values))

    def _is_allowed(self, model: Density, constants: Constants, grid: Grid, masses: Array, order: int) -> Array:
        """Off the zeros of the model, which must be the same states for all values of the parameters."""
        allowed = (grid.log(model.expr) != -np.inf) | (masses == 0)
        if not allowed.all() and not all(map(is_discrete, model.supports.values())):
            raise Inconclusive("the model is 0 on a part of its support")
        if not self._seen and not allowed.all():
            self._zeros = model, constants
        first: Array = self._seen.setdefault(order, allowed)
        if not np.array_equal(first, allowed):
            raise Inconclusive("the zeros of the model move with a parameter")
        return allowed
