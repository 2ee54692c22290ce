"""From a start to a minimum, in rounds. Between rounds the units are measured again, and the search is judged."""

from contextlib import suppress

import numpy as np

from ...bounded import report, seconds_left
from ...errors import TimeLimit
from ...limits import FIT_DENSE
from ...notation import Structure
from ..data import Array
from . import endings
from .cones import DefiniteCone
from .descent import Descent, Plan
from .hessian import Inverse, hessian
from .mean_loss import MeanLoss, Spot
from .scales import Scales

_NEARLY_SETTLED = 1e-6  # a slope, as a share of its size in one row, at which a search that stalls has converged
_FIRST_ROUND, _LONGEST_ROUND = 30, 200  # steps
_IDLE_ROUNDS = 3  # without progress, after which a search stops
_RESTARTS = 40  # from a saddle, or under a new pressure from the boundary of a cone


class Search:
    """After ``run``, ``spot`` is the best point, whatever stopped the search."""

    def __init__(self, loss: MeanLoss, origin: Spot, budget: int) -> None:
        self.loss, self.origin, self.spot, self._end = loss, origin, origin, loss.count + budget
        self.escaped = self.flat = self.pressed = np.zeros(loss.layout.size, bool)
        self.converged = self.is_out_of_time = False  # if some scalars have escaped, it is the others that converged
        self._settled = 1e-10 if loss.layout.size <= 300 else 1e-8
        self._share = 0.0

    @property
    def is_stuck(self) -> bool:
        return not (self.converged or self.escaped.any() or self.is_out_of_time)

    def run(self, waiting: Array) -> None:
        """The ``waiting`` scalars are held until the others settle. A location that moves while its precision is still
        far off strays into a long curved valley."""
        try:
            self.scales = Scales(self.loss, self.spot, draws=1, probes=3)
            self._descent = Descent(self.scales)
            definite = (block for block in self.loss.layout.blocks if block.quantity.structure is Structure.DEFINITE)
            self.loss.cones = [DefiniteCone(block, self.scales.scale) for block in definite]
            self.spot = (self.loss.at(self.spot.theta) if self.loss.cones else None) or self.spot
            self._descent.frozen = waiting
            self._warm_up()
            if waiting.any():
                self._minimise()
                self._descent.frozen = self.escaped = np.zeros_like(waiting)
            for _ in range(_RESTARTS):
                self.converged = False
                self.converged = self._minimise()
                if (restart := self._restart()) is None:
                    break
                self.spot, self.converged = restart, False
                self._descent.memory.clear()
        except TimeLimit:
            self.is_out_of_time = not self.converged

    def _warm_up(self) -> None:
        """The size of the rows' slopes is worth measuring well only near the minimum."""
        first = None
        for _ in range(_FIRST_ROUND // 2):
            plan = self._descent.plan(self.spot)
            steepness = np.linalg.norm(plan.slope * self.scales.scale)
            if steepness <= 1e-3 * (first := first or steepness):
                break
            if (following := self._descent.taken(self.spot, plan)) is None:
                break
            self.spot = following
        self.scales.measure_spread(self.spot)

    def _minimise(self) -> bool:
        steps, idle, least = _FIRST_ROUND, 0, np.inf
        while True:
            before, plan = self.spot, self._round(steps)
            if endings.is_bottomless(self.scales, self.origin, self.spot):
                self.escaped = endings.leading((self.spot.theta - self.origin.theta) / self.scales.scale, 1e-3)
                return False
            if not self.loss.setting.problem.tangled.any() and (faded := endings.faded(self.scales, self.spot)).any():
                self.escaped = self.escaped | faded
                return False
            was_settled, scale = self._is_settled(plan), self.scales.scale
            moved = (self.spot.theta - self.scales.measured_at) / scale**2 / self.scales.yardstick(self.spot.theta)
            if not was_settled or _rms(moved) > 0.1:
                self.scales.measure_spread(self.spot)
            if self._froze_some(plan):
                if self.escaped.all():
                    return False
                continue
            if self._is_settled(plan) and self._stays_settled(plan):
                return True
            if self._all_run_off():
                return False
            self._cut_short_if_hopeless()
            slope, gain = self._slope(plan), before.value - self.spot.value
            idle = idle + 1 if gain <= 10 * self.scales.rounding(self.spot) and slope > least / 2 else 0
            least = min(least, slope)
            if idle >= _IDLE_ROUNDS or self.loss.count >= self._end:
                return slope < _NEARLY_SETTLED
            steps = steps if was_settled else self._measure_again(steps, slope)

    def _round(self, steps: int) -> Plan:
        plan = self._descent.plan(self.spot)
        for _ in range(steps):
            if self._is_settled(plan):
                break
            following = self._descent.taken(self.spot, plan)
            if following is None and not self._descent.memory.pairs:
                break
            if following is None:
                self._descent.memory.clear()
            self.spot = following or self.spot
            plan = self._descent.plan(self.spot)
        self.pressed = plan.pressed
        return plan

    def _slope(self, plan: Plan) -> float:
        return _rms(plan.slope / self.scales.yardstick(self.spot.theta))

    def _is_settled(self, plan: Plan) -> bool:
        slope, theta = self._slope(plan), self.spot.theta
        self._share = max(self._share, np.log(np.clip(slope, self._settled, 1)) / np.log(self._settled))
        report(f"loss {self.spot.value:.8g}, {self.loss.count} evaluations", self._share)
        if not slope <= self._settled:
            return False
        lengths = np.abs(theta) + self.scales.yardstick(theta) * self.scales.scale**2
        return _rms(plan.step / lengths) <= 30 * self._settled

    def _stays_settled(self, plan: Plan) -> bool:
        """Where the floor of the yardstick decides, it must not come from units that were measured far away."""
        spread = self.scales.spread
        if self.loss.is_quadratic or not ((self.scales.yardstick(self.spot.theta) > 10 * spread) & (spread > 0)).any():
            return True
        self.scales.rescale(self.spot, probes=4)
        self._descent.inverse = None
        return self._slope(plan) <= 10 * self._settled

    def _measure_again(self, steps: int, slope: float) -> int:
        """At a cost in proportion to that of the search so far. Gives the length of the next round."""
        size = self.loss.layout.size
        self.scales.rescale(self.spot, probes=min(steps // 4, 32))
        self._descent.inverse = None
        if size <= min(FIT_DENSE, self.loss.count) and size * self.loss.seconds < seconds_left() / 4:
            matrix = hessian(self.scales, self.spot, np.arange(size))
            self._descent.inverse = Inverse(matrix, float(np.clip(slope / 100, 1e-12, 1e-2)))
            self._descent.memory.clear()
            return max(_FIRST_ROUND // 2, size // 4)
        return min(steps * 3 // 2, _LONGEST_ROUND)

    def _froze_some(self, plan: Plan) -> bool:
        """Those that run off by themselves, as the entry of a table for a state that never occurs. All rows pull such
        a scalar one way, and the loss bends ever less in it. The others can still converge."""
        travel, growth = self.spot.theta - self.origin.theta, self.scales.scale / self.scales.first
        pulled = (np.abs(plan.slope) > 1e-4 * self.scales.spread) & (plan.slope * travel < 0)
        choices = {int(some.sum()): some for least in (0, 30, 1e3) if (some := pulled & (growth > least)).any()}
        for chosen in choices.values():
            ray = travel * chosen
            if endings.runs_off(self.scales, self.spot, ray) and (further := self.loss.at(self.spot.theta + ray)):
                self.spot, self.escaped = further, self.escaped | chosen
                self._descent.frozen = self.escaped
                self._descent.memory.clear()
                return True
        return False

    def _cut_short_if_hopeless(self) -> None:
        """An exponential family loses its curvature only on the way to infinity, and the search then crawls."""
        if self.escaped.any():
            self._end = min(self._end, 2 * self.loss.count + 200)
        elif not self.loss.setting.problem.tangled.any() and (self.scales.scale > 1e3 * self.scales.first).any():
            self._end = min(self._end, 2 * self.loss.count + 1000)

    def _all_run_off(self) -> bool:
        travel = (self.spot.theta - self.origin.theta) * ~self.escaped
        if not endings.runs_off(self.scales, self.spot, travel):
            return False
        self.escaped = self.escaped | endings.leading(travel / self.scales.first, 1e-3)
        return True

    def _restart(self) -> Spot | None:
        """Where to go on from, if the search has not ended at a minimum."""
        if self.converged and not all([cone.settle(self.spot.theta) for cone in self.loss.cones]):  # noqa: C419
            self.converged = False
            return self.loss.at(self.spot.theta)
        setting, scales, most = self.loss.setting, self.scales, max(100, self.loss.count)
        is_curved = bool(setting.problem.tangled.any())
        # A penalty picks one of the values that fit alike.
        chosen = ~self.pressed & (setting.l1 == 0) & ((setting.l2 == 0) | is_curved)
        move, self.flat = scales.rng.normal(size=len(chosen)) * chosen, np.zeros_like(chosen)
        if self.converged and (left := endings.left_of(scales, self.spot, move * ~self.escaped, most)):
            if lower := endings.below_saddle(scales, self.spot, left):
                return lower
            self.flat = endings.leading(left.direction, 1e-4) & endings.is_flat(left, is_curved)
            self._look_along_the_level(chosen & ~self.escaped, most)
        if self.escaped.any() and not is_curved:
            # Those that the rows no longer feel have gone with them.
            scales.measure_spread(self.spot)
            self.escaped = self.escaped | (scales.spread < 1e-7 * scales.first_spread)
        if (self.escaped.any() or not self.converged) and not is_curved:
            # Far out the loss is flat in what runs off. What is not identified was flat at the start too.
            with suppress(TimeLimit):
                scales = Scales(self.loss, self.origin, draws=1, probes=8)
                left = endings.left_of(scales, self.origin, move, most)
                self.flat = np.zeros_like(chosen)
                if left and endings.is_flat(left, is_curved):
                    self.flat = endings.leading(left.direction, 1e-4)
        return None

    def _look_along_the_level(self, chosen: Array, most: int) -> None:
        """Where several scalars run off together, the search stops once the loss is level along their way."""
        travel = (self.spot.theta - self.origin.theta) / self.scales.scale * chosen
        size = np.linalg.norm(travel) or 1.0
        if left := endings.left_of(self.scales, self.spot, travel / size, most):
            ray = left.direction * size * self.scales.scale
            if endings.runs_off(self.scales, self.spot, ray, is_rough=True):
                self.escaped = self.escaped | endings.leading(ray / self.scales.first, 1e-3)
                self.flat = self.flat & ~self.escaped


def _rms(values: Array) -> float:
    return float(np.linalg.norm(values) / np.sqrt(len(values)))
