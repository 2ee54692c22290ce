"""Tables, and on a continuum step functions whose cells may move and stretch."""

from collections.abc import Sequence
from itertools import accumulate, pairwise, product
from math import prod

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef, UndefinedFunction
from sympy.core.relational import Relational

from ....analysis.cases import Values
from ....analysis.signs.points import allows
from ....limits import CHECK_LISTED_STATES
from ....supports import points, size
from ....terms import Int, MeasureSpace, Points, Quantifier
from ...finding import NoValue, Witness
from ...ranges import core
from ...witnesses.polynomials import degree_in
from ..statement import Statement
from ..tables import ELSEWHERE, Cell, Place, Rows, measure, witness_of
from .family import TrialFamily, gauss_nodes
from .floats import NEGLIGIBLE, Floats, as_float
from .starts import starting_tables

_FAR = np.array([[1.0], [4.0], [16.0]])  # past the last cell
_LARGEST_VALUE = 1e4


class _Axis:
    """The states or cells of one space."""

    def __init__(self, family: "StepFamily", space: MeasureSpace, count: int) -> None:
        self.space, self.states = space, _some_states(space, count) if space.is_counting else []
        self.count = len(self.states) if space.is_counting else min(count, 4)
        if not space.is_counting:
            # A variance is a difference of large numbers, if narrow cells lie far out.
            self._widths = family.scales(self.count, 1e3 if family.is_explicit else 1e6)
            self._origin = family.offsets(family.is_explicit and not (space.lo.is_finite or space.hi.is_finite), 1e2)
        if not (self.count if space.is_counting else space.lo < space.hi):
            raise NoValue

    def edges(self, numbers: Sequence[sp.Expr] | Floats, lo: sp.Expr, hi: sp.Expr) -> list[sp.Expr]:
        """In exact numbers, or in rows of floats."""
        widths = numbers[self._widths]
        ends = list(accumulate(widths, initial=0 * widths[0]))
        if self.space.lo.is_finite:
            return [lo + (end * (hi - lo) / ends[-1] if self.space.hi.is_finite else end) for end in ends]
        start = hi - ends[-1] if self.space.hi.is_finite else sum(numbers[self._origin])
        return [start + end for end in ends]

    def places(self, numbers: Sequence[sp.Expr]) -> list[Place]:
        return self.states or [Cell(*pair) for pair in pairwise(self.edges(numbers, *self.space.args))]


def _some_states(space: MeasureSpace, count: int) -> list[sp.Expr]:
    """With both ends, where moments are largest."""
    if isinstance(space, Points):
        ordered = sorted(space.args, key=as_float)
        return ordered[:-1][: count - 1] + ordered[-1:]
    if (total := size(space)) is not None:
        return [space.lo + n for n in range(min(count, total) - 1)] + [space.hi] * bool(total)
    count = min(count, 4)
    start = space.lo if space.lo.is_finite else space.hi - count + 1 if space.hi.is_finite else sp.S.Zero
    return [start + n for n in range(count)]


def _ranges(
    statement: Statement, term: sp.Basic, bound: dict[sp.Symbol, MeasureSpace]
) -> dict[UndefinedFunction, list[MeasureSpace]]:
    """The spaces over which the arguments of each function run. A law of counts may be taken at any point."""
    if isinstance(term, Int | Quantifier):
        return _ranges(statement, term.body, bound | {term.var: term.space})
    if not isinstance(term, AppliedUndef):
        return {function: own for part in term.args for function, own in _ranges(statement, part, bound).items()}
    spaces = statement.spaces[term.func] or [bound[one] for one in term.args if one in bound]
    if len(spaces) < len(term.args) or not all(
        one in bound or space.is_counting for one, space in zip(term.args, spaces, strict=True)
    ):
        raise NoValue
    return {term.func: spaces}


def degrees_of(statement: Statement) -> dict[MeasureSpace, set[int | None]]:
    """Those of the integrands and assumptions on each space, in their own variable. A moment has one above 0."""
    degrees: dict[MeasureSpace, set[int | None]] = {}
    for held in sp.Tuple(statement.lhs, statement.rhs, *statement.conditions).atoms(Int, Quantifier):
        degrees.setdefault(held.space, set()).add(degree_in(core(held.body), held.var))
    return degrees


