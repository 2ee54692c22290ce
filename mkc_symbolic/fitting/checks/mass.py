"""Whether a fitted model has infinite mass. A loss without Z cannot notice that by itself."""

import numpy as np
import sympy as sp

from ...analysis.signs import convergence
from ...bounded import within
from ...errors import InputError, TimeLimit
from ...export.lowered.lowering import held
from ...export.lowered.nodes import Element, Node
from ...limits import SEARCH_STEPS
from ...terms import Between, Int, MeasureSpace, Points, free
from ..data import Array, Sample
from ..problem.terms import terms_of
from ..problem.unknowns import Unknowns

_EXACT_ORDER = 1000  # of a power or a factorial that is worked out exactly
_SLICES = 3  # variables that are examined one by one


def has_infinite_mass(problem: Unknowns, theta: Array, sample: Sample) -> bool:
    supports, density = problem.model.supports, problem.lower(problem.model.density.expr)
    spaces = {x: s.entry.space for x, s in supports.items()}
    endless = [x for x, space in spaces.items() if not space.is_finite_set]
    if not endless or problem.missing(density):
        return False
    sample = sample.thinned(1000)
    sliced = [] if any(support.shape for support in supports.values()) else endless[:_SLICES]
    try:
        if any(_slice_diverges(problem, density, theta, sample, x, spaces[x]) for x in sliced):
            return True
        return (len(supports) > 1 or not sliced) and _grows(problem, density, theta, sample, spaces)
    except InputError:  # the model holds something that cannot be exported, though its loss does not
        return False


def _slice_diverges(
    problem: Unknowns, density: sp.Expr, theta: Array, sample: Sample, variable: sp.Symbol, space: MeasureSpace
) -> bool:
    """Along one variable, with the others at a row of the data."""
    lowering, spread = problem.lowering, sample.rows.std(0)
    row = sample.rows[np.argsort(sample.rows.sum(1))[len(sample.rows) // 2]]
    space = space.func(*map(problem.lower, space.args))
    values = [*zip(problem.symbols, theta, strict=True), *zip(lowering.variables, row, strict=True)]
    verdict = _symbolic_verdict(problem.with_fixed(Int(density, lowering(variable), space)), dict(values))
    if verdict is not None:
        return bool(verdict == "+oo")
    if space.is_counting and _falls_far_out(problem, density, theta, row, variable, space):
        return False
    if isinstance(space, Between):  # the quadrature looks for the mass at distances of about 1 from 0
        column = list(problem.model.supports).index(variable)
        centre, width = sp.Rational(row[column]), sp.Rational(spread[column] or 1)
        density = density.xreplace({lowering(variable): centre + width * lowering(variable)})
        space = Between((space.lo - centre) / width, (space.hi - centre) / width)
    return bool(problem.compile([sp.log(held(density, lowering(variable), space))])(theta, row[None]) == np.inf)


def _falls_far_out(
    problem: Unknowns, density: sp.Expr, theta: Array, row: Array, variable: sp.Symbol, space: MeasureSpace
) -> bool:
    """A series such as Poisson's may peak beyond the reach of the summation."""
    column = np.arange(len(row)) == list(problem.model.supports).index(variable)
    points = [
        np.where(column, side * 1e40, row) for side, end in zip((-1, 1), space.args, strict=True) if end.is_infinite
    ]
    return bool((problem.compile([sp.log(density)])(theta, np.reshape(points, (-1, len(row)))) < -1e30).all())


def _symbolic_verdict(mass: sp.Expr, values: dict[sp.Symbol, float]) -> str | None:
    # The test of convergence reads the leading term of a formula, such as that of a polynomial with an array for its
    # coefficients.
    mass = mass.replace(
        lambda part: part.has(Element) and terms_of(part) is not None, lambda t: sp.Add(*terms_of(t) or ())
    )
    # sympy works out a rational power or a factorial in full, however long it is, and cannot be interrupted in that.
    orders = [power.exp for power in mass.atoms(sp.Pow)] + [term.args[0] for term in mass.atoms(sp.gamma)]
    floats = {symbol: sp.Float(value) for symbol, value in values.items()}
    is_huge = any(abs(n) > _EXACT_ORDER for one in orders for n in one.xreplace(floats).atoms(sp.Float))
    if is_huge or mass.atoms(Node) - values.keys():
        return None
    exact = mass.xreplace({symbol: sp.Rational(f"{value:.15g}") for symbol, value in values.items()})
    try:
        return within(SEARCH_STEPS, convergence, exact)
    except TimeLimit:
        return None


def _grows(
    problem: Unknowns, density: sp.Expr, theta: Array, sample: Sample, spaces: dict[sp.Basic, MeasureSpace]
) -> bool:
    """Climbs towards the direction in which the model is highest far from the data, and looks further along it."""
    rows, rng, log_density = sample.rows, np.random.default_rng(0), problem.compile([sp.log(density)])
    lo, hi, whole = rows[0].copy(), rows[0].copy(), np.zeros(rows.shape[1], bool)
    for variable, place in problem.model.places(rows.shape[1]):
        space = spaces[variable]
        if not isinstance(space, Points) and not free(space):
            lo[place], hi[place], whole[place] = float(space.lo), float(space.hi), not isinstance(space, Between)
    if np.isfinite([lo, hi]).all():
        return False
    centre, spread = rows.mean(0), np.where(rows.std(0) > 0, rows.std(0), 1)

    def heights(directions: Array, distance: float, undefined: float = -np.inf) -> Array:
        points = centre + distance * spread * directions / np.linalg.norm(directions, axis=1, keepdims=True)
        points = np.clip(
            np.where(whole, np.round(points), points), lo + 1e-9 * (lo < hi) * ~whole, hi - 1e-9 * (lo < hi) * ~whole
        )
        return np.nan_to_num(log_density(theta, points)[0], nan=undefined)

    # A tail that falls like a power in every direction must do so faster than the volume grows.
    directions = rng.normal(size=(50, len(centre)))
    directions = np.where(
        np.isfinite(lo), np.abs(directions), np.where(np.isfinite(hi), -np.abs(directions), directions)
    )
    endless = ~np.isfinite(hi - lo)
    rises = np.diff([heights(directions * endless, distance, np.nan) for distance in (1e40, 1e50, 1e60)], axis=0)
    if not whole[endless].any() and (np.abs(rises / np.log(1e10) + endless.sum() / 2) < endless.sum() / 2 - 1e-9).all():
        return True
    best = np.zeros(len(centre))
    for width in np.geomspace(1, 1e-3, 30):
        directions = best + width * rng.normal(size=(100, len(centre)))
        best = directions[np.argmax(heights(directions, 1e4))]
        best /= np.linalg.norm(best)
    near, far, further = (heights(best[None], distance)[0] for distance in (1, 1e4, 1e6))
    # In small units, the model may turn down only much further out.
    turns = any(heights(best[None], distance, np.nan)[0] < further for distance in (1e12, 1e24, 1e48))
    return bool(near < far < further and not turns)
