"""By how much a claim holds at each member of a family, and the moves that keep to its assumptions."""

from typing import NamedTuple

import numpy as np
import sympy as sp

from ....analysis.relations import STATED
from ....limits import CHECK_REPAIRS
from ....terms import Eq, NonNegative, NonZero, Proposition, Quantifier
from ...ranges import core
from .family import TrialFamily
from .floats import NEGLIGIBLE, EntryMeter, Floats, FloatValues

UNMET = 2.0  # a margin lies between -1 and 1, so this and more is free to say that an assumption fails
_NUDGE = 1e-6


class Measured(NamedTuple):
    margins: Floats  # the gap between the sides, relative to their size: negative if the claim fails
    is_tie: Floats  # whether the sides are equal, but for noise


class Margins:
    def __init__(self, family: TrialFamily) -> None:
        self.family, self.work = family, EntryMeter()
        self.lo, self.hi = np.array(family.bounds).T[:, :, None]
        conditions = [one for one in family.statement.conditions if type(core(one)) in STATED]
        self.equations = [one for one in conditions if isinstance(core(one), Eq)]
        self._signs = [one for one in conditions if one not in self.equations]

    def __call__(self, numbers: Floats, is_fine: bool = False) -> Measured:
        statement, noise, zeros = self.family.statement, self.family.noise, np.zeros(numbers.shape[1])
        reading = FloatValues(self.family.batch(numbers, is_fine), self.work)
        left, right = reading(statement.lhs) + zeros, reading(statement.rhs)
        size = _size(reading, statement.lhs) + _size(reading, statement.rhs)
        relation, doubt = statement.question.relation, noise * (1 + size)
        gap = {"<": right - left, ">": left - right, "=": -abs(left - right), "!": abs(left - right)}[relation[0]]
        margins = (gap + doubt) / (abs(left) + abs(right) + 1e-3 * size + doubt)
        faults = (abs(self._residuals(reading, len(zeros))) - 10 * noise).clip(0).sum(axis=0)
        for condition in self._signs:
            values, fact = _values(reading, condition, len(zeros), 1.0), core(condition)
            least = -noise if isinstance(fact, NonNegative) else np.sqrt(NEGLIGIBLE)
            faults += (least - (abs(values) if isinstance(fact, NonZero) else values)).clip(0).sum(axis=0)
        margins = np.where(faults == 0, margins, UNMET + faults)
        margins = np.where(np.isfinite(margins), margins, np.inf)
        return Measured(margins, (abs(gap) <= doubt) & (margins < UNMET))

    def seems_infinite(self, member: Floats) -> bool:
        """Whether a side depends on just how small the masses are that stand for 0."""
        both = np.hstack([member, np.where(self.lo == 0, member + np.sqrt(NEGLIGIBLE), member)])
        reading, statement = FloatValues(self.family.batch(both, False), self.work), self.family.statement
        return not np.allclose(*(reading(statement.lhs) - reading(statement.rhs) + np.zeros(2)))

    def moved(self, numbers: Floats, steps: Floats) -> Floats:
        """A positive number moves by a factor, so a mass that is 0 stays so."""
        shifted = np.where(self.lo < 0, numbers + steps * (1 + abs(numbers)), numbers * np.exp(steps))
        return np.asarray(shifted.clip(self.lo, self.hi))

    def repaired(self, numbers: Floats, is_free: Floats | float = 1.0) -> Floats:
        """Moved towards the equations that are assumed, by the method of Gauss and Newton."""
        numbers, count = numbers.copy(), len(numbers)
        nudges = _NUDGE * np.eye(count, count + 1, 1)[:, :, None] * np.reshape(is_free, (-1, 1, 1))
        active, before = np.arange(numbers.shape[1] * bool(self.equations)), np.inf
        for turn in range(CHECK_REPAIRS):
            if not len(active):
                break
            near = self.moved(np.tile(numbers[:, active], count + 1), np.repeat(nudges[:, :, 0], len(active), axis=1))
            reading = FloatValues(self.family.batch(near, False), self.work)
            residuals = self._residuals(reading, near.shape[1]).reshape(-1, count + 1, len(active)).transpose(2, 0, 1)
            worst = abs(residuals[:, :, 0]).max(axis=1)
            # Near a simple root each step gains many digits. Any other has no rational point close by.
            goes_on = (
                np.isfinite(residuals).all(axis=(1, 2)) & (worst > 1e-15) & (worst < before / (5 if turn > 5 else 1))
            )
            residuals, active, before = residuals[goes_on], active[goes_on], worst[goes_on]
            slopes = (residuals[:, :, 1:] - residuals[:, :, :1]) / _NUDGE
            square = slopes.swapaxes(1, 2) @ slopes
            square += (1e-9 * np.trace(square, axis1=1, axis2=2)[:, None, None] + 1e-30) * np.eye(count)
            steps = -np.linalg.solve(square, slopes.swapaxes(1, 2) @ residuals[:, :, :1])[:, :, 0].T
            self.work.add(square.size * count // 4)
            numbers[:, active] = self.moved(numbers[:, active], steps / abs(steps).max(axis=0).clip(1))
        return numbers

    def _residuals(self, reading: FloatValues, count: int) -> Floats:
        return np.concatenate([np.zeros((0, count)), *(_values(reading, one, count, 0.0) for one in self.equations)])


def _size(reading: FloatValues, term: sp.Expr) -> Floats:
    """What its rounding error is relative to."""
    return np.asarray(sum(abs(reading(part)) for part in sp.Add.make_args(term)))


def _values(reading: FloatValues, condition: Proposition, count: int, neutral: float) -> Floats:
    """Its term, with a row for each point at which it is assumed. That of an equation is relative to its size."""
    is_used = np.ones(count, bool)
    while isinstance(condition, Quantifier):
        reading, weights = reading.under(condition.var, condition.space)
        condition, is_used = condition.body, is_used & (weights != 0)
    values = reading(term := condition.args[0])
    if isinstance(condition, Eq) and term.is_Add:
        values = values / (_size(reading, term) + 1e-2)
    return np.where(is_used, values, neutral).reshape(-1, count)
