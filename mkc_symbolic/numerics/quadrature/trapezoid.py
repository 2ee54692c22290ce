"""The trapezoidal rule on the whole line, halving the step only where the terms matter, until two steps agree."""

from collections.abc import Callable
from typing import Protocol

from ...errors import Inconclusive
from .. import balls
from ..balls import NOTHING, ZERO, Ball
from ..failures import Infinite, OutOfRange, Unsure

_LAST_LEVEL = 22
_STEEP = 8  # bits by which a sampled maximum may exceed a neighbour and still count as resolved
_SAMPLES_PER_BIT = 400
_CAUTION = 0.75  # the share of the extrapolated gain that is counted on


class Terms(Protocol):
    first: int  # every feature lies between these two values of t
    last: int

    def __call__(self, points: list[float], floor: int) -> list[Ball]:
        """The terms at these values of t. Errors of a size below ``floor`` do not matter."""

    def is_remote(self, t: int) -> bool:
        """Whether a tail has been followed far enough to trust it."""


class OpenEnd(Inconclusive):
    """The terms do not die away towards one end; ``seen`` holds the last of them."""

    def __init__(self, side: int, seen: list[Ball]) -> None:
        super().__init__(side, seen)
        self.side, self.seen = side, seen


class Trapezoid:
    """With ``extrapolate``, it stops one halving sooner if the correct bits have been seen to nearly double."""

    def __init__(
        self, terms: Terms, goal: int, prec: int, on_open_end: Callable[[OpenEnd], None], extrapolate: bool = False
    ) -> None:
        self.terms, self.goal, self.prec, self.extrapolate = terms, goal, prec, extrapolate
        self.agreed = self.gained = 0  # bits: shared by the last two steps, and expected of the last one beyond those
        values = terms([float(t) for t in range(terms.first, terms.last + 1)], NOTHING)
        self.peak = max(map(balls.size, values))
        tails = []
        for side, start, edge in ((-1, terms.first, values[0]), (1, terms.last, values[-1])):
            try:
                tails.append(self._tail(side, start, edge))
            except OpenEnd as end:
                on_open_end(end)
                tails.append([])
        values = [*reversed(tails[0]), *values, *tails[1]]
        sizes = list(map(balls.size, values))
        self.level, self.count, self.lost = 0, len(values), max(sizes[0], sizes[-1]) + 2
        self.sum, self.change = balls.total(values, self.peak, prec), ZERO
        self.runs = [(terms.first - len(tails[0]), sizes)]  # the index of each run's first term, and the sizes
        self.suspect = False

    def _tail(self, side: int, t: int, edge: Ball) -> list[Ball]:
        seen, previous, settled = [edge], balls.size(edge), False
        for _ in range(2 * self.prec):
            t += side
            floor = self.peak - self.goal - 8
            try:
                (value,) = self.terms([float(t)], min(floor, previous - 2))
            except (Unsure, OutOfRange, Infinite):
                break
            seen.append(value)
            size = balls.size(value)
            self.peak = max(self.peak, size)
            lost_in_rounding = abs(value[0]) <= value[1] and size <= previous + 2 and size < self.peak
            settled = size == NOTHING or (size < floor and (size < previous or lost_in_rounding))
            if settled and self.terms.is_remote(t):
                break
            previous = size
        if not settled:
            raise OpenEnd(side, seen)
        return seen[1:]

    @property
    def scale(self) -> int:
        """About the size of the integral of the absolute value."""
        return max(balls.size(self.sum), self.peak) - self.level

    @property
    def value(self) -> Ball:
        error = max(balls.size(self.change) - self.gained, self.lost)
        return balls.widened(balls.scaled(self.sum, -self.level), max(error + 1, NOTHING), self.prec)

    def has_converged(self, scale: int) -> bool:
        if not self.runs:
            return True
        if self.level < (3 if self.goal > 48 else 2) or self.suspect:
            return False
        return balls.size(self.change) <= max(scale - self.goal + self.gained, balls.error(self.change) + 2)

    def refine(self, scale: int) -> None:
        if self.level >= _LAST_LEVEL or self.count > _SAMPLES_PER_BIT * self.prec:
            raise Inconclusive(
                "the quadrature does not converge: the integrand oscillates too much, "
                "or has a kink or singularity that was not found"
            )
        floor = scale - self.goal - 6
        runs = [part for run in self.runs for part in self._worth_refining(*run, floor)]
        self.level += 1
        step, before = 0.5**self.level, self.sum
        self.runs, self.suspect = [], False
        for start, sizes in runs:
            values = self.terms([n * step for n in range(2 * start + 1, 2 * (start + len(sizes) - 1), 2)], floor)
            new = [(abs(m) + r).bit_length() + e if m or r else NOTHING for m, r, e in values]
            merged = sizes + new
            merged[::2], merged[1::2] = sizes, new
            self.runs.append((2 * start, merged))
            self.count += len(new)
            self.peak = max(self.peak, top := max(new))
            self.sum = balls.add(self.sum, balls.total(values, top, self.prec), self.prec)
            self.suspect = self.suspect or bool(_hidden_peaks(merged, floor))
        self.change = balls.scaled(balls.sub(self.sum, balls.scaled(before, 1), self.prec), -self.level)
        if self.extrapolate:
            before_last, self.agreed = max(self.agreed, 4), min(self.scale - balls.size(self.change), self.prec)
            self.gained = max(int(self.agreed * (min(self.agreed / before_last, 2) - 1) * _CAUTION), 0)

    def _worth_refining(self, start: int, sizes: list[int], floor: int) -> list[tuple[int, list[int]]]:
        """The stretches of a run that hold terms above the floor, or may hide some."""
        wanted = [size > floor for size in sizes]
        for index in _hidden_peaks(sizes, floor):
            wanted[index] = True
        stretches: list[list[int]] = []
        for index, is_wanted in enumerate(wanted):
            if not is_wanted:
                self.lost = max(self.lost, sizes[index] + 4 - self.level)
            elif stretches and stretches[-1][1] >= index - 1:
                stretches[-1][1] = index + 1
            else:
                stretches.append([max(index - 1, 0), index + 1])
        return [(start + a, sizes[a : b + 1]) for a, b in stretches]


def _hidden_peaks(sizes: list[int], floor: int) -> list[int]:
    """Sampled maxima so sharp that, were the logarithm concave, the true peak beside them could matter."""
    return [
        index
        for index, (left, size, right) in enumerate(zip(sizes, sizes[1:], sizes[2:], strict=False), 1)
        if left <= size >= right and (drop := size - min(left, right)) > _STEEP and size + drop > floor
        if min(left, right) > NOTHING
    ]


def add_up(rules: list[Trapezoid], least_scale: int, prec: int) -> Ball:
    """Refine each rule until it is accurate beside the sum of them all, or beside ``least_scale``."""
    while True:
        scale = max([least_scale, *(rule.scale for rule in rules)])
        pending = [rule for rule in rules if not rule.has_converged(scale)]
        if not pending:
            break
        for rule in pending:
            rule.refine(scale)
    result = ZERO
    for rule in rules:
        result = balls.add(result, rule.value, prec)
    return result
