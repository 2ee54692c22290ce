"""At each node, what has the contraction as its mean under p. Terms that are free of q, such as entropies, are left
out: they are the same for all values of the parameters."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import sympy as sp

from ...densities import Density
from ...densities.alignment import formula_on, in_variables_of, kernel_for
from ...densities.indexed import spelled_out
from ...errors import Inconclusive
from ..conditional import Conditional
from ..diffusion import Diffusion
from ..jumps import Jumps
from ..likelihood import Likelihood
from ..marginalization import Marginalization
from ..mixture import Mixture
from ..operator import Operator
from ..rules.rule import keeps, rule_of
from ..transitions import stays_inside
from .grid import Grid
from .nodes import Array

AtNodes: TypeAlias = Callable[[Grid], Array]


def contraction_at_nodes(operator: Operator, p: Density, q: Density) -> AtNodes:
    """Both are in the same coordinates, and p's formula is taken to be 0 where q's is. Raises ``Inconclusive``."""
    parts = [(_of_one(rule.operator, p, q), weight) for rule, weight in rule_of(operator).summands()]
    return lambda grid: sum(grid(weight) * part(grid) for part, weight in parts)


def _of_one(operator: Operator, p: Density, q: Density) -> AtNodes:
    match operator if keeps(operator, "apply", "factor") else None:
        case Diffusion() as flow:
            return _of_diffusion(flow, p, q)
        case Jumps() as flow:
            return _of_jumps(flow, p, q)
        case Likelihood():
            return (lambda grid: -grid.log(q.expr)) if q.normalized else _of_marginal([], q)
        case Marginalization() as projection:
            return _of_marginal(projection._kept(q), q)
        case Mixture() as mixture:
            return _of_mixture(mixture, q)
        case Conditional() as channel:
            return _of_kernel(channel, q)
    raise Inconclusive(f"the contraction of a {type(operator).__name__} is not computed in floating point")


def _of_diffusion(flow: Diffusion, p: Density, q: Density) -> AtNodes:
    """½ sᵀ · variance · s, where s is the gradient of log(p/q)."""
    variance = flow._coefficients(q)[0].todok()

    def rate(grid: Grid) -> Array:
        slopes = [grid.score(p.expr, var) - grid.score(q.expr, var) for var in q.variables]
        return sum(grid(entry) * slopes[i] * slopes[j] for (i, j), entry in variance.items()) / 2

    return rate


def _of_jumps(flow: Jumps, p: Density, q: Density) -> AtNodes:
    """The rate of each jump from x to y times u - 1 - log u, where u = (p/q)(y) / (p/q)(x)."""
    jumps = [(move, rate, stays_inside(move, q.supports)) for move, rate in flow._jumps_on(q)]
    if any(p.supports[var] != q.supports[var] for move, _, _ in jumps for var in move):
        raise Inconclusive("a jump leaves the support of the data")

    def rate(grid: Grid) -> Array:
        total: Array = 0.0
        here = grid.log(p.expr) - grid.log(q.expr)
        for move, speed, inside in jumps:
            target = grid.at({var: grid(to) for var, to in move.items()})
            gap = target.log(p.expr) - (model := target.log(q.expr)) - here
            happens = grid(inside) & (model != -np.inf) & (grid(speed) != 0)
            total = total + np.where(happens, grid(speed) * (np.expm1(gap) - gap), 0)
        return total

    return rate


def _formula(law: Density) -> AtNodes:
    return lambda grid: np.exp(grid.log(law.expr))


def _of_marginal(kept: list[sp.Expr], q: Density) -> AtNodes:
    dropped = {var: support for var, support in q.supports.items() if var not in kept}
    if any(q.supports[var].has(*dropped) for var in kept):
        raise Inconclusive("the range of a variable that is kept depends on one that is dropped")
    return lambda grid: np.log(grid.total(dropped, _formula(q))) - grid.log(q.expr)


def _of_mixture(mixture: Mixture, q: Density) -> AtNodes:
    """The model is taken as it stands."""
    noise = in_variables_of(spelled_out(mixture.noise), q)
    at_data, at_noise = formula_on(noise, q.supports), formula_on(q, noise.supports)

    def lost(grid: Grid) -> Array:
        share = grid(mixture.weight)
        rest = (1 - share) / (1 if noise.normalized else grid.total(noise.supports, _formula(noise)))

        def of_noise(inside: Grid) -> Array:
            mass = rest * _formula(noise)(inside)
            return np.where(mass == 0, 0, mass * np.log(mass + share * np.exp(inside.log(at_noise))))

        of_data = np.log(rest * grid(at_data) + share * _formula(q)(grid)) - grid.log(q.expr)
        return of_data + grid.total(noise.supports, of_noise) / share

    return lost


def _of_kernel(channel: Conditional, q: Density) -> AtNodes:
    kernel = kernel_for(channel.kernel, q)
    if any(support.has(*q.variables) for support in kernel.supports.values()):
        raise Inconclusive("the range of the kernel's output depends on its input")

    def of_output(grid: Grid) -> Array:
        image = grid.total(q.supports, lambda inside: np.exp(inside.log(kernel.expr) + inside.log(q.expr)))
        chance = np.exp(grid.log(kernel.expr))
        return np.where(chance == 0, 0, chance * np.log(image))

    return lambda grid: grid.total(kernel.supports, of_output) - grid.log(q.expr)
