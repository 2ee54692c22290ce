"""Whether a fitted model has infinite mass. A loss without Z cannot notice that by itself."""

from collections.abc import Callable

import numpy as np
import sympy as sp

from ...analysis.signs import convergence
from ...bounded import within
from ...errors import InputError, TimeLimit
from ...export.lowered.lowering import held
from ...export.lowered.nodes import Element, Node
from ...limits import FIT_RETRIED, SEARCH_STEPS
from ...terms import Between, Int, MeasureSpace, Points, free
from ..data import Array, Sample
from ..problem.terms import terms_of
from ..problem.unknowns import Unknowns
from ..search.memory import Memory

_EXACT_ORDER = 1000  # of a power or a factorial that is worked out exactly
_SLICES = 3  # variables that are examined one by one
_FAR = 1e4  # from the data, in units of their spread
_FEW, _CLIMBED = 8, 2500  # coordinates among which a direction is sought by chance, and by its slopes
_CLIMBS = 100


def has_infinite_mass(problem: Unknowns, theta: Array, sample: Sample) -> bool:
    """For a conditional model, at a usual row's covariates and at two extreme ones."""
    supports, covariates = problem.model.supports, problem.model.density.given
    spaces = {x: s.entry.space for x, s in supports.items() if x not in covariates and s.is_product}
    endless = [x for x, space in spaces.items() if not space.is_finite_set]
    if not endless or not problem.settles_model:
        return False
    sample, density = sample.thinned(1000), problem.density
    is_plain = len(theta) <= FIT_RETRIED and not any(support.shape for support in supports.values())
    sliced = endless[:_SLICES] if is_plain else []
    try:
        for row in _anchors(problem, sample.rows):
            if any(_slice_diverges(problem, density, theta, sample, row, x, spaces[x]) for x in sliced):
                return True
            if (len(spaces) > 1 or not sliced) and _grows(problem, theta, sample, row, spaces):
                return True
    except InputError:  # the model holds something that cannot be exported, though its loss does not
        pass
    return False


def _anchors(problem: Unknowns, rows: Array) -> Array:
    given = [rows[:, place] for x, place in problem.model.places(rows.shape[1]) if x in problem.model.density.given]
    order = np.argsort(np.hstack(given or [rows]).sum(1))
    return rows[order[[len(rows) // 2, 0, -1] if given else [len(rows) // 2]]]


def _slice_diverges(
    problem: Unknowns,
    density: sp.Expr,
    theta: Array,
    sample: Sample,
    row: Array,
    variable: sp.Symbol,
    space: MeasureSpace,
) -> bool:
    """Along one variable, with the others at a row of the data."""
    lowering, spread = problem.lowering, sample.rows.std(0)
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


def _grows(problem: Unknowns, theta: Array, sample: Sample, row: Array, spaces: dict[sp.Basic, MeasureSpace]) -> bool:
    """Climbs towards the direction in which the model is highest far from the data, and looks further along it."""
    rows, rng = sample.rows, np.random.default_rng(0)
    lo, hi, whole = row.copy(), row.copy(), np.zeros(len(row), bool)
    for variable, place in problem.model.places(len(row)):
        if (space := spaces.get(variable)) is not None and not isinstance(space, Points) and not free(space):
            lo[place], hi[place], whole[place] = float(space.lo), float(space.hi), not isinstance(space, Between)
    if np.isfinite([lo, hi]).all():
        return False
    moving, log_density = lo < hi, problem.compile([sp.log(problem.density)])
    lo, hi, whole, centre, spread = lo[moving], hi[moving], whole[moving], rows.mean(0)[moving], rows.std(0)[moving]
    spread, count = np.where(spread > 0, spread, 1), len(centre)
    is_everywhere = moving.all() and not whole.any() and np.isinf([lo, hi]).all()

    def heights(directions: Array, distance: float, undefined: float = -np.inf) -> Array:
        points = directions * (distance / np.sqrt(np.einsum("ij,ij->i", directions, directions)))[:, None]
        points *= spread
        points += centre
        if not is_everywhere:
            moved, points = np.where(whole, np.round(points), points), np.tile(row, (len(points), 1))
            points[:, moving] = np.clip(moved, lo + 1e-9 * ~whole, hi - 1e-9 * ~whole)
        return np.nan_to_num(log_density(theta, points)[0], nan=undefined)

    # A tail that falls like a power in every direction must do so faster than the volume grows.
    directions = rng.normal(size=(50, count))
    directions = np.where(
        np.isfinite(lo), np.abs(directions), np.where(np.isfinite(hi), -np.abs(directions), directions)
    )
    endless = ~np.isfinite(hi - lo)
    rises = np.diff([heights(directions * endless, distance, np.nan) for distance in (1e40, 1e50, 1e60)], axis=0)
    if not whole[endless].any() and (np.abs(rises / np.log(1e10) + endless.sum() / 2) < endless.sum() / 2 - 1e-9).all():
        return True
    best, level = np.zeros(count), heights(directions[:1], 0.0)[0]
    for width in np.geomspace(1, 1e-3, 30 if 1 < count <= _FEW else 1):
        directions = best + width * rng.normal(size=(100, count))
        best = directions[np.argmax(heights(directions, _FAR))]
        best /= np.linalg.norm(best)
    if 2 < count <= _CLIMBED:
        best = _climbed(lambda directions: heights(directions, _FAR) - level, best, 1e-3 if whole.any() else 1e-7)
    near, far, further = (heights(best[None], distance)[0] for distance in (1, _FAR, 100 * _FAR))
    # In small units, the model may turn down only much further out.
    turns = any(heights(best[None], distance, np.nan)[0] < further for distance in (1e12, 1e24, 1e48))
    return bool(near < far < further and not turns)


def _climbed(heights: Callable[[Array], Array], best: Array, stride: float) -> Array:
    """Quasi-Newton steps towards a height above 0. Chance would not find one direction among hundreds."""
    axes, memory, last, slow = np.eye(len(best)), Memory(20), None, 0
    options = np.vstack([best, axes, -axes])
    best = options[np.argmax(heights(options))]
    for _ in range(_CLIMBS):
        height, *beside = heights(np.vstack([best, best + stride * axes]))
        slope = (height - np.array(beside)) / stride
        if height > 0 or not np.isfinite(slope).all() or not slope.any():
            break
        if last is None:
            memory.stretch = 0.3 / np.linalg.norm(slope)
        else:
            memory.pairs.append((best - last[0], slope - last[1]))
        options = best + 2.0 ** np.arange(-6, 4)[:, None] * memory.step(slope, lambda pull: pull)
        gains = heights(options) - height
        slow = slow + 1 if gains.max() < 1e-2 * -height else 0
        if slow > 2 or not gains.max() > 0:
            break
        last, best = (best, slope), options[np.argmax(gains)]
    return best
