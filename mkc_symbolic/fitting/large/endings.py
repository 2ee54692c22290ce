"""Whether a search ended at a minimum: the loss may fall for ever, be flat, or bend down."""

from typing import NamedTuple

import numpy as np

from ..data import Array
from .mean_loss import Spot
from .scales import Scales

_BACK = 0.01  # what may be left of a random move; one flat direction would keep about 1 of it
_LEVEL = 1e-6  # a bend, in units of the scales, that one-sided differences cannot tell from 0
_DOWN = -1e-5
_FAR_REACHES = 10.0 ** np.arange(6, 40, 3)


class Left(NamedTuple):
    """What the curvature does not pull back of a move, in units of the scales."""

    direction: Array
    bend: float


def runs_off(scales: Scales, spot: Spot, ray: Array, is_rough: bool = False) -> bool:
    """Whether the loss has fallen along the ray, and never rises beyond the spot. A rough ray has few right digits."""
    reaches, share = ((9, 1), 1e-3) if is_rough else ((30, 1, 1000), 1e-8)
    if not ray.any():
        return False
    value, rounding = scales.loss.value, scales.rounding(spot)
    if (ahead := value(spot.theta + reaches[0] * ray) - spot.value) == np.inf:
        return False
    rise = value(spot.theta - ray) - spot.value
    slack = rounding + share * min(rise, max(scales.first_value - spot.value, 0))  # behind, there may be a pole
    is_level = 100 * rounding < rise < np.inf and ahead <= slack
    if not is_level or any((last := value(spot.theta + reach * ray)) - spot.value > slack for reach in reaches[1:]):
        return False
    # A loss that is still falling, as a logarithm does, may turn up much further on, where the data's units put it.
    before = spot.value + ahead
    for reach in () if is_rough else _FAR_REACHES:
        if not last < before - 100 * slack:
            break
        before, last = last, value(spot.theta + reach * ray)
        if before + slack < last < np.inf:
            return False
    return True


def is_bottomless(scales: Scales, origin: Spot, spot: Spot) -> bool:
    """A quadratic loss has no minimum if it has fallen over a way along which it does not bend."""
    travel = spot.theta - origin.theta
    bend = travel @ (spot.gradient - origin.gradient)
    return (
        scales.loss.is_quadratic and spot.value < origin.value and bend < 1e-12 * np.sum((travel / scales.scale) ** 2)
    )


def faded(scales: Scales, spot: Spot) -> Array:
    """The scalars in which the loss has lost its bend, if they are so large that rounding hides any further fall."""
    is_blurred = scales.rounding(spot) > 1e-3 * (scales.first_value - spot.value) > 0
    return (scales.scale > 1e3 * scales.first) & (np.abs(spot.theta) > 1e3 * scales.scale) & is_blurred


def leading(direction: Array, share: float) -> Array:
    return np.abs(direction) > share * np.abs(direction).max()


def left_of(scales: Scales, spot: Spot, move: Array, most: int) -> Left | None:
    """Conjugate gradients on the loss's quadratic model, in the scalars that the move changes. None if the move comes
    back, as it does at a strict minimum, or if so many products do not tell."""
    chosen, end, norm = move != 0, scales.loss.count + most, np.linalg.norm

    def measured(direction: Array) -> Left:
        return Left(direction, direction @ scales.bend(spot, direction, is_central=True) / (direction @ direction))

    while chosen.any() and scales.loss.count < end:  # afresh, before the rounding of the first products matters
        way = pull = -scales.bend(spot, move) * chosen
        if not (first := norm(pull)) > _LEVEL * norm(move):
            return measured(move)
        while scales.loss.count < end and norm(pull) > max(1e-4 * first, _LEVEL / 3 * norm(move)):
            change = scales.bend(spot, way) * chosen
            if not (bend := way @ change) > 1e-9 * (way @ way):
                return measured(way if bend < _DOWN * (way @ way) else move)
            length, before = pull @ pull / bend, pull @ pull
            move, pull = move + length * way, pull - length * change
            if norm(move) < _BACK:
                return None
            way = pull + pull @ pull / before * way
    return None


def is_flat(left: Left, is_curved: bool) -> bool:
    """Along a curved valley, what remains of the slope shows as a bend."""
    return bool(_DOWN < left.bend < (_LEVEL if is_curved else 1e-10))


def below_saddle(scales: Scales, spot: Spot, left: Left) -> Spot | None:
    if not left.bend <= _DOWN:
        return None
    ray = scales.scale * left.direction / np.linalg.norm(left.direction)
    lowest, best = spot.value - 10 * scales.rounding(spot), None
    for length in (np.sqrt(1e3 * scales.rounding(spot) / -left.bend) or 1e-8) * 4.0 ** np.arange(30):
        value, side = min((scales.loss.value(spot.theta + side * length * ray), side) for side in (1, -1))
        if not value < lowest:
            break
        lowest, best = value, spot.theta + side * length * ray
    return None if best is None else scales.loss.at(best)
