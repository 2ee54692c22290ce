"""Type II: how a jump process or a diffusion and a model fill the slots of its theorem.

The rate of contraction is linear in the generator, so each group of moves, and each coordinate, is taken alone.
"""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from typing import Any

import sympy as sp

from ..analysis.context import guarded
from ..derivation.factors import Factors
from ..derivation.flows.boundaries import check_boundaries
from ..derivation.flows.coefficients import require_rate, require_variance
from ..derivation.instantiate import Domain, Setup
from ..derivation.symmetry import once
from ..derivation.work import Work
from ..errors import InputError
from ..operators import Diffusion
from ..supports.angles import TURN, periodic, turns
from ..terms import Line, Points, free
from ..theory import generator, jumps
from ..theory import lemma5_diffusion as diffusion

Jump = tuple[dict[Any, Any], Any]
_MOST_TURNS = 16  # of a jump that stretches the circle
_ALONE = (
    "the rate is linear in the generator, so each part is taken alone, on the law of the variables that it moves "
    "given the others: there the factors of the model that do not hold them are a part of Z"
)


def inward_jumps(listed: list[Jump], work: Work) -> dict[frozenset[Any], list[Jump]]:
    """The jumps in our symbols, by the variables that they move."""
    groups = defaultdict(list)
    for move, rate in listed:
        ours = {work.inward(var): work.inward(target) for var, target in move.items()}
        ours |= {var: _unreduced(ours[var]) for var in ours.keys() & work.problem.circles}
        if ours := {var: target for var, target in ours.items() if var != target}:
            groups[frozenset(ours)].append((ours, work.inward(rate)))
    return groups


def _unreduced(angle: sp.Expr) -> sp.Expr:
    """The same angle, without the Mod that keeps it on one turn."""
    return sp.Add(
        *(one.args[0] if isinstance(one, sp.Mod) and one.args[1] == TURN else one for one in sp.Add.make_args(angle))
    )


def of_jumps(listed: list[Jump], work: Work) -> Any:
    groups = inward_jumps(listed, work)
    if not work.at_data:
        check_rates(groups, work)
    if work.problem.alive is not sp.true:
        work.journal.needs(
            "support", "the data lie where the model is positive, and jumps out of that set are left out"
        )
    if len(work.problem.spaces) > 1 or work.at_data:
        work.journal.unchecked(_ALONE)
    if not all(space.is_finite_set for space in work.problem.spaces.values()):
        work.journal.needs("integrability", "the mean rate of jumps, and the mean of each term of the loss, are finite")
    return sp.Add(*(_of_moves(moved, group, work) for moved, group in groups.items()))


def check_rates(groups: Mapping[frozenset[Any], list[Jump]], work: Work) -> None:
    problem = work.problem
    for moved, group in groups.items():
        for move, rate in (jump for jump in group if not jump[1].is_Number):
            inside = (
                problem.region.member(move[var], problem.spaces[var].xreplace(move)) for var in moved - problem.circles
            )
            lands = sp.And(problem.allowed(moved).xreplace(move), *inside)
            require_rate(rate, problem.region.decided(lands), work)


def _of_moves(moved: frozenset[Any], group: list[Jump], work: Work) -> Any:
    angles, losses = moved & work.problem.circles, []
    for is_rigid in True, False:
        if part := [jump for jump in group if _turns_rigidly(jump[0], angles) == is_rigid]:
            local = work.problem.around(moved, *(term for move, rate in part for term in (*move.values(), rate)))
            action = sp.Tuple(*(sp.Tuple(rate, *(sp.Tuple(*pair) for pair in move.items())) for move, rate in part))
            losses.append(once(partial(_of_local_moves, moved, part, is_rigid, local, work), local, action, work))
    return sp.Add(*losses)


