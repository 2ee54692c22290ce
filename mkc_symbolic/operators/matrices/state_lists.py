"""Finitely many states held as columns, and the signs of the numbers that an operator has at them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from math import nan

import numpy as np
import sympy as sp

from ...analysis.pieces.nonzero import point_text
from ...analysis.setting import Setting
from ...analysis.state_values import Array, Formulas, Sign, Unlisted, Values, ranked
from ...densities import Density
from ...densities.law import own_table
from ...errors import ProofError
from ...kernel.concrete.enclosure import enclosure
from ...limits import MAX_STATES
from ...supports import Supports, outermost_first, points, size, space_of
from ...supports.tables import finite_support
from ...terms import Points, Positive

State = tuple[sp.Expr, ...]
_SIGNS = {"positive": 1, "zero": 0, "negative": -1}


class TooManyStates(Unlisted):
    """The states are finite in number, but past a limit."""


@dataclass
class Signs:
    """The signs of terms in an operator's symbols, under the restriction ``where``."""

    where: sp.Basic = sp.true
    supposed: set[sp.Expr] = field(default_factory=set)  # terms that were taken as positive
    _known: dict[sp.Expr, float | None] = field(default_factory=dict)

    def _found(self, term: sp.Expr) -> float | None:
        if term.is_Rational:
            return (term.p > 0) - (term.p < 0)
        if term not in self._known:
            self._known[term] = self._worked_out(term)
        return self._known[term]

    def _worked_out(self, term: sp.Expr) -> float | None:
        if term.has(sp.nan, sp.zoo, sp.oo, -sp.oo) or term.is_real is False:
            return nan
        if isinstance(term, sp.exp) or (term.is_Pow and term.base.is_Rational and term.base > 0):
            return 1
        if term.is_Mul and None not in (signs := [self._found(factor) for factor in term.args]):
            return np.prod(np.array(signs)).item()
        if term.is_number and (enclosed := _enclosed_sign(term)):
            return enclosed
        setting = Setting([term], {}, self.where)
        sign = setting.context.sign(setting.inward(term))
        if sign not in _SIGNS and term.is_number and term.is_algebraic:
            return 0 if sp.minimal_polynomial(term).is_Symbol else None
        return _SIGNS.get(sign or "")

    def proved(self, term: sp.Expr) -> float:
        if (sign := self._found(term)) is None:
            raise Unlisted(f"the sign of {term} is not known")
        return sign

    def is_nonnegative(self, term: sp.Expr) -> bool:
        setting = Setting([term], {}, self.where)
        return setting.context.is_nonnegative(setting.inward(term))

    def supposing(self, term: sp.Expr) -> float:
        """A term whose sign is open to the operator's symbols is taken as positive."""
        if term.free_symbols and self._found(term) is None:
            self.supposed.add(term)
            return 1
        return self.proved(term)

    def of_weights(self, formulas: Formulas, term: sp.Expr) -> Array:
        try:
            return formulas.signs(term)
        except Unlisted:
            return formulas.values(term).signs(self.supposing)


def _enclosed_sign(number: sp.Expr) -> int:
    """0 if no enclosure leaves out 0."""
    for bits, way in product((128, 1024), (1, -1)):
        with suppress(ProofError):
            enclosure(Positive(way * number), bits=bits)
            return way
    return 0


@dataclass(frozen=True)
class States:
    """Some or all of the states of the supports."""

    supports: Supports
    columns: Mapping[sp.Expr, Values]
    count: int

    @staticmethod
    def of(supports: Supports, rows: Sequence[State]) -> "States":
        columns = {variable: _column([row[n] for row in rows]) for n, variable in enumerate(supports)}
        return States(supports, columns, len(rows))

    @cached_property
    def rows(self) -> list[State]:
        return list(zip(*(self.columns[variable].listed() for variable in self.supports), strict=True))

    def take(self, positions: Array) -> "States":
        return States(self.supports, {v: column[positions] for v, column in self.columns.items()}, len(positions))

    def place(self, position: int) -> str:
        return point_text({variable: column[[position]].listed()[0] for variable, column in self.columns.items()})

    def find(self, columns: Sequence[Values], count: int, sign: Sign) -> Array:
        """The position here of each state with these coordinates, or -1."""
        keys = np.zeros(self.count + count, np.int64)
        for variable, column in zip(self.supports, columns, strict=True):
            (own, here), (other, there) = self.columns[variable].distinct, column.spread((count,)).distinct
            if not all(value.is_number for value in other):
                raise Unlisted(f"the value of {variable} depends on a symbol")
            ranks = np.array(ranked([*own, *(value if value.is_comparable else sp.oo for value in other)], sign))
            keys = np.unique(keys * len(ranks) + np.r_[ranks[here], ranks[len(own) + there]], return_inverse=True)[1]
        positions = np.full(len(keys), -1)
        positions[keys[: self.count]] = np.arange(self.count)
        return positions[keys[self.count :]]


