"""Smooth laws that may move and stretch, for claims about derivatives and for those that a normal law makes tight."""

from collections.abc import Sequence

import numpy as np
import sympy as sp
from sympy.core.function import UndefinedFunction

from ....analysis.cases import Values
from ....densities import trials
from ....densities.kernel import assemble_kernel
from ....densities.law import standing
from ....limits import CHECK_LISTED_STATES
from ....supports import points, size
from ....terms import MeasureSpace, Points, variable
from ...finding import NoValue, Witness
from ..statement import Statement
from .family import TrialFamily, gauss_nodes
from .floats import NEGLIGIBLE, EntryMeter, Floats, FloatValues, as_float

_NODES, _FINE_STRETCHES = 56, 6
_SCALES, _LARGEST_OFFSET = (1e8, 1e-3), 1e2
_RESOLVED = 2.5  # how many times as wide as the narrowest law the nodes may reach


class CurveFamily(TrialFamily):
    """Normal laws on the line, and on a ray exponential or geometric ones. Any other function is a quadratic.

    ``turn`` chooses among the trial laws of a bounded support. On odd turns the line has Laplace laws instead.
    """

    noise = 1e-7

    def __init__(self, statement: Statement, point: Values, turn: int) -> None:
        super().__init__(statement, point)
        self.has_kinks = turn % 2 == 1
        self.slots: dict[sp.Symbol, slice] = {}
        self.reaches: list[tuple[bool, sp.Tuple]] = []  # whether it counts, and the ends past which it is negligible
        self.formulas: dict[UndefinedFunction, sp.Lambda] = {}
        self.ranges: dict[UndefinedFunction, list[MeasureSpace]] = {}
        for function, unknown in statement.question.unknowns.items():
            slots = tuple(variable(f"x{n}") for n in range(unknown.arity))
            if unknown.signature is None:
                self.formulas[function] = sp.Lambda(slots, self._quadratic(slots, unknown.value))
                continue
            supports = statement.supports_at(function, self.fixed)[0].values()
            self.ranges[function] = [self.settled(space) for space in statement.spaces[function][: len(supports)]]
            laws = (self._law(*one, turn) for one in zip(slots, supports, self.ranges[function], strict=False))
            self.formulas[function] = sp.Lambda(slots, sp.Mul(*laws))
        if not self.bounds:
            self.offsets(1, 1)

    def _slot(self, is_scale: bool) -> sp.Symbol:
        slot = sp.Dummy(positive=True) if is_scale else sp.Dummy(real=True)
        self.slots[slot] = self.scales(1, *_SCALES) if is_scale else self.offsets(1, _LARGEST_OFFSET)
        return slot

    def _quadratic(self, slots: Sequence[sp.Symbol], value: sp.Symbol) -> sp.Expr:
        if value.is_nonnegative or value.is_nonpositive:
            return (1 if value.is_nonnegative else -1) * sp.exp(self._quadratic(slots, sp.Dummy()))
        return sp.Add(*(self._slot(False) * one for one in (1, *slots, *(slot**2 for slot in slots))))

    def _law(self, var: sp.Symbol, support: sp.Basic, space: MeasureSpace, turn: int) -> sp.Expr:
        ends = [end.is_finite for end in space.args]
        if isinstance(space, Points) or all(ends):
            if (size(space) or 0) > CHECK_LISTED_STATES:
                raise NoValue
            shapes = trials.shapes(var, support)
            return shapes[turn % len(shapes)]
        scale = self._slot(True)
        if not any(ends):
            if space.is_counting:
                raise NoValue
            mean = self._slot(False)
            if self.has_kinks:
                self.reaches.append((False, sp.Tuple(mean - 36 * scale, mean + 36 * scale)))
                return sp.exp(-sp.Abs(var - mean) / scale) / (2 * scale)
            self.reaches.append((False, sp.Tuple(mean - 8 * sp.sqrt(scale), mean + 8 * sp.sqrt(scale))))
            return sp.exp(-((var - mean) ** 2) / (2 * scale)) / sp.sqrt(2 * sp.pi * scale)
        start, way = (space.lo, 1) if ends[0] else (space.hi, -1)
        gap, length = way * (var - start), 36 / sp.log(1 + 1 / scale) if space.is_counting else 36 * scale
        self.reaches.append((space.is_counting, sp.Tuple(*[start, start + way * length][::way])))
        return (scale / (1 + scale)) ** gap / (1 + scale) if space.is_counting else sp.exp(-gap / scale) / scale

    def batch(self, numbers: Floats, is_fine: bool) -> "_Curves":
        return _Curves(self, numbers, is_fine)

    def witness(self, numbers: Sequence[sp.Expr]) -> Witness:
        symbols = self.exact_symbols(numbers)
        values = {slot: numbers[place][0] for slot, place in self.slots.items()}
        witness = dict(self.statement.question.as_typed(symbols))
        for function, formula in self.formulas.items():
            witness[function.name] = chosen = formula.xreplace(values)
            if function in self.ranges:
                outputs, given = self.statement.supports_at(function, symbols)
                law = trials.from_formula(chosen(*outputs, *given), outputs)
                witness[function.name] = (
                    assemble_kernel(law.expr, outputs, given, sp.true, standing(law)) if given else law
                )
        return witness


