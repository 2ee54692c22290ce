"""Type II: how a jump process or a diffusion and a model fill the slots of its theorem.

The rate of contraction is linear in the generator, so each group of moves, and each coordinate, is taken alone.
"""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from typing import Any

import sympy as sp

from ..errors import InputError
from ..operators import Diffusion
from ..operators.lemmas import diffusion, generator, jumps
from ..terms import Line
from .alike import once
from .boundaries import check_boundaries
from .problem import Problem
from .reading import Domain, Setup
from .work import Work

Jump = tuple[dict[Any, Any], Any]
_ALONE = (
    "the rate is linear in the generator, so each part is taken alone, on the law of the variables that it moves "
    "given the others: there the factors of the model that do not hold them are a part of Z"
)


def inward_jumps(listed: list[Jump], work: Work) -> dict[frozenset[Any], list[Jump]]:
    """The jumps in our symbols, by the variables that they move."""
    groups = defaultdict(list)
    for move, rate in listed:
        ours = {work.inward(var): work.inward(target) for var, target in move.items()}
        if ours := {var: target for var, target in ours.items() if var != target}:
            groups[frozenset(ours)].append((ours, work.inward(rate)))
    return groups


def of_jumps(listed: list[Jump], work: Work) -> Any:
    groups = inward_jumps(listed, work)
    if len(work.problem.spaces) > 1 or work.at_data:
        work.journal.unchecked(_ALONE)
    if not all(space.is_finite_set for space in work.problem.spaces.values()):
        work.journal.needs("integrability", "the mean rate of jumps, and the mean of each term of the loss, are finite")
    return sp.Add(*(_of_moves(moved, group, work) for moved, group in groups.items()))


def _of_moves(moved: frozenset[Any], group: list[Jump], work: Work) -> Any:
    local = work.problem.around(moved, *(term for move, rate in group for term in (*move.values(), rate)))
    action = sp.Tuple(*(sp.Tuple(rate, *(sp.Tuple(*pair) for pair in move.items())) for move, rate in group))
    return once(partial(_of_local_moves, moved, group, local, work), local, action, work)


def _of_local_moves(moved: frozenset[Any], group: list[Jump], local: Problem, work: Work) -> Any:
    # On the circle a jump may pass the cut, where the model's own formula goes on.
    spaces = {var: Line if var in local.circles else space for var, space in local.spaces.items() if var in moved}
    x, y = tuple(spaces), tuple(sp.Dummy(f"{var.name}'", real=True) for var in spaces)

    def delta(var: Any, end: Any, target: Any) -> Any:
        return sp.KroneckerDelta(end, target) if spaces[var].is_counting else sp.DiracDelta(end - target)

    for _, rate in group:
        if local.region.sign(rate) not in ("positive", "nonnegative", "zero"):
            _require_rate(rate, local, work)
    rates = sp.Add(*(rate * sp.Mul(*map(delta, x, y, map(move.get, x))) for move, rate in group))
    values = {generator.q(generator.x): (local.positive, [x]), jumps.w(generator.x, jumps.y): (rates, [x, y])}
    is_whole = len(x) == len(work.problem.spaces) and not work.at_data
    domain = Domain(spaces, local.allowed(x), is_whole, is_relative=True)
    loss = work.loss(Setup(jumps.objective, values, {"X": domain}, {generator.x: x}, sums_model=True), local)
    if loss.has(sp.DiracDelta):
        raise InputError("a jump piles mass onto a null set, so the law stops having a density: use a one-to-one move")
    return loss


def _require_rate(rate: Any, local: Any, work: Work) -> None:
    if (point := local.region.violation(rate >= 0)) is not None:
        raise InputError(
            f"the rate {work.twins.outward(rate)} of a jump is negative at {work.twins.outward_point(point)}"
        )
    work.journal.needs("support", "the rate of a jump is not negative", rate >= 0)


def variance_of(operator: Diffusion, work: Work) -> dict[tuple[Any, Any], Any]:
    """The entries that are not 0, by their pair of variables."""
    matrix, variables = operator._coefficients(work.model)[0], list(map(work.inward, work.model.variables))
    return {(variables[i], variables[j]): work.inward(entry) for (i, j), entry in sorted(matrix.todok().items())}


def of_diffusion(variance: Mapping[tuple[Any, Any], Any], work: Work) -> Any:
    """``variance`` has an entry for each pair of variables whose noises are correlated, and for each that moves."""
    check_boundaries(variance, work)
    position = {var: n for n, var in enumerate(work.problem.spaces)}
    if len(position) > 1 or work.at_data:
        work.journal.unchecked(_ALONE)
    parts = [tuple(dict.fromkeys(pair)) for pair in variance if position[pair[0]] <= position[pair[1]]]
    return sp.Add(*(_of_entry(part, variance[part[0], part[-1]], work) for part in parts))


def _of_entry(x: tuple[Any, ...], entry: Any, work: Work) -> Any:
    """One entry of the variance: on its diagonal, or in two places off it. The theorem leaves the drift arbitrary."""
    local = work.problem.around(x, entry)
    sides = tuple(local.spaces[var].xreplace({other: sp.Dummy(real=True) for other in x}) for var in x)
    lemmas = diffusion.on_box(sides, frozenset({(0, 1)} if len(x) == 2 else ()))
    point = [(var,) for var in x]
    values = {lemmas.at(generator.q): (local.positive, point)}
    for i in range(len(x)):
        values |= {a: (entry / 2 if len(x) == 1 or i != j else sp.S.Zero, point) for j, a in lemmas.row(i)}
    data = dict(zip(lemmas.region.binders[::2], point, strict=True))
    return work.loss(Setup(lemmas.objective, values, {}, data), local)