def _column(values: Sequence[sp.Expr]) -> Values:
    positions: dict[sp.Expr, int] = {}
    codes = np.array([positions.setdefault(value, len(positions)) for value in values], np.int64)
    return Values.of(list(positions), codes)


def crossed(inputs: States | None, outputs: Mapping[sp.Expr, Values], sign: Sign) -> Formulas:
    """Formulas with a row for each input and a column for each output."""
    down = {variable: column[:, None] for variable, column in inputs.columns.items()} if inputs else {}
    return Formulas(down | {variable: column[None, :] for variable, column in outputs.items()}, sign)


def hull(supports: Supports, inputs: States | None, sign: Sign, limit: int = MAX_STATES) -> tuple[States, sp.Basic]:
    """A product that holds the supports at every input, and the condition for lying in them."""
    columns: dict[sp.Expr, Values] = {}
    wide, inside, count = {}, [], 1
    for variable in outermost_first(supports):
        if not isinstance(supports[variable], sp.FiniteSet | sp.Range):
            raise Unlisted(f"{variable} has infinitely many values")
        space = space_of(supports[variable])
        if space.free_symbols:
            formulas = crossed(inputs, columns, sign)
            ends = [value for end in space.args for value in formulas.values(end).distinct[0]]
            if not all(end.is_number and end.is_finite for end in ends):
                raise Unlisted(f"the values of {variable} are not finitely many numbers")
            if isinstance(space, Points):
                inside.append(sp.Or(*(sp.Eq(variable, point) for point in space.args)))
                wide[variable] = finite_support(set(ends))
            else:
                inside += [variable >= space.lo, variable <= space.hi]
                wide[variable] = sp.Range(sp.floor(min(ends)), sp.ceiling(max(ends)) + 1)
        space = space_of(wide.setdefault(variable, supports[variable]))
        if (length := size(space)) is None:
            raise Unlisted(f"{variable} has infinitely many values")
        if count * length > limit:
            raise TooManyStates(f"there are more than the limit of {limit:,} states")
        columns = {v: column[np.repeat(np.arange(count), length)] for v, column in columns.items()}
        columns[variable] = Values.of(points(space))[np.tile(np.arange(length), count)]
        count *= length
    return States({variable: wide[variable] for variable in supports}, columns, count), sp.And(*inside)


def states_of(supports: Supports, limit: int) -> States:
    sign, is_product = Signs().proved, not any(support.free_symbols for support in supports.values())
    states, inside = hull(supports, None, sign, limit if is_product else MAX_STATES)
    kept = np.flatnonzero(np.broadcast_to(Formulas(states.columns, sign).holds(inside), states.count))
    if len(kept) > limit:
        raise TooManyStates(f"there are more than the limit of {limit:,} states")
    return States(supports, states.take(kept).columns, len(kept))


def where_positive(model: Density, states: States) -> States:
    """Without the states at which the model is 0 whatever its parameters are."""
    signs = Signs()

    def generic(term: sp.Expr) -> float:
        return int(term.expand() != 0) if term.free_symbols or not term.is_number else signs.proved(term)

    if (table := own_table(model)) is not None:
        found = np.array([generic(table.get(state, sp.S.Zero)) for state in states.rows])
    else:
        found = np.broadcast_to(Formulas(states.columns, generic).signs(model.expr), states.count)
    return states.take(np.flatnonzero(found != 0))