class _Curves:
    def __init__(self, family: CurveFamily, numbers: Floats, is_fine: bool) -> None:
        self._family, self._is_fine = family, is_fine
        self.symbols = family.symbols_at(numbers) | {slot: numbers[place][0] for slot, place in family.slots.items()}
        self._reading = FloatValues(self, EntryMeter())
        self._zeros = np.zeros(numbers.shape[1])
        self._reaches = [
            (counts, [self._reading(end) + self._zeros for end in ends]) for counts, ends in family.reaches
        ]
        self.stride: Floats | None = 2e-6 * np.min(
            [hi - lo for _, (lo, hi) in self._reaches] or [16 + self._zeros], axis=0
        )

    def call(self, function: UndefinedFunction, arguments: Sequence[Floats]) -> Floats:
        formula = self._family.formulas[function]
        value = FloatValues(self, EntryMeter(), dict(zip(formula.variables, arguments, strict=True)), len(arguments))(
            formula.expr
        )
        for space, point in zip(self._family.ranges.get(function, ()), arguments, strict=False):
            if not isinstance(space, Points):
                value = np.where((as_float(space.lo) <= point) & (point <= as_float(space.hi)), value, 0)
            value = np.maximum(value, NEGLIGIBLE)
        return value

    def nodes(self, space: MeasureSpace) -> tuple[Floats, Floats]:
        """The weights are nan for a member whose laws they do not resolve."""
        space = self._family.settled(space)
        if (count := size(space)) is not None:
            if count > CHECK_LISTED_STATES:
                raise NoValue
            column = np.array([as_float(one) for one in points(space)]).reshape(-1, 1)
            return column, np.ones_like(column)
        own = [ends for counts, ends in self._reaches if counts == space.is_counting]
        reaches = np.array(own) if own else np.array([[[-8], [8]]])
        lo, hi = (
            (as_float(end) if end.is_finite else far) + self._zeros
            for end, far in zip(space.args, (reaches[:, 0].min(axis=0), reaches[:, 1].max(axis=0)), strict=True)
        )
        if space.is_counting:
            steps = np.arange(4.0 * _NODES)[:, None]
            column = lo + steps if space.lo.is_finite else np.floor(hi) - steps
            return column, np.where(hi - lo < len(steps), 1.0, np.nan) * np.ones_like(steps)
        shares = np.linspace(0, 1, 1 + (_FINE_STRETCHES if self._is_fine else 1 + self._family.has_kinks))[:, None]
        wider = self._is_fine * (hi - lo) / 4  # so that an integral which diverges takes another value
        lo, hi, span = lo - wider * (not space.lo.is_finite), hi + wider * (not space.hi.is_finite), hi - lo
        nodes, weights = gauss_nodes(lo + shares * (hi - lo), _NODES)
        return nodes, np.where(span <= _RESOLVED * (reaches[:, 1] - reaches[:, 0]).min(axis=0), weights, np.nan)