class StepFamily(TrialFamily):
    """``count`` is the most states of one variable."""

    noise = 1e-13

    def __init__(self, statement: Statement, point: Values, count: int) -> None:
        super().__init__(statement, point)
        whole = sp.Tuple(statement.lhs, statement.rhs, *statement.conditions)
        degrees = {one for space, own in degrees_of(statement).items() if not space.is_counting for one in own}
        if None in degrees and any(one.arity > 1 for one in statement.question.unknowns.values()):
            raise NoValue  # the exact value of such an integral over boxes is very slow to find
        self.is_explicit = bool(degrees - {0})
        tests = (side for test in whole.atoms(Relational) for side in test.args if side.is_number)
        self.marks = sorted({0.0, *(float(as_float(side)) for side in tests)}) if self.is_explicit else []
        spaces = _ranges(statement, whole, {}) | {function: own for function, own in statement.spaces.items() if own}
        if spaces.keys() != statement.signatures.keys():
            raise NoValue
        self.axes: dict[MeasureSpace, _Axis] = {}
        self.shapes = {one: [self._axis(space, count) for space in spaces[one]] for one in statement.signatures}
        self.laws: dict[UndefinedFunction, tuple[slice, tuple[int, ...], int]] = {}
        self.functions: dict[UndefinedFunction, tuple[int, slice, bool]] = {}
        for function, signature in statement.signatures.items():
            counts = [axis.count for axis in self.shapes[function]]
            if prod(counts) > CHECK_LISTED_STATES:
                raise NoValue
            if signature is not None:
                split = len(signature.outputs)
                rows = [self.masses(prod(counts[:split])) for _ in range(prod(counts[split:]))]
                self.laws[function] = slice(rows[0].start, rows[-1].stop), tuple(counts[:split]), len(rows)
            else:
                value = statement.question.unknowns[function].value
                is_bound = any(isinstance(one, Quantifier) and one.has(function) for one in statement.conditions)
                vanishes = bool(allows(value, sp.S.Zero)) and not is_bound  # off the cells; else it has its first value
                self.functions[function] = *self.signed(value, prod(counts), _LARGEST_VALUE), vanishes

    def _axis(self, space: MeasureSpace, count: int) -> _Axis:
        if (space := self.settled(space)) not in self.axes:
            self.axes[space] = _Axis(self, space, count)
        return self.axes[space]

    def starts(self, random: np.random.Generator, count: int) -> Floats:
        numbers = super().starts(random, count)
        tables = starting_tables(random, [law[1:] for law in self.laws.values()], count)
        for (place, _, _), table in zip(self.laws.values(), tables, strict=True):
            numbers[place] = table.reshape(-1, count)
        return numbers

    def batch(self, numbers: Floats, is_fine: bool) -> "_Steps":
        return _Steps(self, numbers, is_fine)

    def witness(self, numbers: Sequence[sp.Expr]) -> Witness:
        tables: dict[UndefinedFunction, Rows] = {}
        for function, axes in self.shapes.items():
            places = [axis.places(numbers) for axis in axes]
            if function in self.functions:
                way, place, vanishes = self.functions[function]
                values = [way * one for one in numbers[place]]
                rest = sp.S.Zero if vanishes else values[0]
                tables[function] = {(): dict(zip(product(*places), values, strict=True)) | {(ELSEWHERE,): rest}}
                continue
            place, shape, _ = self.laws[function]
            weights, tables[function] = iter(numbers[place]), {}
            for given in product(*places[len(shape) :]):
                row = dict(zip(product(*places[: len(shape)]), weights, strict=False))
                total = sum(row.values())
                tables[function][given] = {at: one / total / prod(map(measure, at)) for at, one in row.items()}
        return witness_of(self.statement, self.exact_symbols(numbers), tables)


