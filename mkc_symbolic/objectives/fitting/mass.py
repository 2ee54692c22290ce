"""Whether a fitted model has infinite mass. A loss without Z cannot notice that by itself."""

from typing import Any

import numpy as np
import sympy as sp

from ...bounded import attempt
from ...densities.supports import Power, space_of
from ...errors import InputError, TimeLimit
from ...terms import Between, Int, Points, free
from ..export.lowering import held
from ..export.nodes import Node
from .data import Sample, places
from .problem import Problem

_SECONDS = 3.0  # for a symbolic verdict on one variable
_SLICES = 3  # variables that are examined one by one


def has_infinite_mass(problem: Problem, theta: Any, sample: Sample) -> bool:
    supports, density = problem.lowering.supports, problem.lower(problem.spec.model.expr)
    spaces = {x: space_of(s.support if isinstance(s, Power) else s) for x, s in supports.items()}
    endless = [x for x, space in spaces.items() if not space.is_finite_set]
    if not endless or problem.missing(density):
        return False
    sample = sample.thinned(1000)
    try:
        if not any(isinstance(support, Power) for support in supports.values()):
            row = sample.rows[np.argsort(sample.rows.sum(1))[len(sample.rows) // 2]]
            if any(_slice_diverges(problem, density, theta, row, x, spaces[x]) for x in endless[:_SLICES]):
                return True
        return sample.rows.shape[1] > 1 and _grows(problem, density, theta, sample, spaces)
    except InputError:  # the model holds something that cannot be exported, though its loss does not
        return False


def _slice_diverges(problem: Problem, density: Any, theta: Any, row: Any, variable: Any, space: Any) -> bool:
    """Along one variable, with the others at a row of the data."""
    from ...tactics.signs import convergence

    lowering = problem.lowering
    space = space.func(*map(problem.lower, space.args))
    values = [*zip(problem.symbols, theta, strict=True), *zip(map(lowering, lowering.supports), row, strict=True)]
    mass = Int(density, lowering(variable), space)
    exact = problem.with_fixed(mass).xreplace({symbol: sp.Rational(f"{value:.12g}") for symbol, value in values})
    try:
        verdict = None if exact.has(Node) else attempt(convergence, exact, seconds=_SECONDS)
    except TimeLimit:
        verdict = None
    if verdict is not None:
        return bool(verdict == "+oo")
    return bool(problem.compile([sp.log(held(density, lowering(variable), space))])(theta, row[None]) == np.inf)


def _grows(problem: Problem, density: Any, theta: Any, sample: Sample, spaces: dict[Any, Any]) -> bool:
    """Climbs towards the direction in which the model is highest far from the data, and looks further along it."""
    rows, rng, log_density = sample.rows, np.random.default_rng(0), problem.compile([sp.log(density)])
    lo, hi, whole = rows[0].copy(), rows[0].copy(), np.zeros(rows.shape[1], bool)
    for variable, place in places(problem.lowering.supports, rows.shape[1], problem.lowering.layout):
        space = spaces[variable]
        if not isinstance(space, Points) and not free(space):
            lo[place], hi[place], whole[place] = float(space.lo), float(space.hi), not isinstance(space, Between)
    if np.isfinite([lo, hi]).all():
        return False
    centre, spread = rows.mean(0), np.where(rows.std(0) > 0, rows.std(0), 1)

    def heights(directions: Any, distance: float) -> Any:
        points = centre + distance * spread * directions / np.linalg.norm(directions, axis=1, keepdims=True)
        points = np.clip(
            np.where(whole, np.round(points), points), lo + 1e-9 * (lo < hi) * ~whole, hi - 1e-9 * (lo < hi) * ~whole
        )
        return np.nan_to_num(log_density(theta, points)[0], nan=-np.inf)

    best = np.zeros(len(centre))
    for width in np.geomspace(1, 1e-3, 30):
        directions = best + width * rng.normal(size=(100, len(centre)))
        best = directions[np.argmax(heights(directions, 1e4))]
        best /= np.linalg.norm(best)
    near, far, further = (heights(best[None], distance)[0] for distance in (1, 1e4, 1e6))
    return bool(near < far < further)
