"""Derivatives for NumPy, which has no autograd: central differences, with a step that each row finds for itself."""

import warnings

from .aliases import Array, Body
from .primitives import xp

# Weights for the points -4, ..., 4: the first three derivatives, and the two highest differences.
STENCILS = [
    [1 / 280, -4 / 105, 1 / 5, -4 / 5, 0, 4 / 5, -1 / 5, 4 / 105, -1 / 280],
    [-1 / 560, 8 / 315, -1 / 5, 8 / 5, -205 / 72, 8 / 5, -1 / 5, 8 / 315, -1 / 560],
    [-7 / 240, 3 / 10, -169 / 120, 61 / 30, 0, -61 / 30, 169 / 120, -3 / 10, 7 / 240],
    [-1, 6, -14, 14, 0, -14, 14, -6, 1],
    [1, -8, 28, -56, 70, -56, 28, -8, 1],
]
STEP_RATIO = 6.0
MOST_STEPS = 24
STEP_AIM = 1e-9  # the relative error at which the search stops
STEP_DOUBT = 1e-3  # and the one that gets a warning


def derivative(function: Body, point: Array, order: int, wanted: Array, *others: Array) -> Array:
    """The step shrinks while the function is not resolved, and grows while rounding drowns its changes."""
    point = xp.broadcast_arrays(point, wanted, *others)[0]
    centre = function(point)
    wanted = wanted & xp.isfinite(centre) & xp.isfinite(point)
    first = first_step(point)
    best = differences(function, point, centre, first, order)
    swing, resolved = best[3:]
    for ratio in (1 / STEP_RATIO, STEP_RATIO):
        untouched = (resolved > 0) | (swing <= 1e-4 * xp.maximum(xp.abs(centre), 1))
        active = wanted & ((swing != 0) if ratio < 1 else untouched & (best[3] == swing))
        step, flat = first, swing == 0
        for _ in range(MOST_STEPS):
            active = active & ~((best[4] > 0) & (best[1] <= STEP_AIM * best[2]))
            if not active.any():
                break
            step = xp.where(active, step * ratio, first)
            try:
                new = differences(function, point, centre, step, order)
            except (ValueError, ArithmeticError, IndexError):  # a table or an interpolant that ends
                break
            better = active & (new[4] > 0) & ((best[4] == 0) | (new[1] < best[1]))
            best = xp.where(better, new, best)
            faint = new[3] <= 1e-4 * xp.maximum(xp.abs(centre), 1)
            active = active & (better | ((best[4] == 0) & ((new[3] != 0) if ratio < 1 else faint)))
    value, error, size = best[:3]
    if (wanted & ~flat & ~(error <= STEP_DOUBT * size)).any():
        message = "the derivative of a callable is unreliable at some rows: it is not smooth there, or has few digits"
        warnings.warn(message, RuntimeWarning, stacklevel=1)
    return value


def first_step(point: Array) -> Array:
    """Small beside the spread of the rows. It is no round number, which a period might divide."""
    sample = point.ravel()[:: max(1, point.size // 64)]
    spread = xp.median(xp.abs(sample - xp.median(sample))) if sample.size else 0.0
    size = xp.abs(point)
    unit = xp.minimum(spread, xp.maximum(size, 1)) if spread > 0 else xp.where(size > 0, xp.minimum(size, 1), 1.0)
    return unit / (128 * xp.sqrt(2))


def differences(function: Body, point: Array, centre: Array, step: Array, order: int) -> Array:
    """The estimate, its error, the size to compare that with, the function's swing, and whether it is resolved."""
    grain = xp.spacing(xp.abs(point) + 4 * step)
    step = xp.maximum(xp.round(step / grain), 1) * grain
    changes = xp.array(
        xp.broadcast_arrays(*(function(point + k * step) - centre if k else point * 0 for k in range(-4, 5)))
    )
    change, seventh, eighth = xp.tensordot([STENCILS[order - 1], *STENCILS[3:]], changes, 1)
    swing, rough = xp.abs(changes).max(0), xp.abs(seventh) + xp.abs(eighth)
    error = rough / 64 + 2 * xp.spacing(xp.abs(centre) + swing)
    size = xp.abs(change) + swing * xp.minimum(swing, 1) ** (order - 1) / 16
    resolved = (swing > 0) & (error < 1e-4 * swing)
    return xp.array([change / step**order, error / step**order, size / step**order, swing, resolved])
