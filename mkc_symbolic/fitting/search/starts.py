"""Points to start from, most plausible first, in whatever units the data have."""

from collections.abc import Iterator

import numpy as np
import sympy as sp

from ...errors import InputError
from ...export.lowered.differentiation import differentiate
from ...notation import Structure
from ..data import Array
from ..problem.residuals import residuals
from ..problem.risk import Risk, moved_to
from ..problem.unknowns import Unknowns
from .magnitudes import magnitudes
from .symmetry import all_alike, uneven

_RANDOM_STARTS, _WIDENED_STARTS = 200, 3
_RESCALED = 20  # parameters whose order of magnitude is searched for
_LEAPS = 20  # by a factor of 100, in that search


def starts(problem: Unknowns, risk: Risk, given: dict[int, float]) -> Iterator[Array]:
    """Each is allowed, has a finite loss, and agrees with the values that the user gave."""
    given = _nudged(problem, risk, given)
    for trial, guess in enumerate(_guesses(problem, risk, given)):
        guess[list(given)] = list(given.values())
        if trial < _WIDENED_STARTS:
            guess = _widened(risk, guess, given)
        if risk.value(guess) < np.inf:
            yield guess
        if len(given) == len(guess):
            return


def _nudged(problem: Unknowns, risk: Risk, given: dict[int, float]) -> dict[int, float]:
    """An array whose entries were given all alike, often just for its shape, is moved a little."""
    known = np.array([given.get(k, np.nan) for k in range(problem.layout.size)])
    if not (jitter := uneven(problem) * all_alike(problem, known)).any():
        return given
    moved = known + jitter / 10 * magnitudes(problem, risk.sample, np.where(jitter == 0, known, np.nan))
    return {k: moved[k] if risk.region.lo[k] < moved[k] < risk.region.hi[k] else known[k] for k in given}


def _guesses(problem: Unknowns, risk: Risk, given: dict[int, float]) -> Iterator[Array]:
    region, count, rng = risk.region, len(problem.symbols), np.random.default_rng(0)
    bounded = np.isfinite(region.lo) | np.isfinite(region.hi)
    (centres, widths), signs = _locations(problem, risk), _signs(problem)
    located = ~np.isnan(centres)
    known = centres.copy()
    known[list(given)] = list(given.values())
    sizes = np.ones(count) if risk.is_quadratic else magnitudes(problem, risk.sample, known)
    inside = region.outward(np.log(sizes) * (np.isfinite(region.lo) * 1.0 - np.isfinite(region.hi)))[0]
    jitter = sizes * uneven(problem)
    plain = np.where(np.isnan(known), np.where(bounded, inside * np.exp(jitter / sizes), signs * sizes + jitter), known)
    # A step in one parameter at a time finds the order of magnitude, which a gradient does slowly.
    chosen = ~located & ~np.isin(np.arange(count), list(given)) & (bounded | (jitter == 0))
    first = plain if risk.is_quadratic else _rescaled(risk, _widened(risk, plain, given), chosen)
    yield first.copy()
    point, inward = risk.at(first), np.nan_to_num(region.inward(first), posinf=0, neginf=0)
    units = np.where(sizes != 1, sizes, point.size / point.spread if point else 1)
    units = np.where(first != 0, np.abs(first), units)
    units = np.where((units > 0) & (units < np.inf) & (np.abs(np.log10(units)) > 2), units, 1)

    def placed(free: Array, shift: Array, aside: Array) -> Array:
        guess = np.where(bounded, region.outward(inward + shift)[0], free * units)
        return np.where(located, centres + widths @ aside, guess)

    for seed, level in enumerate((0.5, 0.0, -1.0, 0.1), 1):
        levels = level + uneven(problem, seed)
        yield placed(levels, levels, np.full(count, level))
    yield plain
    for trial in range(_RANDOM_STARTS):
        spread = 1 + trial // 20
        free = rng.normal(size=count) * np.exp(rng.normal(size=count) * (spread - 1)) + signs
        yield placed(free, rng.normal(size=count) * spread, rng.normal(size=count) * spread)