def _turns_rigidly(move: dict[Any, Any], angles: frozenset[sp.Symbol]) -> bool:
    """Whether the move takes the turns of its angles one to one onto turns, as a rotation or a reflection does."""
    if any(turns(target, angle) != 0 for var, target in move.items() if var not in angles for angle in angles):
        return False
    counts = [[turns(move[var], angle) for angle in angles] for var in angles]
    return not angles or (None not in sp.flatten(counts) and abs(sp.Matrix(counts).det()) == 1)


def _windings(target: sp.Expr, local: Factors, work: Work) -> range:
    """The numbers of turns that may have to be taken off a target to bring it between -π and π."""
    ranges = {var: sp.AccumBounds(*space.args) for var, space in local.spaces.items() if not isinstance(space, Points)}
    ranges |= {var: sp.AccumBounds(min(s.args), max(s.args)) for var, s in local.spaces.items() if var not in ranges}
    is_plain = free(target) <= ranges.keys() and target.atoms(sp.Function) <= target.atoms(sp.sin, sp.cos, sp.exp)
    bounds = target.xreplace(ranges) / TURN + sp.S.Half if is_plain else None
    ends = bounds.args if isinstance(bounds, sp.AccumBounds) else [bounds]
    if not all(end is not None and end.is_comparable and abs(end) < _MOST_TURNS for end in ends):
        raise InputError(
            f"the jump to {work.twins.outward(target)} is no rotation or reflection of the circle, and it is not known "
            f"to wind round it fewer than {_MOST_TURNS} times: give its constants values, and write it without cases"
        )
    return range(sp.floor(ends[0]), max(sp.floor(ends[0]) + 1, sp.ceiling(ends[-1])))


def _of_local_moves(moved: frozenset[Any], group: list[Jump], is_rigid: bool, local: Factors, work: Work) -> Any:
    """Angles jump on the line. Under a rigid move every formula repeats there; any other is cut into its windings."""
    angles = moved & local.circles
    unrolled = angles if is_rigid else frozenset()
    spaces = {var: Line if var in angles else space for var, space in local.spaces.items() if var in moved}
    x, y = tuple(spaces), tuple(sp.Dummy(f"{var.name}'", real=True) for var in spaces)

    def delta(var: Any, end: Any, target: Any) -> Any:
        if var in angles - unrolled:  # -π and π are one point, which must count once
            landings = sp.Add(*(sp.DiracDelta(end - target + n * TURN) for n in _windings(target, local, work)))
            return guarded(sp.And(*((-sp.pi <= one) & (one < sp.pi) for one in (var, end))), sp.S.One) * landings
        return sp.KroneckerDelta(end, target) if spaces[var].is_counting else sp.DiracDelta(end - target)

    rates = sp.Add(*(periodic(rate, unrolled) * sp.Mul(*map(delta, x, y, map(move.get, x))) for move, rate in group))
    values = {
        generator.q(generator.x): (periodic(local.positive, unrolled), [x]),
        jumps.w(generator.x, jumps.y): (rates, [x, y]),
    }
    is_whole = len(x) == len(work.problem.spaces) and not work.at_data
    domain = Domain(spaces, periodic(local.allowed(x), unrolled), is_whole, is_relative=True)
    loss = work.loss(Setup(jumps.objective, values, {"X": domain}, {generator.x: x}, sums_model=True), local)
    if loss.has(sp.DiracDelta):
        raise InputError("a jump piles mass onto a null set, so the law stops having a density: use a one-to-one move")
    return loss


def variance_of(operator: Diffusion, work: Work) -> dict[tuple[Any, Any], Any]:
    """The entries that are not 0, by their pair of variables."""
    matrix, variables = operator._coefficients(work.model)[0], list(map(work.inward, work.model.variables))
    return {(variables[i], variables[j]): work.inward(entry) for (i, j), entry in sorted(matrix.todok().items())}


def of_diffusion(variance: Mapping[tuple[Any, Any], Any], work: Work) -> Any:
    """``variance`` has an entry for each pair of variables whose noises are correlated, and for each that moves."""
    if not work.at_data:
        require_variance(variance, work)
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
