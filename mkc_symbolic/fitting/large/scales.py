"""The units of each scalar, measured on the loss itself, so that no search depends on those of the data."""

import numpy as np

from ..data import Array
from .mean_loss import MeanLoss, Spot

_ROUNDS = 12  # each halves the logarithm of what is still uneven
_STRIDE = 1e-5  # the change of a slope in a difference, as a share of its size in one row
_STRETCHES = 1, 10, 100, 1000, 10_000


class Scales:
    """In units of ``scale``, each line of the Hessian has a norm of about 1 (stochastic equilibration: Bradley and
    Murray, 2011). ``spread`` is the size of each slope in one row."""

    def __init__(self, loss: MeanLoss, spot: Spot, draws: int, probes: int) -> None:
        self.loss, self.rng, self.scale = loss, np.random.default_rng(0), np.ones(loss.layout.size)
        self.measure_spread(spot, draws)
        self.rescale(spot, probes)
        self.first, self.first_spread, self.first_value = self.scale, self.spread, spot.value

    def measure_spread(self, spot: Spot, draws: int = 3) -> None:
        setting, self.measured_at = self.loss.setting, spot.theta
        spread = self.loss.spread(spot, draws, self.rng) + 2 * setting.l2 * np.abs(spot.theta)
        # A huge l1 penalty, which only holds its scalar at 0, must not make the others' slopes look small.
        self.spread = spread + np.minimum(setting.l1, np.abs(spot.gradient) + spread)

    def yardstick(self, theta: Array) -> Array:
        """Against which a slope counts as small. It is not 0 even where every row is fitted exactly."""
        sizes = np.abs(theta) / self.scale
        floor = 1e-5 * sizes + 1e-6 * (np.max(sizes + self.spread * self.scale) or 1e-100)
        return self.spread + floor / self.scale

    def rounding(self, spot: Spot) -> float:
        """A change of the loss that may be only rounding."""
        return 1e-13 * (abs(spot.value) + float(np.sum((spot.theta / self.scale) ** 2)))

    def bend(self, spot: Spot, direction: Array, is_central: bool = False, stretch: float = 1) -> Array:
        """The Hessian times a direction, both in units of the scales. ``stretch`` lengthens the difference."""
        stride = stretch * self._stride / (1 if is_central or self.loss.is_quadratic else 30)
        length = stride / (np.abs(direction).max() or 1)
        move = length * self.scale * direction
        ahead = self.loss.gradient(spot.theta + move)
        if is_central and not self.loss.is_quadratic:
            return (ahead - self.loss.gradient(spot.theta - move)) * self.scale / (2 * length)
        return (ahead - spot.gradient) * self.scale / length

    def best_stretch(self, spot: Spot, direction: Array) -> float:
        """For a central ``bend``. Rounding shrinks as the difference gets longer, until the third derivative shows."""
        bends = [self.bend(spot, direction, is_central=True, stretch=stretch) for stretch in _STRETCHES]
        gaps = np.linalg.norm(np.diff(bends, axis=0), axis=1)
        return _STRETCHES[np.argmin(np.where(np.isfinite(gaps), gaps, np.inf))]

    def rescale(self, spot: Spot, probes: int) -> None:
        for _ in range(_ROUNDS):
            logs = self._unevenness(spot, probes)
            self.scale = self.scale * np.exp(-logs / 2)
            self._stride *= np.exp((middle := _median(logs)) / 2)
            if np.abs(logs - middle).max() < 3:
                break

    def _unevenness(self, spot: Spot, probes: int) -> Array:
        """The logarithm of the norm of each line. What chance could explain is replaced by its array's median."""
        sizes = np.abs(spot.gradient) + self.spread
        move, first = self._calibrated(spot, sizes)
        beyond_a_line = np.abs(self.loss.gradient(spot.theta + 2 * move) - spot.gradient - 2 * first)
        squares, second = first**2, first
        for _ in range(probes - 1):
            second = self.loss.gradient(spot.theta + self._move(spot)) - spot.gradient
            squares += second**2
        changes = np.sqrt(squares / probes)
        is_real = np.maximum(sizes, changes) * self.scale > 1e-13 * _median(sizes * self.scale)
        is_clear = is_real & np.isfinite(changes) & (beyond_a_line < 0.1 * changes)
        # An unclear slope is rounding, unless the step was far too long for it.
        is_overshot = ~is_clear & ~(changes < 0.01 * sizes) & is_real & (not self.loss.is_quadratic)
        logs, noise = np.log(changes * self.scale / self._stride), np.abs(np.log(np.abs(first / second)))
        overall, found = _median(logs[is_clear]), np.empty(len(logs))
        for span in (block.span for block in self.loss.layout.blocks):
            clear = is_clear[span]
            middle = _median(logs[span][clear]) if clear.any() else overall
            surprise = (np.log(len(clear)) + 3) / probes  # the tails of a chi-square, for the worst of these entries
            low, high = -surprise - np.sqrt(surprise) / 4, np.log(1 + 2 * np.sqrt(surprise) + 2 * surprise) / 2
            gaps = (logs[span] - middle) / np.clip(_median(noise[span][clear]) / 0.8, 0.2, 1)
            found[span] = np.where(clear & ((gaps < low) | (gaps > high)), logs[span], middle + 9 * is_overshot[span])
        return found

    def _calibrated(self, spot: Spot, sizes: Array) -> tuple[Array, Array]:
        """A move that is short enough for a difference, but not lost in rounding; and the change of the gradient."""
        wanted, lively = 1.0 if self.loss.is_quadratic else _STRIDE, sizes > 0
        self._stride = wanted * (_median((sizes * self.scale)[lively]) or 1.0)
        for attempt in range(10):
            change = self.loss.gradient(spot.theta + (move := self._move(spot))) - spot.gradient
            shares = np.abs(change[lively] / sizes[lively]) / wanted
            share = _median(shares[shares > 0]) if np.isfinite(change).all() else 1e4
            if 1e-2 < share < 1e2 or not lively.any() or attempt == 9 or (not share and attempt > 2):
                break
            self._stride /= max(share, 1e-8)
        return move, change

    def _move(self, spot: Spot) -> Array:
        """Random signs, but inwards beside a bound."""
        region, reach = self.loss.region, self._stride * self.scale
        move = reach * (2.0 * self.rng.integers(2, size=len(reach), dtype=np.int8) - 1)
        move = np.where(spot.theta - 2 * reach <= region.lo, reach, move)
        return np.where(spot.theta + 2 * reach >= region.hi, -reach, move)


def _median(values: Array) -> float:
    """Of a few thousand of them, and 0 if there are none."""
    some = values[:: len(values) // 4000 + 1]
    some = np.sort(some[np.isfinite(some)])
    return float(some[len(some) // 2]) if len(some) else 0.0