def _widened(risk: Risk, theta: Array, given: dict[int, float]) -> Array:
    """A support that moves with the parameters holds all the data once one of them has gone far enough."""
    for size in 4.0 ** np.arange(-20, 40) if risk.region.ties and not risk.region.contains(theta) else ():
        for k in (k for k in range(min(len(theta), _RESCALED)) if k not in given):
            for side in (1, -1):
                moved = theta + side * size * (np.arange(len(theta)) == k)
                if risk.region.contains(moved):
                    return moved
    return theta


def _rescaled(risk: Risk, theta: Array, chosen: Array) -> Array:
    part, places = risk.thinned(200), np.flatnonzero(chosen & (theta != 0))
    for k in [*places[:_RESCALED], *places[:_RESCALED][-2::-1]]:
        theta = min((_downhill(part, theta, k, factor) for factor in (100.0, 0.01)), key=part.value)
    return theta


def _downhill(risk: Risk, theta: Array, k: int, factor: float) -> Array:
    """Over a plateau and down a slope, but no further than its foot: beyond that, rounding can fake any value."""
    line = [moved_to(theta, k, theta[k] * factor**n) for n in range(_LEAPS + 1)]
    lowest, last, fall = np.inf, None, 0.0
    for option in line:
        if (value := risk.value(option)) == np.inf or (size := risk.size(option)) == np.inf:
            continue
        if value < lowest - 0.1 * size:
            theta, lowest = option, value
        elif last is not None and last - value < fall - 1e-9 * size:
            break
        last, fall = value, 0.0 if last is None else last - value
    return theta


def _locations(problem: Unknowns, risk: Risk) -> tuple[Array, Array]:
    """Least squares for the parameters of each residual, such as x - m or y - a - b x; NaN for the others.

    The matrix turns standard normal draws into moves that change a residual by about its spread.
    """
    count, sample, region = len(problem.symbols), risk.sample, risk.region
    centres, widths, roots = np.full(count, np.nan), np.zeros((count, count)), np.sqrt(sample.weights)
    for residual in residuals(problem):
        try:
            places, terms = problem.slopes(residual)
        except InputError:  # the model holds something that cannot be exported, though its loss does not
            continue
        if not np.isnan(centres[places]).all():
            continue
        lines = terms(np.zeros(count), sample.rows) * roots / np.linalg.norm(roots)
        sizes = np.linalg.norm(lines[1:], axis=1)
        if not (np.isfinite(lines).all() and np.isfinite(sizes).all() and sizes.all()):
            continue
        design, target = lines[1:].T / sizes, -lines[0]
        solution = np.linalg.lstsq(design, target, rcond=1e-13)[0]
        _, spreads, turns = np.linalg.svd(design, full_matrices=False)
        width = np.linalg.norm(design @ solution - target) * (turns.T / spreads * (spreads > 1e-13))
        width = np.nan_to_num(width) / sizes[:, None]
        lo, hi = region.lo[places], region.hi[places]
        margin = np.minimum(np.linalg.norm(width, axis=1) / 4, (hi - lo) / 4)
        margin = np.where(margin > 0, margin, np.minimum(1, (hi - lo) / 4))
        outside = ~((lo < solution / sizes) & (solution / sizes < hi))
        solution[outside] = (np.clip(solution / sizes, lo + margin, hi - margin) * sizes)[outside]
        rest = target - design[:, outside] @ solution[outside]
        solution[~outside] = np.linalg.lstsq(design[:, ~outside], rest, rcond=1e-13)[0]
        if ((lo < solution / sizes) & (solution / sizes < hi)).all():
            centres[places], widths[np.ix_(places, places[: width.shape[1]])] = solution / sizes, width
    return centres, widths


def _signs(problem: Unknowns) -> Array:
    """The sign of each parameter that confines the model.

    So a precision matrix starts at the identity, without our knowing that it is one.
    """
    signs, model = problem.layout.diagonal(Structure.SYMMETRIC).astype(float), problem.model
    if any(support.shape for support in model.supports.values()):
        return signs
    exponent = sp.Add(*(part.args[0] for part in sp.Mul.make_args(problem.density) if isinstance(part, sp.exp)))
    for k, symbol in enumerate(problem.symbols):
        effect = differentiate(exponent, symbol)
        effect = sp.factor(effect) if sp.count_ops(effect) < 30 else effect
        signs[k] = 1 if effect.is_nonpositive else -1 if effect.is_nonnegative else signs[k]
    return signs