class _Steps:
    stride: Floats | None = None

    def __init__(self, family: StepFamily, numbers: Floats, is_fine: bool) -> None:
        self._family, self._is_fine, self._members = family, is_fine, np.arange(numbers.shape[1])
        self.symbols = family.symbols_at(numbers)
        self._edges = {
            axis: np.array(axis.edges(numbers, *map(as_float, space.args)))
            for space, axis in family.axes.items()
            if not axis.states
        }
        self._tables = {function: self._table(function, numbers) for function in family.shapes}
        self._nodes: dict[MeasureSpace, tuple[Floats, Floats]] = {}

    def _table(self, function: UndefinedFunction, numbers: Floats) -> Floats:
        """By argument and member. The last place of each argument is for all that lies off the axis."""
        axes = self._family.shapes[function]
        counts, inner = [axis.count for axis in axes], (slice(-1),) * len(axes)
        table = np.zeros((*(count + 1 for count in counts), len(self._members)))
        if function in self._family.functions:
            way, place, vanishes = self._family.functions[function]
            table += 0 if vanishes else way * numbers[place][0]
            table[inner] = way * numbers[place].reshape(*counts, -1)
            return table
        place, shape, inputs = self._family.laws[function]
        rows = numbers[place].reshape(inputs, prod(shape), -1)
        heights = (rows / rows.sum(axis=1, keepdims=True)).swapaxes(0, 1).reshape(*counts, -1)
        for n, axis in enumerate(axes[: len(shape)]):
            if not axis.states:
                heights = heights / np.diff(self._edges[axis], axis=0).reshape(
                    axis.count, *[1] * len(axes[n + 1 :]), -1
                )
        table[inner[: len(shape)]] = heights[(slice(None),) * len(shape) + (slice(1),) * len(axes[len(shape) :])]
        table[inner] = heights
        return np.maximum(table, NEGLIGIBLE)

    def call(self, function: UndefinedFunction, arguments: Sequence[Floats]) -> Floats:
        places = map(self._place, self._family.shapes[function], arguments)
        return np.asarray(self._tables[function][(*places, self._members)])

    def _place(self, axis: _Axis, point: Floats) -> Floats:
        if axis.states:
            return np.asarray(sum((point == as_float(one)) * (n + 1) for n, one in enumerate(axis.states)) - 1)
        return np.asarray(sum(point >= edge for edge in self._edges[axis]) - 1)

    def nodes(self, space: MeasureSpace) -> tuple[Floats, Floats]:
        if space not in self._nodes:
            own = self._family.settled(space)
            self._nodes[space] = self._states(own) if own.is_counting else self._stretches(own)
        return self._nodes[space]

    def _states(self, space: MeasureSpace) -> tuple[Floats, Floats]:
        listed = {float(as_float(state)) for axis in self._family.axes.values() for state in axis.states}
        if isinstance(space, Points):
            inside = {float(as_float(one)) for one in points(space)}
            listed = inside if self._is_fine or not listed & inside else listed & inside
        else:
            listed = {one for one in listed if one.is_integer() and as_float(space.lo) <= one <= as_float(space.hi)}
            if self._is_fine or not listed:
                listed |= {float(as_float(one)) for one in _some_states(space, 2 * len(listed) + 8)}
        column = np.array(sorted(listed))[:, None]
        return column, np.ones_like(column)

    def _stretches(self, space: MeasureSpace) -> tuple[Floats, Floats]:
        marks = [
            *self._family.marks,
            *(as_float(end) for end in space.args if end.is_finite and space not in self._family.axes),
        ]
        edges = np.concatenate([*self._edges.values(), np.outer(np.array(marks), np.ones(len(self._members)))])
        if len(edges) < 2:
            raise NoValue
        if self._is_fine:
            edges = np.concatenate([edges, edges.min(axis=0) - _FAR, edges.max(axis=0) + _FAR])
        edges = np.sort(edges, axis=0).clip(as_float(space.lo), as_float(space.hi))
        is_new = np.append(True, (np.diff(edges, axis=0) != 0).any(axis=1))
        edges = edges[is_new] if is_new.sum() > 1 else edges[:2]
        return gauss_nodes(edges, (7 if self._is_fine else 3) if self._family.is_explicit else 1)
