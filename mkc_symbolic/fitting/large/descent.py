"""One step downhill, inside a box and under an l1 penalty.

A scalar that a proximal gradient step would take to 0 or to a bound takes that step. The others take a quasi-Newton
step within their orthant, where the penalty is linear. So zeros are exact.
"""

from dataclasses import dataclass

import numpy as np

from ..data import Array
from ..search.memory import Memory
from .hessian import Inverse
from .mean_loss import Spot
from .scales import Scales

_REMEMBERED = 2**22  # scalars in the moves that are remembered, unless that leaves fewer than 8 of them
_TRIALS = 40  # in one search along a line


@dataclass(frozen=True)
class Plan:
    slope: Array  # the least subgradient, and 0 where a bound holds a scalar back
    step: Array
    walls: tuple[Array, Array] | None
    pressed: Array  # against a bound
    walled: Array | slice  # the places that the walls are for; no other scalar moves


class Descent:
    def __init__(self, scales: Scales) -> None:
        self.scales, self.loss, size = scales, scales.loss, scales.loss.layout.size
        self.memory, self.frozen = Memory(int(np.clip(_REMEMBERED // size, 8, 20))), np.zeros(size, bool)
        self.inverse: Inverse | None = None

    def plan(self, spot: Spot) -> Plan:
        theta, slope, setting, region = spot.theta, spot.gradient, self.loss.setting, self.loss.region
        lo, hi, pressed = region.lo, region.hi, np.zeros(len(theta), bool)
        if setting.has_l1:
            signs, l1 = np.sign(theta), setting.l1
            slope = slope + np.where(theta == 0, np.minimum(np.maximum(-slope, -l1), l1), l1 * signs)
        if self.loss.is_boxed:
            pressed = self._pressed(spot, slope)
            lo, hi = region.clipped(lo, theta), region.clipped(hi, theta)
        slope = np.where(held, 0.0, slope) if (held := pressed | self.frozen).any() else slope
        if not (self.loss.is_boxed or setting.has_l1):
            return Plan(slope, self._step(slope, ~held, np.zeros(len(theta))), None, pressed, slice(None))
        # Most scalars of a sparse fit stay at 0, and the rest of the work is on the others alone.
        moving = np.flatnonzero((theta != 0) | (slope != 0) | (setting.l1 == 0))
        here, pull, lo, hi = theta[moving], slope[moving], lo[moving], hi[moving]
        side = np.where(here, here, -pull) * (setting.l1[moving] > 0)
        lo, hi = np.where(side > 0, np.maximum(lo, 0), lo), np.where(side < 0, np.minimum(hi, 0), hi)
        plain, free = np.zeros(len(theta)), np.zeros(len(theta), bool)
        plain[moving] = reach = -min(self.memory.stretch, 1) * self.scales.scale[moving] ** 2 * pull
        free[moving] = (lo <= here + reach) & (here + reach <= hi) & (lo < hi)
        return Plan(slope, self._step(slope, free & ~held, plain), (lo, hi), pressed, moving)

    def _pressed(self, spot: Spot, slope: Array) -> Array:
        """An open side is never reached. It is near enough once the rest of the way would gain nothing."""
        region, rounding = self.loss.region, self.scales.rounding(spot)
        room = np.where(slope > 0, spot.theta - region.lo, region.hi - spot.theta)
        is_near = (room * np.abs(slope) <= rounding) & (room <= 1e-4 * np.sqrt(rounding) * self.scales.scale)
        is_near |= room <= 2 * np.abs(np.spacing(spot.theta))
        return (slope != 0) & np.where(np.where(slope > 0, region.lo_open, region.hi_open), is_near, room == 0)

    def _step(self, slope: Array, free: Array, step: Array) -> Array:
        if not free.any():
            return step
        places = slice(None) if free.all() else np.flatnonzero(free)
        scale = self.scales.scale[places]
        if self.inverse is None:
            step[places] = self.memory.step(slope, lambda pull: scale * scale * pull, places)
        else:
            solve = self.inverse.on(free)
            step[places] = self.memory.step(slope, lambda pull: scale * solve(scale * pull), places)
        return step

    def taken(self, spot: Spot, plan: Plan) -> Spot | None:
        """A lower spot along the plan, if there is one (weak Wolfe conditions)."""
        length, best, least, has_shrunk, rounding = 1.0, None, 0.0, False, self.scales.rounding(spot)
        for _ in range(_TRIALS):
            theta = spot.theta + length * plan.step
            if plan.walls:
                theta[plan.walled] = np.clip(theta[plan.walled], *plan.walls)
            fall = plan.slope @ (move := theta - spot.theta)
            if not fall < 0 and not move.any():
                break
            found, shorter = self.loss.at(theta) if fall < 0 else None, 0.25
            if found:
                bend, change = (found.gradient - spot.gradient) @ move, found.value - spot.value
                # Where rounding hides the change of the loss, the slopes at the two ends tell it.
                change = fall + bend / 2 if abs(change) <= rounding else change
                if change <= 1e-4 * fall and change < least:
                    best, least = found, change
                    if has_shrunk or bend > -0.1 * fall or length > 1e12:
                        break
                    length *= min(-fall / bend, 30) if bend > 0 else 10
                    continue
                shorter = np.clip(fall / (fall - change) / 2, 0.01, 0.5) if change > fall else 0.5
            if best:
                break
            length, has_shrunk = length * shorter, True
        if best:
            self.memory.pairs.append((best.theta - spot.theta, best.gradient - spot.gradient))
        return best
