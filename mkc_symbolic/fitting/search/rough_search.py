"""The minimum of a loss with kinks or jumps, where Newton's method has nothing to go by."""

from collections.abc import Callable

import numpy as np

from ..data import Array
from ..problem.breaks import Breaks, Roughness
from ..problem.risk import Risk, moved_to

_RESTARTS, _ROUNDS = 6, 5
_SCANNED = 4  # parameters whose breaks are tried one by one
_SCAN_WORK = 10**7  # rows times values, in one scan
_PROFILED = 16  # values of one parameter for which the others are fitted again


def descend(risk: Risk, theta: Array, held: Array, restarts: int = _RESTARTS) -> Array:
    """BFGS with a weak Wolfe search, which converges at kinks too (Lewis and Overton, 2013). SciPy's stops at one."""
    region = risk.region
    for _ in range(restarts):
        point, start = risk.at(theta), region.inward(theta)
        moving = ~held & np.isfinite(start) & (point.spread > 0 if point else False)
        if point is None or not moving.any():
            break
        root = (risk.root(theta) * region.outward(start)[1])[:, moving]
        sizes = np.linalg.norm(root, axis=0)
        if not (np.isfinite(sizes) & (sizes > 0)).all():
            break
        _, spreads, turns = np.linalg.svd(root / sizes, full_matrices=False)
        frame = np.zeros((len(theta), (kept := spreads > 1e-13).sum()))
        frame[moving] = (turns[kept].T / spreads[kept]) / sizes[:, None] * (point.size or 1.0)

        def placed(w: Array, frame: Array = frame, start: Array = start, theta: Array = theta) -> tuple[Array, Array]:
            moved, slopes = region.outward(start + frame @ w)
            return np.where(frame.any(1), moved, theta), frame * np.nan_to_num(slopes)[:, None]

        def objective(w: Array, unit: float = point.size or 1.0) -> tuple[float, Array]:
            moved, slopes = placed(w)
            means = risk.means(moved) / unit if region.contains(moved) else np.full(1, np.nan)
            return (means[0], means[1:] @ slopes) if np.isfinite(means).all() else (np.inf, 0 * w)

        found = placed(_bfgs(objective, np.zeros(frame.shape[1])))[0]
        gain = risk.value(theta) - risk.value(found)
        theta = found if gain > 0 else theta
        if not gain > 1e-14 * point.size:
            break
    return theta


def _bfgs(objective: Callable[[Array], tuple[float, Array]], w: Array) -> Array:
    (value, slope), root = objective(w), np.eye(len(w))
    for _ in range(100 + 60 * len(w)):
        step = -root @ (root.T @ slope)
        fall, lo, hi, length, best = slope @ step, 0.0, np.inf, 1.0, None
        for _ in range(60):
            if not length * fall < -1e-16 * max(1.0, abs(value)):
                break
            tried, turned = objective(w + length * step)
            if not tried < value + 1e-6 * length * fall:
                hi = length
            elif turned @ step < 0.7 * fall:
                lo, best = length, (length, tried, turned)
            else:
                lo, best = np.inf, (length, tried, turned)
                break
            length = 4 * length if hi == np.inf else (lo + hi) / 2 if lo else hi / 3
        if best is None:
            break
        move, change = best[0] * step, best[2] - slope
        w, (_, value, _), pull, slope = w + move, best, root.T @ slope, best[2]
        if lo < np.inf:
            break
        # The inverse Hessian is kept as root @ root.T, so that rounding cannot make it indefinite.
        bend = move @ change
        root = root - np.outer(move, root.T @ change / bend + pull / np.linalg.norm(pull) / np.sqrt(bend))
    return w


def lowest(risk: Risk, breaks: Breaks, roughness: Roughness, theta: Array) -> Array:
    """From a point that ``descend`` found. Unless the loss is convex, each break may hide a lower one."""
    scanned = np.flatnonzero(roughness.rough)[: 0 if roughness.is_convex else _SCANNED]
    for _ in range(_ROUNDS):
        before = risk.value(theta)
        for k in scanned:
            theta = _scan(risk, breaks, roughness, theta, k)
        if not risk.value(theta) < before - 1e-12 * abs(before):
            break
    for k in np.flatnonzero(roughness.rough)[:_SCANNED]:
        theta = _centred(risk, breaks, theta, k)
    return theta


def _scan(risk: Risk, breaks: Breaks, roughness: Roughness, theta: Array, k: int) -> Array:
    crossings, alone = breaks.along(k, theta, risk.sample.rows), np.arange(len(theta)) == k
    if not crossings.size:
        return theta
    gaps = np.maximum(1e-11 * roughness.scale[k], 4 * np.abs(np.spacing(crossings)))
    values = np.unique([crossings - gaps, crossings, crossings + gaps] if roughness.jumps[k] else crossings)
    values = np.array([value for value in values if risk.region.lo[k] <= value <= risk.region.hi[k]] or [theta[k]])
    options = [theta]
    if len(theta) > 1:
        part = risk.thinned(2000)
        coarse = values[np.linspace(0, len(values) - 1, _PROFILED + 2).astype(int)[1:-1]]
        options += [descend(part, moved_to(theta, k, value), alone, 1) for value in np.unique(coarse)]
    theta, most = min(options, key=risk.value), int(np.clip(_SCAN_WORK // len(risk.sample.rows), 48, 3000))
    while True:
        stride = -(-len(values) // most)
        order = np.argsort([risk.value(moved_to(theta, k, value)) for value in values[::stride]])
        if stride == 1:
            break
        values = values[max(order[0] - 4, 0) * stride : (order[0] + 4) * stride + 1]
    options = [theta, *(descend(risk, moved_to(theta, k, value), alone, 1) for value in values[order[:_PROFILED]])]
    options = sorted(options, key=risk.value)[:3]
    return min((descend(risk, option, np.zeros_like(alone), 2) for option in options), key=risk.value)


def _centred(risk: Risk, breaks: Breaks, theta: Array, k: int) -> Array:
    """The middle of a level stretch, as for the median of an even number of rows, or else exactly a break."""
    crossings, point = breaks.along(k, theta, risk.sample.rows), risk.at(theta)
    place = np.searchsorted(crossings, theta[k])
    near = crossings[max(place - 2, 0) : place + 2]
    middles = ((near[1:] + near[:-1]) / 2)[np.argsort(-np.diff(near))]
    level = risk.value(theta) + 2e-15 * (point.size if point else 0)
    options = (moved_to(theta, k, value) for value in (*middles, *near))
    return next((option for option in options if risk.value(option) <= level), theta)
