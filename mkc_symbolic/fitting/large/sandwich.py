"""The errors of a large fit, H^-1 J H^-1 / n. Nothing else in a large fit must hold a matrix of all the scalars."""

import math
import timeit
from functools import partial

import numpy as np
from scipy.linalg import eigh, lapack

from ...bounded import report, seconds_left
from ...errors import TimeLimit
from ..checks import wording
from ..data import Array, Sample
from ..problem.scatter import scatter
from ..problem.setting import FitSetting
from ..problem.unknowns import Unknowns
from ..result import Errors
from .hessian import hessian
from .mean_loss import MeanLoss, Spot
from .scales import Scales

_WEAK = 1e-3  # an eigenvalue of the unit-diagonal Hessian that is measured again, by central differences
_SLOPES = 2**22  # that are held in memory at once
_TIMED = 20  # gradients, from which the time for all is foreseen


def sandwich(setting: FitSetting, theta: Array, void: Array, known_flat: Array) -> Errors:
    """The ``void`` scalars are held where they are, and have no errors."""
    loss, places = MeanLoss(setting), np.flatnonzero(~void)
    spot = loss.at(theta)
    assert spot is not None
    _require_time(len(theta), (5 * len(places) + len(setting.tallied.rows)) * len(places) ** 2 * _seconds_of_one_flop())
    scales = Scales(loss, spot, draws=4, probes=8)
    matrix = hessian(scales, spot, places, partial(_foresee, loss))
    report("inverting the Hessian", 0.8)
    bends = np.abs(np.diag(matrix))
    units = np.where(bends > 1e-7, bends**-0.5, 0)
    matrix *= units
    matrix *= units[:, None]
    inverse: Array = _plain_inverse(matrix)
    is_plain = inverse is not None
    inverse, level = (inverse, units == 0) if is_plain else _inverse(matrix, scales, spot, places, units)
    del matrix
    flat = known_flat.copy()
    flat[places] |= level
    frame = units * scales.scale[places]
    covariance = np.full((len(theta), len(theta)), np.nan)
    if not (flat | void).all():
        report("the scatter of the rows", 0.9)
        sample = setting.tallied if setting.sample.groups is None else setting.sample
        parts = [(setting.problem, sample), *filter(None, [setting.noise])]
        # Inverting after the slopes are squared is quicker for many rows, but it squares the condition number too.
        first = None if is_plain else inverse
        middle = sum(_middle(problem, rows, theta, places, frame, first) for problem, rows in parts)
        if is_plain:
            middle = inverse @ middle
            middle = middle @ inverse
        middle *= frame
        middle *= frame[:, None]
        covariance[np.ix_(places, places)] = middle
    covariance[flat, :] = covariance[:, flat] = np.nan
    covariance[flat, flat] = np.inf
    return Errors.of(covariance, (wording.not_identified(setting.layout.named(flat)),) * bool(flat.any()))


def _foresee(loss: MeanLoss, done: int, count: int) -> None:
    report("measuring the Hessian", 0.8 * done / count)
    if done >= _TIMED:
        _require_time(loss.layout.size, loss.quickest * (count - done))


def _seconds_of_one_flop() -> float:
    square = np.ones((400, 400))
    return min(timeit.repeat(lambda: square @ square, number=1, repeat=3)) / (2 * 400**3)


def _require_time(count: int, needed: float) -> None:
    if needed > seconds_left():
        raise TimeLimit(
            f"the errors of {count:,} entries would take over {needed:.0f} s, which is more than the fit's time limit "
            "allows: fit again with start=fit.params and a larger timeout="
        )


def _plain_inverse(matrix: Array) -> Array | None:
    """None unless every eigenvalue is well above 0."""
    factor, failure = lapack.dpotrf(matrix.T, lower=True)
    if failure:
        return None
    inverse = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    inverse += np.tril(inverse, -1).T
    return inverse if np.linalg.norm(inverse) < 3 / _WEAK else None


def _inverse(matrix: Array, scales: Scales, spot: Spot, places: Array, units: Array) -> tuple[Array, Array]:
    """Where the loss bends; and which scalars have a part in a direction in which it does not."""
    values, vectors = eigh(matrix.T, overwrite_a=True, check_finite=False, driver="evd")
    count = int(np.searchsorted(values, _WEAK))
    weak, strong, values = vectors[:, :count], vectors[:, count:], values[count:]
    changes, direction = np.empty(weak.shape), np.zeros(len(spot.theta))
    least, stretch = 1e-13 if scales.loss.is_quadratic else 1e-10, 1.0
    if scales.loss.setting.problem.tangled.any():
        # Along a curved valley, what remains of the slope shows as a bend. Newton's step removes it.
        direction[places] = units * (strong @ ((spot.gradient * scales.scale)[places] * units @ strong / values))
        nearer = scales.loss.at(spot.theta - direction * scales.scale)
        spot, least = (nearer, 1e-7) if nearer else (spot, 1e-6)
        # The rows' slopes along a valley may be as slight as its bend, and the errors then magnify any rounding in it.
        direction[places] = units * weak.sum(1)
        stretch = scales.best_stretch(spot, direction) if count else stretch
    for k in range(count):
        report("measuring where the loss is flat", 0.8 + 0.1 * k / count)
        direction[places] = units * weak[:, k]
        changes[:, k] = units * np.nan_to_num(scales.bend(spot, direction, is_central=True, stretch=stretch)[places])
    across, within = strong.T @ changes, weak.T @ changes
    uneven = np.linalg.norm(within - within.T) / np.sqrt(max(count, 1))
    bends, turns = np.linalg.eigh((within + within.T) / 2 - across.T / values @ across)
    weak = (weak - strong @ (across / values[:, None])) @ turns
    is_bent = bends > max(least, 10 * uneven)
    strong /= np.sqrt(values)
    inverse = strong @ strong.T
    inverse += weak[:, is_bent] / bends[is_bent] @ weak[:, is_bent].T
    return inverse, np.linalg.norm(weak[:, ~is_bent], axis=1) > 1e-5


def _middle(problem: Unknowns, sample: Sample, theta: Array, places: Array, frame: Array, inverse: Array) -> Array:
    layout, code = problem.layout, problem.differentiated
    values = layout.split(theta)
    step = max(1, _SLOPES // sum(math.prod(block.shape) for block in layout.blocks))

    def framed(slopes: list[Array], count: int) -> Array:
        lines = np.concatenate([np.reshape(slope, (count, -1)) for slope in slopes], axis=1).T
        lines = layout.tied(lines)[places] * frame[:, None]
        return lines if inverse is None else inverse @ lines

    def slopes(rows: Array) -> Array:
        blocks = (rows[start : start + step] for start in range(0, len(rows), step))
        return np.hstack([framed(code.on(block).scores(values), len(block)) for block in blocks])

    mean = code.on(sample.rows).mean_and_gradient(values, sample.weights / sample.weights.sum())[1]
    total = scatter(slopes, framed(mean, 1)[:, 0], sample)
    total /= sample.root_count
    total /= sample.root_count
    return total
