"""Pairs of laws on infinitely many states that an operator may be unable to tell apart."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

import sympy as sp

from ...bounded import attempt
from ...densities import Density, trials
from ...densities.expectations import expectation, normalised
from ...errors import MkcError
from ...operators import Diffusion, Grafting, Jumps, Lumping, Mixture, Operator
from ...supports import Circle, is_discrete, space_of
from .hypotheses import fills_support, stretches

Pair = tuple[Density, Density]
_SECONDS = 1.5


def blind_pairs(members: list[Operator], model: Density) -> Iterator[Pair]:
    """A plain law, and the same law reweighted by a ratio that such operators tend to leave alone."""
    if any(support.has(*model.variables) for support in model.supports.values()):
        return
    q = next(trials.product_laws(model.supports))
    if any(isinstance(member, Grafting) for member in members):
        options = [trials.shapes(var, support) for var, support in model.supports.items()]
        mixed = [sp.Mul(*(one[0] + sign * one[1] for one in options)) / 2 ** len(options) for sign in (1, -1)]
        yield trials.from_formula(mixed[0] + mixed[1], model.supports), trials.from_formula(mixed[0], model.supports)
    for ratio in dict.fromkeys(_ratios(members, model)):
        with suppress(MkcError):
            yield attempt(normalised, trials.from_formula(q.expr * ratio, model.supports, False), seconds=_SECONDS), q
    for member in members:
        if isinstance(member, Mixture) and len(model.variables) == 1:
            yield from _off_the_noise(member, q)
    if not fills_support(model) and len(runs := stretches(model) or []) > 1 and Circle not in model.supports.values():
        (var,) = model.variables
        cells = [(var >= low) & (var <= high) for low, high in runs]
        with suppress(MkcError):
            first, second = (_on_cells(q, cells, weight) for weight in (2, 1))
            yield first, second


def _on_cells(q: Density, cells: list[sp.Basic], first: int) -> Density:
    weights = sp.Piecewise((first, cells[0]), *((1, cell) for cell in cells[1:]), (0, True))
    return attempt(normalised, trials.from_formula(q.expr * weights, q.supports, False), seconds=_SECONDS)


def _ratios(members: list[Operator], model: Density) -> Iterator[sp.Expr]:
    for member in members:
        cells = member.cells[:2] if isinstance(member, Lumping) else _barriers(member, model)
        yield from (sp.Piecewise((2, cell), (1, True)) for cell in cells)
        for move, _ in member._jumps_on(model) if isinstance(member, Jumps) else ():
            for var, target in move.items():
                if (step := abs(target - var)).is_Integer and step > 2 and is_discrete(model.supports[var]):
                    yield sp.Piecewise((2, sp.Eq(sp.Mod(var, step), 0)), (1, True))
                elif step.is_number and model.supports[var] is Circle and (turns := step / (2 * sp.pi)).is_Rational:
                    yield 2 + sp.cos(turns.q * var)
    for var, support in model.supports.items():
        if is_discrete(support) and not isinstance(support, sp.FiniteSet):
            yield 2 + (-1) ** var


def _barriers(operator: Operator, model: Density) -> Iterator[sp.Basic]:
    """The stretches between the points at which a diffusion stands still."""
    if not isinstance(operator, Diffusion) or len(model.variables) > 1:
        return
    (var,), variance = model.variables, operator._coefficients(model)[0][0]
    (low, high), ends = space_of(model.supports[var]).args, standstills(variance, var, model)
    ends = ends if model.supports[var] is Circle or not ends else [low, *ends, high]
    yield from ((var > left) & (var < right) for left, right in pairwise(ends))


def standstills(variance: sp.Expr, var: sp.Expr, model: Density) -> list[sp.Expr]:
    """Zeros of a variance, in order. They are hints, and may not be all."""
    with suppress(MkcError, NotImplementedError, TypeError, ValueError):
        zeros = attempt(sp.solveset, variance, var, sp.Interval(*space_of(model.supports[var]).args), seconds=_SECONDS)
        return sorted(zeros) if isinstance(zeros, sp.FiniteSet) else []
    return []


def _off_the_noise(operator: Mixture, q: Density) -> Iterator[tuple[Density, Density]]:
    """Mass is moved between two stretches that the noise does not reach."""
    ((var, support),), reach = q.supports.items(), space_of(*operator.noise.supports.values())
    ends = (sp.Min(*reach.args), sp.Max(*reach.args))
    for end, way, room in zip(ends, (-1, 1), space_of(support).args, strict=False):
        if end.is_number and end.is_finite and room.is_number and way * (room - end) > 0:
            unit = 1 if is_discrete(support) else min(sp.S.One, way * (room - end) / 2)
            stretches = [(way * (var - end) > n * unit) & (way * (var - end) <= (n + 1) * unit) for n in (0, 1)]
            masses = [expectation(q, sp.Piecewise((1, one), (0, True))) for one in stretches]
            if 0 not in masses:
                ratio = sp.Piecewise((1 + masses[1], stretches[0]), (1 - masses[0], stretches[1]), (1, True))
                yield trials.from_formula(q.expr * ratio, q.supports), q
