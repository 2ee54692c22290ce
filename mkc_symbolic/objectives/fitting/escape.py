"""Whether a search stopped on its way to an infimum at infinity."""

import numpy as np

from .data import Array
from .newton import Minimum
from .risk import Risk
from .rough_search import descend

_PROFILED = 3  # parameters that are pushed outwards while the others follow


def escaping(risk: Risk, minimum: Minimum, origin: Array, scale: Array, always_flat: Array) -> Array:
    """The parameters that can grow at no cost but cannot shrink. ``scale`` is theirs at the search's ``origin``."""
    point, flat = minimum.point, minimum.curvature.flat
    theta, value = point.theta, risk.value(point.theta)
    rounding = 1e-12 * point.size + 4 * np.linalg.norm(minimum.curvature.axes.grain[0])

    def is_downhill(behind: float, *ahead: float) -> bool:
        rise = behind - value
        return 100 * rounding < rise < np.inf and max(ahead) - value <= 10 * rounding + 1e-13 * rise

    def is_free(ray: Array) -> bool:
        behind = theta - ray + 1e-6 * ray * (not risk.region.contains(theta - ray))
        return is_downhill(*map(risk.value, (behind, theta + ray, theta + 9 * ray)))

    def profile(k: int, factor: float) -> float:
        alone = np.arange(len(theta)) == k
        starts = [np.where(alone, factor * theta, others) for others in (theta, origin, factor * theta, theta / factor)]
        return risk.value(descend(risk, min(starts, key=risk.value), alone, 3))

    found = np.array([ray.any() and is_free(ray) for ray in np.diag(theta)])
    # Parameters may leave together along a line that the loss has levelled off on, or with all the others.
    rays = [] if found.any() else [theta]
    if flat.size and np.isfinite(lines := flat / np.abs(flat / scale[:, None]).max(0)).all():
        rays.insert(0, lines @ np.linalg.lstsq(lines / scale[:, None], (theta - origin) / scale, rcond=None)[0])
    for ray in rays:
        if ray.any() and is_free(ray):
            return found | (np.abs(ray / scale) > 1e-3 * np.abs(ray / scale).max())
    if not found.any():  # or along a curve
        travelled = np.abs(theta) / np.maximum(np.abs(origin), scale / 10)
        for k in np.argsort(-travelled * ~always_flat)[:_PROFILED]:
            if travelled[k] > 10 and not always_flat[k] and (ahead := profile(k, 4)) <= value + 10 * rounding:
                found[k] = is_downhill(profile(k, 1 / travelled[k]), ahead)
    return found
